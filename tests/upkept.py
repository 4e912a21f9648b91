"""A small rendered camera on a simulated clock, and its model manager."""

import time
from functools import cache

import numpy as np
from live_parts import config_in

from oddframe.demo.scene import Incident, render
from oddframe.events.spans import SpanFinder
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Probe
from oddframe.live.store import Store
from oddframe.live.upkeep import ModelManager
from oddframe.live.upkeep.sample import Rhythm

SIZE, FPS = (128, 88), 5
SOURCE = Probe(*SIZE, 1.0, FPS, None, "timestamps")
HOUR, DAY = 3600, 86400
SEGMENT_S = 8


def walkway(seconds=SEGMENT_S, seed=0, incident=None, pace=1.0):
    """Pictures. An incident begins after 2 s; `pace` makes everything that much faster."""
    return _rendered(seconds, seed, incident, pace)


@cache
def _rendered(seconds, seed, incident, pace):
    incidents = [Incident(incident, 2 * pace, 5)] if incident else []
    return tuple(render(seconds * pace, seed=seed, incidents=incidents, size=SIZE, fps=FPS / pace))


def frames_of(pictures):
    return [Frame(picture, n, n / FPS, after_break=not n) for n, picture in enumerate(pictures)]


def events_in(model, pictures, detector=None):
    """The start and end of each."""
    detector = detector or model.detector()
    readings = [r for frame in frames_of(pictures) for r in detector.push(frame)] + detector.flush()
    seconds, scores = np.array([(r.seconds, r.score) for r in readings]).T
    return [(seconds[first], seconds[last]) for first, last in SpanFinder().push(seconds, scores)]


class Site:
    """Does for one model manager what the service does, in the test's own thread."""

    def __init__(self, folder, model=None, segments=6, **learning):
        learning = {"preset": "sustained-speed", "watch_minutes": 3 * SEGMENT_S / 60} | learning
        cameras = {"drive": {"source": "rtsp://127.0.0.1:9/never-opened", "model": model}}
        self.config = config_in(folder, cameras, learning=learning, timezone="Europe/Berlin")
        self.folder = self.config.store / "learning" / "drive"
        self.store = Store(self.config.store)
        self.now = time.time()
        self._rhythm = Rhythm(SEGMENT_S, segments)
        self.restart()

    def restart(self):
        self.manager = ModelManager("drive", self.config, self.store, rhythm=self._rhythm)
        self.manager.geometry(SOURCE)

    def show(self, pictures, after=0.0):
        """Gives the time of the first."""
        began = self.now + after
        for frame in frames_of(pictures):
            self.manager.offer(frame, began + frame.seconds)
        self.now = began + len(pictures) / FPS
        return began

    def live(self, segments, every=DAY, first_seed=0, **scene):
        for seed in range(first_seed, first_seed + segments):
            self.show(walkway(seed=seed % 4, **scene), after=every)

    def event(self, pictures, mark=None, after=HOUR):
        """Shows pictures that must raise an event, and gives its id."""
        ((start, end),) = events_in(self.manager.model, pictures)
        began = self.show(pictures, after)
        start, end = began + start, began + end
        event = self.store.add_event("drive", start, end, 2.0, start, "faster than usual here")
        self.manager.keep_for_marks(event.id, start)
        self.store.update_event(event.id, end, event.peak, start, event.reason)
        self.manager.keep_for_marks(event.id, start, end)
        if mark:
            self.mark(event.id, mark)
        return event.id

    def mark(self, event_id, mark):
        self.store.mark(event_id, mark)
        self.manager.apply_marks()

    def draw(self, *areas):
        self.store.change_settings("drive", ignored=areas)
        self.manager.apply_marks()

    def alerts(self, pictures):
        return bool(events_in(self.manager.model, pictures))

    def in_use(self):
        return next(version for version in self.manager.versions() if version.in_use)
