"""Drains the outbox. Each destination has its own thread, so one that hangs delays nothing else."""

import logging
import threading
import time
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from oddframe.live.alerts import frigate, mqtt
from oddframe.live.alerts.destination import Destination, Refused, Undelivered, Unwanted
from oddframe.live.alerts.messages import Message, message_of, site_of
from oddframe.live.alerts.webhook import Webhook
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Config, is_loopback
from oddframe.live.store import Alert, Store, StoreError

log = logging.getLogger(__name__)

FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 60.0
STOPPING_S = 2.0


def destinations(config: Config) -> list[str]:
    """Named by position: URLs are secret, and mending one should keep the alerts that wait."""
    alerts = config.alerts
    return [
        *_numbered("webhook", alerts.webhook),
        *([mqtt.NAME] if alerts.mqtt else []),
        *_numbered("apprise", alerts.apprise),
        *([frigate.NAME] if alerts.frigate else []),
    ]


def _numbered(kind: str, items: Sequence[object]) -> list[str]:
    return [f"{kind}-{n + 1}" if n else kind for n in range(len(items))]


def _opened(config: Config, store: Store, cameras: Mapping[str, CameraStatus]) -> list[Destination]:
    """In the order of `destinations`."""
    alerts = config.alerts
    opened: list[Destination] = [
        Webhook(settings, f"alerts.webhook.{n}") for n, settings in enumerate(alerts.webhook)
    ]
    if alerts.mqtt:
        opened.append(mqtt.Broker(alerts.mqtt, site_of(config), store, cameras))
    for n, url in enumerate(alerts.apprise):
        from oddframe.live.alerts.apprise import AppriseService  # It is slow to load.

        reachable = not is_loopback(urlsplit(site_of(config)).hostname or "")
        opened.append(AppriseService(url, f"alerts.apprise.{n}", with_link=reachable))
    if alerts.frigate:
        opened.append(frigate.Frigate(alerts.frigate, store))
    return opened


class Sender:
    def __init__(self, config: Config, store: Store, cameras: Mapping[str, CameraStatus]) -> None:
        named = zip(destinations(config), _opened(config, store, cameras), strict=True)
        self._couriers = [_Courier(name, to, config, store) for name, to in named]

    def start(self) -> None:
        for courier in self._couriers:
            courier.destination.start(courier.try_again)
            courier.start()

    def wake(self) -> None:
        """After any change in the store or in a camera's state. It never blocks."""
        for courier in self._couriers:
            courier.woken.set()
            courier.destination.refresh()

    def stop(self) -> None:
        """What cannot be sent within a moment waits in the store for the next start."""
        running = [courier for courier in self._couriers if courier.is_alive()]
        deadline = time.monotonic() + STOPPING_S
        for courier in running:
            courier.finishing.set()
            courier.woken.set()
        for courier in running:
            courier.join(max(0.0, deadline - time.monotonic()))
            courier.dismiss()
        for courier in running:
            courier.destination.stop()


