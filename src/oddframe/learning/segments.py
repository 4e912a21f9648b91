"""Which parts of the normal footage are learned from, and which are held out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby

import numpy as np

from oddframe.errors import FootageError, FootageTooShort
from oddframe.footage.clips import Clip
from oddframe.footage.clock import DAY_S
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Probe, Skimming
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.recorders.recordings import Recording, join

LEAST_SECONDS = 10
LEAST_FRAMES = 12  # in a block
MOST_RECORDINGS = 2000  # that are opened, unless it takes more to have enough footage
ENOUGH_S = 1.5 * DAY_S
HELD_OUT_EVERY = 4
LONG_S = 900  # a segment in which what stays is accepted many times over
SAMPLE_S = 20  # a segment of a sample: enough to see what stays, and short enough to see many


@dataclass(frozen=True)
class Segment:
    """Unbroken footage. Segments of one `occasion` are too close in time to count as separate."""

    recording: Recording
    start: float
    end: float
    occasion: int = 0

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def clips(self) -> list[Clip]:
        return [part.clip for part in self.excerpt().recording.parts]

    @property
    def clock_span(self) -> tuple[float, float] | None:
        """In Unix time."""
        start = self.recording.clock(self.start)
        return (start.timestamp(), start.timestamp() + self.seconds) if start else None

    def excerpt(self) -> "Segment":
        """With only its own files, where the recording has a week of them."""
        first, last = (self.recording.position(at) for at in (self.start, self.end - 1e-3))
        parts = self.recording.parts[first : last + 1]
        return replace(self, recording=Recording(parts, self.recording.name))

    def located(self, seconds: float) -> tuple[Clip, float]:
        """The file that holds a time of the recording, and the time into it."""
        part = self.recording.parts[self.recording.position(seconds)]
        return part.clip, seconds - part.offset


def survey(
    clips: Sequence[Clip],
    fps: float | None,
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    exact: bool = False,
) -> tuple[list[Segment], list[Probe], list[str]]:
    """The unbroken segments, a probe for each, and a message for each unreadable clip.

    Unless it is to be `exact`, only some of a large archive's files are opened.
    """
    recordings = join(clips, fps, estimate=not exact)
    total_s = sum(part.length for recording in recordings for part in recording.parts)
    enough = max(MOST_RECORDINGS, round(len(recordings) * ENOUGH_S / max(total_s, 1)))
    count = len(recordings) if exact else min(enough, len(recordings))
    segments, problems = [], []
    probes: list[Probe] = []
    for number in np.linspace(0, len(recordings) - 1, count).round().astype(int):
        recording = recordings[number]
        try:
            found, spans = recording.recorded(fps)
        except FootageError as error:
            problems.append(str(error))
            continue
        problems += [part.problem for part in recording.parts if part.problem]
        clocked = recording.clock(0) is not None
        first = recording.seconds_at(since) if since and clocked else -math.inf
        last = recording.seconds_at(until) if until and clocked else math.inf
        chosen = [Segment(recording, max(start, first), min(end, last)) for start, end in spans]
        segments += [segment for segment in chosen if segment.seconds > 0]
        probes += [found] * (len(segments) - len(probes))
    if not segments:
        raise FootageError(next(iter(problems), "The footage has no frames."))
    return segments, probes, problems


def clock_spans(whole: Sequence[Segment], earlier: Sequence[Sequence[float]]) -> list[list[float]]:
    """When the footage was recorded, with `earlier` spans, in Unix time. Short gaps are closed."""
    spans: list[list[float]] = []
    for start, end in sorted([*filter(None, (s.clock_span for s in whole)), *map(tuple, earlier)]):
        if spans and start - spans[-1][1] < LONG_S:
            spans[-1][1] = max(spans[-1][1], math.ceil(end))
        else:
            spans.append([math.floor(start), math.ceil(end)])
    return spans


def outside(segment: Segment, spans: Sequence[Sequence[float]]) -> list[Segment]:
    """The parts of it that lie in none of the `clock_spans`."""
    if not (own := segment.clock_span):
        return [segment]
    edges = np.clip([-math.inf, *np.ravel(spans), math.inf], *own) - own[0] + segment.start
    pairs = edges.reshape(-1, 2).tolist()
    return [replace(segment, start=start, end=end) for start, end in pairs if end - start >= 1]


def total_seconds(segments: Sequence[Segment]) -> float:
    return sum(segment.seconds for segment in segments)


def split(whole: Sequence[Segment], rate: float) -> tuple[list[Segment], list[Segment]]:
    """Three quarters to learn from and one to hold out, in long blocks spread over the footage."""
    total = total_seconds(whole)
    least_s = max(LEAST_SECONDS, 4 * LEAST_FRAMES / rate)
    if total < least_s:
        raise FootageTooShort(
            f"The footage is {total:.1f} s long and learning needs {least_s:.0f} s, better an "
            "hour; add more recordings from this camera."
        )
    block_s = min(max(total / 12, min(total / 4, 4), LEAST_FRAMES / rate), 1800)
    numbered = _parts_of_days(whole) if total > DAY_S / 2 else blocks(whole, block_s)
    turn = min(2, numbered[-1].occasion)
    return (
        [block for block in numbered if block.occasion % HELD_OUT_EVERY != turn],
        [block for block in numbered if block.occasion % HELD_OUT_EVERY == turn],
    )


def _parts_of_days(whole: Sequence[Segment]) -> list[Segment]:
    """A day differs from the next more than an hour does, so occasions grow to whole days.

    With an odd number of them to a day, every time of day has its turn at being held out.
    """
    occasion_s = DAY_S / (2 * round(10 * DAY_S / total_seconds(whole)) + 1)
    parts = [part for segment in whole for part in cut(segment, LONG_S)]
    ends = np.cumsum([part.seconds for part in parts]).tolist()
    return [
        replace(part, occasion=int((end - part.seconds / 2) / occasion_s))
        for part, end in zip(parts, ends, strict=True)
    ]


def blocks(whole: Sequence[Segment], block_s: float) -> list[Segment]:
    """Cut into parts of about `block_s`, numbered by occasion."""
    # Clips of a few seconds follow each other closely, so several make one occasion.
    occasion, filled, numbered = 0, 0.0, []
    for block in (part for segment in whole for part in cut(segment, block_s)):
        if filled >= block_s / 2:
            occasion, filled = occasion + 1, 0.0
        numbered.append(replace(block, occasion=occasion))
        filled += block.seconds
    return numbered


def sample(segments: Sequence[Segment], seconds: float, length_s: float) -> list[Segment]:
    """Evenly spread parts of about `length_s` that come to at most about `seconds`."""
    if total_seconds(segments) <= seconds:
        return list(segments)
    parts = [part for segment in segments for part in cut(segment, length_s)]
    count = max(1, round(len(parts) * seconds / total_seconds(parts)))
    return [parts[int((n + 0.5) * len(parts) / count)] for n in range(count)]


def cut(segment: Segment, length_s: float) -> list[Segment]:
    edges = np.linspace(segment.start, segment.end, max(1, round(segment.seconds / length_s)) + 1)
    return [replace(segment, start=a, end=b) for a, b in zip(edges.tolist(), edges[1:].tolist())]  # noqa: B905


class Footage:
    """Reads segments at a model's size, and keeps what went wrong."""

    def __init__(
        self, geometry: Geometry, fps: float | None, skimming: Skimming | None = None
    ) -> None:
        self.geometry = geometry
        self._fps, self._skimming = fps, skimming
        self.problems: dict[str, None] = {}  # in order, and once however often they are met

    def frames(self, segments: Sequence[Segment]) -> Iterator[tuple[Segment, Frame]]:
        """Each segment's first frame has `after_break`."""
        for recording, parts in groupby(segments, key=lambda segment: segment.recording):
            waiting = list(parts)
            reader = RecordingReader(
                recording, self.geometry, fps=self._fps, skimming=self._skimming
            )
            position, begun = 0, -1
            for frame in reader.spans([(segment.start, segment.end) for segment in waiting]):
                while position + 1 < len(waiting) and frame.seconds >= waiting[position].end - 1e-6:
                    position += 1
                first, begun = position != begun, position
                yield waiting[position], replace(frame, after_break=True) if first else frame
            self.problems |= dict.fromkeys(reader.problems)
