"""How far a recorder's camera has been judged. It is kept among the store's facts."""

import json
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from oddframe.live.store.records import LAG
from oddframe.live.store.store import Store

LEAST_GAP_S = 2.0  # Less can come of names that count whole seconds.


class Run(NamedTuple):
    """Files that follow each other without a gap, and have been judged."""

    first: float  # the start of the first file
    last: float  # and of the last one
    end: float
    state: str  # of the last file when it was read; empty if that is to be tried again


class Bookmark(NamedTuple):
    """Where to go on after a stop, so that the detector is in the state that it had."""

    since: float  # All that began before this is in the store.
    file: float  # the start of the file in which the warm-up begins
    seconds: float = 0.0  # into that file
    offset: float = 0.0  # as in its Part


class Runs:
    """In order, and in memory."""

    def __init__(self, runs: list[Run]) -> None:
        self.runs = sorted(runs)

    def of(self, start: float) -> Run | None:
        """The run that has the file with this start."""
        run = self._before(start)
        return run if run and start <= run.last else None

    def reached(self, start: float) -> float:
        """Up to when the file with this start has been judged."""
        run = self.of(start)
        return run.end if run else start

    def add(self, start: float, end: float, state: str) -> Run | None:
        """Gives the run that is new or has changed, if one has."""
        before = self._before(start)
        if before and start < before.last:
            return None
        if before and start == before.last:
            run = before._replace(end=max(end, before.end), state=state)
        elif before and before.state and start - before.end < LEAST_GAP_S:
            run = Run(before.first, start, max(end, before.end), state)
        else:
            run = Run(start, start, end, state)
        place = bisect_right(self.runs, start, key=lambda run: run.first)
        self.runs[place - bool(before and before.first == run.first) : place] = [run]
        return None if run == before else run

    def forget_before(self, end: float) -> Iterator[Run]:
        while self.runs[1:] and self.runs[0].end < end:
            yield self.runs.pop(0)

    def _before(self, start: float) -> Run | None:
        place = bisect_right(self.runs, start, key=lambda run: run.first)
        return self.runs[place - 1] if place else None


class Ledger:
    """None of it is worth a backup of its own: what is read twice is still stored once."""

    def __init__(self, store: Store, camera: str) -> None:
        self._store, self._camera = store, camera

    def floor(self) -> float | None:
        """Files that start by then were learned from, or were too old to be judged."""
        return self._store.get(f"floor/{self._camera}")

    def set_floor(self, floor: float) -> None:
        self._store.put(f"floor/{self._camera}", floor)

    def bookmark(self) -> Bookmark | None:
        stored = self._store.get(f"bookmark/{self._camera}")
        return Bookmark(*stored) if stored else None

    def set_bookmark(self, bookmark: Bookmark) -> None:
        self._put(f"bookmark/{self._camera}", bookmark)

    def set_lag(self, seconds: float) -> None:
        self._put(LAG + self._camera, max(0.0, seconds))

    def runs(self) -> Runs:
        sql = "SELECT value FROM facts WHERE key > ? AND key < ?"
        rows = self._store.database.read(sql, self._key(""), self._key("~"))
        return Runs([Run(*json.loads(value)) for (value,) in rows])

    def put_run(self, run: Run) -> None:
        self._put(self._key(run.first), run)

    def remove_run(self, run: Run) -> None:
        sql = "DELETE FROM facts WHERE key = ?"
        self._store.database.write(sql, self._key(run.first), back_up=False)

    def _key(self, first: object) -> str:
        return f"run/{self._camera}/{first}"

    def _put(self, key: str, value: object) -> None:
        sql = "INSERT OR REPLACE INTO facts VALUES (?, ?)"
        self._store.database.write(sql, key, json.dumps(value), back_up=False)
