"""Events and notices while they happen: a scan's rules, asked again as the readings come.

Like the detector, it has no I/O, threads or clock.
"""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.events import STAYS_S, event_rows
from oddframe.detection.findings import Event, Notice
from oddframe.detection.notices import scores_apart_from
from oddframe.detection.observer import LOST_AFTER_S
from oddframe.detection.readings import Reading, Readings, rows_between
from oddframe.footage.coverage import Coverage
from oddframe.live.store import TimedBox, new_id
from oddframe.live.window import Window
from oddframe.model.trained import Trained

WINDOW_S = 90.0  # longer than any rule looks back
LONGEST_WINDOW_S = 600.0  # for a long event; its reason and boxes are from this much of it
EVERY_S = 1.0  # unless an event may be starting
SETTLED_S = 15.0  # by when no later reading changes what a moment was
NOTICE_LULL_S = 3.0  # without the trouble, for a notice to be over
SCORES_EVERY_S = 30.0
_SCALE = 10_000  # Boxes come in whole pixels of a picture, so this is its size.


@dataclass(frozen=True)
class LiveEvent:
    """Times are the host's."""

    id: str
    start: float
    end: float
    peak: float
    peak_time: float
    reason: str
    boxes: tuple[TimedBox, ...]
    ongoing: bool


class Listener(Protocol):
    def event_began(self, event: LiveEvent) -> None: ...

    def event_changed(self, event: LiveEvent) -> None:
        """It went on or ended. One that has ended can go on: a car stays where it drove to."""

    def notice_began(self, notice_id: str, kind: str, message: str, start: float) -> None: ...

    def notice_ended(self, notice_id: str, message: str, end: float) -> None:
        """It can end again, later: a light that keeps switching is one notice."""

    def scores_settled(self, times: Array, scores: Array) -> None:
        """Those that events are made from, at sensitivity 1."""


@dataclass
class _Told:
    """The latest notice of its sort. `end_s` is in the readings' seconds."""

    id: str
    end_s: float
    end: float
    message: str
    over: bool = False


