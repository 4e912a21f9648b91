"""A bounded sample of consecutive frames, and the batches that networks are trained on."""

import heapq
import itertools
import math
import zlib
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.errors import FootageTooShort
from oddframe.footage.frame import Frame
from oddframe.footage.prefetch import prefetched
from oddframe.learning.base import FitJob
from oddframe.learning.segments import Segment
from oddframe.predictors.adversarial import Training
from oddframe.predictors.imaging import resized

WINDOWS_IN_A_RUN = 24
CELL = 8  # pixels

# From consecutive frames to the (frames, height, width, planes) that a network is to see.
Prepare = Callable[[list[Frame]], Array]


@dataclass(frozen=True)
class _Run:
    segment: Segment
    planes: Array | None  # None when it is read again for each use
    seconds: list[float]
    change: Array  # (frames, rows, columns): how much each cell changed on the way to each frame
    look: Array  # (frames, values)
    first: int  # where its first window starts, in step with the run before


class Windows:
    """Keeps at most `megabytes` of runs, preferring those in which something happens."""

    def __init__(
        self, training: Training, length: int, prepare: Prepare, job: FitJob, megabytes: int
    ) -> None:
        self._training, self._length, self._prepare, self._job = training, length, prepare, job
        self._bytes = megabytes * 2**20
        self._rng = np.random.default_rng(job.seed)
        self._kept: list[tuple[float, int, _Run]] = []
        self._numbers = itertools.count()
        self._open: list[Frame] = []
        self._segment: Segment | None = None
        self._first = 0
        self._frame_bytes = 0
        self._size = (0, 0)
        self.digest = 0  # of every picture seen, by which a checkpoint knows its footage again

    def observe(self, segment: Segment, frame: Frame) -> None:
        self.digest = zlib.crc32(frame.picture.tobytes(), self.digest)
        if frame.after_break or segment != self._segment:
            self._close()
            self._open, self._segment, self._first = [], segment, 0
        self._open.append(frame)
        if len(self._open) == self._length - 1 + WINDOWS_IN_A_RUN:
            self._close()
            self._open = self._open[WINDOWS_IN_A_RUN:]
            self._first = (self._first - WINDOWS_IN_A_RUN) % self._training.stride

    def _close(self) -> None:
        frames = self._open
        if self._segment is None or len(frames) < self._length:
            return
        # Weighted reservoir sampling (Efraimidis and Spirakis).
        weight = 0.02 + np.mean([not frame.still for frame in frames[1:]])
        priority = math.log(1 - self._rng.random()) / weight
        full = self._frame_bytes * (self._length + WINDOWS_IN_A_RUN) * len(self._kept) > self._bytes
        if full and priority < self._kept[0][0]:
            return
        planes = self._prepare(frames)
        self._frame_bytes, self._size = planes[0].nbytes, planes.shape[2:0:-1]
        cells = (self._size[0] // CELL, self._size[1] // CELL)
        greys = [resized(frame.grey, self._size) for frame in frames]
        run = _Run(
            self._segment,
            planes if self._training.loading.cache else None,
            [frame.seconds for frame in frames],
            np.stack(
                [_change(a, b, cells) for a, b in zip([greys[0], *greys], greys, strict=False)]
            ),
            np.stack([resized(grey, (16, 12)).ravel() for grey in greys]),
            self._first,
        )
        keep = heapq.heapreplace if full else heapq.heappush
        keep(self._kept, (priority, next(self._numbers), run))

    def finish(self) -> int:
        """Call it after the last frame. Gives the number of windows, which is one epoch."""
        self._close()
        self._open = []
        self._runs = [run for _, _, run in sorted(self._kept, key=lambda kept: kept[1])]
        stride = self._training.stride
        self._windows = [
            (run, start)
            for run in self._runs
            for start in range(run.first, len(run.seconds) - self._length + 1, stride)
        ]
        if not self._windows:
            raise FootageTooShort(
                f"No clip has {self._length} sound frames in a row; add longer recordings."
            )
        return len(self._windows)

    def batches(self, skip: int = 0) -> Generator[Array, None, None]:
        """Endless (frames, batch, height, width, planes), but for the first `skip`."""
        loading = self._training.loading
        patch, count = self._training.patch, self._training.batch
        # A generator of its own, or how far prefetching ran ahead would change what comes next.
        draws = self._draws(patch, np.random.default_rng([self._job.seed, 0]))
        draws = itertools.islice(draws, skip * count, None)

        def make() -> Generator[Array, None, None]:
            with ThreadPoolExecutor(loading.workers) as pool:
                fetch = pool.map if loading.workers > 1 else map
                while True:
                    yield np.stack(list(fetch(self._fetch, itertools.islice(draws, count))), 1)

        return prefetched(make(), loading.prefetch) if loading.prefetch else make()

    def _draws(
        self, patch: int | None, rng: np.random.Generator
    ) -> Iterator[tuple[int, slice, slice]]:
        odds = np.cumsum(self._weights())
        for turn in itertools.count():
            if self._training.sampling == "uniform":
                window = turn % len(odds)
            else:
                window = int(np.searchsorted(odds, rng.random() * odds[-1]))
            if patch is None:
                yield window, slice(None), slice(None)
                continue
            cells = self._cell_weights(window)
            cell = np.searchsorted(np.cumsum(cells), rng.random() * cells.sum())
            centre = (
                np.array(np.unravel_index(min(cell, cells.size - 1), cells.shape)) + 0.5
            ) * CELL
            corner = centre + rng.integers(-CELL, CELL + 1, 2) - patch / 2
            top, left = np.clip(
                corner, 0, np.maximum(np.array(self._size[::-1]) - patch, 0)
            ).astype(int)
            yield window, slice(top, top + patch), slice(left, left + patch)

    def _weights(self) -> Array:
        sampling = self._training.sampling
        if sampling == "difference":
            return np.array([self._cell_weights(n).sum() for n in range(len(self._windows))])
        if sampling == "key":
            looks = np.array([run.look[start] for run, start in self._windows], np.float32)
            common = looks[self._rng.integers(len(looks), size=32)]
            distances = [np.square(looks - look).mean(axis=1) for look in common]
            # Not the nearest, or a rare look that was drawn itself would count as common.
            return 1 + np.percentile(distances, 25, axis=0)
        return np.ones(len(self._windows))

    def _cell_weights(self, window: int) -> Array:
        run, start = self._windows[window]
        change = run.change[start + self._length // 2].astype(np.float32)
        if self._training.sampling != "difference":
            return np.ones_like(change)
        return change + 0.15 * change.mean() + 1e-3

    def _fetch(self, draw: tuple[int, slice, slice]) -> Array:
        window, rows, columns = draw
        run, start = self._windows[window]
        if run.planes is not None:
            return run.planes[start : start + self._length, rows, columns]
        times = run.seconds[start : start + self._length]
        frames = list(
            self._job.read(replace(run.segment, start=times[0] - 1e-3, end=times[-1] + 1e-3))
        )
        frames = (frames + frames[-1:] * self._length)[: self._length]
        return self._prepare(frames)[:, rows, columns]


def _change(before: Picture, now: Picture, cells: tuple[int, int]) -> Array:
    """Grey levels above the noise."""
    squared = np.square(cv2.absdiff(before, now), dtype=np.float32)
    return np.maximum(np.sqrt(resized(squared, cells)) - 2, 0).astype(np.uint8)
