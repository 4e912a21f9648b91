"""What a model made of its camera while it was in use: each channel's peak in every block.

The model never learned from any of it, so it is held-out footage, and days more of it than a
sample could hold.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.detection.budget import BLOCK_S, BlockMaxima
from oddframe.detection.calibration import Calibration
from oddframe.detection.readings import Reading
from oddframe.footage.clock import DAY_S
from oddframe.model.trained import Trained

DAYS_KEPT = 14
OCCASION_S = 3 * 3600.0
WORST_SHARE = 1 / 7  # a day of a week
_SHORTEST_S = 10.0  # of a block that a break cut short


class Experience:
    """In a file for each day. `note` and `close` are for one thread at a time."""

    def __init__(self, folder: Path, model: Trained) -> None:
        self._folder = folder
        self._names = tuple(channel.name for channel in model.predictors.preset.channels)
        self._columns = [self._names.index(name) for name in model.calibration.names]
        self._rate = model.predictors.geometry.rate
        shape = len(self._names), len(self._names)
        self._block = np.dtype([("start", "<f8"), ("seconds", "<f4"), ("peaks", "<f4", shape)])
        self._seconds: list[float] = []
        self._values: list[Array] = []
        self._start = 0.0

    def note(self, reading: Reading, at: float) -> bool:
        """Whether it completes a block."""
        if self._seconds and not 0 < reading.seconds - self._seconds[-1] < _SHORTEST_S:
            self.close()
        if not self._seconds:
            self._start = at
        self._seconds.append(reading.seconds)
        self._values.append(reading.unscaled)
        if complete := reading.seconds - self._seconds[0] >= BLOCK_S:
            self.close()
        return complete

    def close(self) -> None:
        """Ends the block that is going on."""
        seconds, given, self._seconds, self._values = self._seconds, self._values, [], []
        if not seconds or seconds[-1] - seconds[0] < _SHORTEST_S:
            return
        values = np.full((len(seconds), len(self._names)), np.nan)
        values[:, self._columns] = given
        maxima = BlockMaxima.of(self._names, np.array(seconds), values, self._rate, 0)
        block = self._start, maxima.lengths[0], maxima.peaks[0]
        self._folder.mkdir(exist_ok=True)
        with (self._folder / f"{self._start // DAY_S:.0f}.bin").open("ab") as file:
            # A full disk may have left half a block.
            file.truncate(file.tell() - file.tell() % self._block.itemsize)
            file.write(np.array([block], self._block).tobytes())
        for path in self._files()[:-DAYS_KEPT]:
            path.unlink()

    def maxima(self, since: float, until: float) -> BlockMaxima:
        """Its `starts` are Unix seconds, as these are."""
        days = (np.fromfile(path, self._block) for path in self._files())
        blocks = np.concatenate([np.empty(0, self._block), *days])
        blocks = blocks[(blocks["start"] >= since) & (blocks["start"] < until - BLOCK_S)]
        starts, lengths, peaks = (blocks[name] for name in ("start", "seconds", "peaks"))
        return BlockMaxima(self._names, peaks, (starts // OCCASION_S).astype(int), starts, lengths)

    def _files(self) -> Sequence[Path]:
        return sorted(self._folder.glob("*.bin"))


def touching(maxima: BlockMaxima, spans: Iterable[tuple[float, float]]) -> Flags:
    touched = np.zeros(len(maxima.starts), bool)
    for start, end in spans:
        touched |= (maxima.starts <= end) & (maxima.starts + maxima.lengths >= start)
    return touched


def without_its_worst_part(maxima: BlockMaxima, calibration: Calibration) -> BlockMaxima:
    """An incident that nobody marked, however long, must not raise the alarm over its like."""
    count = int(WORST_SHARE * len(maxima.starts))
    if not count:
        return maxima
    excess = np.maximum(maxima.scores(calibration) - 1, 0)
    first = int(np.convolve(excess, np.ones(count), "valid").argmax())
    kept = np.ones(len(excess), bool)
    kept[first : first + count] = False
    return maxima.only(kept)
