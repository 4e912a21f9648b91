"""Backups, and what is left of a store after damage."""

import random
import shutil
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from live_parts import config_in

from oddframe.live.config import Retention
from oddframe.live.store import Store, StoreError, TimedBox
from oddframe.live.store.housekeeping import Housekeeping
from oddframe.live.store.write_queue import WriteQueue
from oddframe.live.web import create_app

PAGE = 4096
START = time.time() - 1000


def add(store, number, boxes=10):
    at = START + number
    seen = [TimedBox(at, 0.25, 0.5, 0.125, 0.25, 2.0)] * boxes
    event = store.add_event("drive", at, at + 1, 2.0, at, "fast", seen)
    store.update_event(event.id, at + 1, 2.0, at, "fast", seen)
    return event.id


def everything(store):
    return [store.event(event.id) for event in store.events()]


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A store of 40 events whose backup knows the first five, and those events."""
    folder = tmp_path_factory.mktemp("filled")
    with Store(folder, ["hook"]) as store:
        ids = [add(store, number) for number in range(5)]
        store.database.back_up()
        shutil.copy(folder / "backup.db", folder / "stale.db")
        ids += [add(store, number, 500 if number == 20 else 10) for number in range(5, 40)]
        store.mark(ids[0], "normal")
        store.change_settings("drive", sensitivity=1.5)
        store.add_scores("drive", START + np.arange(3.0), np.ones(3))
        return folder, everything(store)


@pytest.fixture
def folder(filled, tmp_path):
    return shutil.copytree(filled[0], tmp_path / "store")


@pytest.fixture
def events(filled):
    return filled[1]


def stale(folder):
    (folder / "stale.db").replace(folder / "backup.db")


def overwrite(path, at, content=b"\xff" * PAGE):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def root_of(folder, name):
    with closing(sqlite3.connect(folder / "events.db")) as connection:
        sql = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        return (connection.execute(sql, [name]).fetchone()[0] - 1) * PAGE


@pytest.mark.parametrize("part", ["header", "events", "events_by_time", "outbox"])
@pytest.mark.parametrize("backup", ["stale", "none"])
def test_damage_to_the_way_to_the_rows_loses_none_of_them(folder, events, part, backup):
    stale(folder) if backup == "stale" else (folder / "backup.db").unlink()
    overwrite(folder / "events.db", 0 if part == "header" else root_of(folder, part))
    damaged = (folder / "events.db").read_bytes()
    with Store(folder, ["hook"]) as store:
        assert everything(store) == events
        assert store.settings("drive").sensitivity == 1.5
        assert store.scores("drive", 0, START + 9)[1].tolist() == [1, 1, 1]
        assert store.outbox.waiting() == {"hook": 2 * len(events) + 1}
        (notice,), (kept,) = store.notices(), folder.glob("damaged-*.db")
        assert all(words in notice.message for words in (kept.name, "read from it: 40."))
        page = TestClient(create_app(config_in(folder), store, {}), "http://localhost").get("/")
        assert kept.name in page.text
    assert kept.read_bytes() == damaged
    with Store(folder) as store:
        assert store.database.recovered is None


@pytest.mark.parametrize("field", ["format", "version", "application", "column"])
def test_garbage_that_sqlite_does_not_call_damage_is_repaired(folder, events, field):
    path, header = folder / "events.db", {"format": 44, "version": 60, "application": 68}
    overwrite(path, header.get(field) or path.read_bytes().index(b"peak_time"), b"zzzz")
    with Store(folder) as store:
        assert store.database.recovered
        assert everything(store) == events


def test_a_row_with_garbled_text_is_taken_from_the_backup(folder, events):
    path = folder / "events.db"
    path.write_bytes(path.read_bytes().replace(b"fast", b"f\xffst"))
    with Store(folder) as store:
        assert everything(store) == events


def test_a_lost_page_costs_only_its_own_rows(folder, events):
    stale(folder)
    content = (folder / "events.db").read_bytes()
    at = content.index(f"{events[5].id}drive".encode() + np.array(events[5].start, ">f8").tobytes())
    page = content[at - at % PAGE :][:PAGE]
    overwrite(folder / "events.db", at - at % PAGE)
    with Store(folder) as store:
        assert everything(store) == [event for event in events if event.id.encode() not in page]


def test_an_event_whose_boxes_are_lost_is_kept_without_them(folder, events):
    stale(folder)
    content = (folder / "events.db").read_bytes()
    box = np.array([0, 0.25, 0.5, 0.125, 0.25, 2], "<f4").tobytes()
    for at in range(0, len(content), PAGE):
        if content.count(box * 100, at, at + PAGE) and content[at] == 0:
            overwrite(folder / "events.db", at)
    with Store(folder) as store:
        assert [len(event.boxes) for event in everything(store)] == [10] * 19 + [0] + [10] * 20


@pytest.mark.parametrize("harm", ["emptied", "deleted", "cut", "noise"])
def test_the_backup_has_everything_up_to_a_stop(folder, events, harm):
    path = folder / "events.db"
    content = path.read_bytes()
    path.unlink()
    left = {"emptied": b"", "cut": content[:30_000], "noise": random.Random(0).randbytes(90_000)}
    if harm in left:
        path.write_bytes(left[harm])
    with Store(folder) as store:
        assert everything(store) == events
        assert "The backup of" in store.database.recovered


def test_a_damaged_backup_gives_what_it_can(folder, events):
    (folder / "events.db").unlink()
    overwrite(folder / "backup.db", 0)
    with Store(folder) as store:
        assert everything(store) == events


@pytest.mark.parametrize("harm", ["header", "emptied"])
def test_what_a_crash_left_in_the_log_is_kept(folder, tmp_path, harm):
    with Store(folder) as store:
        store.database.read("PRAGMA wal_checkpoint(TRUNCATE)")
        latest = add(store, 99)
        crashed = shutil.copytree(folder, tmp_path / "crashed")
    path = crashed / "events.db"
    overwrite(path, 0) if harm == "header" else path.write_bytes(b"")
    with Store(crashed) as store:
        assert (store.events()[0].id, len(store.events())) == (latest, 41)


def test_the_backup_follows_each_change_but_not_the_scores(folder):
    with Store(folder) as store:
        chores, backup = Housekeeping(WriteQueue(store), Retention()), store.database.backup_path
        add(store, 99)
        chores.keep_safe()
        with closing(sqlite3.connect(backup)) as copy:
            assert copy.execute("SELECT count(*) FROM events").fetchone() == (41,)
        store.add_scores("drive", np.array([START]), np.ones(1))
        store.note_running(time.time())
        assert not store.database.backup_due


def test_damage_under_a_running_server_spares_the_backup_and_is_repaired(folder, events):
    at, backup = root_of(folder, "events"), (folder / "backup.db").read_bytes()
    with Store(folder) as store:
        client = TestClient(create_app(config_in(folder), store, {}), "http://localhost")
        chores = Housekeeping(WriteQueue(store), Retention())
        overwrite(folder / "events.db", at)
        with pytest.raises(StoreError, match="damaged"):
            chores.keep_safe()
        assert (folder / "backup.db").read_bytes() == backup
        assert client.get("/healthz").status_code == 503
        chores.keep_safe()
        assert client.get("/healthz").json() == {"status": "ok"}
        assert everything(store) == events
        assert [notice.kind for notice in store.notices()] == ["store"]
        assert store.event(add(store, 99))


def test_a_repair_that_fails_moves_nothing(folder, events, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    overwrite(folder / "events.db", 0)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copyfile", no_room)
        with pytest.raises(StoreError, match="No space left"):
            Store(folder)
    assert not list(folder.glob("damaged-*"))
    with Store(folder) as store:
        assert everything(store) == events
