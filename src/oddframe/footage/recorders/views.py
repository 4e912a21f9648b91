"""Whether two groups of files show the same scene, where their names leave that open."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

import av
import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.errors import FootageError
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.frame_folder import FrameFolder
from oddframe.footage.decoding.source import Spans
from oddframe.footage.decoding.video import VideoFile
from oddframe.footage.frame import Geometry
from oddframe.footage.recorders.walking import Found

# The correlation of outlines, at the best of the shifts that a nudge could have made. Different
# cameras reach 0.13, and a room at noon and under infrared falls to 0.18.
ALIKE = 0.16

_GLIMPSE = Geometry(96, 64, 1)
_MARGIN = 8  # for the shifts; it also leaves out burnt-in clocks, which all cameras share
_FILES = 5
_LEAST_OUTLINED = 0.3  # of the picture. With less, as in the dark, it could be any scene.


def same_view(these: Sequence[Found], those: Sequence[Found]) -> bool | None:
    """None where either has no picture that shows enough. One likeness is enough for a yes."""
    verdict = None
    for share in 0.0, 0.5:  # What set off a recording may fill its first picture.
        ours, theirs = _outlines(these, share), _outlines(those, share)
        if any(likeness(one, other) >= ALIKE for one in ours for other in theirs):
            return True
        if ours and theirs:
            verdict = False
    return verdict


def likeness(one: Array, other: Array) -> float:
    middle = other[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    return float(cv2.matchTemplate(one, middle, cv2.TM_CCOEFF_NORMED).max())


def _outlines(files: Sequence[Found], share: float) -> list[Array]:
    places = np.unique(np.linspace(0, len(files) - 1, _FILES).round().astype(int))
    outlines = []
    for each in (files[place] for place in places):
        with suppress(OSError, FootageError, av.FFmpegError):
            written = each.path.stat().st_mtime
            outlines.append(_outline(each.real, written, each.path, each.init, share))
    return [outline for outline in outlines if outline is not None]


@lru_cache(maxsize=512)
def _outline(
    real: str, written: float, path: Path, init: Path | None, share: float
) -> Array | None:
    """At a share of the file's length. `real` and `written` tell files apart in the cache."""
    source = FrameFolder(path, None) if path.is_dir() else VideoFile(path, None, 1, init)
    spans = Spans([(share * min(source.probe.duration_s or 0.0, 60), np.inf)])
    with closing(source.read(spans, _GLIMPSE, Coverage(), 0.0)) as shown:
        picture = next((one.picture for one in shown if one.picture is not None), None)
    return None if picture is None else outline_of(picture)


def outline_of(picture: Picture) -> Array | None:
    """The directions of fine edges. Light changes their strength, and infrared even their sign."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    soft = cv2.GaussianBlur(grey, (0, 0), 0.6) / 8
    across, down = cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)
    energy = across**2 + down**2
    around = np.sqrt(np.abs(cv2.blur(energy, (9, 9))))
    if (around > 1.5).mean() < _LEAST_OUTLINED:
        return None
    directions = np.dstack([across**2 - down**2, 2 * across * down])
    directions /= (np.sqrt(energy + 1e-3) * (around + 1))[..., None]
    # Horizons and kerbs run the same way in many scenes.
    return directions - cv2.GaussianBlur(directions, (0, 0), 2)
