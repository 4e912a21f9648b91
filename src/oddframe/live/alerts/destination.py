"""What the sender asks of anything that takes alerts."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable

from oddframe.live.alerts.messages import Message

TIMEOUT_S = 10.0


def silence(*libraries: str) -> None:
    """They log parts of URLs, which no list of whole secrets would catch."""
    for library in libraries:
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)


class Undelivered(Exception):
    """Its text is logged and stored, so it quotes nothing from the config or from a library."""


class Refused(Undelivered):
    """The fault may lie in this message, so the next is worth trying."""


class Unwanted(Exception):
    """It has no use for this message, which is given up. The text says why."""


class Destination(ABC):
    for_people = False  # They want no `end` and no `update`.

    def start(self, on_return: Callable[[], None]) -> None:  # noqa: B027
        """`on_return` may be called when it is worth trying again."""

    @abstractmethod
    def deliver(self, message: Message) -> None:
        """Returns once the message has been taken, or raises Undelivered or Unwanted."""

    def refresh(self) -> None:  # noqa: B027
        """A camera's state or settings may have changed. It must not block."""

    def stop(self) -> None:  # noqa: B027
        """Without waiting long for the other side."""
