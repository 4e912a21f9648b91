"""Reading a clip as frames at a model's size and rate."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from datetime import datetime

import av
import numpy as np

from oddframe.devices import Device
from oddframe.errors import FootageError, UsageError
from oddframe.footage.clips import Clip
from oddframe.footage.coverage import Coverage, Problem
from oddframe.footage.decoding.decoder import DAMAGED
from oddframe.footage.decoding.frame_folder import FrameFolder
from oddframe.footage.decoding.skimming import Skimming
from oddframe.footage.decoding.source import Probe, Shown, Source, Spans
from oddframe.footage.decoding.timeline import Tick
from oddframe.footage.decoding.video import VideoFile
from oddframe.footage.frame import Frame, Geometry, hour_of, original_tick
from oddframe.footage.s3 import is_folder

__all__ = ["Probe", "Reader", "Skimming", "probe", "recorded_spans"]

_MOST_NOTES = 20
_LEAST_CONTRAST = 8  # grey levels
_REPAIRED = "Many frames were stamped at once, so their times were repaired from the frame rate."


def probe(clip: Clip, fps: float | None = None) -> Probe:
    """Look at the start of a clip. Raises FootageError if nothing in it decodes."""
    return _open(clip, fps, threads=1).probe


def recorded_spans(clip: Clip, fps: float | None = None) -> tuple[Probe, list[tuple[float, float]]]:
    """A clip's probe, and the start and end of each part between its gaps."""
    source = _open(clip, fps, threads=1)
    return source.probe, source.recorded()


