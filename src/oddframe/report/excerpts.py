"""Playable clips of events, with their boxes drawn in, cut in one pass over each recording."""

import base64
import math
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.footage.coverage import Coverage
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.progress import Progress
from oddframe.report.pictures import display_size, resized, write_jpeg
from oddframe.report.reel import Highlight
from oddframe.report.video import Encoder
from oddframe.results.scan import Scan, ScannedClip

Span = tuple[float, float]

PADDING_S = 2.0
_LONGEST_S = 30.0
_OPENING_S = 10.0  # of an event too long to show whole; the rest of the time goes to its peak
_FASTEST_FPS = 15
_BOX_COLOUR = (255, 226, 40)  # bright, since H.264 blurs a thin line of mere colour


@dataclass(frozen=True)
class Cut:
    """An event and what its clip shows, in the seconds of its recording."""

    start: float
    peak: float
    end: float
    parts: list[Span]  # played one after the other
    shortened: bool

    @classmethod
    def of(cls, scan: Scan, event: Event) -> "Cut":
        start = scan.clip(event.clip).offset + event.start
        peak = scan.clip(event.peak_clip).offset + event.peak_seconds
        end = scan.clip(event.last_clip).offset + event.end
        whole = max(0.0, start - PADDING_S), end + PADDING_S
        parts = _shortened(whole, peak)
        return cls(start, peak, end, parts, parts != [whole])


@dataclass(frozen=True)
class Files:
    video: Path
    poster: Path
    highlight: Path  # its part in the video of all events
    script: Path  # the video again, since a page that is opened from disk may read only scripts

    @classmethod
    def of(cls, folder: Path, name: str) -> "Files":
        video = folder / f"event-{name}.mp4"
        part = folder / "parts" / video.name
        return cls(video, video.with_suffix(".jpg"), part, part.with_suffix(".js"))


def write_excerpts(
    scan: Scan, events: list[Event], folder: Path, fps: float | None, progress: Progress
) -> set[str]:
    """For events of one recording. Returns the ids of those whose footage cannot all be read now.

    One of which nothing can be read gets no files.
    """
    clips = [scan.clip(name) for name in dict.fromkeys(event.peak_clip for event in events)]
    rate = max(playing_rate(clip.readings) for clip in clips)
    by_id = {event.id: _Cutter(scan, event, rate, folder) for event in events}
    waiting = [*by_id.values()]

    def finish(cutters: list[_Cutter]) -> None:
        for cutter in cutters:
            waiting.remove(cutter)
            cutter.finish()
            progress.advance(1)

    spans = [part for cutter in waiting for part in cutter.cut.parts]
    recording = scan.recording_of(clips[0].name)
    reader = RecordingReader(recording, playing_geometry(clips[0].coverage, rate), fps=fps)
    try:
        with closing(reader.placed(spans)) as frames:
            for position, _, frame in frames:
                finish([cutter for cutter in waiting if cutter.cut.parts[-1][1] <= frame.seconds])
                for cutter in waiting:
                    cutter.offer(recording.parts[position].clip.name, frame)
    finally:
        finish(waiting.copy())
    troubled = [recording.parts[p] for p, read in reader.coverages.items() if read.problems]
    lost = [part for part in troubled if _was_sound(scan.clip(part.clip.name))]
    return {
        name
        for name, cutter in by_id.items()
        if not cutter.reached_event
        or any(start < p.end and p.begin < end for p in lost for start, end in cutter.cut.parts)
    }


def _was_sound(clip: ScannedClip) -> bool:
    return not clip.gone and not clip.coverage.problems


