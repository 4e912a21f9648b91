"""Background subtraction that discounts light and shadow, and the blobs that it leaves."""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.predictors.imaging import middle, resized
from oddframe.predictors.sightings import Edges, around, grown, overlap

# On a log scale a change of light is an offset. The 32 keeps noise in the dark small.
_LOG = np.round(110 * np.log1p(np.arange(256) / 32)).astype(np.uint8)
# What each sort of difference must reach by itself, on that scale. A shadow changes only the first.
_BRIGHTNESS, _PATTERN, _COLOUR = 48, 18, 13
_ENOUGH = 64  # of `difference`
_STIRRED = 9
_LEAST_PIXELS = 14
_LIGHT_SIZE = (16, 12)
_SQUARE, _UPRIGHT = np.ones((3, 3), np.uint8), np.ones((5, 3), np.uint8)


class Planes:
    """A picture as log brightness and two planes of colour."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        logs = cv2.cvtColor(cv2.LUT(picture, _LOG), cv2.COLOR_RGB2YCrCb)
        self.brightness, *self.colours = cv2.split(logs)

    def mean(self, mask: Picture, box: Edges) -> list[int]:
        """Of each plane, where the mask is set within the box."""
        planes, inside = (self.brightness, *self.colours), _part(mask, box)
        return [round(cv2.mean(_part(plane, box), inside)[0]) for plane in planes]

    @cached_property
    def light(self) -> Array:
        return resized(self.brightness[::4, ::4], _LIGHT_SIZE).ravel().astype(np.int16)

    @cached_property
    def slack(self) -> Picture:
        """An edge differs from itself after the slightest shift."""
        edges = cv2.morphologyEx(self.brightness, cv2.MORPH_GRADIENT, _SQUARE)
        return cv2.convertScaleAbs(edges, alpha=0.2)


class Blob(NamedTuple):
    box: Edges  # in pixels
    pixels: int


def light_distance(lights: Array, light: Array) -> Array:
    """For (..., cells). Whoever covers less than a third of the picture does not count."""
    rank = 2 * len(light) // 3
    return np.partition(np.abs(lights - light), rank)[..., rank]


def differing(now: Planes, background: Planes, unrest: Picture) -> Picture:
    """A mask. `unrest` is how much each pixel's brightness always varies, as in a tree."""
    signed = _centred(now.brightness, background.brightness)
    brightness = _size(signed)
    # Beside a thing, its blurred difference would leave a halo.
    pattern = cv2.min(cv2.absdiff(signed, cv2.blur(signed, (9, 9))), brightness)
    slack = cv2.add(cv2.add(background.slack, unrest), (middle(brightness),))
    brightness, pattern = cv2.subtract(brightness, slack), cv2.subtract(pattern, slack)
    red, blue = map(_size, map(_centred, now.colours, background.colours))
    colour = cv2.subtract(cv2.add(red, blue), slack)
    grey = cv2.addWeighted(brightness, _ENOUGH / _BRIGHTNESS, pattern, _ENOUGH / _PATTERN, 0)
    difference = cv2.addWeighted(grey, 1, colour, _ENOUGH / _COLOUR, 0)
    return _above(cv2.blur(difference, (3, 3)), _ENOUGH)


def change(now: Picture, before: Picture) -> Picture:
    """Between two brightness planes, apart from a change of exposure."""
    return _size(_centred(now, before))


def stirring(now: Picture, before: Picture, unrest: Picture) -> Picture:
    """A mask of what changed between two brightness planes."""
    changed = cv2.blur(cv2.subtract(change(now, before), unrest), (3, 3))
    return _above(changed, _STIRRED + 2 * middle(changed))


def blobs(mask: Picture) -> list[Blob]:
    """The largest first. The parts of a thing that lie close together are one."""
    if cv2.countNonZero(mask) < _LEAST_PIXELS:
        return []
    closed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _UPRIGHT)
    found = []
    for outline in cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if width * height >= _LEAST_PIXELS:
            box = x, y, x + width, y + height
            if (pixels := count(closed, box)) >= _LEAST_PIXELS:
                found.append(Blob(box, pixels))
    found.sort(key=lambda blob: -blob.pixels)
    return _joined(found)


def count(mask: Picture, box: Edges) -> int:
    return cv2.countNonZero(_part(mask, box))


def _part(plane: Picture, box: Edges) -> Picture:
    return plane[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])]


def _joined(parts: list[Blob]) -> list[Blob]:
    """Clothes of the background's colour cut a person in pieces, mostly one above the other."""
    wholes: list[Blob] = []
    for part in parts:
        for position, whole in enumerate(wholes):
            reach = min(0.4 * whole.pixels**0.5, 0.7 * part.pixels**0.5)
            left, top, right, bottom = grown(whole.box, 0.2 * reach)
            near = left, top - reach, right, bottom + reach
            across = min(right, part.box[2]) - max(left, part.box[0])
            if overlap(near, part.box) and across >= 0.5 * (part.box[2] - part.box[0]):
                wholes[position] = Blob(around(whole.box, part.box), whole.pixels + part.pixels)
                break
        else:
            wholes.append(part)
    return wholes


def _centred(plane: Picture, other: Picture) -> Picture:
    """Their difference, with its median at 128."""
    signed = cv2.addWeighted(plane, 1, other, -1, 128)
    offset = 128 - middle(signed)
    return cv2.add(signed, (offset,)) if offset else signed


def _size(centred: Picture) -> Picture:
    return cv2.convertScaleAbs(centred, beta=-128)


def _above(values: Picture, level: float) -> Picture:
    return cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1]
