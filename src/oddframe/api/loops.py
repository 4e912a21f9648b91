"""For a frame loop of the caller's own: scores from a `Feed`, and events from a `Monitor`."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from oddframe.arrays import Picture
from oddframe.detection.findings import Event, Notice
from oddframe.detection.readings import Reading
from oddframe.errors import UsageError
from oddframe.events.builder import EventBuilder
from oddframe.events.updates import Findings, Key, Update
from oddframe.events.visits import ZoneWatch
from oddframe.events.zones import Zone, caveats
from oddframe.footage.clock import later, parse_zone
from oddframe.footage.frame import Frame
from oddframe.footage.streams.intake import Intake
from oddframe.model.trained import Trained
from oddframe.naming.namer import Naming, detector_for
from oddframe.predictors.object_detector import ObjectDetector


class Feed:
    """Takes every picture of one recording, and gives a reading for each that is analysed."""

    def __init__(
        self, model: Trained, sensitivity: float, names: ObjectDetector | None = None
    ) -> None:
        self._detector = detector_for(model, Naming(names) if names else None, sensitivity)
        self.intake = Intake(model.predictors.geometry, model.summary["source"]["fps"], bool(names))
        self.source_size: tuple[int, int] | None = None  # of the first picture

    def push(self, frame: Frame | Picture, seconds: float | None = None) -> list[Reading]:
        """`frame` is a uint8 RGB or grey picture of any size, or a Frame from `Model.frames`.

        Without `seconds`, pictures are taken to come at the rate of the footage learned from.
        """
        taken = frame if isinstance(frame, Frame) else self.intake.take(frame, seconds)
        if taken is None:
            return []
        self.source_size = self.source_size or taken.source_size
        return self._detector.push(taken)

    def flush(self) -> list[Reading]:
        return self._detector.flush()


class Monitor:
    """Takes every picture of one recording, and says when events and notices open and close.

    Times are seconds from the first picture, and boxes are in its pixels.
    """

    def __init__(
        self,
        model: Trained,
        sensitivity: float,
        zones: Mapping[str, Zone],
        start: datetime | None,
        names: ObjectDetector | None,
    ) -> None:
        if start is None and any(zone.hours for zone in zones.values()):
            raise UsageError(
                "A zone with hours needs a clock; give `start`, the time of the first picture."
            )
        self._model, self._feed = model, Feed(model, sensitivity, names)
        local = start and start.replace(tzinfo=start.tzinfo or parse_zone(None))
        self._zones = ZoneWatch(zones, lambda seconds: local and later(local, seconds), bool(names))
        watched = model.predictors.view.watched
        for caveat in caveats(zones, watched, has_clock=True, has_names=bool(names)):
            warnings.warn(caveat, stacklevel=3)
        self._builder: EventBuilder | None = None
        self._findings = Findings()
        self._numbers: dict[Key, int] = {}
        self._finished = False
        self.reading: Reading | None = None  # the latest, which is half a second old

    @property
    def events(self) -> list[Event]:
        """All so far."""
        return self._findings.events

    @property
    def notices(self) -> list[Notice]:
        return self._findings.notices

    def push(self, frame: Frame | Picture, seconds: float | None = None) -> list[Update]:
        """Takes what `Feed.push` takes."""
        if self._finished:
            raise UsageError("This monitor is finished; start a new one for the next recording.")
        return self._read(self._feed.push(frame, seconds))

    def finish(self) -> list[Update]:
        """Closes what is still going on, when the recording has ended."""
        updates, self._finished = self._read(self._feed.flush()), True
        if self._builder:
            updates += self._numbered(self._builder.finish(self._feed.intake.coverage))
        self._builder = None
        return updates

    def _read(self, readings: list[Reading]) -> list[Update]:
        updates = []
        for self.reading in readings:
            self._builder = self._builder or EventBuilder(
                self._model.event_rules(self._feed.source_size), zones=self._zones
            )
            updates += self._builder.add(self.reading)
        return self._numbered(updates)

    def _numbered(self, updates: list[Update]) -> list[Update]:
        for position, update in enumerate(updates):
            if update.event:
                number = self._numbers.setdefault(update.key, len(self._numbers) + 1)
                updates[position] = replace(update, finding=replace(update.event, number=number))
        self._findings.apply(updates)
        return updates
