"""Joining a camera's files into recordings.

A recording has a time of its own, from 0, in which files that fit each other lie exactly end to
end. The clock of a frame still comes from its own file's start, so coarse names never add up.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from statistics import median

from oddframe.errors import FootageError
from oddframe.footage import reader
from oddframe.footage.clips import Clip
from oddframe.footage.clock import later
from oddframe.footage.decoding.source import Probe
from oddframe.footage.recorders.seams import COARSE_S, leaps_past, length_of, repeated_seconds

JOINED_WITHIN_S = 30.0

_DOUBTED_S = 3.0  # Recorders cut at key frames, so names are a little off.
_OPENED_AT_ONCE = 8  # Most of the time goes to waiting for a disk or a share.
_SAMPLED = 300  # files of a camera, to see whether all are of one length
_MAY_HAVE_GAPS_S = 240.0  # Shorter files of a recording are not searched for gaps.


@dataclass(frozen=True, slots=True)
class Part:
    """A file's place in its recording."""

    clip: Clip
    length: float  # 0 if it cannot be read
    offset: float = 0.0  # the recording's time at the file's first frame
    repeated: float = 0.0  # seconds at its start that the file before has shown already
    jumps: bool = False  # By their names, it does not follow on from the file before.
    problem: str = ""  # why it cannot be read

    @property
    def begin(self) -> float:
        return self.offset + self.repeated

    @property
    def end(self) -> float:
        return self.offset + self.length


@dataclass(frozen=True, eq=False)
class Recording:
    """Consecutive files of one camera, or one clip that has no clock."""

    parts: tuple[Part, ...]
    excerpt_of: str = ""  # the name of the whole, if these are only some of its parts

    @property
    def name(self) -> str:
        return self.excerpt_of or self.parts[0].clip.name

    @property
    def camera(self) -> str:
        return self.parts[0].clip.camera

    def position(self, seconds: float) -> int:
        """Of the last part that begins at or before this time, or else of the first."""
        return max(0, bisect_right(self.parts, seconds + 1e-6, key=lambda part: part.begin) - 1)

    def clock(self, seconds: float) -> datetime | None:
        part = self.parts[self.position(seconds)]
        return part.clip.start and later(part.clip.start, seconds - part.offset)

    def seconds_at(self, moment: datetime) -> float:
        """The recording's time, which may lie before its start or after its end. Needs a clock."""
        stamp = moment.timestamp()
        place = bisect_right(self.parts, stamp, key=lambda part: _stamp(part.clip))
        part = self.parts[max(0, place - 1)]
        return part.offset + stamp - _stamp(part.clip)

    def recorded(self, fps: float | None = None) -> tuple[Probe, list[tuple[float, float]]]:
        """A probe, and the start and end of each span between gaps. Few files are opened.

        Raises FootageError if nothing in it can be read.
        """
        found: Probe | None = None
        spans: list[tuple[float, float]] = []
        problems = [part.problem for part in self.parts if part.problem]
        for part in self.parts:
            own = [(0.0, part.length)] if part.length else []
            if not part.problem and (found is None or part.length > _MAY_HAVE_GAPS_S):
                try:
                    found, own = reader.recorded_spans(part.clip, fps)
                except FootageError as error:
                    problems.append(str(error))
                    continue
            for start, end in own:
                start, end = max(part.offset + start, part.begin), part.offset + end
                if spans and start - spans[-1][1] < COARSE_S:
                    start = spans.pop()[0]
                spans += [(start, end)] if start < end else []
        if found is None:
            raise FootageError(problems[0])
        return found, spans


def join(
    clips: Sequence[Clip],
    fps: float | None = None,
    *,
    estimate: bool = False,
    known: Mapping[str, Part] | None = None,
) -> list[Recording]:
    """The recordings, in the order in which the clips first name them.

    With `estimate`, a camera's many files of one length are not all opened. `known` has the parts
    of an earlier joining by name, which are not opened and keep their time.
    """
    series: dict[object, list[Clip]] = {}
    for number, clip in enumerate(clips):
        # Metadata alone does not show that files in different folders are of one camera.
        stray = not clip.camera and clip.start_from.startswith("metadata")
        key = number if not clip.start else clip.path.parent if stray else clip.camera
        series.setdefault(key, []).append(clip)
    known = known or {}
    recordings = []
    pool = ThreadPoolExecutor(_OPENED_AT_ONCE)
    try:
        for files in series.values():
            files.sort(key=_stamp)
            parts = _measured(files, fps, estimate, known, pool)
            recordings += [_anchored(run, known) for run in _runs(parts, fps, known)]
    finally:
        pool.shutdown(cancel_futures=True)
    return recordings


def _stamp(clip: Clip) -> float:
    return clip.start.timestamp() if clip.start else 0.0


