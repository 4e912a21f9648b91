import shutil
from dataclasses import replace

import numpy as np
import pytest
from upkept import DAY, FPS, HOUR, SEGMENT_S, SOURCE, events_in, walkway

import oddframe
from oddframe.errors import ModelError, UsageError
from oddframe.live.upkeep import refit as refitting
from oddframe.live.upkeep.refit import Outcome

RUNNER = walkway(seed=1, incident="runner")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def learn_with(monkeypatch, site, alarm_times):
    """The next refit gives the model in use with its alarm level moved."""
    model = site.manager.model
    calibration = replace(model.calibration, alarm=model.calibration.alarm * alarm_times)
    monkeypatch.setattr(refitting, "_learn", lambda *_: replace(model, calibration=calibration))


def test_a_camera_without_a_model_gathers_across_a_restart_and_then_watches(site_with, tmp_path):
    site = site_with(tmp_path / "drive")
    site.live(2, every=0)
    assert (site.manager.model, site.manager.due) == (None, False)
    site.restart()
    progress = site.manager.progress
    assert (progress.state, progress.fraction) == ("gathering", pytest.approx(2 / 3))
    site.live(1, every=0, first_seed=2)
    assert (site.manager.progress.state, site.manager.due) == ("learning", True)
    site.manager.refit()
    assert site.manager.progress.state == "ready"
    assert site.alerts(RUNNER)
    assert events_in(oddframe.load(tmp_path / "drive").trained, RUNNER)
    site.restart()
    assert [version.origin for version in site.manager.versions()] == ["first"]


def test_a_file_shorter_than_the_time_to_watch_is_learned_from_its_first_half(site_with):
    site = site_with(watch_minutes=20)
    site.manager.geometry(replace(SOURCE, duration_s=4 * SEGMENT_S))
    site.live(2, every=0)
    assert site.manager.due


def test_a_first_model_is_refitted_every_few_hours(site_with, monkeypatch, unchecked):
    site = site_with(segments=3)
    site.live(3, every=0)
    site.manager.refit()
    learn_with(monkeypatch, site, 1)
    hours = []
    for hour in range(1, 10):
        site.show(walkway()[:1], after=HOUR + 60)
        if site.manager.due:
            hours.append(hour)
            site.manager.refit()
    assert hours == [1, 3, 6, 9]


def test_a_first_day_is_one_of_watching_however_long_the_server_was_stopped(
    site_with, monkeypatch, unchecked
):
    site = site_with(segments=40)
    site.live(3, every=0)
    site.manager.refit()
    learn_with(monkeypatch, site, 1)
    site.live(1, every=6 * DAY)
    site.manager.refit()
    assert site.manager.on_its_first_day
    assert "once an hour" in site.manager.progress.message
    site.live(28, every=50 * 60)
    site.manager.refit()
    assert not site.manager.on_its_first_day


def test_a_first_model_that_cannot_be_learned_is_explained_and_tried_again(site_with):
    site = site_with()
    site.live(3, every=0)
    site.manager.refit(lambda *_: Outcome(accepted=False, note="memory ran out"))
    assert "memory ran out" in site.manager.progress.message
    assert not site.manager.due
    site.show(walkway()[:1], after=HOUR)
    assert site.manager.due


