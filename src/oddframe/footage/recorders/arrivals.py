"""Following a folder that a recorder writes to: what it holds, and which files are at rest."""

import logging
import math
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from oddframe.errors import FootageError, OddframeError
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.clock import DAY_S
from oddframe.footage.recorders.cameras import by_camera
from oddframe.footage.selection import Selection

EVERY_S = 1.0
LATEST_S, WEEK_S = 900.0, 7 * DAY_S  # before the newest file
FEW_FILES = 2000  # An archive of no more is always listed whole.
# Shares of the time that listing may take, so that a slow or large archive is left in peace.
_LATEST_SHARE, _WEEK_SHARE = 0.1, 0.02
_LONGEST_PAUSE_S = 30.0

log = logging.getLogger(__name__)


class Listing(NamedTuple):
    """Every timed file from `since` on, by camera and in order. Each is named by its path."""

    since: float
    cameras: dict[str, list[Clip]]


class Lister:
    """Lists the latest files often, and the last week now and then, for those that came late.

    The first listing reaches back to `since` at least.
    """

    def __init__(self, folder: Path, selection: Selection, since: float = math.inf) -> None:
        self.pause_s = EVERY_S  # until the next call
        self._folder, self._selection = folder, selection
        self._since = min(since, time.time() - WEEK_S)
        self._newest, self._week_due = math.inf, -math.inf
        self._few: bool | None = None
        self._cameras: set[str] = set()
        self._told_of_untimed = False

    def look(self) -> Listing:
        """Raises FootageError if the folder is away, or holds nothing that can be followed."""
        began, self.pause_s = time.monotonic(), EVERY_S
        listing = self._if_any(self._newest - LATEST_S) if began < self._week_due else None
        # A few files can name their camera otherwise than a week of them does.
        if listing and listing.cameras.keys() <= self._cameras:
            self.pause_s = (time.monotonic() - began) / _LATEST_SHARE
            self.pause_s = min(max(EVERY_S, self.pause_s), _LONGEST_PAUSE_S)
        else:
            self._cameras |= listing.cameras.keys() if listing else set()
            listing = self._week()
            self._cameras |= listing.cameras.keys()
            self._week_due = began + (time.monotonic() - began) / _WEEK_SHARE
        newest = max(start_of(clips[-1]) for clips in listing.cameras.values())
        self._newest = min(newest, time.time())
        self._since = self._newest - WEEK_S
        return listing

    def _week(self) -> Listing:
        listing = None if self._few else self._if_any(self._since)
        if listing is None or (self._few is None and _count(listing) <= FEW_FILES):
            listing = self._list(-math.inf)
        self._few = listing.since == -math.inf and _count(listing) <= FEW_FILES
        return listing

    def _if_any(self, since: float) -> Listing | None:
        try:
            return self._list(since)
        except FootageError:
            return None

    def _list(self, since: float) -> Listing:
        selection = self._selection
        if since > -math.inf:
            selection = replace(selection, since=datetime.fromtimestamp(since, selection.zone))
        try:
            clips = find_clips([self._folder], selection)
        except OddframeError as error:
            raise FootageError(str(error)) from None
        except OSError as error:
            raise FootageError(
                f"Cannot read {self._folder} ({error.strerror}); check that it is mounted."
            ) from None
        timed = [replace(clip, name=str(clip.path)) for clip in clips if clip.start]
        if untimed := next((clip.path for clip in clips if not clip.start), None):
            problem = (
                f"{untimed} cannot be read, or has no date and time in its path, name or "
                "metadata; allow reading it, or describe such paths with `pattern`."
            )
            if not timed:
                raise FootageError(problem)
            if not self._told_of_untimed:
                log.warning("%s Such files are left out.", problem)
            self._told_of_untimed = True
        return Listing(since, {name: _in_order(own) for name, own in by_camera(timed).items()})


class Rest:
    """Tells for how long files have not changed, by their own time or by watching them."""

    def __init__(self) -> None:
        self._seen: dict[Path, tuple[str, float]] = {}

    def of(self, clip: Clip) -> tuple[str, float]:
        """A text that changes with the file, and the seconds since it did. Raises OSError."""
        found, now = clip.path.stat(), time.monotonic()
        state = f"{found.st_size} {found.st_mtime_ns}"
        if (age_s := time.time() - found.st_mtime) > LATEST_S:
            return state, age_s
        if self._seen.get(clip.path, ("",))[0] != state:
            self._seen.pop(clip.path, None)
            self._seen[clip.path] = state, now
        since = self._seen[clip.path][1]
        if len(self._seen) > FEW_FILES:
            del self._seen[next(iter(self._seen))]
        return state, max(age_s, now - since)  # The share's clock may be ahead of this one.


def start_of(clip: Clip) -> float:
    """In Unix time."""
    assert clip.start
    return clip.start.timestamp()


def _count(listing: Listing) -> int:
    return sum(map(len, listing.cameras.values()))


def _in_order(clips: list[Clip]) -> list[Clip]:
    """One for each start. A stray file with a date far ahead would make all the others late."""
    by_start = {start_of(clip): clip for clip in sorted(clips, key=lambda c: not c.unfinished)}
    starts = sorted(by_start)
    plausible = [start for start in starts if start < time.time() + DAY_S]
    return [by_start[start] for start in plausible or starts]
