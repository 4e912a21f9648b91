"""What a tree of footage is taken to hold, before any of it is scanned."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from pathlib import Path

from oddframe.footage.clips import Clip, doubts_of, read_tree
from oddframe.footage.clock import later
from oddframe.footage.recorders.cameras import by_camera
from oddframe.footage.recorders.recordings import JOINED_WITHIN_S, Part, join
from oddframe.footage.selection import Selection
from oddframe.progress import Progress


@dataclass(frozen=True)
class Span:
    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return self.end.timestamp() - self.start.timestamp()


@dataclass(frozen=True)
class Filmed:
    """One camera's footage. Lengths are from the files' headers, and include gaps within files."""

    camera: str
    files: int
    seconds: float
    spans: list[Span]
    gaps: list[Span]
    start_from: dict[str, int]  # for how many files
    without_clock: list[str]


@dataclass(frozen=True)
class Inventory:
    cameras: list[Filmed]
    doubts: dict[str, list[str]]  # each with the names of its clips
    unreadable: list[str]
    waiting: list[str]
    skipped: dict[str, list[str]]  # paths, by the reason


def take_inventory(
    paths: Iterable[Path], selection: Selection, fps: float | None, progress: Progress
) -> Inventory:
    """Of very many files of one length, only a sample is opened."""
    tree = read_tree(paths, selection, progress, as_one=False)
    finished = [clip for clip in tree.clips if not clip.unfinished]
    parts = {p.clip.name: p for whole in join(finished, fps, estimate=True) for p in whole.parts}
    return Inventory(
        [_filmed(own, [parts[clip.name] for clip in own]) for own in by_camera(finished).values()],
        doubts_of(part.clip for part in parts.values()),
        [part.problem for part in parts.values() if part.problem],
        [clip.name for clip in tree.clips if clip.unfinished],
        tree.skipped,
    )


def _filmed(clips: Sequence[Clip], parts: Sequence[Part]) -> Filmed:
    files = [Span(start, later(start, p.length)) for p in parts if (start := p.clip.start)]
    reached = list(accumulate((file.end for file in files), _later_of))
    between = map(Span, reached, (file.start for file in files[1:]))
    gaps = [gap for gap in between if gap.seconds > JOINED_WITHIN_S]
    starts = [file.start for file in files[:1]] + [gap.end for gap in gaps]
    ends = [gap.start for gap in gaps] + reached[-1:]
    return Filmed(
        clips[0].camera,
        len(clips),
        round(sum(part.length - part.repeated for part in parts), 3),
        [*map(Span, starts, ends)],
        gaps,
        dict(Counter(clip.start_from for clip in clips if clip.start_from)),
        [clip.name for clip in clips if not clip.start],
    )


def _later_of(one: datetime, other: datetime) -> datetime:
    """Local times of one zone compare by the clock's face, which repeats an hour."""
    return one if one.timestamp() > other.timestamp() else other
