"""Readings on disk, in bundles: NAME.npz, and NAME.0.npy, NAME.1.npy... for maps.

A bundle holds the rows of many short clips, or some of those of a long one, and never changes.
So a week of footage is neither 60,000 files nor all in memory, and a later scan takes bundles
over as they are. File names follow from a digest, so nothing stored can point to another file.
"""

import hashlib
import io
import json
import os
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import numpy as np
from pydantic import StringConstraints

from oddframe.arrays import Array
from oddframe.detection.readings import (
    DETECTION,
    PHOTO,
    REGION,
    SIGHTING,
    Readings,
    end_to_end,
    rows_between,
)
from oddframe.errors import FolderError
from oddframe.predictors.photos import APPEARANCE_BYTES
from oddframe.results.files import mapped, unlinked

ROWS_IN_A_BUNDLE = 10_000

_BYTES = "jpeg", "appearance", "steps"
# On disk a photo has the lengths of these, and their bytes follow each other in another array.
_PACKED = np.dtype([(name, "u4" if name in _BYTES else PHOTO[name]) for name in PHOTO.names or ()])

BundleName = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{20}$")]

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


class Bundle:
    """Its readings are read when they are wanted, unless it is told to `hold` them."""

    def __init__(self, folder: Path, name: str, map_names: Sequence[str] = ()) -> None:
        self.folder, self.name, self.map_names = folder, name, list(map_names)
        self._held: tuple[Readings, dict[str, Array]] | None = None

    @classmethod
    def write(cls, folder: Path, readings: Readings, maps: Mapping[str, Array]) -> "Bundle":
        """The .npz appears last and all at once, so a bundle that has one is whole."""
        header = json.dumps({"channels": [*readings.channels], "values": [*readings.values]})
        columns: dict[str, Any] = {
            "header": np.frombuffer(header.encode(), np.uint8),
            "frames": readings.frames,
            "seconds": readings.seconds,
            "scores": readings.scores,
            "regions": readings.regions,
            "sightings": readings.sightings,
            "detections": readings.detections,
            **_packed(readings.photos),
            **{f"channel{n}": column for n, column in enumerate(readings.channels.values())},
            **{f"value{n}": column for n, column in enumerate(readings.values.values())},
        }
        digest = hashlib.sha256(json.dumps([*maps]).encode())
        for array in *columns.values(), *maps.values():
            digest.update(np.ascontiguousarray(array).ravel().view(np.uint8).data)
        bundle = cls(folder, digest.hexdigest()[:20], list(maps))
        folder.mkdir(parents=True, exist_ok=True)
        *map_files, main = bundle._files()
        for path, stack in zip(map_files, maps.values(), strict=True):
            with _replacing(path) as file:
                np.save(file, stack, allow_pickle=False)  # straight from its pages, no copy
        with _replacing(main) as file:
            np.savez(file, **columns)
        return bundle

    @property
    def readings(self) -> Readings:
        return self._held[0] if self._held else _recently_read(self)

    @property
    def maps(self) -> dict[str, Array]:
        """They stay on disk, as read-only memmaps that last as long as the caller keeps them."""
        if self._held:
            return self._held[1]
        with self._reading():
            return {
                name: mapped(path)
                for name, path in zip(self.map_names, self._files(), strict=False)
            }

    def is_sound(self) -> bool:
        try:
            self._read()
        except FolderError:
            return False
        return True

    def hold(self) -> None:
        """Keep the readings in memory, so that the files may go."""
        self._held = self.readings, self.maps

    def copy_to(self, folder: Path) -> None:
        if self._held:
            Bundle.write(folder, *self._held)
            return
        for path in self._files():
            if not (folder / path.name).exists():
                try:
                    os.link(unlinked(path), folder / path.name)
                except OSError:  # Memory cards and many shares have no links.
                    shutil.copyfile(path, folder / path.name)

    def _files(self) -> list[Path]:
        endings = [*(f"{n}.npy" for n in range(len(self.map_names))), "npz"]
        return [self.folder / f"{self.name}.{ending}" for ending in endings]

    def _read(self) -> Readings:
        with (
            self._reading(),
            unlinked(self._files()[-1]).open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as stored,
        ):
            header = json.loads(stored["header"].tobytes())
            readings = Readings(
                stored["frames"],
                stored["seconds"],
                stored["scores"],
                {str(name): stored[f"channel{n}"] for n, name in enumerate(header["channels"])},
                {str(name): stored[f"value{n}"] for n, name in enumerate(header["values"])},
                stored["regions"],
                stored.get("sightings", np.empty(0, SIGHTING)),  # not in format 1
                stored.get("detections", np.empty(0, DETECTION)),
                _unpacked(stored.get("photos", np.empty(0, _PACKED)), stored.get("photo_bytes")),
            )
            if not _agree(readings, self.maps):
                raise ValueError("the columns do not match")
        return readings

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            cause = error.strerror if isinstance(error, OSError) and error.strerror else "damaged"
            raise FolderError(
                f"Cannot read the readings in {self.folder / self.name}.* ({cause}); "
                "scan the footage again."
            ) from error


