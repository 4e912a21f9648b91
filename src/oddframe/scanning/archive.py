"""A scan from end to end: from the clips that were found, and an earlier scan, to the new one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from oddframe.detection.findings import Notice
from oddframe.errors import FootageError, UsageError
from oddframe.events.zones import Zone, caveats
from oddframe.footage.clips import Clip
from oddframe.footage.recorders.cameras import by_camera
from oddframe.footage.recorders.recordings import Recording, join
from oddframe.footage.selection import Selection
from oddframe.model.trained import Trained
from oddframe.progress import Progress
from oddframe.report.wording import counted
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning import batch
from oddframe.scanning.cache_keys import BROKE_OFF, CacheKeys
from oddframe.scanning.earlier import Earlier
from oddframe.scanning.findings import assemble
from oddframe.scanning.growing import Watch
from oddframe.scanning.output import check_read
from oddframe.scanning.periods import periods
from oddframe.scanning.pieces import Scanner
from oddframe.scanning.settings import ScanSettings
from oddframe.scanning.spool import Spool
from oddframe.scanning.staleness import stale_notices
from oddframe.workers import Workers


@dataclass(frozen=True)
class Request:
    roots: Sequence[Path]  # as the user named them
    selection: Selection
    settings: ScanSettings
    model: dict[str, Any]  # what the scan is to say of it
    keep_days: float | None = None
    reuse: bool = True  # False where the model depends on the footage
    zones: Mapping[str, Mapping[str, Zone]] = field(default_factory=dict)  # by camera

    def __post_init__(self) -> None:
        if self.keep_days is not None and not 0 < self.keep_days < math.inf:
            raise UsageError(f"--keep cannot be {self.keep_days:g}; give a number of days above 0.")


def scan_archive(
    models: Mapping[str, Trained],
    request: Request,
    earlier: Earlier,
    scratch: Path,
    workers: Workers | None,
    progress: Progress,
) -> Scan:
    """Scans `earlier.clips`; `models` is by camera. With no `workers`, this machine does the work.

    The result has all the earlier clips, but `earlier.merge_events` has yet to add their events.
    """
    settings, cache_keys = request.settings, CacheKeys(models, request.settings)
    earlier.mark_outdated(cache_keys if request.reuse else None, request.model)
    listed, selection = _in_reach(models, request, earlier)
    waiting = [clip for clip in listed if clip.unfinished]
    clips = [clip for clip in listed if not clip.unfinished]
    earlier.check_mendable(clips)
    watch, keys = Watch(clips), {clip.name: cache_keys.of(clip) for clip in clips}
    others = {c.name: c for c in earlier.neighbours(listed, models if request.reuse else ())}
    finished = earlier.finished(clips, keys) | others

    def joined() -> list[Recording]:
        known = {name: clip.part for name, clip in finished.items()}
        every = [*clips, *(clip.source for clip in others.values())]
        return _that_reach(join(every, settings.fps, known=known), selection)

    recordings, count = joined(), len(finished)
    for recording in recordings:
        lead_in_s = settings.lead_in_s(models[recording.camera])
        for name in earlier.after_new_files(recording, keys, lead_in_s):
            if name in others:  # The next scan that is given it will read it again.
                others[name].cache_key = others[name].cache_key.removesuffix(BROKE_OFF) + BROKE_OFF
            else:
                finished.pop(name, None)
    if len(finished) < count:
        recordings = joined()
    if count := len(finished) - len(others):
        progress.note(f"{count:,} of {len(clips):,} files were scanned before.")
    scanned = batch.scan_recordings(
        Scanner(models, settings), recordings, keys, finished, Spool(scratch), workers, progress
    )
    growing = [clip for clip in scanned if clip.name not in finished and watch.still_written(clip)]
    waiting += [clip.source for clip in growing]
    left_out = {clip.name for clip in growing}
    scanned = [clip for clip in scanned if clip.name not in left_out]
    _check_any([c for c in scanned if c.gone or not c.carried], bool(waiting), selection)
    kept = [
        clip if clip.name in finished else earlier.better_of(clip)
        for clip in scanned
        if earlier.has(clip.name) or _overlaps(clip, selection)
    ]
    scan = _assembled(models, kept, waiting, request, earlier)
    scan.notices += _absent(models, earlier.clips, [*(c.source for c in kept), *waiting])
    _tell_of_the_rest(scan, progress)
    return scan


def _in_reach(
    models: Mapping[str, Trained], request: Request, earlier: Earlier
) -> tuple[list[Clip], Selection]:
    """The clips to scan and their span, once --keep has dropped what is too old."""
    listed = [clip for clip in earlier.clips if clip.camera in models]
    unlisted = earlier.unlisted(request.roots)
    if not request.keep_days or not (oldest := _horizon(listed, request.keep_days)):
        return listed, request.selection
    selection = replace(request.selection, since=oldest, until=None)
    earlier.drop(
        lambda clip: (
            (clip.camera in models or not selection.camera) and not _overlaps(clip, selection)
        )
    )
    # What --keep holds on to is kept up to date, though this run asks for less.
    listed += [clip.source for clip in unlisted if clip.start and clip.camera in models]
    return _without_expired(listed, oldest.timestamp()), selection


def _horizon(clips: Sequence[Clip], keep_days: float) -> datetime | None:
    """Days count back from the newest footage, so a recorder that has stopped loses nothing."""
    starts = [clip.start.timestamp() for clip in clips if clip.start]
    if not starts:
        return None
    newest = min(datetime.fromtimestamp(max(starts), UTC), datetime.now(UTC))
    return newest - timedelta(days=min(keep_days, 36_500))


def _overlaps(clip: ScannedClip, selection: Selection) -> bool:
    start, end = clip.clock(0.0), clip.clock(max(clip.coverage.seconds, 1e-3))
    early = end and selection.since and end <= selection.since
    late = start and selection.until and start >= selection.until
    return not (early or late)


def _check_any(clips: Sequence[ScannedClip], waiting: bool, selection: Selection) -> None:
    if not (clips := [clip for clip in clips if _overlaps(clip, selection)]):
        cause = "is still being written" if waiting else f"is from {selection.span_in_words()}"
        raise FootageError(
            f"{'All' if waiting else 'None'} of the footage {cause}; try again later."
        )
    check_read(Scan(clips, []))


def _tell_of_the_rest(scan: Scan, progress: Progress) -> None:
    if count := sum(clip.carried and not clip.gone for clip in scan.clips):
        progress.note(
            f"The results include {counted(count, 'other file')} from earlier scans into this "
            "folder; --replace would drop those."
        )
    if count := sum(clip.outdated for clip in scan.clips):
        progress.note(
            f"The results of {counted(count, 'file')} are by another model or other settings."
        )


def _without_expired(clips: Sequence[Clip], oldest: float) -> list[Clip]:
    """Each camera's last file before that time may reach beyond it, and so stays for now."""
    expired = [clip for clip in clips if clip.start and clip.start.timestamp() < oldest]
    expired.sort(key=lambda clip: clip.start.timestamp() if clip.start else 0.0)
    names = {clip.name for own in by_camera(expired).values() for clip in own[:-1]}
    return [clip for clip in clips if clip.name not in names]


