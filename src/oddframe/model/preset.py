"""Presets: data that names predictors, their sizes and their training."""

import math
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, ValidationError, model_validator

from oddframe.errors import TableError, UsageError
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Probe
from oddframe.predictors.base import Channel, Settings
from oddframe.predictors.exemplars import ExemplarSettings
from oddframe.predictors.features import FeatureSettings
from oddframe.predictors.motion import MotionSettings
from oddframe.predictors.multichannel import MultiChannelSettings
from oddframe.predictors.stemgan import StemGanSettings
from oddframe.predictors.tracks import TrackSettings
from oddframe.yaml_files import read_yaml

_BUILT_IN = Path(__file__).with_name("presets")
_WIDE, _LONGEST_USUAL = 16 / 9, 2.05  # the longer side over the shorter
_MOST_ELONGATED = 4

AnyPredictor = Annotated[
    MotionSettings
    | ExemplarSettings
    | FeatureSettings
    | StemGanSettings
    | MultiChannelSettings
    | TrackSettings,
    Field(discriminator="kind"),
]
Side = Annotated[int, Field(ge=32, le=2048, multiple_of=8)]


class Preset(Settings):
    name: str
    predictors: tuple[AnyPredictor, ...] = Field(min_length=1)
    side: Side = 256  # the longer side of the picture, unless it is a panorama or is smaller
    size: tuple[Side, Side] | None = None  # an exact width and height instead
    rate: float = Field(default=10, ge=1, le=120)  # about this many frames a second
    minutes: float | None = Field(
        default=None, gt=0
    )  # for all of learning; None reads and trains it all
    steady: bool = True  # take out shake, repeated frames and switched lights

    @model_validator(mode="after")
    def _channels_differ(self) -> Self:
        names = [channel.name for channel in self.channels]
        if len(set(names)) < len(names):
            raise ValueError("two predictors give the same channel")
        if not names:
            raise ValueError("no predictor gives a score; add one, such as motion")
        return self

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(channel for predictor in self.predictors for channel in predictor.channels)

    @property
    def has_network(self) -> bool:
        """Only a network predicts pictures, and so has errors to rank objects and frames by."""
        return any(hasattr(predictor, "training") for predictor in self.predictors)

    def geometry(self, source: Probe) -> Geometry:
        # A whole number of source frames for each one taken, or motion would seem to stutter.
        rate = source.fps / max(1, math.floor(source.fps / self.rate + 0.52))
        width, height = self.size or self._size_for(source)
        is_panorama = max(width, height) > _LONGEST_USUAL * min(width, height)
        elongation = max(1.0, width / self.side, height / self.side) if is_panorama else 1.0
        return Geometry(width, height, rate, elongation)

    def _size_for(self, source: Probe) -> tuple[int, int]:
        shown = source.width * source.pixel_aspect, source.height
        aspect, longest = max(shown) / min(shown), float(self.side)
        if aspect > _LONGEST_USUAL:  # It gets the area of as many wide pictures as it spans.
            longest = min(longest * min(aspect / _WIDE, _MOST_ELONGATED), 2048)
        scale = min(longest / max(shown), source.width / shown[0], 1)
        width, height = (
            max(32, 8 * min(round(side * scale / 8), stored // 8))
            for side, stored in zip(shown, (source.width, source.height), strict=True)
        )
        return width, height


def built_in_presets() -> list[str]:
    return sorted(file.name.removesuffix(".yaml") for file in _BUILT_IN.iterdir())


def read_preset(name: str | Path) -> Preset:
    """A built-in preset by name, or a YAML file."""
    path = _BUILT_IN / f"{name}.yaml" if name in built_in_presets() else Path(name)
    if not path.is_file():
        raise UsageError(
            f"There is no preset {name}; give a YAML file or one of "
            f"{', '.join(built_in_presets())}."
        )
    given = read_yaml(path)
    if not isinstance(given, dict):
        raise TableError(f"{path} must hold keys and values, such as `predictors:`.")
    try:
        return Preset.model_validate({"name": path.stem} | given)
    except ValidationError as error:
        raise TableError(f"{path}: {first_complaint(error)}; correct that key.") from None


def first_complaint(error: ValidationError) -> str:
    complaint = error.errors()[0]
    key = ".".join(map(str, complaint["loc"])) or "the file"
    cause = "is not a setting" if complaint["type"] == "extra_forbidden" else complaint["msg"]
    return f"{key} {cause}" if cause.startswith("is ") else f"{key} is wrong ({cause})"
