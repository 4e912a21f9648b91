"""The supervised stage of the multi-channel method: an SVM whose kernel validation chooses."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from oddframe.arrays import Array, Flags
from oddframe.detection.svm import DEGREES, Svm, to_unit_range
from oddframe.errors import TableError
from oddframe.metrics.roc import auc, why_no_roc

FOLDS = 5

_MOST_CHOOSING_ROWS = 1500
_ITERATIONS_A_ROW = 10
_LEAST_ITERATIONS = 5000


@dataclass(frozen=True)
class Candidate:
    """`scale` is in units of the features' spread, the root of their summed variances.

    For standardised features that is the root of their number, which MATLAB's Classification
    Learner multiplies by 1/4, 1 and 4 for its fine, medium and coarse Gaussian SVMs.
    """

    kernel: str
    scale: float
    box: float


# Simplest first, since the first of equals is chosen.
CANDIDATES = (
    *(Candidate(kernel, 1, 1) for kernel in DEGREES),
    *(Candidate("gaussian", scale, box) for scale in (4, 1, 0.25) for box in (1, 10)),
)


def fit_svm(
    features: Array,
    flags: Flags,
    groups: Array | None = None,
    seed: int = 0,
    *,
    range_of: Array | None = None,
) -> Svm:
    """Fit rows of finite features to their flags. Validation keeps each group in one fold.

    Features are scaled to [0, 1] over these rows, or over the rows of `range_of`.
    """
    features, flags = np.asarray(features, float), np.asarray(flags, bool)
    if reason := why_no_roc(flags):
        raise TableError(
            f"An SVM needs both normal and abnormal frames, but {reason}; label more footage."
        )
    extent = features if range_of is None else np.asarray(range_of, float)
    low, span = extent.min(axis=0), np.ptp(extent, axis=0)
    span[span == 0] = 1
    rows = to_unit_range(features, low, span)
    # About their centre, the solver needs far fewer steps for polynomial kernels.
    centre = rows.mean(axis=0)
    rows -= centre
    spread = float(np.sqrt(rows.var(axis=0).sum())) or 1.0

    chosen = _choose(rows, flags, groups, spread, seed)
    machine = fit_candidate(chosen, rows, flags, spread)
    return Svm(
        kernel=chosen.kernel,
        scale=chosen.scale * spread,
        low=low,
        span=span,
        centre=centre,
        vectors=machine.support_vectors_,
        weights=machine.dual_coef_[0].copy(),
        bias=float(machine.intercept_[0]),
    )


def fit_candidate(candidate: Candidate, rows: Array, flags: Flags, spread: float) -> SVC:
    machine = SVC(
        C=candidate.box,
        kernel="poly" if candidate.kernel in DEGREES else "rbf",
        degree=DEGREES.get(candidate.kernel, 0),
        gamma=(candidate.scale * spread) ** -2,
        coef0=1,
        max_iter=max(_LEAST_ITERATIONS, _ITERATIONS_A_ROW * len(rows)),
    )
    with warnings.catch_warnings():
        # A kernel that the cap stops short is validated as it stands.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return machine.fit(rows, flags)


def deal_folds(flags: Flags, groups: Array | None, seed: int) -> Array:
    """Each row's fold. Groups are dealt in order of their abnormal share, to mix the classes."""
    group_of = np.arange(len(flags)) if groups is None else np.unique_inverse(groups)[1]
    shares = np.bincount(group_of, flags) / np.bincount(group_of)
    shuffled = np.random.default_rng(seed).permutation(len(shares))
    fold_of_group = np.empty(len(shares), int)
    fold_of_group[shuffled[np.argsort(shares[shuffled], kind="stable")]] = (
        np.arange(len(shares)) % FOLDS
    )
    return fold_of_group[group_of]


def _choose(rows: Array, flags: Flags, groups: Array | None, spread: float, seed: int) -> Candidate:
    sample = _sample(flags, seed)
    rows, flags = rows[sample], flags[sample]
    fold_of = deal_folds(flags, None if groups is None else np.asarray(groups)[sample], seed)
    folds = [fold_of == fold for fold in np.unique(fold_of)]
    folds = [held for held in folds if not why_no_roc(flags[~held])]
    truth = np.concatenate([flags[:0], *(flags[held] for held in folds)])
    if why_no_roc(truth):
        return CANDIDATES[0]  # Nothing can be validated, so take what overfits least.

    def validation_auc(candidate: Candidate) -> float:
        values = [
            fit_candidate(candidate, rows[~held], flags[~held], spread).decision_function(
                rows[held]
            )
            for held in folds
        ]
        return round(auc(np.concatenate(values), truth) or 0, 6)

    return max(CANDIDATES, key=validation_auc)


def _sample(flags: Flags, seed: int) -> Array:
    """Rows to choose the kernel on. Each class keeps its share, but a rare one is not thinned."""
    rng = np.random.default_rng(seed)
    kept = []
    for members in (np.flatnonzero(flags), np.flatnonzero(~flags)):
        count = max(_MOST_CHOOSING_ROWS * len(members) // len(flags), _MOST_CHOOSING_ROWS // 10)
        kept.append(rng.permutation(members)[:count])
    return np.sort(np.concatenate(kept))
