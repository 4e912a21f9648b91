"""The events of zones, from where tracks go. They leave the score and its own events alone.

Things change only at a look, at a detector's answer or at a time that one of those has set, so
the result is the same for any chunking.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.events.linking import Thing
from oddframe.events.looks import centre
from oddframe.events.names import LATEST_S
from oddframe.events.spans import SURE_LEVEL
from oddframe.events.updates import Found, Key, Update, updates_between
from oddframe.events.votes import Name, elected
from oddframe.events.zones import Zone
from oddframe.predictors.kinds import KINDS, kind_of
from oddframe.predictors.sightings import Edges, area, grown, iou, overlap

PAUSE_S = 10.0  # A visit, and a zone's event, go on after a break of up to this long.
NAME_WAIT_S = 10.0  # for a detector to look at all. Better an alert without a name than none.
REST_S = 30.0  # A parked car must not hold the event open, or nobody after it would be alerted.
_FAR = 0.15  # heights of the picture. A branch in the wind stays within it.
_SURE = 0.7  # votes, for a name to count before it is due
_KEPT_S = 2 * max(PAUSE_S, NAME_WAIT_S)  # of rows
_BOXES_FOR_S = 600.0
_MOST_NAMES = 50  # of one event's visitors
_EDGE = 0.02  # of the picture. What is lost this near to its edge has left.

# The camera's local time at so many seconds of a recording, if that is known.
Clock = Callable[[float], datetime | None]


def foot(box: Edges) -> tuple[float, float]:
    """Where it stands. It is a little above the box's edge, which may be the picture's."""
    return (box[0] + box[2]) / 2, box[3] - 0.1 * (box[3] - box[1])


class _Moment(NamedTuple):
    row: int
    frame: int
    seconds: float


@dataclass
class _Span:
    """Time in a zone that counts."""

    first: _Moment
    last: _Moment
    clearest: tuple[float, _Moment]  # the largest box's area, and when that was
    boxes: list[Box]

    def add(self, other: "_Span") -> None:
        self.last = max(self.last, other.last)
        if other.first.seconds < self.first.seconds + _BOXES_FOR_S:
            self.boxes += [box for box in other.boxes if box.frame >= self.first.frame]
            if other.clearest[1] >= self.first:
                self.clearest = max(self.clearest, other.clearest)


@dataclass
class _Alarm:
    """A zone's event. It takes in everyone who comes while it lasts."""

    zone: str
    span: _Span
    names: dict[int, Name] = field(default_factory=dict)  # by the thing's key

    def event(self, clip: str) -> Event:
        first, last, peak = self.span.first, self.span.last, self.span.clearest[1]
        kind, label = min(self.names.values(), key=lambda n: (not n.kind, KINDS.index(n.kind)))
        cause = f"something in zone {self.zone}"
        who = {"": "", "other": "", "animal": "an animal"}.get(kind, f"a {kind}")
        return Event(
            0, clip, first.frame, last.frame, first.seconds, last.seconds, SURE_LEVEL, peak.frame,
            peak.seconds, f"{who} in zone {self.zone}" if who else cause,
            tuple(sorted(self.span.boxes, key=lambda box: box.frame)),
            kind=kind, label=label, cause=cause if who else "", zone=self.zone,
        )  # fmt: skip


@dataclass
class _Visit:
    """One thing in one zone."""

    zone: str
    thing: Thing
    entered_s: float
    last_s: float
    box: Edges
    followed: bool = False  # It is a track, or carries on from one that was lost.
    active_s: float | None = None  # when its stay became long enough, or it last moved since
    counted: _Moment | None = None  # the latest look at which it counted
    waiting: _Span | None = None  # not yet part of an event
    name_due_s: float = math.inf
    went_far: bool = False  # by then
    may_be_wanted: bool | None = None  # known once its name is due
    alarm: _Alarm | None = None

    @property
    def name(self) -> Name:
        return elected(self.thing.votes.tally(self.last_s + LATEST_S))


