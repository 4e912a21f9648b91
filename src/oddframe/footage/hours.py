"""Hours of the day or the week, such as `22:00-06:00` or `Mon-Fri 18:00-08:00, Sat-Sun`.

They go by what the clock on the wall shows, so a night is an hour longer or shorter when the
clocks change.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oddframe.arrays import Array, Flags
from oddframe.errors import UsageError
from oddframe.footage.clock import DAY_S, WEEKDAYS, plain_text, position_in

WEEK_S = 7 * DAY_S
LONGEST_TEXT = 1000
_FIRST_MONDAY_S = 4 * DAY_S  # of Unix time

_TO = r" ?(?:-| to | until ) ?"
_CLOCK = r"noon|midnight|\d\d?(?:[:.h]\d\d(?::\d\d)?|h)?(?: ?[ap]\.?m\.?)?"
_PART = re.compile(
    rf"(?:(?:from )?(?P<start>{_CLOCK}){_TO}(?P<end>{_CLOCK})(?!\d)"
    rf"|(?P<first>[a-z]+)\.?(?:{_TO}(?P<last>[a-z]+)\.?)?:?)(?: ?, ?| and | |$)"
)
_FORM = "must give a start and an end, as in 22:00-06:00 or 'Mon-Fri 18:00-08:00, Sat-Sun'"
_NAMED_DAYS = {"daily": range(7), "weekdays": range(5), "weekends": (5, 6), "weekend": (5, 6)}


@dataclass(frozen=True)
class Hours:
    """Times are Unix seconds. A span's start belongs to it, and its end does not."""

    spans: tuple[tuple[int, int], ...]  # in order and apart; seconds since Monday began
    text: str = field(compare=False)  # as it was given

    @classmethod
    def parse(cls, given: object, what: str = "--hours") -> Self:
        """Spans and days, with commas between them. `what` begins the message of an error.

        Days hold for the spans that follow them, and a night belongs to the day it begins on.
        """
        if isinstance(given, cls):
            return given
        if isinstance(given, list | tuple) and all(isinstance(part, str) for part in given):
            given = "; ".join(given)
        text = given.strip() if isinstance(given, str) else ""
        parts = plain_text(text).split(";") if len(text) <= LONGEST_TEXT else []
        try:
            spans = [span for part in parts for span in _spans(part.strip())]
        except _Unclear as error:
            raise UsageError(f"{what} {error}.") from None
        if not spans:
            raise UsageError(f"{what} {_FORM}.")
        # What runs on past Sunday is the start of the week.
        spans += [(0, end - WEEK_S) for _, end in spans if end > WEEK_S]
        within = _joined(np.minimum(sorted(spans), WEEK_S))
        return cls(tuple((start, end) for start, end in within.tolist()), text)

    def hold_at(self, moment: datetime) -> bool:
        """For one moment, which is in local time already."""
        seconds = moment.weekday() * DAY_S + 3600 * moment.hour + 60 * moment.minute + moment.second
        return any(start <= seconds < end for start, end in self.spans)

    def contains(self, times: ArrayLike, zone: tzinfo) -> Flags:
        """For any number of times. NaN, for footage with no clock, is never within them."""
        return self.overlaps(times, times, zone)

    def overlaps(self, starts: ArrayLike, ends: ArrayLike, zone: tzinfo) -> Flags:
        """Whether any moment from each start to its end is within them."""
        first, last = np.asarray(starts, float), np.asarray(ends, float)
        known = np.isfinite(first) & np.isfinite(last)
        if not known.any():
            return known
        spans = self.between(first[known].min(), last[known].max() + 1, zone)
        next_start = np.append(spans[:, 0], np.inf)[spans[:, 1].searchsorted(first, "right")]
        return known & (next_start <= last)

    def between(self, since: float, until: float, zone: tzinfo) -> Array:
        """(spans, 2): the start and the end of each time that they hold, in order."""
        found = [np.empty((0, 2))]
        for start, end, offset_s in _steady_offsets(math.floor(since), math.ceil(until), zone):
            monday = start - (start + offset_s - _FIRST_MONDAY_S) % WEEK_S
            spans = np.add.outer(np.arange(monday, end, WEEK_S), self.spans).reshape(-1, 2)
            spans = np.clip(spans, max(start, since), min(end, until))
            found.append(spans[spans[:, 0] < spans[:, 1]])
        return _joined(np.concatenate(found))

    def __str__(self) -> str:
        return self.text


