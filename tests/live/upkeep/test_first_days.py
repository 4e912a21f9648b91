"""The alarm of a camera that started with no model."""

import numpy as np
import pytest
from upkept import DAY, HOUR, walkway

from oddframe.detection.budget import BLOCK_S
from oddframe.detection.readings import Reading
from oddframe.live.upkeep.first_days import HEADROOM

CALM, BUSY = 1.0, 4.0


def watch(site, *speeds):
    """A block for each, in which the channel `speed` has that value. Gives their span."""
    began, names = site.now, site.manager.model.calibration.names
    for speed in speeds:
        for at in np.linspace(site.now, site.now + BLOCK_S + 0.1, 20):
            values = np.array([speed * (name == "speed") for name in names])
            site.manager.note(
                site.manager.model, Reading(0, at, 0, {}, {}, (), unscaled=values), at
            )
        site.now += BLOCK_S + 1
    return began, site.now


def alarming(site):
    return site.manager.model.calibration.alarming["speed"]


@pytest.fixture
def site(site_with):
    site = site_with()
    site.live(3, every=1)
    assert site.manager.refit().accepted
    watch(site, *[CALM] * 6)
    return site


def test_one_incident_leaves_the_alarm_alone_and_a_second_raises_it(site):
    first = alarming(site)
    watch(site, 0.8 * BUSY, BUSY, 0.8 * BUSY, CALM)
    assert alarming(site) == first < BUSY
    assert site.alerts(walkway(seed=1, incident="runner"))
    watch(site, BUSY)
    assert alarming(site) == pytest.approx(HEADROOM * BUSY)
    site.restart()
    assert alarming(site) == pytest.approx(HEADROOM * BUSY)


def test_marking_one_as_unusual_brings_the_alarm_down_again(site):
    first = alarming(site)
    watch(site, BUSY, CALM, CALM, CALM)
    start, end = watch(site, BUSY)
    site.mark(site.store.add_event("drive", start + 60, end - 60, 2, end, "fast").id, "unusual")
    assert alarming(site) == first


def test_the_next_model_starts_from_it_and_the_one_after_does_not(site):
    watch(site, BUSY, CALM, CALM, BUSY)
    levels = []
    for _ in range(2):
        site.live(2, every=HOUR)
        assert site.manager.refit().accepted
        levels.append(alarming(site))
    assert levels[0] == pytest.approx(HEADROOM * BUSY)
    assert levels[1] < BUSY


def test_nothing_raises_it_after_two_days(site):
    first = alarming(site)
    site.now += 2 * DAY
    watch(site, BUSY, CALM, CALM, BUSY)
    assert alarming(site) == first


def test_an_operators_model_keeps_its_alarm(site_with, own_model):
    site = site_with(own_model)
    first = alarming(site)
    watch(site, *[BUSY, CALM, CALM] * 3)
    assert alarming(site) == first
