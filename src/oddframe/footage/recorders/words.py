"""People's words for any footage, which a folder or a file may carry without naming a camera."""

import re
import unicodedata
from functools import lru_cache

from oddframe.footage.clock import MONTHS, WEEKDAYS

# What one camera's footage is sorted by: time, purpose, age.
_SORTING = {
    *(word[:length] for word in MONTHS + WEEKDAYS for length in (3, None)),
    *re.findall(
        r"\w+",
        "today yesterday year month week weekend day night hour morning afternoon evening part "
        "normal abnormal anomaly anomalous train training test testing val validation "
        "new old stored archive backup",
    ),
}
# Where any footage is kept, and what any of its files is called.
_STORAGE = set(
    re.findall(
        r"\w+",
        "rec record recording video vid movie mov img out output clip seg segment capture file "
        "stream motion event export footage download desktop media data tmp temp "
        "snap snapshot image picture pic jpg mp",
    )
)
# Why a camera recorded. What it records on occasion, it may have recorded round the clock too.
_ALWAYS = {"plan", "planned", "schedule", "scheduled", "continuou", "timing", "timer", "regular"}
_ON_OCCASION = set(
    re.findall(
        r"\w+",
        "alarm alert mdalarm md pir trigger triggered detect detected detection manual "
        "person human vehicle animal sub substream",
    )
)
_REASONS = _ALWAYS | _ON_OCCASION
_HOSTS = {"nvr", "dvr", "nas", "cctv", "ftp", "surveillance", "cameras", "cams"}
_DERIVED = re.compile(
    r"(?<![a-z])(?:(?:time|hyper)[-_ ]?laps?e|zeitraffer|preview|thumb(?:nail)?)s?(?![a-z])",
    re.IGNORECASE,
)
_SERVERS = re.compile(
    r"[@#$~][^\W\d].*|recycler|recycled|recycle[ _.]?bin|trash(?:box|es)?|network trash folder"
    r"|temporary items|system volume information|lost\+found|lost\.dir|found\.\d+|__macosx",
    re.IGNORECASE,
)
_DESIGNATOR = re.compile(
    r"(?<![a-z\d])(?:(?:\d{1,3}\.){3}\d{1,3}|(?:[\da-f]{2}[:-]){5}[\da-f]{2}"
    r"|(?:ch|chn|channel|cam|camera)[-_ ]?\d{1,4})(?!\d)",
    re.IGNORECASE,
)
_WORD = re.compile(r"MDalarm|[A-Z]?[a-z]+|[^\W\d_a-z]+(?![a-z])|[^\W\d_]+")
_DEVICE = re.compile(r"(?:stream|video)[-_ ]?\d", re.IGNORECASE)
_CAMERA = re.compile(r"cam|^ch(?:annel)?[-_ ]?\d", re.IGNORECASE)
_DATE = (
    r"(?:/(?:19|20)\d\d(?:[-_./]?\d\d(?:[-_./]?\d\d(?:[-_./T ]?\d\d|[AP]M)?)?)?"
    r"|/(?:\d\d?[-_.]){1,2}(?:19|20)\d\d)+"
)


def is_plain(name: str) -> bool:
    """Whether it has only words that suit any camera."""
    words = _words(name)
    return bool(words) and words <= _SORTING | _STORAGE | _REASONS


def names_no_camera(name: str) -> bool:
    """`stream2` and `video0` are plain, but are what cameras are called by default."""
    return is_plain(name) and not _DEVICE.fullmatch(name)


def says_camera(name: str) -> bool:
    return bool(_CAMERA.search(name))


def is_sorting(name: str) -> bool:
    """Such as `Nov 2026`, `part2` and `test_videos`."""
    return is_plain(name) and bool(_words(name) & _SORTING)


def is_reason(name: str) -> bool:
    """Such as `plan_record` and `MDalarm`."""
    return is_plain(name) and bool(_words(name) & _REASONS)


def is_occasional(name: str) -> bool:
    return bool(_words(name) & (_ON_OCCASION | {"motion", "event", "clip", "export"}))


def is_host(name: str) -> bool:
    """Whether it names what holds any number of cameras."""
    return name.lower() in _HOSTS


def is_derived(name: str) -> bool:
    """Whether it names a video that was made from the footage, and is not footage itself."""
    return bool(_DERIVED.search(name))


def is_servers_own(folder: str) -> bool:
    """File servers mark their bins, snapshots and thumbnails with a sign, where not with a dot."""
    return bool(_SERVERS.fullmatch(folder))


def designators(text: str) -> tuple[str, str]:
    """The addresses and channels in it, which can only be a camera's, and the rest."""
    return "-".join(_DESIGNATOR.findall(text)), _DESIGNATOR.sub("", text)


def bare(name: str) -> str:
    """The same for `Front Door` and `front_door`."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name).casefold())) or name


def spellings(camera: str, label: str = "") -> set[str]:
    """What people may call it, bare: also without an id in brackets, and by either of its parts."""
    parts = [camera.removesuffix(label), label, *_DESIGNATOR.findall(label)]
    return {bare(name) for name in [camera, re.sub(r"[(\[]\w+[)\]]$", "", camera), *parts] if name}


def without_reason(name: str) -> str:
    """`porch` for `porch_alarm`."""
    stem, mark, last = max((name.rpartition(mark) for mark in "-_ "), key=lambda p: len(p[0]))
    return stem if mark and is_reason(last) and not is_plain(stem) else name


def above_dates(folder: str) -> str:
    return re.sub(f"{_DATE}$", "", folder)


@lru_cache(maxsize=64)
def without_sorting(folder: str) -> str:
    """The path, less every folder that is named for a date or a reason, or that sorts footage."""
    undated = re.sub(f"{_DATE}(?=/|$)", "", folder)
    return "/".join(
        name for name in undated.split("/") if not (is_sorting(name) or is_reason(name))
    )


@lru_cache(maxsize=64)
def without_occasions(folder: str) -> str:
    """The path, less folders such as `motion` and `events`."""
    names = folder.split("/")
    return "/".join(n for n in names if not (is_plain(n) and n.isalpha() and is_occasional(n)))


def _words(name: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in _WORD.findall(name)}
