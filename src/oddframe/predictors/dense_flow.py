"""Optical flow at every pixel, and its place on the scale of a picture."""

from typing import Literal, TypeAlias

import cv2
import numpy as np

from oddframe.arrays import Array, Picture

Method: TypeAlias = Literal["dense", "lucas-kanade"]

_NOISE = 1.5  # grey levels; flow counts in full where the pictures differ by twice as much
_TRACKED_EVERY = 4  # pixels
_TRACKING = {"winSize": (8, 8), "maxLevel": 2, "criteria": (3, 10, 0.03)}


class DenseFlow:
    """For one thread at a time."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(0)
        self._search.setGradientDescentIterations(6)

    def between(self, before: Picture, after: Picture) -> Array:
        """(height, width, 2): how many pixels each place of the first grey picture moves."""
        # Both methods spread an object's motion over the flat ground around it.
        change = cv2.blur(cv2.absdiff(before, after), (3, 3)).astype(np.float32)
        trust = np.clip(change * (1 / _NOISE) - 1, 0, 1)
        return cv2.multiply(self._estimate(before, after), cv2.merge([trust, trust]))

    def _estimate(self, before: Picture, after: Picture) -> Array:
        if self._method == "dense":
            return self._search.calc(before, after, None)  # type: ignore[call-overload]
        height, width = before.shape
        axes = [np.arange(side // _TRACKED_EVERY, dtype=np.float32) for side in (width, height)]
        points = (np.dstack(np.meshgrid(*axes)) + 0.5) * _TRACKED_EVERY - 0.5
        here = points.reshape(-1, 2)
        there, found, _ = cv2.calcOpticalFlowPyrLK(before, after, here, None, **_TRACKING)  # type: ignore[call-overload]
        return cv2.resize(np.where(found, there - here, 0).reshape(points.shape), (width, height))


def normalised(flow: Array, lowest: float, highest: float) -> Array:
    """Equation 4: `lowest` to 0, rest to 0.5 and `highest` to 1. Anything beyond is clipped."""
    scaled = np.maximum(flow, 0) * (0.5 / highest) - np.minimum(flow, 0) * (0.5 / lowest)
    return np.clip(scaled + 0.5, 0, 1)
