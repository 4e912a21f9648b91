"""The SQLite file: checked, migrated, backed up, repaired, and with a reserve for a full disk."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from oddframe.errors import FolderError
from oddframe.live.store import schema
from oddframe.live.store.salvage import PAGE_BYTES, salvage

LOCKED_WAIT_S = 10.0
RESERVE_BYTES = 8 * 2**20
# Well within the spare file, which is all the log has after a start on a full disk.
_LOG_PAGES = 100
_SPARE_BYTES = 2**20
_APPLICATION = 0x6F646466  # "oddf"
_NO_VERSION = 256  # From here on it is noise in the header.
# Scores and tracks are most of the file, and matter least. No copy may bring an ended session back.
_BACKED_UP = ("events", "notices", "outbox", "facts")
_SALVAGED = (*_BACKED_UP, "scores", "tracks")


class StoreError(FolderError):
    """A store that cannot be opened, read or written."""


class _Damaged(Exception):
    pass


class Database:
    """Any thread may call it. Reading has a connection of its own, so no page holds up an alert."""

    def __init__(self, folder: Path) -> None:
        self.path, self.backup_path = folder / "events.db", folder / "backup.db"
        self.recovered: str | None = None  # what was done about the latest damage
        self.damaged = False  # It has shown since the file was opened, and `repair` is due.
        self.backup_due = False
        self._writing, self._reading = threading.RLock(), threading.Lock()
        # SQLite needs a little room even to open a file, before its own reserve is of any use.
        self._spare = folder / "reserve"
        self._spare.unlink(missing_ok=True)
        with self._explained():
            try:
                self._writer = self._opened()
            except _Damaged:
                self._rebuild()
                self._writer = self._opened()
            self._reader = _connect(self.path)
        self.keep_reserve()
        self._keep_spare()

    def close(self) -> None:
        if self.backup_due:
            with suppress(StoreError, OSError):
                self.back_up()
        with self._writing, self._reading:
            self._reader.close()
            self._writer.close()
        self._keep_spare()  # in the room that the log had

    @contextmanager
    def transaction(self, back_up: bool = True) -> Iterator[sqlite3.Connection]:
        """Without `back_up`, what it changes is not worth a new backup."""
        with self._writing, self._explained():
            changes = self._writer.total_changes
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
            if back_up and self._writer.total_changes > changes:
                self.backup_due = True

    def write(self, sql: str, *values: object, back_up: bool = True) -> int:
        """Gives the number of rows changed."""
        with self.transaction(back_up) as connection:
            return connection.execute(sql, values).rowcount

    def read(self, sql: str, *values: object) -> list[Any]:
        with self._reading, self._explained():
            return self._reader.execute(sql, values).fetchall()

    def keep_reserve(self) -> None:
        """Leaves free pages in the file and its log, which SQLite uses before asking the disk."""
        with suppress(StoreError), self._writing:
            with self.transaction() as connection:
                connection.execute("CREATE TABLE reserve AS SELECT zeroblob(?)", [RESERVE_BYTES])
            self.write("DROP TABLE reserve")

    def back_up(self) -> None:
        """A damaged file never replaces the backup."""
        self.backup_due = False
        try:
            with self._explained(), _new_file(self.backup_path) as copy:
                copy.execute("ATTACH ? AS store", [str(self.path)])
                copy.execute("BEGIN")
                for table in _BACKED_UP:
                    _check(copy, "store", table)
                    copy.execute(f"INSERT INTO main.{table} SELECT * FROM store.{table}")
        except BaseException:
            self.backup_due = True
            raise

    def repair(self) -> None:
        with self._writing, self._reading, self._explained():
            self._reader.close()
            self._writer.close()
            try:
                self._rebuild()
                self._writer, self.damaged = self._opened(), False
            except BaseException:  # Callers are to get StoreError, not a closed connection.
                self._writer = _connect(self.path)
                raise
            finally:
                self._reader = _connect(self.path)
        self.keep_reserve()

    def _keep_spare(self) -> None:
        with suppress(OSError):
            self._spare.write_bytes(bytes(_SPARE_BYTES))

    def _opened(self) -> sqlite3.Connection:
        copies = self.backup_path, Path(f"{self.path}-wal")
        if not _size(self.path) and any(map(_size, copies)):
            raise _Damaged
        connection = _connect(self.path)
        try:
            self._prepare(connection)
        except BaseException as error:
            connection.close()
            if _is_damage(error):
                raise _Damaged from error
            raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        def asked(sql: str) -> Any:
            return connection.execute(sql).fetchone()[0]

        found, version = _layout(connection), asked("PRAGMA user_version")
        fitting = [n for n, layout in enumerate(_layouts(), 1) if layout <= found]
        signed = asked("PRAGMA application_id") == _APPLICATION
        if found and not (signed or fitting):
            raise StoreError(f"{self.path} is another program's; set `store` to a new folder.")
        if signed and len(schema.STEPS) < version < _NO_VERSION:
            raise StoreError(f"{self.path} was written by a later oddframe; upgrade this one.")
        # SQLite's own check passes a garbled header or column name.
        if found and not (signed and version in fitting):
            raise _Damaged
        if asked("PRAGMA integrity_check(1)") != "ok":
            raise _Damaged
        for table in _BACKED_UP if found else ():
            _check(connection, "main", table)
        connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
        if asked("PRAGMA journal_mode = WAL") != "wal":
            raise StoreError(f"{self.path} cannot be kept safely here; put it on a local disk.")
        # An alert must not outlive its event, even in a power cut.
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
        # Or a repair would find outdated rows in the free pages.
        connection.execute("PRAGMA secure_delete = ON")
        _migrate(connection, schema.STEPS[version:], version)
        connection.execute("DROP TABLE IF EXISTS reserve")

    def _rebuild(self) -> None:
        """From every row that can be read, and then the backup's. It fails before it moves any."""
        aside = self.path.with_name(time.strftime("damaged-%Y%m%d-%H%M%S.db"))
        while aside.exists():
            aside = aside.with_stem(f"{aside.stem}-again")
        rebuilt = self.path.with_name("rebuilt.db")
        with _new_file(rebuilt) as connection:
            connection.execute("BEGIN")
            read, restored = salvage([self.path, self.backup_path], connection, _SALVAGED)
        for ending in "-shm", "-wal", "":
            with suppress(FileNotFoundError):
                Path(f"{self.path}{ending}").replace(f"{aside}{ending}")
        rebuilt.replace(self.path)
        fate = f"damaged, and is kept as {aside.name}" if aside.exists() else "gone"
        backup = "There was no backup, so anything that could not be read is lost."
        if self.backup_path.exists():
            made = time.strftime(
                "%Y-%m-%d %H:%M:%S", time.localtime(self.backup_path.stat().st_mtime)
            )
            backup = f"The backup of {made} gave {restored} more; a later change may be missing."
        self.recovered = (
            f"{self.path} was {fate}. Events that could be read from it: {read}. {backup}"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, _Damaged) as error:
            if _is_damage(error):
                self.damaged = True
                raise StoreError(
                    f"{self.path} is damaged. It is rebuilt shortly, or at the next start; "
                    "check its disk."
                ) from error
            if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                raise
            if _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise StoreError(
                    f"{self.path} stayed locked for {LOCKED_WAIT_S:g} s; close the program that "
                    "has it open, and keep the store on a local disk, not a network share."
                ) from error
            raise StoreError(
                f"Cannot use {self.path} ({error}); check that its disk is local, "
                "can be written to and has room."
            ) from error


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, LOCKED_WAIT_S, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_damage(error: BaseException) -> bool:
    damage = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
    # A complaint about a garbled schema quotes it, and these others have no code of their own.
    garbled = str(error).startswith(("unsupported file format", "Could not decode to UTF-8"))
    return isinstance(error, _Damaged | UnicodeDecodeError) or garbled or _code(error) in damage


