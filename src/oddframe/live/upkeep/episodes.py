"""The frames of each event as the detector saw them, kept in case the operator marks it."""

import math
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

import av

from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.footage.streams.capture import UNFINISHED, start_of, timed_clip, timed_name
from oddframe.footage.writing.remux import Remuxer
from oddframe.learning.accept import LEAD_S
from oddframe.live.store import Mark
from oddframe.live.upkeep.lead import KEY_EVERY_S, Coded, Lead
from oddframe.model.trained import Trained

SEGMENT_S, MOST_SEGMENTS = 60.0, 10  # A long event has several files, each with its own lead.
AFTERMATH_S = 25.0  # An event that has ended goes on again if it has left something behind.
_MOST_OPEN = 3  # so that a flood of events cannot slow the camera down


@dataclass(frozen=True)
class Episode:
    """A marked event. Times are Unix seconds."""

    id: str
    mark: Mark
    start: float
    end: float
    path: Path | None  # of its first segment; None if its frames are not kept
    later: tuple[Path, ...] = ()  # its other segments

    def reader(self, model: Trained) -> Reader:
        assert self.path
        return Reader(timed_clip(self.path), model.predictors.geometry, threads=1)

    @property
    def with_margins(self) -> tuple[float, float]:
        """Whoever it was came before the alarm and left after it."""
        return self.start - LEAD_S, self.end + LEAD_S

    @property
    def span(self) -> tuple[float, float]:
        """In seconds of its file."""
        assert self.path
        began = start_of(self.path)
        return self.start - began, min(self.end - began, KEY_EVERY_S + LEAD_S + SEGMENT_S)


class Episodes:
    """`offer`, `keep` and `finish` are for one thread at a time; the rest for any."""

    def __init__(self, folder: Path, zone: tzinfo, most_bytes: float) -> None:
        self._folder, self._zone, self._most_bytes = folder, zone, most_bytes
        for path in folder.glob(f"*/*{UNFINISHED}"):
            _discard(path)
        self._lead: Lead | None = None
        self._open: dict[str, _Writing] = {}

    def paths(self, event_id: str) -> list[Path]:
        """Its finished segments, in order."""
        return sorted((self._folder / event_id).glob("[0-9]*.mp4"), key=start_of)

    def is_open(self, event_id: str) -> bool:
        return event_id in self._open

    def offer(self, frame: Frame, at: float, rate: float) -> bool:
        """Whether an event's file was finished."""
        lead, size = self._lead, (frame.picture.shape[1], frame.picture.shape[0])
        if afresh := lead is None or lead.size != size or at < lead.latest.at - 1:
            lead = Lead(size, rate, at)
        assert lead
        lead.add(frame.picture, at)
        self._lead, finished = lead, False
        for event_id, writing in list(self._open.items()):
            if afresh or at > min(writing.full_at, writing.until):
                self._write(event_id, [], last=True)
                finished = True
                if writing.until == math.inf:
                    self.keep(event_id, None)
            else:
                self._write(event_id, [lead.latest])
        return finished

    def keep(self, event_id: str, end: float | None) -> None:
        """`end` is None while the event goes on, be it for the first time or after an end."""
        wanted = event_id not in self._open and len(self.paths(event_id)) < MOST_SEGMENTS
        if wanted and self._lead:
            self.finish(list(self._open)[: 1 - _MOST_OPEN])
            frames = self._lead.frames
            path = self._folder / event_id / timed_name(frames[0].at, self._zone)
            self._open[event_id] = _Writing(path, self._lead)
            self._write(event_id, frames)
        if event_id in self._open:
            self._open[event_id].until = math.inf if end is None else end + AFTERMATH_S

    def finish(self, event_ids: Collection[str] | None = None) -> None:
        """Now, with the frames that there are. None stands for all."""
        for event_id in list(self._open):
            if event_ids is None or event_id in event_ids:
                self._write(event_id, [], last=True)

    def prune(self, marked: Collection[str], since: float) -> None:
        """Events that nobody marked share a limit, and go when the store's own do at the latest."""
        size = 0
        for folder in sorted(self._folder.glob("*"), reverse=True):
            if folder.name not in marked and (paths := self.paths(folder.name)):
                expired = size > self._most_bytes or start_of(paths[0]) < since
                if expired and not self.is_open(folder.name):
                    shutil.rmtree(folder, ignore_errors=True)
                else:
                    size += sum(path.stat().st_size for path in paths)

    def _write(self, event_id: str, frames: list[Coded], last: bool = False) -> None:
        writing = self._open[event_id]
        try:
            writing.write(frames)
            if last:
                writing.finish()
                del self._open[event_id]
        except (OSError, av.FFmpegError):
            del self._open[event_id]
            _discard(writing.path.with_suffix(UNFINISHED))
            raise


def _discard(unfinished: Path) -> None:
    with suppress(OSError):
        unfinished.unlink(missing_ok=True)
        unfinished.parent.rmdir()  # unless it has earlier segments


class _Writing:
    def __init__(self, path: Path, lead: Lead) -> None:
        self.path, self.until, self.full_at = path, math.inf, lead.latest.at + SEGMENT_S
        self._offset_s = lead.began - lead.frames[0].at
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = Remuxer(path.with_suffix(UNFINISHED), lead.video.stream)

    def write(self, frames: list[Coded]) -> None:
        for coded in frames:
            self._file.write(coded.packet, self._offset_s)

    def finish(self) -> None:
        self._file.close()
        self.path.with_suffix(UNFINISHED).replace(self.path)
