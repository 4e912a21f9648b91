"""The clock time that a scan cannot speak for: what was not recorded, and what was not watched."""

from collections.abc import Container, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from statistics import median

from oddframe.footage.clips import Clip
from oddframe.footage.clock import fixed, later
from oddframe.footage.recorders.recordings import JOINED_WITHIN_S
from oddframe.footage.selection import Selection
from oddframe.results.scan import Period, Scan, ScannedClip

LEAST_GAP_S = 2.0  # Less can come of names that count whole seconds.

_BLIND = {"covered": "the lens was covered", "frozen": "the picture was frozen"}
# With no --until, footage that ended this lately is expected to go on, but for a recorder's lag.
_LATELY, _LAG = timedelta(days=2), timedelta(minutes=15)


def periods(
    scan: Scan, waiting: Sequence[Clip], cameras: Container[str], asked: Selection | None
) -> tuple[list[Period], list[Period]]:
    """The unrecorded and the unwatched, by camera and time, within the scan's span.

    This run looked for footage of these `cameras` in the span `asked`, which may be narrower.
    """
    unrecorded: list[Period] = []
    unwatched = [
        Period(notice.camera, notice.start_time, notice.end_time, _BLIND[notice.kind])
        for notice in scan.notices
        if notice.kind in _BLIND and notice.start_time and notice.end_time
    ]
    ends = (clip.clock(clip.coverage.seconds) for clip in scan.clips)
    newest = max(filter(None, ends), default=None)
    for camera in dict.fromkeys(clip.camera for clip in scan.clips if clip.start):
        clips = [clip for clip in scan.clips if clip.camera == camera and clip.start]
        files = list(_files(clips, [clip for clip in waiting if clip.camera == camera]))
        unwatched += [file for file in files if file.why]
        if camera not in cameras:
            unrecorded += _between(files, Scan([], []), None)
        else:
            unrecorded += _between(files, scan, newest)
            if asked and asked.has_span:
                unrecorded += _between(
                    files, Scan([], [], since=asked.since, until=asked.until), None
                )
        for clip in clips:
            unrecorded += [_in_clip(clip, *gap) for gap in clip.coverage.gaps]
            unwatched += [
                _in_clip(clip, problem.start, problem.end, "the video is damaged")
                for problem in clip.coverage.problems
                if problem.start is not None and problem.end is not None
            ]
    unrecorded = [period for period in unrecorded if period.seconds >= LEAST_GAP_S]
    return _tidied(unrecorded, scan), _tidied(unwatched, scan)


def _in_clip(clip: ScannedClip, start_s: float, end_s: float, why: str = "") -> Period:
    assert clip.start
    return Period(
        clip.camera, fixed(later(clip.start, start_s)), fixed(later(clip.start, end_s)), why
    )


def _files(clips: Sequence[ScannedClip], waiting: Sequence[Clip]) -> Iterator[Period]:
    """One whose length is not known is taken to last as the others do, or until the next."""
    usual_s = median([clip.coverage.seconds for clip in clips if clip.coverage.seconds] or [0.0])
    files = [(clip.start, 0.0, "the file is still being written") for clip in waiting]
    for clip in clips:
        ends = [clip.coverage.seconds, *(problem.end or 0.0 for problem in clip.coverage.problems)]
        files.append((clip.start, max(ends), "" if max(ends) else "the file could not be read"))
    known = sorted((fixed(start), seconds, why) for start, seconds, why in files if start)
    for number, (start, seconds, why) in enumerate(known, 1):
        if why:
            next_s = (known[number][0] - start).total_seconds() if number < len(known) else None
            near = next_s is not None and next_s < usual_s + JOINED_WITHIN_S
            seconds = next_s or 0.0 if near else usual_s
        yield Period(clips[0].camera, start, start + timedelta(seconds=seconds), why)


def _between(files: Sequence[Period], scan: Scan, newest: datetime | None) -> Iterator[Period]:
    """`newest` is where the footage of all the cameras ends."""
    camera, reached = files[0].camera, scan.since or files[0].start
    for file in files:
        yield Period(camera, reached, file.start)
        reached = max(reached, file.end)
    now = datetime.now(UTC).replace(microsecond=0)
    lag, keep_days = _LAG + (files[-1].end - files[-1].start), scan.settings.get("keep_days") or 0
    lately = max(_LATELY, timedelta(days=min(keep_days, 31)))
    if scan.until:
        yield Period(camera, reached, min(scan.until, now))
    elif (scan.since or keep_days) and lag < now - reached < lately:
        yield Period(camera, reached, now)
    elif newest and newest - reached > lag:
        yield Period(camera, reached, newest)


def _tidied(found: list[Period], scan: Scan) -> list[Period]:
    tidied: list[Period] = []
    for period in sorted(found, key=lambda period: (period.camera, period.start)):
        start = max(period.start, scan.since or period.start)
        end = min(period.end, scan.until or period.end)
        if start >= end:
            continue
        last = tidied[-1] if tidied else None
        if last and (last.camera, last.why) == (period.camera, period.why) and start <= last.end:
            start, end = last.start, max(end, tidied.pop().end)
        start, end = (fixed(moment.astimezone(scan.zone)) for moment in (start, end))
        tidied.append(Period(period.camera, start, end, period.why))
    return tidied
