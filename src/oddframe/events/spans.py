"""Which rows of scores are events: a threshold with a debounce and hysteresis."""

import math
from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.calibration import STAYS_S

# Someone who brushes past the lens tops any level that hours of footage can set, for a second.
SURE_S, SURE_LEVEL = 1.5, 2.0
CLEARLY_BELOW = 0.8
CALM_S = 2.0  # clearly below, for an event to end
LONGEST_LULL_S = 10.0  # below the alarm at all; a score that hovers must not hold an event open
_STEPS_KEPT = 50  # whose median is the time between rows


class Span(NamedTuple):
    """Rows count from the first that was pushed. Both ends are above the alarm."""

    first: int
    last: int


class SpanFinder:
    """Takes scores in chunks of any size. A shallow copy goes on independently.

    With `debounce`, what is both brief and faint starts no span. `step_s` is the time between
    rows that is expected, until a few have shown it.
    """

    def __init__(self, debounce: bool = False, step_s: float = 0.0) -> None:
        self.debounce, self._step_s = debounce, step_s
        self.rows = 0  # pushed so far
        self._recent: Array = np.empty(0)  # the latest rows' seconds
        self._first: int | None = None  # of the span that can still go on
        self._last_s = self._raised_s = -math.inf
        # The latest run of rows above the alarm.
        self._run_first, self._run_last, self._run_start_s, self._run_peak = 0, -2, 0.0, 0.0

    @property
    def ongoing(self) -> bool:
        """Whether one more row above the alarm would belong to the latest span."""
        if self._first is None:
            return False
        return self._run_last == self.rows - 1 or not self._has_ended(self._recent[-1] + 1e-3)

    @property
    def undecided_from(self) -> int:
        """No span that is still to be found begins before this row."""
        pending = self._first is None and self._run_last == self.rows - 1
        return self._run_first if pending else self.rows

    def push(self, seconds: Array, scores: Array) -> list[Span]:
        """The spans that these rows begin or lengthen."""
        times = np.concatenate([self._recent, seconds])
        step_at = partial(self._usual_step, times)
        lasts: dict[int, int] = {}
        raised = np.flatnonzero(scores >= CLEARLY_BELOW)
        columns = raised + self.rows, seconds[raised], scores[raised]
        for row, at, score in zip(*(column.tolist() for column in columns), strict=True):
            same_run = score > 1 and row == self._run_last + 1
            if same_run and at - self._raised_s > CALM_S:  # a gap, unless all rows are so apart
                same_run = at - self._raised_s <= 3 * step_at(row)
            if not same_run and self._has_ended(at):
                self._first = None
            self._raised_s = at
            if score <= 1:
                continue
            if not same_run:
                self._run_first, self._run_start_s, self._run_peak = row, at, 0.0
            self._run_last, self._run_peak = row, max(self._run_peak, score)
            if self._first is None:
                needed_s = SURE_S if self.debounce and self._run_peak < SURE_LEVEL else STAYS_S
                if at - self._run_start_s + step_at(row) < needed_s - 1e-6:
                    continue
                self._first = self._run_first
            lasts[self._first], self._last_s = row, at
        self.rows, self._recent = self.rows + len(seconds), times[-_STEPS_KEPT:].copy()
        return [Span(*rows) for rows in lasts.items()]

    def _has_ended(self, at: float) -> bool:
        return at - self._raised_s > CALM_S or at - self._last_s > LONGEST_LULL_S

    def _usual_step(self, times: Array, row: int) -> float:
        stop = row - self.rows + len(self._recent) + 1
        steps = np.diff(times[max(0, stop - 1 - _STEPS_KEPT) : stop])
        return median(steps.tolist()) if row >= 3 else self._step_s
