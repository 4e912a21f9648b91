"""Runs of flagged rows, joined across short pauses, as the rows come."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from oddframe.arrays import Flags
from oddframe.events.window import Window

EDGE_S = 1.0  # A notice's ends are no sharper than this.
# A run that has gone on for this long is accepted or dropped for good, so that the rows around it
# need not wait for its end.
JUDGED_AFTER_S = 30.0


@dataclass
class Run:
    first: int
    first_frame: int
    start: float
    last: int
    last_s: float
    last_frame: int = 0
    end: float = 0.0
    flagged: int = 0
    bursts: int = 1  # the parts of it that are more than EDGE_S apart
    causes: Counter[str] = field(default_factory=Counter)  # how many of its rows have each
    accepted: bool = False

    @property
    def rows(self) -> int:
        return self.last - self.first + 1


class RunFinder:
    """A run counts if it lasts `least_s`, and more than `least_share` of its rows are flagged."""

    def __init__(self, pause_s: float, least_s: float = 0.0, least_share: float = 0.0) -> None:
        self._pause_s, self._least_s, self._least_share = pause_s, least_s, least_share
        self.rows = 0  # pushed so far
        self.runs: list[Run] = []  # the latest, and those before it that count

    def copy(self) -> "RunFinder":
        other = RunFinder(self._pause_s, self._least_s, self._least_share)
        other.rows, other.runs = self.rows, [replace(run) for run in self.runs]
        return other

    def counts(self, run: Run, however_short: bool = False) -> bool:
        lasts = however_short or run.last_s - run.start >= self._least_s
        return run.accepted or (lasts and run.flagged > self._least_share * run.rows)

    def push(self, window: Window, flags: Flags, causes: Mapping[str, Flags] | None = None) -> None:
        """`flags` and `causes` are of the next rows, which the window holds."""
        start, rows = self.rows, np.flatnonzero(flags) + self.rows
        self.rows += len(flags)
        times = window.readings.seconds[rows - window.first]
        for row, at in zip(rows.tolist(), times.tolist(), strict=True):
            self._add(window, row, at)
        for run in self.runs:
            if run.last >= window.first:
                run.last_frame, run.end = window.end_of(run.last)
            if run.last >= start and causes:
                own = slice(max(0, run.first - start), run.last - start + 1)
                run.causes += {name: int(cause[own].sum()) for name, cause in causes.items()}

    def forget(self, before_s: float) -> list[Run]:
        """Drops and gives the runs that ended before then, but never the latest."""
        count = sum(run.end < before_s for run in self.runs[:-1])
        forgotten, self.runs = self.runs[:count], self.runs[count:]
        return forgotten

    def _add(self, window: Window, row: int, at: float) -> None:
        run = self.runs[-1] if self.runs else None
        pause_s = math.inf if run is None else 0.0 if row == run.last + 1 else at - run.last_s
        if run is None or pause_s > self._pause_s:
            if run and not self.counts(run):
                self.runs.pop()
            self.runs.append(run := Run(row, *window.start_of(row), row, at))
        elif pause_s > EDGE_S:
            run.bursts += 1
        run.last, run.last_s, run.flagged = row, at, run.flagged + 1
        if not run.accepted and at - run.start >= JUDGED_AFTER_S:
            run.accepted = self.counts(run)
            if not run.accepted:
                self.runs[-1] = Run(row, *window.start_of(row), row, at, flagged=1)
