"""Opening the files of a scan, which may be someone else's."""

from pathlib import Path

import numpy as np

from oddframe.arrays import Array
from oddframe.errors import FolderError

FORMAT = 2
READINGS = "readings"


def unlinked(path: Path) -> Path:
    """The path itself, unless it is a link: a scan from someone else must not reach outside."""
    if path.is_symlink():
        raise FolderError(f"{path} is a link, which a scan never holds; scan the footage again.")
    return path


def mapped(path: Path) -> Array:
    """It stays on disk, as a read-only memmap that lasts as long as the caller keeps it."""
    return np.lib.format.open_memmap(unlinked(path), mode="r")
