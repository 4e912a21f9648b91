"""Who does the jobs: threads, this machine's processes, or (in cluster.py) a Ray cluster."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Protocol, TypeVar

from oddframe.errors import OddframeError

Task = TypeVar("Task")
Result = TypeVar("Result")
Advance = Callable[[float], None]  # is told of work as it is done
Work = Callable[[Task, Advance], Iterator[Result]]


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks run at once."""

    def run(
        self, work: Work[Task, Result], tasks: Sequence[Task], advance: Advance
    ) -> Generator[Result, None, None]:
        """Each task's results as they come. `work` goes to each worker once.

        Closing the generator stops the work.
        """


class _Stopped(Exception):
    """Ends a thread's task when its results are no longer wanted."""


@dataclass(frozen=True)
class Threads:
    """They start at once and share decoding and a GPU, but take turns at the detector."""

    count: int

    def run(
        self, work: Work[Task, Result], tasks: Sequence[Task], advance: Advance
    ) -> Generator[Result, None, None]:
        messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        stopping = threading.Event()

        def advance_or_stop(amount: float) -> None:
            if stopping.is_set():
                raise _Stopped
            if amount:
                advance(amount)

        def do(task: Task) -> None:
            for result in work(task, advance_or_stop):
                messages.put((result,))

        pool = ThreadPoolExecutor(self.count)
        try:
            for task in tasks:
                pool.submit(do, task).add_done_callback(messages.put)
            for _ in tasks:
                while isinstance(message := messages.get(), tuple):
                    yield message[0]
                message.result()
        finally:
            stopping.set()
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Processes:
    """They take a second to start, and then each has a core to itself."""

    count: int

    def run(
        self, work: Work[Task, Result], tasks: Sequence[Task], advance: Advance
    ) -> Generator[Result, None, None]:
        from oddframe.processes import companion  # which a short scan need not wait for

        waiting, count = deque(tasks), min(self.count, len(tasks))
        with ExitStack() as running:
            busy = [running.enter_context(companion(_serve)) for _ in range(count)]
            for pipe in busy:
                pipe.send(work)
                pipe.send(waiting.popleft())
            while busy:
                ready: Sequence[Any] = wait(busy)
                for pipe in ready:
                    kind, content = _receive(pipe)
                    if kind == "result":
                        yield content
                    elif kind == "advance":
                        advance(content)
                    elif kind == "error":
                        raise content
                    elif waiting:
                        pipe.send(waiting.popleft())
                    else:
                        busy.remove(pipe)


def _receive(pipe: Connection) -> tuple[str, Any]:
    try:
        return pipe.recv()
    except (EOFError, OSError) as error:
        raise OddframeError(
            "A worker process was killed, perhaps for want of memory; run the command again, "
            "and it goes on from here."
        ) from error


def _serve(pipe: Connection) -> None:
    done, told_at = 0.0, 0.0

    def advance(amount: float, every_s: float = 0.25) -> None:
        nonlocal done, told_at
        done += amount
        if time.monotonic() >= told_at + every_s:
            pipe.send(("advance", done))
            done, told_at = 0.0, time.monotonic()

    work = pipe.recv()
    while True:
        task = pipe.recv()
        try:
            for result in work(task, advance):
                pipe.send(("result", result))
        except Exception as error:
            pipe.send(("error", error))
        advance(0.0, every_s=0.0)
        pipe.send(("done", None))
