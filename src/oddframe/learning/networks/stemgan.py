"""STem-GAN's generator: an encoder for each frame, two branches, and a decoder with attention."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.learning.networks.backbone import Backbone
from oddframe.predictors.stemgan import WINDOW, Size

# Features at 1/2 (unless the encoder is pretrained), 1/4 and 1/8 of the picture's size.
Encoding = Sequence[Tensor]

# Changes between frames are small, and steps of the usual learning rate would overshoot them.
CHANGE_SCALE = 0.25


def _normalised(layer: nn.Module, width: int) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU())


def _convolution(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return _normalised(nn.Conv2d(inputs, outputs, kernel, padding="same", bias=False), outputs)


class _Strided(nn.Conv2d):
    """On a CPU, PyTorch 2.13 corrupts memory for a strided 1x1 of fewer channels than a vector."""

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel_size == (1, 1) and self.in_channels < 16:
            return F.conv2d(x[..., :: self.stride[0], :: self.stride[1]], self.weight, self.bias)
        return super().forward(x)


class ResidualBlock(nn.Module):
    """WiderResNet's pre-activation block: two widths give 3x3 twice, three give 1x1, 3x3, 1x1."""

    def __init__(self, inputs: int, widths: Sequence[int], stride: int, dilation: int) -> None:
        super().__init__()
        self.activation = nn.Sequential(nn.BatchNorm2d(inputs), nn.ReLU())
        reshapes = stride > 1 or inputs != widths[-1]
        self.shortcut = _Strided(inputs, widths[-1], 1, stride, bias=False) if reshapes else None
        layers: list[nn.Module] = []
        for kernel, width in zip((3, 3) if len(widths) == 2 else (1, 3, 1), widths, strict=True):
            step = 1 if layers else stride
            if layers:
                layers += [nn.BatchNorm2d(inputs), nn.ReLU()]
            padding = dilation * (kernel // 2)
            layers.append(_Strided(inputs, width, kernel, step, padding, dilation, bias=False))
            inputs = width
        self.body = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        active = self.activation(x)
        return self.body(active) + (x if self.shortcut is None else self.shortcut(active))


class Encoder(nn.Module):
    """WiderResNet with an output stride of 8."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        inputs = size.stem
        self.stem = (
            nn.Conv2d(3, inputs, 4, 2, 1, bias=False)
            if size.compact
            else nn.Sequential(nn.Conv2d(3, inputs, 3, 1, 1, bias=False), nn.MaxPool2d(3, 2, 1))
        )
        stages = []
        for depth, stage in enumerate(size.stages):
            pooled = depth == 1 and not size.compact
            layers: list[nn.Module] = [nn.MaxPool2d(3, 2, 1)] if pooled else []
            for block in range(stage.blocks):
                stride = 2 if block == 0 and depth in (1, 2) and not pooled else 1
                layers.append(ResidualBlock(inputs, stage.widths, stride, stage.dilation))
                inputs = stage.widths[-1]
            stages.append(nn.Sequential(*layers))
        self.to_half, self.to_quarter = stages[:2]
        self.to_eighth = nn.Sequential(*stages[2:])
        self.widths = tuple(size.stages[depth].widths[-1] for depth in (0, 1, -1))

    def forward(self, pictures: Tensor) -> Encoding:
        half = self.to_half(self.stem(pictures))
        quarter = self.to_quarter(half)
        return half, quarter, self.to_eighth(quarter)


def temporal_shift(frames: Sequence[Tensor], share: float) -> list[Tensor]:
    """Hand a share of each frame's channels on to the next frame; the first gets zeros."""
    moved = max(1, round(int(frames[0].shape[1]) * share))
    earlier = [frames[0] * 0, *frames[:-1]]
    return [
        torch.cat([before[:, :moved], frame[:, moved:]], 1)
        for before, frame in zip(earlier, frames, strict=True)
    ]


def _as_changes(frames: Sequence[Tensor]) -> tuple[Tensor, ...]:
    """The last frame and the steps to it. A frozen encoder cannot learn to bring these out."""
    return (*((now - before) / CHANGE_SCALE for before, now in pairwise(frames)), frames[-1])


class ChannelAttention(nn.Module):
    def __init__(self, width: int, reduction: int = 16) -> None:
        super().__init__()
        narrow = max(4, width // reduction)
        self.weigh = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(width, narrow, 1),
            nn.ReLU(),
            nn.Conv2d(narrow, width, 1),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.weigh(x)


def _deconvolution(inputs: int, outputs: int) -> nn.Sequential:
    grow = nn.ConvTranspose2d(inputs, outputs, 2, 2, bias=False)
    return nn.Sequential(_normalised(grow, outputs), ChannelAttention(outputs))


class Decoder(nn.Module):
    """From the encodings of a window, oldest first, to the next picture."""

    def __init__(self, size: Size, widths: Sequence[int]) -> None:
        super().__init__()
        half, quarter, eighth = (0, *widths)[-3:]
        merged, first, second, third = size.decoder
        self.copied = size.copied if size.compact else 0.0
        self.scale = CHANGE_SCALE if size.compact else 1.0
        self.shifted_share, self.pretrained = size.shifted_share, size.pretrained
        self.merge = _convolution(2 * WINDOW * eighth, merged, 1)
        self.skip_quarter = _convolution(WINDOW * quarter, quarter, 1)
        self.skip_half = _convolution(WINDOW * half, half, 1) if half else None
        if size.compact:
            # A narrow encoder cannot move anything by itself, so each level mixes neighbours,
            # and the costly full-size level is left to the output layer.
            self.first = nn.Sequential(
                _convolution(merged, merged, 3), _deconvolution(merged, first)
            )
            self.second = nn.Sequential(
                _convolution(first + quarter, first, 3), _deconvolution(first, second)
            )
            output = nn.Conv2d(third, 12, 3, padding=1)
            nn.init.zeros_(output.weight)
            self.third = nn.Sequential(
                _convolution(second + half, third, 3), output, nn.PixelShuffle(2)
            )
        else:
            self.first = _deconvolution(merged, first)
            self.second = _deconvolution(first + quarter, second)
            self.third = nn.Sequential(
                _deconvolution(second + half, third),
                _convolution(third, third // 2, 3),
                _convolution(third // 2, third // 2, 3),
                nn.Conv2d(third // 2, 3, 1),
            )

    def forward(self, window: Sequence[Encoding], last_picture: Tensor) -> Tensor:
        *halves, quarters, spatial = zip(*window, strict=True)
        temporal = temporal_shift(spatial, self.shifted_share)
        if self.pretrained:
            spatial, quarters = _as_changes(spatial), _as_changes(quarters)
        x = self.first(self.merge(torch.cat([*spatial, *temporal], 1)))
        x = self.second(torch.cat([x, self.skip_quarter(torch.cat(quarters, 1))], 1))
        if self.skip_half:
            x = torch.cat([x, self.skip_half(torch.cat(halves[0], 1))], 1)
        # Even times zero, or the export would drop that input.
        return self.copied * last_picture + self.scale * self.third(x)


class Generator(nn.Module):
    def __init__(self, size: Size, backbone: Backbone | None = None) -> None:
        super().__init__()
        self.encoder = backbone or Encoder(size)
        self.decoder = Decoder(size, self.encoder.widths)

    def forward(self, runs: Tensor) -> Tensor:
        """(frames, batch, 3, H, W) in [-1, 1] to the picture after each window in it.

        Windows overlap, so a run longer than one window shares its encodings among them. The
        result is (windows x batch, 3, H, W).
        """
        batch = runs.shape[1]
        predicted = (len(runs) - WINDOW + 1) * batch
        pictures = runs.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        levels = self.encoder(pictures)
        spans = [slice(age * batch, age * batch + predicted) for age in range(WINDOW)]
        window = [[level[span] for level in levels] for span in spans]
        return self.decoder(window, pictures[spans[-1]])
