"""Opening the scan that a new one is to add to. What is damaged is never silently written over."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oddframe.errors import FolderError
from oddframe.folders import is_empty
from oddframe.results.folder import AFRESH, READINGS, read_scan
from oddframe.results.scan import Scan, ScannedClip


@dataclass(frozen=True)
class Opened:
    scan: Scan
    damaged: list[ScannedClip] = field(default_factory=list)  # Their readings cannot be read.
    has_boxes: bool = True

    @property
    def media_numbers(self) -> dict[str, int]:
        """By id, for format 1, which named media by number."""
        return {event.id: event.number for event in self.scan.events}


def open_earlier(folder: Path, replacing: bool) -> Opened | None:
    """Raises FolderError if there is one that cannot be read, unless it is to be replaced."""
    if is_empty(folder):
        return None
    with suppress(FolderError):
        return _checked(read_scan(folder, lazily=True), has_boxes=True)
    try:
        if not (folder / "scan.json").exists():
            raise FolderError(f"The scan in {folder} has lost its scan.json; restore it. {AFRESH}")
        return _checked(read_scan(folder, lazily=True, boxes=False), has_boxes=False)
    except FolderError:
        if replacing:
            return None
        raise


def refusal(folder: Path | None, what: str) -> FolderError:
    return FolderError(
        f"The scan in {folder} is damaged: {what} cannot be read, and this scan cannot make them "
        f"again; scan all its footage into it, or restore its {READINGS}/. {AFRESH}"
    )


def _checked(scan: Scan, has_boxes: bool) -> Opened:
    lengths = {}
    for bundle in scan.bundles:
        with suppress(FolderError):
            lengths[bundle] = len(bundle.readings)
    damaged = [
        clip
        for clip in scan.clips
        if any(rows.stop > lengths.get(rows.bundle, -1) for rows in clip.stored or ())
    ]
    return Opened(scan, damaged, has_boxes)
