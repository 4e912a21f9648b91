"""A clip's scores and findings as the shapes of a small drawing."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Event, Notice
from oddframe.results.scan import Scan, ScannedClip

# Columns are shared out among the clips, so that the page stays light however many there are.
_ALL_COLUMNS = 40_000
_FEWEST_COLUMNS, _MOST_COLUMNS = 12, 800


@dataclass(frozen=True)
class Timeline:
    clip: ScannedClip
    seconds: float
    columns: int
    outline: str  # an SVG path, `columns` wide and 100 high, with the alarm level at 50
    events: list[Event]
    notices: list[Notice]
    unread: list[tuple[float, float]]

    @property
    def quiet(self) -> bool:
        return not (self.events or self.notices or self.clip.coverage.problems)

    def percent(self, seconds: float) -> str:
        return f"{100 * seconds / self.seconds:.3f}%" if self.seconds else "0%"


def timelines(scan: Scan) -> list[Timeline]:
    events: defaultdict[str, list[Event]] = defaultdict(list)
    notices: defaultdict[str, list[Notice]] = defaultdict(list)
    for event in scan.events:
        events[event.clip].append(event)
    for notice in scan.notices:
        notices[notice.clip].append(notice)
    share = _ALL_COLUMNS // max(1, len(scan.clips))
    columns = min(max(share, _FEWEST_COLUMNS), _MOST_COLUMNS)
    return [_timeline(clip, columns, events[clip.name], notices[clip.name]) for clip in scan.clips]


def _timeline(
    clip: ScannedClip, columns: int, events: list[Event], notices: list[Notice]
) -> Timeline:
    problems = clip.coverage.problems
    seconds = max([clip.coverage.seconds, *(problem.end or 0.0 for problem in problems)])
    unread = [
        (problem.start, seconds if problem.end is None else problem.end)
        for problem in problems
        if problem.start is not None
    ]
    outline = _outline(_peaks(clip, seconds, columns)) if len(clip.readings) and seconds else ""
    return Timeline(clip, seconds, columns, outline, events, notices, unread)


def _peaks(clip: ScannedClip, seconds: float, columns: int) -> Array:
    """The highest score that holds at any time in each column, so that no spike is lost."""
    times, scores = clip.readings.seconds, np.nan_to_num(clip.readings.scores).clip(0, 100)
    edges = np.arange(columns) * seconds / columns
    rows = np.searchsorted(times, edges, side="right") - 1
    peaks = np.where((rows >= 0) & (edges < clip.coverage.seconds), scores[rows], 0)
    np.maximum.at(peaks, (times * columns / seconds).astype(int).clip(0, columns - 1), scores)
    return peaks


def _outline(peaks: Array) -> str:
    # One scale for every clip, with room for any score. Rounding never crosses the alarm line.
    squares = peaks.astype(float) ** 2
    levels = 100 - np.ceil(100 * squares / (1 + squares)).astype(int)
    steps = (f"V{level}h{len(list(run))}" for level, run in groupby(levels.tolist()))
    return f"M0 100{''.join(steps)}V100z"
