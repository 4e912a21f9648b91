"""One short video of all the events: a few captioned seconds around each one's peak.

Each event's part is encoded once and then only copied, so a later scan adds to it cheaply.
"""

import unicodedata
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import av
import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.detection.findings import Event
from oddframe.footage.writing.remux import Remuxer
from oddframe.report import wording
from oddframe.report.video import Encoder

# The same for every camera, since parts can only be joined if they are coded alike.
SIZE = (640, 408)
_CAPTION_HEIGHT = 48
_FPS = 15
_BEFORE_PEAK_S, _SHORTEST_S, _LONGEST_S = 2.0, 3.0, 6.0
_AIMED_AT_S = 120.0


class Highlight:
    """An event's part. Seconds are those of its recording."""

    def __init__(self, path: Path, event: Event, start_s: float, peak_s: float) -> None:
        self._path, self._event = path, event
        self._from_s = max(start_s - 1, peak_s - _BEFORE_PEAK_S)
        self._open: tuple[Encoder, Picture, float] | None = None

    def offer(self, picture: Picture, seconds: float) -> None:
        if 0 <= seconds - self._from_s < _LONGEST_S:
            self._add(picture, seconds)

    def close(self, otherwise: Picture) -> None:
        if self._open is None:
            for seconds in range(2):
                self._add(otherwise, seconds)
        if self._open:
            self._open[0].close()
        self._open = None

    def _add(self, picture: Picture, seconds: float) -> None:
        if self._open is None:
            self._path.parent.mkdir(exist_ok=True)
            self._open = Encoder(self._path, SIZE, _FPS, crf=27), _captioned(self._event), seconds
        encoder, canvas, first_s = self._open
        room = SIZE[0], SIZE[1] - _CAPTION_HEIGHT
        scale = min(room[0] / picture.shape[1], room[1] / picture.shape[0])
        width, height = (max(1, round(side * scale)) for side in picture.shape[1::-1])
        left, top = (room[0] - width) // 2, (room[1] - height) // 2
        canvas[top : top + height, left : left + width] = cv2.resize(picture, (width, height))
        encoder.add(canvas, seconds - first_s)


def write_reel(path: Path, highlights: Sequence[Path]) -> float:
    """Returns its seconds. The more events there are, the less of each is shown."""
    each_s = min(max(_AIMED_AT_S / len(highlights), _SHORTEST_S), _LONGEST_S)
    played_s = 0.0
    with ExitStack() as stack:
        first = stack.enter_context(av.open(f"file:{highlights[0]}", format="mp4"))
        reel = stack.enter_context(Remuxer(path, first.streams.video[0]))
        for highlight in highlights:
            latest_s = 0.0
            with av.open(f"file:{highlight}", format="mp4") as part:
                for packet in part.demux(video=0):
                    if packet.pts is None or not packet.time_base:
                        continue
                    if (seconds := float(packet.pts * packet.time_base)) >= each_s:
                        break
                    reel.write(packet, played_s)
                    latest_s = seconds
            played_s += latest_s + 1 / _FPS
    return played_s


def _captioned(event: Event) -> Picture:
    canvas = np.zeros((SIZE[1], SIZE[0], 3), np.uint8)
    if event.start_time:
        when = f"{wording.clock(event.start_time)}   {event.camera}"
    else:
        when = f"{wording.timecode(event.start)}   {event.clip[-40:]}"
    what = f"{event.reason[:1].upper()}{event.reason[1:]}, for {wording.duration(event.seconds)}"
    for line, (text, shade) in enumerate([(when, 255), (what, 190)]):
        place = 10, SIZE[1] - _CAPTION_HEIGHT + 20 * (line + 1)
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(canvas, _in_ascii(text), place, font, 0.55, (shade,) * 3, 1, cv2.LINE_AA)
    return canvas


def _in_ascii(text: str) -> str:
    """OpenCV's font has nothing else."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else "?" for c in letters)
