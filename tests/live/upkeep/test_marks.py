import shutil

import pytest
from upkept import DAY, FPS, HOUR, events_in, walkway

import oddframe
from oddframe.live.upkeep import episodes

RUNNER, ANOTHER_RUNNER = (walkway(seed=seed, incident="runner") for seed in (1, 2))
SCATTER = walkway(seed=3, incident="scatter")
UPPER_LANE = (0, 0.2, 1, 0.3)


def test_an_event_marked_normal_stops_alerting_and_another_kind_still_alerts(site):
    event = site.event(RUNNER)
    assert site.alerts(ANOTHER_RUNNER)
    site.mark(event, "normal")
    assert not site.alerts(ANOTHER_RUNNER)
    assert site.alerts(SCATTER)


def begin(site, pictures):
    """Shows pictures until just after their event has begun, and gives the rest."""
    ((start, end),) = events_in(site.manager.model, pictures)
    shown = round((start + 0.6) * FPS)
    began = site.show(pictures[:shown], HOUR)
    event = site.store.add_event("drive", began + start, site.now, 2.0, site.now, "fast")
    site.manager.keep_for_marks(event.id, event.start)
    return event, pictures[shown:], began + end


def finish(site, event, end):
    site.store.update_event(event.id, end, event.peak, event.start, event.reason)
    site.manager.keep_for_marks(event.id, event.start, end)
    site.manager.apply_marks()


@pytest.mark.parametrize("segment_s", [60, 1.5])
def test_a_mark_pressed_early_covers_the_whole_event(site, monkeypatch, segment_s):
    monkeypatch.setattr(episodes, "SEGMENT_S", segment_s)
    event, rest, end = begin(site, RUNNER)
    site.mark(event.id, "normal")
    assert "Marks without effect" not in site.manager.progress.message
    site.show(rest)
    finish(site, event, end)
    assert not site.alerts(ANOTHER_RUNNER)
    assert site.alerts(SCATTER)


def test_a_mark_covers_what_follows_when_the_event_resumes(site):
    event, rest, end = begin(site, RUNNER)
    finish(site, event, site.now)
    site.mark(event.id, "normal")
    assert site.alerts(ANOTHER_RUNNER)
    site.manager.keep_for_marks(event.id, event.start)
    site.show(rest)
    finish(site, event, end)
    assert not site.alerts(ANOTHER_RUNNER)


def test_a_mark_suppresses_neither_the_other_direction_nor_a_far_higher_speed(site):
    site.event(RUNNER, "normal")
    assert site.alerts(ANOTHER_RUNNER[::-1])
    assert site.alerts(walkway(seed=2, incident="runner", pace=1.6))


def test_a_mark_reaches_a_running_detector_and_can_be_taken_back(site):
    event, model = site.event(RUNNER), site.manager.model
    running = model.detector()
    site.mark(event, "normal")
    assert site.manager.model is model
    assert not events_in(model, ANOTHER_RUNNER, running)
    site.mark(event, None)
    assert site.alerts(ANOTHER_RUNNER)


def test_marking_a_look_alike_unusual_makes_it_alert_again(site):
    harmless, unusual = site.event(RUNNER), site.event(ANOTHER_RUNNER)
    site.mark(harmless, "normal")
    assert not site.alerts(ANOTHER_RUNNER)
    site.mark(unusual, "unusual")
    assert site.alerts(ANOTHER_RUNNER)


def test_marks_outlive_a_restart_and_a_refit(site, unchecked):
    site.event(RUNNER, "normal")
    site.restart()
    assert not site.alerts(ANOTHER_RUNNER)
    site.live(3)
    assert site.manager.refit().accepted
    assert not site.alerts(ANOTHER_RUNNER)
    assert site.alerts(SCATTER)


def models_of(site):
    in_use = site.folder / "models" / str(site.in_use().number) / "model"
    return site.config.cameras["drive"].model, in_use


def test_a_mark_on_the_page_holds_in_scans_with_the_cameras_models(site, film):
    def found():
        films = [film(pictures, FPS) for pictures in (RUNNER, SCATTER)]
        models = map(oddframe.load, models_of(site))
        return [[bool(model.scan(one).events) for one in films] for model in models]

    event = site.event(RUNNER, "normal")
    assert found() == [[False, True]] * 2
    site.mark(event, None)
    assert found() == [[True, True]] * 2


@pytest.mark.parametrize("which", [0, 1])
def test_a_mark_from_a_scan_holds_live_and_through_a_refit(site, unchecked, film, which):
    model = oddframe.load(models_of(site)[which])
    model.mark(model.scan(film(RUNNER, FPS)), 1)
    site.restart()
    assert not site.alerts(ANOTHER_RUNNER)
    site.live(3)
    assert site.manager.refit().accepted
    assert not site.alerts(ANOTHER_RUNNER)
    assert site.alerts(SCATTER)
    assert not oddframe.load(models_of(site)[1]).scan(film(RUNNER, FPS)).events


def test_a_mark_works_and_the_page_tells_if_it_cannot_be_written_to_the_model(site):
    (models_of(site)[0] / "marks").write_text("in the way")
    site.event(RUNNER, "normal")
    assert not site.alerts(ANOTHER_RUNNER)
    assert "do not know the latest marks" in site.manager.progress.message


def test_a_mark_whose_frames_are_gone_is_reported(site):
    event = site.event(RUNNER)
    shutil.rmtree(site.folder / "events" / event)
    site.mark(event, "normal")
    assert "Marks without effect" in site.manager.progress.message


def test_only_unmarked_events_make_room(site_with, own_model):
    site = site_with(own_model, sample_gigabytes=1e-6)
    oldest, _, latest = (site.event(RUNNER, after=DAY) for _ in range(3))
    site.show(RUNNER[:1], after=DAY)
    site.mark(oldest, "unusual")
    assert {path.name for path in (site.folder / "events").iterdir()} == {oldest, latest}


def test_the_frames_of_an_unmarked_event_go_when_the_event_does(site):
    site.event(RUNNER)
    site.show(RUNNER[:1], after=31 * DAY)
    site.manager.apply_marks()
    assert not list((site.folder / "events").iterdir())


def test_a_server_starts_with_the_whole_picture_ignored(site):
    site.draw((0, 0, 1, 1))
    site.restart()
    assert not site.alerts(RUNNER)


def test_a_drawn_area_is_ignored_at_once_until_it_is_removed(site):
    site.draw(UPPER_LANE)
    assert not site.alerts(RUNNER)
    assert site.alerts(SCATTER)
    site.draw()
    assert site.alerts(RUNNER)
