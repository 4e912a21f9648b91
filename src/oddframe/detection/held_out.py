"""What the predictors made of normal footage that they did not learn from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from oddframe.arrays import Array, Map, same_objects
from oddframe.detection.budget import BLOCK_S, LEAST_BLOCKS, BlockMaxima
from oddframe.detection.calibration import Calibration
from oddframe.detection.camera_state import MEASURES
from oddframe.detection.observer import Observation, stacked
from oddframe.detection.smoothing import Smoother
from oddframe.detection.suppression import AdaptiveSuppression
from oddframe.errors import FootageTooShort

PSNR = "psnr."  # how the names of those values begin


@dataclass(frozen=True)
class HeldOut:
    """Frames that look the same to every channel share a row of `places`."""

    names: tuple[str, ...]
    places: Array  # float16 (rows, channels, grid rows / 2, grid columns / 2); NaN if no evidence
    rows: Array  # for each frame
    segments: Array
    seconds: Array
    camera: Array  # (frames, MEASURES)
    # For each frame, a field for each of the multi-channel PSNRs; empty without them.
    psnrs: Array = field(default_factory=lambda: np.empty(0))

    @classmethod
    def gather(
        cls, names: Sequence[str], grid: tuple[int, int], seen: Iterable[tuple[int, Observation]]
    ) -> "HeldOut":
        """From observations, each with the number of its segment."""
        shape = (len(names), grid[1] // 2, grid[0] // 2)
        packed, last = bytearray(), b""
        before: list[Map | None] = []
        rows, segments, seconds, camera, psnrs = [], [], [], [], []
        for segment, observation in seen:
            given = [observation.maps.get(name) for name in names]
            if not same_objects(given, before):
                maps = stacked(given, grid[::-1])
                maps = np.maximum(maps[:, ::2], maps[:, 1::2])
                row = np.maximum(maps[..., ::2], maps[..., 1::2]).astype(np.float16).tobytes()
                packed += row if row != last else b""
                before, last = given, row
            rows.append(len(packed) // len(last) - 1)
            segments.append(segment)
            seconds.append(observation.seconds)
            camera.append([observation.values[name] for name in MEASURES])
            psnrs.append({k: v for k, v in observation.values.items() if k.startswith(PSNR)})
        if not rows:
            raise FootageTooShort(
                "None of the footage that was held out to set the alarm level could be read; "
                "add more recordings from this camera."
            )
        places = np.frombuffer(packed, np.float16).reshape(-1, *shape)
        columns = map(np.array, (rows, segments, seconds))
        measures = {"camera": np.array(camera, np.float16), "psnrs": _table(psnrs)}
        return cls(tuple(names), places, *columns, **measures)

    def joined(self, earlier: "HeldOut", most_frames: int) -> "HeldOut":
        """With as much of an earlier model's as there is room for."""
        kept = slice(0, max(0, most_frames - len(self.rows)))
        rows = earlier.rows[kept]
        return HeldOut(
            self.names,
            np.concatenate([self.places, earlier.places[: rows.max(initial=-1) + 1]]),
            np.concatenate([self.rows, rows + len(self.places)]),
            np.concatenate([self.segments, earlier.segments[kept] + self.segments.max() + 1]),
            np.concatenate([self.seconds, earlier.seconds[kept]]),
            np.concatenate([self.camera, earlier.camera[kept]]),
            np.concatenate([self.psnrs, earlier.psnrs[kept]]),
        )

    def block_maxima(self, rate: float, block_s: float | None = None) -> BlockMaxima:
        """A segment's number is its occasion. By default, the blocks suit the footage's length."""
        block_s = block_s or min(BLOCK_S, len(self.rows) / rate / LEAST_BLOCKS)
        values = self.values(self.names, self.no_offsets(self.names))
        return BlockMaxima.joined(
            [
                BlockMaxima.of(
                    self.names, self.seconds[own], values[own], rate, self.segments[own[0]], block_s
                )
                for own in self.frames_by_segment()
            ]
        )

    def no_offsets(self, names: Sequence[str]) -> Array:
        return np.zeros((len(names), *self.places.shape[2:]), np.float32)

    def levels(self, calibration: Calibration) -> Array:
        """(frames, calibrated channels) on the score's scale, as a scan's readings have them."""
        values = self.values(calibration.names, calibration.offsets, calibration)
        return calibration.levels(values) / calibration.alarm

    def values(
        self, names: Sequence[str], offsets: Array, calibration: Calibration | None = None
    ) -> Array:
        """(frames, channels), from the detector's own smoother. `offsets` may be on either grid.

        What goes on and on at one place is turned down only with a `calibration`, which says what
        is near the alarm. Scales are fitted without one, and so also hold for the two minutes
        that a detector takes to get used to something.
        """
        chosen, values = self.positions(names), []
        times = offsets.shape[1] // self.places.shape[2]
        for frames in self.frames_by_segment():
            smoother = Smoother(
                names, offsets, AdaptiveSuppression(calibration) if calibration else None
            )
            before, maps = -1, {}
            for row, seconds in zip(
                self.rows[frames].tolist(), self.seconds[frames].tolist(), strict=True
            ):
                values += [value for _, value in smoother.due(seconds)]
                if row != before:
                    places = self.places[row, chosen].astype(np.float32)
                    places = places.repeat(times, axis=1).repeat(times, axis=2)
                    before, maps = row, dict(zip(names, places, strict=True))
                smoother.push(Observation(0, seconds, {}, maps))
            values += [value for _, value in smoother.due(math.inf)]
        return np.array(values, np.float64)

    def positions(self, names: Sequence[str]) -> list[int]:
        return [self.names.index(name) for name in names]

    def frames_by_segment(self) -> list[Array]:
        return np.split(np.arange(len(self.rows)), np.flatnonzero(np.diff(self.segments)) + 1)


def _table(frames: Sequence[dict[str, float]]) -> Array:
    names = sorted({name for values in frames for name in values})
    rows = [tuple(values.get(name, np.nan) for name in names) for values in frames]
    return np.array(rows, [(name, "f4") for name in names]) if names else np.empty(0)
