"""The detector for a caller's own frame loop."""

import numpy as np

from oddframe.arrays import Picture
from oddframe.detection.detector import Detector
from oddframe.detection.readings import Reading
from oddframe.errors import UsageError
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.timeline import Selector
from oddframe.predictors.imaging import resized


class Feed:
    """Takes every picture of a camera, and gives the detector those that a file's reader would."""

    def __init__(self, detector: Detector, geometry: Geometry, fps: float) -> None:
        self._detector, self._fps = detector, fps
        self._size = geometry.width, geometry.height
        self._selector = Selector(geometry.rate)
        self._pushed = 0
        self._origin = self._latest = 0.0

    def push(self, frame: Frame | Picture, seconds: float | None = None) -> list[Reading]:
        """`frame` is a uint8 RGB or grey picture of any size, or a Frame from `Model.frames`.

        Without `seconds`, pictures are taken to come at the rate of the footage learned from.
        """
        if isinstance(frame, Frame):
            return self._detector.push(frame)
        picture = np.atleast_3d(frame)
        if picture.dtype != np.uint8 or picture.ndim != 3 or picture.shape[2] not in (1, 3):
            raise UsageError(
                "A picture must be uint8 of shape (height, width, 3) or (height, width), "
                f"not {picture.dtype} of shape {np.shape(frame)}."
            )
        index = self._pushed
        now = index / self._fps if seconds is None else seconds
        if not index:
            self._origin = now
        elif not now >= self._latest:
            raise UsageError(f"Time went back from {self._latest} to {now}; start a new detector.")
        self._pushed, self._latest = index + 1, now
        if not self._selector.takes(now - self._origin):
            return []
        small = np.atleast_3d(resized(picture, self._size))
        # A copy, since the caller may use its buffer again.
        rgb = np.broadcast_to(small, (*small.shape[:2], 3)).copy()
        return self._detector.push(Frame(rgb, index, now - self._origin))

    def flush(self) -> list[Reading]:
        return self._detector.flush()
