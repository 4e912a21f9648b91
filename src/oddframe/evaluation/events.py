"""How well reported events match labelled ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oddframe.evaluation.truth import LabelledClip, runs

NEAR_S = 1.0
_ROUNDING_S = 1e-4


@dataclass(frozen=True)
class EventFigures:
    labelled_events: int
    found_events: int
    reported_events: int
    false_events: int
    # One endless event would find everything and be right; this is what it would cost.
    normal_in_events_percent: float | None
    undefined: dict[str, str]


def event_figures(clips: Iterable[LabelledClip]) -> EventFigures:
    labelled = found = reported = false = normal = normal_inside = 0
    for clip in clips:
        flags, start = clip.truth.flags, clip.truth.first_frame
        inside = np.zeros(len(flags), bool)
        abnormal_s = clip.seconds[flags]
        for event in clip.events:
            first = max(event.first_frame - start, 0)
            last = min(event.last_frame - start, len(flags) - 1)
            if first > last:
                continue  # outside the labelled stretch
            inside[first : last + 1] = True
            reach = NEAR_S + _ROUNDING_S
            since, until = np.searchsorted(
                abnormal_s, [clip.seconds[first] - reach, clip.seconds[last] + reach]
            )
            reported += 1
            false += int(since == until)
        spans = runs(flags)
        labelled += len(spans)
        found += sum(bool(inside[first : last + 1].any()) for first, last in spans)
        normal += int((~flags).sum())
        normal_inside += int((inside & ~flags).sum())
    return EventFigures(
        labelled_events=labelled,
        found_events=found,
        reported_events=reported,
        false_events=false,
        normal_in_events_percent=100 * normal_inside / normal if normal else None,
        undefined={} if normal else {"normal_in_events_percent": "no frame is labelled normal"},
    )
