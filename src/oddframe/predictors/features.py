"""How far each part of the picture is from all that normal footage showed, by pretrained features.

`unfamiliar` asks whether anything like it was seen anywhere in the picture. `stopped` asks the same
on a smaller scale, of only what has come and now keeps still. `misplaced` asks whether it was seen
at this very place, which takes hours of footage to know.
"""

from collections import deque
from collections.abc import Mapping
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Map, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel, Evidence, Network, Predictor, PredictorSettings
from oddframe.predictors.embedding import RATE, REFRESH_S, Area, Embedder, unit
from oddframe.predictors.imaging import middle

STILL_FOR = 3  # pictures, for a thing to have stopped
# The cosine distance of a cell's features at which it shows something else, and at which it moves.
REPLACED, MOVING = 0.1, 0.1
# Cells to average over. Passers-by all look somewhat new, so only what is still may be small.
LARGE, SMALL = 3.75, 1.75
FROM_THE_START = 0.3  # What was there when the recording began counts for this much.

_CHANNELS = {
    "unfamiliar": Channel(
        "unfamiliar",
        "an unfamiliar object",
        floor=0.23,  # Rain, headlights and webs reach about 0.16.
        margin=1.15,  # It cannot go far above what a passer-by gives.
        power=2,
        needs_view=True,
        vague=True,
    ),
    "stopped": Channel(
        "stopped",
        "something unusual has stopped here",
        floor=0.26,
        power=1.3,
        needs_view=True,
        vague=True,
    ),
    "misplaced": Channel(
        "misplaced",
        "something out of place",
        floor=0.6,
        margin=3,
        power=3,
        needs_view=True,
        vague=True,
    ),
}


class FeatureSettings(PredictorSettings):
    kind: Literal["features"] = "features"
    use: tuple[Literal["unfamiliar", "stopped", "misplaced"], ...] = Field(
        default=("unfamiliar", "stopped", "misplaced"), min_length=1
    )
    side: int = Field(default=256, ge=64, le=1024)  # the longer side of the network's picture
    exemplars: int = Field(default=5120, ge=32, le=65536)  # for the whole picture
    exemplars_per_cell: int = Field(default=64, ge=1, le=256)
    # A change that stays is then part of the scene.
    accept_after_s: float = Field(default=120, ge=30, le=3600)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_CHANNELS[name] for name in self.use)

    @property
    def lead_in_s(self) -> float:
        return 3 * self.accept_after_s + 2 * REFRESH_S

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        embedder = Embedder(geometry, self.side, networks["patches"])
        return Features(self, embedder, arrays, networks["nearest"])


def projected(features: Array, arrays: Mapping[str, Array]) -> Array:
    """The direction in which features depart from the camera's average, whatever the contrast."""
    flat = features.reshape(-1, features.shape[-1]) - arrays["mean"]
    return unit(flat @ arrays["projection"]).reshape(*features.shape[:-1], -1)


def distance(these: Array, those: Array) -> Map:
    return 1 - np.vecdot(these, those)


class Features:
    def __init__(
        self,
        settings: FeatureSettings,
        embedder: Embedder,
        arrays: Mapping[str, Array],
        nearest: Network,
    ) -> None:
        self._use, self._embedder, self._nearest = settings.use, embedder, nearest
        self._arrays = {name: arrays[name] for name in ("mean", "projection", "here", "usual")}
        self._past = Past(settings.accept_after_s)
        # Each cell's distance from the nearest exemplar: of the whole picture, and of its own.
        self._anywhere, self._here = np.zeros((2, *embedder.shape), np.float32)
        self._recent: deque[tuple[Array, Map]] = deque(maxlen=STILL_FOR)
        self._tick: int | None = None
        self._evidence: Evidence | None = None

    def push(self, frame: Frame) -> Evidence | None:
        tick = int(frame.seconds * RATE + 1e-3)
        if tick == self._tick:
            return self._evidence
        self._tick = tick
        area = self._embedder.push(frame)
        features = self._embedder.features
        if area:
            self._search(area)
        elif len(self._recent) == STILL_FOR and self._recent[0][0] is features:
            return self._evidence
        fresh, first = self._past.push(frame.second, features)
        self._recent.append((features, _strangeness(self._anywhere) * np.minimum(fresh, first)))
        if len(self._recent) == 1:  # What has changed cannot be told yet.
            return None
        weight = fresh * (FROM_THE_START + (1 - FROM_THE_START) * first)
        stillness = np.maximum(1 - distance(features, self._recent[0][0]) / MOVING, 0)
        stayed = np.min([strange for _, strange in self._recent], axis=0)
        maps = {
            "unfamiliar": _pooled(_strangeness(self._anywhere) * weight, LARGE),
            "misplaced": _pooled(_strangeness(self._here) * weight, LARGE),
            "stopped": _pooled(stayed * stillness, SMALL),
        }
        self._evidence = Evidence(
            {name: maps[name] for name in self._use},
            expected=self._usual(frame),
            features=lambda: features - self._arrays["mean"],
        )
        return self._evidence

    def _usual(self, frame: Frame) -> Picture:
        """The place as it usually is in this light."""
        usual = self._arrays["usual"]
        misfits = np.abs(usual[:, ::8, ::8].astype(np.int16) - frame.picture[::8, ::8])
        return usual[misfits.sum(axis=(1, 2, 3)).argmin()]

    def _search(self, area: Area) -> None:
        seen = projected(self._embedder.features[area], self._arrays)
        (closeness,) = self._nearest(seen.reshape(-1, seen.shape[-1]))
        self._here[area] = 1 - (self._arrays["here"][area] @ seen[..., None]).max(axis=(2, 3))
        anywhere = 1 - closeness.reshape(seen.shape[:2])
        self._anywhere[area] = np.minimum(anywhere, self._here[area])


class Past:
    """What the recording itself has shown, which normal footage from another day cannot know."""

    def __init__(self, accept_after_s: float) -> None:
        self._accept_after_s = accept_after_s
        self._snapshots: deque[tuple[int, Array]] = deque()

    def push(self, second: int, features: Array) -> tuple[Map, Map]:
        """From 0 to 1, how far each cell differs from what has stayed, and from the start."""
        snapshots = self._snapshots
        if not snapshots or snapshots[-1][0] // REFRESH_S != second // REFRESH_S:
            snapshots.append((second, features))
        while snapshots[0][0] < second - 3 * self._accept_after_s:
            snapshots.popleft()
        old = [then for taken, then in snapshots if taken <= second - self._accept_after_s]
        ones = np.ones(features.shape[:2], np.float32)
        if len(old) < 2:
            return ones, np.minimum(distance(features, snapshots[0][1]) / REPLACED, 1)
        differences = np.array([distance(features, then) for then in old])
        # Only what is in two snapshots running has stayed.
        least = np.maximum(differences[:-1], differences[1:]).min(axis=0)
        return np.minimum(least / REPLACED, 1), ones


def _strangeness(distances: Map) -> Map:
    """Distances crowd together near their top, where all that matters lies; the cube parts them."""
    cubes = distances**3
    # Another light, noise or rain makes every cell a little strange.
    return np.maximum(cubes - 0.5 * middle(cubes), 0)


def _pooled(strange: Map, cells: float) -> Map:
    """Averaged over a square that is this many cells wide, on a grid four times as fine."""
    fine = cv2.resize(strange, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    return cv2.blur(fine, (round(4 * cells) | 1,) * 2, borderType=cv2.BORDER_REPLICATE)
