"""What the rows of an event come to: its peak, its reason and its boxes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.events.falls import DOWN_AFTER_S
from oddframe.events.following import DOWN
from oddframe.events.names import Names, Subjects
from oddframe.events.reasons import PACE, Facts, worded
from oddframe.events.spans import CLEARLY_BELOW, Span
from oddframe.events.window import Window
from oddframe.predictors.base import Channel


@dataclass(frozen=True)
class Summary:
    """It holds running sums, so an event of hours needs none of its rows again."""

    event: Event  # unnumbered
    span: Span
    sums: Mapping[str, Array] = field(default_factory=dict)  # by channel; see `_sums`
    subjects: Subjects = field(default_factory=Subjects)
    pace: tuple[float, int] = 0.0, 0  # its sum, and of how many rows
    down_s: tuple[float, ...] = ()  # when someone was first and last known to be down

    @classmethod
    def before(cls, clip: str, window: Window, row: int) -> "Summary":
        """Of an event that begins at this row, with nothing in it yet."""
        frame, start = window.start_of(row)
        event = Event(0, clip, frame, frame, start, start, -np.inf, frame, start, "")
        return cls(event, Span(row, row - 1))

    def through(
        self,
        last: int,
        window: Window,
        channels: Sequence[Channel],
        size: tuple[int, int],
        level: float = 1.0,
        names: Names | None = None,
    ) -> "Summary":
        """With the rows up to `last`. Regions above `level` become boxes in a picture of `size`."""
        rows, event = window.rows(self.span.last + 1, last + 1), self.event
        top = int(rows.scores.argmax())
        if rows.scores[top] > event.peak:
            frame, seconds = window.start_of(self.span.last + 1 + top)
            peak = float(rows.scores[top])
            event = replace(event, peak=peak, peak_frame=frame, peak_seconds=seconds)
        known = [channel for channel in channels if channel.name in rows.channels]
        sums = dict(self.sums)
        for channel, own in zip(known, _sums(rows, known, level), strict=True):
            sums[channel.name] = sums.get(channel.name, 0) + own
        last_frame, end = window.end_of(last)
        event = replace(
            event,
            last_frame=last_frame,
            end=end,
            reason=_reason(sums, last + 1 - self.span.first, channels),
            boxes=event.boxes + _boxes(rows, size, level),
        )
        subjects = self.subjects
        if names:
            subjects = names.added(subjects, float(rows.seconds[0]), float(rows.seconds[-1]))
        paces = rows.values.get(PACE, np.empty(0))
        paces = paces[np.isfinite(paces)].astype(np.float64)
        pace = self.pace[0] + float(paces.sum()), self.pace[1] + len(paces)
        down = rows.seconds[rows.channels[DOWN.name] > 0] if DOWN.name in rows.channels else ()
        times = [*self.down_s, *map(float, down)]
        down_s = (times[0], times[-1]) if times else ()
        return Summary(event, Span(self.span.first, last), sums, subjects, pace, down_s)

    def named(self, ongoing: bool = False) -> Event:
        """A name can come after the event's last row."""
        cause = self.event.reason
        kind, label = self.subjects.name(cause, self.event.end)
        if not kind:
            return self.event
        down_s = DOWN_AFTER_S + (self.down_s[1] - self.down_s[0] if self.down_s else 0.0)
        pace = self.pace[0] / max(1, self.pace[1])
        reason = worded(cause, Facts(kind, ongoing, down_s, pace, self.subjects.among_people))
        cause = "" if reason == cause else cause
        return replace(self.event, kind=kind, label=label, reason=reason, cause=cause)


def highest_channel(readings: Readings, channels: Sequence[Channel], row: int) -> Channel:
    known = [channel for channel in channels if channel.name in readings.channels]
    levels = np.nan_to_num([readings.channels[channel.name][row] for channel in known])
    return known[levels.argmax()]


def _sums(rows: Readings, channels: Sequence[Channel], level: float) -> Array:
    """Of each channel's level, its excess, its rows above the alarm, and its variant's lead."""
    table = np.zeros((2, len(channels), len(rows)))
    for number, channel in enumerate(channels):
        table[0, number] = rows.channels[channel.name]
        table[1, number] = rows.values.get(channel.variant[0], 0.0) if channel.variant else 0.0
    levels, variants = np.nan_to_num(table, copy=False)
    levels /= level
    lead = (variants - 0.5) * levels**2
    return np.sum([levels, np.maximum(levels - CLEARLY_BELOW, 0), levels > 1, lead], axis=2).T


def _reason(sums: Mapping[str, Array], rows: int, channels: Sequence[Channel]) -> str:
    known = [channel for channel in channels if channel.name in sums]
    total, excess, alarming, lead = np.transpose([sums[channel.name] for channel in known])
    if DOWN in known and alarming[known.index(DOWN)]:
        return DOWN.reason
    specific = (alarming >= 0.25 * rows) & [not channel.vague for channel in known]
    best = int((excess * specific if specific.any() else total).argmax())
    variant = known[best].variant
    return variant[1] if variant and lead[best] > 0 else known[best].reason


def _boxes(rows: Readings, size: tuple[int, int], level: float) -> tuple[Box, ...]:
    own = rows.regions[rows.regions["score"].astype(float) > level]
    x, y, width, height = (own[name].astype(float) for name in ("x", "y", "width", "height"))
    edges = np.rint([x * size[0], y * size[1], (x + width) * size[0], (y + height) * size[1]])
    edges[2:] -= edges[:2]
    frames = rows.frames[own["row"]].tolist()
    return tuple(map(Box, frames, *edges.astype(int).tolist(), own["score"].tolist()))
