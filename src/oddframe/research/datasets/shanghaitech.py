"""ShanghaiTech Campus: a scene for each camera that has test clips."""

from functools import partial
from pathlib import Path

import numpy as np

from oddframe.arrays import Array
from oddframe.footage.clips import Clip
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files
from oddframe.research.datasets.scene import LabelledPart, Part, Scene

LAYOUT = "training/videos/, testing/frames/ and testing/test_frame_mask/"

_PUBLISHED = (330, 107, 40_791)
_LABELS = "the authors' frame labels (test_frame_mask)"


def locate(folder: Path) -> list[Path]:
    return files.look_for(folder, "testing/test_frame_mask")


def read(folder: Path) -> list[Scene]:
    return [scene for labels in locate(folder) for scene in _scenes(labels.parent.parent)]


def _scenes(root: Path) -> list[Scene]:
    training = [Part(clip) for clip in files.clips_in(root / "training" / "videos")]
    tests = [_test(clip, root) for clip in files.clips_in(root / "testing" / "frames")]
    notes = files.shortfall(training, tests, _PUBLISHED)
    return [
        Scene(
            name=f"ShanghaiTech {camera}",
            labels=_LABELS,
            complete=not notes,
            training=tuple(part for part in training if _camera(part) == camera),
            tests=tuple(part for part in tests if _camera(part) == camera),
            notes=notes,
        )
        for camera in sorted({_camera(part) for part in tests})
    ]


def _camera(part: Part) -> str:
    return part.clip.name.partition("_")[0]


def _test(clip: Clip, root: Path) -> LabelledPart:
    frames = files.count_frames(clip)
    labels = root / "testing" / "test_frame_mask" / f"{clip.name}.npy"
    with files.reading(labels, "a 0 or 1 for each frame"):
        flags = np.load(labels).ravel() > 0
    files.check_count(clip, frames, labels, len(flags))

    masks = root / "testing" / "test_pixel_mask" / f"{clip.name}.npy"
    tracks = root / "annotations" / "ShanghaiTech" / f"{clip.name}.txt"
    if masks.exists():
        files.check_count(clip, frames, masks, len(_masks(masks)))
    truth = Truth(
        flags,
        masks=partial(_masks, masks) if masks.exists() else None,
        tracks=partial(files.read_tracks, tracks, clip, frames) if tracks.exists() else None,
    )
    return LabelledPart(clip, truth=truth, label_files=tuple(filter(Path.exists, [masks, tracks])))


def _masks(path: Path) -> Array:
    with files.reading(path, "a mask for each frame"):
        masks = np.load(path, mmap_mode="r")
        if masks.ndim != 3:
            raise ValueError(masks.shape)
        return masks
