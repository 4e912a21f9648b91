"""Writes pictures as video, in the forms that recorders produce."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

CLOCK = 90_000


def write_video(
    path,
    pictures,
    fps=10,
    *,
    times=None,
    codec="libx264",
    container=None,
    pixel_format="yuv420p",
    key_every=10,
    b_frames=2,
    options=None,
    container_options=None,
    prepare=None,
):
    """Encode RGB or grey uint8 pictures of even size, at `fps` or at the given `times`.

    `prepare(stream)` may set tags before anything is written.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    rate = Fraction(fps).limit_denominator(1001)
    with av.open(f"file:{path}", "w", container, container_options=container_options) as output:
        stream = output.add_stream(codec, rate, {**_QUALITY.get(codec, {}), **(options or {})})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.gop_size, encoder.max_b_frames = pixel_format, key_every, b_frames
        encoder.thread_count = 1
        encoder.time_base = 1 / rate if times is None else Fraction(1, CLOCK)
        for index, picture in enumerate(pictures):
            if index == 0:
                encoder.height, encoder.width = picture.shape[:2]
                if prepare:
                    prepare(stream)
            frame = av.VideoFrame.from_ndarray(_rgb(picture), "rgb24").reformat(
                format=pixel_format, dst_color_range=encoder.color_range or 1, threads=1
            )
            frame.pts = index if times is None else round(times[index] * CLOCK)
            frame.time_base = encoder.time_base
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def write_frames(folder, pictures, name="{}.png"):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, 1):
        file = folder / name.format(number)
        file.write_bytes(cv2.imencode(file.suffix, _rgb(picture)[..., ::-1])[1])
    return folder


_QUALITY = {
    "libx264": {"crf": "16", "preset": "veryfast", "sc_threshold": "0", "b_strategy": "0"},
    "libx265": {"crf": "16", "preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    **{codec: {"qmin": "2", "qmax": "2"} for codec in ("mpeg4", "mpeg2video", "mjpeg")},
}


def _rgb(picture):
    return np.ascontiguousarray(picture if picture.ndim == 3 else np.dstack([picture] * 3))
