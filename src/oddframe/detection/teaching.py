"""What an operator's labels add to a model: an SVM that moves the score up or down, within limits.

Far from its training rows an SVM's verdict means nothing. So it raises a frame only as far as
the frame's channels resemble a labelled event's, lowers it only as far as they resemble labelled
normal footage, and silences an alarm only if it resembles a false one. The rest is left alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.calibration import blend
from oddframe.detection.svm import Svm

STRONGEST = math.log(4)  # a score is raised 4 times at most, or lowered to a quarter of the alarm
REACH = 0.3  # in log(1 + level): from a channel at 1 to one at 1.7, or from 10 to 14

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Teaching:
    """`levels` are always (frames, channels), on the untaught score's scale at sensitivity 1."""

    values: tuple[str, ...]  # the whole-frame values that the SVM takes; with none, the levels
    svm: Svm
    normal: Array  # the looks of frames with either label
    abnormal: Array
    # Taken off each raise: the least that keeps held-out normal footage from the alarm.
    margin: float = 0.0

    def factor(self, levels: Array, values: Mapping[str, float]) -> float:
        """For one frame."""
        columns = {name: np.array([values.get(name, np.nan)]) for name in self.values}
        return float(self.factors(levels[None], columns)[0])

    def factors(self, levels: Array, values: Mapping[str, Array]) -> Array:
        """What each frame's score is multiplied by."""
        push, resemblance = self.verdicts(levels, values)
        return np.exp(resemblance * np.where(push > 0, np.maximum(push - self.margin, 0), push))

    def verdicts(self, levels: Array, values: Mapping[str, Array]) -> tuple[Array, Array]:
        """The SVM's push on the score's logarithm, and how far it counts, from 0 to 1."""
        decisions = self.svm.decide(features_of(self.values, levels, values))
        sureness = np.tanh(2 * np.nan_to_num(decisions))  # nearly 1 at the SVM's margin
        scores, looks, resemblance = blend(levels), looks_of(levels), np.zeros(len(levels))
        for rows, known in (
            (sureness > 0, self.abnormal),
            ((sureness < 0) & (scores <= 1), self.normal),
            ((sureness < 0) & (scores > 1), self._false_alarms),
        ):
            resemblance[rows] = _resemblance(looks[rows], known)
        excess = np.log(np.maximum(scores, 1)) * (sureness < 0)
        return sureness * (STRONGEST + excess), resemblance

    @cached_property
    def _false_alarms(self) -> Array:
        return self.normal[blend(np.expm1(self.normal)) > 1]

    def to_arrays(self) -> dict[str, Array]:
        own = {"values": np.array(self.values, str), "margin": np.array(self.margin)}
        return self.svm.to_arrays() | own | {"normal": self.normal, "abnormal": self.abnormal}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], channels: int) -> "Teaching":
        values, svm = tuple(map(str, arrays["values"])), Svm.from_arrays(arrays)
        looks, margin = [arrays["normal"], arrays["abnormal"]], float(arrays["margin"])
        if not (
            all(len(k) and k.shape[1:] == (channels,) and np.isfinite(k).all() for k in looks)
            and len(svm.low) == (len(values) or channels)
            and 0 <= margin <= STRONGEST
        ):
            raise ValueError("its teaching does not fit its channels")
        return cls(values, svm, looks[0], looks[1], margin)


def looks_of(levels: Array) -> Array:
    """A channel without evidence counts as calm."""
    return np.log1p(np.nan_to_num(levels))


def features_of(names: tuple[str, ...], levels: Array, values: Mapping[str, Array]) -> Array:
    """NaN where a frame lacks a value, as in warm-up."""
    absent = np.full(len(levels), np.nan)
    return np.column_stack([values.get(n, absent) for n in names]) if names else looks_of(levels)


def _resemblance(looks: Array, known: Array) -> Array:
    chunks = np.array_split(looks, 1 + len(looks) * known.size // _CELLS_AT_ONCE)
    squares = (np.square(chunk[:, None] - known).sum(axis=2) for chunk in chunks)
    nearest = np.concatenate([distances.min(axis=1, initial=np.inf) for distances in squares])
    return np.exp(-np.square(nearest / REACH**2))  # flat near a known look, then falling fast
