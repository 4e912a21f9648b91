"""Writing a convolutional network as an ONNX graph in 8 bits, which runs about 3 times as fast."""

from collections.abc import Iterable, Mapping
from typing import Any

import cv2
import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from oddframe.arrays import Array, Picture
from oddframe.learning.graphs import Graph, folded
from oddframe.predictors.runtime import open_network

# Seven bits, since processors without VNNI add pairs of products in 16 bits, which can overflow.
_LARGEST_WEIGHT = 63
_CALIBRATION_PICTURES, _CALIBRATION_SIDE = 4, 256

Weights = Mapping[str, Array]
Ranges = Mapping[str, tuple[float, float]]


class Backbone(Graph):
    """Without `ranges`, it is in full precision, and can measure them."""

    def __init__(self, weights: Weights, ranges: Ranges | None = None) -> None:
        super().__init__()
        self._weights, self._ranges = weights, ranges
        self._layers: dict[str, str] = {}  # the values that are rounded, by their layer
        self._steps: dict[str, float] = {}  # what one stands for, in each value that is rounded

    def measured(self, given: ValueInfoProto, samples: Iterable[Array]) -> Ranges:
        """The least and the largest value of each layer that has been added."""
        ends = [
            output(self.add(reduce, value, keepdims=0))
            for value in self._layers.values()
            for reduce in ("ReduceMin", "ReduceMax")
        ]
        network = open_network(self.model("ranges", [given], ends).SerializeToString())
        found = np.mean([network(sample) for sample in samples], axis=0)
        return dict(zip(self._layers, found.reshape(-1, 2).tolist(), strict=True))

    def _stem(self, x: str, name: str, norm: str, stride: int = 2) -> str:
        x = self._convolution(self._rounded(x, "input"), name, norm, stride)
        pooled = self.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        return self._rounded(pooled, name)

    def _joined(self, y: str, x: str, name: str, stride: int) -> str:
        """The end of a residual block, which made `y` of `x`."""
        if f"{name}.downsample.0.weight" in self._weights:
            x = self._convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride, False)
        return self._rounded(self.add("Relu", self.add("Add", y, x)), name)

    def _convolution(self, x: str, name: str, norm: str, stride: int = 1, relu: bool = True) -> str:
        kernel, bias = folded(self._weights, name, norm)
        if not self._ranges:
            given = self.constant(kernel), self.constant(bias)
        else:
            whole, steps = in_steps(kernel)
            bias_steps = steps * np.float32(self._steps[x])
            whole_bias = np.clip(np.rint(bias / bias_steps), -(2**30), 2**30).astype(np.int32)
            given = self._widened(whole, steps), self._widened(whole_bias, bias_steps)
        before, after = kernel.shape[-1] // 2, (kernel.shape[-1] - 1) // 2
        y = self.add("Conv", x, *given, strides=[stride] * 2, pads=[before, before, after, after])
        return self._rounded(self.add("Relu", y) if relu else y, name)

    def _rounded(self, x: str, layer: str) -> str:
        """The runtime turns an operator between such steps into one that works in 8 bits."""
        self._layers.setdefault(layer, x)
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


def output(name: str) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)


def in_steps(weight: Array) -> tuple[Array, Array]:
    """Whole numbers, and the step that one stands for in each output channel."""
    largest = np.abs(weight).max(axis=tuple(range(1, weight.ndim)), keepdims=True)
    steps = np.maximum(largest, 1e-5) / _LARGEST_WEIGHT
    return np.rint(weight / steps).astype(np.int8), steps.ravel().astype(np.float32)


def dead_leaves() -> Iterable[Picture]:
    """Overlapping discs of all sizes have the statistics of photographs, and need no download."""
    for seed in range(_CALIBRATION_PICTURES):
        random, side = np.random.default_rng(seed), _CALIBRATION_SIDE
        picture = np.full((side, side, 3), 128, np.uint8)
        for radius in np.minimum(2 / np.sqrt(1 - random.random(4000)), side / 4):
            colour = np.clip(random.uniform(0, 255) + random.normal(0, 30, 3), 0, 255)
            place = random.integers(0, side, 2).tolist()
            cv2.circle(picture, place, round(radius), colour.tolist(), -1, cv2.LINE_AA)
        yield picture
