"""A scan's CSV files, for spreadsheets and other people's programs."""

import csv
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import repeat
from pathlib import Path

import numpy as np

from oddframe.results.scan import Scan
from oddframe.results.tables import spreadsheet_text

_Row = tuple[object, ...]

_SCORES = "clip,frame,seconds,score"
_EVENTS = (
    "event,clip,first_frame,last_frame,start,end,peak,reason,start_time,last_clip,"
    "peak_frame,peak_seconds,peak_clip,camera,id,kind,zone,new"
)
_TRACKS = "track,kind,clip,first_frame,last_frame,last_clip,start,end,start_time,camera"
_BOXES = "clip,frame,event,x,y,width,height,score"


def write_sheets(scan: Scan, folder: Path) -> None:
    _write(folder / "scores.csv", _SCORES, _score_rows(scan))
    _write(folder / "events.csv", _EVENTS, _event_rows(scan))
    _write(folder / "boxes.csv", _BOXES, _box_rows(scan))
    _write(folder / "tracks.csv", _TRACKS, _track_rows(scan))


def _write(path: Path, header: str, rows: Iterable[_Row]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split(","))
        writer.writerows(rows)


def _score_rows(scan: Scan) -> Iterator[_Row]:
    for clip, carried in scan.with_carried_scores():
        name = spreadsheet_text(clip.name)
        for readings in filter(len, clip.pieces()):
            if carried is not None and readings.frames[0]:
                yield name, 0, "0.000", _score(carried)
            carried = None
            seconds = map("{:.3f}".format, readings.seconds.tolist())
            # A frame without a score, as in warm-up, has nothing strange about it.
            scores = map(str, np.nan_to_num(readings.scores))
            yield from zip(repeat(name), readings.frames.tolist(), seconds, scores)


def _event_rows(scan: Scan) -> Iterator[_Row]:
    for event in scan.events:
        yield (
            event.number,
            spreadsheet_text(event.clip),
            event.first_frame,
            event.last_frame,
            f"{event.start:.3f}",
            f"{event.end:.3f}",
            _score(event.peak),
            spreadsheet_text(event.reason),
            _time(event.start_time),
            spreadsheet_text(event.last_clip),
            event.peak_frame,
            f"{event.peak_seconds:.3f}",
            spreadsheet_text(event.peak_clip),
            spreadsheet_text(event.camera),
            event.id,
            event.kind,
            spreadsheet_text(event.zone),
            int(event.new),
        )


def _box_rows(scan: Scan) -> Iterator[_Row]:
    for event in scan.events:
        for box in event.boxes:
            name, place = (
                spreadsheet_text(box.clip or event.clip),
                (box.x, box.y, box.width, box.height),
            )
            yield name, box.frame, event.number, *place, _score(box.score)


def _track_rows(scan: Scan) -> Iterator[_Row]:
    for track in scan.tracks:
        yield (
            track.number,
            track.kind,
            spreadsheet_text(track.clip),
            track.first_frame,
            track.last_frame,
            spreadsheet_text(track.last_clip),
            f"{track.start:.3f}",
            f"{track.end:.3f}",
            _time(track.start_time),
            spreadsheet_text(track.camera),
        )


def _time(moment: datetime | None) -> str:
    return moment.isoformat(timespec="milliseconds") if moment else ""


def _score(score: float) -> str:
    """The fewest digits that still tell it from its neighbours, so no two scores come to tie."""
    single = np.float32(score)
    return str(single if float(single) == float(score) else score)
