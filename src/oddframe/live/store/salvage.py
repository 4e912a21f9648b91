"""Reading the rows out of a damaged SQLite file. The layout is in sqlite.org/fileformat.html.

SQLite finds a row through the header, the schema and its table's tree, so one bad page can hide
all the others. Here each page that holds rows is shown to SQLite as a table of its own, and a
row's table is known by the types of its values.
"""

import json
import shutil
import sqlite3
import struct
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

PAGE_BYTES = 4096
_TABLE_LEAF = 0x0D
_LOG_HEADER, _FRAME_HEADER = 32, 24
_MOST_COLUMNS = 24
_ABSENT = "no such column"  # SQLite gives a column's default where a row has fewer values
_WITHOUT_BLOBS = ", ".join(f"iif(typeof(c{n}) = 'blob', x'', c{n})" for n in range(_MOST_COLUMNS))
_TYPES: dict[str, Any] = {"TEXT": str, "INTEGER": int, "REAL": int | float, "BLOB": bytes}


class _Row(NamedTuple):
    rowid: int
    values: tuple[Any, ...]
    whole: bool  # or its blob, which goes on in other pages, is left empty


def salvage(sources: Sequence[Path], into: sqlite3.Connection, tables: Sequence[str]) -> list[int]:
    """Fills empty tables, and counts the events that each source gave. Earlier sources prevail."""
    columns = {table: into.execute(f"PRAGMA table_info({table})").fetchall() for table in tables}
    events, scored = [0] * len(sources), set()
    partial: list[tuple[int, _Row]] = []

    def insert(source: int, row: _Row) -> None:
        for table, wanted in columns.items():
            if (values := _fitted(row, wanted)) is None or not _is_usable(table, values):
                continue
            if table == "scores":  # It has no key to keep a second copy out.
                if values[:2] in scored:
                    continue
                scored.add(values[:2])
            names = ", ".join(column["name"] for column in wanted[: len(values)])
            marks = ", ".join("?" * len(values))
            sql = f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({marks})"
            events[source] += into.execute(sql, values).rowcount * (table == "events")

    for source, path in enumerate(sources):
        for row in _rows(path):
            if row.whole:
                insert(source, row)
            else:
                partial.append((source, row))
    for source, row in partial:
        insert(source, row)
    return events


def _fitted(row: _Row, columns: Sequence[sqlite3.Row]) -> tuple[Any, ...] | None:
    """Its values, if they fit these columns. An earlier version's row lacks the last ones."""
    values = row.values
    if columns[0]["pk"] and columns[0]["type"] == "INTEGER" and values[:1] == (None,):
        values = (row.rowid, *values[1:])
    fit = all(
        isinstance(value, _TYPES[column["type"]])
        or (value is None and not (column["notnull"] or column["pk"]))
        for value, column in zip(values, columns, strict=False)
    )
    return values if fit and 1 < len(values) <= len(columns) else None


def _is_usable(table: str, values: tuple[Any, ...]) -> bool:
    if table == "facts":
        try:
            json.loads(values[1])
        except ValueError:
            return False
    return True


def _rows(path: Path) -> Iterator[_Row]:
    if not path.exists():
        return
    scratch = path.with_name("salvage.part")
    try:
        shutil.copyfile(path, scratch)
        with scratch.open("r+b") as file:
            _apply_log(Path(f"{path}-wal"), file)
            file.seek(0)
            file.write(_first_page())
            leaves = dict(_leaves(file))
        if not leaves:
            return
        with closing(sqlite3.connect(scratch, isolation_level=None)) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            for page, cells in leaves.items():
                connection.executescript(
                    f"PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = {page};"
                    "PRAGMA writable_schema = RESET"
                )
                yield from filter(None, (_row(connection, cell) for cell in range(cells)))
    finally:
        scratch.unlink(missing_ok=True)


def _row(connection: sqlite3.Connection, cell: int) -> _Row | None:
    for columns in "*", _WITHOUT_BLOBS:
        with suppress(sqlite3.DatabaseError, MemoryError):
            sql = f"SELECT rowid, {columns} FROM leaf LIMIT 1 OFFSET ?"
            if found := connection.execute(sql, [cell]).fetchone():
                values = tuple(value for value in found[1:] if value != _ABSENT)
                return _Row(found[0], values, whole=columns == "*")
    return None


def _first_page() -> bytes:
    """A sound header, and a schema with one table that any row fits."""
    columns = ", ".join(f"c{n} DEFAULT '{_ABSENT}'" for n in range(_MOST_COLUMNS))
    with closing(sqlite3.connect(":memory:")) as model:
        model.executescript(f"PRAGMA page_size = {PAGE_BYTES}; CREATE TABLE leaf ({columns})")
        page = bytearray(model.serialize()[:PAGE_BYTES])
    page[28:32] = bytes(4)  # Without a page count, SQLite goes by the file's size.
    return bytes(page)


def _leaves(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """The number of each page that holds rows, and how many it holds."""
    file.seek(PAGE_BYTES)
    for number, page in enumerate(iter(lambda: file.read(PAGE_BYTES), b""), 2):
        if len(page) == PAGE_BYTES and page[0] == _TABLE_LEAF:
            yield number, min(int.from_bytes(page[3:5]), PAGE_BYTES // 6)


def _apply_log(log: Path, file: BinaryIO) -> None:
    """After a crash the latest transactions are only there, and SQLite needs a sound file."""
    with suppress(FileNotFoundError), log.open("rb") as frames:
        salt, uncommitted = frames.read(_LOG_HEADER)[16:24], {}
        size = _FRAME_HEADER + PAGE_BYTES
        while len(frame := frames.read(size)) == size and frame[8:16] == salt:
            number, pages_at_commit = struct.unpack_from(">II", frame)
            uncommitted[number] = frame[_FRAME_HEADER:]
            if pages_at_commit:
                for number, page in uncommitted.items():
                    if 0 < number <= pages_at_commit:
                        file.seek((number - 1) * PAGE_BYTES)
                        file.write(page)
                uncommitted.clear()
