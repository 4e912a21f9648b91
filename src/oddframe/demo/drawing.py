"""Putting a figure into the picture."""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.demo.backdrop import HEIGHT, WIDTH, Colour

Point = tuple[float, float]

_SHIFT = 4  # fractional bits in the coordinates that OpenCV is given


@dataclass(frozen=True, slots=True)
class Pose:
    """In the scene's units. `travelled` drives legs and wheels, so that neither slides."""

    x: float
    y: float
    facing: int
    speed: float
    travelled: float
    seconds: float


@dataclass(frozen=True, slots=True)
class Pen:
    """Draws in a figure's own coordinates."""

    canvas: Picture
    origin: Point
    scale: Point
    tilt: float = 0.0  # forwards about the origin, in radians

    def line(self, colour: Colour, width: float, *points: Point) -> None:
        thickness = max(1, round(width * abs(self.scale[1])))
        cv2.polylines(self.canvas, [self._fixed(points)], False, colour, thickness, shift=_SHIFT)

    def fill(self, colour: Colour, *points: Point) -> None:
        cv2.fillPoly(self.canvas, [self._fixed(points)], colour, shift=_SHIFT)

    def block(self, colour: Colour, left: float, low: float, right: float, high: float) -> None:
        self.fill(colour, (left, low), (right, low), (right, high), (left, high))

    def oval(self, colour: Colour, centre: Point, across: float, up: float) -> None:
        axes = 2 * abs(across * self.scale[0]), 2 * abs(up * self.scale[1])
        cv2.ellipse(
            self.canvas, (self._place(centre), axes, math.degrees(self.tilt)), colour, cv2.FILLED
        )

    def _place(self, point: Point) -> Point:
        x, y = point
        if self.tilt:
            sine, cosine = math.sin(self.tilt), math.cos(self.tilt)
            x, y = x * cosine + y * sine, y * cosine - x * sine
        return self.origin[0] + x * self.scale[0], self.origin[1] + y * self.scale[1]

    def _fixed(self, points: tuple[Point, ...]) -> Array:
        placed = map(self._place, points)
        return np.array([(int(x * 2**_SHIFT), int(y * 2**_SHIFT)) for x, y in placed], np.int32)


class Figure(Protocol):
    @property
    def height(self) -> float:
        """In the scene's units."""

    @property
    def reach(self) -> float:
        """How far it usually extends to either side, in heights."""

    def draw(self, pen: Pen, pose: Pose) -> None: ...


def paint(picture: Picture, figure: Figure, pose: Pose) -> None:
    """Draw a figure and its shadow, on an enlarged patch so that it moves by parts of a pixel."""
    rows, columns = picture.shape[:2]
    x, y = pose.x * columns / WIDTH, pose.y * rows / HEIGHT
    wide, tall = figure.height * columns / WIDTH, figure.height * rows / HEIGHT
    side, headroom = (figure.reach + 0.3) * wide, 9 * rows / HEIGHT
    left, right = max(0, int(x - side)), min(columns, int(x + side) + 2)
    top, bottom = max(0, int(y - tall - headroom)), min(rows, int(y + 0.12 * tall) + 2)
    if left >= right or top >= bottom:
        return
    fine = min(12, math.ceil(160 / tall))
    patch = picture[top:bottom, left:right]
    canvas = cv2.resize(patch, None, fx=fine, fy=1, interpolation=cv2.INTER_NEAREST).repeat(fine, 0)
    origin = (x - left) * fine, (y - top) * fine
    scale = pose.facing * wide * fine, -tall * fine
    shaded = canvas.copy()
    Pen(shaded, origin, scale).oval(
        (20, 20, 36), (0.06 * pose.facing, 0), figure.reach + 0.04, 0.05
    )
    ground = np.s_[min(max(0, int(origin[1] - 0.06 * tall * fine) - 2), len(canvas) - 1) :]
    cv2.addWeighted(canvas[ground], 0.75, shaded[ground], 0.25, 0, dst=canvas[ground])
    figure.draw(Pen(canvas, origin, scale), pose)
    patch[:] = cv2.resize(canvas, patch.shape[1::-1], interpolation=cv2.INTER_AREA)
