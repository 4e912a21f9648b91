"""Motion that is unusual for its place: too fast, the wrong way, or where nothing moves."""

from collections.abc import Mapping
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Map
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors.base import Channel, Evidence, Network, Predictor, PredictorSettings
from oddframe.predictors.flow import Flow

HEADINGS = 12
MOVING = 0.6  # points a second; anything slower has no heading worth the name

_CHANNELS = {
    "speed": Channel(
        "speed", "faster than usual here", floor=1.1, variant=("scatter", "a crowd scattering")
    ),
    "direction": Channel("direction", "moving the wrong way", floor=0.6, needs_view=True),
    "place": Channel("place", "movement where there is usually none", floor=0.6, needs_view=True),
    "amount": Channel("amount", "more movement than usual"),
}


class MotionSettings(PredictorSettings):
    kind: Literal["motion"] = "motion"
    use: tuple[Literal["speed", "direction", "place", "amount"], ...] = Field(
        ("speed", "direction", "place"), min_length=1
    )

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_CHANNELS[name] for name in self.use)

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return Motion(self, geometry, arrays)


def speed_and_heading(sustained: Array) -> tuple[Map, Array]:
    speed, angle = cv2.cartToPolar(sustained[..., 0], sustained[..., 1])
    return speed, (angle * (HEADINGS / (2 * np.pi)) + 0.5).astype(np.intp) % HEADINGS


class Motion:
    def __init__(
        self, settings: MotionSettings, geometry: Geometry, arrays: Mapping[str, Array]
    ) -> None:
        self._use = settings.use
        self._flow = Flow(geometry)
        self._top_speed = arrays["top_speed"]
        self._unvisited = arrays["unvisited"]
        self._odd_heading = arrays["odd_heading"].ravel()
        self._first_heading = HEADINGS * np.arange(self._top_speed.size).reshape(
            self._top_speed.shape
        )
        nothing = np.zeros_like(self._top_speed)
        self._at_rest = Evidence(dict.fromkeys(self._use, nothing), {"scatter": 0.0})

    def push(self, frame: Frame) -> Evidence | None:
        sustained = self._flow.push(frame)
        if sustained is None:
            return None
        if not sustained.any():
            return self._at_rest
        speed, heading = speed_and_heading(sustained)
        pace = speed / self._top_speed
        # Travel, as opposed to swaying, flicker or noise, and no more for being fast.
        travel = np.minimum(pace, 0.6) * (1 / 0.6)
        maps = {
            "speed": pace,
            "direction": travel * self._odd_heading[self._first_heading + heading],
            "place": travel * self._unvisited,
            "amount": speed * (self._flow.amount / max(float(speed.max()), 1e-6)),
        }
        return Evidence(
            {name: maps[name] for name in self._use}, {"scatter": _scatter(pace, heading)}
        )


def _scatter(pace: Map, heading: Array) -> float:
    """1 where three or more separate things are fast, and not all the same way."""
    fast = pace > max(1.0, 0.5 * float(pace.max()))
    if not fast.any() or cv2.connectedComponents(fast.view(np.uint8))[0] - 1 < 3:
        return 0.0
    agreement = abs(np.exp(2j * np.pi / HEADINGS * heading[fast]).mean())
    return float(agreement < 0.85)
