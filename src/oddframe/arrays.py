"""Names for the arrays that pass between the parts, and small helpers for them."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown type, so these aliases document rather than enforce.
Array: TypeAlias = NDArray[Any]
Picture: TypeAlias = NDArray[Any]  # uint8, (height, width, 3) RGB or (height, width) grey
Map: TypeAlias = NDArray[Any]  # float32, (rows, columns), covering the whole picture
Flags: TypeAlias = NDArray[np.bool_]


def runs(flags: Flags) -> Array:
    """(runs, 2): the first and the last row of each run of set flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges.reshape(-1, 2) - [0, 1]


def joined_runs(seconds: Array, flags: Flags, gap_s: float) -> Iterator[tuple[int, int]]:
    """The first and last row of runs, taken together where they are within `gap_s`."""
    found = runs(flags)
    apart = seconds[found[1:, 0]] - seconds[found[:-1, 1]] > gap_s
    for group in np.split(found, np.flatnonzero(apart) + 1) if len(found) else []:
        yield int(group[0, 0]), int(group[-1, 1])


def same_objects(these: Sequence[object], those: Sequence[object]) -> bool:
    """A still frame shares its arrays with the frame before, so identity is enough."""
    return len(these) == len(those) and all(map(operator.is_, these, those))
