"""The first stage of the detector: the camera's own state, and a steady picture for predictors."""

import math
from collections import deque
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from oddframe.arrays import Array, Flags, Map, Picture
from oddframe.detection.nudge import IN_PLACE, PLAINLY_BETTER, Nudge, enlarged, trackable, undone
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.imaging import middle, ones, resized, size_within, texture

SIDE = 96
MOST_REFERENCES = 32
RECOGNISED = 0.25  # the least correlation with a learned look; another view gives about 0
# A stream that cuts off the view's sides keeps its horizon and its paths, and so passes for it.
CROPS = np.linspace(0.9, 0.65, 6)  # shares of the width or the height
LARGEST_SHAKE = 0.04  # of the longer side
LEAST_CORNERS = 6  # to tell shake by
SHIFT_NOISE = 0.12  # pixels of the thumbnail
STILL, CALM = 8, 40  # changed pixels: a clock's last digit, and a hand on a mouse
RENEWED_EVERY_S = 15  # A still picture is held no longer, so older frames have no effect.
HELD_NOISE = 1.5  # grey levels on average; more would stand out in a picture that is held
CORNER_CHANGE = 2  # grey levels of the thumbnail; less is no shake worth taking out
LONGEST_REPEAT_S = 0.45
LEAST_SWITCH = 0.3  # grey levels on average; less cannot be such a step in much of the picture
LIGHT_STEP = 0.08  # in log brightness, from one frame to the next
GLITCH_SHARE = 1 / 24  # of the picture, changed at a stroke
GLITCH_TIMES = 2  # what changed in any frame of the second before
LONGEST_GLITCH_S = 0.25
# When the picture last changed, in how many pixels, and by how much on average.
_NO_MOVE: tuple[float, int, float] = (-math.inf, 0, 0.0)


@dataclass(frozen=True)
class View:
    """What the camera normally shows."""

    references: (
        Array  # (looks, rows, columns) of texture; by day and by night, say. The first is overall
    )
    watched: Flags  # (height, width) at the model's size; False where it is ignored

    def extended(self, more: "View") -> "View":
        """With further looks, less those most like an earlier one. The first always stays."""
        references = np.concatenate([self.references, more.references])
        while len(references) > MOST_REFERENCES:
            unit = np.array([_unit(reference) for reference in references])
            references = np.delete(
                references, np.tril(unit @ unit.T, -1).max(axis=1).argmax(), axis=0
            )
        return View(references, self.watched & more.watched)


def thumbnail(grey: Picture, geometry: Geometry) -> Picture:
    return resized(grey, size_within(geometry, min(SIDE, max(geometry.width, geometry.height))))


def clear_of_ignored(watched: Flags, size: tuple[int, int], reach: int = 9) -> Picture:
    """1 or 0 for each pixel. The black edge of an ignored area is no part of the scene."""
    whole = resized(watched.astype(np.float32), size) > 0.99
    return cv2.erode(whole.astype(np.uint8), np.ones((reach, reach)))


def blanked(frame: Frame, watched: Flags) -> Frame:
    """Ignored areas are black before anything looks, so nothing in them reaches any value."""
    picture = cv2.bitwise_and(frame.picture, frame.picture, mask=watched.view(np.uint8))
    return replace(frame, picture=picture)


