"""One camera: a thread that reads it, and one that decodes and analyses as much as it can."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial

from oddframe.footage.frame import hour_of
from oddframe.footage.streams.connection import Connection
from oddframe.footage.streams.decoding import Decoded, Format, Received, StreamDecoder
from oddframe.live.cameras.backlog import Backlog
from oddframe.live.cameras.link import Link
from oddframe.live.cameras.recorder import Cut, Recorder
from oddframe.live.cameras.status import CameraStatus, State
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.cameras.zones import LiveZones
from oddframe.live.config import Config
from oddframe.live.store.write_queue import Trouble, WriteQueue

# Frames are dropped in runs, since motion can be judged only between neighbours. The first limit
# is longer than a start or a burst of events holds analysis up, as a late alert beats none.
MOST_LAG_S, CAUGHT_UP_S = 4.0, 0.5
TALLY_S = 60.0
OVERLOADED, DAMAGED = 0.1, 0.5  # shares of the frames in that time, for a notice
PICTURE_SIDE = 1280

log = logging.getLogger(__name__)


@dataclass
class _Session:
    """One connection."""

    decoder: StreamDecoder
    format: Format
    share: float  # of the packets that are chosen for analysis
    backlog: Backlog = field(default_factory=Backlog)
    outcome: State | None = None  # the state that it leaves the camera in
    # The detector outlives connections, so frames are counted on from the one before.
    offsets: tuple[int, float] | None = None
    damaged: int = 0
    skipped: int = 0


class Camera:
    """`changed` is called when its state does."""

    def __init__(
        self,
        status: CameraStatus,
        config: Config,
        write_queue: WriteQueue,
        write_clip: Callable[[Cut], None],
        changed: Callable[[], None],
    ) -> None:
        self.status, self._zone, self._changed = status, config.timezone, changed
        name, own = status.name, config.cameras[status.name]
        self._recorders = [Recorder(write_clip)]
        offline = Trouble(write_queue, name, "offline")
        self._links = [Link(name, own.source, own, self._recorders[0], offline, self)]
        if own.record:
            self._recorders.insert(0, Recorder(write_clip))
            lost = Trouble(write_queue, name, "recording")
            self._links.append(Link(f"{name} (record)", own.record, own, self._recorders[0], lost))
        zones = LiveZones(status, config, write_queue, self._recorders)
        self._new_watcher = partial(Watcher, status, write_queue, self._recorders, zones)
        self._watcher = self._new_watcher()
        self._overload, self._damage, self._fault = (
            Trouble(write_queue, name, kind) for kind in ("overload", "damaged", "fault")
        )
        self._sessions: queue.SimpleQueue[_Session | None] = queue.SimpleQueue()
        self._reading: _Session | None = None  # the one that the link is on
        self._connections = 0
        self._last = (-1, 0.0, time.monotonic())  # the latest frame's index, seconds and arrival
        self._dropping = False
        self._tally = (time.monotonic(), 0, 0, 0)
        self._failed_at = 0.0
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, name=f"analyse {name}", daemon=True)

    def start(self) -> None:
        if self.status.manager.model is None:
            log.info("%s: it has no model yet, so it learns before it watches.", self.status.name)
        self._thread.start()
        for link in self._links:
            link.start()

    def stop(self) -> None:
        """Returns at once; `join` waits until what was going on is in the write queue."""
        for link in self._links:
            link.stop()
        with self._lock:  # A session that begins after this is never started on.
            self._sessions.put(None)
            if session := self._reading:
                session.backlog.discard()
                session.backlog.close()

    def join(self, links_until: float) -> None:
        self._thread.join()
        for link in self._links:
            link.join(max(0.0, links_until - time.monotonic()))
        for recorder in self._recorders:
            recorder.disconnected()

    # In the link's thread

    @property
    def fitting(self) -> bool:
        manager = self.status.manager
        return manager.model is None and manager.progress.state == "learning"

    def connected(self, connection: Connection) -> None:
        geometry = self.status.manager.geometry(connection.probe)
        share = min(1.0, geometry.rate / connection.probe.fps)
        if self.status.manager.model and connection.probe.fps < 0.4 * geometry.rate:
            log.warning(
                "%s: the stream has %.2g frames a second and the model learned at %.2g, so motion "
                "is judged poorly; raise the stream's rate, or learn from it.",
                self.status.name, connection.probe.fps, geometry.rate,
            )  # fmt: skip
        session = _Session(connection.decoder(geometry), connection.format, share)
        with self._lock:
            if self._reading:  # a file that is played again
                self._reading.backlog.close()
            elif self._connections:
                self.status.reconnects += 1
            self._connections += 1
            self._reading, self.status.problem = session, None
            self._sessions.put(session)

    def add(self, received: Received) -> None:
        assert self._reading is not None
        self._reading.backlog.add(received)

    def disconnected(self, problem: str | None) -> None:
        with self._lock:
            session, self._reading, self.status.problem = self._reading, None, problem
            if problem:
                self._become("offline")
        if session:
            session.outcome = None if problem else "ended"
            session.backlog.close()

    # In the analysis thread

    def _work(self) -> None:
        while session := self._sessions.get():
            for received in session.backlog:
                self._guarded(partial(self._take, session, received))
            self._guarded(partial(self._take, session, None))
            self._guarded(self._watcher.pause)
            if self._reading is None:  # No frames will come to say that these are over.
                for trouble in self._overload, self._damage, self._fault:
                    trouble.over(time.time())
            if session.outcome:
                self._become(session.outcome)

    def _guarded(self, step: Callable[[], None]) -> None:
        """No fault in one frame's analysis may leave a camera unwatched for good, or in silence."""
        try:
            step()
        except Exception as error:
            if not self._fault.reported:
                log.exception("%s: analysis failed.", self.status.name)
            message = f"Analysis failed ({type(error).__name__}) and was restarted; see the log."
            self._fault.report(message, time.time())
            self._failed_at = time.monotonic()
            failed, self._watcher = self._watcher, self._new_watcher()
            with suppress(Exception):
                failed.abandon()

    def _take(self, session: _Session, received: Received | None) -> None:
        status = self.status
        for decoded in session.decoder.decode(received):
            status.frames += 1
            status.seen_at, status.lag_s = decoded.at, time.monotonic() - decoded.arrived
            status.look = partial(session.format.picture, decoded.source, PICTURE_SIDE)
            if status.lag_s > (CAUGHT_UP_S if self._dropping else MOST_LAG_S):
                status.dropped += 1
                self._dropping = True
            else:
                self._analyse(session, decoded)
        damaged = round(session.decoder.damaged * session.share)
        skipped = round(session.backlog.skipped * session.share) if received else session.skipped
        status.damaged += damaged - session.damaged
        status.frames += skipped - session.skipped
        status.dropped += skipped - session.skipped
        session.damaged, session.skipped = damaged, skipped
        self._show_state(session)
        if time.monotonic() >= self._tally[0] + TALLY_S:
            self._take_stock()

    def _analyse(self, session: _Session, decoded: Decoded) -> None:
        frame = session.decoder.frame(decoded)
        broken, self._dropping = frame.after_break or self._dropping, False
        if session.offsets is None:
            index, seconds, arrived = self._last
            resumed_s = seconds + max(0.1, decoded.arrived - arrived) - frame.seconds
            session.offsets = (index + 1, resumed_s) if index >= 0 else (0, 0.0)
            broken |= index >= 0
        frame = replace(
            frame,
            index=frame.index + session.offsets[0],
            seconds=frame.seconds + session.offsets[1],
            after_break=broken,
            hour=hour_of(datetime.fromtimestamp(decoded.at, self._zone)),
        )
        self._last = frame.index, frame.seconds, decoded.arrived
        assert self.status.look is not None
        self._watcher.push(frame, decoded.at, self.status.look)

    def _show_state(self, session: _Session) -> None:
        manager = self.status.manager
        learning = manager.model is None
        self.status.progress = manager.progress.fraction if learning else None
        with self._lock:
            if session is self._reading:
                self._become("learning" if learning else "watching")

    def _become(self, state: State) -> None:
        if state != self.status.state:
            self.status.state = state
            self._changed()

    def _take_stock(self) -> None:
        status, now = self.status, time.time()
        before = self._tally
        self._tally = (time.monotonic(), status.frames, status.dropped, status.damaged)
        _, frames, dropped, damaged = (
            new - old for new, old in zip(self._tally, before, strict=True)
        )
        if dropped > OVERLOADED * frames:
            self._overload.report(
                f"Analysis cannot keep up, and dropped {dropped / frames:.0%} of the frames; "
                "use the camera's sub-stream, fewer cameras or a faster machine.",
                now - TALLY_S,
            )
        elif dropped <= 0.1 * OVERLOADED * frames:
            self._overload.over(now)
        if damaged > DAMAGED * (frames + damaged):
            self._damage.report(
                f"{damaged / (frames + damaged):.0%} of the frames came damaged and were not "
                "judged; check the camera's link, and use `transport: tcp`.",
                now - TALLY_S,
            )
        elif not damaged:
            self._damage.over(now)
        if self._failed_at < before[0]:
            self._fault.over(now)
