"""What every kind of evidence has in common."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from oddframe.arrays import Array, Map, Picture
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.photos import Photo
from oddframe.predictors.sightings import Sighting

# Runs a network: its inputs in order, to its outputs in order.
Network = Callable[..., list[Array]]


class Settings(BaseModel):
    """Data from a preset or a model file. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Channel:
    """One way in which a frame can be unexpected."""

    name: str
    reason: str
    # The least value, in the channel's own unit, that may raise the alarm. Without it, footage
    # in which nothing happens would make a shadow or a moth an event.
    floor: float = 0.0
    # The prior on its tail, for footage too short to show one: the rare value lies this many times
    # as far from the typical one as the held-out footage went.
    margin: float = 2.0
    usual: float = 0.0  # The margin counts from here, if the scene is mostly empty and so below it.
    # Above 1, it counts for less below the alarm: weak signs of it are everyday life.
    power: float = 1.0
    # The most that it can be. Where normal footage gets there, the channel says next to nothing.
    ceiling: float = math.inf
    # It speaks up to this long after the thing that it is about.
    late_s: float = 0.0
    # Means nothing once the camera looks somewhere else.
    needs_view: bool = False
    # It is learned only from footage that is long enough, or that has a clock.
    optional: bool = False
    # Fires on almost anything, so another channel that is above the alarm explains better.
    vague: bool = False
    # A whole-frame value between 0 and 1, and the reason to give where it is mostly above half.
    variant: tuple[str, str] | None = None


@dataclass(frozen=True)
class Evidence:
    """A predictor's account of one frame. A map may have any size; it covers the picture."""

    maps: dict[str, Map]
    values: dict[str, float] = field(default_factory=dict)
    expected: Picture | None = None
    error: Map | None = None  # squared error for each pixel, of pictures in [0, 1]
    lag: int = 0  # how many frames before the one just pushed this is about
    sightings: tuple[Sighting, ...] = ()
    photos: tuple[Photo, ...] = ()
    # Gives (rows, columns, length) features, less the camera's average, to describe the photos by.
    features: Callable[[], Array] | None = None


class Predictor(Protocol):
    def push(self, frame: Frame) -> Evidence | None:
        """None while warming up. After a break, earlier frames say nothing about motion."""


@dataclass
class Fitted:
    """What a predictor learned."""

    arrays: dict[str, Array] = field(default_factory=dict)
    networks: dict[str, bytes] = field(default_factory=dict)  # ONNX
    weights: bytes = b""  # safetensors, for further training
    record: dict[str, Any] = field(default_factory=dict)  # steps, losses and the like, as JSON


class PredictorSettings(Settings):
    """A predictor as a preset names it."""

    kind: str

    @property
    @abstractmethod
    def channels(self) -> tuple[Channel, ...]: ...

    @property
    def lead_in_s(self) -> float:
        """The warm-up: frames older than this have no effect on the evidence."""
        return 10.0

    @abstractmethod
    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        """A predictor for one recording. Recordings share `arrays`, so it must not change them."""
