"""A predictor of your own, to run with

    oddframe benchmark ucsd UCSDped2 --out results --predictor examples/small_unet.py:SmallUNet

Only `forward` is required. `window`, `loss` and `schedule` show what else can be chosen.
"""

import torch
from torch import nn
from torch.nn import functional as F


def block(inputs, outputs, stride=1):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU())


class SmallUNet(nn.Module):
    window = 3
    schedule = {"steps": 600, "patch": 48}  # noqa: RUF012

    def __init__(self, width=16):
        super().__init__()
        self.fine = block(3 * self.window, width)
        self.coarse = nn.Sequential(block(width, 2 * width, 2), block(2 * width, width))
        self.change = nn.Conv2d(2 * width, 3, 3, padding=1)

    def forward(self, frames):
        """(batch, window, 3, height, width) in [-1, 1], oldest first, to the next frame."""
        fine = self.fine(frames.flatten(1, 2))
        coarse = F.interpolate(self.coarse(fine), scale_factor=2.0)
        return frames[:, -1] + self.change(torch.cat([fine, coarse], 1))

    def loss(self, predicted, actual):
        return F.smooth_l1_loss(predicted, actual, beta=0.1)
