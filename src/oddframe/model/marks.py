"""The marked events in a model's folder. Each keeps its frames, so that it suits any later model.

They lie beside the model's own files and are no part of them: learning again leaves them alone.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from oddframe.errors import ModelError
from oddframe.folders import MARKS, link_or_copy
from oddframe.predictors.base import Settings
from oddframe.predictors.kinds import Kind
from oddframe.predictors.sightings import Edges

Mark = Literal["normal", "unusual"]

MOST_MARKS = 300  # of each kind, the latest
_RECORD = "mark.json"
_LARGEST_RECORD = 2**17


class Record(Settings):
    """mark.json"""

    mark: Mark
    at: float  # Unix seconds of the event, or of the mark if the footage has no clock
    cause: str  # the event's reason, without a name
    files: tuple[Annotated[str, StringConstraints(pattern=r"^\w[\w+.-]*\.mp4$")], ...]
    start: float  # these two in seconds of the first file
    end: float
    sensitivity: float = Field(default=1.0, ge=1, le=1000)  # at which it was an event
    box: Edges | None = None  # in fractions; only of an event that tracks raised
    kind: Kind = ""
    # The kinds of the named tracks that its boxes were about, and their middles in fractions.
    tracked: tuple[tuple[Kind, float, float], ...] = ()
    kept_by: str = ""  # the store and camera of a server that keeps it up to date


@dataclass(frozen=True)
class MarkedEvent:
    id: str
    record: Record
    folder: Path  # that has its files

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.record.files]


def folder_of(model: Path, event_id: str) -> Path:
    return model / MARKS / event_id


def read_marks(model: Path, *, skip_damaged: bool = False) -> list[MarkedEvent]:
    marked = []
    for path in sorted(model.glob(f"{MARKS}/*/{_RECORD}")):
        try:
            marked.append(_read(path.parent))
        except FileNotFoundError:  # It was taken back just now.
            continue
        except (OSError, ValueError) as error:
            if not skip_damaged:
                raise ModelError(
                    f"The mark in {path.parent} is damaged; delete that folder."
                ) from error
    return marked


def keep_mark(model: Path, event: MarkedEvent) -> None:
    """The record goes last, so that a reader finds the whole mark or none."""
    folder = folder_of(model, event.id)
    if folder.is_symlink() or folder.parent.is_symlink():
        raise ModelError(f"{folder} is a link, which oddframe never makes; delete it.")
    folder.mkdir(parents=True, exist_ok=True)
    for path in event.paths:
        own = folder / path.name
        if not own.is_file() or own.stat().st_size != path.stat().st_size:
            link_or_copy(path, own)
    with suppress(OSError, ValueError):
        if _read(folder).record == event.record:
            return
    unfinished = folder / "mark.part"
    unfinished.unlink(missing_ok=True)
    unfinished.write_text(event.record.model_dump_json(indent=1), "utf-8")
    unfinished.replace(folder / _RECORD)


def drop_marks(events: Iterable[MarkedEvent]) -> None:
    for event in events:
        (event.folder / _RECORD).unlink(missing_ok=True)
        shutil.rmtree(event.folder, ignore_errors=True)


def _read(folder: Path) -> MarkedEvent:
    """A model may come from a stranger, so nothing in it may lead elsewhere."""
    if any(path.is_symlink() for path in (folder.parent, folder, *folder.iterdir())):
        raise ValueError("it has a link")
    with (folder / _RECORD).open("rb") as file:
        event = MarkedEvent(
            folder.name, Record.model_validate_json(file.read(_LARGEST_RECORD)), folder
        )
    if not all(path.is_file() for path in event.paths):
        raise ValueError("its frames are missing")
    return event
