"""Alerts as JSON in a POST."""

import base64

import requests

from oddframe.errors import TableError
from oddframe.live import config
from oddframe.live.alerts.destination import TIMEOUT_S, Destination, Refused, Undelivered, silence
from oddframe.live.alerts.messages import Message

# These say that the receiver is away, busy or set up wrongly, whatever the message.
_ABOUT_THE_RECEIVER = {401, 404, 405, 407, 408, 429, 502, 503, 504}


class Webhook(Destination):
    def __init__(self, settings: config.Webhook, key: str) -> None:
        silence("urllib3")
        self._url = settings.url.get_secret_value()
        self._headers: dict[str, str | bytes] = {
            name: value.get_secret_value().encode() for name, value in settings.headers.items()
        }
        try:
            requests.Request("POST", self._url, self._headers).prepare()
        except ValueError:
            raise TableError(
                f"{key} has a URL or a header that HTTP does not allow; percent-encode any of "
                "`# / ? @` in a password, and keep each header on one line."
            ) from None

    def deliver(self, message: Message) -> None:
        body = message.body
        if body.digest and message.picture:
            sheet = base64.b64encode(message.picture.read_bytes()).decode()
            body = body.model_copy(
                update={"digest": body.digest.model_copy(update={"sheet": sheet})}
            )
        own = {"Content-Type": "application/json", "Idempotency-Key": body.id}
        try:
            # A redirect would drop the body and carry the headers to another host.
            with requests.post(
                self._url,
                body.model_dump_json().encode(),
                headers={"User-Agent": "oddframe", **own, **self._headers},
                timeout=TIMEOUT_S,
                allow_redirects=False,
                stream=True,
            ) as answer:
                status = answer.status_code
        except requests.Timeout:
            raise Undelivered(f"no answer within {TIMEOUT_S:g} s") from None
        except requests.exceptions.SSLError:
            raise Undelivered("no secure connection; check the receiver's certificate") from None
        except requests.RequestException:
            raise Undelivered("no connection; check the host and the port") from None
        if 300 <= status < 400:
            raise Undelivered(f"redirected with HTTP {status}; give the final URL")
        if status in _ABOUT_THE_RECEIVER:
            raise Undelivered(f"the receiver answered HTTP {status}")
        if status >= 400:
            raise Refused(f"the receiver refused it with HTTP {status}")
