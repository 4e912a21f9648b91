"""What the readers of data sets share: finding, counting and checking their files."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.errors import FootageError, TableError
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.decoding.container import open_video
from oddframe.footage.listing import frame_files, natural_key
from oddframe.metrics.truth import TRACKED
from oddframe.research.datasets.scene import LabelledPart, Part
from oddframe.results.tables import read_table

# Archives unpack into a folder or two of their own, which users then put in another.
_WRAPPING_FOLDERS = 3
_UNREADABLE: tuple[type[Exception], ...] = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    zipfile.BadZipFile,
    zlib.error,
)
_TRACK_COLUMNS = ("track", "frame", "x_min", "y_min", "x_max", "y_max")


def look_for(folder: Path, pattern: str) -> list[Path]:
    """What matches a glob in the folder or a little below it, without macOS's shadow files."""
    found = [
        path
        for depth in range(_WRAPPING_FOLDERS + 1)
        for path in folder.glob("*/" * depth + pattern)
        if not any(name.startswith((".", "__MACOSX")) for name in path.relative_to(folder).parts)
    ]
    return sorted(found, key=lambda path: natural_key(str(path)))


def clips_in(folder: Path) -> list[Clip]:
    return find_clips([folder]) if folder.is_dir() else []


def count_frames(clip: Clip) -> int:
    """Without decoding: in these sets' videos, each packet is a frame."""
    if clip.path.is_dir():
        return len(frame_files(clip.path))
    try:
        with open_video(clip.path) as (container, video):
            return sum(1 for packet in container.demux(video) if packet.size)
    except av.FFmpegError as error:
        raise FootageError(f"{clip.path} is not a readable video; download it again.") from error


def check_count(clip: Clip, frames: int, source: Path, labelled: int) -> None:
    if labelled != frames:
        raise TableError(
            f"{source} labels {labelled:,} frames but {clip.path} has {frames:,}; "
            "download both again."
        )


def flags_of(spans: Iterable[tuple[int, int]], frames: int) -> Flags:
    """From spans as MATLAB writes them: counted from 1, with both ends in."""
    flags = np.zeros(frames, bool)
    for first, last in spans:
        flags[first - 1 : last] = True
    return flags


def shortfall(
    training: Sequence[Part], tests: Sequence[LabelledPart], published: tuple[int, int, int]
) -> tuple[str, ...]:
    """A note unless the training clips, test clips and test frames number as published."""
    found = (len(training), len(tests), sum(len(part.truth.flags) for part in tests))
    if found == published:
        return ()
    things = ("training clips", "test clips", "test frames")
    counts = [f"{a:,} of {b:,} {c}" for a, b, c in zip(found, published, things, strict=True)]
    return (f"Not the whole set ({', '.join(counts)}), so not comparable with published figures.",)


def read_tracks(path: Path, clip: Clip, frames: int) -> Array:
    """Rows of track,frame,x_min,y_min,x_max,y_max, whose corners are both in the box."""
    rows = []
    for row in read_table(path, _TRACK_COLUMNS, headless=True).rows:
        frame = row.whole_number("frame")
        left, top, right, bottom = (row.number(name) for name in _TRACK_COLUMNS[2:])
        if frame >= frames:
            raise row.error(
                f"frame {frame:,} is beyond the {frames:,} frames of {clip.path}; "
                "download both again."
            )
        if right < left or bottom < top:
            raise row.error(f"the box ends before it starts; write {','.join(_TRACK_COLUMNS)}.")
        rows.append(
            (row.whole_number("track"), frame, left, top, right - left + 1, bottom - top + 1)
        )
    return np.array(rows, TRACKED)


@contextmanager
def reading(path: Path, holding: str, *also: type[Exception]) -> Iterator[None]:
    """Turn the many ways in which an array file can be wrong into one message."""
    failures = _UNREADABLE + also
    try:
        yield
    except failures as error:
        cause = f"does not hold {holding}" if path.exists() else "is missing"
        raise TableError(f"{path} {cause}; download the data set's labels again.") from error
