"""How long something low has kept its place: the one channel that does not depend on its size.

Someone who lies far from the camera is a few pixels to a network, but as plain a blob as any.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from oddframe.arrays import Map
from oddframe.footage.frame import Geometry
from oddframe.predictors.base import Channel
from oddframe.predictors.imaging import size_within
from oddframe.predictors.sightings import Edges, Sighting, State, iou

LOW = 1.5  # Someone who sits or lies is at most this many times as high as wide.
LONGEST_S = 60  # Soon after, it is background.
_LEAST_SHARE = 7e-4  # of the picture; 30 pixels at the default size
_SAME_PLACE = 0.55  # intersection over union
_HIDDEN_S = 2.5  # as by a passer-by
_SETTLES_S = 4  # Beyond this it must keep still for half the time, as a tree does not.

DWELL = Channel(
    "dwell",
    "something has stayed here for a while",
    floor=12,
    ceiling=LONGEST_S,
    late_s=12,
    needs_view=True,
    vague=True,
)


class Dwelling:
    def __init__(self, geometry: Geometry) -> None:
        self._aspect = geometry.width / geometry.height
        self._looks: deque[tuple[float, list[tuple[Edges, bool]]]] = deque()
        self._nothing = np.zeros(size_within(geometry, 64, 2)[::-1], np.float32)

    def push(self, seconds: float, sightings: Sequence[Sighting]) -> Map:
        """For each look. The map is in seconds."""
        things = [one for one in sightings if one.state <= State.RESTING]
        self._looks.append((seconds, [(_edges(one), one.state == State.RESTING) for one in things]))
        while self._looks[0][0] < seconds - LONGEST_S:
            self._looks.popleft()
        judged = [one for one in things if self._is_judged(one)]
        dwell = self._nothing.copy() if judged else self._nothing
        rows, columns = dwell.shape
        for left, top, right, bottom in map(_edges, judged):
            inside = dwell[
                int(top * rows) : int(bottom * rows) + 1,
                int(left * columns) : int(right * columns) + 1,
            ]
            np.maximum(inside, self._stay_s((left, top, right, bottom)), out=inside)
        return dwell

    def _is_judged(self, one: Sighting) -> bool:
        low = one.height <= LOW * one.width * self._aspect
        return low and not one.resting_place and one.width * one.height * one.fill >= _LEAST_SHARE

    def _stay_s(self, box: Edges) -> float:
        now = since = self._looks[-1][0]
        still_s = 0.0
        for seconds, things in reversed(self._looks):
            if since - seconds > _HIDDEN_S:
                break
            for other, resting in things:
                if other == box or iou(box, other) >= _SAME_PLACE:
                    still_s += resting * min(since - seconds, 1)
                    since = seconds
                    break
        return min(now - since, _SETTLES_S + 2 * still_s)


def _edges(one: Sighting) -> Edges:
    return one.x, one.y, one.x + one.width, one.y + one.height
