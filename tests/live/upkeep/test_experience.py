"""The alarm that a refit sets from the time that the model before it was in use."""

from dataclasses import replace

import numpy as np
import pytest
from upkept import DAY, HOUR, frames_of, walkway

from oddframe.detection.budget import BLOCK_S
from oddframe.detection.readings import Reading
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.store.write_queue import WriteQueue
from oddframe.live.upkeep import refit as refitting
from oddframe.live.upkeep.experience import DAYS_KEPT, Experience
from oddframe.live.upkeep.schedule import wait_s

BLOCKS_A_DAY = DAY // BLOCK_S
RUNNER = walkway(seed=1, incident="runner")


def block(speed, at):
    """Readings and their times, as few as make one block."""
    for seconds in np.linspace(at, at + BLOCK_S, 20):
        yield Reading(0, seconds, 0.0, {}, {}, (), unscaled=np.array([speed, 0.0])), seconds


def watch(site, speeds, every=BLOCK_S + 0.1):
    """A block for each, in which the channel `speed` has that value. Gives their span."""
    began = site.now
    for speed in speeds:
        for reading, at in block(speed, site.now):
            site.manager.note(site.manager.model, reading, at)
        site.now += every
    return began, site.now


def a_day(site, speed):
    """Seven hours of it, which support the default budget."""
    return watch(site, [speed] * 140, every=DAY / 140)


def mark(site, start, end, kind):
    site.mark(site.store.add_event("drive", start, end, 2, end, "fast").id, kind)


def alarming(model):
    return model.calibration.alarming["speed"]


def due_in_two_days(site):
    site.live(5, every=10 * HOUR)
    return site.manager.due


def refitted(site):
    site.live(2, every=HOUR)
    assert site.manager.refit().accepted
    return site.manager.model


@pytest.fixture
def site(site_with, own_model, monkeypatch):
    """Refits learn the operator's model again, for a budget that five hours support."""
    site = site_with(own_model)
    given = site.manager.model
    monkeypatch.setattr(refitting, "_learn", lambda *_: given)
    monkeypatch.setattr(refitting, "_trouble", lambda *_: {})
    return site


def test_a_refit_holds_the_camera_to_its_budget_and_a_runner_still_alerts(site):
    def speeds(days, seed):
        return 1.35 + np.random.default_rng(seed).exponential(0.12, days * BLOCKS_A_DAY)

    def rate(model):
        return (speeds(100, seed=1) > alarming(model)).sum() / 100

    assert rate(site.manager.model) > 20
    watch(site, speeds(2, seed=0))
    site.restart()
    model = refitted(site)
    assert model.summary["false_events_a_day"] == 2
    assert 0 < rate(model) < 2
    assert "allows: 2, judging by 41 h" in site.in_use().note
    assert site.alerts(RUNNER)


@pytest.mark.parametrize(("cause", "level"), [("unusual", 1.7), ("covered", 1.7), ("normal", 4)])
def test_what_is_marked_unusual_or_is_trouble_with_the_camera_does_not_raise_the_alarm(
    site, unchecked, cause, level
):
    for _ in range(3):
        watch(site, [1.7] * 60)
        start, end = watch(site, [4.0] * 10)
        if cause == "covered":
            site.store.add_notice("drive", cause, "The lens is covered.", start, end)
        else:
            mark(site, start, end, cause)
        site.now += 6 * HOUR
    assert alarming(refitted(site)) == pytest.approx(level, abs=0.1)


@pytest.mark.parametrize(("days", "incidents"), [(1, 1), (4, 1), (4, 2)])
def test_one_incident_that_nobody_marked_does_not_raise_the_alarm_and_what_recurs_does(
    site, unchecked, days, incidents
):
    speeds = np.full(140, 1.7)
    speeds[15:30], speeds[100:115] = 3.0, 3.0 if incidents == 2 else 1.7
    watch(site, speeds, every=days * DAY / len(speeds))
    assert alarming(refitted(site)) == pytest.approx(3.0 if incidents == 2 else 1.7, abs=0.1)


def test_marking_what_raised_the_alarm_brings_it_down_again(site, unchecked):
    start, end = a_day(site, 4.0)
    a_day(site, 1.7)
    assert alarming(refitted(site)) > 3.9
    mark(site, start, end, "unusual")
    site.live(5, every=HOUR)
    assert site.manager.due
    assert alarming(refitted(site)) == pytest.approx(1.7, abs=0.1)


def test_an_alarm_that_would_make_the_camera_deaf_is_not_used(site):
    a_day(site, 50.0)
    assert not refitted(site).debounce
    assert "higher alarm was not used" in site.in_use().note
    assert site.alerts(RUNNER)
    assert due_in_two_days(site)