class ZoneWatch:
    """Follows one recording. `has_names` says whether a detector looks at it."""

    def __init__(
        self, zones: Mapping[str, Zone], clock: Clock = lambda _: None, has_names: bool = False
    ) -> None:
        self._zones, self._clock, self._has_names = zones, clock, has_names
        self._watched: Flags = np.ones((1, 1), bool)
        self._visits: list[_Visit] = []  # also those that are over, until no name can come
        self._feet: dict[int, tuple[float, float]] = {}  # by thing, where it was last seen
        self._alarms: list[_Alarm] = []
        self._told: dict[Key, Found] = {}
        self._rows = 0  # before the first that is kept
        self._frames: Array = np.empty(0, int)
        self._seconds: Array = np.empty(0)
        self._answered: Array = np.empty(0, bool)  # whether the detector gave each an answer
        self._size, self._aspect = (1, 1), 1.0

    def use(self, zones: Mapping[str, Zone], has_names: bool, watched: Flags) -> None:
        """From now on, and only where `watched`. Visits to unchanged zones go on."""
        self._visits = [v for v in self._visits if zones.get(v.zone) == self._zones[v.zone]]
        self._zones, self._has_names, self._watched = zones, has_names, watched

    def expect(self, readings: Readings, size: tuple[int, int], aspect: float) -> None:
        """The rows of the looks that come next. Boxes are to be in pixels of `size`."""
        old = int(self._seconds.searchsorted(self._now_s - _KEPT_S))
        self._rows, self._size, self._aspect = self._rows + old, size, aspect
        self._frames = np.concatenate([self._frames[old:], readings.frames])
        self._seconds = np.concatenate([self._seconds[old:], readings.seconds])
        answered = np.isin(np.arange(len(readings)), readings.detections["row"])
        self._answered = np.concatenate([self._answered[old:], answered])

    def look(self, seconds: float, things: Sequence[Thing]) -> None:
        """With the things as that look has left them."""
        if not self._zones:
            return
        self.decide(seconds)
        seen, before = [thing for thing in things if thing.last_s == seconds], self._feet
        self._feet = {thing.key: foot(self._fractions(thing.box)) for thing in things}
        seen = [thing for thing in seen if self._is_watched(*self._feet[thing.key])]
        clock = self._clock(seconds) if seen else None
        for name, zone in self._zones.items() if seen else ():
            if zone.hours and clock and not zone.hours.hold_at(clock):
                continue
            for thing in seen:
                here = self._feet[thing.key]
                if zone.area.meets(before.get(thing.key, here), here):
                    self._note(self._visit(name, thing, seconds), seconds)
        self.decide(seconds)

    def decide(self, seconds: float) -> None:
        """Gives events to the visits that are now known to be of a wanted kind."""
        for visit in sorted(self._visits, key=lambda visit: min(visit.name_due_s, seconds)):
            if visit.waiting and (visit.alarm or self._is_wanted(visit, seconds)):
                visit.alarm, visit.waiting = self._join(visit.zone, visit.waiting), None
            if visit.alarm and (
                len(visit.alarm.names) < _MOST_NAMES or visit.thing.key in visit.alarm.names
            ):
                visit.alarm.names[visit.thing.key] = visit.name
        self._visits = [visit for visit in self._visits if seconds <= visit.last_s + LATEST_S]

    def updates(self, clip: str, ending: bool) -> list[Update]:
        """When the looks of all the expected rows are done."""
        seconds = math.inf if ending else self._now_s
        self.decide(seconds)
        found = dict(self._found(clip, seconds))
        updates = list(updates_between(self._told, found))
        # A visit that is named late can still join an event.
        oldest_s = seconds - LATEST_S - NAME_WAIT_S - 2 * PAUSE_S
        self._alarms = [alarm for alarm in self._alarms if alarm.span.last.seconds >= oldest_s]
        self._told = {key: found[key] for key in map(_key, self._alarms)}
        return updates

    @property
    def _now_s(self) -> float:
        return float(self._seconds[-1]) if len(self._seconds) else -math.inf

    def _is_watched(self, x: float, y: float) -> bool:
        rows, columns = self._watched.shape
        return self._watched[min(int(y * rows), rows - 1), min(int(x * columns), columns - 1)]

    def _visit(self, zone: str, thing: Thing, seconds: float) -> _Visit:
        recent = [v for v in self._visits if v.zone == zone and seconds - v.last_s <= PAUSE_S]
        if own := next((visit for visit in recent if visit.thing is thing), None):
            return own
        self._visits.append(new := _Visit(zone, thing, seconds, seconds, thing.box))
        # Whoever was hidden for a moment has a new track, but has been there all along.
        lost = [v for v in recent if v.followed and v.thing.last_s == v.last_s < thing.first_s]
        for visit in lost if thing.first_s == seconds else ():
            left, top, right, bottom = self._fractions(visit.box)
            inside = min(left, top, 1 - right, 1 - bottom) > _EDGE
            if inside and overlap(grown(visit.box, (bottom - top) / 2), thing.box):
                new.entered_s = min(new.entered_s, visit.entered_s)
                new.followed = iou(visit.box, thing.box) > 0.3
        return new

    def _note(self, visit: _Visit, seconds: float) -> None:
        thing = visit.thing
        visit.last_s, visit.box = seconds, thing.box
        visit.followed |= thing.is_track or bool(self._zones[visit.zone].kinds and thing.is_someone)
        visit.went_far |= math.dist(centre(thing.origin), centre(thing.box)) > _FAR
        if not visit.followed or seconds - visit.entered_s < self._zones[visit.zone].stay_s:
            return
        if visit.active_s is None or not thing.stay:
            visit.active_s = seconds
        if seconds - visit.active_s > REST_S:
            return
        span = self._span(visit, seconds)
        visit.counted, visit.name_due_s = span.last, min(visit.name_due_s, seconds + NAME_WAIT_S)
        # What has been of another kind for long is not worth remembering.
        if visit.waiting and seconds - visit.waiting.first.seconds <= NAME_WAIT_S + 1:
            visit.waiting.add(span)
        else:
            visit.waiting = span

    def _span(self, visit: _Visit, seconds: float) -> _Span:
        """This look, with a box for each row since the last one that counted."""
        row = int(self._seconds.searchsorted(seconds))
        now, before = _Moment(self._rows + row, int(self._frames[row]), seconds), visit.counted
        goes_on = before and seconds - before.seconds <= PAUSE_S
        since = before.row + 1 - self._rows if before and goes_on else row
        left, top, right, bottom = (
            round(edge * pixels)
            for edge, pixels in zip(self._fractions(visit.box), 2 * self._size, strict=True)
        )
        boxes = [
            Box(frame, left, top, right - left, bottom - top, SURE_LEVEL)
            for frame in self._frames[since : row + 1].tolist()
        ]
        return _Span(now, now, (area(visit.box), now), boxes)

    def _is_wanted(self, visit: _Visit, seconds: float) -> bool:
        kinds = self._zones[visit.zone].kinds
        if not (kinds and self._has_names):
            return True
        if visit.may_be_wanted is None and seconds > (due_s := visit.name_due_s):
            # A detector that is at work passes over leaves, and rightly so.
            first, stop = self._seconds.searchsorted([due_s - 2 * NAME_WAIT_S, due_s], "right")
            at_work = self._answered[first:stop].any()
            tally = visit.thing.votes.tally(due_s)
            overlooked = not tally and (visit.went_far or not at_work)
            visit.may_be_wanted = overlooked or elected(tally).kind in kinds
        # Someone who crouches can pass for a dog at first, and a bench behind them for a train.
        kind, tally = visit.name.kind, visit.thing.votes.tally(visit.last_s + LATEST_S)
        weight = sum(votes for label, votes in tally.items() if kind_of(label) == kind)
        return (kind in kinds and (kind == "person" or weight >= _SURE)) or bool(
            visit.may_be_wanted
        )

    def _join(self, zone: str, span: _Span) -> _Alarm:
        for alarm in reversed(self._alarms):
            if alarm.zone == zone and span.first.seconds - alarm.span.last.seconds <= PAUSE_S:
                alarm.span.add(span)
                return alarm
        self._alarms.append(_Alarm(zone, span))
        return self._alarms[-1]

    def _found(self, clip: str, seconds: float) -> Iterator[tuple[Key, Found]]:
        for alarm in self._alarms:
            ongoing = seconds - alarm.span.last.seconds <= PAUSE_S
            yield _key(alarm), Found(alarm.event(clip), ongoing)

    def _fractions(self, box: Edges) -> Edges:
        left, right = box[0] / self._aspect, box[2] / self._aspect
        return max(0, left), max(0, box[1]), min(1, right), min(1, box[3])


def _key(alarm: _Alarm) -> Key:
    return f"zone {alarm.zone}", alarm.span.first.row
