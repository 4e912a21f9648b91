"""The packets of one connection that wait for analysis."""

import threading
from collections import deque
from collections.abc import Iterator

from oddframe.footage.streams.decoding import Received

LONGEST_S = 6.0


class Backlog:
    """Adding never waits. If even decoding is too slow, all up to the next key frame is skipped."""

    def __init__(self) -> None:
        self.skipped = 0
        self._packets: deque[Received] = deque()
        self._changed = threading.Condition()
        self._closed = self._skipping = False

    def add(self, received: Received) -> None:
        with self._changed:
            if self._packets and received.arrived > self._packets[0].arrived + LONGEST_S:
                self.discard()
            if self._skipping and not received.key:
                self.skipped += 1
                return
            self._packets.append(
                received._replace(after_break=True) if self._skipping else received
            )
            self._skipping = False
            self._changed.notify()

    def discard(self) -> None:
        with self._changed:
            self.skipped += len(self._packets)
            self._packets.clear()
            self._skipping = True

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Received]:
        """Until it is closed and empty."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._packets or self._closed)
                if not self._packets:
                    return
                received = self._packets.popleft()
            yield received
