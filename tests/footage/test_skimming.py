"""Still spans are not decoded, and nothing that happens is among them."""

import cv2
import numpy as np
import pytest
from videos import write_video

from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, Skimming

FPS, GEOMETRY = 15, Geometry(128, 72, 5)
WATCHED = np.ones((72, 128), bool)
STEADY_RATE = {"crf": "-1", "b": "250k", "maxrate": "250k", "bufsize": "250k"}
FORMS = {
    "h264": {},
    "h264 without b-frames": {"b_frames": 0},
    "h264 with open groups": {"options": {"x264-params": "open-gop=1"}},
    "constant bit rate": {"b_frames": 0, "options": STEADY_RATE},
    "hevc": {"codec": "libx265"},
}


def film(path, seconds, draw=None, *, size=(384, 216), noise=1, key_every=30, **form):
    """`draw` is given each grey picture and its time."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(90, 160, (18, 32), np.uint8), size, None, 0, 0, cv2.INTER_CUBIC)
    grain = np.round(noise * rng.standard_normal((2 * size[1], size[0]))).astype(np.int16)

    def pictures():
        for number in range(seconds * FPS + 1):
            picture = scene.copy()
            if draw:
                draw(picture, number / FPS)
            yield (picture + grain[rng.integers(size[1]) :][: size[1]]).astype(np.uint8)

    return write_video(path, pictures(), FPS, key_every=key_every, **form)


def figure(start, end, speed=25, top=100, grey=40):
    def draw(picture, seconds):
        if start <= seconds < end:
            left = 100 + round(speed * (seconds - start))
            picture[top : top + 12, left : left + 6] = grey

    return draw


def read(path, quick=True, watched=WATCHED, **span):
    reader = Reader(Clip("a", path), GEOMETRY, skimming=Skimming(watched, quick), **span)
    return list(reader), reader.coverage


def described(frames):
    return [(f.index, f.seconds, f.after_break, f.stands_in, f.picture.tobytes()) for f in frames]


def is_skipped(coverage, seconds):
    return any(start <= seconds < end for start, end in coverage.undecoded)


@pytest.mark.parametrize("form", FORMS)
def test_something_small_between_two_key_frames_is_decoded_wherever_reading_begins(tmp_path, form):
    video = film(tmp_path / "a.mp4", 12, figure(6.5, 7.4, speed=60), **FORMS[form])
    (plain, whole), (frames, coverage) = read(video, quick=False), read(video)
    assert [is_skipped(coverage, at) for at in (3, 7, 11)] == [True, False, True]
    assert (whole.undecoded, coverage.problems, coverage.frames) == ([], [], whole.frames)
    assert [frame.index for frame in frames] == [frame.index for frame in plain]
    assert described(frames[31:39]) == described(plain[31:39])
    for cut in 1.9, 3, 4, 5.9, 6.2, 8.1:
        parts = read(video, end_s=cut)[0] + read(video, start_s=cut)[0]
        assert described(parts) == described(frames)


@pytest.mark.parametrize(
    "draw", [figure(13, 14, speed=0), figure(12, 17, speed=1), figure(13, 14, top=2, grey=90)]
)
def test_with_long_gaps_between_key_frames_what_is_still_slow_or_faint_is_decoded(tmp_path, draw):
    video = film(tmp_path / "a.mp4", 20, draw, key_every=150, noise=0, b_frames=0)
    assert read(video)[1].undecoded == [(0, 10)]


def test_someone_who_lies_still_stays_in_the_picture(tmp_path):
    frames, coverage = read(film(tmp_path / "a.mp4", 10, figure(3, 99, speed=0)))
    assert [is_skipped(coverage, at) for at in (3, 5, 9)] == [False, True, True]
    assert [frame.picture[35, 34, 1] < 80 for frame in frames] == [f.seconds >= 3 for f in frames]


def test_noise_that_could_hide_something_is_decoded(tmp_path):
    assert read(film(tmp_path / "a.mp4", 4, noise=12))[1].undecoded == []


def test_after_long_activity_only_samples_are_looked_at_wherever_reading_begins(tmp_path):
    video = film(tmp_path / "a.mp4", 12, figure(0, 5.5, speed=40), key_every=15)
    frames, coverage = read(video)
    assert coverage.undecoded == [(8, 12)]
    assert described(read(video, start_s=6.6)[0]) == described(frames[33:])


def test_a_burnt_in_clock_is_no_reason_to_decode_but_someone_as_far_away_is(tmp_path):
    def draw(picture, seconds):
        picture[3:9, 370:376] = 40 + 50 * (int(seconds) % 3)
        figure(10.5, 16, speed=10, top=2)(picture, seconds)

    coverage = read(film(tmp_path / "a.mp4", 16, draw))[1]
    assert [is_skipped(coverage, at) for at in (7, 9, 11, 13, 15)] == [True] * 2 + [False] * 3


def test_an_ignored_area_is_no_reason_to_decode(tmp_path):
    watched = WATCHED.copy()
    watched[24:48] = False
    assert read(film(tmp_path / "a.mp4", 4, figure(0, 9)), watched=watched)[1].undecoded == [(0, 4)]


@pytest.mark.parametrize("noise", [0, 1.5])
def test_only_a_frozen_camera_has_skipped_frames_that_count_as_exact_repeats(tmp_path, noise):
    frames, coverage = read(film(tmp_path / "a.mp4", 6, noise=noise, options={"qp": "14"}))
    assert is_skipped(coverage, 5)
    assert frames[25].stands_in == bool(noise)


@pytest.mark.parametrize(("size", "skipped"), [((640, 360), []), ((960, 540), [(0, 2)])])
def test_by_default_only_large_pictures_are_skipped(tmp_path, size, skipped):
    video = film(tmp_path / "a.mp4", 2, size=size, noise=0)
    assert read(video, quick=None)[1].undecoded == skipped
