"""What an operator's marks add to a model: strange things that are to be taken as normal.

A mark suppresses a thing, not a place. Something strange is turned down only while it is where a
marked thing was, has about its size, shape and velocity, and is not much stranger on any channel.
It is followed meanwhile and judged by its last second, so that neither a moment's difference nor a
moment's likeness decides. The rest of the picture is judged as before.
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
from oddframe.predictors.sightings import Edges, Sighting, State, iou

NOTABLE = 0.7  # on the score's scale; anything calmer needs no suppressing
OUTLINE = 0.5  # a strange thing reaches as far as its cells stay above this

# How far a thing may differ from a marked one.
NEAR = 0.07  # of the picture's longer side
OTHER_SIZE = 1.3  # times
OTHER_VELOCITY = 0.3  # of the faster one's speed
STRANGER = 1.3  # times, on any channel
OTHER_HOUR = 1.5  # for what is strange because of the hour


# Differences are 1 where they are as much as is allowed.
_JUDGED_OVER_S = 1.0
_HOLDS_UP_TO = 1.4  # for a thing that was like a marked one a moment ago
_PLAINLY_OTHER = 3.0  # This much counts at once.

# The columns of a description. Lengths are in the picture's longer side. The size is of what is
# strange, and the box is the thing's own, or NaN without tracks.
_PLACE, _SIZE, _VELOCITY, _BOX = (slice(n, n + 2) for n in range(0, 8, 2))
_HOUR, _VALUES = 8, slice(9, None)
COLUMNS = 9  # and one for each channel
_SAME_BOX = 0.4  # intersection over union
_SLOW = 0.015  # a second; differences below it are the flow's noise


@dataclass(eq=False)
class Marks:
    """Descriptions, one to a row, of the events marked normal and of those marked unusual.

    Running detectors follow a `take_over`, and so keep what they have got used to.
    """

    known: tuple[Array, Array]
    # Likewise the reasons and boxes of events that tracks raised, such as someone who is down.
    decided: tuple[Sequence[tuple[str, Edges]], Sequence[tuple[str, Edges]]] = ((), ())

    def take_over(self, other: "Marks") -> None:
        self.known, self.decided = other.known, other.decided

    def to_bytes(self) -> bytes:
        """Empty where they change nothing."""
        if not (len(self.known[0]) or self.decided[0]):
            return b""
        return b"|".join([*map(np.ndarray.tobytes, self.known), repr(self.decided).encode()])

    def excuses(self, reason: str, box: Edges) -> bool:
        """Whether tracks are not to raise an event. The box is in fractions."""
        normal, unusual = (
            any(reason == theirs and iou(box, where) >= _SAME_BOX for theirs, where in marked)
            for marked in self.decided
        )
        return normal and not unusual

    def differences(self, description: Array) -> Array:
        """From the nearest of either kind."""
        nearest = [_differences(description, k).min(initial=math.inf) for k in self.known]
        return np.minimum(nearest, _PLAINLY_OTHER)


def _differences(one: Array, known: Array) -> Array:
    """In whichever respect they differ most."""
    if not len(known):
        return np.empty(0)
    speeds = np.maximum(np.hypot(*known[:, _VELOCITY].T), math.hypot(*one[_VELOCITY]))
    respects = [
        np.hypot(*(known[:, _PLACE] - one[_PLACE]).T) / NEAR,
        np.abs(np.log(known[:, _SIZE] / one[_SIZE])).max(axis=1) / math.log(OTHER_SIZE),
        # A larger box may have a passer-by in it, but a smaller one is of another thing.
        np.log(known[:, _BOX] / one[_BOX]).max(axis=1) / math.log(OTHER_SIZE),
        np.hypot(*(known[:, _VELOCITY] - one[_VELOCITY]).T) / (OTHER_VELOCITY * speeds + _SLOW),
        np.abs((known[:, _HOUR] - one[_HOUR] + 12) % 24 - 12) / OTHER_HOUR,
        np.log(one[_VALUES] / known[:, _VALUES]).max(axis=1) / math.log(STRANGER),
    ]
    return np.fmax.reduce(respects)


def of_one_event(descriptions: Array) -> Array:
    """With boxes that leave out passers-by, who are one with a thing for as long as they touch."""
    rows = descriptions.copy()
    boxed = descriptions[np.isfinite(descriptions[:, _BOX][:, 0])]
    for row in rows:
        near = np.hypot(*(boxed[:, _PLACE] - row[_PLACE]).T) < 3 * NEAR
        if near.any():
            row[_BOX] = np.minimum(row[_BOX], np.quantile(boxed[near][:, _BOX], 0.25, axis=0))
    return rows


class Spotter:
    """Follows one recording, and describes each strange thing in it."""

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
        self._things: list[Sighting] = []
        self._things_s = -math.inf

    def push(
        self, steadied: Frame | None, recent: Sequence[Observation]
    ) -> list[tuple[Observation, Array, Flags]]:
        """New descriptions, each with its observation and the cells of the grid that it covers."""
        if steadied is not None:
            self._unseen.append(steadied)
            self._hour = math.nan if steadied.hour is None else steadied.hour
        self._maps_seen = ([0] * len(recent) + self._maps_seen + [0])[-len(recent) :]
        if things := [one for one in recent[-1].sightings if one.state <= State.RESTING]:
            self._things, self._things_s = things, recent[-1].seconds
        elif recent[-1].seconds - self._things_s > 1.1:
            self._things = []
        found = []
        for position, observation in enumerate(recent):
            # Again when a predictor that lags has added its part.
            if self._maps_seen[position] < len(observation.maps):
                self._maps_seen[position] = len(observation.maps)
                found += [(observation, *seen) for seen in self._describe(observation)]
        return found

    def _describe(self, observation: Observation) -> Iterator[tuple[Array, Flags]]:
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
            box = self._box_at(cells * strangeness)
            # A channel that is below its rare value has no say.
            peaks = np.maximum(values[cells].max(axis=0), calibration.rare / STRANGER)
            hour = self._hour if (highest[self._about_the_hour] > OUTLINE).any() else math.nan
            yield np.concatenate([shape, box, [hour], peaks]).astype(np.float32), cells

    def _box_at(self, strangeness: Map) -> Array:
        """The width and height of the followed thing in which most of the strangeness lies."""
        rows, columns = (np.linspace(0, 1, cells + 1) for cells in strangeness.shape)
        best, box, weights = 0.0, np.full(2, np.nan), strangeness**2
        for x, y, width, height, *_ in self._things:
            inside = (
                np.diff(rows.clip(y, y + height)) @ weights @ np.diff(columns.clip(x, x + width))
            )
            if inside > best:
                best, box = inside, np.array([width * len(columns[1:]), height * len(rows[1:])])
        return box / max(strangeness.shape) + 0.01  # since a pixel more or less is chance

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


@dataclass
class _Followed:
    seconds: float
    cells: Flags
    differences: list[tuple[float, Array]]  # each with its seconds
    marked: bool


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
        self._followed: list[_Followed] = []
        ordinary = calibration.offsets + calibration.typical[:, None, None]
        self._ordinary: dict[str, Map] = dict(
            zip(calibration.names, ordinary.astype(np.float32), strict=True)
        )

    def __call__(self, steadied: Frame | None, recent: Sequence[Observation]) -> None:
        if not len(self._marks.known[0]):
            return
        for observation, description, cells in self._spotter.push(steadied, recent):
            if self._is_marked(observation.seconds, description, cells):
                maps = observation.maps
                for name in self._ordinary.keys() & maps.keys():
                    # A new array, since a still frame shares its maps with the one before.
                    calm = np.minimum(maps[name], self._ordinary[name])
                    maps[name] = np.where(cells, calm, maps[name])

    def _is_marked(self, seconds: float, description: Array, cells: Flags) -> bool:
        """What is like events with both marks is not: a miss is the worse mistake."""
        since = seconds - _JUDGED_OVER_S
        self._followed = [one for one in self._followed if one.seconds > since]
        touched = (one for one in reversed(self._followed) if (one.cells & cells).any())
        before = next(touched, None)
        now = self._marks.differences(description)
        differences = [pair for pair in (before.differences if before else ()) if pair[0] > since]
        differences.append((seconds, now))
        normal, unusual = np.median([each for _, each in differences], axis=0)
        allowed = _HOLDS_UP_TO if before and before.marked else 1
        marked = bool(normal <= allowed and unusual > 1 and now[0] < _PLAINLY_OTHER)
        self._followed.append(_Followed(seconds, cells, differences, marked))
        return marked