_recently_read = lru_cache(maxsize=4)(Bundle._read)


@dataclass(frozen=True, slots=True)
class Rows:
    """Some of a bundle's rows."""

    bundle: Bundle
    start: int
    stop: int

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def readings(self) -> Readings:
        readings = self.bundle.readings
        if self.stop > len(readings):
            raise FolderError(f"{self.bundle.folder} lacks some readings; scan the footage again.")
        return rows_between(readings, self.start, self.stop)

    @property
    def maps(self) -> dict[str, Array]:
        return {name: stack[self.start : self.stop] for name, stack in self.bundle.maps.items()}


def bundled(folder: Path, pieces: Sequence[tuple[Readings, Mapping[str, Array]]]) -> list[Rows]:
    """Write readings with their maps, and say where each now is. Like ones share a bundle."""
    batches: list[list[int]] = []
    filling: dict[object, tuple[list[int], int]] = {}
    for number, (readings, maps) in enumerate(pieces):
        like = (
            number if maps else (*readings.channels, None, *readings.values, readings.scores.dtype)
        )
        batch, rows = filling.get(like, ([], ROWS_IN_A_BUNDLE))
        if rows >= ROWS_IN_A_BUNDLE:
            batches.append(batch := [])
            rows = 0
        batch.append(number)
        filling[like] = batch, rows + len(readings)
    placed: dict[int, Rows] = {}
    for batch in batches:
        joined = end_to_end([pieces[number][0] for number in batch])
        bundle, stop = Bundle.write(folder, joined, pieces[batch[0]][1]), 0
        for number in batch:
            start, stop = stop, stop + len(pieces[number][0])
            placed[number] = Rows(bundle, start, stop)
    return [placed[number] for number in range(len(pieces))]


def _packed(photos: Array) -> dict[str, Array]:
    rows = photos.tolist()
    table = np.array([(*row[:-3], *map(len, row[-3:])) for row in rows], _PACKED)
    joined = b"".join(part for row in rows for part in row[-3:])
    return {"photos": table, "photo_bytes": np.frombuffer(joined, np.uint8)}


def _unpacked(table: Array, joined: Array | None) -> Array:
    data = io.BytesIO(b"" if joined is None else joined.tobytes())
    if table.dtype != _PACKED or not np.isin(table["appearance"], [0, APPEARANCE_BYTES]).all():
        raise ValueError("these are not photos")
    return np.array([(*row[:-3], *map(data.read, row[-3:])) for row in table.tolist()], PHOTO)


def _agree(readings: Readings, maps: dict[str, Array]) -> bool:
    rows = len(readings)
    columns = [readings.frames, readings.seconds, readings.scores]
    columns += [*readings.channels.values(), *readings.values.values()]
    tables = readings.regions, readings.sightings, readings.detections, readings.photos
    return (
        all(column.shape == (rows,) and column.dtype.kind in "iuf" for column in columns)
        and all(len(stack) == rows for stack in maps.values())
        and [table.dtype for table in tables] == [REGION, SIGHTING, DETECTION, PHOTO]
        and all(np.all((table["row"] >= 0) & (table["row"] < rows)) for table in tables)
    )


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """Writing in place would also pull the file from under a memmap of it."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
