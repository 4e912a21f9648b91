"""Taking turns at the interpreter, for many detectors in one process.

A detector lets go of the interpreter hundreds of times a frame. Many at once spend their time
handing it to each other, and push each other's arrays out of the cache. A network does not need
it, so whoever runs one gives up the turn meanwhile.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_own = threading.local()


@contextmanager
def turn(turns: threading.Semaphore) -> Iterator[None]:
    with turns:
        _own.turns = turns
        try:
            yield
        finally:
            _own.turns = None


@contextmanager
def out_of_turn() -> Iterator[None]:
    """Does nothing in a thread that has no turn."""
    if turns := getattr(_own, "turns", None):
        turns.release()
    try:
        yield
    finally:
        if turns:
            turns.acquire()
