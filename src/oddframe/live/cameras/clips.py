"""Writing events' clips, one at a time, in a form that browsers play."""

import logging
import math
import queue
import shutil
import threading
from contextlib import closing, suppress
from pathlib import Path

import av

from oddframe.errors import OddframeError
from oddframe.footage.streams.decoding import StreamDecoder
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


class ClipWriter:
    def __init__(self, write_queue: WriteQueue, retention: Retention) -> None:
        self._write_queue, self._retention = write_queue, retention
        self._folder = write_queue.store.folder / "unfinished-clips"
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
            path = self._folder / f"{cut.event_id}.mp4"
            try:
                self._write(cut, path)
            except Exception as error:
                expected = isinstance(error, OSError | av.FFmpegError | OddframeError)
                log.error("Event %s has no clip: %s", cut.event_id, error, exc_info=not expected)
                with suppress(OSError):
                    path.unlink()
            del cut  # or its packets would stay until the next event

    def _write(self, cut: Cut, path: Path) -> None:
        store = self._write_queue.store
        if not make_room(store, self._retention, cut.size):
            raise OddframeError("the disk is at its floor of free space.")
        self._folder.mkdir(exist_ok=True)
        (_copy if cut.format.plays_in_browsers else _encode)(cut, path)
        self._write_queue.write(store.add_clip, cut.event_id, path, cut.packets[0].at)


def _copy(cut: Cut, path: Path) -> None:
    sound = cut.format.audio if not all(received.video for received in cut.packets) else None
    with Remuxer(path, cut.format.video, sound) as clip:
        for received in cut.packets:
            clip.write(received.packet, -cut.packets[0].seconds)


def _encode(cut: Cut, path: Path) -> None:
    """As H.264, without sound."""
    fps = cut.format.probe.fps
    geometry = cut.format.shown_at(_ENCODED_SIDE, fps / math.ceil(fps / _ENCODED_FPS - 0.05))
    decoder = StreamDecoder(cut.format.new_context(), cut.format, geometry)
    with closing(Encoder(path, (geometry.width, geometry.height), geometry.rate, crf=25)) as clip:
        for received in [*(received for received in cut.packets if received.video), None]:
            for frame in map(decoder.frame, decoder.decode(received)):
                clip.add(frame.picture, frame.seconds)
