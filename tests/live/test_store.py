import os
import shutil
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from live_parts import until

from oddframe.live.config import Retention
from oddframe.live.store import Store, StoreError, TimedBox, database, schema
from oddframe.live.store import write_queue as write_queue_module
from oddframe.live.store.database import RESERVE_BYTES
from oddframe.live.store.housekeeping import Housekeeping
from oddframe.live.store.retention import DAY_S, remove_strays, tidy
from oddframe.live.store.write_queue import WriteQueue

ROOMY = Retention(free_gigabytes=0)


@pytest.fixture(autouse=True)
def true_reserve(monkeypatch, request):
    if "full_disk" in request.node.name:
        monkeypatch.setattr(database, "RESERVE_BYTES", RESERVE_BYTES)


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path, ["hook"]) as opened:
        yield opened


def add(store, camera="drive", age_s=0.0, ended=True, clip_bytes=0):
    start = time.time() - age_s
    event = store.add_event(camera, start, start + 1, 2.0, start, "fast", picture=b"jpeg")
    if ended:
        store.update_event(event.id, start + 2, 2.0, start, "fast")
        for alert in store.outbox.about(event.id):
            store.outbox.sent(alert)
    if clip_bytes:
        (store.folder / "clip").write_bytes(bytes(clip_bytes))
        store.add_clip(event.id, store.folder / "clip", start)
    return store.event(event.id)


def test_an_event_comes_back_as_it_was_written(tmp_path):
    now = time.time()
    with Store(tmp_path) as store:
        box = TimedBox(now + 0.5, 0.25, 0.5, 0.125, 0.25, 1.5)
        event = store.add_event("drive", now, now + 1, 1.5, now + 0.5, "fast", [box], b"jpeg")
        store.change_settings("drive", sensitivity=1.25, ignored=[(0, 0, 0.5, 0.5)])
        store.add_scores("drive", now + np.arange(4) / 10, np.array([0.5, 1, 2, 1]))
        assert store.event(event.id) == event
    with Store(tmp_path) as store:
        assert store.events()[0].picture.read_bytes() == b"jpeg"
        assert store.settings("drive").sensitivity == 1.25
        times, scores = store.scores("drive", now + 0.05, now + 1)
        assert times - now == pytest.approx([0.1, 0.2, 0.3], abs=1e-4)
        assert scores.tolist() == [1, 2, 1]


def test_events_are_listed_newest_first_by_camera_time_and_mark(store):
    old, gate, new = add(store, age_s=100), add(store, "gate", 50), add(store)
    store.mark(old.id, "normal")

    def listed(*arguments, **options):
        return [event.id for event in store.events(*arguments, **options)]

    assert listed() == [new.id, gate.id, old.id]
    assert listed("drive", since=old.start + 1) == [new.id]
    assert listed(before=new.id, limit=1) == [gate.id]
    assert listed(mark="any") == listed(mark="normal") == [old.id]
    assert listed(mark="none") == [new.id, gate.id]


def test_an_event_is_alerted_or_says_why_not(tmp_path):
    with Store(tmp_path, ["hook"], cooldown_s=3600) as store:
        events = [add(store), add(store)]
        store.change_settings("gate", alerts=False)
        store.change_settings("yard", snoozed_until=time.time() + 3600)
        events += [add(store, "gate"), add(store, "yard")]
        assert [e.suppressed for e in events] == [None, "cool-down", "switched off", "snoozed"]
        kinds = [[alert.kind for alert in store.outbox.about(e.id)] for e in events]
        assert kinds == [["new", "end"], [], [], []]


def test_a_camera_that_is_still_learning_alerts_ten_times_and_then_once_an_hour(store, monkeypatch):
    now = time.time()

    def fate(camera="drive", learning=True):
        return store.add_event(camera, now, now, 2.0, now, "fast", learning=learning).suppressed

    assert [fate() for _ in range(11)] == [None] * 10 + ["still learning"]
    assert (fate("gate"), fate(learning=False)) == (None, None)
    monkeypatch.setattr(time, "time", lambda: now + 3700)
    assert [fate(), fate()] == [None, "still learning"]


