"""Describing each cell of the picture by a pretrained network's features."""

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Network
from oddframe.predictors.imaging import middle, size_within

RATE = 2  # pictures a second that the network is shown
CELL = 16  # pixels of the network's input
REFRESH_S = 15  # The whole picture is described this often, so older frames have no effect.
LEAST_CHANGE = 30  # pixels; a burnt-in clock changes fewer
# In cells: how far a change alters the features, and how much more the network needs to see.
REACH, CONTEXT = 2, 2

Area = tuple[slice, slice]  # rows and columns of cells


def unit(vectors: Array) -> Array:
    lengths = np.sqrt(np.vecdot(vectors, vectors))
    return vectors / np.maximum(lengths, 1e-6)[..., None]


def evenly_lit(grey: Picture) -> Picture:
    """Each pixel over the light around it, so that dusk, cloud and infrared look much alike."""
    level = grey.astype(np.float32) + 10  # or the noise of black areas would be blown up
    height, width = grey.shape
    light = cv2.resize(level, (width // 8, height // 8), interpolation=cv2.INTER_AREA)
    light = cv2.resize(cv2.GaussianBlur(light, (0, 0), 2), (width, height))
    return cv2.convertScaleAbs(level / light, alpha=115)


class Embedder:
    """Follows one recording, and runs the network only where and when the picture has changed."""

    def __init__(self, geometry: Geometry, side: int, network: Network) -> None:
        self._size, self._network = size_within(geometry, side, CELL), network
        self.shape = self._size[1] // CELL, self._size[0] // CELL
        # (rows, columns, length), of unit length. It is replaced and never edited.
        self.features: Array = np.empty(0)
        self.period: int | None = None  # of REFRESH_S
        # The picture that the features are of, and the last that was compared with it.
        self._described = self._compared = np.empty(0, np.uint8)

    def push(self, frame: Frame) -> Area | None:
        """The area whose features are new."""
        period, (rows, columns) = frame.second // REFRESH_S, self.shape
        if period == self.period and frame.picture is self._compared:
            return None
        self._compared = frame.picture
        area = self._changed(frame.grey) if period == self.period else np.s_[0:rows, 0:columns]
        self.period = period
        if area is None:
            return None
        seen = self._widened(area, CONTEXT)
        found = self.of(frame.grey, seen)
        if found.shape[:2] == self.shape:
            self.features, self._described = found, frame.grey
            return seen
        inner = tuple(
            slice(part.start - outer.start, part.stop - outer.start)
            for part, outer in zip(area, seen, strict=True)
        )
        self.features = self.features.copy()
        self.features[area] = found[inner]
        renewed = np.zeros(self.shape, np.uint8)
        renewed[area] = 1
        pixels = cv2.resize(renewed, frame.grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
        self._described = np.where(pixels, frame.grey, self._described)
        return area

    def of(self, grey: Picture, area: Area | None = None) -> Array:
        """The features of any picture of the camera, or of a part of it."""
        picture = evenly_lit(cv2.resize(grey, self._size))
        if area:
            picture = picture[tuple(slice(CELL * part.start, CELL * part.stop) for part in area)]
        # The root keeps a few strong responses from deciding everything.
        return unit(np.sqrt(self._network(np.ascontiguousarray(picture)[None, None])[0][0]))

    def _changed(self, grey: Picture) -> Area | None:
        change = cv2.blur(cv2.absdiff(grey, self._described), (3, 3))
        changed = (change > 8 + 2 * middle(change)).view(np.uint8)
        if cv2.countNonZero(changed) < LEAST_CHANGE:
            return None
        x, y, width, height = cv2.boundingRect(changed)
        down, across = np.divide(self.shape, grey.shape)
        rows = slice(int(y * down), int((y + height - 1) * down) + 1)
        columns = slice(int(x * across), int((x + width - 1) * across) + 1)
        return self._widened((rows, columns), REACH)

    def _widened(self, area: Area, cells: int) -> Area:
        rows, columns = (
            slice(max(0, part.start - cells), min(limit, part.stop + cells))
            for part, limit in zip(area, self.shape, strict=True)
        )
        return rows, columns
