"""STem-GAN's table 4.2: how fast training batches can be fetched."""

import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import numpy as np

from oddframe.arrays import Array
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.base import FitJob
from oddframe.learning.segments import Footage, Segment, sample
from oddframe.learning.windows import Windows
from oddframe.predictors.adversarial import Loading
from oddframe.predictors.imaging import resized
from oddframe.predictors.stemgan import WINDOW, StemGanSettings
from oddframe.progress import SILENT
from oddframe.research.rows import about_learning
from oddframe.research.runs import normal_footage
from oddframe.research.studies.base import Bench, changed, part_of

SECONDS = 2.0  # for each combination
_FOOTAGE_S = 20
_COMBINATIONS = {
    "cache": Loading(prefetch=0, workers=1),
    "cache + prefetch": Loading(prefetch=4, workers=1),
    "prefetch + workers": Loading(cache=False, prefetch=4, workers=4),
    "cache + prefetch + workers": Loading(prefetch=4, workers=4),
}
_NOTE = "Batches are only fetched, so there is no training step for prefetching to hide behind."


def loading(bench: Bench) -> None:
    run = bench.plain
    for variant, way in _COMBINATIONS.items():
        speed = run.remembered(["loading", variant], partial(_frames_a_second, bench, way))
        row = {"protocol": "none", "auc": None, "frames_per_second": speed, "steps": None}
        bench.add(variant, about_learning([run]) | row | {"loading": way.model_dump()}, _NOTE)


def _frames_a_second(bench: Bench, way: Loading) -> float:
    settings = part_of(bench.method.preset, StemGanSettings)
    geometry = Geometry(**bench.plain.index["geometry"])
    footage, size = Footage(geometry, None), settings.picture_size(geometry)

    def read(segment: Segment) -> Iterator[Frame]:
        return (frame for _, frame in footage.frames([segment]))

    def pictures(frames: list[Frame]) -> Array:
        return np.stack([resized(frame.picture, size) for frame in frames])

    training = changed(settings.training, loading=way)
    job = FitJob(geometry, bench.method.seed, SILENT, read)
    windows = Windows(training, WINDOW + settings.targets, pictures, job, megabytes=600)
    for segment, frame in footage.frames(sample(normal_footage(bench.scene)[0], _FOOTAGE_S, 5)):
        windows.observe(segment, frame)
    windows.finish()
    fetched, started = 0, time.perf_counter()
    with closing(windows.batches()) as batches:
        for batch in batches:
            fetched += batch.shape[0] * batch.shape[1]
            if (seconds := time.perf_counter() - started) >= SECONDS:
                break
    return round(fetched / seconds, 1)
