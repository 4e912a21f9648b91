"""A learned model with the operator's marks and drawn areas laid over it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from oddframe.arrays import Flags
from oddframe.errors import ModelError, UsageError
from oddframe.footage.frame import Geometry
from oddframe.footage.streams.capture import start_of
from oddframe.learning.accept import ignoring, with_marks
from oddframe.learning.marking import kinds_along, tracked_box
from oddframe.learning.view import watched_area
from oddframe.live.store import Store
from oddframe.live.store.records import Area
from oddframe.live.upkeep.episodes import Episode
from oddframe.live.upkeep.registry import ModelRegistry
from oddframe.model.marks import MarkedEvent, Record, drop_marks, keep_mark, read_marks
from oddframe.model.trained import Trained


class CameraMarks:
    """Those of the page and those of the command line, whichever of its models they were made on.

    The page's are copied into the operator's folder, and all into that of the model in use, so
    that `scan` knows them with either.
    """

    def __init__(
        self, name: str, store: Store, given: Path | None, registry: ModelRegistry
    ) -> None:
        self._name, self._store, self._given, self._registry = name, store, given, registry
        self._keeper = f"{store.instance} {name}"
        self._of_the_page: dict[Episode, MarkedEvent] = {}
        self.events: tuple[MarkedEvent, ...] = ()
        self.trouble = ""

    def gather(self, episodes: Sequence[Episode], version: Path) -> tuple[MarkedEvent, ...]:
        """`version` is the folder of the one in use."""
        self._of_the_page = {
            episode: self._of_the_page.get(episode) or self._marked(episode)
            for episode in episodes
            if episode.path
        }
        page, in_use, self.trouble = list(self._of_the_page.values()), version / "model", ""
        given = self._given if self._given and (self._given / "model.json").exists() else None
        # Cameras can share a folder, but each one's page speaks only for itself.
        theirs = [
            replace(event, record=event.record.model_copy(update={"kept_by": self._keeper}))
            for event in (read_marks(given, skip_damaged=True) if given else ())
            if not event.record.kept_by.startswith(self._store.instance)
        ]
        self._carry_over(in_use)
        self._mirror(in_use, page + theirs)
        if given and given.resolve() != in_use.resolve():
            self._mirror(given, page)
        commands = [e for e in read_marks(in_use, skip_damaged=True) if not e.record.kept_by]
        self.events = tuple({event.id: event for event in page + theirs + commands}.values())
        return self.events

    def _marked(self, episode: Episode) -> MarkedEvent:
        assert episode.path
        event, began = self._store.event(episode.id), start_of(episode.path)
        cause = event.cause or event.reason if event else ""
        tracks = self._store.tracks.between(self._name, episode.start, episode.end)
        followed = ((track.kind, track.start, track.end, track.boxes) for track in tracks)
        record = Record(
            mark=episode.mark,
            at=episode.start,
            cause=cause,
            files=tuple(path.name for path in (episode.path, *episode.later)),
            start=episode.start - began,
            end=episode.end - began,
            sensitivity=max(1, self._store.settings(self._name).sensitivity),
            box=tracked_box(cause, (box[1:] for box in (event.boxes if event else ()))),
            kind=event.kind if event else "",
            tracked=kinds_along(event.boxes, followed) if event else (),
            kept_by=self._keeper,
        )
        return MarkedEvent(episode.id, record, episode.path.parent)

    def _carry_over(self, in_use: Path) -> None:
        """Marks that were made on another version move to this one."""
        fixed = {folder.resolve() for folder in (in_use, self._given) if folder}
        for folder in (self._registry.folder(one) / "model" for one in self._registry.versions()):
            own = [] if folder.resolve() in fixed else read_marks(folder, skip_damaged=True)
            commands = [event for event in own if not event.record.kept_by]
            if self._keep(in_use, commands):
                drop_marks(own)

    def _mirror(self, model: Path, events: list[MarkedEvent]) -> None:
        there = {event.id: event for event in read_marks(model, skip_damaged=True)}
        own = {name for name, event in there.items() if event.record.kept_by == self._keeper}
        stale = [there[name] for name in own - {event.id for event in events}]
        self._keep(model, [e for e in events if e.id in own or e.id not in there], stale)

    def _keep(
        self, model: Path, events: list[MarkedEvent], stale: Sequence[MarkedEvent] = ()
    ) -> bool:
        """The camera follows its marks on a full or read-only disk too."""
        try:
            drop_marks(stale)
            for event in events:
                keep_mark(model, event)
        except (OSError, ModelError) as error:
            cause = getattr(error, "strerror", None) or error
            self.trouble = f"Scans with {model} do not know the latest marks ({cause})."
            return False
        return True


def marked_model(
    model: Trained, folder: Path, marked: Sequence[MarkedEvent], ignored: Sequence[Area]
) -> Trained:
    """`folder` is that of the model's version."""
    model = with_marks(model, marked, folder / "model")
    return ignoring(model, outside(ignored, model.predictors.geometry))


def outside(ignored: Sequence[Area], geometry: Geometry) -> Flags:
    try:
        return watched_area(geometry, ignored)
    except UsageError:  # They cover the picture, which only learning has to refuse.
        return np.zeros((geometry.height, geometry.width), bool)
