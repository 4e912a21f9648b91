"""How long a network trains and at what rates, in a way that can be repeated, and its log."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from oddframe.errors import OddframeError
from oddframe.learning.base import Allowance, FitJob
from oddframe.predictors.adversarial import Training

WARM_UP_STEPS = 20
# Transfer starts near a good solution, so STem-GAN takes steps half as long.
TRANSFER_RATE = 0.5


@dataclass
class Place:
    """How far a schedule has come, as plain data."""

    total: float  # steps; running out of time or converging lowers it
    steps: int = 0
    seconds: float = 0.0
    peak_until: int | None = None  # the step at which winding down began
    sums: dict[str, list[float]] = field(default_factory=dict)  # since the log's last entry
    log: list[dict[str, float]] = field(default_factory=list)


class Schedule:
    """Iterating sets the learning rates and gives step numbers until steps or time run out.

    The rates depend on the step and the final number of steps alone, never on the clock, so a
    run that time ended is repeated exactly by asking for the steps that it took.
    """

    def __init__(
        self,
        task: str,
        training: Training,
        allowance: Allowance,
        windows: int,
        optimisers: Sequence[torch.optim.Optimizer],
        job: FitJob,
    ) -> None:
        self._task, self._anneal, self._job = task, training.anneal, job
        self._groups = [(g, g["lr"]) for o in optimisers for g in o.param_groups]
        self._seconds = allowance.seconds or math.inf
        self._epoch = math.ceil(windows / training.batch)
        planned = allowance.steps or training.steps or training.epochs * self._epoch
        self._log_every = max(1, min(self._epoch, 50, planned // 10))
        self.place = Place(math.inf if allowance.fill else planned)

    def __iter__(self) -> Iterator[int]:
        self._job.progress.start(self._task, 1)
        place, shown = self.place, 0.0
        started = time.monotonic() - place.seconds
        while place.steps < place.total:
            spent = place.seconds / self._seconds
            ending = place.steps + place.steps // 2 if self._anneal else place.steps
            at_peak = place.peak_until is None
            if spent > (0.62 if self._anneal else 1) and place.steps > 1 and at_peak:
                place.total = min(place.total, ending)
                if place.steps >= place.total:
                    break
            if self._anneal and at_peak and ending >= place.total:
                place.peak_until = place.steps
            self._set_rates()
            place.steps += 1
            yield place.steps
            place.seconds = time.monotonic() - started
            done = min(1.0, max(shown, spent, place.steps / place.total))
            self._job.progress.advance(done - shown)
            shown = done

    def _set_rates(self) -> None:
        place = self.place
        factor = TRANSFER_RATE if self._job.earlier else 1.0
        if self._anneal:
            factor *= min(1, (place.steps + 1) / WARM_UP_STEPS)
        if place.peak_until is not None:
            factor *= (place.total - place.steps) / (place.total - place.peak_until)
        for group, rate in self._groups:
            group["lr"] = rate * factor

    def stop(self) -> None:
        self.place.total = self.place.steps

    def note(self, measures: dict[str, Tensor]) -> dict[str, float] | None:
        """Every so many steps, gives the means since the last time."""
        place = self.place
        for name, measure in measures.items():
            value = float(measure.detach())
            if not math.isfinite(value):
                raise OddframeError(
                    f"Training broke down at step {place.steps} ({name} is not a number); "
                    "lower the preset's learning rate."
                )
            place.sums.setdefault(name, []).append(value)
        if place.steps % self._log_every:
            return None
        means = {name: sum(values) / len(values) for name, values in place.sums.items()}
        place.sums.clear()
        place.log.append({"step": place.steps} | means)
        return means

    def record(self) -> dict[str, Any]:
        place = self.place
        return {
            "steps": place.steps,
            "epochs": round(place.steps / self._epoch, 2),
            "seconds": round(place.seconds, 1),
            "losses": place.log[:: 1 + len(place.log) // 500],
        }
