"""One camera of a recorder's folder: a thread that judges its files in order, as they come."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Frame
from oddframe.footage.reader import probe
from oddframe.footage.recorders.arrivals import start_of
from oddframe.footage.recorders.recordings import join
from oddframe.live.cameras.beginning import FirstModel, floor_for
from oddframe.live.cameras.clips import STOP_WITHIN_S
from oddframe.live.cameras.file_clips import FileClips, FileCut
from oddframe.live.cameras.folder_status import FolderStatus
from oddframe.live.cameras.inventory import AT_REST_S, Inventory
from oddframe.live.cameras.late_files import judge_late_files
from oddframe.live.cameras.playback import Playback, warm_up_s
from oddframe.live.cameras.recorder import Cutter
from oddframe.live.cameras.rereading import Rereader
from oddframe.live.cameras.scout import Lookout, Scout
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.zones import LiveZones
from oddframe.live.config import Config
from oddframe.live.store.ledger import Bookmark
from oddframe.live.store.write_queue import WriteQueue

EVERY_S = 0.5
# Without a change, for a file to count as finished: if it is the latest or has no proper end, and
# if it is both.
FINISHED_S, ABANDONED_S = 15.0, 120.0
PAUSED_S = 20.0  # without footage, for an event that was going on to be ended
RETRY_S, RETRIES = 5.0, 3  # with a file that the disk failed to give
SAVE_EVERY_S = 10.0

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class _Lane:
    """What outlasts a playback. Its status is its own, since it may be far in the past."""

    def __init__(self, shown: CameraStatus, config: Config, write_queue: WriteQueue) -> None:
        self.status, self.cutters = CameraStatus(shown.name, shown.manager), list[Cutter]()
        # Files are read faster than a detector in another thread could answer, and lose no frame.
        self.status.naming = shown.naming and replace(shown.naming, executor=None)
        self.status.ensemble_for = shown.ensemble_for
        self.zones = LiveZones(self.status, config, write_queue, self.cutters)


class FolderCamera:
    """`changed` is called when its state does."""

    def __init__(
        self,
        status: CameraStatus,
        config: Config,
        write_queue: WriteQueue,
        write_clip: Callable[[FileCut], None],
        changed: Callable[[], None],
    ) -> None:
        self._manager = status.manager
        self._write_queue, self._write_clip = write_queue, write_clip
        self._max_age_s = config.alerts.max_age_s
        self.status = FolderStatus(status, write_queue, self._max_age_s, changed)
        self._files = files = Inventory(write_queue, status.name)
        self._first_model = FirstModel(files, status.manager, config.timezone)
        self.bookmark = files.ledger.bookmark()
        self._manager.seen_until = max((run.end for run in files.runs.runs), default=-math.inf)
        self._playback: Playback | None = None
        self._main, self._late, self._ahead = (_Lane(status, config, write_queue) for _ in range(3))
        self._scout = Scout(files, self._max_age_s, partial(self._play_aside, self._ahead, Lookout))
        self._scout_at = -math.inf  # by `time.monotonic`
        self._judged = self._main.status
        self._at = self._saved_at = -math.inf  # its latest frame's time; by `time.monotonic`
        self._missed_in, self._tries = math.inf, 0  # a listing's number; both of the latest file
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name=f"read {status.name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join(STOP_WITHIN_S)  # A share that hangs would hold it for ever.

    def listed(self, since: float, files: list[Clip]) -> None:
        """In the folder's thread: these are all that it has from `since` on."""
        self._files.listed(since, files)
        self.status.folder_is_there()

    def _work(self) -> None:
        while not self._stopping.is_set():
            try:
                if self._step():
                    continue
            except _Stopped:
                break
            except Exception as error:
                self.status.failed(error)
                self._give_up_the_file()
            self._stopping.wait(EVERY_S)
        self._scout.stop()
        if self._playback:  # The next start reads the last minutes again, and completes them.
            self._playback.watcher.abandon()

    def _step(self) -> bool:
        """True if there may be more to do at once."""
        files, model, listed = self._files, self._manager.model, bool(self._files.listings)
        reading = start_of(self._playback.clip) if self._playback else -math.inf
        files.update(reading, self.bookmark.file if self.bookmark else -math.inf)
        ready = bool(files.files) and not self.status.away
        if ready and model is None:
            self._first_model.offer()
        elif ready:
            if files.floor is None:
                files.set_floor(floor_for(model, files.files))
            if self._follow():
                return True
        self._while_nothing_comes(listed)
        if not (ready and model) or self._judged.event:
            return False
        return judge_late_files(
            files, warm_up_s(model), partial(self._play_aside, self._late, Rereader)
        )

    def _follow(self) -> bool:
        """Reads on in the latest file, or goes to the next."""
        files = self._files
        if (playback := self._playback) is None:
            return self._begin(self.bookmark)
        start = start_of(playback.clip)
        if (listed := files.from_on(start)) and start_of(listed) == start:
            playback.clip = listed
        following = files.after(start)
        try:
            state, still_s = files.rest.of(playback.clip)
        except OSError:
            playback.state = playback.sound_state or None
            # Only if the folder has been listed since is it the file that has gone.
            self._missed_in = min(self._missed_in, files.listings)
            return files.listings > self._missed_in + 1 and self._go_on(playback, following)
        self._missed_in = math.inf
        if state != playback.state:
            # A start that is taken from metadata can change until the file is finished.
            sure = still_s >= FINISHED_S or not playback.clip.start_from.startswith("metadata")
            if not sure or time.monotonic() < playback.read_again_at:
                return False
            return self._begin(self.bookmark) if playback.finished else self._read(playback, state)
        unsound = bool(playback.coverage.problems) or playback.clip.unfinished
        if still_s < [AT_REST_S, FINISHED_S, ABANDONED_S][unsound + (following is None)]:
            return False
        playback.release()
        return self._go_on(playback, following)

    def _read(self, playback: Playback, state: str) -> bool:
        playback.read(state)
        problems = playback.coverage.problems
        if any(problem.passing for problem in problems) and self._tries < RETRIES:
            self._tries += 1
            playback.state, playback.read_again_at = None, time.monotonic() + RETRY_S
        elif playback.is_whole:
            playback.release()
        self._save(playback)
        return True

    def _go_on(self, playback: Playback, following: Clip | None) -> bool:
        self._note_judged(playback)
        if following is None:
            return False
        if start_of(playback.clip) >= playback.since:
            self.status.file_is_done(playback.clip, playback.coverage)
        self._missed_in, self._tries = math.inf, 0
        if not playback.go_on_with(following, self._files.after(start_of(following))):
            playback.finish()
            start = start_of(following)
            return self._begin(Bookmark(max(start, playback.since), start))
        return self._begin(self.bookmark) if playback.finished else True

    def _begin(self, bookmark: Bookmark | None) -> bool:
        """At a bookmark, or with the first file that there is to judge."""
        files = self._files
        assert files.floor is not None
        if not (clip := files.from_on(bookmark.file) if bookmark else files.after(files.floor)):
            return False
        start = start_of(clip)
        if bookmark is None or start != bookmark.file:
            bookmark = Bookmark(max(start, bookmark.since if bookmark else start), start)
        self._playback = self._play(clip, bookmark, self._main, self._shown)
        self.bookmark, self._at, self._saved_at = bookmark, -math.inf, -math.inf
        self._write_queue.write(files.ledger.set_bookmark, bookmark)
        return True

    def _play_aside(
        self, lane: _Lane, watch: type[Rereader], clip: Clip, bookmark: Bookmark
    ) -> Playback:
        return self._play(clip, bookmark, lane, lambda *_: self._keep_in_step(lane.status), watch)

    def _play(
        self,
        clip: Clip,
        bookmark: Bookmark,
        lane: _Lane,
        shown: Callable[[Frame, float], None],
        watch: type[Rereader] = Rereader,
    ) -> Playback:
        self._drain()
        following = self._files.after(start_of(clip))
        clip = join([clip, *filter(None, [following])])[0].parts[0].clip  # with its times checked
        with suppress(FootageError):
            self._manager.geometry(replace(probe(clip), duration_s=None))
        clips = FileClips(self._write_clip)
        lane.cutters[:], lane.status.event, lane.status.zone_events = [clips], None, ()
        watcher = watch(
            lane.status, self._write_queue, [clips], lane.zones, bookmark.since, self._max_age_s
        )
        return Playback(clip, bookmark, self._manager.model, watcher, clips, shown)

    def _shown(self, frame: Frame, at: float) -> None:
        assert self._playback
        self._at = at
        if time.monotonic() > self._saved_at + SAVE_EVERY_S:
            self._save(self._playback)
        self.status.shown(self._playback.clip, frame, at, self._judged)
        self._keep_in_step(self._judged)
        if time.monotonic() > self._scout_at + EVERY_S:
            self._look_ahead(self._playback, at)

    def _look_ahead(self, playback: Playback, at: float) -> None:
        """Between two frames, since one file of a backlog can take minutes."""
        assert self._manager.model
        assert self.bookmark
        self._files.update(start_of(playback.clip), self.bookmark.file)
        try:
            if self._files.files and self._scout.step(at, warm_up_s(self._manager.model)):
                self._drain()
                playback.watcher.recall(at)
        except _Stopped:
            raise
        except Exception as error:  # The camera meets the same fault later, and gives that file up.
            self.status.failed(error)
            self._scout_at = time.monotonic() + self._max_age_s
            self._scout.stop()
        self._scout_at = max(self._scout_at, time.monotonic())

    def _keep_in_step(self, judged: CameraStatus) -> None:
        self.status.count_events(judged)
        if self._stopping.is_set():
            raise _Stopped
        if self._write_queue.behind:
            self._drain()

    def _drain(self) -> None:
        """Unlike a camera, a file can wait for the store."""
        while not self._write_queue.drained(EVERY_S):
            if self._stopping.is_set():
                raise _Stopped

    def _save(self, playback: Playback) -> None:
        self._note_judged(playback)
        if self._at > -math.inf:
            self._saved_at, self.bookmark = time.monotonic(), playback.bookmark(self._at)
            self._write_queue.write(self._files.ledger.set_lag, time.time() - self._at)
            self._write_queue.write(self._files.ledger.set_bookmark, self.bookmark)
            playback.watcher.tell_age(self._at)

    def _note_judged(self, playback: Playback) -> None:
        """A file that only warmed the detector up has not been judged by that."""
        start = start_of(playback.clip)
        if self._files.runs.reached(start) >= playback.since:
            self._files.judged(start, playback.reached, playback.sound_state)

    def _while_nothing_comes(self, listed: bool) -> None:
        playback, idle_s = self._playback, self.status.idle_s
        self._scout.stop()
        file_s = playback.longest_file_s if playback else 0.0
        if playback and self._at > -math.inf and idle_s > PAUSED_S and not playback.finished:
            if self.status.away:
                playback.watcher.abandon()
            elif idle_s > file_s + ABANDONED_S:
                playback.finish()
            else:
                playback.rest()
        self.status.waiting(self._judged, self._files.silence_allowed_s(file_s), listed)

    def _give_up_the_file(self) -> None:
        """No fault in one file may leave a camera unwatched for good."""
        if playback := self._playback:
            with suppress(Exception):
                playback.watcher.abandon()
            start = math.nextafter(start_of(playback.clip), math.inf)
            self._playback, self.bookmark = None, Bookmark(start, start)
