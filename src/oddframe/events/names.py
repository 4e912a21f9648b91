"""Giving tracks and events the names that a detector found at their places."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from oddframe.detection.readings import Readings
from oddframe.events.linking import Thing
from oddframe.events.votes import Name, Votes, elected
from oddframe.predictors.kinds import kind_of, label_from
from oddframe.predictors.sightings import Edges, area, around, iou, overlap

# For an answer to count after its picture was taken. Rows are settled later than this.
LATEST_S = 30.0
_SAME_MOMENT_S = 0.15
_FRESH_S = 0.6  # after a moving thing was last seen, for its place to be known
_LEAST_FIT = 0.15
_RIDDEN = {"bicycle", "vehicle"}


class Found(NamedTuple):
    box: Edges
    label: str
    confidence: float


class Answer(NamedTuple):
    """What the detector made of one picture. Boxes are in heights of the picture."""

    seconds: float  # of the picture
    given_s: float
    asked: list[Edges]
    found: list[Found]


class _Alarm(NamedTuple):
    seconds: float
    box: Edges
    cause: str
    votes: Votes  # about this place at this moment
    things: tuple[tuple[Votes, float], ...]  # of those that were in it, each with its share


@dataclass(frozen=True)
class Subjects:
    """What an event's alarms were about, as running sums. The first of each key is a cause."""

    things: Mapping[tuple[str, Votes], float] = field(default_factory=dict)  # in alarms
    labels: Mapping[tuple[str, str], float] = field(default_factory=dict)  # seen at the alarms

    def name(self, cause: str, last_s: float) -> Name:
        """Its things together count like one sure look at it, but are often all there is."""
        if not any(own == cause for own, _ in (*self.things, *self.labels)):
            cause = ""
        tally = defaultdict[str, float](float)
        tally.update((label, n) for (own, label), n in self.labels.items() if own == cause)
        things = {votes: share for (own, votes), share in self.things.items() if own == cause}
        alarms = sum(things.values())
        for votes, share in things.items():
            own = votes.tally(last_s + LATEST_S)
            for label, weight in own.items():
                tally[label] += share / alarms * weight / max(1.0, sum(own.values()))
        return elected(tally)


def answers_in(readings: Readings, aspect: float) -> Iterator[tuple[int, Answer]]:
    """Each with its row. `aspect` is the picture's width over its height."""
    for (row, age_s), own in groupby(readings.detections.tolist(), key=itemgetter(0, -1)):
        now = float(readings.seconds[row])
        answer = Answer(now - age_s, now, [], [])
        for _, x, y, width, height, label, confidence, _ in own:
            box = x * aspect, y, (x + width) * aspect, y + height
            if label:
                answer.found.append(Found(box, label_from(label), confidence))
            else:
                answer.asked.append(box)
        yield row, answer


class Names:
    """Follows one recording. It is told of alarms and answers in their order."""

    def __init__(self) -> None:
        self._alarms: list[_Alarm] = []

    def note_alarm(
        self, seconds: float, box: Edges, inside: Mapping[Thing, float], cause: str = ""
    ) -> None:
        """`inside` has the things in the box, with the area that each has there.

        An event whose reason is the `cause` of some of its alarms is named after those alone.
        """
        whole = sum(inside.values())
        shares = tuple((thing.votes, shared / whole) for thing, shared in inside.items())
        self._alarms.append(_Alarm(seconds, box, cause, Votes(), shares))

    def take(self, answer: Answer, things: Sequence[Thing]) -> None:
        then = answer.seconds
        if answer.given_s - then > LATEST_S:
            return
        for thing in things:
            until_s = (
                thing.until_s if thing.stay and not thing.vanished else thing.last_s + _FRESH_S
            )
            if thing.first_s - _SAME_MOMENT_S <= then <= until_s:
                _vote(thing.votes, _box_at(thing, then), answer)
        near = self._between(then - _SAME_MOMENT_S, then + _SAME_MOMENT_S)
        nearest_s = min((abs(alarm.seconds - then) for alarm in near), default=0.0)
        for alarm in near:
            if abs(alarm.seconds - then) == nearest_s:
                _vote(alarm.votes, alarm.box, answer)

    def added(self, subjects: Subjects, first_s: float, last_s: float) -> Subjects:
        """With the alarms of a further span."""
        things, labels = defaultdict(float, subjects.things), defaultdict(float, subjects.labels)
        for alarm in self._between(first_s, last_s):
            for votes, share in alarm.things:
                things[alarm.cause, votes] += share
            for label, weight in alarm.votes.tally().items():
                labels[alarm.cause, label] += weight
        return Subjects(things, labels)

    def forget(self, before_s: float) -> None:
        del self._alarms[: bisect_left(self._alarms, before_s, key=itemgetter(0))]

    def _between(self, first_s: float, last_s: float) -> list[_Alarm]:
        start = bisect_left(self._alarms, first_s, key=itemgetter(0))
        return self._alarms[start : bisect_right(self._alarms, last_s, key=itemgetter(0))]


def _vote(votes: Votes, box: Edges, answer: Answer) -> None:
    """For what fits the box best. What merely stands behind it, or is carried, fits less well."""
    fits = [(fit, one) for one in _mounted(answer.found) if (fit := _fit(one.box, box))]
    if fits:
        fit, best = max(fits, key=lambda pair: pair[0] * pair[1].confidence)
        votes.add(answer.given_s, best.label, best.confidence * min(1.0, 2 * fit))
    elif any(iou(box, asked) >= 0.5 for asked in answer.asked):
        votes.add(answer.given_s, "", 0.0)


def _fit(found: Edges, box: Edges) -> float:
    """A box can hold a group, or only the part of someone that moves."""
    shared = overlap(found, box)
    if shared < 0.4 * min(area(found), area(box)):
        return 0.0
    fit = iou(found, box)
    return fit if fit >= _LEAST_FIT else 0.0


def _mounted(found: list[Found]) -> list[Found]:
    """A rider and what is ridden are one thing, which is named after the latter."""
    people = [one for one in found if kind_of(one.label) == "person"]
    rest = [one for one in found if one not in people]
    for position, mount in enumerate(rest):
        if kind_of(mount.label) in _RIDDEN:
            riders = [one for one in people if _rides(one.box, mount.box)]
            rest[position] = mount._replace(box=around(mount.box, *(one.box for one in riders)))
            people = [one for one in people if one not in riders]
    return people + rest


def _rides(person: Edges, mount: Edges) -> bool:
    above = person[1] < mount[1] < person[3] < mount[3]
    small = area(mount) < 2.5 * area(person)
    return above and small and mount[0] < (person[0] + person[2]) / 2 < mount[2]


def _box_at(thing: Thing, seconds: float) -> Edges:
    """Its path has a box for every half second in which it moved."""
    if seconds >= thing.last_s:
        return thing.expected_at(seconds)
    first = max(0, bisect_right(thing.path, seconds, key=itemgetter(0)) - 1)
    (before_s, *before), (after_s, *after) = [*thing.path[first : first + 2], thing.latest][:2]
    way = min(1.0, (after_s - seconds) / max(1e-3, min(after_s - before_s, 0.75)))
    left, top, right, bottom = (b * way + a * (1 - way) for b, a in zip(before, after, strict=True))
    return left, top, right, bottom
