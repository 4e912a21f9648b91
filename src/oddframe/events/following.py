"""What only a recording's tracks can tell: that someone is down, and that something was taken.

Each row is looked at once and in order, and depends on no later one, so the result is the same for
any chunking.
"""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Track
from oddframe.detection.marks import Marks
from oddframe.detection.readings import REGION, Readings
from oddframe.detection.view import RECOGNISED
from oddframe.events.falls import DOWN_AFTER_S, Fall, fall_of
from oddframe.events.linking import Linker, Thing
from oddframe.events.looks import Look, centre, looks_in
from oddframe.events.names import Answer, Names, answers_in
from oddframe.events.portraits import photos_in, portray
from oddframe.events.spans import SURE_LEVEL
from oddframe.events.stays import UNSURVEYED_S, Stay
from oddframe.events.visits import ZoneWatch
from oddframe.predictors.base import Channel
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import Edges, area, around, iou, overlap

DOWN = Channel("down", "someone went down and stayed down", late_s=3 * DOWN_AFTER_S)
TAKEN = Channel("taken", "something was taken away", late_s=5.0)
LEVEL = SURE_LEVEL  # of both. They are decisions, so there is no more or less of them.

_TAKEN_FOR_S = 2.0
_ALARMING_FOR_S = 1.0  # while it lay untouched, for a thing to have been an event
_QUIET_FOR_S = 5.0  # If it goes sooner after that, its going is the end of the same event.
_LOST_FOR_S = 4.0
ENDED_KEPT = 64  # tracks, since a live camera's names can come late
_FRESH_S = 0.6  # for a thing's latest box to stand for it
_SAME_BODY_S = 4.0  # from a look, for someone to be as tall as then

_Raised = tuple[int, str, Edges]  # a row, a channel and a box


