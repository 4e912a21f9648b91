import numpy as np

from oddframe.learning.tracks import _unrest
from oddframe.predictors.tracks import unrest_in


def test_a_tree_is_restless_and_a_place_that_a_crowd_passes_is_not():
    rng = np.random.default_rng(0)
    tree = [np.abs(rng.normal(0, 20, (32, 32))).astype(np.uint8) for _ in range(40)]
    crowd = [np.full((32, 32), 50 if n % 5 < 3 else 1, np.uint8) for n in range(40)]
    assert _unrest(tree).mean() > 0.95 * unrest_in(tree).mean() > 25
    assert _unrest(crowd).max() < 3
