"""Finding the things that tracks are made of: whatever is not background.

A thing is what differs both from the background that was learned for this light and from the
recording's recent one, so that neither a shadow that has moved since learning nor the place where
someone stood a minute ago is taken for one.
"""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Picture, same_objects
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.background import OLDEST_S, SNAPSHOT_EVERY_S, RecentBackground, median
from oddframe.predictors.base import Channel, Evidence, Network, Predictor, PredictorSettings
from oddframe.predictors.dwelling import DWELL, LONGEST_S, LOW, Dwelling
from oddframe.predictors.figures import FIGURE, Figures
from oddframe.predictors.foreground import (
    Blob,
    Planes,
    blobs,
    change,
    count,
    differing,
    light_distance,
    stirring,
)
from oddframe.predictors.photographer import Photographer
from oddframe.predictors.sightings import SURVEY_EVERY_S, Edges, Sighting, State, area, around

LOOKS_A_SECOND = 4
MOST_SIGHTINGS = 24  # of each state, in one frame
_MOST_FOREGROUND = 0.5  # of the picture; more is the light or the lens
_MOVING_SHARE = 0.05  # of a blob's pixels
LEAST_RESTS = 3  # in the normal footage, for a resting place
_LEAST_CHANGES, _CHANGES_KEPT = 3, 15  # seconds, to tell a tree by where nothing was learned
_HIDDEN = Sighting(0.0, 0.0, 1.0, 1.0, 1.0, State.HIDDEN)


class TrackSettings(PredictorSettings):
    kind: Literal["tracks"] = "tracks"
    # `figure` needs the pretrained network.
    use: tuple[Literal["dwell", "figure"], ...] = Field(default=("dwell",), min_length=1)

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in (DWELL, FIGURE) if channel.name in self.use)

    @property
    def lead_in_s(self) -> float:
        return OLDEST_S + 2 * SNAPSHOT_EVERY_S + LONGEST_S

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        if not arrays:
            return UnlearnedSpotter(geometry)
        judged = FIGURE.name in self.use
        figures = Figures(geometry, arrays["figures"], networks["patches"]) if judged else None
        return Photographer(Spotter(geometry, arrays, figures), arrays["unrest"])


class LearnedBackgrounds:
    def __init__(self, pictures: Iterable[Picture]) -> None:
        self._planes = [Planes(picture) for picture in pictures]
        self._lights = np.array([planes.light for planes in self._planes])

    def nearest(self, now: Planes) -> Planes:
        return self._planes[int(light_distance(self._lights, now.light).argmin())]


