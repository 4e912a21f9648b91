"""Anyone's own set: normal/, test/ and labels.csv."""

from pathlib import Path

import numpy as np

from oddframe.detection.readings import Readings
from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader
from oddframe.metrics.truth import Truth
from oddframe.research.datasets import files
from oddframe.research.datasets.scene import LabelledPart, Part, Scene
from oddframe.results.labels import read_labels
from oddframe.results.scan import ScannedClip

LAYOUT = "normal/, test/ and labels.csv"

_NOTE = "A split of its own, so not comparable with published figures."
_THUMBNAILS = Geometry(16, 16, 10)


def locate(folder: Path) -> list[Path]:
    return [p.parent for p in files.look_for(folder, "labels.csv") if (p.parent / "test").is_dir()]


def read(folder: Path) -> list[Scene]:
    return [_scene(root, folder) for root in locate(folder)]


def _scene(root: Path, given: Path) -> Scene:
    labels = read_labels(root / "labels.csv")
    clips = files.clips_in(root / "test")
    flags = labels.flags([_timed(clip) for clip in clips])
    return Scene(
        name=root.resolve().name if root == given else root.relative_to(given).as_posix(),
        labels="labels.csv",
        complete=False,
        training=tuple(Part(clip) for clip in files.clips_in(root / "normal")),
        tests=tuple(LabelledPart(clip, truth=Truth(flags[clip.name])) for clip in clips),
        notes=(_NOTE,),
    )


def _timed(clip: Clip) -> ScannedClip:
    """The clip as a scan counts and times it. It can be any footage, so that means decoding it."""
    reader = Reader(clip, _THUMBNAILS)
    places = np.array([(frame.index, frame.seconds) for frame in reader])
    if not len(places):
        raise FootageError(f"{clip.path} cannot be read; replace it, or move it out of test/.")
    readings = Readings(places[:, 0].astype(int), places[:, 1], np.zeros(len(places)))
    return ScannedClip(clip.name, clip.path, reader.coverage, readings)
