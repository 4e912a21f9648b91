"""Zones' events, from readings that are written out here."""

from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from oddframe.detection.readings import Collector, Reading, Region, rows_between
from oddframe.events.builder import EventBuilder, Rules
from oddframe.events.updates import Findings
from oddframe.events.visits import ZoneWatch
from oddframe.events.zones import Zone
from oddframe.footage.clock import later
from oddframe.predictors.base import Channel
from oddframe.predictors.kinds import Detection
from oddframe.predictors.sightings import Sighting, State

RATE = 4
SOUND = {f"view.{name}": 1.0 for name in ("match", "detail", "sharpness", "flicker")}
USUAL = {"detail": 1.0, "sharpness": 1.0, "stopped_share": 0.0}
RULES = Rules([Channel("speed", "faster than usual here")], USUAL, RATE, (100, 100))
YARD = "0.4,0.5 0.7,0.5 0.7,1 0.4,1"


def walker(*way, feet=0.8):
    """`way` is pairs of a time and where its middle is then."""
    times, places = np.transpose(way)

    def seen(now):
        if times[0] <= now <= times[-1]:
            x, before = np.interp([now, now - 0.25], times, places)
            state = State.RESTING if x == before and now > times[0] else State.MOVING
            return Sighting(x - 0.04, feet - 0.2, 0.08, 0.2, 0.8, state)
        return None

    return seen


def crossing(start=0, **options):
    """It is in the yard from 3 s to 6 s after its start."""
    return walker((start, 0.11), (start + 8, 0.91), **options)


def named(thing, label, asked_s, late_s=0.0):
    return {asked_s + late_s: [Detection(*thing(asked_s)[:4], label, 0.9, late_s)]}


def events(*things, seconds=30, answers=None, start=None, fast=(0, 0), **zone):
    """They are checked to be the same, however the readings are cut into chunks."""
    collector, values = Collector(), SOUND | {"view.switch": 0.0}
    for row in range(seconds * RATE):
        now = row / RATE
        score = 3.0 if fast[0] <= now < fast[1] else 0.1
        collector.add(
            Reading(
                row, now, score, {"speed": score}, values, (Region(0, 0, 0.1, 0.1, score),),
                sightings=tuple(filter(None, (thing(now) for thing in things))),
                detections=tuple((answers or {}).get(now, ())),
            )
        )  # fmt: skip
    readings, zones, found = collector.readings(), {"yard": Zone(**{"area": YARD} | zone)}, []
    for chunk in len(readings), 7:
        watch = ZoneWatch(zones, lambda s: start and later(start, s), answers is not None)
        builder, findings = EventBuilder(RULES, zones=watch), Findings()
        for first, stop in pairwise([*range(0, len(readings), chunk), len(readings)]):
            findings.apply(builder.push(rows_between(readings, first, stop)))
        findings.apply(builder.finish())
        found.append(findings.events)
    assert found[0] == found[1]
    return found[0]


def spans(found):
    return [(event.start, event.end) for event in found]


def test_an_ordinary_walk_through_a_zone_is_an_event_with_a_box_in_every_frame():
    (event,) = events(crossing())
    assert (event.start, event.end, event.zone) == (3, 5.75, "yard")
    assert event.reason == "something in zone yard"
    assert [box.frame for box in event.boxes] == list(range(12, 24))
    assert (event.boxes[0].x, event.boxes[0].y) == (37, 60)


def test_it_is_the_feet_that_count():
    assert events(crossing(), area="0.4,0,0.3,0.7") == []


def test_a_zone_narrower_than_a_step_is_not_jumped():
    assert spans(events(crossing(), area="0.515,0,0.01,1")) == [(4.25, 4.25)]


def test_what_never_moves_is_not_a_visitor():
    assert events(walker((0, 0.5), (25, 0.5))) == []


def test_the_score_has_its_own_event_beside_the_zones():
    fast, zone = events(crossing(), fast=(1, 8))
    assert (fast.reason, fast.zone, fast.start, fast.end) == ("faster than usual here", "", 1, 7.75)
    assert [zone] == events(crossing())


