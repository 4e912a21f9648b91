"""Marking an event of a scan: its frames are cut from the footage and kept."""

import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import median

from oddframe.detection.findings import Event
from oddframe.errors import FootageError, UsageError
from oddframe.events.following import DOWN, LEVEL, TAKEN
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.streams.capture import timed_name
from oddframe.learning.accept import CRF, LEAD_S, UNTIMED, described
from oddframe.model.marks import Mark, MarkedEvent, Record
from oddframe.model.trained import Trained
from oddframe.predictors.sightings import Edges
from oddframe.report.excerpts import Cut
from oddframe.report.video import Encoder
from oddframe.results.scan import Scan

_LONGEST_S = 600.0
_AFTER_S = 2.0


def marked_event(model: Trained, scan: Scan, event: Event, mark: Mark, folder: Path) -> MarkedEvent:
    """Its frames are written to `folder`."""
    if event.zone:
        raise UsageError(
            f"Event {event.id} was raised by the zone {event.zone}, whatever the model knows; "
            "change that zone instead."
        )
    cut, clip = Cut.of(scan, event), scan.clip(event.clip)
    recording, geometry = scan.recording_of(clip.name), model.predictors.geometry
    end = min(cut.end, cut.start + _LONGEST_S)
    reader = RecordingReader(recording, geometry, fps=scan.settings.get("fps"))
    first_s = max(0.0, cut.start - LEAD_S)
    began = recording.clock(first_s)
    name = timed_name(began.timestamp(), began.tzinfo) if began and began.tzinfo else UNTIMED
    folder.mkdir(parents=True, exist_ok=True)
    seconds = []
    size = geometry.width, geometry.height
    with closing(Encoder(folder / name, size, geometry.rate, crf=CRF)) as encoder:
        for frame in reader.spans([(first_s, end + _AFTER_S)]):
            seconds.append(frame.seconds)
            encoder.add(frame.picture, frame.seconds - seconds[0])
    if not any(cut.start <= at <= end for at in seconds):
        raise FootageError(
            f"The footage of event {event.id} is no longer in {clip.path}, and a mark needs its "
            "frames; put it back, or mark the next such event."
        )
    width, height = clip.coverage.width, clip.coverage.height
    boxes = (
        (box.x / width, box.y / height, box.width / width, box.height / height, box.score)
        for box in event.boxes
    )
    cause = event.cause or event.reason
    record = Record(
        mark=mark,
        at=event.start_time.timestamp() if event.start_time else time.time(),
        cause=cause,
        files=(name,),
        start=cut.start - seconds[0],
        end=end - seconds[0],
        sensitivity=max(1, scan.settings.get("sensitivity", 1)),
        box=tracked_box(cause, boxes),
    )
    marked = MarkedEvent(event.id, record, folder)
    if mark == "normal" and not (len(described(model, marked, folder)) or record.box):
        raise UsageError(
            f"This model finds nothing unusual in event {event.id}, or does not know its view, "
            "so a mark would change nothing; check that it is the model of that camera."
        )
    return marked


def tracked_box(cause: str, boxes: Iterable[tuple[float, ...]]) -> Edges | None:
    """Of an event that tracks raised. `boxes` are x, y, width, height and score."""
    own = [box[:4] for box in boxes if box[4] == LEVEL]
    if cause not in (DOWN.reason, TAKEN.reason) or not own:
        return None
    x, y, width, height = map(median, zip(*own, strict=True))
    return x, y, x + width, y + height
