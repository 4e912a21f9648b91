"""Setting a model's scales and alarm level on the footage that was held out."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from oddframe import processes
from oddframe.arrays import Flags, runs
from oddframe.detection.budget import MOST_BLOCKS, BlockMaxima, seconds_to_support, supported_rate
from oddframe.detection.calibration import Calibration
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_out import HeldOut
from oddframe.detection.observer import Observation, grid_size
from oddframe.errors import FootageTooShort
from oddframe.footage.clock import DAY_S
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
    new_frames = len(held_out.rows)
    if earlier:
        held_out = held_out.joined(earlier.held_out, 2 * MOST_FRAMES)
    if not long:
        calibration, left_out = calibrate(held_out, channels, rate)
        seconds = float((~left_out).sum() / rate)
        dropped = _dropped_frames(held_out, left_out[:new_frames], kept)
        # The alarm is the top of the scores, so as much footage again tops it about once.
        return Alarm(calibration, held_out, None, seconds, round(DAY_S / seconds, 2), dropped)

    scales = calibrate(held_out, channels, rate, out_of_s=held_s).calibration
    parts = [part for segment in segments for part in cut(segment, LONG_S)]
    tried = list(_try_out(predictors, scales, footage, parts, progress))
    all_maxima = [maxima for _, maxima in tried]
    if earlier:
        apart = 1 + max(part.occasion for part in parts)
        before = [earlier.maxima] if earlier.maxima else earlier.held_out.block_maxima(scales, rate)
        all_maxima += [replace(maxima, occasions=maxima.occasions + apart) for maxima in before]
    maxima = BlockMaxima.joined(all_maxima, MOST_BLOCKS)
    one_offs = maxima.one_offs(channels)
    owners = [part for part, own in tried for _ in own.starts]
    dropped = [
        moment(part, start, start + length, _WHY)
        for part, start, length, one_off in zip(
            owners, maxima.starts.tolist(), maxima.lengths.tolist(), one_offs, strict=False
        )
        if one_off
    ]
    seconds = maxima.seconds
    calibration, _ = calibrate(held_out, channels, rate, maxima=maxima, budget=budget)
    return Alarm(calibration, held_out, maxima, seconds, supported_rate(budget, seconds), dropped)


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


def _try_out(
    predictors: Predictors,
    scales: Calibration,
    footage: Footage,
    parts: Sequence[Segment],
    progress: Progress,
) -> Iterator[tuple[Segment, BlockMaxima]]:
    """Each part's block maxima, in the parts' order."""
    work = partial(_maxima, predictors, scales, footage)
    tasks = list(enumerate(part.excerpt() for part in parts))
    workers, all_maxima = Processes(min(processes.cores(), MOST_WORKERS)), {}
    problems: dict[int, dict[str, None]] = {}
    for number, maxima, met in workers.run(work, tasks, progress.advance):
        all_maxima[number], problems[number] = maxima, met
    for number, part in enumerate(parts):
        footage.problems |= problems[number]
        if maxima := all_maxima[number]:
            yield part, maxima


def _maxima(
    predictors: Predictors,
    scales: Calibration,
    footage: Footage,
    task: tuple[int, Segment],
    advance: Advance,
) -> Iterator[tuple[int, BlockMaxima | None, dict[str, None]]]:
    number, part = task
    maxima = None
    with suppress(FootageTooShort):  # None of it could be read, and the problems say why.
        seen = hold_out(predictors, footage, [part], SILENT)
        (maxima,) = seen.block_maxima(scales, footage.geometry.rate)
        maxima = replace(maxima, occasions=maxima.occasions + part.occasion)
    advance(part.seconds)
    yield number, maxima, footage.problems


def _dropped_frames(
    held_out: HeldOut, left_out: Flags, segments: Sequence[Segment]
) -> list[dict[str, Any]]:
    moments = []
    for number, segment in enumerate(segments):
        inside = held_out.segments[: len(left_out)] == number
        seconds = held_out.seconds[: len(left_out)][inside]
        moments += [
            moment(segment, float(seconds[first]), float(seconds[last]), _WHY)
            for first, last in runs(left_out[inside])
        ]
    return moments
