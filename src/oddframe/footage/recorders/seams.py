"""What it takes to join two files: how long each is, and whether one repeats the other."""

import av
import numpy as np

from oddframe.arrays import Array
from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.decoding.container import has_crowded_index, open_video, stated_duration
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, probe, recorded_spans
from oddframe.footage.s3 import is_folder

# Names count whole seconds, so files that follow each other exactly can seem almost one apart.
COARSE_S = 0.99

_GLIMPSE = Geometry(96, 54, 1000)  # every frame
_CHANGED = 16  # grey levels; coding a picture again changes it by less
_LEAST_MOVEMENT = 10  # pixels
_LEAST_FRAMES = 3


def length_of(clip: Clip, fps: float | None, until_next_s: float | None) -> float:
    """From the header, unless the next file's name casts doubt on it. Raises FootageError."""
    crowded = False
    if not is_folder(clip.path):
        try:
            with open_video(clip.path, clip.init, header_only=True) as (container, stream):
                stated, indexed = stated_duration(container, stream), "mp4" in container.format.name
                crowded = indexed and has_crowded_index(stream)
        except av.FFmpegError as error:
            raise FootageError(f"Cannot read {clip.path} ({error}); copy it again.") from error
        likely = indexed or until_next_s is None or abs(stated - until_next_s) < COARSE_S
        if stated and likely and not (clip.init or crowded or clip.gapless):
            return stated
    if until_next_s is None and not (clip.init or crowded or clip.gapless):
        return probe(clip, fps).duration_s or 0.0
    spans = recorded_spans(clip, fps)[1]
    return spans[-1][1] if spans else 0.0


def leaps_past(clip: Clip, fps: float | None, length_s: float, room_s: float) -> bool:
    """Whether it is only by its gaps that a file outlasts the time that it can have had."""
    if length_s - room_s < 2 * COARSE_S or is_folder(clip.path):
        return False
    recorded_s = sum(end - start for start, end in recorded_spans(clip, fps)[1])
    return recorded_s < room_s + 2 * COARSE_S and length_s - room_s > (length_s - recorded_s) / 2


def repeated_seconds(
    earlier: Clip, length_s: float, later: Clip, overlap_s: float, fps: float | None
) -> float:
    """How much of the start of `later` shows the end of `earlier` again; mostly none.

    Only movement proves a repeat. A still scene is read twice, which does no harm.
    """
    reach_s = overlap_s + 1.5
    times, head = _glimpses(Reader(later, _GLIMPSE, fps=fps, end_s=reach_s))
    if len(head) < _LEAST_FRAMES or _most_changed(head, head[0]) < _LEAST_MOVEMENT:
        return 0.0
    tail = _glimpses(Reader(earlier, _GLIMPSE, fps=fps, start_s=max(0.0, length_s - reach_s)))[1]
    times.append(2 * times[-1] - times[-2])
    misfits = [
        (_most_changed(tail[-count:], head[:count]) / movement, times[count])
        for count in range(_LEAST_FRAMES, min(len(head), len(tail)) + 1)
        if times[count] >= overlap_s - 1.5
        and (movement := _most_changed(head[:count], head[0])) >= _LEAST_MOVEMENT
    ]
    misfit, seconds = min(misfits, default=(1.0, 0.0))
    return seconds if misfit < 0.05 else 0.0


def _glimpses(reader: Reader) -> tuple[list[float], Array]:
    frames = list(reader)
    return [f.seconds for f in frames], np.array([f.grey for f in frames], np.int16)


def _most_changed(pictures: Array, others: Array) -> int:
    return int((np.abs(pictures - others) > _CHANGED).sum(axis=(1, 2)).max())
