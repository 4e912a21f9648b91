"""UMN's crowd video: three scenes and eleven clips in one file, with no labels of its own."""

from itertools import pairwise
from pathlib import Path

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files, folders
from oddframe.research.datasets.scene import LabelledPart, Part, Scene

LAYOUT = f"Crowd-Activity-All.avi, or {folders.LAYOUT}"

_FRAMES = 7739
# For each scene, the frames to learn from, and where its clips are cut (counted from 0).
_SCENES = {
    "lawn": (400, (0, 625, 1453)),
    "indoor": (300, (1453, 2002, 2686, 3455, 4034, 4929, 5596)),
    "plaza": (400, (5596, 6254, 6931, _FRAMES)),
}
# Counted from 1, as the labelling was published.
_ABNORMAL = (
    (525, 614), (1330, 1439),
    (1806, 1985), (2605, 2684), (3219, 3428), (3938, 4017), (4807, 4928), (5422, 5595),
    (6194, 6234), (6883, 6912), (7700, 7739),
)  # fmt: skip
# The top 32 of 240 rows show a caption during abnormal frames.
_CAPTION = (0.0, 0.0, 1.0, 32 / 240)
_LABELS = "a public labelling of UMN (first event at frames 525-614)"
_NOTE = "UMN has no official labels or split, and publications differ in both."


def locate(folder: Path) -> list[Path]:
    return files.look_for(folder, "Crowd-Activity-All.[aA][vV][iI]")


def read(folder: Path) -> list[Scene]:
    videos = locate(folder)
    return _scenes(videos[0]) if videos else folders.read(folder)


def _scenes(video: Path) -> list[Scene]:
    count = files.count_frames(Clip(video.stem, video))
    if count != _FRAMES:
        raise FootageError(
            f"{video} has {count:,} frames but UMN's labels are for {_FRAMES:,}; "
            "download the original file."
        )
    flags = files.flags_of(_ABNORMAL, _FRAMES)
    scenes = []
    for name, (normal, (start, *ends)) in _SCENES.items():
        training = Part(Clip(f"{name}-normal", video), range(start, start + normal), _CAPTION)
        segments = pairwise([start + normal, *ends])
        tests = tuple(
            LabelledPart(
                Clip(f"{name}{number}", video),
                range(first, stop),
                _CAPTION,
                truth=Truth(flags[first:stop], first_frame=first),
            )
            for number, (first, stop) in enumerate(segments, 1)
        )
        scenes.append(Scene(f"UMN {name}", _LABELS, True, (training,), tests, (_NOTE,)))
    return scenes
