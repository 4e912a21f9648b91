"""Learning a camera from its sample. This is the part that runs in a process of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from oddframe import api
from oddframe.arrays import Flags
from oddframe.errors import OddframeError
from oddframe.footage.frame import Geometry
from oddframe.learning.view import watched_area
from oddframe.live.store.records import Area
from oddframe.live.upkeep import choosing
from oddframe.live.upkeep.checks import Comparison, reader_of, watch
from oddframe.live.upkeep.episodes import Episode
from oddframe.live.upkeep.experience import Experience
from oddframe.live.upkeep.levelling import Candidate, quietest_first
from oddframe.live.upkeep.marking import marked_model
from oddframe.live.upkeep.sample import StoredSegment
from oddframe.model.folder import read_model
from oddframe.model.marks import MarkedEvent
from oddframe.model.preset import Preset
from oddframe.model.trained import Trained
from oddframe.progress import SILENT, Progress
from oddframe.report.wording import duration

_GLIMPSE_S = 4.5  # long enough for a notice


@dataclass(frozen=True)
class RefitJob:
    out: Path  # an empty folder, which gets `model`
    pieces: tuple[StoredSegment, ...]  # oldest first
    preset: Preset
    geometry: Geometry
    zone: str
    minutes: float | None
    budget: float | None  # of false events a day
    now: float
    present: Path | None  # the folder of the version in use
    present_learned_from: tuple[tuple[float, float], ...]
    knows_the_day: bool  # The present model has had the chance to see every hour.
    given: Path | None  # the operator's model, for the areas that it ignores
    ignored: tuple[Area, ...]
    marked: tuple[Episode, ...]  # on the page
    marks: tuple[MarkedEvent, ...]  # there or anywhere else
    sensitivity: float
    troubled: tuple[tuple[float, float], ...]  # when the camera had a notice
    recalled_since: float  # Earlier experience is not used.


@dataclass(frozen=True)
class Outcome:
    accepted: bool
    note: str  # if not accepted, the reason as a clause
    learned_from: tuple[tuple[float, float], ...] = ()
    new_view: bool = False
    provisional: bool = False  # Its alarm level is to be set again soon.


def refit(job: RefitJob, progress: Progress = SILENT) -> Outcome:
    try:
        return _refit(job, progress)
    except (OddframeError, OSError) as error:
        return Outcome(accepted=False, note=f"learning failed ({str(error).rstrip('.')})")


def _refit(job: RefitJob, progress: Progress) -> Outcome:
    pieces = choosing.apart_from_unusual(job.pieces, job.marked)
    if job.present is None:
        api.Model(_learn(job, pieces, progress)).save(job.out / "model")
        return Outcome(accepted=True, note="Learned from the camera.", learned_from=_spans(pieces))

    present, notes = read_model(job.present / "model"), []
    trouble = _trouble(job, present, pieces, progress)
    lately = choosing.unbroken_trouble(pieces, trouble)
    if new_view := choosing.is_new_view(lately, trouble):
        pieces = lately
        notes.append(
            "The camera has shown another view for days, and that is now taken as normal; "
            "check where it points, and its ignored areas."
        )
    elif odd := choosing.irregular(pieces, trouble):
        if len(lately) > 1 and lately[-1] in odd:
            return Outcome(accepted=False, note="the camera does not show its usual view")
        pieces = [piece for piece in pieces if piece not in odd]
        notes.append(f"Segments left out for trouble with the camera: {len(odd)}.")
    if len(pieces) < 2:
        return Outcome(accepted=False, note="too little of the sample is normal footage")
    to_learn, to_check = choosing.divide(pieces)
    learned = _learn(job, to_learn, progress, present)
    progress.start("Going through the marks", None)
    old = marked_model(present, job.present, job.marks, job.ignored)
    objections = []
    # A first night, or another view, was news to the present model and is not to the new one.
    comparable = job.knows_the_day and not new_view
    candidates = _candidates(job, learned, present) if comparable else [Candidate(learned, False)]
    for candidate in candidates:
        new = _as_it_will_run(job, candidate.model.taught_as(present))
        comparison = Comparison(old, new, to_check, job.sensitivity)
        if not (objection := comparison.objection(job.marked, job.now, progress)):
            break
        objections.append(objection)
    else:
        return Outcome(accepted=False, note=objections[-1])
    notes += [f"A higher alarm was not used, because {why}." for why in objections[-1:]]
    return Outcome(
        accepted=True,
        note=" ".join([*notes, _promise(new), comparison.account]),
        learned_from=_spans(to_learn),
        new_view=new_view,
        provisional=candidate.provisional,
    )


def _candidates(job: RefitJob, learned: Trained, present: Trained) -> Iterator[Candidate]:
    assert job.present
    watched = Experience(job.present / "experience", present).maxima(job.recalled_since, job.now)
    # What is marked normal stays in, or each false event that is marked would lower the alarm.
    unusual = [episode.with_margins for episode in job.marked if episode.mark == "unusual"]
    return quietest_first(learned, present, watched, [*unusual, *job.troubled])


def _as_it_will_run(job: RefitJob, candidate: Trained) -> Trained:
    api.Model(candidate).save(job.out / "model")
    return marked_model(read_model(job.out / "model"), job.out, job.marks, job.ignored)


def _promise(model: Trained) -> str:
    rate, seconds = model.summary["false_events_a_day"], model.summary["held_back_seconds"]
    allowed = f"{rate:.0f}" if rate >= 10 else f"{rate:.2g}"
    return f"False events a day that it allows: {allowed}, judging by {duration(seconds)}."


def _trouble(
    job: RefitJob, present: Trained, pieces: list[StoredSegment], progress: Progress
) -> dict[StoredSegment, set[str]]:
    """What the model in use has to say of the camera, in the segments that are new to it."""
    known = {round(start) for start, _ in job.present_learned_from}
    new = [piece for piece in pieces if job.knows_the_day and round(piece.start) not in known]
    progress.start("Looking over the sample", len(new))
    trouble = {}
    for piece in new:
        trouble[piece] = watch(present, reader_of(piece, present, _GLIMPSE_S)).trouble
        progress.advance(1)
    return trouble


def _learn(
    job: RefitJob, pieces: list[StoredSegment], progress: Progress, present: Trained | None = None
) -> Trained:
    """From nothing each time, so that what has left the sample has left the model."""
    watched, mask = wanted_area(job.geometry, job.given, job.ignored), job.out / "ignored.png"
    cv2.imencode(".png", 255 * (~watched).astype(np.uint8))[1].tofile(mask)
    # At low priority the clock says little about how much training has been done.
    steps = max(getattr(getattr(p, "training", 0), "steps", 0) for p in job.preset.predictors)
    size = job.geometry.width, job.geometry.height
    # A pretrained network is no part of what was learned, and may not be had again here.
    pretrained = present and any(f.networks and not f.weights for f in present.predictors.fitted)
    trained = api.learn(
        [piece.path for piece in pieces],
        preset=job.preset.model_copy(update={"size": size}),
        start_from=api.Model(present) if present and pretrained else None,
        minutes=job.minutes,
        steps=None if job.minutes else steps or None,
        ignore=[] if watched.all() else [mask],
        budget=job.budget,
        timezone=job.zone,
        progress=progress,
    ).trained
    mask.unlink()
    # The camera's frames go on being chosen at one rate, whatever the files' turned out to be.
    geometry = replace(trained.predictors.geometry, rate=job.geometry.rate)
    return replace(trained, predictors=replace(trained.predictors, geometry=geometry))


def wanted_area(geometry: Geometry, given: Path | None, ignored: tuple[Area, ...]) -> Flags:
    watched = watched_area(geometry, ignored)
    return watched & read_model(given).predictors.view.watched if given else watched


def _spans(pieces: list[StoredSegment]) -> tuple[tuple[float, float], ...]:
    return tuple((piece.start, piece.end) for piece in pieces)
