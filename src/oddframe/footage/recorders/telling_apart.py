"""Whether files that bear one camera's name are of one camera, by their times and pictures."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations, islice, pairwise

from oddframe.footage.recorders.periods import LONGEST_FILE_S
from oddframe.footage.recorders.views import same_view
from oddframe.footage.recorders.walking import Found, grouped
from oddframe.footage.recorders.words import is_plain

Groups = list[list[Found]]

MOST_CAMERAS = 32  # in one folder. More tags than this are counters or ids.

_MOST_OPENED = 50
_FEW = 8
_ID = re.compile(r"[1-9]\d\d|(?=.*\d)[\da-z]{4,}", re.IGNORECASE)


def take_turns(groups: Groups) -> bool:
    """Whether one group has a file between two of another's."""
    numbers = [number for _, number, _ in _in_time(groups)]
    return sum(a != b for a, b in pairwise(numbers)) >= len(set(numbers)) > 1


def at_once(groups: Groups) -> bool:
    """Whether one group begins a file in the first half of another's."""
    changes = (
        (first, apart_s)
        for (start, one, first), (then, other, _) in pairwise(_in_time(groups))
        if one != other and (apart_s := (then - start).total_seconds()) < LONGEST_FILE_S
    )
    return any(
        apart_s <= (first.length_s or 0) / 2 for first, apart_s in islice(changes, _MOST_OPENED)
    )


def views_differ(groups: Groups) -> bool:
    """Whether some show a scene to which no chain of likenesses leads from the others."""
    some = [
        files for files in groups[:: 1 + len(groups) // _MOST_OPENED] if same_view(files, files)
    ]
    linked, rest = some[:1], some[1:]
    for files in linked:
        alike = [other for other in rest if same_view(files, other)]
        linked += alike
        rest = [other for other in rest if other not in alike]
    return bool(rest)


def are_counted(groups: Groups, numbers: list[int]) -> bool:
    """Whether the groups' numbers count one camera's events, and do not name cameras."""
    if len(groups) < 3:
        return False
    steps = [numbers[b] - numbers[a] for (_, a, _), (_, b, _) in pairwise(_in_time(groups))]
    rises, changes = sum(step > 0 for step in steps), sum(step != 0 for step in steps)
    if rises <= 0.8 * changes or at_once(groups):
        return False
    return len(groups) > MOST_CAMERAS or (
        bool(same_view(groups[0], groups[-1])) and not views_differ(groups)
    )


@dataclass(eq=False)
class _Variant:
    """The files whose paths are the same but for their times."""

    words: tuple[str, ...]
    files: list[Found]

    @property
    def telling(self) -> set[str]:
        """Its words, less those that any camera's files may have."""
        return {word for word in self.words if not (word.isalpha() and is_plain(word))}

    @property
    def has_id(self) -> bool:
        return any(_ID.fullmatch(word) for word in self.words)


def by_tag(files: list[Found]) -> dict[str, list[Found]]:
    """The cameras among them, each under the words that set it apart. Mostly there is one."""
    variants = _variants(files)
    cameras: list[list[_Variant]] = []
    for variant in variants:
        fitting = (own for own in cameras if _fits(variant, own, len(variants) <= _FEW))
        if own := next(fitting, None):
            own.append(variant)
        else:
            cameras.append([variant])
    groups = [[each for variant in own for each in variant.files] for own in cameras]
    numbered = all(re.search(r"\d", "".join(variant.words)) for variant in variants)
    # A counter goes on counting when the camera is turned.
    turned = numbered and len(cameras) < len(variants) and not take_turns(groups)
    if len(cameras) < 2 or (turned and _each_file_has_its_own(variants) and not at_once(groups)):
        return {"": files}
    shared = set.intersection(*({*variant.words} for variant in variants))
    labels = [_label(own, shared) for own in cameras]
    if len({*labels}) < len(labels):
        labels = ["-".join(own[0].words) for own in cameras]
    return dict(zip(labels, groups, strict=True))


def _variants(files: list[Found]) -> list[_Variant]:
    """The largest first. Of very many tags, only the words count that many files share."""
    words = {each: tuple(each.tag.split()) for each in files}
    if len({*words.values()}) > MOST_CAMERAS:
        uses = Counter(word for own in words.values() for word in enumerate(own))
        common = {word for word, count in uses.items() if count > 1 + len(files) / MOST_CAMERAS}
        words = {
            each: tuple(word for place, word in enumerate(own) if (place, word) in common)
            for each, own in words.items()
        }
    groups = sorted(grouped(files, words.get), key=len, reverse=True)
    if len(groups) > 2 * MOST_CAMERAS:
        return [_Variant((), files)]
    return [_Variant(words[own[0]], own) for own in groups]


def _fits(variant: _Variant, camera: list[_Variant], few: bool) -> bool:
    verdicts = [same_view(variant.files, other.files) for other in camera[:_FEW]]
    alike = any(verdicts)
    if not alike and False in verdicts:
        return False
    for other in camera:
        pair = [variant.files, other.files]
        if not (variant.telling - other.telling and other.telling - variant.telling):
            continue  # One may be an excerpt or a copy of the other.
        ids = variant.has_id and other.has_id
        if not (alike and ids) and at_once(pair):
            return False
        # A number that comes round again by chance may be the file's length.
        chance = min(map(len, pair)) < 2 and re.search(r"\d", "".join(variant.words))
        if few and not (alike or ids or chance) and take_turns(pair):
            return False
    return True


def _each_file_has_its_own(variants: list[_Variant]) -> bool:
    single = all(len(variant.files) == 1 for variant in variants)
    return single and not any(
        a.telling & b.telling - set.intersection(*(v.telling for v in variants))
        for a, b in combinations(variants, 2)
    )


def _label(camera: list[_Variant], shared: set[str]) -> str:
    words = [word for word in camera[0].words if word not in shared]
    return "-".join([word for word in words if all(word in v.words for v in camera)] or words)


def _in_time(groups: Groups) -> list[tuple[datetime, int, Found]]:
    """By the clock's face, each with the number of its group."""
    timed = [
        (each.stamp.time.replace(tzinfo=None), number, each)
        for number, files in enumerate(groups)
        for each in files
        if each.stamp and each.stamp.time
    ]
    return sorted(timed, key=lambda entry: entry[:2])
