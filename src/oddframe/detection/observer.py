"""Gathering the predictors' evidence about each frame."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oddframe.arrays import Array, Map, Picture
from oddframe.detection.ensemble import Ensemble
from oddframe.detection.view import RECOGNISED
from oddframe.footage.frame import Frame
from oddframe.predictors.base import Channel, Evidence
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import Sighting

LOOK_AHEAD_S = 0.5
# A person who fills the picture for less than this has not moved the camera.
LOST_AFTER_S = 3.0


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
    def __init__(self, ensemble: Ensemble, channels: Sequence[Channel]) -> None:
        self._ensemble = ensemble
        self._need_view = [channel.name for channel in channels if channel.needs_view]
        self._recent: deque[Observation] = deque(maxlen=4)
        self._evidence: dict[int, Evidence | None] = {}  # each predictor's latest
        self._lost_since = math.inf
        # Is given each steadied frame and the latest observations, whose maps it may replace.
        self.revise: Callable[[Frame | None, Sequence[Observation]], None] | None = None

    def push(self, frame: Frame) -> Observation:
        """A predictor that lags fills in its part of the result on a later push."""
        steadied, values, steadying, new = self._ensemble.push(frame)
        observation = Observation(frame.index, frame.seconds, values, steadying=steadying)
        self._recent.append(observation)
        self._evidence |= new
        for number, evidence in sorted(self._evidence.items()):
            if evidence is not None and evidence.lag < len(self._recent):
                about = self._recent[-1 - evidence.lag]
                about.maps |= evidence.maps
                about.values |= evidence.values
                if evidence.expected is not None:
                    about.expected = evidence.expected
                if evidence.error is not None:
                    about.error = evidence.error
                if number in new:
                    about.sightings += evidence.sightings
                    about.photos += evidence.photos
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


def stacked(maps: Sequence[Map | None], shape: tuple[int, ...]) -> Array:
    """(channels, rows, columns), with NaN for a channel that has no evidence."""
    stack = np.empty((len(maps), *shape), np.float32)
    for channel, values in enumerate(maps):
        stack[channel] = np.nan if values is None else values
    return stack
