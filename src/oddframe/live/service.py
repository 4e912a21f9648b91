"""Everything that `oddframe serve` runs, started and stopped in order."""

import os
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Protocol, Self

import uvicorn
from fastapi import FastAPI

from oddframe.errors import OddframeError
from oddframe.live.alerts import Sender, destinations
from oddframe.live.alerts.daily import Digests
from oddframe.live.cameras.camera import Camera
from oddframe.live.cameras.clips import ClipWriter
from oddframe.live.cameras.folder import RecorderFolder
from oddframe.live.cameras.folder_camera import FolderCamera
from oddframe.live.cameras.hosts import Hosts
from oddframe.live.cameras.naming import naming_apart
from oddframe.live.cameras.status import CameraStatus, Statuses
from oddframe.live.config import CameraConfig, Config
from oddframe.live.store import Store
from oddframe.live.store.housekeeping import Housekeeping
from oddframe.live.store.store import Change
from oddframe.live.store.write_queue import WriteQueue
from oddframe.live.upkeep import Upkeep
from oddframe.live.web import create_app

_HANG_UP_S = 1.0  # for the cameras' connections to close properly


class _Part(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...


class Service:
    """Runs while it is entered. Whatever is wrong with the config fails before a camera is read."""

    store: Store
    cameras: Statuses

    def __init__(self, config: Config) -> None:
        self.config = config

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.config.host, self.config.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.config.port}"

    def __enter__(self) -> Self:
        config = self.config
        with ExitStack() as running:
            self.store = store = running.enter_context(
                Store(config.store, destinations(config), config.alerts.cooldown_s)
            )
            listener = running.enter_context(_listening(config))
            naming = running.enter_context(naming_apart(config.detector))
            upkeep, write_queue = Upkeep(config, store), WriteQueue(store)
            self.cameras, self._adding = Statuses(), threading.Lock()
            self._ignored: dict[str, object] = {}
            self._sender = Sender(config, store, self.cameras)
            store.listen(self._store_changed)
            clips, hosts = ClipWriter(write_queue, config.retention), Hosts(self.cameras)

            def status_of(name: str) -> CameraStatus:
                self._ignored[name] = store.settings(name).ignored
                manager = upkeep.manager(name)
                status = CameraStatus(name, manager, naming=naming, ensemble_for=hosts.ensemble)
                self.cameras.add(status)
                return status

            def recorded(name: str, own: CameraConfig) -> FolderCamera:
                with self._adding:
                    upkeep.add(name, own)
                status = status_of(name)
                return FolderCamera(status, config, write_queue, clips.write, self._sender.wake)

            streams = [
                Camera(status_of(name), config, write_queue, clips.add, self._sender.wake)
                for name, own in config.cameras.items()
                if not own.folder
            ]
            recorders = [
                RecorderFolder(folder, config, write_queue, self.cameras, recorded)
                for folder in config.folders
            ]
            cameras = _Cameras([*streams, *recorders])
            pages = _Pages(create_app(config, store, self.cameras), listener)
            housekeeping = Housekeeping(write_queue, config.retention)
            # Each is stopped before those that it hands work to.
            parts: list[_Part] = [
                self._sender,
                write_queue,
                upkeep,
                clips,
                housekeeping,
                Digests(config, store, self.cameras, self._sender.wake),
                hosts,
                cameras,
                pages,
            ]
            for part in parts:
                part.start()
                running.callback(part.stop)
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    def _store_changed(self, change: Change, camera: str) -> None:
        self._sender.wake()
        if camera in self.cameras:
            ignored = self.store.settings(camera).ignored
            if change == "mark" or (change == "settings" and ignored != self._ignored[camera]):
                self._ignored[camera] = ignored
                self.cameras[camera].manager.marks_changed()


class _Cameras:
    """They are all told to stop before any is waited for."""

    def __init__(self, cameras: Iterable[Camera | RecorderFolder]) -> None:
        self._cameras = list(cameras)

    def start(self) -> None:
        for camera in self._cameras:
            camera.start()

    def stop(self) -> None:
        for camera in self._cameras:
            camera.stop()
        until = time.monotonic() + _HANG_UP_S
        for camera in self._cameras:
            camera.join(until)


class _Pages:
    def __init__(self, app: FastAPI, listener: socket.socket) -> None:
        settings = uvicorn.Config(
            app,
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="pages", daemon=True
        )

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()


def _listening(config: Config) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise OddframeError(
            f"Cannot serve the page on {config.host}:{config.port} ({cause}); "
            "set another `port` or `host` in the config."
        ) from None
