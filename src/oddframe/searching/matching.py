"""Which tracks a query matches, and which look alike. Scans and the store both come here."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.polygons import Polygon
from oddframe.searching.query import Query

_TRACKS_AT_ONCE = 4096  # Their boxes then stay in the processor's cache.
_STEPS = np.linspace(0, 1, 18, dtype=np.float32)[1:-1, None, None]  # of a jump


@dataclass(frozen=True)
class Paths:
    """Tracks as columns. Each has `counts` rows of `boxes`, from its row in `firsts` on."""

    starts: Array
    seconds: Array
    firsts: Array
    counts: Array
    boxes: Array


def matching(paths: Paths, query: Query, zone: tzinfo) -> Array:
    """The positions of those that fit the query's area, times and stay."""
    starts, seconds = paths.starts, paths.seconds
    found = np.flatnonzero(
        (seconds >= query.stayed_s) & query.is_in_time(starts, starts + seconds, zone)
    )
    if query.area is None or not len(found):
        return found
    parts = np.array_split(found, 1 + len(found) // _TRACKS_AT_ONCE)
    if not (query.needs_a_clock or query.stayed_s):
        return np.concatenate([_ever_there(paths, part, query.area) for part in parts])
    visits = [_visits(paths, part, query.area) for part in parts]
    found, entered, left, stayed = map(np.concatenate, zip(*visits, strict=True))
    in_time = query.is_in_time(starts[found] + entered, starts[found] + left, zone)
    return found[in_time & (stayed >= query.stayed_s - 1e-3)]


def by_likeness(appearances: Array, rows: Array, wanted: Array) -> Array:
    """The squared distance of these rows from the wanted one; infinite where one has none."""
    distances, target = [], wanted.astype(np.float32)
    for part in np.array_split(rows, 1 + len(rows) // _TRACKS_AT_ONCE):
        own = appearances[part].astype(np.float32)
        lengths = np.einsum("ij,ij->i", own, own)
        distances.append(np.where(lengths, lengths - own @ (2 * target) + target @ target, np.inf))
    return np.concatenate(distances)


def _boxes_of(paths: Paths, tracks: Array) -> tuple[Array, Array, Array]:
    """Their columns, and how many rows each track has and where those stop."""
    counts = paths.counts[tracks]
    stops = counts.cumsum()
    rows = np.arange(stops[-1]) + np.repeat(paths.firsts[tracks] - stops + counts, counts)
    return np.ascontiguousarray(paths.boxes.take(rows, axis=0).T), counts, stops


def _ever_there(paths: Paths, tracks: Array, area: Polygon) -> Array:
    """Quicker than `_visits`, as it need not know when."""
    columns, counts, stops = _boxes_of(paths, tracks)
    return tracks[np.logical_or.reduceat(_inside(columns, stops, area)[0], stops - counts)]


def _inside(columns: Array, stops: Array, area: Polygon) -> tuple[Flags, Array]:
    """For each box. Also the rows of those that count only for their way to the next."""
    x, y, width, height = columns[1:]
    inside = _overlapping(area, x, y, width, height)
    # Something fast can be on one side of a narrow area in one box, and on the other in the next.
    jumps = (x[1:] > (x + width)[:-1]) | (x[:-1] > (x + width)[1:])
    jumps |= (y[1:] > (y + height)[:-1]) | (y[:-1] > (y + height)[1:])
    jumps[stops[:-1] - 1] = False
    (jumped,) = np.nonzero(jumps & ~inside[:-1])
    ends = columns[1:, jumped], columns[1:, jumped + 1]
    low = np.minimum(*(end[:2] for end in ends))
    high = np.maximum(*(end[:2] + end[2:] for end in ends))
    jumped = jumped[_overlapping(area, *low, *(high - low))]
    between = columns[1:, jumped] * (1 - _STEPS) + columns[1:, jumped + 1] * _STEPS
    crossed = jumped[_overlapping(area, *between.swapaxes(0, 1)).any(axis=0)]
    inside[crossed] = True
    return inside, crossed


def _visits(paths: Paths, tracks: Array, area: Polygon) -> tuple[Array, Array, Array, Array]:
    """Those that were in the area, when each first came and last left, and for how long in all."""
    columns, counts, stops = _boxes_of(paths, tracks)
    times = columns[0]
    until = np.append(times[1:], np.float32(0))
    until[stops - 1] = paths.seconds[tracks]
    inside, crossed = _inside(columns, stops, area)
    times[crossed] = until[crossed]
    lasted = np.where(inside, until - times, 0)
    (hits,) = np.nonzero(inside)
    ends = hits.searchsorted(stops)
    begins = np.append(0, ends[:-1])
    there = ends > begins
    stayed = np.add.reduceat(lasted, stops - counts)
    return tracks[there], times[hits[begins[there]]], until[hits[ends[there] - 1]], stayed[there]


def _overlapping(area: Polygon, x: Array, y: Array, width: Array, height: Array) -> Flags:
    left, top, wide, high = area.bounds
    found = (x < left + wide) & (x + width > left) & (y < top + high) & (y + height > top)
    if area.area < wide * high * (1 - 1e-9):  # It is not the whole of that rectangle.
        found[found] = area.overlaps(np.column_stack([c[found] for c in (x, y, width, height)]))
    return found
