"""Dates and times as names have them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

from oddframe.footage.clock import MONTHS

Parts = dict[str, str]

Y, MO, D = r"(?P<year>(?:19|20|21)\d\d)", r"(?P<month>\d\d)", r"(?P<day>\d\d)"
H, MI, S = r"(?P<hour>\d\d)", r"(?P<minute>\d\d)", r"(?P<second>\d\d)"
MONTH_NAME = f"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)})"
EPOCH = r"(?P<epoch>1[3-9]\d{8})"  # 2011 to 2033; other ten digits are more likely an id
# Four digits that no zone has are a counter.
OFFSET = r"(?P<offset>Z|UTC|[+-](?:0\d|1[0-4]):?(?:00|30|45))(?![0-9a-z])"

ANY_DATE = f"{Y}[-_./]?{MO}[-_./]?{D}"
DATES = (
    rf"{Y}(?P<dash>[-_./]?){MO}(?:(?P=dash)|/)?{D}",
    rf"(?P<one>\d\d?)(?P<mark>[-_.])(?P<other>\d\d?)(?P=mark){Y}",
    rf"{Y}(?:[-_.Y年]|(?=\d\d\D))(?P<month>\d\d?)[-_.M月](?P<day>\d\d?)(?!\d)[D日]?",
    rf"(?P<day>\d\d?)[-_. ]?{MONTH_NAME}[-_. ]?{Y}",
    rf"(?<![a-z]){MONTH_NAME}[-_. ]?(?P<day>\d\d?)[-_., ]{{1,2}}{Y}",
    rf"{Y}[-_. ]?{MONTH_NAME}[-_. ]?{D}",
)
BEFORE_TIME = r"(?:[-_.,T ]{0,3}| at )"
_HALF = r"(?:[-_ \u202f]?(?P<half>[AP])\.?M\.?(?![a-z]))?"
# An hour has one digit only where something sets it apart.
_HOUR = r"(?P<hour>\d\d|(?<!\d)\d(?=[-_.:h时]))"
TIME = (
    rf"{_HOUR}[-_.:h时]?{MI}[-_.:m分]?{S}(?:[s秒](?![a-z]))?"
    rf"(?:(?:[.,]|(?=\d{{3}}(?:\d{{3}})?(?!\d)))(?P<fraction>\d{{1,6}}))?(?!\d){_HALF}"
)
MINUTE = rf"{_HOUR}(?P<between>[-_.:h]){MI}(?!\d){_HALF}"
UNIX_TIME = rf"{EPOCH}(?:\.?(?P<fraction>\d{{3,6}})|\.\d\d?)?(?!\d)"

_FLAGS = re.IGNORECASE | re.ASCII
_UNTIL = r"(?:[-_~ ]{1,3}|[-_ ]?(?:to|E)[-_ ]?)"
_ENDS = [
    re.compile(_UNTIL + form, _FLAGS)
    for form in (*(f"{day}{BEFORE_TIME}{TIME}" for day in DATES), UNIX_TIME, TIME, MINUTE)
]
_FRACTION = re.compile(r"[-_](\d{3}|\d{6})(?![0-9a-z])", _FLAGS)
# CST and IST are each several zones, and WEST may be a camera.
_HOURS_AHEAD = {
    "PST": -8,
    "PDT": -7,
    "MST": -7,
    "MDT": -6,
    "CDT": -5,
    "EST": -5,
    "EDT": -4,
    "GMT": 0,
    "UTC": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "AEST": 10,
    "AEDT": 11,
}
_ZONE = re.compile(
    r"[-_ ]?(?:UTC|GMT)(?P<ahead>[+-](?:1[0-4]|0?\d)(?:[:.]?(?:00|30|45))?)(?!\d)"
    rf"|[ _]?{OFFSET}|(?P<hours>\+(?:0\d|1[0-4]))(?![\d:])|"
    rf"[-_ ]?(?-i:(?P<zone>{'|'.join(_HOURS_AHEAD)}))(?![a-z])",
    _FLAGS,
)
_UNREAD = re.compile(
    r"(?<![a-z\d])(?:(?-i:[A-Z]{1,2}[SD]T)|DST|[AP]M|UTC|GMT|\d\d?[.:h]\d\d[.:m]\d\d(?![.\d])"
    r"|(?:19|20)\d\d[-_.]\d\d[-_.]\d\d|1[3-9]\d{8})(?![a-z\d])",
    _FLAGS,
)
_NOT_A_ZONE = {"EAST", "WEST", "TEST", "POST", "LAST", "BEST", "NEST", "MAST"}
_ADDRESS = re.compile(r"(?:\d{1,3}\.){3}\d{1,3}")
_LIKE_A_TIME = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d\D?[01]\d\D?[0-3]\d|\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d"
    r"|[0-2]?\d[-_.:h][0-5]\d[-_.:m][0-5]\d(?!\d)|\d{6}[-_T ][0-2]\d[0-5]\d[0-5]\d|\d+M\d\dS"
    r"|[0-3]\d[0-3]\d20\d\d|[1-3]\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d|1[3-9]\d{8})",
    _FLAGS,
)
_LONGEST_S, _LONGEST_BARE_S = 7 * 86400, 7200


@dataclass(frozen=True, slots=True)
class Timed:
    """What a name says of its time, and what else it has after that."""

    start: datetime
    length_s: float | None = None
    rest: str = ""


def day_of(parts: Parts, month_first: bool = False) -> date | None:
    """Raises ValueError, as the others here do, for digits that are no date or time."""
    if "year" not in parts:
        return None
    year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
    if year < 1969:
        raise ValueError
    if "one" in parts:
        day, month = [parts["one"], parts["other"]][:: -1 if month_first else 1]
    else:
        day, month = parts["day"], parts["month"]
    if month.isalpha():
        month = str([name[:3] for name in MONTHS].index(month[:3].lower()) + 1)
    return date(year, int(month), int(day))


def moment_of(parts: Parts, day: date | None) -> datetime | None:
    """Naive, unless the parts have a zone."""
    fraction = timedelta(seconds=float("0." + parts.get("fraction", "0")))
    if "epoch" in parts:
        return datetime.fromtimestamp(int(parts["epoch"]), UTC) + fraction
    if "hour" not in parts or not day:
        return None
    hour = int(parts["hour"])
    if "half" in parts and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].upper() == "P")
    minute, second = int(parts.get("minute", 0)), int(parts.get("second", 0))
    return datetime.combine(day, time(hour, minute, second, tzinfo=_zone(parts))) + fraction


def parts_of(match: re.Match[str]) -> Parts:
    return {key: text for key, text in match.groupdict().items() if text}


def with_what_follows(start: datetime, rest: str, compact: bool) -> Timed:
    """After a time may come a fraction of a second, a zone, and the end, with or without a date.

    `compact` says that the start has six digits in a row, as an end of that form then would.
    """
    start, rest = _with_zone(start, rest)
    if timed := _with_end(start, rest, compact):
        return timed
    if not start.microsecond and (match := _FRACTION.match(rest)):
        start += timedelta(seconds=float(f"0.{match[1]}"))
        # Three digits may as well be a channel.
        kept, rest = match[0] * (len(match[1]) == 3), rest[match.end() :]
        start, rest = _with_zone(start, rest)
        return _with_end(start, rest, compact) or Timed(start, None, kept + rest)
    return Timed(start, None, rest)


def is_unset(moment: datetime) -> bool:
    """A clock that was never set starts in 1904, 1970, 1980, 2000 or 2001, or wraps to 2036."""
    return not 2002 <= moment.year <= date.today().year + 5


def unread_in(text: str) -> str:
    """What is left of a name and seems to be about time."""
    found = (match[0] for match in _UNREAD.finditer(_ADDRESS.sub("", text)))
    return " ".join(word for word in found if word not in _NOT_A_ZONE)


def seems_timed(text: str) -> bool:
    return bool(_LIKE_A_TIME.search(_ADDRESS.sub("", text)))


def _with_zone(start: datetime, rest: str) -> tuple[datetime, str]:
    if start.tzinfo or not (match := _ZONE.match(rest)):
        return start, rest
    return start.replace(tzinfo=_zone(parts_of(match))), rest[match.end() :]


def _with_end(start: datetime, rest: str, compact: bool) -> Timed | None:
    for pattern in _ENDS if rest else ():
        if not (match := pattern.match(rest)):
            continue
        parts, after = parts_of(match), rest[match.end() :]
        if "epoch" in parts and not start.tzinfo:
            return _by_unix_time(start, parts, after)
        dated = "year" in parts or "epoch" in parts
        bare = not dated and re.search(r"\d{6}", match[0])
        if not dated and (_ADDRESS.search(rest[: match.end() + 8]) or bool(bare) != compact):
            continue
        for month_first in False, True:
            with suppress(ValueError):
                end = moment_of(parts, day_of(parts, month_first) or start.date())
                assert end
                end, after = _with_zone(end, after)
                begin = start.replace(tzinfo=start.tzinfo or end.tzinfo)
                length_s = (end.replace(tzinfo=end.tzinfo or begin.tzinfo) - begin).total_seconds()
                length_s = length_s if dated else length_s % 86400
                # Six digits can be microseconds too, but seldom those of the next two hours.
                doubtful = "second" not in parts or (bare and parts["second"] not in ("00", "59"))
                if 0 <= length_s <= (_LONGEST_BARE_S if doubtful and not dated else _LONGEST_S):
                    return Timed(begin, length_s or None, after)
        if "year" in parts:  # Its date must not pass for a time of day.
            break
    return None


def _by_unix_time(start: datetime, parts: Parts, rest: str) -> Timed | None:
    """Some give the start twice, and the second needs no zone."""
    exact = moment_of(parts, None)
    assert exact
    ahead_s = (start.replace(tzinfo=UTC) - exact).total_seconds()
    agrees = abs(ahead_s) <= 14 * 3600 + 2 and abs((ahead_s + 450) % 900 - 450) <= 2
    return Timed(exact, None, rest) if agrees else None


def _zone(parts: Parts) -> tzinfo | None:
    if "zone" in parts:
        return timezone(timedelta(hours=_HOURS_AHEAD[parts["zone"]]))
    text = parts.get("offset") or parts.get("hours") or parts.get("ahead", "")
    if not (match := re.fullmatch(r"([+-])(\d\d??)[:.]?(00|30|45)?", text)):
        return UTC if text else None
    ahead = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return timezone(-ahead if match[1] == "-" else ahead)
