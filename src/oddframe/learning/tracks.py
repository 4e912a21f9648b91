"""Learning the background in each light, and the places where people sit or lie."""

from collections import defaultdict, deque
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.features import network_for
from oddframe.learning.figures import MOST_FIGURES, usual_figures
from oddframe.learning.segments import Segment
from oddframe.predictors.background import median
from oddframe.predictors.base import Fitted
from oddframe.predictors.dwelling import LOW
from oddframe.predictors.figures import FIGURE
from oddframe.predictors.foreground import (
    Planes,
    blobs,
    change,
    count,
    differing,
    light_distance,
    stirring,
)
from oddframe.predictors.runtime import open_network
from oddframe.predictors.sightings import Edges, around, grown, overlap
from oddframe.predictors.tracks import (
    LEAST_RESTS,
    LearnedBackgrounds,
    TrackSettings,
    unrest_in,
)

MOST_BACKGROUNDS = 8
MOST_RESTS = 2000
_SNAPSHOTS = 256
_ONE_LIGHT = 10  # of `light_distance`
_LEAST_SNAPSHOTS, _MOST_SNAPSHOTS = 5, 41  # for one background
_PLACES = 6  # across and down. Each keeps its own sample, or a sleeper would be lost among walkers.
_STIRS_OF_A_PLACE = 16

Item = TypeVar("Item")