def test_a_model_that_fails_its_checks_at_the_budget_is_tried_at_four_times_it(site, monkeypatch):
    objections = iter(["it missed something", None])
    monkeypatch.setattr(refitting.Comparison, "objection", lambda *_: next(objections))
    a_day(site, 1.7)
    assert refitted(site).summary["false_events_a_day"] == 8
    assert "because it missed something" in site.in_use().note


@pytest.mark.parametrize(("speed", "soon"), [(1.7, False), (4.0, True)])
def test_an_alarm_that_has_risen_far_is_set_again_after_two_days(site, unchecked, speed, soon):
    a_day(site, speed)
    refitted(site)
    assert due_in_two_days(site) == soon


def test_one_calm_night_does_not_take_the_place_of_a_whole_day(site, unchecked):
    a_day(site, 2.0)
    refitted(site)
    watch(site, [1.0] * 140)
    assert alarming(refitted(site)) == pytest.approx(2.0, abs=0.1)
    assert due_in_two_days(site)


def test_what_a_model_made_of_its_first_night_is_not_fitted_to_the_budget(site_with, unchecked):
    site = site_with()
    site.live(3, every=0)
    site.manager.refit()
    experience = Experience(site.folder / "models/1/experience", site.manager.model)
    for at in site.now + (BLOCK_S + 1) * np.arange(120):
        for reading, now in block(4.0, at):
            experience.note(replace(reading, unscaled=reading.unscaled[:1]), now)
    site.now += 7 * HOUR
    assert experience.maxima(0, site.now).seconds > 5 * HOUR
    assert refitted(site).summary["held_back_seconds"] < 60


def test_peaks_from_before_an_area_was_ignored_are_not_used_even_after_rolling_back(
    site, unchecked
):
    a_day(site, 4.0)
    refitted(site)
    site.draw((0, 0, 1, 0.1))
    site.manager.roll_back()
    assert not refitted(site).debounce


def test_the_config_sets_the_budget_of_a_refit(site_with, own_model, unchecked):
    site = site_with(own_model, budget=20)
    site.live(2)
    watch(site, [1.7] * 30)
    assert refitted(site).summary["false_events_a_day"] == 20


def test_its_files_are_bounded_and_outlive_a_write_that_was_cut_short(site, tmp_path):
    experience = Experience(tmp_path / "kept", site.manager.model)
    for day in range(20_000, 20_020):
        for at in day * DAY, day * DAY + HOUR:
            for reading, now in block(2.0, at):
                experience.note(reading, now)
            with max((tmp_path / "kept").iterdir()).open("ab") as file:
                file.write(b"half")
    assert experience.maxima(0, np.inf).peaks[:, 0, 0].tolist() == [2.0] * 2 * DAYS_KEPT


def test_a_watched_camera_leaves_the_values_that_its_scores_came_from(site):
    model = site.manager.model
    status = CameraStatus("drive", site.manager)
    watcher, scores = Watcher(status, WriteQueue(site.store), []), []
    for frame in frames_of(walkway(14, seed=1, incident="runner")):
        watcher.push(frame, site.now + frame.seconds, lambda: RUNNER[0])
        scores.append(status.score or 0)
    site.manager.close()
    maxima = Experience(site.folder / "models/1/experience", model).maxima(0, np.inf)
    (peak,) = maxima.scores(model.calibration) / model.calibration.alarm
    assert 1 < peak == pytest.approx(max(scores), rel=0.2)


def test_a_camera_on_its_first_day_holds_alerts_back(site_with, monkeypatch):
    site = site_with()
    site.live(3, every=0)
    site.manager.refit()
    monkeypatch.setattr(site.store.outbox, "destinations", ("hook",))
    monkeypatch.setattr(site.store, "_cooldown_s", 0)
    for _ in range(10):
        site.store.add_event("drive", site.now, site.now, 50, site.now, "faster than usual here")
    write_queue = WriteQueue(site.store)
    watcher = Watcher(CameraStatus("drive", site.manager), write_queue, [])
    for frame in frames_of(RUNNER):
        watcher.push(frame, site.now + frame.seconds, lambda: RUNNER[0])
    write_queue.start()
    write_queue.stop()
    assert site.store.events()[0].suppressed == "still learning"


def test_a_young_camera_is_refitted_when_it_is_one_day_old_and_when_it_is_two():
    ages = [HOUR / 3]
    while ages[-1] < 14 * DAY:
        ages.append(ages[-1] + wait_s(7 * DAY, ages[-1], provisional=False))
    assert [age / DAY for age in ages[-5:]] == pytest.approx([1, 2, 4, 8, 15])
    assert np.diff(ages[:-4]).max() < 4 * HOUR
