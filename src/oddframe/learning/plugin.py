"""A researcher's own network as a predictor: any nn.Module that predicts the next frame.

Its code runs only while learning. The model holds the exported graph, and names no code.
"""

import hashlib
import sys
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import Literal

import cv2
import numpy as np
import torch
from pydantic import Field, ValidationError
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.arrays import Array
from oddframe.errors import OddframeError, UsageError
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.base import Allowance, FitJob, MakeLearner
from oddframe.learning.segments import Segment
from oddframe.learning.training import Course, adam, as_tensor, descend, export, train
from oddframe.learning.windows import Windows
from oddframe.model.preset import Preset, first_complaint
from oddframe.predictors.adversarial import Training
from oddframe.predictors.base import (
    Channel,
    Evidence,
    Fitted,
    Network,
    Predictor,
    PredictorSettings,
)
from oddframe.predictors.imaging import psnr, to_network
from oddframe.predictors.runtime import OnnxNetwork
from oddframe.predictors.stemgan import WINDOW, patch_error

_SCHEDULE = {
    "steps": 500,
    "learning_rate": 0.002,
    "betas": (0.9, 0.99),
    "anneal": True,
    "sampling": "difference",
    "patch": 64,
}
_MODULE = "oddframe_plugin"


class PluginSettings(PredictorSettings):
    kind: Literal["plugin"] = "plugin"
    window: int = Field(ge=1, le=32)
    training: Training
    source_hash: str  # so that a benchmark learns again once the code has changed

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (Channel("prediction", "moving in an unfamiliar way", floor=0.03),)

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return NextFrame(self.window, networks["network"])


class PluginPreset(Preset):
    predictors: tuple[PluginSettings]  # type: ignore[assignment]


def load_plugin(named: str) -> tuple[Preset, dict[str, MakeLearner]]:
    """From `file.py:Class`, a preset and the learner for `Plan.learners`. It runs that file."""
    file, _, name = named.rpartition(":")
    if not name.isidentifier() or not Path(file).is_file():
        raise UsageError(f"{named} names no class in a file; write it as my_net.py:MyNet.")
    module, source_hash = _imported(Path(file).resolve())
    network = getattr(module, name, None)
    if not (isinstance(network, type) and issubclass(network, nn.Module)):
        raise UsageError(f"{file} has no torch.nn.Module named {name}; check the name.")
    with _blaming(file):
        example = network()
        given = {
            "window": getattr(example, "window", WINDOW),
            "training": _SCHEDULE | getattr(example, "schedule", {}),
            "source_hash": hashlib.sha256(f"{source_hash} {name}".encode()).hexdigest(),
        }
    try:
        settings = PluginSettings.model_validate(given)
    except ValidationError as error:
        complaint = first_complaint(error).replace("training.", "schedule.", 1)
        raise UsageError(f"In {named}, {complaint}; correct it.") from None
    preset = PluginPreset.model_validate({"name": name, "predictors": [settings], "steady": False})
    return preset, {settings.kind: partial(PluginLearner, network, file)}


def _imported(path: Path) -> tuple[ModuleType, str]:
    """The module, and a hash of its source and of the modules that it imports from beside it."""
    module, source, before = ModuleType(_MODULE), path.read_bytes(), set(sys.modules)
    module.__file__, sys.modules[_MODULE] = str(path), module
    sys.path.append(str(path.parent))  # as for a script
    with _blaming(str(path)):
        exec(compile(source, path, "exec"), vars(module))
    for name in sorted(set(sys.modules) - before - {_MODULE}):
        file = Path(vars(sys.modules[name]).get("__file__") or "")
        if file.is_relative_to(path.parent) and not file.is_relative_to(sys.prefix):
            source += file.read_bytes()
    return module, hashlib.sha256(source).hexdigest()


@contextmanager
def _blaming(file: str) -> Iterator[None]:
    """Whatever the researcher's code raises, with the last line of theirs that it passed."""
    try:
        yield
    except OddframeError:
        raise
    except Exception as error:
        theirs = [
            f for f in extract_tb(error.__traceback__) if Path(f.filename).name == Path(file).name
        ]
        line = f", line {theirs[-1].lineno}" if theirs else ""
        cause = f"{type(error).__name__}: {str(error).strip()}".split("\n")[0]
        raise OddframeError(f"{file}{line} failed ({cause}); correct it and run again.") from error


class PluginLearner:
    def __init__(
        self, network: type[nn.Module], file: str, settings: PluginSettings, job: FitJob
    ) -> None:
        self._network, self._file, self._settings, self._job = network, file, settings, job
        self._shape = (1, settings.window, 3, job.geometry.height, job.geometry.width)
        self._windows = Windows(settings.training, settings.window + 1, _pictures, job, 600)
        # A network that cannot be exported should say so before it is trained.
        with _blaming(file):
            exported = OnnxNetwork(self._export(network()))
            shapes = [output.shape for output in exported(np.zeros(self._shape, np.float32))]
        if shapes != [(1, *self._shape[2:])]:
            raise OddframeError(
                f"{network.__name__} makes {' and '.join(map(str, shapes))} of frames shaped "
                f"{self._shape}; return the next frame, shaped {(1, *self._shape[2:])}."
            )

    def observe(self, segment: Segment, frame: Frame) -> None:
        self._windows.observe(segment, frame)

    def fit(self, allowance: Allowance) -> Fitted:
        training = self._settings.training
        torch.manual_seed(self._job.seed)
        windows, task = self._windows.finish(), f"Training {self._network.__name__}"
        with _blaming(self._file):
            network = self._network()
            measure = getattr(network, "loss", F.mse_loss)
            optimiser = adam(network, training.learning_rate, training)

            def step(earlier: Tensor, actual: Tensor) -> dict[str, Tensor]:
                loss = measure(network(earlier), actual)
                descend(optimiser, loss)
                return {"loss": loss}

            course = Course(task, self._settings, training, network, [optimiser], _lesson, step)
            record = train(course, self._windows, windows, allowance, self._job)
            return Fitted(networks={"network": self._export(network)}, record=record)

    def _export(self, network: nn.Module) -> bytes:
        """For one sample, since tracing code that we do not know may fix the batch in silence."""
        return export(network, torch.zeros(self._shape), batches=False)


def _lesson(batch: Array) -> tuple[Tensor, Tensor]:
    frames = as_tensor(batch).transpose(0, 1)
    return frames[:, :-1].contiguous(), frames[:, -1].contiguous()


def _pictures(frames: list[Frame]) -> Array:
    return np.stack([frame.picture for frame in frames])


class NextFrame:
    """Judges a prediction as STem-GAN's is judged, so that only the networks differ."""

    def __init__(self, window: int, network: Network) -> None:
        self._network = network
        self._window: deque[Array] = deque(maxlen=window)

    def push(self, frame: Frame) -> Evidence | None:
        if frame.after_break:
            self._window.clear()
        evidence = None
        if len(self._window) == self._window.maxlen:
            (predicted,) = self._network(np.stack(self._window, 1))
            expected = cv2.merge(list(predicted[0] * 0.5 + 0.5))
            actual = frame.picture * np.float32(1 / 255)
            error = np.square(actual - expected).mean(axis=2)
            evidence = Evidence(
                {"prediction": patch_error(actual, expected)},
                {"psnr": psnr(float(error.mean()))},
                cv2.convertScaleAbs(np.maximum(expected, 0), alpha=255),
                error,
            )
        self._window.append(to_network(frame.picture))
        return evidence