def test_an_event_whose_alert_cannot_be_written_is_not_stored_either(store):
    store.database.write("ALTER TABLE outbox RENAME TO elsewhere")
    with pytest.raises(StoreError):
        add(store)
    assert store.events() == []
    assert not list(store.media.rglob("*.jpg"))


def test_an_alert_waits_as_long_as_its_event_is_kept(store):
    old, kept = (add(store, age_s=days * DAY_S) for days in (31, 29))
    store.database.write("UPDATE outbox SET state = 'pending'")
    tidy(store, ROOMY)
    assert {alert.subject for alert in store.outbox.pending("hook")} == {kept.id}
    assert store.event(old.id) is None


def test_what_a_crash_left_open_is_ended_at_the_next_start(tmp_path):
    with Store(tmp_path, ["hook", "gone"]) as store:
        event = add(store, ended=False)
        store.add_notice("drive", "offline", "It is away.", time.time())
    with Store(tmp_path, ["hook"]) as store:
        assert not store.event(event.id).ongoing
        assert store.notices()[0].end is not None
        assert [alert.kind for alert in store.outbox.pending("hook")] == ["new", "notice", "end"]
        assert store.outbox.waiting() == {"hook": 3}


def test_a_notice_that_was_left_open_does_not_cover_the_time_until_the_next_start(tmp_path):
    with Store(tmp_path) as store:
        store.add_notice("drive", "offline", "It is away.", time.time() - 60)
        began = time.time()
        Housekeeping(WriteQueue(store), ROOMY).do_rounds()
    stopped = time.time()
    with Store(tmp_path) as store:
        assert began <= store.notices()[0].end <= stopped


def test_trouble_that_outlasts_a_cool_down_or_a_snooze_is_alerted_then(store, monkeypatch):
    def alerted():
        Housekeeping(WriteQueue(store), ROOMY).do_rounds()
        return [alert.subject for alert in store.outbox.pending("hook")]

    now = time.time()
    hiccup, _, lasting = (
        store.add_notice("drive", "offline", "It is away.", now, end) for end in (now, now, None)
    )
    store.change_settings("gate", snoozed_until=now + 600)
    snoozed = store.add_notice("gate", "covered", "It is dark.", now)
    assert alerted() == [hiccup]
    monkeypatch.setattr(time, "time", lambda: now + 3700)
    assert alerted() == alerted() == [hiccup, lasting, snoozed]


def test_scores_are_kept_for_three_days_and_never_in_the_reserve(store, monkeypatch):
    now = time.time()
    for days in 4, 2:
        store.add_scores("drive", np.array([now - days * DAY_S]), np.array([days]))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    store.add_scores("drive", np.array([now]), np.array([0]))
    tidy(store, ROOMY)
    assert store.scores("drive", 0, now + 1)[1].tolist() == [2]


def test_a_second_instance_is_refused(store):
    with pytest.raises(StoreError, match="Another oddframe is using"):
        Store(store.folder)
    assert add(store)


def test_a_migration_keeps_the_events_and_happens_once(tmp_path, monkeypatch):
    with Store(tmp_path) as store:
        event = add(store)
    monkeypatch.setattr(schema, "STEPS", (*schema.STEPS, "ALTER TABLE events ADD note DEFAULT 7"))
    for _ in range(2):
        with Store(tmp_path) as store:
            assert store.event(event.id) == event
            assert store.database.read("SELECT note FROM events")[0][0] == 7
    monkeypatch.setattr(schema, "STEPS", schema.STEPS[:-1])
    with pytest.raises(StoreError, match="later oddframe"):
        Store(tmp_path)


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    with Store(tmp_path) as store:
        event = add(store)
    with monkeypatch.context() as patch:
        patch.setattr(schema, "STEPS", (*schema.STEPS, "DELETE FROM events; DROP TABLE absent"))
        with pytest.raises(StoreError):
            Store(tmp_path)
    with Store(tmp_path) as store:
        assert store.event(event.id) == event


