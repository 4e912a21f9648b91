"""One camera's model: which one is in use, when the next is due, and what the marks add."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

import av

from oddframe.arrays import Flags
from oddframe.detection.readings import Reading
from oddframe.errors import FolderError, ModelError, UsageError
from oddframe.events.notices import VIEW_TROUBLES
from oddframe.footage.clock import DAY_S
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Probe
from oddframe.learning.segments import LEAST_SECONDS
from oddframe.live.config import Config
from oddframe.live.store import Mark, Store, StoredEvent, StoreError
from oddframe.live.store.records import Area
from oddframe.live.upkeep.archive import Archive, ArchiveJob
from oddframe.live.upkeep.choosing import touches
from oddframe.live.upkeep.episodes import Episode, Episodes
from oddframe.live.upkeep.experience import DAYS_KEPT, Experience, touching
from oddframe.live.upkeep.first_days import tightened
from oddframe.live.upkeep.given import fill, take_in
from oddframe.live.upkeep.marking import CameraMarks, marked_model, outside
from oddframe.live.upkeep.refit import Outcome, RefitJob, refit
from oddframe.live.upkeep.registry import ModelRegistry, Version
from oddframe.live.upkeep.sample import Rhythm, Sample
from oddframe.live.upkeep.schedule import wait_s
from oddframe.model.folder import read_model
from oddframe.model.preset import read_preset
from oddframe.model.trained import Trained
from oddframe.progress import Progress

RETRY_S = 600.0  # after a first model could not be learned
ENOUGH_S = 3600.0  # of sample, to replace a model that was learned from more
_EPISODES_SHARE = 0.2  # of the sample's bytes, on top of them
_DISK_RETRY_S = 60.0
_TIDY_EVERY_S = 3600.0
_FIRST_DAY = (
    "It has not seen a whole day yet, so it takes whatever keeps happening as normal "
    "unless you mark it as unusual; after ten alerts it repeats the same one only once an hour."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learning:
    state: Literal["gathering", "learning", "ready", "refitting", "failed"]
    fraction: float | None
    message: str


class _Task(Progress):
    def __init__(self) -> None:
        self.start("Starting", None)

    def start(self, task: str, total: float | None) -> None:
        self.name, self._total, self._done = task, total, 0.0

    def advance(self, amount: float) -> None:
        self._done += amount

    @property
    def fraction(self) -> float | None:
        total = self._total
        return min(1.0, self._done / total) if total else None


class ModelManager:
    """Its clock is that of the frames it is offered, so nothing falls due while a camera is away.

    `model` becomes another object whenever it changes, and is None until there is a first one.
    """

    def __init__(
        self,
        name: str,
        config: Config,
        store: Store,
        *,
        wake: Callable[[], None] = lambda: None,
        rhythm: Rhythm = Rhythm(),  # noqa: B008
    ) -> None:
        self.name = name
        self.model: Trained | None = None
        self.marks_waiting = False
        # These two are for a recorder's camera: its files to learn from, and how far it has got.
        self.archive: Archive | None = None
        self.seen_until = -math.inf
        self._store, self._wake, self._zone = store, wake, config.timezone
        self._learning, self._own_folder = config.learning, config.cameras[name].model
        self._wanted_s = max(60 * self._learning.watch_minutes, LEAST_SECONDS + 1)
        self._loops = config.cameras[name].loop
        self._kept_s = config.retention.days * DAY_S
        self._preset = read_preset(self._learning.preset)
        folder, most_bytes = config.store / "learning" / name, self._learning.sample_gigabytes * 1e9
        free_bytes = config.retention.free_gigabytes * 1e9
        self.sample = Sample(folder / "sample" / name, self._zone, rhythm, most_bytes, free_bytes)
        self._episodes = Episodes(folder / "events", self._zone, _EPISODES_SHARE * most_bytes)
        self._registry = ModelRegistry(folder / "models")
        self._marks = CameraMarks(name, store, self._own_folder, self._registry)
        self._frames_lock = threading.Lock()  # for the sample, the episodes and the experience
        self._model_lock = threading.RLock()
        self._in_use: tuple[Version, Trained] | None = None  # as it was learned
        self._experience: Experience | None = None  # of `model`
        self._made_of: tuple[int, tuple[Area, ...]] | None = None
        self._marks_lost = 0
        self._not_normal: list[tuple[float, float]] = []  # the spans of events marked unusual
        self._given_area: Flags | None = None
        self._geometry: Geometry | None = None
        self._source: Probe | None = None
        self._task: _Task | None = None
        self._now: float | None = None
        self._tainted = self._closed = False
        self._failure, self._retry_at = "", -math.inf
        self._disk_trouble, self._disk_trouble_at = "", -math.inf
        take_in(self._own_folder, self._registry)
        if not self._resume():
            self._registry.change(in_use=None, given="")  # The operator's may still be sound.
            take_in(self._own_folder, self._registry)
            self._resume()

    # For the camera's own thread

    def geometry(self, source: Probe) -> Geometry:
        """Settled by the model, or else by the first stream that is seen."""
        self._source = source
        if source.duration_s:  # A file that plays once must have a half that was not learned.
            enough_s = source.duration_s * (0.95 if self._loops else 0.5)
            self._wanted_s = min(self._wanted_s, max(enough_s, LEAST_SECONDS + 1))
        if self._geometry is None:
            self._geometry = self._preset.geometry(source)
        return self._geometry

    @property
    def rate(self) -> float:
        """Of the frames that are analysed, once a stream has been seen."""
        assert self._geometry
        return self._geometry.rate

    def offer(self, frame: Frame, at: float) -> None:
        """Every analysed frame, with its Unix time."""
        if self._now is None or at // _TIDY_EVERY_S != self._now // _TIDY_EVERY_S:
            self.marks_changed()
        self._now = at
        with self._writing("An event's frames cannot be kept"):
            if not self._closed and self.model and self._episodes.offer(frame, at, self.rate):
                self.marks_changed()
        # A refit reads the sample, so nothing may be pushed out of it meanwhile.
        wanted = (self._learning.refit_days or not self.model) and at > self.seen_until
        with self._writing("Footage to learn from cannot be kept"):
            resting = 0 <= at - self._disk_trouble_at < _DISK_RETRY_S
            if wanted and self._geometry and not (self._task or self._closed or resting):
                self.sample.offer(frame, at, self._geometry, 0 if self.model else self._wanted_s)

    def note(self, model: Trained, reading: Reading, at: float) -> None:
        """Every reading, with the model that gave it."""
        with self._writing("What the model makes of the camera cannot be kept"):
            counts = model is self.model and not self._closed and at > self.seen_until
            if counts and self._experience and self._experience.note(reading, at):
                self._tighten()

    def _tighten(self) -> None:
        """With the frames' lock held."""
        assert self._in_use
        version, learned = self._in_use
        if self.model and self._made_of and self._made_of[0] == version.number:
            scaled = tightened(learned, version, self._registry, self._not_normal)
            if (scaled.calibration.rare != self.model.calibration.rare).any():
                self.model = replace(
                    self.model, calibration=scaled.calibration, maxima=scaled.maxima
                )

    @property
    def on_its_first_day(self) -> bool:
        """Whether the model in use was learned before the camera had shown every hour."""
        in_use = self._in_use
        return bool(self._learning.refit_days and in_use and not in_use[0].knows_the_day)

    def keep_for_marks(self, event_id: str, start: float, end: float | None = None) -> None:
        """When an event starts or resumes, and with its `end` each time that it ends."""
        with self._writing("An event's frames cannot be kept"):
            if not self._closed:
                self._episodes.keep(event_id, end)
        if end is not None:
            self.marks_changed()

    @contextmanager
    def _writing(self, failure: str) -> Iterator[None]:
        """The camera is watched whatever becomes of these files."""
        try:
            with self._frames_lock:
                yield
        except (OSError, av.FFmpegError) as error:
            trouble = f"{failure}: {error.strerror or error}; make room on the store's disk."
            if trouble != self._disk_trouble:
                log.warning("%s: %s", self.name, trouble)
            self._disk_trouble, self._disk_trouble_at = trouble, self._now or 0.0

    # For the pages

    @property
    def progress(self) -> Learning:
        if task := self._task:
            if self.model:
                return Learning("refitting", task.fraction, f"Refitting: {task.name.lower()}.")
            return Learning("learning", task.fraction, f"{task.name}.")
        if self.model:
            refused, lost = self._registry.state.refused, self._marks_lost
            remarks = [
                self.on_its_first_day and _FIRST_DAY,
                refused and f"The last refit was not used, because {refused}.",
                lost and f"Marks without effect, as their events' frames are not kept: {lost}.",
                self._marks.trouble,
                self._disk_is_short and self._disk_trouble,
            ]
            message = " ".join(str(remark) for remark in remarks if remark)
            return Learning("ready", None, message or "The model is up to date.")
        if self._failure:
            return Learning("failed", None, f"No model yet, because {self._failure}.")
        if self._disk_is_short:
            return Learning("failed", None, self._disk_trouble)
        if self._has(self._wanted_s):
            return Learning("learning", None, "Waiting for its turn to learn.")
        gathered_s = self.archive.seconds if self.archive else self.sample.gathered_s
        gathered_s = min(gathered_s, self._wanted_s)
        amounts = f"{gathered_s / 60:.1f} of {self._wanted_s / 60:.3g} minutes"
        return Learning(
            "gathering", gathered_s / self._wanted_s, f"Watching ordinary life: {amounts}."
        )

    @property
    def _disk_is_short(self) -> bool:
        return (self._now or 0.0) - self._disk_trouble_at < 2 * _DISK_RETRY_S

    def versions(self) -> list[Version]:
        return self._registry.versions()

    def roll_back(self) -> Version:
        """To the model before the one in use, which then stays for a whole period."""
        with self._model_lock:
            version = self._registry.before(self._registry.state.in_use)
            model = self._registry.read(version)
            if model.predictors.geometry != self._geometry:
                raise UsageError(
                    "The model before this one has another picture size or rate; "
                    f"set the camera's `model` to {self._registry.folder(version) / 'model'}."
                )
            due = (self._now or time.time()) + self._learning.refit_days * DAY_S
            self._registry.change(in_use=version.number, due=due, hurry_after=due, refused="")
            self._in_use = version, model
            self.apply_marks()
        return version.model_copy(update={"in_use": True})

    def marks_changed(self) -> None:
        """Also for drawn areas. It returns at once."""
        self.marks_waiting = True
        self._wake()

    # For the threads of the upkeep

    def apply_marks(self) -> None:
        with self._model_lock:
            self.marks_waiting = False
            if self._in_use is None or self._closed:
                return
            try:
                self._apply_marks(*self._in_use)
            except BaseException:
                self.marks_waiting = True
                raise

    def _apply_marks(self, version: Version, model: Trained) -> None:
        marked, ignored = self._marked(), self._ignored()
        folder = self._registry.folder(version)
        fresh = marked_model(model, folder, self._marks.gather(marked, folder), ignored)
        for opened in model, fresh:  # The camera's own predictors may run in another process.
            opened.predictors.close()
        # A new object makes the camera start its detector afresh, which a mark alone need not.
        if self._made_of == (version.number, ignored) and self.model:
            assert self.model.marks
            assert fresh.marks
            self.model.marks.take_over(fresh.marks)
        else:
            self._put_to_use(fresh, version, ignored)
        self._marks_lost = sum(
            e.mark == "normal" and not (e.path or self._episodes.is_open(e.id)) for e in marked
        )
        wanted = outside(ignored, model.predictors.geometry)
        if self._given_area is not None and self._given_area.shape == wanted.shape:
            wanted &= self._given_area
        # Neither an area that was blanked nor footage that was learned can be taken back.
        unusual = [episode for episode in marked if episode.mark == "unusual"]
        self._not_normal = [episode.with_margins for episode in unusual]
        with self._writing("What the model made of the camera cannot be read"):
            self._tighten()
        self._tainted = bool(
            (wanted & ~model.predictors.view.watched).any()
            or any(touches(*span, episode) for episode in unusual for span in version.learned_from)
            or (model.maxima and touching(model.maxima, self._not_normal).any())
        )
        self._episodes.prune({episode.id for episode in marked}, (self._now or 0) - self._kept_s)

    def _put_to_use(self, model: Trained, version: Version, ignored: tuple[Area, ...]) -> None:
        if self._made_of and self._made_of[1] != ignored:
            with suppress(OSError):  # An area can be drawn on a full disk too.
                self._registry.change(areas_changed=self._now or time.time())
        with self._frames_lock:
            self.model, self._made_of = model, (version.number, ignored)
            if self._learning.refit_days:
                self._experience = Experience(self._registry.folder(version) / "experience", model)

    @property
    def due(self) -> bool:
        now, state = time.time() if self.archive else self._now, self._registry.state
        if now is None or self._geometry is None or self._closed:
            return False
        if self._in_use is None:
            return now >= self._retry_at and self._has(self._wanted_s)
        version, model = self._in_use
        if not self._learning.refit_days:
            return False
        if not self._has(max(self._wanted_s, min(version.footage_s, ENOUGH_S))):
            return False
        # The operator's model has a whole period, or one day if it was learned on another stream.
        days = self._learning.refit_days
        if self._source and not _same_stream(self._source, model.summary["source"]):
            days = min(days, 1)
        due = state.due or max(self.sample.pieces[0].start, version.created) + days * DAY_S
        return now >= due or (self._tainted and now >= state.hurry_after)

    def refit(self, run: Callable[[RefitJob, Progress], Outcome] = refit) -> Outcome:
        """Learns from the sample, and uses the result if it passes the checks."""
        task, before = _Task(), self._in_use
        try:
            with self._writing("Footage to learn from cannot be kept"):
                self._task = task
                self.sample.close()
            job = self._job()
            if self.archive:
                job = ArchiveJob(**vars(job), archive=self.archive)
            outcome = run(job, task)
            with self._model_lock:
                # Not if the server is stopping, or the operator has rolled back meanwhile.
                if not self._closed and self._in_use is before:
                    self._settle(job, outcome)
            return outcome
        finally:
            self._registry.clear_stage()
            self._task = None

    def close(self) -> None:
        self._closed = True
        with self._writing("Footage to learn from cannot be kept"):
            self.sample.close()
            self._episodes.finish()
            if self._experience:
                self._experience.close()

    def _job(self) -> RefitJob:
        assert self._geometry
        version, model = self._in_use or (None, None)
        given, now = self._registry.latest_given(), self._now or time.time()
        # Before that, a peak may have come from a notice that is gone, or an area that is ignored.
        since = max(now - min(self._kept_s, DAYS_KEPT * DAY_S), self._registry.state.areas_changed)
        notices = self._store.notices(self.name, since)
        return RefitJob(
            out=self._registry.stage(),
            pieces=self.sample.pieces,
            preset=model.predictors.preset if model else self._preset,
            geometry=self._geometry,
            zone=str(self._zone),
            minutes=self._learning.fit_minutes,
            budget=self._learning.budget or (model.summary["budget"] if model else None),
            now=now,
            present=self._registry.folder(version) if version else None,
            present_learned_from=version.learned_from if version else (),
            knows_the_day=bool(version and version.knows_the_day),
            given=self._registry.folder(given) / "model" if given else None,
            ignored=self._ignored(),
            marked=tuple(self._marked()),
            marks=self._marks.events,
            sensitivity=self._store.settings(self.name).sensitivity,
            troubled=tuple((n.start, n.end or now) for n in notices if n.kind in VIEW_TROUBLES),
            recalled_since=since,
        )

    def _settle(self, job: RefitJob, outcome: Outcome) -> None:
        now, began = self._now or job.now, self._registry.state.began
        if outcome.accepted and (outcome.new_view or self._in_use is None):
            began = outcome.learned_from[0][0]
        age_s = math.inf if began is None else min(now - began, self.sample.watched_s(now))
        if isinstance(job, ArchiveJob):
            age_s = job.archive.span_s
        period_s = wait_s(self._learning.refit_days * DAY_S, age_s, outcome.provisional)
        if not outcome.accepted:
            log.warning("%s: no new model, because %s", self.name, outcome.note)
            if self._in_use is None:
                self._failure, self._retry_at = outcome.note, now + RETRY_S
                return
            if not self._registry.state.refused:
                self._tell(f"The model was not refitted, because {outcome.note}.", now)
            again = now + min(period_s, DAY_S)
            self._registry.change(due=again, hurry_after=again, refused=outcome.note)
            return
        model = read_model(job.out / "model")
        version = self._registry.add(
            created=now,
            origin="refit" if self._in_use else "first",
            footage_s=sum(end - start for start, end in outcome.learned_from),
            note=outcome.note,
            learned_from=outcome.learned_from,
            knows_the_day=age_s >= DAY_S,
        )
        self._registry.change(
            in_use=version.number,
            began=began,
            due=now + period_s,
            hurry_after=now + RETRY_S,
            refused="",
        )
        self._registry.prune()
        self._in_use, self._failure = (version, model), ""
        if isinstance(job, ArchiveJob):
            self.archive, self._geometry = None, model.predictors.geometry
        log.info("%s: model %d is in use. %s", self.name, version.number, outcome.note)
        if outcome.new_view:
            self._tell(outcome.note, now)
        if version.origin == "first":
            try:
                fill(self._own_folder, self._registry, model)
            except FolderError as error:
                log.warning("%s: %s", self.name, error)
        self.apply_marks()

    def _tell(self, message: str, now: float) -> None:
        with suppress(StoreError):  # It is in the log and on the page too.
            self._store.add_notice(self.name, "model", message, now, now)

    def _has(self, seconds: float) -> bool:
        if archive := self.archive:
            return archive.seconds >= seconds - 0.1
        return self.sample.full or self.sample.seconds >= seconds - 0.1

    def _marked(self) -> list[Episode]:
        # A zone's event is no alarm of the model's, so it cannot have been a false one.
        marked = self._store.events(self.name, mark="any")
        events = [event for event in marked if event.mark == "unusual" or not event.zone]
        with self._writing("An event's frames cannot be kept"):
            # One that goes on is still being recorded, for its mark to cover all of it.
            self._episodes.finish({event.id for event in events if not event.ongoing})
        return [self._episode(event, event.mark) for event in events if event.mark]

    def _episode(self, event: StoredEvent, mark: Mark) -> Episode:
        paths = self._episodes.paths(event.id)
        first = paths[0] if paths else None
        return Episode(event.id, mark, event.start, event.end, first, tuple(paths[1:]))

    def _ignored(self) -> tuple[Area, ...]:
        return self._store.settings(self.name).ignored

    def _resume(self) -> bool:
        """With the model that was in use, or else the latest that can be read."""
        for version in sorted(self._registry.versions(), key=lambda one: not one.in_use):
            try:
                model = self._registry.read(version)
            except ModelError as error:
                log.warning("%s: %s", self.name, error)
                continue
            if not version.in_use:
                self._registry.change(in_use=version.number)
            self._in_use, self._geometry = (version, model), model.predictors.geometry
            if given := self._registry.latest_given():
                with suppress(ModelError):
                    self._given_area = self._registry.read(given).predictors.view.watched
            self.apply_marks()
            return True
        return False


def _same_stream(source: Probe, learned: dict[str, float]) -> bool:
    same_size = (source.width, source.height) == (learned["width"], learned["height"])
    return same_size and math.isclose(source.fps, learned["fps"], rel_tol=0.2)
