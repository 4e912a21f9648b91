"""Running a refit in another process, which gives way to the cameras and takes PyTorch with it."""

import ctypes
import os
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from oddframe.live.upkeep.archive import ArchiveJob, learn_archive
from oddframe.live.upkeep.refit import Outcome, RefitJob, refit
from oddframe.processes import companion
from oddframe.progress import Progress

NICENESS = 10
LONGEST_S = 12 * 3600.0
_BELOW_NORMAL = 0x4000  # Windows' priority class


def refit_apart(job: RefitJob, progress: Progress, stopping: threading.Event) -> Outcome:
    """As `refit`. Setting `stopping` ends the process."""
    deadline = time.monotonic() + LONGEST_S
    with suppress(EOFError, ConnectionError), companion(_serve) as pipe:
        pipe.send(job)
        while not stopping.is_set() and time.monotonic() < deadline:
            match pipe.poll(0.2) and pipe.recv():
                case ("start", task, total):
                    progress.start(task, total)
                case ("advance", amount):
                    progress.advance(amount)
                case Outcome() as outcome:
                    return outcome
    cause = "it may have run out of memory or time; the log may say more"
    return Outcome(accepted=False, note=f"learning ended early ({cause})")


def _serve(pipe: Connection) -> None:
    if sys.platform == "win32":
        system = ctypes.windll.kernel32
        system.SetPriorityClass(ctypes.c_void_p(system.GetCurrentProcess()), _BELOW_NORMAL)
    else:
        os.nice(NICENESS)
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # so that learning starts no workers of its own
    job, progress = pipe.recv(), _Reporter(pipe)
    pipe.send(learn_archive(job, progress) if isinstance(job, ArchiveJob) else refit(job, progress))


class _Reporter(Progress):
    """Sends each hundredth of a task."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._step = self._untold = 0.0

    def start(self, task: str, total: float | None) -> None:
        with self._lock:
            self._step, self._untold = (total or 0) / 100, 0.0
            self._pipe.send(("start", task, total))

    def advance(self, amount: float) -> None:
        with self._lock:
            self._untold += amount
            if self._untold >= self._step:
                self._pipe.send(("advance", self._untold))
                self._untold = 0.0
