"""What a file's path says of its camera and time. Nothing here touches the disk."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import lru_cache

from oddframe.footage.recorders import patterns, words
from oddframe.footage.recorders.times import (
    ANY_DATE,
    BEFORE_TIME,
    DATES,
    EPOCH,
    MI,
    MINUTE,
    MO,
    OFFSET,
    TIME,
    UNIX_TIME,
    D,
    H,
    Parts,
    S,
    Timed,
    Y,
    day_of,
    moment_of,
    parts_of,
    unread_in,
    with_what_follows,
)

FRIGATE, ZONEMINDER, VISERON, OWN_PATTERN = "Frigate", "ZoneMinder", "Viseron", "--pattern"


@dataclass(frozen=True, slots=True)
class Stamp:
    recorder: str  # empty for a time in no recorder's own layout
    camera: str
    home: str  # the folder above the camera's name, less dates; it tells namesakes apart
    source: str  # "path" or "name"
    time: datetime | None  # naive where it is the recorder's local time
    day: date | None = None  # where the path gives no time of day
    length_s: float | None = None
    is_end: bool = False  # `time` is when the file ends
    summer: bool | None = None  # whether summer time was in force, where the name says
    substream: bool = False
    unfinished: bool = False
    guessed: bool = False  # What `camera` was taken from may well name something else.
    tag: str = ""  # the rest of the name, which may or may not tell cameras apart
    designator: str = ""  # the address or channel with which `camera` ends
    unread: str = ""  # a part of the name that seems to be about time
    # Where the year comes last: the time with the day first, and with the month first.
    readings: tuple[datetime | None, datetime | None] | None = None


_DATE, _DIGITS = f"{Y}-{MO}-{D}", f"{Y}{MO}{D}{H}{MI}{S}"
_DAHUA_TIMES = rf"{H}\.{MI}\.{S}-(?P<end>\d\d\.\d\d\.\d\d)(?:\[.*)?"
_PREFIX, _REST = r"(?:(?P<prefix>.*?)(?<!\d))", "(?P<rest>.*)"
_WORD_BEFORE = r"(?:(?P<prefix>.+?)[-_. ])??"
# From one minute to another, which must not pass for a time with seconds.
_MINUTES = rf"{MINUTE}(?=(?!(?P=between))[-_~ ]+\d\d(?P=between)\d\d(?![-_.:]?\d))"
_ZONEMINDER_FILE = r"\d+-(?:video|capture)(?:\.\w+)?|incomplete(?:\.\w+)?"


def _reolink(stamp: Stamp, parts: Parts) -> Stamp:
    # The end is all zeros until the camera closes the file.
    open_ended = parts["end"] == "000000" and parts["hour"] != "23"
    return replace(
        stamp,
        summer="summer" in parts,
        length_s=None if open_ended else stamp.length_s,
        unfinished=open_ended,
    )


def _with_channel(stamp: Stamp, parts: Parts) -> Stamp:
    """A device's first channel goes by the device's name alone."""
    if parts["channel"] in ("0", "00", "001"):
        return stamp
    return replace(stamp, camera=f"{stamp.camera}_{parts['channel']}".lstrip("_"))


@dataclass(frozen=True)
class _Layout:
    """`name` is matched without the extension, and `folder` at the end of the folder's path.

    Without a group `camera` or `prefix`, the camera is the folder above what matched.
    """

    recorder: str
    name: str
    folder: str = ""
    source: str = "path"
    finish: Callable[[Stamp, Parts], Stamp] | None = None


_LAYOUTS = (
    _Layout(
        FRIGATE,
        rf"{MI}\.{S}",
        f"/{_DATE}/{H}/(?P<camera>[^/]+)",
        finish=lambda stamp, _: replace(stamp, time=stamp.time and stamp.time.replace(tzinfo=UTC)),
    ),
    _Layout("early Frigate", rf"{MI}\.{S}", f"/{Y}-{MO}/{D}/{H}/(?P<camera>[^/]+)"),
    _Layout(ZONEMINDER, _ZONEMINDER_FILE, rf"/(?P<year>\d\d)/{MO}/{D}/{H}/{MI}/{S}"),
    _Layout(ZONEMINDER, _ZONEMINDER_FILE, rf"/{_DATE}/\d+"),
    _Layout(ZONEMINDER, r"\d+-video(?:\.\w+)?|incomplete(?:\.\w+)?", r"/\d+"),
    _Layout("motionEye", f"{H}-{MI}-{S}", f"/{_DATE}"),
    _Layout(
        "Blue Iris",
        rf"(?P<camera>.+)\.{Y}{MO}{D}_{TIME}(?P<rest>(?:Z|UTC|[-+_.]).*)?",
        source="name",
    ),
    _Layout(
        "Reolink",
        rf"Rec(?:M|(?P<sub>S))\w\w_(?P<summer>DST)?{Y}{MO}{D}_{H}{MI}{S}_(?P<end>\d{{6}}).*",
        r"(?:/Mp4Record)?(?:/\d{4}-\d\d-\d\d)?",
        source="name",
        finish=_reolink,
    ),
    _Layout(
        "Reolink",
        rf"(?P<camera>.+)_(?P<channel>\d\d)_{_DIGITS}",
        source="name",
        finish=_with_channel,
    ),
    _Layout(
        "Dahua",
        _DAHUA_TIMES,
        rf"/{_DATE}/(?P<channel>\d+)/(?:dav|mp4)/\d\d(?:/\d+)*",
        finish=_with_channel,
    ),
    _Layout("Dahua", _DAHUA_TIMES, rf"/{_DATE}(?P<channels>(?:/[^/]+){{0,2}})"),
    _Layout(
        "Dahua",
        rf"(?P<camera>.+_ch\d+)_(?:main|(?P<sub>sub|extra)\d?)_{_DIGITS}_\d{{8}}(?P<end>\d{{6}}).*",
        source="name",
    ),
    _Layout("Hikvision", rf"(?P<camera>ch\d+)_{_DIGITS}(?P<rest>\D.*)?", source="name"),
    _Layout("UniFi Protect", rf"(?P<camera>.+) - {_DATE} - {H}\.{MI}\.{S}{OFFSET}", source="name"),
    _Layout(
        "UniFi Protect backup",
        f"{_DATE}T{H}-{MI}-{S} (?:motion|ring|smart|line|fingerprint|nfc).*",
        r"(?:/\d{4}-\d\d-\d\d)?",
        source="name",
        finish=lambda stamp, _: replace(stamp, is_end=True),
    ),
    _Layout("Wyze", MI, f"(?:/record)?/{Y}{MO}{D}/{H}"),
    _Layout("Xiaomi", rf"\d\dM\d\dS_{EPOCH}", source="name"),
    _Layout("Xiaomi", rf"{MI}M{S}S(?:_\d+)?", f"/{Y}{MO}{D}{H}"),
    _Layout(
        "Xiaomi",
        rf"(?P<channel>[01]0)_{_DIGITS}_\d{{8}}(?P<end>\d{{6}})",
        source="name",
        finish=_with_channel,
    ),
    _Layout(
        "Yi",
        rf"(?:E\d)?{MI}M{S}S(?P<length>\d\d)?",
        f"(?:/record)?/{Y}Y{MO}M{D}D{H}H",
    ),
    _Layout("Tapo", rf"{EPOCH}(?P<rest>-\d{{10}})", "/videos", source="name"),
    _Layout("mediamtx", rf"{_DATE}_{H}-{MI}-{S}-(?P<fraction>\d{{6}})", source="name"),
    _Layout(VISERON, EPOCH, "/segments/(?P<camera>[^/]+)", source="name"),
    # Patterns of the owner's choice, as FFmpeg, Motion, motionEye and mediamtx allow.
    *(
        _Layout("", f"{_PREFIX}{day}{BEFORE_TIME}{clock}{_REST}", source="name")
        for day in DATES
        for clock in (_MINUTES, TIME)
    ),
    *(_Layout("", f"{_PREFIX}{day}[-_,T ]{{1,3}}{MINUTE}{_REST}", source="name") for day in DATES),
    _Layout("", rf"{_PREFIX}{Y}{MO}{D}{H}{MI}", source="name"),
    _Layout("", rf"{_WORD_BEFORE}{UNIX_TIME}(?P<rest>[-_. ].*)?", source="name"),
    *(
        layout
        for day in DATES
        for layout in (
            _Layout("", rf"{_MINUTES}{_REST}", f"/{day}"),
            _Layout("", rf"{TIME}(?P<rest>[-_. ].*)?", f"/{day}/?(?P<half>[AP])M"),
            _Layout("", rf"{TIME}(?P<rest>(?:Z|UTC|[-+_. ]).*)?", rf"/{day}(?:/\d\d)?"),
            _Layout("", rf"{_WORD_BEFORE}(?=\d\d[-_.:h]){TIME}{_REST}", rf"/{day}(?:/\d\d)?"),
            _Layout("", rf"{TIME}(?P<rest>[-_. ].*)?", f"/{day}/(?P<camera>[^/]*[a-z][^/]*)"),
        )
    ),
    _Layout("", rf"{MI}[-_.]{S}", f"/{ANY_DATE}/{H}"),
    _Layout("", rf"{H}[-.:h]{MI}", f"/{_DATE}"),
)


def read_path(folder: str, stem: str, pattern: str = "") -> Stamp | None:
    """`folder` is absolute, with forward slashes; `stem` is a file's name less its extension.

    The user's `pattern` comes before all layouts.
    """
    if pattern and (match := patterns.compiled(pattern).search(f"{folder}/{stem}")):
        with suppress(ValueError):
            return _by_pattern(match, folder, stem)
    for layout, name, in_folder, above in _possible_in(folder):
        if match := name.fullmatch(stem):
            parts = in_folder | parts_of(match)
            with suppress(ValueError):  # digits that are no date
                stamp = _stamp(layout, parts, above, match)
                return layout.finish(stamp, parts) if layout.finish else stamp
    return None


def with_one_date_order(stamps: list[Stamp | None]) -> list[Stamp | None]:
    """A recorder has one way of writing dates, and any day after the 12th shows which."""
    proven = {s.readings.index(None) for s in stamps if s and s.readings and None in s.readings}
    if len(proven) != 1:
        return stamps
    order = 1 - proven.pop()
    return [replace(s, time=s.readings[order]) if s and s.readings else s for s in stamps]


def _by_pattern(match: re.Match[str], folder: str, stem: str) -> Stamp:
    parts = parts_of(match)
    if "camera" in parts:
        above = match.string[: match.start("camera")].rpartition("/")[0]
        camera, home, guessed = parts["camera"], words.without_sorting(above), False
    else:
        camera, home, guessed = _camera_above(_Layout("", ""), folder[: match.start()])
    if moment := moment_of(parts, day_of(parts)):
        return Stamp(OWN_PATTERN, camera, home, "path", moment, guessed=guessed)
    known = read_path(folder, stem) or Stamp("", "", "", "path", None)
    return replace(known, recorder=OWN_PATTERN, camera=camera, home=home, guessed=False, tag="")


@lru_cache(maxsize=16)
def _possible_in(folder: str) -> list[tuple[_Layout, re.Pattern[str], Parts, str]]:
    """The layouts that a folder fits, with what it says and the path above that."""
    possible = []
    for layout in _LAYOUTS:
        if match := re.search(f"{layout.folder}$", folder, re.IGNORECASE | re.ASCII):
            name = re.compile(layout.name, re.IGNORECASE | re.ASCII)
            possible.append((layout, name, parts_of(match), folder[: match.start()]))
    return possible


def _stamp(layout: _Layout, parts: Parts, above: str, match: re.Match[str]) -> Stamp:
    compact = "second" in match.re.groupindex and "hour" in match.re.groupindex
    compact = compact and match.end("second") - match.start("hour") == 6
    readings = None
    if "one" in parts:
        first, second = (_timed_if_valid(parts, compact, order) for order in (False, True))
        if not (timed := first or second):
            raise ValueError
        readings = first.start if first else None, second.start if second else None
    else:
        timed = _timed(parts, compact)
    rest = timed.rest if timed else ""
    # Only with dots between is the day sure to come first.
    either = readings and all(readings) and len({*readings}) > 1 and parts["mark"] != "."
    camera, home, guessed, tag, designator = _camera(layout, parts, above, rest, match.string)
    return Stamp(
        layout.recorder,
        camera,
        home,
        layout.source,
        timed.start if timed and not either else None,
        None if timed else day_of(parts),
        timed.length_s if timed else None,
        substream="sub" in parts,
        guessed=guessed,
        tag=tag,
        designator=designator,
        unread=unread_in(f"{parts.get('prefix', '')} {rest}") if rest or "prefix" in parts else "",
        readings=readings,
    )


def _timed_if_valid(parts: Parts, compact: bool, month_first: bool) -> Timed | None:
    with suppress(ValueError):
        return _timed(parts, compact, month_first)
    return None


def _timed(parts: Parts, compact: bool, month_first: bool = False) -> Timed | None:
    if not (start := moment_of(parts, day_of(parts, month_first))):
        return None
    if "end" in parts:
        end = datetime.combine(start, time.fromisoformat(parts["end"].replace(".", "")))
        return Timed(start, (end - start).total_seconds() % 86400 or None)
    if "length" in parts:
        return Timed(start, int(parts["length"]) or None)
    return with_what_follows(start, parts["rest"], compact) if "rest" in parts else Timed(start)


def _camera(
    layout: _Layout, parts: Parts, above: str, rest: str, stem: str
) -> tuple[str, str, bool, str, str]:
    """The camera, its home, whether it is a guess, the tag and the designator."""
    camera, home, guessed = parts.get("camera", ""), words.without_sorting(above), False
    prefix = name = parts.get("prefix", "").strip("-_., ")
    if prefix and re.match(rf"{re.escape(prefix)}-\d{{14}}", stem):
        # Motion puts a count of its events between the camera's name and the time.
        name = re.sub(r"(?<=\d)-\d\d+$", "", prefix)
    if re.search(r"[^\W\d_]", name) and not words.names_no_camera(name):
        camera, guessed = words.without_reason(name), words.is_plain(name)
        prefix = prefix[len(camera) :]
    if not camera:
        camera, home, guessed = _camera_above(layout, above)
    channels = re.sub(r"/\d\d$", "", parts.get("channels", ""))  # less the hour
    if not (tag := " ".join(filter(None, [channels, prefix, rest]))):
        return camera, home, guessed, "", ""
    designator, tag = words.designators(tag)
    if designator:
        unique = guessed and designator.count(".") >= 3
        camera, guessed = f"{'' if unique else camera}_{designator}".lstrip("_"), False
    return camera, home, guessed, " ".join(re.findall(r"[^\W_]+", tag)), designator


@lru_cache(maxsize=16)
def _camera_above(layout: _Layout, folder: str) -> tuple[str, str, bool]:
    """The camera, its home, and whether it is a guess."""
    undated = folder if layout.recorder == ZONEMINDER else words.above_dates(folder)
    path = undated if layout.recorder else words.without_sorting(folder)
    home, _, camera = path.rpartition("/")
    if not layout.recorder and words.names_no_camera(camera):
        return "", path, False
    # Any folder may hold timed files, but one that holds a calendar of them is a camera's.
    loose = not (layout.recorder or layout.folder) and undated == folder
    guessed = words.is_plain(camera) or (loose and not words.says_camera(camera))
    return camera, words.without_sorting(home), guessed
