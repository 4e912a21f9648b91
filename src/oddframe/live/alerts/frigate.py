"""Events in Frigate's own timeline, as what its API calls manual events."""

import math
import time
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import requests
from requests.adapters import HTTPAdapter

from oddframe.footage.streams.address import Address
from oddframe.footage.streams.certificates import certificate_of, fingerprint, handshake
from oddframe.live import config
from oddframe.live.alerts.destination import (
    TIMEOUT_S,
    Destination,
    Refused,
    Undelivered,
    Unwanted,
    silence,
)
from oddframe.live.alerts.messages import EventJson, Message
from oddframe.live.cameras.recorder import PADDING_S
from oddframe.live.store import Store

NAME = "frigate"  # as a destination
# Frigate dates an event by when it is told, so a later one would point at the wrong footage.
LATEST_S = 45.0
TEST_S = 5
_MADE = "frigate/events"  # in the store: by our id, Frigate's id and when it was asked for
_KEPT = 200
_STORED_WITHIN_S = 60.0  # Frigate answers before it has stored an event.


class _Pinned(HTTPAdapter):
    """Trusts one certificate, whatever its name and dates, and no other."""

    def __init__(self, trusted: str) -> None:
        self._trusted = trusted
        super().__init__()

    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, assert_fingerprint=self._trusted, **kwargs)


