"""What an operator's marks add to a model: strange things that are to be taken as normal.

A mark suppresses a thing, not a place. Something strange is turned down only while it is where a
marked thing was, has about its size and velocity, and is not much stranger on any channel. The
rest of the picture, and anything else at that place, is judged as before.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Map
from oddframe.detection.calibration import Calibration, blend
from oddframe.detection.observer import Observation
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel
from oddframe.predictors.flow import Flow
from oddframe.predictors.motion import MOVING

NOTABLE = 0.7  # on the score's scale; anything calmer needs no suppressing
OUTLINE = 0.5  # a strange thing reaches as far as its cells stay above this

# How far a thing may differ from a marked one.
NEAR = 0.07  # of the picture's longer side
OTHER_SIZE = 1.3  # times
OTHER_VELOCITY = 0.3  # of the faster one's speed
STRANGER = 1.3  # times, on any channel
OTHER_HOUR = 1.5  # for what is strange because of the hour

# The columns of a sighting. Lengths are in the picture's longer side.
_PLACE, _SIZE, _VELOCITY, _HOUR, _VALUES = slice(0, 2), slice(2, 4), slice(4, 6), 6, slice(7, None)
_SLOW = 0.015  # a second; differences below it are the flow's noise


@dataclass(eq=False)
class Marks:
    """Sightings, one to a row, of the events marked normal and of those marked unusual.

    Running detectors follow a change of `known`, and so keep what they have got used to.
    """

    known: tuple[Array, Array]

    def suppresses(self, sighting: Array) -> bool:
        """What is like events with both marks is not suppressed: a miss is the worse mistake."""
        normal, unusual = (_differences(sighting, k).min(initial=math.inf) for k in self.known)
        return bool(normal <= 1 < unusual)


def _differences(sighting: Array, known: Array) -> Array:
    """1 is as much as is allowed, in whichever respect they differ most."""
    if not len(known):
        return np.empty(0)
    speeds = np.maximum(np.hypot(*known[:, _VELOCITY].T), math.hypot(*sighting[_VELOCITY]))
    respects = [
        np.hypot(*(known[:, _PLACE] - sighting[_PLACE]).T) / NEAR,
        np.abs(np.log(known[:, _SIZE] / sighting[_SIZE])).max(axis=1) / math.log(OTHER_SIZE),
        np.hypot(*(known[:, _VELOCITY] - sighting[_VELOCITY]).T)
        / (OTHER_VELOCITY * speeds + _SLOW),
        np.nan_to_num(np.abs((known[:, _HOUR] - sighting[_HOUR] + 12) % 24 - 12)) / OTHER_HOUR,
        np.log(sighting[_VALUES] / known[:, _VALUES]).max(axis=1) / math.log(STRANGER),
    ]
    return np.max(respects, axis=0)


class Spotter:
    """Follows one recording, and describes each strange thing in it as a sighting."""

    def __init__(
        self,
        geometry: Geometry,
        channels: Sequence[Channel],
        calibration: Calibration,
        sensitivity: float = 1.0,
    ) -> None:
        self._geometry, self._calibration = geometry, calibration
        self._scale = sensitivity / calibration.alarm
        late = {channel.name for channel in channels if channel.late_s}
        self._about_what_stays = [name in late for name in calibration.names]
        self._about_the_hour = np.array([name == "hour" for name in calibration.names])
        self._hour = math.nan
        self._flow = Flow(geometry)
        self._unseen: deque[Frame] = deque(maxlen=4)  # by the flow, which runs only on demand
        self._velocity: Array | None = None
        self._maps_seen: list[int] = []

    def push(
        self, steadied: Frame | None, recent: Sequence[Observation]
    ) -> list[tuple[Observation, Array, Flags]]:
        """New sightings, each with its observation and the cells of the grid that it covers."""
        if steadied is not None:
            self._unseen.append(steadied)
            self._hour = math.nan if steadied.hour is None else steadied.hour
        self._maps_seen = ([0] * len(recent) + self._maps_seen + [0])[-len(recent) :]
        found = []
        for position, observation in enumerate(recent):
            # Again when a predictor that lags has added its part.
            if self._maps_seen[position] < len(observation.maps):
                self._maps_seen[position] = len(observation.maps)
                found += [(observation, *seen) for seen in self._sightings(observation)]
        return found

    def _sightings(self, observation: Observation) -> Iterator[tuple[Array, Flags]]:
        calibration = self._calibration
        values = np.zeros_like(calibration.offsets)
        for channel, name in enumerate(calibration.names):
            if name in observation.maps:
                values[channel] = observation.maps[name] - calibration.offsets[channel]
        if blend(calibration.levels(values.max(axis=(1, 2)))) * self._scale < NOTABLE:
            return
        values = np.moveaxis(values, 0, -1)
        levels = calibration.levels(values) * self._scale
        strangeness = blend(levels)
        count, things = cv2.connectedComponents((strangeness > OUTLINE).astype(np.uint8))
        for cells in (things == number for number in range(1, count)):
            peak = strangeness[cells].max()
            if peak < NOTABLE:
                continue
            highest = levels[cells].max(axis=0)
            # What stays is the same thing whoever walks past it.
            stays = self._about_what_stays[highest.argmax()]
            shape = None if stays else self._moving_shape(cells * strangeness)
            if shape is None:
                shape = _shape(cells & (strangeness > peak / 2), np.zeros(2))
            # A channel that is below its rare value has no say.
            peaks = np.maximum(values[cells].max(axis=0), calibration.rare / STRANGER)
            hour = self._hour if (highest[self._about_the_hour] > OUTLINE).any() else math.nan
            yield np.concatenate([shape, [hour], peaks]).astype(np.float32), cells

    def _moving_shape(self, strangeness: Map) -> Array | None:
        """Of whatever moves along with the point of a thing that is both strange and fast."""
        velocity = self._latest_velocity()
        if velocity is None:
            return None
        strangeness = cv2.resize(strangeness.astype(np.float32), self._flow.size)
        speed = np.hypot(velocity[..., 0], velocity[..., 1])
        column, row = cv2.minMaxLoc(speed * strangeness**2)[3]
        if speed[row, column] < 2 * MOVING or not strangeness[row, column]:
            return None
        along = velocity @ velocity[row, column] > 0.5 * speed[row, column] ** 2
        along &= strangeness > 0  # or it would take in a passer-by who goes the same way
        parts = cv2.connectedComponents(along.view(np.uint8))[1]
        body = parts == parts[row, column]
        return _shape(body, velocity[body].mean(axis=0) / max(self._flow.size))

    def _latest_velocity(self) -> Array | None:
        if len(self._unseen) == self._unseen.maxlen:
            self._flow = Flow(self._geometry)
        while self._unseen:
            movement = self._flow.push(self._unseen.popleft())
            self._velocity = None if movement is None else movement.velocity
        return self._velocity


def _shape(body: Flags, velocity: Array) -> Array:
    points = np.argwhere(body)[:, ::-1] + 0.5
    # Of a box with the same spread, and with a margin, since a cell more or less is chance.
    size = np.sqrt(12 * points.var(axis=0) + 1) + 1
    return np.concatenate([points.mean(axis=0), size, velocity * max(body.shape)]) / max(body.shape)


class MarkFilter:
    """Turns down, in an observer's latest observations, the things that the marks suppress."""

    def __init__(
        self,
        marks: Marks,
        geometry: Geometry,
        channels: Sequence[Channel],
        calibration: Calibration,
        sensitivity: float,
    ) -> None:
        self._marks = marks
        self._spotter = Spotter(geometry, channels, calibration, sensitivity)
        ordinary = calibration.offsets + calibration.typical[:, None, None]
        self._ordinary: dict[str, Map] = dict(
            zip(calibration.names, ordinary.astype(np.float32), strict=True)
        )

    def __call__(self, steadied: Frame | None, recent: Sequence[Observation]) -> None:
        if not len(self._marks.known[0]):
            return
        for observation, sighting, cells in self._spotter.push(steadied, recent):
            if self._marks.suppresses(sighting):
                maps = observation.maps
                for name in self._ordinary.keys() & maps.keys():
                    # A new array, since a still frame shares its maps with the one before.
                    calm = np.minimum(maps[name], self._ordinary[name])
                    maps[name] = np.where(cells, calm, maps[name])
