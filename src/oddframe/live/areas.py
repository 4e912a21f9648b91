"""A live camera's zones and ignored areas, from its config and from what was drawn on its page."""

from functools import lru_cache

import numpy as np

from oddframe.arrays import Flags
from oddframe.detection.polygons import Polygon
from oddframe.events.zones import Zone
from oddframe.learning.view import LEAST_WATCHED
from oddframe.live.config import Config
from oddframe.live.store.records import Area, CameraSettings
from oddframe.model.trained import Trained

_SIZE = 128, 72  # of the picture, while no model says


def zones_of(config: Config, camera: str, settings: CameraSettings) -> dict[str, Zone]:
    return settings.zones | config.zones_of(camera)


def watched(settings: CameraSettings, model: Trained | None) -> Flags:
    """The part of the picture that is ignored neither on the page nor by the model."""
    if model is None:
        return _outside(settings.ignored, *_SIZE)
    own = model.predictors.view.watched
    return own & _outside(settings.ignored, *own.shape[::-1])


def all_ignored(settings: CameraSettings, model: Trained | None) -> bool:
    return bool(watched(settings, model).mean() < LEAST_WATCHED)


@lru_cache(maxsize=128)  # Every open page asks each second.
def _outside(ignored: tuple[Area, ...], width: int, height: int) -> Flags:
    flags = np.ones((height, width), bool)
    for area in ignored:
        flags &= ~Polygon.parse(area).mask(width, height)
    return flags