class _Courier(threading.Thread):
    """Delivers one destination's alerts in order, each at least once.

    One that is refused waits to be tried again, and those of other events go past it.
    """

    def __init__(self, name: str, destination: Destination, config: Config, store: Store) -> None:
        super().__init__(name=name, daemon=True)
        self.destination, self._config, self._store = destination, config, store
        self.woken, self.finishing = threading.Event(), threading.Event()
        self._pause_s, self._paused_until, self._newest_tried = 0.0, 0.0, 0
        self._taken: int | None = None  # by the destination, though the store may not know yet
        self._refused: list[int] = []  # the one that was tried longest ago first
        self._problem: str | None = None
        self._dismissed = False

    def try_again(self) -> None:
        self._paused_until = 0.0
        self.woken.set()

    def dismiss(self) -> None:
        """The store is about to close, perhaps while the destination still hangs."""
        self._dismissed = True

    def run(self) -> None:
        while not self._dismissed:
            last = self.finishing.is_set()
            self.woken.clear()
            try:
                self._drain()
            except Exception as error:
                if self._dismissed:
                    return
                self._pause(str(error) if isinstance(error, StoreError) else _named(error))
            if last:
                return
            pause_s = self._paused_until - time.monotonic()
            self.woken.wait(max(pause_s, 0.0) if self._problem else LONGEST_PAUSE_S)

    def _drain(self) -> None:
        while not self._dismissed and (waiting := self._store.outbox.pending(self.name)):
            # A new alert cuts a pause short, as the destination may be back.
            if time.monotonic() < self._paused_until and waiting[-1].id <= self._newest_tried:
                return
            self._newest_tried = waiting[-1].id
            if problem := self._go_through(waiting):
                self._pause(problem)
        self._problem, self._pause_s, self._paused_until = None, 0.0, 0.0

    def _go_through(self, waiting: Sequence[Alert]) -> str | None:
        """Gives the problem, if any of them still waits."""
        outbox, ids = self._store.outbox, {alert.id for alert in waiting}
        self._refused = [refused for refused in self._refused if refused in ids]
        # Until one is taken, only the oldest and one other, in turn, ask whether it is mended.
        resting = set(self._refused[1:]) - {waiting[0].id}
        held, problem = set(), None
        for alert in waiting:
            if self._dismissed:
                break
            if alert.subject in held:  # An `end` never overtakes its `new`.
                continue
            if alert.id == self._taken:
                outbox.sent(alert)
            elif alert.id in resting and (alert.kind == "end" or not self._why_not(alert)):
                held.add(alert.subject)
                problem = problem or alert.error
            else:
                try:
                    if self._settle(alert):
                        resting.clear()
                except Undelivered as error:
                    problem = str(error)
                    outbox.report(self.name, problem)
                    outbox.failed(alert, problem)
                    if not isinstance(error, Refused):
                        break
                    self._refused = [*(n for n in self._refused if n != alert.id), alert.id]
                    held.add(alert.subject)
        return problem

    def _settle(self, alert: Alert) -> bool:
        """True if it was sent, and False if it is not to be. Otherwise it raises Undelivered."""
        outbox = self._store.outbox
        if (message := message_of(alert, self._store, self._config)) is None:
            outbox.suppress(alert, "no longer in the store")
            return False
        event, ends = message.body.event, alert.kind == "end"
        if alert.kind == "reminder" and event and not event.ongoing:
            outbox.suppress(alert, "the event is over")
            return False
        if alert.kind == "update" and (reason := self._why_no_sequel(alert)):
            outbox.suppress(alert, reason)
            return False
        if reason := self._why_not_end(alert, message) if ends else self._why_not(alert):
            outbox.suppress(alert, reason)
            return False
        try:
            self.destination.deliver(message)
        except Unwanted as why:
            outbox.suppress(alert, str(why))
            return False
        except Undelivered:
            raise
        except Exception as error:
            raise Refused(_named(error)) from None
        self._taken = alert.id
        outbox.report(self.name, None)
        outbox.sent(alert)
        if self._problem and not outbox.problem(self.name):
            log.info("%s: alerts get through again", self.name)
            self._problem = None
        return True

    def _why_not(self, alert: Alert) -> str | None:
        settings = self._store.settings(alert.camera)
        if not settings.alerts:
            return "switched off"
        return "snoozed" if time.time() < settings.snoozed_until else None

    def _why_not_end(self, end: Alert, message: Message) -> str | None:
        own = self._own(end.subject)
        later = any(alert.id > end.id and alert.kind != "update" for alert in own)
        went_on = later or (message.body.event and message.body.event.ongoing)
        return self._why_no_sequel(end) or ("the event went on" if went_on else None)

    def _why_no_sequel(self, sequel: Alert) -> str | None:
        if self.destination.for_people:
            return f"people get no {sequel.kind}"
        states = {(alert.kind, alert.state) for alert in self._own(sequel.subject)}
        return None if ("new", "sent") in states else "its start was not sent"

    def _own(self, subject: str) -> list[Alert]:
        return [a for a in self._store.outbox.about(subject) if a.destination == self.name]

    def _pause(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("%s: alerts wait: %s", self.name, problem)
        self._problem = problem
        self._pause_s = min(max(FIRST_PAUSE_S, 2 * self._pause_s), LONGEST_PAUSE_S)
        self._paused_until = time.monotonic() + self._pause_s


def _named(error: Exception) -> str:
    """A library's own words may quote a URL."""
    return f"sending failed with {type(error).__name__}"
