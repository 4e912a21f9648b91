"""Normal pictures in light and weather that the footage may lack, so that those are normal too."""

from collections.abc import Iterator, Sequence
from itertools import cycle

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture


def weathered(greys: Sequence[Picture], count: int, rng: np.random.Generator) -> Iterator[Picture]:
    changes = cycle([_glare, _dark, _shadows, _streaks])
    for number in np.resize(rng.permutation(len(greys)), count).tolist():
        changed = next(changes)(greys[number].astype(np.float32), rng)
        yield np.clip(changed, 0, 255).astype(np.uint8)


def _patches(shape: tuple[int, ...], across: int, rng: np.random.Generator) -> Map:
    """Smooth noise with a spread of about 1."""
    coarse = rng.standard_normal((across, across), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _glare(grey: Map, rng: np.random.Generator) -> Array:
    """Light so strong that parts of the picture are blank."""
    return grey * (1.6 + 0.5 * np.tanh(_patches(grey.shape, 3, rng)))


def _dark(grey: Map, rng: np.random.Generator) -> Array:
    grain = cv2.GaussianBlur(rng.standard_normal(grey.shape), (0, 0), rng.uniform(0.3, 0.9))
    return grey * rng.uniform(0.2, 0.5) + grain * (rng.uniform(1, 4) / grain.std())


def _shadows(grey: Map, rng: np.random.Generator) -> Array:
    shade = 0.5 + 0.5 * np.tanh(rng.uniform(4, 30) * _patches(grey.shape, 4, rng))
    return grey * (1 - rng.uniform(0.3, 0.55) * shade)


def _streaks(grey: Map, rng: np.random.Generator) -> Array:
    """Thin bright lines: many short ones that fall, as rain, or a few long ones, as threads."""
    lines, side = np.zeros(grey.shape, np.uint8), max(grey.shape)
    count, length, spread = (80, 0.04, 0.3) if rng.random() < 0.5 else (12, 0.3, 3)
    for start in rng.random((count, 2)) * grey.shape[::-1]:
        angle = rng.normal(0, spread)
        end = start + side * length * rng.uniform(0.5, 1.5) * np.array(
            [np.sin(angle), np.cos(angle)]
        )
        cv2.line(
            lines, start.astype(int).tolist(), end.astype(int).tolist(), (255,), 1, cv2.LINE_AA
        )
    opacity = cv2.GaussianBlur(lines / np.float32(255), (0, 0), rng.uniform(0.4, 1))
    return grey + (245 - grey) * opacity * rng.uniform(0.3, 0.9)
