"""The recording's own recent background, from a bounded number of snapshots."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.predictors.foreground import Planes, light_distance

SNAPSHOT_EVERY_S = 10
# Snapshots count between these ages, so what rests joins the background after about 70 s, and
# never in less than 20.
YOUNGEST_S, OLDEST_S = 20, 110
SAME_LIGHT = 22  # of `light_distance`: about a fifth brighter or darker


class RecentBackground:
    """The median of the snapshots that were taken in the present light."""

    def __init__(self) -> None:
        self._snapshots: deque[tuple[int, Planes]] = deque()
        # One for each second, to have something to go by just after the light has changed.
        self._latest: deque[tuple[int, Planes]] = deque()
        self._chosen: list[Planes] = []
        self._median: Planes | None = None
        self._asked: tuple[int, Planes] | None = None  # where only the snapshots gave the answer

    def at(self, second: int, now: Planes) -> Planes:
        """The same object for as long as it does not change."""
        snapshots, latest = self._snapshots, self._latest
        period = second - second % SNAPSHOT_EVERY_S
        if not snapshots or snapshots[-1][0] < period:
            snapshots.append((second, now))
        while snapshots[0][0] < period - OLDEST_S + SNAPSHOT_EVERY_S:
            snapshots.popleft()
        latest.append((second, now))
        while latest[0][0] < second - SNAPSHOT_EVERY_S:
            latest.popleft()
        if self._median and self._asked == (period, now):
            return self._median
        alike = _in_the_light_of(now, snapshots)
        self._asked = (period, now) if alike else None
        alike = alike or _in_the_light_of(now, latest)
        old = [planes for taken, planes in alike if taken < period - YOUNGEST_S + SNAPSHOT_EVERY_S]
        chosen = (old if len(old) % 2 else old[:-1]) or [alike[0][1]]
        if self._median is None or chosen != self._chosen:
            self._chosen = chosen
            self._median = Planes(median([planes.picture for planes in chosen]))
        return self._median


def median(pictures: Sequence[Picture]) -> Picture:
    """By a partial bubble sort of whole pictures, which is many times faster than NumPy's."""
    left = list(pictures)
    for _ in range(len(left) // 2 + 1):
        highest, lower = left[0], []
        for picture in left[1:]:
            lower.append(cv2.min(highest, picture))
            highest = cv2.max(highest, picture)
        left = lower
    return highest


def _in_the_light_of(now: Planes, taken: Sequence[tuple[int, Planes]]) -> list[tuple[int, Planes]]:
    distances = light_distance(np.array([planes.light for _, planes in taken]), now.light)
    return [one for one, far in zip(taken, distances.tolist(), strict=True) if far <= SAME_LIGHT]
