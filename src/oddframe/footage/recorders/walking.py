"""Walking a tree for footage, past side files and the folders of other days."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from oddframe.footage.listing import (
    MOST_STRAY_PICTURES,
    VIDEO_SUFFIXES,
    entries_of,
    frame_files,
    natural_key,
    picture_series,
    suffix_of,
)
from oddframe.footage.recorders import words
from oddframe.footage.recorders.fragments import INIT, init_for, is_cameras_folder
from oddframe.footage.recorders.header import Header, read_header
from oddframe.footage.recorders.layouts import FRIGATE, OWN_PATTERN, ZONEMINDER, Stamp, read_path
from oddframe.footage.recorders.periods import Period, period_of
from oddframe.footage.recorders.snapshots import are_counted, timed_series
from oddframe.footage.selection import Selection

# Why something in a tree is not footage.
SERVERS_OWN = "a file server's own folder"
DERIVED = "a time-lapse or preview"
SIDE = "a recorder's snapshots, clips or exports"
UNKNOWN = "neither a video nor a frame"

# Beside a recorder's footage these hold copies of parts of it.
_SIDE_FOLDERS = {"clips", "event_clips", "exports", "previews", "snapshots", "thumbnails"}
_SIDE_PICTURE = re.compile(r"^(snapshot|alarm|objdetect)-\d+x\d+\.|\[\d+@\d+\]\[\d+\]\.")
_BEING_WRITTEN = re.compile(r"(_|\.(part|partial|tmp|crdownload))$", re.IGNORECASE)
_COUNTER = re.compile(r"(?<=\d\d)-(\d{4})(?=\.\w+$)")


@dataclass(slots=True, eq=False)
class Found:
    """A video file or frame folder, and what has been found out about it so far."""

    path: Path
    real: str  # with links followed
    depth: int  # of its name: the parts of the path below the folder given
    stamp: Stamp | None = None
    is_folder: bool = False
    unfinished: bool = False
    init: Path | None = None
    camera: str = ""
    guessed: bool = False  # What `camera` was taken from may well name something else.
    tag: str = ""  # words of its path that may or may not tell cameras apart
    label: str = ""  # the end of `camera`, if that is what sets it apart from others
    start: datetime | None = None
    start_from: str = ""
    # Pictures that are each named for their time are a recorder's stills, if it has videos too.
    is_snapshots: bool = False
    unlisted: bool = False  # a folder whose contents could not be read
    doubts: list[str] = field(default_factory=list)
    _header: Header | None = None

    @property
    def header(self) -> Header:
        """It takes opening the file, once."""
        if self._header is None:
            self._header = Header() if self.is_folder else read_header(self.path, self.init)
        return self._header

    @property
    def length_s(self) -> float | None:
        return (self.stamp and self.stamp.length_s) or self.header.length_s

    @property
    def given_path(self) -> list[str]:
        """From the folder that was given, or that holds the file that was given."""
        return os.path.abspath(self.path).split(os.sep)[-self.depth - 1 :]

    @property
    def start_s(self) -> float:
        """Unix time."""
        return self.start.timestamp() if self.start else -math.inf


def grouped(found: Iterable[Found], key: Callable[[Found], Hashable]) -> list[list[Found]]:
    groups: dict[Hashable, list[Found]] = {}
    for each in found:
        groups.setdefault(key(each), []).append(each)
    return list(groups.values())


class Walker:
    def __init__(self, selection: Selection) -> None:
        self.aliases: dict[str, str] = {}  # a link's name for a folder, and the folder's own
        self.skipped = defaultdict[str, list[str]](list)  # paths, by the reason
        self._selection = selection
        self._visited: set[str] = set()
        self._with_init: list[Path] = []

    def find(self, given: Path) -> list[Found]:
        """In natural order. Some of it may be of other cameras and times."""
        if not given.is_dir():
            real = os.path.realpath(given)
            stamp = self._stamp_of(os.path.abspath(given)) or self._stamp_of(real)
            return [Found(given, real, 1, stamp)]
        self._visited.clear()
        found = self._walk(given, 0)
        if not all(each.is_folder or _is_derived(each) for each in found):
            found = self._without(found, DERIVED, _is_derived)
        filmed = {each.stamp.camera if each.stamp else "" for each in found if not each.is_folder}
        found = self._without(found, SIDE, lambda each: _are_stills(each, filmed))
        for each in found:
            if each.is_snapshots:
                each.stamp = self._stamp_of_series(each.path)
        return found

    def find_headers(self, found: list[Found]) -> None:
        """For fragments, once all that was given has been walked."""
        fragments = [each for each in found if ".m4s" in each.path.name[-16:].lower()]
        for own in grouped(fragments, lambda each: each.path.parent):
            init = init_for(own[0].path.parent, self._with_init)
            for each in own:
                each.init = init

    def _without(
        self, found: list[Found], why: str, is_unwanted: Callable[[Found], bool]
    ) -> list[Found]:
        unwanted = {each for each in found if is_unwanted(each)}
        self.skipped[why] += [str(each.path) for each in found if each in unwanted]
        return [each for each in found if each not in unwanted]

    def _stamp_of_series(self, folder: Path) -> Stamp | None:
        names = [path.name for path in frame_files(folder)]
        series = timed_series(folder, names, self._selection.pattern, self._selection.zone)
        return series.stamp if series else None

    def _stamp_of(self, absolute: str) -> Stamp | None:
        folder, _, name = absolute.replace(os.sep, "/").rpartition("/")
        stem = os.path.splitext(_BEING_WRITTEN.sub("", name))[0]
        return read_path(folder, stem, self._selection.pattern)

    def _skip(self, why: str, folder: Path, names: Iterable[str]) -> None:
        self.skipped[why] += [os.path.join(folder, name) for name in sorted(names)]

    def _walk(self, folder: Path, depth: int) -> list[Found]:
        real = os.path.realpath(folder)
        if real in self._visited:
            self.aliases[folder.name] = os.path.basename(real)
            return []
        self._visited.add(real)
        itself = Found(folder, real, max(1, depth), is_folder=True)
        try:
            files, folders = entries_of(folder)
        except OSError:
            itself.unlisted = True
            return [itself]  # Reading it reports the cause, so that it is not passed over.
        if depth and os.path.isdir(folder / ".oddframe"):
            return []
        self._skip(SERVERS_OWN, folder, filter(words.is_servers_own, folders))
        folders = [n for n in folders if not (n.endswith("_gt") or words.is_servers_own(n))]
        videos = self._videos(folder, real, files, depth + 1)
        below = {each.path.name: [each] for each in videos}
        below |= self._subfolders(folder, folders, depth + 1, videos)
        found = [each for name in sorted(below, key=natural_key) for each in below[name]]

        frames = picture_series([name for name in files if not _SIDE_PICTURE.search(name)])
        # Recorders keep a snapshot or two for each video.
        strays = max(MOST_STRAY_PICTURES, 3 * len(found)) if found else min(depth, 1)
        frames = frames if len(frames) > strays else []
        self._skip(UNKNOWN, folder, {n for n in files if not _is_video(n)}.difference(frames))
        if not frames:
            return found
        first = os.path.abspath(folder / frames[0])
        itself.stamp = None if are_counted(frames) else self._stamp_of(first)
        if itself.stamp and itself.stamp.recorder == ZONEMINDER:
            return found if videos else [itself, *found]
        itself.is_snapshots = itself.stamp is not None
        return [itself, *found]

    def _videos(self, folder: Path, real: str, files: list[str], depth: int) -> list[Found]:
        names = set(files)
        fragments = INIT in names and (
            is_cameras_folder(folder) or any(suffix_of(name) == ".m4s" for name in names)
        )
        self._with_init += [folder] * fragments
        counted = are_counted(files)
        counters = {int(match[1]) for match in map(_COUNTER.search, files) if match}
        absolute = Path(os.path.abspath(folder)).as_posix()
        found: list[Found] = []
        for name in files:
            finished = _BEING_WRITTEN.sub("", name)
            stem, suffix = os.path.splitext(finished)
            if suffix.lower() not in VIDEO_SUFFIXES or (fragments and name == INIT):
                continue
            if finished != name and finished in names:
                continue
            path, target = folder / name, os.path.join(real, name)
            if os.path.islink(target):
                target = os.path.realpath(target)
            stamp = None if counted else read_path(absolute, stem, self._selection.pattern)
            if not (stamp or counted) and target != f"{absolute}/{name}":
                stamp = self._stamp_of(target)
            if stamp and stamp.time and stamp.time.tzinfo and (end := _COUNTER.search(name)):
                # -0100 is no zone's offset if -0099 or -0101 lies beside it.
                in_series = counters & {int(end[1]) - 1, int(end[1]) + 1}
                if in_series and stamp.recorder != OWN_PATTERN:
                    stamp = read_path(absolute, name[: end.start()])
            unfinished = finished != name or bool(stamp and stamp.unfinished)
            found.append(Found(path, target, depth, stamp, False, unfinished))
            if self._is_other_cameras_folder(stamp):
                break
        if any(each.stamp for each in found):
            for each in found:
                each.unfinished |= each.path.name.startswith("incomplete.")
        return found

    def _is_other_cameras_folder(self, stamp: Stamp | None) -> bool:
        """One file is enough to list the camera, and Frigate has 8,640 a day."""
        wanted = self._selection.camera
        if not (wanted and stamp and stamp.recorder == FRIGATE):
            return False
        return words.bare(wanted.rpartition("/")[2]) not in words.spellings(stamp.camera)

    def _subfolders(
        self, folder: Path, names: list[str], depth: int, videos: list[Found]
    ) -> dict[str, list[Found]]:
        absolute = Path(os.path.abspath(folder)).as_posix()
        periods = {name: period for name in names if (period := period_of(f"{absolute}/{name}"))}
        below = self._dated(folder, periods, depth) if self._selection.has_span else {}
        # Below an hour's folder Frigate has cameras, whatever they are called.
        side = set() if period_of(absolute) else {n for n in names if n.lower() in _SIDE_FOLDERS}
        # A link comes after what it points to, so that footage keeps its own path.
        for name in sorted(names, key=lambda n: (os.path.islink(folder / n), natural_key(n))):
            if name not in below and name not in side:
                below[name] = self._walk(folder / name, depth)
        stamps = (each.stamp for own in [videos, *below.values()] for each in own)
        # Where Frigate's recordings are not mounted, its previews must not stand in for them.
        unmounted = below.get("recordings") == [] or (folder.name == "clips" and "previews" in side)
        if side and not unmounted and not any(stamp and stamp.recorder for stamp in stamps):
            below |= {name: self._walk(folder / name, depth) for name in sorted(side)}
        self._skip(SIDE, folder, side - below.keys())
        return below

    def _dated(
        self, folder: Path, periods: dict[str, Period], depth: int
    ) -> dict[str, list[Found]]:
        """Nearest to the span first: its files show what the folders' names stand for."""
        selection, zone = self._selection, self._selection.zone
        below: dict[str, list[Found]] = {}
        like, begun = None, False
        for name in sorted(periods, key=lambda n: periods[n].distance_s(selection)):
            if periods[name].may_be_unset(periods.values(), selection.clock_offset):
                below[name] = self._walk(folder / name, depth)
                continue
            if like and periods[name].ruled_out(selection, like, begun):
                below[name] = []
                continue
            below[name] = self._walk(folder / name, depth)
            stamps = [each.stamp for each in below[name] if each.stamp]
            if stamps and all(periods[name].holds(stamp, zone) for stamp in stamps):
                like = stamps[0]
                begun = begun or any(map(self._starts_before_span, stamps))
        return below

    def _starts_before_span(self, stamp: Stamp) -> bool:
        selection = self._selection
        if not (stamp.time and selection.since):
            return False
        start = stamp.time + selection.clock_offset
        return start.replace(tzinfo=start.tzinfo or selection.zone) <= selection.since


def _is_video(name: str) -> bool:
    return suffix_of(_BEING_WRITTEN.sub("", name)) in VIDEO_SUFFIXES


def _is_derived(found: Found) -> bool:
    """Frigate's cameras are cameras, whatever they are called."""
    if found.stamp and found.stamp.recorder == FRIGATE:
        return False
    return words.is_derived("/".join(found.given_path[1:]))


def _are_stills(found: Found, filmed: set[str]) -> bool:
    """Whether it is a folder of snapshots from one of the cameras that have videos."""
    if not (found.is_snapshots and found.stamp and filmed):
        return False
    camera = found.stamp.camera
    path = words.bare("/".join([*found.given_path[1:], camera]))
    if found.stamp.guessed or not camera or not all(filmed):
        return True
    return any(words.is_plain(name) or words.bare(name) in path for name in filmed)
