"""Giving tracks and events the names that a detector found at their places."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from oddframe.detection.readings import Readings
from oddframe.events.linking import Thing
from oddframe.events.votes import Name, Votes, elected
from oddframe.predictors.kinds import Detection, Kind, kind_of, label_from
from oddframe.predictors.sightings import Edges, area, around, iou, overlap

# For an answer to count after its picture was taken. Rows are settled later than this.
LATEST_S = 30.0
_SAME_MOMENT_S = 0.15
_FRESH_S = 0.6  # after a moving thing was last seen, for its place to be known
_LEAST_FIT = 0.15
# Someone who lies or crouches passes for a dog, a suitcase or a couch far more often than the
# other way round. So these count for less, and one good look at the person prevails.
_TRUST: dict[Kind, float] = {"animal": 0.2, "other": 0.1}
_TRUST_IF_IT_TRAVELLED = _TRUST | {"bag": 0.2}
_NOTHING = 0.07  # the weight of a look that found nothing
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
    travelled: bool  # Most of it is things that did.
    among_people: bool


@dataclass(frozen=True)
class Subjects:
    """What an event's alarms were about, as running sums. The first of each key is a cause."""

    things: Mapping[tuple[str, Votes], float] = field(default_factory=dict)  # in alarms
    labels: Mapping[tuple[str, str], float] = field(default_factory=dict)  # seen at the alarms
    among_people: bool = False  # Most of what had passed by then was people.

    def name(self, cause: str, last_s: float) -> Name:
        """Its things together count like one sure look at it, but are often all there is."""
        if not any(own == cause for own, _ in (*self.things, *self.labels)):
            cause = ""
        tally = defaultdict[str, float](float)
        things = {votes: share for (own, votes), share in self.things.items() if own == cause}
        alarms = sum(things.values())
        for votes, share in things.items():
            own = votes.tally(last_s + LATEST_S)
            for label, weight in own.items():
                tally[label] += share / alarms * weight / max(1.0, sum(own.values()))
        followed = elected(tally)
        for (own_cause, label), weight in self.labels.items():
            tally[label] += weight * (own_cause == cause)
        name = elected({label: weight for label, weight in tally.items() if weight})
        # However often someone on the ground is taken for a dog, their track saw them walk there.
        return followed if followed.kind == "person" and name.kind in _TRUST else name


def answers_in(readings: Readings, aspect: float) -> Iterator[tuple[int, Answer]]:
    """Each with its row. `aspect` is the picture's width over its height."""
    for row, own in groupby(readings.detections.tolist(), key=itemgetter(0)):
        found = [Detection._make((*one[1:5], label_from(one[5]), *one[6:])) for one in own]
        yield row, answer_of(found, float(readings.seconds[row]), aspect)


def answer_of(detections: Sequence[Detection], seconds: float, aspect: float) -> Answer:
    """From those of one reading."""
    answer = Answer(seconds - detections[0].age_s, seconds, [], [])
    for x, y, width, height, label, confidence, _ in detections:
        box = x * aspect, y, (x + width) * aspect, y + height
        if label:
            answer.found.append(Found(box, label, confidence))
        else:
            answer.asked.append(box)
    return answer


