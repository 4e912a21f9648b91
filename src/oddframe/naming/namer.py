"""A detector of the unusual that also asks an object detector what it sees."""

import logging
import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Picture
from oddframe.detection.detector import Detector, Scale
from oddframe.detection.ensemble import Ensemble
from oddframe.detection.nudge import enlarged, undone
from oddframe.detection.observer import Observer
from oddframe.detection.readings import Reading
from oddframe.events.names import answer_of
from oddframe.events.reasons import PACE
from oddframe.footage.frame import Frame, original_tick
from oddframe.model.trained import Trained
from oddframe.naming.collage import Collage
from oddframe.naming.questions import PERIOD_S, Questioner
from oddframe.naming.vetting import Vetter
from oddframe.predictors.kinds import Detection
from oddframe.predictors.object_detector import ObjectDetector
from oddframe.predictors.sightings import Edges

_LARGEST_SIDE = 1920  # of the picture that crops are taken from

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Naming:
    """With an `executor`, the object detector runs there, and a later reading has its answer."""

    detector: ObjectDetector
    executor: Executor | None = None
    from_s: float = 0.0  # Earlier readings are only the warm-up.


def detector_for(
    model: Trained,
    naming: Naming | None,
    sensitivity: float = 1.0,
    maps: bool = False,
    ensemble: Ensemble | None = None,
) -> Detector:
    observer, scale = model.predictors.observer(ensemble), model.scale(sensitivity)
    if naming:
        return Namer(observer, scale, maps, model, naming)
    return Detector(observer, scale, maps=maps)


class Namer(Detector):
    """Its readings have `detections`. All else is as a Detector's, but for what marks cover."""

    def __init__(
        self, observer: Observer, scale: Scale, maps: bool, model: Trained, naming: Naming
    ) -> None:
        super().__init__(observer, scale, maps=maps)
        self._naming, self._watched = naming, model.predictors.view.watched
        self._aspect = model.event_rules().aspect
        self._questioner, self._period, self._tick = Questioner(self._aspect), -1, -1
        self._frames: deque[tuple[Frame, Array | None]] = deque()  # with what steadies each
        self._waiting: tuple[float, Future[list[Detection]]] | None = None
        self._failed = False
        self._vetter = Vetter(self._aspect, naming.executor)

    def push(self, frame: Frame) -> list[Reading]:
        readings = super().push(frame)
        tick, self._tick = self._tick, original_tick(frame.seconds)
        if tick != self._tick and _period(frame.seconds) >= _period(self._naming.from_s):
            self._frames.append((frame, matrix := self._smoother.window[-1].observation.steadying))
            if marks := self._scale.mark_filter:
                self._vetter.vet(
                    frame.seconds, marks.doubted, partial(self._look_at, frame, matrix)
                )
        return [*map(self._named, readings)]

    def flush(self) -> list[Reading]:
        return [*map(self._named, super().flush())]

    def _named(self, reading: Reading) -> Reading:
        if (period := _period(reading.seconds)) < _period(self._naming.from_s):
            return reading
        if period != self._period:
            self._questioner, self._period = Questioner(self._aspect), period
        self._questioner.note(reading)
        names = self._scale.calibration.names
        if reading.score > 1 and "speed" in names:
            pace = float(reading.unscaled[names.index("speed")])
            reading = replace(reading, values=reading.values | {PACE: pace})
        found = self._late_answer(reading.seconds)
        if self._frames and self._frames[0][0].seconds <= reading.seconds:
            frame, matrix = self._frames.popleft()
            if not self._waiting and (look := self._look(reading, frame, matrix)):
                if executor := self._naming.executor:
                    self._waiting = reading.seconds, executor.submit(look)
                else:
                    found = look()
        if not found:
            return reading
        self._questioner.answered(answer_of(found, reading.seconds, self._aspect))
        return replace(reading, detections=tuple(found))

    def _look(
        self, reading: Reading, frame: Frame, matrix: Array | None
    ) -> Callable[[], list[Detection]] | None:
        questions, due = self._questioner.ask(reading)
        if not due:
            return None
        collage = self._collage(frame, [one.place for one in questions], due)
        boxes = [one.box for one in questions if one.place in collage.shown]
        self._questioner.asked(reading, boxes)
        return partial(_look, self._naming.detector, collage, boxes, frame, self._watched, matrix)

    def _look_at(
        self, frame: Frame, matrix: Array | None, places: list[Edges]
    ) -> Callable[[], list[Detection]]:
        collage = self._collage(frame, places, len(places))
        return partial(_look, self._naming.detector, collage, places, frame, self._watched, matrix)

    def _collage(self, frame: Frame, places: list[Edges], due: int) -> Collage:
        rows = max(frame.picture.shape[0], frame.source_size[1] if frame.source_size else 0)
        return Collage.of(places, due, self._naming.detector.canvas, self._aspect, rows)

    def _late_answer(self, seconds: float) -> list[Detection]:
        """A camera must be watched even if its things cannot be named."""
        if not (self._waiting and self._waiting[1].done()):
            return []
        (asked_s, answer), self._waiting = self._waiting, None
        if error := answer.exception():
            if not self._failed:
                log.error("The detector %s failed: %s", self._naming.detector.name, error)
            self._failed = True
            return []
        return [found._replace(age_s=seconds - asked_s) for found in answer.result()]


def _period(seconds: float) -> int:
    return int((seconds + 1e-3) // PERIOD_S)


def _look(
    detector: ObjectDetector,
    collage: Collage,
    boxes: list[Edges],
    frame: Frame,
    watched: Flags,
    matrix: Array | None,
) -> list[Detection]:
    picture = _sharpest(frame, collage.zoom)
    if not watched.all():
        mask = cv2.resize(
            watched.view(np.uint8), picture.shape[1::-1], None, 0, 0, cv2.INTER_NEAREST
        )
        picture = cv2.bitwise_and(picture, picture, mask=mask)
    if matrix is not None:
        picture = undone(picture, enlarged(matrix, picture.shape[1] / watched.shape[1]))
    aspect = collage.aspect
    asked = [
        Detection(left / aspect, top, (right - left) / aspect, bottom - top)
        for left, top, right, bottom in boxes
    ]
    return asked + collage.placed(detector(collage.cut_from(picture)))


def _sharpest(frame: Frame, height: float) -> Picture:
    """In the proportions of the frame's picture, and no larger than is of use."""
    rows, columns = frame.picture.shape[:2]
    most = min(_LARGEST_SIDE, max(frame.source_size or (0,))) / max(rows, columns)
    times = min(height / rows, most)
    if not frame.original or times <= 1:
        return frame.picture
    return frame.original(math.ceil(columns * times), math.ceil(rows * times))
