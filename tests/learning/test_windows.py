from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from segmented import segment_of
from videos import write_video

from oddframe.demo.scene import render
from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.base import FitJob
from oddframe.learning.segments import Footage
from oddframe.learning.windows import Windows
from oddframe.predictors.adversarial import Training
from oddframe.progress import SILENT

GEOMETRY = Geometry(96, 56, 10)
SEGMENT = segment_of(10)


def pictures(frames):
    return np.stack([frame.picture for frame in frames])


def drawn(frames, count, *, read=None, segment=SEGMENT, **training):
    """The first windows of five frames, as (windows, frames, height, width, 3), and an epoch."""
    job = FitJob(GEOMETRY, 0, SILENT, read)
    windows = Windows(Training(batch=4, **training), 5, pictures, job, 10)
    for frame in frames:
        windows.observe(segment, frame)
    epoch = windows.finish()
    with closing(windows.batches()) as batches:
        return np.concatenate(list(islice(batches, count // 4)), 1).swapaxes(0, 1), epoch


def numbered(count=64, paint=lambda picture, index: None, breaks=()):
    """The corner pixel holds the frame's number."""
    for index in range(count):
        picture = np.zeros((56, 96, 3), np.uint8)
        paint(picture, index)
        picture[0, 0, 2] = index
        yield Frame(picture, index, index / 10, after_break=index in breaks)


def numbers(windows):
    return windows[:, :, 0, 0, 2].astype(int)


@pytest.mark.parametrize("stride", [1, 3, 5, 16])
def test_uniform_sampling_takes_a_window_every_stride_frames_in_order(stride):
    windows, epoch = drawn(numbered(), 64, sampling="uniform", stride=stride)
    starts = np.arange(0, 60, stride)
    assert epoch == len(starts)
    assert numbers(windows).tolist() == (np.resize(starts, 64)[:, None] + np.arange(5)).tolist()


def test_random_sampling_draws_all_windows_alike_and_none_across_a_break():
    starts = numbers(drawn(numbered(breaks=[32]), 800, sampling="random")[0])[:, 0]
    assert set(starts) == {*range(28), *range(32, 60)}
    assert 0.4 < np.mean(starts < 30) < 0.6


def test_difference_sampling_prefers_the_windows_in_which_something_changes():
    def flickering(picture, index):
        picture[16:32, 40:56] = 255 * (index >= 50 and index % 2)

    windows, _ = drawn(numbered(paint=flickering), 100, sampling="difference")
    assert np.mean(numbers(windows)[:, 2] >= 50) > 0.9


def test_key_frame_sampling_prefers_the_windows_that_look_new():
    def lit(picture, index):
        picture[:] = 255 * (index in (40, 41))

    windows, _ = drawn(numbered(paint=lit), 100, sampling="key")
    assert np.isin(numbers(windows)[:, 0], [40, 41]).mean() > 0.5


def test_a_cuboid_is_the_same_twenty_pixels_of_each_frame():
    def mapped(picture, index):
        picture[..., 0], picture[..., 1] = np.indices((56, 96))

    cuboids, _ = drawn(numbered(paint=mapped), 40, patch=20)
    assert cuboids.shape == (40, 5, 20, 20, 3)
    assert (cuboids[..., :2] == cuboids[:, :1, ..., :2]).all()
    assert len(np.unique(cuboids[:, 0, 0, 0, :2], axis=0)) > 20


@pytest.mark.parametrize(
    "loading",
    [
        {"prefetch": 3},
        {"workers": 3},
        {"cache": False},
        {"cache": False, "prefetch": 2, "workers": 2},
    ],
)
def test_caching_prefetching_and_workers_change_no_batch(tmp_path, loading):
    video = write_video(tmp_path / "a.mp4", render(4, size=(96, 56), fps=20), 20)
    footage, segment = Footage(GEOMETRY, None), segment_of(4, path=video)

    def read(part):
        return (frame for _, frame in footage.frames([part]))

    options = {"read": read, "segment": segment, "patch": 20, "sampling": "difference"}
    plain, _ = drawn(read(segment), 12, **options)
    np.testing.assert_array_equal(drawn(read(segment), 12, loading=loading, **options)[0], plain)
