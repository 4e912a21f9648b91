from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from oddframe.footage.clips import find_clips
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader
from oddframe.live.upkeep.sample import Rhythm, Sample

ZONE = ZoneInfo("Europe/Berlin")
MIDNIGHT = datetime(2026, 6, 1, tzinfo=ZONE).timestamp()
GEOMETRY = Geometry(32, 32, 1)
NOISE = np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8)


def sample_in(folder, segments=24, most_bytes=1e9, free_bytes=0):
    return Sample(folder / "drive", ZONE, Rhythm(4, segments), most_bytes, free_bytes)


def show(sample, at, wanted_s=0):
    for n, picture in enumerate(NOISE):
        sample.offer(Frame(picture, n, float(n), after_break=not n), at + n, GEOMETRY, wanted_s)


def hours_of(sample):
    return Counter(datetime.fromtimestamp(piece.start, ZONE).hour for piece in sample.pieces)


def test_a_segment_is_read_back_bit_for_bit_with_its_camera_and_clock(tmp_path):
    show(sample_in(tmp_path), MIDNIGHT + 0.25)
    (clip,) = find_clips([tmp_path])
    assert (clip.camera, clip.start.timestamp()) == ("drive", MIDNIGHT + 0.25)
    assert np.array_equal([frame.picture for frame in Reader(clip, GEOMETRY)], NOISE)


def test_the_hour_that_summer_time_repeats_gives_two_takes_an_hour_apart(tmp_path):
    first = datetime(2026, 10, 25, 2, 30, tzinfo=ZONE).timestamp()
    sample = sample_in(tmp_path)
    show(sample, first)
    show(sample, first + 3600)
    assert [clip.start.timestamp() for clip in find_clips([tmp_path])] == [first, first + 3600]


def test_a_sample_stays_bounded_and_recent_and_keeps_every_hour(tmp_path):
    sample = sample_in(tmp_path)
    for minute in range(0, 3 * 24 * 60, 6):
        show(sample, MIDNIGHT + 60 * minute)
    assert hours_of(sample) == dict.fromkeys(range(24), 1)
    assert sample.pieces[0].start >= MIDNIGHT + 2 * 86400
    assert sorted((tmp_path / "drive").iterdir()) == [piece.path for piece in sample.pieces]


@pytest.mark.parametrize(("wanted_s", "starts"), [(0, [8, 668]), (4, [0, 668])])
def test_the_third_camera_lets_two_go_first_unless_it_needs_a_model(tmp_path, wanted_s, starts):
    sample = Sample(tmp_path, ZONE, Rhythm(4, place=2), 1e9, 0)
    for second in range(700):
        sample.offer(Frame(NOISE[0], second, float(second)), MIDNIGHT + second, GEOMETRY, wanted_s)
    assert [piece.start - MIDNIGHT for piece in sample.pieces] == starts


def test_a_sample_keeps_to_its_bytes(tmp_path):
    sample = sample_in(tmp_path, most_bytes=70_000)
    for hour in range(10):
        show(sample, MIDNIGHT + 3600 * hour)
    assert 35_000 < sum(path.stat().st_size for path in tmp_path.rglob("*.mp4")) <= 70_000


def test_everything_is_taken_until_there_is_enough_and_then_only_now_and_then(tmp_path):
    sample = sample_in(tmp_path)
    for turn in range(6):
        show(sample, MIDNIGHT + 4 * turn, wanted_s=12)
    assert sample.seconds == pytest.approx(12)


def test_what_a_crash_left_is_cleared_and_the_rest_is_kept(tmp_path):
    sample = sample_in(tmp_path)
    show(sample, MIDNIGHT)
    show(sample, MIDNIGHT + 3600)
    kept, cut = sample.pieces
    cut.path.write_bytes(cut.path.read_bytes()[:500])
    cut.path.with_suffix(".part").write_bytes(b"half")
    (piece,) = sample_in(tmp_path).pieces
    assert (piece.start, piece.seconds) == (MIDNIGHT, pytest.approx(4))
    assert list((tmp_path / "drive").iterdir()) == [kept.path]
