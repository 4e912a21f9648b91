"""The media folder of a report. What an earlier report has of the same events is never lost."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import av

from oddframe.detection.findings import Event
from oddframe.errors import FootageError
from oddframe.folders import link_or_copy
from oddframe.progress import Progress
from oddframe.report.excerpts import PADDING_S, Cut, Files, write_excerpts
from oddframe.report.pictures import Explanation, display_size, still_paths, write_stills
from oddframe.report.reel import write_reel
from oddframe.results.scan import Scan

Explain = Callable[[Event], Explanation | None]

MEDIA = "media"
REEL = "all-events.mp4"
_INDEX = "index.json"


@dataclass(frozen=True)
class Media:
    files: Files | None  # None where there is no clip
    stills: dict[str, Path]


class EarlierMedia:
    """Those in a scan's folder. `numbers` is by id, for format 1, which named media by number."""

    def __init__(self, scan_folder: Path, numbers: Mapping[str, int] | None = None) -> None:
        self._folder, self._numbers = scan_folder / MEDIA, numbers or {}
        self._index: dict[str, object] = {}
        with suppress(OSError, ValueError, TypeError):  # Without it, more is made again.
            self._index = dict(json.loads((self._folder / _INDEX).read_bytes()))

    def entry(self, event: Event) -> object:
        return self._index.get(event.id)

    def of(self, event: Event) -> Media:
        return _found(self._folder, self._name(event))

    def shows(self, scan: Scan, event: Event) -> bool:
        """Whether they are whole, and of the event as it is now."""
        return self.entry(event) == _entry(scan, event, self._folder)

    def copy(self, event: Event, folder: Path, *, clip: bool, stills: bool) -> None:
        wanted = [_clip_paths] * clip + [_still_paths] * stills
        for paths in wanted:
            pairs = zip(
                paths(self._folder, self._name(event)), paths(folder, event.id), strict=True
            )
            for old, new in pairs:
                if _is_own_file(old):
                    link_or_copy(old, new)

    def _name(self, event: Event) -> str:
        numbered = event.id in self._numbers and not _is_any(_found(self._folder, event.id))
        return str(self._numbers[event.id]) if numbered else event.id


def stored_media(scan_folder: Path, event: Event) -> Media:
    """What a scan's folder holds of one of its events, in any format."""
    media = _found(scan_folder / MEDIA, event.id)
    return media if _is_any(media) else _found(scan_folder / MEDIA, str(event.number))


def write_media(
    scan: Scan,
    wanted: list[Event],
    folder: Path,
    earlier: EarlierMedia | None,
    explain: Explain | None,
    fps: float | None,
    progress: Progress,
) -> list[str]:
    """Make what the `wanted` events lack, and take over the rest.

    Returns the ids of those for which the footage, though it was scanned, could not be read.
    """
    new = [event for event in wanted if not (earlier and _will_do(earlier, scan, event))]
    failed = _make(scan, new, folder, explain, fps, progress)
    made = {event.id for event in new}
    index: dict[str, object] = {}
    for event in scan.events:
        if event.id in made and event.id not in failed:
            index[event.id] = _entry(scan, event, folder)
        elif earlier:
            stills = not _found(folder, event.id).stills
            earlier.copy(event, folder, clip=True, stills=stills)
            if event.id not in made and earlier.entry(event):
                index[event.id] = earlier.entry(event)
    if folder.exists():
        (folder / _INDEX).write_text(json.dumps(index), "utf-8")
    return [event.id for event in new if event.id in failed and not _partly_gone(scan, event)]


def write_reel_of(events: Iterable[Event], folder: Path) -> tuple[int, float]:
    """How many events it shows, and its seconds. Events with a clock are in order of time."""
    in_order = sorted(
        events, key=lambda e: (e.start_time.timestamp() if e.start_time else 0, e.number)
    )
    highlights = [*filter(_plays, (Files.of(folder, event.id).highlight for event in in_order))]
    return len(highlights), write_reel(folder / REEL, highlights) if highlights else 0.0


def _will_do(earlier: EarlierMedia, scan: Scan, event: Event) -> bool:
    """A clip that shows footage which is gone is worth more than one that is up to date."""
    if earlier.shows(scan, event):
        return True
    media, damaged = earlier.of(event), any(c.coverage.problems for c in scan.clips_of(event))
    return bool(media.files and (_partly_gone(scan, event) or (damaged and media.stills)))


def _partly_gone(scan: Scan, event: Event) -> bool:
    return any(clip.gone for clip in scan.clips_of(event))


def _make(
    scan: Scan,
    events: list[Event],
    folder: Path,
    explain: Explain | None,
    fps: float | None,
    progress: Progress,
) -> set[str]:
    """Returns the ids of those whose media are not whole."""
    by_recording: defaultdict[str, list[Event]] = defaultdict(list)
    for event in sorted(events, key=lambda event: event.number):
        by_recording[scan.clip(event.clip).recording].append(event)
    progress.start("Writing the report", len(events) * (2 if explain else 1))
    failed: set[str] = set()
    for own in by_recording.values():
        folder.mkdir(exist_ok=True)
        failed |= write_excerpts(scan, own, folder, fps, progress)
        for event in own if explain else []:
            explanation = None
            with suppress(FootageError):
                explanation = explain and explain(event)
            if explanation:
                size = display_size(scan.clip(event.peak_clip).coverage)
                write_stills(explanation, size, folder / f"event-{event.id}")
            else:
                failed.add(event.id)
            progress.advance(1)
    return failed


def _entry(scan: Scan, event: Event, folder: Path) -> str:
    """A digest of all that its media show, and of their sizes, which tell if one is cut or lost."""
    cut, clip = Cut.of(scan, event), scan.clip(event.peak_clip)
    # An event at the end of the footage gets the rest of its padding when the next file comes.
    after_s = min(PADDING_S, scan.recording_of(clip.name).parts[-1].end - cut.end)
    paths = *_clip_paths(folder, event.id), *_still_paths(folder, event.id)
    facts = (
        (event.camera, str(event.start_time or event.clip), event.reason),
        (event.first_frame, event.last_frame, event.peak_frame, float(event.peak)),
        round(after_s, 2),
        [(box.frame, box.x, box.y, box.width, box.height) for box in event.boxes],
        [_is_own_file(path) and path.stat().st_size for path in paths],
    )
    return hashlib.sha256(json.dumps(facts, default=int).encode()).hexdigest()[:32]


def _clip_paths(folder: Path, name: str) -> list[Path]:
    return [*vars(Files.of(folder, name)).values()]


def _still_paths(folder: Path, name: str) -> list[Path]:
    return [*still_paths(folder / f"event-{name}").values()]


def _found(folder: Path, name: str) -> Media:
    files, stills = Files.of(folder, name), still_paths(folder / f"event-{name}")
    return Media(
        files if _is_own_file(files.video) else None,
        {kind: path for kind, path in stills.items() if _is_own_file(path)},
    )


def _is_any(media: Media) -> bool:
    return bool(media.files or media.stills)


def _is_own_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _plays(path: Path) -> bool:
    """A damaged part must not fail every later scan."""
    if _is_own_file(path):
        with suppress(av.FFmpegError), av.open(f"file:{path}", format="mp4") as part:
            packets = [packet for packet in part.demux() if packet.size]
            return bool(part.streams.video and packets) and not any(p.is_corrupt for p in packets)
    return False