def _check(connection: sqlite3.Connection, file: str, table: str) -> None:
    if connection.execute(f"PRAGMA {file}.quick_check({table})").fetchall()[0][0] != "ok":
        raise _Damaged
    for _ in connection.execute(f"SELECT * FROM {file}.{table}"):
        pass  # Garbled text shows only when it is read.


def _layout(connection: sqlite3.Connection) -> set[bytes]:
    return {row[0] for row in connection.execute("SELECT CAST(sql AS BLOB) FROM sqlite_master")}


def _layouts() -> Iterator[set[bytes]]:
    """Of each version in turn."""
    with closing(sqlite3.connect(":memory:")) as model:
        for step in schema.STEPS:
            model.executescript(step)
            yield _layout(model)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _migrate(connection: sqlite3.Connection, steps: Sequence[str], version: int) -> None:
    for number, step in enumerate(steps, version + 1):
        connection.executescript(
            f"BEGIN IMMEDIATE; {step}; PRAGMA application_id = {_APPLICATION};"
            f"PRAGMA user_version = {number}; COMMIT"
        )


@contextmanager
def _new_file(path: Path) -> Iterator[sqlite3.Connection]:
    """An empty store, which gets this name once it has been filled and is on the disk."""
    unfinished = path.with_suffix(".part")
    unfinished.unlink(missing_ok=True)
    try:
        with closing(_connect(unfinished)) as connection:
            connection.executescript(
                f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = MEMORY;"
                "PRAGMA synchronous = OFF"
            )
            _migrate(connection, schema.STEPS, 0)
            yield connection
            connection.commit()
        with unfinished.open("r+b") as file:
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
