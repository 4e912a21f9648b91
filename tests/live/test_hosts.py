"""Many cameras' predictors run in other processes, and must give what they give in this one."""

import gc
import os
import signal
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import active_children

import followed
import numpy as np
import pytest
from followed import FPS, scene
from live_parts import config_in, until
from videos import write_video

from oddframe import processes
from oddframe.demo.scene import Incident, render
from oddframe.errors import OddframeError
from oddframe.footage.frame import Frame
from oddframe.live.cameras import backlog, camera
from oddframe.live.cameras.hosts import CAMERAS_FOR_A_PROCESS, Hosts
from oddframe.live.service import Service
from oddframe.naming.namer import detector_for

MANY = range(CAMERAS_FOR_A_PROCESS + 1)


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(processes, "cores", lambda: 2)


@pytest.fixture
def model(tmp_path_factory):
    return followed.model_in(tmp_path_factory).trained


@contextmanager
def hosting(cameras):
    """With the processes that it has started."""
    before, hosts = set(active_children()), Hosts(cameras)
    hosts.start()
    try:
        yield hosts, set(active_children()) - before
    finally:
        hosts.stop()
    assert set(active_children()) <= before


def frames_of(incident):
    return [Frame(picture, n, n / FPS) for n, picture in enumerate(scene(6, incident))]


def test_a_few_cameras_start_no_process(model):
    with hosting(MANY[1:]) as (hosts, started):
        assert hosts.ensemble(model.predictors).push(frames_of(Incident("bag", 1, 4))[0]).steadied
        assert not started


def test_cameras_that_share_a_process_each_get_their_own_readings_until_it_is_killed(model):
    shown = [frames_of(Incident(kind, 1, 4)) for kind in ("runner", "bag", "cart")]
    with hosting(MANY) as (hosts, started):
        assert len(started) == 2
        far = [detector_for(model, None, ensemble=hosts.ensemble(model.predictors)) for _ in shown]
        near, readings = [model.detector() for _ in shown], []
        for frames in zip(*shown, strict=True):
            for theirs, ours, frame in zip(far, near, frames, strict=True):
                readings += zip(theirs.push(frame), ours.push(frame), strict=True)
        assert any(ours.score > 1 for _, ours in readings)
        assert any(ours.photos and ours.sightings for _, ours in readings)
        np.testing.assert_equal(*([told(pair[side]) for pair in readings] for side in (0, 1)))

        with pytest.raises(RuntimeError, match="Traceback"):
            far[0].push(replace(frame, picture=frame.picture[:9], seconds=7))
        assert far[2].push(replace(frame, seconds=7))  # It has the same process.
        del theirs, far[0]
        gc.collect()

        for process in started:  # as a service manager does, before the cameras have stopped
            os.kill(process.pid, signal.SIGTERM)
        assert far[1].push(replace(frame, seconds=8))
        for process in started:
            os.kill(process.pid, signal.SIGKILL)
        for detector in far:
            with pytest.raises(OddframeError, match="was killed"):
                detector.push(replace(frame, seconds=9))
        assert hosts.ensemble(model.predictors).push(frame).steadied


def told(reading):
    return reading.channels, reading.values, reading.regions, reading.sightings, reading.photos


def test_each_of_many_cameras_finds_what_a_scan_does(
    tmp_path, monkeypatch, light_folder, light_model
):
    monkeypatch.setattr(camera, "MOST_LAG_S", 600)
    monkeypatch.setattr(backlog, "LONGEST_S", 600)
    pictures = render(3, seed=1, incidents=[Incident("runner", 0.5, 2)], size=(320, 180))
    path = write_video(tmp_path / "runner.mp4", pictures, b_frames=0)
    (expected,) = light_model.scan(path).events
    cameras = {f"c{n}": {"source": str(path), "model": light_folder} for n in MANY}
    before = set(active_children())
    with Service(config_in(tmp_path, cameras)) as service:
        assert len(set(active_children()) - before) == 2
        until(lambda: sum(not event.ongoing for event in service.store.events()) == len(MANY))
        found = {event.camera: event.peak for event in service.store.events()}
    assert found == dict.fromkeys(cameras, pytest.approx(expected.peak))
    assert set(active_children()) <= before
