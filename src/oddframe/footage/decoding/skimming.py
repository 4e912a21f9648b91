"""`--quick`: telling still spans from key frames and packet sizes, and not decoding them."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from statistics import median

import av
import cv2
import numpy as np

from oddframe.arrays import Flags, Picture
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.decoder import DAMAGED
from oddframe.footage.decoding.inspection import decoded_alone
from oddframe.footage.decoding.scaling import DECODER_LIMIT, Scaler
from oddframe.footage.decoding.source import Shown, Spans
from oddframe.footage.decoding.timeline import REORDER_DEPTH, Tick
from oddframe.footage.decoding.video import VideoFile
from oddframe.footage.frame import Geometry

SETTLING_S = 1.0  # of each still span is decoded, for motion to die away and a picture to hold

_LEAST_APART_S = 0.9  # Of key frames closer than this, only one is looked at.
_CHANGED = 8  # grey levels, over 3 x 3 pixels
_CLOCK_SHARE = 0.003  # of the picture may change near its top and bottom, where clocks are burnt in
# Of so many packets the smaller ones count, since rate control pours spare bits into a few.
_RUN = 8
# Times the usual size. Key frames that are close together leave little unseen, so it takes more.
_BUSY, _BUSY_IF_BRIEF, _BRIEF_S = 2.0, 5.0, 2.5


@dataclass
class _Interval:
    """From one key frame to the next."""

    start: float
    end: float = 0.0
    sizes: list[int] = field(default_factory=list)  # of the packets between them
    sound: bool = True

    @property
    def efforts(self) -> list[float]:
        runs = np.array_split(self.sizes or [0], max(1, len(self.sizes) // _RUN))
        return [float(np.quantile(run, 0.25)) for run in runs]


class Skimmed:
    """A video in which a still span gives the picture before it again."""

    def __init__(self, video: VideoFile, watched: Flags) -> None:
        self._video, self._watched = video, watched
        self.probe, self.notes = video.probe, video.notes

    def recorded(self) -> list[tuple[float, float]]:
        return self._video.recorded()

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float
    ) -> Generator[Shown, None, None]:
        alike, taken = self._skim(spans, geometry, offset_s)
        still = Spans(_still(alike, spans))
        coverage.undecoded += still
        waiting = deque(sorted(tick for tick in taken if still.start_of(tick.seconds) is not None))
        held: Shown | None = None
        # What follows a still span is decoded, so no frame of one is left waiting.
        for shown in self._video.read(spans.without(still), geometry, coverage, offset_s):
            while waiting and waiting[0].number < shown.tick.number:
                tick = waiting.popleft()
                yield held._replace(tick=tick) if held else Shown(tick, fault=DAMAGED)
            held = held if shown.picture is None else shown
            yield shown

    def _skim(
        self, spans: Spans, geometry: Geometry, offset_s: float
    ) -> tuple[list[_Interval], list[Tick]]:
        """The intervals whose key frames are alike, and the frames that are taken."""
        alike: list[_Interval] = []
        taken: list[Tick] = []
        interval: _Interval | None = None
        # Slow change adds up against the first key frame of a span, and so ends it.
        first: Picture | None = None
        scaler, beyond = Scaler(geometry, self._video.orientation), 0
        with self._video.coded(geometry.rate, offset_s) as (context, frames):
            context.options = dict(DECODER_LIMIT)
            for coded in frames:
                tick = coded.tick
                beyond = beyond + 1 if tick.seconds >= spans.end else 0
                if beyond > REORDER_DEPTH:
                    break
                if spans.start_of(tick.seconds) is None:
                    continue
                if tick.taken:
                    taken.append(tick)
                if interval:
                    interval.sound &= not (coded.damaged or coded.after_loss or tick.jump)
                    interval.sizes += [] if coded.key else [coded.packet.size]
                if coded.key and (not interval or tick.seconds - interval.start >= _LEAST_APART_S):
                    key = _grey(decoded_alone(context, [coded]), scaler)
                    if interval and interval.sound and self._alike(first, key):
                        interval.end = tick.seconds
                        alike.append(interval)
                    else:
                        first = key
                    interval = _Interval(tick.seconds)
        return alike, taken

    def _alike(self, first: Picture | None, second: Picture | None) -> bool:
        if first is None or second is None:
            return False
        changed = (cv2.blur(cv2.absdiff(first, second), (3, 3)) > _CHANGED) & self._watched
        edge = max(1, len(changed) // 10)
        return not changed[edge:-edge].any() and changed.mean() <= _CLOCK_SHARE


def _grey(frames: list[av.VideoFrame], scaler: Scaler) -> Picture | None:
    return cv2.cvtColor(scaler.picture(frames[0]), cv2.COLOR_RGB2GRAY) if frames else None


def _still(alike: list[_Interval], spans: Spans) -> Iterator[tuple[float, float]]:
    """Whatever came and went between two key frames still took bytes to describe."""
    usual = median([effort for interval in alike for effort in interval.efforts] or [0.0])
    runs: list[tuple[float, float]] = []
    for interval in alike:
        unbroken = spans.start_of(interval.start) == spans.start_of(interval.end)
        busy = _BUSY if interval.end - interval.start > _BRIEF_S else _BUSY_IF_BRIEF
        if unbroken and max(interval.efforts) <= busy * usual:
            joins = runs and runs[-1][1] == interval.start
            runs.append((runs.pop()[0] if joins else interval.start, interval.end))
    return ((start + SETTLING_S, end) for start, end in runs)