class _EvenSample(Generic[Item]):
    """Evenly spread over all that it is offered, and between half of `most` and `most` long."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self._most, self._offered, self._stride = most, 0, 1

    def offer(self, item: Item) -> None:
        if not self._offered % self._stride:
            self.items.append(item)
            if len(self.items) > self._most:
                self.items, self._stride = self.items[::2], 2 * self._stride
        self._offered += 1


class _Stir(NamedTuple):
    picture: Picture
    box: Edges
    before: Picture | None = None  # if it has just stopped: the picture some seconds earlier


class TrackLearner:
    def __init__(self, settings: TrackSettings, job: FitJob) -> None:
        self._earlier = job.earlier.arrays if job.extend and job.earlier else {}
        self._graph = network_for(job) if FIGURE.name in settings.use else None
        self._calm = np.zeros((job.geometry.height, job.geometry.width), np.uint8)
        self._snapshots = _EvenSample[Picture](_SNAPSHOTS)
        self._changes = _EvenSample[Picture](_MOST_SNAPSHOTS)
        self._stirs = defaultdict[object, _EvenSample[_Stir]](
            lambda: _EvenSample(_STIRS_OF_A_PLACE)
        )
        self._seconds: deque[Planes] = deque(maxlen=6)
        self._stirring: list[Edges] = []
        self._second = -1

    def observe(self, segment: Segment, frame: Frame) -> None:
        if frame.after_break:
            self._seconds.clear()
            self._stirring = []
        elif frame.second == self._second:
            return
        self._second, now = frame.second, Planes(frame.picture)
        self._snapshots.offer(frame.picture)
        self._seconds.append(now)
        if len(self._seconds) < 3:
            return
        first, second = self._seconds[-3], self._seconds[-2]
        self._changes.offer(change(now.brightness, second.brightness))
        masks = (stirring(one.brightness, second.brightness, self._calm) for one in (first, now))
        before, stirs = self._stirring, [blob.box for blob in blobs(cv2.bitwise_or(*masks))[:4]]
        self._stirring = stirs
        # What stirs near something larger is its shadow, its reflection or its feet.
        reaches = [grown(box, box[3] - box[1]) for box in stirs]
        for position, box in enumerate(stirs):
            if _is_low(box) and not any(overlap(reach, box) for reach in reaches[:position]):
                self._keep(_Stir(second.picture, box))
        for box in before:
            if not any(overlap(other, box) for other in stirs):
                self._keep(_Stir(now.picture, box, self._seconds[0].picture))

    def _keep(self, stir: _Stir) -> None:
        (left, top, right, bottom), (rows, columns) = stir.box, self._calm.shape
        place = (left + right) * _PLACES // (2 * columns), (top + bottom) * _PLACES // (2 * rows)
        self._stirs[place].offer(stir)

    def fit(self, allowance: Allowance) -> Fitted:
        backgrounds = _backgrounds(self._snapshots.items)
        unrest = _unrest(self._changes.items) if self._changes.items else self._calm
        learned = LearnedBackgrounds(backgrounds)
        rests, figures = self._rests(learned, unrest), self._figures(learned, unrest)
        if self._earlier:
            backgrounds = _most_different([*backgrounds, *self._earlier["backgrounds"]])
            unrest = np.maximum(unrest, self._earlier["unrest"])
            rests = np.concatenate([rests, self._earlier["rests"]])[:MOST_RESTS]
        arrays = {"backgrounds": np.stack(backgrounds), "unrest": unrest, "rests": rests}
        return Fitted(arrays | figures, {"patches": self._graph} if self._graph else {})

    def _figures(self, backgrounds: LearnedBackgrounds, unrest: Picture) -> dict[str, Array]:
        if not self._graph:
            return {}
        # Snapshots of a quiet camera would show nobody.
        stirred = (stir.picture for own in self._stirs.values() for stir in own.items)
        pictures = [*{id(one): one for one in (*self._snapshots.items, *stirred)}.values()]
        figures = usual_figures(pictures, backgrounds, unrest, open_network(self._graph))
        figures = np.concatenate([figures, self._earlier.get("figures", figures[:0])])
        return {"figures": figures[:: -(-len(figures) // (2 * MOST_FIGURES))]}

    def _rests(self, backgrounds: LearnedBackgrounds, unrest: Picture) -> Array:
        """The whole box of each low thing that stirred where it was, or that came to rest."""
        rests = []
        for picture, box, before in (stir for own in self._stirs.values() for stir in own.items):
            now = Planes(picture)
            strange = differing(now, backgrounds.nearest(now), unrest)
            things = [thing for thing in blobs(strange) if overlap(thing.box, grown(box, 2))]
            if things and before is None:
                rests.append(around(box, *(thing.box for thing in things)))
            elif things and before is not None:
                new = cv2.bitwise_and(strange, differing(now, Planes(before), unrest))
                if count(new, things[0].box) > things[0].pixels / 2:
                    rests += [things[0].box] * LEAST_RESTS  # Whoever lies quite still is seen once.
        return np.array([*filter(_is_low, rests)], np.float32).reshape(-1, 4)


def _is_low(box: Edges) -> bool:
    return box[3] - box[1] <= LOW * (box[2] - box[0])


def _unrest(changes: list[Picture]) -> Picture:
    """A crowd changes a place as often as a tree does, but between two people it is quite still.

    So the calmest quarter of the changes must show it too. A tree's are 0.4 of its median.
    """
    calm = np.quantile(changes, 0.25, axis=0) / 0.4
    return cv2.min(unrest_in(changes), unrest_in([calm.clip(max=255).round().astype(np.uint8)]))


def _backgrounds(snapshots: list[Picture]) -> list[Picture]:
    """The median of the snapshots in each light, the commonest light first."""
    lights = np.array([Planes(picture).light for picture in snapshots])
    alike = np.array([light_distance(lights, light) <= _ONE_LIGHT for light in lights])
    left, found = np.ones(len(snapshots), bool), list[Picture]()
    while len(found) < MOST_BACKGROUNDS:
        members = np.flatnonzero(alike[(alike & left).sum(axis=1).argmax()] & left)
        if len(members) < _LEAST_SNAPSHOTS:
            break
        left[members] = False
        found.append(
            median([snapshots[n] for n in members[:: 1 + len(members) // _MOST_SNAPSHOTS]])
        )
    return found or [median(snapshots[:: 1 + len(snapshots) // _MOST_SNAPSHOTS])]


def _most_different(backgrounds: list[Picture]) -> list[Picture]:
    """Without those that are most like one before them."""
    lights = np.array([Planes(picture).light for picture in backgrounds])
    novelty = [light_distance(lights[:n], lights[n]).min(initial=255) for n in range(len(lights))]
    return [backgrounds[n] for n in sorted(np.argsort(novelty)[-MOST_BACKGROUNDS:])]
