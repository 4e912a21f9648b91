from itertools import pairwise

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from oddframe.detection.readings import REGION, Readings, end_to_end, rows_between
from oddframe.events.builder import EventBuilder, Rules
from oddframe.events.updates import Findings
from oddframe.footage.coverage import Coverage
from oddframe.predictors.base import Channel

CHANNELS = Channel("quick", "fast"), Channel("slow", "stays", late_s=15, needs_view=True)
USUAL = {"detail": 1.0, "sharpness": 1.0, "stopped_share": 0.0}
SOUND = {"match": 0.9, "detail": 1.0, "sharpness": 1.0, "flicker": 1.0, "switch": 0.0}
STATES = {
    "sound": {},
    "covered": {"detail": 0.0},
    "blurred": {"sharpness": 0.1},
    "moved": {"match": 0.0},
    "frozen": {"flicker": 0.0},
    "switch": {"switch": 1.0},
}


def part(seconds, score=0.2, channel="quick", state="sound", gap_s=0.0):
    return seconds, score, channel, state, gap_s


def readings_of(*parts, rate=10):
    """Every third source frame is analysed."""
    counts = [max(1, round(seconds * rate)) for seconds, *_ in parts]
    _, scores, channels, states, gaps = zip(*parts, strict=True)
    rows = np.arange(sum(counts))
    scores = (np.repeat(scores, counts) * (1 + 0.03 * np.sin(rows))).astype(np.float32)
    values = {
        f"view.{name}": np.repeat([STATES[state].get(name, usual) for state in states], counts)
        for name, usual in SOUND.items()
    }
    levels = {c.name: scores * (np.repeat(channels, counts) == c.name) for c in CHANNELS}
    regions = np.array([(row, 0.25, 0.5, 0.25, 0.25, scores[row]) for row in rows], REGION)
    seconds = rows / rate + np.repeat(np.cumsum(gaps), counts)
    return Readings(3 * rows, seconds, scores, levels, values, regions)


def builder(rate=10, debounce=False, **more):
    return EventBuilder(Rules(CHANNELS, USUAL, rate, (100, 100), debounce), "clip", **more)


def coverage_of(readings):
    return Coverage(frames=3 * len(readings), seconds=readings.seconds[-1] + 0.1)


def whole(readings, **options):
    return builder(**options).run([readings], coverage_of(readings))


def updates(readings, cuts, **options):
    """Each with the seconds at which it came."""
    follower = builder(**options)
    for start, stop in pairwise([0, *sorted(cuts), len(readings)]):
        for update in follower.push(rows_between(readings, start, stop)):
            yield readings.seconds[stop - 1], update
    yield from ((np.inf, update) for update in follower.finish(coverage_of(readings)))


def changes(*parts):
    readings = readings_of(*parts)
    return [
        (round(float(at), 1), update.key[0], update.change)
        for at, update in updates(readings, range(1, len(readings)))
        if update.change != "changed"
    ]


PARTS = st.builds(
    part,
    st.sampled_from([0.1, 0.3, 0.7, 1, 1.6, 2.5, 4, 12, 33, 50]),
    st.sampled_from([0.2, 0.2, 0.9, 1.0, 1.5, 3.0]),
    st.sampled_from(["quick", "slow"]),
    st.sampled_from(["sound"] * 5 + list(STATES)),
    st.sampled_from([0] * 9 + [3, 100]),
)


@settings(derandomize=True, max_examples=60, deadline=None, database=None, phases=[Phase.generate])
@given(
    st.lists(PARTS, min_size=8, max_size=30),
    st.sampled_from([1, 2.5, 10]),
    st.booleans(),
    st.randoms(use_true_random=True),
)
def test_any_chunking_gives_the_same_events_notices_and_scores(parts, rate, debounce, random):
    readings, options = readings_of(*parts, rate=rate), {"rate": rate, "debounce": debounce}
    at_once, in_chunks, found, states = [], [], Findings(), {}
    expected = whole(readings, settled=at_once.append, **options)
    cuts = random.choices(range(len(readings) + 1), k=random.choice([1, 10, 100]))
    for _, update in updates(readings, cuts, settled=in_chunks.append, **options):
        found.apply([update])
        assert update.change in {
            "withdrawn": ["opened"],
            "closed": ["resumed", "closed", "withdrawn"],
        }.get(states.get(update.key, "withdrawn"), ["changed", "closed", "withdrawn"])
        states[update.key] = update.change
    assert (found.events, found.notices) == (expected.events, expected.notices)
    assert set(states.values()) <= {"closed", "withdrawn"}
    assert end_to_end(in_chunks).scores.tolist() == end_to_end(at_once).scores.tolist()
    assert end_to_end(in_chunks).frames.tolist() == readings.frames.tolist()


def test_a_notice_in_the_pause_of_an_event_still_counts_when_the_event_resumes():
    pause = part(0.3, 5), part(4, state="moved"), part(38)
    readings = readings_of(part(2, 2, "slow"), part(2.5), *pause, part(40, 2, "slow"), rate=5)
    found = Findings()
    found.apply(update for _, update in updates(readings, range(0, len(readings), 10), rate=5))
    assert [event.peak for event in found.events] == [pytest.approx(2, abs=0.1)]


def test_an_event_opens_with_the_reading_that_makes_it_one_and_resumes_for_what_stays():
    assert changes(part(5), part(2, 2), part(9), part(2, 2, "slow"), part(4)) == [
        (5.5, "event", "opened"),
        (8.9, "event", "closed"),
        (16.5, "event", "resumed"),
        (19.9, "event", "closed"),
    ]


def test_a_lens_that_is_covered_opens_no_event():
    assert changes(part(5), part(6, 1.9, state="covered"), part(4)) == [
        (8.0, "view", "opened"),
        (13.0, "view", "closed"),
    ]


def test_an_event_that_turns_out_to_be_the_hand_that_covers_the_lens_is_withdrawn():
    assert changes(part(5), part(0.8, 1.9), part(6, 1.9, state="covered"))[:3] == [
        (5.5, "event", "opened"),
        (8.8, "event", "withdrawn"),
        (8.8, "view", "opened"),
    ]


def test_an_event_ends_on_the_last_source_frame_for_which_its_score_holds():
    (event,) = whole(
        readings_of(part(0.2), part(0.1, 2), part(0.1, 3), part(0.4, 2), part(1))
    ).events
    assert (event.first_frame, event.last_frame, event.peak_frame) == (6, 23, 9)
    assert (event.reason, event.boxes[0].x, event.boxes[0].height) == ("fast", 25, 25)


@pytest.mark.parametrize(
    ("first", "pause", "count"), [("quick", 10, 1), ("quick", 30, 2), ("slow", 30, 1)]
)
def test_what_stays_joins_its_arrival_and_its_own_pauses_but_nothing_unrelated(first, pause, count):
    assert (
        len(whole(readings_of(part(5, 2, first), part(pause), part(5, 2, "slow"))).events) == count
    )


@pytest.mark.parametrize("going_on", [part(20), part(20, 2), part(20, 3, state="moved")])
def test_it_holds_only_the_latest_readings_however_long_something_goes_on(going_on):
    readings, follower = readings_of(*[going_on] * 30, rate=2), builder(rate=2)
    for start in range(0, len(readings), 100):
        follower.push(rows_between(readings, start, start + 100))
        assert len(follower._window.readings) < 100
