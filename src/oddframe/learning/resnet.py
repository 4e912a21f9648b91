"""The first stages of a pretrained ResNet-18, written as an ONNX graph without PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from oddframe.arrays import Array
from oddframe.learning.graphs import Graph, folded

# What ImageNet's pictures were standardised by, on average over the colours.
_MEAN, _SPREAD = 114.5, 57.6


def patch_network(weights: Mapping[str, Array]) -> bytes:
    """From a uint8 grey picture (1, 1, H, W) to features (1, H / 16, W / 16, length).

    They are those of the second and the third stage. `weights` has timm's names.
    """
    # One grey plane does the work of three equal ones.
    graph = _Graph({**weights, "conv1.weight": weights["conv1.weight"].sum(axis=1, keepdims=True)})
    x = graph.add("Cast", "picture", to=TensorProto.FLOAT)
    x = graph.add("Div", graph.add("Sub", x, graph.half(_MEAN)), graph.half(_SPREAD))
    x = graph.add("Relu", graph.convolution(x, "conv1", "bn1", stride=2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    second = graph.stage(graph.stage(x, "layer1", stride=1), "layer2", stride=2)
    third = graph.stage(second, "layer3", stride=2)
    second = graph.add("AveragePool", second, kernel_shape=[2, 2], strides=[2, 2])
    return graph.finished(
        graph.add("Transpose", graph.add("Concat", second, third, axis=1), perm=[0, 2, 3, 1])
    )


class _Graph(Graph):
    def __init__(self, weights: Mapping[str, Array]) -> None:
        super().__init__()
        self._weights = weights

    def half(self, values: Any) -> str:
        """Stored in half precision, which halves the model; the runtime widens it on loading."""
        return self.add("Cast", self.constant(values, np.float16), to=TensorProto.FLOAT)

    def convolution(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        kernel, bias = folded(self._weights, name, norm)
        given = self.half(kernel), self.half(bias)
        return self.add("Conv", x, *given, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)

    def stage(self, x: str, name: str, stride: int) -> str:
        return self._block(self._block(x, f"{name}.0", stride), f"{name}.1", 1)

    def _block(self, x: str, name: str, stride: int) -> str:
        y = self.add("Relu", self.convolution(x, f"{name}.conv1", f"{name}.bn1", stride))
        y = self.convolution(y, f"{name}.conv2", f"{name}.bn2")
        if stride > 1:
            x = self.convolution(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", self.add("Add", y, x))

    def finished(self, output: str) -> bytes:
        picture = helper.make_tensor_value_info(
            "picture", TensorProto.UINT8, [1, 1, "height", "width"]
        )
        features = helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, None, None, None])
        return self.model("patch features", [picture], [features]).SerializeToString()
