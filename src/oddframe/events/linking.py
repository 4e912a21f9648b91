"""Joining sightings into tracks, by overlap with where each thing was heading."""

import math
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from oddframe.events.looks import Look, Seen, centre, moves, size
from oddframe.events.portraits import Portrait
from oddframe.events.stays import UNSEEN_S, Stay
from oddframe.events.votes import Votes
from oddframe.predictors.sightings import Edges, area, grown, iou, overlap

RESTS_AFTER_S = 3.0
LEFT_AFTER_S = 10.0  # of rest, for something that never travelled to be a track
TOGETHER_S = 3.0  # in one blob, for two things to become one
MOST_STAYS = 16
UPRIGHT = 1.3  # height over width
_UPRIGHT_KEPT = 12  # sightings: three seconds of walking
_BOX_EVERY_S = 0.5
_LEAST_TRAVEL = 0.04  # heights of the picture. Most leaves and ripples stay within it.
# Where so many things have come up nearby within so long, it is as restless as a tree in the wind.
_RESTLESS, _RESTLESS_S = 3, 10.0
# There, a track must go this far, or half as far in a straight line, or else be this large.
_FAR = 0.2
_STRAIGHT = 0.85  # the distance over the way


class Thing:
    """What is being followed. Not every one becomes a track."""

    def __init__(self, key: int, seen: Seen, look: Look, put_down: bool) -> None:
        self.key, self.put_down = key, put_down  # It was first seen beside something that moved.
        self.first_frame = self.last_frame = look.frame
        self.first_s = self.last_s = self.matched_s = look.seconds
        self.seen, self.box, self.origin = seen, seen.box, seen.box
        self.path = [(look.seconds, *seen.box)]
        self.velocity = 0.0, 0.0
        self.travelled = False
        self.in_a_restless_place = True  # until it has travelled, and that is looked into
        self.stands_for_someone = False  # Of the pieces of a detected person, it was the best.
        self.bodies: deque[tuple[float, Edges]] = deque(maxlen=32)  # that a detector found it in
        self.upright: deque[tuple[float, Seen]] = deque(maxlen=_UPRIGHT_KEPT)
        self.seated: deque[tuple[float, Seen]] = deque(maxlen=_UPRIGHT_KEPT)  # where people do
        self.group: Edges | None = None  # the blob that it shares with others
        self.stay: Stay | None = None
        self.alarmed: tuple[float, float] | None = None  # the first and last time, while at rest
        self.vanished = False  # It was seen to be gone from where it rested.
        self.votes = Votes()  # on what it is
        self.portrait = Portrait()
        self._steps = 0
        self._centres = deque([centre(seen.box)], maxlen=17)  # of its latest steps
        self._is_no_leaf = False
        self._rest = look.seconds, seen.box  # since when it has been about where it is

    @property
    def came_by_itself(self) -> bool:
        return self.travelled and (self._is_no_leaf or not self.in_a_restless_place)

    @property
    def is_someone(self) -> bool:
        """A detector knows a person from a glimpse that is too brief for a track otherwise."""
        return self.stands_for_someone and self._steps > 0 and self.votes.name.kind == "person"

    @property
    def is_track(self) -> bool:
        left = self.put_down or self.alarmed is not None
        return self.came_by_itself or (left and self.last_s - self.first_s >= LEFT_AFTER_S)

    @property
    def latest(self) -> tuple[float, float, float, float, float]:
        return self.last_s, *self.box

    @property
    def until_s(self) -> float:
        return max(self.last_s + UNSEEN_S, self.stay.until_s if self.stay else 0.0)

    def expected_at(self, seconds: float) -> Edges:
        ahead_s = min(seconds - self.last_s, 1.0)
        x, y = self.velocity[0] * ahead_s, self.velocity[1] * ahead_s
        left, top, right, bottom = self.box
        return left + x, top + y, right + x, bottom + y

    def note_alarm(self, seconds: float) -> None:
        """What alarms while someone is at it says nothing about the thing itself."""
        if self.stay and seconds - self.stay.touched_s > 1:
            self.alarmed = self.alarmed[0] if self.alarmed else seconds, seconds

    def match(self, seen: Seen, look: Look) -> None:
        now, (x, y), (width, height) = look.seconds, centre(seen.box), size(seen.box)
        if self.stay and self.stay.settled and not moves(seen):
            return
        if moves(seen):
            self._steps += 1
            self._steer(seen.box, now)
            if height >= UPRIGHT * width:
                self.upright.append((now, seen))
            way = math.dist((x, y), centre(self.origin))
            if not self.travelled and self._steps >= 3:
                self.travelled = way > max(_LEAST_TRAVEL, 0.5 * min(width, height))
            if not self._is_no_leaf:
                self._centres.append((x, y))
                large = seen.mass > _FAR**2
                self._is_no_leaf = large or way > _FAR or _headway(self._centres) > _FAR / 2
        else:
            self.velocity = 0.0, 0.0
        if seen.resting_place:
            self.seated.append((now, seen))
        self.seen, self.matched_s, self.group = seen, now, None
        self._place(seen.box, look)
        if iou(seen.box, self._rest[1]) < 0.5:
            self._rest, self.stay = (now, seen.box), None
        elif not self.stay and now - self._rest[0] >= RESTS_AFTER_S:
            self.stay, self.velocity = Stay(seen, now), (0.0, 0.0)

    def coast(self, group: Edges, look: Look) -> None:
        """Goes on as it was going, within the blob that hides it."""
        left, top, right, bottom = self.expected_at(look.seconds)
        width, height = map(min, (right - left, bottom - top), size(group))
        left = min(max(left, group[0]), group[2] - width)
        top = min(max(top, group[1]), group[3] - height)
        self.group = group
        self._place((left, top, left + width, top + height), look)

    def _steer(self, box: Edges, now: float) -> None:
        """By the edge that moved less, since the other may have met something else."""
        step_s, old = max(now - self.last_s, 0.05), self.box
        x = min(box[0] - old[0], box[2] - old[2], key=abs) / step_s
        y = min(box[1] - old[1], box[3] - old[3], key=abs) / step_s
        self.velocity = (self.velocity[0] + x) / 2, (self.velocity[1] + y) / 2

    def _place(self, box: Edges, look: Look) -> None:
        self.box, self.last_frame, self.last_s = box, look.frame, look.seconds
        kept = self.path[-1]
        alike = iou(box, kept[1:])
        if alike < (0.8 if look.seconds - kept[0] >= _BOX_EVERY_S - 0.05 else 0.05):
            self.path.append((look.seconds, *box))


