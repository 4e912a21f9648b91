"""The pixel-level criterion of Mahadevan et al.: the threshold at which each frame is flagged."""

from collections.abc import Iterator

import cv2
import numpy as np

from oddframe.arrays import Array, Map
from oddframe.metrics.boxes import boxes_of
from oddframe.metrics.regions import grouped, level_for_share
from oddframe.metrics.truth import LabelledClip

COVER_PERCENT = 40


def level_in_map(strangeness: Map, mask: Array) -> float:
    """Where a normal frame becomes a false alarm, or an abnormal one a hit."""
    values = np.asarray(strangeness, np.float32)
    values = np.where(np.isnan(values), -np.inf, values)
    if not mask.any():
        return float(values.max())
    spread = cv2.resize(values, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return level_for_share(spread[mask], COVER_PERCENT)


def level_in_regions(regions: Array, mask: Array) -> float:
    """The same for scored regions, painted as boxes. Pixels outside them are flagged last."""
    if not len(regions):
        return -np.inf
    if not mask.any():
        return float(regions["score"].max())
    painted = np.full(mask.shape, -np.inf, np.float32)
    ranked = regions[np.argsort(regions["score"])]
    boxes = boxes_of(ranked) * np.tile(mask.shape[::-1], 2)
    for box, score in zip(boxes, ranked["score"], strict=True):
        painted[_pixels(box)] = score
    return level_for_share(painted[mask], COVER_PERCENT)


def painted_tracks(clip: LabelledClip, tracks: Array) -> Iterator[Array]:
    """Masks for a clip that has only tracks: their boxes, filled."""
    empty = np.zeros((clip.clip.coverage.height, clip.clip.coverage.width), bool)
    boxes, in_frame = boxes_of(tracks), grouped(tracks["frame"])
    for frame in clip.truth.frames:
        mask = empty.copy() if frame in in_frame else empty
        for index in in_frame.get(frame, ()):
            mask[_pixels(boxes[index])] = True
        yield mask


def _pixels(box: Array) -> tuple[slice, slice]:
    x, y, width, height = box
    left, top, right, bottom = (max(round(edge), 0) for edge in (x, y, x + width, y + height))
    return slice(top, bottom), slice(left, right)
