"""Real servers on loopback, for tests of live cameras. Import a fixture by name to use it."""

import base64
import hashlib
import json
import math
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import av
import pytest
import yaml

from oddframe.live.config import Config

LOOPBACK = "127.0.0.1"
PASSWORD = "p@ss#w/rd^%41"  # of `viewer`, on the `mediamtx` fixture


def until(condition, timeout=90):
    """Waits for a true value and gives it. The deadline allows for a very busy machine."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def config_in(folder, cameras=("drive",), **settings):
    """Cameras are a mapping as in the file, or just names, which get a port that nobody serves."""
    if not isinstance(cameras, dict):
        cameras = {name: {"source": f"rtsp://{LOOPBACK}:{free_port()}/{name}"} for name in cameras}
    given = {"port": free_port(), "cameras": cameras, "retention": {"free_gigabytes": 0}}
    return Config.model_validate(given | settings, context={"folder": Path(folder)})


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


class _Server:
    """It can be stopped and started again, on the same port."""

    def __init__(self, folder, name, *arguments):
        self.folder, self._command = folder, [program(name), *map(str, arguments)]
        self.log = folder / f"{name}.log"
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        until(self._listens)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0


class Mosquitto(_Server):
    """A broker that lets anyone in, and forgets everything when it is stopped."""

    host = LOOPBACK

    def __init__(self, folder, more=""):
        self.port = free_port()
        settings = folder / "mosquitto.conf"
        settings.write_text(f"listener {self.port} {LOOPBACK}\nallow_anonymous true\n{more}")
        super().__init__(folder, "mosquitto", "-c", settings)


class MediaMtx(_Server):
    """An RTSP server. Its other protocols are off, and `viewer` may read any path."""

    def __init__(self, folder, password=PASSWORD, **more):
        self.port = free_port()
        rtp = free_port(socket.SOCK_DGRAM) & ~1
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^open"}]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics"], False) | {
            "rtspAddress": f"{LOOPBACK}:{self.port}",
            "rtspTransports": ["tcp", "udp"],
            "rtpAddress": f"{LOOPBACK}:{rtp}",
            "rtcpAddress": f"{LOOPBACK}:{rtp + 1}",
            "readTimeout": "120s",
            "writeQueueSize": 4096,
            "authInternalUsers": [
                {"user": "any", "permissions": anyone},
                {"user": "viewer", "pass": _hashed(password), "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (folder / "mediamtx.yml").write_text(yaml.safe_dump(settings | more))
        super().__init__(folder, "mediamtx", folder / "mediamtx.yml")

    def url(self, path="open", login=""):
        """Anyone may read a path that begins with `open`."""
        return f"rtsp://{login}{'@' * bool(login)}{LOOPBACK}:{self.port}/{path}"

    def readers(self, path):
        """How many have begun to read the path so far."""
        return self.log.read_text().count(f"is reading from path '{path}'")


def _hashed(password):
    """mediamtx takes few special characters in a plain password."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class Publisher:
    """Sends a file's packets to an RTSP server as a camera would, `speed` times as fast.

    The path exists once this is entered, and packets flow from `play`, so that a reader can be
    there for the first one. Leaving is like pulling the plug.
    """

    def __init__(self, path, url, *, speed=1.0, loop=False, until_s=math.inf):
        self._path, self._url = path, url
        self._speed, self._loop, self._until_s = speed, loop, until_s
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self.began = None  # when the first packet left

    def __enter__(self):
        self._output = av.open(self._url, "w", "rtsp", options={"rtsp_transport": "tcp"})
        with av.open(str(self._path)) as source:
            self._streams = [self._output.add_stream_from_template(s) for s in source.streams]
            self._output.start_encoding()
        return self

    def __exit__(self, *_):
        self._leaving.set()
        if self.began:
            self._thread.join()
        with suppress(av.FFmpegError):
            self._output.close()

    def play(self):
        self.began = time.time()
        self._thread.start()
        return self

    @property
    def done(self):
        return not self._thread.is_alive()

    def _send(self):
        offset_s = 0.0
        with suppress(av.FFmpegError):
            while self._send_once(offset_s) and self._loop:
                offset_s += self._length_s

    def _send_once(self, offset_s):
        with av.open(str(self._path)) as source:
            self._length_s = source.duration / av.time_base
            for packet in source.demux():
                if not packet.size:
                    continue
                stamp = packet.pts if packet.dts is None else packet.dts
                seconds = offset_s + float(stamp * packet.time_base)
                wait_s = self.began + seconds / self._speed - time.time()
                if seconds > self._until_s or self._leaving.wait(max(0.0, wait_s)):
                    return False
                shift = round(offset_s / packet.time_base)
                packet.pts, packet.dts = packet.pts + shift, stamp + shift
                packet.stream = self._streams[packet.stream_index]
                self._output.mux(packet)
        return True


@contextmanager
def played(server, path, name="open", speed=5, **options):
    """It plays from its first frame as soon as somebody is reading."""
    with Publisher(path, server.url(name), speed=speed, **options) as publisher:
        starter = threading.Thread(
            target=lambda: until(lambda: server.readers(name)) and publisher.play(), daemon=True
        )
        starter.start()
        yield publisher
        starter.join()


class NeverWaits(threading.Event):
    """As a connection's `stopping`, it has a file played at once."""

    def wait(self, timeout=None):
        return self.is_set()


class Served:
    """`oddframe serve` in a process of its own. It is entered once its page answers."""

    def __init__(self, folder, environment=None, **settings):
        self.port = free_port()
        self.config, self.log = folder / "cameras.yaml", folder / "serve.log"
        self.config.write_text(yaml.safe_dump({"port": self.port} | settings))
        self._environment = os.environ | (environment or {})

    def __enter__(self):
        command = [sys.executable, "-m", "oddframe", "serve", self.config]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)
        try:
            until(self._answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def text(self, path):
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=60)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read().decode()

    def json(self, path):
        return json.loads(self.text(path))

    def stop(self):
        """Gives its exit status."""
        self.process.terminate()
        return self.process.wait(90)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(OSError):
            return self.text("/api/events")


def unaccounted(store, alerts):
    """The ids of alerted events that are not stored, and of stored ones that fell silent."""
    stored = {event.id: event.suppressed for event in store.events()}
    alerted = {alert["event"]["id"] for alert in alerts if alert["type"] == "new"}
    silent = {name for name, suppressed in stored.items() if not suppressed} - alerted
    return alerted - set(stored), silent


def needs(name, origin):
    if not program(name):
        pytest.skip(f"{name} is not on the PATH; install it from {origin}")


@pytest.fixture
def mosquitto(tmp_path_factory):
    needs("mosquitto", "Debian")
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def mediamtx(tmp_path_factory):
    needs("mediamtx", "conda-forge")
    with MediaMtx(tmp_path_factory.mktemp("rtsp")) as server:
        yield server
