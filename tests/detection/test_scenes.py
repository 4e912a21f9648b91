"""What real cameras go through. The model has seen none of it, unless a test says so."""

from functools import cache
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from effects import EFFECTS, FAULTS

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.detection.camera_state import MEASURES
from oddframe.detection.detector import Detector
from oddframe.detection.held_out import HeldOut
from oddframe.detection.observer import Observation
from oddframe.learning.accept import ignoring
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.model.preset import read_preset

RUNNER = Incident("runner", 9, 3)
PASSING = sorted(set(EFFECTS) - {"tree in wind"})
SMALL = (192, 108)


@cache
def filmed(seconds, *incidents):
    return list(render(seconds, seed=2, incidents=incidents))


def scene(seconds, *incidents):
    """Rendered once, and copied, since an effect may draw on it."""
    return [picture.copy() for picture in filmed(seconds, *incidents)]


def starts(scan):
    return [event.start for event in scan.events]


def kinds(scan):
    return [notice.kind for notice in scan.notices]


@pytest.fixture(scope="module")
def quick():
    """Without the network, for tests that learn a model of their own."""
    return read_preset("find")


@pytest.mark.parametrize("effect", PASSING)
def test_weather_and_light_are_no_event_and_hide_no_runner(walkway_model, film, effect):
    pictures = EFFECTS[effect](scene(12, RUNNER), 10, 0)
    scan = walkway_model.scan(film(pictures))
    assert starts(scan) == [pytest.approx(9, abs=1)]
    assert set(kinds(scan)) <= {"lighting"}


def test_a_camera_that_was_nudged_is_still_watched(walkway_model, film):
    pictures = scene(12, RUNNER)
    size = pictures[0].shape[1::-1]
    nudge = cv2.getRotationMatrix2D((0.2 * size[0], size[1]), 1.5, 1.03)
    nudged = (cv2.warpAffine(p, nudge, size, borderMode=cv2.BORDER_REFLECT) for p in pictures)
    scan = walkway_model.scan(film(nudged))
    assert (starts(scan), kinds(scan)) == ([pytest.approx(9, abs=1)], [])


def test_flapping_infrared_is_one_notice_that_gives_the_blind_time(walkway_model, film):
    (notice,) = walkway_model.scan(film(EFFECTS["infrared"](render(14, seed=3), 10, 0))).notices
    assert notice.kind == "lighting"
    assert 0 < float(notice.message.split()[-2]) < 5


def test_headlights_rank_below_someone_on_the_lawn(walkway_model, film):
    lit = walkway_model.scan(film(EFFECTS["headlights"](render(8, seed=3), 10, 0)))
    walked = walkway_model.scan(film(render(10, seed=3, incidents=[Incident("on the lawn", 2, 8)])))
    assert lit.clips[0].readings.scores.max() < walked.events[0].peak


@pytest.fixture(scope="module")
def forgetful(film, quick):
    """Accepts a change after 30 s, so that a test need not wait for minutes."""
    motion, exemplars = quick.predictors
    parts = motion, exemplars.model_copy(update={"accept_after_s": 30})
    return oddframe.learn(
        film(render(90, size=SMALL)), preset=quick.model_copy(update={"predictors": parts})
    )


def test_a_car_that_parks_and_stays_is_one_event_that_ends(forgetful, film):
    parked = render(100, seed=4, size=SMALL, incidents=[Incident("parked car", 8, 5)])
    (event,) = forgetful.scan(film(parked)).events
    assert event.start == pytest.approx(8, abs=2)
    assert event.end < 60


def test_a_parked_car_is_not_new_again_when_the_sensitivity_or_an_area_changes(forgetful, film):
    parked = film(render(75, seed=4, size=SMALL, incidents=[Incident("parked car", 8, 5)]))
    write_queue, status = Mock(), CameraStatus("drive", Mock(model=forgetful.trained))
    settings, watcher = write_queue.store.settings.return_value, Watcher(status, write_queue, [])
    corner = forgetful.trained.predictors.view.watched.copy()
    corner[-8:, :8] = False
    for frame in forgetful.frames(parked):
        settings.sensitivity = 1.0 if frame.seconds < 65 else 0.99
        if frame.index == 700:
            status.manager.model = ignoring(forgetful.trained, corner)
        watcher.push(frame, frame.seconds, frame.picture.copy)
    assert (status.events, status.event) == (1, None)


