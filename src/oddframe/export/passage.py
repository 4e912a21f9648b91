"""Which seconds of which files an event or a span of clock time comes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from oddframe.detection.findings import Event
from oddframe.errors import FootageError, UsageError
from oddframe.export.scan_clips import ScanClip
from oddframe.footage.clips import Clip
from oddframe.footage.recorders.cameras import one_camera
from oddframe.footage.recorders.naming import meant_by
from oddframe.footage.selection import Selection
from oddframe.report.overview import period_in_words
from oddframe.results.scan import Scan, ScannedClip

_TOO_SHORT_S = 1e-3


@dataclass(frozen=True)
class FileSpan:
    """Seconds of one file. The end is exclusive."""

    clip: ScannedClip
    start: float
    end: float


@dataclass(frozen=True)
class Passage:
    pieces: list[FileSpan]
    still: tuple[ScannedClip, float]  # the strangest moment
    event: Event | None = None
    asked: tuple[datetime, datetime] | None = None  # the span, which may have less footage
    scan_clips: tuple[ScanClip, ...] = ()  # in order of time
    changed: frozenset[str] = frozenset()  # clips whose files now hold something else
    touched: tuple[str, ...] = ()  # clips whose files may, as far as an old scan can tell

    def checked(self, scan: Scan, folder: Path, content_of: Callable[[Clip], str]) -> "Passage":
        """With what has become of its files, which cards reuse, and with the scan's own clips."""
        clips = [piece.clip for piece in self.pieces if piece.clip.path.is_file()]
        scanned_at = (folder / "scan.json").stat().st_mtime
        changed = {
            c.name for c in clips if c.content and content_of(c.source) not in (c.content, "")
        }
        touched = [c.name for c in clips if not c.content and c.path.stat().st_mtime > scanned_at]
        recordings = {piece.clip.recording for piece in self.pieces}
        events = [event for event in scan.events if scan.clip(event.clip).recording in recordings]
        own = [self.event] if self.event else events  # Another incident is not handed on unasked.
        kept = filter(None, (ScanClip.of(scan, folder, event) for event in own))
        scan_clips = tuple(sorted(kept, key=lambda clip: clip.parts[0]))
        return replace(
            self, scan_clips=scan_clips, changed=frozenset(changed), touched=tuple(touched)
        )


def of_event(scan: Scan, id_or_number: str | int, padding_s: float) -> Passage:
    if not 0 <= padding_s <= 86400:
        raise UsageError(f"--pad is given as {padding_s}; give seconds, from 0 to 86400.")
    event = scan.event(id_or_number)
    first, last = scan.clip(event.clip), scan.clip(event.last_clip)
    start = first.offset + event.start - padding_s
    # An event's end is when its last frame begins.
    end = last.offset + event.end + max(padding_s, 0.5 / max(last.coverage.fps, 5))
    pieces = [
        piece
        for clip in scan.clips
        if clip.recording == first.recording
        and (piece := _piece(clip, start - clip.offset, end - clip.offset))
    ]
    return Passage(pieces, (scan.clip(event.peak_clip), event.peak_seconds), event)


def of_span(scan: Scan, selection: Selection) -> Passage:
    if not (selection.since and selection.until):
        raise UsageError("Say what to export: give --event, or both --since and --until.")
    clips = [clip for clip in scan.clips if clip.start]
    if not clips:
        raise UsageError("The scan's footage has no clock time; export by --event.")
    cameras = sorted({clip.camera for clip in clips} - {""})
    if (wanted := selection.camera) and cameras:
        meant = meant_by(wanted, ((name, "") for name in cameras))
        if not (clips := [clip for clip in clips if clip.camera in meant]):
            raise UsageError(
                f"The scan has no camera {wanted!r}; give --camera one of: {', '.join(cameras)}."
            )
    one_camera(clip.source for clip in clips)
    since, until = selection.since.timestamp(), selection.until.timestamp()
    pieces = [
        piece
        for clip in clips
        if clip.start
        and (piece := _piece(clip, since - clip.start.timestamp(), until - clip.start.timestamp()))
    ]
    if not pieces:
        raise FootageError(
            f"The scan has no footage {selection.span_in_words()}; "
            f"it runs from {period_in_words(scan)}."
        )
    _, seconds, clip = max(map(_strangest, pieces), key=lambda found: found[0])
    return Passage(pieces, (clip, seconds), asked=(selection.since, selection.until))


def _piece(clip: ScannedClip, start: float, end: float) -> FileSpan | None:
    length = clip.coverage.seconds
    if not length and start <= 0 < end:  # It could not be read, which the export must say.
        return FileSpan(clip, 0.0, 0.0)
    start, end = max(start, clip.repeated), min(end, length)
    return FileSpan(clip, round(start, 6), round(end, 6)) if end - start > _TOO_SHORT_S else None


def _strangest(piece: FileSpan) -> tuple[float, float, ScannedClip]:
    readings = piece.clip.readings
    first, stop = readings.seconds.searchsorted([piece.start, piece.end])
    if first == stop:
        return -1.0, piece.start, piece.clip
    row = first + int(readings.scores[first:stop].argmax())
    return float(readings.scores[row]), float(readings.seconds[row]), piece.clip
