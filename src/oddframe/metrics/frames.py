"""How well scores rank frames."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oddframe.arrays import Array, Flags
from oddframe.metrics.roc import auc, roc, why_no_roc


@dataclass(frozen=True)
class FrameFigures:
    """AUCs and the EER are in percent. `undefined` has the reason for each figure that is None."""

    clips: int
    frames: int
    abnormal_frames: int
    auc: float | None
    eer: float | None
    score_gap: float | None
    macro_auc: float | None
    macro_skipped_clips: int
    macro_auc_padded: float | None
    undefined: dict[str, str]


def frame_figures(clips: Iterable[tuple[Array, Flags]]) -> FrameFigures:
    """Judge each clip's scores, higher for more abnormal, against its flags."""
    judged = [(scores, flags) for scores, flags in clips if len(flags)]
    scores, flags = concatenated(judged)
    curve = roc(scores, flags)
    own = [area for clip in judged if (area := auc(*clip)) is not None]
    padded = [area for clip in judged if (area := auc(*_padded(*clip))) is not None]

    undefined = {}
    if not own:
        undefined["macro_auc"] = "no clip has both normal and abnormal frames"
    if reason := why_no_roc(flags):
        undefined |= dict.fromkeys(["auc", "eer", "score_gap", "macro_auc_padded"], reason)
    return FrameFigures(
        clips=len(judged),
        frames=len(flags),
        abnormal_frames=int(flags.sum()),
        auc=curve.auc if curve else None,
        eer=curve.eer if curve else None,
        score_gap=float(scores[flags].mean() - scores[~flags].mean()) if curve else None,
        macro_auc=float(np.mean(own)) if own else None,
        macro_skipped_clips=len(judged) - len(own),
        macro_auc_padded=float(np.mean(padded)) if curve else None,
        undefined=undefined,
    )


def curve_of(clips: Iterable[tuple[Array, Flags]]) -> list[list[float]] | None:
    """The ROC curve over all clips, ready for JSON."""
    curve = roc(*concatenated(clips))
    return curve.corners() if curve else None


def concatenated(clips: Iterable[tuple[Array, Flags]]) -> tuple[Array, Flags]:
    scores, flags = zip((np.empty(0), np.empty(0, bool)), *clips, strict=True)
    return np.concatenate(scores), np.concatenate(flags)


def min_max(scores: Array) -> Array:
    """One clip's scores stretched to [0, 1], as publications do; zeros if they are all equal."""
    return (scores - scores.min()) / (np.ptp(scores) or 1) if len(scores) else scores


def _padded(scores: Array, flags: Flags) -> tuple[Array, Flags]:
    """As AI-VAD and others pad clips, which gives one with a single class 100 for free."""
    return np.append(scores, [-np.inf, np.inf]), np.append(flags, [False, True])
