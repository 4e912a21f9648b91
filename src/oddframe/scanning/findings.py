"""Putting a scan together: events and notices from whole recordings, named by their own files."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from oddframe.detection.findings import Box, Event, Notice
from oddframe.detection.readings import Readings
from oddframe.model.trained import Trained
from oddframe.results.scan import Scan, ScannedClip


def assemble(models: Trained | Mapping[str, Trained], clips: Sequence[ScannedClip]) -> Scan:
    """`models` is one for all, or one for each camera."""
    events: list[Event] = []
    notices: list[Notice] = []
    for joined in recordings_of(clips):
        model = models if isinstance(models, Trained) else models[joined.camera]
        found = model.findings(joined.name, joined.pieces(), joined.coverage)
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
        self._clips = clips
        self._begins: list[int] = []  # the first frame of the whole that each clip has
        self._origins: list[tuple[int, float]] = []  # where its own frame 0 lies in the whole
        frames, seconds = 0, 0.0
        for clip in self._clips:
            repeated = int(next(clip.pieces()).frames[0]) if clip.repeated else 0
            origin = frames - repeated, max(clip.offset, seconds - clip.repeated)
            self._begins.append(frames)
            self._origins.append(origin)
            frames, seconds = origin[0] + clip.coverage.frames, origin[1] + clip.coverage.seconds
        self.coverage = replace(clips[0].coverage, frames=frames, seconds=seconds)

    def pieces(self) -> Iterator[Readings]:
        for clip, (frames, seconds) in zip(self._clips, self._origins, strict=True):
            for piece in clip.pieces():
                yield replace(piece, frames=piece.frames + frames, seconds=piece.seconds + seconds)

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
        position = max(0, bisect_right(self._begins, frame) - 1)
        origin_frame, origin_s = self._origins[position]
        own_s = max(0.0, round(seconds - origin_s, 6)) if origin_s else seconds
        return self._clips[position], frame - origin_frame, own_s

    def _box(self, box: Box, event_clip: str) -> Box:
        clip, frame, _ = self._place(box.frame, 0.0)
        across = clip.coverage.width / (self.coverage.width or 1)
        down = clip.coverage.height / (self.coverage.height or 1)
        place = box.x * across, box.y * down, box.width * across, box.height * down
        x, y, width, height = map(round, place)
        return Box(frame, x, y, width, height, box.score, clip.name * (clip.name != event_clip))
