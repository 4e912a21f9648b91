"""A contact sheet of objects."""

from collections.abc import Sequence

import cv2
import numpy as np

from oddframe.arrays import Picture

TILE = 96
_COLUMNS = 14
_GAP = 3
_PAPER = 255


def tile(crop: Picture) -> Picture:
    """In its own shape, on a square."""
    scale = (TILE - 2 * _GAP) / max(crop.shape[:2])
    height, width = (max(1, round(side * scale)) for side in crop.shape[:2])
    filtering = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    square = np.full((TILE, TILE, 3), _PAPER, np.uint8)
    top, left = (TILE - height) // 2, (TILE - width) // 2
    square[top : top + height, left : left + width] = cv2.resize(
        crop, (width, height), interpolation=filtering
    )
    return square


def gallery(tiles: Sequence[Picture]) -> Picture:
    """In reading order."""
    columns = min(len(tiles), _COLUMNS)
    filled = [*tiles, *[np.full_like(tiles[0], _PAPER)] * (-len(tiles) % columns)]
    return np.vstack([np.hstack(filled[n : n + columns]) for n in range(0, len(filled), columns)])
