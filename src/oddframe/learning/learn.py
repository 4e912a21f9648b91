"""From normal footage to a model."""

import importlib
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from oddframe.detection.observer import Observation
from oddframe.detection.view import Steadier, View
from oddframe.devices import Device
from oddframe.errors import FootageTooShort, UsageError
from oddframe.extras import require
from oddframe.footage.clock import DAY_S
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.listing import natural_key
from oddframe.footage.prefetch import prefetched
from oddframe.footage.reader import Probe, Skimming
from oddframe.learning.alarm import observe, set_alarm
from oddframe.learning.base import Allowance, FitJob, MakeLearner
from oddframe.learning.device import torch_device
from oddframe.learning.outliers import Outliers, find_outliers
from oddframe.learning.segments import (
    LONG_S,
    SAMPLE_S,
    Footage,
    Segment,
    clock_spans,
    outside,
    sample,
    split,
    total_seconds,
)
from oddframe.learning.view import Ignored, learn_view, watched_area
from oddframe.model.preset import Preset
from oddframe.model.trained import Predictors, Trained
from oddframe.predictors.base import Fitted
from oddframe.predictors.runtime import check_device
from oddframe.progress import Progress

# The least that is learned from footage of days, for its routine to show, and the minutes of it
# times the budget that leave enough held out to support that budget.
DAYS_MINUTES, BUDGET_MINUTES = 200, 400

# By name, so that PyTorch loads only for a preset that has a network.
_LEARNERS = {
    "motion": "MotionLearner",
    "exemplars": "ExemplarLearner",
    "features": "FeatureLearner",
    "tracks": "TrackLearner",
    "stemgan": "StemGanLearner",
    "multichannel": "MultiChannelLearner",
}


@dataclass(frozen=True)
class Plan:
    preset: Preset
    seed: int = 0
    minutes: float | None = None
    steps: int | None = None
    sample_minutes: float | None = None
    ignored: Sequence[Ignored] = ()
    fps: float | None = None
    earlier: Trained | None = None  # whose networks to start from
    extend: bool = False  # `earlier` is of the same camera, and is added to
    learners: Mapping[str, MakeLearner] = field(default_factory=dict)  # for further kinds
    remove_outliers: bool = False
    budget: float = 2.0  # false events a day
    device: Device = "auto"
    checkpoints: Path | None = None  # a folder for unfinished training
    quick: bool | None = None  # as in Skimming

    def __post_init__(self) -> None:
        if not 0.01 <= self.budget <= 1000:
            raise UsageError(
                f"The budget is {self.budget:g}; give the false events a day to allow, such as 2."
            )
        if self.preset.has_network:  # What is missing is reported before any footage is read.
            require("research")
            torch_device(self.device)
        if not (self.preset.has_network and self.device == "cuda"):
            check_device(self.device)


