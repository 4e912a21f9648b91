"""`--pattern`: the user's own account of what the parts of a path mean."""

import re
from functools import lru_cache

from oddframe.errors import UsageError
from oddframe.footage.listing import PICTURE_SUFFIXES, VIDEO_SUFFIXES, suffix_of

_FIELDS = {
    "%Y": ("year", r"\d{4}"),
    "%y": ("year", r"\d\d"),
    "%m": ("month", r"\d\d?"),
    "%b": ("month", "[a-z]{3}"),
    "%B": ("month", "[a-z]{3,9}"),
    "%d": ("day", r"\d\d?"),
    "%H": ("hour", r"\d\d?"),
    "%I": ("hour", r"\d\d?"),
    "%p": ("half", "[ap](?=m)"),
    "%M": ("minute", r"\d\d?"),
    "%S": ("second", r"\d\d?"),
    "%f": ("fraction", r"\d{1,6}"),
    "%s": ("epoch", r"\d{9,10}"),
    "%z": ("offset", r"Z|[+-]\d\d:?(?:00|30|45)"),
    "{camera}": ("camera", "[^/]+?"),
}
_PIECE = re.compile(r"%-?.?|\{\w*\}|\*+|.", re.DOTALL)
_LONGEST, _MOST_STARS = 200, 4


@lru_cache(maxsize=8)
def compiled(pattern: str) -> re.Pattern[str]:
    """To search a path without its extension. A field that comes again is matched, not read."""
    text = pattern.replace("\\", "/").removeprefix("./").strip("/")
    if suffix_of(text) in VIDEO_SUFFIXES | PICTURE_SUFFIXES:
        text = text.rpartition(".")[0]
    given = [piece.replace("%-", "%") for piece in _PIECE.findall(text)]
    if len(text) > _LONGEST or sum(piece[0] in "*{" for piece in given) > _MOST_STARS + 1:
        raise _refusal(pattern, f"is over {_LONGEST} characters, or has over {_MOST_STARS} stars")
    seen: set[str] = set()
    pieces = []
    for piece, before, after in zip(given, ["", *given], [*given[1:], ""], strict=False):
        if piece in _FIELDS:
            name, form = _FIELDS[piece]
            if {before, after} & (_FIELDS.keys() - {"%p", "%b", "%B", "%z"}) and form == r"\d\d?":
                form = r"\d\d"  # With nothing between two numbers, only their width parts them.
            group = "?:" if name in seen else f"?P<{name}>"
            pieces.append(f"({group}{form}){'m' * (piece == '%p')}")
            seen.add(name)
        elif piece[0] == "*":
            pieces.append("[^/]*?")
        elif piece != "%%" and (piece[0] == "%" or piece[1:]):
            raise _refusal(pattern, f"has {piece}, which is none of {' '.join(_FIELDS)} *")
        else:
            pieces.append(re.escape(piece[0]))
    whole = "epoch" in seen or {"year", "month", "day", "hour"} <= seen
    if not whole and seen != {"camera"}:
        raise _refusal(pattern, "needs a year, a month, a day and an hour, or %s, or only {camera}")
    if "%I" in given and "%p" not in given:
        raise _refusal(pattern, "has %I without %p, so the hour could be either of two")
    return re.compile(f"/{''.join(pieces)}$", re.IGNORECASE | re.ASCII)


def _refusal(pattern: str, cause: str) -> UsageError:
    return UsageError(
        f"--pattern {pattern[:_LONGEST]!r} {cause}; write it like '{{camera}}/%d-%m-%Y_%H-%M-%S'."
    )
