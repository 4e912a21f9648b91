"""What a refitted model must show before it replaces the one in use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oddframe.arrays import Flags
from oddframe.detection.findings import Event
from oddframe.detection.readings import Collector
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.footage.streams.capture import timed_clip
from oddframe.live.upkeep.episodes import Episode
from oddframe.live.upkeep.sample import StoredSegment
from oddframe.model.trained import Trained
from oddframe.progress import Progress

UNUSUAL_TRIED = 20
# An older event is of another season, and a marginal one must not hold up refits for ever.
UNUSUAL_FOR_S = 30 * 86400.0
_PLANTED_SEGMENTS = 3
# Where people pass close to the lens, a quiet model knows an intruder only by its going on.
_PLANTED_S = 15.0
_CROSSINGS_S = (4.0, 3.0, 2.0)  # of the picture's width
_SLACK_S = 2.0


class Seen(NamedTuple):
    events: list[Event]
    trouble: set[str]  # the kinds of notice


def watch(
    model: Trained, reader: Reader, sensitivity: float = 1.0, frames: Iterable[Frame] | None = None
) -> Seen:
    """`frames` stand in for the reader's own."""
    detector, collector = model.detector(sensitivity=sensitivity), Collector()
    for frame in reader if frames is None else frames:
        for reading in detector.push(frame):
            collector.add(reading)
    for reading in detector.flush():
        collector.add(reading)
    found = model.findings(reader.clip.name, [collector.readings()], reader.coverage)
    return Seen(found.events, {notice.kind for notice in found.notices} - {"lighting"})


def reader_of(piece: StoredSegment, model: Trained, end_s: float | None = None) -> Reader:
    return Reader(timed_clip(piece.path), model.predictors.geometry, end_s=end_s, threads=1)


class Comparison:
    """Both models on the same footage, from which the new one has not learned."""

    def __init__(
        self, old: Trained, new: Trained, recent: Sequence[StoredSegment], sensitivity: float
    ) -> None:
        self._old, self._new, self._recent, self._sensitivity = old, new, recent, sensitivity
        self.account = ""  # of one that went well

    def objection(self, marked: Sequence[Episode], now: float, progress: Progress) -> str | None:
        progress.start("Checking the new model", 3)
        for check in self._noisy, self._deaf, lambda: self._misses(marked, now):
            if objection := check():
                return objection
            progress.advance(1)
        return None

    def _noisy(self) -> str | None:
        old, new = (
            [watch(model, reader_of(piece, model), self._sensitivity) for piece in self._recent]
            for model in (self._old, self._new)
        )
        if sum(bool(seen.trouble) for seen in new) > sum(bool(seen.trouble) for seen in old):
            return "it took recent footage for trouble with the camera"
        before, after = (sum(len(seen.events) for seen in segments) for segments in (old, new))
        minutes = sum(piece.seconds for piece in self._recent) / 60
        self.account = (
            f"Events in {minutes:.2g} min of recent footage: {after}, "
            f"against {before} with the model before."
        )
        # One may be a real event that nobody marked.
        if after > max(before, 1):
            return (
                f"it raised {after} events in recent footage, where the present one raised {before}"
            )
        return None

    def _deaf(self) -> str | None:
        watched = self._old.predictors.view.watched & self._new.predictors.view.watched
        trials = [(p, s) for p in self._recent[-_PLANTED_SEGMENTS:] for s in _CROSSINGS_S]

        def found(model: Trained) -> int:
            count = 0
            for piece, crossing_s in trials:
                reader = reader_of(piece, model, _PLANTED_S)
                frames = _with_intruder(reader, watched, crossing_s)
                count += bool(watch(model, reader, self._sensitivity, frames).events)
            return count

        after = found(self._new)
        if 2 * after < len(trials) and 2 * after < (before := found(self._old)):
            return (
                f"it found {after} of {len(trials)} figures that were drawn running through "
                f"recent footage, where the present one found {before}"
            )
        return None

    def _misses(self, marked: Sequence[Episode], now: float) -> str | None:
        unusual = [
            episode
            for episode in marked
            if episode.mark == "unusual" and episode.path and episode.start > now - UNUSUAL_FOR_S
        ]
        for episode in sorted(unusual, key=lambda one: one.start)[-UNUSUAL_TRIED:]:
            if not self._finds(self._new, episode) and self._finds(self._old, episode):
                return f"it missed the event {episode.id}, which is marked unusual"
        return None

    def _finds(self, model: Trained, episode: Episode) -> bool:
        start, end = episode.span
        events = watch(model, episode.reader(model), self._sensitivity).events
        return any(e.start <= end + _SLACK_S and e.end >= start - _SLACK_S for e in events)


def _with_intruder(frames: Iterable[Frame], watched: Flags, crossing_s: float) -> Iterator[Frame]:
    """A patchwork of a large person's size runs to and fro through the watched area."""
    rows, columns = watched.shape
    height, width = rows // 4, columns // 10
    pattern = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    figure = pattern.repeat(4, axis=0).repeat(4, axis=1)[:height, :width]
    cover = np.convolve(watched.sum(axis=1), np.ones(height), "valid")
    best = np.flatnonzero(cover == cover.max())
    top = int(best[len(best) // 2])
    open_columns = np.flatnonzero(watched[top : top + height].any(axis=0))
    if not len(open_columns):
        return
    left = min(int(open_columns[0]), columns - width)
    room = max(1, int(open_columns[-1]) - width - left)
    for frame in frames:
        x = left + room - abs(round(frame.seconds / crossing_s * columns) % (2 * room) - room)
        x = min(x, columns - width)
        picture = frame.picture.copy()
        picture[top : top + height, x : x + width] = figure
        yield replace(frame, picture=picture)
