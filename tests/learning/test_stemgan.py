from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch
from segmented import segment_of

from oddframe.errors import OddframeError
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning import stemgan
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.networks.backbone import frozen_weights
from oddframe.learning.networks.stemgan import temporal_shift
from oddframe.learning.pretrained import from_weights
from oddframe.learning.schedule import Schedule
from oddframe.learning.stemgan import StemGanLearner, StemGanTraining, converged, gradient_loss
from oddframe.learning.training import adam
from oddframe.model.preset import read_preset
from oddframe.predictors.base import Fitted
from oddframe.predictors.runtime import OnnxNetwork
from oddframe.predictors.stemgan import StemGanSettings
from oddframe.progress import SILENT

JOB = FitJob(Geometry(32, 32, 10), 0, SILENT, read=None)


def stepped(settings, side=32):
    """The networks, the losses of one step, and how often each optimiser moved."""
    torch.manual_seed(0)
    gan = StemGanTraining(settings)
    optimisers = [adam(n, 2e-4, settings.training) for n in (gan.generator, gan.discriminator)]
    run = torch.rand(5, 1, 3, side, side) * 2 - 1
    losses = gan.step(run[:4], run[4:], *optimisers)
    moves = [max((int(s["step"]) for s in o.state.values()), default=0) for o in optimisers]
    return gan, losses, moves


def gradients(**weights):
    gan, _, _ = stepped(StemGanSettings(losses=weights))
    return torch.cat([weight.grad.ravel() for weight in gan.generator.parameters()])


def test_the_paper_preset_builds_the_published_network_and_takes_a_training_step():
    preset = read_preset("stemgan-paper")
    (settings,) = preset.predictors
    training = settings.training
    assert (preset.size, training.epochs, training.steps) == ((160, 160), 60, None)
    assert (training.learning_rate, settings.stop_below_error) == (2e-4, 0.001)

    gan, losses, moves = stepped(settings, side=24)
    backbone = sum(weight.numel() for weight in gan.generator.encoder.parameters())
    assert round(backbone / 1e6) == 105  # as WiderResNet-38 has
    assert moves == [1, 5]
    assert all(loss.isfinite() for loss in losses.values())
    assert gan.generator.encoder.stem[0].weight.grad.any()


def test_the_pretrained_encoder_is_frozen_exported_and_kept_for_refits(monkeypatch):
    (settings,) = read_preset("stemgan").predictors
    assert settings.hurried == 0
    learner, segment = StemGanLearner(settings, JOB), segment_of(1)
    pictures = np.random.default_rng(0).integers(256, size=(8, 32, 32, 3), dtype=np.uint8)
    frames = [Frame(picture, index, index / 10) for index, picture in enumerate(pictures)]
    for frame in frames:
        learner.observe(segment, frame)
    fitted = learner.fit(Allowance(2))
    stored = safetensors.torch.load(fitted.weights)
    for name, weight in from_weights(frozen_weights, SILENT).items():
        assert stored[f"generator.encoder.{name}"].equal(weight)
    networks = {name: OnnxNetwork(graph) for name, graph in fitted.networks.items()}
    predictor = settings.start(JOB.geometry, {}, networks)
    *_, evidence = map(predictor.push, frames)
    assert 0 < np.abs(evidence.expected - pictures[-2].astype(float)).mean() < 20

    monkeypatch.setenv("ODDFRAME_WEIGHTS", "gone")
    StemGanLearner(settings, replace(JOB, earlier=fitted))
    with pytest.raises(OddframeError, match="gone does not exist"):
        StemGanLearner(settings, JOB)


def test_a_network_in_the_published_layout_predicts_once_it_is_exported():
    settings = StemGanSettings(size={"compact": False}, whole_frame=True)
    learner, segment = StemGanLearner(settings, JOB), segment_of(1)
    frames = [Frame(np.full((32, 32, 3), 90, np.uint8), index, index / 10) for index in range(8)]
    for frame in frames:
        learner.observe(segment, frame)
    graphs = learner.fit(Allowance(1)).networks
    networks = {name: OnnxNetwork(graph) for name, graph in graphs.items()}
    *_, evidence = map(settings.start(JOB.geometry, {}, networks).push, frames)
    assert evidence.values["psnr"] > 0


