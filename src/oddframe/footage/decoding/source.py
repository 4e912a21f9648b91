"""What the reader needs from a video file or a frame folder."""

import math
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from oddframe.arrays import Picture
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.timeline import Tick
from oddframe.footage.frame import Geometry, Original

_ROUNDING_S = 1e-6


@dataclass(frozen=True)
class Probe:
    """What the start of a clip says of it. Sizes are those of the upright picture."""

    width: int
    height: int
    pixel_aspect: float
    fps: float
    duration_s: float | None  # an estimate, for progress and sampling only
    timed_by: str


class Shown(NamedTuple):
    """What became of a source frame. Only one that is taken and sound has a picture."""

    tick: Tick
    picture: Picture | None = None
    source_size: tuple[int, int] = (0, 0)
    fault: str | None = None
    original: Original | None = None
    stands_in: bool = False  # as in a Frame


class Spans:
    """Stretches of a clip, each from its start up to but not including its end."""

    def __init__(self, spans: Iterable[tuple[float, float]]) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []
        for start, end in sorted(spans):
            start = max(start, self.end)
            if start < end:
                self._starts.append(start)
                self._ends.append(end)

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self._starts, self._ends, strict=True)

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def start(self) -> float:
        return self._starts[0] if self._starts else math.inf

    @property
    def end(self) -> float:
        return self._ends[-1] if self._ends else -math.inf

    def start_of(self, seconds: float) -> float | None:
        """The start of the span that holds this time, if one does."""
        seconds += _ROUNDING_S
        place = bisect_right(self._starts, seconds) - 1
        return self._starts[place] if place >= 0 and seconds < self._ends[place] else None

    def from_time(self, seconds: float) -> "Spans":
        first, rest = bisect_right(self._ends, seconds), Spans(())
        rest._starts, rest._ends = self._starts[first:], self._ends[first:]
        if rest._starts:
            rest._starts[0] = max(rest._starts[0], seconds)
        return rest

    def widened(self, by_s: float) -> "Spans":
        return Spans((a - by_s, b + by_s) for a, b in self)


class Source(Protocol):
    """Making one raises FootageError if nothing in the clip can be read."""

    probe: Probe
    notes: list[str]

    def recorded(self) -> list[tuple[float, float]]:
        """The spans that hold frames. Nothing is decoded; a header counts only if it adds up."""

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float
    ) -> Generator[Shown, None, None]:
        """Every frame in the spans, in order. On reaching the clip's end, it records that end.

        The clip begins at `offset_s` in its recording, whose time decides which frames are taken.
        """
