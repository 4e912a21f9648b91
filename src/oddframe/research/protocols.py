"""The ways in which a scan's readings become a figure. Only `live` is a claim about the product.

Each takes labelled clips, from one scan or pooled from several, and gives one row for a table.
A row's `curve` is its ROC curve.
"""

import statistics
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.errors import UsageError
from oddframe.learning.svm import FOLDS, deal_folds, fit_svm
from oddframe.metrics.evaluate import merged
from oddframe.metrics.events import event_figures
from oddframe.metrics.frames import curve_of, frame_figures, min_max
from oddframe.metrics.roc import why_no_roc
from oddframe.metrics.truth import LabelledClip
from oddframe.research.intervals import auc_interval

Row: TypeAlias = dict[str, Any]
Measure: TypeAlias = Literal["psnr", "mse"]

STREAMS = {
    1: ("psnr.cgan1.flow_x", "psnr.cgan1.flow_y"),
    2: ("psnr.cgan2.grey", "psnr.cgan2.flow_x", "psnr.cgan2.flow_y"),
    3: ("psnr.cgan3.red", "psnr.cgan3.green", "psnr.cgan3.blue"),
    4: ("psnr.cgan4.grey",),
}

DISCRIMINATOR_WEIGHT = 0.3
LABEL_SHARE = 0.8
SPLITS = range(5)

_STEMGAN_INPUTS = 4
_SVM_FIGURES = ("auc", "eer", "score_gap")


def live(clips: Sequence[LabelledClip]) -> Row:
    """The scores and events exactly as the scan has them."""
    scored = [(clip.scores, clip.truth.flags) for clip in clips]
    figures = merged(frame_figures(scored), event_figures(clips)) | auc_interval(scored)
    return {"protocol": "live", "uses_labels": False, **figures, "curve": curve_of(scored)}


def stemgan_paper(clips: Sequence[LabelledClip], weight: float = DISCRIMINATOR_WEIGHT) -> Row:
    """PSNR rescaled within each clip, plus `weight` times the discriminator's verdict."""
    _require(clips, ["psnr", "discriminator"] if weight else ["psnr"])
    mixed, plain = [], []
    for clip in clips:
        psnr = _column(clip, "psnr")[clip.rows]
        verdict = _column(clip, "discriminator")[clip.rows] if weight else np.zeros(len(psnr))
        kept = np.isfinite(psnr) & np.isfinite(verdict)
        kept &= clip.rows >= clip.rows[0] + _STEMGAN_INPUTS
        normality, flags = min_max(psnr[kept]), clip.truth.flags[kept]
        mixed.append((-(normality + weight * verdict[kept]), flags))
        plain.append((-normality, flags))
    figures = frame_figures(mixed)
    return {
        "protocol": "paper",
        "uses_labels": False,
        **merged(figures),
        **auc_interval(mixed),
        "frames_left_out": sum(len(clip.rows) for clip in clips) - figures.frames,
        "discriminator_weight": weight,
        "auc_without_discriminator": frame_figures(plain).auc,
        "curve": curve_of(mixed),
    }


def multichannel_paper(
    clips: Sequence[LabelledClip],
    share: float = LABEL_SHARE,
    streams: Collection[int] = tuple(STREAMS),
    measure: Measure = "psnr",
    seeds: Sequence[int] = SPLITS,
) -> Row:
    """An SVM learns from a random `share` of the test frames and is judged on the rest."""
    if not 0.1 <= share <= 0.8:
        raise UsageError(f"The share of labels is {share:g}; give one from 0.1 to 0.8.")
    table = descriptors(clips, streams, measure)
    flags = table.flags
    row = {"protocol": "paper", **_svm_row(table, streams, measure), "label_share": share}
    if min(flags.sum(), (~flags).sum()) < 2:
        return _undefined(row, why_no_roc(flags) or "one class has a single frame")

    judged, kernels, intervals = [], [], []
    for held, decisions, kernel in random_splits(table, share, seeds):
        judged.append((decisions, flags[held]))
        intervals.append(auc_interval(_by_clip(decisions, flags[held], table.clip_of[held])))
        kernels.append(kernel)
    runs = [frame_figures([split]) for split in judged]
    each = {name: [getattr(run, name) for run in runs] for name in _SVM_FIGURES}
    return {
        **row,
        **{name: float(np.mean(values)) for name, values in each.items()},
        **{end: mean_of([own[end] for own in intervals]) for end in intervals[0]},
        "split_spread": float(np.std(each["auc"], ddof=1)) if len(runs) > 1 else None,
        "split_aucs": each["auc"],
        "kernels": kernels,
        "frames": runs[0].frames,
        "undefined": {} if len(runs) > 1 else {"split_spread": "there is one split"},
        "curve": curve_of(judged[:1]),
    }


def random_splits(
    table: "Descriptors", share: float = LABEL_SHARE, seeds: Sequence[int] = SPLITS
) -> Iterator[tuple[Flags, Array, str]]:
    """For each seed: the rows that are held out, the SVM's decisions on them, and its kernel."""
    for seed in seeds:
        learn = _random_share(table.flags, share, seed)
        svm = fit_svm(table.features[learn], table.flags[learn], seed=seed, range_of=table.features)
        yield ~learn, svm.decide(table.features[~learn]), svm.kernel


