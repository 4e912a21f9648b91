"""Putting a scan together: what whole recordings hold, named by their own files."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from operator import itemgetter
from typing import Any

import numpy as np

from oddframe.arrays import runs
from oddframe.detection.findings import Box, Event, Notice, Track
from oddframe.detection.readings import Readings
from oddframe.events.builder import EventBuilder
from oddframe.events.following import DOWN, LEVEL, TAKEN
from oddframe.events.visits import ZoneWatch
from oddframe.events.zones import Zone
from oddframe.model.trained import Trained
from oddframe.results.scan import Scan, ScannedClip
from oddframe.results.tracks import NO_TRACKS, TrackPacker


def assemble(
    models: Trained | Mapping[str, Trained],
    clips: Sequence[ScannedClip],
    zones: Mapping[str, Mapping[str, Zone]] | None = None,
    has_names: bool = False,
) -> Scan:
    """`models` is one for all, or by camera as `zones` are. The clips are given their tracks."""
    events: list[Event] = []
    notices: list[Notice] = []
    for joined in recordings_of(clips):
        model = models if isinstance(models, Trained) else models[joined.camera]
        rules = model.event_rules((joined.coverage.width, joined.coverage.height))
        tracks = _ClipByClip(joined)
        watch = ZoneWatch((zones or {}).get(joined.camera, {}), joined.clock, has_names)
        builder = EventBuilder(rules, joined.name, tracks.note_scores, tracks.add, watch)
        found = builder.run(joined.pieces(), joined.coverage)
        tracks.hand_over(any(p.kind == "tracks" for p in model.predictors.preset.predictors))
        events += map(joined.event, found.events)
        notices += map(joined.notice, found.notices)
    numbered = [replace(event, number=number) for number, event in enumerate(events, 1)]
    return Scan(list(clips), numbered, notices)


def recordings_of(clips: Sequence[ScannedClip]) -> Iterator["Joined"]:
    """Those of which anything could be read."""
    recordings: dict[str, list[ScannedClip]] = {}
    for clip in clips:
        if clip.rows:
            recordings.setdefault(clip.recording, []).append(clip)
    return map(Joined, recordings.values())


class Joined:
    """A recording's clips as if they were one, and the way back from that to each file."""

    def __init__(self, clips: Sequence[ScannedClip]) -> None:
        self.name, self.camera = clips[0].name, clips[0].camera
        self.clips = clips
        self._begins: list[int] = []  # the first frame of the whole that each clip has
        self._origins: list[tuple[int, float]] = []  # where its own frame 0 lies in the whole
        frames, seconds = 0, 0.0
        for clip in self.clips:
            repeated = int(next(clip.detected()).frames[0]) if clip.repeated else 0
            origin = frames - repeated, max(clip.offset, seconds - clip.repeated)
            self._begins.append(frames)
            self._origins.append(origin)
            frames, seconds = origin[0] + clip.coverage.frames, origin[1] + clip.coverage.seconds
        self.coverage = replace(clips[0].coverage, frames=frames, seconds=seconds)

    def pieces(self) -> Iterator[Readings]:
        for clip, (frames, seconds) in zip(self.clips, self._origins, strict=True):
            for piece in clip.detected():
                yield replace(piece, frames=piece.frames + frames, seconds=piece.seconds + seconds)

    def clock(self, seconds: float) -> datetime | None:
        position = max(0, bisect_right(self._origins, seconds, key=itemgetter(1)) - 1)
        return self.clips[position].clock(seconds - self._origins[position][1])

    def event(self, event: Event) -> Event:
        extent = self._extent(event)
        clip, frame, seconds = self._place(event.peak_frame, event.peak_seconds)
        boxes = tuple(self._box(box, extent["clip"]) for box in event.boxes)
        return replace(
            event,
            **extent,
            peak_clip=clip.name,
            peak_frame=frame,
            peak_seconds=seconds,
            boxes=boxes,
        )

    def notice(self, notice: Notice) -> Notice:
        return replace(notice, **self._extent(notice))

    def track(self, track: Track) -> tuple[int, int, Track]:
        """The positions of its first and last clip, and itself in their frames and seconds."""
        _, first_frame, start = self._place(track.first_frame, track.start)
        _, last_frame, end = self._place(track.last_frame, track.end)
        own = replace(track, first_frame=first_frame, last_frame=last_frame, start=start, end=end)
        return self._position(track.first_frame), self._position(track.last_frame), own

    def spans(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        """Frames of the whole, cut at the seams: each clip's position, first and last frame."""
        for position in range(self._position(first), self._position(last) + 1):
            origin, frames = self._origins[position][0], self.clips[position].coverage.frames
            yield position, max(0, first - origin), min(last - origin, frames - 1)

    def _position(self, frame: int) -> int:
        return max(0, bisect_right(self._begins, frame) - 1)

    def _extent(self, found: Event | Notice) -> dict[str, Any]:
        first, first_frame, start = self._place(found.first_frame, found.start)
        last, last_frame, end = self._place(found.last_frame, found.end)
        return {
            "clip": first.name,
            "last_clip": last.name,
            "first_frame": first_frame,
            "last_frame": last_frame,
            "start": start,
            "end": end,
            "camera": first.camera,
            "start_time": first.clock(start),
            # Not by the last file's clock: coarse names would change how long it lasts.
            "end_time": first.clock(start + found.end - found.start),
        }

    def _place(self, frame: int, seconds: float) -> tuple[ScannedClip, int, float]:
        position = self._position(frame)
        origin_frame, origin_s = self._origins[position]
        own_s = max(0.0, round(seconds - origin_s, 6)) if origin_s else seconds
        return self.clips[position], frame - origin_frame, own_s

    def _box(self, box: Box, event_clip: str) -> Box:
        clip, frame, _ = self._place(box.frame, 0.0)
        across = clip.coverage.width / (self.coverage.width or 1)
        down = clip.coverage.height / (self.coverage.height or 1)
        place = box.x * across, box.y * down, box.width * across, box.height * down
        x, y, width, height = map(round, place)
        return Box(frame, x, y, width, height, box.score, clip.name * (clip.name != event_clip))


class _ClipByClip:
    """Sorts a recording's tracks, and the spans in which they raise the score, into its clips."""

    def __init__(self, joined: Joined) -> None:
        self._joined = joined
        self._packers = defaultdict[int, TrackPacker](TrackPacker)
        self._raised: list[tuple[int, int]] = []
        self._goes_on = False  # The latest row was raised.

    def add(self, track: Track) -> None:
        first, last, own = self._joined.track(track)
        self._packers[first].add(own, last - first, track.seconds)

    def note_scores(self, rows: Readings) -> None:
        raised = np.zeros(len(rows), bool)
        for name in {DOWN.name, TAKEN.name} & rows.channels.keys():
            raised |= rows.channels[name] > 0
        for first, last in runs(raised) if raised.any() else ():
            start = self._raised.pop()[0] if self._goes_on and not first else rows.frames[first]
            self._raised.append((int(start), int(rows.frames[last])))
        self._goes_on = bool(raised[-1])

    def hand_over(self, tracked: bool) -> None:
        clips = self._joined.clips
        for position, clip in enumerate(clips):
            packer = self._packers.pop(position, None)
            clip.tracks, clip.raised = packer.packed() if packer else NO_TRACKS, ()
            clip.tracked = tracked
        for span in self._raised:
            for position, first, last in self._joined.spans(*span):
                clips[position].raised = (*clips[position].raised, (first, last, LEVEL))
