import numpy as np
import pytest

from oddframe.metrics.frames import frame_figures
from oddframe.research.intervals import auc_interval


def clips(count):
    """With tied scores, and with gaps between the classes that differ from clip to clip."""
    rng, flags = np.random.default_rng(1), np.arange(30) >= 20
    return [(rng.integers(5, size=30) + flags * rng.integers(4), flags) for _ in range(count)]


def test_the_interval_is_that_of_drawing_whole_clips():
    own, rng = clips(8), np.random.default_rng(2)
    drawn = [frame_figures([own[n] for n in rng.integers(8, size=8)]).auc for _ in range(300)]
    assert list(auc_interval(own).values()) == pytest.approx(
        np.percentile(drawn, [2.5, 97.5]), abs=2
    )


def test_more_frames_of_the_same_clips_do_not_narrow_it():
    longer = [(scores.repeat(9), flags.repeat(9)) for scores, flags in clips(8)]
    assert auc_interval(longer) == pytest.approx(auc_interval(clips(8)))


def test_too_few_clips_or_a_single_class_give_none():
    normal = [(scores, flags & False) for scores, flags in clips(8)]
    assert auc_interval(clips(4)) == auc_interval(normal) == {"auc_low": None, "auc_high": None}
