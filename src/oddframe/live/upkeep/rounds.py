"""The two threads that look after all the cameras' model managers."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from oddframe.live.config import CameraConfig, Config
from oddframe.live.store import Store
from oddframe.live.upkeep.manager import ModelManager
from oddframe.live.upkeep.process import refit_apart
from oddframe.live.upkeep.sample import Rhythm

_LOOK_EVERY_S = 1.0
_AFTER_A_FAILURE_S = 60.0

log = logging.getLogger(__name__)


class Upkeep:
    """One thread refits, a camera at a time. The other applies marks, which so never wait."""

    def __init__(self, config: Config, store: Store) -> None:
        self._stopping, self._marked = threading.Event(), threading.Event()
        self._config, self._store = config, store
        self._managers: dict[str, ModelManager] = {}
        for name, own in config.cameras.items():
            if not own.folder:  # A folder adds its cameras as it finds them.
                self.add(name, own, place=len(self._managers))
        self._threads = [
            threading.Thread(target=target, name=name, daemon=True)
            for name, target in (("refits", self._refit), ("marks", self._apply_marks))
        ]

    def add(self, name: str, own: CameraConfig, place: int = 0) -> None:
        config = self._config.model_copy(update={"cameras": {name: own}})
        rhythm = Rhythm(place=place)
        manager = ModelManager(name, config, self._store, wake=self._marked.set, rhythm=rhythm)
        self._managers = self._managers | {name: manager}  # Other threads go through them.

    def manager(self, name: str) -> ModelManager:
        return self._managers[name]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """A refit that is cut short begins again after the next start."""
        for manager in self._managers.values():
            manager.close()
        self._stopping.set()
        self._marked.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _refit(self) -> None:
        pause_s, run = _LOOK_EVERY_S, partial(refit_apart, stopping=self._stopping)
        while not self._stopping.wait(pause_s):
            # A camera that has no model at all comes first.
            managers = sorted(
                self._managers.values(), key=lambda manager: manager.model is not None
            )
            due = next((manager for manager in managers if manager.due), None)
            went_well = due is None or _try(due, lambda manager: manager.refit(run))
            pause_s = _LOOK_EVERY_S if went_well else _AFTER_A_FAILURE_S

    def _apply_marks(self) -> None:
        went_well = True
        while not self._stopping.is_set():
            self._marked.wait(None if went_well else _AFTER_A_FAILURE_S)
            self._marked.clear()
            waiting = [manager for manager in self._managers.values() if manager.marks_waiting]
            went_well = all([_try(manager, ModelManager.apply_marks) for manager in waiting])  # noqa: C419


def _try(manager: ModelManager, work: Callable[[ModelManager], object]) -> bool:
    """One camera's failure must not end the upkeep of the others."""
    try:
        work(manager)
    except Exception:
        log.exception("%s: looking after its model failed", manager.name)
        return False
    return True