class Linker:
    def __init__(self) -> None:
        self.things: list[Thing] = []
        self._keys = 0
        self._begun: deque[Thing] = deque(maxlen=128)

    def push(self, look: Look) -> list[Thing]:
        """Call `expire` first. Gives the things that are no longer followed."""
        ended = self._match(look) if look.things else []
        staying = [thing for thing in self.things if thing.stay]
        for thing in staying:
            stay = thing.stay
            assert stay is not None
            stay.update(look)
            if stay.seen_s > thing.last_s:
                thing.last_frame, thing.last_s = look.frame, look.seconds
            handled = look.seconds - stay.touched_s < LEFT_AFTER_S and not thing.travelled
            if not (stay.is_vacated(look) or (handled and stay.looks_different(look))):
                continue
            if thing.travelled and look.seconds - thing.matched_s < UNSEEN_S:
                thing.stay = None
            else:
                thing.vanished = True
                ended.append(thing)
        if len(staying) > MOST_STAYS:
            ended.append(min(staying, key=lambda thing: (thing.is_track, area(thing.box))))
        if ended:
            self.things = [thing for thing in self.things if thing not in ended]
        return list(dict.fromkeys(ended))

    def expire(self, seconds: float) -> list[Thing]:
        ended = [t for t in self.things if t.last_s + UNSEEN_S < seconds and t.until_s < seconds]
        if ended:
            self.things = [thing for thing in self.things if thing not in ended]
        return ended

    def _match(self, look: Look) -> list[Thing]:
        """Gives the things that have become part of another."""
        now, sightings = look.seconds, look.things
        travelled = {thing.key: thing.travelled for thing in self.things}
        expected = [thing.expected_at(now) for thing in self.things]
        pairs = [
            (fit, position, number)
            for position, (thing, box) in enumerate(zip(self.things, expected, strict=True))
            for reach in [thing.group or grown(box, 0.01 + 0.3 * (box[3] - box[1]))]
            for number, seen in enumerate(sightings)
            if overlap(reach, seen.box) and (fit := _fit(thing, box, seen)) is not None
        ]
        owners: dict[int, Thing] = {}
        taken: set[int] = set()
        for _, position, number in sorted(pairs, reverse=True):
            if position not in taken and number not in owners:
                taken.add(position)
                owners[number] = self.things[position]
        hidden: dict[int, list[Thing]] = {}
        for _, position, number in pairs:
            thing, box = self.things[position], expected[position]
            left_over = position not in taken and thing.travelled and not thing.stay
            if left_over and overlap(box, sightings[number].box) >= 0.5 * area(box):
                taken.add(position)
                hidden.setdefault(number, []).append(thing)
        for number, seen in enumerate(sightings):
            if number not in owners:
                self._begin(seen, look)
        merged = []
        for number, seen in enumerate(sightings):
            if number in hidden and number in owners:
                merged += _share(seen, [owners[number], *hidden[number]], look)
            elif number in owners:
                owners[number].match(seen, look)
        for thing in self.things:
            if thing.travelled and not travelled.get(thing.key):
                thing.in_a_restless_place = self._is_restless_around(thing, now)
        return merged

    def _is_restless_around(self, thing: Thing, now: float) -> bool:
        near = grown(thing.box, 2 * _FAR)
        others = (t for t in self._begun if t is not thing and now - t.last_s < _RESTLESS_S)
        return (
            sum(not t.came_by_itself and overlap(near, t.origin) > 0 for t in others) >= _RESTLESS
        )

    def _begin(self, seen: Seen, look: Look) -> None:
        near = grown(seen.box, 0.02)
        put_down = any(
            look.seconds - thing.matched_s < 1 and overlap(near, thing.seen.box)
            for thing in self.things
            if thing.came_by_itself
        )
        self.things.append(Thing(self._keys, seen, look, put_down))
        self._begun.append(self.things[-1])
        self._keys += 1


