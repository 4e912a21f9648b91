"""From a clip's readings to its events."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from oddframe.arrays import Array, runs
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.footage.coverage import Coverage
from oddframe.predictors.base import Channel

STAYS_S = 0.6  # above the alarm without a pause, for an event to start
# Someone who brushes past the lens tops any level that hours of footage can set, for a second.
SURE_S, SURE_LEVEL = 1.5, 2.0
PAUSE_S = 45.0  # in something slow, such as someone who stirs now and then where nobody should be
CLEARLY_BELOW = 0.8
CALM_S = 2.0  # clearly below, for an event to end
LONGEST_LULL_S = 10.0  # below the alarm at all; a score that hovers must not hold an event open


def event_rows(seconds: Array, scores: Array, wary: bool = False) -> Iterator[tuple[int, int]]:
    """The first and last row of each event. Both are above the alarm.

    If `wary`, what is both brief and faint starts none.
    """
    if not len(seconds):
        return
    step = float(np.median(np.diff(seconds))) if len(seconds) > 1 else 0.0
    gaps = np.flatnonzero(np.diff(seconds) > max(CALM_S, 3 * step)) + 1
    for start, stop in pairwise([0, *gaps.tolist(), len(seconds)]):
        for first, last in _unbroken_event_rows(
            seconds[start:stop], scores[start:stop], step, wary
        ):
            yield start + first, start + last


def _unbroken_event_rows(
    seconds: Array, scores: Array, step: float, wary: bool
) -> Iterator[tuple[int, int]]:
    current: tuple[int, int] | None = None
    for first, last in runs(scores > 1).tolist():
        if current and _ends_between(seconds, scores, current[1], first):
            yield current
            current = None
        if current:
            current = current[0], last
            continue
        faint = wary and scores[first : last + 1].max() < SURE_LEVEL
        if seconds[last] - seconds[first] + step >= (SURE_S if faint else STAYS_S) - 1e-6:
            current = first, last
    if current:
        yield current


def _ends_between(seconds: Array, scores: Array, before: int, after: int) -> bool:
    if seconds[after] - seconds[before] > LONGEST_LULL_S:
        return True
    raised = seconds[before : after + 1][scores[before : after + 1] >= CLEARLY_BELOW]
    return bool(np.diff(raised).max() > CALM_S)


def with_their_aftermath(
    events: Iterable[tuple[int, int]], readings: Readings, channels: Sequence[Channel]
) -> list[tuple[int, int]]:
    """A car that drives in and the car that then stands there are one event."""
    joined: list[tuple[int, int]] = []
    for first, last in events:
        reach_s = highest_channel(readings, channels, first).late_s
        if joined and reach_s:
            before = joined[-1][1]
            if highest_channel(readings, channels, before).late_s:
                reach_s = PAUSE_S
            if readings.seconds[first] - readings.seconds[before] <= reach_s:
                first = joined.pop()[0]
        joined.append((first, last))
    return joined


def highest_channel(readings: Readings, channels: Sequence[Channel], row: int) -> Channel:
    known = [channel for channel in channels if channel.name in readings.channels]
    return max(known, key=lambda channel: np.nan_to_num(readings.channels[channel.name][row]))


def describe_event(
    clip: str,
    readings: Readings,
    coverage: Coverage,
    channels: Sequence[Channel],
    rows: tuple[int, int],
    level: float = 1.0,
) -> Event:
    """Unnumbered. Regions above `level` become its boxes."""
    first, last = rows
    peak = first + int(readings.scores[first : last + 1].argmax())
    last_frame, end = row_end(readings, coverage, last)
    return Event(
        number=0,
        clip=clip,
        first_frame=int(readings.frames[first]),
        last_frame=last_frame,
        start=float(readings.seconds[first]),
        end=end,
        peak=float(readings.scores[peak]),
        peak_frame=int(readings.frames[peak]),
        peak_seconds=float(readings.seconds[peak]),
        reason=_reason(readings, channels, slice(first, last + 1), level),
        boxes=_boxes(readings, coverage, first, last, level),
    )


def row_end(readings: Readings, coverage: Coverage, row: int) -> tuple[int, float]:
    """The last source frame for which a row holds, and its time. It does not hold across a gap."""
    frame, seconds = int(readings.frames[row]), float(readings.seconds[row])
    if row + 1 < len(readings):
        next_frame, next_seconds = int(readings.frames[row + 1]), float(readings.seconds[row + 1])
    else:
        next_frame, next_seconds = coverage.frames, coverage.seconds
    held = next_frame - frame
    if held <= 1 or next_seconds - seconds > 1:
        return frame, seconds
    return next_frame - 1, seconds + (next_seconds - seconds) * (held - 1) / held


def _reason(readings: Readings, channels: Sequence[Channel], rows: slice, level: float) -> str:
    known = [channel for channel in channels if channel.name in readings.channels]
    levels = np.nan_to_num([readings.channels[channel.name][rows] for channel in known]) / level
    above = np.maximum(levels - CLEARLY_BELOW, 0).sum(axis=1)
    specific = ((levels > 1).mean(axis=1) >= 0.25) & [not channel.vague for channel in known]
    best = int((above * specific if specific.any() else levels.sum(axis=1)).argmax())
    channel = known[best]
    if channel.variant and channel.variant[0] in readings.values:
        value, reason = channel.variant
        weights = levels[best] ** 2
        if np.nansum(readings.values[value][rows] * weights) > 0.5 * weights.sum():
            return reason
    return channel.reason


def _boxes(
    readings: Readings, coverage: Coverage, first: int, last: int, level: float
) -> tuple[Box, ...]:
    start, stop = np.searchsorted(readings.regions["row"], [first, last + 1])
    boxes = []
    for row, x, y, width, height, score in readings.regions[start:stop].tolist():
        if score > level:
            left, top = round(x * coverage.width), round(y * coverage.height)
            right, bottom = (
                round((x + width) * coverage.width),
                round((y + height) * coverage.height),
            )
            boxes.append(
                Box(int(readings.frames[row]), left, top, right - left, bottom - top, score)
            )
    return tuple(boxes)
