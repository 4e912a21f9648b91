"""When each camera has footage and when it has none, in Unix seconds."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from functools import partial

from oddframe.footage.clock import fixed
from oddframe.results.scan import Period, Scan, ScannedClip

Span = tuple[float, float]

_LEAST_GAP_S = 2.0  # Less can come of names that count whole seconds.
_LEAST_AT_AN_END_S = 60.0  # Cameras do not begin their files at the same moment.


def zone_of(scan: Scan) -> tzinfo:
    return scan.zone or next((c.start.tzinfo for c in scan.clips if c.start), None) or UTC


def span_of(clip: ScannedClip) -> Span:
    start = clip.start.timestamp() if clip.start else 0.0
    return start, start + clip.coverage.seconds


def extent(scan: Scan) -> Span | None:
    """From the first clocked footage to the end of the last, and over all that was asked for.

    Files are scanned whole, but nothing is reported of their parts outside the span asked for.
    """
    spans = [span_of(clip) for clip in scan.clips if clip.start]
    if not spans:
        return None
    starts, ends = zip(*spans, strict=True)
    start, end = min(starts), max(ends)
    if scan.since and scan.since.timestamp() < min(ends):
        start = scan.since.timestamp()
    if scan.until and max(starts) < scan.until.timestamp() < end:
        end = scan.until.timestamp()
    for period in scan.unrecorded + scan.unwatched:
        start, end = min(start, period.start.timestamp()), max(end, period.end.timestamp())
    return start, max(end, start + 1)


def recorded(scan: Scan) -> dict[str, list[Span]]:
    """By camera, also where a file could not be read. A camera that was missed has none."""
    spans: defaultdict[str, list[Span]] = defaultdict(list)
    for clip in scan.clips:
        if clip.start:
            start, end = span_of(clip)
            gaps = [(start + first, start + last) for first, last in clip.coverage.gaps]
            spans[clip.camera] += between(sorted(gaps), (start, end))
    for period in scan.unwatched:
        spans[period.camera].append((period.start.timestamp(), period.end.timestamp()))
    missed = [notice.camera for notice in scan.notices if notice.kind == "no footage" and spans]
    return {camera: joined(spans[camera], _LEAST_GAP_S) for camera in sorted({*spans, *missed})}


def not_recorded(scan: Scan) -> list[Period]:
    """Unlike the scan's own list, it has the time before a camera began while others recorded."""
    if (whole := extent(scan)) is None:
        return []
    local = partial(datetime.fromtimestamp, tz=zone_of(scan))
    return [
        Period(camera, fixed(local(start)), fixed(local(end)))
        for camera, spans in recorded(scan).items()
        for start, end in between(spans, whole)
        if end - start >= _LEAST_AT_AN_END_S or whole[0] < start < end < whole[1]
    ]


def joined(spans: Iterable[Span], apart_s: float) -> list[Span]:
    runs: list[Span] = []
    for start, end in sorted(spans):
        if runs and start - runs[-1][1] < apart_s:
            start, end = runs[-1][0], max(end, runs.pop()[1])
        runs.append((start, end))
    return runs


def between(spans: list[Span], whole: Span) -> list[Span]:
    """What is left of `whole` without the spans, which are in order and apart."""
    starts, ends = [whole[0], *(end for _, end in spans)], [*(s for s, _ in spans), whole[1]]
    gaps = ((max(s, whole[0]), min(e, whole[1])) for s, e in zip(starts, ends, strict=True))
    return [(start, end) for start, end in gaps if start < end]
