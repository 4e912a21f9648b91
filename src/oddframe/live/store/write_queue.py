"""Writes to the store for the cameras, in order, so that a slow or locked disk holds up none."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import ParamSpec

from oddframe.live.store import Store, StoreError, new_id

MOST_WAITING = 2000
RETRY_S = 2.0

log = logging.getLogger(__name__)
Arguments = ParamSpec("Arguments")


class WriteQueue:
    """A write that the store refuses is tried again until it succeeds, and later ones wait."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._waiting: deque[Callable[[], object]] = deque(maxlen=MOST_WAITING)
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="write_queue", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """What is waiting is written first, if the store takes it."""
        with self._changed:
            self._stopping.set()
            self._changed.notify()
        self._thread.join()

    @property
    def behind(self) -> bool:
        """Then what can be done without should not take the place of events."""
        return len(self._waiting) > MOST_WAITING / 20

    def write(
        self, call: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        with self._changed:
            if len(self._waiting) == MOST_WAITING:
                log.error("Too many writes wait for the store, so the oldest is lost.")
            self._waiting.append(partial(call, *args, **kwargs))
            self._changed.notify()

    def drained(self, timeout_s: float) -> bool:
        """Waits until all that is in it now has been written."""
        if len(self._waiting) >= MOST_WAITING / 2:
            return self._stopping.wait(timeout_s)
        reached = threading.Event()
        self.write(reached.set)
        return reached.wait(timeout_s)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping.is_set())
                if not self._waiting:
                    return
                write = self._waiting.popleft()
            if not self._insist(write):
                log.error("Stopping with %d writes to the store not made.", len(self._waiting) + 1)
                return

    def _insist(self, write: Callable[[], object]) -> bool:
        told = False
        while True:
            try:
                write()
            except StoreError as error:
                if not told:
                    log.error("%s Events wait in memory meanwhile.", error)
                told = True
                if self._stopping.wait(RETRY_S):
                    return False
                continue
            except Exception:
                log.exception("A write to the store failed.")
            return True


class Trouble:
    """One kind of lasting notice: raised once, however often it is reported, until it is over."""

    def __init__(self, write_queue: WriteQueue, camera: str, kind: str) -> None:
        self._write_queue, self._camera, self._kind = write_queue, camera, kind
        self._id: str | None = None

    @property
    def reported(self) -> bool:
        return self._id is not None

    def report(self, message: str, since: float) -> None:
        if self._id is None:
            self._id = new_id(since)
            log.warning("%s: %s", self._camera or self._kind, message)
            add = self._write_queue.store.add_notice
            self._write_queue.write(
                add, self._camera, self._kind, message, since, notice_id=self._id
            )

    def over(self, at: float) -> None:
        if self._id is not None:
            self._write_queue.write(self._write_queue.store.end_notice, self._id, at)
            self._id = None
