"""A watcher for footage that may have been judged before: after a restart, or around a late file.

What it finds is matched with what the store has, so that each thing is stored and alerted once.
"""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddframe.arrays import Array
from oddframe.footage.clock import DAY_S
from oddframe.live.cameras.recorder import Cutter
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.tracker import BOXES_FOR_S, LiveEvent, LiveTrack
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.cameras.zones import LiveZones
from oddframe.live.store import StoredEvent, StoredTrack
from oddframe.live.store.retention import remove_unseen
from oddframe.live.store.write_queue import WriteQueue

SETTLING_S = 120.0  # An event can resume, and tracks and scores wait to be stored, for less.
LONGEST_OPEN_S = 3600.0  # What has gone on for longer is not read again from its start.
_NEAR_S = 0.5
_SAME_S = 0.01
_AT_THE_SEAM_S = 10.0  # A detector that starts cold is slow to see what is going on.
_OF_THE_PEAK = "peak", "peak_time", "reason", "kind", "label", "cause"


class Rereader(Watcher):
    """It stores nothing that was over by `since`. No earlier write may be waiting in the queue.

    Footage that is more than `max_age_s` from now is stored without alerts, unless its file is
    more recent. `seam` is where footage begins that was judged without what is read here.
    """

    def __init__(
        self,
        status: CameraStatus,
        write_queue: WriteQueue,
        recorders: Sequence[Cutter],
        zones: LiveZones,
        since: float,
        max_age_s: float,
    ) -> None:
        super().__init__(status, write_queue, recorders, zones)
        self._since, self._max_age_s = since, max_age_s
        self.warm_until = first = since - SETTLING_S
        store, name = self._store, self._name
        self.seam = math.inf
        self.at_hand = -math.inf  # when the present file ended, and so could first be read
        self.going_on: set[str] = set()  # the ids of events
        self._stored = [e for e in store.events(name, first - DAY_S) if e.end >= first]
        self._notices = store.notices(name, first)
        self._tracks = defaultdict[float, list[StoredTrack]](list)
        until = since + 3 * LONGEST_OPEN_S  # No more than that is ever read twice.
        for track in store.tracks.between(name, since, until):
            self._tracks[round(track.start, 1)].append(track)
        self._scored = store.scores(name, since - _NEAR_S, until)[0]
        # These three are by the tracker's own ids.
        self._twins: dict[str, StoredEvent | StoredTrack | None] = {}
        self._held: set[str] = set()  # events that have shown nothing new so far
        self._spans: dict[str, tuple[float, float]] = {}
        self._notice_ids: dict[str, str | None] = {}

    def settled_until(self, at: float) -> float:
        """All that began before the result is complete, once the frame of `at` has been pushed."""
        for name in [name for name, (_, end) in self._spans.items() if end < at - LONGEST_OPEN_S]:
            del self._spans[name]
            self._twins.pop(name, None)
        starts = [start for start, end in self._spans.values() if end > at - SETTLING_S]
        return min([at - SETTLING_S, *(s - _NEAR_S for s in starts if s > at - LONGEST_OPEN_S)])

    def is_old(self, at: float) -> bool:
        return (
            min(abs(time.time() - then) for then in (at, max(at, self.at_hand))) > self._max_age_s
        )

    def recall(self, since: float) -> None:
        """Takes in the events that another watcher has stored. No write may be waiting."""
        news = {e.id: e for e in self._store.events(self._name, since) if e.id not in self._spans}
        self._stored = [*({event.id: event for event in self._stored} | news).values()]

    def tell_age(self, at: float) -> None:
        """For the writes that follow."""
        self._write_queue.write(self._store.note_age, self._name, self.is_old(at))

    def _met(self, event: LiveEvent) -> StoredEvent | None:
        """The stored event that it touches. If that began at the seam, it now begins with this."""
        twin = min(self._touching(event), key=lambda e: abs(e.start - event.start), default=None)
        if twin and event.start < self.seam - _NEAR_S <= twin.start:
            self._write_queue.write(self._store.begin_earlier, twin.id, event.start, event.boxes)
            self._stored.remove(twin)
            self._stored.append(twin := replace(twin, start=event.start))
            self._keep_for_marks(twin)
            self._recorders[0].begin(twin.id, twin.start)
        return twin

    def _touching(self, event: LiveEvent) -> list[StoredEvent]:
        return [
            stored
            for stored in self._stored
            if stored.start - _NEAR_S <= event.end and event.start <= stored.end + _NEAR_S
            if stored.zone == event.zone
        ]

    def _may_go_on_as_another(self, event: LiveEvent) -> bool:
        """Then it waits to be stored, or it would be alerted twice."""
        near = self.seam - BOXES_FOR_S < event.start and event.end < self.seam + _AT_THE_SEAM_S
        return (event.ongoing and near) and any(
            -_NEAR_S <= stored.start - self.seam < _AT_THE_SEAM_S and stored.zone == event.zone
            for stored in self._stored
        )

    def event_began(self, event: LiveEvent) -> None:
        self._twins[event.id] = twin = self._met(event)
        self._held.add(event.id)
        if twin and event.start >= self._since:  # The stop may have cost it these.
            self._keep_for_marks(twin)
            if not twin.clip:
                self._recorders[0].begin(twin.id, twin.start)
        self.event_changed(event)

    def event_changed(self, event: LiveEvent) -> None:
        name, twin = event.id, self._twins.get(event.id)
        self._spans[name] = event.start, event.end
        (self.going_on.add if event.ongoing else self.going_on.discard)(name)
        if twin is None and name in self._held and event.start < self.seam < math.inf:
            self._twins[name] = twin = self._met(event)
        if isinstance(twin, StoredEvent):
            self._go_on_with(twin, event)
            for rest in self._touching(event):  # The late file was the middle of it.
                if twin.start < self.seam - _NEAR_S <= rest.start and rest.id != twin.id:
                    self._stored.remove(rest)
                    self._write_queue.write(remove_unseen, self._store, rest.id)
        elif name not in self._held:
            self.tell_age(event.end)
            super().event_changed(event)
        elif event.end >= self._since and not (
            event.withdrawn or self._may_go_on_as_another(event)
        ):
            self._held.remove(name)
            self.tell_age(event.end)
            super().event_began(event)
            if not event.ongoing:
                super().event_changed(event)
        if event.withdrawn and (twin is None or abs(twin.start - event.start) < _SAME_S):
            self._write_queue.write(remove_unseen, self._store, twin.id if twin else name)

    def _go_on_with(self, twin: StoredEvent, event: LiveEvent) -> None:
        if event.id in self._held:
            same = event.reason == twin.reason and event.peak < twin.peak + 1e-3
            as_long = event.end > twin.end - _SAME_S and not (same or event.ongoing)
            if event.withdrawn or not (event.end > twin.end + _SAME_S or as_long):
                if not event.ongoing and event.start >= self._since:
                    self._recorders[0].end(twin.id, twin.end)
                    self._keep_for_marks(twin, twin.end)
                return
            self._held.remove(event.id)
            if not twin.zone:
                self._pictured = twin.peak if twin.picture else 0.0
            if twin.start >= self._since - SETTLING_S:
                self._recorders[0].begin(twin.id, twin.start)
        if event.start > twin.start + _NEAR_S and event.peak < twin.peak:  # It saw only a part.
            told = {name: getattr(twin, name) for name in _OF_THE_PEAK}
            event = replace(event, **told)
        self.tell_age(event.end)
        super().event_changed(replace(event, id=twin.id, start=twin.start))

    def notice_began(self, notice_id: str, kind: str, message: str, start: float) -> None:
        early = start < self._since - _NEAR_S
        for stored in self._notices:
            same = abs(stored.start - start) < 4 * _NEAR_S
            lasted = early and stored.start < start <= (stored.end or math.inf)
            if stored.kind == kind and (same or lasted):
                self._notice_ids[notice_id] = stored.id
                self._write_queue.write(self._store.end_notice, stored.id, None)
                return
        if early:
            self._notice_ids[notice_id] = None
        else:
            self.tell_age(start)
            super().notice_began(notice_id, kind, message, start)

    def notice_ended(self, notice_id: str, message: str, end: float) -> None:
        if stored_id := self._notice_ids.get(notice_id, notice_id):
            super().notice_ended(stored_id, message, end)

    def scores_settled(self, times: Array, scores: Array) -> None:
        stored = np.searchsorted(self._scored, [times - _SAME_S, times + _SAME_S])
        if (new := (times >= self._since) & (stored[0] == stored[1])).any():
            super().scores_settled(times[new], scores[new])

    def tracks_seen(self, tracks: list[LiveTrack]) -> None:
        news = []
        for track in (track for track in tracks if track.start >= self._since):
            self._spans[track.id] = track.start, track.end
            if track.id not in self._twins:
                self._twins[track.id] = self._twin_of(track)
            if (twin := self._twins[track.id]) is None:
                news.append(track)
            elif track.end >= twin.end - _SAME_S:
                news.append(track._replace(id=twin.id))
        if news:
            super().tracks_seen(news)

    def _twin_of(self, track: LiveTrack) -> StoredTrack | None:
        """Of those that began with it, the one that began nearest to it."""
        stored = self._tracks.get(round(track.start, 1), [])
        twin = min(stored, key=lambda s: np.abs(s.boxes[0] - track.boxes[0]).sum(), default=None)
        stored[:] = [other for other in stored if other is not twin]
        return twin
