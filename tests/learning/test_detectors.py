"""Installing detectors, with a folder in place of the hub and a DETR with random weights."""

import json
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from safetensors.numpy import save_file
from stand_in_detector import write_detector
from torch.nn import functional

from oddframe.api.detectors import choose_detector
from oddframe.errors import ModelError
from oddframe.learning.detr import detr_network
from oddframe.model.detectors import DEFAULT, VARIABLE
from oddframe.predictors.object_detector import standardised
from oddframe.predictors.runtime import OnnxNetwork

WIDTH, HEADS, BACKBONE = 16, 2, "model.backbone.conv_encoder.model."
CONFIG = {"model_type": "detr", "d_model": WIDTH, "id2label": {"0": "cat", "1": "dog"}} | {
    f"{side}_{key}": value
    for side in ("encoder", "decoder")
    for key, value in (("layers", 1), ("attention_heads", HEADS))
}


def small_detr():
    random, weights = np.random.default_rng(0), {}

    def layer(name, *shape):
        weights[f"{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0])

    def norm(name, size):
        for part in "weight", "running_var", "bias", "running_mean":
            weights[f"{name}.{part}"] = random.uniform(0.8, 1.2, size) - (part[0] == "b") * 0.8
        weights[f"{name}.running_mean"] -= 1

    convolutions = {("conv1", "bn1"): (8, 3, 7, 7)}
    for block in (f"layer{stage}.0." for stage in range(1, 5)):
        for number, side in enumerate([1, 3, 1], 1):
            convolutions[f"{block}conv{number}", f"{block}bn{number}"] = 8, 8, side, side
        convolutions[f"{block}downsample.0", f"{block}downsample.1"] = 8, 8, 1, 1
    for (name, its_norm), shape in convolutions.items():
        layer(BACKBONE + name, *shape)
        norm(BACKBONE + its_norm, 8)
    layer("model.input_projection", WIDTH, 8, 1, 1)
    layer("model.query_position_embeddings", 5, WIDTH)
    for side, attentions in ("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"]):
        name = f"model.{side}.layers.0."
        for part in "fc1", "fc2", *(f"{a}.{p}_proj" for a in attentions for p in [*"qkv", "out"]):
            layer(name + part, WIDTH, WIDTH)
        for part in "final", *attentions:
            norm(f"{name}{part}_layer_norm", WIDTH)
    norm("model.decoder.layernorm", WIDTH)
    layer("class_labels_classifier", 3, WIDTH)
    for number, size in enumerate([WIDTH, WIDTH, 4]):
        layer(f"bbox_predictor.layers.{number}", size, WIDTH)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def in_pytorch(weights, x):
    """The paper's network, from PyTorch's own operators."""
    w = {name: torch.tensor(values) for name, values in weights.items()}

    def pair(name):
        return w[f"{name}.weight"], w[f"{name}.bias"]

    def convolved(x, name, norm, stride=1):
        kernel, norm = w[f"{BACKBONE}{name}.weight"], BACKBONE + norm
        y = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        statistics = w[f"{norm}.running_mean"], w[f"{norm}.running_var"]
        return functional.batch_norm(y, *statistics, *pair(norm))

    def attended(x, name, *given):
        parts = (functional.linear(v, *pair(f"{name}.{p}_proj")) for p, v in zip("qkv", given))  # noqa: B905
        y = functional.scaled_dot_product_attention(
            *(part.unflatten(1, (HEADS, -1)).transpose(0, 1) for part in parts)
        )
        y = functional.linear(y.transpose(0, 1).flatten(1), *pair(f"{name}.out_proj"))
        return functional.layer_norm(x + y, [WIDTH], *pair(f"{name}_layer_norm"))

    def fed(x, name):
        y = functional.linear(functional.linear(x, *pair(name + "fc1")).relu(), *pair(name + "fc2"))
        return functional.layer_norm(x + y, [WIDTH], *pair(name + "final_layer_norm"))

    x = functional.max_pool2d(convolved(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for stage, stride in enumerate([1, 2, 2, 2], 1):
        b = f"layer{stage}.0."
        y = convolved(convolved(x, b + "conv1", b + "bn1").relu(), b + "conv2", b + "bn2", stride)
        short = convolved(x, b + "downsample.0", b + "downsample.1", stride)
        x = (convolved(y.relu(), b + "conv3", b + "bn3") + short).relu()
    cells = torch.meshgrid([torch.arange(1, n + 1) / n for n in x.shape[2:]], indexing="ij")
    rates = 2 * torch.pi / 10000 ** (torch.arange(0, WIDTH // 2, 2) / (WIDTH // 2))
    angles = torch.cat([along.reshape(-1, 1) * rates for along in cells], 1)
    places = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)
    x = functional.conv2d(x, *pair("model.input_projection"))[0].flatten(1).T
    name = "model.encoder.layers.0."
    memory = fed(attended(x, name + "self_attn", x + places, x + places, x), name)
    name, queries = "model.decoder.layers.0.", w["model.query_position_embeddings.weight"]
    x = attended(0 * queries, name + "self_attn", queries, queries, 0 * queries)
    x = fed(attended(x, name + "encoder_attn", x + queries, memory + places, memory), name)
    box = x = functional.layer_norm(x, [WIDTH], *pair("model.decoder.layernorm"))
    for number, activation in enumerate([torch.relu, torch.relu, torch.sigmoid]):
        box = activation(functional.linear(box, *pair(f"bbox_predictor.layers.{number}")))
    return functional.linear(x, *pair("class_labels_classifier")), box


def write_detr(folder):
    folder.mkdir(parents=True)
    save_file(small_detr(), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG), encoding="utf-8")
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    def download(name, file, token):
        assert token is False
        return str((tmp_path / "hub" / name / file).resolve(strict=True))

    monkeypatch.delenv(VARIABLE)
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", downloads := Mock(side_effect=download))
    return downloads


def test_the_graph_in_8_bits_computes_what_detr_does():
    weights, colours = small_detr(), np.random.default_rng(1).integers(40, 215, (6, 10, 3))
    picture = standardised(np.kron(colours, np.ones((16, 16, 1))).astype(np.uint8))
    logits, boxes = OnnxNetwork(detr_network(weights, CONFIG))(picture)
    true_logits, true_boxes = in_pytorch(weights, torch.tensor(picture))
    assert logits[0] == pytest.approx(true_logits.numpy(), abs=0.1)
    assert boxes[0] == pytest.approx(true_boxes.numpy(), abs=0.02)


def test_nothing_is_downloaded_until_it_is_asked_for_and_then_only_once(hub, tmp_path):
    write_detr(tmp_path / "hub" / DEFAULT)
    progress = Mock()
    assert (choose_detector(None, progress), hub.call_count) == (None, 0)
    assert "--detector detr" in progress.note.call_args.args[0]
    asked_for, downloads = choose_detector("detr"), hub.call_count
    assert choose_detector(None).digest == choose_detector(DEFAULT).digest == asked_for.digest
    assert (choose_detector("none"), hub.call_count) == (None, downloads)


def test_a_repository_with_an_onnx_file_is_taken_as_it_is(hub, tmp_path):
    given = write_detector(tmp_path / "hub/someone/small/onnx/model.onnx")
    assert choose_detector("someone/small").digest == choose_detector(given).digest
    assert choose_detector(None) is None


def test_a_name_that_cannot_be_fetched_says_what_to_do(hub):
    with pytest.raises(ModelError, match=r"someone/else on Hugging Face.*save those files"):
        choose_detector("someone/else")


def test_a_folder_of_weights_needs_no_hub_and_can_be_named_by_the_variable(
    hub, tmp_path, monkeypatch
):
    monkeypatch.setenv(VARIABLE, str(folder := write_detr(tmp_path / "detr")))
    assert (choose_detector(None).name, hub.call_count) == (str(folder), 0)
    (folder / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(ModelError, match="does not hold the weights"):
        choose_detector(None)
