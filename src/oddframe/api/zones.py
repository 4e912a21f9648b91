"""The zones that a scan or a monitor is given: as a file, or as what such a file would hold."""

import os
import re
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from oddframe.api.inputs import Location
from oddframe.errors import TableError, UsageError
from oddframe.events.zones import Zone, Zones
from oddframe.footage.streams.address import without_logins
from oddframe.progress import SILENT, Progress
from oddframe.yaml_files import complaint, read_yaml

GivenZones = Location | Mapping[str, Any]  # a file, or each zone by its name


class _HasZones(BaseModel):
    """Other keys are let through, since it may be the config of `serve`."""

    zones: Zones = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: object) -> object:
        pairs = given.items() if isinstance(given, dict) else ()
        return {key: value for key, value in pairs if value is not None}


class ZoneFile(_HasZones):
    """It has `zones` for one camera, or `cameras` that each have them."""

    cameras: dict[str, _HasZones] = Field(default_factory=dict)
    timezone: str | None = None
    clock_offset: str | None = None

    @classmethod
    def of(cls, given: GivenZones | None) -> Self:
        if given is None or isinstance(given, Mapping):
            try:
                return cls.model_validate({"zones": dict(given or {})})
            except ValidationError as error:
                raise UsageError(f"{complaint(error)}.") from None
        try:
            read = cls.model_validate(read_yaml(Path(given), as_text=True))
        except ValidationError as error:
            raise TableError(f"{given}: {without_logins(complaint(error))}.") from None
        if bool(read.zones) == any(camera.zones for camera in read.cameras.values()):
            raise TableError(
                f"{given} must have `zones:` either at its top or under its cameras, as "
                "docs/zones.md shows. Those drawn on a camera's page can be downloaded there."
            )
        read.timezone = read.timezone and os.path.expandvars(read.timezone)
        return read

    def by_camera(
        self, cameras: Collection[str], progress: Progress = SILENT
    ) -> dict[str, dict[str, Zone]]:
        """For those of the footage's cameras that have any. One with no name is ""."""
        listed = {name: camera.zones for name, camera in self.cameras.items()}
        if self.zones or (len(listed) == 1 and not any(cameras)):
            if len(cameras) > 1:
                raise UsageError(
                    f"The footage is of {', '.join(cameras)}, and the zones name no camera; "
                    "choose one with --camera, or put each one's `zones:` under `cameras:`."
                )
            return dict.fromkeys(cameras, self.zones or next(iter(listed.values())))
        known = {_plain(name): zones for name, zones in listed.items()}
        found = {name: known[_plain(name)] for name in cameras if _plain(name) in known}
        if listed and not found:
            raise UsageError(
                f"The zones are for {', '.join(listed)}, and the footage is of "
                f"{', '.join(filter(None, cameras)) or 'no named camera'}; give the cameras the "
                "same names, or use a file with only `zones:` at its top."
            )
        scanned = set(map(_plain, cameras))
        if unused := [name for name in listed if listed[name] and _plain(name) not in scanned]:
            progress.note(f"No footage is of {', '.join(unused)}, so those zones are not used.")
        return {name: zones for name, zones in found.items() if zones}


def _plain(camera: str) -> str:
    """A recorder's "Front Door" is the config's front_door."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", camera).casefold())
