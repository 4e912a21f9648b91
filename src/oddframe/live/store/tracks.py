"""Everything that moved, whether or not it was an event."""

import math
import shutil
from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo
from typing import Any

import numpy as np

from oddframe.arrays import Array
from oddframe.errors import UsageError
from oddframe.live.store.database import RESERVE_BYTES, Database
from oddframe.live.store.photos import PhotoFiles
from oddframe.live.store.records import OLDER, StoredTrack
from oddframe.predictors.photos import APPEARANCE_BYTES
from oddframe.results.cells import cells_under, cells_visited
from oddframe.searching.matching import Paths, by_likeness, matching
from oddframe.searching.query import Query

_COLUMNS = "id, camera, start, end, kind, boxes, label, appearance"
_BOX_BYTES = 20
_READ_AT_ONCE_S = 3600.0  # so that nothing else waits long to read


class TrackTable:
    def __init__(self, database: Database, photos: PhotoFiles) -> None:
        self._database, self._photos = database, photos

    def put(self, tracks: Sequence[StoredTrack]) -> None:
        """Each replaces the one with its id, since a long track is saved as it goes on."""
        if not tracks or shutil.disk_usage(self._database.path.parent).free < RESERVE_BYTES:
            return  # The reserve is for events.
        counts = np.array([len(track.boxes) for track in tracks])
        cells = cells_visited(np.concatenate([track.boxes for track in tracks]), counts).tolist()
        rows = [
            (t.id, t.camera, t.start, t.end, t.kind, _packed(t.boxes), t.label, t.appearance, own)
            for t, own in zip(tracks, cells, strict=True)
        ]
        self._photos.put_thumbnails({t.id: t.thumbnail for t in tracks if t.thumbnail})
        with self._database.transaction(back_up=False) as connection:
            sql = f"INSERT OR REPLACE INTO tracks ({_COLUMNS}, cells) VALUES (?,?,?,?,?,?,?,?,?)"
            connection.executemany(sql, rows)

    def between(self, camera: str, since: float, until: float) -> list[StoredTrack]:
        """Those that lasted into the span, by their start."""
        found = self.search(Query(camera, since, until), UTC)
        return sorted(found, key=lambda track: (track.start, track.id))

    def search(
        self, query: Query, zone: tzinfo, limit: int | None = None, like: str | None = None
    ) -> list[StoredTrack]:
        """The latest first, or by how much they look like the track with this id."""
        wanted, found = None if like is None else self._appearance(like), list[Any]()
        for rows in self._candidates(query):
            found += [rows[n] for n in matching(_paths(rows), query, zone)]
            if wanted is not None:
                found = _most_alike([row for row in found if row["id"] != like], wanted)[:limit]
            elif limit and len(found) >= limit:
                break
        return [StoredTrack(**{**row, "boxes": _unpacked(row["boxes"])}) for row in found[:limit]]

    def remove_older(self, oldest: float, at_once: int) -> None:
        sql = f"DELETE FROM tracks WHERE rowid IN (SELECT rowid FROM tracks WHERE {OLDER} LIMIT ?2)"
        while self._database.write(sql, oldest, at_once, back_up=False) == at_once:
            pass

    def _candidates(self, query: Query) -> Iterator[list[Any]]:
        """What the index cannot rule out, the latest first."""
        conditions = {
            "start < ?": query.until,
            "camera = ?": query.camera,
            "end - start >= ?": query.stayed_s or None,
            "instr(?, ',' || kind || ',')": f",{','.join(query.kinds)}," if query.kinds else None,
            "cells & ?": query.area and cells_under(query.area),
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        sql = (
            f"SELECT {_COLUMNS} FROM tracks WHERE end >= ? AND end < ? AND {' AND '.join(given)} "
            # A repair can leave a track without its boxes.
            f"AND length(boxes) > 0 AND length(boxes) % {_BOX_BYTES} = 0 ORDER BY end DESC"
        )
        latest, stop = "SELECT max(end) FROM tracks WHERE end < ? AND end >= ?", math.inf
        while (end := self._database.read(latest, stop, query.since)[0][0]) is not None:
            start = max(end - _READ_AT_ONCE_S, query.since)
            if rows := self._database.read(sql, start, stop, *given.values()):
                yield rows
            stop = start

    def _appearance(self, track_id: str) -> Array:
        rows = self._database.read("SELECT appearance FROM tracks WHERE id = ?", track_id)
        if not rows:
            raise UsageError("There is no such track; retention may have removed it.")
        if len(rows[0][0]) != APPEARANCE_BYTES:
            raise UsageError("That track was too brief to be pictured; choose another.")
        return np.frombuffer(rows[0][0], np.int8)


def _paths(rows: list[Any]) -> Paths:
    _, _, starts, ends, _, boxes, *_ = zip(*rows, strict=True)
    counts = np.array([*map(len, boxes)]) // _BOX_BYTES
    times = np.array(starts), np.subtract(ends, starts)
    return Paths(*times, counts.cumsum() - counts, counts, _unpacked(b"".join(boxes)))


def _most_alike(rows: list[Any], wanted: Array) -> list[Any]:
    rows = [row for row in rows if len(row["appearance"]) == APPEARANCE_BYTES]
    table = np.frombuffer(b"".join(row["appearance"] for row in rows), np.int8)
    distances = by_likeness(table.reshape(-1, APPEARANCE_BYTES), np.arange(len(rows)), wanted)
    return [rows[n] for n in distances.argsort(kind="stable")]


def _packed(boxes: Array) -> bytes:
    return boxes.astype("<f4").tobytes()


def _unpacked(boxes: bytes) -> Array:
    return np.frombuffer(boxes, "<f4").reshape(-1, 5)
