"""Choosing a bounded set of patches that covers what each place has looked like."""

from typing import Any

import numpy as np

from oddframe.arrays import Array
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob, moment
from oddframe.learning.segments import Segment
from oddframe.predictors.base import Channel, Fitted
from oddframe.predictors.exemplars import PATCH, ExemplarSettings, Patches

NEW_LOOK = 0.1  # root mean square from the patch last noted at a place
LEAST_OCCASIONS = 6  # to tell a one-off from something that is merely not frequent
_INHERITED = -1


class ExemplarLearner:
    def __init__(self, settings: ExemplarSettings, job: FitJob) -> None:
        self._geometry = job.geometry
        self._patches = Patches(job.geometry)
        self._segment: Segment | None = None
        self._times: list[tuple[Segment, float]] = []
        rng = np.random.default_rng(job.seed)
        places = self._patches.count
        self._inherited = inherited = job.earlier.arrays if job.earlier and job.extend else {}
        self._choosers = {
            channel.name: _Chooser(
                channel, places, settings.exemplars, rng, inherited.get(channel.name)
            )
            for channel in settings.channels
        }

    def observe(self, segment: Segment, frame: Frame) -> None:
        if segment != self._segment:
            self._segment, self._patches = segment, Patches(self._geometry)
            for chooser in self._choosers.values():
                chooser.begin_segment()
        new_second = self._patches.begins_second(frame)
        if frame.calm and not new_second:
            return
        now = self._patches.of(frame)
        if new_second:
            self._times.append((segment, frame.seconds))
        settled = self._patches.settle(frame, now) if new_second else None
        for name, patches in ("appearance", now), ("lasting", settled):
            if patches is not None and name in self._choosers:
                self._choosers[name].offer(patches, len(self._times) - 1)

    def fit(self, allowance: Allowance) -> Fitted:
        occasions = np.array([segment.occasion for segment, _ in self._times] + [_INHERITED])
        arrays, one_offs = dict(self._inherited), set()
        for name, chooser in self._choosers.items():
            if chooser.offered:
                arrays[name], unrest, times = chooser.choose(occasions)
                if name == "lasting":
                    arrays["unrest"] = np.maximum(unrest, arrays.get("unrest", 0))
                one_offs |= times
        return Fitted(arrays, record={"dropped": self._moments(one_offs)})

    def _moments(self, times: set[int]) -> list[dict[str, Any]]:
        spans: dict[Segment, list[float]] = {}
        for segment, seconds in (self._times[time] for time in sorted(times)):
            spans.setdefault(segment, []).append(seconds)
        why = "looked like nothing else in the footage"
        return [moment(segment, seen[0], seen[-1] + 1, why) for segment, seen in spans.items()]


class _Chooser:
    """A quarter of the exemplars are typical in time; the rest lie as far apart as can be."""

    def __init__(
        self,
        channel: Channel,
        places: int,
        count: int,
        rng: np.random.Generator,
        inherited: Array | None,
    ) -> None:
        self._floor, self._count, self._rng = channel.floor, count, rng
        self._typical = np.zeros((places, max(1, count // 4), PATCH**2), np.float16)
        self._typical_times = np.zeros(self._typical.shape[1], int)
        self._noted = np.zeros((places, 3 * count, PATCH**2), np.float16)
        self._times = np.full(self._noted.shape[:2], _INHERITED)
        self._filled = np.zeros(places, int)
        self._last = np.full((places, PATCH**2), np.inf, np.float32)
        self.offered = 0
        if inherited is not None:
            self._noted[:, : inherited.shape[1]] = inherited
            self._filled[:] = inherited.shape[1]

    def begin_segment(self) -> None:
        self._last[:] = np.inf

    def offer(self, patches: Array, time: int) -> None:
        room = self._typical.shape[1]
        slot = self.offered if self.offered < room else self._rng.integers(self.offered + 1)
        self.offered += 1
        if slot < room:
            self._typical[:, slot], self._typical_times[slot] = patches, time
        (changed,) = np.nonzero(np.square(patches - self._last).mean(axis=1) > NEW_LOOK**2)
        self._last[changed] = self._noted[changed, self._filled[changed]] = patches[changed]
        self._times[changed, self._filled[changed]] = time
        self._filled[changed] += 1
        for place in np.flatnonzero(self._filled == self._noted.shape[1]):
            noted = self._noted[place]
            kept = _farthest_apart(_distances(noted), 1, 3 * self._count // 2)
            noted[: len(kept)], self._times[place, : len(kept)] = (
                noted[kept],
                self._times[place, kept],
            )
            self._filled[place] = len(kept)

    def choose(self, occasions: Array) -> tuple[Array, Array, set[int]]:
        """The exemplars; how new each patch is on a usual occasion; the times of the one-offs."""
        typical = min(self.offered, self._typical.shape[1])
        count = min(self._count, typical + int(self._filled.max()))
        chosen, unrest, one_offs = [], [], set()
        for place, filled in enumerate(self._filled):
            patches = np.vstack([self._typical[place, :typical], self._noted[place, :filled]])
            times = np.concatenate([self._typical_times[:typical], self._times[place, :filled]])
            distances = _distances(patches)
            novelty, worst = _novelty(distances, occasions[times])
            ranked = np.sort(worst[np.unique(occasions[times], return_index=True)[1]])[::-1]
            enough = len(ranked) >= LEAST_OCCASIONS
            unrest.append(np.median(worst[:typical]))
            # One or two occasions that were far stranger here than any other.
            third = ranked[:3][-1]
            odd = (
                enough
                & (worst > max(self._floor, 2 * third))
                & (novelty > max(self._floor / 2, third))
            )
            one_offs |= set(times[odd].tolist())
            seeds = max(1, int((~odd[:typical]).sum()))
            kept = _farthest_apart(distances[~odd][:, ~odd], seeds, count)
            chosen.append(patches[~odd][np.resize(kept, count)])
        return np.stack(chosen), np.array(unrest, np.float32), one_offs


def _novelty(distances: Array, occasions: Array) -> tuple[Array, Array]:
    """For each patch, its distance from all other occasions, and the greatest such in its own."""
    novelty = np.where(occasions[:, None] != occasions, distances, np.inf).min(axis=1)
    novelty[(occasions == _INHERITED) | np.isinf(novelty)] = 0
    worst = np.zeros(occasions.max() + 2)
    np.maximum.at(worst, occasions, novelty)
    return novelty, worst[occasions]


def _distances(patches: Array) -> Array:
    values = patches.astype(np.float32) / PATCH
    norms = np.square(values).sum(axis=1)
    return np.sqrt(np.maximum(norms[:, None] + norms - 2 * values @ values.T, 0))


def _farthest_apart(distances: Array, seeds: int, count: int) -> list[int]:
    """Greedy k-centre, starting from the first `seeds`."""
    kept = list(range(seeds))
    gap = distances[:seeds].min(axis=0)
    while len(kept) < min(count, len(distances)):
        kept.append(int(gap.argmax()))
        np.minimum(gap, distances[kept[-1]], out=gap)
    return kept
