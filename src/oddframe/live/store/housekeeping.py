"""The store's chores: backups and repairs within seconds, and retention every minute."""

import logging
import math
import threading
import time
from collections.abc import Callable

from oddframe.footage.clock import DAY_S
from oddframe.live.config import Retention
from oddframe.live.store import StoreError
from oddframe.live.store.retention import make_room, remove_strays, tidy
from oddframe.live.store.write_queue import Trouble, WriteQueue

EVERY_S = 60.0
BACKUP_EVERY_S = 5.0  # while there are changes
BACKUP_SHARE = 0.02  # of the time at most, so a large store is copied less often
REPAIR_EVERY_S = 3600.0  # Each keeps a copy, and a failing disk must not be filled with them.

log = logging.getLogger(__name__)


class Housekeeping:
    """Its notices are about no one camera, so their `camera` is empty."""

    def __init__(self, write_queue: WriteQueue, retention: Retention) -> None:
        self._write_queue, self._store, self._retention = write_queue, write_queue.store, retention
        self._disk = Trouble(write_queue, "", "disk")
        self._failures: dict[str, str] = {}
        self._swept_at = self._repaired_at = -math.inf
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="housekeeping", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._write_queue.write(self._store.note_running, time.time())

    def do_rounds(self) -> None:
        store, database, now = self._store, self._store.database, time.time()
        store.note_running(now)
        store.alert_lasting_notices()
        tidy(store, self._retention)
        if make_room(store, self._retention):
            self._disk.over(now)
        else:
            self._disk.report(
                f"The store's disk has under {self._retention.free_gigabytes:g} GB free, so no "
                "clips are kept; alerts go on. Make room, or lower retention.free_gigabytes.",
                now,
            )
        if abs(now - self._swept_at) > DAY_S:
            remove_strays(store, self._retention)
            database.keep_reserve()
            self._swept_at = now

    def keep_safe(self) -> None:
        database = self._store.database
        if not database.damaged:
            if database.backup_due or not database.backup_path.exists():
                database.back_up()
        elif time.monotonic() > self._repaired_at + REPAIR_EVERY_S:
            self._repaired_at = time.monotonic()
            self._store.repair()

    def _work(self) -> None:
        rounds_due = -math.inf
        while not self._stopping.is_set():
            if time.monotonic() >= rounds_due:
                self._try("Tidying the store", self.do_rounds)
                rounds_due = time.monotonic() + EVERY_S
            began = time.monotonic()
            self._try("Backing up or repairing the store", self.keep_safe)
            pause_s = (time.monotonic() - began) / BACKUP_SHARE
            self._stopping.wait(min(max(BACKUP_EVERY_S, pause_s), EVERY_S))

    def _try(self, name: str, chore: Callable[[], None]) -> None:
        try:
            chore()
            self._failures.pop(name, None)
        except (StoreError, OSError) as error:
            if str(error) != self._failures.get(name):
                log.error("%s failed: %s", name, error)
            self._failures[name] = str(error)
