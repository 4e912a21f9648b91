"""The one builder of events and notices. Like the detector, it has no I/O, threads or clock.

Trouble with the camera is known only some seconds after it began, and changes the scores around
it. So a row is *settled* when it is SETTLED_AFTER_S old, and only settled rows change the
builder's state: that is why the result is the same for any chunking. To speak without that delay,
the builder runs a copy of its state over the newer rows, and reports what the copy finds.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from oddframe.detection.camera_state import stopped_reach
from oddframe.detection.findings import Notice, Track
from oddframe.detection.marks import Marks
from oddframe.detection.readings import Collector, Reading, Readings, end_to_end
from oddframe.events.following import DOWN, TAKEN, Follower
from oddframe.events.names import Names
from oddframe.events.notices import (
    ONE_LIGHTING_S,
    PAUSE_S,
    TroubleFinder,
    lighting_found,
    scores_apart_from,
    switched,
)
from oddframe.events.runs import EDGE_S, JUDGED_AFTER_S, RunFinder
from oddframe.events.spans import Span, SpanFinder
from oddframe.events.summary import Summary, highest_channel
from oddframe.events.updates import Findings, Found, Key, Update, updates_between
from oddframe.events.visits import ZoneWatch
from oddframe.events.window import Window
from oddframe.footage.coverage import Coverage
from oddframe.predictors.base import Channel

SETTLED_AFTER_S = JUDGED_AFTER_S + PAUSE_S + 2 * EDGE_S
# The longest pause in something slow, as in someone who stirs now and then where nobody should be.
SLOW_PAUSE_S = 45.0
_LOOK_EVERY_S = 1.0  # at single readings, unless an event may be starting
_ROWS_AT_ONCE = 20_000  # of a whole recording, which may come in thousands of small pieces


@dataclass(frozen=True)
class Rules:
    """What the builder needs to know of a model and its camera."""

    channels: Sequence[Channel]
    usual_camera: Mapping[str, float]
    rate: float
    size: tuple[int, int]  # of the source picture, in whose pixels boxes are
    debounce: bool = False
    aspect: float = 1.0  # the picture's width over its height, as it is shown
    marks: Marks | None = None


class EventBuilder:
    """Follows one recording. `rules` may be replaced by those of another model of the camera.

    `settled` is given each row once, with the score that events are made from. `tracked` is given
    each track once, when it is over. The events of `zones` come beside those of the score.
    """

    def __init__(
        self,
        rules: Rules,
        clip: str = "",
        settled: Callable[[Readings], None] | None = None,
        tracked: Callable[[Track], None] | None = None,
        zones: ZoneWatch | None = None,
    ) -> None:
        self.rules, self._clip, self._on_settled = rules, clip, settled
        self.follower = Follower(clip, rules.aspect, tracked, zones)
        self._window = Window()
        self._troubles = TroubleFinder(clip)
        self._settled = _State(clip, rules.rate, self.follower.names)
        self._told: dict[Key, Found] = {}
        self._gathered = Collector()
        self._began_s, self._looked_s = math.inf, -math.inf

    def add(self, reading: Reading) -> list[Update]:
        """One reading. Those that cannot open an event are gathered, for up to a second."""
        self._gathered.add(reading)
        during_an_event = any(
            key[0] == "event" and told.ongoing for key, told in self._told.items()
        )
        if reading.seconds < self._looked_s + _LOOK_EVERY_S and (
            reading.score <= 1 or during_an_event
        ):
            return []
        self._looked_s = reading.seconds
        return self._advance([])

    def push(self, readings: Readings) -> list[Update]:
        """Any number of readings."""
        return self._advance([readings])

    def finish(self, coverage: Coverage | None = None) -> list[Update]:
        """Closes all that is going on. `coverage` says how long the last reading holds."""
        return self._advance([], coverage or Coverage())

    def run(self, pieces: Iterable[Readings], coverage: Coverage) -> Findings:
        """A whole recording."""
        findings, waiting, rows = Findings(), [], 0
        for piece in pieces:
            waiting.append(piece)
            rows += len(piece)
            if rows >= _ROWS_AT_ONCE:
                findings.apply(self._advance(waiting))
                waiting, rows = [], 0
        findings.apply(self._advance(waiting, coverage))
        return findings

    def _advance(self, pieces: list[Readings], ending: Coverage | None = None) -> list[Update]:
        new = end_to_end([piece for piece in (self._gathered.readings(), *pieces) if len(piece)])
        self.follower.zones.expect(new, self.rules.size, self.rules.aspect)
        self.follower.marks = self.rules.marks
        pieces = [self._window.readings, self.follower.push(new)]
        if ending:
            self.follower.finish()
        rules = replace(self.rules, channels=(*self.rules.channels, DOWN, TAKEN))
        self._gathered, state = Collector(), self._settled
        raw = Window(
            end_to_end([piece for piece in pieces if len(piece)]), self._window.first, ending
        )
        if not raw.stop:
            return []
        self._began_s = min(self._began_s, raw.seconds_at(raw.first))
        self._troubles.push(raw, rules.usual_camera, rules.rate)
        found = dict(self._troubles.found(raw))
        troubles = [finding for finding, _ in found.values() if isinstance(finding, Notice)]
        troubles.sort(key=lambda notice: notice.start)
        scores = scores_apart_from(troubles, raw.readings, self.rules.channels, self._began_s)
        if (
            DOWN.name in raw.readings.channels
        ):  # Someone who lies still can pass for a frozen picture.
            scores = np.fmax(scores, raw.readings.channels[DOWN.name])
        window = replace(raw, readings=replace(raw.readings, scores=scores))

        start, stop = state.rows, self._settled_rows(window)
        state.advance(window, stop, troubles, rules)
        if self._on_settled and stop > start:
            self._on_settled(window.rows(start, stop))
        preview = state.copy()
        preview.advance(window, window.stop, troubles, rules)
        for key, now in preview.found(window, rules):
            known = key[0] != "event" or key in self._told or key[1] < stop
            if known or not self._troubles.in_doubt:
                found[key] = now
        updates = list(updates_between(self._told, found))
        self._told = found
        self._forget(raw)
        return updates + self.follower.zones.updates(self._clip, ending is not None)

    def _settled_rows(self, window: Window) -> int:
        if window.ending:
            return window.stop
        if not self._troubles.rows:
            return 0
        until_s = window.seconds_at(self._troubles.rows - 1) - SETTLED_AFTER_S
        return max(
            self._settled.rows, window.first + int(window.readings.seconds.searchsorted(until_s))
        )

    def _forget(self, window: Window) -> None:
        state = self._settled
        first = min(state.needed_from(window), self._troubles.rows - stopped_reach(self.rules.rate))
        first = max(first, window.first)
        self._window = Window(window.rows(first, window.stop), first)
        self.follower.names.forget(window.seconds_at(first))
        for key in [*self._troubles.forget(window.seconds_at(first)), *state.forget()]:
            self._told.pop(key, None)


class _State:
    """The events and the lighting notices of the rows so far."""

    def __init__(self, clip: str, rate: float, names: Names) -> None:
        self._clip, self._names = clip, names
        self._spans = SpanFinder(step_s=1 / rate)
        self._switches = RunFinder(ONE_LIGHTING_S)
        self._summaries: list[Summary] = []
        self._span_first = -1  # of the latest span, which is the last part of the latest event
        self._last_s, self._ended_slowly = -math.inf, False  # of that event's last row

    @property
    def rows(self) -> int:
        return self._spans.rows

    def copy(self) -> "_State":
        other = copy(self)
        other._spans, other._switches = copy(self._spans), self._switches.copy()
        other._summaries = self._summaries.copy()
        return other

    def advance(self, window: Window, stop: int, troubles: Sequence[Notice], rules: Rules) -> None:
        rows = window.rows(self.rows, stop)
        self._switches.push(window, switched(rows, troubles))
        self._spans.debounce = rules.debounce
        for span in self._spans.push(rows.seconds, rows.scores):
            if not self._goes_on_with(span, window, rules):
                self._summaries.append(Summary.before(self._clip, window, span.first))
            latest = self._summaries[-1]
            self._summaries[-1] = latest.through(
                span.last, window, rules.channels, rules.size, names=self._names
            )
            self._span_first, self._last_s = span.first, window.seconds_at(span.last)
            self._ended_slowly = bool(_lateness(window, span.last, rules))

    def _goes_on_with(self, span: Span, window: Window, rules: Rules) -> bool:
        """A car that drives in and the car that then stands there are one event."""
        if span.first == self._span_first:
            return True
        channel = highest_channel(window.readings, rules.channels, span.first - window.first)
        late_s, slow = channel.late_s, self._ended_slowly and channel is not TAKEN
        reach_s = SLOW_PAUSE_S if slow else min(late_s, SLOW_PAUSE_S)
        return bool(late_s) and window.seconds_at(span.first) - self._last_s <= reach_s

    def found(self, window: Window, rules: Rules) -> Iterator[tuple[Key, Found]]:
        yield from lighting_found(self._clip, self._switches, window, rules.rate)
        for summary in self._summaries:
            ongoing = summary is self._summaries[-1] and self._spans.ongoing and not window.ending
            yield ("event", summary.span.first), Found(summary.named(ongoing), ongoing)

    def forget(self) -> list[Key]:
        """Drops all but the latest of each sort, since only that can go on."""
        keys = [("event", summary.span.first) for summary in self._summaries[:-1]]
        del self._summaries[:-1]
        return keys + [("lighting", run.first) for run in self._switches.forget(math.inf)]

    def needed_from(self, window: Window) -> int:
        """The first row that could still become part of an event."""
        row = min(self._spans.undecided_from, window.stop - 1)
        if window.seconds_at(row) - self._last_s <= SLOW_PAUSE_S or self._spans.ongoing:
            return min(row, self._summaries[-1].span.last + 1)
        return row


def _lateness(window: Window, row: int, rules: Rules) -> float:
    return highest_channel(window.readings, rules.channels, row - window.first).late_s
