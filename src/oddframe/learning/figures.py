"""Learning how the things in normal footage look."""

from collections.abc import Sequence

import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.predictors.base import Network
from oddframe.predictors.figures import LEAST_PIXELS, looks_of
from oddframe.predictors.foreground import Planes, blobs, differing
from oddframe.predictors.tracks import LearnedBackgrounds

MOST_FIGURES = 1024


def usual_figures(
    pictures: Sequence[Picture], backgrounds: LearnedBackgrounds, unrest: Picture, network: Network
) -> Array:
    """(figures, length). Without any, whatever keeps still is compared with the empty scene."""
    looks = []
    for picture in pictures:
        now = Planes(picture)
        things = blobs(differing(now, backgrounds.nearest(now), unrest))
        boxes = [thing.box for thing in things if thing.pixels >= LEAST_PIXELS]
        looks += looks_of(picture, boxes[: MOST_FIGURES // len(pictures)], network) if boxes else []
    height, width = unrest.shape
    return np.array(looks or looks_of(pictures[0], [(0, 0, width, height)], network), np.float16)
