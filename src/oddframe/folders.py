"""Replacing a folder's contents all at once, and only if oddframe wrote them.

New files are staged inside the folder, so that a mount point or the working directory can be a
target. Renaming the stage is the commit; `settle` finishes a commit that a crash cut short.
The result that makes way can be kept, in a numbered folder below `.oddframe/earlier`.
"""

import filecmp
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from oddframe.errors import FolderError
from oddframe.progress import SILENT, Progress

_OWN = ".oddframe"
MARKS = "marks"  # in a model's folder. They outlast each new model.
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}
# Among them the lock files of spreadsheets, so that an open events.csv does not stop cron.
_LITTER_STARTS = ("._", "~$", ".~lock.")
# By these a scan is known when the list of its files is damaged or was not copied.
_SCAN_START = re.compile(rb'\{\s*"format": \d+,\s*"model"')
_SCAN_FILE = re.compile(
    r"scan\.json|report\.html|(scores|events|boxes|tracks)\.csv|readings/[\w.]+\.np[yz]"
    r"|media/(index\.json|all-events\.mp4|(parts/)?event-e?[0-9a-f]+(-[a-z]+)?\.(mp4|jpg|js))"
)


class OutputFolder:
    """A folder that is locked for one writer. Use `claim` to get one."""

    def __init__(self, path: Path, kind: str, keep_earlier: bool = False) -> None:
        self.path = path
        self.kind = kind
        self.kept: Path | None = None  # where `replace` moved the earlier result
        self._keep_earlier = keep_earlier

    @property
    def scratch(self) -> Path:
        """Unfinished work. It survives a crash, and goes with the next commit."""
        folder = self.path / _OWN / "scratch"
        folder.mkdir(exist_ok=True)
        return folder

    @contextmanager
    def replace(self) -> Iterator[Path]:
        """Yield an empty folder, which becomes the contents if the block ends well."""
        stage = self.path / _OWN / "stage"
        shutil.rmtree(stage, ignore_errors=True)
        (stage / "new").mkdir(parents=True)
        try:
            yield stage / "new"
            _check_owned(self.path, self.kind)
            files = _files(stage / "new")
            before = _files(self.path)
            # A folder that has been emptied is in the way too.
            earlier = sorted({name.split("/")[0] for name in before + os.listdir(stage / "new")})
            contents = {"kind": self.kind, "files": files, "replaces": earlier}
            (stage / "contents.json").write_text(json.dumps(contents), encoding="utf-8")
            if self._keep_earlier and before and not _same_files(self.path, stage / "new"):
                _mark_as_kept(stage / "leaving", self.kind, before)
            for path in [*stage.rglob("*"), stage]:
                _sync(path)
            stage.rename(stage.with_name("commit"))
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        _sync(stage.parent)
        self.kept = _finish_commit(self.path)
        shutil.rmtree(self.scratch, ignore_errors=True)


@contextmanager
def claim(
    path: Path, kind: str, *, keep_earlier: bool = False, progress: Progress = SILENT
) -> Iterator[OutputFolder]:
    """Lock `path` for writing a `kind` of result, before the long job that makes it.

    Give `keep_earlier` unless the new result takes over all of the old, as a scan does.
    `progress` is told where the earlier result went.
    """
    if path.exists() and not path.is_dir():
        raise FolderError(f"{path} is a file; name a new or empty folder for the {kind}.")
    if _has_links(path / _OWN):
        raise FolderError(f"{path / _OWN} holds a link, which oddframe never makes; delete it.")
    settle(path)
    _check_owned(path, kind)
    created = not path.exists()
    own = path / _OWN
    try:
        own.mkdir(parents=True, exist_ok=True)
        with FileLock(own / "lock", timeout=0):
            folder = OutputFolder(path, kind, keep_earlier)
            yield folder
            if folder.kept:
                progress.note(f"The earlier {kind} is kept in {folder.kept}")
    except Timeout:
        created = False
        raise FolderError(
            f"Another oddframe is writing to {path}; wait for it, or name another folder."
        ) from None
    except OSError as error:
        name = str(error.filename or "").removeprefix("file:")  # as FFmpeg is given it
        if name and not Path(name).absolute().is_relative_to(path.absolute()) and path.exists():
            raise
        raise FolderError(
            f"Cannot write the {kind} to {path} ({error.strerror or error}); "
            "make room, or name another folder."
        ) from error
    finally:
        if created and not _files(path) and set(_files(own)) <= {"lock"}:
            shutil.rmtree(path, ignore_errors=True)


