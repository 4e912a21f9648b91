"""Going back to chosen frames of a scanned clip, for their error maps and their pictures."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddframe.arrays import Array, Flags, Map, Picture, runs
from oddframe.detection.detector import Detector
from oddframe.detection.readings import Reading
from oddframe.errors import FootageError, UsageError
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader
from oddframe.model.trained import Trained
from oddframe.results.scan import ScannedClip

LARGEST_SIDE = 1333  # the most that either detector was trained on
CONTEXT_FRAMES = 6  # on either side; more than any prediction needs
EVERY_FRAME = 1000  # a second


@dataclass(frozen=True)
class Sight:
    """An analysed frame that was predicted."""

    clip: ScannedClip
    row: int
    error: Map
    picture: Callable[[], Picture]  # at the source's size; decoded only if called, and in turn

    @property
    def frame(self) -> int:
        return int(self.clip.readings.frames[self.row])


def sights(
    clip: ScannedClip, chosen: Flags, model: Trained | None, fps: float | None
) -> Iterator[Sight]:
    """For the chosen rows. Where the clip has no maps, the model works them out again."""
    if not chosen.any():
        return
    if "error" in clip.maps:
        errors = ((row, clip.maps["error"][row]) for row in np.flatnonzero(chosen).tolist())
    elif model:
        errors = _replayed(clip, chosen, model, fps)
    else:
        raise UsageError(
            f"The scan of {clip.name} has no error maps; scan it with --maps, and with a model "
            "whose preset has a network."
        )
    with closing(errors), closing(_Pictures(clip, chosen, fps)) as pictures:
        for row, error in errors:
            if error.any():  # Zeros stand for no prediction, as in warm-up.
                yield Sight(clip, row, np.asarray(error), partial(pictures.at, row))


def _replayed(
    clip: ScannedClip, chosen: Flags, model: Trained, fps: float | None
) -> Generator[tuple[int, Map], None, None]:
    """Keeping every map of a day's footage would take tens of gigabytes; events are short."""
    geometry, frames = model.predictors.geometry, clip.readings.frames
    wanted = dict(zip(frames[chosen].tolist(), np.flatnonzero(chosen).tolist(), strict=True))
    for start, end in _spans(clip, chosen, 1 + CONTEXT_FRAMES / geometry.rate):
        reader = Reader(
            clip.source, geometry, fps=fps, start_s=start, end_s=end, offset_s=clip.offset
        )
        for reading in _readings(model.detector(maps=True), reader):
            if "error" in reading.maps and reading.index in wanted:
                yield wanted[reading.index], reading.maps["error"]


def _readings(detector: Detector, reader: Reader) -> Iterator[Reading]:
    for frame in reader:
        yield from detector.push(frame)
    yield from detector.flush()


def _spans(clip: ScannedClip, chosen: Flags, margin_s: float) -> list[tuple[float, float]]:
    """The times of the chosen rows with a margin, joined where they then overlap."""
    spans: list[tuple[float, float]] = []
    edges: Array = clip.readings.seconds[runs(chosen)] + [-margin_s, margin_s]
    for start, end in np.maximum(edges, 0).tolist():
        spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
    return spans


class _Pictures:
    def __init__(self, clip: ScannedClip, chosen: Flags, fps: float | None) -> None:
        self._clip = clip
        shown = np.array([clip.coverage.width * clip.coverage.pixel_aspect, clip.coverage.height])
        width, height = np.ceil(shown * min(1, LARGEST_SIDE / shown.max())).astype(int).tolist()
        reader = Reader(clip.source, Geometry(width, height, EVERY_FRAME), fps=fps)
        self._frames = reader.spans(_spans(clip, chosen, 0.01))
        self._latest: Frame | None = None

    def at(self, row: int) -> Picture:
        index = self._clip.readings.frames[row]
        if self._latest is None or self._latest.index < index:
            self._latest = next((frame for frame in self._frames if frame.index >= index), None)
        if self._latest is None:
            raise FootageError(
                f"Frame {index} of {self._clip.path} can no longer be read; "
                "put the footage back, or scan it again."
            )
        return self._latest.picture

    def close(self) -> None:
        self._frames.close()
