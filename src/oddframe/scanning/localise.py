"""Which objects are the unusual ones: those whose boxes have the lowest PSNR on the error map."""

import math
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from oddframe.arrays import Array, Flags, Map
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import REGION
from oddframe.errors import UsageError
from oddframe.model.trained import Trained
from oddframe.predictors.imaging import psnr
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning.candidates import Candidates, inside, part_of
from oddframe.scanning.sights import sights

ERRORS = "errors"
USUAL_COUNT = 2


@dataclass(frozen=True)
class Localising:
    """Where candidate boxes come from, and which are kept: with neither limit, the worst two."""

    objects: str | None = None  # a detector, "mask-rcnn" or "errors", which is also the default
    boxes: Path | None = None  # a MOT file, or a folder of them
    every: int = 1  # a detector looks at one in this many analysed frames
    keep: int | None = None
    max_psnr: float | None = None

    def __post_init__(self) -> None:
        if self.objects and self.boxes:
            raise UsageError("Both --objects and --boxes say where boxes come from; give one.")
        if self.every != 1 and self.objects in (None, ERRORS):
            raise UsageError("--objects-every needs a detector; add --objects detr or mask-rcnn.")
        for option, count in ("--objects-every", self.every), ("--keep-objects", self.keep):
            if count is not None and count < 1:
                raise UsageError(f"{option} cannot be {count}; give 1 or more.")
        if self.max_psnr is not None and not 0 < self.max_psnr < math.inf:
            raise UsageError(f"--max-psnr cannot be {self.max_psnr:g}; give decibels, such as 25.")


def localise(
    scan: Scan,
    candidates: Candidates,
    settings: Localising,
    *,
    model: Trained | None = None,
    above: float = math.inf,
    progress: Progress = SILENT,
) -> Scan:
    """A copy with objects as the regions of frames that are in events or score `above` a level.

    `model` is needed for a scan without maps. The copy has no strangeness maps, so that the
    pixel-level figures judge the objects' boxes instead.
    """
    events: dict[str, list[Event]] = {clip.name: [] for clip in scan.clips}
    parts = [scan.by_clip(event) for event in scan.events]
    for part in chain.from_iterable(parts):
        events[part.clip].append(part)
    chosen = [_chosen(clip, events[clip.name], above) for clip in scan.clips]
    progress.start("Finding the objects", sum(int(rows.sum()) for rows in chosen))
    clips = []
    boxed: dict[int, Event] = {}
    for clip, rows in zip(scan.clips, chosen, strict=True):
        if clip.carried or (not rows.any() and not clip.maps):
            clips.append(clip)
            continue
        found = {}
        for sight in sights(clip, rows, model, scan.settings.get("fps")):
            boxes, psnrs = ranked(inside(candidates(sight)), sight.error, settings)
            found[sight.row] = _regions(sight.row, boxes, psnrs, clip.readings.scores[sight.row])
            progress.advance(1)
        earlier = clip.readings.regions
        regions = np.concatenate([earlier[~np.isin(earlier["row"], list(found))], *found.values()])
        readings = replace(clip.readings, regions=regions[regions["row"].argsort(kind="stable")])
        maps = {name: stack for name, stack in clip.maps.items() if name != "strangeness"}
        clips.append(replace(clip, readings=readings, maps=maps))
        boxed |= {id(event): _with_boxes(event, clip, found) for event in events[clip.name]}
    return replace(
        scan,
        clips=clips,
        events=[
            _rejoined(event, [boxed.get(id(part), part) for part in own])
            for event, own in zip(scan.events, parts, strict=True)
        ],
        settings=scan.settings | {"localising": asdict(settings)},
    )


def ranked(boxes: Array, error: Map, settings: Localising) -> tuple[Array, Array]:
    """The boxes that are kept, worst first, and their PSNRs."""
    psnrs = np.array([psnr(float(part_of(error, box).mean())) for box in boxes])
    order = np.argsort(psnrs, kind="stable")
    if settings.max_psnr is None:
        order = order[: settings.keep or USUAL_COUNT]
    else:
        order = order[psnrs[order] <= settings.max_psnr][: settings.keep]
    return boxes[order], psnrs[order]


def _regions(row: int, boxes: Array, psnrs: Array, score: float) -> Array:
    """The worst box has the frame's score, and one with half its RMS error has half of that."""
    scores = score * 10 ** ((psnrs[:1] - psnrs) / 20)
    return np.array([(row, *box, own) for box, own in zip(boxes, scores, strict=True)], REGION)


def _chosen(clip: ScannedClip, events: list[Event], above: float) -> Flags:
    if clip.carried:
        return np.zeros(0, bool)
    chosen = clip.readings.scores > above
    for event in events:
        chosen[_rows(event, clip)] = True
    return chosen


def _rows(event: Event, clip: ScannedClip) -> range:
    return range(*np.searchsorted(clip.readings.frames, [event.first_frame, event.last_frame + 1]))


def _rejoined(event: Event, parts: list[Event]) -> Event:
    boxes = (
        box if part.clip == event.clip else replace(box, clip=part.clip)
        for part in parts
        for box in part.boxes
    )
    return replace(event, boxes=tuple(boxes))


def _with_boxes(event: Event, clip: ScannedClip, found: dict[int, Array]) -> Event:
    """A frame that nothing predicted keeps the boxes that it had."""
    size = np.tile([clip.coverage.width, clip.coverage.height], 2)
    boxes, replaced = [], set()
    for row in found.keys() & _rows(event, clip):
        frame = int(clip.readings.frames[row])
        replaced.add(frame)
        for _, x, y, width, height, score in found[row].tolist():
            left, top, right, bottom = map(round, size * [x, y, x + width, y + height])
            boxes.append(Box(frame, left, top, right - left, bottom - top, score))
    boxes += [box for box in event.boxes if box.frame not in replaced]
    return replace(event, boxes=tuple(sorted(boxes, key=lambda box: box.frame)))
