"""How well reported events match labelled ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oddframe.arrays import runs
from oddframe.events.spans import CALM_S
from oddframe.metrics.truth import LabelledClip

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
    for joined in _end_to_end(clips):
        flags = np.concatenate([clip.truth.flags for clip in joined])
        seconds = np.concatenate([clip.clip.offset + clip.seconds for clip in joined])
        inside = np.zeros(len(flags), bool)
        abnormal_s = seconds[flags]
        for first, last in _reported(joined):
            inside[first : last + 1] = True
            reach = NEAR_S + _ROUNDING_S
            since, until = np.searchsorted(
                abnormal_s, [seconds[first] - reach, seconds[last] + reach]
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


def _end_to_end(clips: Iterable[LabelledClip]) -> list[list[LabelledClip]]:
    """Files of a recording that follow each other are judged as one, or seams would add events."""
    groups: list[list[LabelledClip]] = []
    for labelled in clips:
        clip, before = labelled.clip, groups[-1][-1].clip if groups else None
        if (
            before
            and clip.recording == before.recording
            and 0 < clip.offset - before.offset <= before.coverage.seconds + CALM_S
        ):
            groups[-1].append(labelled)
        else:
            groups.append([labelled])
    return groups


def _reported(joined: list[LabelledClip]) -> list[tuple[int, int]]:
    """Each event's first and last place among the labelled frames of all the clips."""
    spans: list[tuple[int, int]] = []
    passed, latest = 0, None
    for clip in joined:
        count, start = len(clip.truth.flags), clip.truth.first_frame
        for position, event in enumerate(clip.events):
            first = passed + max(event.first_frame - start, 0)
            last = passed + min(event.last_frame - start, count - 1)
            if first > last:
                continue  # outside the labelled segment
            if not position and event.number == latest:  # It began before the seam.
                first = spans.pop()[0]
            spans.append((first, last))
            latest = event.number
        passed += count
    return spans
