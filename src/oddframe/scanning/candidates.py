"""Where the boxes of objects come from: the error maps, a MOT file, or a pretrained detector."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.detection.regions import strongest_regions
from oddframe.errors import TableError, UsageError
from oddframe.metrics.boxes import intersection
from oddframe.predictors.kinds import Detection
from oddframe.predictors.multichannel import over_patches
from oddframe.results.mot import read_mot
from oddframe.results.scan import ScannedClip
from oddframe.scanning.sights import Sight

# It gives rows of x, y, width and height, in fractions of the picture.
Candidates = Callable[[Sight], Array]
Detect = Callable[[Picture], Sequence[Detection]]

LEAST_ERROR = 0.004  # a grey level; anything less is no object
_MOT_ENDINGS = (".txt", ".csv", "/det/det.txt")


def from_errors(sight: Sight) -> Array:
    """The patches whose error stands out."""
    error = over_patches(sight.error)
    regions = strongest_regions(error / error.max()) if error.max() > LEAST_ERROR else ()
    return np.reshape([(r.x, r.y, r.width, r.height) for r in regions], (-1, 4))


class FromFiles:
    """One MOT file for one clip, or a folder with a file named after each clip."""

    def __init__(self, path: Path, clips: Sequence[str]) -> None:
        if path.is_file() and len(clips) > 1:
            raise UsageError(
                f"{path} holds the boxes of one clip and there are {len(clips)}; "
                f"give a folder with a file for each, such as {clips[0]}.txt."
            )
        self._files = {clip: _file_of(clip, path) if path.is_dir() else path for clip in clips}
        self._read = lru_cache(maxsize=1)(read_mot)
        for file in self._files.values():  # A fault shows now, not after the scan.
            self._read(file)

    def __call__(self, sight: Sight) -> Array:
        boxes = self._read(self._files[sight.clip.name]).get(sight.frame, [])
        coverage = sight.clip.coverage
        return np.reshape(boxes, (-1, 4)) / np.tile([coverage.width, coverage.height], 2)


def _file_of(clip: str, folder: Path) -> Path:
    files = [file for ending in _MOT_ENDINGS if (file := folder / f"{clip}{ending}").is_file()]
    if not files:
        raise TableError(f"{folder} has no boxes for the clip {clip}; add {clip}.txt to it.")
    if len(files) > 1:
        raise TableError(f"Both {files[0]} and {files[1]} hold boxes for {clip}; keep one.")
    return files[0]


class FromDetector:
    """A detector is slow, so its boxes hold for `every` analysed frames."""

    def __init__(self, detect: Detect, every: int) -> None:
        self._detect, self._every = detect, every
        self._clip: ScannedClip | None = None
        self._row = 0
        self._boxes: Array = np.empty((0, 4))

    def __call__(self, sight: Sight) -> Array:
        if sight.clip is not self._clip or not 0 <= sight.row - self._row < self._every:
            found = np.reshape([one[:4] for one in self._detect(sight.picture())], (-1, 4))
            self._boxes = _outermost(inside(found))
            self._clip, self._row = sight.clip, sight.row
        return self._boxes


def _outermost(boxes: Array) -> Array:
    """A bag or a phone counts as part of its bearer, or small boxes would take every place."""
    areas = boxes[:, 2:].prod(axis=1)[:, None]
    return boxes[~((intersection(boxes, boxes) > areas / 2) & (areas < areas.T)).any(axis=1)]


def inside(boxes: Array) -> Array:
    """Cut to the picture, and without those that lie outside it."""
    low, high = np.clip(boxes[:, :2], 0, 1), np.clip(boxes[:, :2] + boxes[:, 2:], 0, 1)
    return np.hstack([low, high - low])[(high > low).all(axis=1)]


def part_of(array: Array, box: Array) -> Array:
    """Every pixel that a box inside the picture touches."""
    size = np.array(array.shape[1::-1])
    left, top = np.minimum(box[:2] * size + 1e-6, size - 1).astype(int)
    right, bottom = np.ceil((box[:2] + box[2:]) * size - 1e-6).astype(int)
    return array[top : max(bottom, top + 1), left : max(right, left + 1)]
