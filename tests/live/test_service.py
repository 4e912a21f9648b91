import json
import random
import shutil
import socket
import threading
import time
from datetime import datetime
from urllib.parse import quote
from urllib.request import urlopen

import av
import cv2
import pytest
from live_parts import (  # noqa: F401
    LOOPBACK,
    PASSWORD,
    Served,
    config_in,
    free_port,
    mediamtx,
    played,
    unaccounted,
    until,
)
from receivers import Receiver
from videos import numbered, remux, write_video

from oddframe.demo.scene import Incident, render
from oddframe.detection.detector import Detector
from oddframe.errors import OddframeError
from oddframe.live.cameras import backlog, camera, link
from oddframe.live.service import Service
from oddframe.live.store import Store
from oddframe.live.upkeep import Learning, ModelManager

SIZE = (320, 180)


@pytest.fixture(scope="module")
def runners(tmp_path_factory):
    """Somebody runs at 2 s and at 8 s, and is still running when it ends."""
    incidents = [Incident("runner", 2, 2), Incident("runner", 8, 3)]
    pictures = render(10, seed=1, incidents=incidents, size=SIZE)
    return write_video(tmp_path_factory.mktemp("live") / "runners.mp4", pictures, b_frames=0)


@pytest.fixture(scope="module")
def runner(runners):
    """The first of them, in three seconds."""
    return remux(runners, runners.with_name("runner.mp4"), lambda packets: packets[10:42])


@pytest.fixture
def patient(monkeypatch):
    """No frame is dropped, however busy the machine."""
    monkeypatch.setattr(camera, "MOST_LAG_S", 600)
    monkeypatch.setattr(backlog, "LONGEST_S", 600)


@pytest.fixture
def serving(tmp_path, light_folder):
    def service(source, more=None, alerts=None, **own):
        drive = {"source": str(source), "model": light_folder, "timeout_s": 60} | own
        return Service(config_in(tmp_path, {"drive": drive} | (more or {}), alerts=alerts or {}))

    return service


def saved(service, count=1):
    """The events, oldest first, once that many have ended and have their clips."""
    until(lambda: sum(bool(e.clip) and not e.ongoing for e in service.store.events()) >= count)
    return service.store.events()[::-1]


def test_a_clip_over_rtsp_gives_scan_s_events_and_unplugging_saves_the_last(
    serving,
    patient,
    mediamtx,  # noqa: F811
    runners,
    light_model,
):
    scan = light_model.scan(runners)
    with Receiver() as hook:
        service = serving(mediamtx.url(), alerts={"webhook": hook.url, "cooldown_s": 0})
        with played(mediamtx, runners, speed=5) as publisher, service:
            until(lambda: publisher.began and publisher.done)
            until(
                lambda: service.cameras["drive"].frames >= 99 and len(service.store.events()) == 2
            )
            assert service.store.events()[0].ongoing
            publisher.__exit__()
            events = saved(service, 2)
            until(lambda: len(hook.alerts) == 4)
            boxes = [service.store.event(event.id).boxes for event in events]
            until(lambda: len(service.store.scores("drive", 0, 2e10)[1]))
            _, scores = service.store.scores("drive", 0, 2e10)
    assert sorted(scores) == pytest.approx(sorted(scan.clips[0].readings.scores))
    assert [(e.peak, e.reason) for e in events] == [(e.peak, e.reason) for e in scan.events]
    assert [len(some) for some in boxes] == [len(event.boxes) for event in scan.events]
    assert [(alert["type"], alert["event"]["id"]) for alert in hook.alerts] == [
        (kind, event.id) for event in events for kind in ("new", "end")
    ]
    assert cv2.imread(str(events[0].picture)).shape == (180, 320, 3)


@pytest.mark.parametrize("size", [SIZE, (160, 90)])
def test_a_file_a_live_stream_and_a_python_loop_give_the_same_events(
    serving, patient, light_model, tmp_path, size
):
    pictures = render(4, seed=1, incidents=[Incident("runner", 1, 2)], size=size)
    path = write_video(tmp_path / "runner.mp4", pictures, b_frames=0)
    scan, monitor = light_model.scan(path), light_model.monitor()
    for frame in light_model.frames(path):
        monitor.push(frame)
    monitor.finish()
    with serving(path) as service:
        until(lambda: service.cameras["drive"].state == "ended")
        [live] = saved(service)
        assert service.store.notices() == scan.notices == monitor.notices == []
    [scanned], [looped] = scan.events, monitor.events
    told = [(e.start, e.end, e.peak) for e in (scanned, looped)]
    told.append((live.start - live.clip_start, live.end - live.clip_start, live.peak))
    assert told[1:] == [pytest.approx(told[0], abs=0.01)] * 2
    assert scanned.reason == looped.reason == live.reason


