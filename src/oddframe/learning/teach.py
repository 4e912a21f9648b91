"""Teaching a model from an operator's labels, if footage that the SVM has not seen shows a gain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddframe.arrays import Array, Flags, runs
from oddframe.detection.calibration import blend
from oddframe.detection.teaching import REACH, Teaching, features_of, looks_of
from oddframe.errors import TableError, UsageError
from oddframe.learning.svm import FOLDS, deal_folds, fit_svm
from oddframe.metrics.evaluate import merged
from oddframe.metrics.events import event_figures
from oddframe.metrics.frames import frame_figures
from oddframe.metrics.gain import sure_gain
from oddframe.metrics.roc import why_no_roc
from oddframe.metrics.truth import LabelledClip, Truths, labelled_clips
from oddframe.model.trained import Trained
from oddframe.progress import Progress
from oddframe.results.scan import Scan, ScannedClip

GUARD_S = 5.0  # between what is learned from and what is judged, within one clip
LEAST_GAIN = 0.5  # points of AUC
_MOST_ROWS = 750  # of each class, for the SVM
_MOST_LOOKS = 2000

# From clips' readings to their events, as a scan has them.
Assemble = Callable[[Sequence[ScannedClip]], Scan]


@dataclass(frozen=True)
class Lesson:
    """The figures are all of footage that was held out. `teaching` is None without a gain."""

    teaching: Teaching | None
    reason: str
    features: list[str]
    held_out: str
    before: dict[str, Any]
    after: dict[str, Any] | None

    def to_dict(self) -> dict[str, Any]:
        told = {name: value for name, value in vars(self).items() if name != "teaching"}
        return {"taught": self.teaching is not None, **told}


@dataclass(frozen=True)
class _Frames:
    """A row for each analysed frame of the labelled clips."""

    levels: Array
    values: dict[str, Array]
    flags: Flags
    seconds: Array
    clip_of: Array

    def only(self, rows: Flags) -> "_Frames":
        values = {name: column[rows] for name, column in self.values.items()}
        columns = (self.flags[rows], self.seconds[rows], self.clip_of[rows])
        return _Frames(self.levels[rows], values, *columns)


def teach(
    model: Trained, scan: Scan, truths: Truths, assemble: Assemble, progress: Progress
) -> Lesson:
    """`scan` is of this model, taught or not, at any sensitivity."""
    clips = labelled_clips(scan, truths)
    frames = _frames_of(model, clips, scan.settings["sensitivity"])
    features = list(frames.values or model.calibration.names)
    untaught = blend(frames.levels)

    def judged(factors: Array | float) -> list[LabelledClip]:
        scores = untaught * factors
        rescored = [
            _rescored(clip.clip, scores[frames.clip_of == n], scan.settings["sensitivity"])
            for n, clip in enumerate(clips)
        ]
        return labelled_clips(assemble(rescored), truths)

    # An earlier teaching is replaced, so the new one must also beat that.
    rivals = [judged(1.0)]
    if model.teaching:
        rivals.insert(0, judged(model.teaching.factors(frames.levels, frames.values)))
    before = _figures(rivals[0])
    fold_of, held_out = _folds(frames)
    progress.start("Trying the labels on footage that is held out", FOLDS + 1)
    factors = np.ones(len(untaught))
    for fold in np.unique(fold_of):
        held = fold_of == fold
        teaching = _fit(model, frames.only(~_near(frames, held)))
        if teaching is None:
            reason = "too little is labelled to hold any out; label events at several times"
            return Lesson(None, reason, features, held_out, before, None)
        judging = frames.only(held)
        factors[held] = teaching.factors(judging.levels, judging.values)
        progress.advance(1)
    after = judged(factors)
    verdicts = [_verdict(rival, after) for rival in rivals]
    gained, reason = min(verdicts, key=lambda verdict: verdict[0])
    teaching = _fit(model, frames) if gained else None
    return Lesson(teaching, reason, features, held_out, before, _figures(after))


def _frames_of(model: Trained, clips: Sequence[LabelledClip], sensitivity: float) -> _Frames:
    if not clips:
        raise UsageError("The labels cover none of the scan's clips; give those of its footage.")
    readings = [clip.clip.readings for clip in clips]
    marks = []
    for clip, own in zip(clips, readings, strict=True):
        flags = np.zeros(clip.clip.coverage.frames, bool)
        flags[clip.truth.frames.start : clip.truth.frames.stop] = clip.truth.flags
        marks.append(flags[own.frames])
    if reason := why_no_roc(np.concatenate(marks)):
        raise TableError(f"Teaching needs normal and abnormal frames, but {reason}; add labels.")
    levels = [np.column_stack([r.channels[n] for n in model.calibration.names]) for r in readings]
    return _Frames(
        np.concatenate(levels).astype(float) / sensitivity,
        {
            name: np.concatenate([r.values.get(name, np.full(len(r), np.nan)) for r in readings])
            for name in model.held_out.psnrs.dtype.names or ()
        },
        np.concatenate(marks),
        np.concatenate([own.seconds for own in readings]),
        np.repeat(np.arange(len(clips)), [len(own) for own in readings]),
    )


def _rescored(clip: ScannedClip, scores: Array, sensitivity: float) -> ScannedClip:
    channels = {name: column / sensitivity for name, column in clip.readings.channels.items()}
    return replace(clip, readings=replace(clip.readings, scores=scores, channels=channels))


def _folds(frames: _Frames) -> tuple[Array, str]:
    """Each row's fold, and how they were made."""
    fold_of = deal_folds(frames.flags, frames.clip_of, 0)
    mixed = all(not why_no_roc(frames.flags[fold_of != fold]) for fold in range(FOLDS))
    if frames.clip_of[-1] + 1 >= FOLDS and mixed:
        return fold_of, f"whole clips, in {FOLDS} folds"
    length = -(-len(fold_of) // (2 * FOLDS))
    cuts = np.arange(len(fold_of)) % length == 0
    for first, last in runs(frames.flags):  # Half an event would give the other half away.
        cuts[first + 1 : last + 1] = False
    blocks = np.cumsum(cuts | (np.diff(frames.clip_of, prepend=0) != 0))
    manner = f"{blocks[-1]} long blocks with {GUARD_S:g} s left out around each"
    return deal_folds(frames.flags, blocks, 0), f"{manner}, since too few clips have labels"


def _near(frames: _Frames, held: Flags) -> Flags:
    near = held.copy()
    for first, last in runs(held):
        for edge in first, last:
            close = np.abs(frames.seconds - frames.seconds[edge]) <= GUARD_S
            near |= close & (frames.clip_of == frames.clip_of[edge])
    return near


def _fit(model: Trained, frames: _Frames) -> Teaching | None:
    """None without both classes."""
    names = tuple(frames.values)
    features = features_of(names, frames.levels, frames.values)
    whole = np.isfinite(features.sum(axis=1))
    frames, features = frames.only(whole), features[whole]
    if why_no_roc(frames.flags):
        return None
    rows = _sample(frames)
    moments = frames.clip_of * 1e9 + frames.seconds // (2 * GUARD_S)
    svm = fit_svm(features[rows], frames.flags[rows], moments[rows])
    normal, abnormal = (_distinct(frames.levels[c]) for c in (~frames.flags, frames.flags))
    return Teaching(names, svm, normal, abnormal).guarded(model.calibration, model.held_out)


def _sample(frames: _Frames) -> Array:
    """Half of the normal rows are those that score highest, since false events are among them."""
    rng = np.random.default_rng(0)
    normal = np.flatnonzero(~frames.flags)
    ranked = normal[np.argsort(-blend(frames.levels[normal]), kind="stable")]
    top = max(_MOST_ROWS // 2, len(ranked) // 50)
    parts = [ranked[:top], ranked[top:], np.flatnonzero(frames.flags)]
    counts = [_MOST_ROWS // 2, _MOST_ROWS // 2, _MOST_ROWS]
    drawn = [rng.permutation(part)[:count] for part, count in zip(parts, counts, strict=True)]
    return np.sort(np.concatenate(drawn))


def _distinct(levels: Array) -> Array:
    """A bounded number of looks that stand for all, the rare ones too."""
    looks, step = looks_of(levels), REACH / 8
    while (
        len(kept := np.unique(np.round(looks / step), axis=0, return_index=True)[1]) > _MOST_LOOKS
    ):
        step *= 1.3
    return looks[kept]


def _figures(clips: Sequence[LabelledClip]) -> dict[str, Any]:
    ranking = frame_figures((clip.scores, clip.truth.flags) for clip in clips)
    return merged(ranking, event_figures(clips))


def _verdict(before: Sequence[LabelledClip], after: Sequence[LabelledClip]) -> tuple[bool, str]:
    """A surely better ranking or clearly fewer mistakes, and neither at the other's cost."""
    old, new = _figures(before), _figures(after)
    gain, found = new["auc"] - old["auc"], new["found_events"] - old["found_events"]
    spared = found + old["false_events"] - new["false_events"]
    mistakes = old["labelled_events"] - old["found_events"] + old["false_events"]
    if found < 0 or spared < 0:
        return False, "more events would be missed or false"
    if sure_gain(after, None) <= 0:
        return False, "the labelled events are not told from the rest better than by chance"
    if gain >= LEAST_GAIN and sure_gain(after, before) > 0:
        return True, "held-out frames are ranked better"
    if gain > -LEAST_GAIN and spared >= max(2, mistakes / 4):
        return True, "fewer held-out events are missed or false"
    return False, "there is no gain beyond what chance gives"
