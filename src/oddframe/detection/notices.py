"""Trouble with the camera, from the view's measurements in a clip's readings."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from oddframe.arrays import Array, Flags, joined_runs
from oddframe.detection.events import row_end
from oddframe.detection.findings import Notice
from oddframe.detection.observer import LOST_AFTER_S
from oddframe.detection.readings import Readings
from oddframe.detection.view import RECOGNISED
from oddframe.footage.coverage import Coverage
from oddframe.predictors.base import Channel

MEASURES = ("view.detail", "view.sharpness", "view.flicker")
NO_FLICKER = 0.02  # grey levels from frame to frame; a live sensor's noise alone is more
FROZEN_AFTER_S = 10.0
ONE_LIGHTING_S = 60.0  # switches closer than this are one notice, as at dusk
EDGE_S = 1.0
UNSURE = 2  # times the alarm level, for motion to count in a view that was not learned

_MESSAGES = {
    "covered": "The lens is covered, or it is too dark to see.",
    "blurred": "The picture is much less sharp than it was learned.",
    "moved": "The camera no longer shows the view that was learned; only motion is judged.",
    "other camera": "This is not the view that the model learned; only motion is judged.",
    "frozen": "The picture does not change at all.",
}
VIEW_TROUBLES = frozenset(_MESSAGES)


def usual_camera(measures: Array, rate: float) -> dict[str, float]:
    """The worst that the camera was in normal footage, from (frames, MEASURES)."""
    detail, sharpness, flicker = measures.astype(np.float32).T
    stopped = _stopped(flicker, rate)
    return {
        "detail": float(np.percentile(detail, 1)),
        "sharpness": float(np.percentile(sharpness, 1)),
        "stopped_share": float(stopped.mean()),
    }


def _stopped(flicker: Array, rate: float) -> Flags:
    """A frozen picture still twitches at each key frame, but does nothing else."""
    reach = max(2, round(rate))
    flat = np.pad(flicker < NO_FLICKER, reach, mode="edge")
    share = np.convolve(flat, np.ones(2 * reach + 1) / (2 * reach + 1), mode="valid")
    return (share >= 0.75) | (flicker < NO_FLICKER) & (share >= 0.5)


def find_notices(
    clip: str, readings: Readings, coverage: Coverage, usual: Mapping[str, float], rate: float
) -> list[Notice]:
    if not len(readings):
        return []
    seconds, values = readings.seconds, readings.values

    def notice(kind: str, first: int, last: int, message: str = "") -> Notice:
        last_frame, end = row_end(readings, coverage, last)
        start = float(seconds[first])
        frame = int(readings.frames[first])
        return Notice(kind, clip, frame, last_frame, start, end, message or _MESSAGES[kind])

    lost = values["view.match"] < RECOGNISED
    covered = values["view.detail"] < np.where(lost, 0.6, 0.3) * usual["detail"]
    blurred = values["view.sharpness"] < 0.6 * usual["sharpness"]
    notices = []
    for first, last in _lasting(seconds, lost | covered | blurred, LOST_AFTER_S):
        rows = slice(first, last + 1)
        if covered[rows].mean() > 0.5:
            kind = "covered"
        elif lost[rows].mean() < 0.5 or blurred[rows].mean() > 0.5:
            kind = "blurred"
        else:
            kind = "other camera" if last - first + 1 == len(seconds) else "moved"
        notices.append(notice(kind, first, last))
    # Where a codec holds calm pictures perfectly still, a frozen one cannot be told from them.
    if usual["stopped_share"] < 0.02:
        stopped = _stopped(values["view.flicker"], rate) & ~covered
        notices += [
            notice("frozen", first, last)
            for first, last in _lasting(seconds, stopped, FROZEN_AFTER_S, or_whole=False)
        ]
    switched = values["view.switch"] > 0
    for other in notices:
        switched &= (seconds < other.start - EDGE_S) | (seconds > other.end + EDGE_S)
    for first, last in joined_runs(seconds, switched, ONE_LIGHTING_S):
        times = len(
            list(joined_runs(seconds[first : last + 1], switched[first : last + 1], EDGE_S))
        )
        blind_s = (switched[first : last + 1].sum() + times) / rate
        count = "" if times == 1 else f" {times} times"
        message = f"The light changed{count}; motion was not judged for {blind_s:.1f} s."
        notices.append(notice("lighting", first, last, message))
    return sorted(notices, key=lambda found: found.start)


def _lasting(
    seconds: Array, flags: Flags, least_s: float, or_whole: bool = True
) -> Iterator[tuple[int, int]]:
    for first, last in joined_runs(seconds, flags, 2 * EDGE_S):
        whole = or_whole and last - first + 1 == len(seconds)
        if (whole or seconds[last] - seconds[first] >= least_s) and flags[
            first : last + 1
        ].mean() > 0.6:
            yield first, last


def scores_apart_from(
    notices: Sequence[Notice], readings: Readings, channels: Sequence[Channel]
) -> Array:
    """The scores that events are made from: what the camera's own trouble caused is left out."""
    scores, seconds = readings.scores.copy(), readings.seconds
    telling = [
        readings.channels[c.name]
        for c in channels
        if not c.needs_view and c.name in readings.channels
    ]
    for notice in notices:
        if notice.kind == "lighting":
            continue
        # What stays is seen through a median, which remembers the trouble for some seconds.
        during = (seconds >= notice.start) & (seconds <= notice.end + 5 * EDGE_S)
        motion = np.max([np.nan_to_num(c[during]) for c in telling], axis=0, initial=0)
        scores[during] = motion / UNSURE
        for edge in notice.start, notice.end:
            if seconds[0] < edge < seconds[-1]:
                scores[np.abs(seconds - edge) <= EDGE_S] = 0
    return scores
