"""A live camera's zones: keeping up with changes to them, and storing their events."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from oddframe.detection.readings import Reading, Region
from oddframe.events.visits import ZoneWatch, foot
from oddframe.events.zones import Zone, caveats
from oddframe.live.areas import watched, zones_of
from oddframe.live.cameras.pictures import Look, with_boxes
from oddframe.live.cameras.recorder import Cutter
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.tracker import SAVE_EVERY_S, LiveEvent
from oddframe.live.config import Config
from oddframe.live.store.write_queue import Trouble, WriteQueue
from oddframe.model.trained import Trained
from oddframe.predictors.sightings import State

_FRESH_S = 2.0  # for the best sight so far to be kept over a worse one
_CLEARER = 1.5  # times the size, for an event's picture to be replaced

log = logging.getLogger(__name__)


class _Sight(NamedTuple):
    """An event can come seconds after its visitor has left, if it had to wait for a name."""

    at: float
    look: Look
    boxes: list[Region]

    @property
    def size(self) -> float:
        return max(box.width * box.height for box in self.boxes)


class LiveZones:
    """Used by one thread. `recorders` are in order of preference."""

    def __init__(
        self,
        status: CameraStatus,
        config: Config,
        write_queue: WriteQueue,
        recorders: Sequence[Cutter],
    ) -> None:
        self._status, self._config, self._recorders = status, config, recorders
        self._write_queue, self._store = write_queue, write_queue.store
        self._trouble, self._caveat = Trouble(write_queue, status.name, "zone"), ""
        self._made_of: tuple[object, Trained | None] = None, None
        self._zones: dict[str, Zone] = {}
        self._watch: ZoneWatch | None = None
        self._latest: Look
        self._sights: dict[str, _Sight] = {}  # by zone
        self._saved: dict[str, tuple[LiveEvent, float]] = {}  # likewise, with its picture's size

    @property
    def any(self) -> bool:
        settings = self._store.settings(self._status.name)
        return bool(settings.zones or self._config.zones_of(self._status.name))

    def watch(self, at: Callable[[float], float]) -> ZoneWatch:
        """For a new run of the camera. `at` gives the Unix time of so many seconds into it."""
        zone, self._made_of = self._config.timezone, (None, None)
        self._watch = ZoneWatch({}, lambda seconds: datetime.fromtimestamp(at(seconds), zone))
        return self._watch

    def keep_up(self, model: Trained | None, at: float) -> None:
        """Before each reading. It does nothing unless the settings or the model are new."""
        settings = self._store.settings(self._status.name)
        if settings is self._made_of[0] and model is self._made_of[1]:
            return
        self._made_of, area = (settings, model), watched(settings, model)
        self._zones = zones_of(self._config, self._status.name, settings)
        self._sights = {name: sight for name, sight in self._sights.items() if name in self._zones}
        has_names = bool(self._status.naming)
        if self._watch:
            self._watch.use(self._zones, has_names, area)
        caveat = " ".join(caveats(self._zones, area, has_clock=True, has_names=has_names))
        if caveat != self._caveat:
            self._trouble.over(at)
            if caveat:
                self._trouble.report(caveat, at)
        self._caveat = caveat

    def see(self, reading: Reading, at: float, look: Look) -> None:
        sightings = reading.sightings if self._zones else ()
        things = [Region(*one[:4], 2) for one in sightings if one.state <= State.RESTING]
        feet = [foot((t.x, t.y, t.x + t.width, t.y + t.height)) for t in things]
        for name, zone in self._zones.items() if things else ():
            if inside := [t for t, on in zip(things, feet, strict=True) if zone.area.meets(on, on)]:
                new, old = _Sight(at, look, inside), self._sights.get(name)
                if not old or new.size >= old.size or at > old.at + _FRESH_S:
                    self._sights[name] = new
        self._latest = look

    def event_began(self, event: LiveEvent) -> None:
        name = self._status.name
        self._status.events += 1
        self._status.zone_events = (*self._status.zone_events, event.id)
        self._status.note_kind(event.id, event.kind)
        picture, size = self._picture(event, 0.0)
        if not picture:  # A thing at rest, or a step right across the zone
            boxes = [Region(*box[1:]) for box in event.boxes[-1:]]
            picture = with_boxes(self._latest(), boxes)
        self._saved[event.zone] = event, size
        self._write_queue.write(
            self._store.add_event, name, event.start, event.end, event.peak, event.peak_time,
            event.reason, event.boxes, picture, event_id=event.id, kind=event.kind,
            label=event.label, cause=event.cause, zone=event.zone,
        )  # fmt: skip
        log.info("%s: %s (event %s).", name, event.reason, event.id)
        any(recorder.begin(event.id, event.start) for recorder in self._recorders)

    def event_changed(self, event: LiveEvent) -> None:
        others = tuple(other for other in self._status.zone_events if other != event.id)
        self._status.zone_events = (*others, event.id) if event.ongoing else others
        self._status.note_kind(event.id, event.kind)
        for recorder in self._recorders:
            recorder.end(event.id, math.inf if event.ongoing else event.end)
        # After a restart, a recorder's camera goes on with an event that began before it.
        saved, size = self._saved.setdefault(event.zone, (replace(event, peak=0.0), math.inf))
        picture, size = self._picture(event, size) if saved.id == event.id else (b"", size)
        same = replace(saved, end=event.end, boxes=event.boxes) == event
        if picture or not same or event.end > saved.end + SAVE_EVERY_S:
            if saved.id == event.id:
                self._saved[event.zone] = event, size
            self._write_queue.write(
                self._store.update_event, event.id, event.end, event.peak, event.peak_time,
                event.reason, event.boxes, picture, ongoing=event.ongoing, kind=event.kind,
                label=event.label, cause=event.cause,
            )  # fmt: skip

    def _picture(self, event: LiveEvent, to_beat: float) -> tuple[bytes, float]:
        """A JPEG, if the event has had a clearly better sight; and the size to beat from now."""
        sight = self._sights.get(event.zone)
        during = sight and event.start - _FRESH_S <= sight.at <= event.end + _FRESH_S
        if not (sight and during and sight.size > _CLEARER * to_beat):
            return b"", to_beat
        return with_boxes(sight.look(), sight.boxes), sight.size
