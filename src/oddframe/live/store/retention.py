"""Making room: by age, by size, and down to a floor of free space. Marked events stay whole."""

import re
import shutil
import time
from contextlib import suppress

from oddframe.footage.clock import DAY_S
from oddframe.live.config import Retention
from oddframe.live.store.records import LAG, OLDER
from oddframe.live.store.store import OLD_FOOTAGE, Store

GIGABYTE = 10**9
SCORES_S = 3 * DAY_S  # All of yesterday is among them, in any time zone.

_BATCH = 200  # rows in one transaction, so that no alert waits long
_PHOTOS_SHARE = 0.1  # of the room, which the search's pictures keep when events want it all
_DISPENSABLE = "mark ISNULL AND NOT ongoing"
_OWN_FILE = re.compile(r"(\d{8}-\d{6}-[0-9a-f]{8})\.(jpg|mp4|part)")


def tidy(store: Store, retention: Retention) -> None:
    now = time.time()
    _remove_older(store, now - retention.days * DAY_S)
    store.tracks.remove_older(now - retention.days * DAY_S, _BATCH)
    facts = store.database.read("SELECT value FROM facts WHERE key GLOB ?", f"{LAG}*")
    lags = [lag for (value,) in facts if (lag := float(value)) > DAY_S]
    store.photos.remove_older(now - retention.days * DAY_S, lags)
    # By the index alone, or all three days would be read each minute while alerts wait.
    old = "SELECT rowid FROM scores INDEXED BY scores_by_camera WHERE start < ?"
    sql = f"DELETE FROM scores WHERE rowid IN ({old})"
    store.database.write(sql, now - SCORES_S, back_up=False)
    sql = "SELECT total(picture_bytes + clip_bytes) FROM events WHERE mark ISNULL"
    allowed = retention.gigabytes * GIGABYTE
    spare = allowed - store.database.read(sql)[0][0]
    store.photos.free(store.photos.size - max(spare, _PHOTOS_SHARE * allowed))
    _remove_media(store, store.photos.size - spare, pictures_too=True)


def make_room(store: Store, retention: Retention, needed_bytes: int = 0) -> bool:
    """Whether the floor holds, with that much more written. Events keep their small pictures."""

    def shortfall() -> float:
        free = shutil.disk_usage(store.folder).free
        return retention.free_gigabytes * GIGABYTE + needed_bytes - free

    store.photos.free(shortfall())
    _remove_media(store, shortfall(), pictures_too=False)
    return shortfall() <= 0


def remove_strays(store: Store, retention: Retention) -> None:
    """Files without an event. They get their full age, as a repaired store may not know them."""
    now = time.time()
    for path in [*store.media.glob("*/*")]:
        with suppress(OSError):
            if own := _OWN_FILE.fullmatch(path.name):
                age_s, unfinished = now - path.stat().st_mtime, own[2] == "part"
                expired = age_s > retention.days * DAY_S and store.event(own[1]) is None
                if expired or (unfinished and age_s > 3600):
                    path.unlink()
    for day in store.media.glob("[0-9]" * 8):
        with suppress(OSError):
            if now - day.stat().st_mtime > DAY_S:
                day.rmdir()


def remove_unseen(store: Store, event_id: str) -> None:
    """An event in old footage that turned out to be none, if nobody has been told of it."""
    sql = "DELETE FROM events WHERE id = ? AND suppressed = ? AND mark ISNULL"
    if store.database.write(sql, event_id, OLD_FOOTAGE):
        store.clip_path(event_id).unlink(missing_ok=True)
        store.picture_path(event_id).unlink(missing_ok=True)


def _remove_older(store: Store, oldest: float) -> None:
    sql = f"DELETE FROM events WHERE id IN (SELECT id FROM events WHERE {OLDER} AND {_DISPENSABLE}"
    while True:
        with store.database.transaction() as connection:
            gone = connection.execute(f"{sql} LIMIT {_BATCH}) RETURNING id", [oldest]).fetchall()
            connection.executemany("DELETE FROM outbox WHERE subject = ?", gone)
        for (event_id,) in gone:
            store.clip_path(event_id).unlink(missing_ok=True)
            store.picture_path(event_id).unlink(missing_ok=True)
        if len(gone) < _BATCH:
            break
    with store.database.transaction() as connection:
        ended = connection.execute(f"DELETE FROM notices WHERE {OLDER} RETURNING id", [oldest])
        connection.executemany("DELETE FROM outbox WHERE subject = ?", ended.fetchall())


def _remove_media(store: Store, amount: float, *, pictures_too: bool) -> None:
    """The oldest first. The events themselves stay listed."""
    size = "clip_bytes + picture_bytes" if pictures_too else "clip_bytes"
    oldest = f"SELECT id, {size} FROM events WHERE {size} > 0 AND {_DISPENSABLE} ORDER BY start"
    while amount > 0:
        # Within the transaction, so that no event is marked between choosing and removing it.
        with store.database.transaction() as connection:
            rows = connection.execute(f"{oldest} LIMIT {_BATCH}").fetchall()
            for event_id, freed in rows:
                if amount <= 0:
                    break
                store.clip_path(event_id).unlink(missing_ok=True)
                if pictures_too:
                    store.picture_path(event_id).unlink(missing_ok=True)
                connection.execute(
                    "UPDATE events SET clip_bytes = 0, clip_start = NULL, "
                    "picture_bytes = picture_bytes * ? WHERE id = ?",
                    (not pictures_too, event_id),
                )
                amount -= freed
        if len(rows) < _BATCH:
            return