class Follower:
    """Follows one recording. `ended` is given each track once, when it is over.

    `aspect` is the picture's width over its height.
    """

    def __init__(
        self,
        clip: str,
        aspect: float,
        ended: Callable[[Track], None] | None,
        zones: ZoneWatch | None = None,
    ) -> None:
        self._clip, self._aspect, self._on_ended = clip, aspect, ended
        self.zones = zones or ZoneWatch({})
        self.marks: Marks | None = None
        self._excused: list[Stay] = []
        self._linker, self.names = Linker(), Names()
        self._falls: list[Fall] = []
        self._survey = Look(0, -math.inf)  # the latest that found anything
        self._lost: list[Thing] = []  # walkers who became one with someone else
        self._ended: deque[Thing] = deque(maxlen=ENDED_KEPT)
        self.renamed: list[Track] = []  # by a late answer, after they had ended
        self._taken: list[tuple[float, Edges]] = []  # until when, and where

    @property
    def tracks(self) -> list[Track]:
        """Those that are still being followed, so far."""
        return [self._track(thing) for thing in self._linker.things if _is_listed(thing)]

    def push(self, readings: Readings) -> Readings:
        """With scores raised, and with a thing's own box for each region that it accounts for."""
        news = len(readings.sightings) or len(readings.detections) or (readings.scores > 1).any()
        if not (len(readings) and (news or self._linker.things or self._falls)):
            return self._with(readings, [*self._raised(readings.seconds, 0, len(readings))])
        regions, raised, done = readings.regions.copy(), list[_Raised](), 0
        alarming = np.flatnonzero(regions["score"] > 1)
        lost = readings.values["view.match"] < RECOGNISED
        # Within a row, its look comes first and its answers last.
        alarms = zip(regions["row"][alarming].tolist(), alarming.tolist(), strict=True)
        steps: Iterator[tuple[int, Look | Photo | int | Answer]] = heapq.merge(
            looks_in(readings, self._aspect),
            photos_in(readings),
            alarms,
            answers_in(readings, self._aspect),
            key=itemgetter(0),
        )
        for row, step in steps:
            if isinstance(step, Look):
                raised += self._raised(readings.seconds, done, row)
                step.unsure |= bool(lost[row])
                self._follow(step)
                done = row
            elif isinstance(step, Photo):
                portray(step, self._linker.things, self._aspect)
            elif isinstance(step, Answer):
                self._name(step)
            else:
                self._explain(regions, step, float(readings.seconds[row]))
        raised += self._raised(readings.seconds, done, len(readings))
        self._expire(float(readings.seconds[-1]))
        return self._with(replace(readings, regions=regions), raised)

    def finish(self) -> None:
        self._expire(math.inf)

    def _follow(self, look: Look) -> None:
        self._expire(look.seconds)
        ended = self._linker.push(look)
        self._end(ended, look.seconds)
        self.zones.look(look.seconds, self._linker.things)
        self._lost = [thing for thing in self._lost if look.seconds - thing.last_s < _LOST_FOR_S]
        self._lost += [thing for thing in ended if thing.upright and not thing.vanished]
        self._survey = look if look.standing else self._survey
        standing = (
            self._survey.standing if look.seconds - self._survey.seconds < UNSURVEYED_S else []
        )
        for fall in self._falls:
            fall.update(look, self._linker.things)
        for thing in self._linker.things if look.things else ():
            new = fall_of(thing, look, self._lost, standing)
            if new and not any(overlap(other.stay.box, thing.box) for other in self._falls):
                self._falls.append(new)
        # Once a mark covers a stay, it does to the end, though the box changes in getting up.
        self._excused = [
            fall.stay
            for fall in self._falls
            if fall.is_down and (not self._is_down(fall) or self._is_excused(DOWN, fall.stay.box))
        ]
        for box in (fall.stay.box for fall in self._falls if self._is_down(fall)):
            there = {t: shared for t in self._linker.things if (shared := iou(box, t.box))}
            self.names.note_alarm(look.seconds, box, there, DOWN.reason)

    def _name(self, answer: Answer) -> None:
        late = answer.given_s > answer.seconds
        before = {thing: thing.votes.name for thing in self._ended} if late else {}
        self.names.take(answer, [*self._linker.things, *self._ended])
        self.renamed += [self._track(t) for t, name in before.items() if t.votes.name != name]
        self.zones.decide(answer.given_s)

    def _expire(self, seconds: float) -> None:
        self._end(self._linker.expire(seconds))
        if self._falls:
            self._falls = [fall for fall in self._falls if fall.stay.until_s >= seconds]
        if self._taken:
            self._taken = [taken for taken in self._taken if taken[0] >= seconds]

    def _end(self, things: list[Thing], seconds: float | None = None) -> None:
        """`seconds` is given if they were seen to go."""
        for thing in things:
            gone = thing.vanished and not self._is_excused(TAKEN, thing.box)
            if seconds is not None and gone and _was_left(thing, seconds):
                self._taken.append((seconds + _TAKEN_FOR_S, thing.box))
                self.names.note_alarm(seconds, thing.box, {thing: 1.0}, TAKEN.reason)
            if _is_listed(thing):
                self._ended.append(thing)
                if self._on_ended:
                    self._on_ended(self._track(thing))

    def _is_down(self, fall: Fall) -> bool:
        return fall.is_down and not any(fall.stay is stay for stay in self._excused)

    def _is_excused(self, channel: Channel, box: Edges) -> bool:
        x, y, width, height = self._fractions(box)
        return bool(
            self.marks and self.marks.excuses(channel.reason, (x, y, x + width, y + height))
        )

    def _raised(self, seconds: Array, start: int, stop: int) -> Iterator[_Raised]:
        """For rows that have no look after the first."""
        for fall in self._falls:
            if self._is_down(fall):
                last = min(stop, int(seconds.searchsorted(fall.stay.until_s, "right")))
                yield from ((row, DOWN.name, fall.stay.box) for row in range(start, last))
        for until_s, box in self._taken:
            last = min(stop, int(seconds.searchsorted(until_s, "right")))
            yield from ((row, TAKEN.name, box) for row in range(start, last))

    def _explain(self, regions: Array, number: int, seconds: float) -> None:
        row, x, y, width, height, score = regions[number].item()
        region = x * self._aspect, y, (x + width) * self._aspect, y + height
        inside = []
        for thing in self._linker.things:
            resting = thing.stay and thing.until_s >= seconds
            if resting or seconds - thing.last_s <= _FRESH_S:
                box = thing.expected_at(seconds)
                if shared := overlap(box, region):
                    inside.append((shared, thing.key, thing, box))
        self.names.note_alarm(seconds, region, {thing: shared for shared, _, thing, _ in inside})
        if not inside:
            return
        shared, _, thing, box = max(inside)
        if shared < 0.75 * sum(other[0] for other in inside):
            return
        if thing.stay and shared >= 0.5 * area(box) and shared >= 0.03 * area(region):
            thing.note_alarm(seconds)
        if iou(box, region) >= 0.15 and not thing.group:
            regions[number] = (row, *self._fractions(box), score)

    def _with(self, readings: Readings, raised: list[_Raised]) -> Readings:
        if not raised:
            return readings
        scores, channels = readings.scores.copy(), dict(readings.channels)
        for name, own in groupby(sorted(raised, key=itemgetter(1)), key=itemgetter(1)):
            channels[name] = np.zeros(len(readings), np.float32)
            channels[name][[row for row, _, _ in own]] = LEVEL
            np.fmax(scores, channels[name], out=scores, where=channels[name] > 0)
        boxes = np.array([(row, *self._fractions(box), LEVEL) for row, _, box in raised], REGION)
        regions = np.concatenate([_apart_from(readings.regions, boxes), boxes])
        regions = regions[regions["row"].argsort(kind="stable")]
        return replace(readings, scores=scores, channels=channels, regions=regions)

    def _fractions(self, box: Edges) -> tuple[float, float, float, float]:
        left, right = max(0.0, box[0] / self._aspect), min(1.0, box[2] / self._aspect)
        top, bottom = max(0.0, box[1]), min(1.0, box[3])
        return left, top, right - left, bottom - top

    def _track(self, thing: Thing) -> Track:
        path = thing.path if thing.path[-1][1:] == thing.box else [*thing.path, thing.latest]
        rows = (
            (at[0] - thing.first_s, *self._fractions(_whole(thing, at[0], at[1:]))) for at in path
        )
        boxes = np.array([*rows], "f4")
        kind, label = thing.votes.name
        return Track(
            thing.key, self._clip, thing.first_frame, thing.last_frame, thing.first_s,
            thing.last_s, boxes, kind, label=label, appearance=thing.portrait.appearance,
            thumbnail=thing.portrait.thumbnail,
        )  # fmt: skip