class Names:
    """Follows one recording. It is told of alarms and answers in their order."""

    def __init__(self) -> None:
        self._alarms: list[_Alarm] = []
        self._passed = Counter[Kind]()  # by the first name that each got

    def note_alarm(
        self, seconds: float, box: Edges, inside: Mapping[Thing, float], cause: str = ""
    ) -> None:
        """`inside` has the things in the box, with the area that each has there.

        An event whose reason is the `cause` of some of its alarms is named after those alone.
        """
        whole = sum(inside.values())
        shares = tuple((thing.votes, shared / whole) for thing, shared in inside.items())
        people = self._passed["person"] >= max(3, 0.7 * self._passed.total())
        travelled = sum(shared for thing, shared in inside.items() if thing.travelled) > whole / 2
        self._alarms.append(_Alarm(seconds, box, cause, Votes(), shares, travelled, people))

    def take(self, answer: Answer, things: Sequence[Thing]) -> None:
        then = answer.seconds
        if answer.given_s - then > LATEST_S:
            return
        pieces = defaultdict[Edges, list[tuple[Thing, Edges]]](list)  # by the body that has them
        for thing in things:
            until_s = (
                thing.until_s if thing.stay and not thing.vanished else thing.last_s + _FRESH_S
            )
            if thing.first_s - _SAME_MOMENT_S <= then <= until_s:
                known, box = thing.votes.name.label, _box_at(thing, then)
                _vote(thing.votes, box, answer, thing.travelled, not thing.stay)
                bodies = [one.box for one in answer.found if _is_part_of(box, one)]
                if bodies and not thing.stay:
                    pieces[min(bodies, key=area)].append((thing, box))
                if thing.travelled and not known and (name := thing.votes.name).label:
                    self._passed[name.kind] += 1
        for body, own in pieces.items():
            thing, box = max(
                own, key=lambda one: (one[0].is_track, one[0].is_someone, area(one[1]))
            )
            thing.stands_for_someone = True
            if area(box) < area(body) / 2:
                thing.bodies.append((then, body))
        near = self._between(then - _SAME_MOMENT_S, then + _SAME_MOMENT_S)
        nearest_s = min((abs(alarm.seconds - then) for alarm in near), default=0.0)
        for alarm in near:
            if abs(alarm.seconds - then) == nearest_s:
                _vote(alarm.votes, alarm.box, answer, alarm.travelled)

    def added(self, subjects: Subjects, first_s: float, last_s: float) -> Subjects:
        """With the alarms of a further span."""
        things, labels = defaultdict(float, subjects.things), defaultdict(float, subjects.labels)
        among_people = subjects.among_people
        for alarm in self._between(first_s, last_s):
            among_people |= alarm.among_people
            for votes, share in alarm.things:
                things[alarm.cause, votes] += share
            for label, weight in alarm.votes.tally().items():
                labels[alarm.cause, label] += weight
        return Subjects(things, labels, among_people)

    def forget(self, before_s: float) -> None:
        del self._alarms[: bisect_left(self._alarms, before_s, key=itemgetter(0))]

    def _between(self, first_s: float, last_s: float) -> list[_Alarm]:
        start = bisect_left(self._alarms, first_s, key=itemgetter(0))
        return self._alarms[start : bisect_right(self._alarms, last_s, key=itemgetter(0))]


def _vote(votes: Votes, box: Edges, answer: Answer, travelled: bool, moves: bool = False) -> None:
    """For what fits the box best. What merely stands behind it fits less well."""
    trust = _TRUST_IF_IT_TRAVELLED if travelled else _TRUST
    whole = [one for one in answer.found if moves and _is_part_of(box, one)]
    fits = [
        (fit, one.confidence * trust.get(kind_of(one.label), 1.0), one.label)
        for one in mounted(answer.found)
        if (fit := _fit(one.box, box)) and not (whole and kind_of(one.label) == "bag")
    ]
    if fits:
        fit, weight, label = max(fits, key=lambda one: one[0] ** 2 * one[1])
        votes.add(answer.given_s, label, weight * min(1.0, 2 * fit))
    elif whole:
        votes.add(answer.given_s, whole[0].label, whole[0].confidence * 2 * _LEAST_FIT)
    elif any(iou(box, asked) >= 0.5 for asked in answer.asked):
        votes.add(answer.given_s, "", _NOTHING)


def _fit(found: Edges, box: Edges) -> float:
    """A box can hold a group, or only the part of someone that moves."""
    shared = overlap(found, box)
    if shared < 0.4 * min(area(found), area(box)):
        return 0.0
    fit = iou(found, box)
    return fit if fit >= _LEAST_FIT else 0.0


def _is_part_of(box: Edges, found: Found) -> bool:
    """Against a dark wall, only a head or a hand may stand out. A car may just be parked there."""
    return kind_of(found.label) == "person" and overlap(box, found.box) >= 0.5 * area(box)


def mounted(found: list[Found]) -> list[Found]:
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
