"""The region- and track-based detection criteria of Ramachandra and Jones (RBDC, TBDC)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array
from oddframe.metrics.boxes import boxes_of, iou
from oddframe.metrics.truth import LabelledClip

# Regions are stored as 32-bit fractions, which must not turn an IoU of exactly 0.1 into a miss.
MATCHING_IOU = 0.1 - 1e-6
TRACK_PERCENT = 10


@dataclass(frozen=True)
class Matches:
    """One clip's regions against its tracks. A level is the highest threshold that finds a thing,
    and minus infinity if none does."""

    frames: int
    region_levels: Array
    track_levels: Array
    scores: Array  # of the detected regions
    false_frames: Array  # for each of those, the number of frames in which it matches nothing


def match_regions(clip: LabelledClip, tracks: Array) -> Matches:
    readings, coverage = clip.clip.readings, clip.clip.coverage
    regions = readings.regions
    detected = boxes_of(regions) * np.tile([coverage.width, coverage.height], 2)
    true, in_row = boxes_of(tracks), grouped(regions["row"])
    false_frames = np.bincount(clip.rows, minlength=len(readings))[regions["row"]]
    levels = np.full(len(tracks), -np.inf)
    for frame, objects in grouped(tracks["frame"]).items():
        shown = in_row.get(int(clip.rows[frame - clip.truth.first_frame]))
        if shown is not None:
            matched = iou(true[objects], detected[shown]) >= MATCHING_IOU
            levels[objects] = np.where(matched, regions["score"][shown], -np.inf).max(axis=1)
            false_frames[shown] -= matched.any(axis=0)
    track_levels = [
        level_for_share(levels[track], TRACK_PERCENT) for track in grouped(tracks["track"]).values()
    ]
    return Matches(len(clip.rows), levels, np.array(track_levels), regions["score"], false_frames)


def rbdc(clips: Sequence[Matches]) -> float:
    return _area(np.concatenate([clip.region_levels for clip in clips]), clips)


def tbdc(clips: Sequence[Matches]) -> float:
    return _area(np.concatenate([clip.track_levels for clip in clips]), clips)


def boxes_on_objects(clip: LabelledClip, tracks: Array) -> list[bool]:
    """For each event box in a frame that has true objects, whether it overlaps one of them."""
    true, in_frame = boxes_of(tracks), grouped(tracks["frame"])
    on_object = []
    for box in (box for event in clip.events for box in event.boxes if box.frame in in_frame):
        shown = np.array([[box.x, box.y, box.width, box.height]], float)
        on_object.append(bool(iou(shown, true[in_frame[box.frame]]).max() >= MATCHING_IOU))
    return on_object


def level_for_share(values: Array, percent: int) -> float:
    """The highest threshold that at least `percent` of the values reach."""
    needed = -(-len(values) * percent // 100)  # rounds up, without the error of floats
    return float(np.partition(values, -needed)[-needed])


def grouped(keys: Array) -> dict[int, Array]:
    """The indices at which each key occurs."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts)[1:], strict=True))


def _area(levels: Array, clips: Sequence[Matches]) -> float:
    """In percent: the area under the share found, from 0 to 1 false region a frame."""
    scores = np.concatenate([clip.scores for clip in clips])
    thresholds, threshold_of = np.unique(scores, return_inverse=True)
    false = np.bincount(threshold_of, np.concatenate([clip.false_frames for clip in clips]))
    false_rate = np.append(0, np.cumsum(false[::-1])) / sum(clip.frames for clip in clips)
    found = np.append(0, 1 - np.searchsorted(np.sort(levels), thresholds[::-1]) / len(levels))

    # Beyond the last point, np.interp extends the curve flat.
    within = int(np.searchsorted(false_rate, 1))
    last_step = slice(within - 1, within + 1)
    at_one = np.interp(1, false_rate[last_step], found[last_step])
    area = np.trapezoid(np.append(found[:within], at_one), np.append(false_rate[:within], 1))
    return 100 * float(area)
