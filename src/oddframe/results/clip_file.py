"""One scanned clip on disk: STEM.npz, and STEM.0.npy, STEM.1.npy... for its maps.

File names follow from the stem alone, so nothing that is stored can point to another file.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import TypeAdapter

from oddframe.arrays import Array
from oddframe.detection.readings import REGION, Readings
from oddframe.errors import FolderError
from oddframe.footage.coverage import Coverage
from oddframe.results.scan import ScannedClip

# What NumPy, zipfile, json and pydantic raise between them for a file that is not as written.
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    MemoryError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class _Header:
    name: str
    path: str
    coverage: Coverage
    channels: list[str]
    values: list[str]
    maps: list[str]


_HEADER = TypeAdapter(_Header)


def write_clip(clip: ScannedClip, stem: Path) -> None:
    """The .npz appears last and all at once, so a clip that has one is whole."""
    readings = clip.readings
    header = _Header(
        clip.name,
        str(clip.path.absolute()),
        clip.coverage,
        list(readings.channels),
        list(readings.values),
        list(clip.maps),
    )
    columns: dict[str, Any] = {
        "header": np.frombuffer(to_json(asdict(header)).encode(), np.uint8),
        "frames": readings.frames,
        "seconds": readings.seconds,
        "scores": readings.scores,
        "regions": readings.regions,
        **{f"channel{n}": column for n, column in enumerate(readings.channels.values())},
        **{f"value{n}": column for n, column in enumerate(readings.values.values())},
    }
    stem.parent.mkdir(parents=True, exist_ok=True)
    for n, maps in enumerate(clip.maps.values()):
        with _replacing(_named(stem, f"{n}.npy")) as file:
            np.save(file, maps, allow_pickle=False)  # straight from the array's pages, no copy
    with _replacing(_named(stem, "npz")) as file:
        np.savez(file, **columns)


def read_clip(stem: Path) -> ScannedClip:
    """Maps stay on disk, as read-only memmaps."""
    try:
        with (
            unlinked(_named(stem, "npz")).open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as stored,
        ):
            header = _HEADER.validate_python(json.loads(stored["header"].tobytes()))
            readings = Readings(
                stored["frames"],
                stored["seconds"],
                stored["scores"],
                {name: stored[f"channel{n}"] for n, name in enumerate(header.channels)},
                {name: stored[f"value{n}"] for n, name in enumerate(header.values)},
                stored["regions"],
            )
        maps: dict[str, Array] = {
            name: np.lib.format.open_memmap(unlinked(_named(stem, f"{n}.npy")), mode="r")
            for n, name in enumerate(header.maps)
        }
        if not _agree(readings, maps):
            raise ValueError("the columns do not match")
    except DAMAGE as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else "damaged"
        raise FolderError(
            f"Cannot read the readings in {_named(stem, '*')} ({cause}); scan the footage again."
        ) from error
    return ScannedClip(header.name, Path(header.path), header.coverage, readings, maps)


def unlinked(path: Path) -> Path:
    """The path itself, unless it is a link: a scan from someone else must not reach outside."""
    if path.is_symlink():
        raise FolderError(f"{path} is a link, which a scan never holds; scan the footage again.")
    return path


def to_json(data: object, indent: int | None = None) -> str:
    """Escaped to ASCII, which also carries the bytes of a file name that is not UTF-8."""
    return json.dumps(data, indent=indent, default=_plain)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _agree(readings: Readings, maps: dict[str, Array]) -> bool:
    rows = len(readings)
    columns = [readings.frames, readings.seconds, readings.scores]
    columns += [*readings.channels.values(), *readings.values.values()]
    regions = readings.regions
    return (
        all(column.shape == (rows,) and column.dtype.kind in "iuf" for column in columns)
        and all(len(stack) == rows for stack in maps.values())
        and regions.dtype == REGION
        and bool(np.all((regions["row"] >= 0) & (regions["row"] < rows)))
    )


def _named(stem: Path, ending: str) -> Path:
    return stem.with_name(f"{stem.name}.{ending}")


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Writing in place would also pull the file from under a memmap of it."""
    partial = _named(path, "partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
