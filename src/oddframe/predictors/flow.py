"""Sustained motion: optical flow where the picture changes, averaged along its own path."""

from collections import deque

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.imaging import middle, resized, size_within

POINTS_ACROSS = 64
PERSON = (3, 5)  # width and height in points: smaller boxes follow limbs, larger ones dilute
LIGHT = 21  # pixels; anything smoother is taken for light
LEAST_CHANGE = 4  # grey levels
MEMORY = 8  # frames; the running mean has forgotten all but 1 part in 256 by then

_SEARCH = {"winSize": (8, 8), "maxLevel": 2, "criteria": (3, 5, 0.1)}


class Flow:
    """Gives (rows, columns, 3): velocity x and y in points a second, and the share that moves.

    Velocities are weighted by that share, so a bulky thing counts for more than a thin one.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.size = size_within(geometry, POINTS_ACROSS, 2)
        columns, rows = self.size
        self._spacing = np.array([geometry.width / columns, geometry.height / rows], np.float32)
        self._points = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))).astype("f4")
        self._nothing = np.zeros((rows, columns, 3), np.float32)
        self._before: tuple[Picture, float] | None = None
        self._carried: Array | None = None
        self._moved: deque[bool] = deque(maxlen=MEMORY)
        self.amount = 0.0  # mean length of the latest flow

    def push(self, frame: Frame) -> Array | None:
        if frame.after_break:
            self._before = self._carried = None
        if self._before is not None and frame.still:
            now, flow = self._before[0], self._nothing
        else:
            now = _without_light(frame.grey)
            if self._before is None:
                self._before = now, frame.seconds
                return None
            flow = self._measure(self._before[0], now)
        elapsed = max(frame.seconds - self._before[1], 1e-3)
        self._before = now, frame.seconds
        self._moved.append(flow is not self._nothing)
        if not any(self._moved):
            self.amount, self._carried = 0.0, self._nothing
            return self._nothing
        velocity = flow * np.array([1 / elapsed, 1 / elapsed, 1], np.float32)
        self.amount = float(np.hypot(velocity[..., 0], velocity[..., 1]).mean())
        if self._carried is None:
            self._carried = 0.85 * velocity  # Limbs have not cancelled yet.
        else:
            # Carried along with the object, swinging limbs cancel and the body's motion stays.
            near = cv2.blur(flow, (3, 3))
            origin = self._points - near[..., :2] / (near[..., 2:] + 0.05)
            earlier = cv2.remap(self._carried, origin, None, cv2.INTER_LINEAR)  # type: ignore[call-overload]
            self._carried = cv2.addWeighted(velocity, 0.5, earlier, 0.5, 0)
        return cv2.blur(self._carried, PERSON)

    def _measure(self, before: Picture, now: Picture) -> Array:
        change = cv2.blur(cv2.absdiff(before, now), (3, 3))
        # Most of a picture is at rest, so the typical change is its noise.
        threshold = max(LEAST_CHANGE, 2.5 * middle(change))
        changed = cv2.threshold(change, threshold, 255, cv2.THRESH_BINARY)[1]
        share = resized(changed, self.size)
        rows, columns = np.nonzero(share > 51)
        if not len(rows):
            return self._nothing
        here = (self._points[rows, columns] + 0.5) * self._spacing - 0.5
        there, found, _ = cv2.calcOpticalFlowPyrLK(now, before, here, None, **_SEARCH)  # type: ignore[call-overload]
        weight = share[rows, columns, None] / np.float32(255)
        flow = np.zeros_like(self._nothing)
        flow[rows, columns, :2] = (here - there) / self._spacing * found * weight
        flow[rows, columns, 2:] = weight
        return flow


def _without_light(grey: Picture) -> Picture:
    """Without its slow gradients, so that a passing shadow or beam does not look like motion."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (LIGHT, LIGHT)), -1, 128)
