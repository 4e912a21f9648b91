"""Finding the header that fragments of MP4 are read with."""

import os
from contextlib import suppress
from pathlib import Path

from oddframe.errors import FootageError
from oddframe.footage.listing import entries_of
from oddframe.footage.s3 import exists

INIT = "init.mp4"

_SEGMENTS = "segments"
_MOST_TIERS = 64


def is_cameras_folder(folder: Path) -> bool:
    """Whether it is Viseron's `segments/CAMERA`."""
    return os.path.basename(os.path.dirname(os.path.abspath(folder))) == _SEGMENTS


def init_for(folder: Path, seen: list[Path]) -> Path | None:
    """Beside them, or in another of Viseron's storage tiers: one that was `seen`, or one nearby."""
    if exists(folder / INIT):
        return folder / INIT
    if not is_cameras_folder(folder):
        return None
    own = Path(os.path.abspath(folder)) if ".." in folder.parts else folder.absolute()
    tiers = [path.parents[1] for path in map(Path.absolute, seen) if path.name == own.name]
    tiers.sort(key=lambda tier: -sum(map(own.is_relative_to, tier.parents)))
    for above in own.parents[1:3]:
        with suppress(OSError, FootageError):
            tiers += [above, *(above / name for name in sorted(entries_of(above)[1])[:_MOST_TIERS])]
    return next(filter(exists, (tier / _SEGMENTS / own.name / INIT for tier in tiers)), None)
