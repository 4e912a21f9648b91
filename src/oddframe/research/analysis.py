"""STem-GAN's analysis of a data set: the objects in it, and how its frames' features lie."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from oddframe import folders
from oddframe.api import Model, clips_in
from oddframe.arrays import Array, Picture
from oddframe.detection.view import blanked
from oddframe.errors import UsageError
from oddframe.extras import require
from oddframe.footage.clips import Clip
from oddframe.learning.segments import Footage, sample, survey
from oddframe.model.trained import Trained
from oddframe.predictors.imaging import resized, to_network
from oddframe.predictors.runtime import OnnxNetwork
from oddframe.predictors.stemgan import StemGanSettings
from oddframe.progress import SILENT, Progress
from oddframe.report.pictures import write_jpeg
from oddframe.research.plots.embedding import MOST_GROUPS, embed, plot_embedding
from oddframe.research.plots.gallery import gallery, tile
from oddframe.scanning.batch import scan_span
from oddframe.scanning.candidates import Candidates, inside, part_of
from oddframe.scanning.localise import Localising
from oddframe.scanning.settings import ScanSettings
from oddframe.scanning.sights import CONTEXT_FRAMES, sights

MOST_FRAMES = 600  # for the plots, shared equally among the groups
GALLERY_FRAMES = 28  # a detector takes about a second for each
OBJECTS_A_FRAME = 5
POOLED = (3, 3)  # the encoder's features are averaged over this many parts of the picture

Describe = Callable[[Picture], Array]


@dataclass(frozen=True)
class _Sampled:
    group: str
    clip: Clip
    frame: int
    seconds: float
    features: Array
    look: Picture

    @property
    def place(self) -> dict[str, Any]:
        return {"group": self.group, "clip": self.clip.name, "frame": self.frame}


def analyse(
    model: Model,
    footage: Sequence[Path],
    out: Path,
    *,
    localising: Localising | None = None,
    features: str = "encoder",
    fps: float | None = None,
    keep_earlier: bool = True,
    progress: Progress = SILENT,
) -> dict[str, Any]:
    """Write the pictures and analysis.json, and give the latter. Each path is one group."""
    groups = _groups(footage)
    describe = _describer(model.trained, features)
    every_clip = [clip for clips in groups.values() for clip in clips]
    candidates = model.candidates(localising or Localising(), every_clip)
    with folders.claim(out, "analysis", keep_earlier=keep_earlier, progress=progress) as folder:
        sampled, problems = _sample(model.trained, groups, describe, fps, progress)
        embedding = embed(np.array([one.features for one in sampled]))
        busy = _busiest(sampled)
        progress.start("Finding the objects", len(busy))
        objects: list[tuple[dict[str, Any], Picture]] = []
        for number, one in enumerate(busy):
            objects += _objects(model.trained, one, candidates, fps, folder.scratch / str(number))
            progress.advance(1)
        points = zip(sampled, embedding.pca.tolist(), embedding.tsne.tolist(), strict=True)
        result = {
            "features": features,
            "groups": {name: sum(one.group == name for one in sampled) for name in groups},
            "explained_percent": embedding.explained_percent,
            "pictures": ["gallery.jpg"] * bool(objects) + ["pca.png", "tsne.png"],
            "problems": problems,
            "objects": [place for place, _ in objects],
            "frames": [one.place | {"pca": pca, "tsne": tsne} for one, pca, tsne in points],
        }
        with folder.replace() as stage:
            if objects:
                write_jpeg(stage / "gallery.jpg", gallery([picture for _, picture in objects]))
            plot_embedding(embedding, [one.group for one in sampled], stage)
            (stage / "analysis.json").write_text(
                json.dumps(result, indent=1) + "\n", encoding="utf-8"
            )
    return result


def _groups(footage: Sequence[Path]) -> dict[str, list[Clip]]:
    """Named by what their paths do not share. A clip belongs to the first path that holds it."""
    if len(footage) > MOST_GROUPS:
        raise UsageError(
            f"Each path gets a colour, and {len(footage)} cannot be told apart; "
            f"give at most {MOST_GROUPS}, such as their folders."
        )
    waiting = {clip.path.resolve(): clip for clip in clips_in(footage)}
    paths = list(dict.fromkeys(Path(os.path.abspath(path)) for path in footage))
    shared = os.path.commonpath([path.parent for path in paths])
    groups = {}
    for path in paths:
        held = [clip.path.resolve() for clip in clips_in(path)]
        if clips := [waiting.pop(real) for real in held if real in waiting]:
            name = os.fsencode(path.relative_to(shared).as_posix())
            groups[name.decode(errors="backslashreplace")] = clips
    return groups


def _describer(model: Trained, features: str) -> Describe:
    if features == "pretrained":
        require("objects", "torch")
        from oddframe.learning.objects import PretrainedFeatures

        return PretrainedFeatures()
    if features != "encoder":
        raise UsageError(f"--features cannot be {features}; give encoder or pretrained.")
    predictors = model.predictors
    for settings, fitted in zip(predictors.preset.predictors, predictors.fitted, strict=True):
        if isinstance(settings, StemGanSettings):
            size = settings.picture_size(predictors.geometry)
            return _encoder(OnnxNetwork(fitted.networks["encoder"]), size)
    raise UsageError(
        "This model has no STem-GAN encoder; give --features pretrained, or a model of the "
        "default or the stemgan preset."
    )


def _encoder(network: OnnxNetwork, size: tuple[int, int]) -> Describe:
    def describe(picture: Picture) -> Array:
        deepest = network(to_network(resized(picture, size)))[-1][0]
        return np.ravel([resized(plane, POOLED) for plane in deepest])

    return describe


def _sample(
    model: Trained,
    groups: dict[str, list[Clip]],
    describe: Describe,
    fps: float | None,
    progress: Progress,
) -> tuple[list[_Sampled], list[str]]:
    footage = Footage(model.predictors.geometry, fps)
    count, step_s = MOST_FRAMES // len(groups), 1 / footage.geometry.rate
    sampled, problems = [], []
    progress.start("Describing frames", count * len(groups))
    for group, clips in groups.items():
        whole, _, unreadable = survey(clips, fps)
        problems += unreadable
        # In two stages, or days of footage would be cut into single frames.
        moments = sample(sample(whole, 10 * count, 10), count * step_s, step_s)
        for segment, frame in footage.frames(moments):
            seen = blanked(frame, model.predictors.view.watched)
            features, look = describe(seen.picture), resized(seen.grey, (32, 24))
            clip, seconds = segment.located(seen.seconds)
            sampled.append(_Sampled(group, clip, seen.index, seconds, features, look))
            progress.advance(1)
    return sampled, [*problems, *footage.problems]


def _busiest(sampled: Sequence[_Sampled]) -> list[_Sampled]:
    """From each part of the sample, the frame least like both its neighbours."""
    looks = np.array([one.look for one in sampled], np.float32)
    changes = np.abs(np.diff(looks, axis=0))
    alone = np.pad(np.minimum(changes[1:], changes[:-1]).max(axis=(1, 2)), 1)
    parts = np.array_split(np.arange(len(sampled)), min(GALLERY_FRAMES, len(sampled)))
    return [sampled[part[alone[part].argmax()]] for part in parts]


def _objects(
    model: Trained, one: _Sampled, candidates: Candidates, fps: float | None, spool: Path
) -> Iterator[tuple[dict[str, Any], Picture]]:
    """The largest objects of a frame: where each is, and its tile. Ignored areas stay black."""
    context_s = CONTEXT_FRAMES / model.predictors.geometry.rate
    start_s, end_s = max(0, one.seconds - context_s), one.seconds + context_s / 2
    settings = ScanSettings(maps=True, fps=fps)
    clip = scan_span(model, one.clip, settings, spool, start_s, end_s)
    if "error" not in clip.maps:
        return
    watched = model.predictors.view.watched.view(np.uint8)
    size = np.tile([clip.coverage.width, clip.coverage.height], 2)
    for sight in sights(clip, clip.readings.frames == one.frame, None, fps):
        boxes, picture = inside(candidates(sight)), sight.picture()
        shown = cv2.resize(watched, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        picture = picture * shown[..., None]
        for box in boxes[np.argsort(-boxes[:, 2] * boxes[:, 3])][:OBJECTS_A_FRAME]:
            pixels = np.rint(box * size).astype(int).tolist()
            place = dict(zip(("x", "y", "width", "height"), pixels, strict=True))
            yield one.place | place, tile(part_of(picture, box))
