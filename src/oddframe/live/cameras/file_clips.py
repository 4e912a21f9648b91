"""Events' pictures and clips, made from a recorder's files, which are only ever read."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader, probe
from oddframe.footage.recorders.arrivals import start_of
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.footage.streams.decoding import shown_at
from oddframe.live.cameras.camera import PICTURE_SIDE
from oddframe.live.cameras.clips import encoded_geometry
from oddframe.live.cameras.recorder import LONGEST_CLIP_S, PADDING_S
from oddframe.report.video import Encoder

_EVERY_FRAME = 1000.0  # a rate
_BYTES_A_SECOND = 250_000  # at most, as a rule


def sharp_picture(clip: Clip, frame: Frame) -> Picture:
    """This frame of the file at the camera's own size, or as it is if the file has gone."""
    if max(frame.source_size or (0,)) > max(frame.picture.shape):
        with suppress(FootageError):
            geometry = shown_at(probe(clip), PICTURE_SIDE, _EVERY_FRAME)
            reader = Reader(clip, geometry, start_s=frame.seconds, threads=1)
            with closing(iter(reader)) as frames:
                return next(frames, frame).picture
    return frame.picture


@dataclass(frozen=True)
class FileCut:
    """An event's clip, in the seconds of its recording."""

    event_id: str
    recording: Recording
    start_s: float
    end_s: float

    @property
    def size(self) -> int:
        return round(_BYTES_A_SECOND * (self.end_s - self.start_s))

    def write(self, path: Path) -> float:
        """As H.264 without sound. Gives the Unix time of its first frame."""
        parts = self.recording.parts
        begins_in = parts[self.recording.position(self.start_s + PADDING_S)]
        geometry = encoded_geometry(probe(begins_in.clip))
        reader, first = RecordingReader(self.recording, geometry, threads=1), None
        size = geometry.width, geometry.height
        with closing(Encoder(path, size, geometry.rate, crf=25)) as clip:
            for placed in reader.placed([(self.start_s, self.end_s)]):
                first = first or placed
                clip.add(placed.frame.picture, placed.frame.seconds - first.frame.seconds)
        if first is None:
            raise FootageError("its files can no longer be read.")
        return start_of(parts[first.position].clip) + first.seconds


class FileClips:
    """What a Recorder is to a stream. It is given the latest `parts` of one recording."""

    def __init__(self, write: Callable[[FileCut], None]) -> None:
        self.parts: list[Part] = []
        self._write = write
        self._starts: dict[str, tuple[float, float]] = {}  # in Unix time and the recording's
        self._waiting: dict[str, float] = {}  # where each clip is to end
        self._written: dict[str, float] = {}  # and where it does
        self._shown_s = -math.inf

    def begin(self, event_id: str, start: float) -> bool:
        moment = datetime.fromtimestamp(start, UTC)
        self._starts[event_id] = start, Recording(tuple(self.parts)).seconds_at(moment)
        self.end(event_id, math.inf)
        return True

    def end(self, event_id: str, end: float) -> None:
        """With `math.inf`, an event that had ended goes on."""
        if event_id in self._starts:
            start, start_s = self._starts[event_id]
            self._waiting[event_id] = start_s + min(end - start + PADDING_S, LONGEST_CLIP_S)

    def write_due(self, seconds: float) -> None:
        """After each frame. `math.inf` writes them all, as far as there is footage."""
        self._shown_s = seconds if seconds < math.inf else self._shown_s
        for event_id in [name for name, end_s in self._waiting.items() if end_s <= seconds]:
            start_s = self._starts[event_id][1] - PADDING_S
            end_s = min(self._waiting[event_id], self._shown_s + 1e-3)
            if end_s == self._waiting[event_id]:
                del self._waiting[event_id]
            if end_s > self._written.get(event_id, start_s + PADDING_S) + 1e-2:
                self._written[event_id] = end_s
                self._write(FileCut(event_id, Recording(tuple(self.parts)), start_s, end_s))
        for event_id, (_, start_s) in [*self._starts.items()]:
            if event_id not in self._waiting and start_s + 2 * LONGEST_CLIP_S < self._shown_s:
                del self._starts[event_id]
                self._written.pop(event_id, None)
