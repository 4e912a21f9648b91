"""Playable clips of events, with their boxes drawn in, cut in one pass over each source."""

import math
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import Readings
from oddframe.footage.clips import Clip
from oddframe.footage.coverage import Coverage
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader
from oddframe.progress import Progress
from oddframe.report.pictures import display_size, resized, write_jpeg
from oddframe.report.video import Encoder
from oddframe.results.scan import ScannedClip

Span = tuple[float, float]

_PADDING_S = 2.0
_LONGEST_S = 30.0
_OPENING_S = 10.0  # of an event too long to show whole; the rest of the time goes to its peak
_FASTEST_FPS = 15
_BOX_COLOUR = (255, 226, 40)  # bright, since H.264 blurs a thin line of mere colour


@dataclass(frozen=True)
class Excerpt:
    video: Path
    poster: Path
    parts: list[Span]  # seconds of the source, played one after the other
    shortened: bool


def write_excerpts(
    clip: ScannedClip, events: list[Event], folder: Path, fps: float | None, progress: Progress
) -> dict[int, Excerpt]:
    """By event number. An event is left out if its footage can no longer be read."""
    rate = _playing_rate(clip.readings)
    waiting = [_Cutter(clip, event, rate, folder) for event in events]
    excerpts = {}

    def finish(cutters: list[_Cutter]) -> None:
        for cutter in cutters:
            waiting.remove(cutter)
            if excerpt := cutter.finish():
                excerpts[cutter.event.number] = excerpt
            progress.advance(1)

    spans = [part for cutter in waiting for part in cutter.parts]
    reader = Reader(Clip(clip.name, clip.path), _geometry(clip.coverage, rate), fps=fps)
    try:
        with closing(reader.spans(spans)) as frames:
            for frame in frames:
                finish([cutter for cutter in waiting if cutter.parts[-1][1] <= frame.seconds])
                for cutter in waiting:
                    cutter.offer(frame)
    finally:
        finish(waiting.copy())
    return excerpts


class _Cutter:
    """Picks one event's frames out of those that pass. Padding makes neighbours share some."""

    def __init__(self, clip: ScannedClip, event: Event, rate: float, folder: Path) -> None:
        self.event = event
        self._whole = (max(0.0, event.start - _PADDING_S), event.end + _PADDING_S)
        self.parts = _shortened(self._whole, event.peak_seconds)
        self._clip, self._rate = clip, rate
        self._video = folder / f"event-{event.number}.mp4"
        self._size = display_size(clip.coverage)
        self._boxes: defaultdict[int, list[Box]] = defaultdict(list)
        for box in event.boxes:
            self._boxes[box.frame].append(box)
        self._encoder: Encoder | None = None
        self._first_s = 0.0
        self._poster: Picture | None = None
        self._poster_rank = (True, math.inf)
        self._reached_event = False

    def offer(self, frame: Frame) -> None:
        played_s = 0.0
        for start, end in self.parts:
            if start <= frame.seconds < end:
                self._add(frame, played_s + frame.seconds - start)
            played_s += end - start

    def finish(self) -> Excerpt | None:
        if self._encoder is None or self._poster is None:
            return None
        self._encoder.close()
        if not self._reached_event:  # the file now ends in the padding
            self._video.unlink()
            return None
        poster = write_jpeg(self._video.with_suffix(".jpg"), self._poster)
        return Excerpt(self._video, poster, self.parts, self.parts != [self._whole])

    def _add(self, frame: Frame, seconds: float) -> None:
        picture, boxes = resized(frame.picture, self._size), self._boxes_at(frame.index)
        for box in boxes:
            _draw(picture, box, self._clip.coverage)
        if self._encoder is None:
            self._encoder = Encoder(self._video, self._size, self._rate, crf=25)
            self._first_s = seconds
        self._encoder.add(picture, seconds - self._first_s)
        self._reached_event |= frame.index >= self.event.first_frame
        rank = (not boxes, abs(frame.seconds - self.event.peak_seconds))
        if rank < self._poster_rank:
            self._poster, self._poster_rank = picture, rank

    def _boxes_at(self, index: int) -> list[Box]:
        analysed = self._clip.readings.frames
        row = analysed.searchsorted(index, side="right") - 1
        return self._boxes.get(int(analysed[row]), []) if row >= 0 else []


def _shortened(whole: Span, peak_s: float) -> list[Span]:
    start, end = whole
    if end - start <= _LONGEST_S:
        return [whole]
    around_s = _LONGEST_S - _OPENING_S
    resume = min(peak_s - around_s / 2, end - around_s)
    if resume <= start + _OPENING_S:
        return [(start, start + _LONGEST_S)]
    return [(start, start + _OPENING_S), (resume, resume + around_s)]


def _playing_rate(readings: Readings) -> float:
    """A whole fraction of the source's rate, so that motion stays even.

    The source's mean rate would not do: pauses and dark hours drag it down.
    """
    frame_s = np.diff(readings.seconds) / np.diff(readings.frames)
    frame_s = frame_s[frame_s > 0]
    fps = 1 / float(np.quantile(frame_s, 0.25)) if len(frame_s) else _FASTEST_FPS
    return fps / max(1, math.ceil(fps / _FASTEST_FPS - 0.05))


def _geometry(coverage: Coverage, rate: float) -> Geometry:
    """Never above the source's size: the reader's scaling is made for shrinking."""
    width, height = display_size(coverage)
    return Geometry(min(width, coverage.width), min(height, coverage.height), rate)


def _draw(picture: Picture, box: Box, coverage: Coverage) -> None:
    """With a dark edge, so that it shows on any ground."""
    height, width = picture.shape[:2]
    across, down = width / coverage.width, height / coverage.height
    first = round(box.x * across), round(box.y * down)
    last = round((box.x + box.width) * across) - 1, round((box.y + box.height) * down) - 1
    cv2.rectangle(picture, first, last, (30, 10, 10), 3)
    cv2.rectangle(picture, first, last, _BOX_COLOUR, 2)
