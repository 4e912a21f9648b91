"""Tracks in the store, and reminders while someone is down."""

import time
from dataclasses import replace
from unittest.mock import Mock

import followed
import numpy as np
import pytest
from followed import FPS, scene

from oddframe.demo.scene import Incident
from oddframe.events.following import DOWN
from oddframe.footage.frame import Frame
from oddframe.live.alerts.messages import message_of
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.config import Config, Retention
from oddframe.live.store import Store, StoredTrack, limits
from oddframe.live.store.retention import tidy

FAST = "faster than usual here"


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path, ["hook"], cooldown_s=3600) as opened:
        yield opened


def kinds(store, event):
    return [alert.kind for alert in store.outbox.about(event.id)]


def test_a_live_fall_is_one_event_with_a_picture_reminders_and_a_track(
    store, tmp_path_factory, monkeypatch
):
    monkeypatch.setattr(limits, "REMIND_EVERY_S", 60)
    manager = Mock(model=followed.model_in(tmp_path_factory).trained, on_its_first_day=False)
    queue = Mock(store=store, behind=False, write=lambda call, *a, **k: call(*a, **k))
    watcher, began = Watcher(CameraStatus("drive", manager), queue, []), time.time() - 200
    for n, picture in enumerate(scene(175, Incident("fall", 12, 150))):
        frame = Frame(picture, n, n / FPS, source_size=followed.SIZE)
        watcher.push(frame, began + n / FPS, picture.copy)
        if n == 140 * FPS:  # It is kept while it goes on.
            (so_far,) = store.tracks.between("drive", began + 100, began + 101)
    watcher.pause()
    (event,) = store.events()
    assert (event.reason, event.picture.exists()) == (DOWN.reason, True)
    assert event.end - began == pytest.approx(162, abs=3)
    assert kinds(store, event) == ["new", "reminder", "reminder", "end"]
    config = Config.model_validate({"cameras": {"drive": "rtsp://camera.local/sub"}})
    body = message_of(store.outbox.about(event.id)[2], store, config).body
    assert (body.id, body.text[:22]) == (f"{event.id}-reminder-2", "Still down after 2 min")
    (track,) = store.tracks.between("drive", began, began + 200)
    assert (track.id, track.end > event.end) == (so_far.id, True)
    assert track.boxes[0, 1] > 0.9 > 0.1 > track.boxes[-1, 1]


def lasts(store, event, seconds, reason=DOWN.reason):
    store.update_event(event.id, event.start + seconds, 2, event.start, reason, ongoing=True)
    return kinds(store, event)


def begin(store, reason):
    now = time.time()
    return store.add_event("drive", now, now, 2, now, reason)


def test_people_are_told_at_once_when_an_event_turns_out_to_be_a_fall(store):
    event = begin(store, FAST)
    assert lasts(store, event, 3, FAST) == ["new"]
    assert lasts(store, event, 8) == lasts(store, event, 290) == ["new", "reminder"]
    assert lasts(store, event, 301) == ["new", "reminder", "reminder"]
    store.mark(event.id, "normal")
    assert lasts(store, event, 601) == ["new", "reminder", "reminder"]


def test_no_cool_down_holds_a_fall_back_and_a_snooze_only_delays_it(store):
    assert kinds(store, begin(store, DOWN.reason)) == kinds(store, begin(store, DOWN.reason)) != []
    store.change_settings("drive", snoozed_until=time.time() + 60)
    event = begin(store, DOWN.reason)
    assert lasts(store, event, 30) == []
    store.change_settings("drive", snoozed_until=0)
    assert lasts(store, event, 700) == lasts(store, event, 705) == ["new"]


def test_tracks_follow_the_store_s_retention_and_survive_a_repair(store):
    now, boxes = time.time(), np.float32([[0, 0.25, 0.5, 0.125, 0.25]])
    new = StoredTrack("new", "drive", now - 9, now, "", boxes)
    old = [replace(new, id=str(n), start=now - 3e5, end=now - 2e5) for n in range(450)]
    store.tracks.put([new, *old])
    tidy(store, Retention(days=1))
    assert store.tracks.between("drive", 0, now) == [new]
    store.repair()
    assert store.tracks.between("drive", now - 1, now)[0].boxes.tolist() == boxes.tolist()