def _that_reach(recordings: list[Recording], selection: Selection) -> list[Recording]:
    """Only a file's length tells whether it runs into the span."""
    since = selection.since

    def reaches(recording: Recording) -> bool:
        end = recording.clock(recording.parts[-1].end + 1e-3)
        return not (since and end) or end.timestamp() > since.timestamp()

    return list(filter(reaches, recordings))


def _assembled(
    models: Mapping[str, Trained],
    clips: list[ScannedClip],
    waiting: list[Clip],
    request: Request,
    earlier: Earlier,
) -> Scan:
    judged = [clip for clip in clips if not clip.outdated]
    has_names = bool(request.settings.detector)
    found, asked = assemble(models, judged, request.zones, has_names), request.selection
    scan = Scan(earlier.with_the_rest(clips), [], model=request.model)
    scan.settings = request.settings.described() | {"keep_days": request.keep_days}
    scan.waiting = [clip.name for clip in waiting]
    if any(clip.start for clip in scan.clips):
        scan.zone = asked.zone
        if request.keep_days is None:
            span = earlier.span_with(asked)
            scan.since, scan.until = span.since, span.until
    scan.events = list(filter(scan.asked_for, found.events))
    notices = earlier.notices_apart_from({clip.name for clip in judged if clip.rows})
    notices += filter(scan.asked_for, found.notices)
    places = {clip.name: place for place, clip in enumerate(scan.clips)}
    notices = [notice for notice in notices if notice.clip in places and notice.last_clip in places]
    scan.notices = sorted(dict.fromkeys(notices), key=lambda notice: places[notice.clip])
    scan.unrecorded, scan.unwatched = periods(
        scan, waiting, models, None if request.keep_days else asked
    )
    scan.notices += stale_notices(scan, models)
    for camera, zones in request.zones.items():
        own = [clip for clip in judged if clip.camera == camera and clip.rows]
        earlier.zoned_anew |= {clip.name for clip in own}
        watched, has_clock = models[camera].predictors.view.watched, all(c.start for c in own)
        told = caveats(zones, watched, has_clock=has_clock, has_names=has_names)
        scan.notices += [Notice.about(camera, "zone", message) for message in told]
    return scan


def _absent(
    models: Mapping[str, Trained], found: Sequence[Clip], shown: Sequence[Clip]
) -> list[Notice]:
    """A camera that was not looked at must not pass for a quiet one."""
    cameras = by_camera(found)
    present = {""} | (cameras.keys() & by_camera(shown))
    unseen = "No footage of this camera was found; check its recorder, and that it is mounted."
    unknown = "There is no model for this camera, so it was not scanned; learn one."
    return [
        *(Notice.about(name, "no footage", unseen) for name in models if name not in present),
        *(Notice.about(name, "no model", unknown) for name in cameras if name not in models),
    ]