def test_a_file_is_played_once_with_the_host_s_times(
    serving, patient, runner, light_model, monkeypatch
):
    [scanned] = light_model.scan(runner).events
    hours, offer = [], ModelManager.offer
    monkeypatch.setattr(
        ModelManager,
        "offer",
        lambda *given: (hours.append((given[1].hour, given[2])), offer(*given)),
    )
    began = time.time()
    with serving(runner) as service:
        [event] = saved(service)
        until(lambda: service.cameras["drive"].state == "ended")
        assert service.cameras["drive"].jpeg().startswith(b"\xff\xd8")
        assert service.store.notices() == []
    assert began < event.clip_start < event.start < event.end < time.time()
    assert event.start - event.clip_start == pytest.approx(scanned.start, abs=0.01)
    local = datetime.fromtimestamp(hours[0][1], service.config.timezone)
    assert int(60 * hours[0][0]) == 60 * local.hour + local.minute


def test_stopping_saves_the_event_with_its_clip_from_the_main_stream(
    serving, patient, runner, tmp_path
):
    main = write_video(tmp_path / "main.mp4", numbered(80, (640, 360)))
    with serving(runner, record=str(main)) as service:
        until(service.store.events)
    with Store(service.config.store) as store, av.open(str(store.events()[0].clip)) as clip:
        assert clip.streams.video[0].width == 640


def test_a_camera_that_is_away_gives_one_notice_holds_up_nothing_and_joins_later(
    serving,
    patient,
    mediamtx,  # noqa: F811
    runner,
    light_folder,
    monkeypatch,
):
    for name, value in ("FIRST_WAIT_S", 0.01), ("LONGEST_WAIT_S", 0.05), ("NOTICE_AFTER_S", 0):
        monkeypatch.setattr(link, name, value)
    monkeypatch.setattr(link, "STEADY_S", 0)
    late = {"gate": {"source": mediamtx.url(), "model": light_folder, "timeout_s": 60}}
    with serving(runner, late, record=mediamtx.url("open-absent")) as service:
        gate = service.cameras["gate"]
        assert saved(service)[0].camera == "drive"  # Its main stream is away too.
        until(lambda: mediamtx.log.read_text().count("path 'open'") > 20)
        assert (gate.state, urlopen(service.url).status) == ("offline", 200)
        assert "no such stream" in gate.problem
        with played(mediamtx, runner):
            until(lambda: gate.state == "watching" and service.store.notices("gate")[0].end)
            assert [notice.kind for notice in service.store.notices("gate")] == ["offline"]
            assert gate.problem is None
        assert [notice.kind for notice in service.store.notices("drive")] == ["recording"]


def test_the_wait_between_attempts_doubles_up_to_a_cap_and_never_ends(tmp_path):
    class Waits(threading.Event):
        def wait(self, timeout):
            waits.append(timeout)
            if len(waits) == 200:
                self.set()

    waits, own = [], config_in(tmp_path).cameras["drive"]
    away = link.Link("drive", own.source, own, camera.Recorder(print), None)
    away._stopping = Waits()
    away._report = lambda problem: None
    away.start()
    away.join(90)
    assert waits == [1, 2, 4, 8, 16] + [30] * 195


def test_slow_analysis_drops_frames_counts_them_and_says_so(serving, runner, monkeypatch):
    lags, push = [], Detector.push

    def slowly(detector, frame):
        lags.append(service.cameras["drive"].lag_s)
        time.sleep(0.3)
        return push(detector, frame)

    service = serving(runner, loop=True)
    monkeypatch.setattr(camera, "MOST_LAG_S", 0.5)
    monkeypatch.setattr(camera, "CAUGHT_UP_S", 0.2)
    monkeypatch.setattr(camera, "TALLY_S", 1)
    with service:
        monkeypatch.setattr(Detector, "push", slowly)
        [notice] = until(lambda: len(lags) > 3 and service.store.notices())
        status = service.cameras["drive"]
    assert notice.kind == "overload"
    assert 0 < status.dropped < status.frames
    assert max(lags) <= 0.5


def test_a_stuck_analysis_holds_no_more_than_a_few_seconds_of_packets():
    waiting = backlog.Backlog()
    for n in range(1000):
        waiting.add(backlog.Received(None, n / 10, 0, arrived=n / 10, key=n % 20 == 0))
    waiting.close()
    left = list(waiting)
    assert len(left) == 1000 - waiting.skipped <= 61
    assert left[0].key
    assert left[0].after_break


def test_a_fault_in_analysis_is_a_notice_and_watching_goes_on(
    serving, patient, runner, monkeypatch
):
    def once(*_):
        monkeypatch.setattr(ModelManager, "offer", offer)
        raise ZeroDivisionError

    offer = ModelManager.offer
    monkeypatch.setattr(ModelManager, "offer", once)
    with serving(runner) as service:
        assert saved(service)
        assert [notice.kind for notice in service.store.notices()] == ["fault"]


