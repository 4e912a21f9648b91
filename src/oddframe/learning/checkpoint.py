"""Unfinished training on disk: weights, optimisers, random state and the schedule's place."""

import hashlib
import json
import time
from collections.abc import Sequence
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from oddframe.learning.base import FitJob

EVERY_S = 30.0
MOST_OF_THE_TIME = 0.05  # for writing; the published networks have checkpoints of gigabytes


class Checkpoint:
    """One safetensors file, named after the first weights and whatever else decides the outcome."""

    def __init__(
        self,
        job: FitJob,
        about: object,
        networks: nn.Module,
        optimisers: Sequence[torch.optim.Optimizer],
    ) -> None:
        self._networks, self._progress = networks, job.progress
        self._trained = [(o, p) for o in optimisers for p in o.param_groups[0]["params"]]
        self._device = self._trained[0][1].device
        self._due = time.monotonic() + EVERY_S
        self._path = None
        if job.checkpoints:
            digest = hashlib.sha256(repr(about).encode())
            for weight in networks.parameters():
                digest.update(_portable(weight).numpy().data)
            self._path = job.checkpoints / f"{digest.hexdigest()[:32]}.safetensors"

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, place: dict[str, Any]) -> None:
        if not self._path:
            return
        started = time.monotonic()
        tensors = {f"weights/{k}": v for k, v in self._networks.state_dict().items()}
        for number, (optimiser, weight) in enumerate(self._trained):
            tensors |= {f"{number}/{k}": v for k, v in optimiser.state.get(weight, {}).items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if self._device.type == "cuda":
            tensors["random/cuda"] = torch.cuda.get_rng_state()
        tensors["place/json"] = torch.frombuffer(
            bytearray(json.dumps(place).encode()), dtype=torch.uint8
        )
        partial = self._path.with_suffix(".partial")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            safetensors.torch.save_file({k: _portable(v) for k, v in tensors.items()}, partial)
            partial.replace(self._path)
        except (OSError, safetensors.SafetensorError) as error:
            self._progress.note(f"Training goes on without checkpoints ({error}).")
            self._path = None
            if partial.exists():
                partial.unlink()
        now = time.monotonic()
        self._due = now + max(EVERY_S, (now - started) / MOST_OF_THE_TIME)

    def restore(self) -> dict[str, Any] | None:
        """Gives the place that was saved, or None if there is no sound checkpoint."""
        if not self._path or not self._path.exists():
            return None
        parts: dict[str, dict[str, Tensor]] = {}
        try:  # Not mapped into memory, or Windows could not replace the file.
            for name, tensor in safetensors.torch.load(self._path.read_bytes()).items():
                part, _, key = name.partition("/")
                parts.setdefault(part, {})[key] = tensor
            place = json.loads(parts["place"]["json"].numpy().tobytes())
        except (safetensors.SafetensorError, KeyError, ValueError):
            self._progress.note("The checkpoint is damaged, so training starts again.")
            return None
        self._networks.load_state_dict(parts["weights"])
        for number, (optimiser, weight) in enumerate(self._trained):
            for key, saved in parts.get(str(number), {}).items():
                # Fused Adam needs its moments laid out in memory as their weight is.
                optimiser.state[weight][key] = (
                    saved.to(self._device, copy=True)
                    if key == "step"
                    else torch.empty_like(weight).copy_(saved)
                )
        torch.set_rng_state(parts["random"]["cpu"])
        if self._device.type == "cuda" and "cuda" in parts["random"]:
            torch.cuda.set_rng_state(parts["random"]["cuda"])
        return place


def _portable(tensor: Tensor) -> Tensor:
    """A copy, since safetensors refuses tied weights."""
    return tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
