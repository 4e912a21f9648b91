"""Scores and findings as the shapes of a small drawing, and such a drawing for each clip."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Array
from oddframe.report.wording import timecode
from oddframe.results.scan import Scan, ScannedClip

# Columns are shared out among the clips, so that the page stays light however many there are.
_ALL_COLUMNS = 40_000
_FEWEST_COLUMNS, MOST_COLUMNS = 12, 800


class Band(NamedTuple):
    """A part of a timeline, in its seconds. `kind` is a class of the style sheet."""

    kind: str
    start: float
    end: float
    title: str
    event: str | None = None


@dataclass(frozen=True)
class Timeline:
    label: str
    seconds: float
    columns: int
    outline: str  # an SVG path, `columns` wide and 100 high, with the alarm level at 50
    bands: list[Band]  # the last on top
    total: str
    notes: list[str] = field(default_factory=list)
    ticks: list[tuple[float, str]] = field(default_factory=list)  # times of day
    has_problems: bool = False
    # Pairs of its own seconds and those of the clock's face, which count on from each pair.
    clock: list[tuple[float, float]] = field(default_factory=lambda: [(0, 0)])

    @property
    def needs_a_look(self) -> bool:
        return any(band.kind != "undecoded" for band in self.bands) or self.has_problems

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / self.seconds:.3f}%"


def timelines(scan: Scan) -> list[Timeline]:
    """One for each clip that has no clock."""
    clips = [clip for clip in scan.clips if clip.start is None]
    findings: defaultdict[str, list[Band]] = defaultdict(list)
    for notice in scan.notices:
        findings[notice.clip].append(Band("notice", notice.start, notice.end, notice.message))
    for event in scan.events:
        title = f"Event at {timecode(event.start)}: {event.reason}"
        findings[event.clip].append(Band("found", event.start, event.end, title, event.id))
    columns = min(max(_ALL_COLUMNS // max(1, len(clips)), _FEWEST_COLUMNS), MOST_COLUMNS)
    return [_timeline(clip, columns, findings[clip.name]) for clip in clips]


def _timeline(clip: ScannedClip, columns: int, findings: list[Band]) -> Timeline:
    coverage = clip.coverage
    seconds = max([coverage.seconds, *(problem.end or 0.0 for problem in coverage.problems)])
    bands = [Band("undecoded", *span, "Still, and not decoded") for span in coverage.undecoded]
    bands = merged(bands, seconds / columns) + [
        Band("unread", problem.start, problem.end or seconds, "Not read")
        for problem in coverage.problems
        if problem.start is not None
    ]
    shape = ""
    if clip.rows and seconds:
        peaks = np.zeros(columns, np.float32)
        add_peaks(peaks, clip, 0.0, seconds / columns)
        shape = outline(peaks)
    elif coverage.problems:
        bands = [Band("unread", 0, seconds or 1, "Not read")]
    total = timecode(seconds) if seconds else "not read"
    bands += findings
    troubled = bool(coverage.problems)
    return Timeline(
        clip.name, seconds or 1, columns, shape, bands, total, coverage.notes, has_problems=troubled
    )


def add_peaks(peaks: Array, clip: ScannedClip, start_s: float, column_s: float) -> None:
    """Raise each column to the highest score that holds at any time in it, so no spike is lost."""
    for seconds, scores, end_s in _scores(clip):
        if not 0 <= start_s <= len(peaks) * column_s - end_s:  # It runs over midnight.
            inside = (seconds >= -start_s) & (seconds < len(peaks) * column_s - start_s)
            seconds, scores = seconds[inside], scores[inside]
            if not len(seconds):
                continue
        first = min(int((start_s + seconds[0]) / column_s), len(peaks) - 1)
        last = min(int((start_s + max(seconds[-1], end_s - 1e-6)) / column_s), len(peaks) - 1)
        if first == last:  # as for most of a week's short files
            peaks[first] = np.fmax.reduce(scores, initial=peaks[first])
            continue
        places = (start_s + seconds) / column_s
        edges = np.arange(first + 1, last + 1)
        held = scores[np.searchsorted(places, edges, side="right") - 1]
        peaks[edges] = np.fmax(peaks[edges], held)
        np.fmax.at(peaks, places.astype(int).clip(first, last), scores)


def _scores(clip: ScannedClip) -> Iterator[tuple[Array, Array, float]]:
    """Seconds and scores, piece by piece, and until when the last of each holds."""
    if clip.stored is None or clip.raised:
        pieces = [(readings.seconds, readings.scores) for readings in clip.pieces()]
    else:  # Whole readings, with their regions, take many times as long to cut out.
        pieces = [
            (readings.seconds[rows.start : rows.stop], readings.scores[rows.start : rows.stop])
            for rows in clip.stored
            for readings in [rows.bundle.readings]
        ]
    pieces = [piece for piece in pieces if len(piece[0])]
    ends = [*(seconds[0] for seconds, _ in pieces[1:]), clip.coverage.seconds]
    for (seconds, scores), end_s in zip(pieces, ends, strict=False):
        yield seconds, scores, end_s


def outline(peaks: Array) -> str:
    # One scale for every clip, with room for any score. Rounding never crosses the alarm line.
    squares = peaks.astype(float).clip(0, 100) ** 2
    levels = 100 - np.ceil(100 * squares / (1 + squares)).astype(int)
    steps = (f"V{level}h{len(list(run))}" for level, run in groupby(levels.tolist()))
    return f"M0 100{''.join(steps)}V100z"


def merged(bands: list[Band], apart_s: float) -> list[Band]:
    """Bands of one kind, joined where they are too close to be drawn apart."""
    joined: list[Band] = []
    for band in sorted(bands):
        if joined and joined[-1].kind == band.kind and band.start - joined[-1].end <= apart_s:
            before = joined.pop()
            title = before.title if before.title == band.title else before.title.split(":")[0]
            band = Band(band.kind, before.start, max(before.end, band.end), title)
        joined.append(band)
    return joined
