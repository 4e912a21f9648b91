"""Training STem-GAN."""

from contextlib import suppress

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.arrays import Array
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.networks.backbone import Backbone, frozen_weights
from oddframe.learning.networks.patchgan import patchgan, verdict_loss
from oddframe.learning.networks.stemgan import Decoder, Generator
from oddframe.learning.pretrained import from_weights
from oddframe.learning.segments import Segment
from oddframe.learning.training import (
    Course,
    adam,
    as_tensor,
    descend,
    export,
    start_from,
    train,
    weights_of,
)
from oddframe.learning.windows import Windows
from oddframe.predictors.base import Fitted
from oddframe.predictors.imaging import resized
from oddframe.predictors.stemgan import WINDOW, StemGanSettings

FASTEST = 4  # times the true pace, of pseudo-anomalies


class StemGanLearner:
    def __init__(self, settings: StemGanSettings, job: FitJob) -> None:
        self._settings, self._job = settings, job
        self._size = settings.picture_size(job.geometry)
        self._backbone = _backbone(job) if settings.size.pretrained else None
        megabytes = 600 if settings.side is None else 100
        length = (WINDOW + settings.targets - 1) * (FASTEST if settings.hurried else 1) + 1
        self._windows = Windows(settings.training, length, self._pictures, job, megabytes)

    def _pictures(self, frames: list[Frame]) -> Array:
        return np.stack([resized(frame.picture, self._size) for frame in frames])

    def observe(self, segment: Segment, frame: Frame) -> None:
        self._windows.observe(segment, frame)

    def fit(self, allowance: Allowance) -> Fitted:
        settings, training = self._settings, self._settings.training
        torch.manual_seed(self._job.seed)
        gan = StemGanTraining(settings, self._backbone)
        start_from(gan, self._job)
        optimisers = (
            adam(gan.generator, training.learning_rate, training),
            adam(gan.discriminator, training.discriminator_learning_rate, training),
        )
        course = Course(
            "Training STem-GAN",
            settings,
            training,
            gan,
            optimisers,
            lesson=lambda batch: lesson(batch, settings),
            step=lambda runs, actual: gan.step(runs, actual, *optimisers),
            converged=lambda means: converged(means, settings.stop_below_error),
        )
        record = train(course, self._windows, self._windows.finish(), allowance, self._job)
        return Fitted({}, self._export(gan), weights_of(gan), record)

    def _export(self, gan: "StemGanTraining") -> dict[str, bytes]:
        picture = torch.zeros(1, 3, *self._size[::-1])
        with torch.no_grad():
            encoding = gan.eval().generator.encoder(picture)
        window = [part.clone() for _ in range(WINDOW) for part in encoding]
        networks = {
            "encoder": export(gan.generator.encoder, picture),
            "decoder": export(_FlatDecoder(gan.generator.decoder), *window, picture),
        }
        if self._settings.whole_frame:
            networks["discriminator"] = export(
                nn.Sequential(gan.discriminator, nn.Sigmoid()), picture
            )
        return networks


def _backbone(job: FitJob) -> Backbone:
    """A model to start from has it, so that refits download nothing."""
    if job.earlier:
        # `start_from` says what is wrong with a model that has other networks.
        with suppress(KeyError, RuntimeError, safetensors.SafetensorError):
            stored, own = safetensors.torch.load(job.earlier.weights), "generator.encoder."
            return Backbone({k.removeprefix(own): v for k, v in stored.items() if own in k})
    return Backbone(from_weights(frozen_weights, job.progress))


def lesson(batch: Array, settings: StemGanSettings) -> tuple[Tensor, Tensor]:
    """Runs at their pace, and for each window in them the picture that is to be predicted."""
    length, samples = WINDOW + settings.targets, np.arange(batch.shape[1])
    hurried = samples >= round(len(samples) * (1 - settings.hurried))
    pace = np.where(hurried, 2 + samples % (FASTEST - 1), 1)
    first = (len(batch) - 1 - (length - 1) * pace) // 2
    runs = batch[first + np.arange(length)[:, None] * pace, samples]
    answers = np.arange(settings.targets)[:, None] + np.where(hurried, 1, WINDOW)
    return as_tensor(runs[:-1]), as_tensor(runs[answers, samples])


class StemGanTraining(nn.Module):
    """Both networks, and one round of their game."""

    def __init__(self, settings: StemGanSettings, backbone: Backbone | None = None) -> None:
        super().__init__()
        self.generator = Generator(settings.size, backbone)
        self.discriminator = patchgan(3, settings.size.discriminator)
        self._weights = settings.losses
        self._discriminator_steps = settings.training.discriminator_steps
        self._judged = settings.training.judged

    def step(
        self,
        runs: Tensor,
        actual: Tensor,
        generating: torch.optim.Optimizer,
        judging: torch.optim.Optimizer,
    ) -> dict[str, Tensor]:
        predicted = self.generator(_padded(runs)).float()
        actual = _padded(actual).flatten(0, 1)
        losses = {
            "intensity": F.mse_loss(predicted, actual),
            "gradient": gradient_loss(predicted, actual),
        }
        measures = {}
        if self._weights.adversarial:
            actual, predicted = actual[: self._judged], predicted[: self._judged]
            for _ in range(self._discriminator_steps):
                # In one batch, or batch statistics alone would give the answer away.
                real, fake = self.discriminator(torch.cat([actual, predicted.detach()])).chunk(2)
                judged = verdict_loss(real, real=True) + verdict_loss(fake, real=False)
                descend(judging, judged)
            fake = self.discriminator.eval()(predicted)
            self.discriminator.train()
            losses["adversarial"] = verdict_loss(fake, real=True)
            measures = {"discriminator": judged, "verdict": fake.float().sigmoid().mean()}
        weighted = [getattr(self._weights, name) * loss for name, loss in losses.items()]
        descend(generating, torch.stack(weighted).sum())
        return losses | measures


def _padded(runs: Tensor) -> Tensor:
    """Cuboids such as 20 x 20 must survive three halvings, and the discriminator's."""
    right, below = (max(-side % 8, 24 - side) for side in runs.shape[:-3:-1])
    return F.pad(runs, (0, right, 0, below, 0, 0), mode="replicate") if right or below else runs


def gradient_loss(predicted: Tensor, actual: Tensor) -> Tensor:
    vertical, horizontal = (
        F.l1_loss(predicted.diff(dim=axis).abs(), actual.diff(dim=axis).abs()) for axis in (-2, -1)
    )
    return vertical + horizontal


def converged(means: dict[str, float], error: float) -> bool:
    """The stopping rule: predictions are close, and the discriminator can only guess."""
    return means["intensity"] < error and abs(means.get("verdict", 0.5) - 0.5) < 0.02


class _FlatDecoder(nn.Module):
    """ONNX takes a flat list of inputs."""

    def __init__(self, decoder: Decoder) -> None:
        super().__init__()
        self.decoder = decoder

    def forward(self, *inputs: Tensor) -> Tensor:
        levels = len(inputs) // WINDOW
        window = [inputs[levels * n : levels * (n + 1)] for n in range(WINDOW)]
        return self.decoder(window, inputs[-1])
