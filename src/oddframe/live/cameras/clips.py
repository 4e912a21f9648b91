"""Writing events' clips, one at a time, in a form that browsers play."""

import itertools
import logging
import math
import queue
import shutil
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol

import av

from oddframe.errors import OddframeError
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Probe
from oddframe.footage.streams.decoding import StreamDecoder, shown_at
from oddframe.footage.writing.remux import Remuxer
from oddframe.live.cameras.recorder import Cut
from oddframe.live.config import Retention
from oddframe.live.store.retention import make_room
from oddframe.live.store.write_queue import WriteQueue
from oddframe.report.video import Encoder

MOST_WAITING_BYTES = 512 * 2**20
STOP_WITHIN_S = 20.0
_ENCODED_SIDE, _ENCODED_FPS = 1280, 15

log = logging.getLogger(__name__)


class Excerpt(Protocol):
    """A clip that is made from files."""

    @property
    def event_id(self) -> str: ...

    @property
    def size(self) -> int: ...

    def write(self, path: Path) -> float:
        """Gives the Unix time of its first frame."""


class ClipWriter:
    def __init__(self, write_queue: WriteQueue, retention: Retention) -> None:
        self._write_queue, self._retention = write_queue, retention
        self._folder = write_queue.store.folder / "unfinished-clips"
        self._numbers = itertools.count()
        self._waiting: queue.Queue[Cut | None] = queue.Queue()
        self._thread = threading.Thread(target=self._work, name="clips", daemon=True)

    def start(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._thread.start()

    def stop(self) -> None:
        self._waiting.put(None)
        self._thread.join(STOP_WITHIN_S)

    def add(self, cut: Cut) -> None:
        if sum(other.size for other in self._waiting.queue.copy() if other) > MOST_WAITING_BYTES:
            log.warning("Event %s has no clip, as too many wait to be written.", cut.event_id)
        else:
            self._waiting.put(cut)

    def _work(self) -> None:
        while cut := self._waiting.get():
            self.write(cut)
            del cut  # or its packets would stay until the next event

    def write(self, cut: Cut | Excerpt) -> None:
        """In the caller's thread."""
        # An event's earlier clip may still wait to be moved into the store.
        path = self._folder / f"{cut.event_id}-{next(self._numbers)}.mp4"
        try:
            self._write(cut, path)
        except Exception as error:
            expected = isinstance(error, OSError | av.FFmpegError | OddframeError)
            log.error("Event %s has no clip: %s", cut.event_id, error, exc_info=not expected)
            with suppress(OSError):
                path.unlink()

    def _write(self, cut: Cut | Excerpt, path: Path) -> None:
        store = self._write_queue.store
        if not make_room(store, self._retention, cut.size):
            raise OddframeError("the disk is at its floor of free space.")
        self._folder.mkdir(exist_ok=True)
        if isinstance(cut, Cut):
            (_copy if cut.format.plays_in_browsers else _encode)(cut, path)
            start = cut.packets[0].at
        else:
            start = cut.write(path)
        self._write_queue.write(store.add_clip, cut.event_id, path, start)


def encoded_geometry(source: Probe) -> Geometry:
    return shown_at(source, _ENCODED_SIDE, source.fps / math.ceil(source.fps / _ENCODED_FPS - 0.05))


def _copy(cut: Cut, path: Path) -> None:
    sound = cut.format.audio if not all(received.video for received in cut.packets) else None
    with Remuxer(path, cut.format.video, sound) as clip:
        for received in cut.packets:
            clip.write(received.packet, -cut.packets[0].seconds)


def _encode(cut: Cut, path: Path) -> None:
    """As H.264, without sound."""
    geometry = encoded_geometry(cut.format.probe)
    decoder = StreamDecoder(cut.format.new_context(), cut.format, geometry)
    with closing(Encoder(path, (geometry.width, geometry.height), geometry.rate, crf=25)) as clip:
        for received in [*(received for received in cut.packets if received.video), None]:
            for frame in map(decoder.frame, decoder.decode(received)):
                clip.add(frame.picture, frame.seconds)
