"""A table of a preset over the six scenes, redoing only what a change affects.

    python benchmarks/experiment.py DATA [--preset FILE] [--scenes ped2,room]

Frames are cached for each scene, and evidence for each predictor under a hash of its settings and
source. A change to calibration or events is then judged in seconds. Figures for the manual come
from accuracy.py, which takes no short cuts.
"""

import argparse
import hashlib
import math
import pickle
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from footage import HEADLINE, SCENES, normal_paths, test_clips, truths

import oddframe
from oddframe.api import clips_in
from oddframe.detection.detector import Detector, Scale
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_out import HeldOut
from oddframe.detection.observer import grid_size
from oddframe.detection.readings import Collector
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.footage.recorders.recordings import join
from oddframe.learning import learn
from oddframe.learning.alarm import observe
from oddframe.learning.base import Allowance
from oddframe.learning.segments import Footage, Segment, survey
from oddframe.metrics.evaluate import evaluate
from oddframe.model.preset import read_preset
from oddframe.model.trained import Predictors, Trained
from oddframe.progress import SILENT
from oddframe.results.scan import ScannedClip
from oddframe.scanning.findings import assemble

CACHE = Path(".bench/experiments")
SOURCE = Path(oddframe.__file__).parent
SHARED_SOURCE = ["predictors/imaging.py", "detection/view.py", "detection/observer.py"]
OWN_SOURCE = {"motion": ["predictors/flow.py", "predictors/routine.py", "learning/routine.py"]}


def cached(key, make):
    path = CACHE / hashlib.sha256(repr(key).encode()).hexdigest()[:20]
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".new").write_bytes(pickle.dumps(make()))
        path.with_suffix(".new").replace(path)
    return pickle.loads(path.read_bytes())


class CachedFootage(Footage):
    def frames(self, segments):
        for _, of_recording in groupby(segments, key=lambda segment: segment.recording):
            parts = list(of_recording)
            for number, frame in cached((parts, self.geometry), partial(self._numbered, parts)):
                yield parts[number], frame

    def _numbered(self, parts):
        numbers = {part: number for number, part in enumerate(parts)}
        return [(numbers[part], frame) for part, frame in super().frames(parts)]


class Replay:
    """Stands in for the observer."""

    def __init__(self, observations):
        self._observations = iter(observations)

    def push(self, frame):
        return next(self._observations)


def evidence(settings, preset, footage, to_learn, to_observe):
    """The view, and one predictor's observations for each segment."""

    def make():
        plan = learn.Plan(preset.model_copy(update={"predictors": (settings,)}))
        predictors = learn.fit_predictors(footage, to_learn, plan, Allowance, SILENT)
        seen = {segment: [] for segment in to_observe}
        for segment, observation in observe(predictors, footage, to_observe):
            seen[segment].append(replace(observation, expected=None, error=None))
        return predictors.view, list(seen.values())

    files = [f"{package}/{settings.kind}.py" for package in ("predictors", "learning")]
    files += OWN_SOURCE.get(settings.kind, []) + SHARED_SOURCE
    source = [(SOURCE / name).read_bytes() for name in files]
    return cached((settings, source, to_learn, to_observe), make)


def observe_scene(data, scene, preset, sample_minutes):
    whole, probes, _ = cached(
        ("survey", data, scene), lambda: survey(clips_in(normal_paths(data, scene)), None)
    )
    geometry = preset.geometry(probes[0])
    footage = CachedFootage(geometry, None)
    to_learn, to_hold = learn.divide(whole, sample_minutes, geometry)
    tests = [Segment(recording, 0, math.inf) for recording in join(test_clips(data, scene))]
    merged = None
    for settings in preset.predictors:
        view, seen = evidence(settings, preset, footage, to_learn, to_hold + tests)
        for ours, theirs in zip(merged or [], seen, strict=False):
            for one, other in zip(ours, theirs, strict=True):
                one.maps |= other.maps
                one.values |= other.values
        merged = merged or seen
    held = ((n, one) for n, part in enumerate(merged[: len(to_hold)]) for one in part)
    held_out = HeldOut.gather([c.name for c in preset.channels], grid_size(geometry), held)
    clips = zip([segment.clips[0] for segment in tests], merged[len(to_hold) :], strict=True)
    return Predictors(preset, geometry, view, ()), held_out, list(clips)


def coverage_of(clip, geometry):
    reader = Reader(clip, geometry)
    for _ in reader:
        pass
    return reader.coverage


def replay(predictors, held_out, clips, channels):
    geometry = predictors.geometry
    calibration, _ = calibrate(held_out, channels, geometry.rate)
    scanned = []
    for clip, observations in clips:
        detector, collector = Detector(Replay(observations), Scale(calibration)), Collector()
        for one in observations:
            for reading in detector.push(Frame(np.empty(0), one.index, one.seconds)):
                collector.add(reading)
        for reading in detector.flush():
            collector.add(reading)
        coverage = cached(("coverage", clip), lambda clip=clip: coverage_of(clip, geometry))
        scanned.append(ScannedClip(clip.name, clip.path, coverage, collector.readings()))
    return assemble(Trained(predictors, calibration, held_out), scanned)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--scenes", default=",".join(SCENES))
    parser.add_argument("--sample", type=float, default=120, help="minutes to learn from")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    preset = read_preset(options.preset)
    for scene in options.scenes.split(","):
        observed = observe_scene(options.data, scene, preset, options.sample)
        scan = replay(*observed, preset.channels)
        figures = evaluate(scan, truths(options.data, scene, scan)).to_dict()
        print(f"{scene:8}{HEADLINE.format(**figures)}", flush=True)


if __name__ == "__main__":
    main()
