"""When an area changed for good, from the scenes that were kept of it.

A scene is kept whenever the picture differs from five seconds before, so most are of someone who
paused. A change is for good if the new look is still there in most of the scenes that follow.
"""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Literal, NamedTuple

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Picture
from oddframe.detection.polygons import Polygon
from oddframe.errors import UsageError
from oddframe.footage.clock import DAY_S
from oddframe.predictors.background import SAME_LIGHT
from oddframe.predictors.foreground import Blob, Planes, blobs, differing, light_distance
from oddframe.predictors.imaging import from_jpeg
from oddframe.predictors.scenes import BLOCK_S, CELL, Steps, cells_of, pixels_of, steps_in
from oddframe.predictors.sightings import Edges, area, around, grown, overlap
from oddframe.searching.query import Query

FOR_GOOD_S = 30.0
_LATER = np.linspace(0.2, 1.2, 6)  # shares of that time, at which the new look is sought
_MOST_MISSES = 2  # of those, for passers-by
_LEAST_S = BLOCK_S - 1.0  # of footage on each side of a change
_AROUND_S = 2.0  # of a change, for the tracks that were there
_THINNEST = 4  # pixels. Less is an edge that has shifted.
_MOST_LIGHTS = 8
_CLEARER = 1.2  # times as strong an outline

What = Literal["appeared", "disappeared", "changed"]


class Scene(NamedTuple):
    """It holds from `time` to `until`. The rest is its Photo's."""

    time: float
    until: float
    jpeg: bytes
    steps: bytes


@dataclass(frozen=True)
class Difference:
    """The place was last seen as before at `start`, and first seen as after at `end`."""

    start: float
    end: float
    edges: Edges  # in fractions of the picture
    what: What
    confirmed: bool  # Otherwise the footage ends too soon to tell whether it lasted.
    before: Scene = field(repr=False)
    after: Scene = field(repr=False)

    @property
    def box(self) -> tuple[float, float, float, float]:
        left, top, right, bottom = self.edges
        return left, top, right - left, bottom - top

    def witnesses(self, camera: str) -> Query:
        """What finds the tracks that were there then."""
        left, top, right, bottom = grown(self.edges, 0.01)
        place = Polygon(((left, top), (right, top), (right, bottom), (left, bottom)))
        return Query(camera, self.start - _AROUND_S, self.end + _AROUND_S, area=place)


def check_for_changes(query: Query) -> None:
    if query.area is None:
        raise UsageError("Changes are sought in an area; give one, or 0,0,1,1 for everywhere.")
    if query.stayed_s > DAY_S:
        raise UsageError("For changes, --stayed can be a day at most; give less.")


def context_s(query: Query) -> float:
    """How much footage is needed on each side of a span, to know the changes within it."""
    return 3600 + 2 * query.stayed_s


def differences_in(scenes: Iterable[Scene], query: Query, zone: tzinfo) -> list[Difference]:
    """For the scenes of one camera, in order. The query's stay is how long "for good" is."""
    assert query.area
    found = _joined(_by_light(scenes, query.area, query.stayed_s or FOR_GOOD_S))
    starts, ends = np.reshape([(one.start, one.end) for one in found], (-1, 2)).T
    return list(compress(found, query.is_in_time(starts, ends, zone)))


def _by_light(scenes: Iterable[Scene], place: Polygon, lasting_s: float) -> list[Difference]:
    """Only scenes in the same light can be compared."""
    lights: list[_Light] = []  # the latest last
    found: list[Difference] = []
    for scene, steps in _relevant(scenes, place):
        if (picture := from_jpeg(scene.jpeg)) is None:
            continue
        fits = steps and np.multiply(steps[0].shape, CELL).tolist() == [*picture.shape[:2]]
        if not (fits and lights and lights[-1].shape == picture.shape):
            scene, planes = scene._replace(steps=b""), Planes(picture)
            nearest = min(lights, key=lambda light: light.distance(planes), default=None)
            if nearest and nearest.distance(planes) <= SAME_LIGHT:
                lights.remove(nearest)
            else:
                nearest = _Light(picture.shape, place, lasting_s)
            lights.append(nearest)
        found += lights[-1].push(scene, picture)
        if len(lights) > _MOST_LIGHTS:
            lights.remove(rarest := min(lights[:-1], key=lambda light: light.seconds))
            found += rarest.finish()
    return [*found, *(one for light in lights for one in light.finish())]


