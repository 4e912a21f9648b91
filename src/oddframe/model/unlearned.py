"""Following things with nothing learned, since zones need tracks whatever the model."""

from dataclasses import replace

import numpy as np

from oddframe.detection.calibration import Calibration
from oddframe.detection.ensemble import grid_size
from oddframe.detection.held_out import HeldOut
from oddframe.detection.view import View, thumbnail
from oddframe.footage.frame import Frame, Geometry
from oddframe.model.preset import Preset
from oddframe.model.trained import Predictors, Trained
from oddframe.predictors.base import Fitted
from oddframe.predictors.imaging import texture
from oddframe.predictors.tracks import TrackSettings


def with_tracks(model: Trained) -> Trained:
    """The model itself, if its preset has them."""
    own = model.predictors
    if any(isinstance(predictor, TrackSettings) for predictor in own.preset.predictors):
        return model
    preset = own.preset.model_copy(update={"predictors": (*own.preset.predictors, TrackSettings())})
    return replace(model, predictors=replace(own, preset=preset, fitted=(*own.fitted, Fitted())))


def stand_in(first: Frame, rate: float) -> Trained:
    """For a camera that has no model yet. It has tracks, and its score is always 0."""
    height, width = first.grey.shape
    geometry = Geometry(width, height, rate)
    view = View(texture(thumbnail(first.grey, geometry))[None], np.ones((height, width), bool))
    preset = Preset.model_construct(name="stand-in", predictors=(TrackSettings(),))
    # A scale needs a channel. No predictor gives this one any evidence.
    names, grid, one = ("nothing",), grid_size(geometry), np.ones(1, np.float32)
    camera = {"detail": 0.0, "sharpness": 0.0, "stopped_share": 1.0}
    offsets, none = np.zeros((1, *grid[::-1]), np.float32), np.empty(0)
    return Trained(
        Predictors(preset, geometry, view, (Fitted(),)),
        Calibration(names, offsets, 0 * one, one, one, 1.0, camera),
        HeldOut(names, none, none, none, none, none),
    )
