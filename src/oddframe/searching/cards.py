"""What the pages show of a match, in a scan's search and in a live camera's alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import ClassVar

from oddframe.report import wording
from oddframe.searching.query import Query


@dataclass(frozen=True)
class TrackCard:
    """The last four are URLs, and may be empty."""

    title: str
    when: str
    where: str
    seconds: float
    thumbnail: str
    clip: str = ""
    event: str = ""
    alike: str = ""


@dataclass(frozen=True)
class ChangeCard:
    MOST_TRACKS: ClassVar[int] = 12

    what: str
    when: str
    where: str
    box: tuple[float, float, float, float]
    confirmed: bool
    before: str
    after: str
    tracks: Sequence[TrackCard]
    clip: str = ""


def in_words(query: Query, zone: tzinfo | None, like: int | None) -> list[str]:
    """What was asked for, so that a page can be handed on."""
    ends = [
        f"{word} {wording.clock(datetime.fromtimestamp(time, zone), year=True)}"
        for word, time in (("since", query.since), ("until", query.until))
        if math.isfinite(time)
    ]
    parts = [
        query.camera and f"camera {query.camera}",
        *ends,
        query.hours and f"hours {query.hours}",
        query.area and f"area {query.area}",
        " or ".join(query.kinds),
        query.stayed_s and f"stayed {wording.duration(query.stayed_s)}",
        like and f"most like track {like} first",
    ]
    return [part for part in parts if isinstance(part, str) and part]
