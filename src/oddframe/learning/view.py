"""Learning what the camera normally shows, and marking what it is to ignore."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from oddframe.arrays import Flags
from oddframe.detection.polygons import Polygon, Shape
from oddframe.detection.view import View, blanked, clear_of_ignored, thumbnail
from oddframe.errors import FootageError, UsageError
from oddframe.footage.decoding.pictures import read_rgba
from oddframe.footage.frame import Geometry
from oddframe.learning.segments import Footage, Segment, blocks, sample, total_seconds
from oddframe.predictors.imaging import texture

GLIMPSES = 64
FURTHER_REFERENCES = 4
LEAST_WATCHED = 0.02  # of the picture

Ignored = Shape | Path  # The path is of a picture that is white where ignored.


def learn_view(footage: Footage, segments: Sequence[Segment], watched: Flags) -> View:
    glimpse_s = 1.5 / footage.geometry.rate
    total_s = total_seconds(segments)
    # Cut into more parts than are kept, so that `sample` has something to choose from.
    part_s = max(2 * glimpse_s, total_s / GLIMPSES / 4)
    spread = sample(blocks(segments, part_s), GLIMPSES * part_s, part_s)
    seen = [
        texture(thumbnail(blanked(frame, watched).grey, footage.geometry))
        for _, frame in footage.frames([replace(s, end=s.start + glimpse_s) for s in spread])
        if frame.after_break
    ]
    if not seen:
        raise FootageError(next(iter(footage.problems), "No frame of the footage could be read."))
    textures = np.stack(seen) * clear_of_ignored(watched, seen[0].shape[::-1])
    flat = textures.reshape(len(seen), -1)
    references = [np.median(textures, axis=0)]
    # Each further look is the median around the glimpse that the looks so far explain worst,
    # among those that are like a few others: one odd glimpse is not how the camera looks.
    alike = np.array([np.square(flat - one).sum(axis=1).argsort()[:5] for one in flat])
    candidates = np.median(textures[alike], axis=1)
    for _ in range(FURTHER_REFERENCES):
        misfit = np.min(
            [np.square(candidates - reference).mean(axis=(1, 2)) for reference in references],
            axis=0,
        )
        references.append(candidates[misfit.argmax()])
    return View(np.stack(references), watched)


def watched_area(geometry: Geometry, ignored: Iterable[Ignored]) -> Flags:
    watched = np.ones((geometry.height, geometry.width), bool)
    for area in ignored:
        if isinstance(area, Path):
            watched &= ~_read_mask(area, geometry)
        else:
            polygon = Polygon.parse(area, "An ignored area")
            watched &= ~polygon.mask(geometry.width, geometry.height)
    if watched.mean() < LEAST_WATCHED:
        raise UsageError("The ignored areas cover the whole picture; in a mask, white is ignored.")
    return watched


def _read_mask(path: Path, geometry: Geometry) -> Flags:
    picture = read_rgba(path)
    if picture is None:
        raise UsageError(f"{path} is not a picture; give a PNG mask, or X,Y,W,H as fractions.")
    red, green, blue, opacity = picture.transpose(2, 0, 1)
    # On a transparent layer it may be painted in any colour.
    painted = opacity if opacity.min() < 128 else np.maximum(np.maximum(red, green), blue)
    marked = painted / np.float32(255)
    if ((marked > 0.1) & (marked < 0.9)).mean() > 0.1 or marked.max() < 0.5:
        raise UsageError(
            f"{path} is not a mask; paint what is to be ignored white and all the rest black."
        )
    size = (geometry.width, geometry.height)
    return cv2.resize(marked, size, interpolation=cv2.INTER_AREA) > 0.25