def test_sensitivity_and_ignored_areas_take_effect_while_running(serving, patient, runner):
    with serving(runner, loop=True) as service:
        status, store = service.cameras["drive"], service.store
        until(lambda: status.state == "watching")
        store.change_settings("drive", sensitivity=100)
        until(lambda: (status.score or 0) > 30)
        model = status.manager.model
        store.change_settings("drive", sensitivity=1, ignored=[(0, 0.1, 1, 0.9)])
        until(lambda: status.manager.model is not model)
        settled = status.frames + 2
        until(lambda: status.frames > settled)
        events = status.events
        until(lambda: status.frames > settled + 35)
        assert status.events == events


def test_a_camera_without_a_model_shows_how_far_it_is(serving, runner):
    with serving(runner, model=None) as service:
        status = service.cameras["drive"]
        until(lambda: status.state == "learning" and status.progress)
        assert status.score is None


def test_a_file_waits_for_its_first_model_and_is_then_watched_from_its_start(
    serving, patient, runner, light_model, monkeypatch, caplog
):
    caplog.set_level("INFO", "oddframe")
    monkeypatch.setattr(ModelManager, "progress", Learning("learning", None, ""))
    with serving(runner, model=None) as service:
        status = service.cameras["drive"]
        until(lambda: "will start again" in caplog.text)
        status.manager.model = light_model.trained
        until(lambda: status.state == "ended")
        assert [e.peak for e in saved(service)] == [e.peak for e in light_model.scan(runner).events]


def test_a_model_is_rolled_back_through_the_api_while_watching(
    serving, patient, runner, light_folder, tmp_path
):
    own = shutil.copytree(light_folder, tmp_path / "own")
    with serving(runner, model=own):
        pass
    with (own / "model.json").open("a") as index:
        index.write("\n")  # which makes it another version
    with serving(runner, model=own, loop=True) as service:
        status = service.cameras["drive"]
        until(lambda: status.state == "watching")
        before = status.manager.model
        with urlopen(f"{service.url}/api/cameras/drive/roll-back", b"") as answer:
            assert [(v["number"], v["in_use"]) for v in json.load(answer)] == [(2, 0), (1, 1)]
        assert status.manager.model is not before
        events = status.events
        until(lambda: status.events > events)
        assert service.store.notices() == []


def test_a_port_that_is_taken_is_named_and_the_store_is_let_go(serving, runner):
    service = serving(runner)
    with socket.create_server((LOOPBACK, service.config.port)):  # noqa: SIM117
        with pytest.raises(OddframeError, match="set another `port`"), service:
            pass
    Store(service.config.store).close()


def test_after_kills_no_event_or_alert_is_lost_and_no_password_is_anywhere(
    tmp_path, light_folder, runner
):
    playing = {"source": str(runner), "model": str(light_folder), "loop": True}
    with Receiver() as hook, socket.create_server((LOOPBACK, 0)) as silent:
        stuck = f"rtsp://me:${{WORD}}@{LOOPBACK}:{silent.getsockname()[1]}/a"
        away = f"http://{LOOPBACK}:{free_port()}/a?user=me&password=${{WORD}}"
        cameras = {"a": playing, "b": playing, "away": away}
        cameras["stuck"] = {"source": stuck, "timeout_s": 120}
        served = Served(
            tmp_path,
            {"WORD": PASSWORD},
            cameras=cameras,
            alerts={"webhook": hook.url, "cooldown_s": 0},
        )
        for answering in True, False:
            hook.answering.set() if answering else hook.answering.clear()
            with served:
                before = len(served.json("/api/events"))
                until(lambda: len(served.json("/api/events")) > before)  # noqa: B023
                time.sleep(random.uniform(0, 0.3))
        hook.answering.set()
        with served:
            events = {event["id"] for event in served.json("/api/events")}
            until(lambda: events <= {a["event"]["id"] for a in hook.alerts if a["type"] == "end"})
            until(lambda: "Cannot read" in served.text("/api/cameras"))
            told = served.text("/") + served.text("/api/cameras") + str(hook.alerts)
            assert served.stop() == 0  # and well within the stuck camera's timeout
    with Store(tmp_path / "store", ["webhook"]) as store:
        not_stored, silent = unaccounted(store, hook.alerts)
        assert (not_stored, silent & events) == (set(), set())
    files = [served.log, *(path for path in (tmp_path / "store").glob("*") if path.is_file())]
    everything = told.encode() + b"".join(path.read_bytes() for path in files)
    assert not [
        w for w in (PASSWORD, quote(PASSWORD), "p@ss", "p%40ss") if w.encode() in everything
    ]
