"""What an operator's labels add to a model: an SVM that moves the score up or down, within limits.

Far from its training rows an SVM's verdict means nothing. So it raises a frame only as far as
the frame's channels resemble a labelled event's, lowers it only as far as they resemble labelled
normal footage, and silences an alarm only if it resembles a false one. The rest is left alone.

Levels change with each calibration, but the values behind them keep their meaning. So a later
model of the camera can use it too, by giving it the levels that the taught model would have had.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.calibration import Calibration, blend
from oddframe.detection.held_out import HeldOut
from oddframe.detection.svm import Svm

STRONGEST = math.log(4)  # a score is raised 4 times at most, or lowered to a quarter of the alarm
REACH = 0.3  # in log(1 + level): from a channel at 1 to one at 1.7, or from 10 to 14

_CELLS_AT_ONCE = 2_000_000
_SCALE = "names", "typical", "rare", "power", "alarm"  # of a Calibration


@dataclass(frozen=True, eq=False)
class Teaching:
    """`levels` are always (frames, channels), on the untaught score's scale at sensitivity 1."""

    values: tuple[str, ...]  # the whole-frame values that the SVM takes; with none, the levels
    svm: Svm
    normal: Array  # the looks of frames with either label
    abnormal: Array
    # Taken off each raise: the least that keeps held-out normal footage from the alarm.
    margin: float = 0.0
    # Once it is carried over: that of the model that was taught, and that of the one that has it.
    calibrations: tuple[Calibration, Calibration] | None = None

    def carried(self, old: Calibration, new: Calibration, held_out: HeldOut) -> "Teaching":
        """From one model to a later one, whose footage `held_out` is."""
        taught = self.calibrations[0] if self.calibrations else old
        return replace(self, calibrations=(taught, new)).guarded(new, held_out)

    def guarded(self, calibration: Calibration, held_out: HeldOut) -> "Teaching":
        """The alarm level stays that of the held-out footage: none of it may be raised above 1."""
        levels = held_out.levels(calibration)
        values = {name: held_out.psnrs[name] for name in self.values}
        push, resemblance = self.verdicts(levels, values)
        # Those above the alarm already were left out of the calibration as not normal.
        scores = blend(levels)
        raised = (push > 0) & (resemblance > 1e-9) & (scores > 0) & (scores < 1 + 1e-3)
        room = -np.log(np.minimum(scores[raised], 1)) / resemblance[raised]
        return replace(self, margin=float(np.max(push[raised] - room, initial=0)))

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
        scores, (levels, unknown) = blend(levels), self._as_taught(levels)
        decisions = self.svm.decide(features_of(self.values, levels, values))
        sureness = np.tanh(2 * np.nan_to_num(decisions))  # nearly 1 at the SVM's margin
        looks, resemblance = looks_of(levels), np.zeros(len(levels))
        for rows, known in (
            (sureness > 0, self.abnormal),
            ((sureness < 0) & (scores <= 1), self.normal),
            ((sureness < 0) & (scores > 1), self._false_alarms),
        ):
            resemblance[rows] = _resemblance(looks[rows], known)
        excess = np.log(np.maximum(scores, 1)) * (sureness < 0)
        # What is strange on a channel that was never labelled resembles nothing.
        resemblance *= _resemblance(looks_of(unknown), np.zeros((1, unknown.shape[1])))
        return sureness * (STRONGEST + excess), resemblance

    def _as_taught(self, levels: Array) -> tuple[Array, Array]:
        """The levels that the taught model would have had, and those of channels that it lacked."""
        if not self.calibrations:
            return levels, levels[:, :0]
        taught, own = self.calibrations
        columns = dict(zip(own.names, own.values(levels).T, strict=True))
        absent = np.full(len(levels), np.nan)
        values = np.column_stack([columns.get(name, absent) for name in taught.names])
        unknown = [name not in taught.names for name in own.names]
        return taught.levels(values) / taught.alarm, levels[:, unknown]

    @cached_property
    def _false_alarms(self) -> Array:
        return self.normal[blend(np.expm1(self.normal)) > 1]

    def to_arrays(self) -> dict[str, Array]:
        own = {"values": np.array(self.values, str), "margin": np.array(self.margin)}
        if self.calibrations:
            own |= {f"taught_{n}": np.array(getattr(self.calibrations[0], n)) for n in _SCALE}
        return self.svm.to_arrays() | own | {"normal": self.normal, "abnormal": self.abnormal}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], calibration: Calibration) -> "Teaching":
        taught = _taught_on(arrays, calibration) if "taught_names" in arrays else None
        channels = len((taught or calibration).names)
        values, svm = tuple(map(str, arrays["values"])), Svm.from_arrays(arrays)
        looks, margin = [arrays["normal"], arrays["abnormal"]], float(arrays["margin"])
        if not (
            all(len(k) and k.shape[1:] == (channels,) and np.isfinite(k).all() for k in looks)
            and len(svm.low) == (len(values) or channels)
            and 0 <= margin <= STRONGEST
        ):
            raise ValueError("its teaching does not fit its channels")
        return cls(
            values, svm, looks[0], looks[1], margin, (taught, calibration) if taught else None
        )


def _taught_on(arrays: Mapping[str, Array], calibration: Calibration) -> Calibration:
    names, typical, rare, power, alarm = (arrays[f"taught_{name}"] for name in _SCALE)
    positive = np.array([rare - typical, power, np.full(len(names), alarm)])
    if not (np.isfinite(positive) & (positive > 0)).all():
        raise ValueError("its teaching has no scale")
    scale = tuple(map(str, names)), calibration.offsets, typical, rare, power, float(alarm)
    return Calibration(*scale, calibration.camera)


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
