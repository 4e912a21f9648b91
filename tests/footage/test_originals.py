"""Frames that keep their source picture, for crops."""

import numpy as np
from videos import write_video

from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader
from oddframe.footage.streams.intake import Intake

SMALL = Geometry(32, 16, 10)
STRIPES = np.tile(np.uint8([0, 0, 255, 255]), (64, 32))  # too fine for the model's size


def test_a_reader_keeps_two_originals_a_second_and_only_if_asked(tmp_path):
    clip = Clip("a", write_video(tmp_path / "a.mp4", [np.dstack([STRIPES] * 3)] * 12, 10))
    frames = list(Reader(clip, SMALL, originals=True))
    assert [frame.index for frame in frames if frame.original] == [0, 5, 10]
    assert frames[5].original(128, 64).std() > 100 > 10 > frames[5].picture.std()
    assert not any(frame.original for frame in Reader(clip, SMALL))


def test_a_caller_may_use_its_buffer_again():
    intake, buffer = Intake(SMALL, 10, originals=True), STRIPES.copy()
    frames = [intake.take(buffer) for _ in range(12)]
    buffer[:] = 0
    assert [frame.index for frame in frames if frame.original] == [0, 5, 10]
    assert np.array_equal(frames[5].original(128, 64), np.dstack([STRIPES] * 3))
