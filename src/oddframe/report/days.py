"""Timelines by camera and local time of day, for footage that has a clock."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby

import numpy as np

from oddframe.report import wording
from oddframe.report.recorded import Span, between, extent, joined, recorded, span_of, zone_of
from oddframe.report.timeline import MOST_COLUMNS, Band, Timeline, add_peaks, merged, outline
from oddframe.results.scan import Scan, ScannedClip

_LONGEST_ROW_S = 26 * 3600  # A night, or a day from any hour, stays in one piece.
_DAY_COLUMN_S = 120
_TICK_STEPS_S = (1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800)
_MOST_TICKS = 9
_MOST_EMPTY_DAYS = 7  # in a row; more share one timeline
_WHOLE = 0.95  # of a run of footage


@dataclass
class _Camera:
    """Times are Unix seconds."""

    clips: list[ScannedClip] = field(default_factory=list)
    recorded: list[Span] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    findings: list[Band] = field(default_factory=list)


def by_the_clock(scan: Scan) -> dict[str, list[Timeline]]:
    """Under each camera a timeline for each day; or, for a short scan, a camera's under ""."""
    if (whole := extent(scan)) is None:
        return {}
    zone, cameras, seconds = zone_of(scan), _cameras(scan), whole[1] - whole[0]
    if seconds > _LONGEST_ROW_S:
        return {name: list(_days(camera, whole, zone)) for name, camera in cameras.items()}
    rows = [
        _row(name or "Footage", camera, camera.clips, whole, seconds / MOST_COLUMNS, zone)
        for name, camera in cameras.items()
    ]
    return {"": rows}


def _cameras(scan: Scan) -> dict[str, _Camera]:
    cameras: defaultdict[str, _Camera] = defaultdict(_Camera)
    for name, spans in recorded(scan).items():
        cameras[name].recorded = spans
    for clip in scan.clips:
        if clip.start:
            camera, (start, end) = cameras[clip.camera], span_of(clip)
            camera.clips.append(clip)
            for first, last in clip.coverage.undecoded:
                title = "Still, and not decoded"
                camera.bands.append(Band("undecoded", start + first, start + last, title))
            for problem in clip.coverage.problems:
                last = end if problem.end is None else start + problem.end
                camera.bands.append(Band("unread", start + (problem.start or 0), last, "Not read"))
    for period in scan.unwatched:
        title = f"Not watched: {wording.clock_span(period.start, period.end, scan.zone)}"
        band = Band("unwatched", period.start.timestamp(), period.end.timestamp(), title)
        cameras[period.camera].bands.append(band)
    blind = {(period.camera, period.start) for period in scan.unwatched}
    for notice in scan.notices:
        if notice.clip and notice.start_time and notice.end_time:
            span = notice.start_time.timestamp(), notice.end_time.timestamp()
            # One that blinds the camera is drawn already, as not watched.
            if (notice.camera, notice.start_time) not in blind:
                cameras[notice.camera].findings.append(Band("notice", *span, notice.message))
    for event in scan.events:
        if event.start_time and event.end_time:
            span = event.start_time.timestamp(), event.end_time.timestamp()
            title = f"Event at {event.start_time:%H:%M:%S}: {event.reason}"
            cameras[event.camera].findings.append(Band("found", *span, title, event.id))
    return dict(sorted(cameras.items()))


def _days(camera: _Camera, whole: Span, zone: tzinfo) -> Iterator[Timeline]:
    def dates(start: float, end: float) -> list[date]:
        first, last = (datetime.fromtimestamp(at, zone).date() for at in (start, end))
        return [first + timedelta(later) for later in range((last - first).days + 1)]

    clips: defaultdict[date, list[ScannedClip]] = defaultdict(list)
    for clip in camera.clips:
        for day in dates(*span_of(clip)):
            clips[day].append(clip)
    days = dates(*whole)
    # A file that runs a little past midnight does not make another day.
    last_s = _midnight(days[-1], zone)
    if whole[1] - last_s < _DAY_COLUMN_S and all(band.start < last_s for band in camera.findings):
        days.pop()
    for filmed, own in groupby(days, key=clips.__contains__):
        run = list(own)
        if not filmed and len(run) > _MOST_EMPTY_DAYS:
            label = f"{wording.day(run[0])} to {wording.day(run[-1])}"
            nothing = [Band("unrecorded", 0, 1, "Not recorded")]
            yield Timeline(label, 1, 0, "", nothing, wording.counted(len(run), "day"), clock=[])
            continue
        for day in run:
            span = _midnight(day, zone), _midnight(day + timedelta(1), zone)
            yield _row(wording.day(day), camera, clips.get(day, []), span, _DAY_COLUMN_S, zone)


