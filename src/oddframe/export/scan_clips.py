"""The small clips that a scan keeps of its events, which stand in for footage that is gone."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from oddframe.detection.findings import Event
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader
from oddframe.report.excerpts import Cut, Span
from oddframe.report.media import stored_media
from oddframe.results.scan import Scan, ScannedClip


@dataclass(frozen=True)
class ScanClip:
    event: Event
    path: Path
    clip: ScannedClip  # the file in which it begins
    parts: list[Span]  # played one after the other, in the seconds of the recording

    @classmethod
    def of(cls, scan: Scan, folder: Path, event: Event) -> "ScanClip | None":
        if not (files := stored_media(folder, event).files):
            return None
        (start, end), *rest = Cut.of(scan, event).parts
        # It begins at its first frame, which is later if its padding was not recorded.
        parts = scan.recording_of(event.clip).parts
        clip = scan.clip(next((part.clip.name for part in parts if part.end > start), event.clip))
        seconds = max(start - clip.offset, clip.repeated)
        seconds = next(
            (last for first, last in clip.coverage.gaps if first <= seconds < last), seconds
        )
        return cls(event, files.video, clip, [(clip.offset + seconds, end), *rest])

    @property
    def source(self) -> Clip:
        return Clip(self.path.name, self.path)

    @property
    def start(self) -> float:
        """In the seconds of `clip`."""
        return self.parts[0][0] - self.clip.offset

    def shows(self, clip: ScannedClip, start: float, end: float) -> bool:
        """Whether it has any of these seconds of that file."""
        return clip.recording == self.clip.recording and any(
            first < clip.offset + end and clip.offset + start < last for first, last in self.parts
        )

    def frames(self, geometry: Geometry) -> Generator[Frame, None, None]:
        """With the seconds of the recording."""
        with closing(iter(Reader(self.source, geometry))) as frames:
            for frame in frames:
                left_s = frame.seconds
                for start, end in self.parts:
                    if left_s < end - start - 1e-3:
                        yield replace(frame, seconds=round(start + left_s, 4), after_break=True)
                        break
                    left_s -= end - start
