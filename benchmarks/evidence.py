"""Scans from cached evidence, so that a change to the score or the events is judged in seconds.

A scene is learned and observed by the library's own calls. That is redone when the preset, the
footage's paths or any source file that could change the evidence does.
"""

import hashlib
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
from processes import WORK

import oddframe
from oddframe.api import clips_in
from oddframe.detection.detector import Detector
from oddframe.detection.readings import Collector
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.results.scan import ScannedClip
from oddframe.scanning.findings import assemble

CACHE = WORK / "evidence"
SOURCE = Path(oddframe.__file__).parent
# What only turns evidence into scores and events, and so is run afresh each time.
REPLAYED = {"calibration", "budget", "detector", "suppression", "fitting", "smoothing", "regions"}


def cache_key(*parts):
    digest = hashlib.sha256(repr(parts).encode())
    for package in "footage", "predictors", "detection", "learning":
        for path in sorted((SOURCE / package).rglob("*.py")):
            digest.update(b"" if path.stem in REPLAYED else path.read_bytes())
    return digest.hexdigest()[:20]


def learned(paths, preset, seed):
    """The model's folder."""
    folder = CACHE / cache_key(paths, preset, seed)
    if not folder.exists():
        oddframe.learn(paths, preset=preset, seed=seed).save(folder)
    return folder


def observed(folder, test):
    """For each clip: itself, its coverage and its observations."""
    path = CACHE / f"{cache_key(folder, test)}.pickle"
    if not path.exists():
        predictors, clips = oddframe.load(folder).trained.predictors, []
        for clip in clips_in(test):
            reader, observer = Reader(clip, predictors.geometry), predictors.observer()
            seen = [observer.push(frame) for frame in reader]
            seen = [replace(one, expected=None, error=None) for one in seen]
            clips.append((clip, reader.coverage, seen))
        path.with_suffix(".new").write_bytes(pickle.dumps(clips))
        path.with_suffix(".new").replace(path)
    return pickle.loads(path.read_bytes())


class Replay:
    """Stands in for the observer."""

    def __init__(self, observations):
        self._observations = iter(observations)

    def push(self, frame):
        return next(self._observations)


def scan(trained, clips, without=()):
    """As `scan` would write it, had the model been learned without these channels."""
    channels = [c for c in trained.predictors.preset.channels if c.name not in without]
    trained = replace(trained, calibration=trained.calibration_for(channels))
    scanned = []
    for clip, coverage, seen in clips:
        detector, collector = Detector(Replay(seen), trained.scale()), Collector()
        for one in seen:
            for reading in detector.push(Frame(np.empty(0), one.index, one.seconds)):
                collector.add(reading)
        for reading in detector.flush():
            collector.add(reading)
        scanned.append(ScannedClip(clip.name, clip.path, coverage, collector.readings()))
    return assemble(trained, scanned)
