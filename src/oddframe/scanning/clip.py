"""Driving the detector over one clip."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from oddframe.arrays import Array, Map
from oddframe.detection.readings import Collector, Reading
from oddframe.errors import UsageError
from oddframe.footage.clips import Clip
from oddframe.footage.prefetch import prefetched
from oddframe.footage.reader import Reader
from oddframe.model.trained import Trained
from oddframe.results.scan import ScannedClip


@dataclass(frozen=True)
class ScanSettings:
    sensitivity: float = 1.0
    maps: bool = False
    fps: float | None = None

    def __post_init__(self) -> None:
        if not 0.01 <= self.sensitivity <= 100:
            raise UsageError(
                f"The sensitivity is {self.sensitivity:g}; give a number such as 0.8 (fewer "
                "events) or 1.2 (more)."
            )


def readings_of(model: Trained, reader: Reader, settings: ScanSettings) -> Iterator[Reading]:
    detector = model.detector(sensitivity=settings.sensitivity, maps=settings.maps)
    with closing(prefetched(reader, 16)) as frames:
        for frame in frames:
            yield from detector.push(frame)
    yield from detector.flush()


def scan_clip(
    model: Trained,
    clip: Clip,
    settings: ScanSettings,
    spool: Path,
    advance: Callable[[float], None],
    threads: int = 0,
    *,
    start_s: float = 0.0,
    end_s: float | None = None,
) -> ScannedClip:
    """Maps are too large for memory, so they go to files whose names begin with `spool`."""
    geometry = model.predictors.geometry
    reader = Reader(clip, geometry, fps=settings.fps, start_s=start_s, end_s=end_s, threads=threads)
    collector, reported = Collector(), start_s
    with ExitStack() as files:
        maps = _MapFiles(spool, files)
        for reading in readings_of(model, reader, settings):
            collector.add(reading)
            maps.add(reading.maps)
            if reading.seconds >= reported + 1:
                advance(reading.seconds - reported)
                reported = reading.seconds
    advance(max(0.0, reader.coverage.seconds - reported))
    coverage, rate = reader.coverage, reader.geometry.rate
    if (
        coverage.frames > 1
        and coverage.fps < 0.4 * rate
        and not coverage.problems
        and not coverage.notes
    ):
        coverage.notes.append(
            f"The footage has {coverage.fps:.2g} frames a second and the model learned at "
            f"{rate:.2g}, so motion is judged poorly; learn from footage like this."
        )
    return ScannedClip(clip.name, clip.path, reader.coverage, collector.readings(), maps.opened())


class _MapFiles:
    """A frame that lacks a map, as in warm-up, gets zeros."""

    def __init__(self, spool: Path, files: ExitStack) -> None:
        self._spool, self._files = spool, files
        self._open: dict[str, tuple[BinaryIO, tuple[int, ...]]] = {}
        self._rows = 0

    def add(self, maps: dict[str, Map]) -> None:
        for name, values in maps.items():
            if name not in self._open:
                file: BinaryIO = self._files.enter_context(self._path(name).open("wb"))
                file.write(bytes(4 * values.size) * self._rows)
                self._open[name] = file, values.shape
        for name, (file, shape) in self._open.items():
            file.write(np.asarray(maps.get(name, np.zeros(shape)), np.float32).tobytes())
        self._rows += 1

    def opened(self) -> dict[str, Array]:
        return {
            name: np.memmap(self._path(name), np.float32, "r", shape=(self._rows, *shape))
            for name, (_, shape) in self._open.items()
        }

    def _path(self, name: str) -> Path:
        return self._spool.with_name(f"{self._spool.name}.{name}.raw")
