"""Timelines by camera and local time of day, for footage that has a clock."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo

import numpy as np

from oddframe.report import wording
from oddframe.report.timeline import MOST_COLUMNS, Band, Timeline, add_peaks, merged, outline
from oddframe.results.scan import Scan, ScannedClip

_LONGEST_ROW_S = 26 * 3600  # A night, or a day from any hour, stays in one piece.
_DAY_COLUMN_S = 120
_TICK_STEPS_S = (1, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800)
_MOST_TICKS = 9


@dataclass
class _Camera:
    """Times are Unix seconds."""

    clips: list[ScannedClip] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    findings: list[Band] = field(default_factory=list)


def zone_of(scan: Scan) -> tzinfo:
    return scan.zone or next((c.start.tzinfo for c in scan.clips if c.start), None) or UTC


def extent(scan: Scan) -> tuple[float, float] | None:
    """From the first clocked footage to the end of the last, in Unix seconds.

    Files are scanned whole, but nothing is reported of their parts outside the span asked for.
    """
    spans = [_span(clip) for clip in scan.clips if clip.start]
    if not spans:
        return None
    starts, ends = zip(*spans, strict=True)
    start, end = min(starts), max(ends)
    if scan.since and start < scan.since.timestamp() < min(ends):
        start = scan.since.timestamp()
    if scan.until and max(starts) < scan.until.timestamp() < end:
        end = scan.until.timestamp()
    return start, end


def by_the_clock(scan: Scan) -> dict[str, list[Timeline]]:
    """Under each camera a timeline for each day; or, for a short scan, a camera's under ""."""
    if (recorded := extent(scan)) is None:
        return {}
    zone, cameras = zone_of(scan), _cameras(scan)
    asked = [moment.timestamp() for moment in (scan.since, scan.until) if moment]
    asked += [period.end.timestamp() for period in scan.unrecorded]
    for start, end in (min([recorded[0], *asked]), max([recorded[1], *asked])), recorded:
        if end - start <= _LONGEST_ROW_S:
            end = max(end, start + 1)
            column_s = (end - start) / MOST_COLUMNS
            rows = [
                _row(name or "Footage", camera, camera.clips, (start, end), column_s, zone)
                for name, camera in cameras.items()
            ]
            return {"": rows}
    return {name: list(_days(camera, zone)) for name, camera in cameras.items() if camera.clips}


def _cameras(scan: Scan) -> dict[str, _Camera]:
    cameras: defaultdict[str, _Camera] = defaultdict(_Camera)
    for clip in scan.clips:
        if clip.start:
            camera, (start, end) = cameras[clip.camera], _span(clip)
            camera.clips.append(clip)
            for first, last in clip.coverage.undecoded:
                title = "Still, and not decoded"
                camera.bands.append(Band("undecoded", start + first, start + last, title))
            for problem in clip.coverage.problems:
                last = end if problem.end is None else start + problem.end
                camera.bands.append(Band("unread", start + (problem.start or 0), last, "Not read"))
    for kind, periods in ("unrecorded", scan.unrecorded), ("unwatched", scan.unwatched):
        for period in periods:
            when = wording.clock_span(period.start, period.end, scan.zone)
            title = f"{'Not watched' if kind == 'unwatched' else 'Not recorded'}: {when}"
            band = Band(kind, period.start.timestamp(), period.end.timestamp(), title)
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
            title = f"{event.start_time:%H:%M:%S}, {event.reason}"
            cameras[event.camera].findings.append(Band("found", *span, title, event.id))
    return dict(sorted(cameras.items()))


def _days(camera: _Camera, zone: tzinfo) -> Iterator[Timeline]:
    """Days without any footage are left out; the list of gaps has them."""
    days: defaultdict[date, list[ScannedClip]] = defaultdict(list)
    for clip in camera.clips:
        start, end = _span(clip)
        first, last = (datetime.fromtimestamp(at, zone).date() for at in (start, end))
        for later in range((last - first).days + 1):
            days[first + timedelta(later)].append(clip)
    for day, clips in sorted(days.items()):
        span = _midnight(day, zone), _midnight(day + timedelta(1), zone)
        row = _row(wording.day(day), camera, clips, span, _DAY_COLUMN_S, zone)
        # A file that runs a little past midnight does not make another day.
        overrun = all(start < span[0] > end - _DAY_COLUMN_S for start, end in map(_span, clips))
        if row.total or not overrun:
            yield row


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
        add_peaks(peaks, clip, _span(clip)[0] - start, column_s)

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
    shape, ticks = outline(peaks), _ticks(start, end, zone)
    return Timeline(label, end - start, len(peaks), shape, bands + findings, total, ticks=ticks)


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


def _span(clip: ScannedClip) -> tuple[float, float]:
    start = clip.start.timestamp() if clip.start else 0.0
    return start, start + clip.coverage.seconds


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
