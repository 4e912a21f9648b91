"""The detector's output: one reading at a time, and a clip's readings as columns."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oddframe.arrays import Array, Map, Picture
from oddframe.predictors.kinds import LABEL_BYTES, Detection, stored_label
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import Sighting

# `row` indexes the clip's readings; the box is in fractions of the picture.
REGION = np.dtype(
    [("row", "i4"), ("x", "f4"), ("y", "f4"), ("width", "f4"), ("height", "f4"), ("score", "f4")]
)
SIGHTING = np.dtype(
    [("row", "i4")]
    + [(name, "f4") for name in ("x", "y", "width", "height", "fill")]
    + [("state", "u1"), ("resting_place", "?")]
    + [(name, "u1") for name in ("brightness", "red", "blue")]
)
DETECTION = np.dtype(
    [("row", "i4")]
    + [(name, "f4") for name in ("x", "y", "width", "height")]
    + [("label", f"S{LABEL_BYTES}"), ("confidence", "f4"), ("age_s", "f4")]
)
PHOTO = np.dtype(
    [("row", "i4")]
    + [(name, "f4") for name in ("x", "y", "width", "height")]
    + [(name, "O") for name in ("jpeg", "appearance", "steps")]
)


@dataclass(frozen=True, slots=True)
class Region:
    """A strange part of the picture, in fractions of it, on the score's scale."""

    x: float
    y: float
    width: float
    height: float
    score: float


@dataclass(frozen=True, slots=True)
class Reading:
    """What the detector makes of one frame."""

    index: int
    seconds: float
    score: float
    channels: dict[str, float]  # each on the score's scale
    values: dict[str, float]  # whole-frame measurements in their own units, such as a PSNR
    regions: tuple[Region, ...]
    maps: dict[str, Map] = field(default_factory=dict, repr=False)
    expected: Picture | None = field(default=None, repr=False)
    # The channels in their own units, in their order.
    unscaled: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    sightings: tuple[Sighting, ...] = field(default=(), repr=False)
    detections: tuple[Detection, ...] = field(default=(), repr=False)
    photos: tuple[Photo, ...] = field(default=(), repr=False)


@dataclass
class Readings:
    """A row for each analysed frame. A value that a frame lacks, as in warm-up, is NaN."""

    frames: Array
    seconds: Array
    scores: Array
    channels: dict[str, Array] = field(default_factory=dict)
    values: dict[str, Array] = field(default_factory=dict)
    regions: Array = field(default_factory=lambda: np.empty(0, REGION))
    sightings: Array = field(default_factory=lambda: np.empty(0, SIGHTING))
    detections: Array = field(default_factory=lambda: np.empty(0, DETECTION))
    photos: Array = field(default_factory=lambda: np.empty(0, PHOTO))

    def __len__(self) -> int:
        return len(self.frames)

    def rows_of(self, frames: Array) -> Array:
        """The row that holds for each source frame: the last one at or before it."""
        return np.maximum(np.searchsorted(self.frames, frames, side="right") - 1, 0)

    def held(self, column: Array, frame_count: int) -> Array:
        """A column spread over every source frame; zeros where nothing could be read."""
        if not len(self):
            return np.zeros(frame_count, np.float32)
        return np.asarray(column[self.rows_of(np.arange(frame_count))])