def _headway(centres: Sequence[tuple[float, float]]) -> float:
    """How far its latest steps lead straight on, less the longest, which may be a leap."""
    best = way = longest = 0.0
    for after, before in pairwise(reversed(centres)):
        step, distance = math.dist(before, after), math.dist(before, centres[-1])
        way, longest = way + step, max(longest, step)
        if distance >= _STRAIGHT * way:
            best = max(best, distance - longest)
    return best


def _fit(thing: Thing, expected: Edges, seen: Seen) -> float | None:
    """Higher is better; None if it cannot be this thing."""
    alike = iou(expected, seen.box)
    if thing.stay and alike < 0.5:
        # What has come to rest sets off again only if nobody else accounts for the movement.
        sets_off = thing.travelled and moves(seen) and alike > 0.1
        return alike - 2 if sets_off else None
    sizes = area(expected) / area(seen.box)
    if alike:
        return alike if sizes < 12 else None
    return -math.dist(centre(expected), centre(seen.box)) if 0.25 < sizes < 4 else None


def _share(seen: Seen, things: list[Thing], look: Look) -> list[Thing]:
    """Several things in one blob pass each other or, if that goes on, are one. Gives the rest."""
    passing = [
        thing
        for thing in things
        if look.seconds - thing.matched_s < TOGETHER_S
        and thing.travelled
        and thing.seen.mass > 0.2 * seen.mass
    ]
    if len(passing) < 2:
        kept = passing[0] if passing else max(things, key=lambda thing: thing.seen.mass)
        kept.match(seen, look)
        passing = [kept]
    else:
        for thing in passing:
            thing.coast(seen.box, look)
    return [thing for thing in things if thing not in passing]