def test_a_full_disk_is_explained_and_raises_nothing(site_with, monkeypatch):
    site = site_with()
    usage = shutil.disk_usage(site.folder)._replace(free=-1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    site.live(1)
    assert (site.manager.progress.state, site.manager.sample.pieces) == ("failed", ())
    assert "make room" in site.manager.progress.message
    monkeypatch.undo()
    site.live(1)
    assert site.manager.progress.state == "gathering"


def test_the_operators_model_is_refitted_after_a_week_and_can_be_gone_back_to(site, unchecked):
    own_model = site.config.cameras["drive"].model
    before, given = contents(own_model), site.manager.model
    with pytest.raises(UsageError, match="no earlier model"):
        site.manager.roll_back()
    site.live(4)
    assert not site.manager.due
    site.live(1, every=4 * DAY, first_seed=4)
    assert site.manager.due
    assert site.manager.refit().accepted
    assert (site.in_use().origin, site.manager.due) == ("refit", False)
    assert site.manager.model.summary != given.summary
    assert site.manager.roll_back().origin == "given"
    site.restart()
    assert site.manager.model.summary == given.summary
    assert contents(own_model) == before


def test_a_model_of_another_stream_is_refitted_after_a_day(site):
    site.live(5, every=7 * HOUR)
    assert not site.manager.due
    site.manager.geometry(replace(SOURCE, width=176, height=144))
    assert site.manager.due


def test_a_model_that_the_operator_learns_again_is_taken_up(site_with, own_model, tmp_path):
    model = oddframe.load(own_model)
    model.save(tmp_path / "drive")
    site = site_with(tmp_path / "drive")
    model.trained = replace(model.trained, summary=model.trained.summary | {"seed": 7})
    model.save(tmp_path / "drive")
    site.restart()
    assert (site.in_use().number, site.manager.model.summary["seed"]) == (2, 7)


def test_a_damaged_copy_is_replaced_and_a_damaged_original_is_refused(
    site_with, own_model, tmp_path
):
    site = site_with(shutil.copytree(own_model, tmp_path / "drive"))
    (site.folder / "models/1/model/view.npz").write_bytes(b"")
    site.restart()
    assert site.alerts(RUNNER)
    (tmp_path / "drive/view.npz").write_bytes(b"")
    with pytest.raises(ModelError, match="damaged"):
        site.restart()


def test_old_versions_go_but_never_the_operators(site, monkeypatch, unchecked):
    site.live(2)
    learn_with(monkeypatch, site, 1)
    for _ in range(5):
        site.manager.refit()
    assert [version.number for version in site.manager.versions()] == [6, 5, 4, 3, 1]
    assert not (site.folder / "models/2").exists()


@pytest.mark.parametrize(
    ("alarm_times", "segments", "why"), [(0.001, 12, "raised"), (100, 4, "figures")]
)
def test_a_noisy_or_deaf_refit_is_refused_and_tried_again_next_day(
    site_with, own_model, monkeypatch, alarm_times, segments, why
):
    site = site_with(own_model, segments=12)
    site.live(segments)
    monkeypatch.setattr(refitting, "_trouble", lambda *_: {})
    model = site.manager.model
    learn_with(monkeypatch, site, alarm_times)
    assert not site.manager.refit().accepted
    assert (site.manager.model, len(site.manager.versions())) == (model, 1)
    assert why in site.manager.progress.message
    assert why in site.store.notices("drive")[0].message
    assert not site.manager.due
    site.show(walkway()[:1], after=DAY)
    assert site.manager.due


def test_a_refit_that_misses_an_event_marked_unusual_is_refused(site, monkeypatch):
    event = site.event(RUNNER, "unusual")
    site.live(2)
    learn_with(monkeypatch, site, 100)
    monkeypatch.setattr(refitting.Comparison, "_deaf", lambda _: None)
    assert event in site.manager.refit().note


def test_footage_that_is_marked_unusual_after_it_was_learned_is_learned_no_more(
    site, monkeypatch, unchecked
):
    learn_with(monkeypatch, site, 1)
    event = site.store.event(site.event(RUNNER))
    site.live(5)

    def learned():
        return any(start <= event.start <= end for start, end in site.in_use().learned_from)

    assert site.manager.refit().accepted
    assert learned()
    site.mark(event.id, "unusual")
    site.show(walkway()[:1], after=HOUR / 4)
    assert site.manager.due
    assert site.manager.refit().accepted
    assert not learned()


def test_ignored_areas_outlive_a_refit_and_a_removed_one_is_watched_again(
    site_with, own_model, tmp_path, unchecked
):
    own = oddframe.load(own_model)
    own.trained.predictors.view.watched[:8] = False
    own.save(tmp_path / "drive")
    site = site_with(tmp_path / "drive")
    site.draw((0, 0.9, 1, 0.1))
    site.live(4)

    def edges_watched():
        assert site.manager.refit().accepted
        return site.manager.model.predictors.view.watched[[0, -1], 0].tolist()

    assert edges_watched() == [False, False]
    site.draw()
    site.show(walkway()[:1], after=HOUR / 4)
    assert site.manager.due
    assert edges_watched() == [False, True]


def test_a_covered_lens_is_not_learned(site, monkeypatch):
    learn_with(monkeypatch, site, 1)
    monkeypatch.setattr(refitting.Comparison, "objection", lambda *_: None)
    rng = np.random.default_rng(0)
    dark = rng.integers(10, 13, (SEGMENT_S * FPS, *RUNNER[0].shape), np.uint8)
    site.live(3)
    covered = [site.show(dark, after=HOUR) for _ in range(2)]
    assert "usual view" in site.manager.refit().note
    site.live(1, first_seed=3)
    assert site.manager.refit().accepted
    assert not {start for start, _ in site.in_use().learned_from} & set(covered)


def test_a_camera_turned_for_good_is_learned_with_a_notice(site):
    site.live(1)
    for seed in range(4):
        site.show([np.ascontiguousarray(p[::-1]) for p in walkway(seed=seed)], after=DAY)
    assert site.manager.refit().new_view
    assert "another view" in site.store.notices("drive")[0].message


def test_refits_keep_a_drifting_scene_quiet_and_a_runner_still_alerts(site_with):
    """People walk a third faster each week."""
    site = site_with(segments=4)
    site.live(3, every=0, pace=0.42)
    site.manager.refit()
    first = site.manager.model
    for pace in 0.56, 0.75, 1.0:
        for seed in range(4):
            site.show(walkway(seed=seed, pace=pace), after=1.76 * DAY)
        assert site.manager.due
        assert site.manager.refit().accepted
    ordinary = [walkway(seed=seed, pace=pace) for seed in (20, 21)]
    assert all(events_in(first, pictures) for pictures in ordinary)
    assert not any(site.alerts(pictures) for pictures in ordinary)
    assert site.alerts(walkway(seed=23, incident="runner", pace=pace))