def test_another_program_s_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "events.db")) as other:
        other.execute("CREATE TABLE theirs (a)")
    before = (tmp_path / "events.db").read_bytes()
    with pytest.raises(StoreError, match="another program's"):
        Store(tmp_path)
    assert (tmp_path / "events.db").read_bytes() == before


def test_a_locked_store_is_waited_for_then_explained_and_loses_nothing(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(database, "LOCKED_WAIT_S", 0.05)
    monkeypatch.setattr(write_queue_module, "RETRY_S", 0.01)
    with Store(tmp_path) as store, closing(sqlite3.connect(store.database.path)) as other:
        write_queue = WriteQueue(store)
        write_queue.start()
        other.execute("BEGIN IMMEDIATE")
        write_queue.write(add, store)
        until(lambda: "stayed locked" in caplog.text)
        assert "local disk" in caplog.text
        assert store.events() == []
        other.rollback()
        until(store.events)
        write_queue.stop()


def test_old_events_go_and_marked_ones_stay(store):
    old, marked, new = (add(store, age_s=d * DAY_S, clip_bytes=9) for d in (31, 40, 29))
    store.mark(marked.id, "unusual")
    tidy(store, ROOMY)
    assert [event.id for event in store.events()] == [new.id, marked.id]
    assert [event.clip.exists() for event in (old, marked, new)] == [False, True, True]
    assert not old.picture.exists()
    assert store.outbox.about(old.id) == []


def test_over_the_size_limit_the_oldest_media_goes(store):
    events = [add(store, age_s=age_s, clip_bytes=1000) for age_s in (40, 30, 20, 10)]
    store.mark(events[0].id, "normal")
    tidy(store, Retention(gigabytes=2.5e-6, free_gigabytes=0))
    assert [event.clip.exists() for event in events] == [True, False, True, True]
    assert store.event(events[1].id).clip is None


def test_only_the_store_s_own_stray_files_are_removed(store):
    kept = add(store).picture
    stray, theirs = kept.with_name("20200101-000000-0123abcd.mp4"), kept.with_name("mine.mp4")
    for path in kept, stray, theirs:
        path.touch()
        os.utime(path, (0, 0))
    remove_strays(store, ROOMY)
    assert sorted(kept.parent.iterdir()) == [kept, theirs]


def test_below_the_floor_retention_frees_room_and_says_when_it_cannot(store, monkeypatch):
    def usage(_):
        return SimpleNamespace(
            free=disk - sum(p.stat().st_size for p in store.media.rglob("*.mp4"))
        )

    monkeypatch.setattr(shutil, "disk_usage", usage)
    events = [add(store, age_s=age_s, clip_bytes=1000) for age_s in (30, 20, 10)]
    write_queue = WriteQueue(store)
    chores = Housekeeping(write_queue, Retention(free_gigabytes=5e-6))
    disk = 7500
    chores.do_rounds()
    assert [event.clip.exists() for event in events] == [False, True, True]
    disk = 100
    chores.do_rounds()
    chores.do_rounds()
    write_queue.start()
    write_queue.stop()
    assert [notice.kind for notice in store.notices()] == ["disk"]
    assert all(event.picture.exists() for event in events)


def test_on_a_full_disk_events_and_alerts_go_into_the_reserve(store):
    files = [store.database.path, store.folder / "events.db-wal"]
    add(store)
    with closing(sqlite3.connect(files[0])) as other:
        other.execute("PRAGMA wal_checkpoint")
    sizes = [path.stat().st_size for path in files]
    shutil.rmtree(store.media)
    store.media.touch()  # so that no picture can be written
    for _ in range(200):
        event = add(store, ended=False)
    assert event.picture is None
    assert len(store.outbox.pending("hook", 1000)) == 200
    assert [path.stat().st_size for path in files] == sizes


def test_the_log_stays_within_the_room_of_the_spare_file(store):
    for _ in range(50):
        add(store)
    log, spare = (store.folder / name for name in ("events.db-wal", "reserve"))
    assert log.stat().st_size < spare.stat().st_size
