"""Adaptive suppression of what goes on and on at one place, such as a web in a draught."""

from collections import deque

import cv2
import numpy as np

from oddframe.arrays import Array
from oddframe.detection.calibration import Calibration

PERIOD_S = 10
PERIODS = 12
WARM_UP_S = (PERIODS + 2) * PERIOD_S
MOSTLY = 0.6  # of the periods
TURNED_DOWN_TO = 0.6  # on the way from a channel's typical value to its rare one


class AdaptiveSuppression:
    """`gain` turns down each place of each channel that was near the alarm for two minutes."""

    def __init__(self, calibration: Calibration) -> None:
        self._names = calibration.names
        self._peaks: deque[tuple[int, Array]] = deque()
        self._noted: Array | None = None
        self.use(calibration)

    def use(self, calibration: Calibration) -> None:
        """Keeps what it has seen, and judges it by this calibration from now on."""
        typical, rare = (v[:, None, None] for v in (calibration.typical, calibration.rare))
        self._near_alarm = typical + 0.9 * (rare - typical)
        self._target = np.maximum(typical + TURNED_DOWN_TO * (rare - typical), 0.3 * rare)
        if calibration.names != self._names:
            self._names = calibration.names
            self._peaks.clear()
        self.gain = self._gain() if len(self._peaks) >= PERIODS else None

    def note(self, seconds: float, maps: Array) -> None:
        """`maps` is (channels, rows, columns), with NaN where a channel had no evidence."""
        period = int(seconds // PERIOD_S)
        if not self._peaks or self._peaks[-1][0] != period:
            while self._peaks and self._peaks[0][0] < period - PERIODS:
                self._peaks.popleft()
            self.gain = self._gain() if len(self._peaks) == PERIODS else None
            self._peaks.append((period, np.zeros_like(maps)))
        elif maps is self._noted:
            return
        self._noted = maps
        np.fmax(self._peaks[-1][1], maps, out=self._peaks[-1][1])

    def _gain(self) -> Array | None:
        highest = np.array([maps.max(axis=(1, 2)) for _, maps in self._peaks])
        if (highest > self._near_alarm[:, 0, 0]).mean(axis=0).max() < MOSTLY:
            return None
        peaks = np.array([[_widened(channel) for channel in maps] for _, maps in self._peaks])
        persistent = (peaks > self._near_alarm).mean(axis=0) >= MOSTLY
        if not persistent.any():
            return None
        around = np.array([_widened(channel) for channel in persistent.astype(np.uint8)], bool)
        gain = self._target / np.maximum(peaks.max(axis=0), self._target)
        return np.where(around, gain, 1).astype(np.float32)


def _widened(values: Array) -> Array:
    return cv2.dilate(values, np.ones((3, 3)))
