"""What training any network takes: a schedule that can be repeated, a log, and export."""

import io
import math
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from oddframe.arrays import Array
from oddframe.errors import ModelError, OddframeError
from oddframe.learning.base import Allowance, Job
from oddframe.predictors.adversarial import Training

WARM_UP_STEPS = 20
SMALL_NETWORK = 2_000_000  # weights
# Transfer starts near a good solution, so STem-GAN takes steps half as long.
TRANSFER_RATE = 0.5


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
        job: Job,
    ) -> None:
        self._task, self._anneal, self._job = task, training.anneal, job
        self._groups = [(g, g["lr"]) for o in optimisers for g in o.param_groups]
        self._seconds = allowance.seconds or math.inf
        self._epoch = math.ceil(windows / training.batch)
        planned = allowance.steps or training.steps or training.epochs * self._epoch
        self._total = math.inf if allowance.fill else planned
        self._log_every = max(1, min(self._epoch, 50, planned // 10))
        self._sums: dict[str, list[float]] = defaultdict(list)
        self._log: list[dict[str, float]] = []
        self._started = time.monotonic()
        self.steps = 0

    def __iter__(self) -> Iterator[int]:
        # A second core gains a small network a fifth, and makes its result depend on the machine.
        threads = torch.get_num_threads()
        weights = sum(p.numel() for group, _ in self._groups for p in group["params"])
        torch.set_num_threads(1 if weights < SMALL_NETWORK else threads)
        try:
            yield from self._steps()
        finally:
            torch.set_num_threads(threads)

    def _steps(self) -> Iterator[int]:
        self._job.progress.start(self._task, 1)
        winding_down, peak_until, shown = False, 0, 0.0
        while self.steps < self._total:
            spent = (time.monotonic() - self._started) / self._seconds
            ending = self.steps + self.steps // 2 if self._anneal else self.steps
            if spent > (0.62 if self._anneal else 1) and self.steps > 1 and not winding_down:
                self._total = min(self._total, ending)
                if self.steps >= self._total:
                    break
            if self._anneal and not winding_down and ending >= self._total:
                winding_down, peak_until = True, self.steps
            factor = TRANSFER_RATE if self._job.earlier else 1.0
            if self._anneal:
                factor *= min(1, (self.steps + 1) / WARM_UP_STEPS)
            if winding_down:
                factor *= (self._total - self.steps) / (self._total - peak_until)
            for group, rate in self._groups:
                group["lr"] = rate * factor
            self.steps += 1
            yield self.steps
            done = min(1.0, max(shown, spent, self.steps / self._total))
            self._job.progress.advance(done - shown)
            shown = done

    def note(self, **measures: Tensor) -> dict[str, float] | None:
        """Every so many steps, gives the means since the last time."""
        for name, measure in measures.items():
            value = float(measure.detach())
            if not math.isfinite(value):
                raise OddframeError(
                    f"Training broke down at step {self.steps} ({name} is not a number); "
                    "lower the preset's learning rate."
                )
            self._sums[name].append(value)
        if self.steps % self._log_every:
            return None
        means = {name: sum(values) / len(values) for name, values in self._sums.items()}
        self._sums.clear()
        self._log.append({"step": self.steps} | means)
        return means

    def record(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "epochs": round(self.steps / self._epoch, 2),
            "seconds": round(time.monotonic() - self._started, 1),
            "losses": self._log[:: 1 + len(self._log) // 500],
        }


def adam(network: nn.Module, rate: float, training: Training) -> torch.optim.Optimizer:
    return torch.optim.Adam(network.parameters(), rate, training.betas, fused=True)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """Works out gradients for this optimiser's network only."""
    optimiser.zero_grad()
    loss.backward(inputs=optimiser.param_groups[0]["params"])  # type: ignore[no-untyped-call]
    optimiser.step()


def as_tensor(batch: Array) -> Tensor:
    """uint8 (..., H, W, planes) to (..., planes, H, W) in [-1, 1]."""
    return torch.from_numpy(batch).movedim(-1, -3) / 127.5 - 1


def start_from(networks: nn.Module, job: Job) -> None:
    """Lay the networks out for the CPU's fast kernels, with an earlier model's weights if any."""
    if job.earlier:
        try:
            networks.load_state_dict(safetensors.torch.load(job.earlier.weights))
        except (RuntimeError, safetensors.SafetensorError) as error:
            raise ModelError(
                "The model to start from has other networks than this preset; "
                "use the preset that it was learned with."
            ) from error
    networks.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(networks: nn.Module) -> bytes:
    return safetensors.torch.save({k: v.contiguous() for k, v in networks.state_dict().items()})


def export(network: nn.Module, *example: Tensor) -> bytes:
    """As ONNX, for inputs shaped like the example."""
    graph = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but the other one takes ten times as long.
        warnings.simplefilter("ignore")
        torch.onnx.export(network.eval(), example, graph, dynamo=False, opset_version=17)  # type: ignore[arg-type]
    return graph.getvalue()