def test_held_out_footage_gets_the_levels_that_a_detector_gives_it(forgetful):
    trained, rng = forgetful.trained, np.random.default_rng(0)
    names, (rows, columns) = trained.calibration.names, trained.calibration.offsets.shape[1:]
    maps = rng.uniform(0, 0.1, (300, len(names), rows // 2, columns // 2)).astype(np.float16)
    maps[:, 0, 2, 2] = 2 * trained.calibration.rare[0]  # goes on and on, and so is turned down
    maps = maps.repeat(2, axis=2).repeat(2, axis=3).astype(np.float32)
    seen = [
        Observation(n, n / 2, dict.fromkeys(MEASURES, 1), dict(zip(names, own, strict=True)))
        for n, own in enumerate(maps)
    ]
    detector = Detector(Mock(push=lambda observation: observation), trained.scale())
    readings = [r for observation in seen for r in detector.push(observation)] + detector.flush()
    held_out = HeldOut.gather(names, (columns, rows), ((0, one) for one in seen))
    levels = held_out.levels(trained.calibration)
    assert levels == pytest.approx(np.array([[*r.channels.values()] for r in readings]), abs=1e-5)
    assert levels[-1, 0] < 0.5 * levels[10, 0]


def test_a_parking_car_that_is_marked_normal_may_stay_and_a_runner_still_alerts(forgetful, film):
    parking, model = Incident("parked car", 8, 5), oddframe.Model(forgetful.trained)
    model.mark(model.scan(film(render(40, seed=4, size=SMALL, incidents=[parking]))), 1)
    again = render(40, seed=5, size=SMALL, incidents=[parking, Incident("runner", 33, 3)])
    (start,) = starts(model.scan(film(again)))
    assert 33 <= start < 35  # The first second, along the car's own way, is suppressed too.


def test_what_sways_all_night_is_accepted_in_minutes_and_the_rest_stays_watched(forgetful, film):
    pictures = render(145, seed=4, size=SMALL, incidents=[Incident("runner", 141, 4)], crowd=2)
    *swaying, runner = forgetful.scan(film(EFFECTS["tree in wind"](pictures, 10, 0))).events
    assert 30 < swaying[-1].end < 125
    assert runner.start == pytest.approx(141, abs=1)


@pytest.mark.parametrize("remedy", ["learned", "ignored"])
def test_a_tree_in_the_wind_can_be_learned_or_ignored(film, quick, remedy):
    normal = render(50, size=SMALL)
    if remedy == "learned":
        model = oddframe.learn(film(EFFECTS["tree in wind"](normal, 10, 1)), preset=quick)
    else:
        model = oddframe.learn(film(normal), preset=quick, ignore=[(0.6, 0, 0.4, 0.45)])
    windy = EFFECTS["tree in wind"](render(12, seed=2, size=SMALL, incidents=[RUNNER]), 10, 2)
    assert starts(model.scan(film(windy))) == [pytest.approx(9, abs=1)]


def test_learning_noisy_nights_does_not_dull_the_day(film, quick):
    night = film(EFFECTS["night"](render(35, seed=7, size=SMALL), 10, 0))
    model = oddframe.learn([film(render(35, size=SMALL)), night], preset=quick)
    day = model.scan(film(render(12, seed=2, size=SMALL, incidents=[RUNNER])))
    assert starts(day) == [pytest.approx(9, abs=1)]
    assert model.scan(film(EFFECTS["night"](render(20, seed=8, size=SMALL), 10, 1))).events == []


def test_repeated_frames_do_not_shrink_what_is_learned(film, quick):
    stuttering = EFFECTS["duplicated frames"](render(50, size=SMALL), 10, 0)
    model = oddframe.learn(film(stuttering), preset=quick)
    scan = model.scan(film(render(12, seed=2, size=SMALL, incidents=[RUNNER])))
    assert starts(scan) == [pytest.approx(9, abs=1)]


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("covered", "covered"), ("blurred", "blurred"), ("turned", "moved"), ("frozen", "frozen")],
)
def test_trouble_with_the_camera_is_one_notice_and_no_event(walkway_model, film, fault, kind):
    scan = walkway_model.scan(film(FAULTS[fault](scene(17), 10, 4)))
    assert [(n.kind, n.start) for n in scan.notices] == [(kind, pytest.approx(4, abs=1.5))]
    assert scan.events == []


def test_another_camera_is_named_as_such(walkway_model, film):
    scan = walkway_model.scan(film(np.ascontiguousarray(p[::-1, ::-1]) for p in scene(17)[:80]))
    assert kinds(scan) == ["other camera"]


def test_a_scene_cut_is_no_event(walkway_model, film):
    assert walkway_model.scan(film([*scene(17)[:60], *render(6, seed=3)])).events == []


def test_a_person_who_fills_the_picture_is_an_event_and_no_change_of_light(walkway_model, film):
    scan = walkway_model.scan(film(render(12, seed=2, incidents=[Incident("close-up", 5, 3)])))
    assert starts(scan) == [pytest.approx(5, abs=1)]
    assert "lighting" not in kinds(scan)


@pytest.mark.parametrize(
    ("size", "fps"),
    [((256, 144), 10), ((640, 360), 25), ((384, 216), 5)],
)
def test_the_alarm_keeps_its_meaning_at_other_sizes_and_rates(walkway_model, film, size, fps):
    pictures = render(12, seed=2, size=size, fps=fps, incidents=[Incident("runner", 6, 3)])
    (event,) = walkway_model.scan(film(pictures, fps)).events
    assert (event.start, event.end) == (pytest.approx(6, abs=1), pytest.approx(9, abs=1))
