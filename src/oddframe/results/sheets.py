"""A scan's three CSV files, for spreadsheets and other people's programs."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from oddframe.results.scan import Scan
from oddframe.results.tables import spreadsheet_text

_Row = tuple[object, ...]

_SCORES = "clip,frame,seconds,score"
_EVENTS = (
    "event,clip,first_frame,last_frame,start,end,peak,reason,start_time,last_clip,"
    "peak_frame,peak_seconds"
)
_BOXES = "clip,frame,event,x,y,width,height,score"


def write_sheets(scan: Scan, folder: Path) -> None:
    _write(folder / "scores.csv", _SCORES, _score_rows(scan))
    _write(folder / "events.csv", _EVENTS, _event_rows(scan))
    _write(folder / "boxes.csv", _BOXES, _box_rows(scan))


def _write(path: Path, header: str, rows: Iterable[_Row]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split(","))
        writer.writerows(rows)


def _score_rows(scan: Scan) -> Iterator[_Row]:
    for clip in scan.clips:
        name, readings = spreadsheet_text(clip.name), clip.readings
        # A frame without a score, as in warm-up, has nothing strange about it.
        scores = np.nan_to_num(readings.scores)
        for frame, seconds, score in zip(readings.frames, readings.seconds, scores, strict=True):
            yield name, frame, f"{seconds:.3f}", _score(score)


def _event_rows(scan: Scan) -> Iterator[_Row]:
    for event in scan.events:
        name = spreadsheet_text(event.clip)
        yield (
            event.number,
            name,
            event.first_frame,
            event.last_frame,
            f"{event.start:.3f}",
            f"{event.end:.3f}",
            _score(event.peak),
            spreadsheet_text(event.reason),
            "",
            name,
            event.peak_frame,
            f"{event.peak_seconds:.3f}",
        )


def _box_rows(scan: Scan) -> Iterator[_Row]:
    for event in scan.events:
        name = spreadsheet_text(event.clip)
        for box in event.boxes:
            place = box.x, box.y, box.width, box.height
            yield name, box.frame, event.number, *place, _score(box.score)


def _score(score: float) -> str:
    """The fewest digits that still tell it from its neighbours, so no two scores come to tie."""
    single = np.float32(score)
    return str(single if float(single) == float(score) else score)