class Tracker:
    """Follows one unbroken run of a camera. `model` may be changed for another of that camera."""

    def __init__(self, model: Trained, listener: Listener) -> None:
        self.model, self._listener = model, listener
        self.event: LiveEvent | None = None  # the latest
        self._span = (-math.inf, -math.inf)  # of that event, in the readings' seconds
        self._notices: dict[str, _Told] = {}
        self._window = Window()
        self._first_s = self._alarmed_s = math.inf  # since which the score is above the alarm
        self._now_s = self._looked_s = self._scored_s = -math.inf

    def push(self, reading: Reading, at: float, sensitivity: float = 1.0) -> None:
        self._window.add(reading, at, sensitivity)
        step_s = min(reading.seconds - self._now_s, EVERY_S)
        self._now_s, self._first_s = reading.seconds, min(self._first_s, reading.seconds)
        self._alarmed_s = min(self._alarmed_s, self._now_s) if reading.score > 1 else math.inf
        # An alarm that has outlasted all doubt without becoming an event is the camera's trouble.
        due = 0.9 * STAYS_S <= self._now_s - self._alarmed_s + step_s <= STAYS_S + LOST_AFTER_S
        starting = due and not (self.event and self.event.ongoing)
        if starting or self._now_s >= self._looked_s + EVERY_S:
            self._look(last=False)

    def finish(self) -> None:
        """Ends all that is going on."""
        if self._now_s >= self._first_s:
            self._look(last=True)

    def abandon(self) -> None:
        """Ends all as it was last told, without asking the rules again."""
        self._end_as_it_is(unless=False)
        for told in self._notices.values():
            self._end_notice(told)

    def _look(self, last: bool) -> None:
        # What the window's edge cuts through can look new, but was judged when it was.
        news_s, self._looked_s = self._looked_s - SETTLED_S, self._now_s
        oldest = min(self._now_s, max(self._scored_s, self._first_s)) - WINDOW_S + SCORES_EVERY_S
        if self._span[1] > self._now_s - WINDOW_S:
            oldest = max(min(oldest, self._span[0] - SETTLED_S), self._now_s - LONGEST_WINDOW_S)
        readings, times, sensitivities = self._window.since(oldest)
        events, notices = self._findings(readings)
        scores = scores_apart_from(notices, readings, self.model.predictors.preset.channels)

        if last or self._now_s >= self._first_s + NOTICE_LULL_S:
            for notice in notices:
                self._follow_notice(notice, readings, times, news_s)
        # Also those that the rules no longer find, or they would last for good.
        for told in self._notices.values():
            if last or self._now_s > told.end_s + NOTICE_LULL_S:
                self._end_notice(told)
        open_from = math.inf if last else _open_from(readings.seconds, scores)
        followed = False
        for event in events:
            if event.start <= self._span[1]:
                if event.end >= self._span[0]:
                    followed = True
                    self._go_on(event, readings, times, event.end >= open_from)
            elif event.end > news_s and (last or not self._in_doubt(event, readings, notices)):
                self._end_as_it_is(unless=followed)
                followed = True
                self._begin(event, readings, times, event.end >= open_from)
        self._end_as_it_is(unless=followed)

        settled_s = self._now_s if last else self._now_s - SETTLED_S
        if last or settled_s >= max(self._scored_s, self._first_s) + SCORES_EVERY_S:
            rows = (readings.seconds > self._scored_s) & (readings.seconds <= settled_s)
            self._scored_s = settled_s
            if rows.any():
                self._listener.scores_settled(times[rows], (scores / sensitivities)[rows])

    def _findings(self, readings: Readings) -> tuple[list[Event], list[Notice]]:
        frames, seconds = int(readings.frames[-1]) + 1, float(readings.seconds[-1])
        return self.model.findings("", readings, Coverage(_SCALE, _SCALE, 1.0, frames, seconds))

    def _in_doubt(self, event: Event, readings: Readings, notices: list[Notice]) -> bool:
        """A lens being covered looks like an event until it has lasted long enough for a notice."""
        if any(n.kind != "lighting" and n.start <= event.start <= n.end for n in notices):
            return False
        rows = len(readings)
        _, just_now = self._findings(rows_between(readings, max(0, rows - 2), rows))
        return any(notice.kind != "lighting" for notice in just_now)

    def _begin(self, event: Event, readings: Readings, times: Array, ongoing: bool) -> None:
        self.event, self._span = _live(event, readings, times), (event.start, event.end)
        self._listener.event_began(self.event)
        self._end_as_it_is(unless=ongoing)

    def _go_on(self, event: Event, readings: Readings, times: Array, ongoing: bool) -> None:
        assert self.event is not None
        before, longer = self.event, event.end > self._span[1] + 1e-6
        if not longer and (ongoing or not before.ongoing):
            return
        now = replace(_live(event, readings, times), id=before.id, start=before.start)
        if self._span[0] < readings.seconds[0]:  # Its beginning has left the window.
            now = replace(now, reason=before.reason, boxes=before.boxes)
        if before.peak > now.peak:
            now = replace(now, peak=before.peak, peak_time=before.peak_time)
        self.event = replace(now, ongoing=ongoing)
        self._span = self._span[0], max(self._span[1], event.end)
        self._listener.event_changed(self.event)

    def _end_as_it_is(self, unless: bool) -> None:
        if not unless and self.event and self.event.ongoing:
            self.event = replace(self.event, ongoing=False)
            self._listener.event_changed(self.event)

    def _follow_notice(
        self, notice: Notice, readings: Readings, times: Array, news_s: float
    ) -> None:
        # Whether a lost view is covered, blurred or moved can change as the window moves on.
        sort = notice.kind if notice.kind in ("lighting", "frozen") else "view"
        start, end = np.interp([notice.start, notice.end], readings.seconds, times).tolist()
        told = self._notices.get(sort)
        if told is None or notice.start > told.end_s:
            if notice.end <= news_s:
                return
            if told:
                self._end_notice(told)
            told = self._notices[sort] = _Told(new_id(start), notice.end, end, notice.message)
            self._listener.notice_began(told.id, notice.kind, notice.message, start)
        elif notice.end > told.end_s + EVERY_S * told.over:
            self._notices[sort] = _Told(told.id, notice.end, end, notice.message)

    def _end_notice(self, told: _Told) -> None:
        if not told.over:
            told.over = True
            self._listener.notice_ended(told.id, told.message, told.end)


def _open_from(seconds: Array, scores: Array) -> float:
    """The start of the event that one more alarming frame would belong to, if there is one."""
    spans = list(event_rows(np.append(seconds, seconds[-1] + 1e-3), np.append(scores, 2.0)))
    return float(seconds[spans[-1][0]]) if spans and spans[-1][1] == len(seconds) else math.inf


def _live(event: Event, readings: Readings, times: Array) -> LiveEvent:
    moments = [event.start, event.end, event.peak_seconds]
    start, end, peak_time = np.interp(moments, readings.seconds, times).tolist()
    seen_at = times[readings.rows_of(np.array([box.frame for box in event.boxes], int))].tolist()
    boxes = tuple(
        TimedBox(at, b.x / _SCALE, b.y / _SCALE, b.width / _SCALE, b.height / _SCALE, b.score)
        for at, b in zip(seen_at, event.boxes, strict=True)
    )
    return LiveEvent(new_id(start), start, end, event.peak, peak_time, event.reason, boxes, True)
