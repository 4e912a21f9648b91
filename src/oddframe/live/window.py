"""A camera's recent readings, as the columns that events and notices are found in."""

import numpy as np

from oddframe.arrays import Array
from oddframe.detection.readings import Collector, Reading, Readings, end_to_end, rows_between


class Window:
    def __init__(self) -> None:
        self._readings = Collector().readings()
        self._fresh = Collector()
        self._notes: Array = np.empty((0, 2))
        self._fresh_notes: list[tuple[float, float]] = []

    def add(self, reading: Reading, at: float, sensitivity: float) -> None:
        self._fresh.add(reading)
        self._fresh_notes.append((at, sensitivity))

    def since(self, seconds: float) -> tuple[Readings, Array, Array]:
        """The readings, their host times and their sensitivities. Earlier ones are forgotten."""
        if self._fresh_notes:
            self._readings = end_to_end([self._readings, self._fresh.readings()])
            self._notes = np.concatenate([self._notes, self._fresh_notes])
            self._fresh, self._fresh_notes = Collector(), []
        first = int(self._readings.seconds.searchsorted(seconds))
        self._readings = rows_between(self._readings, first, len(self._readings))
        self._notes = self._notes[first:]
        return self._readings, self._notes[:, 0], self._notes[:, 1]
