"""Spans that someone marked as unusual, and the frames of a scan that they cover."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.errors import TableError
from oddframe.results.scan import ScannedClip
from oddframe.results.tables import Row, line_error, read_table

_BY_FRAME = ("clip", "first_frame", "last_frame")
_BY_TIME = ("clip", "start", "end")
_ROUNDING_S = 0.002  # Times are written, and often stored, to the millisecond.


@dataclass(frozen=True)
class Label:
    """A span with both ends in it, in frames or seconds as its `Labels` say."""

    clip: str
    start: float
    end: float
    line: int


@dataclass(frozen=True)
class Labels:
    path: Path
    in_seconds: bool
    spans: tuple[Label, ...]

    def flags(self, clips: Sequence[ScannedClip]) -> dict[str, Flags]:
        """For each clip, whether each source frame is labelled."""
        flags = {clip.name: np.zeros(clip.coverage.frames, bool) for clip in clips}
        names = _Names(clips)
        starts: dict[str, Array] = {}
        for label in self.spans:
            clip = self._clip_of(label, names)
            frames, seconds = clip.coverage.frames, clip.coverage.seconds
            if not frames or label.start >= (seconds if self.in_seconds else frames):
                raise self._error(
                    label,
                    f"the span starts beyond the end of {clip.name}, of which {frames} frames "
                    f"({seconds:.1f} s) were read; correct it, or delete the row.",
                )
            if self.in_seconds:
                if clip.name not in starts:
                    starts[clip.name] = _frame_starts(clip)
                times = np.array([label.start, label.end]) + _ROUNDING_S
                first, last = np.searchsorted(starts[clip.name], times, side="right") - 1
            else:
                first, last = int(label.start), int(min(label.end, frames))
            flags[clip.name][first : last + 1] = True
        return flags

    def _clip_of(self, label: Label, names: "_Names") -> ScannedClip:
        matches = names.matches(label.clip)
        if len(matches) > 1:
            raise self._error(
                label,
                f"{label.clip!r} could be {matches[0].name} or {matches[1].name}; "
                "write the clip's whole name.",
            )
        if not matches:
            raise self._error(
                label,
                f"no clip named {label.clip!r} was scanned; "
                "use a name from scores.csv, scan that clip too, or delete the row.",
            )
        return matches[0]

    def _error(self, label: Label, cause: str) -> TableError:
        return line_error(self.path, label.line, cause)


def read_labels(path: str | Path) -> Labels:
    """Read `clip,first_frame,last_frame`, or `clip,start,end` in seconds or H:MM:SS."""
    table = read_table(path, _BY_FRAME, _BY_TIME)
    in_seconds = table.columns == _BY_TIME
    read: Callable[[Row, str], float] = Row.seconds if in_seconds else Row.whole_number
    _, start, end = table.columns
    spans = []
    for row in table.rows:
        label = Label(row.text("clip"), read(row, start), read(row, end), row.line)
        if label.end < label.start:
            raise row.error(
                f"{end} ({row.cells[end]}) is before {start} ({row.cells[start]}); "
                "correct or swap them."
            )
        spans.append(label)
    return Labels(Path(path), in_seconds, tuple(spans))


def _frame_starts(clip: ScannedClip) -> Array:
    """When each source frame is first shown. Those between analysed frames are spaced evenly."""
    count = clip.coverage.frames
    known = clip.readings.frames > 0
    frames = [0, *clip.readings.frames[known], count]
    seconds = [0.0, *clip.readings.seconds[known], clip.coverage.seconds]
    return np.interp(np.arange(count), frames, seconds)


class _Names:
    """Finds the clips that a typed name may mean, trying the strictest reading first."""

    def __init__(self, clips: Sequence[ScannedClip]) -> None:
        self._clips = {clip.name: clip for clip in clips}
        # A dict of names stands for a set that keeps its order.
        self._meanings: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for clip in clips:
            name, suffix = _plain(clip.name), _plain(clip.path.suffix)
            with_suffix = name + suffix
            path = _plain(clip.path.as_posix())
            # The ".2" of a frame folder named "run.2" is no extension.
            bare = (
                path
                if suffix[1:].isdecimal() and name.endswith(suffix)
                else path.removesuffix(suffix)
            )
            tails = _tails(name) + _tails(with_suffix)
            for reading, forms in [
                ("whole", [name, with_suffix]),
                ("tail", tails),
                ("path", _tails(path) + _tails(bare)),
                ("number", [tail.lstrip("0") or "0" for tail in tails if tail.isdecimal()]),
            ]:
                for form in forms:
                    self._meanings[reading, form][clip.name] = None

    def matches(self, typed: str) -> list[ScannedClip]:
        if typed in self._clips:
            return [self._clips[typed]]
        for reading in ("whole", "tail", "path", "number"):
            if names := self._meanings.get((reading, _plain(typed))):
                return [self._clips[name] for name in names]
        return []


def _plain(name: str) -> str:
    # macOS stores accents apart from their letters, and pasted text has no-break spaces.
    name = unicodedata.normalize("NFKC", name).casefold().replace("\\", "/")
    return name.strip().removeprefix("./").strip("/")


def _tails(name: str) -> list[str]:
    parts = name.split("/")
    return ["/".join(parts[i:]) for i in range(len(parts))]
