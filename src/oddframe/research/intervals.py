"""How far a figure depends on the clips that happen to be in a test set."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from oddframe.arrays import Array, Flags

FEWEST = 5  # clips or scenes; fewer say little about those that might have been filmed
_DRAWS = 2000

Interval = dict[str, float | None]


def auc_interval(clips: Iterable[tuple[Array, Flags]]) -> Interval:
    """Of the AUC over all frames. Whole clips are drawn, as the frames of one are much alike."""
    judged = [(scores[flags], scores[~flags]) for scores, flags in clips if len(flags)]
    sizes = np.array([(len(abnormal), len(normal)) for abnormal, normal in judged], int)

    def aucs(counts: Array) -> Array:
        abnormal = np.concatenate([own for own, _ in judged])
        owners = np.repeat(np.arange(len(judged)), sizes[:, 0])
        # For each two clips, the pairs of frames that are ranked rightly, with ties as halves.
        right = [np.bincount(owners, _below(abnormal, own), len(judged)) for _, own in judged]
        pairs = (counts @ sizes).prod(axis=1)
        return 100 * ((counts @ np.array(right)) * counts).sum(axis=1)[pairs > 0] / pairs[pairs > 0]

    return _bootstrap(len(judged), aucs)


def mean_interval(aucs: Sequence[float]) -> Interval:
    """Of the mean of several scenes' AUCs."""
    return _bootstrap(len(aucs), lambda counts: counts @ np.array(aucs) / len(aucs))


def _below(scores: Array, others: Array) -> Array:
    ranked = np.sort(others)
    return (ranked.searchsorted(scores, "left") + ranked.searchsorted(scores, "right")) / 2


def _bootstrap(members: int, figures: Callable[[Array], Array]) -> Interval:
    """The middle 95%. `figures` gets, for each draw, how often it holds each member."""
    if members >= FEWEST:
        counts = np.random.default_rng(0).multinomial(members, [1 / members] * members, _DRAWS)
        if len(drawn := figures(counts)):
            low, high = np.percentile(drawn, [2.5, 97.5])
            return {"auc_low": float(low), "auc_high": float(high)}
    return {"auc_low": None, "auc_high": None}
