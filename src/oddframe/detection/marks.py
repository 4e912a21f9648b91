"""What an operator's marks add to a model: strange things that are to be taken as normal.

A mark suppresses a thing, not a place. Something strange is turned down only while it is where a
marked thing was, has about its size, shape and velocity, and is not much stranger on any channel.
It is followed meanwhile and judged by its last second, so that neither a moment's difference nor a
moment's likeness decides. The rest of the picture is judged as before.

Where a detector named the marked thing, one that it finds to be of another kind is not covered.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Map
from oddframe.detection.calibration import STAYS_S, Calibration, blend
from oddframe.detection.observer import Observation
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel
from oddframe.predictors.flow import Flow
from oddframe.predictors.kinds import Kind
from oddframe.predictors.motion import MOVING
from oddframe.predictors.sightings import Edges, Sighting, State, iou

NOTABLE = 0.7  # on the score's scale; anything calmer needs no suppressing
_NEARLY = 0.95  # the alarm, since the frames of a mark are not quite the footage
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
    # For each normal description, the kinds that it covers. Without any, it covers all.
    kinds: Sequence[tuple[Kind, ...]] = ()

    def __post_init__(self) -> None:
        named = {*self.kinds} - {()}
        rows = {kinds: np.array([own == kinds for own in self.kinds]) for kinds in named}
        self._compared = self.known, rows  # as one, since another thread may take over

    def take_over(self, other: "Marks") -> None:
        self._compared = other._compared
        self.known, self.decided, self.kinds = other.known, other.decided, other.kinds

    def to_bytes(self) -> bytes:
        """Empty where they change nothing."""
        if not (len(self.known[0]) or self.decided[0]):
            return b""
        told = repr(self.decided) + (repr(self.kinds) if any(self.kinds) else "")
        return b"|".join([*map(np.ndarray.tobytes, self.known), told.encode()])

    def excuses(self, reason: str, box: Edges) -> bool:
        """Whether tracks are not to raise an event. The box is in fractions."""
        normal, unusual = (
            any(reason == theirs and iou(box, where) >= _SAME_BOX for theirs, where in marked)
            for marked in self.decided
        )
        return normal and not unusual

    def differences(self, description: Array, identity: "Identity") -> Array:
        """From the nearest with either mark. It notes whether the thing's kind could matter."""
        known, by_kinds = self._compared
        normal, unusual = (_differences(description, each) for each in known)
        identity.in_doubt = False
        for kinds, rows in by_kinds.items():
            if normal[rows].min(initial=math.inf) < _PLAINLY_OTHER and not identity.was(kinds):
                identity.in_doubt = True
                if identity.is_none_of(kinds):
                    normal[rows] = math.inf
        return np.minimum(
            [each.min(initial=math.inf) for each in (normal, unusual)], _PLAINLY_OTHER
        )


@dataclass(eq=False)
class Identity:
    """What a detector has made of a strange thing. Without one, it stays empty."""

    box: Edges = (0, 0, 0, 0)  # in heights of the picture
    seen_as: list[Kind] = field(default_factory=list)
    seen_whole: bool = False  # A cyclist who is half in the picture is a person.
    in_doubt: bool = False
    looks: int = 0
    next_look_s: float = -math.inf

    def was(self, kinds: Sequence[Kind]) -> bool:
        """Once is enough, as a detector misses far more than it makes up."""
        return any(kind in kinds for kind in self.seen_as)

    def is_none_of(self, kinds: Sequence[Kind]) -> bool:
        return self.seen_whole and not self.was(kinds)


def _differences(one: Array, known: Array) -> Array:
    """In whichever respect they differ most."""
    if not len(known):
        return np.empty(0)
    respects = [
        _apart(known[:, _PLACE], one),
        np.abs(np.log(known[:, _SIZE] / one[_SIZE])).max(axis=1) / math.log(OTHER_SIZE),
        # A larger box may have a passer-by in it, but a smaller one is of another thing.
        np.log(known[:, _BOX] / one[_BOX]).max(axis=1) / math.log(OTHER_SIZE),
        _other_velocity(known, one),
        np.abs((known[:, _HOUR] - one[_HOUR] + 12) % 24 - 12) / OTHER_HOUR,
        np.log(one[_VALUES] / known[:, _VALUES]).max(axis=1) / math.log(STRANGER),
    ]
    return np.fmax.reduce(respects)


def _apart(places: Array, one: Array) -> Array:
    return np.hypot(*(places - one[_PLACE]).T) / NEAR


def _other_velocity(known: Array, one: Array) -> Array:
    speeds = np.maximum(np.hypot(*known[:, _VELOCITY].T), math.hypot(*one[_VELOCITY]))
    return np.hypot(*(known[:, _VELOCITY] - one[_VELOCITY]).T) / (OTHER_VELOCITY * speeds + _SLOW)


def of_one_event(descriptions: Array) -> Array:
    """With boxes that leave out passers-by, who are one with a thing for as long as they touch."""
    rows = descriptions.copy()
    boxed = descriptions[np.isfinite(descriptions[:, _BOX][:, 0])]
    for row in rows:
        near = np.hypot(*(boxed[:, _PLACE] - row[_PLACE]).T) < 3 * NEAR
        if near.any():
            row[_BOX] = np.minimum(row[_BOX], np.quantile(boxed[near][:, _BOX], 0.25, axis=0))
    return rows


