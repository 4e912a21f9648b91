"""The PatchGAN discriminator of Isola et al., which both publications use."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def patchgan(inputs: int, widths: Sequence[int]) -> nn.Sequential:
    """Gives a grid of logits. Widths of 64, 128, 256 and 512 see 70 x 70 pixels each."""
    layers: list[nn.Module] = []
    for depth, width in enumerate(widths):
        stride = 1 if depth == len(widths) - 1 else 2
        layers.append(nn.Conv2d(inputs, width, 4, stride, 1, bias=depth == 0))
        if depth:
            layers.append(nn.BatchNorm2d(width))
        layers.append(nn.LeakyReLU(0.2))
        inputs = width
    return nn.Sequential(*layers, nn.Conv2d(inputs, 1, 4, 1, 1))


def verdict_loss(logits: Tensor, *, real: bool) -> Tensor:
    """Cross-entropy of every patch against one answer."""
    return F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, float(real)))
