"""One recording of a recorder's camera, shown to a watcher file by file, as a scan reads it."""

import math
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.clock import DAY_S
from oddframe.footage.coverage import Coverage
from oddframe.footage.frame import Frame
from oddframe.footage.listing import suffix_of
from oddframe.footage.reader import Reader, Skimming
from oddframe.footage.recorders.arrivals import start_of
from oddframe.footage.recorders.recordings import Part, join
from oddframe.footage.recorders.seams import COARSE_S, length_of
from oddframe.live.cameras.file_clips import FileClips, sharp_picture
from oddframe.live.cameras.rereading import LONGEST_OPEN_S, SETTLING_S, Rereader
from oddframe.live.store.ledger import Bookmark
from oddframe.model.trained import Trained

HELD_BACK_S = 2.0  # of a file that may be growing, whose last frames may not be whole yet
# A plain MP4 file cannot be read until it is finished. Its events may be so much older for it.
LONGEST_FILE_S = 3700.0
_WHOLE_BOXES = {".mp4", ".m4s", ".m4v", ".mov"}  # If one of these breaks off in a frame, it shows.
_REREADING_SHARE = 0.5  # of the time at most, as a file is always gone through from its start


def warm_up_s(model: Trained) -> float:
    """Before a bookmark's `since`. Files can overlap by the clock, which the margin is for."""
    return model.predictors.lead_in_s + 1.5 * SETTLING_S


