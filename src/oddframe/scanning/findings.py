"""Putting a scan together from its clips' readings."""

from collections.abc import Sequence
from dataclasses import replace

from oddframe.detection.events import describe_event, event_rows, with_their_aftermath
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
        spans = event_rows(readings.seconds, readings.scores)
        events += [
            describe_event(clip.name, readings, coverage, channels, rows)
            for rows in with_their_aftermath(spans, readings, channels)
        ]
    numbered = [replace(event, number=number) for number, event in enumerate(events, 1)]
    return Scan(list(clips), numbered, notices)
