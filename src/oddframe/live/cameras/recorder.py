"""A stream's latest packets, and the clips that are being cut from them."""

import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from oddframe.events.builder import SLOW_PAUSE_S
from oddframe.footage.streams.decoding import Format, Received

PADDING_S = 5.0
RING_S = 20.0  # the padding, and the time that analysis may take to know of an event
LONGEST_CLIP_S = 120.0
MOST_BYTES = 64 * 2**20  # of the ring, and of a clip


@dataclass
class Cut:
    """The packets of one event's clip, from a key frame."""

    event_id: str
    format: Format
    latest: float  # at which it ends, however long the event
    until: float = math.inf
    packets: list[Received] = field(default_factory=list, repr=False)
    size: int = 0


class Cutter(Protocol):
    """What makes the events' clips, from a stream's packets or from a recorder's files."""

    def begin(self, event_id: str, start: float) -> bool: ...

    def end(self, event_id: str, end: float) -> None: ...


class _Group(NamedTuple):
    """From a key frame to the next."""

    format: Format  # which is its connection's own
    packets: list[Received]


class Recorder:
    """The stream's reader adds to it, the analysis cuts from it, and `finished` gets each clip.

    A cut goes on gathering after its clip is finished. If the event resumes, a longer clip follows.
    """

    def __init__(self, finished: Callable[[Cut], None]) -> None:
        self._finished = finished
        self._lock = threading.Lock()
        self._format: Format | None = None  # while it is connected
        self._ring: deque[_Group] = deque()
        self._size = 0
        self._cuts: list[Cut] = []
        self._handed_on: set[str] = set()  # the cuts that have nothing new to show

    def connected(self, form: Format) -> None:
        """The ring stays, for an event that the last connection's frames are yet to raise."""
        with self._lock:
            self._format = form

    def disconnected(self) -> None:
        """Clips end here."""
        with self._lock:
            self._format = None
            for cut in self._cuts.copy():
                self._close(cut)

    def add(self, received: Received) -> None:
        with self._lock:
            ring = self._ring
            if received.key and self._format:
                ring.append(_Group(self._format, []))
            if ring and ring[-1].format is self._format:
                ring[-1].packets.append(received)
                self._size += received.packet.size
            while self._size > MOST_BYTES or (
                len(ring) > 1 and ring[1].packets[0].at < received.at - RING_S
            ):
                self._size -= sum(old.packet.size for old in ring.popleft().packets)
            for cut in self._cuts.copy():
                self._take(cut, received)

    def begin(self, event_id: str, start: float) -> bool:
        """False if the ring does not hold the event's start."""
        with self._lock:
            begun = [g for g in self._ring if g.packets[0].at <= start] or [*self._ring][:1]
            groups = [group for group in self._ring if begun and group.format is begun[-1].format]
            if not (groups and groups[0].packets[0].at - 1 <= start <= groups[-1].packets[-1].at):
                return False
            early = sum(group.packets[0].at <= start - PADDING_S for group in groups)
            cut = Cut(event_id, groups[0].format, start + LONGEST_CLIP_S)
            self._cuts.append(cut)
            held = (received for group in groups[max(0, early - 1) :] for received in group.packets)
            if (
                all(self._take(cut, received) for received in held)
                and cut.format is not self._format
            ):
                self._close(cut)
            return True

    def end(self, event_id: str, end: float) -> None:
        """With `math.inf`, an event that had ended goes on."""
        with self._lock:
            for cut in self._cuts:
                if cut.event_id == event_id:
                    if end + PADDING_S > cut.until:
                        self._handed_on.discard(event_id)
                    cut.until = end + PADDING_S

    def _take(self, cut: Cut, received: Received) -> bool:
        """False once the cut is closed."""
        last_chance = min(cut.until + SLOW_PAUSE_S + PADDING_S, cut.latest)
        if cut.size > MOST_BYTES or (received.video and received.at > last_chance):
            self._close(cut)
            return False
        if received.video and received.at > cut.until:
            self._hand_on(cut)
        cut.packets.append(received)
        cut.size += received.packet.size
        return True

    def _hand_on(self, cut: Cut) -> None:
        if cut.event_id not in self._handed_on:
            self._handed_on.add(cut.event_id)
            self._finished(replace(cut, packets=cut.packets.copy()))

    def _close(self, cut: Cut) -> None:
        self._hand_on(cut)
        self._handed_on.discard(cut.event_id)
        self._cuts = [other for other in self._cuts if other is not cut]
