"""The unit of work: a span of a recording, with enough before it to give the same readings."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from oddframe.detection.observer import LOOK_AHEAD_S
from oddframe.footage.clips import Clip
from oddframe.footage.recorders.recordings import Part, Recording

TAIL_S = LOOK_AHEAD_S + 0.1  # read beyond a job's end, for its last readings
LONGEST_JOB_S = 3 * 3600

_NEAR_A_SEAM_S = 30.0  # A cut this close to one is made at it.


class Share(NamedTuple):
    """The part of a file that a job answers for, in the file's own seconds."""

    key: str  # under which its readings are kept
    start: float = 0.0
    end: float = math.inf


@dataclass(frozen=True)
class ScanJob:
    recording: Recording  # only the files that are read
    shares: dict[int, Share]  # by position in it
    start_s: float  # where reading begins, in the recording's time
    last_s: float  # where reading ends, in the last file's time

    @classmethod
    def alone(cls, clip: Clip, share: Share, length_s: float = 0.0) -> Self:
        """A span of a clip that is judged as if there were nothing around it."""
        return cls(
            Recording((_anywhere(Part(clip, length_s)),)), {0: share}, share.start, share.end
        )

    @property
    def seconds(self) -> float:
        return sum(_seconds(self.recording.parts[p], share) for p, share in self.shares.items())


# Shares that follow each other, with their positions in the whole recording.
_Run = list[tuple[int, Share]]


def plan(
    wanted: Sequence[tuple[Recording, _Run]], lead_in_s: Mapping[str, float], ways: int
) -> list[ScanJob]:
    """Jobs for `ways` workers. `lead_in_s` is by camera. With no ways, nothing is cut."""
    total_s = sum(_seconds(r.parts[p], share) for r, shares in wanted for p, share in shares)
    jobs = []
    for recording, shares in wanted:
        lead_s = lead_in_s[recording.camera]
        # Each cut costs a warm-up.
        length_s = max(min(total_s / ways, LONGEST_JOB_S), 2 * lead_s) if ways else math.inf
        for run in _runs(recording, shares, lead_s):
            jobs += [_job(recording, cut, lead_s) for cut in _cut(recording, run, length_s)]
    return jobs


def _seconds(part: Part, share: Share) -> float:
    return max(0.0, min(share.end, part.length) - share.start)


def _runs(recording: Recording, shares: _Run, lead_s: float) -> Iterator[_Run]:
    """Reading on through finished footage costs no more than a new warm-up, if it is as short."""
    run: _Run = []
    for position, share in shares:
        if run:
            before, earlier = recording.parts[run[-1][0]], run[-1][1]
            reached = before.offset + min(earlier.end, before.length)
            apart_s = recording.parts[position].offset + share.start - reached
            if position == run[-1][0] or apart_s > lead_s:
                yield run
                run = []
        run.append((position, share))
    if run:
        yield run


def _cut(recording: Recording, run: _Run, length_s: float) -> Iterator[_Run]:
    total_s = sum(_seconds(recording.parts[position], share) for position, share in run)
    count = max(1, round(total_s / length_s))
    cuts = [math.inf, *(total_s * n / count for n in range(count - 1, 0, -1))]
    taken: _Run = []
    passed_s = 0.0
    for position, share in run:
        left_s = _seconds(recording.parts[position], share)
        near_s = min(_NEAR_A_SEAM_S, length_s / 4)
        while (room_s := round(cuts[-1] - passed_s, 0)) < left_s - min(near_s, left_s / 2):
            cuts.pop()
            if room_s > near_s:
                taken.append((position, share._replace(end=share.start + room_s)))
                share = share._replace(start=share.start + room_s)
                passed_s, left_s = passed_s + room_s, left_s - room_s
            if taken:
                yield taken
            taken = []
        taken.append((position, share))
        passed_s += left_s
    yield taken


def _job(recording: Recording, run: _Run, lead_s: float) -> ScanJob:
    parts = recording.parts
    start_s = max(parts[0].offset, parts[run[0][0]].offset + run[0][1].start - lead_s)
    first = min(run[0][0], recording.position(start_s))
    last, last_s = run[-1][0], run[-1][1].end + TAIL_S
    if last_s == math.inf and last + 1 < len(parts):
        last, last_s = last + 1, parts[last + 1].repeated + TAIL_S
    shares = {position - first: share for position, share in run}
    read = tuple(map(_anywhere, parts[first : last + 1]))
    return ScanJob(Recording(read, recording.name), shares, start_s, last_s)


def _anywhere(part: Part) -> Part:
    """A worker on a cluster has another working directory."""
    clip = part.clip
    path, init = clip.path.absolute(), clip.init and clip.init.absolute()
    return part if path == clip.path else replace(part, clip=replace(clip, path=path, init=init))
