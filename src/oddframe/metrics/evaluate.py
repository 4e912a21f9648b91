"""Every figure of a scan, under the live protocol."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from oddframe.errors import TableError
from oddframe.metrics.events import EventFigures, event_figures
from oddframe.metrics.frames import FrameFigures, frame_figures
from oddframe.metrics.places import PlaceFigures, place_figures
from oddframe.metrics.truth import Truths, labelled_clips
from oddframe.results.scan import Scan


@dataclass(frozen=True)
class Evaluation:
    labels: str
    frames: FrameFigures
    events: EventFigures
    places: PlaceFigures
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """One flat mapping, ready for JSON."""
        figures = merged(self.frames, self.events, self.places)
        return {"protocol": "live", "labels": self.labels, **figures, "notes": list(self.notes)}


def evaluate(scan: Scan, truths: Truths) -> Evaluation:
    """Judge the scores, events and boxes exactly as the scan has them."""
    clips = labelled_clips(scan, truths)
    if not clips:
        raise TableError(
            f"The scan has no readable clip that {truths.labels} covers; "
            "give the labels of the footage that was scanned."
        )
    labelled = [clip for clip in scan.clips if clip.name in truths.clips]
    remarks = {
        "Left out for want of labels": [c.name for c in scan.clips if c.name not in truths.clips],
        "Left out as unreadable": [clip.name for clip in labelled if not len(clip.readings)],
        "Read in part, with the last score held across the damage": [
            clip.name for clip in labelled if len(clip.readings) and clip.coverage.problems
        ],
    }
    notes = [f"{remark}: {listed(names)}." for remark, names in remarks.items() if names]
    return Evaluation(
        labels=truths.labels,
        frames=frame_figures((clip.scores, clip.truth.flags) for clip in clips),
        events=event_figures(clips),
        places=place_figures(clips),
        notes=(*truths.notes, *notes),
    )


def merged(*groups: FrameFigures | EventFigures | PlaceFigures) -> dict[str, Any]:
    """The figures of several groups in one mapping, with their reasons under `undefined`."""
    figures: dict[str, Any] = {}
    undefined: dict[str, str] = {}
    for group in groups:
        figures |= asdict(group)
        undefined |= figures.pop("undefined")
    return {**figures, "undefined": undefined}


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