def settle(path: Path) -> None:
    """Finish an interrupted commit, if there is one. Call it before reading a folder."""
    own = path / _OWN
    if (own / "commit").is_dir() and not _has_links(own):
        with FileLock(own / "lock"):
            if (own / "commit").is_dir():
                _finish_commit(path)


def own_file(path: Path, name: str) -> Path:
    """A place for a note about a result's folder, which outlasts each new result."""
    return path / _OWN / name


def kind_of(path: Path) -> str:
    """What oddframe wrote there, such as "model"; empty if nothing."""
    settle(path)
    return _contents(path)[0] if path.is_dir() and _has_files(path) else ""


def is_empty(path: Path) -> bool:
    """Whether it holds no result, nor any part of one."""
    return not _files(path)


def link_or_copy(old: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    new.unlink(missing_ok=True)
    try:
        os.link(old, new)
    except OSError:  # Memory cards and many shares have no links.
        shutil.copyfile(old, new)


def _has_files(path: Path) -> bool:
    return any(entry.is_file() and not is_litter(entry.name) for entry in path.iterdir())


def is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith(_LITTER_STARTS)


def _has_links(folder: Path) -> bool:
    return folder.is_symlink() or any(path.is_symlink() for path in folder.rglob("*"))


def _same_files(one: Path, other: Path) -> bool:
    names = _files(one)
    return names == _files(other) and all(
        (one / name).is_file() and filecmp.cmp(one / name, other / name, shallow=False)
        for name in names
    )


def _mark_as_kept(leaving: Path, kind: str, files: list[str]) -> None:
    """With a list of its own, the kept folder is a result like any other, wherever it is moved."""
    (leaving / _OWN).mkdir(parents=True)
    (leaving / _OWN / "contents.json").write_text(
        json.dumps({"kind": kind, "files": files}), encoding="utf-8"
    )


def _keep(old: Path, earlier: Path) -> Path:
    earlier.mkdir(exist_ok=True)
    numbers = [int(path.name) for path in earlier.iterdir() if path.name.isdecimal()]
    kept = old.rename(earlier / str(max(numbers, default=0) + 1))
    _sync(earlier)
    return kept


def _finish_commit(path: Path) -> Path | None:
    """Gives where the old result is kept. Every step is a rename that a crash lets us repeat."""
    own = path / _OWN
    commit = own / "commit"
    if (commit / "contents.json").exists():
        if not (commit / "old").exists():
            (commit / "leaving").mkdir(exist_ok=True)
            earlier = json.loads((commit / "contents.json").read_bytes())["replaces"]
            for entry in list(path.iterdir()):
                if entry.name in earlier:
                    entry.rename(commit / "leaving" / entry.name)
            (commit / "leaving").rename(commit / "old")
        for entry in list((commit / "new").iterdir()):
            entry.rename(path / entry.name)
        _sync(path)
        (commit / "contents.json").replace(own / "contents.json")
        _sync(own)
    kept = _keep(commit / "old", own / "earlier") if (commit / "old" / _OWN).is_dir() else None
    shutil.rmtree(commit)
    return kept


def _check_owned(path: Path, kind: str) -> None:
    written_kind, written = _contents(path)
    files = _files(path)
    foreign = [name for name in files if name not in written]
    if foreign:
        raise FolderError(
            f"{path} holds {foreign[0]}, which is not part of an oddframe {kind}; "
            "move it away, or name a new or empty folder."
        )
    if files and written_kind != kind:
        raise FolderError(
            f"{path} holds a {written_kind}; name a new or empty folder for the {kind}."
        )


def _contents(path: Path) -> tuple[str, set[str]]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        contents = json.loads((path / _OWN / "contents.json").read_bytes())
        return str(contents["kind"]), {str(name) for name in contents["files"]}
    with suppress(OSError, ValueError, KeyError, TypeError):  # copied without its hidden folder
        index = json.loads((path / "model.json").read_bytes())
        if str(index["written_by"]).startswith("oddframe"):
            return "model", {"model.json", *map(str, index["files"])}
    with suppress(OSError), (path / "scan.json").open("rb") as file:
        if _SCAN_START.match(file.read(100)) or (path / _OWN).is_dir():
            return "scan", set(filter(_SCAN_FILE.fullmatch, _files(path)))
    return "", set()


def _files(folder: Path) -> list[str]:
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [n for n in folders if Path(parent) != folder or n not in (_OWN, MARKS)]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        names += [
            Path(parent, name).relative_to(folder).as_posix()
            for name in files + links
            if not is_litter(name)
        ]
    return sorted(names)


def _sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return  # Windows cannot open a folder.
    handle = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