class Steadier:
    """Takes out shake and nudges, marks still frames and switched lights, and swallows repeats.

    It swallows glitches too: a frame that is torn, wrapped or blank, though it decodes. While
    nothing changes, it gives the very same picture again, so that predictors can tell by identity.

    With `steady` off it only measures, for methods that are to run as published.
    """

    def __init__(self, geometry: Geometry, view: View, steady: bool) -> None:
        self._geometry, self._steady = geometry, steady
        self._watched = None if view.watched.all() else view.watched
        self._references = np.array([_unit(reference) for reference in view.references])
        self._cropped_references = cache(lambda reference: _crops_of(view.references[reference]))
        self._clear = clear_of_ignored(view.watched, view.references.shape[:0:-1])
        self._clear_in_full = clear_of_ignored(view.watched, view.watched.shape[::-1], 3)
        self._reference = trackable(view.references[0])
        self._corners = cv2.goodFeaturesToTrack(self._reference, 24, 0.05, 6)
        self._nudge = Nudge(view.references[0], self._best_match)
        self._before: Picture | None = None
        self._picture: Picture | None = None  # the latest, steadied
        self._held: Picture | None = None  # that picture's grey as it came, unless it is stale
        self._measured: Picture | None = None  # the thumbnail that `values` are of
        self._small = (np.empty(0, np.uint8),) * 2  # the latest grey to get a thumbnail, and that
        self._second = -1
        self._last_move = _NO_MOVE
        self._changes: deque[tuple[float, int]] = deque()  # the latest frames' times and pixels
        self._shift = np.zeros(2)
        self.matrix: Array | None = None  # what is `undone` to steady the latest picture
        self._shifts: deque[tuple[float, Array]] = deque()
        self.values: dict[str, float] = {}  # about the latest frame, for notices

    def push(self, frame: Frame) -> Frame | None:
        """None for a repeat of the frame before, or what may be a glitch."""
        if self._watched is not None:
            frame = blanked(frame, self._watched)
        before, self._before = self._before, frame.grey
        flicker, changed, switched, broken = math.nan, frame.grey.size, False, frame.after_break
        if before is not None and not broken:
            flicker, changed = _difference(frame.grey, before)
        if self._steady and before is not None and self._may_be_a_glitch(frame, changed):
            # If it is a covered lens, its notice begins with this frame.
            seen = texture(thumbnail(frame.grey, self._geometry)) * self._clear
            self._before = before
            self.values = self.values | {"view.switch": 0.0, "view.detail": _detail(seen)}
            return None
        still, calm = changed <= STILL, changed <= CALM
        values, second = dict(self.values), frame.second
        due = second != self._second and not (still and self._may_be_held(frame))
        if due or not still:
            self._held = None
        if due or not calm:
            earlier, small = self._small, thumbnail(frame.grey, self._geometry)
            self._small = frame.grey, small
            if due or broken or self._corners_changed(small):
                seen, nudged = texture(small) * self._clear, self._nudge.matrix is not None
                if due and self._steady:
                    self._look_for_a_nudge(seen, frame.seconds)
                if nudged != (self._nudge.matrix is not None):  # The picture jumps.
                    broken = True
                    self._shifts.clear()
                values |= self._measure(frame.grey, small, seen, frame.seconds)
            if before is not None and not broken and flicker > LEAST_SWITCH:
                was = earlier[1] if earlier[0] is before else thumbnail(before, self._geometry)
                switched = _light_switched(was, small)
        self._second = second
        noise = (
            math.nan if frame.stands_in else flicker
        )  # A stand-in is no sign of a frozen camera.
        self.values = values | {"view.flicker": noise, "view.switch": float(switched)}
        if not self._steady:
            return frame
        # Coded again, a repeat is not quite the same, but nothing stops as suddenly as it does.
        moved_at, moved, flickered = self._last_move
        sudden = changed <= 0.05 * moved and flicker < max(0.25, 0.3 * flickered)
        if sudden and frame.seconds - moved_at < LONGEST_REPEAT_S:
            return None
        if changed:
            ordinary = not (broken or switched or before is None or changed > frame.grey.size / 4)
            self._last_move = (frame.seconds, changed, flicker) if ordinary else _NO_MOVE
        if self._picture is None or self._held is None:
            self._picture, self._held = self._in_place(frame.picture), frame.grey
        return replace(
            frame, picture=self._picture, after_break=broken or switched, still=still, calm=calm
        )

    def _may_be_held(self, frame: Frame) -> bool:
        """For another second. Whatever creeps adds up against the picture that is held."""
        renewed = frame.second // RENEWED_EVERY_S != self._second // RENEWED_EVERY_S
        if renewed or self._held is None or self._nudge.matrix is not None:
            return False
        noise, changed = _difference(frame.grey, self._held)
        return changed <= STILL and noise <= HELD_NOISE

    def _corners_changed(self, small: Picture) -> bool:
        """Trouble with the camera changes the whole scene, and a passer-by only a part of it."""
        if self._measured is None or self._corners is None or len(self._corners) < LEAST_CORNERS:
            return True
        change = cv2.dilate(cv2.absdiff(small, self._measured), ones(3, 3))
        columns, rows = self._corners[:, 0].T.astype(np.intp)
        return 4 * int(np.count_nonzero(change[rows, columns] > CORNER_CHANGE)) > len(rows)

    def _may_be_a_glitch(self, frame: Frame, changed: int) -> bool:
        """A sudden change to much of the picture counts once it has lasted."""
        changes = self._changes
        if frame.after_break:  # Nothing is known yet of how much this scene changes.
            changes.clear()
            return False
        if (
            changed > GLITCH_SHARE * frame.grey.size
            and changes
            and frame.seconds - changes[-1][0] < LONGEST_GLITCH_S
            and changed > GLITCH_TIMES * max(pixels for _, pixels in changes)
        ):
            return True
        changes.append((frame.seconds, changed))
        while changes[0][0] < frame.seconds - 1 and len(changes) > 1:
            changes.popleft()
        return False

    def _look_for_a_nudge(self, seen: Map, seconds: float) -> None:
        if (match := self._best_match(seen)) < IN_PLACE:
            match = max(match, self._best_match(_shifted_back(seen, self._displacement(seen))))
        self._nudge.look(seen, match, seconds)

    def _steadying(self) -> Array | None:
        if self._nudge.matrix is None:
            shifted = self._steady and self._shift.any()
            return np.column_stack([np.eye(2), self._shift]) if shifted else None
        matrix = enlarged(self._nudge.matrix, self._geometry.width / self._reference.shape[1])
        matrix[:, 2] += self._shift
        return matrix

    def _in_place(self, picture: Picture) -> Picture:
        return picture if self.matrix is None else undone(picture, self.matrix)

    def _best_match(self, seen: Map) -> float:
        return float((self._references @ _unit(seen)).max())

    def _measure(
        self, grey: Picture, small: Picture, seen: Map, seconds: float
    ) -> dict[str, float]:
        self._measured = small
        if self._nudge.matrix is not None:
            seen = undone(seen, self._nudge.matrix)
        shift = self._settled_shift(self._displacement(seen), seconds)
        self._shift = shift * grey.shape[1] / small.shape[1]
        self.matrix = self._steadying()
        seen = _shifted_back(seen, shift)
        fine = (
            cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1, self._clear_in_full) / grey.size
        )
        shapes = small[::3, ::3]
        coarse = (
            cv2.norm(cv2.Laplacian(shapes, cv2.CV_16S), cv2.NORM_L1, self._clear[::3, ::3])
            / shapes.size
        )
        return {
            "view.match": self._match(_unit(seen)),
            "view.detail": _detail(seen),
            "view.sharpness": fine / (coarse + 1),
            "view.brightness": cv2.mean(small)[0],
        }

    def _match(self, seen: Array) -> float:
        matches = self._references @ seen
        best = float(matches.max())
        cropped = self._cropped_references(int(matches.argmax()))
        return 0.0 if (cropped @ seen).max() > best + PLAINLY_BETTER else best

    def _settled_shift(self, measured: Array, seconds: float) -> Array:
        """A lasting offset and the shake around it, without the noise of measuring them."""
        self._shifts.append((seconds, measured))
        while self._shifts[0][0] < seconds - 1.5:
            self._shifts.popleft()
        offset = np.sort([shift for _, shift in self._shifts], axis=0)[len(self._shifts) // 2]
        return _beyond_noise(offset) + _beyond_noise(measured - offset)

    def _displacement(self, seen: Map) -> Array:
        """How far the scene lies from where it was learned, if its corners agree on that."""
        if self._corners is None or len(self._corners) < LEAST_CORNERS:
            return np.zeros(2)
        found = cv2.calcOpticalFlowPyrLK(
            self._reference, trackable(seen), self._corners, None,
            winSize=(8, 8), maxLevel=1, criteria=(3, 8, 0.02),
        )[0]  # fmt: skip
        moves = (found - self._corners)[:, 0]
        shift = np.sort(moves, axis=0)[len(moves) // 2]
        agreeing = np.abs(moves - shift).max(axis=1) < 0.4
        if agreeing.mean() < 0.5 or np.abs(shift).max() > LARGEST_SHAKE * max(seen.shape):
            return np.zeros(2)
        return shift.astype(float)


def _difference(grey: Picture, before: Picture) -> tuple[float, int]:
    """The mean change in grey levels, and how many pixels changed by more than noise does."""
    change = cv2.absdiff(grey, before)
    mean, least = cv2.mean(change)[0], 6
    if cv2.minMaxLoc(change)[1] <= least:
        return mean, 0
    return mean, int(np.count_nonzero(cv2.blur(change, (3, 3)) > int(least + 3 * min(mean, 1))))


def _detail(seen: Map) -> float:
    return float(np.linalg.norm(seen)) / math.sqrt(seen.size)


def _unit(seen: Map) -> Array:
    """With a little that all pictures share, so that an unlit room matches an unlit room."""
    values = np.append(seen, np.float32(0.1 * math.sqrt(seen.size)))
    return values / np.linalg.norm(values)


def _crops_of(reference: Map) -> Array:
    """Its middle, stretched to its full size, as units."""
    rows, columns = reference.shape
    sizes = [(round(share * columns), rows) for share in CROPS]
    sizes += [(columns, round(share * rows)) for share in CROPS]
    parts = (
        cv2.getRectSubPix(reference, size, ((columns - 1) / 2, (rows - 1) / 2)) for size in sizes
    )
    return np.array([_unit(cv2.resize(part, (columns, rows))) for part in parts])


def _beyond_noise(shift: Array) -> Array:
    """Growing from nothing, so that noise around the threshold does not jolt the picture."""
    return shift * min(1, max(0, math.hypot(*shift) / SHIFT_NOISE - 1))


def _shifted_back(picture: Array, shift: Array) -> Array:
    if not shift.any():
        return picture
    move = np.column_stack([np.eye(2), -shift])
    return cv2.warpAffine(picture, move, picture.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _light_switched(before: Picture, now: Picture) -> bool:
    """Much of the picture changed its brightness and kept its pattern, as no object does."""
    size = (max(1, now.shape[1] // 6), max(1, now.shape[0] // 6))
    light = [np.log(resized(picture, size) + np.float32(16)) for picture in (before, now)]
    changed = np.abs(light[1] - light[0]) > LIGHT_STEP
    if np.count_nonzero(changed) < 0.3 * changed.size:
        return False
    first, second = texture(before), texture(now)
    shared, *energies = (
        resized(a * b, size) for a, b in [(first, second), (first, first), (second, second)]
    )
    alike = shared / (np.sqrt(energies[0] * energies[1]) + 1e-3)
    return middle(alike[changed]) > 0.4