def _row(
    label: str,
    camera: _Camera,
    clips: list[ScannedClip],
    span: tuple[float, float],
    column_s: float,
    zone: tzinfo,
) -> Timeline:
    start, end = span
    peaks = np.zeros(round((end - start) / column_s), np.float32)
    for clip in clips:
        add_peaks(peaks, clip, span_of(clip)[0] - start, column_s)

    def within(bands: list[Band]) -> list[Band]:
        return [
            band._replace(start=max(band.start, start) - start, end=min(band.end, end) - start)
            for band in bands
            if start <= band.start < end or band.start < start < band.end
        ]

    # What fills less than a pixel would only be a stripe, unless it is trouble.
    bands = merged(within(camera.bands), column_s / 20)
    bands = [b for b in bands if b.kind in ("unread", "unwatched") or b.end - b.start > column_s]
    findings = within(camera.findings)
    events = sum(band.event is not None for band in findings)
    total = wording.counted(events, "event") if events else ""
    bands = within(list(_footage(camera.recorded, span, column_s, zone))) + bands + findings
    return Timeline(
        label, end - start, len(peaks), outline(peaks), bands, total,
        ticks=_ticks(start, end, zone), clock=_clock(start, end, zone),
    )  # fmt: skip


def _footage(spans: list[Span], row: Span, column_s: float, zone: tzinfo) -> Iterator[Band]:
    """Gaps that are too narrow to draw, as a recorder of motion leaves them, make a run patchy."""
    spans = [(max(s, row[0]), min(e, row[1])) for s, e in spans if s < row[1] and e > row[0]]
    runs, starts = joined(spans, column_s), [start for start, _ in spans]
    for gap in between(runs, row):
        if gap[1] - gap[0] >= column_s:
            start, end = (datetime.fromtimestamp(at, zone) for at in gap)
            yield Band("unrecorded", *gap, f"Not recorded: {wording.clock_span(start, end, zone)}")
    for first, last in runs:
        inside = spans[bisect_left(starts, first) : bisect_left(starts, last)]
        if (seconds := sum(e - s for s, e in inside)) < _WHOLE * (last - first):
            yield Band("patchy", first, last, f"Only {seconds / (last - first):.0%} recorded")
        kind = "recorded" if last - first > 2 * column_s else "recorded brief"
        yield Band(kind, first, last, "Nothing unusual")


def _clock(start: float, end: float, zone: tzinfo) -> list[tuple[float, float]]:
    """The clock's face at the start, and again wherever summer time moves it."""
    moments = [start, *range(math.ceil(start / 900) * 900, math.ceil(end), 900)]
    leads = groupby(moments, key=lambda at: datetime.fromtimestamp(at, zone).utcoffset())
    firsts = [(next(own), (lead or timedelta()).total_seconds()) for lead, own in leads]
    return [(round(at - start, 1), round(at + lead_s, 1)) for at, lead_s in firsts]


def _ticks(start: float, end: float, zone: tzinfo) -> list[tuple[float, str]]:
    """At round times by the clock's face, which summer time moves."""
    step = next(step for step in _TICK_STEPS_S if (end - start) / step <= _MOST_TICKS)
    fine = min(step, 900)  # Zones differ by quarters of an hour.
    ticks = []
    for moment in range(math.ceil(start / fine) * fine, math.ceil(end - step / 2), fine):
        face = datetime.fromtimestamp(moment, zone)
        if (3600 * face.hour + 60 * face.minute + face.second) % step == 0:
            ticks.append((moment - start, f"{face:%H:%M:%S}" if step < 60 else f"{face:%H:%M}"))
    return ticks


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
