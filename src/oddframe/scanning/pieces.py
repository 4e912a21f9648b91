"""Doing a job: driving the detector over it, and handing back each file's readings in pieces."""

import math
import time
from array import array
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from oddframe.arrays import Array, Map
from oddframe.detection.readings import Collector, Reading, Readings
from oddframe.footage.coverage import Coverage
from oddframe.footage.prefetch import prefetched
from oddframe.footage.reader import Skimming
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.recorders.seams import COARSE_S
from oddframe.model.trained import Trained
from oddframe.naming.namer import Naming, detector_for
from oddframe.scanning.jobs import ScanJob, Share
from oddframe.scanning.settings import ScanSettings
from oddframe.workers import Advance

LONGEST_PIECE_S = 600.0  # the most of a long file that an interruption loses


@dataclass(frozen=True)
class Scanner:
    """What all of a scan's jobs share."""

    models: Mapping[str, Trained]  # by camera
    settings: ScanSettings
    spool: Path | None = None  # a folder for maps, which are too large for memory
    threads: int = 0  # for decoding

    @property
    def lead_in_s(self) -> dict[str, float]:
        return {camera: self.settings.lead_in_s(model) for camera, model in self.models.items()}

    def __call__(self, jobs: Sequence[ScanJob], advance: Advance) -> Iterator["Piece"]:
        cv2.setNumThreads(1)  # Pictures this small cost more to share out than to work on.
        for job in jobs:
            model = self.models[job.recording.camera].for_recording(job.recording)
            reader = RecordingReader(
                job.recording,
                model.predictors.geometry,
                fps=self.settings.fps,
                threads=self.threads,
                skimming=Skimming(model.predictors.view.watched, self.settings.quick),
                last_s=job.last_s,
                originals=bool(self.settings.detector),
                device=model.predictors.device,
            )
            with closing(_Sorter(job, reader.coverages, self.spool, advance)) as sorter:
                for position, seconds, reading in _readings(model, reader, job, self.settings):
                    if reading.photos and not self.settings.pictures:
                        blank = tuple(photo._replace(jpeg=b"") for photo in reading.photos)
                        reading = replace(reading, photos=blank)
                    yield from sorter.add(position, seconds, reading)
                yield from sorter.finish_before(math.inf)


@dataclass(frozen=True)
class Piece:
    """The readings of a share of one file, in that file's frames and seconds."""

    share: Share
    coverage: Coverage  # its frames and seconds count from the file's start
    readings: Readings
    maps: dict[str, Array] = field(default_factory=dict)
    took_s: float = 0.0


def _readings(
    model: Trained, reader: RecordingReader, job: ScanJob, settings: ScanSettings
) -> Iterator[tuple[int, float, Reading]]:
    """Each with its file's position, and its time in that file."""
    position, share = next(iter(job.shares.items()))
    # A file's frames, not its header, decide where the next begins.
    from_s = job.recording.parts[position].offset + share.start - COARSE_S
    naming = Naming(settings.detector, from_s=from_s) if settings.detector else None
    detector = detector_for(model, naming, settings.sensitivity, settings.maps)
    places: deque[tuple[int, float]] = deque()
    with closing(prefetched(reader.placed([(job.start_s, math.inf)]), 16)) as frames:
        for position, seconds, frame in frames:
            places.append((position, seconds))
            for reading in detector.push(frame):
                yield *places.popleft(), reading
    for reading in detector.flush():
        yield *places.popleft(), reading


class _Sorter:
    """Drops the readings of the warm-up and the tail, and gathers the rest by file."""

    def __init__(
        self, job: ScanJob, coverages: dict[int, Coverage], spool: Path | None, advance: Advance
    ) -> None:
        self._shares = deque(job.shares.items())  # what is left of them
        self._coverages, self._spool, self._advance = coverages, spool, advance
        self._files = ExitStack()
        self._reported = 0.0
        self._begin()

    def add(self, position: int, seconds: float, reading: Reading) -> list[Piece]:
        pieces = self.finish_before(position)
        if not self._shares or position != self._shares[0][0]:
            return pieces
        share = self._shares[0][1]
        if seconds >= share.end:
            return [*pieces, self._finish(share.end)]
        if seconds < share.start:
            self._advance(0.0)  # so that the work can be stopped
            return pieces
        # Maps of one file stay in one piece, so that they can be mapped into memory as one.
        if seconds >= share.start + LONGEST_PIECE_S and not reading.maps:
            pieces.append(self._finish(seconds))
        self._collector.add(reading)
        self._seconds.append(seconds)
        self._maps.add(reading.maps)
        if seconds >= self._reported + 1:
            self._advance(seconds - self._reported)
            self._reported = seconds
        return pieces

    def finish_before(self, position: float) -> list[Piece]:
        pieces = []
        while self._shares and self._shares[0][0] < position:
            pieces.append(self._finish(self._shares[0][1].end))
        return pieces

    def close(self) -> None:
        self._files.close()

    def _begin(self) -> None:
        share = self._shares[0][1] if self._shares else Share("")
        self._collector, self._seconds = Collector(), array("d")
        self._maps = _MapFiles(self._spool and self._spool / share.key, self._files)
        self._reported, self._began = share.start, time.perf_counter()

    def _finish(self, end: float) -> Piece:
        position, share = self._shares.popleft()
        if end < share.end:
            self._shares.appendleft((position, share._replace(start=end)))
        coverage = _between(self._coverages.get(position) or Coverage(), share.start, end)
        self._advance(max(0.0, min(end, coverage.seconds) - self._reported))
        readings = replace(self._collector.readings(), seconds=np.asarray(self._seconds))
        self._files.close()
        took_s = time.perf_counter() - self._began
        piece = Piece(share._replace(end=end), coverage, readings, self._maps.opened(), took_s)
        self._begin()
        return piece


def _between(coverage: Coverage, start: float, end: float) -> Coverage:
    """A copy with what concerns a span. The reader may be going on with the original."""
    return replace(
        coverage,
        problems=[
            problem
            for problem in coverage.problems
            if problem.start is None
            or (problem.start < end and (problem.end is None or problem.end >= start))
        ],
        notes=list(coverage.notes),
        gaps=[gap for gap in coverage.gaps if start <= gap[1] < end],
        undecoded=[
            (max(a, start), min(b, end)) for a, b in coverage.undecoded if a < end and b > start
        ],
    )


class _MapFiles:
    """A frame that lacks a map, as in warm-up, gets zeros."""

    def __init__(self, stem: Path | None, files: ExitStack) -> None:
        self._stem, self._files = stem, files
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
        assert self._stem, "maps need a spool folder"
        return self._stem.with_name(f"{self._stem.name}.{name}.raw")
