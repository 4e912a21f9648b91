"""Learning how fast, which way and how often things move at each place."""

import cv2
import numpy as np

from oddframe.arrays import Array, Map
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.routine import RoutineCounts
from oddframe.learning.segments import Segment
from oddframe.predictors.base import Fitted
from oddframe.predictors.flow import Flow
from oddframe.predictors.imaging import blurred, rarity
from oddframe.predictors.motion import HEADINGS, MOVING, MotionSettings, speed_and_heading

CELL = 4  # points
SPEEDS = MOVING * 1.05 ** np.arange(120)  # the edges of the histogram's bins
BUSY_S = 60  # of traffic at a point; hours spent at a desk do not make the door unvisited
TOP = 0.95
SLOWEST_TOP_SPEED = 1.0  # points a second, for a camera that saw only twitches


class MotionLearner:
    """Counts only, so that any amount of footage fits and a model can be extended."""

    def __init__(self, settings: MotionSettings, job: FitJob) -> None:
        self._flow = Flow(job.geometry)
        columns, rows = self._flow.size
        self._rate = job.geometry.rate
        self._speeds = np.zeros((-(-rows // CELL), -(-columns // CELL), len(SPEEDS)), np.float32)
        self._headings = np.zeros((rows, columns, HEADINGS), np.float32)
        earlier = job.earlier.arrays if job.extend and job.earlier else {}
        self._speeds += earlier.get("speeds", 0)
        self._headings += earlier.get("headings", 0)
        self._routine = RoutineCounts(self._flow.size, earlier)

    def observe(self, segment: Segment, frame: Frame) -> None:
        movement = self._flow.push(frame)
        self._routine.observe(segment, frame, movement.moving if movement else None)
        if movement is None or movement is self._flow.at_rest:
            return
        speed, heading = speed_and_heading(movement.velocity)
        rows, columns = np.nonzero(speed > MOVING)
        self._headings[rows, columns, heading[rows, columns]] += 1 / self._rate
        fastest = cv2.dilate(speed, np.ones((CELL, CELL)), anchor=(0, 0))[::CELL, ::CELL]
        rows, columns = np.nonzero(fastest > MOVING)
        self._speeds[rows, columns, np.searchsorted(SPEEDS, fastest[rows, columns]) - 1] += 1

    def fit(self, allowance: Allowance) -> Fitted:
        return Fitted(
            {
                "top_speed": self._top_speed(),
                "odd_heading": self._odd_heading(),
                "unvisited": self._unvisited(),
                "speeds": self._speeds,
                "headings": self._headings,
            }
            | self._routine.arrays()
        )

    def _top_speed(self) -> Map:
        """Drawn towards the neighbours', and the whole picture's where little has moved."""
        overall = max(float(_top(self._speeds.sum(axis=(0, 1)))), SLOWEST_TOP_SPEED)
        trust = np.minimum(self._speeds.sum(axis=2), 300)
        near = blurred(_top(self._speeds) * trust, 0.7) + 6 * overall
        local = (near / (blurred(trust, 0.7) + 6)).astype(np.float32)
        # Perspective changes speeds from top to bottom, and hardly from side to side.
        local = (local + cv2.dilate(local, np.ones((1, 3)))) / 2
        rows, columns = self._headings.shape[:2]
        spread = cv2.resize(local, None, fx=CELL, fy=CELL)[:rows, :columns]
        return np.maximum(spread, SLOWEST_TOP_SPEED)

    def _odd_heading(self) -> Array:
        """0 for a heading that is common at a place, up to 1 for one never seen in its traffic."""
        seen = np.dstack([blurred(self._headings[..., n], 1.5) for n in range(HEADINGS)])
        near = seen + np.roll(seen, 1, axis=2) + np.roll(seen, -1, axis=2)
        # Two seconds of imagined traffic in all directions: a quiet place has no wrong way.
        share = (near + 2 * 3 / HEADINGS) / (seen.sum(axis=2, keepdims=True) + 2)
        return rarity(share, common=0.2, rare=0.01)

    def _unvisited(self) -> Map:
        """0 where there is traffic, up to 1 where there has been next to none."""
        traffic = blurred(self._headings.sum(axis=2), 1)
        typical = float(np.square(traffic).sum()) / max(float(traffic.sum()), 1e-6)
        typical = min(typical, BUSY_S)
        return rarity((traffic + 0.01) / (typical + 0.01), common=0.1, rare=0.005)


def _top(histograms: Array) -> Array:
    below = histograms.cumsum(axis=-1)
    return SPEEDS[(below < TOP * below[..., -1:]).sum(axis=-1)]
