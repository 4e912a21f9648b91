import pytest

from oddframe.errors import TableError
from oddframe.results.mot import read_mot

PLAIN = "1,1,10.5,20,30,40,1,-1,-1,-1\n1,2,-5,6,7,8,0.9,-1,-1,-1\n3,1,11,21,30,40,1,-1,-1,-1\n"


def read(tmp_path, text):
    (tmp_path / "boxes.txt").write_bytes(text.encode())
    return read_mot(tmp_path / "boxes.txt")


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace(",", ", ").replace("\n", "\r\n\r\n"),
        "\ufeff" + PLAIN.replace(",", ";").replace(".", ","),
        "Tracks of camera 2\n" + PLAIN.replace(",", "\t"),
        "Frame,ID,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + PLAIN,
        "x,y,w,h,frame\n10.5,20,30,40,1.0\n-5,6,7,8,1.0\n11,21,30,40,3.0\n",
    ],
)
def test_boxes_are_grouped_by_frame_counting_from_0(tmp_path, text):
    assert read(tmp_path, text) == {0: [(10.5, 20, 30, 40), (-5, 6, 7, 8)], 2: [(11, 21, 30, 40)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,1,2,3,4", "line 1: frame is 0, but MOT files count from 1"),
        ("1,1,1,2,3\n" + PLAIN, "line 1: bb_height is empty"),
        (PLAIN + "4,1,1,2,-3,4", "line 4: the box has a negative size"),
        (PLAIN + "4,1,nan,2,3,4", "line 4: bb_left is 'nan'"),
        ("frame,id,x1,y1,x2,y2\n1,1,1,2,3,4", "no header with the columns"),
        ("", "is empty"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(TableError, match=message):
        read(tmp_path, text)
