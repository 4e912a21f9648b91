"""The options of a scan that change its readings."""

from dataclasses import dataclass, field
from typing import Any

from oddframe.errors import UsageError
from oddframe.model.trained import Trained
from oddframe.naming.questions import PERIOD_S
from oddframe.predictors.object_detector import ObjectDetector


@dataclass(frozen=True)
class ScanSettings:
    sensitivity: float = 1.0
    maps: bool = False
    fps: float | None = None
    quick: bool | None = None  # as in Skimming
    detector: ObjectDetector | None = field(default=None, repr=False)
    pictures: bool = field(
        default=True, repr=False
    )  # Readings are as good without, so it is in no key.

    def __post_init__(self) -> None:
        if not 0.01 <= self.sensitivity <= 100:
            raise UsageError(
                f"The sensitivity is {self.sensitivity:g}; give a number such as 0.8 (fewer "
                "events) or 1.2 (more)."
            )

    def described(self) -> dict[str, Any]:
        told = {name: value for name, value in vars(self).items() if name != "pictures"}
        return told | {"detector": self.detector and self.detector.name}

    def lead_in_s(self, model: Trained) -> float:
        """A reading, with its detections, depends on no more before it than this."""
        return model.predictors.lead_in_s + PERIOD_S * bool(self.detector)
