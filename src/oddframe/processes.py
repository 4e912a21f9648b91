"""Worker processes, for Python that would only queue for the interpreter in threads."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import cv2
from joblib.externals.loky import cpu_count
from joblib.externals.loky.backend import get_context

from oddframe.allocator import reuse_freed_memory

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def cores() -> int:
    """That this process may use, which in a container is not all that the machine has."""
    return cpu_count()


@contextmanager
def companion(serve: Callable[[Connection], None]) -> Iterator[Connection]:
    """A process that runs `serve` on the other end of this pipe.

    It does not run the caller's script again, and it ends when the caller does, however.
    """
    context = get_context("loky")
    (lifeline, held), (ours, theirs) = context.Pipe(duplex=False), context.Pipe()
    process = context.Process(target=_accompany, args=(serve, theirs, lifeline), env=_ONE_THREAD)
    with lifeline, theirs:
        process.start()
    try:
        with ours, held:
            yield ours
    finally:
        process.join()


def _accompany(serve: Callable[[Connection], None], pipe: Connection, lifeline: Any) -> None:
    _prepare(lifeline)
    with suppress(EOFError, ConnectionError):  # The caller has gone.
        serve(pipe)


def _prepare(lifeline: Any) -> None:
    def end_with_the_caller() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=end_with_the_caller, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller handles Ctrl-C.
    cv2.setNumThreads(1)
    reuse_freed_memory()
