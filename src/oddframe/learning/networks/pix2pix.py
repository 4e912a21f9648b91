"""The U-Net of pix2pix (Isola et al.) and its conditional discriminator, for one stream."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from oddframe.learning.networks.patchgan import patchgan
from oddframe.predictors.multichannel import Size, Stream

Activation = Callable[[], nn.Module]

ACTIVATIONS: dict[str, Activation] = {
    "leaky-relu": lambda: nn.LeakyReLU(0.2),
    "clipped-relu": lambda: nn.Hardtanh(0, 0.5),
    "elu": lambda: nn.ELU(1),
}

# Changes between frames are small beside the picture, and beside a step of the optimiser.
CHANGE_SCALE = 0.25


class UNet(nn.Module):
    """Each level halves the picture. Any size will do, since odd ones are padded on the way."""

    def __init__(self, inputs: int, outputs: int, size: Size, activation: Activation) -> None:
        super().__init__()
        widths, innermost = size.encoder, len(size.encoder) - 1
        self.encoder = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, width, 4, 2, 1, bias=level == innermost),
                nn.Identity() if level == innermost else nn.BatchNorm2d(width),
                activation(),
            )
            for level, (before, width) in enumerate(zip((inputs, *widths), widths, strict=False))
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(
                nn.ConvTranspose2d(
                    widths[level] * (2 if block else 1), widths[level - 1], 4, 2, 1, bias=False
                ),
                nn.BatchNorm2d(widths[level - 1]),
                nn.Dropout(size.dropout if block < size.dropout_blocks else 0),
                nn.ReLU(),
            )
            for block, level in enumerate(range(innermost, 0, -1))
        )
        self.output = nn.ConvTranspose2d(2 * widths[0], outputs, 4, 2, 1)

    def forward(self, source: Tensor) -> Tensor:
        skips, x = [], source
        for block in self.encoder:
            skips.append(x)
            # Batch statistics need more than the one value that a small picture would leave.
            x = block(_padded(x, least=2 if block is self.encoder[-1] else 4))
        for block in self.decoder:
            skip = skips.pop()
            x = torch.cat([_cropped(block(x), skip), skip], 1)
        return _cropped(self.output(x), source)


class Generator(nn.Module):
    """From a stream's input planes to its target planes, both in [-1, 1]."""

    def __init__(self, stream: Stream, size: Size, activation: Activation) -> None:
        super().__init__()
        self.unet = UNet(len(stream.inputs), len(stream.targets), size, activation)
        self._compact = size.compact
        given = [plane for _, plane in stream.inputs]
        # For each target, the latest input of its kind. Flow that has none starts from rest.
        self._latest = [
            max((n for n, plane in enumerate(given) if plane == wanted), default=None)
            for _, wanted in stream.targets
        ]
        self._two_pictures = len(set(given)) == 1
        if size.compact:
            nn.init.zeros_(self.unet.output.weight)

    def forward(self, source: Tensor) -> Tensor:
        if not self._compact:
            return self.unet(source).tanh()
        planes = torch.split(source, 1, dim=1)
        start = [planes[0] * 0 if n is None else planes[n] for n in self._latest]
        if self._two_pictures:
            source = torch.cat([planes[1], (planes[1] - planes[0]) / CHANGE_SCALE], 1)
        return torch.cat(start, 1) + CHANGE_SCALE * self.unet(source)


class Discriminator(nn.Module):
    """Judges a target, or a prediction of it, together with the input."""

    def __init__(self, stream: Stream, size: Size, activation: Activation) -> None:
        super().__init__()
        layers = patchgan(len(stream.inputs) + len(stream.targets), size.discriminator)
        self.layers = nn.Sequential(
            *(activation() if isinstance(layer, nn.LeakyReLU) else layer for layer in layers)
        )
        self._least = 3 * 2 ** (len(size.discriminator) - 1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return self.layers(_padded(torch.cat([source, target], 1), self._least))


def _padded(x: Tensor, least: int) -> Tensor:
    """To even sides of at least `least`."""
    down, across = (max(int(side) % 2, least - int(side)) for side in x.shape[2:])
    return F.pad(x, (0, across, 0, down)) if down or across else x


def _cropped(x: Tensor, like: Tensor) -> Tensor:
    height, width = map(int, like.shape[2:])
    return x if (height, width) == tuple(map(int, x.shape[2:])) else x[..., :height, :width]
