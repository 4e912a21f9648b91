"""A camera's rolling sample: short segments of its ordinary life, from all hours of the day."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import pairwise
from pathlib import Path

import av

from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.streams.capture import (
    SEGMENT_S,
    SHORTEST_SEGMENT_S,
    UNFINISHED,
    SegmentWriter,
    start_of,
    timed_name,
)


@dataclass(frozen=True)
class Rhythm:
    """The pauses do not divide an hour, so a bus that passes at ten past is met in time."""

    segment_s: float = SEGMENT_S
    segments: int = 192  # eight for each hour of the day
    filling_every_s: float = 11 * 60.0
    rolling_every_s: float = 53 * 60.0
    # Among cameras that start together. Coding is costly, so each waits for those before it.
    place: int = 0


@dataclass(frozen=True)
class StoredSegment:
    path: Path
    start: float  # Unix seconds
    seconds: float
    size: int

    @property
    def end(self) -> float:
        return self.start + self.seconds


class Sample:
    """Bounded in bytes and in length. Only one thread may change it; `pieces` is for any."""

    def __init__(
        self, folder: Path, zone: tzinfo, rhythm: Rhythm, most_bytes: float, free_bytes: float
    ) -> None:
        self._folder, self._zone, self._rhythm = folder, zone, rhythm
        self._most_bytes, self._free_bytes = most_bytes, free_bytes
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob(f"*{UNFINISHED}"):
            path.unlink()
        found = filter(None, map(_piece, folder.glob("*.mp4")))
        self.pieces = tuple(sorted(found, key=lambda piece: piece.start))  # oldest first
        self._writer: SegmentWriter | None = None
        self._began = 0.0
        self._turn_began = self.pieces[-1].start if self.pieces else -math.inf
        self._turn_left_s = 0.0
        self._wait_s = rhythm.place * rhythm.segment_s % rhythm.filling_every_s

    @property
    def seconds(self) -> float:
        """Of the segments that are finished."""
        return sum(piece.seconds for piece in self.pieces)

    @property
    def gathered_s(self) -> float:
        writer = self._writer
        return self.seconds + (writer.seconds if writer else 0.0)

    @property
    def full(self) -> bool:
        """Whether a further segment would push one out."""
        pieces = self.pieces
        return bool(pieces) and self._fill(pieces) * (1 + 1 / len(pieces)) > 1

    def watched_s(self, now: float) -> float:
        """For how long the camera has been there to take from. A full sample cannot tell."""
        turns = pairwise([*(piece.start for piece in self.pieces), now])
        longest_s = self._rhythm.rolling_every_s
        return math.inf if self.full else sum(min(b - a, longest_s) for a, b in turns)

    def offer(self, frame: Frame, at: float, geometry: Geometry, wanted_s: float = 0.0) -> None:
        """It takes every frame until it has `wanted_s`, and after that a segment now and then."""
        if self._writer and not self._writer.continues_with(frame):
            self.close()
        if self._writer is None and not self._begin(at, geometry, wanted_s):
            return
        assert self._writer
        try:
            self._writer.add(frame)
        except (OSError, av.FFmpegError):
            self._writer.discard()
            self._writer, self._turn_left_s = None, 0.0
            raise
        if self._writer.seconds >= self._turn_left_s - 1e-3:
            self.close()

    def close(self) -> None:
        """Ends the segment that is being written, if there is one."""
        if (writer := self._writer) is None:
            return
        try:
            if writer.close():
                self._turn_left_s -= writer.seconds
                piece = StoredSegment(
                    writer.path, self._began, writer.seconds, writer.path.stat().st_size
                )
                self._keep(sorted([*self.pieces, piece], key=lambda one: one.start))
        finally:
            self._writer = None

    def _begin(self, at: float, geometry: Geometry, wanted_s: float) -> bool:
        rhythm = self._rhythm
        if self._turn_left_s < SHORTEST_SEGMENT_S:  # Otherwise a break has cut this turn short.
            full = self.full
            missing_s = 0.0 if full else wanted_s - self.seconds - 1e-3
            every_s = rhythm.rolling_every_s if full else rhythm.filling_every_s
            if missing_s <= 0 and 0 <= at - self._turn_began < every_s:
                return False
            if missing_s <= 0 and self._wait_s:
                self._turn_began, self._wait_s = at + self._wait_s - every_s, 0.0
                return False
            self._turn_began, self._turn_left_s = at, rhythm.segment_s
            if missing_s > 0:
                self._turn_left_s = min(rhythm.segment_s, max(missing_s, SHORTEST_SEGMENT_S) + 2e-3)
        if shutil.disk_usage(self._folder).free < self._free_bytes:
            self._turn_left_s = 0.0
            raise OSError(0, "the disk is nearly full")
        self._writer, self._began = (
            SegmentWriter(self._folder / timed_name(at, self._zone), geometry),
            at,
        )
        return True

    def _fill(self, pieces: tuple[StoredSegment, ...] | list[StoredSegment]) -> float:
        length = sum(piece.seconds for piece in pieces) / self._rhythm.segment_s
        size = sum(piece.size for piece in pieces)
        return max(length / (self._rhythm.segments + 0.5), size / self._most_bytes)

    def _keep(self, pieces: list[StoredSegment]) -> None:
        """The oldest of the hour that has most goes first, so no hour of the day is lost."""
        while len(pieces) > 1 and self._fill(pieces) > 1:
            hours = [datetime.fromtimestamp(piece.start, self._zone).hour for piece in pieces]
            counts = Counter(hours)
            leaving = pieces.pop(hours.index(max(hours, key=counts.__getitem__)))
            leaving.path.unlink(missing_ok=True)
        self.pieces = tuple(pieces)


def _piece(path: Path) -> StoredSegment | None:
    try:
        start = start_of(path)
    except ValueError:
        return None  # not one of ours
    try:
        with av.open(f"file:{path}", format="mp4") as video:
            seconds = (video.duration or 0) / av.time_base
    except av.InvalidDataError:  # as a power cut can leave it
        path.unlink()
        return None
    return StoredSegment(path, start, seconds, path.stat().st_size)
