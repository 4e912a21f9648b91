"""From one camera's frames to what the store holds of it: events, pictures, notices and scores."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oddframe.arrays import Array
from oddframe.detection.detector import Detector
from oddframe.detection.readings import Reading, Region
from oddframe.events.following import DOWN, TAKEN
from oddframe.events.spans import CALM_S
from oddframe.footage.frame import Frame
from oddframe.live.cameras.pictures import Look, with_boxes
from oddframe.live.cameras.recorder import Cutter
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.tracker import SAVE_EVERY_S, LiveEvent, LiveTrack, Tracker
from oddframe.live.cameras.zones import LiveZones
from oddframe.live.store import StoredEvent, StoredTrack
from oddframe.live.store.write_queue import WriteQueue
from oddframe.model.trained import Trained
from oddframe.model.unlearned import stand_in, with_tracks
from oddframe.naming.namer import detector_for

_FORGET_PEAK_S = 5.0

log = logging.getLogger(__name__)


class _Peak(NamedTuple):
    reading: Reading
    at: float
    look: Look


class Watcher:
    """Used by one thread. `recorders` are in order of preference."""

    only_events = (
        False  # The frames are neither learned from nor kept, as another watcher gets them.
    )

    def __init__(
        self,
        status: CameraStatus,
        write_queue: WriteQueue,
        recorders: Sequence[Cutter],
        zones: LiveZones | None = None,
    ) -> None:
        self._zones, self._follows = zones, False  # whether the detector was made for zones
        self._stand_in: Trained | None = None  # Until there is a model, only zones are watched.
        self._status, self._name, self._manager = status, status.name, status.manager
        self._write_queue, self._store, self._recorders = write_queue, write_queue.store, recorders
        self._model: Trained | None = None
        self.warm_until = -math.inf  # Earlier frames only warm the detector up.
        self._sensitivity = 1.0
        self._size: tuple[int, int] | None = None
        self._detector: Detector | None = None
        self._tracker: Tracker | None = None
        self._unread: deque[tuple[float, Look]] = deque()  # frames whose readings are to come
        self._peak: _Peak | None = None  # the most alarming frame not yet saved
        self._latest: _Peak | None = None
        self._pictured = 0.0  # the score of the picture that the latest event has
        self._saved_at = -math.inf
        self._told = "", ""  # the latest event's id and plain reason

    def push(self, frame: Frame, at: float, look: Look) -> None:
        if not self.only_events:
            self._manager.offer(frame, at)
        self._size = frame.source_size
        model, sensitivity = self._manager.model, self._store.settings(self._name).sensitivity
        zoned = bool(self._zones and self._zones.any)
        if model and self._stand_in:
            self.pause()
            self._stand_in = None
        elif zoned and not model:
            model = self._stand_in = self._stand_in or stand_in(frame, self._manager.rate)
        if model and zoned and not self._follows:
            self._follows = True
            if with_tracks(model) is not model:
                self._flush()
                self._detector = self._model = None
        if model and (model is not self._model or sensitivity != self._sensitivity):
            self._use(model, sensitivity)
        if self._detector:
            self._unread.append((at, look))
            if self._status.naming:
                frame = replace(frame, original=lambda *_: look())
            self._read(self._detector.push(frame))

    def pause(self) -> None:
        """Ends what is going on. The detector stays, so that what it has got used to is not new."""
        self._flush()
        if self._tracker:
            self._tracker.finish()
        self._tracker = self._peak = self._status.score = None

    def abandon(self) -> None:
        """After a fault: ends what is going on, without asking the detector again."""
        self._peak = None
        if self._tracker:
            self._tracker.abandon()

    def _use(self, model: Trained, sensitivity: float) -> None:
        """Only new predictors need a new detector, to which a parked car is new again."""
        if self._detector and self._model and model.predictors is self._model.predictors:
            self._detector.rescale(model.scale(sensitivity))
        else:
            self._flush()
            used = with_tracks(model) if self._follows else model
            ensemble = self._status.ensemble_for(used.predictors)
            self._detector = detector_for(used, self._status.naming, sensitivity, ensemble=ensemble)
        self._model, self._sensitivity = model, sensitivity
        if self._tracker:
            self._tracker.builder.rules = model.event_rules(self._size)

    def _flush(self) -> None:
        if self._detector:
            self._read(self._detector.flush())

    def _read(self, readings: list[Reading]) -> None:
        assert self._model is not None
        watch = self._zones.watch if self._zones else None
        tracker = self._tracker or Tracker(self._model.event_rules(self._size), self, watch)
        self._tracker = tracker
        for reading in readings:
            at, look = self._unread.popleft()
            if at < self.warm_until:
                continue
            self.warm_until = -math.inf
            self._latest = _Peak(reading, at, look)
            if reading.score > 1 and self._tops_the_peak(reading):
                self._peak = self._latest
            if self._zones:
                self._zones.keep_up(self._model, at)
                self._zones.see(reading, at, look)
            self._status.score = None if self._stand_in else reading.score
            if not self.only_events:
                self._manager.note(self._model, reading, at)
            tracker.push(reading, at, self._sensitivity)
            for photo in reading.photos:
                if not (photo.appearance or self.only_events or self._write_queue.behind):
                    add = self._store.photos.add_scene
                    self._write_queue.write(add, self._name, at, photo.jpeg, photo.steps)

    def _tops_the_peak(self, reading: Reading) -> bool:
        if self._peak is None or reading.score > self._peak.reading.score:
            return True
        # An alarm that came to nothing must not give the next event its picture.
        afresh = self._status.event is None and (self._status.score or 0.0) <= 1
        return afresh or reading.seconds > self._peak.reading.seconds + _FORGET_PEAK_S

    def event_began(self, event: LiveEvent) -> None:
        if event.zone and self._zones:
            self._zones.event_began(event)
        if event.zone or self._stand_in:
            return
        self._status.event = event.id
        self._status.note_kind(event.id, event.kind)
        self._status.events += 1
        self._pictured, self._saved_at = 0.0, event.end
        self._note_reason(event)
        self._write_queue.write(
            self._store.add_event, self._name, event.start, event.end, event.peak,
            event.peak_time, event.reason, event.boxes, self._better_picture(), event_id=event.id,
            learning=self._manager.on_its_first_day, kind=event.kind, label=event.label,
            cause=event.cause,
        )  # fmt: skip
        log.info("%s: %s (event %s).", self._name, event.reason, event.id)
        if not any(recorder.begin(event.id, event.start) for recorder in self._recorders):
            log.warning(
                "Event %s has no clip, as its footage was no longer held when it was found; "
                "analysis is far behind the camera.", event.id,
            )  # fmt: skip
        self._keep_for_marks(event)

    def event_changed(self, event: LiveEvent) -> None:
        if event.zone and self._zones:
            self._zones.event_changed(event)
        if event.zone or self._stand_in:
            return
        resumed = self._status.event != event.id
        if event.ongoing or not resumed:  # An earlier event's end can be corrected.
            self._status.event = event.id if event.ongoing else None
        renamed = event.kind != self._status.kinds.get(event.id)
        self._status.note_kind(event.id, event.kind)
        for recorder in self._recorders:
            recorder.end(event.id, math.inf if event.ongoing else event.end)
        reason_changed = self._note_reason(event)
        # The next event's first frames may have come before this one is known to be over.
        its_own = self._peak and self._peak.at < event.end + CALM_S / 2
        picture = self._better_picture() if its_own else b""
        due = reason_changed or renamed or event.end > self._saved_at + SAVE_EVERY_S
        if picture or resumed or due or not event.ongoing:
            self._saved_at = event.end
            self._write_queue.write(
                self._store.update_event, event.id, event.end, event.peak, event.peak_time,
                event.reason, event.boxes, picture, ongoing=event.ongoing, kind=event.kind,
                label=event.label, cause=event.cause,
            )  # fmt: skip
        if not event.ongoing:
            self._keep_for_marks(event, event.end)
        elif resumed:
            self._keep_for_marks(event)

    def notice_began(self, notice_id: str, kind: str, message: str, start: float) -> None:
        if self._stand_in:
            return
        log.info("%s: %s", self._name, message)
        add = self._store.add_notice
        self._write_queue.write(add, self._name, kind, message, start, notice_id=notice_id)

    def notice_ended(self, notice_id: str, message: str, end: float) -> None:
        if not self._stand_in:
            self._write_queue.write(self._store.end_notice, notice_id, end, message)

    def scores_settled(self, times: Array, scores: Array) -> None:
        if not (self._write_queue.behind or self._stand_in):
            self._write_queue.write(self._store.add_scores, self._name, times, scores)

    def tracks_seen(self, tracks: list[LiveTrack]) -> None:
        if not (self._write_queue.behind or self._stand_in):
            stored = [StoredTrack(track.id, self._name, *track[1:]) for track in tracks]
            self._write_queue.write(self._store.tracks.put, stored)

    def _keep_for_marks(self, event: LiveEvent | StoredEvent, end: float | None = None) -> None:
        if not (event.zone or self.only_events):
            self._manager.keep_for_marks(event.id, event.start, end)

    def _note_reason(self, event: LiveEvent) -> bool:
        """Whether tracks have just explained it. Then it gets a new picture, with their box."""
        told, self._told = self._told, (event.id, event.cause or event.reason)
        if told == self._told or self._told[1] not in (DOWN.reason, TAKEN.reason):
            return False
        if self._latest and event.boxes and event.ongoing:
            regions = (Region(*event.boxes[-1][1:]),)
            reading = replace(self._latest.reading, score=event.peak, regions=regions)
            self._peak, self._pictured = self._latest._replace(reading=reading), 0.0
        return True

    def _better_picture(self) -> bytes:
        """A JPEG with its boxes drawn in, if a frame has topped the one that the event has."""
        peak, self._peak = self._peak, None
        if peak is None or peak.reading.score <= self._pictured:
            return b""
        self._pictured = peak.reading.score
        return with_boxes(peak.look(), (box for box in peak.reading.regions if box.score > 1))
