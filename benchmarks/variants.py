"""Harder versions of a camera's footage. Frames keep their numbers, so the labels still hold.

relit    the test is in a dimmer, warmer light, with shadows and sunny patches that were not there
nudged   the test is shifted by 1.5% of its width, and slightly turned and enlarged
small    the whole camera is a dim inset in a busy walkway, whose people are larger than its own

Learning adds made-up shadows of other shapes to its pictures, so `relit` flatters the default.
"""

import itertools
import zlib
from pathlib import Path

import av
import cv2
import numpy as np
from footage import SCENES, Scene

from oddframe.report.video import write_video

VARIANTS = "relit", "nudged", "small"
WALKWAY = "ucsd/UCSDped1/Train"
SIZE, INSET = (480, 360), 0.3


def variant(data: Path, name: str, kind: str, work: Path) -> Scene:
    """Writes its footage under `work`, unless it is there."""
    scene, folder = SCENES[name], work.resolve() / f"{name}-{kind}"
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    normal = [str(folder / "normal")] if kind == "small" else scene.normal
    if not folder.exists():
        change = {"relit": relit, "nudged": nudged, "small": small}[kind](data, rng)
        sources = {"normal": scene.normal[0]} if kind == "small" else {}
        unfinished = folder.with_suffix(".new")
        for part, source in (sources | {"test": scene.test}).items():
            (unfinished / part).mkdir(parents=True, exist_ok=True)
            for clip in sorted((data / source).iterdir()):
                write_video(unfinished / part / clip.name, map(change, pictures(clip)), fps(clip))
        unfinished.rename(folder)
    return Scene(normal, str(folder / "test"), scene.labels)


def pictures(clip):
    with av.open(clip) as video:
        yield from (frame.to_ndarray(format="rgb24") for frame in video.decode(video=0))


def fps(clip):
    with av.open(clip) as video:
        return float(video.streams.video[0].average_rate)


def relit(data, rng):
    light = np.ones(SIZE[::-1], np.float32)
    for gain in 0.55, 0.55, 0.55, 1.5:
        patch = np.zeros_like(light)
        centre, sides = rng.uniform(0.1, 0.9, 2) * SIZE, rng.uniform([30, 90], [110, 300])
        corners = cv2.boxPoints((tuple(centre), tuple(sides), rng.uniform(30, 70)))
        cv2.fillConvexPoly(patch, corners.astype(np.int32), 1)
        light *= 1 + (gain - 1) * cv2.GaussianBlur(patch, (0, 0), 2)
    light = light[..., None] * np.float32([0.9, 0.8, 0.68])

    def change(picture):
        return cv2.convertScaleAbs(picture * cv2.resize(light, picture.shape[1::-1]))

    return change


def nudged(data, rng):
    heading = rng.uniform(0, 2 * np.pi)

    def change(picture):
        height, width = picture.shape[:2]
        move = cv2.getRotationMatrix2D((width / 2, height / 2), 0.7, 1.02)
        move[:, 2] += 0.015 * width * np.array([np.cos(heading), np.sin(heading)])
        return cv2.warpAffine(
            picture, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )

    return change


def small(data, rng):
    """No frame of the walkway is used twice."""
    walkway = itertools.chain.from_iterable(map(pictures, sorted((data / WALKWAY).iterdir())))

    def change(picture):
        whole = cv2.resize(next(walkway), SIZE, interpolation=cv2.INTER_CUBIC)
        scale = INSET * SIZE[0] / picture.shape[1]
        inset = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        dim = 0.5 * inset + rng.normal(0, 1.5, inset.shape)
        whole[16 : 16 + len(dim), 16 : 16 + dim.shape[1]] = dim.clip(0, 255)
        return whole

    return change
