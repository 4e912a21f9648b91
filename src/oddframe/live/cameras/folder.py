"""A recorder's folder as a source: a thread that lists it, and a camera for each that it has."""

import logging
import math
import re
import threading
import time
import unicodedata
from collections.abc import Callable, Collection
from pathlib import Path

from oddframe import folders
from oddframe.errors import FootageError, OddframeError, UsageError
from oddframe.footage.clock import DAY_S
from oddframe.footage.recorders.arrivals import EVERY_S, Lister, Listing
from oddframe.live.cameras.folder_camera import FolderCamera
from oddframe.live.cameras.link import NOTICE_AFTER_S
from oddframe.live.config import CameraConfig, Config
from oddframe.live.store.write_queue import Trouble, WriteQueue
from oddframe.model.cameras import model_folder, model_folders

FIRST_LISTING_S = 5.0  # that a start waits for it, so that the page opens with its cameras
NO_ANSWER_S = 300.0

log = logging.getLogger(__name__)


class Naming:
    """What the folder's cameras are called, and which settings each gets."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._entries = {n: own for n, own in config.cameras.items() if own.folder == folder}
        self._whole = config.of_any_camera(folder)
        # Names are given afresh when any of this changes.
        self.key = f"cameras in/{folder}/{bool(self._whole)}/{','.join(config.cameras)}"

    def name_for(self, camera: str, cameras: Collection[str], taken: Collection[str]) -> str | None:
        """None if it is not to be watched. `cameras` are all that the folder has."""
        if not camera and len(cameras) > 1:
            return None
        own = _plain(camera or self._folder.name)
        configured = {name.lower(): name for name in self._config.cameras}
        if entry := configured.get(own.lower()):
            return entry if entry in self._entries and entry not in taken else None
        if not self._whole:
            entry, *others = self._entries
            if others or any(_plain(other).lower() == entry.lower() for other in cameras):
                return None
            if len(cameras) == 1 and entry not in taken:
                return entry
        used = {*configured, *(name.lower() for name in taken)}
        names = (f"{own}-{number}" if number > 1 else own for number in range(1, len(used) + 2))
        return next(name for name in names if name.lower() not in used)

    def settings_for(self, camera: str, name: str) -> CameraConfig:
        own = self._entries.get(name) or self._whole or next(iter(self._entries.values()))
        if name in self._entries and own.model and not model_folders(own.model):
            return own
        models = own.model or (self._whole and self._whole.model)
        if models and folders.kind_of(models) == "model":
            raise UsageError(
                f"{models} is one camera's model; name a folder of models, as "
                f"`learn --each-camera` writes, or put that `model` under `cameras: {name}:`."
            )
        return own.model_copy(update={"model": models and model_folder(models, camera or name)})


def _plain(camera: str) -> str:
    """As a name in the config, which is also part of paths, addresses and topics."""
    letters = unicodedata.normalize("NFKD", camera).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_-")[:36] or "camera"


def cameras_in(folder: Path, config: Config, taken: Collection[str]) -> list[str]:
    """The names of those that a new store would watch. Raises FootageError."""
    naming, cameras, names = (
        Naming(folder, config),
        Lister(folder, config.selection).look().cameras,
        list[str](),
    )
    for camera in cameras:
        if name := naming.name_for(camera, cameras, [*taken, *names]):
            naming.settings_for(camera, name)
            names.append(name)
    return names


class RecorderFolder:
    """`add` makes a camera of the service. Those of the last run are there from the start."""

    def __init__(
        self,
        folder: Path,
        config: Config,
        write_queue: WriteQueue,
        taken: Collection[str],
        add: Callable[[str, CameraConfig], FolderCamera],
    ) -> None:
        self._folder, self._write_queue, self._taken, self._add = folder, write_queue, taken, add
        self._naming = Naming(folder, config)
        oldest = time.time() - config.retention.days * DAY_S
        known = write_queue.store.get(self._naming.key, {})
        # By the recorder's own name: its name here, and the day on which it last had files.
        self._known = {
            c: (name, seen) for c, (name, seen) in known.items() if seen >= oldest - DAY_S
        }
        self._cameras = {
            camera: add(name, self._naming.settings_for(camera, name))
            for camera, (name, _) in self._known.items()
        }
        self._left_out: set[str] = set()
        resumed = [one.bookmark.file for one in self._cameras.values() if one.bookmark]
        since = max(oldest, min(resumed, default=math.inf))
        self._lister = Lister(folder, config.selection, since)
        self._trouble = Trouble(write_queue, "", "folder")
        self._away_since: float | None = None
        self._looked, self._stopping = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, name=f"list {folder}", daemon=True)

    def start(self) -> None:
        for camera in self._cameras.values():
            camera.start()
        self._thread.start()
        self._looked.wait(FIRST_LISTING_S)

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            for camera in self._cameras.values():
                camera.stop()

    def join(self, until: float) -> None:
        """`until` is for the listing, which may hang with its share."""
        for camera in self._cameras.values():
            camera.join()
        self._thread.join(max(0.0, until - time.monotonic()))

    def _work(self) -> None:
        while not self._stopping.is_set():
            hangs = f"{self._folder} does not answer; check the share and its server."
            watchdog = threading.Timer(NO_ANSWER_S, self._is_away, [hangs, NO_ANSWER_S])
            watchdog.daemon = True
            watchdog.start()
            try:
                listing = self._lister.look()
                watchdog.cancel()
                self._take(listing)
            except FootageError as error:
                self._is_away(str(error))
            except Exception:
                if self._away_since is None:
                    log.exception("Listing %s failed.", self._folder)
                self._is_away(f"Listing {self._folder} failed; the log has the details.")
            watchdog.cancel()
            self._looked.set()
            self._stopping.wait(max(EVERY_S, self._lister.pause_s))

    def _take(self, listing: Listing) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            self._away_since = None
            self._trouble.over(time.time())
            before, today = dict(self._known), time.time() // DAY_S * DAY_S
            for camera in listing.cameras:
                if camera not in self._cameras and camera not in self._left_out:
                    self._welcome(camera, {*listing.cameras, *self._cameras, *self._left_out})
                if camera in self._cameras:
                    self._known[camera] = self._known[camera][0], today
            if self._known != before:
                store = self._write_queue.store
                self._write_queue.write(store.put, self._naming.key, dict(self._known))
            for camera, one in self._cameras.items():
                one.listed(listing.since, listing.cameras.get(camera, []))

    def _welcome(self, camera: str, cameras: Collection[str]) -> None:
        self._left_out.add(camera)
        if (name := self._naming.name_for(camera, cameras, self._taken)) is None:
            log.info(
                "%s: the footage of %s is left out.", self._folder, camera or "no named camera"
            )
            return
        try:
            self._cameras[camera] = self._add(name, self._naming.settings_for(camera, name))
        except OddframeError as error:
            message = f"{name} in {self._folder} is not watched. {error}"
            Trouble(self._write_queue, "", "model").report(message, time.time())
            return
        self._left_out.remove(camera)
        self._known[camera] = name, 0.0
        log.info("%s: its footage is that of %s in %s.", name, camera or "all", self._folder)
        self._cameras[camera].start()

    def _is_away(self, problem: str, for_s: float = 0.0) -> None:
        with self._lock:
            if self._stopping.is_set():
                return
            now = time.time()
            if self._away_since is None:
                self._away_since = now - for_s
                log.warning("%s Trying again.", problem)
            for camera in self._cameras.values():
                camera.status.folder_is_away(problem)
            if now - self._away_since >= NOTICE_AFTER_S or not self._cameras:
                self._trouble.report(problem, self._away_since)
