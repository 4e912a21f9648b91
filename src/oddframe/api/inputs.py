"""From what a caller gives as footage to its clips."""

import os
import re
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import TypedDict, Unpack

from oddframe.errors import FootageError, UsageError
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.recorders.cameras import by_camera, one_camera
from oddframe.footage.s3 import located
from oddframe.footage.selection import Selection
from oddframe.footage.streams.address import is_stream
from oddframe.progress import Progress

Location = str | os.PathLike[str]
Footage = Location | Iterable[Location]


class Chosen(TypedDict, total=False):
    """Which part of a recorder's archive is meant, as the options of the same names say it."""

    camera: str | None
    since: str | datetime | None
    until: str | datetime | None
    timezone: str | tzinfo | None
    clock_offset: str | timedelta | None
    pattern: str | None


def cameras_in(footage: Footage, **chosen: Unpack[Chosen]) -> list[str]:
    """The cameras that the footage's paths name."""
    return [name for name in by_camera(clips_in(footage, Selection.parse(**chosen))) if name]


def clips_in(footage: Footage, selection: Selection | None = None) -> list[Clip]:
    return find_clips(paths_of(footage), selection)


def listed(footage: Footage) -> list[Location]:
    return [footage] if isinstance(footage, str | os.PathLike) else list(footage)


def is_camera(location: Location) -> bool:
    text = os.fspath(location)
    # A Path has made one slash of a URL's two.
    on_network = re.match(r"(rtsp|rtmp|http)s?:[/\\]", text, re.IGNORECASE)
    return bool(on_network) or (is_stream(text) and not text.lower().startswith("s3:"))


def paths_of(footage: Footage) -> list[Path]:
    given = listed(footage)
    if any(map(is_camera, given)):  # Its URL is not repeated, as it may hold a password.
        raise UsageError(
            "That is a live camera, not a recording; watch it with `oddframe serve`, "
            "or learn it with `oddframe learn URL --duration 20m`."
        )
    return [located(location) for location in given]


def of_one_camera(
    footage: Footage, selection: Selection, progress: Progress, way_out: str = ""
) -> list[Clip]:
    clips = find_clips(paths_of(footage), selection, progress, as_one=True)
    one_camera(clips, way_out)
    if not (finished := [clip for clip in clips if not clip.unfinished]):
        raise FootageError("All of the footage is still being written; try again later.")
    if waiting := [clip.name for clip in clips if clip.unfinished]:
        more = f" and {len(waiting) - 1} more" if waiting[1:] else ""
        progress.note(f"Left out, as still being written: {waiting[0]}{more}.")
    return finished
