"""Zones: where, when and what an operator wants to be told of, whatever the score."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    model_validator,
)

from oddframe.arrays import Flags
from oddframe.detection.polygons import Point, Polygon
from oddframe.errors import UsageError
from oddframe.footage.clock import DAY_S
from oddframe.footage.hours import Hours
from oddframe.predictors.base import Settings
from oddframe.predictors.kinds import KINDS, Kind

MOST_ZONES = 32  # of a camera
LONGEST_NAME = 40

Parsed = TypeVar("Parsed")


def as_validator(parse: Callable[[object, str], Parsed]) -> Callable[[object], Parsed]:
    """So that the error can be given its key."""

    def validate(given: object) -> Parsed:
        try:
            return parse(given, "it")
        except UsageError as error:
            raise ValueError(str(error).rstrip(".")) from None

    return validate


def _kinds(given: object) -> tuple[str, ...]:
    parts = given if isinstance(given, list | tuple | set | frozenset) else [given]
    words = {word for part in parts for word in re.findall(r"[^\s,;]+", str(part).casefold())}
    if not words <= set(KINDS):
        raise ValueError(f"choose from {', '.join(filter(None, KINDS))}")
    return tuple(kind for kind in KINDS if kind in words)


def _name(given: str) -> str:
    if not 0 < len(given) <= LONGEST_NAME or given != " ".join(given.split()):
        raise ValueError(f"a zone's name is one line of up to {LONGEST_NAME} characters")
    if not given.isprintable():
        raise ValueError("a zone's name cannot hold invisible characters")
    return given


class Zone(Settings):
    area: Annotated[
        Polygon,
        PlainValidator(as_validator(Polygon.parse), json_schema_input_type=list[Point] | str),
        PlainSerializer(lambda area: area.corners, return_type=tuple[Point, ...]),
    ]
    hours: (
        Annotated[
            Hours,
            PlainValidator(as_validator(Hours.parse), json_schema_input_type=str),
            PlainSerializer(str, return_type=str),
        ]
        | None
    ) = None  # always
    kinds: Annotated[tuple[Kind, ...], BeforeValidator(_kinds)] = ()  # anything
    stay_s: float = Field(default=0, ge=0, le=DAY_S)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return {key: value for key, value in given.items() if value is not None}
        return {"area": given} if isinstance(given, str | list | tuple) else given


ZoneName = Annotated[str, AfterValidator(_name)]
Zones = Annotated[dict[ZoneName, Zone], Field(max_length=MOST_ZONES)]


def caveats(
    zones: Mapping[str, Zone], watched: Flags, *, has_clock: bool, has_names: bool
) -> list[str]:
    """Why zones will not do as they say. A condition that cannot be checked is taken to hold."""
    found = []
    if not has_clock and (timed := [name for name, zone in zones.items() if zone.hours]):
        found.append(
            f"Footage with no clock time counts as within the hours of {_listed(timed)}; "
            "put the date and time in its file names."
        )
    if not has_names and (picky := [name for name, zone in zones.items() if zone.kinds]):
        found.append(
            f"Without a detector, kinds cannot be told apart, so anything that moves counts in "
            f"{_listed(picky)}; docs/names.md shows how to get one."
        )
    size = watched.shape[::-1]
    if hidden := [n for n, zone in zones.items() if watched[zone.area.mask(*size)].mean() < 0.5]:
        found.append(f"Most of {_listed(hidden)} is ignored, and nothing counts in that part.")
    return found


def _listed(names: list[str]) -> str:
    return f"zone {names[0]}" if len(names) == 1 else f"zones {', '.join(names)}"
