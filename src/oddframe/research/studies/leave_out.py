"""What each predictor and each channel adds, worked out from the one scan."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oddframe.detection.calibration import blend
from oddframe.metrics.truth import labelled_clips
from oddframe.model.trained import Trained
from oddframe.research import protocols
from oddframe.research.rows import about_learning
from oddframe.research.studies.base import Bench
from oddframe.results.scan import Scan
from oddframe.scanning.findings import assemble

_NOTE = "Nothing is learned or scanned again; the alarm is set anew on the held-out footage."


def leave_out(bench: Bench) -> None:
    run = bench.plain
    model = run.model()
    scored = set(model.calibration.names)
    variants: dict[str, set[str]] = {"everything": set()}
    for part in model.predictors.preset.predictors:
        names = [channel.name for channel in part.channels if channel.name in scored]
        if len(names) > 1:
            variants[f"without the {part.kind} predictor"] = set(names)
        variants |= {f"without {name} ({part.kind})": {name} for name in names}
    for variant, absent in variants.items():
        if kept := scored - absent:
            clips = labelled_clips(scan_with(model, run.scan, kept), bench.scene.truths)
            bench.add(variant, protocols.live(clips) | about_learning([run]), _NOTE)


def scan_with(model: Trained, scan: Scan, names: Collection[str]) -> Scan:
    """The scores and events that the model would have given with only these channels."""
    kept = [channel for channel in model.predictors.preset.channels if channel.name in names]
    calibration = model.calibration_for(kept)
    scale = model.calibration.alarm / calibration.alarm
    clips = []
    for clip in scan.clips:
        if len(clip.readings):
            channels = {c.name: clip.readings.channels[c.name] * scale for c in kept}
            scores = blend(np.column_stack(list(channels.values())))
            readings = replace(clip.readings, scores=scores, channels=channels)
            clips.append(replace(clip, readings=readings))
    return assemble(model, clips)
