"""A folder of pictures that are each named for their time."""

import os
from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median

from oddframe.footage.decoding.crowding import SHORTEST_STEP_S
from oddframe.footage.recorders.layouts import Stamp, read_path, with_one_date_order

_MOST_AT_ONCE = 60  # More pictures of one time are the frames of a clip that began then.


@dataclass(frozen=True)
class Series:
    """One camera's pictures, in order of time."""

    stamp: Stamp  # of the first, with the length of the whole
    names: list[str]
    seconds: list[float]
    step: float  # the usual time between two


def are_counted(names: list[str]) -> bool:
    """In a folder named for a day, 000001 could be taken for a second past midnight."""
    return {"000001.", "000002."} <= {name[:7] for name in names}


def timed_series(folder: Path, names: list[str], pattern: str, zone: tzinfo) -> Series | None:
    """None unless the names give times. Of several cameras, it has the one with most pictures."""
    if are_counted(names):
        return None
    return _series(Path(os.path.abspath(folder)).as_posix(), tuple(names), pattern, zone)


@lru_cache(maxsize=4)
def _series(folder: str, names: tuple[str, ...], pattern: str, zone: tzinfo) -> Series | None:
    def stamp_of(name: str) -> Stamp | None:
        return read_path(folder, os.path.splitext(name)[0], pattern)

    if not names or not stamp_of(names[len(names) // 2]):
        return None
    stamps = with_one_date_order([*map(stamp_of, names)])
    timed = [(s.time, s, name) for s, name in zip(stamps, names, strict=True) if s and s.time]
    if len(timed) < 0.9 * len(names):
        return None
    camera = Counter(stamp.camera for _, stamp, _ in timed).most_common(1)[0][0]
    own = [
        (_unix(time, zone), stamp, name) for time, stamp, name in timed if stamp.camera == camera
    ]
    own.sort(key=lambda entry: entry[0])
    if not (seconds := _spread([entry[0] for entry in own])):
        return None
    step = round(median(b - a for a, b in pairwise(seconds)), 6)
    first = replace(own[0][1], length_s=seconds[-1] + step, tag="")
    return Series(first, [name for _, _, name in own], seconds, step)


def _unix(time: datetime, zone: tzinfo) -> float:
    return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC).timestamp()


def _spread(times: list[float]) -> list[float]:
    """From 0. Pictures that are named for one second, or one minute, share it evenly."""
    steps = [b - a for a, b in pairwise(times) if b > a]
    if steps and median(steps) < SHORTEST_STEP_S:  # What seemed a fraction counts the pictures.
        times = [time // 1 for time in times]
    groups = [(time, len([*same])) for time, same in groupby(times)]
    if len(groups) < 2 or max(count for _, count in groups) > _MOST_AT_ONCE:
        return []
    unit = 1.0 if any(time % 60 for time in times) else 60.0
    return [
        round(time - times[0] + min(unit, following - time) * number / count, 6)
        for (time, count), (following, _) in pairwise([*groups, (times[-1] + unit, 0)])
        for number in range(count)
    ]
