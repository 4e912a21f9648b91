"""Knowing an earlier scan's files again, though they were moved, or others bear their names."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from oddframe.footage.clips import Clip
from oddframe.footage.recorders.naming import as_text
from oddframe.footage.s3 import exists
from oddframe.results.scan import ScannedClip
from oddframe.scanning.cache_keys import content_of, is_unchanged
from oddframe.scanning.jobs import TAIL_S


def paired(clips: Sequence[Clip], earlier: Sequence[ScannedClip]) -> dict[str, ScannedClip]:
    """By name: the earlier clip that each is, or has taken the place of."""
    left = {clip.name: clip for clip in earlier}
    by_path, by_content, by_sign = defaultdict(list), defaultdict(list), defaultdict(list)
    for old in sorted(earlier, key=lambda clip: clip.gone):
        by_path[old.path].append(old)
        by_content[old.content].append(old)
        if not old.content:
            by_sign[_sign(old.source)].append(old)

    def unchanged(clip: Clip) -> Iterator[ScannedClip]:
        return (old for old in by_path[clip.path.absolute()] if _is_very_file(old, clip))

    def copied(clip: Clip) -> Iterator[ScannedClip]:
        if any(by_content) and (content := content_of(clip)):
            path = clip.path.absolute()
            yield from (old for old in by_path[path] if old.content == content)
            yield from (old for old in by_content[content] if _has_moved(old, clip))

    def in_its_place(clip: Clip) -> Iterator[ScannedClip]:
        yield from by_path[clip.path.absolute()]
        yield from (old for old in by_sign[_sign(clip)] if not exists(old.path))

    pairs: dict[str, ScannedClip] = {}
    for candidates in unchanged, copied, in_its_place:
        for clip in clips:
            if left and clip.name not in pairs:
                found = next((old for old in candidates(clip) if old.name in left), None)
                if found:
                    pairs[clip.name] = left.pop(found.name)
    return pairs


def is_same_footage(old: ScannedClip, new: ScannedClip) -> bool:
    """Also where one is only the start of the other. A doubt is a no, which keeps both."""
    if old.content == new.content != "" or _is_very_file(old, new.source):
        return True
    if not old.content and old.start and _sign(old.source) == _sign(new.source):
        return old.coverage.frames == new.coverage.frames or _begin_alike(old, new)
    return _begin_alike(old, new)


def free_name(clip: Clip, taken: Container[str]) -> str:
    """Its name, with as many of its folders in front as it takes, or else a number behind."""
    name = clip.name
    folders = list(clip.path.absolute().parts[1 : -len(name.split("/"))])
    while name in taken and folders:
        name = f"{as_text(folders.pop())}/{name}"
    return numbered_name(clip.name, taken) if name in taken else name


def numbered_name(name: str, taken: Container[str]) -> str:
    return next(free for n in count(1) if (free := f"{name} ({n})") not in taken)


def _is_very_file(old: ScannedClip, clip: Clip) -> bool:
    """Even if its name is now read as another time."""
    return is_unchanged(replace(clip, start=old.start), old.cache_key)


def _sign(clip: Clip) -> object:
    """All that tells a moved file in a scan of format 1."""
    return (clip.camera, clip.start.timestamp()) if clip.start else clip.path.name


def _has_moved(old: ScannedClip, clip: Clip) -> bool:
    """For files of equal content. Two cameras, or two minutes, can both show nothing but black."""
    if (old.start and old.start.timestamp()) != (clip.start and clip.start.timestamp()):
        return False
    if old.camera == clip.camera and (old.start or old.path.name == clip.path.name):
        return True
    # Only a recorder's layout names a camera for certain; a folder may just have been renamed.
    certain = old.camera != clip.camera and old.start_from.startswith("path")
    return not certain and content_of(old.source) != old.content


def _begin_alike(old: ScannedClip, new: ScannedClip) -> bool:
    """By the readings, up to the first damage or the shorter one's end."""
    ends = [clip.coverage.seconds for clip in (old, new)]
    ends += [p.start for c in (old, new) for p in c.coverage.problems if p.start is not None]
    before, now = old.readings, new.readings
    rows = int(before.seconds.searchsorted(min(ends) - 2 * TAIL_S))
    if not rows:  # Too little is left of one to tell, as of a copy that broke off.
        return bool(old.coverage.problems or new.coverage.problems)
    shared = before.values.keys() & now.values.keys()
    columns = [(before.scores, now.scores), *((before.values[n], now.values[n]) for n in shared)]
    return rows <= len(now) and all(
        np.allclose(one[:rows], other[:rows], rtol=1e-3, atol=1e-4, equal_nan=True)
        for one, other in columns
    )
