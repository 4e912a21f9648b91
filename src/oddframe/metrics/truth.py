"""What is really in a clip, and a scanned clip side by side with it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.findings import Event
from oddframe.errors import TableError
from oddframe.results.scan import Scan, ScannedClip

# One true object in one source frame. Its box is in pixels of the source picture.
TRACKED = np.dtype(
    [("track", "i8"), ("frame", "i8"), ("x", "f8"), ("y", "f8"), ("width", "f8"), ("height", "f8")]
)


@dataclass(frozen=True, eq=False)
class Truth:
    """One clip's labels. Masks and tracks are large, so they are read only when called."""

    flags: Flags  # True for each abnormal frame
    masks: Callable[[], Iterable[Array]] | None = None  # a picture for each flag; set is abnormal
    tracks: Callable[[], Array] | None = None  # rows of TRACKED
    # Above 0, the flags cover only a segment of the clip, which starts at this source frame.
    first_frame: int = 0

    @property
    def frames(self) -> range:
        return range(self.first_frame, self.first_frame + len(self.flags))


@dataclass(frozen=True)
class Truths:
    """Truths by clip name, with the name of the label set and what a reader should know of it."""

    clips: dict[str, Truth]
    labels: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class LabelledClip:
    """The unit that metrics take. Lists of these from several scans can be joined."""

    clip: ScannedClip
    truth: Truth
    events: tuple[Event, ...] = ()

    def __post_init__(self) -> None:
        scanned, frames = self.clip.coverage.frames, self.truth.frames
        if scanned < frames.stop or (scanned > frames.stop and not frames.start):
            raise TableError(
                f"The labels of {self.clip.name} cover {frames.stop:,} frames but its scan has "
                f"{scanned:,}; scan the whole clip that they were made for."
            )

    @cached_property
    def rows(self) -> Array:
        """The row of the readings that holds for each labelled frame."""
        frames = self.truth.frames
        return self.clip.readings.rows_of(np.arange(frames.start, frames.stop))

    @property
    def scores(self) -> Array:
        return self.clip.readings.scores[self.rows]

    @cached_property
    def seconds(self) -> Array:
        """When each labelled frame is shown, interpolated between the analysed ones."""
        readings, coverage, frames = self.clip.readings, self.clip.coverage, self.truth.frames
        return np.interp(
            np.arange(frames.start, frames.stop),
            np.append(readings.frames, coverage.frames),
            np.append(readings.seconds, coverage.seconds),
        )


def labelled_clips(scan: Scan, truths: Truths) -> list[LabelledClip]:
    """The scan's clips that have a truth and of which something could be read."""
    events = defaultdict(list)
    for event in scan.events:
        for part in scan.by_clip(event):
            events[part.clip].append(part)
    return [
        LabelledClip(clip, truths.clips[clip.name], tuple(events[clip.name]))
        for clip in scan.clips
        if clip.name in truths.clips and len(clip.readings)
    ]
