"""The password: typed once in a browser, which then keeps a cookie, or sent with each API call."""

import base64
import hmac
import secrets
import time
from collections import deque
from contextlib import suppress

from starlette.requests import Request

from oddframe.live.store import Store, StoreError

LASTS_S = 30 * 24 * 3600
MOST_GUESSES, GUESSING_S = 10, 60


class TooManyGuesses(Exception):
    pass


class Sessions:
    """A cookie is a random token, good while the store lists it.

    The list has only digests, keyed with the password, so a new password ends every session.
    """

    def __init__(self, password: str, store: Store) -> None:
        self._password, self._database = password.encode(), store.database
        self._open: dict[str, float] = dict(self._database.read("SELECT * FROM sessions"))
        self._wrong: deque[tuple[float, str]] = deque(maxlen=100 * MOST_GUESSES)
        # Browsers share cookies between ports, and so between instances.
        self.cookie = f"oddframe-{store.instance}"

    def begin(self, request: Request) -> str:
        """The browser's earlier session ends, as Sign out could no longer reach it."""
        token, now = secrets.token_urlsafe(32), time.time()
        digest = self._digest(token)
        self._open[digest] = now + LASTS_S
        with suppress(StoreError):  # The operator must get in to see what is wrong with it.
            self.end(request)
            with self._database.transaction(back_up=False) as connection:
                connection.execute("DELETE FROM sessions WHERE until < ?", [now])
                connection.execute("INSERT INTO sessions VALUES (?, ?)", (digest, now + LASTS_S))
        return token

    def end(self, request: Request) -> None:
        """If the store fails, the session ends until a restart, and this can be tried again."""
        digest = self._digest(request.cookies.get(self.cookie, ""))
        if digest in self._open:
            self._open[digest] = 0.0
            self._database.write("DELETE FROM sessions WHERE digest = ?", digest, back_up=False)
            self._open.pop(digest, None)

    def knows(self, request: Request) -> bool:
        if self._open.get(self._digest(request.cookies.get(self.cookie, "")), 0.0) > time.time():
            return True
        offered = _password_in(request.headers.get("authorization", ""))
        return offered is not None and self.is_password(offered, request)

    def is_password(self, offered: bytes, request: Request) -> bool:
        address, now = request.client.host if request.client else "", time.monotonic()
        guesses = sum(who == address and now - when < GUESSING_S for when, who in self._wrong)
        if guesses >= MOST_GUESSES:
            raise TooManyGuesses("Too many wrong passwords. Wait a minute, then try again.")
        if hmac.compare_digest(offered, self._password):
            return True
        self._wrong.append((now, address))
        return False

    def _digest(self, token: str) -> str:
        return hmac.digest(self._password, token.encode(), "sha256").hex()


def _password_in(authorization: str) -> bytes | None:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")  # the bytes as they were sent
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return None
