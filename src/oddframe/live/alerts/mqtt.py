"""Alerts, each camera's state and the operator's commands, over one MQTT connection."""

import logging
import queue
import ssl
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from oddframe.live.alerts import home_assistant
from oddframe.live.alerts.destination import TIMEOUT_S, Destination, Undelivered
from oddframe.live.alerts.messages import Message
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Mqtt
from oddframe.live.store import Store, StoreError

log = logging.getLogger(__name__)

NAME = "mqtt"  # as a destination
KEEPALIVE_S = 30
SCORE_EVERY_S = 10.0  # Home Assistant records every change.
_RETAINED = "mqtt/retained"  # in the store: the topics that the broker may hold for this instance


class Broker(Destination):
    def __init__(
        self, settings: Mqtt, site: str, store: Store, cameras: Mapping[str, CameraStatus]
    ) -> None:
        self._settings, self._site, self._store, self._cameras = settings, site, store, cameras
        self._topics = home_assistant.Topics(
            settings.prefix, settings.discovery_prefix, store.instance
        )
        self._commands: dict[str, tuple[str, str]] = {}
        self._said: dict[str, str] = {}
        self._scores_due = 0.0
        self._problem: str | None = None
        self._on_return: Callable[[], None] = lambda: None
        self._connected, self._forgotten = threading.Event(), threading.Event()
        self._changed, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_state, name="mqtt state", daemon=True)
        self._client = self._new_client()

    def start(self, on_return: Callable[[], None]) -> None:
        self._on_return = on_return
        self._client.connect_async(self._settings.host, self._settings.port, KEEPALIVE_S)
        self._client.loop_start()
        self._thread.start()

    def deliver(self, message: Message) -> None:
        if not self._connected.wait(0 if self._problem else TIMEOUT_S):
            raise Undelivered(self._problem or "the broker does not answer")
        # The picture of a camera that has left the config would stay on the broker for good.
        pictured = message.body.digest or message.body.camera in self._cameras
        _publish(self._client, self._topics, message if pictured else Message(message.body))

    def refresh(self) -> None:
        self._changed.set()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        self._thread.join(2)
        if self._connected.is_set():  # After a polite goodbye, the broker drops the last will.
            _confirmed(self._client.publish(self._topics.available, "offline", 1, True), 2)
        self._client.disconnect()

    def _new_client(self) -> Client:
        # A lasting id makes the broker end a dead connection, and send its will, before this one.
        client = _client_for(self._settings, f"oddframe-{self._store.instance}")
        client.will_set(self._topics.available, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 15)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._answered(reason)
        client.on_connect_fail = lambda *_: self._lost(_why_no_connection())
        client.on_disconnect = lambda *_: self._lost(self._problem or "the broker hung up")
        client.on_message = lambda _client, _data, message: self._heard(message)
        return client

    def _answered(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._lost(_login_refused(reason))
            return
        if self._problem:
            log.info("mqtt: connected")
        self._problem = None
        self._store.outbox.report(NAME, None)
        self._subscribe()
        self._connected.set()
        self._say_again()
        self._on_return()

    def _subscribe(self) -> None:
        self._commands = {
            self._topics.of(camera, f"{name}/set"): (camera, name)
            for camera in self._cameras
            for name in ("alerts", "snooze")
        }
        self._client.subscribe([(topic, 1) for topic in (self._topics.birth, *self._commands)])

    def _lost(self, problem: str) -> None:
        self._connected.clear()
        if problem != self._problem and not self._stopping.is_set():
            self._problem = problem
            self._store.outbox.report(NAME, problem)  # It shows before any alert has to wait.
            log.warning("mqtt: %s; trying again", problem)

    def _say_again(self) -> None:
        self._forgotten.set()
        self._changed.set()

    def _heard(self, message: MQTTMessage) -> None:
        if message.retain:  # An old command would undo what was set since, at each connection.
            return
        if message.topic == self._topics.birth and message.payload == b"online":
            self._say_again()
        elif message.topic in self._commands:
            camera, name = self._commands[message.topic]
            try:
                changes = home_assistant.changes_for(name, message.payload.decode())
                self._store.change_settings(camera, **changes)
            except ValueError:
                wanted = "ON or OFF" if name == "alerts" else "minutes, up to a week's"
                log.warning("mqtt: %s takes %s", message.topic, wanted)
            except StoreError as error:
                log.warning("mqtt: %s", error)
            self.refresh()

    def _keep_state(self) -> None:
        while not self._stopping.is_set():
            self._changed.clear()
            # The store says for itself what is wrong with it.
            with suppress(StoreError):
                if self._connected.is_set():
                    self._publish_state()
            self._changed.wait(1)

    def _publish_state(self) -> None:
        """Unconfirmed, as whatever a broken connection loses is said again on the next."""
        if set(self._cameras) != {camera for camera, _ in self._commands.values()}:
            self._subscribe()  # A recorder's folder has a new one.
            self._forgotten.set()
        anew = self._forgotten.is_set()
        retained: dict[str, str] = {}
        if anew:
            self._forgotten.clear()
            self._said.clear()
            for camera in "", *self._cameras:
                retained |= home_assistant.discovery(self._topics, camera, self._site)
        if with_scores := anew or time.monotonic() > self._scores_due:
            self._scores_due = time.monotonic() + SCORE_EVERY_S
        for camera, status in self._cameras.items():
            for name, value in home_assistant.state(status, self._store.settings(camera)).items():
                if name != "score" or with_scores:
                    retained[self._topics.of(camera, name)] = value
        retained[self._topics.available] = "online"
        for topic, value in retained.items():
            if self._said.get(topic) != value:
                self._client.publish(topic, value, retain=True)
        self._said |= retained
        if anew:
            self._clear_all_but(
                {*retained, *(self._topics.of(c, "picture") for c in self._cameras)}
            )

    def _clear_all_but(self, current: set[str]) -> None:
        """A camera that left the config would otherwise stay in Home Assistant for good."""
        before = set(self._store.get(_RETAINED, []))
        clearing = {topic: self._client.publish(topic, b"", 1, True) for topic in before - current}
        held = current if all(map(_confirmed, clearing.values())) else current | before
        if held != before:
            self._store.put(_RETAINED, sorted(held))


class Publisher(Destination):
    """For a command that sends one message: it connects for that, and announces nothing."""

    def __init__(self, settings: Mqtt) -> None:
        self._settings = settings

    def deliver(self, message: Message) -> None:
        settings, answers = self._settings, queue.SimpleQueue[ReasonCode]()
        client = _client_for(settings, "")
        client.on_connect = lambda _client, _data, _flags, reason, _more: answers.put(reason)
        try:
            client.connect(settings.host, settings.port, KEEPALIVE_S)
        except OSError:
            raise Undelivered(_why_no_connection()) from None
        client.loop_start()
        try:
            if (reason := answers.get(timeout=TIMEOUT_S)).is_failure:
                raise Undelivered(_login_refused(reason))
            _publish(client, home_assistant.Topics(settings.prefix, "", ""), message)
        except queue.Empty:
            raise Undelivered("the broker does not answer") from None
        finally:
            client.disconnect()
            client.loop_stop()


def _client_for(settings: Mqtt, name: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, name)
    if settings.username:
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username, password)
    if settings.tls:
        client.tls_set()
    return client


