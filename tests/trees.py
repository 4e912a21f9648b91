"""Made-up trees of recordings, under `nvr` in the working directory."""

import io
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from oddframe.footage.clips import find_clips
from oddframe.footage.selection import Selection
from oddframe.progress import SILENT, Progress


class Told(list, Progress):
    def note(self, message):
        self.append(message)


def scene(number):
    """Blocks of random greys: each number's is another camera's view."""
    blocks = np.random.default_rng(number).integers(40, 216, (16, 24), np.uint8)
    turn = cv2.getRotationMatrix2D((72, 48), 37 * number, 1)
    large = cv2.resize(blocks, (144, 96), interpolation=cv2.INTER_NEAREST)
    return cv2.warpAffine(large, turn, (144, 96), borderMode=cv2.BORDER_REFLECT)


@cache
def _video(view, seconds, light, shift):
    picture = np.roll((scene(view) * light).astype(np.uint8), shift, axis=1)
    with av.open(data := io.BytesIO(), "w", "mp4") as output:
        stream = output.add_stream("libx264", 1, {"preset": "ultrafast", "threads": "1"})
        stream.width, stream.height = 144, 96
        for _ in range(seconds):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        output.mux(stream.encode())
    return data.getvalue()


def plant(*names, view=None, seconds=10, light=1.0, shift=0):
    """Videos of a view, or else empty files. Gives the last one's path."""
    for name in names:
        path = Path("nvr", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"" if view is None else _video(view, seconds, light, shift))
    return path


def find(path="nvr", progress=SILENT, as_one=False, **options):
    selection = Selection.parse(**{"timezone": "Europe/Berlin"} | options)
    return find_clips([path], selection, progress, as_one=as_one)
