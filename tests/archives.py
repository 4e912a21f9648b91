"""Small archives in Frigate's layout, and a model of the scene that they show."""

import os
from datetime import UTC, datetime, timedelta
from functools import cache

from once import learned_once
from videos import write_video

import oddframe
from oddframe.demo.scene import Incident, render

SIZE = (128, 72)
NOON = datetime(2024, 11, 5, 12, 0, 7, tzinfo=UTC)


@cache
def pictures(seconds, *runners_at, fps=10, crowd=2):
    incidents = [Incident("runner", start, 3) for start in runners_at]
    return list(render(seconds, seed=1, size=SIZE, fps=fps, crowd=crowd, incidents=incidents))


def write_normal(folder):
    return write_video(folder / "normal.mp4", render(40, size=SIZE), options=LOSSLESS)


def model_in(tmp_path_factory):
    def learn(folder):
        return oddframe.learn(write_normal(folder), preset="sustained-speed")

    return learned_once(tmp_path_factory, "small", learn)


# Cutting and coding again then changes no picture.
LOSSLESS = {"crf": "0", "preset": "ultrafast"}


def frigate_path(root, start, camera="drive"):
    return root / f"{start:%Y-%m-%d/%H}/{camera}/{start:%M.%S}.mp4"


def record(root, shown, at_s=0, *, each_s=10, fps=10, camera="drive", start=NOON):
    """Write the pictures as files that were finished long ago, from `at_s` after `start`."""
    count, paths = round(each_s * fps), []
    for first in range(0, len(shown), count):
        path = frigate_path(root, start + timedelta(seconds=at_s + first / fps), camera)
        paths.append(write_video(path, shown[first : first + count], fps, options=LOSSLESS))
        os.utime(path, (NOON.timestamp(), NOON.timestamp()))
    return paths


def after_noon(moment):
    return (moment - NOON).total_seconds()
