"""What training any network takes: the loop, on a device and with checkpoints, and export."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from oddframe.arrays import Array
from oddframe.devices import LARGE_NETWORK
from oddframe.errors import ModelError, OddframeError
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.checkpoint import Checkpoint
from oddframe.learning.device import torch_device
from oddframe.learning.schedule import Place, Schedule
from oddframe.learning.windows import Windows
from oddframe.predictors.adversarial import Training
from oddframe.predictors.base import Settings
from oddframe.predictors.runtime import BATCH


@dataclass(frozen=True)
class Course:
    """What is trained, and how one step goes."""

    task: str
    settings: Settings  # all of the predictor's
    training: Training
    networks: nn.Module
    optimisers: Sequence[torch.optim.Optimizer]
    lesson: Callable[[Array], Sequence[Tensor]]  # from a batch of windows to what `step` takes
    step: Callable[..., dict[str, Tensor]]  # gives its losses by name
    converged: Callable[[dict[str, float]], bool] = lambda _: False  # from their recent means


def train(
    course: Course, windows: Windows, count: int, allowance: Allowance, job: FitJob
) -> dict[str, Any]:
    """Train on `count` windows, from the checkpoint if there is one, and give the record."""
    large = sum(weight.numel() for weight in course.networks.parameters()) >= LARGE_NETWORK
    device = torch_device(job.device, large=large)
    mixed = has_mixed_precision(device) and (device == "cuda" or course.training.bfloat16)
    schedule = Schedule(course.task, course.training, allowance, count, course.optimisers, job)
    about = (course.settings, windows.digest, job.seed, schedule.place.total)
    with _moved(course.networks, device, large):
        checkpoint = Checkpoint(job, about, course.networks, course.optimisers)
        if place := checkpoint.restore():
            schedule.place = Place(**place)
            job.progress.note(f"{course.task} goes on from step {schedule.place.steps:,}.")
        with closing(windows.batches(skip=schedule.place.steps)) as batches:
            for _ in schedule:
                lesson = [tensor.to(device) for tensor in course.lesson(next(batches))]
                # Without the cache of cast weights, as a step uses weights that it has changed.
                with torch.autocast(device, torch.bfloat16, mixed, cache_enabled=False):
                    losses = course.step(*lesson)
                means = schedule.note(losses)
                if means and course.converged(means):
                    schedule.stop()
                if checkpoint.due:
                    checkpoint.save(asdict(schedule.place))
        checkpoint.save(asdict(schedule.place))
    return schedule.record() | {"device": device, "precision": "bfloat16" if mixed else "float32"}


def has_mixed_precision(device: str) -> bool:
    """bfloat16 has the range of float32, so no loss needs scaling. Older chips use float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _moved(networks: nn.Module, device: str, large: bool) -> Iterator[None]:
    """To the device and back, since what is exported must not depend on it."""
    # A second core gains a small network a fifth, and makes its result depend on the machine.
    threads = torch.get_num_threads()
    torch.set_num_threads(threads if large else 1)
    try:
        networks.to(device)
        yield
        networks.cpu()
    except torch.OutOfMemoryError:
        raise OddframeError(
            "The GPU has too little memory; lower the preset's batch, or use --device cpu."
        ) from None
    finally:
        torch.set_num_threads(threads)


def adam(network: nn.Module, rate: float, training: Training) -> torch.optim.Optimizer:
    """Frozen weights, as of a backbone, stay as they are."""
    weights = [weight for weight in network.parameters() if weight.requires_grad]
    return torch.optim.Adam(weights, rate, training.betas, fused=True)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    """Works out gradients for this optimiser's network only."""
    with torch.autocast(loss.device.type, enabled=False):  # It is for forward passes alone.
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])  # type: ignore[no-untyped-call]
        optimiser.step()


def as_tensor(batch: Array) -> Tensor:
    """uint8 (..., H, W, planes) to (..., planes, H, W) in [-1, 1]."""
    return torch.from_numpy(batch).movedim(-1, -3) / 127.5 - 1


def start_from(networks: nn.Module, job: FitJob) -> None:
    """Lay the networks out for the fast kernels, with an earlier model's weights if any."""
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


def export(network: nn.Module, *example: Tensor, batches: bool = True) -> bytes:
    """As ONNX, for inputs shaped like the example; with `batches`, any number of samples."""
    graph, names = io.BytesIO(), [f"input{number}" for number in range(len(example))]
    with warnings.catch_warnings(), torch.no_grad():
        # The tracing exporter is deprecated, but the other one takes ten times as long.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            example,
            graph,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes={name: {0: BATCH} for name in names if batches},
            dynamo=False,
            opset_version=17,
        )
    return graph.getvalue()
