"""Names on tracks and events, from readings that are written out here."""

from itertools import pairwise

import numpy as np
import pytest

from oddframe.detection.readings import Collector, Reading, Region, rows_between
from oddframe.events.builder import EventBuilder, Rules
from oddframe.events.updates import Findings
from oddframe.predictors.base import Channel
from oddframe.predictors.kinds import Detection, kind_of
from oddframe.predictors.sightings import Sighting, State

RATE = 4
USUAL = {"detail": 1.0, "sharpness": 1.0, "stopped_share": 0.0}
SOUND = {"match": 0.9, "detail": 1.0, "sharpness": 1.0, "flicker": 1.0, "switch": 0.0}
RULES = Rules([Channel("speed", "faster than usual here")], USUAL, RATE, (100, 100))


def mover(seconds, lane=0.1):
    return 0.1 * seconds, lane, 0.08, 0.2


def seen_as(label, seconds, lane=0.1, confidence=0.9, age_s=0.0):
    return Detection(*mover(seconds, lane), label, confidence, age_s)


def readings_of(answers, alarm=(3, 6), seconds=12, lanes=(0.1,)):
    """One thing in each lane for 8 s. That of the first lane alarms. `answers` is by time."""
    collector, values = Collector(), {f"view.{name}": value for name, value in SOUND.items()}
    for row in range(seconds * RATE):
        now = row / RATE
        score = 3.0 if alarm[0] <= now < alarm[1] else 0.1
        there = [Sighting(*mover(now, lane), 0.8, State.MOVING) for lane in lanes if now < 8]
        collector.add(
            Reading(
                row, now, score, {"speed": score}, values, (Region(*mover(now), score),),
                sightings=tuple(there), detections=tuple(answers.get(now, ())),
            )
        )  # fmt: skip
    return collector.readings()


def built(readings, cuts=()):
    tracks, findings = [], Findings()
    builder = EventBuilder(RULES, tracked=tracks.append)
    for start, stop in pairwise([0, *cuts, len(readings)]):
        findings.apply(builder.push(rows_between(readings, start, stop)))
    findings.apply(builder.finish())
    return findings.events, sorted(tracks, key=lambda track: track.boxes[0, 2])


def names(found):
    return [(one.kind, one.label) for one in found]


@pytest.mark.parametrize(
    ("label", "kind"),
    [("truck", "vehicle"), ("Person", "person"), ("suitcase", "bag"), ("umbrella", "other")],
)
def test_labels_are_sorted_into_kinds(label, kind):
    assert kind_of(label) == kind


def test_an_event_has_the_name_that_its_track_got_earlier():
    answers = {1.0: [seen_as("truck", 1), seen_as("dog", 1, lane=0.6)]}
    events, tracks = built(readings_of(answers, lanes=(0.1, 0.6)))
    assert names(events) == [("vehicle", "truck")]
    assert names(tracks) == [("vehicle", "truck"), ("animal", "dog")]


def test_a_track_has_its_name_while_it_is_still_followed():
    builder = EventBuilder(RULES)
    builder.push(rows_between(readings_of({1.0: [seen_as("person", 1)]}), 0, 2 * RATE))
    assert names(builder.follower.tracks) == [("person", "person")]


def test_what_was_asked_about_in_vain_is_other_and_the_rest_has_no_kind():
    _, tracks = built(readings_of({1.0: [Detection(*mover(1))]}, lanes=(0.1, 0.6)))
    assert names(tracks) == [("other", ""), ("", "")]


def test_a_name_stays_though_later_looks_find_nothing():
    answers = {1.0: [seen_as("person", 1)]} | {n: [Detection(*mover(n))] for n in (3.0, 4.0, 5.0)}
    assert [*map(names, built(readings_of(answers)))] == [[("person", "person")]] * 2


def test_a_rider_is_named_after_the_bicycle():
    rider = Detection(0.1, 0.1, 0.06, 0.17, "person", 0.99)
    bicycle = Detection(0.09, 0.19, 0.1, 0.11, "bicycle", 0.7)
    assert names(built(readings_of({1.0: [rider, bicycle]}))[1]) == [("bicycle", "bicycle")]


def test_neither_a_car_behind_someone_nor_their_bag_names_them():
    car, bag = Detection(0, 0, 0.6, 0.4, "car", 1), Detection(0.1, 0.2, 0.04, 0.05, "handbag", 1)
    answers = {1.0: [car, bag, seen_as("person", 1, confidence=0.7)]}
    assert names(built(readings_of(answers))[1]) == [("person", "person")]


def test_an_event_without_tracks_is_named_by_a_look_at_it():
    events, _ = built(readings_of({4.0: [seen_as("cat", 4)]}, lanes=()))
    assert names(events) == [("animal", "cat")]


def test_an_answer_that_comes_late_names_the_event_that_has_ended():
    readings = readings_of({20.0: [seen_as("car", 2.25, age_s=17.75)]}, seconds=24)
    builder = EventBuilder(RULES)
    before = builder.push(rows_between(readings, 0, 19 * RATE))
    (after,) = builder.push(rows_between(readings, 19 * RATE, len(readings)))
    assert (before[-1].change, before[-1].event.kind) == ("closed", "")
    assert (after.key, after.event.kind) == (before[-1].key, "vehicle")


def test_names_are_the_same_for_any_chunking():
    answers = {1.0: [seen_as("dog", 1)], 4.0: [seen_as("cat", 4)], 7.0: [seen_as("cat", 7)]}
    readings = readings_of(answers, seconds=50)
    whole = built(readings)
    assert names(whole[0]) == [("animal", "cat")]
    assert built(readings, np.arange(1, len(readings), 3)) == whole


def test_a_glimpse_of_a_head_is_a_track_as_tall_as_the_person_that_the_detector_found():
    collector, values = Collector(), {f"view.{name}": value for name, value in SOUND.items()}
    body = Detection(0.29, 0.2, 0.1, 0.4, "person", 0.9)
    for row in range(3):
        pieces = [Sighting(0.3 + row / 100, y, 0.04, 0.04, 0.8, State.MOVING) for y in (0.2, 0.5)]
        found = (body,) * (row == 1)
        collector.add(
            Reading(
                row,
                row / RATE,
                0.1,
                {"speed": 0.1},
                values,
                (),
                sightings=tuple(pieces),
                detections=found,
            )
        )
    _, (track,) = built(collector.readings())
    assert (track.kind, track.boxes[:, 4].min()) == ("person", pytest.approx(0.4, abs=0.01))


def test_someone_who_walked_there_stays_a_person_however_often_they_pass_for_a_dog():
    answers = {at: [seen_as("dog", at)] for at in (3.0, 3.5, 4.0, 4.5, 5.0)}
    events, _ = built(readings_of(answers | {at: [seen_as("person", at)] for at in (1.0, 2.0)}))
    assert names(events) == [("person", "person")]
