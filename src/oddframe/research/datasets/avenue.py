"""CUHK Avenue, with the authors' masks as its labels."""

from functools import partial
from pathlib import Path

import numpy as np

from oddframe.arrays import Array
from oddframe.errors import TableError
from oddframe.extras import require
from oddframe.footage.clips import Clip
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files
from oddframe.research.datasets.scene import LabelledPart, Part, Scene

LAYOUT = "training_videos/, testing_videos/ and ground_truth_demo/testing_label_mask/"

_PUBLISHED = (16, 21, 15_324)
_LABELS = "the authors' masks (not avenue.mat)"


def locate(folder: Path) -> list[Path]:
    # The labels' archive has a folder of that name too, for its demonstration.
    found = files.look_for(folder, "testing_videos")
    return [path for path in found if path.parent.name != "ground_truth_demo"]


def read(folder: Path) -> list[Scene]:
    return [_scene(videos.parent) for videos in locate(folder)]


def _scene(root: Path) -> Scene:
    # The labels are a download of their own, unpacked in the set's folder or beside it.
    beside = root.resolve().parent / "ground_truth_demo" / "testing_label_mask"
    masks = next(iter(files.look_for(root, "testing_label_mask")), beside)
    if not masks.is_dir():
        raise TableError(
            f"{root} has no labels; download Avenue's ground_truth_demo and unpack it there."
        )
    training = tuple(Part(clip) for clip in files.clips_in(root / "training_videos"))
    tests = tuple(_test(clip, masks) for clip in files.clips_in(root / "testing_videos"))
    notes = files.shortfall(training, tests, _PUBLISHED)
    return Scene("Avenue", _LABELS, not notes, training, tests, notes)


def _test(clip: Clip, folder: Path) -> LabelledPart:
    path = folder / f"{clip.name.lstrip('0')}_label.mat"
    flags = np.array([mask.any() for mask in _masks(path)], bool)
    files.check_count(clip, files.count_frames(clip), path, len(flags))
    return LabelledPart(clip, truth=Truth(flags, partial(_masks, path)), label_files=(path,))


def _masks(path: Path) -> Array:
    require("research", "scipy")
    from scipy.io.matlab import MatReadError, loadmat

    with files.reading(path, "volLabel, a mask for each frame", MatReadError, NotImplementedError):
        masks = loadmat(path, variable_names=["volLabel"])["volLabel"]
        if masks.dtype != object:
            raise TypeError(masks.dtype)
        return masks.ravel()