def test_the_gradient_loss_agrees_with_a_case_worked_by_hand():
    predicted, actual = torch.tensor([[0.0, 1], [3, 1]]), torch.tensor([[2.0, 0], [1, 4]])
    # Downwards 3, 0 against 1, 4; across 1, 2 against 2, 3.
    assert gradient_loss(predicted, actual) == (2 + 4) / 2 + (1 + 1) / 2
    assert gradient_loss(5 - actual, actual) == 0


def test_each_loss_can_be_switched_off_and_their_weighted_sum_is_what_trains():
    off = {"intensity": 0, "gradient": 0, "adversarial": 0}
    alone = {name: gradients(**off | {name: 1}) for name in off}
    assert not gradients(**off).any()
    assert all(own.any() for own in alone.values())
    total = 2 * alone["intensity"] + alone["gradient"] + 0.5 * alone["adversarial"]
    mixed = gradients(intensity=2, gradient=1, adversarial=0.5)
    torch.testing.assert_close(mixed, total, atol=1e-5, rtol=1e-3)


def test_without_the_adversarial_loss_no_discriminator_is_trained():
    _, losses, moves = stepped(StemGanSettings(losses={"adversarial": 0}))
    assert (set(losses), moves) == ({"intensity", "gradient"}, [1, 0])


def test_the_temporal_shift_hands_a_share_of_channels_to_the_next_frame():
    frames = [torch.full((1, 8, 1, 1), value) for value in (1.0, 2.0, 3.0)]
    shifted = [frame.ravel().tolist() for frame in temporal_shift(frames, 0.25)]
    assert shifted == [[0] * 2 + [1] * 6, [1] * 2 + [2] * 6, [2] * 2 + [3] * 6]


@pytest.mark.parametrize("widths", [[4, 4], [4, 4, 4]])
def test_a_network_of_very_few_channels_can_be_trained(widths):
    size = {"stem": 4, "stages": [{"blocks": 1, "widths": widths}] * 3}
    gan, losses, _ = stepped(StemGanSettings(size=size))
    assert losses["intensity"].isfinite()
    shortcut, x = gan.generator.encoder.to_quarter[0].shortcut, torch.rand(1, 4, 5, 6)
    with torch.no_grad():
        torch.testing.assert_close(shortcut(x), torch.conv2d(x, shortcut.weight, stride=2))


def test_cuboids_of_twenty_pixels_can_be_trained_on():
    _, losses, moves = stepped(StemGanSettings(), side=20)
    assert losses["intensity"].isfinite()
    assert moves == [1, 1]


@pytest.mark.parametrize(
    ("intensity", "verdict", "stops"), [(9e-4, 0.51, True), (2e-3, 0.5, False), (9e-4, 0.3, False)]
)
def test_the_stopping_rule_needs_a_small_error_and_a_guessing_discriminator(
    intensity, verdict, stops
):
    assert converged({"intensity": intensity, "verdict": verdict}, 0.001) == stops


@pytest.mark.parametrize(("limit", "steps"), [(0.001, 1), (0, 6)])
def test_training_ends_by_the_stopping_rule_or_else_after_its_epochs(limit, steps, monkeypatch):
    monkeypatch.setattr(stemgan, "export", lambda *_: b"")
    training = {"epochs": 3, "batch": 2}
    settings = StemGanSettings(stop_below_error=limit, losses={"adversarial": 0}, training=training)
    learner, segment = StemGanLearner(settings, JOB), segment_of(1)
    for index in range(8):  # Four windows of a picture that never changes.
        learner.observe(segment, Frame(np.full((32, 32, 3), 90, np.uint8), index, index / 10))
    assert learner.fit(Allowance()).record["steps"] == steps


def test_transfer_trains_at_half_the_learning_rate():
    training = StemGanSettings().training
    optimiser = adam(torch.nn.Linear(1, 1), 2e-4, training)
    job = FitJob(JOB.geometry, 0, SILENT, read=None, earlier=Fitted())
    next(iter(Schedule("", training, Allowance(5), 10, [optimiser], job)))
    assert optimiser.param_groups[0]["lr"] == 1e-4