class Reader:
    """Iterating gives the frames with `start_s` <= seconds < `end_s`, and fills in `coverage`.

    Bad footage raises nothing: it becomes problems in `coverage`. `fps` counts only where the
    footage has no timestamps. `threads` is for decoding, and 0 is automatic. `offset_s` is where
    the clip begins in its recording. With `skimming`, spans in which nothing happens are not
    decoded, and the key frame that begins each is given again. With `originals`, some frames have
    their `original`. Large pictures are decoded on the `device`, if it can.
    """

    def __init__(
        self,
        clip: Clip,
        geometry: Geometry,
        *,
        fps: float | None = None,
        start_s: float = 0.0,
        end_s: float | None = None,
        threads: int = 0,
        offset_s: float = 0.0,
        skimming: Skimming | None = None,
        originals: bool = False,
        device: Device = "cpu",
    ) -> None:
        self.clip = clip
        self.geometry = geometry
        self.coverage = Coverage()
        self._fps, self._threads, self._device = fps, threads, device
        self._offset_s, self._skimming, self._originals = offset_s, skimming, originals
        self._span = (start_s, math.inf if end_s is None else end_s)

    def __iter__(self) -> Generator[Frame, None, None]:
        return self._read(Spans([self._span]), break_at_first=False)

    def spans(self, spans: Iterable[tuple[float, float]]) -> Generator[Frame, None, None]:
        """The frames with start <= seconds < end, in one pass that does not decode the gaps.

        The first frame of each span has `after_break`.
        """
        return self._read(Spans(spans), break_at_first=True)

    def _read(self, spans: Spans, break_at_first: bool) -> Generator[Frame, None, None]:
        # In place, since a caller may hold the coverage from before iteration began.
        coverage = self.coverage
        vars(coverage).update(vars(Coverage()))
        try:
            source = _open(self.clip, self._fps, self._threads, self._skimming, self._device)
        except FootageError as error:
            coverage.problems.append(Problem(str(error)))
            return
        found = source.probe
        coverage.width, coverage.height = found.width, found.height
        coverage.pixel_aspect, coverage.timed_by = found.pixel_aspect, found.timed_by
        coverage.pattern = self.clip.pattern if found.timed_by == "names" else ""
        coverage.notes += source.notes
        try:
            with closing(source.read(spans, self.geometry, coverage, self._offset_s)) as shown:
                yield from self._frames(shown, spans, 1 / found.fps, break_at_first)
        except (FootageError, av.FFmpegError) as error:
            message = f"Reading stopped at {coverage.seconds:.1f} s: {error}"
            coverage.problems.append(Problem(message, coverage.seconds))
        coverage.problems.sort(key=lambda problem: problem.start or 0.0)

    def _frames(
        self, source: Iterator[Shown], spans: Spans, step: float, break_at_first: bool
    ) -> Iterator[Frame]:
        coverage = self.coverage
        losses = _Losses(coverage)
        span: float | None = None
        size: tuple[int, int] | None = None
        broken, flat, kept = False, True, -1
        for tick, picture, source_size, fault, original, stands_in in source:
            start = spans.start_of(tick.seconds)
            if start != span:
                losses.close(coverage.seconds)
                broken, span = break_at_first, start
                coverage.seconds = max(coverage.seconds, start or 0.0)
            if tick.lost:
                losses.open(DAMAGED, min(coverage.seconds, tick.seconds))
            if tick.jump:
                self._note_jump(tick)
            if tick.repaired and _REPAIRED not in coverage.notes:
                coverage.notes.append(_REPAIRED)
            if fault:
                losses.open(fault, tick.seconds)
            elif losses.cause:
                losses.close(tick.seconds)
            broken = broken or bool(fault or tick.jump or tick.lost)
            coverage.frames, coverage.seconds = tick.number + 1, tick.seconds + step
            if picture is None:
                continue
            if size is not None and source_size != size:
                broken = True
                width, height = source_size
                self._note(f"The picture changes to {width} x {height} at {tick.seconds:.1f} s.")
            flat = flat and int(np.ptp(picture[::4, ::4, 1])) < _LEAST_CONTRAST
            hour = self._hour(tick.seconds)
            before, kept = kept, original_tick(round(self._offset_s + tick.seconds, 6))
            yield Frame(
                picture, tick.number, tick.seconds, broken, hour=hour, source_size=source_size,
                original=original if self._originals and kept != before else None,
                stands_in=stands_in,
            )  # fmt: skip
            broken, size = False, source_size
        losses.close(coverage.seconds)
        if flat and size and coverage.ended:
            coverage.notes.append("The picture is almost of one tone, so little can show in it.")

    def _hour(self, seconds: float) -> float | None:
        if (start := self.clip.start) is None:
            return None
        return hour_of(datetime.fromtimestamp(start.timestamp() + seconds, start.tzinfo))

    def _note_jump(self, tick: Tick) -> None:
        if tick.jump == "restart":
            self._note(f"The timestamps start again at {tick.seconds:.1f} s; counting goes on.")
        else:
            start = round(tick.seconds - tick.gap_s, 6)
            self.coverage.gaps.append((start, tick.seconds))
            self._note(f"Nothing was recorded from {start:.1f} s to {tick.seconds:.1f} s.")

    def _note(self, message: str) -> None:
        notes = self.coverage.notes
        if len(notes) < _MOST_NOTES:
            notes.append(message)
        elif len(notes) == _MOST_NOTES:
            notes.append("There are more such changes, which are not listed.")


class _Losses:
    """Makes one problem of each run of frames that could not be used."""

    def __init__(self, coverage: Coverage) -> None:
        self.cause: str | None = None
        self._coverage = coverage
        self._start = 0.0

    def open(self, cause: str, seconds: float) -> None:
        if self.cause is None:
            self.cause, self._start = cause, seconds

    def close(self, seconds: float) -> None:
        if self.cause is not None:
            message = f"{self._start:.1f} s to {seconds:.1f} s was skipped, because {self.cause}."
            self._coverage.problems.append(Problem(message, self._start, seconds))
            self.cause = None


def _open(
    clip: Clip,
    fps: float | None,
    threads: int,
    skimming: Skimming | None = None,
    device: Device = "cpu",
) -> Source:
    if fps is not None and not 0 < fps < math.inf:
        raise UsageError(f"The frame rate is given as {fps}; give a number above 0.")
    if is_folder(clip.path):
        return FrameFolder(clip.path, fps, clip.pattern, clip.start.tzinfo if clip.start else None)
    return VideoFile(clip.path, fps, threads, clip.init, clip.gapless, skimming, device)
