"""The first stages of a pretrained ResNet-18, written as an ONNX graph without PyTorch."""

import cv2
import numpy as np
from onnx import TensorProto, helper

from oddframe.arrays import Array
from oddframe.learning.backbones import Backbone, Ranges, Weights, dead_leaves, output
from oddframe.predictors.embedding import evenly_lit

# What ImageNet's pictures were standardised by, on average over the colours.
_MEAN, _SPREAD = 114.5, 57.6
# Of each layer's range. Cutting off the rare peaks lessens the noise of rounding in dim footage.
_SHARE = 0.6
_INPUT = helper.make_tensor_value_info("picture", TensorProto.UINT8, [1, 1, "height", "width"])


def patch_network(weights: Weights, rounded: bool = True) -> bytes:
    """From a uint8 grey picture (1, 1, H, W) to features (1, H / 16, W / 16, length).

    They are those of the second and the third stage. `weights` has timm's names.
    """
    # One grey plane does the work of three equal ones.
    weights = {**weights, "conv1.weight": _for_blocks(weights["conv1.weight"].sum(axis=1))}
    graph = _ResNet(weights, _ranges(weights) if rounded else None)
    features = output(graph.features())
    return graph.model("patch features", [_INPUT], [features]).SerializeToString()


def _for_blocks(kernels: Array) -> Array:
    """From (outputs, 7, 7) at a stride of 2, to the same sums over blocks of 2 x 2 pixels.

    The runtime has a fast 8-bit convolution only for four channels or more.
    """
    even = np.pad(kernels, [(0, 0), (1, 0), (1, 0)])
    return even.reshape(-1, 4, 2, 4, 2).transpose(0, 2, 4, 1, 3).reshape(-1, 4, 4, 4)


def _ranges(weights: Weights) -> Ranges:
    exact = _ResNet(weights)
    exact.features()
    greys = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in dead_leaves())
    found = exact.measured(_INPUT, (evenly_lit(grey)[None, None] for grey in greys))
    narrowed = {layer: (_SHARE * low, _SHARE * high) for layer, (low, high) in found.items()}
    return narrowed | {"input": (-_MEAN / _SPREAD, (255 - _MEAN) / _SPREAD)}


class _ResNet(Backbone):
    def features(self) -> str:
        x = self.add("Cast", "picture", to=TensorProto.FLOAT)
        x = self.add("Div", self.add("Sub", x, self.constant(_MEAN)), self.constant(_SPREAD))
        blocks = self.add("SpaceToDepth", x, blocksize=2)
        first = self._stage(self._stem(blocks, "conv1", "bn1", stride=1), "layer1", stride=1)
        second = self._stage(first, "layer2", stride=2)
        third = self._stage(second, "layer3", stride=2)
        second = self.add("AveragePool", second, kernel_shape=[2, 2], strides=[2, 2])
        return self.add("Transpose", self.add("Concat", second, third, axis=1), perm=[0, 2, 3, 1])

    def _stage(self, x: str, name: str, stride: int) -> str:
        return self._block(self._block(x, f"{name}.0", stride), f"{name}.1", 1)

    def _block(self, x: str, name: str, stride: int) -> str:
        y = self._convolution(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self._convolution(y, f"{name}.conv2", f"{name}.bn2", relu=False)
        return self._joined(y, x, name, stride)
