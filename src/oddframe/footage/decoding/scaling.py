"""From a decoded frame to an upright RGB picture at the model's size."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.footage.frame import Geometry, Original

MAX_SIDE = 8192
# FFmpeg counts the padding of its buffers.
DECODER_LIMIT = {"max_pixels": str((MAX_SIDE + 128) ** 2)}

STRETCHED = (
    "The pictures use a small part of their range, as raw thermal frames do, so their contrast "
    "was stretched."
)

_WHITE = 2**16 - 1
# Shares of the range. A picture that uses less is stretched in full, and one that uses more is not.
_NARROW, _WIDE = 1 / 16, 1 / 4
_LEAST_COUNTS = 64  # Stretched further, a flat picture would be all noise.


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise FootageError(
            f"{path} has pictures of {width} x {height}, over the limit of "
            f"{MAX_SIDE} x {MAX_SIDE}; export it at a smaller size."
        )


@dataclass(frozen=True)
class Orientation:
    """How to stand the stored picture upright: mirror it top to bottom, then turn it left."""

    mirrored: bool
    turns: int

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        tag = frame.side_data.get("DISPLAYMATRIX")
        if tag is None:
            return cls(mirrored=False, turns=0)
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist()
        return cls(mirrored=a * d < b * c, turns=round(frame.rotation / 90) % 4)

    def size(self, width: int, height: int) -> tuple[int, int]:
        return (height, width) if self.turns % 2 else (width, height)


class Scaler:
    def __init__(self, geometry: Geometry, orientation: Orientation) -> None:
        self._orientation = orientation
        self._size = orientation.size(geometry.width, geometry.height)
        self._reformatter = VideoReformatter()

    def original(self, frame: VideoFrame) -> Original:
        def scaled(width: int, height: int) -> Picture:
            return Scaler(Geometry(width, height, 1.0), self._orientation).picture(frame)

        return scaled

    def picture(self, frame: VideoFrame) -> Picture:
        width, height = self._size
        if window := _window(frame):
            frame = _stretched(frame, *window)
        # FFmpeg scales the two fields apart, which keeps the combing; averaging them removes it.
        fields = 2 if frame.interlaced_frame else 1
        picture: Picture = self._reformatter.reformat(
            frame, width, height * fields, "rgb24", interpolation=Interpolation.AREA, threads=1
        ).to_ndarray()
        if fields == 2:
            picture = cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)
        if self._orientation.mirrored:
            picture = picture[::-1]
        if self._orientation.turns:
            picture = np.rot90(picture, self._orientation.turns)
        return np.ascontiguousarray(picture)


def is_stretched(frame: VideoFrame) -> bool:
    return _window(frame) is not None


def _window(frame: VideoFrame) -> tuple[float, float] | None:
    """The counts that become black and white, for a deep picture that 8 bits would flatten.

    It follows from this frame alone, as a thermal camera's own gain does, so it is the same
    wherever reading begins.
    """
    components = frame.format.components
    if components[0].bits <= (8 if len(components) == 1 else 10):
        return None
    some = frame.reformat(64, 64, "gray16le", interpolation=Interpolation.POINT, threads=1)
    low, high = np.percentile(some.to_ndarray(), [1, 99]).tolist()
    share = float(np.interp((high - low) / _WHITE, [_NARROW, _WIDE], [1, 0]))
    if not share or high == low:
        return None
    margin = max((high - low) / 8, (_LEAST_COUNTS - high + low) / 2)
    return share * (low - margin), share * (high + margin) + (1 - share) * _WHITE


def _stretched(frame: VideoFrame, black: float, white: float) -> VideoFrame:
    counts = frame.reformat(format="gray16le", threads=1).to_ndarray().astype(np.float32)
    grey = cv2.convertScaleAbs(np.maximum(counts - black, 0), alpha=255 / (white - black))
    return VideoFrame.from_ndarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), "rgb24")
