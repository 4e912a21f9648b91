"""The multi-channel CGAN: four streams predict pictures and flow from each other."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field, field_validator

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
from oddframe.predictors.dense_flow import DenseFlow, Method, normalised
from oddframe.predictors.imaging import middle, psnr, resized, size_within
from oddframe.predictors.stemgan import Width

WINDOW = 3  # the frames t, t + 1 and t + 2

# What a frame is made into. Its flow is that which leads to it from the frame before.
PLANES = ("red", "green", "blue", "grey", "flow_x", "flow_y")
RED, GREEN, BLUE, GREY, FLOW_X, FLOW_Y = range(len(PLANES))

Plane = tuple[int, int]  # a frame of the window, and one of its planes


@dataclass(frozen=True)
class Stream:
    channel: Channel
    inputs: tuple[Plane, ...]
    targets: tuple[Plane, ...]

    @property
    def name(self) -> str:
        return self.channel.name

    @property
    def value_names(self) -> list[str]:
        return [f"psnr.{self.name}.{PLANES[plane]}" for _, plane in self.targets]


# Table 1.
STREAMS = {
    1: Stream(
        Channel("cgan1", "moving at an unfamiliar speed or angle", floor=0.04),
        inputs=((0, GREY), (1, GREY)),
        targets=((1, FLOW_X), (1, FLOW_Y)),
    ),
    2: Stream(
        Channel("cgan2", "changing its look and its motion unexpectedly", floor=0.04),
        inputs=((0, GREY), (1, FLOW_X), (1, FLOW_Y)),
        targets=((1, GREY), (2, FLOW_X), (2, FLOW_Y)),
    ),
    3: Stream(
        Channel("cgan3", "looking different from what was expected", floor=0.03, vague=True),
        inputs=((0, RED), (0, GREEN), (0, BLUE)),
        targets=((1, RED), (1, GREEN), (1, BLUE)),
    ),
    4: Stream(
        Channel("cgan4", "not where its motion was leading", floor=0.03, vague=True),
        inputs=((0, GREY), (1, GREY)),
        targets=((2, GREY),),
    ),
}


class Size(Settings):
    encoder: tuple[Width, ...] = Field(default=(8, 16, 32), min_length=2, max_length=11)  # mirrored
    discriminator: tuple[Width, ...] = Field(default=(8, 16), min_length=1, max_length=6)
    dropout: float = Field(default=0.5, ge=0, lt=1)
    dropout_blocks: int = Field(default=1, ge=0)  # of the decoder, from the innermost
    # Laid out for few channels and steps: it predicts the change from the latest like plane.
    compact: bool = True


class Losses(Settings):
    """Weights of equation 3; 0 switches a loss off."""

    l1: float = Field(default=100, ge=0)
    adversarial: float = Field(default=1, ge=0)


class MultiChannelSettings(PredictorSettings):
    kind: Literal["multichannel"] = "multichannel"
    streams: tuple[Annotated[int, Field(ge=1, le=4)], ...] = Field(
        default=(1, 2, 3, 4), min_length=1
    )
    side: int | None = Field(default=None, ge=32)  # work on pictures shrunk to this longer side
    flow: Method = "dense"
    activation: Literal["leaky-relu", "clipped-relu", "elu"] = "leaky-relu"
    size: Size = Size()
    losses: Losses = Losses()
    training: Training = Training()

    @field_validator("streams")
    @classmethod
    def _in_order(cls, streams: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(streams)))

    @property
    def chosen(self) -> list[Stream]:
        return [STREAMS[number] for number in self.streams]

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(stream.channel for stream in self.chosen)

    def picture_size(self, geometry: Geometry) -> tuple[int, int]:
        if self.side is None or self.side >= max(geometry.width, geometry.height):
            return geometry.width, geometry.height
        width, height = size_within(geometry, self.side, 8)
        return max(width, 32), max(height, 32)  # flow needs room for its pyramid

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return MultiChannel(self, geometry, arrays["flow_range"], networks)


class Splitter:
    """Makes consecutive frames into (PLANES, height, width): grey levels, and flow in pixels."""

    def __init__(self, settings: MultiChannelSettings, geometry: Geometry) -> None:
        self._size = settings.picture_size(geometry)
        self._flow = DenseFlow(settings.flow) if {1, 2} & {*settings.streams} else None
        self._before: Picture | None = None

    def push(self, frame: Frame) -> Array:
        picture = resized(frame.picture, self._size)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        planes = np.zeros((len(PLANES), *grey.shape), np.float32)
        planes[:GREY], planes[GREY] = picture.transpose(2, 0, 1), grey
        if self._flow and self._before is not None:
            planes[FLOW_X:] = self._flow.between(self._before, grey).transpose(2, 0, 1)
        self._before = grey
        return planes


def scaled(planes: Array, flow_range: Array) -> Array:
    """(..., PLANES, height, width) in [0, 1]."""
    result = np.multiply(planes, 1 / 255, dtype=np.float32)
    flow = planes[..., FLOW_X:, :, :].astype(np.float32)
    result[..., FLOW_X:, :, :] = normalised(flow, *flow_range.tolist())
    return result


class MultiChannel:
    """All nine predictions wait for frame t + 2, and are about frame t + 1."""

    def __init__(
        self,
        settings: MultiChannelSettings,
        geometry: Geometry,
        flow_range: Array,
        networks: Mapping[str, Network],
    ) -> None:
        self._streams = [(stream, networks[stream.name]) for stream in settings.chosen]
        self._splitter = Splitter(settings, geometry)
        self._flow_range = flow_range
        self._window: deque[Array] = deque(maxlen=WINDOW)

    def push(self, frame: Frame) -> Evidence | None:
        if frame.after_break:
            self._window.clear()
        self._window.append(scaled(self._splitter.push(frame), self._flow_range))
        if len(self._window) < WINDOW:
            return None
        maps, errors = {}, []
        values: dict[str, float] = {}
        foreseen: dict[Plane, Array] = {}
        for stream, network in self._streams:
            actual = self._stacked(stream.targets)
            predicted = network(self._stacked(stream.inputs)[None] * 2 - 1)[0][0] * 0.5 + 0.5
            squared = list(np.square(actual - predicted))
            means = [cv2.mean(plane)[0] for plane in squared]
            values |= dict(zip(stream.value_names, map(psnr, means), strict=True))
            maps[stream.name] = over_patches(_mean(squared))
            errors += squared
            foreseen = dict(zip(stream.targets, predicted, strict=True)) | foreseen
        expected = cv2.convertScaleAbs(np.maximum(self._expected(foreseen), 0), alpha=255)
        return Evidence(maps, values, expected, _mean(errors), lag=1)

    def _stacked(self, planes: Sequence[Plane]) -> Array:
        return np.stack([self._window[frame][plane] for frame, plane in planes])

    def _expected(self, foreseen: Mapping[Plane, Array]) -> Array:
        """The nearest thing to a picture of frame t + 1 that the chosen streams predict."""
        if (1, RED) in foreseen:
            return cv2.merge([foreseen[1, plane] for plane in (RED, GREEN, BLUE)])
        for frame in 1, 2:
            if (frame, GREY) in foreseen:
                return cv2.merge([foreseen[frame, GREY]] * 3)
        flow = np.dstack([foreseen[1, FLOW_X], foreseen[1, FLOW_Y]])
        pixels = np.interp(flow, [0, 0.5, 1], [self._flow_range[0], 0, self._flow_range[1]])
        origins = np.indices(flow.shape[:2])[::-1].transpose(1, 2, 0) - pixels
        picture = cv2.merge(list(self._window[0][:GREY]))
        return cv2.remap(picture, origins.astype(np.float32), None, cv2.INTER_LINEAR)


def _mean(planes: Sequence[Map]) -> Map:
    return sum(planes[1:], planes[0]) / len(planes)


def over_patches(squared: Map) -> Map:
    """Root mean square over patches a tenth of the picture wide, above that of the noise."""
    patch = (max(squared.shape) // 11) | 1
    energy = cv2.blur(squared, (patch, patch))
    return np.sqrt(np.maximum(energy - middle(energy), 0))
