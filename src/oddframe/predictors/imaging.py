"""Picture operations that several predictors share."""

from collections.abc import Mapping
from functools import cache

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture
from oddframe.footage.frame import Geometry
from oddframe.predictors.sightings import Edges


def size_within(geometry: Geometry, side: int, multiple: int = 1) -> tuple[int, int]:
    """(width, height) of the picture's shape whose longer side is `side`, in whole multiples.

    A panorama's is longer, so that things in it are as large as in any other picture.
    """
    scale = side * geometry.elongation / max(geometry.width, geometry.height) / multiple
    return (
        max(1, round(geometry.width * scale)) * multiple,
        max(1, round(geometry.height * scale)) * multiple,
    )


def resized(array: Array, size: tuple[int, int]) -> Array:
    if array.shape[1::-1] == size:
        return array
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA)


@cache
def ones(rows: int, columns: int) -> Picture:
    """A kernel for dilating and the like. It is shared, so it must not be changed."""
    return np.ones((rows, columns), np.uint8)


def painted(geometry: Geometry, values: Mapping[Edges, float]) -> Map:
    """A map with each value in its box of fractions. Without any, it is always the same object."""
    canvas = _blank(geometry).copy() if values else _blank(geometry)
    rows, columns = canvas.shape
    for (left, top, right, bottom), value in values.items():
        inside = canvas[
            int(top * rows) : int(bottom * rows) + 1, int(left * columns) : int(right * columns) + 1
        ]
        np.maximum(inside, value, out=inside)
    return canvas


@cache
def _blank(geometry: Geometry) -> Map:
    return np.zeros(size_within(geometry, 64, 2)[::-1], np.float32)


def blurred(array: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(array, (0, 0), sigma)


def texture(grey: Picture) -> Map:
    """Local detail over local contrast: nearly the same in any light, and about -2 to 2."""
    level = grey.astype(np.float32)
    light = blurred(level, 1.5)
    detail = level - light
    # A flat wall stays flat instead of having its noise blown up. The constant is for the dark.
    least_contrast = 0.03 * light + 2
    return detail / np.sqrt(cv2.blur(detail * detail, (9, 9)) + least_contrast * least_contrast)


def to_network(picture: Picture) -> Array:
    """(1, 3, H, W) in [-1, 1]."""
    return cv2.dnn.blobFromImage(picture, 1 / 127.5, mean=(127.5, 127.5, 127.5))


def to_jpeg(picture: Picture) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, 82, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    return cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def from_jpeg(jpeg: bytes) -> Picture | None:
    """None if it is damaged."""
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    return None if bgr is None else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def psnr(squared_error: float) -> float:
    """For pictures in [0, 1]. The floor keeps a perfect prediction finite."""
    return float(-10 * np.log10(max(squared_error, 1e-10)))


def rarity(share: Array, common: float, rare: float) -> Array:
    """From 0 at a `common` share to 1 at a `rare` one, on a log scale."""
    return np.clip(np.log(common / share) / np.log(common / rare), 0, 1).astype(np.float32)


def middle(array: Array) -> float:
    """A quick median, from a share of the values."""
    # NumPy selects among floats with vector instructions, and among bytes without.
    values = array.ravel()[:: max(1, array.size // 512) | 1].astype(np.float32)
    values.partition(len(values) // 2)
    return float(values[len(values) // 2])