def test_visitors_close_together_are_one_event():
    found = events(crossing(), crossing(9), crossing(28), seconds=40)
    assert spans(found) == [(3, 14.75), (31, 33.75)]


def test_a_least_stay_is_each_visitors_own():
    assert events(*(crossing(2.5 * n, feet=0.6 + 0.3 * (n % 2)) for n in range(8)), stay_s=5) == []
    lingers = walker((0, 0.11), (4, 0.51), (14, 0.51), (18, 0.91))
    assert spans(events(lingers, stay_s=5)) == [(8, 15.75)]


def test_a_stay_goes_on_when_its_track_is_lost_for_some_seconds():
    before, after = walker((0, 0.11), (4, 0.51), (6, 0.51)), walker((11, 0.51), (16, 0.55))
    assert spans(events(before, after, stay_s=10)) == [(13, 16)]


def test_a_parked_car_does_not_hide_who_comes_later():
    car = walker((0, 0.11), (4, 0.51), (60, 0.51), feet=0.55)
    parked, later_on = events(car, crossing(50, feet=0.95), seconds=62)
    assert (parked.start, parked.end < 40, later_on.start) == (3, True, 53)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2026-11-01 21:59:56", [(4, 5.75)]),
        ("2026-11-02 02:29:55", [(3, 4.75)]),
        ("2026-11-02 12:00:00", []),
        ("2026-03-29 01:59:56", [(3, 3.75)]),  # The clocks jump to 03:00.
    ],
)
def test_hours_are_those_of_the_cameras_clock(start, expected):
    start = datetime.fromisoformat(start).replace(tzinfo=ZoneInfo("Europe/Berlin"))
    assert spans(events(crossing(), hours="22:00-02:30", start=start)) == expected


@pytest.mark.parametrize(("label", "count"), [("person", 1), ("dog", 0), ("", 0)])
def test_only_the_wanted_kinds_count(label, count):
    found = events(thing := crossing(), kinds="person", answers=named(thing, label, 2))
    assert [(e.reason, e.kind) for e in found] == [("a person in zone yard", "person")] * count


def test_a_name_that_comes_after_its_thing_has_left_still_raises_the_event():
    thing = crossing()
    (event,) = events(thing, kinds="person", answers=named(thing, "person", 4, late_s=8))
    assert (event.start, event.end, event.kind) == (3, 5.75, "person")


@pytest.mark.parametrize("answers", [None, {}], ids=["no detector", "one that never answers"])
def test_what_nothing_has_looked_at_counts_as_the_wanted_kind(answers):
    (event,) = events(crossing(), kinds="person", answers=answers)
    assert (event.start, event.reason) == (3, "something in zone yard")


def test_a_busy_detector_may_pass_over_a_branch_but_not_over_a_walker():
    branch = walker(*((n, 0.5 + 0.1 * (n % 2)) for n in range(25)), feet=0.6)
    elsewhere = {5: [Detection(0, 0, 0.1, 0.1)]}
    assert events(branch, kinds="person", answers=elsewhere) == []
    assert len(events(branch, kinds="person", answers={})) == 1
    assert len(events(crossing(), kinds="person", answers=elsewhere)) == 1


def test_leaves_in_the_wind_are_no_visitors_but_who_walks_past_them_is():
    def leaf(x, y):
        def seen(now):
            swing = 0.06 * abs(now % 2 - 1)
            return Sighting(x + swing, y, 0.04, 0.04, 0.8, State.MOVING)

        return seen

    tree = [leaf(x, y) for x in (0.45, 0.6) for y in (0.5, 0.9)]
    assert events(*tree) == []
    assert spans(events(*tree, crossing())) == spans(events(crossing()))


@pytest.mark.parametrize(("then", "count"), [("person", 0), ("", 1)])
def test_someone_who_is_first_taken_for_a_dog_is_no_animal_in_a_zone(then, count):
    thing = crossing()
    answers = named(thing, "dog", 2) | named(thing, then, 5)
    assert len(events(thing, kinds="animal", answers=answers)) == count
