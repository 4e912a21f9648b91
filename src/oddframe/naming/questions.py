"""When to ask the detector, and about what, within a budget.

Everything starts afresh each minute of the recording. So the questions depend on no more than
that minute, and a recording can still be split among workers.
"""

import math
import statistics
from dataclasses import dataclass
from typing import NamedTuple

from oddframe.detection.readings import Collector, Reading
from oddframe.events.linking import Linker, Thing
from oddframe.events.looks import centre, looks_in, size
from oddframe.events.names import Answer, Names
from oddframe.predictors.kinds import kind_of
from oddframe.predictors.sightings import Edges, area, around, overlap

PERIOD_S = 60.0
# A period begins with some looks in hand, and earns more as it goes on.
IN_HAND, EARNED_A_SECOND = 8.0, 0.5
_KEPT_FOR_EVENTS = 2.0
_SPARE = 5.0  # in hand, to look again at what has a name
_PAUSE_S = 1.4  # between looks, unless for an event
# At one thing in a period. Someone who crouches passes for a dog until they stand up.
_MOST_LOOKS, _MOST_IF_IN_DOUBT = 2, 12
_LONGEST_PAUSE_S = 2.0  # between looks at a thing
_MOST_QUESTIONS = 24  # in one look
_SURE = 0.9  # votes for a thing's name, for it to need no further look
_SEEN_WITHIN_S = 0.3
_NEW_ALARM_AFTER_S = 2.0


class Question(NamedTuple):
    box: Edges
    place: Edges  # what is to be shown of the picture


@dataclass
class _Asked:
    """The pause doubles, since what enters the picture is clear soon or not at all."""

    times: int = 0
    next_s: float = -math.inf

    def note(self, seconds: float, longest_s: float = math.inf) -> None:
        self.next_s = seconds + min(2.0**self.times, longest_s) - 0.1
        self.times += 1


class Questioner:
    """Follows one period. It links sightings as the event builder will, to know what has a name.

    `aspect` is the picture's width over its height, and boxes are in its heights.
    """

    def __init__(self, aspect: float) -> None:
        self._aspect = aspect
        self._linker, self._unlinked = Linker(), Collector()
        self._asked: dict[int, _Asked] = {}  # by the thing's key
        self._alarm, self._alarmed_s = _Asked(), -math.inf
        self._looks, self._counted_s = IN_HAND, math.inf
        self._looked_s, self._idle = -math.inf, True
        self._sizes: list[float] = []  # the longer sides of what was found

    def note(self, reading: Reading) -> None:
        if reading.sightings:
            self._unlinked.add(reading)
            self._idle = False
        if reading.score > 1:
            if reading.seconds > self._alarmed_s + _NEW_ALARM_AFTER_S:
                self._alarm = _Asked()
            self._alarmed_s = reading.seconds

    def ask(self, reading: Reading) -> tuple[list[Question], int]:
        """What is worth a look now, the most urgent first, and how many of those are due."""
        now = reading.seconds
        self._link(now)
        earned = EARNED_A_SECOND * max(0.0, now - self._counted_s)
        self._looks, self._counted_s = min(IN_HAND, self._looks + earned), now
        alarms = [
            (r.x * self._aspect, r.y, (r.x + r.width) * self._aspect, r.y + r.height)
            for r in reading.regions
            if r.score > 1 and now >= self._alarm.next_s
        ]
        spare = self._looks >= 1 + _KEPT_FOR_EVENTS and now >= self._looked_s + _PAUSE_S
        if not (spare or (alarms and self._looks >= 1)):
            return [], 0
        things = [t for t in self._linker.things if now - t.last_s <= _SEEN_WITHIN_S]
        things.sort(key=lambda thing: (not self._is_due(thing, now), *self._urgency(thing)))
        if not (due := len(alarms) + sum(self._is_due(thing, now) for thing in things)):
            return [], 0
        questions = [self._question(box, self._alarm) for box in alarms]
        questions += [self._question(t.box, self._asked.get(t.key, _Asked())) for t in things]
        return questions[:_MOST_QUESTIONS], min(due, _MOST_QUESTIONS)

    def asked(self, reading: Reading, boxes: list[Edges]) -> None:
        """These found room in the picture that the detector is given."""
        now = reading.seconds
        self._looks, self._looked_s = self._looks - 1, now
        if reading.score > 1 and now >= self._alarm.next_s:
            self._alarm.note(now)
        for thing in self._linker.things:
            if thing.box in boxes and self._is_due(thing, now):
                self._asked.setdefault(thing.key, _Asked()).note(now, _LONGEST_PAUSE_S)

    def answered(self, answer: Answer) -> None:
        Names().take(answer, self._linker.things)
        self._sizes += [
            max(size(found.box))
            for found in answer.found
            if kind_of(found.label) != "other" and any(overlap(found.box, b) for b in answer.asked)
        ]

    def _question(self, box: Edges, asked: _Asked) -> Question:
        """A small box may be the head of someone in dark clothes. So every other look takes it
        to be as large as things are here, and the rest go close.
        """
        if asked.times % 2 or not self._sizes:
            return Question(box, box)
        (x, y), half = centre(box), statistics.median(self._sizes) / 2
        return Question(box, around(box, (x, max(0.0, y - half), x, min(1.0, y + half))))

    def _link(self, now: float) -> None:
        if not self._idle:
            readings, self._unlinked, self._idle = self._unlinked.readings(), Collector(), True
            for _, look in looks_in(readings, self._aspect):
                self._linker.expire(look.seconds)
                self._linker.push(look)
        self._linker.expire(now)

    def _is_due(self, thing: Thing, now: float) -> bool:
        if not (thing.travelled or thing.stay):  # Leaves and ripples do neither.
            return False
        asked = self._asked.get(thing.key, _Asked())
        tally, name = thing.votes.tally(), thing.votes.name
        if max(tally.values(), default=0.0) >= _SURE or now < asked.next_s:
            return False
        if name.label and self._looks < _SPARE:  # Others may come that have no name at all.
            return False
        only_people = {kind_of(label) for label in tally if label} == {"person"}
        in_doubt = thing.came_by_itself and not (thing.stay or only_people)
        return asked.times < (_MOST_IF_IN_DOUBT if in_doubt else _MOST_LOOKS)

    def _urgency(self, thing: Thing) -> tuple[bool, bool, int, float]:
        times = self._asked.get(thing.key, _Asked()).times
        return bool(thing.votes.name.label), not thing.travelled, times, -area(thing.box)
