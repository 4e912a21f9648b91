"""Training the multi-channel CGAN."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.arrays import Array
from oddframe.footage.frame import Frame
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.networks.patchgan import verdict_loss
from oddframe.learning.networks.pix2pix import ACTIVATIONS, Discriminator, Generator
from oddframe.learning.segments import Segment
from oddframe.learning.training import Course, adam, descend, export, start_from, train, weights_of
from oddframe.learning.windows import Windows
from oddframe.predictors.base import Fitted
from oddframe.predictors.multichannel import (
    FLOW_X,
    WINDOW,
    MultiChannelSettings,
    Plane,
    Splitter,
    Stream,
    scaled,
)

# The range of the flow leaves out this share of frames, or one glitch would flatten all motion.
WILD_PERCENT = 1
HEADROOM = 2  # or whatever is faster than normal would be clipped to a normal speed
LEAST_FLOW_RANGE = 1.0  # pixels a frame; in a still scene, noise must not fill the range


class MultiChannelLearner:
    def __init__(self, settings: MultiChannelSettings, job: FitJob) -> None:
        self._settings, self._job = settings, job
        self._flow_extremes: list[tuple[float, float]] = []
        megabytes = 2000 if settings.side is None else 400
        self._windows = Windows(settings.training, WINDOW, self._planes, job, megabytes)

    def _planes(self, frames: list[Frame]) -> Array:
        splitter = Splitter(self._settings, self._job.geometry)
        planes = np.stack([splitter.push(frame) for frame in frames])
        flow = planes[1:, FLOW_X:]
        self._flow_extremes += zip(-flow.min(axis=(1, 2, 3)), flow.max(axis=(1, 2, 3)), strict=True)
        return np.moveaxis(planes, 1, -1).astype(np.float16)

    def observe(self, segment: Segment, frame: Frame) -> None:
        self._windows.observe(segment, frame)

    def fit(self, allowance: Allowance) -> Fitted:
        settings, training = self._settings, self._settings.training
        torch.manual_seed(self._job.seed)
        games = {stream.name: StreamTraining(stream, settings) for stream in settings.chosen}
        networks = nn.ModuleDict(games)
        start_from(networks, self._job)
        optimisers = {
            name: (
                adam(game.generator, training.learning_rate, training),
                adam(game.discriminator, training.discriminator_learning_rate, training),
            )
            for name, game in games.items()
        }
        windows = self._windows.finish()
        flow_range = self._flow_range()

        def lesson(batch: Array) -> list[Tensor]:
            return [torch.from_numpy(scaled(np.moveaxis(batch, -1, 2), flow_range)) * 2 - 1]

        def step(batch: Tensor) -> dict[str, Tensor]:
            return {
                f"{name}.{loss}": value
                for name, game in games.items()
                for loss, value in game.step(batch, *optimisers[name]).items()
            }

        every = [optimiser for pair in optimisers.values() for optimiser in pair]
        course = Course("Training the CGANs", settings, training, networks, every, lesson, step)
        record = train(course, self._windows, windows, allowance, self._job)
        width, height = settings.picture_size(self._job.geometry)
        graphs = {
            name: export(game.generator, torch.zeros(1, len(game.stream.inputs), height, width))
            for name, game in games.items()
        }
        return Fitted({"flow_range": flow_range}, graphs, weights_of(networks), record)

    def _flow_range(self) -> Array:
        """The lowest and the highest flow of equation 4."""
        if self._job.extend and self._job.earlier:  # Its held-out values are on that scale.
            return self._job.earlier.arrays["flow_range"]
        reach = np.percentile(self._flow_extremes, 100 - WILD_PERCENT, axis=0)
        return np.maximum(HEADROOM * reach, LEAST_FLOW_RANGE) * [-1, 1]


class StreamTraining(nn.Module):
    """One stream's networks, and one round of their game."""

    def __init__(self, stream: Stream, settings: MultiChannelSettings) -> None:
        super().__init__()
        activation = ACTIVATIONS[settings.activation]
        self.stream = stream
        self.generator = Generator(stream, settings.size, activation)
        self.discriminator = Discriminator(stream, settings.size, activation)
        self._weights, self._judged = settings.losses, settings.training.judged
        self._discriminator_steps = settings.training.discriminator_steps

    def step(
        self, batch: Tensor, generating: torch.optim.Optimizer, judging: torch.optim.Optimizer
    ) -> dict[str, Tensor]:
        """`batch` is (WINDOW, batch, PLANES, height, width) in [-1, 1]."""
        source, target = _picked(batch, self.stream.inputs), _picked(batch, self.stream.targets)
        predicted = self.generator(source)
        losses = {"l1": F.l1_loss(predicted, target)}
        total = self._weights.l1 * losses["l1"]
        if self._weights.adversarial:
            source, target, predicted = (x[: self._judged] for x in (source, target, predicted))
            for _ in range(self._discriminator_steps):
                real = verdict_loss(self.discriminator(source, target), real=True)
                fake = verdict_loss(self.discriminator(source, predicted.detach()), real=False)
                losses["discriminator"] = (real + fake) / 2
                descend(judging, losses["discriminator"])
            losses["adversarial"] = verdict_loss(self.discriminator(source, predicted), real=True)
            total = total + self._weights.adversarial * losses["adversarial"]
        descend(generating, total)
        return losses


def _picked(batch: Tensor, planes: Sequence[Plane]) -> Tensor:
    return torch.stack([batch[frame, :, plane] for frame, plane in planes], -1).movedim(-1, 1)
