"""Where an export's files are until all of them are whole."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from oddframe.errors import FolderError

# Not hidden, so that whoever opens the folder after a kill sees what to delete.
_PREFIX = "unfinished-export-"
_LEFT_BY_A_KILL = re.compile(rf"({_PREFIX}|\.export-)[a-z0-9_]{{8}}")  # the second by 0.1.0
_MARK = ".oddframe"  # It keeps a later scan from taking the copies for footage.


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder inside `out`, which is deleted afterwards."""
    _check_folder(out)
    created = not out.exists()
    try:
        if created:
            (out / _MARK).mkdir(parents=True, exist_ok=True)
        _sweep(out)
        with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=out) as stage, _lock(Path(stage)):
            yield Path(stage)
    except OSError as error:
        if error.filename and out.absolute() not in Path(error.filename).absolute().parents:
            raise
        raise FolderError(
            f"Cannot write the export to {out} ({error.strerror or error}); "
            "make room, or name another folder."
        ) from error
    finally:
        with suppress(OSError):
            if created and os.listdir(out) == [_MARK]:
                (out / _MARK).rmdir()
                out.rmdir()


def publish(names: Mapping[Path, str], out: Path) -> None:
    """Give the staged files these names in `out`, once all are on the disk."""
    for path in names:
        with path.open("r+b") as file:
            os.fsync(file.fileno())
    if taken := [name for name in names.values() if os.path.lexists(out / name)]:
        raise FolderError(f"{out / taken[0]} was written meanwhile; export again.")
    for path, name in names.items():
        path.rename(out / name)


def _check_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise FolderError(f"{out} is a file; name a folder for the export.")
    for folder in out.resolve(), *out.resolve().parents:
        if (folder / _MARK / "contents.json").exists():
            raise FolderError(
                f"{folder} holds a scan or a model, and nothing else may be kept in it; "
                "name another folder for the export."
            )


def _lock(stage: Path) -> FileLock:
    (stage / _MARK).mkdir(exist_ok=True)
    return FileLock(stage / _MARK / "lock", timeout=0)


def _sweep(out: Path) -> None:
    """A stage that nobody holds the lock of was left by a kill."""
    for stage in out.iterdir():
        if _LEFT_BY_A_KILL.fullmatch(stage.name) and not stage.is_symlink():
            with suppress(OSError):  # A lock that is held raises TimeoutError.
                with _lock(stage):
                    pass
                shutil.rmtree(stage)