def multichannel_by_clip(
    clips: Sequence[LabelledClip],
    streams: Collection[int] = tuple(STREAMS),
    measure: Measure = "psnr",
    seed: int = 0,
) -> Row:
    """The same SVM, judged on whole clips that it has not seen."""
    table = descriptors(clips, streams, measure)
    flags = table.flags
    row = {"protocol": "by-clip", **_svm_row(table, streams, measure)}
    if row["clips"] < FOLDS:
        return _undefined(row, f"it needs {FOLDS} test clips and there are {row['clips']}")
    fold_of = deal_folds(flags, table.clip_of, seed)
    if any(why_no_roc(flags[fold_of != fold]) for fold in range(FOLDS)):
        return _undefined(row, why_no_roc(flags) or "one fold holds all the frames of one class")

    decisions, kernels = np.empty(len(flags)), []
    for fold in range(FOLDS):
        held = fold_of == fold
        svm = fit_svm(table.features[~held], flags[~held], table.clip_of[~held], seed)
        decisions[held] = svm.decide(table.features[held])
        kernels.append(svm.kernel)
    judged = _by_clip(decisions, flags, table.clip_of)
    figures = merged(frame_figures(judged)) | auc_interval(judged)
    return {**row, **figures, "kernels": kernels, "curve": curve_of(judged)}


def mean_of(values: Sequence[Any]) -> Any:
    """The mean of figures that differ, None if one is missing, and otherwise the first."""
    if None in values:
        return None
    differ = type(values[0]) in (int, float) and len(set(values)) > 1
    return statistics.fmean(values) if differ else values[0]


def _by_clip(scores: Array, flags: Flags, clip_of: Array) -> list[tuple[Array, Flags]]:
    return [(scores[clip_of == clip], flags[clip_of == clip]) for clip in np.unique(clip_of)]


@dataclass(frozen=True)
class Descriptors:
    """A row for each analysed frame that has every value; never the held copies of one."""

    names: tuple[str, ...]
    features: Array
    flags: Flags
    clip_of: Array
    frames: Array  # in the source
    left_out: int


def descriptors(
    clips: Sequence[LabelledClip],
    streams: Collection[int] = tuple(STREAMS),
    measure: Measure = "psnr",
) -> Descriptors:
    if not streams or not set(streams) <= set(STREAMS):
        raise UsageError(f"The streams are {sorted(streams)}; choose among 1, 2, 3 and 4.")
    names = tuple(name for stream in sorted(set(streams)) for name in STREAMS[stream])
    _require(clips, names)
    blocks, marks, owners = [np.empty((0, len(names)))], [np.empty(0, bool)], [np.empty(0, int)]
    frames = [np.empty(0, int)]
    for index, clip in enumerate(clips):
        places = clip.clip.readings.frames - clip.truth.first_frame
        inside = (places >= 0) & (places < len(clip.truth.flags))
        blocks.append(np.column_stack([_column(clip, name)[inside] for name in names]))
        marks.append(clip.truth.flags[places[inside]])
        owners.append(np.full(inside.sum(), index))
        frames.append(clip.clip.readings.frames[inside])
    psnr = np.concatenate(blocks)
    whole = np.isfinite(psnr).all(axis=1)
    return Descriptors(
        names=names,
        features=psnr[whole] if measure == "psnr" else 10 ** (-psnr[whole] / 10),
        flags=np.concatenate(marks)[whole],
        clip_of=np.concatenate(owners)[whole],
        frames=np.concatenate(frames)[whole],
        left_out=int((~whole).sum()),
    )


def measured(clips: Sequence[LabelledClip]) -> set[str]:
    """The names of the whole-frame values that the scan has."""
    return {name for clip in clips for name in clip.clip.readings.values}


def _require(clips: Sequence[LabelledClip], names: Collection[str]) -> None:
    if clips and (missing := [name for name in names if name not in measured(clips)]):
        raise UsageError(f"The scan has no {missing[0]}; use a preset that measures it.")


def _column(clip: LabelledClip, name: str) -> Array:
    """A clip that ends before the warm-up does has none of the values."""
    readings = clip.clip.readings
    return readings.values.get(name, np.full(len(readings), np.nan)).astype(float)


def _random_share(flags: Flags, share: float, seed: int) -> Flags:
    """That share of each class, leaving at least one row of it on either side."""
    rng = np.random.default_rng(seed)
    chosen = np.zeros(len(flags), bool)
    for members in (np.flatnonzero(flags), np.flatnonzero(~flags)):
        count = min(max(round(share * len(members)), 1), len(members) - 1)
        chosen[rng.permutation(members)[:count]] = True
    return chosen


def _svm_row(table: Descriptors, streams: Collection[int], measure: Measure) -> Row:
    return {
        "uses_labels": True,
        "streams": sorted(set(streams)),
        "measure": measure,
        "clips": len(np.unique(table.clip_of)),
        "frames_left_out": table.left_out,
    }


def _undefined(row: Row, reason: str) -> Row:
    figures = dict.fromkeys(_SVM_FIGURES)
    return {**row, **figures, "frames": 0, "undefined": dict.fromkeys(figures, reason)}
