"""What a scan has to say: events, with their boxes, and notices about the camera."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Box:
    """In pixels of the upright source picture. It holds until the next analysed frame."""

    frame: int
    x: int
    y: int
    width: int
    height: int
    score: float


@dataclass(frozen=True)
class Event:
    """Frames count from 0 in the source and ends are inclusive; times are seconds into the clip."""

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


@dataclass(frozen=True)
class Notice:
    """Trouble with the camera, as opposed to something unusual in front of it."""

    kind: str  # covered, blurred, moved, frozen, lighting or other camera
    clip: str
    first_frame: int
    last_frame: int
    start: float
    end: float
    message: str
