"""One frame's sightings, as tracking takes them: in heights of the picture, and by state."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddframe.detection.readings import Readings
from oddframe.predictors.sightings import Edges, State, around, overlap

_SAME_COLOUR = 7


class Seen(NamedTuple):
    box: Edges
    mass: float  # the area that it covers
    state: int
    resting_place: bool
    colour: list[int]


@dataclass(slots=True)
class Look:
    frame: int
    seconds: float
    things: list[Seen] = field(default_factory=list)  # MOVING or RESTING
    settled: list[Seen] = field(default_factory=list)
    standing: list[Seen] = field(default_factory=list)
    gone: list[Seen] = field(default_factory=list)
    unsure: bool = False  # The light was switched, or the view is hidden or not the learned one.


def looks_in(readings: Readings, aspect: float) -> Iterator[tuple[int, Look]]:
    """Each with its row. `aspect` is the picture's width over its height."""
    found = readings.sightings
    x, y, width, height, fill = (
        found[name].astype(float) for name in ("x", "y", "width", "height", "fill")
    )
    boxes = zip(*np.array([x * aspect, y, (x + width) * aspect, y + height]).tolist(), strict=True)
    masses = (fill * width * aspect * height).tolist()
    rest = (found[name].tolist() for name in ("state", "resting_place"))
    colours = np.column_stack([found[name] for name in ("brightness", "red", "blue")]).tolist()
    seen = list(map(Seen, boxes, masses, *rest, colours))
    rows, starts = np.unique(found["row"], return_index=True)
    columns = rows, readings.frames[rows], readings.seconds[rows], starts
    stops = [*starts[1:].tolist(), len(seen)]
    for row, frame, seconds, start, stop in zip(*(c.tolist() for c in columns), stops):  # noqa: B905
        look = Look(frame, seconds)
        by_state = look.things, look.things, look.settled, look.standing, look.gone
        for one in seen[start:stop]:
            if one.state < len(by_state):
                by_state[one.state].append(one)
            else:
                look.unsure = True
        yield row, look


def covered(box: Edges, by: list[Seen]) -> float:
    """The area of the box that those in it span together, since a thing can be seen in pieces."""
    parts = [one.box for one in by if overlap(box, one.box)]
    return overlap(box, around(*parts)) if parts else 0.0


def moves(one: Seen) -> bool:
    return one.state == State.MOVING


def same_colour(one: Seen, other: Seen) -> bool:
    brightness, red, blue = (abs(a - b) for a, b in zip(one.colour, other.colour, strict=True))
    return brightness / 2 + red + blue <= _SAME_COLOUR


def size(box: Edges) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def centre(box: Edges) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
