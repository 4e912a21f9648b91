"""A scan in memory: what the files, the report and the metrics are all made from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.findings import Event, Notice
from oddframe.detection.readings import Readings, end_to_end
from oddframe.errors import UsageError
from oddframe.footage.clips import Clip
from oddframe.footage.clock import fixed, later
from oddframe.footage.coverage import GAPLESS, Coverage
from oddframe.footage.recorders.recordings import Part, Recording
from oddframe.results.bundles import Bundle, Rows
from oddframe.results.ids import new_id
from oddframe.results.tracks import NO_TRACKS, ClipTracks, Tracks

MOST_ROWS_HELD = 50_000


class _ReadWhenWanted:
    """A field that takes Readings or the Rows that hold them on disk, and gives Readings."""

    def __get__(self, clip: "ScannedClip", owner: type | None = None) -> Readings:
        if clip is None:
            raise AttributeError("no default")  # for `dataclass`, which asks the class
        return end_to_end(list(clip.pieces()))

    def __set__(self, clip: "ScannedClip", readings: Readings | Sequence[Rows]) -> None:
        vars(clip)["_readings"] = readings


@dataclass
class ScannedClip:
    """In a long scan, each use of `readings` reads them from disk."""

    name: str
    path: Path
    coverage: Coverage
    readings: _ReadWhenWanted = _ReadWhenWanted()
    # With `--maps`: (analysed frames, rows, columns), by name. "strangeness" is on the score's
    # scale; "error" is the squared prediction error of pictures in [0, 1].
    maps: dict[str, Array] = field(default_factory=dict)
    camera: str = ""
    start: datetime | None = None  # in the camera's zone
    start_from: str = ""
    init: Path | None = None
    recording: str = ""  # the name of its recording's first clip
    offset: float = 0.0  # these three as in a recording's Part
    repeated: float = 0.0
    jumps: bool = False
    gone: bool = False  # The file was deleted after it was scanned.
    cache_key: str = ""  # changes with the file, the model and the settings
    outdated: bool = False  # An earlier model, or other settings, scanned it while it was there.
    content: str = ""  # a digest by which the file is known again wherever it is; not in format 1
    carried: bool = False  # This run was not given it, and only keeps its results. Not stored.
    tracked: bool = False  # Its model has tracks, so where there are none, nothing moved.
    # These two follow from the whole recording, and are found again with its events.
    tracks: ClipTracks = NO_TRACKS
    # First frame, last frame and least score of each span in which a track raises the score.
    raised: Sequence[tuple[int, int, float]] = ()

    def __post_init__(self) -> None:
        self.recording = self.recording or self.name

    @property
    def source(self) -> Clip:
        place = self.name, self.path, self.camera, self.start, self.start_from
        gapless = self.coverage.timed_by == GAPLESS
        return Clip(*place, init=self.init, gapless=gapless, pattern=self.coverage.pattern)

    @property
    def part(self) -> Part:
        return Part(self.source, self.coverage.seconds, self.offset, self.repeated, self.jumps)

    @property
    def stored(self) -> Sequence[Rows] | None:
        """Where its readings are on disk, unless they were given in memory."""
        readings = vars(self)["_readings"]
        return None if isinstance(readings, Readings) else readings

    @property
    def rows(self) -> int:
        return len(self.readings) if self.stored is None else sum(map(len, self.stored))

    def pieces(self) -> Iterator[Readings]:
        """Its readings, at most some minutes at a time if they are on disk."""
        return map(self._with_raised_scores, self.detected()) if self.raised else self.detected()

    def detected(self) -> Iterator[Readings]:
        """The same, as the detector gave them."""
        if self.stored is None:
            return iter([vars(self)["_readings"]])
        return (rows.readings for rows in self.stored)

    def _with_raised_scores(self, readings: Readings) -> Readings:
        scores = readings.scores.copy()
        for first, last, least in self.raised:
            start, stop = readings.frames.searchsorted([first, last + 1])
            scores[start:stop] = np.fmax(scores[start:stop], least)
        return replace(readings, scores=scores)

    def clock(self, seconds: float) -> datetime | None:
        """Local time with a fixed offset, so that it can be added to and compared."""
        return self.start and fixed(later(self.start, round(seconds, 3)))


@dataclass(frozen=True)
class Period:
    """A span of a camera's clock time, local and with fixed offsets."""

    camera: str
    start: datetime
    end: datetime
    why: str = ""

    @property
    def seconds(self) -> float:
        return (self.end - self.start).total_seconds()