class Playback:
    """`shown` is called after each frame, with its Unix time. It may raise to stop the reading."""

    def __init__(
        self,
        clip: Clip,
        bookmark: Bookmark,
        model: Trained,
        watcher: Rereader,
        clips: FileClips,
        shown: Callable[[Frame, float], None],
    ) -> None:
        self.since, self.watcher = bookmark.since, watcher
        self.coverage = Coverage()  # of the latest file
        self.state: str | None = None  # that the latest file had when it was read
        self.read_again_at = -math.inf  # by `time.monotonic`
        self.finished = False
        self._geometry, self._warm_up_s = model.predictors.geometry, warm_up_s(model)
        self._skimming = Skimming(model.predictors.view.watched)
        self._clips, self._shown, self._bookmark = clips, shown, bookmark
        self._parts = clips.parts = [Part(clip, 0.0, bookmark.offset)]
        self._next_s = bookmark.seconds  # in the latest file
        self._held: deque[Frame] = deque()
        self._latest: Frame | None = None  # that was shown, if the next frame may follow on from it
        self._ended = -math.inf
        self._frames = 0  # of the files before the latest

    @property
    def clip(self) -> Clip:
        """The latest file. It can get another name when the recorder has finished it."""
        return self._parts[-1].clip

    @clip.setter
    def clip(self, clip: Clip) -> None:
        if clip.path != self.clip.path:
            self._parts[-1] = replace(self._parts[-1], clip=clip)

    @property
    def reached(self) -> float:
        """Up to when the latest file has been shown."""
        return start_of(self.clip) + (self._next_s if self._held else self._parts[-1].length)

    @property
    def sound_state(self) -> str:
        """`state`, unless the latest file is worth another try as it is."""
        failed = not self.coverage.ended or any(each.passing for each in self.coverage.problems)
        return "" if failed else self.state or ""

    @property
    def is_whole(self) -> bool:
        """Whether the last frames that were read are surely not torn."""
        return suffix_of(self.clip.path.name) in _WHOLE_BOXES and not self.coverage.problems

    @property
    def longest_file_s(self) -> float:
        return max(part.length for part in self._parts[-10:])

    def go_on_with(self, clip: Clip, following: Clip | None) -> bool:
        """False if it begins another recording. The `following` file can show its times wrong."""
        self.release()
        before = self._parts[-1]
        files = [before.clip, clip, *filter(None, [following])]
        parts = join(files, known={before.clip.name: before})[0].parts
        if (part := next((part for part in parts if part.clip.name == clip.name), None)) is None:
            return False
        if part.jumps or self.coverage.problems:
            self._latest = None
        self._frames += self.coverage.frames
        self._parts.append(replace(part, length=0.0))
        self._next_s, self.coverage = part.repeated, Coverage()
        self.state, self.read_again_at = None, -math.inf
        del self._parts[: self._place(start_of(clip) - 2 * LONGEST_OPEN_S - self._warm_up_s)]
        return True

    def read(self, state: str, wanted: Callable[[float], bool] = lambda _: True) -> None:
        """What is new in the latest file, but for the last frames, which wait for `release`.

        It stops early at a Unix time that is not `wanted`.
        """
        part, began = self._parts[-1], time.monotonic()
        reader = Reader(
            part.clip, self._geometry, threads=1, offset_s=part.offset, skimming=self._skimming
        )
        self._held.clear()
        opening_s, self._ended = 0.0, self._end_if_unseen()
        with closing(reader.spans([(self._next_s, math.inf)])) as frames:
            for count, frame in enumerate(frames):
                if not count:
                    opening_s = time.monotonic() - began
                    frame = replace(frame, after_break=not self._follows(frame, reader.coverage))
                if not wanted(start_of(part.clip) + frame.seconds):
                    break
                self._held.append(frame)
                while self._held[0].seconds < frame.seconds - HELD_BACK_S:
                    self._show(self._held.popleft())
        self.state, self.coverage = state, reader.coverage
        self._parts[-1] = replace(part, length=max(reader.coverage.seconds, self._next_s))
        self.read_again_at = time.monotonic() + max(HELD_BACK_S, opening_s / _REREADING_SHARE)

    def release(self) -> None:
        while self._held:
            self._show(self._held.popleft())

    def rest(self) -> None:
        """While no footage comes: ends what is going on, which may yet resume."""
        self.watcher.abandon()
        self._clips.write_due(math.inf)

    def finish(self) -> None:
        if not self.finished:
            self.release()
            self.finished = True
            self.watcher.pause()
            self._clips.write_due(math.inf)

    def bookmark(self, at: float) -> Bookmark:
        """For when the frame of this time has been shown."""
        since = self.watcher.settled_until(at)
        if since > self._bookmark.since:
            part = self._parts[self._place(since - self._warm_up_s)]
            start = start_of(part.clip)
            seconds = max(part.repeated, since - self._warm_up_s - start)
            self._bookmark = Bookmark(since, start, seconds, part.offset)
        return self._bookmark

    def _end_if_unseen(self) -> float:
        """When the latest file ended, if none of it could be read before. It matters if recent."""
        start = start_of(self.clip)
        if not (self.coverage.frames or time.time() - start > DAY_S):
            with suppress(FootageError):
                return start + length_of(self.clip, None, None)
        return -math.inf

    def _place(self, at: float) -> int:
        return max(0, bisect_right(self._parts, at, key=lambda part: start_of(part.clip)) - 1)

    def _follows(self, frame: Frame, coverage: Coverage) -> bool:
        if (latest := self._latest) is None or coverage.problems:
            return False
        step_s = self._parts[-1].offset + frame.seconds - latest.seconds
        usual_s = max(1 / self._geometry.rate, 1 / (self.coverage.fps or self._geometry.rate))
        return frame.source_size == latest.source_size and step_s < COARSE_S + 2 * usual_s

    def _show(self, own: Frame) -> None:
        part = self._parts[-1]
        at, seconds = start_of(part.clip) + own.seconds, round(part.offset + own.seconds, 6)
        self._latest = frame = replace(own, index=self._frames + own.index, seconds=seconds)
        self._next_s = own.seconds + 1e-4
        self.watcher.at_hand = min(self._ended, at + LONGEST_FILE_S)
        self.watcher.push(frame, at, cache(partial(sharp_picture, part.clip, own)))
        self._clips.write_due(seconds)
        self._shown(own, at)
