"""Cutting the peaks of prediction error out of footage that was meant to be normal."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from oddframe.arrays import Array, runs
from oddframe.detection.observer import Observation
from oddframe.errors import FootageTooShort
from oddframe.learning.base import moment
from oddframe.learning.segments import Segment
from oddframe.predictors.multichannel import STREAMS

SMOOTHED_FRAMES = 5  # a median, so that a key frame's jolt is no peak
WINDOW_S = 3.0
ACTIVE = 3  # times the error of the calmest moments
SUPPRESSION = 12  # active moments; what happens so often is part of the camera's normal life
WELL_CLEAR = 1.5
LEAST_ERROR = 1e-5  # under a grey level
MARGIN_S = 0.5
SHORTEST_S = 1.0
MOST_POINTS = 2000


@dataclass(frozen=True)
class Outliers:
    spans: dict[Segment, list[tuple[float, float]]]
    curve: dict[str, Any]  # for the model's summary

    @property
    def dropped(self) -> list[dict[str, Any]]:
        return [
            moment(segment, start, end, "predicted far worse than the rest")
            for segment, spans in self.spans.items()
            for start, end in spans
        ]

    def cut_from(self, segments: Sequence[Segment]) -> list[Segment]:
        parts = []
        for segment in segments:
            edges = [segment.start, *np.ravel(self.spans.get(segment, [])).tolist(), segment.end]
            parts += [
                replace(segment, start=start, end=end)
                for start, end in zip(edges[::2], edges[1::2], strict=True)
                if end - start >= SHORTEST_S or segment not in self.spans
            ]
        if not parts:
            raise FootageTooShort(
                "Too little footage is left without its outliers; add more recordings."
            )
        return parts


def frame_error(observation: Observation) -> float | None:
    """CGAN-2's three MSEs summed, as published; without that stream, the error map's mean."""
    names = STREAMS[2].value_names
    if names[0] in observation.values:
        return sum(10 ** (-observation.values[name] / 10) for name in names)
    return None if observation.error is None else float(observation.error.mean())


def find_outliers(observed: Iterable[tuple[Segment, Observation]]) -> Outliers:
    measured: dict[Segment, tuple[Array, Array]] = {}
    for segment, pairs in groupby(observed, key=lambda pair: pair[0]):
        rows = [(seen.seconds, e) for _, seen in pairs if (e := frame_error(seen)) is not None]
        if rows:
            seconds, errors = np.transpose(rows)
            measured[segment] = seconds, _smoothed(errors)
    usual = usual_peak([peak for columns in measured.values() for peak in _peaks(*columns)])
    limit = max(WELL_CLEAR * usual, LEAST_ERROR)
    spans, curve, removed = {}, [np.empty(0)], [np.empty(0, bool)]
    for segment, (seconds, errors) in measured.items():
        cut = np.zeros(len(errors), bool)
        # A peak goes with its slopes.
        for first, last in runs(errors > usual):
            if errors[first : last + 1].max() > limit:
                cut |= (seconds >= seconds[first] - MARGIN_S) & (
                    seconds <= seconds[last] + MARGIN_S
                )
        if cut.any():
            spans[segment] = [(start, end + 1e-3) for start, end in seconds[runs(cut)].tolist()]
        curve.append(errors)
        removed.append(cut)
    return Outliers(spans, _described(np.concatenate(curve), np.concatenate(removed), limit))


def usual_peak(peaks: Sequence[float]) -> float:
    """The highest of the moments' peaks, once as many as could be outliers are set aside.

    A spread around the median would not do: where little happens, every visitor would stand out.
    """
    if not peaks:
        return 0.0
    ranked = np.sort(peaks)[::-1]
    active = int((ranked > ACTIVE * np.percentile(ranked, 10)).sum())
    doubtful = 2 + (active if active >= SUPPRESSION else len(ranked)) // 10
    return float(ranked[min(doubtful, len(ranked) // 2)])


def _smoothed(errors: Array) -> Array:
    padded = np.pad(errors, SMOOTHED_FRAMES // 2, mode="reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, SMOOTHED_FRAMES), axis=1)


def _peaks(seconds: Array, errors: Array) -> list[float]:
    firsts = np.unique((seconds - seconds[0]) // WINDOW_S, return_index=True)[1]
    return np.maximum.reduceat(errors, firsts).tolist()


def _described(errors: Array, removed: Array, limit: float) -> dict[str, Any]:
    """As `evaluation.plots.plot_errors` takes it. A point is the highest of its frames."""
    frames = max(1, math.ceil(len(errors) / MOST_POINTS))
    firsts = np.arange(0, len(errors), frames)
    return {
        "errors": [float(f"{error:.3g}") for error in np.maximum.reduceat(errors, firsts)],
        "removed": runs(np.logical_or.reduceat(removed, firsts)).tolist(),
        "limit": limit,
        "frames_per_point": frames,
    }
