"""DETR (Carion et al., 2020) as an ONNX graph in 8 bits, written without PyTorch.

The weights have the names that the transformers library gives them, and the graph has the inputs
and outputs of that library's own exports.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from oddframe.learning.backbones import Backbone, Weights, dead_leaves, in_steps, output
from oddframe.predictors.object_detector import standardised

_BACKBONE = "model.backbone.conv_encoder.model"
_INPUT = helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, [1, 3, "height", "width"])


def detr_network(weights: Weights, config: Mapping[str, Any]) -> bytes:
    """`config` is the checkpoint's config.json."""
    exact = _Detr(weights)
    exact.backbone()
    graph = _Detr(weights, exact.measured(_INPUT, map(standardised, dead_leaves())))
    logits, boxes = graph.heads(graph.backbone(), config)
    model = graph.model(
        "DETR",
        [_INPUT],
        [output(graph.named(logits, "logits")), output(graph.named(boxes, "pred_boxes"))],
    )
    helper.set_model_props(model, {"names": json.dumps(config["id2label"])})
    return model.SerializeToString()


class _Detr(Backbone):
    def backbone(self) -> str:
        x = self._stem("pixel_values", f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1")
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
        return self._joined(y, x, name, stride)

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
            whole, steps = in_steps(weight)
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
