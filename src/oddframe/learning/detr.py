"""DETR (Carion et al., 2020) as an ONNX graph in 8 bits, written without PyTorch.

The weights have the names that the transformers library gives them, and the graph has the inputs
and outputs of that library's own exports.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, helper

from oddframe.arrays import Array
from oddframe.learning.graphs import Graph, folded
from oddframe.predictors.object_detector import standardised
from oddframe.predictors.runtime import OnnxNetwork

_BACKBONE = "model.backbone.conv_encoder.model"
# Seven bits, since processors without VNNI add pairs of products in 16 bits, which can overflow.
_LARGEST_WEIGHT = 63
_CALIBRATION_PICTURES, _CALIBRATION_SIDE = 4, 256
_INPUT = helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, [1, 3, "height", "width"])

Weights = Mapping[str, Array]


def detr_network(weights: Weights, config: Mapping[str, Any]) -> bytes:
    """`config` is the checkpoint's config.json."""
    graph = _Detr(weights, _activation_ranges(weights))
    logits, boxes = graph.heads(graph.backbone(), config)
    model = graph.model(
        "DETR",
        [_INPUT],
        [_output(graph.named(logits, "logits")), _output(graph.named(boxes, "pred_boxes"))],
    )
    helper.set_model_props(model, {"names": json.dumps(config["id2label"])})
    return model.SerializeToString()


def _output(name: str) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def _activation_ranges(weights: Weights) -> dict[str, tuple[float, float]]:
    """The least and the largest value of each of the backbone's layers, in full precision."""
    graph = _Detr(weights, None)
    graph.backbone()
    ends = [
        graph.add(reduce, value, keepdims=0)
        for value in graph.layers.values()
        for reduce in ("ReduceMin", "ReduceMax")
    ]
    network = OnnxNetwork(
        graph.model("ranges", [_INPUT], [*map(_output, ends)]).SerializeToString()
    )
    found = [network(standardised(_dead_leaves(seed))) for seed in range(_CALIBRATION_PICTURES)]
    return dict(zip(graph.layers, np.mean(found, axis=0).reshape(-1, 2).tolist(), strict=True))


def _dead_leaves(seed: int) -> Array:
    """Overlapping discs of all sizes have the statistics of photographs, and need no download."""
    random, side = np.random.default_rng(seed), _CALIBRATION_SIDE
    picture = np.full((side, side, 3), 128, np.uint8)
    for radius in np.minimum(2 / np.sqrt(1 - random.random(4000)), side / 4):
        colour = np.clip(random.uniform(0, 255) + random.normal(0, 30, 3), 0, 255)
        place = random.integers(0, side, 2).tolist()
        cv2.circle(picture, place, round(radius), colour.tolist(), -1, cv2.LINE_AA)
    return picture


