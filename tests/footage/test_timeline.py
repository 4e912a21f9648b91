from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddframe.footage.decoding.timeline import Coded, Timeline, measured_rate

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)
rates = st.sampled_from([2.5, 5, 7.5, 10, 12.5, 15, 24, 25, 30 / 1.001, 30, 50, 60])
origins = st.floats(-1e5, 2e9)
# Mostly ordinary steps, with stutters, gaps and restarts among them.
histories = st.lists(st.floats(0, 0.3) | st.floats(-1, 1) | st.floats(-1e5, 1e5), max_size=80)


def ticks(stamps, rate, fps=10):
    frames = [Coded(None, stamp, stamp) for stamp in stamps]
    return [frame.tick for frame in Timeline(1 / fps, rate).place(frames, in_order=False)]


def taken(stamps, rate, fps=10):
    return [tick.number for tick in ticks(stamps, rate, fps) if tick.taken]


@seeded
@given(rates, st.integers(1, 6), origins, st.sampled_from([3, 6]))
def test_a_fraction_of_the_rate_takes_every_nth_frame_despite_rounding(fps, n, origin, digits):
    stamps = [round(origin + i / fps, digits) for i in range(300)]
    assert taken(stamps, fps / n, fps) == list(range(0, 300, n))


@seeded
@given(rates, st.floats(1, 3), st.floats(-0.01, 0.01), st.integers(0, 999))
def test_a_source_no_faster_than_the_model_keeps_every_frame(fps, slower, drift, seed):
    jitter = np.random.default_rng(seed).uniform(-0.2, 0.2, 300)
    stamps = (np.arange(300) * (1 + drift) + jitter) / fps
    assert taken(stamps.round(3).tolist(), fps * slower, fps) == list(range(300))


@seeded
@given(rates, st.floats(0.1, 0.9))
def test_a_faster_source_is_thinned_to_the_rate(fps, share):
    count = len(taken([i / fps for i in range(300)], fps * share, fps))
    assert count == pytest.approx(300 * share, abs=2)


@seeded
@given(histories, rates)
def test_whatever_the_timestamps_frames_count_up_and_time_never_goes_back(steps, rate):
    found = ticks(list(accumulate(steps, initial=5.0)), rate)
    assert [tick.number for tick in found] == list(range(len(steps) + 1))
    assert (found[0].seconds, found[0].taken) == (0, True)
    assert all(a.seconds <= b.seconds for a, b in pairwise(found))
    assert all(a.seconds < b.seconds for a, b in pairwise(t for t in found if t.taken))


@seeded
@given(histories, rates, st.integers(1, 80))
def test_where_the_file_ends_changes_nothing_before_its_last_frame(steps, rate, cut):
    stamps = list(accumulate(steps, initial=0.0))
    short = ticks(stamps[:cut], rate)[:-1]
    assert short == ticks(stamps, rate)[: len(short)]


@seeded
@given(st.lists(st.integers(1, 16), min_size=1, max_size=20), origins)
def test_frames_stored_out_of_order_are_numbered_as_they_are_shown(groups, origin):
    order = []
    for size in groups:
        order += [len(order) + size - 1, *range(len(order), len(order) + size - 1)]
    frames = [Coded(n, origin + n / 10, origin + (i - 1) / 10) for i, n in enumerate(order)]
    placed = list(Timeline(0.1, 10).place(frames, in_order=True))
    assert [frame.tick.number for frame in placed] == [frame.packet for frame in placed] == order


def test_a_gap_keeps_its_length_and_a_restart_carries_on():
    found = ticks([7.0, 7.1, 67.0, 67.1, 0.0, 0.1], rate=10)
    assert [tick.seconds for tick in found] == pytest.approx([0, 0.1, 60, 60.1, 60.2, 60.3])
    assert [tick.jump for tick in found] == [None, None, "gap", None, "restart", None]


@pytest.mark.parametrize("odd", [None, 50_000.0, -50_000.0])
def test_one_absent_or_wild_timestamp_does_not_move_the_rest(odd):
    found = ticks([0.0, 0.1, odd, 0.3, 0.4], rate=10)
    assert [tick.seconds for tick in found] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_frame_dated_far_ahead_does_not_hold_up_the_rest():
    source = iter(Coded(None, 9e4 if i == 5 else i / 10, i / 10) for i in range(1000))
    placed = Timeline(0.1, 10).place(source, in_order=True)
    assert len([next(placed) for _ in range(10)]) == 10
    assert len(list(source)) > 800


def test_the_measured_rate_ignores_rounding_gaps_and_absent_timestamps():
    stamps = [round(i / 30 + 60 * (i > 50), 3) if i % 7 else None for i in range(121)]
    assert measured_rate(stamps) == 30
    assert measured_rate([None, None]) is measured_rate([0.0, 0.0, 0.0]) is None
