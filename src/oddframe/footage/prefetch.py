"""Overlapping decoding with whatever consumes the frames."""

import queue
import threading
from collections.abc import Generator, Iterable
from typing import TypeVar

T = TypeVar("T")


def prefetched(iterable: Iterable[T], depth: int) -> Generator[T, None, None]:
    """Iterate in a background thread, at most `depth` items ahead of the consumer.

    Closing the generator stops the thread, and waits for the item that it is working on.
    """
    ready: queue.SimpleQueue[tuple[T] | BaseException | None] = queue.SimpleQueue()
    room: queue.SimpleQueue[None] = queue.SimpleQueue()  # a token for each free place
    stopped = threading.Event()
    for _ in range(depth - 1):
        room.put(None)

    def produce() -> None:
        try:
            items = iter(iterable)
            try:
                for item in items:
                    ready.put((item,))
                    room.get()
                    if stopped.is_set():
                        break
            finally:
                if isinstance(items, Generator):
                    items.close()
        except BaseException as error:
            ready.put(error)
        else:
            ready.put(None)

    thread = threading.Thread(target=produce, name="oddframe-prefetch", daemon=True)
    thread.start()
    try:
        freed = 0
        while (message := ready.get()) is not None:
            if isinstance(message, BaseException):
                raise message
            # Waking the thread for each item would cost more than a still frame does.
            if (freed := freed + 1) >= depth / 2:
                for _ in range(freed):
                    room.put(None)
                freed = 0
            yield message[0]
    finally:
        stopped.set()
        room.put(None)
        if thread is not threading.current_thread():  # The garbage collector runs in any thread.
            thread.join()
