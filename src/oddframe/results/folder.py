"""The scan folder.

A scan is read back from scan.json and readings/ alone. The CSV files only go out, so saving one
from a spreadsheet does no harm.
"""

import json
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from oddframe import folders
from oddframe.detection.findings import Box, Event, Notice
from oddframe.errors import FolderError
from oddframe.results.clip_file import DAMAGE, read_clip, to_json, unlinked, write_clip
from oddframe.results.scan import Scan, ScannedClip
from oddframe.results.sheets import write_sheets

__all__ = ["FORMAT", "read_clip", "read_scan", "summary", "write_clip", "write_scan"]

FORMAT = 1

# `row` indexes the scan's events; the rest are the fields of a Box.
_BOX = np.dtype(
    [(name, "i8") for name in ("row", "frame", "x", "y", "width", "height")] + [("score", "f8")]
)


@dataclass(frozen=True)
class _Listed:
    name: str
    path: str


@dataclass(frozen=True)
class _Index:
    model: dict[str, Any]
    settings: dict[str, Any]
    events: list[Event]
    notices: list[Notice]
    clips: list[_Listed]


_INDEX = TypeAdapter(_Index)


def write_scan(scan: Scan, folder: Path) -> None:
    """Write into an empty folder, such as the one that `OutputFolder.replace` yields."""
    (folder / "readings").mkdir(parents=True)
    write_sheets(scan, folder)
    for position, clip in enumerate(scan.clips):
        write_clip(clip, _stem(folder, position))
    boxes = (
        (row, box.frame, box.x, box.y, box.width, box.height, box.score)
        for row, event in enumerate(scan.events)
        for box in event.boxes
    )
    np.save(folder / "readings" / "boxes.npy", np.fromiter(boxes, _BOX))
    (folder / "scan.json").write_text(to_json(summary(scan), indent=2) + "\n", encoding="utf-8")


def read_scan(folder: Path) -> Scan:
    try:
        folders.settle(folder)
        index = _read_index(folder)
        unlinked(folder / "readings")
        clips = [
            replace(read_clip(_stem(folder, position)), path=Path(listed.path))
            for position, listed in enumerate(index.clips)
        ]
        names = [clip.name for clip in clips]
        if names != [listed.name for listed in index.clips]:
            raise ValueError("the readings are those of other clips")
        if not {event.clip for event in index.events} <= set(names):
            raise ValueError("an event is in a clip that was not scanned")
        events = _with_boxes(index.events, folder / "readings" / "boxes.npy")
    except PermissionError as error:
        raise FolderError(
            f"Cannot read {error.filename} ({error.strerror}); ask its owner for access."
        ) from error
    except DAMAGE as error:
        raise FolderError(f"The scan in {folder} is damaged; scan the footage again.") from error
    return Scan(clips, events, index.notices, index.model, index.settings)


def summary(scan: Scan) -> dict[str, Any]:
    """What scan.json holds and `--json` prints, in plain Python types."""
    described = {
        "format": FORMAT,
        "model": scan.model,
        "settings": scan.settings,
        "complete": scan.complete,
        "covered_seconds": sum(clip.coverage.covered_seconds for clip in scan.clips),
        "events": [_describe_event(event) for event in scan.events],
        "notices": [asdict(notice) for notice in scan.notices],
        "clips": [_describe_clip(clip) for clip in scan.clips],
    }
    return json.loads(to_json(described))


def _describe_event(event: Event) -> dict[str, Any]:
    return {f.name: getattr(event, f.name) for f in fields(event) if f.name != "boxes"}


def _describe_clip(clip: ScannedClip) -> dict[str, Any]:
    return {
        "name": clip.name,
        "path": clip.path.absolute(),
        "covered_seconds": clip.coverage.covered_seconds,
        **asdict(clip.coverage),
    }


def _stem(folder: Path, position: int) -> Path:
    return folder / "readings" / f"{position:06d}"


def _read_index(folder: Path) -> _Index:
    path = unlinked(folder / "scan.json")
    if not path.is_file():
        cause = "holds no scan" if folder.exists() else "does not exist"
        raise FolderError(f"{folder} {cause}; name the folder that `oddframe scan --out` wrote.")
    stored = json.loads(path.read_bytes())
    if stored["format"] > FORMAT:
        raise FolderError(
            f"{folder} was written by a later release of oddframe; upgrade, or scan again."
        )
    return _INDEX.validate_python(stored)


def _with_boxes(events: list[Event], path: Path) -> list[Event]:
    stored = np.lib.format.open_memmap(unlinked(path), mode="r")
    if stored.dtype != _BOX:
        raise ValueError("these are not boxes")
    boxes: dict[int, list[Box]] = {row: [] for row in range(len(events))}
    for row, *box in stored.tolist():
        boxes[row].append(Box(*box))
    return [replace(event, boxes=tuple(boxes[row])) for row, event in enumerate(events)]
