"""The other ends of alerts, on loopback, and a store with its sender for tests to fill."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from live_parts import LOOPBACK, config_in, until
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from oddframe.live.alerts import Sender, destinations
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Config
from oddframe.live.store import Store, TimedBox
from oddframe.predictors.imaging import to_jpeg

GREY = np.full((36, 64, 3), 128, np.uint8)
PICTURE = to_jpeg(GREY)


class Receiver(ThreadingHTTPServer):
    """A webhook. It answers with `status`, or `status(body)`, once `answering` is set."""

    def __init__(self, status=200):
        super().__init__((LOOPBACK, 0), _Handler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.status, self.answering = status, threading.Event()
        self.requests = []  # each with its path, headers, content, body if that is JSON, and time
        self.answer = {}
        self.answering.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()

    @property
    def alerts(self):
        return [request.body for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        is_json = self.content and "json" in self.headers.get("Content-Type", "")
        self.body = json.loads(self.content) if is_json else None
        self.time, server = time.time(), self.server
        server.requests.append(self)
        server.answering.wait()
        self.send_response(server.status(self.body) if callable(server.status) else server.status)
        self.send_header("Location", f"{server.url}/elsewhere")
        self.end_headers()
        if server.answer:
            self.wfile.write(json.dumps(server.answer).encode())

    def do_PUT(self):
        self.do_POST()

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Listener:
    """Hears everything on a broker, as Home Assistant would."""

    def __init__(self, broker):
        self.messages, subscribed = [], threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.connect(broker.host, broker.port)
        self._client.subscribe("#", 1)
        self._client.loop_start()
        until(subscribed.is_set)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()

    def on(self, topic):
        return [message.payload for message in list(self.messages) if message.topic == topic]

    def latest(self):
        """By topic, without those that were cleared."""
        said = {message.topic: message.payload for message in list(self.messages)}
        return {topic: payload for topic, payload in said.items() if payload}

    def say(self, topic, payload, retain=False):
        self._client.publish(topic, payload, 1, retain).wait_for_publish(60)


@dataclass
class Station:
    """What `serve` has, without cameras behind it."""

    config: Config
    store: Store
    cameras: dict

    def event(self, camera="drive", start=None, seconds=2.0, reason="faster than usual here"):
        start = time.time() if start is None else start
        boxes = [TimedBox(start + 0.5, 0.25, 0.5, 0.125, 0.25, 1.5)]
        end = start + seconds
        return self.store.add_event(camera, start, end, 1.5, start, reason, boxes, PICTURE)

    def end(self, event):
        self.store.update_event(event.id, event.end + 1, 2.5, event.end, event.reason, event.boxes)

    def fate(self, subject):
        """Of each of its alerts, once none waits."""
        until(lambda: all(a.state != "pending" for a in self.store.outbox.about(subject)))
        return [(a.kind, a.error or a.state) for a in self.store.outbox.about(subject)]

    @contextmanager
    def sending(self):
        sender = Sender(self.config, self.store, self.cameras)
        self.store.listen(lambda *_: sender.wake())
        sender.start()
        try:
            yield self
        finally:
            sender.stop()


@contextmanager
def station(folder, cameras=("drive",), **settings):
    config = config_in(folder, cameras, **settings)
    with Store(config.store, destinations(config), config.alerts.cooldown_s) as store:
        statuses = {name: CameraStatus(name, state="watching", score=0.25) for name in cameras}
        yield Station(config, store, statuses)


@contextmanager
def sending(folder, cameras=("drive",), **alerts):
    with station(folder, cameras, alerts={"cooldown_s": 0} | alerts) as made, made.sending():
        yield made
