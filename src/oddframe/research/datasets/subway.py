"""Subway Entrance and Exit, with the split and tracks of Georgescu et al. (2021)."""

from pathlib import Path

import numpy as np

from oddframe.errors import FootageError, TableError
from oddframe.footage.clips import Clip
from oddframe.footage.listing import VIDEO_SUFFIXES
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files
from oddframe.research.datasets.scene import LabelledPart, Part, Scene

LAYOUT = "subway_entrance_turnstiles.AVI or subway_exit_turnstiles.AVI"

# The first test frame, and the frames in the file.
CAMERAS = {"Entrance": (76_453, 144_249), "Exit": (22_500, 64_900)}

_LABELS = "the tracks of Georgescu et al."
_NOTE = "Publications differ in their Subway labels and splits. Its burnt-in clock is not masked."


def locate(folder: Path) -> list[Path]:
    return [
        path
        for camera in CAMERAS
        for path in files.look_for(folder, f"subway_{camera.lower()}_turnstiles.*")
        if path.suffix.lower() in VIDEO_SUFFIXES
    ]


def read(folder: Path) -> list[Scene]:
    return [_scene(Clip(video.stem, video), folder) for video in locate(folder)]


def _scene(clip: Clip, folder: Path) -> Scene:
    camera = clip.name.split("_")[1].capitalize()
    first, published = CAMERAS[camera]
    found = files.look_for(folder, f"{camera}/01.txt")
    if not found:
        raise TableError(
            f"{folder} has no {camera}/01.txt; copy annotations/Subway into it from "
            "github.com/lilygeorgescu/AED."
        )
    count = files.count_frames(clip)
    if count <= first:
        raise FootageError(
            f"{clip.path} has {count:,} frames but its labels are for {published:,}; "
            "download the original file."
        )
    tracks = files.read_tracks(found[0], clip, count)
    flags = np.isin(np.arange(first, count), tracks["frame"])
    truth = Truth(flags, tracks=lambda: tracks, first_frame=first)
    training = (Part(clip, range(first)),)
    tests = (LabelledPart(clip, truth.frames, truth=truth, label_files=(found[0],)),)
    notes = files.shortfall(training, tests, (1, 1, published - first))
    return Scene(f"Subway {camera}", _LABELS, not notes, training, tests, (*notes, _NOTE))
