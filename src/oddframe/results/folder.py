"""The scan folder.

A scan is read back from scan.json and readings/ alone. The CSV files only go out, so saving one
from a spreadsheet does no harm.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import AwareDatetime, NonNegativeInt, TypeAdapter

from oddframe import folders
from oddframe.detection.findings import Box, Event, Notice
from oddframe.errors import FolderError, UsageError
from oddframe.footage.clock import parse_zone
from oddframe.footage.coverage import Coverage
from oddframe.footage.s3 import located
from oddframe.results.bundles import DAMAGE, Bundle, BundleName, Rows, bundled
from oddframe.results.catalogue import write_clips
from oddframe.results.files import FORMAT as FORMAT
from oddframe.results.files import READINGS as READINGS
from oddframe.results.files import mapped, unlinked
from oddframe.results.ids import ID_PATTERN
from oddframe.results.scan import Period, Scan, ScannedClip
from oddframe.results.sheets import write_sheets
from oddframe.results.tracks import read_tracks, write_tracks

AFRESH = "Or scan into another folder, or add --replace to discard all that this one holds."

# `row` indexes the scan's events and `clip` its clips; the rest are the fields of a Box.
_BOX = np.dtype(
    [(name, "i8") for name in ("row", "clip", "frame", "x", "y", "width", "height")]
    + [("score", "f8")]
)


@dataclass(frozen=True)
class _Listed:
    """A clip's entry, which also has the fields of its Coverage."""

    name: str
    path: str
    camera: str
    start: AwareDatetime | None
    zone: str | None
    start_from: str
    init: str | None
    recording: str
    offset: float
    repeated: float
    jumps: bool
    gone: bool
    stamp: str  # the cache key
    readings: list[tuple[BundleName, NonNegativeInt, NonNegativeInt]]  # with first row and stop
    maps: list[str]
    outdated: bool = False
    content: str = ""
    raised: tuple[tuple[NonNegativeInt, NonNegativeInt, float], ...] = ()
    tracked: bool = False


@dataclass(frozen=True)
class _Index:
    model: dict[str, Any]
    settings: dict[str, Any]
    zone: str | None
    since: AwareDatetime | None
    until: AwareDatetime | None
    events: list[Event]
    notices: list[Notice]
    unrecorded: list[Period]
    unwatched: list[Period]
    waiting: list[str]
    missing_media: list[str] = field(default_factory=list)


_INDEX, _LISTED, _COVERAGE = TypeAdapter(_Index), TypeAdapter(_Listed), TypeAdapter(Coverage)


def write_scan(scan: Scan, folder: Path) -> None:
    """Write into an empty folder, such as the one that `OutputFolder.replace` yields."""
    (folder / READINGS).mkdir(parents=True)
    write_sheets(scan, folder)
    for bundle in scan.bundles:
        bundle.copy_to(folder / READINGS)
    in_memory = [(clip.readings, clip.maps) for clip in scan.clips if clip.stored is None]
    written = iter(bundled(folder / READINGS, in_memory))
    positions = {clip.name: position for position, clip in enumerate(scan.clips)}
    boxes = (
        (row, positions[b.clip or event.clip], b.frame, b.x, b.y, b.width, b.height, b.score)
        for row, event in enumerate(scan.events)
        for b in event.boxes
    )
    np.save(folder / READINGS / "boxes.npy", np.fromiter(boxes, _BOX))
    write_tracks([clip.tracks for clip in scan.clips], folder / READINGS)
    write_clips(scan.clips, folder / READINGS)
    with (folder / "scan.json").open("w", encoding="utf-8") as file:
        # A line for each clip, as there may be 60,000.
        file.write(to_json(_overview(scan), indent=2).removesuffix("\n}") + ',\n  "clips": [')
        for position, clip in enumerate(scan.clips):
            stored = [next(written)] if clip.stored is None else clip.stored
            entry = _describe_clip(clip) | _describe_storage(clip, stored)
            file.write(f"{',' * bool(position)}\n    {to_json(entry)}")
        file.write("\n  ]\n}\n")


def read_scan(folder: Path, *, lazily: bool = False, boxes: bool = True) -> Scan:
    """Unless `lazily`, a short scan's readings are read at once, and so checked."""
    try:
        folders.settle(folder)
        stored = _read_json(folder)
        index = _INDEX.validate_python(stored)
        clips = list(_read_clips(stored["clips"], unlinked(folder.absolute() / READINGS)))
        if len({clip.name for clip in clips}) < len(clips):
            raise ValueError("two clips have one name")
        named = {name for e in index.events for name in (e.clip, e.last_clip, e.peak_clip)}
        if not named <= {clip.name for clip in clips}:
            raise ValueError("an event is in a clip that was not scanned")
        ids = [event.id for event in index.events if event.id or stored["format"] > 1]
        if len({name for name in ids if re.fullmatch(ID_PATTERN, name)}) < len(ids):
            raise ValueError("the ids, which name files, are not as written")
        events = index.events
        if boxes:
            events = _with_boxes(events, clips, folder / READINGS / "boxes.npy")
        if boxes and stored["format"] > 1:
            for position, tracks in read_tracks(folder / READINGS, len(clips)).items():
                clips[position].tracks = tracks
        zone = parse_zone(index.zone) if index.zone else None
    except PermissionError as error:
        raise FolderError(
            f"Cannot read {error.filename} ({error.strerror}); ask its owner for access."
        ) from error
    except (*DAMAGE, IndexError, UsageError) as error:
        raise FolderError(
            f"The scan in {folder} is damaged; restore its scan.json and {READINGS}/. {AFRESH}"
        ) from error
    rest: dict[str, Any] = vars(index) | {"events": events, "zone": zone}
    scan = Scan(clips, **rest)
    if not lazily:
        scan.hold()
    return scan


