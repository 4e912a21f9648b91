"""Figures on their way through the scene, and the ordinary passers-by."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oddframe.demo.backdrop import WIDTH
from oddframe.demo.drawing import Figure, Pose
from oddframe.demo.figures import Bag, Person

# Where feet fall. The upper lane is walked left to right, the lower one right to left.
UPPER_LANE, LOWER_LANE = 104.0, 141.0
WALK = 30.0  # units a second: 1.3 m/s for people of this height
OFFSTAGE = 18.0  # beyond the edge by this much, a walker and the shadow are out of sight

Waypoint = tuple[float, float, float]  # seconds, x, y


@dataclass(frozen=True)
class Actor:
    """It moves steadily from each waypoint to the next, and is absent before and after."""

    figure: Figure
    route: tuple[Waypoint, ...]

    @property
    def enters_s(self) -> float:
        return self.route[0][0]

    @property
    def leaves_s(self) -> float:
        return self.route[-1][0]

    def pose(self, seconds: float) -> Pose | None:
        travelled, facing = 0.0, 1
        for (t0, x0, y0), (t1, x1, y1) in pairwise(self.route):
            length = math.hypot(x1 - x0, y1 - y0)
            if x1 != x0:
                facing = 1 if x1 > x0 else -1
            if t0 <= seconds < t1:
                share = (seconds - t0) / (t1 - t0)
                x, y = x0 + share * (x1 - x0), y0 + share * (y1 - y0)
                return Pose(x, y, facing, length / (t1 - t0), travelled + share * length, seconds)
            travelled += length
        return None


def towards(start: Waypoint, x: float, speed: float, y: float | None = None) -> Waypoint:
    """The waypoint that is reached by going on from `start` at a speed."""
    y = start[2] if y is None else y
    return start[0] + math.hypot(x - start[1], y - start[2]) / speed, x, y


def coming_from(x: float, end: Waypoint, speed: float = WALK) -> Waypoint:
    """The waypoint to set out from, in order to reach `end` on time."""
    return end[0] - abs(end[1] - x) / speed, x, end[2]


def passers_by(lane: float, in_view: float, seed: int) -> Iterator[Actor]:
    """A lane's walkers without end, in order of entry, from early enough to fill it at second 0."""
    rng = np.random.default_rng([seed, int(lane)])
    entry, way_out = -OFFSTAGE, WIDTH + OFFSTAGE
    if lane == LOWER_LANE:
        entry, way_out = way_out, entry
    crossing_s = WIDTH / WALK
    seconds = -2 * crossing_s
    while in_view > 0:
        seconds += rng.uniform(0.3, 1.7) * crossing_s / in_view
        first_y, last_y = lane + rng.uniform(-7, 7, 2)
        start = (seconds, entry, first_y)
        end = towards(start, way_out, WALK * rng.uniform(0.8, 1.2), last_y)
        yield Actor(Person.anyone(rng), (start, end))
        if rng.random() < 0.15:  # so that a bag is unusual only once it is left
            yield Actor(Bag(), tuple((t, x, y + 0.1) for t, x, y in (start, end)))
