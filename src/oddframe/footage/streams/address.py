"""Where a live camera is, as people type it, and how to speak of it without its password."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlsplit

from oddframe.errors import UsageError

_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
_TLS_PORTS = {"rtsps": 322, "https": 443, "rtmps": 443}
_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_HOST = re.compile(r"(\[[0-9a-fA-F:.%\w]+\]|[\w.-]+)(:\d{1,5})?(?=[/?]|$)")
# Some cameras take the login in the path or query, where an @ does not end a user's name.
_LOGIN_IN_PATH = re.compile(r"[^@:/]+(:\d{1,5})?[/?][^@]*=")
_LOGIN_AND_QUERY = re.compile(r"([^/]*)@([\w.-]+(?::\d+)?/[^@?]*\?[^@]*=.*)")
_SECRET_FIELD = re.compile(r"((?:password|passwd|pass|pwd|token|key|auth)=)([^&\s]+)", re.I)
_USER_INFO = re.compile(r"(://)\S*@")
HIDDEN = "***"


@dataclass(frozen=True)
class Address:
    """`str` and `repr` leave out the login and the path, which may hold a token."""

    kind: Literal["network", "webcam", "file", "folder"]
    shown: str
    # What to open. A password such as `a%41` may be raw or encoded, so there can be two to try.
    targets: tuple[str, ...] = field(repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        return self.shown

    @property
    def tls_server(self) -> tuple[str, int] | None:
        """Its host and port, if it speaks TLS."""
        if self.kind != "network" or (url := urlsplit(self.shown)).scheme not in _TLS_PORTS:
            return None
        return url.hostname or "", url.port or _TLS_PORTS[url.scheme]

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> "Address":
        """A URL, a webcam (`webcam:0`, `/dev/video0`), or a file's path from `folder`."""
        text = text.strip()
        if url := _URL.fullmatch(text):
            return cls._on_network(url[1].lower(), url[2])
        if _is_webcam(text):
            return cls("webcam", text, (text.removeprefix("webcam:"),))
        path = folder / Path(text).expanduser()
        if "@" in text and not path.exists():  # It must not be repeated as a missing file's name.
            raise UsageError("The address is no file or URL; begin it with rtsp:// or http://.")
        return cls("file", str(path), (str(path),))

    @classmethod
    def _on_network(cls, scheme: str, rest: str) -> "Address":
        if scheme not in _SCHEMES:
            raise UsageError(f"A camera cannot be read over {scheme}; use rtsp:// or http://.")
        login, _, place = rest.rpartition("@")
        if _LOGIN_IN_PATH.match(rest):
            login, place = "", rest
        elif both := _LOGIN_AND_QUERY.fullmatch(rest):
            login, place = both.groups()
        host = _HOST.match(place)
        if host is None or not _is_usable(host[0]):
            raise UsageError("The URL has no usable host; write rtsp://user:password@host/path.")
        secrets = [match[2] for match in _SECRET_FIELD.finditer(place)]
        place = place.replace("#", "%23").replace(" ", "%20")
        logins = [""]
        if login:
            user, _, password = login.partition(":")
            readings = [(unquote(user), unquote(password)), (user, password)]
            if re.search(r"%(?![0-9a-fA-F]{2})|[@/#]", password) or "\ufffd" in readings[0][1]:
                readings.reverse()  # An encoder would not have left these.
            logins = [f"{quote(a, safe='')}:{quote(b, safe='')}@" for a, b in readings]
            secrets += [form for _, b in readings for form in (b, quote(b, safe=""))]
        targets = tuple(dict.fromkeys(f"{scheme}://{login}{place}" for login in logins))
        return cls("network", f"{scheme}://{host[0]}", targets, tuple(filter(None, secrets)))


def is_stream(text: str) -> bool:
    """Whether this names a live camera, as opposed to a file or folder."""
    return bool(_URL.fullmatch(text)) or _is_webcam(text)


def without_logins(text: str) -> str:
    """For any text that may quote a URL."""
    return _SECRET_FIELD.sub(rf"\1{HIDDEN}", _USER_INFO.sub(rf"\1{HIDDEN}@", text))


def _is_usable(host_and_port: str) -> bool:
    try:
        url = urlsplit(f"//{host_and_port}")
        return bool((url.hostname or "").encode("idna")) and url.port != 0
    except ValueError:
        return False


def _is_webcam(text: str) -> bool:
    return text.startswith(("webcam:", "/dev/video", "/dev/v4l/"))
