"""The ROC curve and the figures read from it. Higher scores mean more abnormal."""

from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array, Flags


@dataclass(frozen=True)
class Roc:
    """Rates as fractions, from (0, 0) to (1, 1), with one point for each distinct score."""

    false_rate: Array
    true_rate: Array

    @property
    def auc(self) -> float:
        """The area in percent. Tied frames lie on a diagonal, and so count half."""
        return 100 * float(np.trapezoid(self.true_rate, self.false_rate))

    @property
    def eer(self) -> float:
        """The false rate in percent where it equals the miss rate, interpolated linearly."""
        # The sum of the two rates rises at every point, and is 1 where the errors are equal.
        return 100 * float(np.interp(1, self.false_rate + self.true_rate, self.false_rate))

    def corners(self) -> list[list[float]]:
        """The same curve as two short lists, without the points along its straight sides."""
        points = np.array([self.false_rate, self.true_rate])
        passed = (points[:, :-2] == points[:, 2:]).any(axis=0)
        return points[:, np.r_[True, ~passed, True]].tolist()


def roc(scores: Array, flags: Flags) -> Roc | None:
    """The curve, or None without both classes. Infinite scores rank; NaN cannot."""
    scores, flags = np.asarray(scores), np.asarray(flags, bool)
    if scores.shape != flags.shape or np.isnan(scores).any():
        raise ValueError("A ROC curve needs one score, other than NaN, for each flag.")
    if why_no_roc(flags):
        return None
    levels, level_of = np.unique(scores, return_inverse=True)

    def rate(chosen: Flags) -> Array:
        counts = np.bincount(level_of[chosen], minlength=len(levels))
        return np.append(0, np.cumsum(counts[::-1])) / chosen.sum()

    return Roc(rate(~flags), rate(flags))


def auc(scores: Array, flags: Flags) -> float | None:
    """The area in percent, or None without both classes."""
    curve = roc(scores, flags)
    return curve.auc if curve else None


def why_no_roc(flags: Flags) -> str | None:
    if not len(flags):
        return "there are no frames to judge"
    if flags.all():
        return "every frame is labelled abnormal"
    return None if flags.any() else "no frame is labelled abnormal"
