"""Searching the tracks of a scan. It imports and reads little, so that the command is quick."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Track
from oddframe.errors import UsageError
from oddframe.predictors.kinds import KINDS
from oddframe.predictors.photos import key_of
from oddframe.progress import SILENT, Progress
from oddframe.results.catalogue import Catalogue, Run
from oddframe.results.cells import cells_under
from oddframe.searching.matching import Paths, by_likeness, matching
from oddframe.searching.query import Asked, Query

if TYPE_CHECKING:
    from oddframe.results.scan import Scan

_LEARN_AGAIN = "learn a model with the preset default or offline, and scan the footage with it"


class Matches(Sequence[Track]):
    """Each track is made when it is asked for. `total` is how many there are without a limit."""

    def __init__(self, source: "Searchable", rows: Array, total: int | None = None) -> None:
        self._source, self._rows = source, rows
        self.total = len(rows) if total is None else total

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Track]:
        return self._source.catalogue.tracks_at(self._rows)

    @overload
    def __getitem__(self, index: int) -> Track: ...

    @overload
    def __getitem__(self, index: slice) -> "Matches": ...

    def __getitem__(self, index: int | slice) -> "Track | Matches":
        if isinstance(index, slice):
            return Matches(self._source, self._rows[index], self.total)
        return next(self._source.catalogue.tracks_at(self._rows[[index]]))

    def thumbnails(self) -> dict[int, bytes]:
        """JPEGs by the tracks' numbers. A track of which no photo was taken has none."""
        return self._source.thumbnails((self._rows + 1).tolist())


class Searchable:
    """A scan, or its folder."""

    def __init__(self, scan: "Scan | str | PathLike[str]", progress: Progress = SILENT) -> None:
        self._given = Path(scan) if isinstance(scan, str | PathLike) else scan
        self._progress = progress

    @cached_property
    def scan(self) -> "Scan":
        """All of it, which only pictures and changes need."""
        from oddframe.results.folder import read_scan

        if not isinstance(self._given, Path):
            return self._given
        if (self._given / "events.db").exists():
            raise UsageError(
                f"{self._given} is the store of live cameras; search it on the page that "
                "`oddframe serve` shows."
            )
        return read_scan(self._given, lazily=True)

    @cached_property
    def catalogue(self) -> Catalogue:
        if isinstance(self._given, Path):
            with suppress(OSError, EOFError, ValueError, KeyError, UsageError):
                return Catalogue.read(self._given)
        return Catalogue.of(self.scan.clips)  # Reading the scan says what is wrong, if anything.

    def parse(self, **asked: Unpack[Asked]) -> Query:
        """Times are read in the zone of the camera."""
        runs = [run for run in self.catalogue.runs if run.zone]
        own = [run for run in runs if run.camera == asked.get("camera")] or runs
        return Query.parse((own[0].zone if own else None) or UTC, **asked)

    def tracks(self, query: Query, like: int | None = None, limit: int | None = None) -> Matches:
        if limit is not None and limit < 1:
            raise UsageError(f"--limit cannot be {limit}; give a number from 1 up.")
        wanted = None if like is None else self._appearance(like)
        rows = np.concatenate([self.rows_of(run, query) for run in self.runs_for(query)])
        if like is not None and wanted is not None:
            rows = rows[rows != like - 1]
            distances = by_likeness(self.catalogue.tracks["appearance"], rows, wanted)
            rows = rows[distances.argsort(kind="stable")[: np.isfinite(distances).sum()]]
        return Matches(self, rows[:limit], len(rows))

    def runs_for(self, query: Query) -> list[Run]:
        """An empty answer must not come from footage that cannot give any other."""
        catalogue = self.catalogue
        runs = [run for run in catalogue.runs if query.camera in (None, run.camera)]
        if query.camera and not runs:
            cameras = ", ".join(sorted({run.camera for run in catalogue.runs} - {""}))
            known = f"only {cameras}" if cameras else "and names none; leave out --camera"
            raise UsageError(f"The scan has no camera {query.camera}, {known}.")
        tracked = np.concatenate([[], *(catalogue.clips["tracked"][run.clips] for run in runs)])
        if not tracked.any():
            raise UsageError(
                "The scan has no tracks to search, since `find`, an earlier release or a model "
                f"without tracks made it; {_LEARN_AGAIN}."
            )
        if not tracked.all():
            self._progress.note(
                f"Left out, as they were scanned without tracks: {(tracked == 0).sum():,} files."
            )
        if query.kinds and not any(catalogue.tracks["kind"][run.tracks].any() for run in runs):
            self._progress.note("No track has a kind, since no detector named any in this scan.")
        if not query.needs_a_clock or all(run.zone for run in runs):
            return runs
        if not any(run.zone for run in runs):
            raise UsageError(
                "The footage of this scan has no clock time; leave out --since, --until and "
                "--hours."
            )
        self._progress.note("The files that have no clock time are left out.")
        return [run for run in runs if run.zone]

    def rows_of(self, run: Run, query: Query) -> Array:
        """Without a clock, times are the seconds of each track's own clip."""
        catalogue = self.catalogue
        table = catalogue.tracks
        rows = np.arange(run.tracks.start, run.tracks.stop)
        if query.kinds:
            rows = rows[np.isin(table["kind"][rows], [KINDS.index(kind) for kind in query.kinds])]
        if query.area:
            rows = rows[table["cells"][rows] & cells_under(query.area) != 0]
        elif query == replace(Query(), camera=query.camera, kinds=query.kinds):
            return rows
        starts = np.nan_to_num(catalogue.clips["start"][table["clip"][rows]]) + table["start"][rows]
        columns = table["seconds"][rows], catalogue.first_boxes[rows], table["boxes"][rows]
        return rows[matching(Paths(starts, *columns, catalogue.boxes), query, run.zone or UTC)]

    def thumbnails(self, numbers: Sequence[int]) -> dict[int, bytes]:
        """A track names its thumbnail among the photos in the readings of its clips."""
        wanted = self.catalogue.tracks[np.array(numbers, int) - 1]
        missing, jpegs = {*wanted["photo"].tolist()} - {0}, dict[int, bytes]()
        spans = wanted[["clip", "clips_on", "photo"]].tolist()
        for first, further, key in sorted(spans):
            for clip in self.scan.clips[first : first + further + 1]:
                if key not in missing:
                    break
                for jpeg in (jpeg for piece in clip.detected() for jpeg in piece.photos["jpeg"]):
                    if (found := key_of(jpeg)) in missing:
                        jpegs[found] = jpeg
                        missing.remove(found)
        keys = zip(numbers, wanted["photo"].tolist(), strict=True)
        return {number: jpegs[key] for number, key in keys if key in jpegs}

    def _appearance(self, number: int) -> Array:
        table = self.catalogue.tracks
        if not 1 <= number <= len(table):
            self.runs_for(Query())
            known = f"give a number from 1 to {len(table):,}" if len(table) else "nothing moved"
            raise UsageError(f"The scan has no track {number}; {known}.")
        if not table["appearance"][number - 1].any():
            raise UsageError(f"Track {number} was too brief to be pictured; give another.")
        return table["appearance"][number - 1]


def as_json(track: Track) -> dict[str, Any]:
    """A row of tracks.csv."""
    return {
        "track": track.number,
        "kind": track.kind,
        "clip": track.clip,
        "first_frame": track.first_frame,
        "last_frame": track.last_frame,
        "last_clip": track.last_clip,
        "start": round(track.start, 3),
        "end": round(track.end, 3),
        "start_time": track.start_time and track.start_time.isoformat(timespec="milliseconds"),
        "camera": track.camera,
    }