class _Cutter:
    """Picks one event's frames out of those that pass. Padding makes neighbours share some."""

    def __init__(self, scan: Scan, event: Event, rate: float, folder: Path) -> None:
        self.cut = Cut.of(scan, event)
        self._scan, self._rate = scan, rate
        self._files = Files.of(folder, event.id)
        self._size = display_size(scan.clip(event.peak_clip).coverage)
        self._boxes: defaultdict[tuple[str, int], list[Box]] = defaultdict(list)
        for box in event.boxes:
            self._boxes[box.clip or event.clip, box.frame].append(box)
        self._analysed: tuple[str, Array] | None = None  # the frames of the latest clip
        self._held: list[Box] = []
        self._encoder: Encoder | None = None
        self._highlight = Highlight(self._files.highlight, event, self.cut.start, self.cut.peak)
        self._first_s = 0.0
        self._poster: Picture | None = None
        self._poster_rank = (True, math.inf)
        self.reached_event = False

    def offer(self, clip: str, frame: Frame) -> None:
        played_s = 0.0
        for start, end in self.cut.parts:
            if start <= frame.seconds < end:
                self._add(clip, frame, played_s + frame.seconds - start)
            played_s += end - start

    def finish(self) -> None:
        if self._encoder is None or self._poster is None:
            return
        self._encoder.close()
        self._highlight.close(self._poster)
        if self.reached_event:
            write_jpeg(self._files.poster, self._poster)
            encoded = base64.b64encode(self._files.video.read_bytes())
            self._files.script.write_bytes(b'document.currentScript.clip = "%s";\n' % encoded)
        else:  # Only its padding is left.
            self._files.video.unlink()
            self._files.highlight.unlink()

    def _add(self, clip: str, frame: Frame, seconds: float) -> None:
        picture, boxes = resized(frame.picture, self._size), self._boxes_at(clip, frame.index)
        for box in boxes:
            draw_box(picture, box, self._scan.clip(clip).coverage)
        if self._encoder is None:
            self._encoder = Encoder(self._files.video, self._size, self._rate, crf=25)
            self._first_s = seconds
        self._encoder.add(picture, seconds - self._first_s)
        self._highlight.offer(picture, frame.seconds)
        self.reached_event |= (
            self.cut.start - 1e-3 <= frame.seconds <= self.cut.end + 1 / self._rate
        )
        rank = (not boxes, abs(frame.seconds - self.cut.peak))
        if rank < self._poster_rank:
            self._poster, self._poster_rank = picture, rank

    def _boxes_at(self, clip: str, index: int) -> list[Box]:
        """They hold until the next analysed frame, across a seam too."""
        if self._analysed is None or self._analysed[0] != clip:
            self._analysed = clip, self._scan.clip(clip).readings.frames
        analysed = self._analysed[1]
        if (row := analysed.searchsorted(index, side="right") - 1) >= 0:
            self._held = self._boxes.get((clip, int(analysed[row])), [])
        return self._held


def _shortened(whole: Span, peak_s: float) -> list[Span]:
    start, end = whole
    if end - start <= _LONGEST_S:
        return [whole]
    around_s = _LONGEST_S - _OPENING_S
    resume = min(peak_s - around_s / 2, end - around_s)
    if resume <= start + _OPENING_S:
        return [(start, start + _LONGEST_S)]
    return [(start, start + _OPENING_S), (resume, resume + around_s)]


def playing_rate(readings: Readings) -> float:
    """A whole fraction of the source's rate, so that motion stays even.

    The source's mean rate would not do: pauses and dark hours drag it down.
    """
    frame_s = np.diff(readings.seconds) / np.diff(readings.frames)
    frame_s = frame_s[frame_s > 0]
    fps = 1 / float(np.quantile(frame_s, 0.25)) if len(frame_s) else _FASTEST_FPS
    return fps / max(1, math.ceil(fps / _FASTEST_FPS - 0.05))


def playing_geometry(coverage: Coverage, rate: float) -> Geometry:
    """Never above the source's size: the reader's scaling is made for shrinking."""
    width, height = display_size(coverage)
    return Geometry(min(width, coverage.width), min(height, coverage.height), rate)


def draw_box(picture: Picture, box: Box, coverage: Coverage) -> None:
    """With a dark edge, so that it shows on any ground."""
    height, width = picture.shape[:2]
    across, down = width / coverage.width, height / coverage.height
    first = round(box.x * across), round(box.y * down)
    last = round((box.x + box.width) * across) - 1, round((box.y + box.height) * down) - 1
    cv2.rectangle(picture, first, last, (30, 10, 10), 3)
    cv2.rectangle(picture, first, last, _BOX_COLOUR, 2)
