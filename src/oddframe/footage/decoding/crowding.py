"""Repairing the times of frames that a recorder stamped all at once.

One that stamps frames on arrival does so after every stall of the network. A muxer does it too,
when the camera's clock goes back, for as long as the clock takes to catch up.
"""

import math
from collections.abc import Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")

SHORTEST_STEP_S = 1 / 250  # No camera's frames are closer.
RESTART_S = 0.5  # A clock that goes back by more has started again.

_LEAST_FRAMES, _MOST_FRAMES = 3, 750
_TOLD_S = 0.5  # Less is a stutter.


def crowded_below(step: float) -> float:
    """Frames that are closer than this are crowded, where they usually are `step` apart."""
    return min(step / 4, 3 * SHORTEST_STEP_S)


def apart_from_crowds(steps: Sequence[float]) -> list[bool]:
    """Which steps show the true rate: not those in a crowd, nor the waits on either side of it."""
    crowded = [False, *(-RESTART_S < step < SHORTEST_STEP_S for step in steps), False]
    return [not any(crowded[n : n + 3]) for n in range(len(steps))]


class Spreader(Generic[Item]):
    """Takes frames in the order in which they are shown, and gives them back a little later.

    A crowd is spread over the wait before it or after it. If there was none, the time was lost,
    and all that follows moves on. Each frame comes with its time, and whether that is worth a note.
    """

    def __init__(self, step: float) -> None:
        self.held: list[tuple[float, Item]] = []
        self._step, self._crowded = step, crowded_below(step)
        self._shift = 0.0
        self._latest: float | None = None

    def push(self, stamp: float, item: Item) -> list[tuple[float, Item, bool]]:
        apart = stamp - self.held[-1][0] if self.held else 0.0
        placed = []
        if apart <= -RESTART_S:
            placed = self.flush()
        elif apart >= self._crowded or len(self.held) == _MOST_FRAMES:
            placed = self._release(stamp)
        self.held.append((stamp, item))
        return placed

    def flush(self) -> list[tuple[float, Item, bool]]:
        placed, self._latest = self._release(None) if self.held else [], None
        return placed

    def _release(self, following: float | None) -> list[tuple[float, Item, bool]]:
        crowd, self.held = self.held, []
        if len(crowd) < _LEAST_FRAMES:
            self._latest = crowd[-1][0] + self._shift
            return [(stamp + self._shift, item, False) for stamp, item in crowd]
        step, start = self._step, crowd[0][0] + self._shift
        needed = len(crowd) * step
        end = start + step if following is None else following + self._shift
        if self._latest is not None:
            start = max(min(self._latest + step, start), min(start, end - needed))
        missing = start + needed - end
        if following is not None and 0 < missing < max(needed / 2, _TOLD_S) and end > start:
            step = (end - start) / len(crowd)  # Jitter must not add up.
        elif following is not None or missing > 0:
            self._shift = max(0.0, self._shift + missing)
        times = [start + number * step for number in range(len(crowd))]
        self._latest = times[-1]
        told = math.isclose(step, self._step, rel_tol=0.5) and needed >= _TOLD_S
        return [(time, item, told) for time, (_, item) in zip(times, crowd, strict=True)]
