import math
from itertools import islice, pairwise

import cv2
import numpy as np
import pytest

from oddframe.demo.backdrop import backdrop
from oddframe.demo.scene import KINDS, Incident, render
from oddframe.errors import UsageError


def differs(one, other, by=0):
    return cv2.absdiff(one, other).max(axis=2) > by


def centre_x(incident, seconds):
    x, _, width, _ = incident.box(seconds)
    return x + width / 2


def test_the_default_is_ten_rgb_pictures_a_second():
    pictures = list(render(1.5))
    assert len(pictures) == 15
    assert (pictures[0].shape, pictures[0].dtype) == ((216, 384, 3), np.uint8)


def test_a_seed_repeats_whatever_the_length_and_another_brings_other_people():
    short = list(render(0.5, seed=3))
    assert np.array_equal(short, list(islice(render(1e6, seed=3), 5)))
    assert 0.005 < differs(short[0], next(render(1, seed=4)), by=30).mean() < 0.1


@pytest.mark.parametrize("size", [(64, 48), (321, 243), (1280, 720)])
def test_any_size_and_rate_show_the_same_moment(size):
    usual = list(render(1.1))[10]
    other = list(render(1.5, size=size, fps=2))[2]
    assert other.shape == (size[1], size[0], 3)
    small = [cv2.resize(p, (32, 24), interpolation=cv2.INTER_AREA) for p in (usual, other)]
    assert not differs(*small, by=25).any()


@pytest.mark.parametrize("seed", range(4))
def test_people_are_there_from_the_first_picture_and_keep_off_the_lawn(seed):
    people = differs(next(render(1, seed=seed)), backdrop((384, 216)), by=30)
    assert people.sum() > 300
    assert not people[160:].any()


def test_an_empty_walkway_changes_only_by_mild_noise():
    first, second = render(0.2, crowd=0)
    assert 1 < np.std(first.astype(int) - second) < 3


def test_optical_flow_finds_each_lane_going_its_own_way():
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in render(0.6)]
    across = np.stack([flow.calc(a, b, None)[..., 0] for a, b in pairwise(greys)])
    upper, lower = (lane[abs(lane) > 1] for lane in (across[:, 70:85], across[:, 115:130]))
    assert np.median(upper) == pytest.approx(3, abs=1)
    assert np.median(lower) == pytest.approx(-3, abs=1)


@pytest.mark.parametrize("kind", KINDS)
def test_an_incident_is_in_its_true_box_and_leaves_the_passers_by_alone(kind):
    incident = Incident(kind, 0, 10)
    seconds = round(min(incident.span[1], 18) / 2)
    size = (192, 108)
    plain = list(render(seconds + 1, fps=1, size=size))[seconds]
    staged = list(render(seconds + 1, fps=1, size=size, incidents=[incident]))[seconds]
    changed = differs(plain, staged)
    x, y, width, height = incident.box(seconds, size)
    assert changed[y : y + height, x : x + width].mean() > 0.05
    changed[max(0, y - 6) : y + height + 6, max(0, x - 8) : x + width + 8] = False
    assert changed.sum() < (400 if kind == "bag" else 1)  # the bag's owner is walking on


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("duration_s", [3, 30])
def test_there_is_a_true_box_during_the_span_and_only_then(kind, duration_s):
    incident = Incident(kind, 20, duration_s)
    start, end = incident.span
    assert start == 20
    assert incident.box(start - 0.1) is None
    assert all(incident.box(t) for t in np.arange(start + 0.2, min(end, 99) - 0.3, 0.1))
    assert incident.box(end) is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("duration_s", [3, 30])
def test_nobody_appears_or_vanishes_in_plain_view(kind, duration_s):
    for actor in Incident(kind, 20, duration_s).actors:
        side = actor.figure.reach * actor.figure.height - 1
        for seconds, x, y in (actor.route[0], actor.route[-1]):
            hidden = not -side < x < 384 + side or y - actor.figure.height > 215
            assert hidden or seconds == math.inf


@pytest.mark.parametrize(
    ("kind", "speed"),
    [("runner", 90), ("wrong way", 30), ("on the lawn", 30), ("cart", -30), ("loiterer", 0)],
)
def test_each_kind_moves_at_its_own_speed(kind, speed):
    incident = Incident(kind, 0, 10)
    assert centre_x(incident, 4) - centre_x(incident, 3) == pytest.approx(speed, abs=1)


def test_a_close_up_fills_most_of_the_picture():
    picture = list(render(2, fps=1, incidents=[Incident("close-up", 0, 2)]))[1]
    assert differs(picture, backdrop((384, 216)), by=20).mean() > 0.6


def test_a_parked_car_stays():
    car = Incident("parked car", 5, 4)
    assert car.box(9) == car.box(9999) is not None


def test_an_unknown_kind_is_refused_with_the_known_ones():
    with pytest.raises(UsageError, match="runner"):
        Incident("ghost", 0, 1)
