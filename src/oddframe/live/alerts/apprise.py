"""Alerts for people, with the picture, through any service that Apprise knows."""

import logging
from pathlib import Path

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.attachment.file import AttachFile
from pydantic import SecretStr

from oddframe.errors import TableError
from oddframe.live.alerts.destination import Destination, Refused, silence
from oddframe.live.alerts.messages import Message

log = logging.getLogger(__name__)


class AppriseService(Destination):
    for_people = True

    def __init__(self, url: SecretStr, key: str, with_link: bool) -> None:
        silence("apprise", "urllib3")
        self._key, self._with_link = key, with_link
        # Apprise's own icons would be fetched from its site by whatever shows the message.
        asset = AppriseAsset(
            app_id="oddframe",
            app_desc="oddframe",
            app_url="",
            image_url_mask="",
            image_url_logo="",
        )
        self._apprise = Apprise(asset=asset)
        if not self._apprise.add(url.get_secret_value()):
            raise TableError(
                f"{key} is not a URL that Apprise can use; `apprise -vv --dry-run URL` says why."
            )
        if len(self._apprise) > 1:  # One's failure would repeat the message to the others.
            raise TableError(f"{key} holds several URLs; put each on its own line, after `- `.")

    def deliver(self, message: Message) -> None:
        if message.picture and self._notify(message, message.picture):
            return
        # Some servers refuse attachments, and the words must get through all the same.
        if not self._notify(message, None):
            raise Refused("the service did not take it; `apprise -vv -b test URL` says why")
        if message.picture:
            log.warning("%s did not take the picture, so the words went alone.", self._key)

    def _notify(self, message: Message, picture: Path | None) -> bool:
        """The picture goes as a file, because many of Apprise's services open it by its path."""
        body = message.body
        about = body.event or body.digest
        link = f"\n{about.url}" if about and self._with_link else ""
        calm = body.digest and not (body.digest.events or body.digest.troubles)
        return bool(
            self._apprise.notify(
                body.text + link,
                body.title,
                NotifyType.INFO if calm else NotifyType.WARNING,
                body_format=NotifyFormat.TEXT,
                attach=picture and AttachFile(str(picture), mimetype="image/jpeg"),  # type: ignore[no-untyped-call]
            )
        )
