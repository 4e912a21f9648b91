"""Giving each source frame its index and time, and choosing those that are analysed.

All of it follows from the container's timestamps alone, so it is the same whether or not the
frames before were decoded.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from statistics import median
from typing import Any, Literal, NamedTuple

from oddframe.footage.decoding.crowding import SHORTEST_STEP_S, Spreader, apart_from_crowds

REORDER_DEPTH = 16  # the most frames that H.264 and H.265 can hold back

_JUMP_S = 0.5  # Less than this is a stutter, at any frame rate.
_JUMP_STEPS = 3
_LEAST_STEPS = 5  # to tell a rate by
_WILD_S = 10.0
_MOST_LOST_FRAMES = 1_000_000  # A damaged timestamp can claim years.
# How early a frame may be for its slot, in source frames. It is just under a half, and no simple
# fraction, so that no usual pair of rates puts frames on a slot's edge.
_EARLY = 0.43


class Tick(NamedTuple):
    """A source frame's place in the recording."""

    number: int
    seconds: float
    taken: bool
    jump: Literal["gap", "restart"] | None = None
    lost: int = 0  # frames just before this one that are missing from a damaged file
    gap_s: float = 0.0  # for how long nothing was recorded just before it
    repaired: bool = False  # Its timestamp was not believed.


UNSHOWN = Tick(-1, -math.inf, taken=False)


@dataclass(slots=True)
class Coded:
    """A frame that is not decoded yet. Times are in seconds, from any origin."""

    packet: Any
    pts: float | None
    dts: float | None
    key: bool = False
    damaged: bool = False
    after_loss: bool = False
    hidden: bool = False  # cut away by an edit list, though other frames need it
    tick: Tick = UNSHOWN
    still: Any = None  # the span that stands in for it, if it need not be decoded


