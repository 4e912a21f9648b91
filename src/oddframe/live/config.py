"""The config file of `oddframe serve`. Its errors name the key and never repeat a value."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PlainValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from oddframe.errors import OddframeError, TableError
from oddframe.events.zones import Zones
from oddframe.footage.clock import parse_length, parse_moment
from oddframe.footage.listing import VIDEO_SUFFIXES
from oddframe.footage.selection import Selection
from oddframe.footage.streams.address import HIDDEN, Address, is_stream, without_logins
from oddframe.footage.streams.certificates import parse_certificate
from oddframe.model import detectors
from oddframe.model.preset import built_in_presets
from oddframe.predictors.base import Settings
from oddframe.yaml_files import complaint, read_yaml

_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)\}")
_SHORTEST_SECRET = 4  # Hiding a shorter one wherever it occurs would garble every message.


def _folder(info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path.cwd())


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return _folder(info) / path.expanduser()


def _address(given: object, info: ValidationInfo) -> Address:
    if not isinstance(given, str | int | Path):
        raise ValueError("give a URL, a webcam, a file or a folder")
    if isinstance(given, Path) and not os.path.isfile(given := _beside_the_file(given, info)):
        return Address("folder", str(given), ())
    text = f"webcam:{given}" if str(given).isdigit() else str(given)
    try:
        address = Address.parse(text, _folder(info))
    except OddframeError as error:
        raise ValueError(str(error)) from None
    if address.kind != "file" or os.path.isfile(address.shown):
        return address
    # A share may not be mounted yet, but `camera.local/sub` is a URL without its beginning.
    is_path = (
        re.match(r"[/\\~.]|[A-Za-z]:[/\\]", text.strip())
        and Path(text).suffix.lower() not in VIDEO_SUFFIXES
    )
    if not (is_path or os.path.isdir(address.shown)):
        raise ValueError(
            f"there is no file or folder {address}; a camera's URL begins with rtsp://"
        )
    return replace(address, kind="folder", shown=os.path.normpath(address.shown))


def _recordings(given: object, info: ValidationInfo) -> Path:
    if not isinstance(given, str | Path) or is_stream(text := str(given).strip()):
        raise ValueError("give a recorder's folder; a camera's URL goes under `cameras: NAME:`")
    folder = Path(os.path.normpath(_beside_the_file(Path(text), info)))
    if not text or os.path.isfile(folder):
        raise ValueError("give a recorder's folder; a single file goes under `cameras: NAME:`")
    return folder


def _time_of_day(given: object) -> time:
    # A date or a zone would be dropped in silence.
    if re.fullmatch(
        r"noon|midnight|\d\d?(:\d\d){0,2} ?([ap]\.?m\.?)?", text := str(given).strip().lower()
    ):
        with suppress(OddframeError):
            return parse_moment(text, "it", datetime.now(UTC)).time()
    raise ValueError("give a time of day such as 07:00, or a list of them")


def _pattern(given: str) -> str:
    try:
        return Selection.parse(timezone=UTC, pattern=given).pattern
    except OddframeError as error:
        raise ValueError(str(error).replace("--pattern", "it")) from None


def _offset(given: object) -> timedelta:
    try:
        return parse_length(str(given), "it")
    except OddframeError as error:
        raise ValueError(str(error)) from None


def _fingerprint(given: str, info: ValidationInfo) -> str:
    try:
        return parse_certificate(given, _folder(info))
    except OddframeError as error:
        raise ValueError(str(error)) from None


def _web_address(url: str) -> str:
    if not re.match(r"https?://[^/\s]", url):
        raise ValueError("it must begin with http:// or https://")
    return url.rstrip("/")


def _as_list(given: object) -> object:
    return given if isinstance(given, list | tuple) else [given]


def _camera_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("a camera's name is up to 40 of a-z, A-Z, 0-9, - and _, as in front_door")
    return name


def _frigate_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError("it is part of a URL, so use only a-z, A-Z, 0-9, - and _")
    return name


Location = Annotated[Path, AfterValidator(_beside_the_file)]
Source = Annotated[Address, PlainValidator(_address)]
Fingerprint = Annotated[str, AfterValidator(_fingerprint)]
Port = Annotated[int, Field(ge=1, le=65535)]
FrigateName = Annotated[str, AfterValidator(_frigate_name)]
Topic = Annotated[str, Field(pattern=r"^[^#+/$\s]([^#+\s]*[^#+/\s])?$")]


class CameraConfig(Settings):
    source: Source  # what is analysed
    record: Source | None = None  # the main stream, for clips; otherwise they are cut from `source`
    model: Location | None = None  # learned if absent
    loop: bool = False  # A file is played again when it ends.
    transport: Literal["tcp", "udp"] = "tcp"
    timeout_s: float = Field(default=10, ge=0.5, le=120)  # of silence, before connecting again
    # Trusted in place of the authorities. `source` and `record` may each have their own.
    certificate: Annotated[tuple[Fingerprint, ...], BeforeValidator(_as_list)] = ()
    zones: Zones = Field(default_factory=dict)

    @property
    def folder(self) -> Path | None:
        """The recorder's, if that is its source."""
        return Path(self.source.shown) if self.source.kind == "folder" else None

    @model_validator(mode="after")
    def _folder_stands_alone(self) -> Self:
        if self.record and "folder" in (self.source.kind, self.record.kind):
            raise ValueError("`record` is for two streams; a folder's clips come from its files")
        return self

    @model_validator(mode="after")
    def _certificate_is_used(self) -> Self:
        if self.certificate and not any(a and a.tls_server for a in (self.source, self.record)):
            raise ValueError("`certificate` protects only an rtsps://, https:// or rtmps:// URL")
        return self

    @model_validator(mode="before")
    @classmethod
    def _from_a_source(cls, given: object) -> object:
        return {"source": given} if isinstance(given, str) else given