def _is_listed(thing: Thing) -> bool:
    return thing.is_track or thing.is_someone


def _whole(thing: Thing, seconds: float, box: Edges) -> Edges:
    """A box that holds only someone's head or bag is made as tall as a detector found them."""
    at, body = min(thing.bodies, key=lambda one: abs(one[0] - seconds), default=(math.inf, box))
    is_part = abs(at - seconds) < _SAME_BODY_S and body[1] < centre(box)[1] < body[3]
    return around(box, (box[0], body[1], box[2], body[3])) if is_part and thing.is_someone else box


def _was_left(thing: Thing, seconds: float) -> bool:
    """Whether it never moved by itself, and its lying there was an event that is over."""
    if thing.travelled or thing.alarmed is None:
        return False
    first_s, last_s = thing.alarmed
    return last_s - first_s >= _ALARMING_FOR_S and seconds - last_s >= _QUIET_FOR_S


def _apart_from(regions: Array, boxes: Array) -> Array:
    """Without those whose middle lies in the first of `boxes` in the same row."""
    boxes = boxes[boxes["row"].argsort(kind="stable")]
    own = boxes[np.minimum(boxes["row"].searchsorted(regions["row"]), len(boxes) - 1)]
    inside = own["row"] == regions["row"]
    for start, length in ("x", "width"), ("y", "height"):
        middle = regions[start] + regions[length] / 2
        inside &= (middle >= own[start]) & (middle <= own[start] + own[length])
    return regions[~inside]
