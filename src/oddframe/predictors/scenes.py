"""Keeping the scene without its passers-by whenever it changes, and the moment at which it did.

This knows nothing of what was learned, so it also notices when something goes that was always
there. Whether a change lasted is decided by the search, which can look ahead.
"""

from collections import deque
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Picture
from oddframe.footage.frame import Frame
from oddframe.predictors.background import SAME_LIGHT, median
from oddframe.predictors.foreground import Planes, blobs, differing, light_distance
from oddframe.predictors.imaging import resized, to_jpeg
from oddframe.predictors.photos import Photo

BLOCK_S = 5  # A scene is the median of this many seconds.
SCENE_EVERY_S = 120  # even if nothing changes, since light drifts
_LONGEST_GAP_S = 30  # in the footage, across which steps are still timed
CELL = 8  # pixels
_RELIT = b"relit"  # in the place of steps, where the whole picture has changed
_RATE = 2  # pictures a second
_AGE_UNIT_S = 0.25
_LEAST_PIXELS = 3  # of a cell
_ALIKE = 0.4  # of the difference between before and after


class Steps(NamedTuple):
    """For each cell, in seconds before the scene was taken. Both are NaN where nothing changed."""

    last_as_before: Array
    first_as_after: Array


def steps_in(packed: bytes) -> Steps | None:
    """None if they could not be told, or are damaged."""
    if packed in (b"", _RELIT):
        return None
    ages = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_GRAYSCALE)
    if ages is None or len(ages) % 2:
        return None
    return Steps(*np.split(np.where(ages, (ages - 1.0) * _AGE_UNIT_S, np.nan), 2))


def cells_of(mask: Picture) -> Flags:
    """Those in which more than a speck is set."""
    size = mask.shape[1] // CELL, mask.shape[0] // CELL
    return resized(mask.astype(np.float32), size) >= 255 * _LEAST_PIXELS / CELL**2


class _Block:
    def __init__(self, pictures: list[tuple[float, Picture]], moved: bool) -> None:
        self.pictures, self.moved = pictures, moved

    @cached_property
    def planes(self) -> Planes:
        return Planes(median([picture for _, picture in self.pictures[::-_RATE]]))


class Scenes:
    """Follows one recording."""

    def __init__(self, unrest: Picture) -> None:
        self._unrest = unrest
        self._pictures: deque[tuple[float, Picture]] = deque(maxlen=BLOCK_S * _RATE)
        self._before: _Block | None = None
        self._tick, self._moved = -1, False

    def push(self, frame: Frame) -> Photo | None:
        self._moved |= not frame.still
        tick, earlier = int((frame.seconds + 1e-3) * _RATE), self._tick
        if tick == earlier:
            return None
        if tick - earlier > _RATE * _LONGEST_GAP_S:
            self._pictures.clear()
            self._before = None
        self._tick = tick
        self._pictures.append((frame.seconds, frame.picture))
        while self._pictures[0][0] <= frame.seconds - BLOCK_S:
            self._pictures.popleft()

        def ends(period_s: int) -> bool:
            return (tick + 1) // (period_s * _RATE) != (earlier + 1) // (period_s * _RATE)

        # The very first picture stands in for a block, or an early change would have no before.
        if self._before and not ends(BLOCK_S):
            return None
        before, now = self._before, _Block(list(self._pictures), self._moved)
        self._before, self._moved = now, False
        steps = self._steps(before, now, ends(SCENE_EVERY_S)) if before else b""
        if steps is None:
            return None
        return Photo(0.0, 0.0, 1.0, 1.0, to_jpeg(now.planes.picture), steps=steps)

    def _steps(self, before: _Block, now: _Block, due: bool) -> bytes | None:
        """None if the scene need not be kept."""
        ages = np.zeros((2, *(side // CELL for side in self._unrest.shape)), np.uint8)
        if before.moved or now.moved:
            mask = differing(now.planes, before.planes, self._unrest)
            relit = light_distance(before.planes.light, now.planes.light) > SAME_LIGHT
            if relit or cv2.countNonZero(mask) > mask.size / 2:
                return _RELIT
            if blobs(mask):
                ages = _timed(before, now, mask)
        if not (due or ages.any()):
            return None
        return cv2.imencode(".png", np.vstack(list(ages)))[1].tobytes()


def _timed(before: _Block, after: _Block, mask: Picture) -> Array:
    """Whoever causes a change often hides it, so there can be seconds that are like neither."""
    changed = cells_of(mask)
    ages = np.zeros((2, *changed.shape), np.uint8)
    if not changed.any():
        return ages
    taken = {**dict(before.pictures), **dict(after.pictures)}
    rows, columns = changed.shape
    inside = cv2.bitwise_and(mask, pixels_of(changed)).astype(bool)
    ys, xs = inside.nonzero()
    cells = ys // CELL * columns + xs // CELL
    old, new = before.planes.picture[ys, xs], after.planes.picture[ys, xs]

    def distance(these: Array, those: Array) -> Array:
        far = cv2.transform(cv2.absdiff(these, those)[None].astype(np.float32), np.ones((1, 3)))
        return np.bincount(cells, far.ravel(), rows * columns)[changed.ravel()]

    seen, near = [picture[ys, xs] for picture in taken.values()], _ALIKE * distance(old, new)
    as_before, as_after = (np.array([distance(s, end) < near for s in seen]) for end in (old, new))
    # The last picture of the old state is the one that leaves the fewest on the wrong side.
    split = np.cumsum(as_before.astype(int) - as_after, axis=0)[:-1].argmax(axis=0)
    numbers, last = np.arange(len(seen))[:, None], len(seen) - 1
    ends = (
        np.where(as_before & (numbers <= split), numbers, 0).max(axis=0),
        np.where(as_after & (numbers > split), numbers, last).min(axis=0),
    )
    seconds = np.array(list(taken))
    ages[:, changed] = 1 + np.round((seconds[-1] - seconds[np.array(ends)]) / _AGE_UNIT_S)
    return ages


def pixels_of(cells: Flags) -> Picture:
    """A mask of their pixels."""
    return np.repeat(np.repeat(cells.astype(np.uint8) * 255, CELL, axis=0), CELL, axis=1)
