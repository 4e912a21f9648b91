import numpy as np
import pytest

from oddframe.detection.polygons import Polygon
from oddframe.errors import UsageError

TRIANGLE = Polygon(((0, 1), (0.5, 0), (1, 1)))


@pytest.mark.parametrize(
    "typed",
    [
        "0,1 0.5,0 1,1",
        "0, 1, .5, 0, 1, 1",
        "(0,1); (0.5,0); (1,1)",
        [[0, 1], ["0.5", "0"], (1, 1)],
        ["0,1", "0.5,0", "1,1"],
        np.array(TRIANGLE.corners),
        str(TRIANGLE),
    ],
)
def test_corners_are_read_as_people_type_them(typed):
    assert Polygon.parse(typed) == TRIANGLE


def test_four_numbers_are_a_rectangle_and_a_closing_corner_is_dropped():
    assert Polygon.parse("0.25,0,0.5,1").bounds == (0.25, 0, 0.5, 1)
    assert len(Polygon.parse("0,1 0.5,0 1,1 0,1").corners) == 3


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        *(
            (bad, "neither")
            for bad in ("", "yard", "0,0,1", "0,0,nan,1", None, 5, [[0, 0, 1], [1]])
        ),
        *((bad, "two corners") for bad in ("0.1,0.1 0.5,0.5", [[0.1, 0.1], [0.5, 0.5]])),
        *((bad, "not inside") for bad in ("10,10,200,100", "0.5,0,0.6,1", "0,0 1,0 1,-1")),
        *((bad, "empty") for bad in ("0,0,0,1", "0,0 0.5,0.5 1,1", "1,1 1,1 1,1")),
        ("0,0 1,0 0,1 1,1", "crosses itself"),
        ([(n / 200, n % 2 / 9) for n in range(200)], "limit of 100"),
    ],
)
def test_a_bad_area_is_refused_with_its_cause(typed, told):
    with pytest.raises(UsageError, match=f"^--area .*{told}"):
        Polygon.parse(typed, "--area")


def test_a_box_overlaps_if_any_part_of_it_is_inside():
    bay = Polygon.parse("0.1,0.1 0.9,0.1 0.9,0.9 0.5,0.3 0.1,0.9")
    boxes = {
        (0.4, 0.12, 0.1, 0.1): True,  # within it
        (0, 0, 1, 1): True,  # around it
        (0, 0.7, 1, 0.01): True,  # across it, with no corner in the other
        (0.45, 0.6, 0.1, 0.3): False,  # in the bay
        (0, 0, 0.1, 1): False,  # touching it
    }
    assert bay.overlaps(np.array(list(boxes))).tolist() == list(boxes.values())
    assert bay.contains([0.5, 0.5], [0.2, 0.5]).tolist() == [True, False]


def test_a_mask_has_every_pixel_of_which_a_part_is_covered():
    assert TRIANGLE.mask(4, 2).tolist() == [[0, 1, 1, 0], [1, 1, 1, 1]]
    assert np.argwhere(Polygon.parse("0.25,0.5,0.3,0.5").mask(4, 2)).tolist() == [[1, 1], [1, 2]]
