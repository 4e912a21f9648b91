"""Writing H.264 MP4 files that browsers play."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.footage.writing.muxer import Muxer
from oddframe.footage.writing.remux import AacSound

_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg converts RGB with this matrix; untagged, a browser would assume another


class H264:
    """Takes RGB pictures, each with the second at which it shows; `fps` is their usual rate.

    H.264 for browsers needs even sides, so an odd side is stretched by one pixel.
    """

    def __init__(
        self, container: OutputContainer, size: tuple[int, int], fps: float, options: dict[str, str]
    ) -> None:
        self.stream = container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            # Without B-frames the file's length comes out right even at an uneven rate.
            options=options | {"bf": "0"},
        )
        self.stream.width, self.stream.height = (side + side % 2 for side in size)
        self.stream.pix_fmt = "yuv420p"
        self.stream.time_base = self.stream.codec_context.time_base = _TICK
        self.stream.codec_context.colorspace = _BT601
        self._tick = -1

    def encode(self, picture: Picture, seconds: float, key: bool = False) -> "list[av.Packet[Any]]":
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        self._tick = max(self._tick + 1, round(seconds / _TICK))
        frame.pts, frame.time_base = self._tick, _TICK
        if key:
            frame.pict_type = PictureType.I
        return self.stream.encode(frame)


class Encoder:
    """Writes an H264 stream to a file."""

    def __init__(
        self, path: Path, size: tuple[int, int], fps: float, *, crf: int, sound: bool = False
    ) -> None:
        self._output = Muxer(path, index_first=True)
        options = {"preset": "veryfast", "crf": str(crf)}
        self._video = H264(self._output.container, size, fps, options)
        self._sound = AacSound(self._output) if sound else None

    def add(self, picture: Picture, seconds: float) -> None:
        self._output.write(self._video.encode(picture, seconds))

    def add_sound(self, packet: "av.Packet[Any]", offset_s: float) -> None:
        """`offset_s` is added to the packet's own time."""
        if self._sound:
            self._sound.write(packet, offset_s)

    def close(self) -> None:
        with closing(self._output):
            if self._sound:
                self._sound.flush()
            self._output.write(self._video.stream.encode(None))


def write_video(path: Path, pictures: Iterable[Picture], fps: float) -> None:
    """RGB pictures at a steady rate, at a quality fit for analysing them again."""
    remaining = iter(pictures)
    first = next(remaining, None)
    if first is None:
        raise FootageError(f"There are no pictures to write to {path}; give at least one.")
    with closing(Encoder(path, (first.shape[1], first.shape[0]), fps, crf=18)) as encoder:
        for index, picture in enumerate(chain([first], remaining)):
            encoder.add(picture, index / fps)