class _Unclear(Exception):
    pass


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Of one part between semicolons."""
    days: list[Sequence[int]] = []  # each day or range that was named
    timed, position = False, 0  # whether those days have been given their times
    while position < len(text):
        if not (part := _PART.match(text, position)):
            raise _Unclear(_FORM)
        if not part["first"]:
            if any(len(named) > 1 for named in days[:-1]):
                raise _Unclear(
                    "can be read in two ways; put a semicolon after days that count whole, as in "
                    "'Sat-Sun; Mon-Fri 18:00-08:00', or else give each range of days its times"
                )
            start, end = _span(part["start"], part["end"])
            yield from ((d * DAY_S + start, d * DAY_S + end) for d in chain(*days or [range(7)]))
        elif timed and not text[:position].endswith((",", ", ", "and ")):
            raise _Unclear("has words after a time; put days first, as in 'Mon-Fri 18:00-08:00'")
        else:
            days = [*([] if timed else days), _days(part["first"], part["last"])]
        timed, position = not part["first"], part.end()
    if not timed:
        yield from ((day * DAY_S, (day + 1) * DAY_S) for day in chain(*days))


def _span(first: str, last: str) -> tuple[int, int]:
    start, end = _time(first) % DAY_S, _time(last)
    if start == end:
        raise _Unclear("ends when it starts; for the whole day, write 00:00-24:00")
    if last.endswith(("m", "m.")) and first[-1].isdigit():
        raise _Unclear("gives am or pm for only its end; write it as in 10pm-6am")
    return start, end + DAY_S * (end < start)


def _days(first: str, last: str | None) -> list[int]:
    if first in _NAMED_DAYS and not last:
        return list(_NAMED_DAYS[first])
    start, end = (position_in(word.removesuffix("s"), WEEKDAYS) for word in (first, last or first))
    if start is None or end is None:
        raise _Unclear(
            "has a word that is no day of the week; write it as 22:00-06:00 or "
            "'Mon-Fri 18:00-08:00, Sat-Sun'"
        )
    return [(start + step) % 7 for step in range((end - start) % 7 + 1)]


def _time(text: str) -> int:
    if text in ("noon", "midnight"):
        return DAY_S // 2 if text == "noon" else DAY_S
    hour, minute, second = map(int, [*re.findall(r"\d+", text), 0, 0][:3])
    half = re.search("[ap]", text)
    seconds = 3600 * (hour % 12 + 12 * (half[0] == "p") if half else hour) + 60 * minute + second
    if max(minute, second) > 59 or seconds > DAY_S or (half and not 1 <= hour <= 12):
        raise _Unclear("has a time that no clock shows; give times from 00:00 to 24:00")
    return seconds


def _joined(spans: Array) -> Array:
    """Spans in order, taken together where they meet."""
    if not len(spans):
        return spans
    ends = np.maximum.accumulate(spans[:, 1])
    apart = spans[1:, 0] > ends[:-1]
    return np.column_stack([spans[np.r_[True, apart], 0], ends[np.r_[apart, True]]])


def _steady_offsets(since: int, until: int, zone: tzinfo) -> Iterator[tuple[int, int, int]]:
    """The time cut where the clocks change: each part's start, end and offset from UTC."""

    def offset_at(seconds: int) -> int:
        offset = datetime.fromtimestamp(seconds, zone).utcoffset()
        return int(offset.total_seconds()) if offset else 0

    start, offset = since, offset_at(since)
    for day in range(since, until, DAY_S):
        seconds = range(day, min(day + DAY_S, until) + 1)
        if (new := offset_at(seconds[-1])) != offset:
            change = seconds[bisect_left(seconds, True, key=lambda at: offset_at(at) == new)]
            yield start, change, offset
            start, offset = change, new
    yield start, until, offset
