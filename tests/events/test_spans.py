import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddframe.detection.calibration import STAYS_S
from oddframe.events.spans import CALM_S, SpanFinder


def event_rows(seconds, scores, debounce=False):
    return SpanFinder(debounce).push(seconds, scores)


def events(*parts, rate=10):
    """From (seconds, score) pairs."""
    scores = np.concatenate([np.full(round(seconds * rate), score) for seconds, score in parts])
    return list(event_rows(np.arange(len(scores)) / rate, scores))


def test_a_flash_above_the_alarm_is_no_event():
    assert events((1, 0.2), (0.3, 9), (1, 0.2)) == []


def test_an_event_holds_only_its_unusual_frames():
    assert events((1, 0.9), (2, 1.5), (5, 0.9)) == [(10, 29)]


def test_a_short_pause_does_not_split_an_event_and_a_long_one_does():
    assert events((1, 2), (1.5, 0.1), (1, 2)) == [(0, 34)]
    assert events((1, 2), (3, 0.1), (1, 2)) == [(0, 9), (40, 49)]


def test_a_score_just_under_the_alarm_bridges_a_while_but_not_for_ever():
    assert len(events((1, 2), (6, 0.95), (1, 2))) == 1
    assert len(events((1, 2), (60, 0.95), (1, 2))) == 2


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(1, 40), st.sampled_from([0.1, 0.9, 1.0, 1.1, 5.0])),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([2.5, 5, 10, 25]),
)
def test_events_are_apart_begin_and_end_above_the_alarm_and_miss_nothing_that_stays(parts, rate):
    scores = np.repeat([score for _, score in parts], [count for count, _ in parts])
    scores = np.append(scores, 0)
    found = list(event_rows(np.arange(len(scores)) / rate, scores))
    inside = np.zeros(len(scores), bool)
    for (first, last), (following, _) in zip(found, [*found[1:], (np.inf, 0)], strict=False):
        assert scores[first] > 1
        assert scores[last] > 1
        assert (following - last) / rate > CALM_S
        inside[first : last + 1] = True
    start = 0
    for count, score in parts:
        if score > 1 and count / rate >= STAYS_S:
            assert inside[start : start + count].all()
        start += count


def test_an_event_does_not_span_a_gap_in_the_recording():
    seconds = np.r_[:20, 36000:36020] / 10
    assert list(event_rows(seconds, np.full(40, 2.0))) == [(0, 19), (20, 39)]


@pytest.mark.parametrize(
    ("frames", "level", "starts"), [(10, 1.6, False), (10, 2.2, True), (15, 1.1, True)]
)
def test_on_a_budget_what_is_brief_and_faint_starts_no_event(frames, level, starts):
    scores = np.r_[np.zeros(10), np.full(frames, level), np.zeros(10)]
    seconds = np.arange(len(scores)) / 10
    assert list(event_rows(seconds, scores)) == [(10, 9 + frames)]
    assert bool(list(event_rows(seconds, scores, debounce=True))) == starts
