"""Pictures of the place as it usually is, in each of its lights, to show beside an event."""

import numpy as np

from oddframe.arrays import Array, Picture

GLIMPSES = 96
LIGHTS = 4
ANOTHER_LIGHT = 12  # grey levels, in most of the picture
LEAST_GLIMPSES = 3  # for a light to be usual


class Glimpses:
    """A random sample of the pictures that it is offered."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, self._offered = rng, 0
        self.kept: list[Picture] = []

    def offer(self, picture: Picture) -> None:
        self._offered += 1
        if len(self.kept) < GLIMPSES:
            self.kept.append(picture)
        elif (slot := int(self._rng.integers(self._offered))) < GLIMPSES:
            self.kept[slot] = picture

    def usual(self) -> Array:
        """(lights, height, width, 3): medians, in which passers-by vanish. The commonest first."""
        pictures = np.stack(self.kept)
        coarse = pictures[:, ::8, ::8].reshape(len(pictures), -1).astype(np.int16)
        alike = (
            np.array([np.median(np.abs(coarse - one), axis=1) for one in coarse]) < ANOTHER_LIGHT
        )
        usual: list[Array] = []
        while len(usual) < LIGHTS and (not usual or alike.sum(axis=1).max() >= LEAST_GLIMPSES):
            group = alike[alike.sum(axis=1).argmax()].copy()
            usual.append(np.median(pictures[group], axis=0).astype(np.uint8))
            alike[:, group] = False
        return np.stack(usual)
