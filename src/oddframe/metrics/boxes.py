"""Boxes as rows of x, y, width and height, and tracks of them made from masks."""

import cv2
import numpy as np

from oddframe.arrays import Array
from oddframe.metrics.truth import TRACKED


def boxes_of(records: Array) -> Array:
    """The (n, 4) boxes of an array with the fields x, y, width and height."""
    return np.column_stack([records[name] for name in ("x", "y", "width", "height")]).astype(float)


def iou(some: Array, others: Array) -> Array:
    """Intersection over union, with a row for each of `some` and a column for each of `others`."""
    shared = intersection(some, others)
    union = some[:, 2:].prod(axis=-1)[:, None] + others[:, 2:].prod(axis=-1) - shared
    return shared / np.maximum(union, np.finfo(float).tiny)


def intersection(some: Array, others: Array) -> Array:
    """The areas that boxes share, laid out likewise."""
    a, b = some[:, None], others[None]
    low = np.maximum(a[..., :2], b[..., :2])
    high = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
    return np.maximum(high - low, 0).prod(axis=-1)


class TrackLinker:
    """Takes masks in order. A connected region continues the track that it overlaps most."""

    def __init__(self, width: int, height: int) -> None:
        self._size = np.array([width, height, width, height])
        self._rows: list[tuple[float, ...]] = []
        self._boxes: Array = np.empty((0, 4))
        self._tracks: list[int] = []
        self._count = 0

    def push(self, frame: int, mask: Array) -> None:
        boxes = _connected_boxes(mask) * self._size / np.tile(mask.shape[::-1], 2)
        overlap = iou(boxes, self._boxes)
        tracks = {}
        while overlap.any():
            now, before = np.unravel_index(overlap.argmax(), overlap.shape)
            tracks[int(now)] = self._tracks[before]
            overlap[now, :] = overlap[:, before] = 0
        for index, box in enumerate(boxes):
            if index not in tracks:
                tracks[index] = self._count
                self._count += 1
            self._rows.append((tracks[index], frame, *box))
        self._boxes, self._tracks = boxes, [tracks[index] for index in range(len(boxes))]

    def tracks(self) -> Array:
        """Rows of TRACKED, in pixels of the size given, whatever the size of the masks."""
        return np.array(self._rows, TRACKED)


def _connected_boxes(mask: Array) -> Array:
    pixels = np.ascontiguousarray(mask, bool).view(np.uint8)
    x, y, width, height = cv2.boundingRect(pixels)
    if not width:
        return np.empty((0, 4))
    stats = cv2.connectedComponentsWithStats(pixels[y : y + height, x : x + width])[2]
    return np.add(stats[1:, :4], [x, y, 0, 0], dtype=float)