class Spotted(NamedTuple):
    observation: Observation
    description: Array
    cells: Flags  # of the grid, that it covers
    peak: float  # on the score's scale


def alarming(spotted: Sequence[tuple[float, Array, float]], rate: float) -> list[Array]:
    """The descriptions of what could raise an event, and not of who merely passed meanwhile.

    Each is given between its seconds and its peak.
    """
    seconds = np.array([at for at, _, peak in spotted if peak > _NEARLY])
    places = np.reshape([row[_PLACE] for _, row, peak in spotted if peak > _NEARLY], (-1, 2))
    kept = []
    for at, row, _ in spotted:
        then = np.abs(seconds - at) <= 2 * _JUDGED_OVER_S
        heading = row[_PLACE] + np.outer(seconds[then] - at, row[_VELOCITY])
        near = np.hypot(*(places[then] - heading).T) < 2 * NEAR
        if len({*seconds[then][near]}) >= rate * STAYS_S / 2:
            kept.append(row)
    return kept


def kinds_of(
    descriptions: Array, kind: Kind, tracked: Sequence[tuple[Kind, float, float]], aspect: float
) -> list[tuple[Kind, ...]]:
    """For one event's: its `kind`, and for each thing of it those of the tracks along its way.

    A cyclist passes through the tracks of passers-by, so those of people count only for a second
    thing, and only if they are most.
    """
    if kind in ("", "other") or all(own == kind for own, _, _ in tracked):
        return [(kind,) * (kind not in ("", "other"))] * len(descriptions)
    things = np.arange(len(descriptions))
    for number, row in enumerate(descriptions):
        before = descriptions[:number]
        apart = np.maximum(_apart(before[:, _PLACE], row), _other_velocity(before, row))
        if apart.min(initial=math.inf) < _HOLDS_UP_TO:
            things[number] = things[apart.argmin()]
    places = np.array([one[1:] for one in tracked]) * [aspect, 1] / max(aspect, 1)
    near = np.array([_apart(places, row) < 0.5 for row in descriptions])
    met = {
        thing: Counter(one[0] for one in compress(tracked, near[things == thing].any(axis=0)))
        for thing in {*things}
    }
    main, kinds = max(met, key=lambda thing: met[thing][kind], default=0), {}
    for thing, own in met.items():
        on_foot = thing != main and 2 * own["person"] >= own.total()
        kinds[thing] = tuple(sorted({kind, *(k for k in own if k != "person" or on_foot)}))
    return [kinds[thing] for thing in things]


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

    def push(self, steadied: Frame | None, recent: Sequence[Observation]) -> list[Spotted]:
        """What is new."""
        if steadied is not None:
            self._unseen.append(steadied)
            self._hour = math.nan if steadied.hour is None else steadied.hour
        self._maps_seen = ([0] * len(recent) + self._maps_seen + [0])[-len(recent) :]
        if things := [one for one in recent[-1].sightings if one.state <= State.RESTING]:
            self._things, self._things_s = things, recent[-1].seconds
        elif recent[-1].seconds - self._things_s > 1.1:
            self._things = []
        found: list[Spotted] = []
        for position, observation in enumerate(recent):
            # Again when a predictor that lags has added its part.
            if self._maps_seen[position] < len(observation.maps):
                self._maps_seen[position] = len(observation.maps)
                found += self._describe(observation)
        return found

    def _describe(self, observation: Observation) -> Iterator[Spotted]:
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
            description = np.concatenate([shape, box, [hour], peaks]).astype(np.float32)
            yield Spotted(observation, description, cells, float(peak))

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
    identity: Identity
    kinds: int  # that it had been seen as. After another, it is judged afresh.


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
        self._seconds = -math.inf
        self._longer_side = max(1.0, geometry.width / geometry.height)  # in heights
        ordinary = calibration.offsets + calibration.typical[:, None, None]
        self._ordinary: dict[str, Map] = dict(
            zip(calibration.names, ordinary.astype(np.float32), strict=True)
        )

    @property
    def doubted(self) -> list[Identity]:
        """Things of the latest frames that are near enough to a mark for their kind to matter."""
        since = self._seconds - _JUDGED_OVER_S / 4
        own = (one.identity for one in self._followed if one.seconds > since)
        return [identity for identity in dict.fromkeys(own) if identity.in_doubt]

    def __call__(self, steadied: Frame | None, recent: Sequence[Observation]) -> None:
        if not len(self._marks.known[0]):
            return
        self._seconds = recent[-1].seconds
        for observation, description, cells, _ in self._spotter.push(steadied, recent):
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
        identity = before.identity if before else Identity()
        place, half = description[_PLACE], np.fmax(description[_SIZE], description[_BOX]) / 2
        corners = self._longer_side * np.concatenate([place - half, place + half])
        identity.box = tuple(corners.clip(0).tolist())
        now = self._marks.differences(description, identity)
        kinds = len({*identity.seen_as})
        earlier = before.differences if before and before.kinds == kinds else ()
        differences = [pair for pair in earlier if pair[0] > since]
        differences.append((seconds, now))
        normal, unusual = np.median([each for _, each in differences], axis=0)
        allowed = _HOLDS_UP_TO if before and before.marked else 1
        marked = bool(normal <= allowed and unusual > 1 and now[0] < _PLAINLY_OTHER)
        self._followed.append(_Followed(seconds, cells, differences, marked, identity, kinds))
        return marked
