"""What the store holds. Times are Unix seconds on the host's clock; boxes are in fractions."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from oddframe.arrays import Array
from oddframe.detection.polygons import Point, Polygon
from oddframe.events.zones import Zones, as_validator
from oddframe.predictors.base import Settings
from oddframe.predictors.kinds import Kind

Mark = Literal["normal", "unusual"]

_Rectangle = tuple[float, float, float, float]  # x, y, width and height


def _area(given: Any) -> object:
    """A rectangle keeps its form, by which clients know it."""
    polygon = as_validator(Polygon.parse)(given)
    four = isinstance(given, list | tuple) and len(given) == 4
    return given if four and isinstance(given[0], int | float) else polygon.corners


Area = Annotated[_Rectangle | tuple[Point, ...], BeforeValidator(_area)]

LAG = "lag/"  # with a camera's name, a fact: how old its latest footage was when it was judged
# Whether a row is from before ?1. What comes of a recorder's old files is kept for as long as any.
OLDER = (
    f"end < ?1 AND end < ?1 - ifnull((SELECT value FROM facts WHERE key = '{LAG}' || camera), 0)"
)


class TimedBox(NamedTuple):
    time: float
    x: float
    y: float
    width: float
    height: float
    score: float


@dataclass(frozen=True)
class StoredEvent:
    id: str
    camera: str
    start: float
    end: float  # so far, while it is `ongoing`
    ongoing: bool
    peak: float
    peak_time: float
    reason: str
    suppressed: str | None  # why nobody was alerted
    mark: Mark | None
    picture: Path | None
    clip: Path | None
    clip_start: float | None  # the time of the clip's first frame
    boxes: tuple[TimedBox, ...] = field(default=(), repr=False)  # only from `Store.event`
    kind: Kind = ""  # these as in an Event
    label: str = ""
    cause: str = ""
    zone: str = ""


@dataclass(frozen=True)
class StoredTrack:
    id: str
    camera: str
    start: float
    end: float  # so far, while it is being followed
    kind: Kind
    boxes: Array = field(repr=False, compare=False)  # as in a Track
    label: str = ""
    appearance: bytes = field(default=b"", repr=False)
    thumbnail: bytes = field(default=b"", repr=False, compare=False)  # only to be put


@dataclass(frozen=True)
class StoredNotice:
    id: str
    camera: str
    kind: str  # those of a scan, and offline, overload, disk, store or model
    start: float
    end: float | None  # None while it lasts
    message: str
    suppressed: str | None


@dataclass(frozen=True)
class Alert:
    """One message for one destination. `subject` is the id of its event, notice or digest."""

    id: int
    destination: str
    kind: Literal["new", "update", "reminder", "end", "notice", "digest"]
    camera: str
    subject: str
    created: float
    state: Literal["pending", "sent", "suppressed"]
    attempts: int
    settled: float | None  # when it was sent or given up
    error: str | None  # of the last attempt, or why it was given up
    number: int  # An event that goes on after its end has a second `end`, and so on.
    peak: float | None  # of the event, when its `new` or `reminder` was made
    reason: str | None  # likewise
    lasted_s: float | None  # likewise


class CameraSettings(Settings):
    """What the operator sets on the page or in Home Assistant."""

    alerts: bool = True
    snoozed_until: float = 0.0
    sensitivity: float = Field(default=1.0, ge=0.01, le=100)
    ignored: tuple[Area, ...] = Field(default=(), max_length=100)
    zones: Zones = Field(default_factory=dict)