def learn(
    whole: Sequence[Segment], probes: Sequence[Probe], plan: Plan, progress: Progress
) -> Trained:
    started = time.monotonic()
    source = commonest(probes)
    extended = plan.earlier if plan.extend else None
    geometry = extended.predictors.geometry if extended else plan.preset.geometry(source)
    watched = watched_area(geometry, plan.ignored)
    if extended:
        watched &= extended.predictors.view.watched
    footage = Footage(geometry, plan.fps, Skimming(watched, plan.quick))
    known = extended.summary["spans"] if extended else []
    if known:
        whole = _new_parts(whole, known, progress)
    cost = cost_of_a_second(source, geometry)
    minutes = plan.minutes or plan.preset.minutes
    # From the footage and the settings, never from the clock, so that a run can be repeated.
    sample_minutes = plan.sample_minutes or (
        round(0.3 * minutes / cost, 2) if minutes else math.inf
    )
    if not (plan.minutes or plan.sample_minutes) and total_seconds(whole) > 0.8 * DAY_S:
        sample_minutes = max(sample_minutes, DAYS_MINUTES, round(BUDGET_MINUTES / plan.budget, 2))
    to_learn, to_hold = divide(whole, sample_minutes, geometry)
    sampled = total_seconds(to_learn) + total_seconds(to_hold) < total_seconds(whole) - 1

    def allowance() -> Allowance:
        if plan.steps or not minutes:
            return Allowance(plan.steps)
        left = 60 * minutes - (time.monotonic() - started) - 2 * cost * total_seconds(to_hold) - 5
        # The preset's minutes are a ceiling for long footage, not a target for its network.
        seconds = left if plan.minutes else 0.4 * 60 * minutes
        return Allowance(None, max(seconds, 0.2 * 60 * minutes), fill=plan.minutes is not None)

    outliers = None
    if plan.remove_outliers:
        predictors, outliers = _fit_twice(footage, to_learn, to_hold, plan, allowance, progress)
        to_learn, to_hold = outliers.cut_from(to_learn), outliers.cut_from(to_hold)
    else:
        predictors = fit_predictors(footage, to_learn, plan, allowance, progress)
    alarm = set_alarm(predictors, footage, to_hold, plan.budget, extended, progress)

    dropped = [entry for fitted in predictors.fitted for entry in fitted.record.get("dropped", [])]
    dropped += alarm.dropped + (outliers.dropped if outliers else [])
    amounts = {
        "clips": len({clip for segment in whole for clip in segment.clips}),
        "seconds": round(total_seconds(whole), 1),
        "learned_seconds": round(total_seconds(to_learn), 1),
    }
    if extended:
        amounts = {name: value + extended.summary[name] for name, value in amounts.items()}
    summary = amounts | {
        "held_back_seconds": round(alarm.seconds, 1),
        "budget": plan.budget,
        "false_events_a_day": alarm.false_events_a_day,
        "source": {"width": source.width, "height": source.height, "fps": source.fps},
        "dropped": sorted(dropped, key=lambda entry: (entry["clip"], entry["start"])),
        "problems": list(footage.problems),
        "spans": clock_spans(whole, known),
        "sampled": sampled,
        "seed": plan.seed,
        "steps": max(fitted.record.get("steps", 0) for fitted in predictors.fitted),
        "sample_minutes": sample_minutes
        if (sampled or plan.minutes) and sample_minutes < math.inf
        else None,
        "learning_seconds": round(time.monotonic() - started, 1),
    }
    if outliers:
        summary["error_curve"] = outliers.curve
    return Trained(predictors, alarm.calibration, alarm.held_out, summary, maxima=alarm.maxima)


def _new_parts(
    whole: Sequence[Segment], known: Sequence[Sequence[float]], progress: Progress
) -> list[Segment]:
    """Seen twice, a one-off would recur, and what was learned would set the alarm too low."""
    new = [part for segment in whole for part in outside(segment, known)]
    if not new:
        raise FootageTooShort("The model has seen all of this footage; give newer recordings.")
    if (seen_s := total_seconds(whole) - total_seconds(new)) >= 30:
        progress.note(f"Left out {seen_s / 60:.0f} min of footage that the model has seen.")
    return new


def divide(
    whole: Sequence[Segment], sample_minutes: float, geometry: Geometry
) -> tuple[list[Segment], list[Segment]]:
    """What to learn from, and what to hold out."""
    to_learn, to_hold = split(whole, geometry.rate)
    # Of minutes, most are best spent on learning; of hours, on finding out what is rare.
    held_s = 60 * sample_minutes * min(0.5 + sample_minutes / 180, 1.6)
    return (
        sample(to_learn, 60 * sample_minutes, min(SAMPLE_S, max(8, 10 * sample_minutes))),
        sample(to_hold, held_s, min(LONG_S, max(SAMPLE_S / 2, held_s / 24))),
    )


