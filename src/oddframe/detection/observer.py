"""Running the predictors over frames, and laying their evidence on one grid."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture
from oddframe.detection.view import RECOGNISED, Steadier, View
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel, Evidence, Predictor
from oddframe.predictors.imaging import ones, resized, size_within
from oddframe.predictors.photographer import described
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import Sighting

LOOK_AHEAD_S = 0.5
# A person who fills the picture for less than this has not moved the camera.
LOST_AFTER_S = 3.0


def grid_size(geometry: Geometry) -> tuple[int, int]:
    return size_within(geometry, 32, 2)


@dataclass
class Observation:
    """All the evidence about one frame, before calibration."""

    index: int
    seconds: float
    values: dict[str, float]
    maps: dict[str, Map] = field(default_factory=dict)  # by channel, on the grid
    expected: Picture | None = None
    error: Map | None = None
    sightings: tuple[Sighting, ...] = ()
    steadying: Array | None = None  # as `Steadier.matrix`
    photos: tuple[Photo, ...] = ()


class Observer:
    def __init__(
        self,
        geometry: Geometry,
        view: View,
        steady: bool,
        predictors: Sequence[Predictor],
        channels: Sequence[Channel],
    ) -> None:
        self._steadier = Steadier(geometry, view, steady)
        self._predictors = predictors
        self._size = grid_size(geometry)
        watched = resized(view.watched.astype(np.float32), self._size) > 0.5
        self._watched = None if watched.all() else watched
        self._need_view = [channel.name for channel in channels if channel.needs_view]
        self._recent: deque[Observation] = deque(maxlen=4)
        self._laid: list[tuple[Evidence | None, dict[str, Map]]] = [(None, {})] * len(predictors)
        self._lost_since = math.inf
        # Is given each steadied frame and the latest observations, whose maps it may replace.
        self.revise: Callable[[Frame | None, Sequence[Observation]], None] | None = None

    def push(self, frame: Frame) -> Observation:
        """A predictor that lags fills in its part of the result on a later push."""
        steadied = self._steadier.push(frame)
        observation = Observation(frame.index, frame.seconds, dict(self._steadier.values))
        observation.steadying = self._steadier.matrix
        self._recent.append(observation)
        for number, predictor in enumerate(self._predictors):
            last, maps = self._laid[number]
            evidence = last if steadied is None else predictor.push(steadied)
            if evidence is not last:
                given = evidence.maps if evidence else {}
                before = last.maps if last else {}
                maps = {
                    name: maps[name] if values is before.get(name) else self._on_grid(values)
                    for name, values in given.items()
                }
                self._laid[number] = evidence, maps
            if evidence is not None and evidence.lag < len(self._recent):
                about = self._recent[-1 - evidence.lag]
                about.maps |= maps
                about.values |= evidence.values
                if evidence.expected is not None:
                    about.expected = evidence.expected
                if evidence.error is not None:
                    about.error = evidence.error
                if evidence is not last:
                    about.sightings += evidence.sightings
                    about.photos += evidence.photos
        for evidence, _ in self._laid if observation.photos else ():
            if evidence and evidence.features:
                observation.photos = described(observation.photos, evidence.features())
        if self._view_is_lost(observation):
            for name in self._need_view:
                observation.maps.pop(name, None)
        if self.revise:
            self.revise(steadied, self._recent)
        return observation

    def _view_is_lost(self, observation: Observation) -> bool:
        if observation.values["view.match"] >= RECOGNISED:
            self._lost_since = math.inf
        else:
            from_the_start = len(self._recent) == 1
            self._lost_since = min(
                self._lost_since, -math.inf if from_the_start else observation.seconds
            )
        return observation.seconds - self._lost_since > LOST_AFTER_S

    def _on_grid(self, values: Map) -> Map:
        laid = pooled(np.asarray(values, np.float32), self._size)
        return laid if self._watched is None else laid * self._watched


def stacked(maps: Sequence[Map | None], shape: tuple[int, ...]) -> Array:
    """(channels, rows, columns), with NaN for a channel that has no evidence."""
    stack = np.empty((len(maps), *shape), np.float32)
    for channel, values in enumerate(maps):
        stack[channel] = np.nan if values is None else values
    return stack


def pooled(values: Map, size: tuple[int, int]) -> Array:
    """Shrunk to `size`, keeping the peaks."""
    rows, columns = values.shape
    reach = ones(math.ceil(rows / size[1]), math.ceil(columns / size[0]))
    peaks = cv2.dilate(values, reach, anchor=(0, 0))
    return cv2.resize(peaks, size, interpolation=cv2.INTER_NEAREST)
