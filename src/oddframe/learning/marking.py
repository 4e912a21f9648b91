"""Marking an event of a scan: its frames are cut from the footage and kept."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Event
from oddframe.errors import FootageError, UsageError
from oddframe.events.following import DOWN, LEVEL, TAKEN
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.streams.capture import timed_name
from oddframe.learning.accept import CRF, LEAD_S, UNTIMED, described
from oddframe.model.marks import Mark, MarkedEvent, Record
from oddframe.model.trained import Trained
from oddframe.predictors.kinds import Kind
from oddframe.predictors.sightings import Edges, iou
from oddframe.report.excerpts import Cut
from oddframe.report.video import Encoder
from oddframe.results.scan import Scan

_LONGEST_S = 600.0
_AFTER_S = 2.0
_SAME_THING = 0.4  # intersection over union
_GRID = 16  # places across and down

# A track's kind, start, end and boxes.
Followed = tuple[Kind, float, float, Array]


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
    boxes = [
        (box.x / width, box.y / height, box.width / width, box.height / height, box.score)
        for box in event.boxes
    ]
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
        kind=event.kind,
        tracked=kinds_along(*_timed(scan, event, boxes)),
    )
    marked = MarkedEvent(event.id, record, folder)
    if mark == "normal" and not (len(described(model, marked, folder)) or record.box):
        raise UsageError(
            f"This model finds nothing unusual in event {event.id}, or does not know its view, "
            "so a mark would change nothing; check that it is the model of that camera."
        )
    return marked


def _timed(
    scan: Scan, event: Event, boxes: Sequence[tuple[float, ...]]
) -> tuple[list[tuple[float, ...]], list[Followed]]:
    """Its boxes and its clips' tracks, in the seconds of the recording."""
    clips = {clip.name: clip for clip in scan.clips_of(event)}
    seconds = {name: clip.offset + clip.readings.seconds for name, clip in clips.items()}
    frames = {name: clip.readings.frames for name, clip in clips.items()}
    timed = [
        (float(np.interp(box.frame, frames[name], seconds[name])), *own[:4])
        for box, own in zip(event.boxes, boxes, strict=True)
        for name in [box.clip or event.clip]
    ]
    tracks = [
        (track.kind, start, start + track.seconds, track.boxes)
        for track in scan.tracks
        if track.clip in clips or track.last_clip in clips
        for start in [scan.clip(track.clip).offset + track.start]
    ]
    return timed, tracks


def kinds_along(
    boxes: Sequence[tuple[float, ...]], tracks: Iterable[Followed]
) -> tuple[tuple[Kind, float, float], ...]:
    """An event has one kind, but can be about a cyclist and a skater both.

    `boxes` are its own, as a time, x, y, width and height.
    """
    found = {
        (own, round((x + width / 2) * _GRID) / _GRID, round((y + height / 2) * _GRID) / _GRID)
        for own, start, end, path in tracks
        if own not in ("", "other")
        for at, x, y, width, height, *_ in boxes
        if start <= at <= end
        for row in [max(0, int(path[:, 0].searchsorted(at - start, "right")) - 1)]
        if iou(_edges((x, y, width, height)), _edges(path[row, 1:])) >= _SAME_THING
    }
    return tuple(sorted(found))


def _edges(box: Iterable[float]) -> Edges:
    x, y, width, height = box
    return x, y, x + width, y + height


def tracked_box(cause: str, boxes: Iterable[tuple[float, ...]]) -> Edges | None:
    """Of an event that tracks raised. `boxes` are x, y, width, height and score."""
    own = [box[:4] for box in boxes if box[4] == LEVEL]
    if cause not in (DOWN.reason, TAKEN.reason) or not own:
        return None
    return _edges(map(median, zip(*own, strict=True)))
