"""Processes that run the cameras' predictors.

Predictors let go of the interpreter hundreds of times a frame. Many of them in one process spend
their time handing it to each other, and leave the other cores idle.
"""

import itertools
import signal
import threading
import traceback
import weakref
from collections import deque
from collections.abc import Sized
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from oddframe import processes
from oddframe.detection.ensemble import Ensemble, Seen
from oddframe.errors import OddframeError
from oddframe.footage.frame import Frame
from oddframe.model.trained import Predictors

CAMERAS_FOR_A_PROCESS = 4  # So few get along, and a process costs 100 MB.


class Hosts:
    """For any thread. Until there are more `cameras` than get along, it starts no process."""

    def __init__(self, cameras: Sized) -> None:
        self._cameras, self._cores = cameras, processes.cores()
        self._hosts: list[_Host] = []
        self._lock = threading.Lock()

    def start(self) -> None:
        """Starting takes a second, for which no frame should wait."""
        with self._lock:
            self._fill()
            for host in self._hosts:
                host.ask(-1, None)

    def stop(self) -> None:
        with self._lock:
            self._cores = 0
            while self._hosts:
                self._hosts.pop().close()

    def ensemble(self, predictors: Predictors) -> Ensemble:
        with self._lock:
            self._fill()
            host = min(self._hosts, key=lambda host: len(host.guests), default=None)
            guest = host and _Guest(host)
        if not guest:
            return predictors.ensemble()
        guest.host.ask(guest.key, predictors)
        return guest

    def _fill(self) -> None:
        for host in [host for host in self._hosts if host.dead]:
            self._hosts.remove(host)
            host.close()
        needed = -(-len(self._cameras) // CAMERAS_FOR_A_PROCESS)
        while needed > 1 and self._cores > 1 and len(self._hosts) < min(needed, self._cores):
            self._hosts.append(_Host())


class _Host:
    def __init__(self) -> None:
        self.guests: weakref.WeakSet[_Guest] = weakref.WeakSet()
        self.keys, self.left = itertools.count(), deque[int]()
        self.dead = False
        self._running, self._lock = ExitStack(), threading.Lock()
        self._pipe = self._running.enter_context(processes.companion(_serve))

    def ask(self, key: int, request: Predictors | Frame | None) -> Any:
        with self._lock:
            left = [self.left.popleft() for _ in range(len(self.left))]
            try:
                self._pipe.send((left, key, request))
                answer = self._pipe.recv()
            except (EOFError, OSError) as error:
                self.dead = True
                raise OddframeError(
                    "The process that analyses this camera was killed, perhaps for want of memory."
                ) from error
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        with self._lock:
            self._running.close()


class _Guest:
    """Stands for an ensemble in another process, which lives for as long as this does."""

    def __init__(self, host: _Host) -> None:
        self.host, self.key = host, next(host.keys)
        host.guests.add(self)
        weakref.finalize(self, host.left.append, self.key)

    def push(self, frame: Frame) -> Seen:
        seen: Seen = self.host.ask(self.key, replace(frame, original=None))
        return seen


def _serve(pipe: Connection) -> None:
    # A service manager signals every process, and the cameras need this one until they stop.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    ensembles: dict[int, Ensemble] = {}
    while True:
        left, key, request = pipe.recv()
        for old in left:
            ensembles.pop(old, None)
        answer: Seen | Exception | None = None
        try:
            if isinstance(request, Frame):
                answer = _light(ensembles[key].push(request))
            elif request:
                ensembles[key] = request.ensemble()
        except Exception:  # Not every error can be pickled, and none with its traceback.
            answer = RuntimeError(traceback.format_exc())
        pipe.send(answer)


def _light(seen: Seen) -> Seen:
    """Without the pictures that only a report shows, or the frame's cached grey."""
    evidence = {
        number: one and replace(one, expected=None, error=None)
        for number, one in seen.evidence.items()
    }
    return seen._replace(steadied=seen.steadied and replace(seen.steadied), evidence=evidence)
