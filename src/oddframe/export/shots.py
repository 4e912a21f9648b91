"""The pictures that can still be had of a passage, and the gaps between them."""

from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from oddframe.errors import FootageError
from oddframe.export.passage import FileSpan, Passage
from oddframe.export.scan_clips import ScanClip
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Probe, Reader, probe
from oddframe.footage.recorders.seams import COARSE_S
from oddframe.results.scan import ScannedClip

FASTEST_FPS = 60

_NOT_RECORDED, _LOST = "not recorded, or not scanned", "gone or damaged"


@dataclass(frozen=True)
class Shot:
    """A frame, at its second in one of the recorder's files."""

    clip: ScannedClip
    seconds: float
    lasts_s: float
    frame: Frame
    stand_in: ScanClip | None = None  # where the frame is from, if the file no longer has it

    @property
    def end(self) -> float:
        return self.seconds + self.lasts_s

    def seconds_after(self, earlier: "Shot") -> float:
        if self.clip.recording == earlier.clip.recording:
            return self.clip.offset + self.seconds - earlier.clip.offset - earlier.end
        return instant(self.clip, self.seconds) - instant(earlier.clip, earlier.end)

    def follows_gap(self, earlier: "Shot") -> bool:
        """Within a file the reader decides, since it knows a slow rate from a pause."""
        broken = self.frame.after_break or self.clip is not earlier.clip
        return broken and self.seconds_after(earlier) >= max(COARSE_S, 2 * earlier.lasts_s)


def instant(clip: ScannedClip, seconds: float) -> float:
    """Unix time, or without a clock the time in the recording."""
    return (clip.start.timestamp() if clip.start else clip.offset) + seconds


def why_missing(pieces: Sequence[FileSpan], before: Shot, after: Shot) -> str:
    """What the scan saw between the two has been lost; of the rest it knows nothing."""
    start, end = instant(before.clip, before.end), instant(after.clip, after.seconds)

    def within(clip: ScannedClip, first: float, last: float) -> float:
        return max(0.0, min(end, instant(clip, last)) - max(start, instant(clip, first)))

    lost_s = 0.0
    for piece in pieces:
        if seen_s := within(piece.clip, piece.start, piece.end):
            lost_s += seen_s - sum(within(piece.clip, *gap) for gap in piece.clip.coverage.gaps)
        elif not piece.end and start - COARSE_S < instant(piece.clip, 0) < end:
            return _LOST  # The scan could not read it either, so its length is unknown.
    if lost_s < min(COARSE_S, (end - start) / 2):
        return _NOT_RECORDED
    return _LOST if end - start - lost_s < COARSE_S else f"partly {_LOST}"


class Shots:
    """Reads a passage's pieces, at no more than `size`. `fps` is as given to the scan."""

    def __init__(self, passage: Passage, size: tuple[int, int], fps: float | None) -> None:
        self.problems: list[str] = []
        self._passage, self._size, self._fps = passage, size, fps

    def of(self, piece: FileSpan) -> Generator[Shot, None, None]:
        reached_s, problems = piece.start, len(self.problems)
        for shot in self._recorded(piece):
            reached_s = shot.end
            yield shot
        if len(self.problems) > problems:
            yield from self._standing_in(FileSpan(piece.clip, reached_s, piece.end))

    def rate(self) -> float:
        """The first that can be read, since a file's mean rate counts its pauses too."""
        sources = [piece.clip.source for piece in self._passage.pieces]
        for source in sources + [clip.source for clip in self._passage.scan_clips]:
            with suppress(FootageError):
                return min(probe(source, self._fps).fps, FASTEST_FPS)
        return 25

    def _recorded(self, piece: FileSpan) -> Generator[Shot, None, None]:
        clip = piece.clip
        if clip.name in self._passage.changed:
            self.problems.append(f"{clip.name} is no longer the file that was scanned.")
            return
        if not clip.path.exists():
            self.problems.append(f"{clip.name}: The file is gone, or its disk is not mounted.")
            return
        try:
            found = probe(clip.source, self._fps)
        except FootageError as error:
            self.problems.append(f"{clip.name}: {error}")
            return
        geometry = geometry_for(found, self._size)
        reader = Reader(clip.source, geometry, fps=self._fps, start_s=piece.start, end_s=piece.end)
        with closing(iter(reader)) as frames:
            for frame in frames:
                yield Shot(clip, frame.seconds, 1 / found.fps, frame)
        self.problems += [f"{clip.name}: {problem.message}" for problem in reader.coverage.problems]
        if reader.coverage.ended and reader.coverage.seconds < piece.end - 1:
            self.problems.append(f"{clip.name} is shorter than when it was scanned.")

    def _standing_in(self, piece: FileSpan) -> Generator[Shot, None, None]:
        clip, start = piece.clip, piece.start - 1e-3
        for stand_in in self._passage.scan_clips:
            if not stand_in.shows(clip, start, piece.end):
                continue
            try:
                found = probe(stand_in.source)
            except FootageError:
                self.problems.append(f"The scan's clip of event {stand_in.event.id} is damaged.")
                continue
            with closing(stand_in.frames(geometry_for(found, self._size))) as frames:
                for frame in frames:
                    seconds = frame.seconds - clip.offset
                    paused = any(first <= seconds < last for first, last in clip.coverage.gaps)
                    if start <= seconds < piece.end - 1e-3 and not paused:
                        yield Shot(clip, max(seconds, 0.0), 1 / found.fps, frame, stand_in)
                        start = seconds + 0.5 / found.fps  # Neighbours share their padding.


def geometry_for(found: Probe, size: tuple[int, int]) -> Geometry:
    """Never above the source's size: the reader's scaling is made for shrinking."""
    return Geometry(min(size[0], found.width), min(size[1], found.height), FASTEST_FPS)
