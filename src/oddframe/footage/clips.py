"""Finding the clips in what the user named, and giving each a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from oddframe.errors import FootageError, UsageError
from oddframe.footage import s3
from oddframe.footage.recorders.doubles import copies, covered, server_copies
from oddframe.footage.recorders.layouts import OWN_PATTERN
from oddframe.footage.recorders.naming import as_text, merge_guesses, name_cameras, of_camera
from oddframe.footage.recorders.timing import UNSET, Timing, settle_date_order
from oddframe.footage.recorders.walking import DERIVED, SERVERS_OWN, Found, Walker
from oddframe.footage.selection import Selection
from oddframe.progress import SILENT, Progress


@dataclass(frozen=True)
class Clip:
    """A video file or a folder of frames."""

    name: str
    path: Path
    camera: str = ""  # empty where the path names none
    start: datetime | None = None  # in the camera's local zone
    start_from: str = ""  # "path", "name", "metadata" or "nowhere", and then the details in words
    unfinished: bool = False  # its name says that the recorder is still writing it
    init: Path | None = None  # a header that must be read before the file, which has none
    length_s: float | None = None  # by its name
    gapless: bool = False  # The files around it show that its timestamps leap ahead falsely.
    pattern: str = ""  # the user's, by which its path was read
    doubts: tuple[str, ...] = ()  # about its time, in sentences for its results


@dataclass(frozen=True)
class Tree:
    clips: list[Clip]
    skipped: dict[str, list[str]]  # the paths that are not among them, by the reason


_COPY, _COVERED = "a copy", "other files cover its time"
_NO_CLOCK, _NEVER_SET = "it has no clock time", "the camera's clock was not set"
_TOLD = SERVERS_OWN, DERIVED, _COPY, _COVERED, _NO_CLOCK, _NEVER_SET


def find_clips(
    paths: Iterable[str | Path],
    selection: Selection | None = None,
    progress: Progress = SILENT,
    *,
    as_one: bool = False,
) -> list[Clip]:
    """Clips with a clock by camera and time; then the others, in the order given.

    Within a tree that is natural order. A file that runs into the selected span is included.
    `as_one` expects one camera, and takes folders for several only on good evidence.
    """
    tree = read_tree(paths, selection or Selection(), progress, as_one)
    for why, skipped in tree.skipped.items():
        if why in _TOLD:
            progress.note(f"Left out ({why}): {first_of(skipped)}.")
    for doubt, clips in doubts_of(tree.clips).items():
        progress.note(f"{first_of(clips)}: {doubt}")
    return tree.clips


def doubts_of(clips: Iterable[Clip]) -> dict[str, list[str]]:
    """Each with the names of its clips."""
    doubts: dict[str, list[str]] = {}
    for clip in clips:
        for doubt in clip.doubts:
            doubts.setdefault(doubt, []).append(clip.name)
    return doubts


def read_tree(
    paths: Iterable[str | Path], selection: Selection, progress: Progress, as_one: bool
) -> Tree:
    """As `find_clips`, with all that was left out."""
    walker = Walker(selection)
    found, skipped = _walked(paths, walker), walker.skipped

    def without(files: list[Found], unwanted: list[Found], why: str) -> list[Found]:
        skipped[why] += [str(each.path) for each in unwanted]
        return _without(files, unwanted)

    if selection.pattern and not any(e.stamp and e.stamp.recorder == OWN_PATTERN for e in found):
        raise UsageError(
            f"--pattern {selection.pattern!r} fits no file; it must match the end of a path "
            f"such as {found[0].path}, less the extension."
        )
    settle_date_order(found)
    found = without(found, server_copies(found), _COPY)
    name_cameras(found)
    if selection.camera:
        when = selection.span_in_words() if selection.has_span else ""
        found = of_camera(found, selection.camera, walker.aliases, when)
    elif as_one and (merged := merge_guesses(found)):
        progress.note(f"Taken as one camera, since they never record at once: {first_of(merged)}.")
    found = without(found, copies(found), _COPY)
    timing = Timing(selection)
    timed = timing.set_starts(found)
    kept = timing.in_span(timed)
    kept = without(kept, covered(kept), _COVERED)
    unclocked = [each for each in timed if each.start is None]
    if selection.has_span:
        outside = [each for each in unclocked if not _may_be_in_span(each, selection)]
        if len(outside) == len(found):
            raise UsageError(_no_clock(min(outside, key=lambda each: each.path)))
        unset = [each for each in outside if each.start_from == UNSET]
        unclocked = without(unclocked, unset, _NEVER_SET)
        unclocked = without(unclocked, _without(outside, unset), _NO_CLOCK)
        if not kept and not unclocked:
            raise FootageError(_nothing_recorded(timed, selection, outside))
    clips = _named(kept + unclocked, selection.pattern)
    return Tree(clips, {why: some for why, some in skipped.items() if some})


def _walked(paths: Iterable[str | Path], walker: Walker) -> list[Found]:
    by_target: dict[str, Found] = {}
    s3.forget()
    for given in map(s3.located, paths):
        if not s3.exists(given):
            raise FootageError(f"{given} does not exist; check the path, and that it is mounted.")
        if not (own := walker.find(given)):
            raise FootageError(
                f"{given} holds no video files and no numbered frames; check that it is mounted, "
                "and name the folder with the recordings, or a file itself."
            )
        for each in own:
            first = by_target.setdefault(each.real, each)
            if first is not each and first.path.is_symlink() and not each.path.is_symlink():
                by_target[each.real] = each
    if not by_target:
        raise FootageError("No footage was given; name a video file or a folder.")
    found = list(by_target.values())
    walker.find_headers(found)
    return found


def _without(found: list[Found], unwanted: list[Found]) -> list[Found]:
    left_out = set(unwanted)
    return [each for each in found if each not in left_out]


def first_of(names: Sequence[object]) -> str:
    return f"{names[0]} and {len(names) - 1:,} more" if names[1:] else str(names[0])


def _may_be_in_span(found: Found, selection: Selection) -> bool:
    """A folder that could not be listed, or a file from one of the span's days, may be wanted."""
    if found.start_from == UNSET and (written := found.header.written):
        return (selection.since or written) <= written <= (selection.until or written)
    return found.unlisted or bool(found.stamp and found.stamp.day)


