"""Boxes from another detector or tracker, in the MOT Challenge text format."""

from pathlib import Path

from oddframe.results.tables import read_table

# The format has no header, but people add one.
_COLUMN_SETS = (
    ("frame", "id", "bb_left", "bb_top", "bb_width", "bb_height"),
    ("frame", "left", "top", "width", "height"),
    ("frame", "x", "y", "width", "height"),
    ("frame", "x", "y", "w", "h"),
)


def read_mot(path: str | Path) -> dict[int, list[tuple[float, float, float, float]]]:
    """Each frame's boxes as (x, y, width, height) in pixels. Frames count from 0 here."""
    table = read_table(path, *_COLUMN_SETS, headless=True)
    boxes: dict[int, list[tuple[float, float, float, float]]] = {}
    for row in table.rows:
        frame = row.whole_number("frame")
        if frame == 0:
            raise row.error("frame is 0, but MOT files count from 1; add 1 to every frame.")
        x, y, width, height = (row.number(column) for column in table.columns[-4:])
        if width < 0 or height < 0:
            raise row.error("the box has a negative size; give left, top, width and height.")
        boxes.setdefault(frame - 1, []).append((x, y, width, height))
    return boxes
