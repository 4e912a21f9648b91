"""One name from a detector's several answers about the same thing."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from oddframe.predictors.kinds import Kind, kind_of

_MOST_VOTES = 100  # Something that stays for days is asked about again and again.

Tally = Mapping[str, float]  # by label; "" is for a look that found nothing


class Name(NamedTuple):
    kind: Kind = ""
    label: str = ""  # the detector's own


class Votes:
    def __init__(self) -> None:
        self._votes: list[tuple[float, str, float]] = []

    @property
    def name(self) -> Name:
        return elected(self.tally())

    def add(self, seconds: float, label: str, weight: float) -> None:
        if len(self._votes) < _MOST_VOTES:
            self._votes.append((seconds, label, weight))

    def tally(self, until_s: float = math.inf) -> Tally:
        tally = defaultdict[str, float](float)
        for seconds, label, weight in self._votes:
            if seconds <= until_s:
                tally[label] += weight
        return tally


def elected(tally: Tally) -> Name:
    """A detector misses far more than it makes up, but it does see birds and cats in leaves."""
    if not (labels := sorted(filter(None, tally))):
        return Name("other" if tally else "")
    by_kind = defaultdict[Kind, float](float)
    for label in labels:
        by_kind[kind_of(label)] += tally[label]
    kind = max(by_kind, key=by_kind.__getitem__)
    if kind in ("animal", "other") and by_kind[kind] < tally.get("", 0.0):
        return Name("other")
    return Name(kind, max((own for own in labels if kind_of(own) == kind), key=tally.__getitem__))
