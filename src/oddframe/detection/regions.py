"""From a map to the boxes of its strangest parts."""

import cv2
import numpy as np

from oddframe.arrays import Map
from oddframe.detection.readings import Region

MOST_REGIONS = 4
EXTENT = 0.55  # a region reaches as far as the map stays above this share of its peak
WORTH_KEEPING = 0.2  # on the score's scale


def strongest_regions(strangeness: Map) -> tuple[Region, ...]:
    rows, columns = strangeness.shape
    regions: list[Region] = []
    left = strangeness.copy()
    while len(regions) < MOST_REGIONS:
        _, peak, _, place = cv2.minMaxLoc(left)
        if peak < max(WORTH_KEEPING, EXTENT * regions[0].score if regions else 0):
            break
        above = (left >= EXTENT * peak).astype(np.uint8)
        x, y, width, height = cv2.floodFill(above, None, place, (2,), flags=8)[3]
        regions.append(Region(x / columns, y / rows, width / columns, height / rows, peak))
        # With a margin, or the region's own slopes would be the next one.
        left[max(0, y - 1) : y + height + 1, max(0, x - 1) : x + width + 1] = 0
    return tuple(regions)
