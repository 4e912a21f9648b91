"""Motion that is unusual for its place: too fast, the wrong way, or against its routine."""

from collections.abc import Mapping
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from oddframe.arrays import Array, Map
from oddframe.footage.frame import Frame, Geometry
from oddframe.predictors import routine
from oddframe.predictors.base import Channel, Evidence, Network, Predictor, PredictorSettings
from oddframe.predictors.flow import Flow

HEADINGS = 12
GOING = 0.5  # of the usual top speed
MOVING = 0.6  # points a second; anything slower has no heading worth the name

_CHANNELS = {
    "speed": Channel(
        "speed",
        "faster than usual here",
        floor=1.7,
        margin=2.5,
        usual=0.8,
        variant=("scatter", "a crowd scattering"),
    ),
    "direction": Channel(
        "direction", "moving the wrong way", floor=0.45, margin=3, power=8, needs_view=True
    ),
    "place": Channel(
        "place",
        "movement where there is usually none",
        floor=0.6,
        margin=20,  # Where anyone strayed at all, someone soon will in full.
        power=8,
        needs_view=True,
    ),
    "amount": Channel("amount", "more movement than usual"),
} | routine.CHANNELS


class MotionSettings(PredictorSettings):
    kind: Literal["motion"] = "motion"
    use: tuple[Literal["speed", "direction", "place", "routine", "hour", "amount"], ...] = Field(
        default=("speed", "direction", "place", "routine", "hour"), min_length=1
    )

    @property
    def channels(self) -> tuple[Channel, ...]:
        return tuple(_CHANNELS[name] for name in self.use)

    @property
    def lead_in_s(self) -> float:
        return routine.OVER_S + 2

    def start(
        self, geometry: Geometry, arrays: Mapping[str, Array], networks: Mapping[str, Network]
    ) -> Predictor:
        return Motion(self, geometry, arrays)


def speed_and_heading(velocity: Array) -> tuple[Map, Array]:
    speed, angle = cv2.cartToPolar(velocity[..., 0], velocity[..., 1])
    heading = (angle * (HEADINGS / (2 * np.pi)) + 0.5).astype(np.intp)
    heading[heading == HEADINGS] = 0
    return speed, heading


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
        learned = "lights" in arrays and routine.CHANNELS.keys() & self._use
        self._routine = routine.Routine(self._flow.size, arrays) if learned else None
        self._slow: dict[str, Map] = {}
        self._nothing = dict.fromkeys(
            _CHANNELS.keys() - routine.CHANNELS.keys(), np.zeros_like(self._top_speed)
        )
        self._at_rest = self._evidence(self._nothing, 0.0)

    def push(self, frame: Frame) -> Evidence | None:
        movement = self._flow.push(frame)
        if self._routine:
            self._routine.push(frame, movement.moving if movement else None)
            if self._routine.maps is not self._slow:
                self._slow = self._routine.maps
                self._at_rest = self._evidence(self._nothing, 0.0)
        if movement is None:
            return self._evidence({}, 0.0) if self._slow else None
        if movement is self._flow.at_rest:
            return self._at_rest
        speed, _ = speed_and_heading(movement.velocity)
        travel, heading = speed_and_heading(movement.travel)
        pace = speed / self._top_speed
        # Going somewhere at a fair part of the usual pace counts in full, and faster no more.
        going = np.minimum(travel / (GOING * self._top_speed), 1)
        maps = {
            "speed": pace,
            "direction": going * self._odd_heading[self._first_heading + heading],
            "place": going * self._unvisited,
        }
        if "amount" in self._use:
            maps["amount"] = speed * (movement.amount / max(float(speed.max()), 1e-6))
        return self._evidence(maps, _scatter(pace, heading))

    def _evidence(self, maps: dict[str, Map], scatter: float) -> Evidence:
        used: dict[str, Map] = {
            name: values for name, values in (maps | self._slow).items() if name in self._use
        }
        return Evidence(used, {"scatter": scatter})


def _scatter(pace: Map, heading: Array) -> float:
    """1 where three or more separate things are fast, and not all the same way."""
    if (fastest := float(pace.max())) <= 1:
        return 0.0
    fast = pace > max(1.0, 0.5 * fastest)
    # One person close to the lens also falls apart into pieces, but into large ones.
    apart = cv2.dilate(fast.view(np.uint8), np.ones((5, 3)))
    if not 0 < apart.mean() < 0.3 or cv2.connectedComponents(apart)[0] - 1 < 3:
        return 0.0
    agreement = abs(np.exp(2j * np.pi / HEADINGS * heading[fast]).mean())
    return float(agreement < 0.85)
