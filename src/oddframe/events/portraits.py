"""Giving each track a thumbnail and an appearance, from the photos that were taken of it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.readings import Readings
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import iou

if TYPE_CHECKING:
    from oddframe.events.linking import Thing


class Portrait:
    def __init__(self) -> None:
        self.thumbnail = b""
        self._best = self._weight = 0.0
        self._sum: Array | float = 0.0

    @property
    def appearance(self) -> bytes:
        """The mean of its photos'. Empty if it has none."""
        if not self._weight:
            return b""
        return np.round(self._sum / self._weight).astype(np.int8).tobytes()

    def add(self, photo: Photo, fit: float) -> None:
        """The largest photo that shows it whole and alone counts most."""
        margin = min(photo.x, photo.y, 1 - photo.x - photo.width, 1 - photo.y - photo.height)
        worth = (photo.width * photo.height) ** 0.5 * fit**2 * (1 if margin > 1e-3 else 0.5)
        self._sum += worth * np.frombuffer(photo.appearance, np.int8)
        self._weight += worth
        if worth > self._best:
            self.thumbnail, self._best = photo.jpeg, worth


def photos_in(readings: Readings) -> Iterator[tuple[int, Photo]]:
    """Those of things, each with its row."""
    photos = ((row, Photo(*fields)) for row, *fields in readings.photos.tolist())
    return ((row, photo) for row, photo in photos if photo.appearance)


def portray(photo: Photo, things: Sequence["Thing"], aspect: float) -> None:
    """Things that walk as one blob share its photo."""
    box = photo.x * aspect, photo.y, (photo.x + photo.width) * aspect, photo.y + photo.height
    for thing in things:
        if (fit := iou(box, thing.box)) > 0.5 or (fit and thing.group):
            thing.portrait.add(photo, fit)
