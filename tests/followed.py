"""A small walkway with a model that has tracks, and scenes in which something stays."""

import numpy as np
from archives import LOSSLESS
from once import learned_once
from stand_in_detector import COLOURS
from videos import write_video

import oddframe
from oddframe.demo.scene import render
from oddframe.detection.readings import Collector
from oddframe.footage.coverage import Coverage
from oddframe.model.preset import Preset

SIZE, FPS = (192, 112), 5
PRESET = Preset(name="followed", predictors=[{"kind": "motion"}, {"kind": "tracks"}])
WITH_LASTING = Preset(
    name="lasting", predictors=[{"kind": "exemplars", "exemplars": 64}, {"kind": "tracks"}]
)


def scene(seconds, *incidents, crowd=0, seed=1, size=SIZE):
    return list(render(seconds, seed=seed, size=size, fps=FPS, crowd=crowd, incidents=incidents))


def learned(folder, pictures, preset=PRESET):
    normal = write_video(folder / f"{preset.name}.mp4", pictures, FPS, options=LOSSLESS)
    return oddframe.learn(normal, preset=preset)


def model_in(tmp_path_factory, lasting=False):
    preset = WITH_LASTING if lasting else PRESET
    return learned_once(
        tmp_path_factory, preset.name, lambda to: learned(to, scene(60, crowd=2, seed=0), preset)
    )


def each_reading(model, pictures):
    detector = model.detector()
    readings = [r for n, picture in enumerate(pictures) for r in detector.push(picture, n / FPS)]
    return readings + detector.flush()


def gathered(readings):
    collector = Collector()
    for reading in readings:
        collector.add(reading)
    return collector.readings()


def coverage_of(pictures):
    return Coverage(*pictures[0].shape[1::-1], frames=len(pictures), seconds=len(pictures) / FPS)


def events_in(model, pictures):
    readings = gathered(each_reading(model, pictures))
    return model.trained.findings("", [readings], coverage_of(pictures)).events


def dimmed(pictures, by):
    return [(picture * by).astype(np.uint8) for picture in pictures]


def with_blocks(seconds, *crossings):
    """Each is a label of the stand-in detector, when its block sets off, and pixels a second."""
    pictures = scene(seconds)
    for label, start_s, speed in crossings:
        for n, picture in enumerate(pictures[start_s * FPS :]):
            left = round(speed * n / FPS) + 8
            picture[64:92, left : left + 14] = COLOURS[label]
    return pictures
