"""From each frame's evidence maps to one value for each channel.

The detector and the calibration both get their values here, so an alarm level that was set on
held-out footage means the same in a scan.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from oddframe.arrays import Array, Map, same_objects
from oddframe.detection.observer import LOOK_AHEAD_S, Observation, stacked
from oddframe.detection.suppression import AdaptiveSuppression

# Timestamps are rounded; a frame exactly at the limit is inside it.
REACH_S = LOOK_AHEAD_S + 1e-4
# Less far back than ahead, because running means make the evidence a little late.
BEHIND_S = 0.4 + 1e-4


class Entry:
    """An observation's maps as one array, with NaN for a channel that has no evidence."""

    unsuppressed: Array
    maps: Array
    peaks: Array

    def __init__(
        self, observation: Observation, gain: Array | None, before: "Entry | None"
    ) -> None:
        self.observation, self._gain = observation, gain
        self._given: list[Map | None] = []
        if before is not None and before._gain is gain:
            self._given, self.unsuppressed = before._given, before.unsuppressed
            self.maps, self.peaks = before.maps, before.peaks

    def update(self, names: Sequence[str], offsets: Array) -> None:
        """Takes in evidence that came late."""
        given = [*map(self.observation.maps.get, names)]
        if not same_objects(given, self._given):
            self._given = given
            self.unsuppressed = stacked(given, offsets.shape[1:]) - offsets
            self.maps = self.unsuppressed if self._gain is None else self.unsuppressed * self._gain
            self.peaks = self.maps.max(axis=(1, 2))


class Smoother:
    """Follows one recording. A channel's value is its map's peak, as a median over a second.

    `offsets` is (channels, rows, columns), and is taken off the maps.
    """

    def __init__(
        self, names: Sequence[str], offsets: Array, suppression: AdaptiveSuppression | None = None
    ) -> None:
        self._names, self._offsets, self.suppression = names, offsets, suppression
        self.window: deque[Entry] = deque()  # the frames that the latest value rests on
        self._waiting: deque[Entry] = deque()
        self._latest: tuple[list[Array], Array] = [], np.empty(0)  # the peaks, and their median

    def use(self, names: Sequence[str], offsets: Array) -> None:
        """Goes on with another calibration's channels and offsets."""
        self._names, self._offsets = names, offsets
        observations, waiting = [entry.observation for entry in self.window], len(self._waiting)
        self.window.clear()
        self._waiting.clear()
        for observation in observations:
            self.push(observation)
        while len(self._waiting) > waiting:
            self._waiting.popleft()

    def push(self, observation: Observation) -> None:
        gain = self.suppression.gain if self.suppression else None
        entry = Entry(observation, gain, self.window[-1] if self.window else None)
        self.window.append(entry)
        self._waiting.append(entry)
        for waiting in self._waiting:
            waiting.update(self._names, self._offsets)

    def due(self, now_s: float) -> Iterator[tuple[Entry, Array]]:
        """The frames that one at `now_s` comes too late for, each with its values."""
        while self._waiting and self._waiting[0].observation.seconds < now_s - REACH_S:
            entry = self._waiting.popleft()
            seconds = entry.observation.seconds
            while self.window[0].observation.seconds < seconds - BEHIND_S:
                self.window.popleft()
            if self.suppression:
                self.suppression.note(seconds, entry.unsuppressed)
            peaks = [other.peaks for other in self.window]
            if not same_objects(peaks, self._latest[0]):  # Most frames of a day are still.
                self._latest = peaks, sustained(peaks)
            yield entry, self._latest[1]


def sustained(window: Sequence[Array] | Array) -> Array:
    """The median of (frames, ...) over frames, leaving out NaN.

    A median ignores a flash or a glitch, and unlike a mean it keeps an event's edges in place.
    """
    ordered = np.sort(window, axis=0)
    columns = ordered.reshape(len(ordered), -1)
    # NaN sorts last, so a column that has nothing else gives it from the row -1.
    middle = ((columns == columns).sum(axis=0) - 1) // 2
    return columns[middle, np.arange(len(middle))].reshape(ordered.shape[1:])
