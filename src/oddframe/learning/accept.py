"""Making a model take marked events as normal, at once and without training."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.marks import Marks, Spotter
from oddframe.detection.observer import Observation, pooled
from oddframe.footage.frame import Frame
from oddframe.model.trained import Trained

MOST_SIGHTINGS = 150  # of one event
_EDGE_S = 1.0  # a thing is nearly strange for a moment before and after its event
_OUT_OF_REACH = 1e4  # above any channel's value


def sightings_in(model: Trained, frames: Iterable[Frame], start: float, end: float) -> Array:
    """What is strange between two of the frames' seconds, one sighting to a row.

    The frames should begin half a minute earlier, so that what stays is seen to arrive.
    """
    predictors = model.predictors
    spotter = Spotter(predictors.geometry, predictors.preset.channels, model.calibration)
    found: list[Array] = []

    def spot(steadied: Frame | None, recent: Sequence[Observation]) -> None:
        for observation, sighting, _ in spotter.push(steadied, recent):
            if start - _EDGE_S <= observation.seconds <= end + _EDGE_S:
                found.append(sighting)

    observer = predictors.observer()
    observer.revise = spot
    for frame in frames:
        observer.push(frame)
    return np.array(found[:: 1 + len(found) // MOST_SIGHTINGS], np.float32)


def with_marks(model: Trained, normal: Sequence[Array], unusual: Sequence[Array]) -> Trained:
    """A copy that has just these events' sightings; leaving an event out undoes its mark."""
    rows = [np.array([row for event in events for row in event]) for events in (normal, unusual)]
    return replace(model, marks=Marks((rows[0], rows[1])))


def ignoring(model: Trained, watched: Flags) -> Trained:
    """A copy that finds nothing strange outside `watched`, which is at the model's size.

    Blanking the area, as learning does, would itself look strange to a model that saw it.
    """
    newly = model.predictors.view.watched & ~watched
    if not newly.any():
        return model
    offsets = model.calibration.offsets
    cells = pooled(newly.astype(np.float32), offsets.shape[:0:-1])
    # A thing's strangeness spreads a little beyond the thing.
    cells = cv2.dilate(cells, np.ones((3, 3))) > 0
    offsets = np.where(cells, np.float32(_OUT_OF_REACH), offsets)
    return replace(model, calibration=replace(model.calibration, offsets=offsets))
