"""A rendered walkway, seen by a fixed camera: footage whose unusual moments are known."""

import heapq
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.demo.actors import LOWER_LANE, UPPER_LANE, Actor, passers_by
from oddframe.demo.backdrop import HEIGHT, WIDTH, backdrop
from oddframe.demo.drawing import paint
from oddframe.demo.incidents import KINDS, Incident

__all__ = ["KINDS", "Incident", "render"]

_NOISE = 1.5  # grey levels, as of a fair sensor in daylight


def render(
    seconds: float,
    *,
    seed: int = 0,
    incidents: Iterable[Incident] = (),
    size: tuple[int, int] = (WIDTH, HEIGHT),
    fps: float = 10,
    crowd: float = 5,
) -> Iterator[Picture]:
    """RGB pictures of `size` (width, height), with `crowd` passers-by in view on average.

    The seed chooses the passers-by and the noise, never the view. The same seed and crowd give
    the same passers-by at any size, rate and length, with any incidents.
    """
    staged = [actor for incident in incidents for actor in incident.actors]
    arrivals = heapq.merge(
        sorted(staged, key=_entry),
        passers_by(UPPER_LANE, crowd / 2, seed),
        passers_by(LOWER_LANE, crowd / 2, seed),
        key=_entry,
    )
    waiting = next(arrivals, None)
    present: list[Actor] = []
    noise = _sensor_noise(size, seed)
    for index in range(round(seconds * fps)):
        now = index / fps
        while waiting and waiting.enters_s <= now:
            present.append(waiting)
            waiting = next(arrivals, None)
        present = [actor for actor in present if actor.leaves_s > now]
        poses = [(pose, actor.figure) for actor in present if (pose := actor.pose(now))]
        picture = backdrop(size).copy()
        for pose, figure in sorted(poses, key=lambda placed: placed[0].y):
            paint(picture, figure, pose)
        yield cv2.addWeighted(picture, 1, next(noise), 1, -128)


def _entry(actor: Actor) -> float:
    return actor.enters_s


def _sensor_noise(size: tuple[int, int], seed: int) -> Iterator[Picture]:
    """Centred on 128. Windows on one long strip, since fresh noise costs more than the scene."""
    rng = np.random.default_rng(seed)
    length = size[0] * size[1] * 3
    strip = (rng.standard_normal(3 * length, np.float32) * _NOISE + 128.5).astype(np.uint8)
    while True:
        start = rng.integers(2 * length)
        yield strip[start : start + length].reshape(size[1], size[0], 3)
