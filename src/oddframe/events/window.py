"""The latest readings of a recording, addressed by their row in the whole of it."""

from dataclasses import dataclass, field

from oddframe.detection.readings import Readings, end_to_end, rows_between
from oddframe.footage.coverage import Coverage


@dataclass(frozen=True)
class Window:
    readings: Readings = field(default_factory=lambda: end_to_end([]))
    first: int = 0  # the row of its first reading
    ending: Coverage | None = None  # of the recording, once that has ended

    @property
    def stop(self) -> int:
        return self.first + len(self.readings)

    def rows(self, start: int, stop: int) -> Readings:
        return rows_between(self.readings, start - self.first, stop - self.first)

    def seconds_at(self, row: int) -> float:
        return float(self.readings.seconds[row - self.first])

    def start_of(self, row: int) -> tuple[int, float]:
        """A row's source frame, and its time."""
        return int(self.readings.frames[row - self.first]), self.seconds_at(row)

    def end_of(self, row: int) -> tuple[int, float]:
        """The last source frame for which a row holds, and its time. None holds across a gap."""
        frame, seconds = self.start_of(row)
        if row + 1 < self.stop:
            next_frame, next_seconds = self.start_of(row + 1)
        elif self.ending:
            next_frame, next_seconds = self.ending.frames, self.ending.seconds
        else:
            return frame, seconds
        held = next_frame - frame
        if held <= 1 or next_seconds - seconds > 1:
            return frame, seconds
        return next_frame - 1, seconds + (next_seconds - seconds) * (held - 1) / held
