"""Reading a clip as frames at a model's size and rate."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass

import av
import numpy as np

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip, frame_files
from oddframe.footage.coverage import Coverage, Problem
from oddframe.footage.frame import Frame, Geometry


@dataclass(frozen=True)
class Probe:
    width: int
    height: int
    pixel_aspect: float
    fps: float
    duration_s: float | None
    timed_by: str


def probe(clip: Clip, fps: float | None = None) -> Probe:
    try:
        if clip.path.is_dir():
            files = frame_files(clip.path)
            with av.open(str(files[0])) as c:
                f = next(c.decode(video=0))
            rate = fps or 10.0
            by = "given rate" if fps else "assumed rate"
            return Probe(f.width, f.height, 1.0, rate, len(files) / rate, by)
        with av.open(str(clip.path.absolute())) as c:
            f = next(c.decode(video=0))
            rate = float(c.streams.video[0].guessed_rate or 25)
            return Probe(f.width, f.height, 1.0, rate, (c.duration or 0) / 1e6, "timestamps")
    except (av.FFmpegError, IndexError, StopIteration) as error:
        raise FootageError(f"{clip.path} cannot be read.") from error


class Reader:
    def __init__(
        self,
        clip: Clip,
        geometry: Geometry,
        *,
        fps: float | None = None,
        start_s: float = 0.0,
        end_s: float | None = None,
        threads: int = 0,
    ) -> None:
        self.clip, self.geometry, self._fps = clip, geometry, fps
        self._span = (start_s, math.inf if end_s is None else end_s)
        self.coverage = Coverage()

    def __iter__(self) -> Generator[Frame, None, None]:
        return self._read([self._span], False)

    def spans(self, spans: Iterable[tuple[float, float]]) -> Generator[Frame, None, None]:
        """Frames with start <= seconds < end; each span's first has `after_break`."""
        return self._read(list(spans), True)

    def _read(self, spans: list[tuple[float, float]], mark: bool) -> Generator[Frame, None, None]:
        g, c = self.geometry, self.coverage
        try:
            p = probe(self.clip, self._fps)
        except FootageError as error:
            c.problems.append(Problem(str(error)))
            return
        c.width, c.height, c.timed_by = p.width, p.height, p.timed_by
        files = frame_files(self.clip.path) if self.clip.path.is_dir() else [self.clip.path]
        frames = (f for n in files for f in av.open(str(n.absolute())).decode(video=0))
        last, last_span = -1, None
        for i, f in enumerate(frames):
            t = i / p.fps
            if t >= spans[-1][1]:
                return
            c.frames, c.seconds = i + 1, (i + 1) / p.fps
            slot = int((i + 0.43) / p.fps * g.rate)
            span = next((s for s in spans if s[0] <= t < s[1]), None)
            if slot > last and span:
                a = f.to_ndarray(
                    width=g.width, height=g.height, format="rgb24", interpolation="AREA", threads=1
                )
                yield Frame(np.ascontiguousarray(a), i, t, mark and span != last_span)
                last_span = span
            last = slot
