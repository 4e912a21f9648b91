"""The pictures behind an event: what was seen, what was expected, and where they differ."""

from collections.abc import Mapping

import cv2
import numpy as np

from oddframe.detection.findings import Event
from oddframe.events.summary import highest_channel
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.model.trained import Trained
from oddframe.report.pictures import Explanation, by_rarity
from oddframe.results.scan import Scan
from oddframe.scanning.jobs import TAIL_S
from oddframe.scanning.settings import ScanSettings

REPLAY_S = 3.0
LONGEST_REPLAY_S = 180.0


def explain(
    models: Mapping[str, Trained], scan: Scan, settings: ScanSettings, event: Event
) -> Explanation | None:
    """A scan keeps no pictures, so this runs the detector up to the event's peak again."""
    clip, recording = scan.clip(event.peak_clip), scan.recording_of(event.peak_clip)
    model, stored = models[clip.camera], clip.readings
    row = int(stored.rows_of(np.array(event.peak_frame)))
    channel = highest_channel(stored, model.predictors.preset.channels, row)
    peak_s = clip.offset + event.peak_seconds
    event_s = scan.clip(event.clip).offset + event.start
    # A channel that judges places must see the thing come, or takes it to have been there.
    before_s = 2 * max(channel.late_s, REPLAY_S)
    start_s = event_s - before_s if channel.needs_view else peak_s - REPLAY_S
    reader = RecordingReader(recording, model.predictors.geometry, fps=settings.fps)
    detector = model.for_recording(recording).detector(sensitivity=settings.sensitivity, maps=True)
    span = max(0.0, start_s, peak_s - LONGEST_REPLAY_S), peak_s + TAIL_S
    seen, readings = None, []
    for position, _, frame in reader.placed([span]):
        readings += detector.push(frame)
        if (recording.parts[position].clip.name, frame.index) == (clip.name, event.peak_frame):
            seen = frame
    readings += detector.flush()
    peak = next((r for r in readings if seen and r.seconds == seen.seconds), None)
    if seen is None or peak is None:
        return None
    foreseen = [reading for reading in readings if reading.expected is not None]
    nearest = min(foreseen, key=lambda reading: abs(reading.seconds - peak.seconds), default=peak)
    size = seen.picture.shape[1::-1]
    expected = None if nearest.expected is None else cv2.resize(nearest.expected, size)
    return Explanation(
        seen.picture, expected, by_rarity(peak, model.calibration, settings.sensitivity)
    )
