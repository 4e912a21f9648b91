"""Choosing a bounded set of pretrained features that covers what the camera has shown."""

import cv2
import numpy as np

from oddframe.arrays import Array
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.nearest import nearest_network
from oddframe.learning.pretrained import pretrained_network
from oddframe.learning.segments import Segment
from oddframe.learning.usual import LIGHTS, Glimpses
from oddframe.learning.weather import weathered
from oddframe.predictors.base import Fitted
from oddframe.predictors.embedding import RATE, Embedder
from oddframe.predictors.features import FeatureSettings, distance, projected
from oddframe.predictors.runtime import open_network

MOST_PICTURES = 4000  # Longer footage is looked at less often.
WHITENING = 0.25  # the power of its variance that a direction is divided by; 0.5 would be full
NEW_LOOK = 0.01  # cosine distance from the features last noted in a cell
MOST_NOTED = 256  # in each cell
WEATHERED = 96  # pictures; they get a quarter of the exemplars
_ROUNDS = 6


def network_for(job: FitJob) -> bytes:
    """An earlier model's, since its exemplars are of that network."""
    if job.earlier and "patches" in job.earlier.networks:
        return job.earlier.networks["patches"]
    if "patches" not in job.shared:
        job.shared["patches"] = pretrained_network(job.progress)
    return job.shared["patches"]


class FeatureLearner:
    def __init__(self, settings: FeatureSettings, job: FitJob) -> None:
        self._settings = settings
        self._rng = np.random.default_rng(job.seed)
        self._earlier = job.earlier if job.extend else None
        self._graph = network_for(job)
        self._embedder = Embedder(job.geometry, settings.side, open_network(self._graph))
        self._rate = min(RATE, MOST_PICTURES / max(job.seconds, 1))
        self._tick: tuple[Segment, int] | None = None
        self._glimpses = Glimpses(self._rng)
        self._cells: _Cells | None = None

    def observe(self, segment: Segment, frame: Frame) -> None:
        tick = segment, int(frame.seconds * self._rate + 1e-3)
        if tick == self._tick:
            return
        self._tick = tick
        self._glimpses.offer(frame.picture)
        if self._embedder.push(frame):
            features = self._embedder.features
            features = features.reshape(-1, features.shape[-1])
            self._cells = self._cells or _Cells(*features.shape)
            self._cells.offer(features)

    def fit(self, allowance: Allowance) -> Fitted:
        assert self._cells
        arrays = dict(self._earlier.arrays) if self._earlier else self._cells.whitening()
        cells = [projected(noted, arrays) for noted in self._cells.noted()]
        everywhere, usual = list(cells), self._glimpses.usual()
        if self._earlier:
            usual = np.concatenate([usual, arrays["usual"]])[: 2 * LIGHTS]
            everywhere.append(arrays["anywhere"])
            inherited = arrays["here"].reshape(len(cells), *arrays["here"].shape[2:])
            cells = [np.vstack(both) for both in zip(inherited, cells, strict=True)]
        count = min(self._settings.exemplars_per_cell, max(map(len, cells)))
        here = np.array([cell[np.resize(_farthest_apart(cell, count), count)] for cell in cells])
        arrays["here"] = here.reshape(*self._embedder.shape, count, -1).astype(np.float16)
        quarter = self._settings.exemplars // 4
        seen = _covering(np.vstack(everywhere), 3 * quarter, self._rng)
        imagined = _covering(projected(self._weathered(), arrays), quarter, self._rng)
        arrays["anywhere"] = np.vstack([seen, imagined]).astype(np.float16)
        networks = {"patches": self._graph, "nearest": nearest_network(arrays["anywhere"])}
        return Fitted(arrays | {"usual": usual}, networks)

    def _weathered(self) -> Array:
        greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in self._glimpses.kept]
        features = np.array([*map(self._embedder.of, weathered(greys, WEATHERED, self._rng))])
        return features.reshape(-1, features.shape[-1])


class _Cells:
    """The features that each cell has shown, thinned out whenever its store is full."""

    def __init__(self, cells: int, length: int) -> None:
        self._noted = np.zeros((cells, MOST_NOTED, length), np.float16)
        self._filled = np.zeros(cells, int)
        self._last = np.zeros((cells, length), np.float32)
        self._count, self._sum, self._products = 0, np.zeros(length), np.zeros((length, length))

    def offer(self, features: Array) -> None:
        self._count += len(features)
        self._sum += features.sum(axis=0)
        self._products += features.T @ features
        (changed,) = np.nonzero(distance(features, self._last) > NEW_LOOK)
        self._last[changed] = self._noted[changed, self._filled[changed]] = features[changed]
        self._filled[changed] += 1
        room = self._noted.shape[1]
        for cell in np.flatnonzero(self._filled == room):
            kept = _farthest_apart(self._noted[cell].astype(np.float32), room // 2)
            self._noted[cell, : len(kept)], self._filled[cell] = self._noted[cell, kept], len(kept)

    def noted(self) -> list[Array]:
        return [noted[:filled] for noted, filled in zip(self._noted, self._filled, strict=True)]

    def whitening(self) -> dict[str, Array]:
        """Turns down the directions in which normal footage varies most."""
        mean = self._sum / self._count
        variances, directions = np.linalg.eigh(self._products / self._count - np.outer(mean, mean))
        gains = (variances + 0.1 * variances.mean() + 1e-6) ** -WHITENING
        projection = directions * gains
        return {"mean": mean.astype(np.float32), "projection": projection.astype(np.float32, "C")}


def _farthest_apart(vectors: Array, count: int) -> list[int]:
    """Greedy k-centre, starting from the most typical."""
    closeness = vectors @ vectors.T
    kept = [int(closeness.sum(axis=1).argmax())]
    nearest = closeness[kept[0]].copy()
    while len(kept) < min(count, len(vectors)):
        kept.append(int(nearest.argmin()))
        np.maximum(nearest, closeness[kept[-1]], out=nearest)
    return kept


def _covering(vectors: Array, count: int, rng: np.random.Generator) -> Array:
    """A quarter are drawn at random, and the rest in rounds from those that are worst covered."""
    if len(vectors) <= count:
        return vectors
    kept = [vectors[rng.choice(len(vectors), count // 4, replace=False)]]
    nearest, batch = np.full(len(vectors), -1.0), (count - count // 4) // _ROUNDS
    parts = np.array_split(vectors, 1 + len(vectors) // 2048)
    for _ in range(_ROUNDS):
        closeness = np.concatenate([(part @ kept[-1].T).max(axis=1) for part in parts])
        nearest = np.maximum(nearest, closeness)
        # The very worst are much alike, so only a third of them are taken.
        kept.append(vectors[rng.choice(nearest.argsort()[: 3 * batch], batch, replace=False)])
    return np.vstack(kept)
