"""How long something low has kept its place: the one channel that does not depend on its size.

Someone who lies far from the camera is a few pixels to a network, but as plain a blob as any.
"""

from collections.abc import Sequence

import numpy as np

from oddframe.arrays import Map
from oddframe.footage.frame import Geometry
from oddframe.predictors.base import Channel
from oddframe.predictors.imaging import painted
from oddframe.predictors.sightings import Edges, Sighting, State, area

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
        self._geometry, self._aspect = geometry, geometry.width / geometry.height
        # A column for each thing of each look, newest first: its time, its edges, whether it rests.
        self._seen = np.empty((6, 0))

    def push(self, seconds: float, sightings: Sequence[Sighting]) -> Map:
        """For each look. The map is in seconds."""
        things = [one for one in sightings if one.state <= State.RESTING]
        if things:
            now = [(seconds, *one.edges, one.state == State.RESTING) for one in things]
            kept = np.count_nonzero(self._seen[0] >= seconds - LONGEST_S)
            self._seen = np.hstack([np.transpose(now), self._seen[:, :kept]])
        judged = [one.edges for one in things if self._is_judged(one)]
        return painted(self._geometry, {box: self._stay_s(box) for box in judged})

    def _is_judged(self, one: Sighting) -> bool:
        low = one.height <= LOW * one.width * self._aspect
        return low and not one.resting_place and one.width * one.height * one.fill >= _LEAST_SHARE

    def _stay_s(self, box: Edges) -> float:
        times, lefts, tops, rights, bottoms, resting = self._seen
        across = np.maximum(np.minimum(rights, box[2]) - np.maximum(lefts, box[0]), 0)
        shared = across * (np.minimum(bottoms, box[3]) - np.maximum(tops, box[1]))
        either = (rights - lefts) * (bottoms - tops) + area(box) - shared
        same = np.flatnonzero(shared >= _SAME_PLACE * either)
        gaps = times[same[:-1]] - times[same[1:]]
        gaps = gaps[np.logical_and.accumulate(gaps <= _HIDDEN_S)]
        still_s = np.minimum(gaps, 1) @ resting[same[1 : len(gaps) + 1]]
        return float(min(gaps.sum(), _SETTLES_S + 2 * still_s))
