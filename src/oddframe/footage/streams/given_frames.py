"""Keeping a Python program's pictures as files to learn from, since learning reads them twice."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count, islice
from pathlib import Path

import av

from oddframe.arrays import Picture
from oddframe.errors import FolderError, FootageTooShort, UsageError
from oddframe.footage.decoding.frame_folder import ASSUMED_FPS
from oddframe.footage.decoding.source import Probe
from oddframe.footage.decoding.timeline import measured_rate
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.streams.capture import (
    SHORTEST_SEGMENT_S,
    Capture,
    SegmentWriter,
    folder_for_segments,
)
from oddframe.footage.streams.intake import Intake, check_seconds, check_step, checked
from oddframe.progress import Progress

Pictures = Iterable[Picture] | Iterable[tuple[Picture, float]]  # a pair's number is its seconds
_TIMED_BY = 20  # pictures, whose times give the rate


@contextmanager
def kept(
    pictures: Pictures,
    fps: float | None,
    duration_s: float | None,
    geometry_for: Callable[[Probe], Geometry],
    progress: Progress,
    scratch: Path | None = None,
) -> Iterator[Capture]:
    """Yields the footage, which is deleted afterwards. It stops reading after `duration_s`."""
    timed = map(_with_time, pictures)
    head = [(checked(picture).copy(), seconds) for picture, seconds in islice(timed, _TIMED_BY)]
    source = _probe(head, fps, progress)
    geometry = geometry_for(source)
    intake = Intake(geometry, source.fps)

    def frames() -> Iterator[Frame]:
        for picture, seconds in chain(head, timed):
            if frame := intake.take(picture, seconds):
                yield frame
            if intake.coverage.seconds >= (duration_s or math.inf) - 1e-6:
                return

    with folder_for_segments(scratch, progress) as folder:
        try:
            _write(frames(), folder, geometry)
        except av.FFmpegError as error:
            raise FolderError(
                f"Cannot keep the pictures in {folder} ({error.strerror}); "
                "make room there, or give a shorter duration."
            ) from None
        if not any(folder.iterdir()):
            raise FootageTooShort(
                f"The pictures hold no unbroken {SHORTEST_SEGMENT_S:g} s at {source.fps:.3g} a "
                "second; give more of them."
            )
        yield Capture(folder, source)


def _with_time(given: Picture | tuple[Picture, float]) -> tuple[Picture, float | None]:
    if not isinstance(given, tuple):
        return given, None
    if len(given) != 2:
        raise UsageError("Give pictures, or pairs of a picture and its time in seconds.")
    checked(given[0])
    check_seconds(given[1])
    return given


def _probe(
    head: list[tuple[Picture, float | None]], fps: float | None, progress: Progress
) -> Probe:
    if not (rate := fps or measured_rate([seconds for _, seconds in head])):
        progress.note(
            f"The pictures are taken as {ASSUMED_FPS:g} a second; fps gives another rate."
        )
    elif not fps:
        check_step(1 / rate, ASSUMED_FPS)
    height, width = head[0][0].shape[:2]
    return Probe(width, height, 1.0, rate or ASSUMED_FPS, None, "given rate")


def _write(frames: Iterator[Frame], folder: Path, geometry: Geometry) -> None:
    """A file for each unbroken run. Their names give no clock, since the pictures have none."""
    writer: SegmentWriter | None = None
    paths = (folder / f"pictures{number}.mp4" for number in count(1))
    try:
        for frame in frames:
            if writer and not writer.continues_with(frame):
                ended, writer = writer, None
                ended.close()
            writer = writer or SegmentWriter(next(paths), geometry)
            writer.add(frame)
    finally:
        if writer:
            writer.close()
