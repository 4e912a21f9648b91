"""People and things, seen from the side.

Each draws itself facing right, with the ground under its middle at (0, 0) and its top at y = 1.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from oddframe.demo.backdrop import Colour, tinted
from oddframe.demo.drawing import Pen, Point, Pose

_DARK: Colour = (38, 38, 44)
_STEEL: Colour = (120, 126, 134)
_TOPS: list[Colour] = [
    (190, 62, 56),
    (52, 96, 168),
    (226, 176, 60),
    (46, 122, 110),
    (116, 78, 146),
    (62, 68, 84),
    (238, 236, 230),
    (214, 116, 62),
]
_TROUSERS: list[Colour] = [(48, 62, 98), (50, 50, 56), (104, 84, 62), (76, 100, 134)]
_SKINS: list[Colour] = [(238, 196, 164), (208, 156, 118), (156, 106, 74), (108, 72, 52)]
_HAIR: list[Colour] = [(40, 32, 28), (92, 60, 36), (176, 132, 70), (130, 128, 128)]


def _swing(start: Point, angle: float, length: float) -> Point:
    """The end of a limb, at an angle forward from hanging straight down."""
    return start[0] + length * math.sin(angle), start[1] - length * math.cos(angle)


@dataclass(frozen=True)
class Person:
    height: float
    top: Colour
    trousers: Colour
    skin: Colour
    hair: Colour
    build: float = 1.0
    stripes: int = 0
    backpack: bool = False

    @classmethod
    def anyone(cls, rng: np.random.Generator) -> "Person":
        top, trousers, skin, hair = (
            choices[rng.integers(len(choices))] for choices in (_TOPS, _TROUSERS, _SKINS, _HAIR)
        )
        build, stripes = rng.uniform(0.9, 1.15), int(rng.choice([0, 0, 1, 3]))
        return cls(
            rng.uniform(37, 44), top, trousers, skin, hair, build, stripes, rng.random() < 0.2
        )

    @property
    def reach(self) -> float:
        return 0.2

    def draw(self, pen: Pen, pose: Pose) -> None:
        running = pose.speed > 55
        stride, lean, bend = (0.8, 0.09, 1.5) if running else (0.42, 0.015, 0.3)
        phase = 2 * math.pi * pose.travelled / (self.height * (1.5 if running else 0.8))
        if not pose.speed:
            # Nobody stands quite still: weight shifts, and a hand comes up now and then.
            stride, phase = 0.12, 0.9 * pose.seconds
            lean = 0.03 * math.sin(1.7 * pose.seconds)
            bend = 0.3 + 1.8 * max(0.0, math.sin(1.3 * pose.seconds)) ** 2
        hip = (0.0, 0.5 - 0.04 * stride * math.sin(phase) ** 2)
        shoulder = (lean, hip[1] + 0.26)
        self._arm(pen, shoulder, stride * math.sin(phase), bend, 0.75)
        self._leg(pen, hip, phase + math.pi, stride, 0.75)
        self._leg(pen, hip, phase, stride, 1.0)
        self._body(pen, hip, shoulder)
        self._arm(pen, shoulder, -stride * math.sin(phase), bend, 0.85)

    def _leg(self, pen: Pen, hip: Point, phase: float, stride: float, light: float) -> None:
        thigh = stride * math.sin(phase)
        knee = _swing(hip, thigh, 0.24)
        ankle = _swing(knee, thigh - 1.9 * stride * max(0.0, math.cos(phase + 0.6)), 0.23)
        pen.line(tinted(self.trousers, light), 0.085 * self.build, hip, knee, ankle)
        pen.line(_DARK, 0.05, ankle, (ankle[0] + 0.06, ankle[1] - 0.01))

    def _arm(self, pen: Pen, shoulder: Point, angle: float, bend: float, light: float) -> None:
        elbow = _swing(shoulder, angle, 0.15)
        wrist = _swing(elbow, angle + bend, 0.12)
        pen.line(tinted(self.top, light), 0.06, shoulder, elbow, wrist)
        pen.oval(self.skin, _swing(wrist, angle + bend, 0.03), 0.03, 0.03)

    def _body(self, pen: Pen, hip: Point, shoulder: Point) -> None:
        half = 0.08 * self.build
        x, y = shoulder
        if self.backpack:
            pen.line(tinted(self.trousers, 1.2), 0.11, (x - 0.11, y - 0.02), (-0.11, y - 0.14))
        pen.line(tinted(self.skin, 0.85), 0.06, shoulder, (1.2 * x, y + 0.12))
        pen.fill(self.top, (-half, hip[1]), (half, hip[1]), (x + half, y), (x - half, y))
        pen.oval(self.top, shoulder, half, 0.065)
        for stripe in range(self.stripes):
            share = (stripe + 0.5) / self.stripes
            middle, low, band = x * share, hip[1] + 0.26 * share, 0.1 / (self.stripes + 1)
            pen.block(tinted(self.top, 0.62), middle - half, low, middle + half, low + band)
        pen.oval(self.hair, (1.4 * x - 0.005, y + 0.17), 0.07, 0.072)
        pen.oval(self.skin, (1.4 * x + 0.022, y + 0.145), 0.052, 0.058)


@dataclass(frozen=True)
class Faller:
    """Someone who falls forwards at `down_s`, lies still, and is upright again at `up_s`."""

    person: Person
    down_s: float
    up_s: float
    reach: float = 0.55

    @property
    def height(self) -> float:
        return self.person.height

    def draw(self, pen: Pen, pose: Pose) -> None:
        down = min(1.0, max(0.0, min(pose.seconds - self.down_s, (self.up_s - pose.seconds) / 1.5)))
        if down:
            x, y = pen.origin
            feet = x - 0.5 * down * pen.scale[0], y + 0.08 * down * pen.scale[1]
            pen = replace(pen, origin=feet, tilt=down * math.pi / 2)
            pose = replace(pose, speed=0.0, seconds=1.0)
        self.person.draw(pen, pose)


@dataclass(frozen=True)
class Coat:
    """Someone so near the lens that only a checked coat, a sleeve and a collar are in view."""

    height: float = 270
    reach: float = 0.56

    def draw(self, pen: Pen, pose: Pose) -> None:
        cloth, rise = (132, 58, 52), 0.02 * math.sin(pose.travelled / 45)
        pen.block((208, 156, 118), -0.12, 0.8, 0.16, 1.05)
        pen.fill(cloth, (-0.56, 0), (0.56, 0), (0.5, 0.74 + rise), (0, 0.92), (-0.5, 0.78 + rise))
        for n in range(-4, 5):
            pen.line(tinted(cloth, 0.6), 0.025, (n * 0.12, 0), (n * 0.11, 0.74 + rise))
            level = 0.38 + n * 0.085 + rise
            pen.line((186, 140, 104), 0.008, (-0.5, level), (0.5, level))
        pen.line((58, 54, 60), 0.09, (-0.18, 0.87 + rise), (0.22, 0.83 + rise))
        pen.line(tinted(cloth, 0.8), 0.26, (-0.04, 0.6 + rise), (8 * rise, 0))


@dataclass(frozen=True)
class Bag:
    height: float = 12
    reach: float = 0.7

    def draw(self, pen: Pen, pose: Pose) -> None:
        if pose.speed:  # carried, at hand height
            pen = replace(pen, origin=(pen.origin[0], pen.origin[1] + 0.6 * pen.scale[1]))
        pen.line(_DARK, 0.1, (-0.3, 0.7), (-0.2, 0.97), (0.2, 0.97), (0.3, 0.7))
        pen.fill((34, 72, 128), (-0.7, 0), (0.7, 0), (0.62, 0.72), (-0.62, 0.72))
        pen.block((226, 176, 60), -0.65, 0.3, 0.65, 0.42)


def _wheel(pen: Pen, x: float, radius: float, rolled: float) -> None:
    hub = (x, radius)
    pen.oval(_DARK, hub, radius, radius)
    pen.oval((196, 198, 202), hub, radius * 0.58, radius * 0.58)
    turn = -rolled / radius
    pen.line(_STEEL, radius / 4, _swing(hub, turn, radius / 2), _swing(hub, turn, -radius / 2))


@dataclass(frozen=True)
class Cart:
    """A caretaker's buggy with a canopy and a load of crates."""

    height: float = 42
    reach: float = 0.8

    def draw(self, pen: Pen, pose: Pose) -> None:
        pen.line(_DARK, 0.035, (-0.12, 0.4), (-0.12, 0.94), (0.5, 0.94), (0.64, 0.4))
        pen.line((242, 240, 232), 0.08, (-0.2, 0.96), (0.58, 0.96))
        pen.line((52, 96, 168), 0.17, (0.1, 0.44), (0.1, 0.62))
        pen.line((42, 78, 140), 0.06, (0.1, 0.63), (0.38, 0.55))
        pen.oval(_SKINS[1], (0.12, 0.79), 0.07, 0.075)
        for left, low in ((-0.76, 0.42), (-0.47, 0.42), (-0.62, 0.62)):
            pen.block((122, 88, 52), left, low, left + 0.27, low + 0.2)
            pen.block((196, 152, 96), left + 0.03, low + 0.03, left + 0.24, low + 0.17)
        pen.fill((240, 150, 30), (-0.8, 0.14), (0.8, 0.14), (0.74, 0.46), (-0.8, 0.42))
        pen.block(_DARK, -0.8, 0.29, 0.76, 0.33)
        for x in (-0.48, 0.5):
            _wheel(pen, x, 0.15, pose.travelled / self.height)


@dataclass(frozen=True)
class Car:
    height: float = 35
    reach: float = 1.4

    def draw(self, pen: Pen, pose: Pose) -> None:
        body, glass = (44, 104, 176), (176, 206, 222)
        pen.fill(body, (-1.25, 0.55), (-0.9, 1), (0.3, 1), (0.8, 0.58))
        pen.fill(body, (-1.4, 0.16), (1.4, 0.16), (1.36, 0.5), (0.8, 0.62), (-1.36, 0.62))
        pen.fill(glass, (-1.05, 0.64), (-0.84, 0.92), (-0.32, 0.92), (-0.32, 0.64))
        pen.fill(glass, (-0.24, 0.64), (-0.24, 0.92), (0.27, 0.92), (0.6, 0.64))
        pen.line(tinted(body, 0.6), 0.02, (-0.28, 0.62), (-0.28, 0.2), (0.62, 0.2), (0.66, 0.6))
        pen.block((250, 240, 190), 1.22, 0.38, 1.37, 0.48)
        pen.block((200, 44, 40), -1.39, 0.42, -1.28, 0.54)
        for x in (-0.85, 0.92):
            _wheel(pen, x, 0.22, pose.travelled / self.height)
