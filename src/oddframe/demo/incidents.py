"""Unusual moments, each with its true span and box."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from oddframe.demo.actors import (
    LOWER_LANE,
    OFFSTAGE,
    UPPER_LANE,
    WALK,
    Actor,
    coming_from,
    towards,
)
from oddframe.demo.backdrop import HEIGHT, WIDTH
from oddframe.demo.figures import Bag, Car, Cart, Coat, Faller, Person
from oddframe.errors import UsageError

_RUN = 3 * WALK
_LAWN = 205.0
# A walker who starts from here shows in the very next frame, so spans begin on time.
_LEFT, _RIGHT = -8.0, WIDTH + 8.0


@dataclass(frozen=True)
class _Staging:
    end_s: float
    subjects: list[Actor]  # what the true box holds
    extras: list[Actor] = field(default_factory=list)


@dataclass(frozen=True)
class Incident:
    """It begins at `start_s`; whoever it needs has walked in by then like anyone else.

    Nobody vanishes after `duration_s`: a runner slows to a walk, someone going the wrong way
    turns round, a bag is fetched, someone who fell gets up. Whoever has left the picture by then
    has ended it sooner. A cart and a scattering crowd take their own time, and a car parks within
    `duration_s` and stays for good. `span` has the outcome.
    """

    kind: str
    start_s: float
    duration_s: float

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise UsageError(f"There is no incident {self.kind!r}; choose from {', '.join(KINDS)}.")
        if not self.duration_s > 0:
            raise UsageError("An incident needs a duration above zero.")

    @property
    def span(self) -> tuple[float, float]:
        """The seconds between which the scene is unusual. A parked car's end is infinite."""
        return self.start_s, self._staging.end_s

    @property
    def actors(self) -> list[Actor]:
        return self._staging.subjects + self._staging.extras

    def box(
        self, seconds: float, size: tuple[int, int] = (WIDTH, HEIGHT)
    ) -> tuple[int, int, int, int] | None:
        """(x, y, width, height) in a picture of `size`; None while nothing unusual is in view."""
        if not self.start_s <= seconds < self._staging.end_s:
            return None
        corners = []
        for actor in self._staging.subjects:
            if pose := actor.pose(seconds):
                side, tall = actor.figure.reach * actor.figure.height, actor.figure.height
                corners += [(pose.x - side, pose.y - tall), (pose.x + side, pose.y)]
        if not corners:
            return None
        pixels = np.clip(np.divide(corners, (WIDTH, HEIGHT)), 0, 1) * size
        left, top = (round(edge) for edge in pixels.min(axis=0))
        right, bottom = (round(edge) for edge in pixels.max(axis=0))
        return (left, top, right - left, bottom - top) if right > left and bottom > top else None

    @cached_property
    def _staging(self) -> _Staging:
        # Not the scene's seed, so that the truth follows from the incident alone.
        rng = np.random.default_rng(abs(round(self.start_s * 1000)))
        return _STAGE[self.kind](self.start_s, self.duration_s, rng)


