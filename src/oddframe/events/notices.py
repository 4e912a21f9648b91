"""Trouble with the camera, from the view's measurements in the readings."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.camera_state import stopped, stopped_reach
from oddframe.detection.findings import Notice
from oddframe.detection.observer import LOST_AFTER_S
from oddframe.detection.readings import Readings
from oddframe.detection.view import RECOGNISED
from oddframe.events.runs import EDGE_S, Run, RunFinder
from oddframe.events.updates import Found, Key
from oddframe.events.window import Window
from oddframe.predictors.base import Channel

PAUSE_S = 2 * EDGE_S  # without the trouble, for a notice to be over
FROZEN_AFTER_S = 10.0
ONE_LIGHTING_S = 60.0  # switches closer than this are one notice, as at dusk
# What stays is seen through a median, which remembers the trouble for some seconds.
REMEMBERED_S = 5.0
UNSURE = 2  # times the alarm level, for motion to count in a view that was not learned
_MOSTLY = 0.6  # of a notice's rows show its trouble

_MESSAGES = {
    "covered": "The lens is covered, or it is too dark to see.",
    "blurred": "The picture is much less sharp than it was learned.",
    "moved": "The camera no longer shows the view that was learned; only motion is judged.",
    "other camera": "This is not the view that the model learned; only motion is judged.",
    "frozen": "The picture does not change at all.",
}
VIEW_TROUBLES = frozenset(_MESSAGES)


class TroubleFinder:
    """Finds when the camera is covered, blurred, moved or frozen."""

    def __init__(self, clip: str) -> None:
        self._clip = clip
        self._view = RunFinder(PAUSE_S, LOST_AFTER_S, _MOSTLY)
        self._frozen = RunFinder(PAUSE_S, FROZEN_AFTER_S, _MOSTLY)

    @property
    def rows(self) -> int:
        """How many have been looked at for every trouble."""
        return self._frozen.rows

    @property
    def in_doubt(self) -> bool:
        """A lens being covered looks like an event until it has lasted long enough for a notice."""
        view = self._view
        return any(run.last == view.rows - 1 and not view.counts(run) for run in view.runs)

    def push(self, window: Window, usual: Mapping[str, float], rate: float) -> None:
        """The window has grown. It still holds twice `stopped_reach` of the rows before."""
        values = window.readings.values
        lost = values["view.match"] < RECOGNISED
        covered = values["view.detail"] < np.where(lost, 0.6, 0.3) * usual["detail"]
        blurred = values["view.sharpness"] < 0.6 * usual["sharpness"]
        new = slice(self._view.rows - window.first, None)
        causes = {"lost": lost[new], "covered": covered[new], "blurred": blurred[new]}
        self._view.push(window, (lost | covered | blurred)[new], causes)
        frozen = stopped(values["view.flicker"], rate) & ~covered
        # Where a codec holds calm pictures perfectly still, a frozen one cannot be told from them.
        frozen &= usual["stopped_share"] < 0.02
        known = len(frozen) if window.ending else max(0, len(frozen) - stopped_reach(rate))
        self._frozen.push(window, frozen[self._frozen.rows - window.first : known])

    def found(self, window: Window) -> Iterator[tuple[Key, Found]]:
        for run in self._view.runs:
            whole = run.rows == window.stop
            if self._view.counts(run, however_short=whole and window.ending is not None):
                notice = _notice(self._clip, _view_trouble(run, whole), run)
                yield ("view", run.first), Found(notice, _goes_on(run, self._view, window))
        for run in filter(self._frozen.counts, self._frozen.runs):
            notice = _notice(self._clip, "frozen", run)
            yield ("frozen", run.first), Found(notice, _goes_on(run, self._frozen, window))

    def forget(self, from_s: float) -> list[Key]:
        """Drops the notices that bear on no row from then on."""
        finders = {"view": self._view, "frozen": self._frozen}
        return [
            (sort, run.first)
            for sort, finder in finders.items()
            for run in finder.forget(from_s - REMEMBERED_S)
        ]


def _view_trouble(run: Run, whole: bool) -> str:
    half = run.rows / 2
    if run.causes["covered"] > half:
        return "covered"
    if run.causes["lost"] < half or run.causes["blurred"] > half:
        return "blurred"
    return "other camera" if whole else "moved"


def switched(rows: Readings, troubles: Sequence[Notice]) -> Flags:
    """The rows at which the light changed, and not because of other trouble."""
    flags = rows.values["view.switch"] > 0
    for other in troubles:
        flags &= (rows.seconds < other.start - EDGE_S) | (rows.seconds > other.end + EDGE_S)
    return flags


def lighting_found(
    clip: str, switches: RunFinder, window: Window, rate: float
) -> Iterator[tuple[Key, Found]]:
    for run in switches.runs:
        count = "" if run.bursts == 1 else f" {run.bursts} times"
        blind_s = (run.flagged + run.bursts) / rate
        message = f"The light changed{count}; motion was not judged for {blind_s:.1f} s."
        notice = _notice(clip, "lighting", run, message)
        yield ("lighting", run.first), Found(notice, _goes_on(run, switches, window))


def _notice(clip: str, kind: str, run: Run, message: str = "") -> Notice:
    message = message or _MESSAGES[kind]
    return Notice(kind, clip, run.first_frame, run.last_frame, run.start, run.end, message)


def _goes_on(run: Run, finder: RunFinder, window: Window) -> bool:
    latest = run is finder.runs[-1] and not window.ending
    return latest and window.seconds_at(finder.rows - 1) - run.last_s <= PAUSE_S


def scores_apart_from(
    troubles: Sequence[Notice], readings: Readings, channels: Sequence[Channel], began_s: float
) -> Array:
    """The scores that events are made from: what the camera's own trouble caused is left out."""
    scores, seconds = readings.scores.copy(), readings.seconds
    telling = [
        readings.channels[c.name]
        for c in channels
        if not c.needs_view and c.name in readings.channels
    ]
    for notice in troubles:
        during = (seconds >= notice.start) & (seconds <= notice.end + REMEMBERED_S)
        motion = np.max([np.nan_to_num(c[during]) for c in telling], axis=0, initial=0)
        scores[during] = motion / UNSURE
        for edge in notice.start, notice.end:
            # The recording's own ends are no edges.
            if began_s < edge < seconds[-1]:
                scores[np.abs(seconds - edge) <= EDGE_S] = 0
    return scores
