import numpy as np
import pytest
from effects import EFFECTS, FAULTS

from oddframe.demo.scene import render

FPS = 5


@pytest.fixture(scope="module")
def calm():
    pictures = np.stack(list(render(7, size=(97, 63), fps=FPS)))
    pictures.flags.writeable = False
    return pictures


@pytest.mark.parametrize("name", EFFECTS)
def test_an_effect_shows_in_a_short_clip_and_repeats_for_a_seed(calm, name):
    changed = np.stack(list(EFFECTS[name](iter(calm), FPS, 1)))
    assert (changed.shape, changed.dtype) == (calm.shape, np.uint8)
    assert np.abs(changed.astype(int) - calm).max() > 20
    assert np.array_equal(changed, list(EFFECTS[name](calm, FPS, 1)))


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_begins_at_its_second_and_lasts(calm, name):
    changed = np.stack(list(FAULTS[name](iter(calm), FPS, 3)))
    assert (changed.shape, changed.dtype) == (calm.shape, np.uint8)
    difference = np.abs(changed.astype(int) - calm).max(axis=(1, 2, 3))
    assert not difference[: 3 * FPS].any()
    assert difference[4 * FPS :].min() > 20
