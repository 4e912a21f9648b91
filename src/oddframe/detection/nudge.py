"""A camera that was nudged for good: slightly turned or zoomed, which no shift alone undoes."""

from collections import deque
from collections.abc import Callable

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture

IN_PLACE = 0.6  # a correlation with a reference view that needs no correcting
PLAINLY_BETTER = 0.15  # in correlation
LARGEST_NUDGE = 0.07  # of the longer side, at any corner; beyond it the camera has been moved
REMEMBERED_S = 10.0  # so that someone who blocks the view does not undo the correction
_LEAST_CORNERS = 8


class Nudge:
    """`matrix` maps the learned thumbnail onto the present one, and is None if it is in place."""

    def __init__(self, reference: Map, match: Callable[[Map], float]) -> None:
        self._reference, self._match = trackable(reference), match
        self._corners = cv2.goodFeaturesToTrack(self._reference, 80, 0.03, 4)
        self._recent: deque[tuple[float, Array]] = deque()
        self.matrix: Array | None = None

    def look(self, seen: Map, shifted_match: float, seconds: float) -> None:
        """Call it once a second, with the match that a shift alone gives."""
        matrix = self._fitted(seen) if shifted_match < IN_PLACE else None
        if (
            matrix is not None
            and self._match(undone(seen, matrix)) > shifted_match + PLAINLY_BETTER
        ):
            self._recent.append((seconds, matrix))
        while self._recent and (
            shifted_match >= IN_PLACE or self._recent[0][0] < seconds - REMEMBERED_S
        ):
            self._recent.popleft()
        self.matrix = np.median([one for _, one in self._recent], axis=0) if self._recent else None

    def _fitted(self, seen: Map) -> Array | None:
        if self._corners is None or len(self._corners) < _LEAST_CORNERS:
            return None
        found = cv2.calcOpticalFlowPyrLK(
            self._reference, trackable(seen), self._corners, None, winSize=(13, 13), maxLevel=2
        )[0]
        matrix, agreeing = cv2.estimateAffinePartial2D(
            self._corners, found, ransacReprojThreshold=0.4, maxIters=200
        )
        if matrix is None or agreeing.sum() < _LEAST_CORNERS:
            return None
        rows, columns = seen.shape
        corners = np.array([[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]])
        moved = np.hypot(*(matrix @ corners - corners[:2])).max()
        return matrix if moved <= LARGEST_NUDGE * max(seen.shape) else None


def undone(picture: Array, matrix: Array) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = picture.shape[1::-1]
    return cv2.warpAffine(picture, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def enlarged(matrix: Array, times: float) -> Array:
    """For a picture that is `times` the size, whose pixels' centres lie elsewhere."""
    turn, centre = matrix[:, :2], np.full(2, (times - 1) / 2)
    return np.column_stack([turn, times * matrix[:, 2] + centre - turn @ centre])


def trackable(seen: Map) -> Picture:
    return cv2.convertScaleAbs(np.maximum(seen, -2.5), alpha=50, beta=128)
