import numpy as np
import pytest
import safetensors.numpy
import torch
from videos import write_video

import oddframe
from oddframe.demo.scene import render
from oddframe.errors import ModelError
from oddframe.learning.multichannel import StreamTraining
from oddframe.learning.training import adam
from oddframe.model.preset import Preset, read_preset
from oddframe.predictors.multichannel import STREAMS, MultiChannelSettings


def tiny(cache=True, **settings):
    training = {"steps": 4, "batch": 2, "patch": 24, "loading": {"cache": cache}}
    predictor = {"kind": "multichannel", "training": training} | settings
    return Preset(name="tiny", steady=False, rate=5, predictors=[predictor])


def weights(model):
    return model.trained.predictors.fitted[0].weights


def one_step(game, settings, batch):
    optimisers = [adam(n, 2e-4, settings.training) for n in (game.generator, game.discriminator)]
    return game.step(batch, *optimisers)


@pytest.fixture(scope="module")
def normal(tmp_path_factory):
    path = tmp_path_factory.mktemp("multichannel") / "normal.mp4"
    write_video(path, render(16, size=(72, 40), fps=5), 5)
    return path


@pytest.fixture(scope="module")
def model(normal):
    return oddframe.learn(normal, preset=tiny())


def test_a_saved_model_gives_nine_psnrs_for_all_but_the_first_and_last_frame(
    model, normal, tmp_path
):
    model.save(tmp_path / "model")
    readings = oddframe.load(tmp_path / "model").scan(normal).clips[0].readings
    psnrs = np.array([readings.values[n] for s in STREAMS.values() for n in s.value_names])
    assert psnrs.shape == (9, 80)
    assert np.isfinite(psnrs[:, 1:-1]).all()
    assert np.isnan(psnrs[:, [0, -1]]).all()
    assert list(readings.channels) == ["cgan1", "cgan2", "cgan3", "cgan4"]


def test_every_stream_has_its_loss_curves(model):
    last = model.trained.predictors.fitted[0].record["losses"][-1]
    losses = {f"cgan{n}.{loss}" for n in STREAMS for loss in ("l1", "adversarial", "discriminator")}
    assert set(last) == {"step", *losses}


def test_the_same_steps_and_seed_repeat_a_run_even_without_the_cache(model, normal):
    assert weights(oddframe.learn(normal, preset=tiny(cache=False), steps=4)) == weights(model)


def test_learning_from_another_model_starts_at_its_weights(model, normal):
    further = oddframe.learn(normal, start_from=model, steps=1, seed=5)
    before, after = (safetensors.numpy.load(weights(m)) for m in (model, further))
    name = "cgan2.generator.unet.encoder.0.0.weight"
    assert 0 < np.abs(after[name] - before[name]).max() < 1e-3


def test_starting_from_other_streams_names_the_cause(model, normal):
    with pytest.raises(ModelError, match="other networks"):
        oddframe.learn(normal, preset=tiny(streams=[2]), start_from=model)


def test_a_scene_in_which_nothing_moves_has_a_usable_flow_range(tmp_path):
    write_video(tmp_path / "still.mp4", [next(render(1, size=(72, 40)))] * 80, 5)
    still = oddframe.learn(tmp_path / "still.mp4", preset=tiny(streams=[1], flow="lucas-kanade"))
    assert still.trained.predictors.fitted[0].arrays["flow_range"].tolist() == [-1, 1]
    assert still.scan(tmp_path / "still.mp4").events == []


@pytest.mark.parametrize(
    ("activation", "answers"),
    [("leaky-relu", [-0.2, 2]), ("clipped-relu", [0, 0.5]), ("elu", [np.exp(-1) - 1, 2])],
)
def test_the_activation_is_that_of_the_encoder_and_the_discriminator(activation, answers):
    game = StreamTraining(STREAMS[1], MultiChannelSettings(activation=activation))
    for layer in game.generator.unet.encoder[0][-1], game.discriminator.layers[1]:
        assert layer(torch.tensor([-1.0, 2.0])).tolist() == pytest.approx(answers)


@pytest.mark.parametrize("size", [(16, 16), (20, 20), (17, 41)])
def test_one_cuboid_of_any_size_can_be_trained_on(size):
    settings = MultiChannelSettings(size={"encoder": [4] * 6, "discriminator": [4] * 4})
    losses = one_step(StreamTraining(STREAMS[2], settings), settings, torch.rand(3, 1, 6, *size))
    assert all(loss.isfinite() for loss in losses.values())


def test_the_paper_preset_builds_the_published_networks():
    preset = read_preset("multichannel-paper")
    (settings,) = preset.predictors
    with torch.device("meta"):
        game = StreamTraining(STREAMS[3], settings)
        picture = torch.zeros(2, 3, *preset.size)
        assert game.generator(picture).shape == (2, 3, 256, 256)
        assert game.discriminator(picture, picture).shape == (2, 1, 30, 30)
    millions = [sum(w.numel() for w in network.parameters()) / 1e6 for network in game.children()]
    assert millions == pytest.approx([54.41, 2.77], abs=0.01)  # as in pix2pix
    dropouts = [m.p for m in game.modules() if isinstance(m, torch.nn.Dropout)]
    assert dropouts == [0.5] * 3 + [0] * 4


def test_the_paper_preset_takes_a_training_step_on_small_pictures():
    (settings,) = read_preset("multichannel-paper").predictors
    game = StreamTraining(STREAMS[2], settings)
    layers = [game.generator.unet.encoder[-1][0], game.discriminator.layers[0]]
    before = [layer.weight.detach().clone() for layer in layers]
    one_step(game, settings, torch.rand(3, 2, 6, 32, 32) * 2 - 1)
    assert not any(layer.weight.equal(old) for layer, old in zip(layers, before, strict=True))
