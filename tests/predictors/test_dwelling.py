import pytest

from oddframe.footage.frame import Geometry
from oddframe.predictors.dwelling import LONGEST_S, Dwelling
from oddframe.predictors.sightings import Sighting, State

LYING = Sighting(0.5, 0.5, 0.05, 0.03, 0.8, State.RESTING)


def dwell_after(seconds, seen):
    dwelling = Dwelling(Geometry(256, 144, 10))
    for tick in range(4 * seconds + 1):
        dwell = dwelling.push(tick / 4, seen(tick / 4))
    return dwell


def test_a_small_thing_counts_its_seconds_at_its_own_place():
    dwell = dwell_after(12, lambda _: [LYING])
    assert dwell[18, 33] == dwell.max() == 12
    assert (dwell > 0).mean() < 0.01


def test_a_passer_by_does_not_start_the_count_again_and_an_absence_does():
    assert dwell_after(12, lambda at: [] if 5 < at < 7 else [LYING]).max() == 12
    assert dwell_after(12, lambda at: [] if 3 < at < 7 else [LYING]).max() == 5


def test_it_remembers_only_a_minute():
    assert dwell_after(90, lambda _: [LYING]).max() == LONGEST_S


@pytest.mark.parametrize(
    ("seen", "most"),
    [
        (lambda _: LYING._replace(width=0.02, height=0.12), 0),
        (lambda _: LYING._replace(resting_place=True), 0),
        (lambda _: LYING._replace(width=0.015, height=0.02), 0),
        (lambda _: LYING._replace(state=State.MOVING), 4),
        (lambda at: LYING._replace(x=0.02 * at), 1),
    ],
    ids=["upright", "on a sofa", "a speck", "a tree", "creeping on"],
)
def test_what_does_not_count(seen, most):
    assert dwell_after(20, lambda at: [seen(at)]).max() <= most