def _runner(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    start = (start_s, _LEFT, UPPER_LANE)
    tired = towards(start, min(_RIGHT, _LEFT + _RUN * duration_s), _RUN)
    route = (start, tired, towards(tired, WIDTH + OFFSTAGE, WALK))
    return _Staging(tired[0], [Actor(Person.anyone(rng), route)])


def _wrong_way(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    start = (start_s, _LEFT, LOWER_LANE)
    x = _LEFT + WALK * duration_s
    turn = towards(start, min(_RIGHT, x), WALK)
    route = (start, turn, towards(turn, -OFFSTAGE if x < _RIGHT else WIDTH + OFFSTAGE, WALK))
    return _Staging(turn[0], [Actor(Person.anyone(rng), route)])


def _on_the_lawn(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    """Across the lawn, or off the bottom of the picture where time is too short for that."""
    start = (start_s, _LEFT, _LAWN)
    person, way = Person.anyone(rng), WALK * duration_s
    if way >= _RIGHT - _LEFT:
        route = [start, towards(start, _RIGHT, WALK)]
    else:
        drop = HEIGHT + person.height - _LAWN
        turn = towards(start, _LEFT + max(WALK, way - drop * math.sqrt(2)), WALK)
        route = [start, turn, towards(turn, turn[1] + drop, WALK, _LAWN + drop)]
    return _Staging(route[-1][0], [Actor(person, tuple(route))])


def _cart(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    cart = Cart()
    side = cart.reach * cart.height
    start = (start_s, WIDTH + side, LOWER_LANE + 9)
    end = towards(start, -side, WALK)
    return _Staging(end[0], [Actor(cart, (start, end))])


def _bag(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    x, y = rng.uniform(130, 250), UPPER_LANE + 10
    down, up = (start_s, x, y), (start_s + duration_s, x, y)
    owner, finder = (
        (coming_from(-OFFSTAGE, moment), towards(moment, WIDTH + OFFSTAGE, WALK))
        for moment in (down, up)
    )
    bag = Actor(Bag(), tuple((t, x, y + 0.1) for t, x, y in (owner[0], down, up, finder[1])))
    return _Staging(up[0], [bag], [Actor(Person.anyone(rng), route) for route in (owner, finder)])


def _loiterer(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    x, y = rng.uniform(130, 250), LOWER_LANE + 7
    stop, go = (start_s, x, y), (start_s + duration_s, x, y)
    route = (coming_from(WIDTH + OFFSTAGE, stop), stop, go, towards(go, -OFFSTAGE, WALK))
    return _Staging(go[0], [Actor(Person.anyone(rng), route)])


def _fall(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    x, y = rng.uniform(130, 250), LOWER_LANE + 9
    down, up = (start_s, x, y), (start_s + duration_s, x, y)
    route = (coming_from(WIDTH + 2 * OFFSTAGE, down), down, up, towards(up, -2 * OFFSTAGE, WALK))
    return _Staging(up[0], [Actor(Faller(Person.anyone(rng), down[0], up[0]), route)])


def _scatter(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    left, right, below = -OFFSTAGE, WIDTH + OFFSTAGE, HEIGHT + 46
    exits = [(left, 70), (left, 130), (left, 205), (50, below), (150, below)]
    exits += [(WIDTH - x, y) for x, y in reversed(exits)]
    crowd = []
    for n, (exit_x, exit_y) in enumerate(exits):
        lane, entry = (UPPER_LANE, left) if n % 2 else (LOWER_LANE, right)
        fright = (start_s, 110 + 18 * n + rng.uniform(-6, 6), lane + rng.uniform(-7, 7))
        away = towards(fright, exit_x, _RUN * rng.uniform(0.75, 1), exit_y)
        crowd.append(Actor(Person.anyone(rng), (coming_from(entry, fright), fright, away)))
    return _Staging(max(actor.leaves_s for actor in crowd), crowd)


def _close_up(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    coat = Coat()
    side, y, end_s = coat.reach * coat.height, HEIGHT + 16, start_s + duration_s
    return _Staging(end_s, [Actor(coat, ((start_s, -side, y), (end_s, WIDTH + side, y)))])


def _parked_car(start_s: float, duration_s: float, rng: np.random.Generator) -> _Staging:
    car = Car()
    y, drive_s = UPPER_LANE - 18, min(duration_s, 6.0)
    route = (
        (start_s, -car.reach * car.height, y),
        (start_s + 0.7 * drive_s, 200.0, y),
        (start_s + drive_s, 240.0, y),
        (math.inf, 240.0, y),
    )
    return _Staging(math.inf, [Actor(car, route)])


_STAGE: dict[str, Callable[[float, float, np.random.Generator], _Staging]] = {
    "runner": _runner,
    "wrong way": _wrong_way,
    "on the lawn": _on_the_lawn,
    "cart": _cart,
    "bag": _bag,
    "loiterer": _loiterer,
    "fall": _fall,
    "scatter": _scatter,
    "close-up": _close_up,
    "parked car": _parked_car,
}
KINDS = tuple(_STAGE)