def fit_predictors(
    footage: Footage,
    segments: Sequence[Segment],
    plan: Plan,
    allowance: Callable[[], Allowance],
    progress: Progress,
) -> Predictors:
    geometry, preset = footage.geometry, plan.preset
    progress.start("Looking over the footage", None)
    watched = watched_area(geometry, plan.ignored)
    if plan.earlier and plan.extend:
        before = plan.earlier.predictors.view
        view = before.extended(learn_view(footage, segments, watched & before.watched))
    else:
        view = learn_view(footage, segments, watched)

    def steadied(parts: Sequence[Segment]) -> Iterator[tuple[Segment, Frame]]:
        return _steadied(footage, view, preset.steady, parts)

    def read(segment: Segment) -> Iterator[Frame]:
        return (frame for _, frame in steadied([segment]))

    checkpoints = plan.checkpoints and plan.checkpoints / f"{plan.minutes} minutes"
    job = FitJob(geometry, plan.seed, progress, read, None, plan.extend, plan.device, checkpoints)
    job = replace(job, seconds=total_seconds(segments))
    learners = [
        (plan.learners.get(settings.kind) or _learner(settings.kind))(
            settings, replace(job, earlier=earlier)
        )
        for settings, earlier in zip(preset.predictors, _earlier_parts(plan), strict=True)
    ]
    progress.start("Learning the scene", total_seconds(segments))
    for segment, frame in prefetched(steadied(segments), 16):
        for learner in learners:
            learner.observe(segment, frame)
        progress.advance(1 / geometry.rate)
    fitted = []
    while learners:  # Each one's sample is freed before the next trains.
        fitted.append(learners.pop(0).fit(allowance()))
    device: Device = "auto" if plan.device == "cuda" else plan.device
    return Predictors(preset, geometry, view, tuple(fitted), device)


def _fit_twice(
    footage: Footage,
    to_learn: Sequence[Segment],
    to_hold: Sequence[Segment],
    plan: Plan,
    allowance: Callable[[], Allowance],
    progress: Progress,
) -> tuple[Predictors, Outliers]:
    """Once to find the outliers, and again without them if there are any."""
    if not plan.preset.has_network:
        raise UsageError(
            f"The preset {plan.preset.name} predicts no pictures, so it cannot find outliers; "
            "use one that has a network for that, such as classic."
        )

    def share() -> Allowance:
        whole = allowance()
        return replace(whole, seconds=whole.seconds and 0.4 * whole.seconds)

    predictors = fit_predictors(footage, to_learn, plan, share, progress)
    segments = sorted([*to_learn, *to_hold], key=lambda s: (natural_key(s.recording.name), s.start))
    progress.start("Looking for outliers", total_seconds(segments))

    def observations() -> Iterator[tuple[Segment, Observation]]:
        for pair in observe(predictors, footage, segments):
            progress.advance(1 / footage.geometry.rate)
            yield pair

    outliers = find_outliers(observations())
    if any(segment in outliers.spans for segment in to_learn):
        # As many steps as the first time, so that one number of steps repeats both.
        again = Allowance(max(fitted.record.get("steps", 0) for fitted in predictors.fitted))
        clean = outliers.cut_from(to_learn)
        predictors = fit_predictors(footage, clean, plan, lambda: again, progress)
    return predictors, outliers


def _steadied(
    footage: Footage, view: View, steady: bool, segments: Sequence[Segment]
) -> Iterator[tuple[Segment, Frame]]:
    for segment, pairs in groupby(footage.frames(segments), key=lambda pair: pair[0]):
        steadier = Steadier(footage.geometry, view, steady)
        for _, frame in pairs:
            if steadied := steadier.push(frame):
                yield segment, steadied


def _learner(kind: str) -> MakeLearner:
    return getattr(importlib.import_module(f"oddframe.learning.{kind}"), _LEARNERS[kind])


def _earlier_parts(plan: Plan) -> list[Fitted | None]:
    if plan.earlier is None:
        return [None] * len(plan.preset.predictors)
    earlier = plan.earlier.predictors
    if plan.extend:
        return list(earlier.fitted)
    pairs = zip(earlier.preset.predictors, earlier.fitted, strict=True)
    networks = {settings.kind: fitted for settings, fitted in pairs if fitted.networks}
    parts = [networks.get(settings.kind) for settings in plan.preset.predictors]
    if not any(parts):
        raise UsageError(
            "The model to start from has no network that this preset uses; "
            "use the preset that it was learned with."
        )
    return parts


def commonest(probes: Sequence[Probe]) -> Probe:
    """The usual picture size, at the usual rate."""
    size = Counter((found.width, found.height) for found in probes).most_common(1)[0][0]
    typical = next(found for found in probes if (found.width, found.height) == size)
    return replace(typical, fps=sorted(found.fps for found in probes)[len(probes) // 2])


def cost_of_a_second(source: Probe, geometry: Geometry) -> float:
    """Seconds that two ordinary cores take to decode and learn from a second of footage."""
    decoding = source.fps * source.width * source.height * 2.5e-9
    return decoding + geometry.rate * (5e-4 + geometry.width * geometry.height * 9e-8)
