"""Exemplars of each place: how far each patch is from anything that normal footage showed there.

`appearance` judges the frame itself. `lasting` judges the median of the last few seconds, in which
passers-by vanish and only what stays is left.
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
from oddframe.predictors.imaging import middle, resized, size_within, texture

SIDE = 64
PATCH = 8
SETTLE_S = 7  # a thing shows in the median after half of this
SNAPSHOT_EVERY_S = 15

_CHANNELS = {
    "appearance": Channel(
        "appearance", "an unfamiliar object", floor=0.5, forgiven=0.5, needs_view=True, vague=True
    ),
    "lasting": Channel(
        "lasting",
        "something left behind or moved",
        floor=0.4,
        forgiven=0.5,
        needs_view=True,
        variant=("restless", "someone staying too long"),
    ),
}


class ExemplarSettings(PredictorSettings):
    kind: Literal["exemplars"] = "exemplars"
    use: tuple[Literal["appearance", "lasting"], ...] = Field(
        ("appearance", "lasting"), min_length=1
    )
    exemplars: int = Field(384, ge=1, le=4096)  # for each patch and channel
    accept_after_s: float = Field(
        180, ge=30, le=3600
    )  # a change that stays is then part of the scene

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_CHANNELS[name] for name in self.use)

    @property
    def lead_in_s(self) -> float:
        return 3 * self.accept_after_s + SNAPSHOT_EVERY_S + 2 * SETTLE_S

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return Exemplars(self, geometry, arrays)


class Patches:
    """Turns frames into (patches, PATCH x PATCH) of texture, as seen now and as settled."""

    def __init__(self, geometry: Geometry) -> None:
        self.size = size_within(geometry, SIDE, PATCH)
        self._seconds: deque[tuple[int, Array, Picture]] = deque()
        self._second: int | None = None

    def of(self, frame: Frame) -> Array:
        width, height = self.size
        tiles = texture(resized(frame.grey, self.size)).reshape(-1, PATCH, width // PATCH, PATCH)
        return tiles.swapaxes(1, 2).reshape(width * height // PATCH**2, -1)

    def as_picture(self, patches: Array) -> Map:
        width, height = self.size
        tiles = patches.reshape(-1, width // PATCH, PATCH, PATCH)
        return tiles.swapaxes(1, 2).reshape(height, width)

    def begins_second(self, frame: Frame) -> bool:
        return frame.second != self._second

    def settle(self, frame: Frame, patches: Array) -> Array | None:
        """Call it once a second. None until enough seconds have passed for a median."""
        self._second = frame.second
        self._seconds.append((frame.second, patches, frame.grey))
        while self._seconds[0][0] <= frame.second - SETTLE_S:
            self._seconds.popleft()
        if len(self._seconds) < SETTLE_S - 2:
            return None
        ordered = np.sort([patches for _, patches, _ in self._seconds], axis=0)
        return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2

    def restless(self, strange: Map) -> bool:
        """Whether the strangest place kept changing, as a person does and a bag does not."""
        greys = [grey for _, _, grey in self._seconds][-4:]
        steps = [
            cv2.absdiff(before, after) for before, after in zip(greys, greys[1:], strict=False)
        ]
        always = cv2.blur(
            np.minimum.reduce([cv2.dilate(s, np.ones((5, 5))) for s in steps]), (5, 5)
        )
        there = resized(always, self.size)[strange >= 0.9 * strange.max()]
        return float(there.max()) > 12 + 2 * middle(always)


class Bank:
    """(patches, exemplars, PATCH x PATCH), searched for all patches at once."""

    def __init__(self, exemplars: Array) -> None:
        self._exemplars = exemplars
        self._half_norms = np.einsum("pev,pev->pe", exemplars, exemplars) / 2

    def nearest(self, patches: Array) -> Array:
        closeness = (self._exemplars @ patches[..., None])[..., 0] - self._half_norms
        return self._exemplars[np.arange(len(patches)), closeness.argmax(1)]


class Exemplars:
    def __init__(
        self, settings: ExemplarSettings, geometry: Geometry, arrays: Mapping[str, Array]
    ) -> None:
        self._accept_after_s = settings.accept_after_s
        self._patches = Patches(geometry)
        self._banks = {name: Bank(arrays[name]) for name in settings.use if name in arrays}
        self._snapshots: deque[tuple[int, Array]] = deque()
        self._accepted: Bank | None = None
        self._maps: dict[str, Map] = {}
        self._values: dict[str, float] = {}
        self._evidence: Evidence | None = None

    def push(self, frame: Frame) -> Evidence | None:
        new_second = self._patches.begins_second(frame)
        if frame.still and not new_second:
            return self._evidence
        patches = self._patches.of(frame)
        if new_second:
            self._judge_settled(frame, self._patches.settle(frame, patches))
        if "appearance" in self._banks:
            self._maps["appearance"] = self._strangeness(patches, self._banks["appearance"])
        self._evidence = Evidence(dict(self._maps), dict(self._values))
        return self._evidence

    def _judge_settled(self, frame: Frame, settled: Array | None) -> None:
        self._maps.pop("lasting", None)
        if settled is None:
            return
        self._remember(frame.second, settled)
        if "lasting" in self._banks:
            strange = self._maps["lasting"] = self._strangeness(settled, self._banks["lasting"])
            notable = strange.max() > _CHANNELS["lasting"].floor
            self._values["restless"] = float(notable and self._patches.restless(strange))

    def _remember(self, second: int, settled: Array) -> None:
        """Keep what the scene looked like some minutes ago, as further exemplars."""
        snapshots = self._snapshots
        if snapshots and snapshots[-1][0] // SNAPSHOT_EVERY_S == second // SNAPSHOT_EVERY_S:
            return
        snapshots.append((second, settled))
        while snapshots[0][0] < second - 3 * self._accept_after_s:
            snapshots.popleft()
        old = [patches for taken, patches in snapshots if taken <= second - self._accept_after_s]
        self._accepted = Bank(np.stack(old, 1)) if old else None

    def _strangeness(self, patches: Array, bank: Bank) -> Map:
        misfit = np.square(patches - bank.nearest(patches))
        if self._accepted is not None:
            to_accepted = np.square(patches - self._accepted.nearest(patches))
            better = to_accepted.sum(1) < misfit.sum(1)
            misfit[better] = to_accepted[better]
        energy = cv2.blur(self._patches.as_picture(misfit), (POOL, POOL))
        strange = np.sqrt(np.maximum(energy, 0))
        # Another light, noise or rain makes every patch a little strange.
        return np.maximum(strange - GLOBAL * middle(strange), 0)


POOL = 7
GLOBAL = 0.5
