"""Sightings: where something was seen in one frame. `events/` joins them into tracks."""

from enum import IntEnum
from typing import NamedTuple

SURVEY_EVERY_S = 5  # STANDING is reported this often

# Left, top, right and bottom.
Edges = tuple[float, float, float, float]


class State(IntEnum):
    """The numbers are stored in scans."""

    MOVING = 0
    RESTING = 1
    SETTLED = 2  # It has rested for so long that it now joins the recent background.
    STANDING = 3  # It is in the recent background, but not in the learned one.
    GONE = 4  # It is in the recent background, but the place looks as it was learned again.
    HIDDEN = 5  # The whole picture has changed, so nothing can be told of any place.


class Sighting(NamedTuple):
    """The box is in fractions of the picture."""

    x: float
    y: float
    width: float
    height: float
    fill: float  # the share of the box that the thing covers
    state: int
    resting_place: bool = False  # In the normal footage, people stayed this low here.
    # Its mean colour, on the scale of `Planes`. Only for what is moving or resting.
    brightness: int = 0
    red: int = 0
    blue: int = 0

    @property
    def edges(self) -> Edges:
        return self.x, self.y, self.x + self.width, self.y + self.height


def area(box: Edges) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def overlap(one: Edges, other: Edges) -> float:
    """The area that they share."""
    if one[0] >= other[2] or other[0] >= one[2] or one[1] >= other[3] or other[1] >= one[3]:
        return 0.0
    width = min(one[2], other[2]) - max(one[0], other[0])
    return width * (min(one[3], other[3]) - max(one[1], other[1]))


def iou(one: Edges, other: Edges) -> float:
    shared = overlap(one, other)
    return shared and shared / (area(one) + area(other) - shared)


def around(*boxes: Edges) -> Edges:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def grown(box: Edges, by: float) -> Edges:
    return box[0] - by, box[1] - by, box[2] + by, box[3] + by
