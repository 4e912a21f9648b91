"""The stem and first two stages of a pretrained ResNet-18, frozen, as STem-GAN's encoder."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.arrays import Array
from oddframe.learning.graphs import folded

# From pictures in [-1, 1] to ImageNet's standard, on average over the colours.
_GAIN, _OFFSET = 2.21, 0.23


def frozen_weights(resnet: Mapping[str, Array]) -> dict[str, Tensor]:
    """From timm's weights to a backbone's, with the batch norms folded in."""
    layers = {"stem": ("conv1", "bn1")}
    for own, stage in ("to_quarter", "layer1"), ("to_eighth", "layer2"):
        for n in 0, 1:
            layers[f"{own}.{n}.first"] = f"{stage}.{n}.conv1", f"{stage}.{n}.bn1"
            layers[f"{own}.{n}.second"] = f"{stage}.{n}.conv2", f"{stage}.{n}.bn2"
    layers["to_eighth.0.shortcut"] = "layer2.0.downsample.0", "layer2.0.downsample.1"
    return {
        f"{own}.{part}": torch.tensor(values)
        for own, names in layers.items()
        for part, values in zip(("weight", "bias"), folded(resnet, *names), strict=True)
    }


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, width, 3, stride, 1)
        self.second = nn.Conv2d(width, width, 3, 1, 1)
        self.shortcut = nn.Conv2d(inputs, width, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class Backbone(nn.Module):
    """Gives features at 1/4 and 1/8 of the picture's size."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        narrow, wide = len(weights["stem.bias"]), len(weights["to_eighth.0.shortcut.bias"])
        self.widths = narrow, wide
        self.stem = nn.Conv2d(3, narrow, 7, 2, 3)
        self.to_quarter = nn.Sequential(_Block(narrow, narrow), _Block(narrow, narrow))
        self.to_eighth = nn.Sequential(_Block(narrow, wide, 2), _Block(wide, wide))
        self.load_state_dict(weights)
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        half = self.stem(pictures * _GAIN + _OFFSET)
        quarter = self.to_quarter(F.max_pool2d(half, 3, 2, 1).relu_())
        return quarter, self.to_eighth(quarter)
