"""The detector: frames in, readings out. It has no I/O, threads or clock."""

import math
from dataclasses import dataclass, replace

import numpy as np

from oddframe.arrays import Array, Map
from oddframe.detection.calibration import Calibration, blend
from oddframe.detection.marks import MarkFilter
from oddframe.detection.observer import Observer
from oddframe.detection.readings import Reading, Region
from oddframe.detection.regions import WORTH_KEEPING, strongest_regions
from oddframe.detection.smoothing import Entry, Smoother
from oddframe.detection.suppression import AdaptiveSuppression
from oddframe.detection.teaching import Teaching
from oddframe.footage.frame import Frame


@dataclass(frozen=True)
class Scale:
    """How evidence becomes a score. It can change while a detector runs."""

    calibration: Calibration
    sensitivity: float = 1.0
    teaching: Teaching | None = None
    mark_filter: MarkFilter | None = None  # for an operator's marks


class Detector:
    """Follows one recording. A frame's reading comes once half a second more has been pushed."""

    def __init__(self, observer: Observer, scale: Scale, *, maps: bool = False) -> None:
        calibration = scale.calibration
        self._observer, self._keeps_maps = observer, maps
        self._suppression = AdaptiveSuppression(calibration)
        self._smoother = Smoother(calibration.names, calibration.offsets, self._suppression)
        self._scale = scale
        self.rescale(scale)

    def rescale(self, scale: Scale) -> None:
        """What it has got used to, such as a parked car, stays known."""
        calibration = scale.calibration
        if calibration is not self._scale.calibration:
            self._suppression.use(calibration)
            self._smoother.use(calibration.names, calibration.offsets)
        self._scale, self._observer.revise = scale, scale.mark_filter
        self._latest: tuple[Array, bytes, Reading] | None = None  # with its maps and its values

    def push(self, frame: Frame) -> list[Reading]:
        # Before the frame is looked at, so that nothing of it reaches a reading that is due.
        readings = [self._read(*due) for due in self._smoother.due(frame.seconds)]
        self._smoother.push(self._observer.push(frame))
        return readings

    def flush(self) -> list[Reading]:
        """The readings of the last half second, when the recording has ended."""
        return [self._read(*due) for due in self._smoother.due(math.inf)]

    def _read(self, entry: Entry, values: Array) -> Reading:
        seen = entry.observation
        if self._latest and not (self._keeps_maps or self._scale.teaching):
            maps_before, values_before, r = self._latest
            # Most frames of a day are still, and have nothing new to say.
            if maps_before is entry.maps and values_before == values.tobytes():
                return Reading(
                    seen.index, seen.seconds, r.score, r.channels, seen.values, r.regions,
                    expected=seen.expected, unscaled=values, sightings=seen.sightings,
                    photos=seen.photos,
                )  # fmt: skip
        reading = self._judge(entry, values)
        self._latest = entry.maps, values.tobytes(), reading
        return reading

    def _judge(self, entry: Entry, values: Array) -> Reading:
        seen, calibration = entry.observation, self._scale.calibration
        factor, teaching = self._scale.sensitivity / calibration.alarm, self._scale.teaching
        levels = calibration.levels(values)
        score = float(blend(levels)) * factor
        if teaching:  # The channels stay as they are, so that it can be taught again.
            score *= teaching.factor(levels / calibration.alarm, seen.values)
        channels = dict(zip(calibration.names, (levels * factor).tolist(), strict=True))
        channel = int(np.where(values > 0, levels, 0).argmax())  # One with nothing has no place.
        maps: dict[str, Map] = {}
        regions: tuple[Region, ...] = ()
        if self._keeps_maps or score >= WORTH_KEEPING:
            strangeness = self._locate(entry, channel, score)
            regions = strongest_regions(strangeness)
            if self._keeps_maps:
                maps = {"strangeness": strangeness}
                maps |= {} if seen.error is None else {"error": seen.error}
        if len(regions) > 1:  # Half the runner's speed is not half as strange; it is a walker.
            shares = np.array([[region.score / score] for region in regions])
            own = calibration.levels(values * shares)[:, channel] * score / levels[channel]
            regions = tuple(replace(r, score=s) for r, s in zip(regions, own.tolist(), strict=True))
        return Reading(
            seen.index, seen.seconds, score, channels, seen.values, regions, maps, seen.expected,
            values, seen.sightings, photos=seen.photos,
        )  # fmt: skip

    def _locate(self, entry: Entry, channel: int, score: float) -> Map:
        """The rarest channel's map, scaled so that its peak is the frame's score."""
        nearest = min(
            (other for other in self._smoother.window if other.peaks[channel] > 0),
            key=lambda other: abs(other.observation.seconds - entry.observation.seconds),
            default=None,
        )
        if nearest is None:
            return np.zeros_like(self._scale.calibration.offsets[channel])
        return np.maximum(nearest.maps[channel], 0) * np.float32(score / nearest.peaks[channel])
