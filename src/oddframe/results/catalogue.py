"""All that a search needs of a scan, as arrays that are mapped from disk and not parsed.

The scan.json of a week of eight cameras can list half a million clips.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Track
from oddframe.footage.clock import fixed, parse_zone
from oddframe.results.files import FORMAT, READINGS, mapped, unlinked
from oddframe.results.tracks import joined_tracks, mapped_tracks, track_of

if TYPE_CHECKING:
    from oddframe.results.scan import ScannedClip

_CLIPS = "clips.npy"
_AT_ONCE = 1000  # tracks
_QUARTER_S = 900
_TEXTS = "name", "camera", "zone"
_NUMBERS = [("start", "f8"), ("tracked", "?")]  # `start` is NaN without a clock.


class Run(NamedTuple):
    """Consecutive clips of one camera, and the tracks that begin in them."""

    camera: str
    zone: tzinfo | None  # None without a clock
    clips: slice
    tracks: slice


@dataclass(frozen=True)
class Catalogue:
    clips: Array
    tracks: Array  # TRACK
    boxes: Array

    @classmethod
    def of(cls, clips: Sequence["ScannedClip"]) -> Self:
        return cls(_table(clips), *joined_tracks([clip.tracks for clip in clips]))

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Of a scan's folder. Raises ValueError or OSError if it is not as written."""
        with unlinked(folder / "scan.json").open("rb") as file:
            current = b'"format": %d,' % FORMAT in file.read(40)
        if not current or (folder / ".oddframe/commit").exists():
            raise ValueError("the scan is of another format, or is being replaced")
        folder = unlinked(folder / READINGS)
        clips = np.asarray(mapped(folder / _CLIPS))
        lengths = [clips.dtype[name].itemsize for name in _TEXTS]
        if clips.ndim != 1 or clips.dtype != _columns(lengths):
            raise ValueError("these are not clips")
        if (clips["start"] < -1e9).any() or (clips["start"] > 1e11).any():
            raise ValueError("the times make no sense")
        return cls(clips, *mapped_tracks(folder, len(clips)))

    @cached_property
    def first_boxes(self) -> Array:
        counts = self.tracks["boxes"].astype(np.int64)
        return counts.cumsum() - counts

    @cached_property
    def runs(self) -> list[Run]:
        cameras, zones = self.clips["camera"], self.clips["zone"]
        others = np.flatnonzero((cameras[1:] != cameras[:-1]) | (zones[1:] != zones[:-1])) + 1
        return self._cut([0, *others.tolist(), len(cameras)] if len(cameras) else [])

    def clip_by_clip(self, run: Run) -> list[Run]:
        return self._cut(range(run.clips.start, run.clips.stop + 1))

    def tracks_at(self, rows: Array) -> Iterator[Track]:
        for start in range(0, len(rows), _AT_ONCE):
            part = rows[start : start + _AT_ONCE]
            table = self.tracks[part]
            lasts = np.minimum(table["clip"] + table["clips_on"], len(self.clips) - 1)
            columns = part, self.first_boxes[part], table, table["boxes"]
            clips = self.clips[table["clip"]], self.clips["name"][lasts]
            for row, first, stored, count, clip, last in zip(
                *(column.tolist() for column in (*columns, *clips)), strict=True
            ):
                name, camera, zone, origin, _ = clip
                boxes = self.boxes[first : first + count].copy()
                names = _text(name), _text(last), _text(camera)
                yield track_of(stored, row + 1, boxes, names, partial(_clock, origin, zone))

    def _cut(self, edges: Sequence[int]) -> list[Run]:
        rows = [bisect_left(self.tracks["clip"], edge) for edge in edges]
        cameras, zones = self.clips["camera"], self.clips["zone"]
        return [
            Run(_text(cameras[first]), _zone(zones[first]), slice(first, stop), slice(row, end))
            for (first, stop), (row, end) in zip(pairwise(edges), pairwise(rows), strict=True)
        ]


def write_clips(clips: Sequence["ScannedClip"], folder: Path) -> None:
    np.save(folder / _CLIPS, _table(clips))


def _table(clips: Sequence["ScannedClip"]) -> Array:
    texts = [
        [text.encode(errors="surrogatepass") for text in (clip.name, clip.camera, zone)]
        for clip in clips
        for zone in [str(clip.start.tzinfo) if clip.start else ""]
    ]
    lengths = [max([1, *(len(own[n]) for own in texts)]) for n in range(len(_TEXTS))]
    rows = [
        (*own, clip.start.timestamp() if clip.start else math.nan, clip.tracked)
        for own, clip in zip(texts, clips, strict=True)
    ]
    return np.array(rows, _columns(lengths))


def _columns(lengths: Sequence[int]) -> np.dtype[np.void]:
    return np.dtype([(name, f"S{n}") for name, n in zip(_TEXTS, lengths, strict=True)] + _NUMBERS)


def _clock(origin: float, zone: bytes, seconds: float) -> datetime | None:
    if not zone:
        return None
    at = origin + round(seconds, 3)
    return datetime.fromtimestamp(at, _offset(zone, at // _QUARTER_S))


@lru_cache(maxsize=4096)
def _offset(zone: bytes, quarter: float) -> tzinfo | None:
    """Clocks change only at a quarter of an hour."""
    return fixed(datetime.fromtimestamp(quarter * _QUARTER_S, _zone(zone))).tzinfo


def _text(stored: bytes) -> str:
    return stored.decode(errors="surrogatepass")


@cache
def _zone(stored: bytes) -> tzinfo | None:
    return parse_zone(_text(stored)) if stored else None
