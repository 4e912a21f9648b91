"""A new scan's events and those of the earlier one as one list, in which each keeps its id."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from oddframe.detection.findings import Event, Notice
from oddframe.results.scan import Scan

Found = TypeVar("Found", Event, Notice)

_LEAST_SHARE = 1 / 3  # of the longer one, for two models' events to be of one incident
_NEAR_S = 2.0


def merged_events(
    scan: Scan, before: Sequence[Event], overruled: Collection[str], has_boxes: bool
) -> list[Event]:
    """In the order of the footage. Events that are new have no id yet.

    `overruled` has the ids of the earlier events that go unless they are found again. Any other
    that is not found again stays as it was.
    """
    frames = _Frames(scan)
    new = [replace(event, id="") for event in scan.events]
    pairs = sorted(frames.overlapping(before, new), key=lambda pair: frames.rank(*pair))
    outcome: dict[int, Event | None] = {}  # by the new event's identity
    found_again: set[str] = set()
    for old, event in pairs:
        if id(event) in outcome:
            continue
        if not all(clip.rows and not clip.outdated for clip in scan.clips_of(old)):
            # Part of it cannot be judged again, so the new one is only a piece of it.
            if frames.holds(old, event, give_s=_NEAR_S):
                outcome[id(event)] = None
        elif old.id not in found_again and (old.id not in overruled or frames.alike(old, event)):
            found_again.add(old.id)
            untouched = all(clip.carried for e in (old, event) for clip in scan.clips_of(e))
            same = untouched and has_boxes and frames.holds(old, event) and not event.zone
            outcome[id(event)] = old if same else replace(event, id=old.id)
    events = [kept for event in new if (kept := outcome.get(id(event), event))]
    events += [old for old in before if old.id not in found_again and old.id not in overruled]
    return sorted(events, key=frames.span)


def renamed(found: Found, names: Mapping[str, str]) -> Found:
    """With the clips' new names, which `names` has by the old."""
    changes: dict[str, Any] = {
        key: names[name]
        for key in ("clip", "last_clip", "peak_clip")
        if (name := getattr(found, key, "")) in names
    }
    if isinstance(found, Event) and found.clip != found.last_clip:
        changes["boxes"] = tuple(replace(b, clip=names.get(b.clip, b.clip)) for b in found.boxes)
    return replace(found, **changes) if changes else found


class _Frames:
    """Counts frames through all the clips, so events compare by footage and not by any clock."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._origins, total = scan, {}, 0
        for clip in scan.clips:
            self._origins[clip.name] = total
            total += clip.coverage.frames

    def span(self, event: Event) -> tuple[int, int]:
        first, last = self._origins[event.clip], self._origins[event.last_clip]
        return first + event.first_frame, last + event.last_frame

    def overlapping(
        self, before: Sequence[Event], new: Sequence[Event]
    ) -> Iterator[tuple[Event, Event]]:
        by_clip = defaultdict[str, dict[int, Event]](dict)
        for event in new:
            for clip in self._scan.clips_of(event):
                by_clip[clip.name][id(event)] = event
        for old in before:
            own = {self._scan.clip(name).recording for name in (old.clip, old.last_clip)}
            clips = [clip for clip in self._scan.clips_of(old) if clip.recording in own]
            near = {key: event for clip in clips for key, event in by_clip[clip.name].items()}
            alike = (event for event in near.values() if event.zone == old.zone)
            yield from ((old, event) for event in alike if self._share(old, event) > 0)

    def rank(self, old: Event, event: Event) -> tuple[int, float]:
        """Where events have merged or split, the id stays with the peak."""
        return abs(self._peak(old) - self._peak(event)), -self._share(old, event)

    def holds(self, old: Event, event: Event, give_s: float = 0.0) -> bool:
        (first, last), (start, end) = self.span(old), self.span(event)
        give = give_s * self._scan.clip(event.clip).coverage.fps
        return first - give <= start and end <= last + give

    def alike(self, old: Event, event: Event) -> bool:
        """An event that lasts all day is not every incident of that day."""
        apart = min(self.rank(old, event)[0], abs(self.span(old)[0] - self.span(event)[0]))
        near = apart <= _NEAR_S * self._scan.clip(event.clip).coverage.fps
        return near or self._share(old, event) >= _LEAST_SHARE

    def _peak(self, event: Event) -> int:
        return self._origins[event.peak_clip] + event.peak_frame

    def _share(self, old: Event, event: Event) -> float:
        (first, last), (start, end) = self.span(old), self.span(event)
        return (min(last, end) - max(first, start) + 1) / (max(last - first, end - start) + 1)
