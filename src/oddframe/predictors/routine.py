"""Movement that goes on for seconds at places where, in this light or at this hour, it seldom does.

Walking through a room is ordinary by lamplight and not under infrared, and sitting at the desk is
ordinary at ten and not at three. Neither is fast, or looks new, in any one frame.
"""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Array, Flags, Map, Picture, same_objects
from oddframe.footage.frame import Frame
from oddframe.predictors.base import Channel
from oddframe.predictors.imaging import resized

CELL = 4  # points of the flow
STIRRED = 0.1  # the share of a cell that must move within a second
WHOLE_PICTURE = 0.6  # of the cells; what stirs more is the light or the camera
LIGHT_SIZE = (8, 4)
CHANCE = 0.2  # An hour's few samples make a place seem this much rarer by chance.
OVER_S = 12
ENDS_AFTER_S = 3

CHANNELS = {
    name: Channel(name, reason, floor=0.4, power=8, late_s=OVER_S, needs_view=True, optional=True)
    for name, reason in [
        ("routine", "activity where there is seldom any in this light"),
        ("hour", "unusual at this hour"),
    ]
}


def cells_of(points: tuple[int, int]) -> tuple[int, int]:
    return math.ceil(points[0] / CELL), math.ceil(points[1] / CELL)


class Second(NamedTuple):
    stirred: Flags  # (rows, columns) of cells
    light: Array  # the log brightness of a few large areas
    hour: int | None


class Seconds:
    """Sums up the movement of each whole second of a recording."""

    def __init__(self, points: tuple[int, int]) -> None:
        self._cells = cells_of(points)
        self._moved = np.zeros(points[::-1], np.float32)
        self._second: int | None = None
        self._unstirred, self._any_moved = np.zeros(self._cells[::-1], bool), False
        self._light: tuple[Picture, Array] | None = None  # and the picture that it is of

    def push(self, frame: Frame, moving: Map | None) -> Second | None:
        """The second before this frame's, if the frame is the first of its own."""
        ended = None
        if frame.second != self._second:
            stirred = self._unstirred
            if self._any_moved:
                stirred = resized(self._moved, self._cells) > STIRRED
                stirred &= self._second == frame.second - 1 and stirred.mean() <= WHOLE_PICTURE
                self._moved[:] = 0
            if self._light is None or self._light[0] is not frame.picture:
                areas = resized(frame.grey, LIGHT_SIZE).ravel()
                self._light = frame.picture, np.log(areas + np.float32(16))
            hour = None if frame.hour is None else int(frame.hour) % 24
            ended = Second(stirred, self._light[1], hour)
            self._second, self._any_moved = frame.second, False
        if moving is not None:
            self._any_moved = True
            np.maximum(self._moved, moving, out=self._moved)
        return ended


class Routine:
    """`maps` has the channels that the model learned enough for, and changes once a second."""

    def __init__(self, points: tuple[int, int], arrays: Mapping[str, Array]) -> None:
        self._seconds = Seconds(points)
        self._lights, self._odd_in_light = arrays["lights"], arrays["odd_in_light"]
        self._odd_at_hour = arrays.get("odd_at_hour")
        self._recent: dict[str, deque[tuple[int, float, Map]]] = {n: deque() for n in CHANNELS}
        self._nothing = np.zeros_like(self._odd_in_light[0])
        self._stirred_at = -math.inf
        self.maps: dict[str, Map] = {}

    def push(self, frame: Frame, moving: Map | None) -> None:
        ended = self._seconds.push(frame, moving)
        if ended is None:
            return
        timed = self._odd_at_hour is not None and ended.hour is not None
        if ended.stirred.any():
            self._stirred_at = frame.second
        elif frame.second - self._stirred_at >= ENDS_AFTER_S:
            nothing = dict.fromkeys(CHANNELS if timed else ["routine"], self._nothing)
            if not same_objects([*nothing.values()], [*self.maps.values()]):
                self.maps = nothing
            return
        light = np.square(self._lights - ended.light).sum(axis=1).argmin()
        odd = {"routine": self._odd_in_light[light]}
        if self._odd_at_hour is not None and ended.hour is not None:
            # The hour is blamed only for what would be ordinary at another time.
            rarer = self._odd_at_hour[ended.hour] - odd["routine"]
            odd["hour"] = np.maximum(rarer - CHANCE, 0) / (1 - CHANCE)
        self.maps = {
            name: self._sustained(self._recent[name], frame.second, ended.stirred * rarity)
            for name, rarity in odd.items()
        }

    def _sustained(self, recent: deque[tuple[int, float, Map]], second: int, odd: Map) -> Map:
        """1 is six cells in which nothing ever moved, stirring all the time."""
        recent.append((second, math.log1p(float(odd.sum())) / 2, odd))
        while recent[0][0] <= second - OVER_S:
            recent.popleft()
        latest = [entry for entry in recent if entry[0] > second - ENDS_AFTER_S]
        # The mean alone would hold an event open for long after the last movement.
        value = min(sum(entry[1] for entry in recent) / OVER_S, 2 * max(e[1] for e in latest))
        if not value:
            return self._nothing
        where = np.sum([entry[2] for entry in latest], axis=0)
        return where * np.float32(value / max(float(where.max()), 1e-6))
