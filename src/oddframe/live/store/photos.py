"""Tracks' thumbnails and cameras' scenes, in an SQLite file for each hour.

They are many and small, and can be done without. In the events' file they would slow down every
check, and as JPEG files they would waste half their room.
"""

import calendar
import logging
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from oddframe.footage.clock import DAY_S
from oddframe.live.store.database import RESERVE_BYTES
from oddframe.predictors.scenes import SCENE_EVERY_S
from oddframe.searching.changes import Scene

_HOUR = "%Y%m%d-%H"  # in UTC, as every id begins
_NAME = re.compile(r"\d{8}-\d\d")
_TABLES = """
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS thumbnails (track TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS scenes (
        camera TEXT, time REAL, steps BLOB NOT NULL, jpeg BLOB NOT NULL, PRIMARY KEY (camera, time)
    );
"""

log = logging.getLogger(__name__)


class PhotoFiles:
    """Any thread may call it. A file that is damaged costs its pictures and nothing else."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._failed: Path | None = None

    def put_thumbnails(self, jpegs: Mapping[str, bytes]) -> None:
        """By the tracks' ids."""
        for hour in {track_id[:11] for track_id in jpegs}:
            rows = [row for row in jpegs.items() if row[0].startswith(hour)]
            self._write(hour, "INSERT OR REPLACE INTO thumbnails VALUES (?, ?)", rows)

    def add_scene(self, camera: str, at: float, jpeg: bytes, steps: bytes) -> None:
        sql = "INSERT OR REPLACE INTO scenes VALUES (?, ?, ?, ?)"
        self._write(_hour(at), sql, [(camera, at, steps, jpeg)])

    def thumbnail(self, track_id: str) -> bytes | None:
        rows = self._read(track_id[:11], "SELECT jpeg FROM thumbnails WHERE track = ?", track_id)
        return rows[0][0] if rows else None

    def scene(self, camera: str, at: float) -> bytes | None:
        sql = "SELECT jpeg FROM scenes WHERE camera = ? AND time = ?"
        rows = self._read(_hour(at), sql, camera, at)
        return rows[0][0] if rows else None

    def scenes(self, camera: str, since: float, until: float) -> Iterator[Scene]:
        """In order, for all the hours that reach into the span."""
        sql = "SELECT time, jpeg, steps FROM scenes WHERE camera = ? ORDER BY time"
        hours = [path.stem for path, start in self._files() if since - 3600 < start < until]
        latest: Scene | None = None
        for at, jpeg, steps in (row for hour in hours for row in self._read(hour, sql, camera)):
            # If scenes are missing, its steps are from one that is not here.
            follows = latest and steps and at - latest.time < 1.5 * SCENE_EVERY_S
            if latest:
                yield latest._replace(until=at) if follows else latest
            latest = Scene(at, at, jpeg, steps if follows else b"")
        if latest:
            yield latest._replace(until=min(time.time(), latest.time + SCENE_EVERY_S))

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(_size(path) for path, _ in self._files())

    def remove_older(self, oldest: float, lags: Sequence[float] = ()) -> None:
        """An hour goes as soon as any of it is too old, so that no picture outlives its track.

        `lags` are by how much the cameras that read old files are behind.
        """
        for path, start in self._files():
            lately = any(oldest <= start + lag < time.time() + DAY_S for lag in lags)
            if start < oldest and not lately:
                _remove(path)

    def free(self, amount: float) -> None:
        """So many bytes, the oldest first."""
        for path, _ in self._files() if amount > 0 else ():
            if amount > 0:
                amount -= _size(path)
                _remove(path)

    def _files(self) -> Iterator[tuple[Path, float]]:
        """The oldest first, each with the start of its hour."""
        for path in sorted(self.folder.glob("*.db")):
            with suppress(ValueError):
                yield path, calendar.timegm(time.strptime(path.stem, _HOUR))

    def _write(self, hour: str, sql: str, rows: list[Any]) -> None:
        path = self.folder / f"{hour}.db"
        try:
            self.folder.mkdir(exist_ok=True)
            if _NAME.fullmatch(hour) and shutil.disk_usage(self.folder).free >= RESERVE_BYTES:
                with closing(sqlite3.connect(path)) as connection, connection:
                    connection.executescript(_TABLES).executemany(sql, rows)
        except (OSError, sqlite3.Error) as error:
            if path != self._failed:
                log.warning("Pictures for the search cannot be kept in %s (%s).", path, error)
            self._failed = path

    def _read(self, hour: str, sql: str, *values: object) -> list[Any]:
        if not _NAME.fullmatch(hour):
            return []
        address = f"{(self.folder / f'{hour}.db').absolute().as_uri()}?mode=rw"  # never creates it
        try:
            with closing(sqlite3.connect(address, uri=True)) as connection:
                return connection.execute(sql, values).fetchall()
        except sqlite3.Error:
            return []


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # Another thread is making room.
        return path.stat().st_size
    return 0


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows keeps a file that is being read, until the next round.
        path.with_suffix(".db-journal").unlink(missing_ok=True)
        path.unlink()


def _hour(at: float) -> str:
    return time.strftime(_HOUR, time.gmtime(at))
