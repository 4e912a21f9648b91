"""Writing H.264 MP4 files that browsers play."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av

from oddframe.arrays import Picture
from oddframe.errors import FootageError

_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg converts RGB with this matrix; untagged, a browser would assume another


def write_video(path: Path, pictures: Iterable[Picture], fps: float) -> None:
    """RGB pictures at a steady rate, at a quality fit for analysing them again."""
    timed = ((index / fps, picture) for index, picture in enumerate(pictures))
    write_timed_video(path, timed, fps, crf=18)


def write_timed_video(
    path: Path, pictures: Iterable[tuple[float, Picture]], fps: float, *, crf: int
) -> None:
    """RGB pictures, each with the second at which it shows; `fps` is their usual rate.

    H.264 for browsers needs even sides, so an odd side is stretched by one pixel.
    """
    remaining = iter(pictures)
    first = next(remaining, None)
    if first is None:
        raise FootageError(f"There are no pictures to write to {path}; give at least one.")
    height, width = first[1].shape[:2]
    # "file:" keeps a colon in the name from being read as a protocol.
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "+faststart"}) as output:
        stream = output.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            # Without B-frames the file's length comes out right even at an uneven rate.
            options={"preset": "veryfast", "crf": str(crf), "bf": "0"},
        )
        stream.width, stream.height = width + width % 2, height + height % 2
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        stream.codec_context.colorspace = _BT601
        tick = -1
        for seconds, picture in chain([first], remaining):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            tick = max(tick + 1, round(seconds / _TICK))
            frame.pts, frame.time_base = tick, _TICK
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
