"""Pictures that a Python program hands over, taken as a file's reader would take them."""

import math
from functools import partial

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.errors import UsageError
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.timeline import Selector
from oddframe.footage.frame import Frame, Geometry, original_tick

# Milliseconds make frames a thousand times too far apart. No camera is so much slower than its
# model for several frames from the start.
_TIMES_TOO_SLOW, _STEPS_CHECKED = 100, 3
_LATEST_S = 1e11  # Unix time in milliseconds is beyond it
_IN_SECONDS = "Times must be in seconds; if these are milliseconds, divide them by 1000."


def checked(picture: Picture) -> Picture:
    """As (height, width, 1 or 3)."""
    array = np.asarray(picture)
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3))
    if array.dtype != np.uint8 or not shaped or not array.size:
        given = "None" if picture is None else f"{array.dtype} of shape {array.shape}"
        raise UsageError(
            f"A picture must be uint8 of shape (height, width, 3) or (height, width), not {given}."
        )
    return np.atleast_3d(array)


def check_seconds(seconds: float) -> None:
    if not math.isfinite(seconds):
        raise UsageError(f"A picture's time cannot be {seconds}; give it in seconds.")
    if abs(seconds) > _LATEST_S:
        raise UsageError(f"A picture's time is {seconds:.0f}. {_IN_SECONDS}")


def check_step(step_s: float, fps: float) -> None:
    """`step_s` is the shortest time between the first few pictures."""
    if step_s > _TIMES_TOO_SLOW / fps:
        raise UsageError(
            f"The pictures come {step_s:.4g} s apart, where {1 / fps:.2g} s is expected. "
            + _IN_SECONDS
        )


class Intake:
    """Follows one recording, whose pictures come at `fps` unless they have times."""

    def __init__(self, geometry: Geometry, fps: float, originals: bool = False) -> None:
        self._originals, self._kept = originals, -1
        self._size, self._fps = (geometry.width, geometry.height), fps
        self._selector = Selector(geometry.rate)
        self._origin = self._latest = 0.0
        self._shortest_step_s = math.inf
        self.coverage = Coverage()  # so far

    def take(self, picture: Picture, seconds: float | None = None) -> Frame | None:
        """None for a picture that the model's rate leaves out. Times count from the first."""
        picture, coverage = checked(picture), self.coverage
        index = coverage.frames
        now = index / self._fps if seconds is None else seconds
        check_seconds(now)
        if not index:
            self._origin = now
        elif now < self._latest:
            raise UsageError(f"Time went back from {self._latest} to {now}; start a new detector.")
        elif index <= _STEPS_CHECKED and now > self._latest:
            self._shortest_step_s = min(self._shortest_step_s, now - self._latest)
            if index == _STEPS_CHECKED:
                check_step(self._shortest_step_s, self._fps)
        step_s = now - self._latest if index else 1 / self._fps
        self._latest, now = now, now - self._origin
        coverage.frames, coverage.seconds = index + 1, now + step_s
        if not self._selector.takes(now):
            return None
        before, self._kept = self._kept, original_tick(now)
        # A copy, since the caller may use its buffer again.
        wanted = self._originals and self._kept != before
        original = partial(_scaled, picture.copy()) if wanted else None
        size = picture.shape[1], picture.shape[0]
        return Frame(_scaled(picture, *self._size), index, now, source_size=size, original=original)


def _scaled(picture: Picture, width: int, height: int) -> Picture:
    """As RGB, in memory of its own."""
    small = np.atleast_3d(cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA))
    return np.broadcast_to(small, (height, width, 3)).copy()
