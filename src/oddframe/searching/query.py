"""What a search asks for, from the options as they are typed."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import Self, TypedDict, Unpack

from oddframe.arrays import Array, Flags
from oddframe.detection.polygons import Polygon
from oddframe.errors import UsageError
from oddframe.footage.clock import parse_length, plain_text
from oddframe.footage.hours import Hours
from oddframe.footage.selection import Selection
from oddframe.predictors.kinds import KINDS


class Asked(TypedDict, total=False):
    """As the options of the same names say it."""

    camera: str | None
    since: str | datetime | None
    until: str | datetime | None
    hours: str | Hours | None
    area: str | Iterable[object] | Polygon | None
    kind: str | Iterable[str] | None
    stayed: str | float | timedelta | None
    timezone: str | tzinfo | None


@dataclass(frozen=True)
class Query:
    """Times are Unix seconds. The times and the stay are those within the area, if there is one."""

    camera: str | None = None
    since: float = -math.inf
    until: float = math.inf
    hours: Hours | None = None
    area: Polygon | None = None
    kinds: tuple[str, ...] = ()  # any of them
    stayed_s: float = 0.0
    zone: tzinfo | None = None  # of the hours, instead of each camera's own

    @classmethod
    def parse(cls, zone: tzinfo, /, **asked: Unpack[Asked]) -> Self:
        """Times are read in `zone`, unless another is asked for. Raises UsageError."""
        if unknown := asked.keys() - Asked.__annotations__.keys():
            raise TypeError(f"a search has no option {min(unknown)!r}")
        other = asked.get("timezone")
        span = Selection.parse(
            asked.get("camera"), asked.get("since"), asked.get("until"), other or zone
        )
        hours, area = asked.get("hours"), asked.get("area")
        return cls(
            span.camera,
            span.since.timestamp() if span.since else -math.inf,
            span.until.timestamp() if span.until else math.inf,
            None if hours is None else Hours.parse(hours, "--hours"),
            None if area is None else Polygon.parse(area, "--area"),
            _kinds(asked.get("kind")),
            _seconds(asked.get("stayed")),
            span.zone if other else None,
        )

    @property
    def needs_a_clock(self) -> bool:
        return bool(self.hours) or math.isfinite(self.since) or math.isfinite(self.until)

    def is_in_time(self, starts: Array, ends: Array, zone: tzinfo) -> Flags:
        """Whether each span reaches into the time that is asked for. `zone` is the camera's."""
        found = (ends >= self.since) & (starts < self.until)
        if self.hours:
            within = starts[found].clip(min=self.since), ends[found].clip(max=self.until - 1e-3)
            found[found] = self.hours.overlaps(*within, self.zone or zone)
        return found


def _kinds(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    parts = [given] if isinstance(given, str) else given
    kinds = [plain_text(word) for part in parts for word in part.split(",")]
    for kind in kinds:
        if kind not in KINDS[1:]:
            raise UsageError(f"--kind {kind!r} is not a kind; give one of {', '.join(KINDS[1:])}.")
    return tuple(kinds)


def _seconds(given: str | float | timedelta | None) -> float:
    length = parse_length(given, "--stayed") if isinstance(given, str) else given or 0.0
    seconds = length.total_seconds() if isinstance(length, timedelta) else length
    if not 0 <= seconds < math.inf:
        raise UsageError(f"--stayed cannot be {given}; give a length of time, such as 60s.")
    return seconds
