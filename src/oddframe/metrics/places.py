"""How well a scan says where: the figures that need masks or tracks, in one pass over them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.errors import TableError
from oddframe.metrics.boxes import TrackLinker
from oddframe.metrics.frames import concatenated
from oddframe.metrics.pixels import level_in_map, level_in_regions, painted_tracks
from oddframe.metrics.regions import boxes_on_objects, grouped, match_regions, rbdc, tbdc
from oddframe.metrics.roc import roc, why_no_roc
from oddframe.metrics.truth import LabelledClip

_MAP = "strangeness"
_PIXEL = ("pixel_auc", "pixel_eer")
_REGION = ("rbdc", "tbdc")
_BOXES = "boxes_on_objects_percent"


@dataclass(frozen=True)
class PlaceFigures:
    """In percent, over the `located_clips` that have masks or tracks."""

    undefined: dict[str, str]
    located_clips: int = 0
    pixels_from: str | None = None
    pixel_auc: float | None = None
    pixel_eer: float | None = None
    tracks_from: str | None = None
    true_regions: int = 0
    true_tracks: int = 0
    rbdc: float | None = None
    tbdc: float | None = None
    judged_boxes: int = 0
    boxes_on_objects_percent: float | None = None


def place_figures(clips: Iterable[LabelledClip]) -> PlaceFigures:
    located = [clip for clip in clips if clip.truth.masks or clip.truth.tracks]
    if not located:
        names = [*_PIXEL, *_REGION, _BOXES]
        return PlaceFigures(dict.fromkeys(names, "the labels have no masks or tracks"))

    # One source for all clips, since a map and a painted box do not rank alike.
    use_maps = all(_MAP in clip.clip.maps for clip in located)
    pixel_levels, matches, on_object = [], [], []
    for clip in located:
        levels, abnormal, tracks = _read_places(clip, use_maps)
        pixel_levels.append((levels, abnormal))
        matches.append(match_regions(clip, tracks))
        on_object += boxes_on_objects(clip, tracks)
    levels, abnormal = concatenated(pixel_levels)
    true_regions = sum(len(match.region_levels) for match in matches)

    undefined: dict[str, str] = {}
    if not any(len(match.scores) for match in matches):
        unplaced = _REGION if use_maps else _PIXEL + _REGION
        undefined |= dict.fromkeys(unplaced, "the scan has no scored regions")
    if reason := why_no_roc(abnormal):
        undefined |= dict.fromkeys(_PIXEL, f"{reason} in the masks or tracks")
    if not true_regions:
        undefined |= dict.fromkeys(_REGION, "the masks or tracks hold no object")
    if not on_object:
        undefined[_BOXES] = "no event has a box in an abnormal frame"

    curve = None if "pixel_auc" in undefined else roc(levels, abnormal)
    sources = {"track files" if c.truth.tracks else "masks, linked by overlap" for c in located}
    return PlaceFigures(
        undefined,
        located_clips=len(located),
        pixels_from="strangeness maps" if use_maps else "scored regions, painted as boxes",
        pixel_auc=curve.auc if curve else None,
        pixel_eer=curve.eer if curve else None,
        tracks_from=" and ".join(sorted(sources)),
        true_regions=true_regions,
        true_tracks=sum(len(match.track_levels) for match in matches),
        rbdc=None if "rbdc" in undefined else rbdc(matches),
        tbdc=None if "tbdc" in undefined else tbdc(matches),
        judged_boxes=len(on_object),
        boxes_on_objects_percent=100 * float(np.mean(on_object)) if on_object else None,
    )


def _read_places(clip: LabelledClip, use_maps: bool) -> tuple[Array, Flags, Array]:
    """Each frame's pixel level, whether its mask has anything set, and the true tracks."""
    truth, scanned = clip.truth, clip.clip
    tracks = truth.tracks() if truth.tracks else None
    if tracks is not None:
        frames = tracks["frame"]
        tracks = tracks[(frames >= truth.frames.start) & (frames < truth.frames.stop)]
    masks = _counted_masks(clip) if truth.masks or tracks is None else painted_tracks(clip, tracks)

    regions = scanned.readings.regions
    in_row, none = grouped(regions["row"]), np.empty(0, int)
    linker = TrackLinker(scanned.coverage.width, scanned.coverage.height)
    levels, abnormal = np.empty(len(truth.flags)), np.empty(len(truth.flags), bool)
    for index, mask in enumerate(masks):
        row = int(clip.rows[index])
        abnormal[index] = mask.any()
        if use_maps:
            levels[index] = level_in_map(scanned.maps[_MAP][row], mask)
        else:
            levels[index] = level_in_regions(regions[in_row.get(row, none)], mask)
        if tracks is None:
            linker.push(truth.frames[index], mask)
    return levels, abnormal, linker.tracks() if tracks is None else tracks


def _counted_masks(clip: LabelledClip) -> Iterator[Array]:
    expected, count = len(clip.truth.flags), 0
    for count, mask in enumerate(clip.truth.masks() if clip.truth.masks else (), 1):
        if count <= expected:
            yield np.ascontiguousarray(mask, bool)
    if count != expected:
        raise TableError(
            f"{clip.clip.name} has {expected:,} labelled frames but {count:,} masks; "
            "download its masks again."
        )
