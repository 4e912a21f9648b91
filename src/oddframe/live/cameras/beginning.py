"""Of the files that a recorder's camera has at first, which are learned from and which judged."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, tzinfo

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.clock import DAY_S
from oddframe.footage.reader import Probe, probe
from oddframe.footage.recorders.arrivals import WEEK_S, start_of
from oddframe.footage.recorders.recordings import join
from oddframe.footage.recorders.seams import length_of
from oddframe.live.cameras.inventory import Inventory
from oddframe.live.upkeep import ModelManager
from oddframe.live.upkeep.archive import Archive
from oddframe.model.trained import Trained

CAUGHT_UP_S = 2 * DAY_S  # at most, with a model that was given
_GROWING_S = 60.0  # A file that ends this near to now may be going on.


class FirstModel:
    """Once it is being learned, the files that come are judged, even after a restart."""

    def __init__(self, inventory: Inventory, manager: ModelManager, zone: tzinfo) -> None:
        self._inventory, self._manager, self._zone = inventory, manager, zone
        self._offered: object = None

    def offer(self) -> None:
        """Gives the manager its footage, again and again until that is enough."""
        files, floor = self._inventory.files, self._inventory.floor
        now = len(files), start_of(files[-1]), time.monotonic() // _GROWING_S
        if self._offered is None and floor is not None:
            files = [clip for clip in files if start_of(clip) <= floor]
        elif now == self._offered or self._manager.progress.state not in ("gathering", "failed"):
            return
        self._offered = now
        if files and (found := to_learn_from(files, self._zone)):
            archive, source = found
            self._inventory.set_floor(start_of(archive.clips[-1]))
            self._manager.geometry(source)
            self._manager.archive = archive


def to_learn_from(files: Sequence[Clip], zone: tzinfo) -> tuple[Archive, Probe] | None:
    """The last week. Today is left to be judged, if there is a whole day before it."""
    today = datetime.fromtimestamp(time.time(), zone).replace(hour=0, minute=0, second=0)
    earlier = [clip for clip in files if start_of(clip) < math.floor(today.timestamp())]
    if earlier and start_of(earlier[0]) < today.timestamp() - 0.9 * DAY_S:
        files = earlier
    chosen = [c for c in files if start_of(c) > start_of(files[-1]) - WEEK_S and not c.unfinished]
    parts = [part for one in join(chosen, estimate=True) for part in one.parts if part.length]
    parts.sort(key=lambda part: start_of(part.clip))
    if parts and abs(time.time() - start_of(parts[-1].clip) - parts[-1].length) < _GROWING_S:
        parts.pop()
    for last in reversed(parts):
        with suppress(FootageError):
            source = replace(probe(last.clip), duration_s=None)
            clips, seconds = tuple(p.clip for p in parts), sum(p.length for p in parts)
            span_s = start_of(clips[-1]) + parts[-1].length - start_of(clips[0])
            return Archive(clips, seconds, span_s), source
    return None


def floor_for(model: Trained, files: Sequence[Clip]) -> float:
    """The start of the last file that this model is not to judge: it is old, or was learned."""
    oldest = min(start_of(files[-1]), time.time()) - CAUGHT_UP_S
    for clip in reversed(files):
        if (start := start_of(clip)) <= oldest:
            break
        for first, last in model.summary.get("spans", ()):
            # By its middle, since one file can run a little into the next.
            with suppress(FootageError):
                if first <= start < last and start + length_of(clip, None, None) / 2 < last:
                    return start
    return oldest