class Selector:
    """Takes the first frame in each slot of 1/`rate` seconds."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._slot = -1
        self._recent: deque[float] = deque(maxlen=16)  # in slots

    def takes(self, seconds: float, after_gap: bool = False) -> bool:
        now, recent = seconds * self._rate, self._recent
        if after_gap or not recent:
            recent.clear()
            slot = math.floor(now + 0.02)
            taken = slot > self._slot
        else:
            few = min(4, len(recent))
            step = (now - recent[-few]) / few
            slot = math.floor(now + _EARLY * min(step, 1.0))
            # A source that is no faster than the model has no frame to spare, however it jitters.
            no_faster = step >= 0.8 and now - recent[0] >= 0.95 * len(recent)
            since = now - recent[-1]
            taken = (since > 0 and slot > self._slot) or (since >= 0.5 and no_faster)
        if taken and slot > self._slot:
            self._slot = slot
        recent.append(now)
        return taken


class Timeline:
    """Turns timestamps into ticks. `step` is the usual time between frames.

    Frames are taken as if the recording had been running for `offset_s` before the first. In a
    `gapless` one, timestamps that leap ahead are wrong.
    """

    def __init__(
        self, step: float, rate: float, offset_s: float = 0.0, gapless: bool = False
    ) -> None:
        self.frames = 0
        self._step, self._offset_s, self._gapless = step, offset_s, gapless
        self._selector = Selector(rate)
        for before in range(min(16, round(offset_s / step)), 0, -1):
            self._selector.takes(offset_s - before * step)
        self._steps = deque([step] * 5, maxlen=5)
        self._origin = 0.0
        self._last = 0.0

    @property
    def seconds(self) -> float:
        """Where the latest frame ends."""
        return round(self._last + (median(self._steps) or self._step), 6) if self.frames else 0.0

    def tick(self, stamp: float, near_damage: bool = False, repaired: bool = False) -> Tick:
        """The next frame in presentation order."""
        jump: Literal["gap", "restart"] | None = None
        lost, gap_s = 0, 0.0
        if not self.frames:
            self._origin = stamp
        else:
            step = stamp - self._origin - self._last
            if step < -_JUMP_S:
                jump, self._origin = "restart", stamp - self.seconds
            elif near_damage and step > 1.5 * self._usual_step():
                lost = min(round(step / self._usual_step()) - 1, _MOST_LOST_FRAMES)
            elif step > _JUMP_S and step > _JUMP_STEPS * median(self._steps):
                if self._gapless:
                    self._origin = stamp - self.seconds
                else:
                    jump, gap_s = "gap", step - self._step
            seconds = max(self._last, round(stamp - self._origin, 6))
            self._steps.append((seconds - self._last) / (lost + 1))
            self._last = seconds
        self.frames += lost + 1
        taken = self._selector.takes(self._offset_s + self._last, jump == "gap" or lost > 0)
        return Tick(self.frames - 1, self._last, taken, jump, lost, gap_s, repaired)

    def place(self, frames: Iterable[Coded], in_order: bool) -> Iterator[Coded]:
        """Give a tick to each frame, and pass them on in decode order, a little later.

        Without `in_order`, timestamps do not say which frame is shown when, and the nth frame
        gets the nth tick.
        """
        waiting: deque[Coded] = deque()
        unplaced: deque[Coded] = deque()
        stamps: list[tuple[float, int, Coded]] = []
        last_dts, suspect_until = -math.inf, -1

        spreader = Spreader[tuple[Coded, bool]](self._step)

        def give_ticks(timed: Iterable[tuple[float, tuple[Coded, bool], bool]]) -> None:
            for stamp, (owner, near_damage), repaired in timed:
                owner.tick = self.tick(stamp, near_damage, repaired)

        def place_earliest() -> None:
            stamp, _, frame = heapq.heappop(stamps)
            owner = frame if in_order else unplaced.popleft()
            give_ticks(spreader.push(stamp, (owner, position <= suspect_until)))

        for position, (frame, stamp) in enumerate(_stamped(frames, self._step)):
            if frame.damaged or frame.after_loss:
                suspect_until = position + 2 * REORDER_DEPTH
            waiting.append(frame)
            if frame.hidden:
                continue
            if frame.dts is not None:
                # Frames are never reordered across a restart of the clock.
                while stamps and frame.dts < last_dts:
                    place_earliest()
                last_dts = frame.dts
            heapq.heappush(stamps, (stamp, position, frame))
            if not in_order:
                unplaced.append(frame)
            if len(stamps) > REORDER_DEPTH:
                place_earliest()
            # A timestamp far in the future holds up the rest.
            if len(waiting) > 8 * REORDER_DEPTH + len(spreader.held):
                stamps[:] = sorted(
                    (spreader.held[-1][0], n, f) if f is waiting[0] else (s, n, f)
                    for s, n, f in stamps
                )
            while waiting and (waiting[0].tick is not UNSHOWN or waiting[0].hidden):
                yield waiting.popleft()
        while stamps:
            place_earliest()
        give_ticks(spreader.flush())
        yield from waiting

    def _usual_step(self) -> float:
        recent = median(self._steps)
        # The nominal step is the more exact, unless the rate has changed.
        return recent if recent > 0 and abs(recent / self._step - 1) > 0.2 else self._step


def between_gaps(times: Sequence[float], step: float) -> list[tuple[float, float]]:
    """The start and end of each run of frames, from their sorted times."""
    gaps = [n for n in range(1, len(times)) if times[n] - times[n - 1] > max(2, 5 * step)]
    edges = pairwise([0, *gaps, len(times)]) if times else ()
    return [(times[first], times[stop - 1] + step) for first, stop in edges]


def measured_rate(stamps: Sequence[float | None]) -> float | None:
    """Frames a second, from timestamps in decode order. Gaps and restarts are left out."""
    known = [(position, stamp) for position, stamp in enumerate(stamps) if stamp is not None]
    runs = [(b - a, end - start) for (a, start), (b, end) in pairwise(known)]
    if not runs:
        return None
    usual_s = median(seconds / count for count, seconds in runs)
    clear = list(compress(runs, apart_from_crowds([seconds / count for count, seconds in runs])))
    if usual_s < SHORTEST_STEP_S and len(clear) < _LEAST_STEPS:  # It comes in bursts, or at once.
        ends = [n for n, (_, seconds) in enumerate(runs, 1) if seconds >= SHORTEST_STEP_S]
        runs = runs[: max(ends, default=0)]
    else:
        runs = _steady(clear if len(clear) >= _LEAST_STEPS else runs)
    total_s = sum(seconds for _, seconds in runs)
    if total_s <= 0:
        return None
    rate = sum(count for count, _ in runs) / total_s
    usual = [round(rate * 2) / 2, 24 / 1.001, 30 / 1.001, 60 / 1.001]
    nearest = min(usual, key=lambda candidate: abs(candidate - rate))
    return nearest if abs(nearest - rate) < 0.005 * rate else rate


def _steady(runs: list[tuple[int, float]]) -> list[tuple[int, float]]:
    usual_s = median(seconds / count for count, seconds in runs)
    steady = [(count, seconds) for count, seconds in runs if seconds < 1.75 * usual_s * count]
    if len(steady) >= 0.95 * len(runs):  # The few others are lost frames.
        runs = steady
    longest = max(_JUMP_S, _JUMP_STEPS * usual_s)
    return [(count, seconds) for count, seconds in runs if -_JUMP_S < seconds <= longest * count]


def _stamped(frames: Iterable[Coded], step: float) -> Iterator[tuple[Coded, float]]:
    """Each frame with the time at which it is shown, made up where it is absent or wild."""
    source = iter(frames)
    following = next(source, None)
    known: float | None = None  # the latest decode time, `since` frames ago
    since = 0
    while (frame := following) is not None:
        following = next(source, None)
        since += 1
        clock = frame.pts if frame.dts is None else frame.dts
        if clock is not None and known is not None and abs(clock - known) > _WILD_S:
            after = following.dts if following else None
            if after is not None and abs(after - known) < abs(clock - known) / 4:
                clock = frame.dts = None
        if clock is None:
            if known is None:
                known, since = 0.0, 0
            yield frame, known + since * step
        else:
            known, since = clock, 0
            yield frame, clock if frame.pts is None or frame.pts < clock - _JUMP_S else frame.pts
