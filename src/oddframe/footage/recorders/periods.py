"""Folders named for a year, month, day or hour, and which of them a span of time can do without."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from oddframe.footage.recorders.layouts import FRIGATE, Stamp
from oddframe.footage.recorders.times import is_unset
from oddframe.footage.selection import Selection

LONGEST_FILE_S = 86400.0
_USUAL_LONGEST_S = 7200.0
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_WEEK, _YEAR = 7 * _DAY, 300 * _DAY
_DATED = [
    re.compile(r"/((?:19|20|21)\d\d)(?:[-_./]?(\d\d)(?:[-_./]?(\d\d)(?:[-_./T ]?(\d\d))?)?)?$"),
    re.compile(r"/(\d\d)/(\d\d)/(\d\d)(?:/(\d\d))?$"),  # ZoneMinder's
]


@dataclass(frozen=True)
class Period:
    """As a clock's face shows it. Only the files inside can tell whose clock that is."""

    start: datetime
    end: datetime
    likely_utc: bool = False  # named as Frigate names its hours

    def holds(self, stamp: Stamp, zone: tzinfo) -> bool:
        """Whether the folder is named for this file's time, and not, say, for a backup's."""
        if stamp.time is None:
            return stamp.day == self.start.date() and self.end - self.start == _DAY
        faces = [stamp.time]
        if stamp.time.tzinfo:
            faces = [stamp.time.astimezone(own).replace(tzinfo=None) for own in (UTC, zone)]
        return any(self.start <= face < self.end for face in faces)

    def may_be_unset(self, others: Iterable["Period"], clock_offset: timedelta) -> bool:
        """Whether its files may be of any time, from a camera that restarted without a clock.

        Some clocks start at the New Year before their firmware was made, far from all `others`.
        """
        if is_unset(self.start + clock_offset):
            return True
        new_year = (self.start + _DAY).timetuple().tm_yday <= 2
        aparts = [other.start - self.end for other in others] if new_year else []
        return any(apart > _YEAR for apart in aparts) and not any(
            _WEEK < abs(apart) <= _YEAR for apart in aparts
        )

    def distance_s(self, selection: Selection) -> float:
        """From the span, and below 0 within it."""
        return max(self._outside_s(selection, UTC if self.likely_utc else selection.zone))

    def _outside_s(self, selection: Selection, zone: tzinfo) -> tuple[float, float]:
        """How long before the span it ends, and how long after the span it starts."""
        start, end = (
            (face + selection.clock_offset).replace(tzinfo=zone, fold=fold).timestamp()
            for fold, face in enumerate((self.start, self.end))
        )
        return (
            selection.since.timestamp() - end if selection.since else -math.inf,
            start - selection.until.timestamp() if selection.until else -math.inf,
        )

    def ruled_out(self, selection: Selection, like: Stamp, begun: bool) -> bool:
        """`like` is from a folder beside this one. `begun`: a later file starts before the span.

        A file is filed under its start, and may run on into the span.
        """
        zones = [selection.zone]
        if like.time and like.time.tzinfo:
            zones = [UTC] if like.recorder == FRIGATE else [UTC, selection.zone]
        longest_s = _USUAL_LONGEST_S if begun else LONGEST_FILE_S
        if self.end - self.start <= _HOUR or like.recorder == FRIGATE:
            longest_s = _HOUR.total_seconds()
        margins = (0, _USUAL_LONGEST_S) if like.is_end else (longest_s, 0)
        return all(
            before >= margins[0] or after >= margins[1]
            for before, after in (self._outside_s(selection, zone) for zone in zones)
        )


def period_of(folder: str) -> Period | None:
    """From an absolute path with forward slashes."""
    for pattern in _DATED:
        if match := pattern.search(folder):
            year, *rest = (int(part) for part in match.groups() if part)
            year += 2000 * (year < 100)
            month, day, hour = [*rest, *(1, 1, 0)[len(rest) :]]
            try:
                start = datetime(year, month, day, hour)
            except ValueError:
                continue
            if len(rest) >= 2:
                likely_utc = bool(re.fullmatch(r"/\d{4}-\d\d-\d\d/\d\d", match[0]))
                return Period(start, start + (_HOUR if rest[2:] else _DAY), likely_utc)
            return Period(start, (start + _DAY * (31 if rest else 366)).replace(day=1))
    return None
