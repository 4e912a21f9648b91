"""Fitting places into a detector's picture, and finding them again."""

import numpy as np
import pytest
from stand_in_detector import COLOURS, write_detector

from oddframe.api.detectors import open_detector
from oddframe.naming.collage import Collage

FAR_APART = [(0.02, 0.1, 0.04, 0.14), (0.3, 0.9, 0.32, 0.94), (0.5, 0.5, 0.53, 0.54)]


@pytest.mark.parametrize("aspect", [16 / 9, 9 / 16])
def test_small_things_far_apart_get_a_tile_each_and_are_found_where_they_are(tmp_path, aspect):
    detector = open_detector(str(write_detector(tmp_path / "a.onnx")))
    picture = np.full((1080, round(1080 * aspect), 3), 90, np.uint8)
    for box, colour in zip(FAR_APART, COLOURS.values(), strict=True):
        left, top, right, bottom = np.rint(np.multiply(box, 1080)).astype(int)
        picture[top:bottom, left:right] = colour
    collage = Collage.of(FAR_APART, 3, detector.canvas, aspect)
    found = {one.label: one for one in collage.placed(detector(collage.cut_from(picture)))}
    assert len(collage.tiles) > 1
    assert len(collage.shown) >= 2
    for label, box in zip(COLOURS, FAR_APART, strict=True):
        if box in collage.shown:
            x, y, width, height = found[label][:4]
            edges = x * aspect, y, (x + width) * aspect, y + height
            assert edges == pytest.approx(box, abs=0.005)


def test_people_of_a_fair_size_share_one_view():
    people = [(x, 0.3, x + 0.1, 0.6) for x in np.arange(0, 1.6, 0.2).tolist()]
    collage = Collage.of(people, len(people), (448, 288), 16 / 9)
    assert (len(collage.tiles), collage.shown) == (1, people)
