"""Fitting the places that a detector is asked about into the one picture that it takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Picture
from oddframe.events.looks import centre, size
from oddframe.predictors.imaging import resized
from oddframe.predictors.kinds import Detection
from oddframe.predictors.object_detector import BLANK
from oddframe.predictors.sightings import Edges, area, around, overlap

_GRIDS = (1, 1), (2, 1), (2, 2), (3, 2)  # columns and rows
_CONTEXT = 1.6  # times a box's size, since a box may hold only the part of a thing that moves
_LEAST_VIEW = 0.2  # heights of the picture, in a tile
_MOST_ENLARGED = 2.5  # A detector takes what is larger and blurred for anything at all.
_LEGIBLE = 44  # pixels, along a thing's longer side


class Tile(NamedTuple):
    view: Edges  # in heights of the picture
    left: int  # these four in pixels of the canvas
    top: int
    width: int
    height: int

    @property
    def zoom(self) -> float:
        """Pixels for one height of the picture."""
        return self.height / (self.view[3] - self.view[1])

    def shows(self, box: Edges) -> bool:
        whole = overlap(self.view, box) >= 0.9 * area(box)
        return whole and self.zoom * max(size(box)) >= _LEGIBLE


@dataclass(frozen=True)
class Collage:
    """`aspect` is the picture's width over its height, and boxes are in its heights."""

    tiles: Sequence[Tile]
    shown: list[Edges]
    canvas: tuple[int, int]
    aspect: float

    @classmethod
    def of(
        cls,
        boxes: list[Edges],
        due: int,
        canvas: tuple[int, int],
        aspect: float,
        rows: float = math.inf,
    ) -> "Collage":
        """With the fewest tiles that show most of the first `due` boxes, or else as many as can be.

        Fewer tiles show more around them, where a small box may turn out to be part of someone.
        `rows` is the height of the source, in pixels.
        """
        for grid in _GRIDS:
            tiles = _tiles(boxes, *grid, canvas, aspect, _MOST_ENLARGED * rows)
            shown = [box for box in boxes if box == boxes[0] or any(t.shows(box) for t in tiles)]
            if 2 * len({*shown} & {*boxes[:due]}) >= due:
                break
        return cls(tiles, shown, canvas, aspect)

    @property
    def zoom(self) -> float:
        """The height of a picture that has all the detail that it can show."""
        return max(tile.zoom for tile in self.tiles)

    def cut_from(self, picture: Picture) -> Picture:
        canvas = np.full((*self.canvas[::-1], 3), BLANK, np.uint8)
        scale = np.tile([picture.shape[1] / self.aspect, picture.shape[0]], 2)
        for tile in self.tiles:
            low, high = np.split(np.multiply(tile.view, scale), 2)
            (left, top), (right, bottom) = np.rint(low).astype(int), np.rint(high).astype(int)
            part = picture[top : max(bottom, top + 1), left : max(right, left + 1)]
            if part.size:
                place = np.s_[tile.top : tile.top + tile.height, tile.left : tile.left + tile.width]
                canvas[place] = resized(part, (tile.width, tile.height))
        return canvas

    def placed(self, found: Sequence[Detection]) -> list[Detection]:
        """From fractions of the canvas to those of the picture. A box across tiles is dropped."""
        placed, (across, down) = [], self.canvas
        for one in found:
            box = (
                one.x * across,
                one.y * down,
                (one.x + one.width) * across,
                (one.y + one.height) * down,
            )
            for tile in self.tiles:
                own = tile.left, tile.top, tile.left + tile.width, tile.top + tile.height
                if overlap(box, own) >= 0.75 * area(box):
                    low = np.maximum(box[:2], own[:2])
                    x, y = (low - own[:2]) / tile.zoom + tile.view[:2]
                    width, height = (np.minimum(box[2:], own[2:]) - low) / tile.zoom
                    place = x / self.aspect, y, width / self.aspect, height
                    placed.append(Detection._make((*map(float, place), *one[4:])))
        return placed


def _tiles(
    boxes: list[Edges],
    columns: int,
    rows: int,
    canvas: tuple[int, int],
    aspect: float,
    most_zoom: float,
) -> list[Tile]:
    """Each takes the first box that has no tile yet, and as many more as stay legible."""
    width, height = canvas[0] // columns, canvas[1] // rows
    tiles: list[Tile] = []
    for number in range(columns * rows):
        if not (left := [box for box in boxes if not any(tile.shows(box) for tile in tiles)]):
            break
        place = number % columns * width, number // columns * height, width, height
        own, tile = left[:1], _tile(left[:1], *place, aspect, most_zoom)
        for box in left[1:]:
            wider = _tile([*own, box], *place, aspect, most_zoom)
            if wider.shows(own[0]) and all(map(wider.shows, filter(tile.shows, own))):
                own, tile = [*own, box], wider
        tiles.append(tile)
        boxes = left[1:]
    return tiles


def _tile(
    boxes: list[Edges],
    left: int,
    top: int,
    width: int,
    height: int,
    aspect: float,
    most_zoom: float,
) -> Tile:
    """It keeps the picture's proportions, and leaves part of its place blank if it must."""
    wanted = around(*map(_with_context, boxes))
    wanted = max(0.0, wanted[0]), max(0.0, wanted[1]), min(aspect, wanted[2]), min(1.0, wanted[3])
    across, down = size(wanted)
    zoom = min(width / max(across, _LEAST_VIEW), height / max(down, _LEAST_VIEW), most_zoom)
    width, height = min(width, math.ceil(zoom * aspect)), min(height, math.ceil(zoom))
    across, down = min(aspect, width / zoom), min(1.0, height / zoom)
    x, y = centre(wanted)
    x, y = min(max(0.0, x - across / 2), aspect - across), min(max(0.0, y - down / 2), 1 - down)
    return Tile((x, y, x + across, y + down), left, top, width, height)


def _with_context(box: Edges) -> Edges:
    margin = (_CONTEXT - 1) / 2 * max(size(box))
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
