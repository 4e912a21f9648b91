"""Setting a model's scales and alarm level on the footage that was held back."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from oddframe import processes
from oddframe.arrays import Flags, runs
from oddframe.detection.budget import MOST_MOMENTS, Trial, seconds_to_support, supported_rate
from oddframe.detection.calibration import Calibration
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_back import HeldBack
from oddframe.detection.observer import Observation, grid_size
from oddframe.errors import FootageTooShort
from oddframe.footage.clock import DAY_S
from oddframe.footage.prefetch import prefetched
from oddframe.learning.base import moment
from oddframe.learning.stretches import LONG_S, Footage, Stretch, cut, sample, total_seconds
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
    held_back: HeldBack
    trial: Trial | None
    seconds: float  # that it rests on
    false_events_a_day: float
    dropped: list[dict[str, Any]]


def set_alarm(
    predictors: Predictors,
    footage: Footage,
    stretches: Sequence[Stretch],
    budget: float,
    earlier: Trained | None,
    progress: Progress,
) -> Alarm:
    """`earlier` is the model that is being extended."""
    channels, rate = predictors.preset.channels, footage.geometry.rate
    total_s = total_seconds(stretches)
    held_s = total_s + (earlier.summary["held_back_seconds"] if earlier else 0)
    long = held_s > min(MOST_FRAMES / rate, seconds_to_support(budget))
    long = long or bool(earlier and earlier.trial)
    kept = sample(stretches, MOST_FRAMES / 2 / rate, SAMPLE_S) if long else stretches
    progress.start("Setting the alarm level", total_seconds(kept) + (total_s if long else 0))
    held_back = hold_back(predictors, footage, kept, progress)
    new_frames = len(held_back.rows)
    if earlier:
        held_back = held_back.joined(earlier.held_back, 2 * MOST_FRAMES)
    if not long:
        calibration, left_out = calibrate(held_back, channels, rate)
        seconds = float((~left_out).sum() / rate)
        dropped = _dropped_frames(held_back, left_out[:new_frames], kept)
        # The alarm is the top of the scores, so as much footage again tops it about once.
        return Alarm(calibration, held_back, None, seconds, round(DAY_S / seconds, 2), dropped)

    scales = calibrate(held_back, channels, rate, out_of_s=held_s).calibration
    parts = [part for stretch in stretches for part in cut(stretch, LONG_S)]
    tried = list(_try_out(predictors, scales, footage, parts, progress))
    trials = [trial for _, trial in tried]
    if earlier:
        apart = 1 + max(part.occasion for part in parts)
        before = [earlier.trial] if earlier.trial else earlier.held_back.trials(scales, rate)
        trials += [replace(trial, occasions=trial.occasions + apart) for trial in before]
    trial = Trial.joined(trials, MOST_MOMENTS)
    one_offs = trial.one_offs(channels)
    owners = [part for part, own in tried for _ in own.starts]
    dropped = [
        moment(part, start, start + length, _WHY)
        for part, start, length, one_off in zip(
            owners, trial.starts.tolist(), trial.lengths.tolist(), one_offs, strict=False
        )
        if one_off
    ]
    seconds = trial.seconds
    calibration, _ = calibrate(held_back, channels, rate, trial=trial, budget=budget)
    return Alarm(calibration, held_back, trial, seconds, supported_rate(budget, seconds), dropped)


def hold_back(
    predictors: Predictors, footage: Footage, stretches: Sequence[Stretch], progress: Progress
) -> HeldBack:
    numbers = {stretch: number for number, stretch in enumerate(stretches)}

    def observations() -> Iterator[tuple[int, Observation]]:
        for stretch, observation in observe(predictors, footage, stretches):
            progress.advance(1 / footage.geometry.rate)
            yield numbers[stretch], observation

    names = [channel.name for channel in predictors.preset.channels]
    return HeldBack.gather(names, grid_size(footage.geometry), observations())


def observe(
    predictors: Predictors, footage: Footage, stretches: Sequence[Stretch]
) -> Iterator[tuple[Stretch, Observation]]:
    """Each frame's evidence, given only once lagging predictors have added theirs."""
    frames = prefetched(footage.frames(stretches), 16)
    for stretch, of_stretch in groupby(frames, key=lambda pair: pair[0]):
        observer = predictors.observer()
        waiting: deque[Observation] = deque()
        for _, frame in of_stretch:
            waiting.append(observer.push(frame))
            if len(waiting) > 3:
                yield stretch, waiting.popleft()
        yield from ((stretch, observation) for observation in waiting)


def _try_out(
    predictors: Predictors,
    scales: Calibration,
    footage: Footage,
    parts: Sequence[Stretch],
    progress: Progress,
) -> Iterator[tuple[Stretch, Trial]]:
    """Each part's trial, in the parts' order."""
    work = partial(_trial, predictors, scales, footage)
    tasks = list(enumerate(part.excerpt() for part in parts))
    workers, trials = Processes(min(processes.cores(), MOST_WORKERS)), {}
    problems: dict[int, dict[str, None]] = {}
    for number, trial, met in workers.run(work, tasks, progress.advance):
        trials[number], problems[number] = trial, met
    for number, part in enumerate(parts):
        footage.problems |= problems[number]
        if trial := trials[number]:
            yield part, trial


def _trial(
    predictors: Predictors,
    scales: Calibration,
    footage: Footage,
    task: tuple[int, Stretch],
    advance: Advance,
) -> Iterator[tuple[int, Trial | None, dict[str, None]]]:
    number, part = task
    trial = None
    with suppress(FootageTooShort):  # None of it could be read, and the problems say why.
        seen = hold_back(predictors, footage, [part], SILENT)
        (trial,) = seen.trials(scales, footage.geometry.rate)
        trial = replace(trial, occasions=trial.occasions + part.occasion)
    advance(part.seconds)
    yield number, trial, footage.problems


def _dropped_frames(
    held_back: HeldBack, left_out: Flags, stretches: Sequence[Stretch]
) -> list[dict[str, Any]]:
    moments = []
    for number, stretch in enumerate(stretches):
        inside = held_back.stretches[: len(left_out)] == number
        seconds = held_back.seconds[: len(left_out)][inside]
        moments += [
            moment(stretch, float(seconds[first]), float(seconds[last]), _WHY)
            for first, last in runs(left_out[inside])
        ]
    return moments