class Frigate(Destination):
    def __init__(self, settings: config.Frigate, store: Store) -> None:
        silence("urllib3")
        self._settings, self._store = settings, store
        self._url = settings.url.get_secret_value().rstrip("/").removesuffix("/api")
        self._session = requests.Session()
        self._session.headers["User-Agent"] = "oddframe"
        if settings.certificate:
            self._session.mount("https://", _Pinned(settings.certificate))
            # Through a proxy, the connection would not be the adapter's own.
            self._session.verify = self._session.trust_env = False

    def deliver(self, message: Message) -> None:
        body = message.body
        if body.notice and body.notice.kind == "test":
            self._create(body.camera, {"sub_label": "test", "duration": TEST_S})
        elif body.event and body.type == "new":
            self._begin(body.event)
        elif body.event and body.type == "end":
            self._end(body.event)
        else:
            raise Unwanted("Frigate takes only events")

    def stop(self) -> None:
        self._session.close()

    def _begin(self, event: EventJson) -> None:
        made: dict[str, tuple[str | None, float]] = self._store.get(_MADE, {})
        theirs, asked = made.get(event.id, (None, None))
        if asked and not theirs:  # The answer was lost, and its event would stay open for ever.
            theirs = self._unclaimed(event.camera, {other for other, _ in made.values()})
        if not theirs:
            now = time.time()
            if now - event.end.timestamp() > LATEST_S:
                raise Unwanted("too late for its timeline")
            self._remember(made, event.id, None, asked := now)
            before_s = math.ceil(min(max(0.0, now - event.start.timestamp()), 600) + PADDING_S)
            what = {"sub_label": event.reason[:100], "duration": None, "pre_capture": before_s}
            theirs = self._create(event.camera, what)
        self._remember(made, event.id, theirs, asked or time.time())

    def _end(self, event: EventJson) -> None:
        theirs, asked = self._store.get(_MADE, {}).get(event.id, (None, 0.0))
        if not theirs:
            raise Unwanted("its start was not sent")
        path = f"events/{quote(theirs, safe='')}/end"
        answer = self._call("PUT", path, json={"end_time": max(event.end.timestamp(), asked + 1)})
        if answer.status_code == 400:  # By Frigate's clock, that is before the start.
            answer = self._call("PUT", path, json={})
        if _is_unknown(answer):
            if abs(time.time() - asked) > _STORED_WITHIN_S:
                raise Unwanted("Frigate no longer has the event")
            raise Refused("Frigate has not stored the event yet")
        _content_of(answer)

    def _create(self, camera: str, what: dict[str, Any]) -> str:
        path = f"events/{self._name_of(camera)}/{self._settings.label}/create"
        answer = self._call("POST", path, json=what | {"include_recording": True})
        if _is_unknown(answer):
            raise Unwanted(
                f"it has no camera {self._name_of(camera)}; map the name in alerts.frigate.cameras"
            )
        content = _content_of(answer)
        if not (isinstance(content, dict) and isinstance(content.get("event_id"), str)):
            raise Undelivered("the answer is not Frigate's; check the URL")
        return content["event_id"]

    def _unclaimed(self, camera: str, claimed: set[str | None]) -> str | None:
        asked = {"cameras": self._name_of(camera), "labels": self._settings.label, "in_progress": 1}
        listed = _content_of(self._call("GET", "events", params=asked))
        return next((event["id"] for event in listed if event["id"] not in claimed), None)

    def _remember(self, made: dict[str, Any], ours: str, theirs: str | None, asked: float) -> None:
        made[ours] = theirs, asked
        self._store.put(_MADE, dict([*made.items()][-_KEPT:]))

    def _name_of(self, camera: str) -> str:
        return self._settings.cameras.get(camera, camera)

    def _call(self, method: str, path: str, **more: Any) -> requests.Response:
        """It signs in at the first refusal, and again whenever its token has run out."""
        answer, settings = self._request(method, path, **more), self._settings
        if answer.status_code == 401 and settings.username and settings.password:
            self._session.headers.pop("Authorization", None)
            login = {"user": settings.username, "password": settings.password.get_secret_value()}
            signed_in = self._request("POST", "login", json=login)
            if signed_in.status_code == 401:
                raise Undelivered("Frigate refused the login; check username and password")
            _check(signed_in)
            # As a cookie, whose name can be set, the token may be marked for HTTPS alone.
            token = next(
                (c.value for c in signed_in.cookies if (c.value or "").count(".") == 2), ""
            )
            self._session.headers["Authorization"] = f"Bearer {token}"
            answer = self._request(method, path, **more)
        return answer

    def _request(self, method: str, path: str, **more: Any) -> requests.Response:
        try:
            return self._session.request(
                method, f"{self._url}/api/{path}", timeout=TIMEOUT_S, allow_redirects=False, **more
            )
        except requests.Timeout:
            raise Undelivered(f"no answer within {TIMEOUT_S:g} s") from None
        except requests.exceptions.SSLError:
            raise Undelivered(self._why_distrusted()) from None
        except requests.RequestException:
            raise Undelivered("no connection; check the host and the port") from None

    def _why_distrusted(self) -> str:
        with suppress(OSError, ValueError), handshake(Address.parse(self._url), TIMEOUT_S) as tls:
            return (
                "its certificate is not trusted, so no password was sent; if it is Frigate's own, "
                f"add `certificate: {fingerprint(certificate_of(tls))}` under alerts.frigate"
            )
        return "no secure connection; if Frigate has TLS turned off, begin the URL with http://"


def _is_unknown(answer: requests.Response) -> bool:
    """Frigate's own word for a camera or an event that it lacks, and not that of a wrong URL."""
    with suppress(ValueError, AttributeError):
        return answer.status_code == 404 and answer.json().get("success") is False
    return False


def _check(answer: requests.Response) -> None:
    status = answer.status_code
    causes = {
        400: "; port 8971 needs https://",
        401: "; give `username` and `password`",
        403: "; the user needs the admin role",
        404: "; check the URL",
    }
    if status >= 300:
        failure = Refused if status in (422, 500) else Undelivered
        cause = causes.get(status, "; give the final URL" if status < 400 else "")
        raise failure(f"Frigate answered HTTP {status}{cause}")


def _content_of(answer: requests.Response) -> Any:
    _check(answer)
    try:
        return answer.json()
    except ValueError:
        raise Undelivered("the answer is not Frigate's; check the URL") from None
