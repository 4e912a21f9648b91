"""Taking a few photos of each thing that is sighted, and one of the scene when it changes."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.footage.frame import Frame
from oddframe.predictors.base import Evidence, Predictor
from oddframe.predictors.foreground import Planes
from oddframe.predictors.imaging import resized, to_jpeg
from oddframe.predictors.photos import FEATURE_BYTES, Photo
from oddframe.predictors.scenes import Scenes
from oddframe.predictors.sightings import Edges, Sighting, State, area, grown, iou

MOST_PHOTOS = 3  # twice a second
LONGEST_SIDE = 96
_RATE = 2
_EVERY_S = {State.MOVING.value: 10, State.RESTING.value: 30}
_GROWN = 2.0  # times its area: it has come into the picture, or much nearer
_BANDS = 3
_FEATURE_LENGTH = 40


class _Followed(NamedTuple):
    box: Edges
    taken_s: float = -math.inf
    taken_area: float = 0.0


class Photographer:
    """Adds photos to the evidence of a predictor that gives sightings.

    Tracks are joined only later, and without the pictures. So it follows things roughly by itself,
    and only to take few photos of each.
    """

    def __init__(self, spotter: Predictor, unrest: Picture) -> None:
        self._spotter, self._scenes = spotter, Scenes(unrest)
        self._followed: list[_Followed] = []
        self._tick = -1

    def push(self, frame: Frame) -> Evidence | None:
        evidence, scene = self._spotter.push(frame), self._scenes.push(frame)
        photos = [scene] if scene else []
        tick = int((frame.seconds + 1e-3) * _RATE)
        if evidence and evidence.sightings and tick != self._tick:
            self._followed = self._followed if tick - self._tick <= 2 * _RATE else []
            self._tick = tick
            due = self._due(evidence.sightings, frame.seconds + 1e-3)
            photos += [_photo(thing, frame.picture, evidence.expected) for thing in due]
        return replace(evidence or Evidence({}), photos=tuple(photos)) if photos else evidence

    def _due(self, sightings: tuple[Sighting, ...], seconds: float) -> list[Sighting]:
        earlier, self._followed, due = self._followed, [], list[Sighting]()
        for thing in sightings:
            if thing.state not in _EVERY_S:
                continue
            box = thing.edges
            reach = grown(box, 0.3 * thing.height)
            fit, before = max(((iou(reach, one.box), one) for one in earlier), default=(0, None))
            if before and fit:
                earlier.remove(before)  # If it has split, the smaller part is a new thing.
            else:
                before = _Followed(box)
            period_s = _EVERY_S[thing.state]
            stale = before.taken_s < seconds - seconds % period_s
            if (stale or area(box) > _GROWN * before.taken_area) and len(due) < MOST_PHOTOS:
                due.append(thing)
                before = _Followed(box, seconds, area(box))
            self._followed.append(before._replace(box=box))
        return due


def described(photos: tuple[Photo, ...], features: Array) -> tuple[Photo, ...]:
    """With the picture's (rows, columns, length) features in the appearance of each thing."""
    return tuple(_described(photo, features) if photo.appearance else photo for photo in photos)


def _described(photo: Photo, features: Array) -> Photo:
    down = _shares(photo.y, photo.height, features.shape[0])
    across = _shares(photo.x, photo.width, features.shape[1])
    pooled = across @ np.tensordot(down, features, 1)
    # Folding shortens it and keeps most distances, and needs no matrix that cameras must share.
    folded = np.bincount(np.arange(len(pooled)) % FEATURE_BYTES, pooled, FEATURE_BYTES)
    vector = _as_bytes(folded * _FEATURE_LENGTH / (np.linalg.norm(folded) + 1e-6))
    return photo._replace(appearance=photo.appearance[:-FEATURE_BYTES] + vector)


def _shares(start: float, length: float, cells: int) -> Array:
    edges = np.arange(cells + 1, dtype=np.float32) / cells
    return np.diff(np.clip(edges, start, start + length))


def _photo(thing: Sighting, picture: Picture, background: Picture | None) -> Photo:
    rows, columns = picture.shape[:2]
    left, top = round(thing.x * columns), round(thing.y * rows)
    width, height = max(1, round(thing.width * columns)), max(1, round(thing.height * rows))
    inside = np.s_[top : top + height, left : left + width]
    behind = picture if background is None else background
    appearance = _as_bytes(_colours(picture[inside], behind[inside])) + bytes(FEATURE_BYTES)
    return Photo(*thing[:4], to_jpeg(cut_out(picture, thing[:4], LONGEST_SIDE)), appearance)


def cut_out(picture: Picture, box: tuple[float, ...], most: int) -> Picture:
    """A square around a box of fractions, as far as it fits, and no wider than `most`."""
    rows, columns = picture.shape[:2]
    x, y, width, height = np.multiply(box, (columns, rows, columns, rows))
    side = max(round(1.4 * max(width, height)), columns // 5)
    wide, high = min(side, columns), min(side, rows)
    left = min(max(round(x + (width - wide) / 2), 0), columns - wide)
    top = min(max(round(y + (height - high) / 2), 0), rows - high)
    scale = min(1.0, most / max(wide, high))
    size = max(1, round(wide * scale)), max(1, round(high * scale))
    return resized(picture[top : top + high, left : left + wide], size)


def _colours(crop: Picture, behind: Picture) -> Array:
    """Of its top, middle and bottom, and then its shape. The background counts for little."""
    size = 8, 6 * _BANDS
    small = cv2.resize(crop, size, interpolation=cv2.INTER_AREA)
    apart = cv2.absdiff(small, cv2.resize(behind, size, interpolation=cv2.INTER_AREA))
    weights = (1 + np.minimum(apart.max(axis=2), 40.0) ** 2).reshape(_BANDS, -1)
    planes = Planes(small)
    values = np.reshape([planes.brightness, *planes.colours], (3, _BANDS, -1)) - 128.0
    shares = weights / weights.sum(axis=1, keepdims=True)
    means = (values * shares).sum(axis=2)
    contrast = np.sqrt(((values[0] - means[0, :, None]) ** 2 * shares).sum(axis=1))
    # Light changes the brightness more than the colour.
    shape = 15 * math.log(crop.shape[1] / crop.shape[0]), 20 * weights.mean() / weights.max()
    return np.concatenate([0.5 * means[0], 2.5 * means[1:].ravel(), 0.5 * contrast, shape])


def _as_bytes(values: Array) -> bytes:
    return np.clip(np.round(values), -127, 127).astype(np.int8).tobytes()
