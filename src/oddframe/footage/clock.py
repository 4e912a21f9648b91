"""Time zones, moments and lengths of time as people type them."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import tzlocal

from oddframe.errors import UsageError

DAY_S = 86400

_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], DAY_S),
    **dict.fromkeys(["w", "week", "weeks"], 7 * DAY_S),
}
_AMOUNT = rf"(\d{{1,10}}(?:\.\d+)?) ?({'|'.join(_UNITS)})(?![a-z]) ?"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME = re.compile(
    r"(?:^|(?<=\d)t| )(?:at )?(?:(?P<word>noon|midnight)|(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>z|utc|[+-]\d\d(?::?\d\d)?)?)(?= |$)"
)
# In the zone database these never change for summer, which is not what people mean by them.
_MISLEADING_ZONES = {"est", "mst"}


def parse_zone(text: str | tzinfo | None) -> tzinfo:
    """A zone from its name or its offset; the machine's own for None. `str` undoes it."""
    if isinstance(text, tzinfo):
        return text
    name = plain_text(text or "").replace(" ", "_")
    if name in ("", "local"):
        try:
            return tzlocal.get_localzone()
        except (KeyError, ValueError) as error:
            raise UsageError(
                "This machine's time zone cannot be told; give --timezone, such as Europe/Berlin."
            ) from error
    if name in ("utc", "z"):
        return UTC
    if match := re.fullmatch(r"(?:utc|gmt)?([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    known = _zone_names()
    if name in known and name not in _MISLEADING_ZONES:
        return ZoneInfo(known[name])
    near = sorted(key for folded, key in known.items() if folded.endswith(f"/{name}"))
    raise UsageError(
        f"{text!r} does not name a time zone; give a region and city, "
        f"such as {near[0] if near else 'Europe/Berlin or America/New_York'}."
    )


@cache
def _zone_names() -> dict[str, str]:
    """Listing them opens every zone's file."""
    return {key.casefold(): key for key in available_timezones()}


def parse_length(text: str, option: str) -> timedelta:
    """`90s`, `-1h30m`, `+2 days` or `-0:05:30`."""
    plain = plain_text(text)
    sign = -1 if plain.startswith("-") else 1
    seconds = _seconds(re.sub(r"^[+-] ?", "", plain))
    if seconds is None or seconds > 100 * 365 * DAY_S:
        raise UsageError(
            f"{option} {text!r} is not a length of time; give a unit, "
            "as in 90s, -5m or +1h30m, or write H:MM:SS."
        )
    return timedelta(seconds=sign * seconds)


def parse_moment(
    text: str,
    option: str,
    now: datetime,
    *,
    ending: bool = False,
    after: datetime | None = None,
) -> datetime:
    """The moment in UTC. It is read in the zone of `now`, unless it names its own.

    A day stands for its first moment. A time of day alone is the first one past `after`, or
    else the latest that has been. In the hour that summer time's end repeats, the start of a
    span is the first pass and its `ending` the second.
    """
    plain = plain_text(text)
    try:
        moment = _moment(plain, now, int(ending), after)
    except _TwoReadings:
        raise UsageError(
            f"{option} {text!r} can be read day first or month first; write it as YYYY-MM-DD."
        ) from None
    except (ValueError, OverflowError):
        moment = None
    if moment is None or not 1970 <= moment.year < 2200:
        raise UsageError(
            f"{option} {text!r} is not a date or time; write it as 2026-11-01, "
            "'2026-11-01 22:00', 'yesterday 22:00' or '8 hours ago'."
        )
    return moment.astimezone(UTC)


def later(moment: datetime, seconds: float) -> datetime:
    """Adds real time. Plain `+` adds to the clock's face, and is an hour out across a change."""
    return (moment.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(moment.tzinfo)


def fixed(moment: datetime) -> datetime:
    return moment.astimezone(timezone(moment.utcoffset() or timedelta()))


class _TwoReadings(Exception):
    pass


def plain_text(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    text = re.sub("[\u2010-\u2015]", "-", text).strip().strip("'\"\u2018\u2019\u201c\u201d")
    return " ".join(text.split())


def _seconds(text: str) -> float | None:
    if text == "0":
        return 0
    if match := re.fullmatch(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)", text):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    if re.fullmatch(f"(?:{_AMOUNT})+", text):
        return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, text))
    return None


def _moment(text: str, now: datetime, fold: int, after: datetime | None) -> datetime | None:
    if text == "now":
        return now
    length = re.sub(r"^an? ", "1 ", text.removesuffix(" ago").removeprefix("-"))
    # Alone, 22h is ten in the evening to half of Europe.
    if re.fullmatch(r"\d\d?h(\d\d)?", text):
        return None
    if ":" not in text and (seconds := _seconds(length)):
        return later(now, -seconds)
    if re.fullmatch(r"@?\d{10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text.lstrip("@")), UTC)
    if re.fullmatch(r"\d{8}t\d{4,6}(z|[+-]\d{4})?", text):
        moment = datetime.fromisoformat(text.upper())
        return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo, fold=fold)

    text = " ".join(text.replace(",", " ").split())
    clock = _TIME.search(text)
    day = f"{text[: clock.start()]} {text[clock.end() :]}".strip() if clock else text
    zone = parse_zone(clock["zone"]) if clock and clock["zone"] else now.tzinfo
    into_day = _time_of_day(clock) if clock else timedelta()

    def on(day: date) -> datetime:
        return (datetime.combine(day, time()) + into_day).replace(tzinfo=zone, fold=fold)

    if day or not clock:
        found = _day(day, now.date())
        return on(found) if found else None
    around = (after or now).astimezone(zone).date()
    moments = [on(around + timedelta(days)) for days in (-1, 0, 1)]
    if after:
        return next(moment for moment in moments if moment.timestamp() > after.timestamp())
    return [moment for moment in moments if moment.timestamp() <= now.timestamp()][-1]


def _time_of_day(clock: re.Match[str]) -> timedelta:
    if clock["word"]:
        # "Yesterday midnight" is said of the day's end.
        return timedelta(hours=12 if clock["word"] == "noon" else 24)
    hour, minute, second = (float(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"] and not 1 <= hour <= 12:
        raise ValueError
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    length = timedelta(hours=hour, minutes=minute, seconds=second)
    if minute >= 60 or second >= 60 or length > timedelta(days=1):
        raise ValueError
    return length


def _day(text: str, today: date) -> date | None:
    if text in ("today", "yesterday", "tomorrow"):
        return today + timedelta(("yesterday", "today", "tomorrow").index(text) - 1)
    if match := re.fullmatch(r"(\d{1,5}) days? ago", text):
        return today - timedelta(int(match[1]))
    if (weekday := position_in(text.removeprefix("last "), WEEKDAYS)) is not None:
        back = (today.weekday() - weekday) % 7
        return today - timedelta(back or 7 * text.startswith("last "))
    if position_in(text.split(" ")[0], WEEKDAYS) is not None:
        return _day(text.partition(" ")[2], today)
    if match := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)|(\d{4})(\d\d)(\d\d)", text):
        return date(*(int(part) for part in match.groups() if part))
    if match := re.fullmatch(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if match[2] != "." and first != second and max(first, second) <= 12:
            raise _TwoReadings
        return date(year, first, second) if second > 12 else date(year, second, first)
    return _day_in_words(text, today)


def _day_in_words(text: str, today: date) -> date | None:
    """`1 Nov 2026` or `November 1st`."""
    number, word = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]+)\.?"
    for form in (f"{number}[ -]{word}", f"{word} {number}"):
        match = re.fullmatch(rf"{form}(?:[ -](?P<year>\d{{4}}))?", text)
        if match and (month := position_in(match["month"], MONTHS)) is not None:
            month, day = month + 1, int(match["day"])
            year = int(match["year"] or today.year)
            # Without a year it is the nearest such day, so that a span may end a little ahead.
            if not match["year"] and date(year, month, 1) - today > timedelta(31):
                year -= 1
            return date(year, month, day)
    return None


def position_in(word: str, names: tuple[str, ...]) -> int | None:
    return next((i for i, name in enumerate(names) if word[2:] and name.startswith(word)), None)