@dataclass
class Scan:
    """Clips that have a clock are in order of camera and time."""

    clips: list[ScannedClip]
    events: list[Event]
    notices: list[Notice] = field(default_factory=list)
    model: dict[str, Any] = field(default_factory=dict)  # with several, "cameras" has each
    settings: dict[str, Any] = field(default_factory=dict)
    unrecorded: list[Period] = field(default_factory=list)
    unwatched: list[Period] = field(default_factory=list)  # recorded, but not judged
    waiting: list[str] = field(default_factory=list)  # clips that are still being written
    zone: tzinfo | None = None  # None where no clip has a clock
    since: datetime | None = None  # as asked for
    until: datetime | None = None
    missing_media: list[str] = field(default_factory=list)  # ids; their footage had vanished

    def __post_init__(self) -> None:
        self.give_ids()

    def give_ids(self) -> None:
        """To the events that have none."""
        clips = {clip.name: clip for clip in self.clips}
        self.events, taken = list(self.events), {event.id for event in self.events}
        for position, event in enumerate(self.events):
            if not event.id:
                taken.add(name := new_id(event, clips[event.clip], taken))
                self.events[position] = replace(event, id=name)

    def event(self, id_or_number: str | int) -> Event:
        """Raises UsageError if there is none."""
        wanted = str(id_or_number).strip().lower().removeprefix("event-").lstrip("0")
        for event in self.events:
            if wanted in (event.id, str(event.number)):
                return event
        known = f"an id from its events.csv, or a number from 1 to {len(self.events)}"
        way_out = f"give {known}" if self.events else "it has no events"
        raise UsageError(f"The scan has no event {id_or_number}; {way_out}.")

    @property
    def scores(self) -> dict[str, Array]:
        """For each clip, the score of every source frame."""
        scores = {}
        for clip, carried in self.with_carried_scores():
            readings = clip.readings
            scores[clip.name] = readings.held(readings.scores, clip.coverage.frames)
            if carried is not None and len(readings):
                scores[clip.name][: readings.frames[0]] = carried
        return scores

    @property
    def tracks(self) -> Tracks:
        """Everything that moved or was left, whether or not it was an event."""
        return Tracks(self.clips)

    @property
    def complete(self) -> bool:
        """Whether all the footage could be read, for the clips and pictures too."""
        return self.all_read and not self.missing_media

    @property
    def all_read(self) -> bool:
        """Whether all the footage could be read."""
        silent = any(notice.kind == "no footage" for notice in self.notices)
        return not silent and not any(clip.coverage.problems for clip in self.clips)

    @property
    def undecoded_seconds(self) -> float:
        """How much was still, and not decoded. Each clip's coverage has the spans."""
        return sum(end - start for clip in self.clips for start, end in clip.coverage.undecoded)

    @property
    def bundles(self) -> list[Bundle]:
        return list({rows.bundle: None for clip in self.clips for rows in clip.stored or ()})

    def with_carried_scores(self) -> Iterator[tuple[ScannedClip, float | None]]:
        """Each clip, and the score that holds across the seam until its first analysed frame."""
        before: ScannedClip | None = None
        for clip in self.clips:
            if before and before.rows and before.recording == clip.recording:
                stored = None if before.raised else before.stored
                last = stored[-1].readings if stored else before.readings
                yield clip, last.scores[-1]
            else:
                yield clip, None
            before = clip

    def asked_for(self, found: Event | Notice) -> bool:
        """Files are scanned whole, so some of what they hold can lie outside the span."""
        early = found.end_time and self.since and found.end_time < self.since
        late = found.start_time and self.until and found.start_time >= self.until
        return not (early or late)

    def clip(self, name: str) -> ScannedClip:
        return self.clips[self._positions[name]]

    def recording_of(self, name: str) -> Recording:
        """For reading across seams. A clip's own 0 is at its `offset` in there."""
        return self._recordings[self.clip(name).recording]

    def clips_of(self, found: Event | Notice) -> list[ScannedClip]:
        return self.clips[self._positions[found.clip] : self._positions[found.last_clip] + 1]

    def by_clip(self, event: Event) -> list[Event]:
        """The event cut at its seams: one for each clip, with that clip's frames and boxes."""
        if event.clip == event.last_clip:
            return [event]
        return [_within(event, clip) for clip in self.clips_of(event) if clip.rows]

    def hold(self, most_rows: float = MOST_ROWS_HELD) -> None:
        """Unless the scan is long, read its readings now, so that their files may change."""
        if sum(clip.rows for clip in self.clips) <= most_rows:
            for bundle in self.bundles:
                bundle.hold()

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {clip.name: position for position, clip in enumerate(self.clips)}

    @cached_property
    def _recordings(self) -> dict[str, Recording]:
        parts: dict[str, list[Part]] = {}
        for clip in self.clips:
            parts.setdefault(clip.recording, []).append(clip.part)
        return {name: Recording(tuple(own)) for name, own in parts.items()}


def _within(event: Event, clip: ScannedClip) -> Event:
    readings, coverage = clip.readings, clip.coverage
    first_frame, start = int(readings.frames[0]), float(readings.seconds[0])
    if clip.name == event.clip:
        first_frame, start = event.first_frame, event.start
    last_frame, end = coverage.frames - 1, coverage.seconds - 1 / (coverage.fps or 1)
    if clip.name == event.last_clip:
        last_frame, end = event.last_frame, event.end
    inside = (readings.frames >= first_frame) & (readings.frames <= last_frame)
    boxes = [box for box in event.boxes if (box.clip or event.clip) == clip.name]
    peak = int((readings.scores * inside).argmax())
    return replace(
        event,
        clip=clip.name,
        last_clip=clip.name,
        peak_clip=clip.name,
        first_frame=first_frame,
        last_frame=last_frame,
        start=start,
        end=end,
        peak_frame=int(readings.frames[peak]),
        peak_seconds=float(readings.seconds[peak]),
        start_time=clip.clock(start),
        end_time=clip.clock(end),
        boxes=tuple(replace(box, clip="") for box in boxes),
    )
