"""Exemplars of each place: how far each patch is from anything that normal footage showed there.

`appearance` judges the frame itself. `lasting` judges the median of the last few seconds, in which
passers-by vanish and only what stays is left.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Map, Picture, same_objects
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.background import median
from oddframe.predictors.base import Channel, Evidence, Network, Predictor, PredictorSettings
from oddframe.predictors.imaging import middle, resized, size_within, texture

SIDE = 64
PATCH = 8
SETTLE_S = 7  # a thing shows in the median after half of this
STAYS_S = 8  # and must then stay this long, so that a pause for breath is nothing
SNAPSHOT_EVERY_S = 15

# Passers-by all look somewhat new, so only something larger counts at once.
_APPEARANCE_POOL = 13
_LASTING_POOL = 5

_CHANNELS = {
    "appearance": Channel(
        "appearance",
        "an unfamiliar object",
        floor=0.5,
        margin=1.4,
        power=3,
        needs_view=True,
        vague=True,
    ),
    "lasting": Channel(
        "lasting",
        "something left behind or moved",
        floor=0.4,
        power=8,
        late_s=SETTLE_S + STAYS_S,
        needs_view=True,
        variant=("restless", "someone staying too long"),
    ),
}


class ExemplarSettings(PredictorSettings):
    kind: Literal["exemplars"] = "exemplars"
    use: tuple[Literal["appearance", "lasting"], ...] = Field(
        default=("appearance", "lasting"), min_length=1
    )
    exemplars: int = Field(default=384, ge=1, le=4096)  # for each patch and channel
    # A change that stays is then part of the scene.
    accept_after_s: float = Field(default=120, ge=30, le=3600)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_CHANNELS[name] for name in self.use)

    @property
    def lead_in_s(self) -> float:
        return 3 * self.accept_after_s + SNAPSHOT_EVERY_S + 2 * SETTLE_S + STAYS_S

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return Exemplars(self, geometry, arrays)


class Patches:
    """Turns frames into (patches, PATCH x PATCH) of texture, as seen now and as settled."""

    def __init__(self, geometry: Geometry) -> None:
        self.size = size_within(geometry, SIDE, PATCH)
        self.count = self.size[0] * self.size[1] // PATCH**2
        self._seconds: deque[tuple[int, Array, Picture]] = deque()
        self._second: int | None = None
        self._latest: tuple[Picture, Array] | None = None

    def of(self, frame: Frame) -> Array:
        """The same array for as long as the picture is held."""
        if self._latest is None or self._latest[0] is not frame.picture:
            seen = texture(resized(frame.grey, self.size))
            tiles = seen.reshape(-1, PATCH, self.size[0] // PATCH, PATCH)
            self._latest = frame.picture, tiles.swapaxes(1, 2).reshape(self.count, -1)
        return self._latest[1]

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
        while len(self._seconds) > 3 and self._seconds[0][0] <= frame.second - SETTLE_S:
            self._seconds.popleft()
        if len(self._seconds) < 3 or frame.second - self._seconds[0][0] < SETTLE_S - 3:
            return None
        recent = [patches for _, patches, _ in self._seconds]
        centre = recent[len(recent) // 2]
        if 2 * sum(patches is centre for patches in recent) > len(recent):
            return centre
        if len(recent) % 2:
            return median(recent)
        ordered = np.sort(recent, axis=0)
        return (ordered[len(ordered) // 2] + ordered[len(ordered) // 2 - 1]) / 2

    def restless(self, strange: Map) -> bool:
        """Whether the strangest place kept changing, as a person does and a bag does not."""
        greys = [grey for _, _, grey in self._seconds][-4:]
        steps = [cv2.absdiff(before, after) for before, after in pairwise(greys)]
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
        unrest = arrays.get("unrest", np.zeros(self._patches.count, np.float32))
        self._unrest = self._patches.as_picture(np.repeat(unrest[:, None], PATCH**2, axis=1))
        self._snapshots: deque[tuple[int, Array]] = deque()
        self._accepted: Bank | None = None
        # How strange the accepted changes are, and how much of that is still there.
        self._accepted_change: Map | None = None
        self._standing: Map | float = 0.0
        self._settled: deque[Array] = deque(maxlen=STAYS_S + 1)
        self._lasting = Evidence({})
        self._judged: tuple[object, ...] = ()  # what that rests on, if on nothing else
        self._evidence: Evidence | None = None

    def push(self, frame: Frame) -> Evidence | None:
        new_second = self._patches.begins_second(frame)
        if not new_second and (frame.calm or "appearance" not in self._banks):
            return self._evidence
        patches = self._patches.of(frame)
        if new_second:
            before = self._lasting
            self._lasting = self._judge_settled(frame, self._patches.settle(frame, patches))
            if self._lasting is before and "appearance" not in self._banks:
                return self._evidence
        maps = dict(self._lasting.maps)
        if "appearance" in self._banks:
            banks = self._banks["appearance"], self._accepted
            # Someone who passes a parked car is like neither the car nor anyone seen before.
            strange = self._strangeness(patches, banks, _APPEARANCE_POOL)
            maps["appearance"] = np.maximum(strange - self._standing, 0)
        self._evidence = Evidence(maps, self._lasting.values)
        return self._evidence

    def _judge_settled(self, frame: Frame, settled: Array | None) -> Evidence:
        if settled is None:
            self._settled.clear()
            return Evidence({})
        self._remember(frame.second, settled)
        self._standing = 0.0
        if self._accepted_change is not None and (change := self._change(settled)) is not None:
            self._standing = np.minimum(change, self._accepted_change)
        self._settled.append(settled)
        if "lasting" not in self._banks or len(self._settled) <= STAYS_S:
            return Evidence({})
        grounds = settled, self._settled[0], self._snapshots[-1]
        if self._lasting.maps and same_objects(grounds, self._judged):
            return self._lasting
        # What was there when the recording began was not left behind during it.
        earlier = self._accepted or Bank(self._snapshots[0][1][:, None])
        banks = self._banks["lasting"], earlier
        # Where people keep coming and going, the median is strange but never the same for long.
        drift = self._pooled(np.square(settled - self._settled[0]), _LASTING_POOL)
        strange = np.maximum(
            self._strangeness(settled, banks, _LASTING_POOL) - drift - self._unrest, 0
        )
        notable = strange.max() > _CHANNELS["lasting"].floor / 2
        self._judged = () if notable else grounds
        restless = notable and self._patches.restless(strange)
        return Evidence({"lasting": strange}, {"restless": float(restless)})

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
        self._accepted_change = self._change(old[-1]) if old else None

    def _change(self, settled: Array) -> Map | None:
        """How strange the settled scene is, around anything that could raise the alarm."""
        if "appearance" not in self._banks:
            return None
        strange = self._strangeness(settled, [self._banks["appearance"]], _APPEARANCE_POOL)
        alarming = (strange > _CHANNELS["appearance"].floor).astype(np.uint8)
        around = cv2.dilate(alarming, np.ones((_APPEARANCE_POOL,) * 2))
        return strange * around if alarming.any() else None

    def _strangeness(self, patches: Array, banks: Iterable[Bank | None], pool: int) -> Map:
        misfits = np.square([patches - bank.nearest(patches) for bank in banks if bank])
        least = misfits[misfits.sum(axis=2).argmin(axis=0), np.arange(len(patches))]
        strange = self._pooled(least, pool)
        # Another light, noise or rain makes every patch a little strange.
        return np.maximum(strange - 0.5 * middle(strange), 0)

    def _pooled(self, squares: Array, pool: int) -> Map:
        picture = self._patches.as_picture(squares)
        # Mirrored at the border, half an object would count as a whole one.
        energy = cv2.blur(picture, (pool, pool), borderType=cv2.BORDER_CONSTANT)
        return np.sqrt(np.maximum(energy, 0))
