"""A recorder's folder as a source of `serve`."""

import os
import shutil
import threading
from datetime import UTC, datetime, timedelta

import av
import pytest
from archives import LOSSLESS, NOON, SIZE, frigate_path, model_in, pictures, record
from live_parts import Served, config_in, until
from receivers import Receiver, station
from videos import write_video

import oddframe
from oddframe.demo.scene import render
from oddframe.errors import FootageError
from oddframe.events.following import DOWN
from oddframe.footage.recorders import arrivals
from oddframe.footage.selection import Selection
from oddframe.live.cameras import folder, folder_camera, inventory
from oddframe.live.cameras.folder import cameras_in
from oddframe.live.service import Service
from oddframe.live.store import Store
from oddframe.live.store.ledger import Ledger
from oddframe.live.store.retention import remove_unseen, tidy

RUNNERS = 4, 18, 33  # The second crosses a seam.


@pytest.fixture(autouse=True)
def _brisk(monkeypatch):
    for module in arrivals, folder, folder_camera:
        monkeypatch.setattr(module, "EVERY_S", 0.05)
    monkeypatch.setattr(arrivals, "_WEEK_SHARE", 1.0)
    monkeypatch.setattr(folder, "NOTICE_AFTER_S", 0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    learned = model_in(tmp_path_factory)
    learned.save(tmp_path_factory.mktemp("models") / "drive")
    return learned


@pytest.fixture(scope="module")
def day(tmp_path_factory, model):
    """Four files of 10 s, and what a scan finds in them."""
    root = tmp_path_factory.mktemp("day")
    return record(root, pictures(40, *RUNNERS)), model.scan(root, timezone="UTC")


@pytest.fixture
def nas(tmp_path):
    (tmp_path / "nas").mkdir()
    return tmp_path / "nas"


@pytest.fixture
def serving(tmp_path, nas, model):
    def service(cameras=None, **more):
        settings = {"source": str(nas), "models": model.path.parent, "timezone": "UTC"}
        return Service(config_in(tmp_path, cameras or {}, **settings | more))

    return service


def arrive(nas, *paths, start=None):
    """Whole, and finished long ago. With `start`, the first is named for that time."""
    for number, path in enumerate(paths):
        target = nas.joinpath(*path.parts[-4:])
        target = frigate_path(nas, start + timedelta(seconds=10 * number)) if start else target
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, nas / ".arriving").rename(target)


def judged_s(store, camera="drive"):
    return round(sum(run.end - run.first for run in Ledger(store, camera).runs().runs))


def of_scan(scan):
    rows = [(e.start_time.timestamp(), e.seconds, e.peak) for e in scan.events]
    return [pytest.approx(row, abs=0.002) for row in rows]


def of_store(store):
    return [(e.start, e.end - e.start, e.peak) for e in store.events()[::-1]]


