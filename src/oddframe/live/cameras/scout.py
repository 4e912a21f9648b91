"""Alerting on a recorder's newest footage while the camera is still busy with a backlog.

The camera goes on judging its files in order, so that it finds what a scan would. When it gets to
the scout's footage, it matches what it finds with the store, as it does after a restart.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from oddframe.arrays import Array
from oddframe.footage.clips import Clip
from oddframe.footage.recorders.arrivals import start_of
from oddframe.live.cameras.inventory import AT_REST_S, Inventory
from oddframe.live.cameras.playback import LONGEST_FILE_S, Playback
from oddframe.live.cameras.rereading import Rereader
from oddframe.live.cameras.tracker import LiveEvent, LiveTrack
from oddframe.live.store.ledger import Bookmark


class Lookout(Rereader):
    """It stores nothing but events. The rest waits for the camera, which has it in order."""

    only_events = True

    def event_changed(self, event: LiveEvent) -> None:
        super().event_changed(event)
        # Or a notice that lasts in the backlog would pass for one of now.
        self._write_queue.write(self._store.note_age, self._name, True)

    def notice_began(self, notice_id: str, kind: str, message: str, start: float) -> None:
        pass

    def notice_ended(self, notice_id: str, message: str, end: float) -> None:
        pass

    def scores_settled(self, times: Array, scores: Array) -> None:
        pass

    def tracks_seen(self, tracks: list[LiveTrack]) -> None:
        pass


class Scout:
    def __init__(
        self, files: Inventory, max_age_s: float, play: Callable[[Clip, Bookmark], Playback]
    ) -> None:
        self._files, self._max_age_s, self._play = files, max_age_s, play
        self._playback: Playback | None = None

    def step(self, judged_until: float, warm_up_s: float) -> bool:
        """Reads what is new, unless the camera is nearly there. Gives whether it did anything."""
        files, now = self._files, time.time()
        news_from = now - self._max_age_s
        if judged_until > news_from or start_of(files.files[-1]) < news_from - LONGEST_FILE_S:
            return self.stop()
        since = max(start_of(files.holding(news_from)), news_from - LONGEST_FILE_S)
        did = False
        if self._playback and start_of(self._playback.clip) < start_of(
            files.holding(since - warm_up_s)
        ):
            did = self.stop()  # It has fallen behind too.
        if self._playback is None:
            if judged_until > since - 2 * warm_up_s:
                return did
            clip = files.holding(since - warm_up_s)
            seconds = max(0.0, since - warm_up_s - start_of(clip))
            self._playback = self._play(clip, Bookmark(since, start_of(clip), seconds))
        while True:
            did |= self._read(self._playback)
            if not (playback := self._next(self._playback, now)):
                return did
            self._playback = playback

    def stop(self) -> bool:
        """What is going on is ended, and resumes when the camera gets there."""
        if playback := self._playback:
            self._playback = None
            playback.rest()
        return bool(playback)

    def _read(self, playback: Playback) -> bool:
        start = start_of(playback.clip)
        if (listed := self._files.from_on(start)) and start_of(listed) == start:
            playback.clip = listed
        with suppress(OSError):
            state, _ = self._files.rest.of(playback.clip)
            if state != playback.state and time.monotonic() >= playback.read_again_at:
                playback.read(state)
                if playback.is_whole:
                    playback.release()
                return True
        return False

    def _next(self, playback: Playback, until: float) -> Playback | None:
        following = self._files.after(start_of(playback.clip))
        state, still_s = playback.state, math.inf
        with suppress(OSError):
            state, still_s = self._files.rest.of(playback.clip)
        if (
            not following
            or start_of(following) > until
            or state != playback.state
            or still_s < AT_REST_S
        ):
            return None
        start = start_of(following)
        if playback.go_on_with(following, self._files.after(start)):
            return playback
        playback.finish()
        return self._play(following, Bookmark(max(start, playback.since), start))
