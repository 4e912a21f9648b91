import numpy as np
import pytest

from oddframe.learning.nearest import nearest_network
from oddframe.predictors.embedding import unit
from oddframe.predictors.runtime import open_network


@pytest.mark.parametrize("count", [1, 300])
def test_the_search_in_eight_bits_agrees_with_the_exact_one(count):
    rng = np.random.default_rng(0)
    spread = np.geomspace(0.3, 2, 96)  # Real features vary far more in some directions.
    exemplars = unit(rng.normal(size=(count, 96)) * spread).astype(np.float16)
    others = unit(rng.normal(size=(40, 96)) * spread)
    vectors = np.vstack([exemplars[:1], -exemplars[:1], others]).astype(np.float32)
    (found,) = open_network(nearest_network(exemplars))(vectors)
    np.testing.assert_allclose(found, (vectors @ exemplars.T).max(axis=1), atol=0.015)
