"""The config file of `oddframe serve`. Its errors name the key and never repeat a value."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping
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
from oddframe.footage.streams.address import HIDDEN, Address, without_logins
from oddframe.footage.streams.certificates import parse_certificate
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
        raise ValueError("give a URL, a webcam or a file")
    text = f"webcam:{given}" if str(given).isdigit() else str(given)
    try:
        address = Address.parse(text, _folder(info))
    except OddframeError as error:
        raise ValueError(str(error)) from None
    if address.kind == "file" and not os.path.isfile(address.shown):
        raise ValueError(f"there is no file {address}; a camera's URL begins with rtsp://")
    return address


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


Location = Annotated[Path, AfterValidator(_beside_the_file)]
Source = Annotated[Address, PlainValidator(_address)]
Fingerprint = Annotated[str, AfterValidator(_fingerprint)]
Port = Annotated[int, Field(ge=1, le=65535)]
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


class Alerts(Settings):
    cooldown_s: float = Field(default=60, ge=0)  # in which an alert is not repeated
    webhook: Annotated[tuple[Webhook, ...], BeforeValidator(_as_list)] = ()
    mqtt: Mqtt | None = None
    apprise: Annotated[tuple[SecretStr, ...], BeforeValidator(_as_list)] = ()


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
    cameras: dict[Annotated[str, AfterValidator(_camera_name)], CameraConfig] = Field(min_length=1)
    alerts: Alerts = Alerts()
    retention: Retention = Retention()
    learning: Learning = Learning()

    @field_validator("cameras")
    @classmethod
    def _names_differ(cls, cameras: dict[str, CameraConfig]) -> dict[str, CameraConfig]:
        if len({name.lower() for name in cameras}) < len(cameras):
            raise ValueError("two names differ only in case, so they would share a folder")
        return cameras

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


def read_config(path: Path, environment: Mapping[str, str] = os.environ) -> Config:
    """Paths in the file count from its folder, and `${NAME}` is taken from the environment."""
    if not path.is_file():
        raise TableError(f"There is no config file {path}; docs/live.md shows how to write one.")
    given = read_yaml(path, as_text=True)
    if not isinstance(given, dict):
        raise TableError(f"{path} must hold keys and values, such as `cameras:`.")
    # A container cannot know its address from outside, so whoever starts it says.
    if given.get("url") is None and environment.get("ODDFRAME_URL"):
        given["url"] = "${ODDFRAME_URL}"
    try:
        filled = _filled(given, (), environment)
        return Config.model_validate(filled, context={"folder": path.absolute().parent})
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
