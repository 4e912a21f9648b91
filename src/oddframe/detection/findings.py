"""What a scan has to say: events, with their boxes, tracks, and notices about the camera."""

from dataclasses import dataclass, field
from datetime import datetime

from oddframe.arrays import Array
from oddframe.predictors.kinds import KINDS as KINDS
from oddframe.predictors.kinds import Kind


@dataclass(frozen=True, slots=True)
class Box:
    """In pixels of the upright source picture. It holds until the next analysed frame."""

    frame: int
    x: int
    y: int
    width: int
    height: int
    score: float
    clip: str = ""  # named only where it is not the clip in which its event begins


@dataclass(frozen=True)
class Event:
    """Frames count from 0 in the source and ends are inclusive; times are seconds into a clip.

    The start is in `clip`, the peak in `peak_clip` and the end in `last_clip`. They differ only
    across a seam.
    """

    number: int
    clip: str
    first_frame: int
    last_frame: int
    start: float
    end: float
    peak: float
    peak_frame: int
    peak_seconds: float
    reason: str
    boxes: tuple[Box, ...] = field(default=(), repr=False)
    last_clip: str = ""
    peak_clip: str = ""
    camera: str = ""
    start_time: datetime | None = None  # local, with a fixed offset, so that sums are right
    end_time: datetime | None = None
    id: str = field(default="", compare=False)  # unlike `number`, it survives later scans
    new: bool = field(default=True, compare=False)  # The scan before, in its folder, lacked it.
    kind: Kind = ""
    label: str = ""  # the detector's own
    cause: str = ""  # the reason as it would be without a name, where that differs
    zone: str = ""  # the name of the zone that raised it, if it was not the score

    def __post_init__(self) -> None:
        for name in "last_clip", "peak_clip":
            object.__setattr__(self, name, getattr(self, name) or self.clip)

    @property
    def seconds(self) -> float:
        """How long it lasts."""
        if self.start_time and self.end_time:
            return (self.end_time - self.start_time).total_seconds()
        return self.end - self.start


@dataclass(frozen=True)
class Track:
    """One thing, from when it was first seen until it was last seen. The fields are an Event's."""

    number: int
    clip: str
    first_frame: int
    last_frame: int
    start: float
    end: float
    # Rows of seconds since its start, x, y, width and height, in fractions of the picture. Each
    # holds until the next.
    boxes: Array = field(repr=False, compare=False)
    kind: Kind = ""
    last_clip: str = ""
    camera: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None
    seconds: float = 0.0  # how long it lasts
    label: str = ""  # the detector's own
    appearance: bytes = field(default=b"", repr=False)  # as in a Photo
    # A JPEG. A scan leaves it on disk, and a search reads it from there.
    thumbnail: bytes = field(default=b"", repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.last_clip:
            object.__setattr__(self, "last_clip", self.clip)
            object.__setattr__(self, "seconds", self.end - self.start)


@dataclass(frozen=True)
class Notice:
    """Trouble with the camera, as opposed to something unusual in front of it.

    The fields are an Event's. One that is about a camera as a whole has no `clip`.
    """

    kind: str  # covered, blurred, moved, frozen, lighting, other camera; or as in `about`
    clip: str
    first_frame: int
    last_frame: int
    start: float
    end: float
    message: str
    last_clip: str = ""
    camera: str = ""
    start_time: datetime | None = None
    end_time: datetime | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "last_clip", self.last_clip or self.clip)

    @classmethod
    def about(cls, camera: str, kind: str, message: str) -> "Notice":
        """The kinds are stale model, no footage, no model and zone."""
        return cls(kind, "", 0, 0, 0.0, 0.0, message, camera=camera)
