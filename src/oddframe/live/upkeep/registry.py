"""A camera's models, numbered: the one in use, a few before it, and the operator's own."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from oddframe.errors import UsageError
from oddframe.model.folder import read_model
from oddframe.model.trained import Trained

EARLIER_KEPT = 3

Origin = Literal["given", "first", "refit"]


class Version(BaseModel, frozen=True):
    number: int
    created: float  # Unix seconds
    origin: Origin
    footage_s: float
    note: str
    in_use: bool = False
    knows_the_day: bool = True  # or it was learned before the camera had been watched for a day
    # The start and end of each segment that it learned from.
    learned_from: tuple[tuple[float, float], ...] = ()


class State(BaseModel):
    in_use: int | None = None
    given: str = ""  # a digest of the operator's model as it was last seen
    due: float | None = None  # the next refit; None for a model that the operator gave
    began: float | None = None  # when this view was first seen, unless the operator gave a model
    areas_changed: float = 0.0  # when the ignored areas last were
    hurry_after: float = 0.0  # a refit that cannot wait for `due` still waits for this
    refused: str = ""  # why the latest refit changed nothing


class ModelRegistry:
    """Each version is a folder that is complete before it gets its number."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stage = folder / "unfinished"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self._stage, ignore_errors=True)
        self._versions: list[Version] = []  # newest first
        for path in folder.glob("[0-9]*/version.json"):
            with suppress(ValidationError):
                self._versions.append(Version.model_validate_json(path.read_bytes()))
        self._versions.sort(key=lambda version: -version.number)
        try:
            self.state = State.model_validate_json((folder / "state.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            self.state = State()

    def versions(self) -> list[Version]:
        """Newest first."""
        in_use = self.state.in_use
        return [v.model_copy(update={"in_use": v.number == in_use}) for v in self._versions]

    def latest_given(self) -> Version | None:
        return next((version for version in self._versions if version.origin == "given"), None)

    def before(self, number: int | None) -> Version:
        for version in self._versions:
            if version.number < (number or 0):
                return version
        raise UsageError("This camera has no earlier model to go back to.")

    def folder(self, version: Version) -> Path:
        """Holds `model`, which is a model folder like any other."""
        return self._folder / str(version.number)

    def read(self, version: Version) -> Trained:
        return read_model(self.folder(version) / "model")

    def stage(self) -> Path:
        """An empty folder, to be filled and then given to `add`."""
        self.clear_stage()
        self._stage.mkdir()
        return self._stage

    def clear_stage(self) -> None:
        shutil.rmtree(self._stage, ignore_errors=True)

    def add(self, **about: object) -> Version:
        numbers = [int(path.name) for path in self._folder.iterdir() if path.name.isdecimal()]
        version = Version.model_validate(about | {"number": max(numbers, default=0) + 1})
        described = version.model_dump_json(exclude={"in_use"})
        (self._stage / "version.json").write_text(described, "utf-8")
        self._stage.rename(self.folder(version))
        self._versions = [version, *self._versions]
        return version

    def change(self, **changes: object) -> None:
        self.state = self.state.model_copy(update=changes)
        unfinished = self._folder / "state.part"
        unfinished.write_text(self.state.model_dump_json(), "utf-8")
        unfinished.replace(self._folder / "state.json")

    def prune(self) -> None:
        given = self.latest_given()
        for version in self._versions[1 + EARLIER_KEPT :]:
            if version is not given and version.number != self.state.in_use:
                self._versions = [other for other in self._versions if other is not version]
                shutil.rmtree(self.folder(version), ignore_errors=True)
