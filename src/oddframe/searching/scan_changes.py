"""The changes in a scan, placed in its clips, with the tracks that were there."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from oddframe.detection.findings import Track
from oddframe.results.scan import Scan, ScannedClip
from oddframe.searching import scans
from oddframe.searching.changes import (
    Scene,
    What,
    check_for_changes,
    context_s,
    differences_in,
)
from oddframe.searching.query import Query
from oddframe.searching.retaking import retaken
from oddframe.searching.scans import Matches, Searchable


@dataclass(frozen=True)
class Change:
    """The place was last seen as before at its start, and first seen as after at its end.

    The fields that it shares with an Event mean the same.
    """

    what: What
    camera: str
    clip: str
    first_frame: int
    start: float
    start_time: datetime | None
    last_clip: str
    last_frame: int
    end: float
    end_time: datetime | None
    box: tuple[float, float, float, float]  # x, y, width and height, in fractions of the picture
    confirmed: bool  # Otherwise the footage ends too soon to tell whether it lasted.
    tracks: tuple[Track, ...]  # those that were there then
    before: bytes = field(repr=False)  # JPEGs of the whole scene
    after: bytes = field(repr=False)

    @property
    def seconds(self) -> float:
        """From its start to its end."""
        if self.start_time and self.end_time:
            return (self.end_time - self.start_time).total_seconds()
        return self.end - self.start


def changes_in(source: Searchable, query: Query) -> list[Change]:
    """In the order of the footage. With kinds, those at which a track of such a kind was there."""
    check_for_changes(query)
    found = []
    for run in source.runs_for(query):
        # Files without a clock say nothing about each other.
        for part in [run] if run.zone else source.catalogue.clip_by_clip(run):
            clips = _around(source.scan.clips[part.clips], query)
            found += [
                Change(
                    one.what, run.camera, *_place(clips, one.start), *_place(clips, one.end),
                    one.box, one.confirmed,
                    tuple(Matches(source, source.rows_of(part, one.witnesses(run.camera)))),
                    one.before.jpeg, one.after.jpeg,
                )
                for one in differences_in(_scenes(source.scan, clips), query, run.zone or UTC)
            ]  # fmt: skip
    if query.kinds:
        return [one for one in found if any(track.kind in query.kinds for track in one.tracks)]
    return found


def as_json(change: Change) -> dict[str, Any]:
    """With the keys of a track, whose number and kind are those of the first that was there."""
    tracks = [*map(scans.as_json, change.tracks)]
    start_time, end_time = (
        moment and moment.isoformat(timespec="milliseconds")
        for moment in (change.start_time, change.end_time)
    )
    return {
        "change": change.what,
        "track": tracks[0]["track"] if tracks else None,
        "kind": tracks[0]["kind"] if tracks else "",
        "clip": change.clip,
        "first_frame": change.first_frame,
        "last_frame": change.last_frame,
        "last_clip": change.last_clip,
        "start": change.start,
        "end": change.end,
        "start_time": start_time,
        "end_time": end_time,
        "camera": change.camera,
        "box": [round(fraction, 4) for fraction in change.box],
        "confirmed": change.confirmed,
        "tracks": tracks,
    }


def _origin(clip: ScannedClip) -> float:
    return clip.start.timestamp() if clip.start else 0.0


def _around(clips: list[ScannedClip], query: Query) -> list[ScannedClip]:
    """The context is counted in footage, since a recorder may keep nothing for hours."""
    origins = np.array([*map(_origin, clips)])
    recorded = np.cumsum([0.0, *(clip.coverage.seconds for clip in clips)])
    first = max(0, int(origins.searchsorted(query.since, "right")) - 1)
    stop = origins.searchsorted(query.until)
    wanted = (recorded[1:] > recorded[first] - context_s(query)) & (
        recorded[:-1] < recorded[stop] + context_s(query)
    )
    return [clip for clip, near in zip(clips, wanted, strict=True) if near and clip.rows]


def _scenes(scan: Scan, clips: Sequence[ScannedClip]) -> Iterator[Scene]:
    latest: Scene | None = None
    reached, recording = 0.0, ""  # the time of the latest reading
    for clip in clips:
        if latest and (clip.recording != recording or not clip.tracked):
            yield latest._replace(until=reached)
            latest = None
        recording = clip.recording
        for readings in filter(len, clip.detected()):
            times, photos = _origin(clip) + readings.seconds, readings.photos
            for row, *_, jpeg, appearance, steps in photos.tolist():
                if not appearance:
                    if latest:
                        yield latest._replace(until=float(times[row - 1]) if row else reached)
                    jpeg = jpeg or retaken(scan, clip, float(readings.seconds[row]))
                    latest = Scene(float(times[row]), 0.0, jpeg, steps if latest else b"")
            reached = float(times[-1])
    if latest:
        yield latest._replace(until=reached)


def _place(clips: Sequence[ScannedClip], time: float) -> tuple[str, int, float, datetime | None]:
    """The analysed frame that is nearest to a time."""
    clip = clips[max(0, bisect_right(clips, time + 1e-3, key=_origin) - 1)]
    readings = clip.readings
    row = np.abs(readings.seconds - (time - _origin(clip))).argmin()
    seconds = round(float(readings.seconds[row]), 3)
    return clip.name, int(readings.frames[row]), seconds, clip.clock(seconds)
