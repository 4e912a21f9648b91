"""Running the predictors over frames, and laying their evidence on one grid."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from oddframe.arrays import Array, Map
from oddframe.detection.view import Steadier, View
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Evidence, Predictor
from oddframe.predictors.imaging import ones, resized, size_within
from oddframe.predictors.photographer import described


def grid_size(geometry: Geometry) -> tuple[int, int]:
    return size_within(geometry, 32, 2)


class Seen(NamedTuple):
    """What one frame adds. It is plain data, so it can come from another process."""

    steadied: Frame | None  # None for a repeat, or what may be a glitch
    values: dict[str, float]
    steadying: Array | None  # as `Steadier.matrix`
    evidence: dict[int, Evidence | None]  # by position, of the predictors that have anything new


class Ensemble(Protocol):
    """A model's predictors, following one recording."""

    def push(self, frame: Frame) -> Seen: ...


class LocalEnsemble:
    def __init__(
        self, geometry: Geometry, view: View, steady: bool, predictors: Sequence[Predictor]
    ) -> None:
        self._steadier = Steadier(geometry, view, steady)
        self._predictors = predictors
        self._size = grid_size(geometry)
        watched = resized(view.watched.astype(np.float32), self._size) > 0.5
        self._watched = None if watched.all() else watched
        self._given: list[Evidence | None] = [None] * len(predictors)
        self._laid: list[dict[str, Map]] = [{}] * len(predictors)

    def push(self, frame: Frame) -> Seen:
        steadied, new = self._steadier.push(frame), []
        for number, predictor in enumerate(self._predictors) if steadied else ():
            assert steadied
            last, evidence = self._given[number], predictor.push(steadied)
            if evidence is not last:
                before, laid = last.maps if last else {}, self._laid[number]
                self._laid[number] = {
                    name: laid[name] if values is before.get(name) else self._on_grid(values)
                    for name, values in (evidence.maps if evidence else {}).items()
                }
                self._given[number] = evidence
                new.append(number)
        values, matrix = dict(self._steadier.values), self._steadier.matrix
        return Seen(steadied, values, matrix, {number: self._plain(number) for number in new})

    def _plain(self, number: int) -> Evidence | None:
        """On the grid, and with its photos described by any predictor's features."""
        if (evidence := self._given[number]) is None:
            return None
        photos = evidence.photos
        for other in self._given if photos else ():
            if other and other.features:
                photos = described(photos, other.features())
        return replace(evidence, maps=self._laid[number], photos=photos, features=None)

    def _on_grid(self, values: Map) -> Map:
        laid = pooled(np.asarray(values, np.float32), self._size)
        return laid if self._watched is None else laid * self._watched


def pooled(values: Map, size: tuple[int, int]) -> Array:
    """Shrunk to `size`, keeping the peaks."""
    rows, columns = values.shape
    reach = ones(math.ceil(rows / size[1]), math.ceil(columns / size[0]))
    peaks = cv2.dilate(values, reach, anchor=(0, 0))
    return cv2.resize(peaks, size, interpolation=cv2.INTER_NEAREST)
