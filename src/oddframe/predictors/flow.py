"""Sustained motion: optical flow where the picture changes, averaged along its own path."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from oddframe.arrays import Array, Map, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.imaging import middle, resized, size_within

POINTS_ACROSS = 64
PERSON = (3, 5)  # width and height in points: smaller boxes follow limbs, larger ones dilute
LIGHT = 21  # pixels; anything smoother is taken for light
LEAST_CHANGE = 4  # grey levels
# How much of a running mean is left after a tenth of a second.
KEPT_BRIEFLY, KEPT_LONG = 0.5, 0.85
FORGOTTEN_AFTER_S = 1.0  # without any change

CHANGE_FOR_A_STEP = 4.5  # grey levels of change that make a point's step in one frame believable
WIDESPREAD = 0.08  # of the points; less change is not rain
WHOLLY_CHANGED = 1.5  # points; a longer step changes no more of a person's outline

_CHANGED = 51  # of 255
_STREAK = np.ones((1, 5), np.uint8)  # wider than a streak of rain, and narrower than a person


@dataclass(frozen=True)
class Movement:
    """Velocities are (rows, columns, 2), in points a second.

    They are weighted by the share of each place that moves, so a bulky thing counts for more.
    """

    velocity: Array  # over a few frames, in which swinging limbs cancel
    travel: Array  # over most of a second, in which rain and swaying cancel too
    amount: float  # the mean length of this frame's flow
    moving: Map | None = None  # the share of each place whose change a displacement explains


class _Unlit:
    """A frame over its own blur, so that a passing shadow or beam does not look like motion."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame

    @cached_property
    def grey(self) -> Picture:
        # Lifted, or noise would rule the shadows.
        lifted = cv2.convertScaleAbs(self._frame.grey, alpha=0.8, beta=40)
        return cv2.divide(lifted, cv2.blur(lifted, (LIGHT, LIGHT)), scale=128)


