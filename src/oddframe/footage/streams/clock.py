"""A live camera's time: even like its timestamps, and true like the host's clock."""

import math
import time
from collections import deque

_JUMP_S = 0.5
_MOST_REORDERED = 8  # frames
_MEMORY_S = 10.0  # short enough to follow a camera whose clock runs fast or slow


class StreamClock:
    """Gives each frame its seconds since the first. Arrivals are by `time.monotonic`.

    `step` is the usual time between frames; with `reorders`, they do not come in order.
    """

    def __init__(self, step: float, reorders: bool) -> None:
        self.shift = 0.0  # from a timestamp to seconds
        self._step = step
        self._slack = _MOST_REORDERED * step * reorders
        self._latest: float | None = None
        self._delays: deque[tuple[float, float]] = deque()  # arrivals, with rising delays

    def place(self, stamp: float | None, arrived: float | None) -> tuple[float, bool]:
        """The frame's seconds, and whether the timestamps jumped. A file has no arrivals."""
        jumped = False
        if self._latest is None:
            seconds, self.shift = 0.0, -(stamp or 0.0)
        elif stamp is None:
            seconds = self._latest + self._step
        else:
            seconds = stamp + self.shift
            step = seconds - self._latest
            due = math.inf if arrived is None else arrived - self._delay
            # A gap is real only if that much time has passed here too.
            leapt = step > max(_JUMP_S, 3 * self._step) + self._slack and seconds > due + _JUMP_S
            if jumped := leapt or step < -_JUMP_S - self._slack:
                waited = arrived is not None and due > self._latest + _JUMP_S
                seconds = due if waited else self._latest + self._step
                self.shift = seconds - stamp
        return self._placed(seconds, arrived), jumped

    def place_untimed(self, arrived: float) -> float:
        """For a stream without timestamps. Arrivals are smoothed, or motion would seem to jerk."""
        if self._latest is None:
            self.shift = -arrived
            return self._placed(0.0, arrived)
        expected = self._latest + self._step
        late = arrived + self.shift - expected
        if late > 2 * _JUMP_S:
            return self._placed(expected + late, arrived)
        self._step = max(0.005, self._step + 0.01 * late)
        return self._placed(max(expected + 0.15 * late, self._latest + 0.001), arrived)

    def host_time(self, seconds: float) -> float:
        """In Unix seconds. The network only ever delays, so the quickest frame is the truest."""
        return seconds + self._delay + time.time() - time.monotonic()

    def note_arrival(self, seconds: float, arrived: float) -> None:
        delays = self._delays
        while delays and delays[-1][1] >= arrived - seconds:
            delays.pop()
        delays.append((arrived, arrived - seconds))
        while delays[0][0] < arrived - _MEMORY_S:
            delays.popleft()

    @property
    def _delay(self) -> float:
        return self._delays[0][1]

    def _placed(self, seconds: float, arrived: float | None) -> float:
        self._latest = max(seconds, self._latest or 0.0)
        if arrived is not None:
            self.note_arrival(seconds, arrived)
        return seconds