def _no_clock(found: Found) -> str:
    if found.start_from == UNSET:
        cause, remedy = "is dated by a clock that was not set", "give --clock-offset"
    else:
        cause = "has no date and time in its path, name or metadata"
        remedy = "give --pattern, or name it like 2026-11-01_22-00-00.mp4"
    return (
        f"{found.path} {cause}, so --since and --until cannot apply; leave them out, or {remedy}."
    )


def _nothing_recorded(found: list[Found], selection: Selection, unclocked: list[Found]) -> str:
    edge = selection.since or selection.until
    starts = [each.start for each in found if each.start]
    nearest = ""
    if edge and starts:
        start = min(starts, key=lambda start: abs(start - edge))
        nearest = f" (a file near it starts at {start:%Y-%m-%d %H:%M:%S})"
    whose = f" of {selection.camera}" if selection.camera else ""
    return (
        f"There is no footage{whose} {selection.span_in_words()}{nearest}; "
        "check the times and --timezone, and that the recorder is running."
        + (f" Without a clock time: {first_of([e.path for e in unclocked])}." if unclocked else "")
    )


def _named(found: list[Found], pattern: str) -> list[Clip]:
    paths = [tuple(os.path.abspath(each.path).split(os.sep)) for each in found]
    bare = [
        path if each.is_folder else (*path[:-1], os.path.splitext(path[-1])[0])
        for each, path in zip(found, paths, strict=True)
    ]
    # No amount of the path tells a.mp4 from the a.avi beside it, so those keep their extensions.
    twins = Counter(bare)
    parts = [path if twins[b] > 1 else b for path, b in zip(paths, bare, strict=True)]
    depths = [each.depth for each in found]
    while True:
        names = [as_text("/".join(p[-depth:])) for p, depth in zip(parts, depths, strict=True)]
        uses = Counter(names)
        short = [i for i, name in enumerate(names) if uses[name] > 1 and depths[i] < len(parts[i])]
        if not short:
            return [_clip(name, each, pattern) for name, each in zip(names, found, strict=True)]
        for i in short:
            depths[i] += 1


def _clip(name: str, found: Found, pattern: str) -> Clip:
    return Clip(
        name,
        found.path,
        found.camera,
        found.start,
        found.start_from,
        found.unfinished,
        found.init,
        length_s=found.stamp.length_s if found.stamp else None,
        pattern=pattern,
        doubts=tuple(found.doubts),
    )
