"""Staying connected to a stream, for as long as the service runs."""

import logging
import threading
import time
from typing import Protocol

from oddframe.footage.streams.address import Address
from oddframe.footage.streams.connection import Connection, StreamEnded, StreamError
from oddframe.footage.streams.decoding import Received
from oddframe.live.cameras.recorder import Recorder
from oddframe.live.config import CameraConfig
from oddframe.live.store.write_queue import Trouble

FIRST_WAIT_S, LONGEST_WAIT_S = 1.0, 30.0
NOTICE_AFTER_S = 20.0  # so that a hiccup is no notice
STEADY_S = 10.0  # A camera that goes again sooner than this was never back.

log = logging.getLogger(__name__)


class Receiver(Protocol):
    """Called in the link's thread, which must never be kept waiting."""

    @property
    def fitting(self) -> bool:
        """Whether it has seen enough for its first model, and waits for it."""

    def connected(self, connection: Connection) -> None: ...

    def add(self, received: Received) -> None: ...

    def disconnected(self, problem: str | None) -> None:
        """After each attempt. A file's end is no problem."""


class Link:
    """One thread that only takes packets off the wire, so it is never behind the camera."""

    def __init__(
        self,
        name: str,
        address: Address,
        config: CameraConfig,
        recorder: Recorder,
        offline: Trouble,
        receiver: Receiver | None = None,
    ) -> None:
        self._name, self._address, self._config = name, address, config
        self._recorder, self._offline, self._receiver = recorder, offline, receiver
        self._stopping = threading.Event()
        self._down_since: float | None = time.time()
        self._wait_s = FIRST_WAIT_S
        self._told: str | None = None
        # A file would be over before its first model is, so it waits and then starts again.
        self._may_wait = address.kind == "file" and not config.loop
        self._cut_short = False
        self._thread = threading.Thread(target=self._work, name=f"read {name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Does not wait: a silent camera holds the thread inside FFmpeg until its timeout."""
        self._stopping.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while not self._stopping.is_set():
            problem = self._attempt()
            if self._stopping.is_set():
                return
            self._recorder.disconnected()
            if problem is None and self._config.loop:
                continue
            if self._cut_short:
                self._wait_for_a_model()
                continue
            if self._receiver:
                self._receiver.disconnected(problem)
            if problem is None:
                log.info("%s: the file has been played to its end.", self._name)
                return
            self._report(problem)
            self._stopping.wait(self._wait_s)
            self._wait_s = min(2 * self._wait_s, LONGEST_WAIT_S)

    def _wait_for_a_model(self) -> None:
        assert self._receiver
        log.info("%s: the file will start again once its model is learned.", self._name)
        self._may_wait = self._cut_short = False
        while self._receiver.fitting and not self._stopping.wait(FIRST_WAIT_S):
            pass

    def _attempt(self) -> str | None:
        config = self._config
        try:
            with Connection(
                self._address,
                transport=config.transport,
                timeout_s=config.timeout_s,
                stopping=self._stopping,
                trusted=config.certificate,
            ) as connection:
                self._read(connection)
        except StreamEnded:
            pass
        except StreamError as error:
            return str(error)
        except Exception:
            log.exception("%s: reading failed.", self._name)
            return f"Reading {self._address} failed unexpectedly; the log has the details."
        return None

    def _read(self, connection: Connection) -> None:
        if self._down_since is not None:
            probe = connection.probe
            log.info(
                "%s: %d x %d at %.3g frames/s.", self._name, probe.width, probe.height, probe.fps
            )
        self._recorder.connected(connection.format)
        if self._receiver:
            self._receiver.connected(connection)
        began = time.time()
        for received in connection.packets():
            if self._may_wait and self._receiver and self._receiver.fitting:
                self._cut_short = True
                return
            self._recorder.add(received)
            if self._receiver and received.video:
                self._receiver.add(received)
            if self._down_since is not None and time.time() - began >= STEADY_S:
                self._offline.over(began)
                self._down_since, self._wait_s, self._told = None, FIRST_WAIT_S, None

    def _report(self, problem: str) -> None:
        now = time.time()
        self._down_since = self._down_since or now
        if problem != self._told:
            log.warning("%s: %s Trying again.", self._name, problem)
        self._told = problem
        if now - self._down_since >= NOTICE_AFTER_S:
            self._offline.report(problem, self._down_since)
