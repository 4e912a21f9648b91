"""One scale for all channels, by how rare a value is in normal footage that was held out."""

from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array

STAYS_S = 0.6  # above the alarm without a pause, for an event to start
_SHARPNESS = 5  # of the bend at the typical value
_BLEND_POWER = 4


@dataclass(frozen=True)
class Calibration:
    """Arrays are by channel. A level is 0 for a typical value and 1 for a rare one."""

    names: tuple[str, ...]
    offsets: Array  # (channels, rows, columns), taken off the maps; zero unless learned by 0.1.0
    typical: Array
    rare: Array
    power: Array  # above 1, a channel counts for less while it is below the alarm
    alarm: float  # the blend of levels that scores 1.0
    camera: dict[str, float]  # how the picture normally is, for notices

    @property
    def alarming(self) -> dict[str, float]:
        """The value at which each channel would reach the alarm by itself."""
        values = self.typical + self.alarm * (self.rare - self.typical)
        return dict(zip(self.names, values.tolist(), strict=True))

    def levels(self, values: Array) -> Array:
        """For (..., channels). Always positive, and rising, so that calm frames rank too."""
        scaled = (values - self.typical) / (self.rare - self.typical)
        level = np.maximum(scaled, 0) + np.log1p(np.exp(-_SHARPNESS * np.abs(scaled))) / _SHARPNESS
        return np.where(level < 1, level**self.power, level)

    def values(self, scores: Array) -> Array:
        """Those whose levels, over the alarm, are these."""
        level = np.maximum(scores * self.alarm, 1e-30)
        level = np.where(level < 1, level ** (1 / self.power), level)
        scaled = level + np.log(-np.expm1(-_SHARPNESS * level)) / _SHARPNESS
        return self.typical + scaled * (self.rare - self.typical)


def blend(levels: Array) -> Array:
    """Close to the highest level, and somewhat more where channels agree. NaN is no evidence."""
    return (np.fmax(levels, 0) ** _BLEND_POWER).sum(axis=-1) ** (1 / _BLEND_POWER)
