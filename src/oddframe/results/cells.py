"""Where a track has been, as the 64 bits of a grid, so that a search can pass over most tracks."""

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.polygons import Polygon

_SIDE = 8
_ROWS = np.uint64(0x0101010101010101)
_ALL = np.uint64(2**64 - 1)


def cells_visited(boxes: Array, counts: Array) -> Array:
    """For tracks whose boxes follow each other. The way from each box to the next counts too."""
    stops = counts.cumsum()
    following = np.arange(1, len(boxes) + 1)
    following[stops - 1] -= 1
    first, last = boxes[:, 1:3], boxes[:, 1:3] + boxes[:, 3:5]
    ends = np.minimum(first, first[following]), np.maximum(last, last[following])
    (left, top), (right, bottom) = (
        np.clip(end * _SIDE, 0, _SIDE - 1).astype(np.uint64).T for end in ends
    )
    columns = (2 << right) - (1 << left)
    rows = (_ALL >> _SIDE * (_SIDE - 1 - bottom)) & (_ALL << _SIDE * top)
    return np.bitwise_or.reduceat(columns * _ROWS & rows, stops - counts).view(np.int64)


def cells_under(area: Polygon) -> int:
    """Signed, as SQLite's integers are."""
    bits = np.packbits(area.mask(_SIDE, _SIDE), bitorder="little")
    return int.from_bytes(bits.tobytes(), "little", signed=True)