class _Detr(Graph):
    """Without `ranges`, the backbone is in full precision."""

    def __init__(self, weights: Weights, ranges: Mapping[str, tuple[float, float]] | None) -> None:
        super().__init__()
        self._weights, self._ranges = weights, ranges
        self.layers: dict[str, str] = {}  # the values that are rounded, by their layer
        self._steps: dict[str, float] = {}  # what one stands for, in each value that is rounded

    def backbone(self) -> str:
        x = self._rounded("pixel_values", "input")
        x = self._convolution(x, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", stride=2)
        pooled = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        x = self._rounded(pooled, f"{_BACKBONE}.conv1")
        for stage in range(1, 5):
            block = 0
            while f"{(name := f'{_BACKBONE}.layer{stage}.{block}')}.conv1.weight" in self._weights:
                x = self._bottleneck(x, name, stride=2 if stage > 1 and not block else 1)
                block += 1
        return x

    def heads(self, features: str, config: Mapping[str, Any]) -> tuple[str, str]:
        width, self._heads = config["d_model"], config["encoder_attention_heads"]
        places = self._places(features, width)
        x, name = self.add("Transpose", features, perm=[0, 2, 3, 1]), "model.input_projection"
        x = self._linear(self._reshaped(x, 1, -1, self._inputs(name)), name)
        for layer in range(config["encoder_layers"]):
            name, placed = f"model.encoder.layers.{layer}", self.add("Add", x, places)
            x = self._feed_forward(self._attend(x, placed, placed, x, f"{name}.self_attn"), name)
        memory, keys = x, self.add("Add", x, places)
        learned = self._weights["model.query_position_embeddings.weight"][None]
        queries, x = self.constant(learned), self.constant(np.zeros_like(learned))
        self._heads = config["decoder_attention_heads"]
        for layer in range(config["decoder_layers"]):
            name, placed = f"model.decoder.layers.{layer}", self.add("Add", x, queries)
            x = self._attend(x, placed, placed, x, f"{name}.self_attn")
            x = self._attend(x, self.add("Add", x, queries), keys, memory, f"{name}.encoder_attn")
            x = self._feed_forward(x, name)
        box = x = self._normed(x, "model.decoder.layernorm")
        for layer, activation in enumerate(["Relu", "Relu", "Sigmoid"]):
            box = self.add(activation, self._linear(box, f"bbox_predictor.layers.{layer}", True))
        return self._linear(x, "class_labels_classifier", True), box

    def _bottleneck(self, x: str, name: str, stride: int) -> str:
        y = self._convolution(x, f"{name}.conv1", f"{name}.bn1")
        y = self._convolution(y, f"{name}.conv2", f"{name}.bn2", stride)
        y = self._convolution(y, f"{name}.conv3", f"{name}.bn3", relu=False)
        if f"{name}.downsample.0.weight" in self._weights:
            x = self._convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, False)
        return self._rounded(self.add("Relu", self.add("Add", y, x)), name)

    def _convolution(self, x: str, name: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        kernel, bias = folded(self._weights, name, norm)
        if not self._ranges:
            given = self.constant(kernel), self.constant(bias)
        else:
            whole, steps = _in_steps(kernel)
            bias_steps = steps * np.float32(self._steps[x])
            whole_bias = np.clip(np.rint(bias / bias_steps), -(2**30), 2**30).astype(np.int32)
            given = self._widened(whole, steps), self._widened(whole_bias, bias_steps)
        y = self.add("Conv", x, *given, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        return self._rounded(self.add("Relu", y) if relu else y, name)

    def _rounded(self, x: str, layer: str) -> str:
        """The runtime turns an operator between such steps into one that works in 8 bits."""
        self.layers.setdefault(layer, x)
        if not self._ranges:
            return x
        low, high = min(self._ranges[layer][0], 0.0), max(self._ranges[layer][1], 1e-6)
        step = (high - low) / 255
        scale, zero = self.constant(step), self.constant(round(-low / step), np.uint8)
        y = self.add("DequantizeLinear", self.add("QuantizeLinear", x, scale, zero), scale, zero)
        self._steps[y] = step
        return y

    def _widened(self, whole: Array, steps: Array) -> str:
        zeros = self.constant(np.zeros(len(steps)), whole.dtype)
        given = self.constant(whole, whole.dtype), self.constant(steps), zeros
        return self.add("DequantizeLinear", *given, axis=0)

    def _places(self, features: str, width: int) -> str:
        """Sines and cosines of each cell's row and column, as (1, cells, width)."""
        size = self.add("Shape", features, start=2)
        ones = self.add("Expand", self.constant(1.0), size)
        rates = 2 * math.pi / 10000 ** (np.arange(width // 2) // 2 * 4 / width)
        phases = np.arange(width // 2) % 2 * math.pi / 2
        halves = []
        for axis in 0, 1:
            counted = self.add("CumSum", ones, self.constant(axis, np.int64))
            share = self.add("Div", counted, self.add("ReduceMax", counted))
            angles = self.add("Mul", self._reshaped(share, 1, -1, 1), self.constant(rates))
            halves.append(self.add("Sin", self.add("Add", angles, self.constant(phases))))
        return self.add("Concat", *halves, axis=2)

    def _attend(self, x: str, queries: str, keys: str, values: str, name: str) -> str:
        width = self._inputs(f"{name}.q_proj")

        def by_head(given: str, part: str, order: list[int]) -> str:
            projected = self._linear(given, f"{name}.{part}_proj")
            split = self._reshaped(projected, 1, -1, self._heads, width // self._heads)
            return self.add("Transpose", split, perm=order)

        fits = self.add(
            "MatMul", by_head(queries, "q", [0, 2, 1, 3]), by_head(keys, "k", [0, 2, 3, 1])
        )
        fits = self.add("Mul", fits, self.constant((width / self._heads) ** -0.5))
        y = self.add("MatMul", self.add("Softmax", fits), by_head(values, "v", [0, 2, 1, 3]))
        y = self._reshaped(self.add("Transpose", y, perm=[0, 2, 1, 3]), 1, -1, width)
        y = self._linear(y, f"{name}.out_proj")
        return self._normed(self.add("Add", x, y), f"{name}_layer_norm")

    def _feed_forward(self, x: str, name: str) -> str:
        y = self._linear(self.add("Relu", self._linear(x, f"{name}.fc1")), f"{name}.fc2")
        return self._normed(self.add("Add", x, y), f"{name}.final_layer_norm")

    def _linear(self, x: str, name: str, exact: bool = False) -> str:
        weight = self._weights[f"{name}.weight"].reshape(-1, self._inputs(name))
        if exact:
            y = self.add("MatMul", x, self.constant(weight.T))
        else:
            whole, steps = _in_steps(weight)
            rounded, scale, zero = self.add_with_outputs(3, "DynamicQuantizeLinear", x)
            y = self.add("MatMulInteger", rounded, self.constant(whole.T, np.int8), zero)
            scales = self.add("Mul", scale, self.constant(steps))
            y = self.add("Mul", self.add("Cast", y, to=TensorProto.FLOAT), scales)
        return self.add("Add", y, self.constant(self._weights[f"{name}.bias"]))

    def _normed(self, x: str, name: str) -> str:
        gain, bias = (self.constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self.add("LayerNormalization", x, gain, bias)

    def _reshaped(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, self.constant(shape, np.int64))

    def _inputs(self, name: str) -> int:
        return self._weights[f"{name}.weight"].shape[1]


def _in_steps(weight: Array) -> tuple[Array, Array]:
    """Whole numbers, and the step that one stands for in each output channel."""
    largest = np.abs(weight).max(axis=tuple(range(1, weight.ndim)), keepdims=True)
    steps = np.maximum(largest, 1e-5) / _LARGEST_WEIGHT
    return np.rint(weight / steps).astype(np.int8), steps.ravel().astype(np.float32)
