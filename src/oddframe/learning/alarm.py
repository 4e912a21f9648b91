"""Setting a model's scales and alarm level on the footage that was held out."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, groupby
from operator import itemgetter
from typing import Any

from oddframe import processes
from oddframe.detection.budget import BLOCK_S, BlockMaxima, seconds_to_support, supported_rate
from oddframe.detection.calibration import Calibration
from oddframe.detection.ensemble import grid_size
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_out import HeldOut
from oddframe.detection.observer import Observation
from oddframe.errors import FootageTooShort
from oddframe.footage.prefetch import prefetched
from oddframe.learning.base import moment
from oddframe.learning.segments import LONG_S, Footage, Segment, cut, sample, total_seconds
from oddframe.model.trained import Predictors, Trained
from oddframe.progress import SILENT, Progress
from oddframe.workers import Advance, Processes

MOST_FRAMES = 30_000  # that are kept place by place; beyond it, a sample of half as many is
SAMPLE_S = 120
MOST_WORKERS = 4
_WHY = "scored far above the rest"


@dataclass(frozen=True)
class Alarm:
    calibration: Calibration
    held_out: HeldOut
    maxima: BlockMaxima | None
    seconds: float  # that it rests on
    false_events_a_day: float
    dropped: list[dict[str, Any]]


def set_alarm(
    predictors: Predictors,
    footage: Footage,
    segments: Sequence[Segment],
    budget: float,
    earlier: Trained | None,
    progress: Progress,
) -> Alarm:
    """`earlier` is the model that is being extended."""
    channels, rate = predictors.preset.channels, footage.geometry.rate
    total_s = total_seconds(segments)
    held_s = total_s + (earlier.summary["held_back_seconds"] if earlier else 0)
    long = held_s > min(MOST_FRAMES / rate, seconds_to_support(budget))
    long = long or bool(earlier and earlier.maxima)
    kept = sample(segments, MOST_FRAMES / 2 / rate, SAMPLE_S) if long else segments
    progress.start("Setting the alarm level", total_seconds(kept) + (total_s if long else 0))
    held_out = hold_out(predictors, footage, kept, progress)
    last_new = held_out.segments.max()
    if earlier:
        held_out = held_out.joined(earlier.held_out, 2 * MOST_FRAMES)
    if long:
        owners, maxima = _maxima_of_all(predictors, footage, segments, earlier, progress)
    else:
        maxima = held_out.block_maxima(rate)
        owners = [kept[number] for number in maxima.occasions[maxima.occasions <= last_new]]
    spans = zip(owners, maxima.starts.tolist(), maxima.lengths.tolist(), strict=False)
    dropped = [
        moment(owner, start, start + length, _WHY)
        for owner, start, length in compress(spans, maxima.one_offs(channels))
    ]
    calibration = calibrate(held_out, channels, rate, budget, maxima)
    supported = round(supported_rate(budget, maxima.seconds), 2)
    return Alarm(
        calibration, held_out, maxima if long else None, maxima.seconds, supported, dropped
    )


def hold_out(
    predictors: Predictors, footage: Footage, segments: Sequence[Segment], progress: Progress
) -> HeldOut:
    numbers = {segment: number for number, segment in enumerate(segments)}

    def observations() -> Iterator[tuple[int, Observation]]:
        for segment, observation in observe(predictors, footage, segments):
            progress.advance(1 / footage.geometry.rate)
            yield numbers[segment], observation

    names = [channel.name for channel in predictors.preset.channels]
    return HeldOut.gather(names, grid_size(footage.geometry), observations())


def observe(
    predictors: Predictors, footage: Footage, segments: Sequence[Segment]
) -> Iterator[tuple[Segment, Observation]]:
    """Each frame's evidence, given only once lagging predictors have added theirs."""
    frames = prefetched(footage.frames(segments), 16)
    for segment, of_segment in groupby(frames, key=lambda pair: pair[0]):
        observer = predictors.observer()
        waiting: deque[Observation] = deque()
        for _, frame in of_segment:
            waiting.append(observer.push(frame))
            if len(waiting) > 3:
                yield segment, waiting.popleft()
        yield from ((segment, observation) for observation in waiting)


def _maxima_of_all(
    predictors: Predictors,
    footage: Footage,
    segments: Sequence[Segment],
    earlier: Trained | None,
    progress: Progress,
) -> tuple[list[Segment], BlockMaxima]:
    """With the segment of each new block. The blocks of `earlier` come after those."""
    parts = [part for segment in segments for part in cut(segment, LONG_S)]
    tasks = list(enumerate(part.excerpt() for part in parts))
    workers = Processes(min(processes.cores(), MOST_WORKERS))
    done = workers.run(partial(_maxima, predictors, footage), tasks, progress.advance)
    owners, all_maxima = [], []
    for number, maxima, problems in sorted(done, key=itemgetter(0)):
        footage.problems |= problems
        if maxima:
            owners += [parts[number]] * len(maxima.starts)
            all_maxima.append(maxima)
    if earlier:
        before = earlier.maxima or earlier.held_out.block_maxima(footage.geometry.rate, BLOCK_S)
        apart = 1 + max(part.occasion for part in parts)
        all_maxima.append(replace(before, occasions=before.occasions + apart))
    return owners, BlockMaxima.joined(all_maxima)


def _maxima(
    predictors: Predictors,
    footage: Footage,
    task: tuple[int, Segment],
    advance: Advance,
) -> Iterator[tuple[int, BlockMaxima | None, dict[str, None]]]:
    number, part = task
    maxima = None
    with suppress(FootageTooShort):  # None of it could be read, and the problems say why.
        seen = hold_out(predictors, footage, [part], SILENT)
        maxima = seen.block_maxima(footage.geometry.rate, BLOCK_S)
        maxima = replace(maxima, occasions=maxima.occasions + part.occasion)
    advance(part.seconds)
    yield number, maxima, footage.problems