def _relevant(scenes: Iterable[Scene], place: Polygon) -> Iterator[tuple[Scene, Steps | None]]:
    """Those in which the area may have changed, and the one before each. Few are decoded."""
    masks: dict[tuple[int, ...], Flags] = {}
    held: list[tuple[Scene, Steps | None]] = []  # the latest such scene, and the latest other
    for scene in scenes:
        steps, touched = steps_in(scene.steps), True
        if steps and held:
            if (shape := steps[0].shape) not in masks:
                masks[shape] = place.mask(shape[1], shape[0])
            touched = not np.isnan(steps[0][masks[shape]]).all()
        if touched:
            yield from held
            held = []
        elif len(held) == 2:
            held = [(held[0][0]._replace(until=held[1][0].until), held[0][1])]
        held.append((scene, steps))
    yield from held


class _Seen(NamedTuple):
    """It stays compressed, since hours of them may be waiting."""

    scene: Scene  # without steps, unless they are from the scene before it in this light
    seconds: float  # of footage in this light before it


class _Light:
    """The area in one light. Its time stands still in any other, and while nothing is recorded."""

    def __init__(self, shape: tuple[int, ...], place: Polygon, lasting_s: float) -> None:
        self.shape, self.seconds = shape, 0.0
        self._lasting_s = lasting_s
        watched = place.mask(shape[1] // CELL, shape[0] // CELL)
        # With enough around the area to tell its change from one of exposure.
        left, top, width, height = cv2.boundingRect(watched.astype(np.uint8))
        margin = 2 + max(width, height) // 2
        self._origin = left - min(left, margin), top - min(top, margin)
        self._cells = np.s_[
            self._origin[1] : top + height + margin, self._origin[0] : left + width + margin
        ]
        self._watched = watched[self._cells]
        self._window = tuple(slice(CELL * part.start, CELL * part.stop) for part in self._cells)
        self._inside = place.mask(shape[1], shape[0])[self._window]
        self._calm = np.zeros(self._inside.shape, np.uint8)
        self._planes = lru_cache(maxsize=4 * len(_LATER))(self._decoded)
        self._waiting: deque[_Seen] = deque()
        self._latest: Planes | None = None  # the whole picture
        self._previous: _Seen | None = None
        self._known = np.empty(0, np.uint8)  # the window as it last was for good
        # For each cell that no longer looks so: when it last did, and that scene.
        self._open = np.zeros_like(self._watched)
        self._left, self._left_after_s, self._arrived = np.zeros((3, *self._open.shape))
        self._before = np.empty(self._open.shape, object)

    def distance(self, planes: Planes) -> float:
        if self._latest is None or planes.picture.shape != self.shape:
            return math.inf
        return float(light_distance(self._latest.light, planes.light))

    def push(self, scene: Scene, picture: Picture) -> list[Difference]:
        self._latest = Planes(picture)
        self._waiting.append(_Seen(scene, self.seconds))
        self.seconds += max(0.0, scene.until - scene.time)
        return self._judge_before(self.seconds - _LATER[-1] * self._lasting_s)

    def finish(self) -> list[Difference]:
        return self._judge_before(math.inf)

    def _decoded(self, jpeg: bytes) -> Planes:
        """Of the window."""
        picture = from_jpeg(jpeg)
        assert picture is not None
        return Planes(picture[self._window])

    def _judge_before(self, seconds: float) -> list[Difference]:
        found = []
        while self._waiting and self._waiting[0].seconds < seconds:
            seen = self._waiting[0]
            if self._previous:
                found += self._judge(seen, self._previous)
            else:
                self._known = self._planes(seen.scene.jpeg).picture
            self._previous = self._waiting.popleft()
        return found

    def _judge(self, seen: _Seen, previous: _Seen) -> list[Difference]:
        self._note_steps(seen, previous)
        found, now = [], self._planes(seen.scene.jpeg)
        lasting = now.picture
        if self._open.any():
            # Elsewhere it is as now, or a difference there would spread into these cells.
            known = Planes(np.where(pixels_of(self._open)[..., None], self._known, now.picture))
            mask = differing(now, known, self._calm) & pixels_of(self._open)
            held = self._held(mask, seen.seconds, now, known)
            changes = (self._difference(blob, held, seen, known) for blob in blobs(held))
            found = [change for change in changes if change]
            self._open &= cells_of(mask & ~held)
            lasting = np.where((pixels_of(self._open) & ~held)[..., None], self._known, lasting)
        self._known = lasting
        return found

    def _note_steps(self, seen: _Seen, previous: _Seen) -> None:
        """Without steps, anything may have happened since this light was last seen."""
        time = seen.scene.time
        unseen_s = time - previous.scene.until + 1.5 * BLOCK_S  # It would not have shown yet.
        last, first = np.full(self._open.shape, unseen_s), np.zeros(self._open.shape)
        if steps := steps_in(seen.scene.steps):
            last, first = (ages[self._cells] for ages in steps)
        stepped = self._watched & ~np.isnan(last)
        # The footage may begin with a passer-by. Then the look that came next is the old one.
        opened = stepped & (~self._open | (self._left_after_s < _LEAST_S))
        then = self._planes(previous.scene.jpeg).picture
        self._known = np.where(pixels_of(opened)[..., None], then, self._known)
        self._left[opened], self._arrived[stepped] = time - last[opened], time - first[stepped]
        self._left_after_s[opened] = seen.seconds - (last[opened] if steps else 0)
        np.place(self._before, opened, np.fromiter([previous.scene], object))
        self._open |= stepped

    def _held(self, mask: Picture, seconds: float, now: Planes, known: Planes) -> Picture:
        """The part of the mask that goes on looking as it does now, and not as it did."""
        moments = seconds + _LATER * self._lasting_s
        later = [bisect_right(self._waiting, at, key=attrgetter("seconds")) - 1 for at in moments]
        misses, at_last = np.zeros(mask.shape, np.uint8), np.zeros(mask.shape, bool)
        for number, position in reversed(list(enumerate(later))):
            if not cells_of(mask).any():
                return np.zeros_like(mask)
            missed = np.zeros(mask.shape, bool)
            if position:
                then = self._planes(self._waiting[position].scene.jpeg)
                gone = differing(then, now, self._calm)
                missed = (gone | ~differing(then, known, self._calm)) > 0
            misses += missed
            at_last |= ~missed
            lost = (misses > _MOST_MISSES) | (~at_last & (number < len(later) - 1))
            mask = np.where(lost, 0, mask)
        return mask

    def _difference(
        self, blob: Blob, held: Picture, seen: _Seen, known: Planes
    ) -> Difference | None:
        left, top, right, bottom = map(int, blob.box)
        if min(right - left, bottom - top) < _THINNEST:
            return None
        own = np.zeros_like(held)
        own[top:bottom, left:right] = held[top:bottom, left:right]
        inside = np.count_nonzero(own[self._inside])
        if inside < min(blob.pixels / 2, self._inside.sum() / 4):
            return None  # It is the edge of something beside the area.
        cells = tuple(pixels // CELL for pixels in own.nonzero())  # once for each of its pixels
        start, end = (float(np.median(times[cells])) for times in (self._left, self._arrived))
        followed_s = self.seconds - seen.seconds + seen.scene.time - end
        if min(followed_s, np.median(self._left_after_s[cells])) < _LEAST_S:
            return None  # It may be a passer-by, with whom the footage begins or ends.
        corners = np.add(blob.box, np.tile(self._origin, 2) * CELL) / np.tile(self.shape[1::-1], 2)
        before = self._before[cells][np.abs(self._left[cells] - start).argmin()]
        what = _what(own, known, self._planes(seen.scene.jpeg))
        return Difference(
            min(start, end), end, tuple(corners.tolist()), what,
            followed_s >= self._lasting_s, before, seen.scene,
        )  # fmt: skip


def _what(mask: Picture, before: Planes, after: Planes) -> What:
    """A thing has an outline, and the place where it was has none."""
    whole = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outline = cv2.morphologyEx(whole, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    was, is_now = (_edges(planes)[outline > 0].sum() for planes in (before, after))
    if max(was, is_now) <= _CLEARER * min(was, is_now):
        return "changed"
    return "appeared" if is_now > was else "disappeared"


def _edges(planes: Planes) -> Array:
    square = np.ones((3, 3), np.uint8)
    return cv2.morphologyEx(planes.picture, cv2.MORPH_GRADIENT, square).max(axis=2).astype(float)


def _joined(found: list[Difference]) -> list[Difference]:
    """A thing can come into view in parts, and is missed again in each light. It is one change."""
    kept: list[Difference] = []
    for one in sorted(found, key=lambda one: one.end - one.start):
        for position, other in enumerate(kept):
            at_once = one.start <= other.end + 1 and other.start <= one.end + 1
            if at_once and overlap(grown(one.edges, 0.02), other.edges):
                together = one.end - other.end < 2 * BLOCK_S > other.start - one.start
                main = one if together and area(one.edges) > area(other.edges) else other
                edges = around(one.edges, other.edges) if together else other.edges
                kept[position] = replace(main, edges=edges)
                break
        else:
            kept.append(one)
    return sorted(kept, key=lambda one: (one.end, one.start))
