"""Areas of the picture as people give them: a rectangle or a polygon, in fractions."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oddframe.arrays import Array, Flags
from oddframe.errors import UsageError

MOST_CORNERS = 100
_SLACK = 0.001  # Rounded fractions can add up to a little over 1.
_LEAST_AREA = 1e-7

Point = tuple[float, float]
Shape = tuple[float, float, float, float] | Sequence[Point]  # x, y, width and height, or corners


@dataclass(frozen=True)
class Polygon:
    """x runs from 0 at the picture's left to 1 at its right, and y from its top to its bottom."""

    corners: tuple[Point, ...]

    @classmethod
    def parse(cls, given: object, what: str = "The area") -> Self:
        """`X,Y,W,H`, or corners as `X,Y X,Y X,Y ...`; as text, or as a list of numbers or pairs.

        `what` begins the message of an error.
        """
        if isinstance(given, cls):
            return given
        numbers, paired = _numbers(given)
        if paired and len(numbers) == 4:
            raise UsageError(f"{what} has only two corners; give three or more, or X,Y,W,H.")
        if len(numbers) < 4 or len(numbers) % 2 or not all(map(math.isfinite, numbers)):
            raise UsageError(
                f"{what} is neither a rectangle nor a polygon; give four fractions as X,Y,W,H, "
                "such as 0,0,0.5,0.1, or three or more corners, such as '0,1 0.5,0.4 1,1'."
            )
        if len(numbers) == 4:
            x, y, width, height = numbers
            if width <= 0 or height <= 0:
                raise UsageError(f"{what} is empty; in X,Y,W,H, give a width and a height above 0.")
            numbers = [x, y, x + width, y, x + width, y + height, x, y + height]
        if not all(0 <= number <= 1 + _SLACK for number in numbers):
            raise UsageError(
                f"{what} is not inside the picture; give fractions between 0 and 1, not pixels, "
                "such as X,Y,W,H of 0,0,1,0.1 for the top tenth."
            )
        points = list(zip(numbers[::2], numbers[1::2], strict=True))
        # Some tools close a polygon by repeating its first corner.
        polygon = cls(tuple(at for n, at in enumerate(points) if at != points[n - 1]))
        if len(polygon.corners) > MOST_CORNERS:
            raise UsageError(f"{what} is over the limit of {MOST_CORNERS} corners; give fewer.")
        if any(_cross(*one, *other) for one, other in combinations(polygon._sides(), 2)):
            raise UsageError(f"{what} crosses itself; give its corners in order around it.")
        if polygon.area < _LEAST_AREA:
            raise UsageError(f"{what} is empty, as its corners lie on one line; move one of them.")
        return polygon

    @property
    def area(self) -> float:
        return abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in self._sides())) / 2

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """x, y, width and height of the rectangle around it."""
        xs, ys = zip(*self.corners, strict=True)
        return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)

    def contains(self, x: ArrayLike, y: ArrayLike) -> Flags:
        """For any number of points."""
        x, y = np.broadcast_arrays(x, y)
        inside = np.zeros(x.shape, bool)
        for (x0, y0), (x1, y1) in self._sides():
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        return inside

    def meets(self, start: Point, end: Point) -> bool:
        """Whether a step ends inside it or passes through it."""
        import cv2  # here, so that `search` does not wait for it

        if cv2.pointPolygonTest(np.array(self.corners, np.float32), end, False) >= 0:
            return True
        return start != end and sum(_cross(start, end, *side) for side in self._sides()) > 1

    def overlaps(self, boxes: Array) -> Flags:
        """For (..., 4) boxes of x, y, width and height. To touch is not to overlap."""
        left, top, width, height = np.moveaxis(np.asarray(boxes), -1, 0)
        right, bottom, x, y = left + width, top + height, left + width / 2, top + height / 2
        found = self.contains(x, y)
        for (x0, y0), (x1, y1) in self._sides():
            near = (min(x0, x1) < right) & (max(x0, x1) > left)
            near &= (min(y0, y1) < bottom) & (max(y0, y1) > top)
            if x0 != x1 and y0 != y1:  # The side's line must also pass through the box.
                reach = (abs(y1 - y0) * width + abs(x1 - x0) * height) / 2
                near &= np.abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) < reach
            found |= near
        return found

    def mask(self, width: int, height: int) -> Flags:
        """(height, width): the pixels of which it covers any part."""
        rows, columns = np.indices((height, width))
        in_pixels = Polygon(tuple((x * width, y * height) for x, y in self.corners))
        return in_pixels.overlaps(np.stack(np.broadcast_arrays(columns, rows, 1, 1), axis=-1))

    def __str__(self) -> str:
        return " ".join(f"{x:.6g},{y:.6g}" for x, y in self.corners)

    def _sides(self) -> Iterator[tuple[Point, Point]]:
        return zip(self.corners, self.corners[1:] + self.corners[:1], strict=True)


def _numbers(given: Any) -> tuple[list[float], bool]:
    """With whether they were given in pairs. None, if it is anything but numbers."""
    try:
        if isinstance(given, str):
            paired = bool(re.fullmatch(r"[^\s,]+,[^\s,]+[\s;]+[^\s,]+,[^\s,]+", given.strip()))
            return [float(word) for word in re.findall(r"[^\s,;()\[\]]+", given)], paired
        parts = [_numbers(p)[0] if isinstance(p, str) else np.ravel(p).tolist() for p in given]
        if (lengths := set(map(len, parts))) in ({1}, {2}):
            return [float(number) for part in parts for number in part], lengths == {2}
    except (TypeError, ValueError, OverflowError):
        pass
    return [], False


def _cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Whether the line from a to b passes through the one from c to d."""

    def turn(start: Point, end: Point, at: Point) -> float:
        return (end[0] - start[0]) * (at[1] - start[1]) - (end[1] - start[1]) * (at[0] - start[0])

    return turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0
