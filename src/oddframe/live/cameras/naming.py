"""The thread in which the object detector runs, so that no frame or alert waits for it."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from oddframe.api.detectors import choose_detector
from oddframe.naming.namer import Naming
from oddframe.progress import Progress

log = logging.getLogger(__name__)


class _Logged(Progress):
    def note(self, message: str) -> None:
        log.info("%s", message)


@contextmanager
def naming_apart(given: str | None) -> Iterator[Naming | None]:
    """For all cameras. Each asks only once it has had its answer, so they take turns."""
    if (detector := choose_detector(given, _Logged(), "detector: detr")) is None:
        yield None
        return
    executor = ThreadPoolExecutor(1, "naming")
    try:
        yield Naming(detector, executor)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