class Flow:
    def __init__(self, geometry: Geometry) -> None:
        self.size = size_within(geometry, POINTS_ACROSS, 2)
        columns, rows = self.size
        self._spacing = np.array([geometry.width / columns, geometry.height / rows], np.float32)
        self._rate = geometry.rate
        self._xs, self._ys = np.meshgrid(*(np.arange(side, dtype="f4") for side in self.size))
        self._nothing = np.zeros((rows, columns, 4), np.float32)
        self.at_rest = Movement(self._nothing[..., :2], self._nothing[..., 2:], 0.0)
        self._before: tuple[_Unlit, float] | None = None
        self._carried: Array | None = None  # both running means
        self._change: Picture | None = None
        self._moved_at, self._second = 0.0, -1

    def push(self, frame: Frame) -> Movement | None:
        before = None if frame.after_break else self._before
        # Once a second even so, or whatever crept through a still hour would seem to leap.
        unchanged = frame.still and frame.second == self._second
        now = before[0] if before and unchanged else _Unlit(frame)
        self._second = frame.second
        self._before = now, frame.seconds
        if before is None:
            self._carried = self._change = None
            return None
        elapsed = max(frame.seconds - before[1], 1e-3)
        measured = None
        if not frame.still:
            measured = self._measure(before[0].grey, now.grey, elapsed * self._rate)
        if measured is None:
            since = frame.seconds - self._moved_at
            forgotten = self._carried is None or since > FORGOTTEN_AFTER_S
            self._carried = self._nothing if forgotten else self._carried * self._kept(elapsed)
            self._change = None
            return self.at_rest
        self._moved_at = frame.seconds
        return self._carry(measured, elapsed)

    def _carry(self, planes: Array, elapsed: float) -> Movement:
        # Plane by plane, since NumPy is slow along a short last axis.
        across, down, weight, sure = planes
        step = planes[:2] * np.float32(1 / elapsed)
        velocity = cv2.merge([*step, *(step * sure)])
        near = cv2.blur(weight, (3, 3))
        if self._carried is None:
            # Less than all of it, since nothing has had time to cancel.
            self._carried = velocity * np.array([0.85, 0.85, 0.3, 0.3], np.float32)
        else:
            xs = self._xs - cv2.blur(across, (3, 3)) / (near + 0.05)
            ys = self._ys - cv2.blur(down, (3, 3)) / (near + 0.05)
            earlier = cv2.remap(self._carried, xs, ys, cv2.INTER_LINEAR)
            # One late frame must not replace the mean, or a swinging limb would pass for a body.
            kept = self._kept(min(elapsed, 1.3 / self._rate))
            self._carried = velocity + (earlier - velocity) * kept
        # What has gone, as a moth has after three frames, leaves no trail.
        means = cv2.copyTo(cv2.blur(self._carried, PERSON), (near > 0.01).view(np.uint8))
        amount = cv2.mean(cv2.magnitude(*step))[0]
        return Movement(means[..., :2], means[..., 2:], amount, weight * sure)

    def _kept(self, elapsed: float) -> Array:
        return _kept(round(elapsed, 6), self.size)

    def _measure(self, before: Picture, now: Picture, apart: float) -> Array | None:
        """(4, rows, columns): weighted steps across and down, their weights, and how sure each is.

        The pictures are `apart` frames of the model's rate: more than 1 where the camera stutters.
        """
        difference, change, share = self._changes(before, now, LEAST_CHANGE)
        widespread = WIDESPREAD * share.size
        if raining := np.count_nonzero(share > _CHANGED) > widespread and _streaked(before, now):
            # One streak would be matched with the next, at any speed.
            before, now = (cv2.morphologyEx(p, cv2.MORPH_OPEN, _STREAK) for p in (before, now))
            difference, change, share = self._changes(before, now, 2 * LEAST_CHANGE)
        change_before, self._change = self._change, change
        rows, columns = np.nonzero(share > _CHANGED)
        if not len(rows):
            return None
        here = (np.column_stack([columns, rows]).astype("f4") + 0.5) * self._spacing - 0.5
        late = apart > 1.5
        there, misfit = _track(now, before, here, 2)
        if late and change_before is not None:
            # A runner may have left the window. Among the changes alone nothing holds him back.
            guess, _ = _track(change, change_before, here, 3)
            far, far_misfit = _track(now, before, here, 1, guess)
            better = far_misfit < 0.7 * misfit
            there, misfit = np.where(better, far, there), np.where(better, far_misfit, misfit)
        step = (here - there) / self._spacing
        length = np.hypot(step[:, :1], step[:, 1:]) + np.float32(1e-3)
        unmoved = cv2.blur(difference, (8, 8))[here[:, 1:].astype(int), here[:, :1].astype(int)]
        # What is fast changes much. A faint smear, as of a beam or a raindrop, matches anywhere.
        step *= np.minimum(unmoved * min(apart, 2) / (CHANGE_FOR_A_STEP * length), 1)
        weight = share[rows, columns, None] / np.float32(255)
        if late:  # A walker's longer step changes more of the picture, and he would seem bulkier.
            usual = np.minimum(length / apart, WHOLLY_CHANGED)
            weight *= np.sqrt(usual / np.minimum(length, WHOLLY_CHANGED))
        # Rain, noise and light change the picture too, but no displacement explains them.
        unexplained = misfit / (unmoved + np.float32(0.5))
        sure = np.clip((0.9 - unexplained) * 4, 0, 1)
        step *= weight * sure if raining else weight
        planes = np.zeros((4, *share.shape), np.float32)
        planes[:, rows, columns] = np.hstack([step, weight, sure]).T
        return planes

    def _changes(self, before: Picture, now: Picture, least: int) -> tuple[Picture, ...]:
        """The difference, the same smoothed, and the share of each point that changed, of 255."""
        difference = cv2.absdiff(before, now)
        change = cv2.blur(difference, (3, 3))
        # Most of a picture is at rest, so the typical change is its noise.
        changed = cv2.threshold(change, max(least, 2.5 * middle(change)), 255, cv2.THRESH_BINARY)[1]
        return difference, change, resized(changed, self.size)


def _streaked(before: Picture, now: Picture) -> bool:
    """Whether thin bright lines are new in most parts of the picture, as in rain or snow."""
    old, new = (cv2.morphologyEx(p, cv2.MORPH_TOPHAT, _STREAK) for p in (before, now))
    fresh = cv2.subtract(new, cv2.dilate(old, np.ones((3, 3))))
    parts = resized(cv2.threshold(fresh, 3 * LEAST_CHANGE, 255, cv2.THRESH_BINARY)[1], (8, 6))
    return bool((parts > 1).mean() >= 0.5)


def _track(
    now: Picture, before: Picture, here: Array, levels: int, guess: Array | None = None
) -> tuple[Array, Array]:
    """Where each point was before, and the misfit there. One that is lost stays where it is."""
    there, found, misfit = cv2.calcOpticalFlowPyrLK(
        now, before, here, guess, winSize=(8, 8), maxLevel=levels, criteria=(3, 5, 0.1),
        flags=0 if guess is None else cv2.OPTFLOW_USE_INITIAL_FLOW,
    )  # fmt: skip
    return np.where(found, there, here), np.where(found, misfit, np.inf)


@lru_cache(maxsize=32)
def _kept(elapsed: float, size: tuple[int, int]) -> Array:
    kept = np.array([KEPT_BRIEFLY, KEPT_LONG]) ** (10 * elapsed)
    return np.tile(np.repeat(kept, 2).astype(np.float32), (*size[::-1], 1))
