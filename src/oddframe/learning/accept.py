"""Making a model take marked events as normal, at once and without training."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.ensemble import pooled
from oddframe.detection.marks import COLUMNS, Marks, Spotter, alarming, kinds_of, of_one_event
from oddframe.detection.observer import Observation
from oddframe.detection.view import RECOGNISED
from oddframe.errors import ModelError
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.footage.streams.capture import timed_clip
from oddframe.model.folder import fingerprint
from oddframe.model.marks import MOST_MARKS, MarkedEvent, folder_of
from oddframe.model.trained import Trained

LEAD_S = 28.0  # of frames before an event: what is left behind must be seen to arrive
CRF = 16  # of those frames. Marks allow for far more than this loses.
UNTIMED = "frames.mp4"  # The files of footage that has a clock are named after their time.
MOST_DESCRIPTIONS = 400  # of one event
_EDGE_S = 1.0  # a thing is nearly strange for a moment before and after its event
_OUT_OF_REACH = 1e4  # above any channel's value


def with_marks(
    model: Trained, events: Sequence[MarkedEvent], folder: Path | None = None
) -> Trained:
    """A copy that has just these marks; leaving an event out undoes its mark.

    What the model makes of each event is cached with its frames, or in the model's `folder`.
    """
    latest = sorted(events, key=lambda event: (-event.record.at, event.id))
    normal = [event for event in latest if event.record.mark == "normal"][:MOST_MARKS]
    unusual = [event for event in latest if normal and event.record.mark == "unusual"][:MOST_MARKS]
    key = _key(model) if normal else ""

    def rows(event: MarkedEvent) -> Array:
        return described(model, event, folder_of(folder, event.id) if folder else event.folder, key)

    found = [[*map(rows, own)] for own in (normal, unusual)]
    aspect = model.predictors.geometry.width / model.predictors.geometry.height
    kinds = [
        covered
        for own, event in zip(found[0], normal, strict=True)
        for covered in kinds_of(own, event.record.kind, event.record.tracked, aspect)
    ]
    calm, strange = (np.array([row for own in each for row in own], np.float32) for each in found)
    first, second = (
        [(event.record.cause, event.record.box) for event in own if event.record.box]
        for own in (normal, unusual)
    )
    marks = Marks((calm, strange), (first, second), kinds)
    return replace(model, marks=marks)


def described(model: Trained, event: MarkedEvent, cache: Path, key: str = "") -> Array:
    """What is strange to this model during the event, one description to a row."""
    record, columns = event.record, COLUMNS + len(model.calibration.names)
    # With the sizes, since a file is written again if a live event goes on at once.
    sizes = [path.is_file() and path.stat().st_size for path in event.paths]
    facts = key or _key(model), record.start, record.end, record.sensitivity, sizes
    name = f"{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}.npy"
    with suppress(OSError, ValueError, EOFError):
        found = np.load(cache / name, "r")
        if found.shape[1:] == (columns,) and len(found) <= MOST_DESCRIPTIONS:
            return np.array(found, np.float32)
    rows = _descriptions(model, event)
    found = np.array(rows[:: 1 + len(rows) // MOST_DESCRIPTIONS], np.float32).reshape(-1, columns)
    found = of_one_event(found)
    with suppress(OSError):  # A mark works on a full or read-only disk too.
        cache.mkdir(parents=True, exist_ok=True)
        for outdated in cache.glob("*.npy"):
            outdated.unlink()
        np.save(cache / name, found)
    return found


def _key(model: Trained) -> str:
    return version("oddframe") + fingerprint(replace(model, teaching=None, marks=None))


def _descriptions(model: Trained, event: MarkedEvent) -> list[Array]:
    predictors, record = model.predictors, event.record
    channels = predictors.preset.channels
    spotter = Spotter(predictors.geometry, channels, model.calibration, record.sensitivity)
    found: list[tuple[float, Array, float]] = []
    recognised = False

    def spot(steadied: Frame | None, recent: Sequence[Observation]) -> None:
        nonlocal recognised
        recognised |= recent[-1].values["view.match"] >= RECOGNISED
        for one in spotter.push(steadied, recent):
            if record.start - _EDGE_S <= one.observation.seconds <= record.end + _EDGE_S:
                found.append((one.observation.seconds, one.description, one.peak))

    observer = predictors.observer()
    observer.revise = spot
    for frame in _frames(model, event):
        observer.push(frame)
    # All of another view is strange, and would excuse anything.
    return alarming(found, predictors.geometry.rate) if recognised else []


def _frames(model: Trained, event: MarkedEvent) -> Iterator[Frame]:
    """As one recording, though a long event has several files that overlap."""
    try:
        clips = [Clip(p.stem, p) if p.name == UNTIMED else timed_clip(p) for p in event.paths]
    except ValueError:
        raise ModelError(f"The mark in {event.folder} is damaged; delete that folder.") from None
    reached = -1.0
    for clip in clips:
        first = clips[0].start
        offset = (clip.start - first).total_seconds() if clip.start and first else 0.0
        for frame in Reader(clip, model.predictors.geometry, threads=1):
            if (seconds := offset + frame.seconds) > event.record.end + 2 * _EDGE_S:
                return
            if seconds > reached + 0.5 / model.predictors.geometry.rate:
                reached = seconds
                yield replace(frame, seconds=seconds)


def ignoring(model: Trained, watched: Flags) -> Trained:
    """A copy that finds nothing strange outside `watched`, which is at the model's size.

    Blanking the area, as learning does, would itself look strange to a model that saw it.
    """
    newly = model.predictors.view.watched & ~watched
    if not newly.any():
        return model
    offsets = model.calibration.offsets
    cells = pooled(newly.astype(np.float32), offsets.shape[:0:-1])
    # A thing's strangeness spreads a little beyond the thing.
    cells = cv2.dilate(cells, np.ones((3, 3))) > 0
    offsets = np.where(cells, np.float32(_OUT_OF_REACH), offsets)
    return replace(model, calibration=replace(model.calibration, offsets=offsets))
