"""What a scan takes over from the one that is in its folder: all that it does not make again."""

import math
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from oddframe.detection.findings import Notice
from oddframe.footage.clips import Clip
from oddframe.footage.coverage import Problem
from oddframe.footage.recorders.recordings import Recording
from oddframe.footage.s3 import S3Path, exists, is_folder
from oddframe.footage.selection import Selection
from oddframe.progress import Progress
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning.cache_keys import BROKE_OFF, CacheKeys, content_of, content_to_keep
from oddframe.scanning.merging import merged_events, renamed
from oddframe.scanning.opening import Opened, open_earlier, refusal
from oddframe.scanning.pairing import free_name, is_same_footage, numbered_name, paired

_SHORTER = Problem("The file holds less than when it was scanned; those results are kept.")


class Earlier:
    """The scan in a folder, if it has one, beside the `clips` that are to be scanned now.

    `clips` come back under the names that they have in the folder. With `replacing`, only their
    readings and their events' ids are taken over.
    """

    def __init__(
        self, folder: Path | None, clips: Sequence[Clip], replacing: bool, progress: Progress
    ) -> None:
        self._folder, self._progress, self.replacing = folder, progress, replacing
        opened = open_earlier(folder, replacing) if folder else None
        self._opened = opened or Opened(Scan([], []))
        self._scan = scan = self._opened.scan
        self._cache_keys = {(clip.path, clip.cache_key) for clip in scan.clips}
        self._clips = {clip.name: clip for clip in scan.clips}
        self._damaged = {id(clip) for clip in self._opened.damaged}
        self._judged_anew: set[str] = set()  # by another model, or with other settings
        self.zoned_anew: set[str] = set()  # the clips whose zones' events give way to new ones
        self._events, self._notices = scan.events, [n for n in scan.notices if n.clip]
        pairs = paired(clips, scan.clips)
        if replacing:
            self._keep_only({old.name for old in pairs.values()})
        self.clips = self._named(clips, pairs)

    @property
    def media_numbers(self) -> dict[str, int]:
        return self._opened.media_numbers

    def span_with(self, selection: Selection) -> Selection:
        """From the start of all that was asked for in this folder to its end."""
        scan, since, until = self._scan, selection.since, selection.until
        if self.replacing or not scan.zone:
            return selection
        since = since and scan.since and min(since, scan.since)
        return replace(
            selection, since=since, until=until and scan.until and max(until, scan.until)
        )

    def mark_outdated(self, cache_keys: CacheKeys | None, model: Mapping[str, Any]) -> None:
        """`model` is the new scan's account of it. With no `cache_keys`, nothing is up to date."""

        def fingerprint(account: Mapping[str, Any], camera: str) -> object:
            return account.get("cameras", {}).get(camera, account).get("fingerprint")

        for clip in self._clips.values():
            if cache_keys and clip.camera in cache_keys.cameras:
                clip.outdated = cache_keys.is_outdated(clip.camera, clip.cache_key)
            else:
                then, now = (fingerprint(m, clip.camera) for m in (self._scan.model, model))
                clip.outdated |= not cache_keys or then != now
        for clip in self._misread():
            clip.outdated = True

    def _misread(self) -> Iterator[ScannedClip]:
        """Those judged as one recording with another camera's, or at a rate that was assumed."""
        now = {clip.name: clip for clip in self.clips}
        for clips in _by_recording([old for old in self._clips.values() if old.name in now]):
            if len({now[old.name].camera for old in clips}) > 1:
                yield from clips
            else:
                untimed = (old for old in clips if not old.start and now[old.name].length_s)
                yield from (old for old in untimed if is_folder(old.path))

    def unlisted(self, roots: Sequence[Path]) -> list[ScannedClip]:
        """Notes which of the others are gone, and gives those that are still under the roots."""
        roots, listed = [root.absolute() for root in roots], {clip.name for clip in self.clips}
        taken, found = {clip.path.absolute() for clip in self.clips}, []
        for clip in self._clips.values():
            if clip.name not in listed:
                inside = any(map(clip.path.is_relative_to, roots))
                if inside or not isinstance(clip.path, S3Path):  # which may need other credentials
                    clip.gone = clip.path in taken or not _is_there(clip)
                found += [clip] if inside and not clip.gone else []
        return found

    def drop(self, expired: Callable[[ScannedClip], bool]) -> None:
        """An event that reaches beyond them keeps all its clips."""
        kept = {name for name, clip in self._clips.items() if not expired(clip)}
        before = Scan([*self._clips.values()], [])
        for event in self._events:
            if event.last_clip in kept:
                kept.update(clip.name for clip in before.clips_of(event))
        self._keep_only(kept)

    def check_mendable(self, listed: Sequence[Clip]) -> None:
        """Before the long job: damaged readings must be of files that will be read again."""
        names = {clip.name for clip in listed}
        damaged = [clip for clip in self._clips.values() if id(clip) in self._damaged]
        for clip in damaged:
            if clip.name not in names:
                self._check_sound(clip)
        if damaged:
            self._progress.note(
                f"Some readings in {self._folder} are damaged, so their files are read again."
            )

    def finished(self, clips: Sequence[Clip], keys: Mapping[str, str]) -> dict[str, ScannedClip]:
        """By name: those whose cache key is still the one in `keys`."""
        found = {}
        for clip in clips:
            old = self._clips.get(clip.name)
            if (
                old
                and self._is_usable(old)
                and not old.outdated
                and old.cache_key == keys[clip.name]
            ):
                old.gone, old.content = False, old.content or content_to_keep(clip)
                found[clip.name] = old
        return found

    def neighbours(self, listed: Sequence[Clip], cameras: Collection[str]) -> list[ScannedClip]:
        """The other clips of these cameras with which the listed ones make up recordings.

        Footage of a time that the camera has footage of already is someone else's, and stays apart.
        """
        names, starts = {clip.name for clip in listed}, defaultdict[str, list[float]](list)
        for clip in listed:
            if clip.start:
                insort(starts[clip.camera], clip.start.timestamp())
        found: list[ScannedClip] = []
        for clips in _by_recording([*self._clips.values()]):
            others = [c for c in clips if c.name not in names and c.start and self._is_usable(c)]
            free = [c for c in others if c.camera in cameras and not _clashes(c, starts[c.camera])]
            if len(free) == len(others) or any(clip.name in names for clip in clips):
                for old in free:
                    old.carried = True
                    insort(starts[old.camera], old.start.timestamp() if old.start else 0.0)
                found += free
        return found

    def after_new_files(
        self, recording: Recording, keys: Mapping[str, str], lead_in_s: float
    ) -> Iterator[str]:
        """The clips that were judged without a file that has since appeared just before them."""
        reach_s = -math.inf
        for part in recording.parts:
            key, path = keys.get(part.clip.name), part.clip.path.absolute()
            if key and not {(path, key), (path, key + BROKE_OFF)} & self._cache_keys:
                reach_s = part.end + lead_in_s
            elif part.begin < reach_s:
                yield part.clip.name

    def has(self, name: str) -> bool:
        return name in self._clips and not self.replacing

    def better_of(self, new: ScannedClip) -> ScannedClip:
        """For a file that was read again. One that gives less than before keeps what it gave."""
        old = self._clips.get(new.name)
        if old is None or not old.rows:
            return new
        sound = id(old) not in self._damaged
        if not sound and not (new.rows and is_same_footage(replace(old, readings=[]), new)):
            self._check_sound(old)
        if sound and new.rows and not is_same_footage(old, new):
            old.gone = True
            self._rename({old.name: numbered_name(old.name, self._clips)})
            return new
        changed = new.coverage.problems or new.content != old.content != ""
        less = changed and new.coverage.covered_seconds < old.coverage.covered_seconds - 1
        if self.replacing or (new.rows and not less):
            self._judged_anew |= {new.name} if old.outdated else set()
            return new
        self._check_sound(old)
        old.recording, old.offset, old.gone = new.recording, new.offset, not exists(new.path)
        if not old.gone:
            problems = *old.coverage.problems, *(new.coverage.problems or [_SHORTER])
            old.coverage.problems = list(dict.fromkeys(problems))
            old.cache_key = (old.cache_key if old.outdated else new.cache_key).removesuffix(
                BROKE_OFF
            )
            old.cache_key += BROKE_OFF
        return old

    def with_the_rest(self, clips: Sequence[ScannedClip]) -> list[ScannedClip]:
        """These and every other earlier clip, in the order of a Scan."""
        names = {clip.name for clip in clips}
        rest = [c for c in self._clips.values() if self.has(c.name) and c.name not in names]
        rest = [clip for clip in rest if clip.rows or not clip.gone]
        apart = _by_recording(rest)
        for recording in apart:
            for clip in recording:
                self._check_sound(clip)
                clip.carried, clip.recording = True, recording[0].name
        if not any(clip.carried for clip in [*clips, *rest]):
            return list(clips)
        places = {name: place for place, name in enumerate(self._clips)}

        def order(recording: list[ScannedClip]) -> tuple[bool, str, float]:
            first = recording[0]
            if first.start:
                return False, first.camera, first.start.timestamp()
            return True, "", places.get(first.name, math.inf)

        return [c for some in sorted([*apart, *_by_recording(clips)], key=order) for c in some]

    def notices_apart_from(self, judged: Collection[str]) -> list[Notice]:
        """Those that the clips which were judged now cannot give again."""
        return [n for n in self._notices if n.clip not in judged or n.last_clip not in judged]

    def merge_events(self, scan: Scan, asked: Selection, worst_first: bool = False) -> None:
        """Give the new scan's events their ids and numbers, and add the earlier ones that stay."""
        span = Scan([], [], since=asked.since, until=asked.until)
        judged_anew = {clip.name for clip in scan.clips} if self.replacing else self._judged_anew
        names = {clip.name for clip in scan.clips}
        before = [event for event in self._events if {event.clip, event.last_clip} <= names]
        overruled = {
            event.id
            for event in before
            if (self.replacing or span.asked_for(event))
            and all(
                clip.name in judged_anew or (event.zone and clip.name in self.zoned_anew)
                for clip in scan.clips_of(event)
            )
        }
        events = merged_events(scan, before, overruled, self._opened.has_boxes)
        if not self._opened.has_boxes and {*map(id, events)} & {*map(id, before)}:
            raise refusal(self._folder, "its events' boxes")
        if worst_first:
            events.sort(key=lambda event: -event.peak)
        scan.events = [replace(e, number=n, new=not e.id) for n, e in enumerate(events, 1)]
        scan.give_ids()
        if not self.replacing and (count := len(overruled - {e.id for e in scan.events})):
            self._progress.note(
                f"{count:,} of the earlier events are none by this model and these settings."
            )

    def _named(self, clips: Sequence[Clip], pairs: Mapping[str, ScannedClip]) -> list[Clip]:
        """A name stays with its footage, since labels go by it, unless the file is renamed."""
        names = {
            clip.name: old.name
            for clip in clips
            if (old := pairs.get(clip.name)) and not self.replacing
            if old.path.name == clip.path.name
        }
        leaving = {old.name for name, old in pairs.items() if name not in names}
        taken = self._clips.keys() - leaving
        names |= {c.name: c.name for c in clips if c.name not in names and c.name not in taken}
        taken |= {*names.values()}
        for clip in clips:
            if clip.name not in names:
                taken.add(names.setdefault(clip.name, free_name(clip, taken)))
        self._rename({old.name: names[n] for n, old in pairs.items() if old.name != names[n]})
        return [c if names[c.name] == c.name else replace(c, name=names[c.name]) for c in clips]

    def _rename(self, names: Mapping[str, str]) -> None:
        for clip in [self._clips[name] for name in names]:
            clip.name = names[clip.name]
        self._clips = {clip.name: clip for clip in self._clips.values()}
        self._events = [renamed(event, names) for event in self._events]
        self._notices = [renamed(notice, names) for notice in self._notices]

    def _keep_only(self, names: set[str]) -> None:
        self._clips = {name: clip for name, clip in self._clips.items() if name in names}
        self._events = [e for e in self._events if {e.clip, e.last_clip} <= names]
        self._notices = [n for n in self._notices if {n.clip, n.last_clip} <= names]

    def _is_usable(self, clip: ScannedClip) -> bool:
        return bool(clip.rows) and id(clip) not in self._damaged

    def _check_sound(self, clip: ScannedClip) -> None:
        if id(clip) in self._damaged and not self.replacing:
            raise refusal(self._folder, f"the readings of {clip.path}")


def _is_there(clip: ScannedClip) -> bool:
    """Another file may have come in its place since it went."""
    if clip.gone and clip.content:
        return exists(clip.path) and content_of(clip.source) == clip.content
    return exists(clip.path)


def _by_recording(clips: Sequence[ScannedClip]) -> list[list[ScannedClip]]:
    recordings = defaultdict(list)
    for clip in clips:
        recordings[clip.recording].append(clip)
    return [*recordings.values()]


def _clashes(clip: ScannedClip, starts: Sequence[float]) -> bool:
    """Whether another file starts with it, or in its first half."""
    start, half_s = clip.start.timestamp() if clip.start else 0.0, clip.coverage.seconds / 2
    place = bisect_left(starts, start - min(half_s, 0.5))
    return place < len(starts) and starts[place] < start + half_s
