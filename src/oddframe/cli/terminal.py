"""Results go to stdout; progress and messages go to stderr. Users' text is never markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from types import TracebackType
from typing import TYPE_CHECKING, Any

from oddframe.progress import Progress

if TYPE_CHECKING:  # A search that prints JSON does without it.
    from rich.console import Console

SOME_FOOTAGE_UNREAD = 3


@cache
def _messages() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(text: object) -> str:
    """A file's name may hold escape codes, or bytes that are no text at all."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def tell(message: str) -> None:
    _messages().print(printable(message))


def say(line: str = "") -> None:
    print(printable(line))


def say_json(result: Any) -> None:
    print(json.dumps(result, indent=1, default=str))


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*headings, box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 400).print(table)


class Notes(Progress):
    """For work too short for a bar."""

    def note(self, message: str) -> None:
        tell(message)


class Bars(Notes):
    """A bar with the time left on a terminal; in a log, a line for each task."""

    def __init__(self) -> None:
        from rich import progress as bars

        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=_messages(),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not _messages().is_terminal,
        )
        self._task = self._bars.add_task("Starting", total=None)

    def __enter__(self) -> "Bars":
        self._bars.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if _messages().is_terminal:
            self._bars.stop()

    def start(self, task: str, total: float | None) -> None:
        finished, self._task = self._task, self._bars.add_task(printable(task), total=total)
        self._bars.update(finished, visible=False)
        if not _messages().is_terminal:
            tell(f"{task}...")

    def advance(self, amount: float) -> None:
        self._bars.advance(self._task, amount)
