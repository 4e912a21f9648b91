"""The detector: frames in, readings out. It has no I/O, threads or clock."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from oddframe.arrays import Array, Map
from oddframe.detection.calibration import Calibration, blend, sustained
from oddframe.detection.habit import Habit
from oddframe.detection.observer import LOOK_AHEAD_S, Observation, Observer, same_maps, stacked
from oddframe.detection.readings import Reading
from oddframe.detection.regions import strongest_regions
from oddframe.detection.teaching import Teaching
from oddframe.footage.frame import Frame

# Timestamps are rounded; a frame exactly at the limit is inside it.
REACH_S = LOOK_AHEAD_S + 1e-4
# Less far back than ahead, because running means make the evidence a little late.
BEHIND_S = 0.4 + 1e-4


class Detector:
    """Follows one recording. A frame's reading comes once half a second more has been pushed."""

    def __init__(
        self,
        observer: Observer,
        calibration: Calibration,
        *,
        sensitivity: float = 1.0,
        maps: bool = False,
        teaching: Teaching | None = None,
    ) -> None:
        self._observer = observer
        self._calibration = calibration
        self._sensitivity = sensitivity
        self._scale = sensitivity / calibration.alarm
        self._keeps_maps = maps
        self._teaching = teaching
        self._habit = Habit(calibration)
        self._window: deque[_Entry] = deque()
        self._waiting: deque[_Entry] = deque()
        self._latest: tuple[Array, bytes, Reading] | None = None  # with its maps and its values

    def push(self, frame: Frame) -> list[Reading]:
        # Before the frame is looked at, so that nothing of it reaches a reading that is due.
        readings = self._read_until(frame.seconds - REACH_S)
        before = self._window[-1] if self._window else None
        entry = _Entry(self._observer.push(frame), self._calibration, self._habit.gain, before)
        for earlier in self._waiting:
            earlier.update()
        self._window.append(entry)
        self._waiting.append(entry)
        return readings

    def flush(self) -> list[Reading]:
        """The readings of the last half second, when the recording has ended."""
        return self._read_until(math.inf)

    def _read_until(self, seconds: float) -> list[Reading]:
        readings = []
        while self._waiting and self._waiting[0].observation.seconds < seconds:
            readings.append(self._read(self._waiting.popleft()))
        return readings

    def _read(self, entry: "_Entry") -> Reading:
        seen = entry.observation
        while self._window[0].observation.seconds < seen.seconds - BEHIND_S:
            self._window.popleft()
        self._habit.note(seen.seconds, entry.before_habit)
        values = sustained([other.peaks for other in self._window])
        if self._latest and not (self._keeps_maps or self._teaching):
            maps_before, values_before, r = self._latest
            # Most frames of a day are still, and have nothing new to say.
            if maps_before is entry.maps and values_before == values.tobytes():
                return Reading(
                    seen.index, seen.seconds, r.score, r.channels, seen.values, r.regions,
                    expected=seen.expected, unscaled=values,
                )  # fmt: skip
        reading = self._judge(entry, values)
        self._latest = entry.maps, values.tobytes(), reading
        return reading

    def _judge(self, entry: "_Entry", values: Array) -> Reading:
        seen, calibration = entry.observation, self._calibration
        levels = calibration.levels(values)
        score = float(blend(levels)) * self._scale
        if self._teaching:  # The channels stay as they are, so that it can be taught again.
            score *= self._teaching.factor(levels / calibration.alarm, seen.values)
        channels = dict(zip(calibration.names, (levels * self._scale).tolist(), strict=True))
        channel = int(np.fmax(levels, 0).argmax())
        strangeness = self._locate(entry, channel, score)
        maps = {}
        if self._keeps_maps:
            maps = {"strangeness": strangeness} | (
                {} if seen.error is None else {"error": seen.error}
            )
        regions = strongest_regions(strangeness)
        if len(regions) > 1:  # Half the runner's speed is not half as strange; it is a walker.
            shares = np.array([[region.score / score] for region in regions])
            own = calibration.levels(values * shares)[:, channel] * score / levels[channel]
            regions = tuple(replace(r, score=s) for r, s in zip(regions, own.tolist(), strict=True))
        return Reading(
            seen.index, seen.seconds, score, channels, seen.values, regions, maps, seen.expected,
            values,
        )  # fmt: skip

    def _locate(self, entry: "_Entry", channel: int, score: float) -> Map:
        """The rarest channel's map, scaled so that its peak is the frame's score."""
        nearest = min(
            (other for other in self._window if other.peaks[channel] > 0),
            key=lambda other: abs(other.observation.seconds - entry.observation.seconds),
            default=None,
        )
        if nearest is None:
            return np.zeros_like(self._calibration.forgiven[channel])
        return np.maximum(nearest.maps[channel], 0) * np.float32(score / nearest.peaks[channel])


class _Entry:
    """An observation's maps as one array, with NaN for a channel that has no evidence."""

    before_habit: Array
    maps: Array
    peaks: Array

    def __init__(
        self,
        observation: Observation,
        calibration: Calibration,
        gain: Array | None,
        before: "_Entry | None",
    ) -> None:
        self.observation = observation
        self._calibration, self._gain = calibration, gain
        self._given: list[Map | None] = []
        if before is not None and before._gain is gain:
            self._given, self.before_habit = before._given, before.before_habit
            self.maps, self.peaks = before.maps, before.peaks
        self.update()

    def update(self) -> None:
        """Takes in evidence that came late."""
        forgiven = self._calibration.forgiven
        given = [*map(self.observation.maps.get, self._calibration.names)]
        if not same_maps(given, self._given):
            self._given = given
            self.before_habit = stacked(given, forgiven.shape[1:]) - forgiven
            self.maps = self.before_habit if self._gain is None else self.before_habit * self._gain
            self.peaks = self.maps.max(axis=(1, 2))
