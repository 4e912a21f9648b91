"""Reading a recording across its seams."""

import math
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from oddframe.devices import Device
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.source import Spans
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader, Skimming
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.footage.recorders.seams import COARSE_S


class Placed(NamedTuple):
    position: int  # of its part in the recording
    seconds: float  # into that file
    frame: Frame


class RecordingReader:
    """Like a Reader. A frame's `seconds` are the recording's, and its `index` is its own file's.

    `coverages` has, by position, what came of each part that was opened. The last part is read up
    to `last_s` of its own time.
    """

    def __init__(
        self,
        recording: Recording,
        geometry: Geometry,
        *,
        fps: float | None = None,
        threads: int = 0,
        skimming: Skimming | None = None,
        last_s: float = math.inf,
        originals: bool = False,
        device: Device = "cpu",
    ) -> None:
        self.recording = recording
        self.geometry = geometry
        self.coverages: dict[int, Coverage] = {}
        self._fps, self._threads, self._skimming = fps, threads, skimming
        self._last_s, self._originals, self._device = last_s, originals, device

    @property
    def problems(self) -> list[str]:
        """Each with the name of its clip."""
        return [
            f"{self.recording.parts[position].clip.name}: {problem.message}"
            for position, coverage in self.coverages.items()
            for problem in coverage.problems
        ]

    def __iter__(self) -> Generator[Frame, None, None]:
        return self.spans([(0.0, math.inf)])

    def spans(self, spans: Iterable[tuple[float, float]]) -> Generator[Frame, None, None]:
        """The frames with start <= seconds < end. The first of each span has `after_break`."""
        with closing(self.placed(spans)) as placed:
            yield from (one.frame for one in placed)

    def placed(self, spans: Iterable[tuple[float, float]]) -> Generator[Placed, None, None]:
        """As `spans`, with the file that each frame is from."""
        wanted, parts = Spans(spans), self.recording.parts
        position = -1
        reached = -math.inf  # where the file before really ended, if it was read to its end
        latest: tuple[float | None, tuple[int, int]] | None = None  # a frame's span and size
        while ahead := wanted.from_time(reached):
            position += 1
            if ahead.start > reached:
                position = max(position, self.recording.position(ahead.start))
            if position == len(parts):
                return
            part = parts[position]
            # A header or an estimate can be wrong, so the frames decide where a file ends.
            follows = ahead.start == reached and part.begin - reached < COARSE_S
            offset = round(reached - part.repeated, 6) if follows else part.offset
            if not follows or part.jumps:
                latest = None
            reader = Reader(
                part.clip,
                self.geometry,
                fps=self._fps,
                threads=self._threads,
                offset_s=offset,
                skimming=self._skimming,
                originals=self._originals,
                device=self._device,
            )
            last = position + 1 == len(parts)
            own = _own_spans(ahead, part, offset, self._last_s if last else None)
            if not own:
                reached = max(reached, part.end)
                continue
            coverage = self.coverages[position] = reader.coverage
            with closing(reader.spans(own)) as frames:
                for count, frame in enumerate(frames):
                    seconds = round(offset + frame.seconds, 6)
                    now = wanted.start_of(seconds), (coverage.width, coverage.height)
                    joined = not count and now == latest and not coverage.problems
                    broken = frame.after_break and not joined
                    latest = now
                    moved = replace(frame, seconds=seconds, after_break=broken)
                    yield Placed(position, frame.seconds, moved)
            if coverage.problems:
                latest = None
            reached = offset + max(coverage.seconds, part.repeated)
            if not coverage.ended:  # Its spans ended first, or it could not be read.
                reached = max(reached, min(part.length, own[-1][1] + 1e-6) + offset)


def _own_spans(
    ahead: Spans, part: Part, offset: float, last_s: float | None
) -> list[tuple[float, float]]:
    """In the file's own time. Those that begin after its end are left to the next file."""
    end = offset + (max(part.length, 1e-3) if last_s is None else last_s)
    spans = takewhile(lambda span: span[0] < end, ahead.from_time(offset + part.repeated))
    return [(start - offset, min(stop - offset, last_s or math.inf)) for start, stop in spans]
