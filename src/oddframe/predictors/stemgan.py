"""STem-GAN: predict each frame from the four before it, and see where that fails."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Map, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.adversarial import Training
from oddframe.predictors.base import (
    Channel,
    Evidence,
    Network,
    Predictor,
    PredictorSettings,
    Settings,
)
from oddframe.predictors.imaging import middle, psnr, resized, size_within, to_network

WINDOW = 4

Width = Annotated[int, Field(ge=1, le=8192)]


class Stage(Settings):
    blocks: int = Field(ge=0, le=32)
    widths: tuple[Width, ...] = Field(min_length=2, max_length=3)
    dilation: int = Field(default=1, ge=1, le=16)


class Size(Settings):
    """The first three stages work at 1/2, 1/4 and 1/8 of the picture; later ones stay at 1/8."""

    # A frozen ResNet-18 in place of `stem` and `stages`. It has no skip at half size.
    pretrained: bool = False
    stem: Width = 16
    stages: tuple[Stage, ...] = Field(
        default=(
            Stage(blocks=0, widths=(16, 16)),
            Stage(blocks=1, widths=(16, 16)),
            Stage(blocks=1, widths=(32, 32)),
        ),
        min_length=3,
    )
    decoder: tuple[Width, Width, Width, Width] = (32, 32, 16, 16)
    discriminator: tuple[Width, ...] = Field(default=(8, 16, 32), min_length=1)
    shifted_share: float = Field(default=0.125, gt=0, le=1)
    # Laid out for few channels: it predicts the change from the last frame, and skips full size.
    compact: bool = True
    # Of the last frame, if compact. The rest must be drawn, so a still thing can be strange too.
    copied: float = Field(default=1, ge=0, le=1)


class Losses(Settings):
    """Weights; 0 switches a loss off."""

    intensity: float = Field(default=1, ge=0)
    gradient: float = Field(default=1, ge=0)
    adversarial: float = Field(default=0.05, ge=0)


class StemGanSettings(PredictorSettings):
    kind: Literal["stemgan"] = "stemgan"
    side: int | None = Field(default=None, ge=32)  # work on pictures shrunk to this longer side
    size: Size = Size()
    losses: Losses = Losses()
    training: Training = Training()
    targets: int = Field(
        default=1, ge=1, le=16
    )  # windows in a row that share one sample's encodings
    # Not in the thesis: this share of samples is played too fast, and must be answered with an
    # earlier frame, so that the network cannot follow what is fast.
    hurried: float = Field(default=0, ge=0, le=0.9)
    stop_below_error: float = Field(default=0, ge=0)  # once the discriminator is also at one half
    # Measure every frame's PSNR and discriminator verdict, which the published score needs.
    whole_frame: bool = False

    @property
    def channels(self) -> tuple[Channel, ...]:
        return (
            Channel(
                "prediction",
                "moving in an unfamiliar way",
                floor=0.03,
                margin=4,
                power=4,
                vague=True,
            ),
        )

    def picture_size(self, geometry: Geometry) -> tuple[int, int]:
        if self.side is None or self.side >= max(geometry.width, geometry.height):
            return geometry.width, geometry.height
        return size_within(geometry, self.side, 8)

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return StemGan(self, geometry, networks)


@dataclass
class _Seen:
    """A frame is encoded once, and only if a prediction ever needs it."""

    picture: Picture
    encoding: list[Array] | None = None


class StemGan:
    def __init__(
        self, settings: StemGanSettings, geometry: Geometry, networks: Mapping[str, Network]
    ) -> None:
        self._size = settings.picture_size(geometry)
        self._encode, self._decode = networks["encoder"], networks["decoder"]
        self._judge = networks["discriminator"] if settings.whole_frame else None
        self._window: deque[_Seen] = deque(maxlen=WINDOW)
        self._at_rest = Evidence({"prediction": np.zeros(self._size[::-1], np.float32)})

    def push(self, frame: Frame) -> Evidence | None:
        if frame.after_break:
            self._window.clear()
        picture = resized(frame.picture, self._size)
        evidence = None
        if len(self._window) == WINDOW:
            evidence = self._at_rest if frame.calm and not self._judge else self._compare(picture)
        self._window.append(_Seen(picture))
        return evidence

    def _compare(self, picture: Picture) -> Evidence:
        features: list[Array] = []
        for seen in self._window:
            seen.encoding = seen.encoding or self._encode(to_network(seen.picture))
            features += seen.encoding
        (predicted,) = self._decode(*features, to_network(self._window[-1].picture))
        expected = cv2.merge(list(predicted[0] * 0.5 + 0.5))
        actual = picture * np.float32(1 / 255)
        error = _mean_square(actual - expected)
        values = {}
        if self._judge:
            verdict = float(self._judge(predicted)[0].mean())
            values = {"psnr": psnr(float(error.mean())), "discriminator": verdict}
        return Evidence(
            {"prediction": patch_error(actual, expected)},
            values,
            cv2.convertScaleAbs(np.maximum(expected, 0), alpha=255),
            error,
        )


def patch_error(actual: Array, expected: Array) -> Map:
    """Root mean square over patches a tenth of the picture wide, with light and noise left out."""
    side = max(actual.shape[:2])
    around, patch = (side // 8) | 1, (side // 11) | 1
    gain = (cv2.blur(actual, (around, around)) + 0.02) / (
        np.abs(cv2.blur(expected, (around, around))) + 0.02
    )
    energy = cv2.blur(_mean_square(actual - expected * gain), (patch, patch))
    return np.sqrt(np.maximum(energy - middle(energy), 0))


def _mean_square(difference: Array) -> Map:
    return cv2.transform(difference * difference, np.full((1, 3), 1 / 3, np.float32))
