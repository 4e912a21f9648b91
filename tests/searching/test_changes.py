"""When an area changed for good: from pictures to scenes, and from scenes to changes."""

from datetime import UTC

import cv2
import numpy as np
import pytest

from oddframe.footage.frame import Frame
from oddframe.predictors.imaging import from_jpeg
from oddframe.predictors.scenes import Scenes
from oddframe.searching.changes import Scene, differences_in
from oddframe.searching.query import Query

FPS = 2
NOISE = np.random.default_rng(0).integers(110, 170, (9, 16, 3), np.uint8)
FLOOR = cv2.resize(NOISE, (128, 72), interpolation=cv2.INTER_CUBIC)
BAG, CRATE = (60, 40, 10, 8, (150, 20, 20)), (60, 40, 10, 8, (20, 20, 200))
PERSON, FAR_BAG = (54, 20, 22, 36, (20, 40, 20)), (10, 10, 10, 8, (150, 20, 20))
AREA = "0.4,0.45,0.2,0.3"


def scenes(start, end, *things, light=lambda seconds: 1.0):
    """Of one recording. Each thing is a box and its colour, from when and until when."""
    keeper, found, before = Scenes(np.zeros((72, 128), np.uint8)), [], FLOOR
    for number in range((end - start) * FPS):
        seconds, picture = start + number / FPS, FLOOR.copy()
        for (x, y, width, height, colour), since, until in things:
            if since <= seconds < until:
                picture[y : y + height, x : x + width] = colour
        picture = cv2.convertScaleAbs(picture, alpha=light(seconds))
        still, before = np.array_equal(picture, before), picture
        if photo := keeper.push(Frame(picture, number, number / FPS, still=still)):
            found[-1:] = [last._replace(until=seconds) for last in found[-1:]]
            found.append(Scene(seconds, end, photo.jpeg, photo.steps))
    return found


def changes(shown, **asked):
    return differences_in(shown, Query.parse(UTC, area=AREA, **asked), UTC)


def told(shown, **asked):
    return [(one.what, one.start, one.end) for one in changes(shown, **asked)]


@pytest.mark.parametrize("at", [10, 11.5, 12, 13, 14.5])
def test_a_change_is_timed_to_the_picture_wherever_it_falls(at):
    assert told(scenes(0, 130, (BAG, at, at + 70), (FAR_BAG, 40, 999))) == [
        ("appeared", at - 0.5, at),
        ("disappeared", at + 69.5, at + 70),
    ]


def test_the_pictures_and_the_box_show_it():
    (change,) = changes(scenes(0, 80, (BAG, 0, 22)))
    before, after = (from_jpeg(scene.jpeg)[44, 65] for scene in (change.before, change.after))
    assert (before.tolist(), change.confirmed) == (pytest.approx(BAG[-1], abs=20), True)
    assert after.tolist() == pytest.approx(FLOOR[44, 65].tolist(), abs=20)
    assert np.multiply(change.box, (128, 72) * 2) == pytest.approx(BAG[:4], abs=3)


def test_someone_who_hides_the_thing_for_a_while_is_no_change():
    passing = [(PERSON, at, at + length) for at, length in ((20, 4), (41, 18), (75, 2), (90, 7))]
    assert told(scenes(0, 140, (BAG, 0, 999), *passing)) == []


def test_a_change_behind_someone_spans_the_time_for_which_the_place_was_hidden():
    assert told(scenes(0, 100, (BAG, 0, 37), (PERSON, 31, 43))) == [("disappeared", 30.5, 43)]


def test_a_change_is_found_among_people_who_keep_pausing_before_it():
    pausing = [(PERSON, at, at + 4) for at in range(6, 150, 17)]
    assert told(scenes(0, 150, (BAG, 49, 999), *pausing)) == [("appeared", 48.5, 49)]


def test_one_thing_in_the_place_of_another_is_a_change():
    assert [when for _, *when in told(scenes(0, 90, (BAG, 0, 30), (CRATE, 30, 99)))] == [[29.5, 30]]


def test_how_long_is_for_good_can_be_chosen():
    shown = scenes(0, 200, (BAG, 20, 38), (BAG, 70, 120))
    assert [len(told(shown, stayed=length)) for length in ("10s", None, "2m")] == [4, 2, 0]


def test_a_change_just_before_the_footage_ends_is_listed_as_unconfirmed():
    assert [one.confirmed for one in changes(scenes(0, 60, (BAG, 0, 50)))] == [False]
    assert told(scenes(0, 60, (PERSON, 0, 2), (PERSON, 56.5, 99))) == []


@pytest.mark.parametrize("until", [1, 3])
def test_whoever_the_footage_begins_with_is_not_the_old_look(until):
    assert told(scenes(0, 80, (PERSON, 0, until), (BAG, 18, 99))) == [("appeared", 17.5, 18)]


def test_a_change_while_nothing_was_recorded_spans_the_gap():
    shown = scenes(0, 40, (BAG, 0, 99)) + scenes(900, 920, (BAG, 0, 999)) + scenes(5000, 5040)
    assert told(shown) == [("disappeared", 912.5, 5000)]


def test_light_is_no_change_and_what_went_in_the_dark_is_missed_when_it_is_back():
    def night(seconds):
        return 0.02 if 50 <= seconds < 150 else 1.0

    assert told(scenes(0, 200, (BAG, 0, 999), light=night)) == []
    assert told(scenes(0, 200, (BAG, 0, 999), light=lambda at: 1 - at / 300)) == []
    ((what, start, end),) = told(scenes(0, 200, (BAG, 0, 100), light=night))
    assert (what, 45 <= start <= 50, 150 <= end <= 155) == ("disappeared", True, True)


def test_a_change_that_was_seen_in_dim_light_is_not_listed_again_in_the_morning():
    shown = scenes(0, 250, (BAG, 0, 100), light=lambda at: 0.5 if 50 <= at < 180 else 1.0)
    assert told(shown) == [("disappeared", 99.5, 100)]


def test_a_still_scene_is_kept_only_every_two_minutes():
    assert [scene.time for scene in scenes(0, 300)] == [0, 119.5, 239.5]


def test_a_damaged_scene_is_passed_over():
    first, second, *rest = scenes(0, 200, (FAR_BAG, 20, 999), (BAG, 60, 999))
    broken = second._replace(jpeg=second.jpeg[:20], steps=b"none")
    assert told([first, broken, *rest]) == [("appeared", 59.5, 60)]
