"""What a recorder's camera says of itself: its state, and its notices of trouble."""

import logging
import math
import threading
import time
from collections.abc import Callable

from oddframe.footage.clips import Clip
from oddframe.footage.coverage import Coverage
from oddframe.footage.frame import Frame
from oddframe.footage.recorders.arrivals import start_of
from oddframe.live.cameras.file_clips import sharp_picture
from oddframe.live.cameras.status import CameraStatus, State
from oddframe.live.store.write_queue import Trouble, WriteQueue
from oddframe.report.wording import duration

PICTURE_EVERY_S = 30.0

log = logging.getLogger(__name__)


class FolderStatus:
    """An event or a score in old footage is never shown as the camera's present one."""

    def __init__(
        self,
        status: CameraStatus,
        write_queue: WriteQueue,
        max_age_s: float,
        changed: Callable[[], None],
    ) -> None:
        self._status, self._max_age_s, self._changed = status, max_age_s, changed
        self._offline, self._fault, self._damage = (
            Trouble(write_queue, status.name, kind) for kind in ("offline", "fault", "damaged")
        )
        self.away: str | None = None  # why the folder cannot be read
        self._silent: str | None = None
        self._listed = self._reading = self._told_of_age = False
        self._shown_at, self._pictured_at = time.monotonic(), -math.inf
        self._lock = threading.Lock()

    # In the folder's thread

    def folder_is_there(self) -> None:
        if self.away:
            self._status.reconnects += 1
            self._shown_at = time.monotonic()
        self.away = None

    def folder_is_away(self, problem: str) -> None:
        self.away = problem
        self._show(None)

    # In the camera's

    @property
    def idle_s(self) -> float:
        return time.monotonic() - self._shown_at

    def shown(self, clip: Clip, frame: Frame, at: float, judged: CameraStatus) -> None:
        status, self._shown_at = self._status, time.monotonic()
        status.frames, status.seen_at, status.lag_s = status.frames + 1, at, time.time() - at
        if self._shown_at > self._pictured_at + PICTURE_EVERY_S:
            # Here and now, so that no page ever waits for the share.
            picture, self._pictured_at = sharp_picture(clip, frame), self._shown_at
            status.look = lambda: picture
        self._listed, self._reading, self._silent = True, True, None
        self._offline.over(time.time())
        self._show(judged)

    def count_events(self, judged: CameraStatus) -> None:
        self._status.events, judged.events = self._status.events + judged.events, 0

    def waiting(self, judged: CameraStatus, allowed_s: float, listed: bool) -> None:
        """There is no file to read just now. `listed`: the folder has been looked at."""
        status, self._listed = self._status, listed
        if status.manager.model is None:
            self._shown_at = time.monotonic()
        if self.idle_s > allowed_s and not (self.away or self._silent):
            self._silent = f"No new footage has come for {duration(allowed_s)}; check the recorder."
            self._offline.report(self._silent, time.time() - self.idle_s)
        if self._reading and abs(status.lag_s) > self._max_age_s and not self._told_of_age:
            self._told_of_age = True
            log.warning(
                "%s: its newest footage is %s %s, so events in it are stored but not alerted. If "
                "the recorder is up to date, check `timezone` and `clock_offset`.",
                status.name, duration(abs(status.lag_s)), "old" if status.lag_s > 0 else "ahead",
            )  # fmt: skip
        self._reading = False
        self.count_events(judged)
        self._show(judged)

    def file_is_done(self, clip: Clip, coverage: Coverage) -> None:
        self._fault.over(time.time())
        if not coverage.problems:
            self._damage.over(start_of(clip))
        elif coverage.covered_seconds > coverage.seconds / 2:
            log.warning("%s: %s", clip.path, coverage.problems[0].message)
        else:
            self._damage.report(f"{clip.path.name}: {coverage.problems[0].message}", start_of(clip))

    def failed(self, error: Exception) -> None:
        if not self._fault.reported:
            log.error("%s: analysis failed.", self._status.name, exc_info=error)
        message = f"Analysis failed ({type(error).__name__}), and went on later; see the log."
        self._fault.report(message, time.time())

    def _show(self, judged: CameraStatus | None) -> None:
        status, learning = self._status, self._status.manager.model is None
        old = abs(time.time() - (status.seen_at or 0.0)) > self._max_age_s
        with self._lock:
            status.problem = self.away or self._silent
            status.progress = status.manager.progress.fraction if learning else None
            states: dict[State, object] = {
                "offline": status.problem,
                "connecting": not self._listed,
                "learning": learning,
                "behind": old and self._reading,
                "watching": True,
            }
            state = next(name for name, holds in states.items() if holds)
            now = judged if state == "watching" and not old else None
            before, status.state = (status.state, status.any_event), state
            status.event, status.score = (now.event, now.score) if now else (None, None)
            status.zone_events, status.kinds = (now.zone_events, now.kinds) if now else ((), {})
        if before != (state, status.any_event):
            self._changed()
