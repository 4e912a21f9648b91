"""Files that show what another file of their camera shows: copies, second streams and excerpts."""

from bisect import bisect_right
from contextlib import suppress

from oddframe.footage.listing import suffix_of
from oddframe.footage.recorders.walking import Found, grouped
from oddframe.footage.recorders.words import is_occasional

_SLACK_S = 2.0
_MOST_SLACK_S = 30.0


def copies(found: list[Found]) -> list[Found]:
    """Of files with one name and time: one beside it in another format, or one of its size."""
    timed = [each for each in found if each.stamp and each.stamp.time and not each.is_folder]
    doubles: list[Found] = []
    for own in grouped(timed, lambda e: (e.camera, e.path.stem, e.stamp and e.stamp.time)):
        # People convert to MP4 what gives trouble as it is.
        own.sort(key=lambda e: (e.unfinished, suffix_of(e.path.name) != ".mp4"))
        doubles += [e for n, e in enumerate(own) if any(_is_copy(e, kept) for kept in own[:n])]
    return doubles


def server_copies(found: list[Found]) -> list[Found]:
    """A file server's snapshot or bin, whatever it is called, has the share's tree within it."""
    timed = {each: each.stamp for each in found if each.stamp and each.stamp.time}
    doubles = []
    for own in grouped(timed, lambda e: (timed[e].camera, e.path.name, timed[e].time)):
        first = min(own, key=lambda each: len(timed[each].home))
        inside = [each for each in own if timed[each].home.startswith(f"{timed[first].home}/")]
        doubles += [each for each in inside if not each.is_folder and _is_copy(each, first)]
    return doubles


def covered(found: list[Found]) -> list[Found]:
    """Second streams and excerpts whose time other files cover. The rest are all there is."""
    twice = []
    for own in grouped([e for e in found if e.stamp and e.stamp.time], lambda e: e.camera):
        ranks = {each: _rank(each) for each in own}
        for rank in sorted({*ranks.values()})[1:]:
            better = sorted((e for e in own if ranks[e] < rank), key=lambda each: each.start_s)
            twice += [each for each in own if ranks[each] == rank and _is_covered(each, better)]
    return twice


def _is_copy(one: Found, other: Found) -> bool:
    if one.path.parent == other.path.parent:
        return True
    with suppress(OSError):
        return one.path.stat().st_size == other.path.stat().st_size
    return False


def _rank(found: Found) -> int:
    """A camera's main recording has the plainest name."""
    assert found.stamp
    if found.stamp.substream or (found.tag and is_occasional(found.tag)):
        return 2
    return int(bool(found.stamp.tag))


def _is_covered(found: Found, others: list[Found]) -> bool:
    """`others` are in order of time. Only those near it are opened."""
    assert found.stamp
    start, length_s, slack = found.start_s, found.length_s or 0.0, _SLACK_S
    if found.stamp.substream:  # The two streams are cut at key frames of their own.
        slack = max(_SLACK_S, min(_MOST_SLACK_S, length_s / 2))
    elif not length_s:
        return False
    place = bisect_right(others, start + slack, key=lambda each: each.start_s)
    reached = start + slack - _SLACK_S
    for number in range(max(0, place - 2), len(others)):
        other = others[number]
        if other.start_s > reached + _SLACK_S:
            break
        if other.unfinished or (end := other.start_s + (other.length_s or 0.0)) < start + 1e-3:
            continue
        if end >= start + length_s - (slack if found.stamp.substream else min(slack, length_s / 4)):
            return True
        reached = max(reached, end)
    return False
