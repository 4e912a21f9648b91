"""Everything that moved, whether or not it was an event."""

import shutil
from collections.abc import Sequence

import numpy as np

from oddframe.arrays import Array
from oddframe.live.store.database import RESERVE_BYTES, Database
from oddframe.live.store.records import StoredTrack


class TrackTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, tracks: Sequence[StoredTrack]) -> None:
        """Each replaces the one with its id, since a long track is saved as it goes on."""
        if shutil.disk_usage(self._database.path.parent).free < RESERVE_BYTES:
            return  # The reserve is for events.
        rows = [
            (t.start, t.end, t.id, t.camera, t.kind, t.boxes.astype("<f4").tobytes(), t.label)
            for t in tracks
        ]
        with self._database.transaction(back_up=False) as connection:
            connection.executemany("INSERT OR REPLACE INTO tracks VALUES (?,?,?,?,?,?,?)", rows)

    def between(self, camera: str, since: float, until: float) -> list[StoredTrack]:
        """Those that lasted into the span, by their start."""
        rows = self._database.read(
            "SELECT id, start, end, kind, boxes, label FROM tracks "
            "WHERE end >= ? AND camera = ? AND start < ? ORDER BY start, id",
            since,
            camera,
            until,
        )
        return [
            StoredTrack(name, camera, start, end, kind, _unpacked(boxes), label)
            for name, start, end, kind, boxes, label in rows
        ]

    def remove_older(self, oldest: float, at_once: int) -> None:
        sql = "DELETE FROM tracks WHERE rowid IN (SELECT rowid FROM tracks WHERE end < ? LIMIT ?)"
        while self._database.write(sql, oldest, at_once, back_up=False) == at_once:
            pass


def _unpacked(boxes: bytes) -> Array:
    return np.frombuffer(boxes, "<f4").reshape(-1, 5)