def summary(scan: Scan) -> dict[str, Any]:
    """What `--json` prints, in plain Python types. scan.json adds where the readings are."""
    return json.loads(to_json(_overview(scan) | {"clips": [*map(_describe_clip, scan.clips)]}))


def to_json(data: object, indent: int | None = None) -> str:
    """Escaped to ASCII, which also carries the bytes of a file name that is not UTF-8."""
    return json.dumps(data, indent=indent, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _overview(scan: Scan) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "model": scan.model,
        "settings": scan.settings,
        "complete": scan.complete,
        "covered_seconds": sum(clip.coverage.covered_seconds for clip in scan.clips),
        "undecoded_seconds": scan.undecoded_seconds,
        "zone": scan.zone,
        "since": scan.since,
        "until": scan.until,
        "events": [
            {f.name: getattr(event, f.name) for f in fields(event) if f.name != "boxes"}
            for event in scan.events
        ],
        "notices": [vars(notice) for notice in scan.notices],
        "unrecorded": [vars(period) for period in scan.unrecorded],
        "unwatched": [vars(period) for period in scan.unwatched],
        "waiting": scan.waiting,
        "missing_media": scan.missing_media,
    }


def _describe_clip(clip: ScannedClip) -> dict[str, Any]:
    return {
        "name": clip.name,
        "path": clip.path.absolute(),
        "camera": clip.camera,
        "start": clip.start and clip.start.astimezone(UTC),
        "zone": clip.start and clip.start.tzinfo,
        "start_from": clip.start_from,
        "recording": clip.recording,
        "gone": clip.gone,
        "outdated": clip.outdated,
        "covered_seconds": clip.coverage.covered_seconds,
        **vars(clip.coverage),
        "problems": [vars(problem) for problem in clip.coverage.problems],
    }


def _describe_storage(clip: ScannedClip, stored: Sequence[Rows]) -> dict[str, Any]:
    return {
        "init": clip.init and clip.init.absolute(),
        "offset": clip.offset,
        "repeated": clip.repeated,
        "jumps": clip.jumps,
        "content": clip.content,
        "raised": clip.raised,
        "tracked": clip.tracked,
        # Readings that were changed in memory are no longer what scanning gives.
        "stamp": "" if clip.stored is None else clip.cache_key,
        "readings": [(rows.bundle.name, rows.start, rows.stop) for rows in stored],
        "maps": stored[0].bundle.map_names if stored else [],
    }


def _read_json(folder: Path) -> dict[str, Any]:
    path = unlinked(folder / "scan.json")
    if not path.is_file():
        cause = "holds no scan" if folder.exists() else "does not exist"
        raise FolderError(f"{folder} {cause}; name the folder that `oddframe scan --out` wrote.")
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        raise FolderError(f"{folder} was written by a later release of oddframe; upgrade. {AFRESH}")
    return stored


def _read_clips(entries: list[dict[str, Any]], folder: Path) -> Iterator[ScannedClip]:
    bundles: dict[str, Bundle] = {}
    zones = {name: parse_zone(name) for name in {entry["zone"] for entry in entries} if name}
    for entry in entries:
        listed = _LISTED.validate_python(entry)
        stored = [
            Rows(bundles.setdefault(name, Bundle(folder, name, listed.maps)), start, stop)
            for name, start, stop in listed.readings
        ]
        if any(rows.start > rows.stop for rows in stored):
            raise ValueError("the rows make no sense")
        maps = {}
        with suppress(FolderError):  # Reading its rows will say so.
            maps = stored[0].maps if stored else {}
        yield ScannedClip(
            listed.name,
            located(listed.path),
            _COVERAGE.validate_python(entry),
            stored,
            maps,
            listed.camera,
            listed.start and listed.start.astimezone(zones[listed.zone or ""]),
            listed.start_from,
            located(listed.init) if listed.init else None,
            listed.recording,
            listed.offset,
            listed.repeated,
            listed.jumps,
            listed.gone,
            listed.stamp,
            listed.outdated,
            listed.content,
            raised=listed.raised,
            tracked=listed.tracked,
        )


def _with_boxes(events: list[Event], clips: list[ScannedClip], path: Path) -> list[Event]:
    stored = mapped(path)
    if stored.dtype != _BOX:
        raise ValueError("these are not boxes")
    boxes: dict[int, list[Box]] = {row: [] for row in range(len(events))}
    for row, position, frame, x, y, width, height, score in stored.tolist():
        name = clips[position].name
        boxes[row].append(Box(frame, x, y, width, height, score, name * (name != events[row].clip)))
    return [replace(event, boxes=tuple(boxes[row])) for row, event in enumerate(events)]
