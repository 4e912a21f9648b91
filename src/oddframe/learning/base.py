"""What every predictor's learner has in common."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from oddframe.devices import Device
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.segments import Segment
from oddframe.predictors.base import Fitted
from oddframe.progress import Progress


@dataclass(frozen=True)
class FitJob:
    geometry: Geometry
    seed: int
    progress: Progress
    # Reads part of the footage again, as `observe` saw it.
    read: Callable[[Segment], Iterator[Frame]]
    earlier: Fitted | None = None  # to start from
    extend: bool = False  # `earlier` is of the same camera, and what it saw is still normal
    device: Device = "cpu"
    checkpoints: Path | None = None  # a folder for unfinished training
    seconds: float = 0.0  # of footage that `observe` is about to see
    shared: dict[str, bytes] = field(default_factory=dict)  # networks, among one model's learners


@dataclass(frozen=True)
class Allowance:
    """How long to train. Whichever limit comes first holds; with neither, the preset's steps do."""

    steps: int | None = None
    seconds: float | None = None
    fill: bool = False  # use all of `seconds`, beyond the preset's steps


class Learner(Protocol):
    """Sees the footage once, in bounded memory."""

    def observe(self, segment: Segment, frame: Frame) -> None: ...

    def fit(self, allowance: Allowance) -> Fitted:
        """A record's "dropped" lists the moments that were left out as not normal."""


# From a predictor's settings and the job.
MakeLearner = Callable[[Any, FitJob], Learner]


def moment(segment: Segment, start: float, end: float, why: str) -> dict[str, Any]:
    """An entry of the list of what was dropped."""
    clip, into = segment.located(start)
    span = {"start": round(into, 1), "end": round(into + end - start, 1)}
    return {"clip": clip.name, **span, "why": why}