class Spotter:
    """Looks LOOKS_A_SECOND times a second while anything moves, and otherwise once."""

    def __init__(
        self, geometry: Geometry, arrays: Mapping[str, Array], figures: Figures | None = None
    ) -> None:
        self._width, self._height = geometry.width, geometry.height
        self._backgrounds = LearnedBackgrounds(arrays["backgrounds"])
        self._unrest, self._rests = arrays["unrest"], arrays["rests"]
        self._snapshots = RecentBackground()
        self._before: Planes | None = None  # at the last look
        self._recent: Planes | None = None
        self._tick, self._second, self._moved = -1, -1, False
        self._seen: tuple[tuple[object, ...], list[Sighting]] = (), []  # from what, and what
        self._dwelling, self._figures = Dwelling(geometry), figures
        self._stirred: dict[Blob, float] = {}  # the share of each thing, at the last look
        self._between_looks: Evidence | None = None

    def push(self, frame: Frame) -> Evidence | None:
        self._moved |= not frame.still
        tick = int((frame.seconds + 1e-3) * LOOKS_A_SECOND)
        renew = frame.second != self._second or frame.after_break
        if not renew and (tick == self._tick or not self._moved):
            return self._between_looks
        held = self._before if self._before and self._before.picture is frame.picture else None
        now, earlier = held or Planes(frame.picture), self._recent
        if renew:
            self._recent = self._snapshots.at(frame.second, now)
            self._learned = self._usual(now, self._recent)
        survey = frame.second // SURVEY_EVERY_S != self._second // SURVEY_EVERY_S
        before = None if frame.after_break else self._before
        grounds = now, before, earlier, self._recent, self._unrest, renew, survey
        if not same_objects(grounds, self._seen[0]):
            self._stirred = {}
            self._seen = grounds, self._look(now, before, earlier, renew, survey)
        sightings = list(self._seen[1])
        if frame.after_break and earlier and _HIDDEN not in sightings:
            sightings.append(_HIDDEN)
        self._before, self._tick, self._second, self._moved = now, tick, frame.second, False
        maps = {DWELL.name: self._dwelling.push(frame.seconds, sightings)}
        if self._figures:
            maps[FIGURE.name] = self._figures.judged(frame, self._stirred)
        self._between_looks = Evidence(maps, expected=self._learned.picture)
        return Evidence(maps, expected=self._learned.picture, sightings=tuple(sightings))

    def _usual(self, now: Planes, recent: Planes) -> Planes:
        return self._backgrounds.nearest(now)

    def _look(
        self, now: Planes, before: Planes | None, earlier: Planes | None, renew: bool, survey: bool
    ) -> list[Sighting]:
        assert self._recent is not None
        new = differing(now, self._recent, self._unrest)
        changed = cv2.countNonZero(new)
        if changed > _MOST_FOREGROUND * new.size:
            return [_HIDDEN]
        if not (changed or survey or earlier is not self._recent):
            return []
        strange = differing(now, self._learned, self._unrest)
        foreground = cv2.bitwise_and(new, strange)
        things, sightings = blobs(foreground)[:MOST_SIGHTINGS], []
        if things:
            stirred = stirring(now.brightness, (before or now).brightness, self._unrest)
            for thing in things:
                pixels = count(stirred, thing.box)
                moves = pixels > max(2, _MOVING_SHARE * thing.pixels)
                self._stirred[thing] = pixels / thing.pixels
                state = State.MOVING if moves else State.RESTING
                sightings.append(self._sighting(thing, state, now.mean(foreground, thing.box)))
        standing = cv2.subtract(strange, new)
        others = {}
        if renew:
            others[State.GONE] = cv2.subtract(new, strange)
        if earlier is None:
            others[State.SETTLED] = standing
        elif earlier is not self._recent:
            others[State.SETTLED] = cv2.bitwise_and(differing(now, earlier, self._unrest), standing)
        if survey:
            others[State.STANDING] = standing
        for state, mask in others.items():
            sightings += [self._sighting(blob, state) for blob in _at_most(blobs(mask))]
        return sightings

    def _sighting(self, blob: Blob, state: State, colour: Sequence[int] = ()) -> Sighting:
        left, top, right, bottom = blob.box
        return Sighting(
            left / self._width,
            top / self._height,
            (right - left) / self._width,
            (bottom - top) / self._height,
            min(1.0, blob.pixels / area(blob.box)),
            state,
            state <= State.RESTING and self._is_resting_place(blob.box),
            *colour,
        )

    def _is_resting_place(self, box: Edges) -> bool:
        """Whether the whole of someone has been within about this box in the normal footage."""
        left, top, right, bottom = box
        width, height = right - left, bottom - top
        if height > LOW * width or not len(self._rests):
            return False
        lefts, tops, rights, bottoms = self._rests.T
        inside = (lefts >= left - width / 3) & (rights <= right + width / 3)
        inside &= (tops >= top - height / 2) & (bottoms <= bottom + height / 2)
        inside &= (rights - lefts) * (bottoms - tops) >= 0.2 * width * height
        return int(inside.sum()) >= LEAST_RESTS


class UnlearnedSpotter(Spotter):
    """With nothing learned, the recent background stands in for the learned one.

    So what has rested for about 70 s is no longer seen.
    """

    def __init__(self, geometry: Geometry) -> None:
        calm = np.zeros((geometry.height, geometry.width), np.uint8)
        super().__init__(geometry, {"backgrounds": np.empty(0), "unrest": calm, "rests": calm[:0]})
        self._changes: deque[Picture] = deque(maxlen=_CHANGES_KEPT)
        self._second_before: Planes | None = None

    def _usual(self, now: Planes, recent: Planes) -> Planes:
        before, self._second_before = self._second_before, now
        if before:
            self._changes.append(change(now.brightness, before.brightness))
        if len(self._changes) >= _LEAST_CHANGES:
            self._unrest = unrest_in(self._changes)
        return recent

    def _look(
        self, now: Planes, before: Planes | None, earlier: Planes | None, renew: bool, survey: bool
    ) -> list[Sighting]:
        ready = len(self._changes) >= _LEAST_CHANGES
        return super()._look(now, before, earlier, renew, survey) if ready else []


def unrest_in(changes: Sequence[Picture]) -> Picture:
    """How much each pixel always varies, from some changes over a second."""
    usual = cv2.blur(median(changes), (5, 5))
    return cv2.convertScaleAbs(np.maximum(usual, 2), alpha=3, beta=-6)


def _at_most(found: list[Blob]) -> list[Blob]:
    """One box stands for all the smallest, so that no place seems clear which is not."""
    if len(found) <= MOST_SIGHTINGS:
        return found
    boxes, pixels = zip(*found[MOST_SIGHTINGS - 1 :], strict=True)
    return [*found[: MOST_SIGHTINGS - 1], Blob(around(*boxes), sum(pixels))]
