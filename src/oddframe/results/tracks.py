"""A scan's tracks as arrays, since a week of a busy camera has hundreds of thousands."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Track
from oddframe.predictors.kinds import KINDS, LABEL_BYTES, label_from, stored_label
from oddframe.predictors.photos import APPEARANCE_BYTES, key_of
from oddframe.results.cells import cells_visited
from oddframe.results.files import mapped, unlinked

if TYPE_CHECKING:
    from oddframe.results.scan import ScannedClip

# `clip` is its first clip's position in the scan, and `clips_on` how many further its last one is.
# `seconds` is how long it lasts, `kind` indexes KINDS, and `boxes` counts its rows of boxes.
# `photo` is the key of its thumbnail. `clip` and `cells` are filled in when it is written.
TRACK = np.dtype(
    [(name, "i4") for name in ("clip", "clips_on", "first_frame", "last_frame", "boxes")]
    + [(name, "f8") for name in ("start", "end", "seconds")]
    + [("kind", "u1"), ("label", f"S{LABEL_BYTES}")]
    + [("cells", "i8"), ("photo", "u4"), ("appearance", "i1", (APPEARANCE_BYTES,))]
)
_AT_ONCE = 5000  # tracks, which then stay in the processor's cache
_TABLE, _BOXES = "tracks.npy", "track_boxes.npy"


@dataclass(frozen=True, eq=False)
class ClipTracks:
    """Those that begin in one clip, by their start. Their boxes follow each other in `boxes`."""

    table: Array = field(default_factory=lambda: np.empty(0, TRACK))
    boxes: Array = field(default_factory=lambda: np.empty((0, 5), np.float32))


NO_TRACKS = ClipTracks()


class TrackPacker:
    """Gathers one clip's tracks, in any order."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, int, tuple[object, ...], bytes]] = []

    def add(self, track: Track, clips_on: int, seconds: float) -> None:
        frames = track.first_frame, track.last_frame
        times = track.start, track.end, seconds
        name = KINDS.index(track.kind), stored_label(track.label)
        appearance = np.frombuffer(track.appearance or bytes(APPEARANCE_BYTES), np.int8)
        look = key_of(track.thumbnail), appearance
        row = (0, clips_on, *frames, len(track.boxes), *times, *name, 0, *look)
        self._rows.append((track.first_frame, track.number, row, track.boxes.tobytes()))

    def packed(self) -> ClipTracks:
        _, _, rows, boxes = zip(*sorted(self._rows, key=lambda row: row[:2]), strict=True)
        joined = np.frombuffer(b"".join(boxes), np.float32).reshape(-1, 5)
        return ClipTracks(np.array(list(rows), TRACK), joined)


class Tracks(Sequence[Track]):
    """In the order of the footage, and numbered from 1. Each is made when it is asked for."""

    def __init__(self, clips: Sequence["ScannedClip"]) -> None:
        self._clips = clips
        self._firsts = [0, *accumulate(len(clip.tracks.table) for clip in clips)]

    def __len__(self) -> int:
        return self._firsts[-1]

    def __iter__(self) -> Iterator[Track]:
        for position, clip in enumerate(self._clips):
            if len(table := clip.tracks.table):
                stops = table["boxes"].cumsum().tolist()
                yield from (self._track(position, row, stop) for row, stop in enumerate(stops))

    @overload
    def __getitem__(self, index: int) -> Track: ...

    @overload
    def __getitem__(self, index: slice) -> list[Track]: ...

    def __getitem__(self, index: int | slice) -> Track | list[Track]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        index = range(len(self))[index]
        position = bisect_right(self._firsts, index) - 1
        row = index - self._firsts[position]
        stop = int(self._clips[position].tracks.table["boxes"][: row + 1].sum())
        return self._track(position, row, stop)

    def _track(self, position: int, row: int, stop: int) -> Track:
        clip = self._clips[position]
        stored = clip.tracks.table[row].item()
        _, clips_on, _, _, count, *_ = stored
        last_clip = self._clips[min(position + clips_on, len(self._clips) - 1)]
        return track_of(
            stored, self._firsts[position] + row + 1, clip.tracks.boxes[stop - count : stop],
            (clip.name, last_clip.name, clip.camera), clip.clock,
        )  # fmt: skip


def track_of(
    row: tuple[Any, ...],
    number: int,
    boxes: Array,
    names: tuple[str, str, str],
    clock: Callable[[float], datetime | None],
) -> Track:
    """From a row of TRACK. `names` are its first clip's, its last clip's and its camera's."""
    _, _, first, last, _, start, end, seconds, kind, label, _, photo, appearance = row
    return Track(
        number, names[0], first, last, start, end, boxes, KINDS[kind], *names[1:], clock(start),
        clock(start + seconds), seconds, label_from(label), appearance.tobytes() if photo else b"",
    )  # fmt: skip


def joined_tracks(tracks: Sequence[ClipTracks]) -> tuple[Array, Array]:
    """The table and the boxes of a whole scan, from each clip's."""
    some = [own for own in tracks if len(own.table)] or [NO_TRACKS]
    table = np.concatenate([own.table for own in some], dtype=TRACK)
    table["clip"] = np.repeat(np.arange(len(tracks)), [len(own.table) for own in tracks])
    boxes, first = np.concatenate([own.boxes for own in some]), 0
    for part in (table[start : start + _AT_ONCE] for start in range(0, len(table), _AT_ONCE)):
        stop = first + part["boxes"].sum()
        part["cells"], first = cells_visited(boxes[first:stop], part["boxes"]), stop
    return table, boxes


def write_tracks(tracks: Sequence[ClipTracks], folder: Path) -> None:
    """`tracks` has each clip's."""
    for name, array in zip((_TABLE, _BOXES), joined_tracks(tracks), strict=True):
        np.save(folder / name, array)


def mapped_tracks(folder: Path, clips: int) -> tuple[Array, Array]:
    """The table and the boxes, left on disk. Raises ValueError if they are not as written."""
    table, boxes = (np.asarray(mapped(folder / name)) for name in (_TABLE, _BOXES))
    _check(table, boxes, clips)
    return table, boxes


def _check(table: Array, boxes: Array, clips: int) -> None:
    if table.dtype != TRACK or table.ndim != 1 or boxes.dtype != np.float32:
        raise ValueError("these are not tracks")
    count = 0
    for start in range(0, len(table), _AT_ONCE):
        part = table[start : start + _AT_ONCE]
        before = table["clip"][start - 1] if start else 0
        sound = (part["kind"] < len(KINDS)) & (part["clips_on"] >= 0) & (part["boxes"] > 0)
        sound &= (part["clip"] < clips) & (np.diff(part["clip"], prepend=before) >= 0)
        sound &= np.all([np.abs(part[name]) < 1e9 for name in ("start", "end", "seconds")], axis=0)
        if not sound.all():
            raise ValueError("the tracks make no sense")
        count += part["boxes"].sum()
    if boxes.shape != (count, 5):
        raise ValueError("the boxes are not those of the tracks")


def read_tracks(folder: Path, clips: int) -> dict[int, ClipTracks]:
    """By the clip's position. Raises ValueError if they are not as written."""
    table, boxes = (np.load(unlinked(folder / name)) for name in (_TABLE, _BOXES))
    _check(table, boxes, clips)
    positions, starts = np.unique(table["clip"], return_index=True)
    box_starts = (table["boxes"].cumsum() - table["boxes"])[starts]
    own = map(ClipTracks, np.split(table, starts[1:]), np.split(boxes, box_starts[1:]))
    return dict(zip(positions.tolist(), own, strict=False))