def _measured(
    clips: list[Clip],
    fps: float | None,
    estimate: bool,
    known: Mapping[str, Part],
    pool: ThreadPoolExecutor,
) -> list[Part]:
    spacings = [*(b - a for a, b in pairwise(map(_stamp, clips))), math.inf]

    def measure(number: int) -> Part:
        clip = clips[number]
        if clip.name in known:
            part = known[clip.name]
            return Part(replace(clip, gapless=True) if part.clip.gapless else clip, part.length)
        try:
            return _checked(clip, fps, spacings[number])
        except FootageError as error:
            return Part(clip, 0.0, problem=str(error))

    if estimate and len(clips) > 2 * _SAMPLED:
        sampled = range(0, len(clips), len(clips) // _SAMPLED)
        lengths = [part.length for part in pool.map(measure, sampled)]
        usual = median(lengths)
        if usual and sum(abs(length - usual) < 2 for length in lengths) > 0.9 * len(lengths):
            return [
                Part(clip, spacing if spacing < usual + min(2, usual / 2) else usual)
                for clip, spacing in zip(clips, spacings, strict=True)
            ]
    batches = [range(n, min(n + 16, len(clips))) for n in range(0, len(clips), 16)]
    parts = [part for some in pool.map(lambda b: [*map(measure, b)], batches) for part in some]
    return [_if_all_fall_short(part, parts, spacings, n) for n, part in enumerate(parts)]


def _if_all_fall_short(part: Part, parts: list[Part], spacings: list[float], number: int) -> Part:
    """Like files at like intervals, with time between them, may be stamped at too high a rate."""
    first = max(0, min(number - 1, len(parts) - 3))
    lengths, apart = [p.length for p in parts[first : first + 3]], spacings[first : first + 2]
    if len(lengths) < 3 or max(max(lengths) - min(lengths), max(apart) - min(apart)) > 1:
        return part
    if not max(1.1 * part.length, part.length + _DOUBTED_S) < apart[0] <= 6 * part.length:
        return part
    doubt = (
        f"Files of {part.length:.0f} s begin every {apart[0]:.0f} s. If the recorder never paused, "
        "it wrote too high a frame rate, and events were later than they seem."
    )
    return replace(part, clip=_doubted(part.clip, doubt))


def _checked(clip: Clip, fps: float | None, spacing: float) -> Part:
    """With its length, which is held against its own name and the next file's."""
    until_next_s = spacing if spacing < math.inf else None
    length = length_of(clip, fps, until_next_s)
    if leaps_past(clip, fps, length, clip.length_s or spacing):
        clip = replace(clip, gapless=True)
        length = length_of(clip, fps, until_next_s)
    if (named := clip.length_s) and abs(length - named) > max(_DOUBTED_S, named / 10):
        doubt = f"Its name gives a length of {named:.0f} s, but it has {length:.1f} s."
        clip = _doubted(clip, f"{doubt} The times of its events may be off by the difference.")
    return Part(clip, length)


def _doubted(clip: Clip, doubt: str) -> Clip:
    return replace(clip, doubts=(*clip.doubts, doubt))


def _runs(parts: list[Part], fps: float | None, known: Mapping[str, Part]) -> Iterator[list[Part]]:
    run = parts[:1]
    for part in parts[1:]:
        before = run[-1]
        gap = _stamp(part.clip) - _stamp(before.clip) - before.length
        if gap < -JOINED_WITHIN_S:
            part = _overlapping(part, before, gap)
        if abs(gap) > JOINED_WITHIN_S:
            yield run
            run = [part]
            continue
        repeated = 0.0
        if part.clip.name in known:
            repeated = known[part.clip.name].repeated
        elif gap <= -COARSE_S and part.length:
            repeated = repeated_seconds(before.clip, before.length, part.clip, -gap, fps)
        offset = round(before.end + (gap if gap >= COARSE_S else -repeated), 6)
        jumps = abs(gap) >= COARSE_S and not repeated
        if jumps and -gap > max(_DOUBTED_S, before.length / 4):
            part = _overlapping(part, before, gap)
        run.append(replace(part, offset=offset, repeated=repeated, jumps=jumps))
    yield run


def _overlapping(part: Part, before: Part, gap: float) -> Part:
    doubt = (
        f"It begins {-gap:.0f} s before {before.clip.name} ends. Unless it repeats that file, one "
        "of them has a wrong time or frame rate, or is of another camera."
    )
    return replace(part, clip=_doubted(part.clip, doubt))


def _anchored(parts: list[Part], known: Mapping[str, Part]) -> Recording:
    """Time goes on from the latest known part, though the recording's first files may be gone."""
    latest = next((part for part in reversed(parts) if part.clip.name in known), None)
    shift = known[latest.clip.name].offset - latest.offset if latest else 0.0
    if shift < -1e-3:
        shift %= 3600  # Whole hours leave periodic work in step.
    if abs(shift) > 1e-3:
        parts = [replace(part, offset=round(part.offset + shift, 6)) for part in parts]
    return Recording(tuple(parts))
