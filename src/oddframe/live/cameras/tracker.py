"""A live camera's events, tracks and notices, with ids and on the host's clock."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Event, Notice, Track
from oddframe.detection.readings import Reading, Readings
from oddframe.events.builder import EventBuilder, Rules
from oddframe.events.following import ENDED_KEPT
from oddframe.events.updates import Key, Update
from oddframe.events.visits import ZoneWatch
from oddframe.live.store import TimedBox, new_id
from oddframe.predictors.kinds import Kind

BOXES_FOR_S = 600.0  # of a long event, which would fill the store with them
SCORES_EVERY_S = 30.0
SAVE_EVERY_S = 5.0  # of an event that goes on

# It is given the way from a run's seconds to the host's time.
WatchMaker = Callable[[Callable[[float], float]], ZoneWatch]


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
    kind: Kind = ""  # these as in an Event
    label: str = ""
    cause: str = ""
    zone: str = ""
    withdrawn: bool = False  # What followed has explained it.


class LiveTrack(NamedTuple):
    id: str
    start: float
    end: float
    kind: Kind
    boxes: Array
    label: str
    appearance: bytes
    thumbnail: bytes


class Listener(Protocol):
    def event_began(self, event: LiveEvent) -> None: ...

    def event_changed(self, event: LiveEvent) -> None:
        """It went on or ended. One that has ended can go on: a car stays where it drove to."""

    def notice_began(self, notice_id: str, kind: str, message: str, start: float) -> None: ...

    def notice_ended(self, notice_id: str, message: str, end: float) -> None:
        """It can end again, later: a light that keeps switching is one notice."""

    def scores_settled(self, times: Array, scores: Array) -> None:
        """Those that events are made from, at sensitivity 1."""

    def tracks_seen(self, tracks: list[LiveTrack]) -> None:
        """Those that have ended, and those that go on, which will come again."""


class _Row(NamedTuple):
    frame: int
    seconds: float
    at: float
    sensitivity: float


@dataclass(frozen=True)
class _LiveNotice:
    id: str
    message: str
    end: float
    ongoing: bool


class Tracker:
    """Follows one unbroken run of a camera. Like the builder, it has no I/O, threads or clock."""

    def __init__(self, rules: Rules, listener: Listener, zones: WatchMaker | None = None) -> None:
        self._listener, self._size = listener, rules.size
        self.builder = EventBuilder(
            rules, "", self._keep_scores, self._keep_track, zones(self._at) if zones else None
        )
        self._rows: list[_Row] = []
        self._events: dict[Key, LiveEvent] = {}
        self._notices: dict[Key, _LiveNotice] = {}
        self._scores: list[tuple[float, float]] = []  # settled, and not yet handed on
        self._tracks: list[LiveTrack] = []  # ended, and not yet handed on
        self._track_starts: dict[int, tuple[str, float]] = {}  # with their ids, by number
        self._ended: dict[int, LiveTrack] = {}  # by number, for as long as a name can come

    def push(self, reading: Reading, at: float, sensitivity: float = 1.0) -> None:
        self._rows.append(_Row(reading.index, reading.seconds, at, sensitivity))
        self._follow(self.builder.add(reading))
        if self._scores and self._scores[-1][0] >= self._scores[0][0] + SCORES_EVERY_S:
            self._forget_before(self._scores[-1][0] - BOXES_FOR_S)
            self._hand_on()

    def finish(self) -> None:
        """Ends all that is going on."""
        self._follow(self.builder.finish())
        self._hand_on()

    def abandon(self) -> None:
        """Ends all as it was last told, without asking the builder again."""
        for key in *self._events, *self._notices:
            self._end_as_it_is(key)

    def _follow(self, updates: list[Update]) -> None:
        for update in updates:
            ongoing = update.change != "closed"
            if update.change == "withdrawn":  # Its alert has gone out, so it stays on record.
                if event := self._events.get(update.key):
                    self._events[update.key] = replace(event, withdrawn=True, ongoing=True)
                self._end_as_it_is(update.key)
            elif isinstance(update.finding, Event):
                self._follow_event(update.key, update.finding, ongoing)
            else:
                self._follow_notice(update.key, update.finding, ongoing)

    def _follow_event(self, key: Key, event: Event, ongoing: bool) -> None:
        before = self._events.get(key)
        start = before.start if before else self._at(event.start)
        peak_time = self._at(event.peak_seconds)
        if before and event.peak == before.peak:
            peak_time = before.peak_time
        boxes = before.boxes if before and event.seconds > BOXES_FOR_S else self._boxes(event)
        end = max(self._at(event.end), start + event.seconds)  # though the clock was set back
        self._events[key] = now = LiveEvent(
            before.id if before else new_id(start), start, end, event.peak,
            peak_time, event.reason, boxes, ongoing, event.kind, event.label, event.cause,
            event.zone,
        )  # fmt: skip
        (self._listener.event_changed if before else self._listener.event_began)(now)

    def _follow_notice(self, key: Key, notice: Notice, ongoing: bool) -> None:
        before, start = self._notices.get(key), self._at(notice.start)
        notice_id = before.id if before else new_id(start)
        self._notices[key] = _LiveNotice(notice_id, notice.message, self._at(notice.end), True)
        if not before:
            self._listener.notice_began(notice_id, notice.kind, notice.message, start)
        if not ongoing:
            self._end_as_it_is(key)

    def _end_as_it_is(self, key: Key) -> None:
        if (event := self._events.get(key)) and event.ongoing:
            self._events[key] = replace(event, ongoing=False)
            self._listener.event_changed(self._events[key])
        if (notice := self._notices.get(key)) and notice.ongoing:
            self._notices[key] = replace(notice, ongoing=False)
            self._listener.notice_ended(notice.id, notice.message, notice.end)

    def _row_at(self, value: float, column: int) -> _Row:
        position = bisect_left(self._rows, value, key=lambda row: row[column])
        return self._rows[min(position, len(self._rows) - 1)]

    def _at(self, seconds: float) -> float:
        row = self._row_at(seconds, 1)
        return row.at + seconds - row.seconds

    def _boxes(self, event: Event) -> tuple[TimedBox, ...]:
        width, height = self._size
        return tuple(
            TimedBox(
                self._row_at(b.frame, 0).at,
                b.x / width, b.y / height, b.width / width, b.height / height, b.score,
            )
            for b in event.boxes
        )  # fmt: skip

    def _keep_scores(self, settled: Readings) -> None:
        for frame, score in zip(settled.frames.tolist(), settled.scores.tolist(), strict=True):
            row = self._row_at(frame, 0)
            self._scores.append((row.at, score / row.sensitivity))

    def _keep_track(self, track: Track) -> None:
        self._ended[track.number] = ended = self._live_track(track)
        self._tracks.append(ended)
        del self._track_starts[track.number]

    def _live_track(self, track: Track) -> LiveTrack:
        start = self._at(track.start)
        known = self._track_starts.setdefault(track.number, (new_id(start), start))
        return LiveTrack(
            *known, self._at(track.end), track.kind, track.boxes, track.label, track.appearance,
            track.thumbnail,
        )  # fmt: skip

    def _hand_on(self) -> None:
        tracks, self._tracks, follower = self._tracks, [], self.builder.follower
        renamed, follower.renamed = follower.renamed, []
        for track in renamed:
            if ended := self._ended.get(track.number):
                tracks.append(ended._replace(kind=track.kind, label=track.label))
        self._ended = dict([*self._ended.items()][-ENDED_KEPT:])
        if tracks := [*tracks, *map(self._live_track, follower.tracks)]:
            self._listener.tracks_seen(tracks)
        scores, self._scores = self._scores, []
        if scores:
            self._listener.scores_settled(*np.transpose(scores))

    def _forget_before(self, at: float) -> None:
        del self._rows[: bisect_left(self._rows, at, key=lambda row: row.at)]
        self._events = {key: e for key, e in self._events.items() if e.ongoing or e.end > at}
        self._notices = {key: n for key, n in self._notices.items() if n.ongoing or n.end > at}
