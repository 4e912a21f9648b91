"""Counting the seconds in which each place stirs, in each light and at each hour."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from oddframe.arrays import Array, Map
from oddframe.footage.frame import Frame
from oddframe.learning.segments import Segment
from oddframe.predictors.imaging import blurred, rarity
from oddframe.predictors.routine import LIGHT_SIZE, Seconds, cells_of

LEAST_SECONDS = 1200  # Less footage cannot say that something is seldom.
COMMON, RARE = 5e-3, 5e-5  # shares of the seconds
OTHER_LIGHT = 0.1  # root mean square, in log brightness
LIGHTS = 4  # such as daylight, dusk, lamps and infrared
LIGHTS_NOTED = 128
# Until an hour has this many days and seconds, getting up two hours early is still ordinary.
DAYS_TO_KNOW_AN_HOUR, SECONDS_TO_KNOW_AN_HOUR = 5, 1500

_LIGHT = LIGHT_SIZE[0] * LIGHT_SIZE[1]


class RoutineCounts:
    """A tally is a row of sums: its seconds, their light, and those in which each cell stirred."""

    def __init__(self, points: tuple[int, int], earlier: Mapping[str, Array]) -> None:
        self._seconds = Seconds(points)
        self._shape = cells_of(points)[::-1]
        width = 1 + _LIGHT + self._shape[0] * self._shape[1]
        self._by_light = earlier.get("light_tallies", np.zeros((0, width))).copy()
        self._by_hour = earlier.get("hour_tallies", np.zeros((24, width))).copy()
        self._days: set[tuple[int, date]] = {
            (hour, date.fromordinal(day)) for hour, day in earlier.get("hour_days", ())
        }

    def observe(self, segment: Segment, frame: Frame, moving: Map | None) -> None:
        ended = self._seconds.push(frame, moving)
        if ended is None:
            return
        tally = np.concatenate([[1], ended.light, ended.stirred.ravel()])
        distances = np.square(_lights(self._by_light) - ended.light).mean(axis=1)
        if distances.min(initial=np.inf) < OTHER_LIGHT**2:
            self._by_light[distances.argmin()] += tally
        else:
            self._by_light = np.vstack([self._by_light, tally])
            if len(self._by_light) > LIGHTS_NOTED:
                self._by_light = _merged(self._by_light, LIGHTS_NOTED // 2)
        if ended.hour is not None and (clock := segment.recording.clock(frame.seconds)):
            self._by_hour[ended.hour] += tally
            self._days.add((ended.hour, clock.date()))

    def arrays(self) -> dict[str, Array]:
        days = np.array(sorted((hour, day.toordinal()) for hour, day in self._days), int)
        arrays = {"light_tallies": self._by_light, "hour_tallies": self._by_hour, "hour_days": days}
        if self._by_light[:, 0].sum() < LEAST_SECONDS:
            return arrays
        lights = _merged(self._by_light, LIGHTS)
        arrays |= {"lights": _lights(lights), "odd_in_light": self._odd(lights)}
        seen = np.bincount([hour for hour, _ in self._days], minlength=24)
        well = (seen >= DAYS_TO_KNOW_AN_HOUR) & (self._by_hour[:, 0] >= SECONDS_TO_KNOW_AN_HOUR)
        reach = 1 if well.mean() > 0.5 else 2
        near = (np.arange(24)[:, None] + np.arange(-reach, reach + 1)) % 24
        # One day says nothing about what an hour is usually like.
        known = seen[near].max(axis=1) >= 2
        if known.any():
            arrays["odd_at_hour"] = self._odd(self._by_hour[near].sum(axis=1) * known[:, None])
        return arrays

    def _odd(self, tallies: Array) -> Array:
        """0 where a cell stirs often, up to 1 where it never did in hours of footage."""
        stirred = tallies[:, 1 + _LIGHT :].reshape(-1, *self._shape)
        near = np.array([blurred(counts, 0.5) for counts in stirred])
        return rarity((near + 0.5) / (tallies[:, 0, None, None] + 1), COMMON, RARE)


def _lights(tallies: Array) -> Array:
    return tallies[:, 1 : 1 + _LIGHT] / tallies[:, :1]


def _merged(tallies: Array, count: int) -> Array:
    """Ward's method: each time, the two whose joining blurs the light of the fewest seconds."""
    while len(tallies) > count:
        lights, seconds = _lights(tallies), tallies[:, 0]
        norms = np.square(lights).sum(axis=1)
        costs = (norms[:, None] + norms - 2 * lights @ lights.T) / (
            1 / seconds[:, None] + 1 / seconds
        )
        np.fill_diagonal(costs, np.inf)
        pair = list(np.unravel_index(costs.argmin(), costs.shape))
        tallies = np.vstack([np.delete(tallies, pair, axis=0), tallies[pair].sum(axis=0)])
    return tallies