class Webhook(Settings):
    url: SecretStr
    headers: dict[str, SecretStr] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_url(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @field_validator("url")
    @classmethod
    def _on_the_web(cls, url: SecretStr) -> SecretStr:
        _web_address(url.get_secret_value())
        return url


class Mqtt(Settings):
    host: str = Field(pattern=r"^([\w.-]+|[0-9a-fA-F:]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)$")
    port: Port = 1883
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    prefix: Topic = "oddframe"
    discovery_prefix: Topic = "homeassistant"


class Frigate(Settings):
    url: SecretStr
    username: str | None = None
    password: SecretStr | None = None
    certificate: Fingerprint | None = None
    label: FrigateName = "unusual"
    cameras: dict[str, FrigateName] = Field(default_factory=dict)  # Frigate's names, by ours

    @model_validator(mode="before")
    @classmethod
    def _from_a_url(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        url = _web_address(self.url.get_secret_value())
        if "@" in url or bool(self.username) != bool(self.password):
            raise ValueError("give the login as both `username` and `password`, beside `url`")
        if self.certificate and not url.startswith("https:"):
            raise ValueError("`certificate` protects only an https:// URL")
        return self


class Alerts(Settings):
    cooldown_s: float = Field(default=60, ge=0)  # in which an alert is not repeated
    max_age_s: float = Field(default=900, ge=1)  # of a recorder's footage, for it to be alerted
    webhook: Annotated[tuple[Webhook, ...], BeforeValidator(_as_list)] = ()
    mqtt: Mqtt | None = None
    frigate: Frigate | None = None
    apprise: Annotated[tuple[SecretStr, ...], BeforeValidator(_as_list)] = ()
    digest: Annotated[
        tuple[Annotated[time, PlainValidator(_time_of_day)], ...], BeforeValidator(_as_list)
    ] = ()

    @model_validator(mode="after")
    def _digest_goes_somewhere(self) -> Self:
        if self.digest and not (self.webhook or self.mqtt or self.apprise):
            raise ValueError("`digest` needs `apprise`, `webhook` or `mqtt` beside it")
        return self


class Retention(Settings):
    days: float = Field(default=30, gt=0)
    gigabytes: float = Field(default=10, gt=0)  # of clips and pictures
    free_gigabytes: float = Field(default=1, ge=0)  # to be left on the store's disk


class Learning(Settings):
    preset: str = "default"
    watch_minutes: float = Field(default=20, gt=0)  # of footage, before a camera's first model
    fit_minutes: float | None = Field(default=None, gt=0)  # for each fit; None is the preset's
    budget: float | None = Field(default=None, ge=0.01, le=1000)  # None is the model's own, or 2
    refit_days: float = Field(default=7, ge=0)  # 0 is never
    sample_gigabytes: float = Field(default=2, gt=0)  # of footage kept for refits, by camera

    @field_validator("preset")
    @classmethod
    def _built_in_or_a_file(cls, name: str, info: ValidationInfo) -> str:
        if name in built_in_presets():
            return name
        if not (path := _beside_the_file(Path(name), info)).is_file():
            raise ValueError(f"give a YAML file or one of {', '.join(built_in_presets())}")
        return str(path)


class Config(Settings):
    store: Location = Field(default=Path("store"), validate_default=True)
    host: str = "127.0.0.1"
    port: Port = 8420
    password: SecretStr | None = Field(default=None, min_length=1)
    hosts: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()  # further names of the page
    url: Annotated[str, AfterValidator(_web_address)] | None = None  # for links in alerts
    timezone: ZoneInfo = Field(default_factory=tzlocal.get_localzone)
    # Recorders' folders, all of whose cameras are watched, and a folder of models for those.
    source: Annotated[
        tuple[Annotated[Path, PlainValidator(_recordings)], ...], BeforeValidator(_as_list)
    ] = ()
    models: Location | None = None
    clock_offset: Annotated[timedelta, PlainValidator(_offset)] = timedelta()  # of the recorders
    pattern: Annotated[str, AfterValidator(_pattern)] = ""  # likewise
    cameras: dict[Annotated[str, AfterValidator(_camera_name)], CameraConfig] = Field(
        default_factory=dict
    )
    alerts: Alerts = Alerts()
    retention: Retention = Retention()
    learning: Learning = Learning()
    detector: str | None = Field(default=None, min_length=1)  # None is the one that is installed

    @field_validator("detector")
    @classmethod
    def _named_or_beside_the_file(cls, given: str | None, info: ValidationInfo) -> str | None:
        if given is None or given.casefold() == detectors.NONE:
            return given
        if os.path.exists(path := _beside_the_file(Path(given), info)):
            return str(path)
        if not detectors.hub_name(given):
            raise ValueError("give detr, none, a name on Hugging Face, or a file that exists")
        return given

    @field_validator("cameras", mode="before")
    @classmethod
    def _from_the_recorder(cls, given: object, info: ValidationInfo) -> object:
        """Settings for a camera of `source` need not repeat the folder."""
        if len(folders := info.data.get("source", ())) != 1 or not isinstance(given, dict):
            return given
        shared = {"source": folders[0]}
        return {n: shared | own if isinstance(own, dict) else own for n, own in given.items()}

    @field_validator("cameras")
    @classmethod
    def _names_differ(cls, cameras: dict[str, CameraConfig]) -> dict[str, CameraConfig]:
        if len({name.lower() for name in cameras}) < len(cameras):
            raise ValueError("two names differ only in case, so they would share a folder")
        return cameras

    @model_validator(mode="after")
    def _something_to_watch(self, info: ValidationInfo) -> Self:
        if not (self.cameras or self.source or (info.context or {}).get("only_alerts")):
            raise ValueError("cameras is missing; add it, or a recorder's folder as `source`")
        if self.models and not self.source:
            raise ValueError("`models` goes with `source`; give a camera its own `model`")
        for folder in self.folders:
            if Path(os.path.realpath(self.store)).is_relative_to(os.path.realpath(folder)):
                raise ValueError(
                    f"the store would be inside the recorder's folder {folder}, which oddframe "
                    "only reads; set `store` to a folder elsewhere"
                )
        return self

    @model_validator(mode="after")
    def _private_or_protected(self) -> Self:
        names = [("host", self.host), *(("hosts", name) for name in self.hosts)]
        names += [("url", urlsplit(self.url).hostname or "")] if self.url else []
        for key, name in names:
            if self.password is None and not is_loopback(name):
                raise ValueError(
                    f"`{key}: {name}` lets other machines see the cameras, so it needs a "
                    "password; add `password: ${ODDFRAME_PASSWORD}`"
                )
        return self

    @property
    def folders(self) -> list[Path]:
        """The recorders'."""
        own = (camera.folder for camera in self.cameras.values())
        return list(dict.fromkeys([*self.source, *filter(None, own)]))

    @property
    def selection(self) -> Selection:
        return Selection(zone=self.timezone, clock_offset=self.clock_offset, pattern=self.pattern)

    def zones_of(self, camera: str) -> Zones:
        """A camera that was found in a folder may have no entry here."""
        return self.cameras[camera].zones if camera in self.cameras else {}

    def of_any_camera(self, folder: Path) -> CameraConfig | None:
        """For those that `cameras` does not name, if the whole folder is to be watched."""
        if folder not in self.source:
            return None
        return CameraConfig.model_validate({"source": folder, "model": self.models})

    def redacted(self, text: str) -> str:
        """`text` without any secret of this config, or any URL's login."""
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        return without_logins(text)

    @cached_property
    def _secrets(self) -> list[str]:
        found = {secret for secret in _secrets_in(self) if len(secret) >= _SHORTEST_SECRET}
        return sorted(found, key=len, reverse=True)


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Address):
        yield from value.secrets
    elif isinstance(value, BaseModel):
        yield from _secrets_in(tuple(getattr(value, name) for name in type(value).model_fields))
    elif isinstance(value, dict | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(inner)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def read_config(
    path: Path, environment: Mapping[str, str] = os.environ, *, only_alerts: bool = False
) -> Config:
    """Paths in the file count from its folder, and `${NAME}` is taken from the environment.

    With `only_alerts`, the other settings are not read, and their variables need not be set.
    """
    if not path.is_file():
        raise TableError(f"There is no config file {path}; docs/live.md shows how to write one.")
    given = read_yaml(path, as_text=True)
    if not isinstance(given, dict):
        raise TableError(f"{path} must hold keys and values, such as `cameras:`.")
    # A container cannot know its address from outside, so whoever starts it says.
    if given.get("url") is None and environment.get("ODDFRAME_URL"):
        given["url"] = "${ODDFRAME_URL}"
    if only_alerts:
        others = Config.model_fields.keys() - {"alerts", "timezone"}
        given = {key: value for key, value in given.items() if key not in others}
    try:
        filled = _filled(given, (), environment)
        context = {"folder": path.absolute().parent, "only_alerts": only_alerts}
        return Config.model_validate(filled, context=context)
    except ValidationError as error:
        raise TableError(f"{path}: {without_logins(complaint(error))}.") from None
    except ValueError as error:
        raise TableError(f"{path}: {error}.") from None


def _filled(given: Any, key: tuple[object, ...], environment: Mapping[str, str]) -> Any:
    """With its variables replaced, and without the keys that were left empty."""
    if isinstance(given, dict):
        return {
            name: _filled(value, (*key, name), environment)
            for name, value in given.items()
            if value is not None or key == ("cameras",)
        }
    if isinstance(given, list):
        return [_filled(item, (*key, n), environment) for n, item in enumerate(given)]

    def value_of(variable: re.Match[str]) -> str:
        if variable[1] is None:
            return "${"
        if not environment.get(variable[1]):
            raise ValueError(
                f"{_dotted(key)} needs the environment variable {variable[1]}, which is not set; "
                "set it before starting"
            )
        return environment[variable[1]]

    return _VARIABLE.sub(value_of, given) if isinstance(given, str) else given


def _dotted(key: tuple[object, ...]) -> str:
    # With a colon or a space forgotten, a whole URL becomes a key.
    return without_logins(".".join(str(part) for part in key))
