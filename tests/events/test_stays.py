"""What stays longer than a reading remembers: someone who is down, a bag, a car."""

from itertools import pairwise

import cv2
import followed
import numpy as np
import pytest
from followed import FPS, coverage_of, dimmed, each_reading, events_in, gathered, learned, scene

from oddframe.demo.scene import Incident
from oddframe.detection.readings import rows_between
from oddframe.events.builder import EventBuilder
from oddframe.events.falls import fall_of
from oddframe.events.following import DOWN, TAKEN
from oddframe.events.linking import Thing
from oddframe.events.looks import Look, Seen
from oddframe.events.updates import Findings
from oddframe.predictors.sightings import State

FALL = Incident("fall", 12, 200)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return followed.model_in(tmp_path_factory)


@pytest.fixture(scope="module")
def fall():
    return scene(225, FALL)


def down(events):
    return [event for event in events if event.reason == DOWN.reason]


def test_a_fall_is_one_event_until_the_person_gets_up(model, fall):
    (event,) = events_in(model, fall)
    assert event.reason == DOWN.reason
    assert 12 <= event.start < 20
    assert event.end == pytest.approx(212, abs=3)
    box = next(box for box in event.boxes if box.frame == 150 * FPS)
    x, y, width, height = FALL.box(150, followed.SIZE)
    assert (box.x, box.width, box.y + box.height) == pytest.approx((x, width, y + height), abs=4)
    assert box.height < height / 2


def test_passers_by_neither_end_it_nor_keep_it_open_and_chunking_changes_nothing(model):
    pictures = scene(150, Incident("fall", 21, 110), crowd=3)
    readings = gathered(each_reading(model, pictures))

    def found(cuts):
        findings, tracks = Findings(), []
        builder = EventBuilder(model.trained.event_rules(), tracked=tracks.append)
        for start, stop in pairwise([0, *cuts, len(readings)]):
            findings.apply(builder.push(rows_between(readings, start, stop)))
        findings.apply(builder.finish(coverage_of(pictures)))
        tracks.sort(key=lambda track: track.number)
        return findings.events, tracks, [track.boxes.tolist() for track in tracks]

    whole = found([])
    (event,) = down(whole[0])
    assert event.end == pytest.approx(131, abs=3)
    assert found(range(1, len(readings))) == whole == found(range(37, len(readings), 37))


def test_a_figure_of_a_twentieth_of_the_picture_s_width(tmp_path):
    def far(pictures):
        edges = 0, 144 - 72, 0, 256 - 128
        return [
            cv2.copyMakeBorder(p, *edges, cv2.BORDER_CONSTANT, value=(90,) * 3) for p in pictures
        ]

    model = learned(tmp_path, far(scene(30, crowd=2, seed=0, size=(128, 72))))
    (event,) = down(events_in(model, far(scene(125, Incident("fall", 12, 100), size=(128, 72)))))
    assert event.end == pytest.approx(112, abs=3)


def test_it_goes_on_in_another_light_while_the_person_can_be_seen(model, fall):
    (event,) = down(events_in(model, fall[: 110 * FPS] + dimmed(fall[110 * FPS :], 0.5)))
    assert event.end == pytest.approx(212, abs=3)


@pytest.mark.parametrize("light", [0.5, 1.0])
def test_it_ends_if_the_person_left_unseen_in_the_dark(model, fall, light):
    dark, empty = dimmed(fall[: 10 * FPS], 0.02), dimmed(scene(60), light)
    (event,) = down(events_in(model, fall[: 110 * FPS] + dark + empty))
    assert 109 < event.end < 135


def test_lying_where_people_lie_in_the_normal_footage_is_no_event(model, tmp_path):
    rest = scene(40, Incident("fall", 12, 15))
    used_to_it = learned(tmp_path, scene(40, crowd=2, seed=0) + rest * 4)
    assert down(events_in(model, rest))
    assert not down(events_in(used_to_it, rest))
    assert down(events_in(used_to_it, scene(40, Incident("fall", 13, 15))))  # elsewhere


def test_a_bag_that_is_left_and_later_taken_is_two_events(tmp_path_factory):
    model = followed.model_in(tmp_path_factory, lasting=True)
    left, taken = events_in(model, scene(215, Incident("bag", 10, 190)))
    assert (left.reason, taken.reason) == ("something left behind or moved", TAKEN.reason)
    assert left.end < 160
    assert taken.start == pytest.approx(200, abs=3)
    assert taken.end < 207


def test_a_parked_car_is_one_event_that_ends(tmp_path_factory):
    model = followed.model_in(tmp_path_factory, lasting=True)
    (event,) = events_in(model, scene(200, Incident("parked car", 10, 5)))
    assert event.end < 170


@pytest.mark.parametrize("kind", ["bag", "loiterer", "cart"])
def test_nothing_else_is_taken_for_someone_who_is_down(model, kind):
    assert not down(events_in(model, scene(45, Incident(kind, 12, 25), crowd=3)))


def test_an_event_s_boxes_are_those_of_the_runner(model):
    runner = Incident("runner", 3, 3)
    (event,) = events_in(model, scene(8, runner))
    pairs = [(box, runner.box(box.frame / FPS, followed.SIZE)) for box in event.boxes]
    errors = [(box.y - true[1], box.height - true[3]) for box, true in pairs if true]
    assert np.median(np.abs(errors), axis=0).max() <= 2


@pytest.mark.parametrize(("ago_s", "falls"), [(2, True), (120, False)])
def test_only_someone_who_was_upright_lately_can_have_fallen(ago_s, falls):
    def seen(*box):
        return Seen(box, 0.02, State.MOVING, False, [0, 0, 0])

    stood, low = seen(0.5, 0.2, 0.6, 0.6), seen(0.4, 0.5, 0.8, 0.6)
    thing = Thing(0, stood, Look(0, 0), put_down=False)
    thing.travelled = True
    thing.upright.extend([(200 - ago_s, stood)] * 11 + [(199, stood)])
    thing.match(low, look := Look(1, 200))
    assert bool(fall_of(thing, look, [], [])) == falls


@pytest.mark.parametrize(("beside_a_sitter", "falls"), [(False, True), (True, False)])
def test_a_far_figure_need_not_have_walked_but_a_sitter_s_arm_is_none(beside_a_sitter, falls):
    stood = Seen((0.5, 0.3, 0.53, 0.4), 0.002, State.MOVING, False, [0, 0, 0])
    sitter = Seen((0.4, 0.2, 0.52, 0.5), 0.02, State.STANDING, False, [0, 0, 0])
    thing = Thing(0, stood, Look(0, 198), put_down=False)
    thing.travelled = True
    thing.upright.extend([(199, stood)] * 8)
    thing.match(stood._replace(box=(0.48, 0.37, 0.57, 0.4)), look := Look(1, 200))
    assert bool(fall_of(thing, look, [], [sitter] * beside_a_sitter)) == falls
