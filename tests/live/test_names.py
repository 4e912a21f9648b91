"""Names from live cameras: after the alert if need be, and never in its way."""

import json
import time
from concurrent.futures import Future
from unittest.mock import Mock

import followed
import pytest
from followed import FPS
from live_parts import config_in, until
from stand_in_detector import write_detector

from oddframe.api.detectors import open_detector
from oddframe.errors import ModelError, TableError
from oddframe.events.following import DOWN
from oddframe.footage.frame import Frame
from oddframe.live.alerts import home_assistant, sender
from oddframe.live.alerts.messages import message_of
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.config import read_config
from oddframe.live.service import Service
from oddframe.live.store import CameraSettings, Store
from oddframe.naming.namer import Naming

FAST = "faster than usual here"


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store", ["webhook"], cooldown_s=3600) as opened:
        yield opened


class Slow:
    """An executor that answers when it is told to."""

    def __init__(self):
        self.waiting = []

    def submit(self, look):
        self.waiting.append((look, future := Future()))
        return future

    def answer(self, error=None):
        look, future = self.waiting.pop()
        future.set_exception(error) if error else future.set_result(look())


@pytest.fixture
def watch(store, tmp_path_factory):
    """A truck crosses from 1 s to 6 s. Calling it plays the next seconds."""
    manager = Mock(model=followed.model_in(tmp_path_factory).trained, on_its_first_day=False)
    queue = Mock(store=store, behind=False, write=lambda call, *a, **k: call(*a, **k))
    detector = open_detector(str(write_detector(store.folder.with_name("a.onnx"))))
    pictures, began = enumerate(followed.with_blocks(18, ("truck", 1, 40))), time.time() - 60

    def play(seconds):
        for _, (n, picture) in zip(range(seconds * FPS), pictures, strict=False):
            frame = Frame(picture, n, n / FPS, source_size=followed.SIZE)
            play.watcher.push(frame, began + n / FPS, picture.copy)

    play.slow = Slow()
    play.status = CameraStatus("drive", manager, naming=Naming(detector, play.slow))
    play.watcher = Watcher(play.status, queue, [])
    return play


def types(store, event):
    return [alert.kind for alert in store.outbox.about(event.id)]


def test_the_alert_does_not_wait_and_the_name_follows_as_an_update(watch, store, tmp_path):
    watch(4)
    (event,) = store.events()
    assert (event.kind, types(store, event), len(watch.slow.waiting)) == ("", ["new"], 1)
    watch.slow.answer()
    watch(2)
    assert types(store, event) == ["new", "update"]
    message = message_of(store.outbox.about(event.id)[1], store, config_in(tmp_path))
    body = json.loads(message.body.model_dump_json())
    assert (body["type"], body["title"][:17]) == ("update", "drive: a vehicle,")
    assert (body["event"]["kind"], body["event"]["label"]) == ("vehicle", "truck")
    assert home_assistant.state(watch.status, CameraSettings())["kind"] == "vehicle"
    watch(12)
    assert home_assistant.state(watch.status, CameraSettings())["kind"] == "nothing"


def test_an_event_and_a_track_that_are_over_still_get_their_name(watch, store):
    watch(15)
    watch.slow.answer()
    watch(3)
    watch.watcher.pause()
    (event,), (track,) = store.events(), store.tracks.between("drive", 0, time.time())
    assert (event.kind, track.kind, track.label) == ("vehicle", "vehicle", "truck")
    assert types(store, event) == ["new", "end", "update"]


def test_a_detector_that_fails_is_logged_and_asked_again(watch, store, caplog):
    watch(3)
    watch.slow.answer(RuntimeError("out of memory"))
    watch(2)
    watch.slow.answer()
    watch(2)
    assert "out of memory" in caplog.text
    assert [event.kind for event in store.events()] == ["vehicle"]


def begin(store, reason, kind, cause):
    now = time.time()
    return store.add_event("drive", now, now, 2, now, reason, kind=kind, cause=cause)


def test_other_words_are_still_a_repeat_but_another_kind_is_not(store):
    assert not begin(store, "an animal, twice as fast", "animal", FAST).suppressed
    assert begin(store, "an animal, 3 times faster", "animal", FAST).suppressed
    held = begin(store, FAST, "", "")
    assert held.suppressed
    store.update_event(held.id, held.end, 2, held.end, "a person", kind="person", cause=FAST)
    assert types(store, held) == ["new", "end"]


def test_a_named_fall_still_has_its_reminders(store):
    event, named = begin(store, "lying for 5 s", "person", DOWN.reason), {"kind": "person"}
    for seconds in 100, 301, 302:
        told = event.start + seconds, 2, event.start, f"lying for {seconds} s"
        store.update_event(event.id, *told, ongoing=True, cause=DOWN.reason, **named)
    assert types(store, event) == ["new", "reminder"]


@pytest.mark.parametrize(
    ("for_people", "sent"), [(False, ["new", "end", "update"]), (True, ["new"])]
)
def test_programs_get_the_update_and_the_end_before_it(store, tmp_path, for_people, sent):
    event, destination = begin(store, FAST, "", ""), Mock(for_people=for_people)
    for kind in "", "person":
        store.update_event(event.id, event.end, 2, event.end, FAST, kind=kind)
    courier = sender._Courier("webhook", destination, config_in(tmp_path), store)
    courier.finishing.set()
    courier.start()
    until(lambda: not courier.is_alive())
    assert [call.args[0].body.type for call in destination.deliver.call_args_list] == sent


def test_the_config_s_detector_is_beside_it_and_is_checked_before_any_camera(tmp_path):
    def read(detector):
        text = f"cameras:\n  drive: rtsp://127.0.0.1:9/sub\ndetector: {detector}\n"
        (tmp_path / "cameras.yaml").write_text(text, encoding="utf-8")
        return read_config(tmp_path / "cameras.yaml").detector

    (tmp_path / "a.onnx").write_bytes(b"no network")
    assert [*map(read, ["detr", "none", "a.onnx"])] == ["detr", "none", str(tmp_path / "a.onnx")]
    with pytest.raises(TableError, match="detector is wrong: give detr, none"):
        read("missing.onnx")
    with pytest.raises(ModelError, match="not an ONNX file"):
        Service(config_in(tmp_path, detector="a.onnx")).__enter__()
