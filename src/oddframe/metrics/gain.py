"""Whether one score ranks frames better than another by more than chance would give.

Neighbouring frames are nearly the same frame, so the evidence is counted in labelled events and
in segments of normal footage: DeLong's variance of the AUC, with those as the samples.
"""

from collections.abc import Sequence

import numpy as np
from scipy.stats import t

from oddframe.arrays import Array, Flags
from oddframe.metrics.truth import LabelledClip

CONFIDENCE = 0.95
NORMAL_SEGMENT_S = 10


def sure_gain(clips: Sequence[LabelledClip], over: Sequence[LabelledClip] | None) -> float:
    """A lower confidence bound, in points of AUC. Without `over`, it is the gain over guessing."""
    flags = np.concatenate([clip.truth.flags for clip in clips])
    gains = _placements(clips, flags) - (_placements(over, flags) if over else 0.5)
    sample_of, variances, counts = _samples(clips), [], []
    for chosen in flags, ~flags:
        members = np.unique_inverse(sample_of[chosen])[1]
        departures = np.bincount(members, gains[chosen] - gains[chosen].mean()) / chosen.sum()
        counts.append(len(departures))
        variances.append(np.square(departures).sum() * counts[-1] / max(counts[-1] - 1, 1))
    if min(counts) < 2:
        return -np.inf
    doubt = t.ppf(CONFIDENCE, min(counts) - 1) * np.sqrt(sum(variances))
    return 100 * float(gains[flags].mean() - doubt)


def _placements(clips: Sequence[LabelledClip], flags: Flags) -> Array:
    """For each frame, the share of the other class that it is rightly ranked against."""
    scores = np.concatenate([clip.scores for clip in clips]) * 1.0
    shares = np.empty(len(flags))
    for chosen, sign in (flags, 1), (~flags, -1):
        own, others = sign * scores[chosen], np.sort(sign * scores[~chosen])
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        shares[chosen] = below / (2 * len(others))
    return shares


def _samples(clips: Sequence[LabelledClip]) -> Array:
    """For each frame, the number of its event or its segment."""
    starts = []
    for clip in clips:
        keys = np.where(clip.truth.flags, -1, clip.seconds // NORMAL_SEGMENT_S)
        starts.append(np.diff(keys, prepend=-2) != 0)
    return np.cumsum(np.concatenate(starts))
