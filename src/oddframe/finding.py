"""`find`: the strangest moments of footage for which there is no model.

The footage is cut into folds, and each is judged by predictors that learned from the others, so
nobody can teach them that what he does is normal while he does it.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from oddframe.arrays import joined_runs
from oddframe.detection.ensemble import Ensemble, grid_size
from oddframe.detection.findings import Event
from oddframe.detection.fitting import calibrate_by_percentile
from oddframe.detection.held_out import HeldOut
from oddframe.detection.observer import Observation, Observer
from oddframe.detection.readings import Readings, end_to_end
from oddframe.errors import FootageTooShort
from oddframe.events.builder import EventBuilder
from oddframe.events.reasons import Facts, worded
from oddframe.events.summary import Summary
from oddframe.events.window import Window
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Skimming
from oddframe.footage.recorders.recordings import Recording
from oddframe.learning import learn
from oddframe.learning.alarm import observe
from oddframe.learning.base import Allowance
from oddframe.learning.segments import (
    SAMPLE_S,
    Footage,
    blocks,
    sample,
    survey,
    total_seconds,
)
from oddframe.learning.view import watched_area
from oddframe.model.preset import read_preset
from oddframe.model.trained import Predictors, Trained
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning.findings import Joined, recordings_of

FOLDS = 5
BLOCKS_IN_A_FOLD = 6
LEAST_SECONDS = 5
LEARNING_S = 120  # of two cores, for all folds together, or as long as reading the footage once
WARM_UP_S = 15
# The footage holds its anomalies, so its very top says nothing about what is normal.
RARE_PERCENTILE = 90


@dataclass(frozen=True)
class Judges(Trained):
    """A model for each recording. They differ only in which fold's predictors judge which part."""

    # For each fold: where it starts in each recording, by name, and what judges it.
    folds: Sequence[tuple[dict[str, float], Predictors]] = ()

    def for_recording(self, recording: Recording) -> Trained:
        turns = tuple(
            (starts[recording.name], predictors)
            for starts, predictors in self.folds
            if recording.name in starts
        )
        first = self.predictors
        relay = _Relay(
            first.preset, first.geometry, first.view, first.fitted, turns=turns or ((0, first),)
        )
        return Trained(relay, self.calibration, self.held_out)


@dataclass(frozen=True)
class _Relay(Predictors):
    turns: tuple[tuple[float, Predictors], ...] = ()

    def observer(self, ensemble: Ensemble | None = None) -> Observer:
        return _RelayObserver(self.turns)


class _RelayObserver(Observer):
    """Hands over at each fold's start, to an observer that has been watching for a while."""

    def __init__(self, turns: Sequence[tuple[float, Predictors]]) -> None:
        self._turns = [(start, predictors.observer()) for start, predictors in turns]

    def push(self, frame: Frame) -> Observation:
        while len(self._turns) > 1 and frame.seconds >= self._turns[1][0]:
            del self._turns[0]
        for start, observer in self._turns[1:]:
            if frame.seconds >= start - WARM_UP_S:
                observer.push(frame)
        return self._turns[0][1].push(frame)


def appoint_judges(clips: Sequence[Clip], fps: float | None, progress: Progress) -> Judges:
    whole, probes, _ = survey(clips, fps, exact=True)
    total = total_seconds(whole)
    if total < LEAST_SECONDS:
        raise FootageTooShort(
            f"The footage is {total:.1f} s long, too little to compare with itself; "
            f"give at least {LEAST_SECONDS} s."
        )
    plan = learn.Plan(read_preset("find"), fps=fps)
    source = learn.commonest(probes)
    geometry = plan.preset.geometry(source)
    footage = Footage(geometry, fps, Skimming(watched_area(geometry, ())))
    affordable_s = max(LEARNING_S / learn.cost_of_a_second(source, footage.geometry), total) / FOLDS
    parts = blocks(whole, max(total / FOLDS / BLOCKS_IN_A_FOLD, min(total / FOLDS, SAMPLE_S)))
    ends = np.cumsum([part.seconds for part in parts])
    fold_of = ((ends - [part.seconds / 2 for part in parts]) / total * FOLDS).astype(int)
    progress.start("Learning each part from the others", len(set(fold_of.tolist())))
    folds, seen = [], []
    for fold in dict.fromkeys(fold_of.tolist()):
        inside = fold_of == fold
        own = [part for part, mine in zip(parts, inside, strict=True) if mine]
        # Whoever crosses the fold's edge is in its neighbours too.
        near = inside if inside.sum() < 3 else np.convolve(inside, [1, 1, 1], "same") > 0
        others = [part for part, close in zip(parts, near, strict=True) if not close]
        segments = sample(others, affordable_s, SAMPLE_S)
        predictors = learn.fit_predictors(footage, segments, plan, Allowance, SILENT)
        folds.append(({part.recording.name: part.start for part in own[::-1]}, predictors))
        seen.append((predictors, sample(own, affordable_s / 4, 2 * SAMPLE_S)))
        progress.advance(1)
    numbers = {part: n for n, part in enumerate(part for _, parts in seen for part in parts)}
    held_out = HeldOut.gather(
        [channel.name for channel in plan.preset.channels],
        grid_size(footage.geometry),
        (
            (numbers[segment], observation)
            for predictors, segments in seen
            for segment, observation in observe(predictors, footage, segments)
        ),
    )
    channels, rate = plan.preset.channels, footage.geometry.rate
    calibration = calibrate_by_percentile(held_out, channels, rate, RARE_PERCENTILE)
    return Judges(folds[0][1], calibration, held_out, folds=folds)


def top_moments(scan: Scan, model: Trained, count: int) -> list[Event]:
    """The highest peaks, worst first, each with the frames around it that are nearly as high."""
    total = sum(clip.coverage.seconds for clip in scan.clips)
    apart_s = min(max(total / count / 10, 1), 30)
    moments = [
        moment
        for joined in recordings_of(scan.clips)
        for moment in islice(filter(scan.asked_for, _moments(joined, model, apart_s)), count)
    ]
    moments.sort(key=lambda moment: -moment.peak)
    return [replace(moment, number=rank) for rank, moment in enumerate(moments[:count], 1)]


def _named_after(events: Sequence[Event], moment: Event) -> Event:
    for event in events:
        if event.first_frame <= moment.peak_frame <= event.last_frame:
            same = event.cause == moment.reason
            reason = event.reason if same else worded(moment.reason, Facts(event.kind, False))
            cause = "" if reason == moment.reason else moment.reason
            return replace(moment, kind=event.kind, label=event.label, reason=reason, cause=cause)
    return moment


def _moments(joined: Joined, model: Trained, apart_s: float) -> Iterator[Event]:
    """Of one recording, worst first."""
    rules = model.event_rules((joined.coverage.width, joined.coverage.height))
    settled: list[Readings] = []
    found = EventBuilder(rules, settled=settled.append).run(joined.pieces(), joined.coverage)
    named = [event for event in found.events if event.kind]
    window = Window(end_to_end(settled), ending=joined.coverage)
    scores, seconds = window.readings.scores.copy(), window.readings.seconds
    while (level := 0.5 * float(scores.max())) > 0:
        rows = next(
            (first, last)
            for first, last in joined_runs(seconds, scores > level, apart_s)
            if scores[first : last + 1].max() == scores.max()
        )
        summary = Summary.before(joined.name, window, rows[0])
        moment = summary.through(rows[1], window, rules.channels, rules.size, level).event
        yield joined.event(_named_after(named, moment))
        start, end = seconds[list(rows)]
        scores[(seconds > start - apart_s) & (seconds < end + apart_s)] = -math.inf
