"""What a page says of a scan as a whole, cut to a length that suits a week of footage."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from oddframe.detection.findings import Event
from oddframe.footage.coverage import Problem
from oddframe.report import wording
from oddframe.report.recorded import extent, zone_of
from oddframe.results.scan import Period, Scan, ScannedClip

Item = TypeVar("Item")

FACETS = "camera", "kind", "reason"

_MOST_LISTED = 200
_MOST_PERIODS = 30


@dataclass(frozen=True)
class Listed(Generic[Item]):
    shown: Sequence[Item]
    more: int

    def __bool__(self) -> bool:
        return bool(self.shown)


def listed(items: Sequence[Item], most: int = _MOST_LISTED) -> Listed[Item]:
    return Listed(items[:most], max(0, len(items) - most))


def problems(scan: Scan) -> Listed[tuple[ScannedClip, Problem]]:
    return listed([(clip, problem) for clip in scan.clips for problem in clip.coverage.problems])


def notes(scan: Scan) -> Listed[tuple[ScannedClip, str]]:
    """Of clips with a clock. The others have theirs under their own timelines."""
    clocked = (clip for clip in scan.clips if clip.start)
    return listed([(clip, note) for clip in clocked for note in clip.coverage.notes])


def longest(periods: Sequence[Period]) -> Listed[Period]:
    """In order of camera and time."""
    some = listed(sorted(periods, key=lambda period: -period.seconds), _MOST_PERIODS)
    return Listed(sorted(some.shown, key=lambda period: (period.camera, period.start)), some.more)


def by_camera(periods: Sequence[Period]) -> str:
    """A sum over cameras could be longer than the time that the scan covers."""
    seconds: defaultdict[str, float] = defaultdict(float)
    for period in periods:
        seconds[period.camera] += period.seconds
    return ", ".join(f"{name} {wording.duration(s)}".strip() for name, s in seconds.items())


def filters(events: Sequence[Event]) -> dict[str, list[tuple[str, int]]]:
    """For each filter that would tell events apart, its values and their counts."""
    counts = {name: Counter(facets(event)[name] for event in events) for name in FACETS}
    return {
        name: [(value, count) for value, count in own.most_common() if value]
        for name, own in counts.items()
        if len(own) > 1
    }


def facets(event: Event) -> dict[str, str]:
    """The reason is without its name and its numbers, with which no two would be the same."""
    return dict(zip(FACETS, (event.camera, event.kind, event.cause or event.reason), strict=True))


def models(scan: Scan) -> dict[str, dict[str, Any]]:
    """By camera, or under "" if there is only one."""
    return scan.model.get("cameras") or {"": scan.model}


def time_sources(scan: Scan) -> list[tuple[str, str, int]]:
    """Each camera, where its files' times came from, and for how many files."""
    sources = Counter((clip.camera, clip.start_from) for clip in scan.clips if clip.start_from)
    return [(camera, source, count) for (camera, source), count in sorted(sources.items())]


def period_in_words(scan: Scan) -> str:
    if (span := extent(scan)) is None:
        return ""
    start, end = (datetime.fromtimestamp(moment, zone_of(scan)) for moment in span)
    return f"{wording.clock_span(start, end, scan.zone, year=True)} ({zone_of(scan)})"