def _publish(client: Client, topics: home_assistant.Topics, message: Message) -> None:
    """The picture first, so that it is there for whatever the alert sets off."""
    body = message.body
    if message.picture or body.digest:  # An empty one clears the last digest's sheet.
        with suppress(OSError):  # The alert matters more than its picture.
            topic = topics.sheet if body.digest else topics.of(body.camera, "picture")
            client.publish(
                topic, message.picture.read_bytes() if message.picture else b"", retain=True
            )
    topic = topics.digest if body.digest else topics.notices if body.notice else topics.events
    if not _confirmed(client.publish(topic, body.model_dump_json(), qos=1)):
        raise Undelivered("the broker did not confirm it")


def _login_refused(reason: ReasonCode) -> str:
    return f"the broker refused the login ({reason}); check username and password"


def _why_no_connection() -> str:
    """paho does not pass the error on, but calls back while it handles it."""
    if isinstance(sys.exception(), ssl.SSLError):
        return "no secure connection; check the broker's certificate, and that `port` is for TLS"
    return "no connection to the broker"


def _confirmed(sending: MQTTMessageInfo, timeout_s: float = TIMEOUT_S) -> bool:
    with suppress(RuntimeError, ValueError):  # paho's words for a connection that is gone
        sending.wait_for_publish(timeout_s)
        return sending.is_published()
    return False
