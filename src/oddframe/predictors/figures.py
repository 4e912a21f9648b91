"""How unlike the camera's usual things a thing looks that keeps still, whatever its size.

To the patches of `features`, someone who lies far away is a speck. Here each thing is cut out and
brought to one size, so that it counts as much as someone near the camera.
"""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture, same_objects
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel, Network
from oddframe.predictors.embedding import RATE, evenly_lit, unit
from oddframe.predictors.foreground import Blob
from oddframe.predictors.imaging import painted
from oddframe.predictors.sightings import Edges

FIGURE = Channel(
    "figure",
    "something of an unusual shape has stopped here",
    floor=0.47,  # Someone who waits beside a suitcase reaches 0.45.
    needs_view=True,
    vague=True,
)
LEAST_PIXELS = 30
_SIDE, _MARGIN = 64, 1.2
_NEIGHBOURS = 3  # so that one odd figure in the normal footage does not hide every later one
_MOST_JUDGED = 4  # in one look
_LEAST_WEIGHT = 0.15


def looks_of(picture: Picture, boxes: Sequence[Edges], network: Network) -> list[Array]:
    """A vector of unit length for each box, which is in pixels."""
    grey, looks = evenly_lit(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)), []
    for left, top, right, bottom in boxes:
        side = round(_MARGIN * max(right - left, bottom - top)) + 2
        crop = cv2.getRectSubPix(grey, (side, side), ((left + right) / 2, (top + bottom) / 2))
        how = cv2.INTER_AREA if side > _SIDE else cv2.INTER_LINEAR
        crop = cv2.resize(crop, (_SIDE, _SIDE), interpolation=how)
        looks.append(unit(np.sqrt(network(crop[None, None])[0][0]).mean(axis=(0, 1))))
    return looks


class Figures:
    def __init__(self, geometry: Geometry, usual: Array, network: Network) -> None:
        self._geometry, self._usual, self._network = geometry, usual, network
        self._latest: tuple[tuple[object, ...], Map] = (), painted(geometry, {})
        self._tick = -1

    def judged(self, frame: Frame, stirred: Mapping[Blob, float]) -> Map:
        """`stirred` has each thing, with the share of it that has just changed."""
        tick, grounds = int((frame.seconds + 1e-3) * RATE), (frame.picture, stirred)
        if tick != self._tick and not same_objects(grounds, self._latest[0]):
            self._latest = grounds, self._judged(frame.picture, stirred)
        self._tick = tick
        return self._latest[1]

    def _judged(self, picture: Picture, stirred: Mapping[Blob, float]) -> Map:
        weights = {
            thing.box: weight
            for thing, share in stirred.items()
            if thing.pixels >= LEAST_PIXELS and (weight := _weight(thing, share)) > _LEAST_WEIGHT
        }
        boxes = sorted(weights, key=lambda box: -weights[box])[:_MOST_JUDGED]
        looks = looks_of(picture, boxes, self._network) if boxes else []
        strange, (rows, columns) = dict[Edges, float](), picture.shape[:2]
        for box, look in zip(boxes, looks, strict=True):
            nearest = np.sort(self._usual @ look)[-_NEIGHBOURS:]
            distance = np.sqrt(np.maximum(2 - 2 * nearest, 0)).mean()
            shares = box[0] / columns, box[1] / rows, box[2] / columns, box[3] / rows
            strange[shares] = weights[box] * distance
        return painted(self._geometry, strange)


def _weight(thing: Blob, stirred: float) -> float:
    """Everyone who walks or stands looks somewhat new, so what moves or is tall counts less."""
    left, top, right, bottom = thing.box
    return max(0, 1 - 1.5 * stirred) * min(1, 1.3 * (right - left) / (bottom - top))
