"""Scanned clips and truths written out in a line, for tests of metrics and protocols."""

from pathlib import Path

import numpy as np

from oddframe.detection.findings import Event
from oddframe.detection.readings import REGION, Readings
from oddframe.footage.coverage import Coverage
from oddframe.metrics.truth import TRACKED, LabelledClip, Truth
from oddframe.results.scan import ScannedClip

SIDE = 20


def flags(text):
    """A mark for each frame: # if abnormal, else a dot."""
    return np.array([mark == "#" for mark in text], bool)


def scanned(scores, *, name="a", path=None, every=1, fps=10, regions=(), values=None, maps=None):
    """A square clip with a reading `every` so many frames.

    Regions are (row, x, y, width, height, score), in pixels.
    """
    frames = np.arange(len(scores)) * every
    count = len(scores) * every
    rows = [(row, *np.divide(box, SIDE), score) for row, *box, score in regions]
    readings = Readings(
        frames, frames / fps, np.array(scores, float), {}, values or {}, np.array(rows, REGION)
    )
    coverage = Coverage(SIDE, SIDE, frames=count, seconds=count / fps)
    return ScannedClip(name, Path(path or name), coverage, readings, maps or {})


def event(first, last, *, clip="a", boxes=()):
    return Event(1, clip, first, last, first / 10, last / 10, 2, first, first / 10, "", boxes)


def masked(*frames):
    """A truth from a list of (x, y, width, height) objects for each frame."""
    masks = np.zeros((len(frames), SIDE, SIDE), bool)
    for mask, objects in zip(masks, frames, strict=True):
        for x, y, width, height in objects:
            mask[y : y + height, x : x + width] = True
    return Truth(masks.any(axis=(1, 2)), masks=lambda: iter(masks))


def tracked(count, rows):
    """A truth from rows of (track, frame, x, y, width, height)."""
    tracks = np.array(rows, TRACKED)
    return Truth(np.isin(np.arange(count), tracks["frame"]), tracks=lambda: tracks)


def labelled(text, *events, **options):
    """A clip whose scores do not matter."""
    return LabelledClip(scanned(np.zeros(len(text)), **options), Truth(flags(text)), events)
