"""One camera of `oddframe serve` on a simulated clock, as fast as its frames can be judged."""

from contextlib import contextmanager
from pathlib import Path

from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.config import Config
from oddframe.live.store import Store
from oddframe.live.store.write_queue import WriteQueue
from oddframe.live.upkeep import ModelManager

NAME = "camera"


class AtOnce(WriteQueue):
    def write(self, call, *args, **kwargs):
        call(*args, **kwargs)


class Camera:
    def __init__(self, config, store, source, rhythm):
        self.manager, self._store = ModelManager(NAME, config, store, rhythm=rhythm), store
        self.geometry = self.manager.geometry(source)
        self._watcher = Watcher(CameraStatus(NAME, self.manager), AtOnce(store), [])

    def show(self, frame, at):
        """Gives the outcome of a refit, if one fell due. The clock stands still meanwhile."""
        self._watcher.push(frame, at, lambda: frame.picture)
        return self.manager.refit() if frame.index % 100 == 0 and self.manager.due else None

    def events(self, since, until):
        return self._store.events(NAME, since, until)[::-1]


@contextmanager
def camera(folder, source, rhythm, **settings):
    settings["cameras"] = {NAME: "webcam:0"}  # never opened
    config = Config.model_validate(settings, context={"folder": Path(folder)})
    with Store(config.store) as store:
        simulated = Camera(config, store, source, rhythm)
        yield simulated
        simulated.manager.close()
