"""UCSD Ped1 and Ped2: folders of frames and masks, or the same packed as videos and .npz."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.format import read_array_header_1_0, read_array_header_2_0, read_magic

from oddframe.arrays import Array
from oddframe.errors import TableError
from oddframe.footage.clips import Clip
from oddframe.footage.decoding.pictures import read_rgba
from oddframe.footage.decoding.scaling import check_size
from oddframe.footage.listing import frame_files
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files
from oddframe.research.datasets.scene import LabelledPart, Part, Scene

LAYOUT = "Train/, Test/ and Test/UCSDped1.m or UCSDped2.m"

_PUBLISHED = {"UCSDped1": (34, 36, 7200), "UCSDped2": (16, 12, 2010)}
_LINE = re.compile(r"^[^%\n]*gt_frame\s*=\s*\[([^\]]*)\]", re.MULTILINE)
_SPAN = re.compile(r"([0-9]+)(?:\s*:\s*([0-9]+))?")


def locate(folder: Path) -> list[Path]:
    return files.look_for(folder, "Test/UCSDped[12].m")


def read(folder: Path) -> list[Scene]:
    return [_scene(labels) for labels in locate(folder)]


def _scene(labels: Path) -> Scene:
    with files.reading(labels, "text"):
        lines = _LINE.findall(labels.read_text(encoding="utf-8-sig"))
    training = tuple(Part(clip) for clip in files.clips_in(labels.parent.parent / "Train"))
    tests = tuple(_test(clip, labels, lines) for clip in files.clips_in(labels.parent))
    notes = files.shortfall(training, tests, _PUBLISHED[labels.stem])
    description = f"the authors' frame ranges ({labels.name})"
    return Scene(labels.stem, description, not notes, training, tests, notes)


def _test(clip: Clip, labels: Path, lines: list[str]) -> LabelledPart:
    # By number and not by position, since copies often hold only some of the clips.
    number = re.fullmatch(r"Test([0-9]+)", clip.name)
    if not number or not 1 <= int(number[1]) <= len(lines):
        raise TableError(
            f"{labels} has {len(lines)} gt_frame lines and none for {clip.name}; "
            "download it again, or move that clip away."
        )
    line, frames = lines[int(number[1]) - 1], files.count_frames(clip)
    spans = [(int(first), int(last or first)) for first, last in _SPAN.findall(line)]
    if _SPAN.sub("", line).strip(", \t\n") or not all(1 <= a <= b for a, b in spans):
        raise TableError(f"{labels} has [{line}] for {clip.name}; write ranges as [5:90, 140:200].")
    end = max((last for _, last in spans), default=0)
    if end > frames:
        files.check_count(clip, frames, labels, end)

    flags = files.flags_of(spans, frames)
    pictures, packed = (labels.with_name(clip.name + ending) for ending in ("_gt", "_gt.npz"))
    if pictures.is_dir():
        files.check_count(clip, frames, pictures, len(frame_files(pictures)))
        truth = Truth(flags, partial(_mask_pictures, pictures))
        return LabelledPart(clip, truth=truth, label_files=(pictures,))
    if packed.exists():
        files.check_count(clip, frames, packed, len(_packed_masks(packed)))
        truth = Truth(flags, partial(_packed_masks, packed))
        return LabelledPart(clip, truth=truth, label_files=(packed,))
    return LabelledPart(clip, truth=Truth(flags))


def _mask_pictures(folder: Path) -> Iterator[Array]:
    for path in frame_files(folder):
        with files.reading(path, "a picture"):
            if (picture := read_rgba(path)) is None:
                raise ValueError(path)
        yield cv2.cvtColor(picture, cv2.COLOR_RGBA2GRAY) > 0


def _packed_masks(path: Path) -> Array:
    with files.reading(path, "an array named masks"), np.load(path) as arrays:
        with arrays.zip.open("masks.npy") as file:
            first = read_magic(file) == (1, 0)
            read = read_array_header_1_0 if first else read_array_header_2_0
            _, height, width = read(file)[0]
        check_size(path, width, height)
        return arrays["masks"]
