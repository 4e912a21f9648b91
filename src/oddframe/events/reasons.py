"""An event's reason in the words of what happened, once it has a name."""

from typing import NamedTuple

from oddframe.events.following import DOWN, TAKEN
from oddframe.predictors.kinds import Kind

PACE = "pace"  # among a reading's values: the speed, in times the usual top speed at its place

_FAST = "faster than usual here"
_LEFT: dict[Kind, str] = {"bag": "{} was left", "bicycle": "{} was left"}
_STOPPED = {
    "something left behind or moved",
    "something unusual has stopped here",
    "something of an unusual shape has stopped here",
    "something has stayed here for a while",
}
_WORDS = {
    "an unfamiliar object": "{}, unlike what is usually seen here",
    "something out of place": "{}, out of place",
    "movement where there is usually none": "{}, where nothing usually moves",
    "activity where there is seldom any in this light": "{}, where little moves in this light",
    "more movement than usual": "{}, moving more than is usual here",
    "unusual at this hour": "{}, at an unusual hour",
}


class Facts(NamedTuple):
    kind: Kind
    ongoing: bool
    down_s: float = 0.0
    pace: float = 0.0
    among_people: bool = False  # Most of what passes here is people.


def worded(cause: str, facts: Facts) -> str:
    """`cause` is a channel's reason. It stays as it is where a name adds nothing to it."""
    kind = facts.kind
    if kind in ("", "other"):
        return cause
    if cause == DOWN.reason:
        verb = "has been" if facts.ongoing else "was"
        lying = f"a person {verb} lying here for {_length(facts.down_s)}"
        return lying if kind == "person" else cause
    if cause == TAKEN.reason:
        words = "{} was taken away" if kind in _LEFT else cause
    elif cause == _FAST:
        words = f"{{}}, {_speed(facts)}"
    elif cause in _STOPPED:
        words = _LEFT.get(kind, "{} has stopped here")
    elif cause.startswith(("moving ", "looking ", "changing ", "not where ")):
        words = f"{{}}, {cause}"
    else:
        words = _WORDS.get(cause, cause)
    return words.replace("{}", "an animal" if kind == "animal" else f"a {kind}", 1)


def _speed(facts: Facts) -> str:
    others = "people" if facts.among_people and facts.kind != "person" else "usual"
    if facts.pace < 1.75:
        return f"faster than {others} here"
    if facts.pace < 2.5:
        return f"twice as fast as {others} here"
    return f"{facts.pace:.0f} times faster than {others} here"


def _length(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds // 60:.0f} min" if seconds < 7200 else f"{seconds // 3600:.0f} h"