class _Columns:
    """Named values, kept row after row. One that a row lacks is NaN."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._cells, self._rows = array("f"), 0

    def add(self, given: dict[str, float]) -> None:
        if [*given] == self._names:
            self._cells.extend(given.values())
        else:
            if new := [name for name in given if name not in self._names]:
                wider = np.pad(self._table(), [(0, 0), (0, len(new))], constant_values=np.nan)
                self._names, self._cells = self._names + new, array("f", wider.tobytes())
            self._cells.extend([given.get(name, math.nan) for name in self._names])
        self._rows += 1

    def by_name(self) -> dict[str, Array]:
        return dict(zip(self._names, self._table().T.copy(), strict=True))

    def _table(self) -> Array:
        return np.asarray(self._cells).reshape(self._rows, len(self._names))


class Collector:
    """Gathers readings into columns, at about a hundred bytes each."""

    def __init__(self) -> None:
        self._frames, self._seconds, self._scores = array("q"), array("d"), array("f")
        self._channels, self._values = _Columns(), _Columns()
        self._region_rows, self._regions = array("i"), array("f")
        self._sighting_rows, self._sightings = array("i"), array("f")
        self._detections: list[tuple[object, ...]] = []
        self._photos: list[tuple[object, ...]] = []

    def add(self, reading: Reading) -> None:
        row = len(self._frames)
        self._channels.add(reading.channels)
        self._values.add(reading.values)
        for region in reading.regions:
            self._region_rows.append(row)
            self._regions.extend((region.x, region.y, region.width, region.height, region.score))
        for sighting in reading.sightings:
            self._sighting_rows.append(row)
            self._sightings.extend(sighting)
        for found in reading.detections:
            self._detections.append((row, *found[:4], stored_label(found.label), *found[5:]))
        for photo in reading.photos:
            self._photos.append((row, *photo))
        self._frames.append(reading.index)
        self._seconds.append(reading.seconds)
        self._scores.append(reading.score)

    def readings(self) -> Readings:
        """The columns share this collector's memory, so nothing can be added afterwards."""
        return Readings(
            np.asarray(self._frames),
            np.asarray(self._seconds),
            np.asarray(self._scores),
            self._channels.by_name(),
            self._values.by_name(),
            _table(REGION, self._region_rows, self._regions),
            _table(SIGHTING, self._sighting_rows, self._sightings),
            np.array(self._detections, DETECTION),
            np.array(self._photos, PHOTO),
        )


def _table(columns: np.dtype[np.void], rows: Sequence[int], fields: Sequence[float]) -> Array:
    """`fields` has all but `row`, for one entry after another."""
    table = np.empty(len(rows), columns)
    table["row"] = rows
    names = (columns.names or ())[1:]
    for position, name in enumerate(names):
        table[name] = np.asarray(fields)[position :: len(names)]
    return table


def _between(table: Array, start: int, stop: int) -> Array:
    if not len(table):
        return table
    first, last = table["row"].searchsorted((start, stop))
    part = table[first:last].copy()
    part["row"] -= start
    return part


def _joined(tables: Sequence[Array], starts: Array) -> Array:
    # NumPy would work out the common type of their fields for each table, empty or not.
    table = np.concatenate([own for own in tables if len(own)] or tables[:1])
    table["row"] += np.repeat(starts, [len(own) for own in tables]).astype(np.int32)
    return table


def rows_between(readings: Readings, start: int, stop: int) -> Readings:
    return Readings(
        readings.frames[start:stop],
        readings.seconds[start:stop],
        readings.scores[start:stop],
        {name: column[start:stop] for name, column in readings.channels.items()},
        {name: column[start:stop] for name, column in readings.values.items()},
        _between(readings.regions, start, stop),
        _between(readings.sightings, start, stop),
        _between(readings.detections, start, stop),
        _between(readings.photos, start, stop),
    )


def end_to_end(pieces: Sequence[Readings]) -> Readings:
    """A column that a piece lacks is NaN there."""
    if not pieces:
        return Readings(np.empty(0, np.int64), np.empty(0), np.empty(0, np.float32))
    if len(pieces) == 1:
        return pieces[0]

    def merged(columns: list[dict[str, Array]]) -> dict[str, Array]:
        return {
            name: np.concatenate(
                [
                    own[name] if name in own else np.full(len(piece), np.nan, np.float32)
                    for own, piece in zip(columns, pieces, strict=True)
                ]
            )
            for name in dict.fromkeys(name for own in columns for name in own)
        }

    starts = np.cumsum([0, *map(len, pieces[:-1])])
    return Readings(
        np.concatenate([piece.frames for piece in pieces]),
        np.concatenate([piece.seconds for piece in pieces]),
        np.concatenate([piece.scores for piece in pieces]),
        merged([piece.channels for piece in pieces]),
        merged([piece.values for piece in pieces]),
        _joined([piece.regions for piece in pieces], starts),
        _joined([piece.sightings for piece in pieces], starts),
        _joined([piece.detections for piece in pieces], starts),
        _joined([piece.photos for piece in pieces], starts),
    )
