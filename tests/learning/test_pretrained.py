"""Where the weights come from, and the network that is written from them."""

import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.numpy import save_file
from stand_in_weights import resnet_weights, write_weights
from torch.nn import functional

import oddframe
from oddframe.demo.scene import render
from oddframe.learning.pretrained import VARIABLE, pretrained_network
from oddframe.learning.resnet import patch_network
from oddframe.predictors.runtime import open_network
from oddframe.progress import SILENT, Progress


class Notes(Progress):
    def __init__(self):
        self.said = []

    def note(self, message):
        self.said.append(message)


@pytest.fixture
def no_weights(monkeypatch, tmp_path):
    """A new machine. The hub's client is offline in all tests."""
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def short(film):
    return film(render(11, size=(96, 56)))


def test_the_graph_computes_what_pytorch_does_with_the_same_weights():
    weights = {name: torch.from_numpy(values) for name, values in resnet_weights().items()}

    def layer(x, name, norm, stride=1):
        kernel = weights[f"{name}.weight"]
        parts = (weights[f"{norm}.{p}"] for p in ("running_mean", "running_var", "weight", "bias"))
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, *parts)

    grey = np.random.default_rng(0).integers(60, 170, (1, 1, 48, 64), np.uint8)
    x = (torch.from_numpy(grey).expand(1, 3, -1, -1) - 114.5) / 57.6
    x, stages = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1), {}
    for stage in 1, 2, 3:
        for block in 0, 1:
            name, stride = f"layer{stage}.{block}.", 2 if stage > 1 and not block else 1
            y = layer(x, name + "conv1", name + "bn1", stride).relu()
            y = layer(y, name + "conv2", name + "bn2")
            if stride == 2:
                x = layer(x, name + "downsample.0", name + "downsample.1", 2)
            x = stages[stage] = (x + y).relu()
    wanted = torch.cat([functional.avg_pool2d(stages[2], 2), stages[3]], 1).permute(0, 2, 3, 1)
    (exact,), (rounded,) = (
        open_network(patch_network(resnet_weights(), rounded))(grey) for rounded in (False, True)
    )
    assert np.abs(exact - wanted.numpy()).max() < 0.005 * exact.max()
    assert np.linalg.norm(rounded - exact) < 0.15 * np.linalg.norm(exact)


def test_the_weights_are_downloaded_once_and_that_is_said(no_weights, monkeypatch):
    downloads, notes = [], Notes()

    def download(repository, file, token):
        downloads.append((repository, token))
        cached = no_weights / "models--timm--resnet18.a1_in1k"
        (cached / "snapshots" / "abc").mkdir(parents=True)
        (cached / "refs").mkdir()
        (cached / "refs" / "main").write_text("abc", "utf-8")
        return write_weights(cached / "snapshots" / "abc") / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert pretrained_network(notes) == pretrained_network(notes)
    assert downloads == [("timm/resnet18.a1_in1k", False)]
    assert [note.split()[0] for note in notes.said] == ["Downloading", "Using"]


def test_without_a_network_it_says_how_to_bring_the_file_and_the_named_preset_works(
    no_weights, short
):
    with pytest.raises(oddframe.OddframeError, match=rf"safetensors .* {VARIABLE} .* offline"):
        oddframe.learn(short)
    assert oddframe.learn(short, preset="offline").scan(short).events == []


@pytest.mark.parametrize("content", [None, b"<html>Sign in</html>", {"other": np.zeros(3)}])
def test_a_folder_without_the_weights_is_refused(monkeypatch, tmp_path, content):
    if isinstance(content, bytes):
        (tmp_path / "model.safetensors").write_bytes(content)
    elif content:
        save_file(content, tmp_path / "model.safetensors")
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(oddframe.OddframeError, match=r"model\.safetensors does not .* save https"):
        pretrained_network(SILENT)


def test_a_model_needs_no_weights_to_scan_to_be_extended_or_to_lend_its_network(
    no_weights, monkeypatch, tmp_path, short
):
    (tmp_path / "weights").mkdir()
    monkeypatch.setenv(VARIABLE, str(write_weights(tmp_path / "weights")))
    oddframe.learn(short).save(tmp_path / "model")
    shutil.rmtree(tmp_path / "weights")
    model = oddframe.load(tmp_path / "model")
    for extend in False, True:
        further = oddframe.learn(short, start_from=model, extend=extend)
        assert "unfamiliar" in further.scan(short).clips[0].readings.channels


def test_default_learning_does_not_load_pytorch(short):
    code = f"import oddframe, sys; oddframe.learn({str(short)!r}); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
