"""The files of one camera of a recorder, and which of them are still to be judged."""

import math
import threading
import time
from bisect import bisect_left, bisect_right
from contextlib import suppress

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.clock import DAY_S
from oddframe.footage.recorders.arrivals import WEEK_S, Rest, start_of
from oddframe.footage.recorders.seams import length_of
from oddframe.live.store.ledger import Ledger
from oddframe.live.store.write_queue import WriteQueue

AT_REST_S = 2.0  # without a change, for a file that has a successor to count as finished
TRY_AGAIN_S = 600.0  # with a file that could not be read
_KEPT_S = 2 * WEEK_S  # before the newest file


class Inventory:
    """Files go by their start. `listed` is for the folder's thread, the rest for the camera's."""

    def __init__(self, write_queue: WriteQueue, camera: str) -> None:
        self._write_queue = write_queue
        self.ledger = Ledger(write_queue.store, camera)
        self.floor, self.runs = self.ledger.floor(), self.ledger.runs()
        self.files: list[Clip] = []
        self.listings = 0
        self.rest = Rest()
        self._listed: list[tuple[float, list[Clip]]] = []  # and not yet taken into `files`
        self._doubtful: dict[float, Clip] = {}  # They came late, or may have grown since.
        self._tried: dict[tuple[float, str], float] = {}  # when, for a start and a state
        self._lock = threading.Lock()

    def listed(self, since: float, files: list[Clip]) -> None:
        """These are all that it has from `since` on."""
        with self._lock:
            self._listed = [*(each for each in self._listed if each[0] < since), (since, files)]
            self.listings += 1

    def update(self, reading: float, needed_from: float) -> None:
        """`reading` is the file that the camera has got to."""
        with self._lock:
            listed, self._listed = self._listed, []
        for since, files in listed:
            since = min([since, *map(start_of, files[:1])])
            self.files[bisect_left(self.files, since, key=start_of) :] = files
            oldest = min(needed_from, start_of(self.files[-1]) - _KEPT_S) if files else -math.inf
            del self.files[: bisect_left(self.files, oldest, key=start_of)]
            floor = max(oldest, math.inf if self.floor is None else self.floor)
            for clip in (clip for clip in files if floor < start_of(clip) < reading):
                run = self.runs.of(start := start_of(clip))
                if run is None or run.last == start:
                    self._doubtful[start] = clip

    def from_on(self, start: float) -> Clip | None:
        """The first file that starts then or later."""
        place = bisect_left(self.files, start, key=start_of)
        return self.files[place] if place < len(self.files) else None

    def after(self, start: float) -> Clip | None:
        return self.from_on(math.nextafter(start, math.inf))

    def holding(self, at: float) -> Clip:
        """The last file that starts by then, or else the first."""
        return self.files[max(0, bisect_right(self.files, at, key=start_of) - 1)]

    def set_floor(self, floor: float) -> None:
        self.floor = floor
        self._write_queue.write(self.ledger.set_floor, floor)

    def judged(self, start: float, end: float, state: str) -> None:
        """It is stored after all that was found in the file. `state` is as in a Run."""
        if run := self.runs.add(start, end, state):
            self._write_queue.write(self.ledger.put_run, run)
            for old in self.runs.forget_before(end - _KEPT_S - 2 * DAY_S):
                self._write_queue.write(self.ledger.remove_run, old)

    def first_late(self) -> float | None:
        now = time.monotonic()
        self._tried = {key: at for key, at in self._tried.items() if now < at + TRY_AGAIN_S}
        return next(filter(self.is_late, sorted(self._doubtful)), None)

    def is_late(self, start: float) -> bool:
        """Whether this file was passed over or has grown since, and has come to rest."""
        clip, run = self._doubtful.pop(start, None), self.runs.of(start)
        if clip is None or (run and run.last != start):
            return False
        with suppress(OSError, FootageError):
            state, still_s = self.rest.of(clip)
            if (run and run.state == state) or (start, state) in self._tried:
                return False
            if run and still_s >= AT_REST_S:
                self.trying(start, state)
                if start + length_of(clip, None, None) < run.end + 1:
                    self.judged(start, run.end, state)
                    return False
                del self._tried[start, state]
            self._doubtful[start] = clip
            return still_s >= AT_REST_S
        return False

    def trying(self, start: float, state: str) -> None:
        """If that fails, the file is left alone for a while, unless it changes."""
        self._tried[start, state] = time.monotonic()

    def silence_allowed_s(self, file_s: float) -> float:
        """A recorder that keeps only motion can be silent all day. One that keeps all cannot."""
        runs = self.runs.runs[-1000:]
        day = [run for run in runs if run.end > runs[-1].end - DAY_S]
        span_s = day[-1].end - day[0].first if day else 0.0
        unbroken = span_s >= DAY_S / 8 and sum(run.end - run.first for run in day) > 0.9 * span_s
        return 900 + 2 * file_s if unbroken else DAY_S