def files_in(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*.mp4")}


def test_serve_gives_what_learn_and_scan_give_though_it_is_killed(tmp_path, nas, day):
    for days in 1, 2:
        normal = list(render(20, seed=days, size=SIZE))
        record(nas, normal, start=NOON - timedelta(days=days))
    files = day[0]
    learned = oddframe.learn(nas, preset="sustained-speed", timezone="UTC")
    scan = learned.scan(files, timezone="UTC")
    assert len(scan.events) == len(RUNNERS)
    learning = {"preset": "sustained-speed", "watch_minutes": 0.5}
    with Receiver() as hook:
        settings = {"timezone": "UTC", "learning": learning, "retention": {"free_gigabytes": 0}}

        def serve(digest_ago_h):
            digest = f"{datetime.now(UTC) - timedelta(hours=digest_ago_h):%H:%M}"
            alerts = {"webhook": hook.url, "digest": digest}
            return Served(tmp_path, source=str(nas), alerts=alerts, **settings)

        with serve(2) as served:
            until(lambda: [c for c in served.json("/api/cameras") if c["state"] != "connecting"])
            arrive(nas, *files[:2])
            until(lambda: [event["ongoing"] for event in served.json("/api/events")] == [1, 0])
            ids = [event["id"] for event in served.json("/api/events")]
        arrive(nas, *files[2:])
        with serve(1) as served:  # as if the digest's time had come while it was down
            until(lambda: hook.alerts)
            until(lambda: sum(bool(e["clip_url"]) for e in served.json("/api/events")) >= 2)
            until(lambda: [e["ongoing"] for e in served.json("/api/events")] == [0, 0, 0])
            assert served.stop() == 0
    with Store(tmp_path / "store") as store:
        assert of_store(store) == of_scan(scan)
        assert [event.id for event in store.events()[1:]] == ids
        assert {event.suppressed for event in store.events()} == {"old footage"}
    assert [(alert["type"], alert["digest"]["events"]) for alert in hook.alerts] == [("digest", 3)]


def test_only_footage_of_now_is_alerted_and_no_file_is_touched(serving, nas, day, monkeypatch):
    monkeypatch.setattr(folder_camera, "PAUSED_S", 0.5)
    files, now = day[0], datetime.now(UTC).replace(microsecond=0)
    arrive(nas, files[0], start=now - timedelta(hours=3))
    arrive(nas, files[0], start=now - timedelta(minutes=3))
    before = files_in(nas)
    with Receiver() as hook, serving(alerts={"webhook": hook.url}) as service:
        until(lambda: len(hook.alerts) == 2)
        new, old = service.store.events()
        until(lambda: service.store.event(old.id).clip)
        old = service.store.event(old.id)
    assert (old.suppressed, new.suppressed) == ("old footage", None)
    assert [alert["id"] for alert in hook.alerts] == [f"{new.id}-new", f"{new.id}-end"]
    assert "min ago" in hook.alerts[0]["text"]
    with av.open(old.clip) as clip:
        assert (clip.streams.video[0].frames, old.clip_start) == (100, now.timestamp() - 3 * 3600)
    assert files_in(nas) == before


def test_a_backlog_delays_no_alert_and_its_end_repeats_none(serving, nas, day, monkeypatch):
    monkeypatch.setattr(folder_camera, "PAUSED_S", 0.5)
    files, now = day[0], datetime.now(UTC).replace(microsecond=0)
    arrive(nas, files[0], start=now - timedelta(hours=9))
    arrive(nas, files[0], start=now - timedelta(hours=2))
    arrive(nas, files[0], start=now - timedelta(minutes=3))
    with Receiver() as hook, serving(alerts={"webhook": hook.url}) as service:
        until(lambda: judged_s(service.store) == 30 and len(hook.alerts) == 2)
        new, *old = service.store.events()
        as_stored = service.store.database.read("SELECT id FROM events ORDER BY raised")
        until(lambda: any((service.config.store / "learning").rglob(f"{new.id}/*")))
    assert [name for (name,) in as_stored] == [new.id, old[1].id, old[0].id]
    assert [alert["id"] for alert in hook.alerts] == [f"{new.id}-new", f"{new.id}-end"]


def test_a_file_that_could_not_be_read_before_is_news_when_it_is_finished(serving, nas):
    """Its runner is older than alerts may be, but its end is not."""
    shown = pictures(40, *RUNNERS)[:80]
    start = datetime.now(UTC) - timedelta(minutes=50)
    times = [n / 10 for n in range(80)] + [8 + 60 * n for n in range(49)]
    path = frigate_path(nas, start.replace(microsecond=0))
    write_video(path, shown + shown[-1:] * 49, times=times, options=LOSSLESS, b_frames=0)
    with Receiver() as hook, serving(alerts={"webhook": hook.url}):
        assert "49 min ago" in until(lambda: hook.alerts)[0]["text"]


def test_an_old_event_is_no_state_of_now_and_is_kept_as_long_as_any(serving, nas, day):
    arrive(nas, *day[0][:2])
    with serving() as service:
        until(lambda: judged_s(service.store) == 20 and len(service.store.events()) == 2)
        assert (service.cameras["drive"].event, service.cameras["drive"].score) == (None, None)
        tidy(service.store, service.config.retention)
        assert len(service.store.events()) == 2
        Ledger(service.store, "drive").set_lag(0)
        tidy(service.store, service.config.retention)
        assert [event.ongoing for event in service.store.events()] in ([True], [])


def test_old_footage_alerts_nothing_until_what_goes_on_in_it_reaches_now(tmp_path):
    with station(tmp_path, alerts={"webhook": "http://127.0.0.1:1"}) as made:
        store = made.store
        store.note_age("drive", True)
        down, none = made.event(reason=DOWN.reason), made.event()
        told = down.id, down.end + 400, 2, down.end, down.reason
        store.update_event(*told, ongoing=True)
        store.add_notice("drive", "covered", "", down.start)
        store.alert_lasting_notices()
        remove_unseen(store, none.id)
        assert (store.outbox.pending("webhook"), len(store.events())) == ([], 1)
        store.note_age("drive", False)
        store.update_event(*told, ongoing=True)
        store.alert_lasting_notices()
        remove_unseen(store, down.id)
        assert [alert.kind for alert in store.outbox.pending("webhook")] == ["new", "notice"]
        assert store.event(down.id).suppressed is None


def test_a_share_that_hangs_is_reported_and_does_not_hold_up_a_stop(serving, monkeypatch):
    answers = threading.Event()
    monkeypatch.setattr(arrivals, "find_clips", lambda *_: answers.wait(60) and [])
    for name in "NO_ANSWER_S", "FIRST_LISTING_S":
        monkeypatch.setattr(folder, name, 0.05)
    with serving() as service:
        (notice,) = until(lambda: service.store.notices(""))
    answers.set()
    assert "does not answer" in notice.message


def test_a_late_file_is_judged_once(serving, nas, day):
    files, scan = day
    arrive(nas, *files[1:])
    with serving() as service:
        until(lambda: judged_s(service.store) == 30)
        arrive(nas, files[0])
        until(lambda: judged_s(service.store) == 40)
    with serving() as service:
        until(lambda: service.cameras["drive"].frames >= 300)
        found = of_store(service.store)
    assert [row[:2] for row in found] == [
        pytest.approx((e.start_time.timestamp(), e.seconds), abs=0.3) for e in scan.events
    ]


@pytest.mark.parametrize("late", [1, 2])
def test_an_event_that_runs_out_of_a_late_file_is_one_and_keeps_its_id(serving, nas, day, late):
    files, scan = day[0][:3], day[1]
    arrive(nas, *(path for path in files if path != files[late]), day[0][3])
    with serving() as service:
        until(lambda: judged_s(service.store) == 30)
        ids = [event.id for event in service.store.events()]
        arrive(nas, files[late])
        until(lambda: judged_s(service.store) == 40)
        assert [event.id for event in service.store.events()] == ids
        assert [row[:2] for row in of_store(service.store)] == [
            pytest.approx((e.start_time.timestamp(), e.seconds), abs=0.3) for e in scan.events
        ]


def test_a_restart_reads_again_only_from_its_bookmark(serving, nas, day, monkeypatch):
    files, scan = day
    for name in "rereading.SETTLING_S", "playback.SETTLING_S":
        monkeypatch.setattr(f"oddframe.live.cameras.{name}", 3.0)
    monkeypatch.setattr("oddframe.model.trained.Predictors.lead_in_s", 3.0)
    arrive(nas, *files[:3])
    with serving() as service:
        until(lambda: judged_s(service.store) == 30)
    arrive(nas, files[3])
    with serving() as service:
        until(lambda: judged_s(service.store) == 40)
        assert service.cameras["drive"].frames < 300
        assert [row[0] for row in of_store(service.store)] == pytest.approx(
            [event.start_time.timestamp() for event in scan.events], abs=0.01
        )


def test_a_growing_file_is_followed_and_its_torn_end_raises_nothing(
    serving, nas, model, tmp_path, monkeypatch
):
    monkeypatch.setattr(folder_camera, "FINISHED_S", 600)
    whole = write_video(tmp_path / "drive_2024-11-05_12-00-07.ts", pictures(40, *RUNNERS)[:280])
    scan, data = model.scan(whole, timezone="UTC"), whole.read_bytes()
    growing = nas / f"{whole.name}.part"
    growing.write_bytes(data[: len(data) // 2 + 77])
    with serving() as service:
        until(lambda: 5 < judged_s(service.store) < 20 and service.store.events())
        with growing.open("ab") as file:
            file.write(data[len(data) // 2 + 77 :])
        os.utime(growing, (0, 0))
        growing.rename(nas / whole.name)
        until(lambda: judged_s(service.store) == 28)
        assert (of_store(service.store), len(scan.events)) == (of_scan(scan), 2)
        assert service.cameras["drive"].frames == len(scan.clips[0].readings)


def test_a_share_that_goes_away_is_reported_and_nothing_is_lost(serving, nas, day):
    files, scan = day
    arrive(nas, *files[:2])
    with serving() as service:
        until(lambda: judged_s(service.store) == 20)
        mounted = nas.rename(nas.with_name("elsewhere"))
        nas.mkdir()
        (notice,) = until(lambda: service.store.notices(""))
        assert (notice.kind, service.cameras["drive"].state) == ("folder", "offline")
        assert "mounted" in notice.message
    nas.rmdir()
    with serving() as service:
        assert service.cameras["drive"].state == "offline"
        arrive(mounted, *files[2:])
        mounted.rename(nas)
        until(lambda: judged_s(service.store) == 40)
        assert of_store(service.store) == of_scan(scan)
        until(lambda: all(notice.end for notice in service.store.notices("")))


def test_a_zone_s_events_are_stored_once_across_a_restart(serving, nas, day, model):
    zones = {"path": {"area": "0,0,1,1"}}
    scan = model.scan(day[0][:2], timezone="UTC", zones=zones)
    for count in 1, 2:
        arrive(nas, day[0][count - 1])
        with serving(cameras={"drive": {"zones": zones}}) as service:
            until(lambda: judged_s(service.store) == 10 * count)  # noqa: B023
            found = sorted((event.zone, event.start) for event in service.store.events())
    wanted = sorted((event.zone, event.start_time.timestamp()) for event in scan.events)
    assert found == [(zone, pytest.approx(start, abs=0.002)) for zone, start in wanted]
    assert found[-1][0] == "path"


def test_a_broken_file_is_reported_and_the_next_are_judged(serving, nas, day):
    arrive(nas, *day[0])
    broken = nas.joinpath(*day[0][1].parts[-4:])
    broken.write_bytes(b"no video")
    os.utime(broken, (0, 0))
    with serving() as service:
        until(lambda: judged_s(service.store) == 30)
        (notice,) = service.store.notices("drive")
        assert (notice.kind, broken.name in notice.message) == ("damaged", True)
        assert of_store(service.store)[-1] == of_scan(day[1])[-1]


def test_a_camera_that_appears_later_is_watched_too(serving, nas, day, model, tmp_path):
    for name in "drive", "Gate 2":
        shutil.copytree(model.path, tmp_path / "models" / name)
    arrive(nas, day[0][0])
    with serving(models="models") as service:
        assert list(service.cameras) == ["drive"]
        record(nas, pictures(40, *RUNNERS)[:100], camera="Gate 2")
        until(lambda: service.store.events("Gate_2"))
        assert list(service.cameras) == ["drive", "Gate_2"]


def test_a_given_model_judges_none_of_the_footage_that_it_learned(serving, nas, day, tmp_path):
    record(nas, list(render(30, size=SIZE)), -30)
    oddframe.learn(nas, preset="sustained-speed", timezone="UTC").save(tmp_path / "own/drive")
    arrive(nas, day[0][0])
    with serving(models="own") as service:
        until(lambda: service.store.events() and judged_s(service.store))
        assert Ledger(service.store, "drive").runs().runs[0].first == NOON.timestamp()


@pytest.mark.parametrize(
    ("recorded", "settings", "watched"),
    [
        (["drive", "gate"], {"source": "nas"}, ["drive", "gate"]),
        (["drive", "gate"], {"cameras": {"Gate": "nas"}}, ["Gate"]),
        (["drive", "gate"], {"cameras": {"all": "nas"}}, ["drive", "gate"]),
        (["ch01"], {"cameras": {"porch": "nas"}}, ["porch"]),
        (["gate"], {"cameras": {"drive": "nas", "gate": "nas"}}, ["gate"]),
        (["drive", "gate"], {"source": "nas", "cameras": {"gate": "webcam:0"}}, ["drive"]),
        (["drive"], {"source": "nas", "cameras": {"gate": {"model": "m"}}}, ["drive"]),
        (["Café", "Cafe"], {"source": "nas"}, ["Cafe", "Cafe-2"]),
    ],
)
def test_which_cameras_a_config_watches(nas, tmp_path, recorded, settings, watched):
    for camera in recorded:
        write_video(frigate_path(nas, NOON, camera), pictures(1), options=LOSSLESS)
    config = config_in(tmp_path, **{"cameras": {}} | settings)
    assert cameras_in(nas, config, []) == watched


def test_a_pattern_in_the_config_reads_unknown_names(nas, tmp_path):
    write_video(nas / "gate/A241105_120007_x.mp4", pictures(1))
    config = config_in(tmp_path, {}, source="nas", pattern="{camera}/A%y%m%d_%H%M%S_*")
    assert cameras_in(nas, config, []) == ["gate"]


def test_of_a_large_archive_only_the_latest_files_are_listed_often(nas, monkeypatch):
    monkeypatch.setattr(arrivals, "FEW_FILES", 5)
    monkeypatch.setattr(arrivals, "_WEEK_SHARE", 1e-9)
    now = datetime.now(UTC)
    for days in range(12):
        path = frigate_path(nas, now - timedelta(days=days, minutes=1))
        path.parent.mkdir(parents=True)
        path.touch()
    lister = arrivals.Lister(nas, Selection(zone=UTC))
    assert [len(lister.look().cameras["drive"]) for _ in range(2)] == [8, 1]


def test_files_without_a_time_cannot_be_followed_and_the_error_says_so(nas):
    write_video(nas / "holiday.mp4", pictures(1))
    with pytest.raises(FootageError, match=r"holiday\.mp4 .* no date and time"):
        arrivals.Lister(nas, Selection(zone=UTC)).look()


def test_a_recorder_that_has_stopped_is_reported(serving, nas, day, monkeypatch):
    monkeypatch.setattr(inventory.Inventory, "silence_allowed_s", lambda *_: 0.3)
    monkeypatch.setattr(folder_camera, "PAUSED_S", 0.1)
    monkeypatch.setattr(folder_camera, "ABANDONED_S", -10)
    arrive(nas, *day[0][:2])
    with serving() as service:
        until(lambda: judged_s(service.store) == 20)
        until(lambda: service.cameras["drive"].state == "offline")
        until(lambda: [bool(e.clip and not e.ongoing) for e in service.store.events()] == [1, 1])
        assert "No new footage" in until(lambda: service.store.notices("drive"))[0].message
        arrive(nas, *day[0][2:])
        until(lambda: judged_s(service.store) == 40)
        assert of_store(service.store) == of_scan(day[1])
