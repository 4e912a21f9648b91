"""Putting a scan together from its clips' readings."""

from collections.abc import Sequence
from dataclasses import replace

from oddframe.detection.events import describe_event, event_rows
from oddframe.detection.findings import Event, Notice
from oddframe.detection.notices import find_notices, scores_apart_from
from oddframe.model.trained import Trained
from oddframe.results.scan import Scan, ScannedClip


def assemble(model: Trained, clips: Sequence[ScannedClip]) -> Scan:
    channels, rate = model.predictors.preset.channels, model.predictors.geometry.rate
    events: list[Event] = []
    notices: list[Notice] = []
    for clip in clips:
        readings, coverage = clip.readings, clip.coverage
        found = find_notices(clip.name, readings, coverage, model.calibration.camera, rate)
        notices += found
        readings = replace(readings, scores=scores_apart_from(found, readings, channels))
        events += [
            describe_event(clip.name, readings, coverage, channels, rows)
            for rows in event_rows(readings.seconds, readings.scores)
        ]
    numbered = [replace(event, number=number) for number, event in enumerate(events, 1)]
    return Scan(list(clips), numbered, notices)
