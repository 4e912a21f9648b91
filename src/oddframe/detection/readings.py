"""The detector's output: one reading at a time, and a clip's readings as columns."""

from dataclasses import dataclass, field

import numpy as np

from oddframe.arrays import Array, Map, Picture

# `row` indexes the clip's readings; the box is in fractions of the picture.
REGION = np.dtype(
    [("row", "i4"), ("x", "f4"), ("y", "f4"), ("width", "f4"), ("height", "f4"), ("score", "f4")]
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


@dataclass
class Readings:
    """A row for each analysed frame. A value that a frame lacks, as in warm-up, is NaN."""

    frames: Array
    seconds: Array
    scores: Array
    channels: dict[str, Array] = field(default_factory=dict)
    values: dict[str, Array] = field(default_factory=dict)
    regions: Array = field(default_factory=lambda: np.empty(0, REGION))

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
