"""The unit that flows through the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import cv2

from oddframe.arrays import Picture

# Gives a source frame as an upright RGB picture of about this width and height.
Original = Callable[[int, int], Picture]
ORIGINALS_A_SECOND = 2


@dataclass(frozen=True)
class Geometry:
    """The size and rate at which a model sees its camera."""

    width: int
    height: int
    rate: float
    # What sizes that are given for the longer side are multiplied by, in a panorama.
    elongation: float = 1.0


@dataclass(frozen=True)
class Frame:
    """An upright RGB picture at the model's size, and its place in the source."""

    picture: Picture
    index: int
    seconds: float
    # The frames before do not lead up to this one: damage was skipped or the size changed.
    after_break: bool = False
    # Next to nothing changed since the frame before, so a predictor may save itself the work.
    still: bool = False
    hour: float | None = None  # the local time of day, from 0 to 24, where there is a clock
    # Too little changed for anything but motion to be worth judging more than once a second.
    calm: bool = False
    source_size: tuple[int, int] | None = None  # width and height, before it was scaled
    # Only where it was asked for, and only with each new `original_tick`, as it can be large.
    original: Original | None = field(default=None, repr=False, compare=False)
    # It was still and not decoded, so it has an earlier frame's picture, without noise of its own.
    stands_in: bool = False

    @property
    def second(self) -> int:
        """The whole second that it falls in, for work that is done once a second."""
        return int(self.seconds + 1e-3)

    @cached_property
    def grey(self) -> Picture:
        return cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY)


def original_tick(seconds: float) -> int:
    return int((seconds + 1e-3) * ORIGINALS_A_SECOND)


def hour_of(moment: datetime) -> float:
    return moment.hour + moment.minute / 60 + (moment.second + moment.microsecond / 1e6) / 3600
