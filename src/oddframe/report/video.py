"""Writing H.264 MP4 files that browsers play."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.footage.writing.muxer import Muxer
from oddframe.footage.writing.remux import AacSound

_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg converts RGB with this matrix; untagged, a browser would assume another


class Encoder:
    """Takes RGB pictures, each with the second at which it shows; `fps` is their usual rate.

    H.264 for browsers needs even sides, so an odd side is stretched by one pixel. `hurry` halves
    the work and nearly doubles the file.
    """

    def __init__(
        self,
        path: Path,
        size: tuple[int, int],
        fps: float,
        *,
        crf: int,
        sound: bool = False,
        hurry: bool = False,
    ) -> None:
        speed = {"preset": "ultrafast", "threads": "1"} if hurry else {"preset": "veryfast"}
        self._output = Muxer(path, index_first=True)
        self._stream = self._output.container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            # Without B-frames the file's length comes out right even at an uneven rate.
            options=speed | {"crf": str(crf), "bf": "0"},
        )
        self._stream.width, self._stream.height = (side + side % 2 for side in size)
        self._stream.pix_fmt = "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.colorspace = _BT601
        self._tick = -1
        self._sound = AacSound(self._output) if sound else None

    def add(self, picture: Picture, seconds: float) -> None:
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        self._tick = max(self._tick + 1, round(seconds / _TICK))
        frame.pts, frame.time_base = self._tick, _TICK
        self._output.write(self._stream.encode(frame))

    def add_sound(self, packet: "av.Packet[Any]", offset_s: float) -> None:
        """`offset_s` is added to the packet's own time."""
        if self._sound:
            self._sound.write(packet, offset_s)

    def close(self) -> None:
        with closing(self._output):
            if self._sound:
                self._sound.flush()
            self._output.write(self._stream.encode(None))


def write_video(path: Path, pictures: Iterable[Picture], fps: float) -> None:
    """RGB pictures at a steady rate, at a quality fit for analysing them again."""
    remaining = iter(pictures)
    first = next(remaining, None)
    if first is None:
        raise FootageError(f"There are no pictures to write to {path}; give at least one.")
    with closing(Encoder(path, (first.shape[1], first.shape[0]), fps, crf=18)) as encoder:
        for index, picture in enumerate(chain([first], remaining)):
            encoder.add(picture, index / fps)
