import numpy as np
import pytest

from oddframe.detection.budget import BLOCK_S, DAY_S, BlockMaxima, supported_rate
from oddframe.detection.calibration import Calibration, blend
from oddframe.detection.fitting import calibrate
from oddframe.detection.held_out import HeldOut
from oddframe.predictors.base import Channel
from oddframe.predictors.dwelling import DWELL

CHANNELS = Channel("wild", "", floor=1), Channel("tame", "", floor=1)
NAMES = ("wild", "tame")
SCALES = Calibration(NAMES, np.zeros((2, 2, 2)), np.zeros(2), np.ones(2), np.ones(2), 1.0, {})
A_DAY = DAY_S // BLOCK_S


# None has the exponential tail that is fitted.
TAILS = {
    "log-normal": lambda rng, count: rng.lognormal(0, 0.7, count),
    "power law": lambda rng, count: 1 + 4 * rng.pareto(4, count),
    "bounded": lambda rng, count: 6 * rng.beta(2, 4, count),
}


def maxima_of(days, seed=0, tail="log-normal"):
    """One channel has a long tail, and the other stays near its floor. Some hours are busier."""
    count, rng = round(days * A_DAY), np.random.default_rng(seed)
    peaks, blocks = np.zeros((count, 2, 2)), np.arange(count)
    peaks[:, 0, 0] = TAILS[tail](rng, count) * rng.uniform(0.5, 1, count)[blocks // 20]
    peaks[:, 1, 1] = rng.rayleigh(0.3, count)
    return BlockMaxima(NAMES, peaks, blocks // 40, blocks * BLOCK_S, np.full(count, BLOCK_S))


def minute_of(peaks):
    """In twelve blocks of one occasion, on the first channel."""
    both = np.zeros((12, 2, 2))
    both[:, 0, 0] = peaks
    return BlockMaxima(NAMES, both, np.zeros(12, int), 5.0 * np.arange(12), np.full(12, 5.0))


def alarms(calibration, maxima):
    return blend(calibration.levels(maxima.peaks)).max(axis=1) > calibration.alarm


@pytest.mark.parametrize("tail", TAILS)
@pytest.mark.parametrize("budget", [2, 10])
def test_other_days_stay_near_the_budget(budget, tail):
    fits = [maxima_of(0.5, seed, tail).fitted(SCALES, CHANNELS, budget) for seed in range(20)]
    rates = [alarms(calibration, maxima_of(200, 99, tail)).sum() / 200 for calibration in fits]
    assert np.median(rates) <= budget
    assert np.mean(rates) > budget / 50


def test_one_stroll_in_a_minute_of_footage_does_not_hide_the_next():
    calm = [0.6, 0.7] * 6
    strolled = [*calm[:4], 1.0, 1.3, 1.1, *calm[7:]]
    for peaks in calm, strolled:
        assert minute_of(peaks).fitted(SCALES, CHANNELS, 2).alarming["wild"] < 1.45
    twice = minute_of([*strolled[:10], 1.2, 0.7]).fitted(SCALES, CHANNELS, 2)
    assert twice.alarming["wild"] > 2


def test_the_prior_gives_way_to_the_footage_as_it_grows():
    def headroom(seconds):
        maxima = minute_of(np.linspace(2.9, 3, 12))
        maxima.lengths[:] = seconds / 12
        return maxima.fitted(SCALES, CHANNELS, 2).alarming["wild"] / 3

    assert headroom(60) > 1.9 > headroom(1800) > 1.1 > headroom(3600) > 1


def test_a_channel_with_a_long_tail_does_not_deafen_the_others():
    calibration = maxima_of(0.5).fitted(SCALES, CHANNELS, 2)
    assert blend(calibration.levels(np.array([0, 3]))) > calibration.alarm
    assert blend(calibration.levels(np.array([5, 0]))) < calibration.alarm


def test_too_little_footage_puts_the_alarm_at_its_top_and_gives_the_rate_that_it_supports():
    maxima = maxima_of(1 / 24)
    assert not alarms(maxima.fitted(SCALES, CHANNELS, 2), maxima).any()
    assert (supported_rate(2, 3600), supported_rate(2, 6 * 3600)) == (24, 2)


def test_what_happened_once_is_left_out_and_what_recurs_is_normal():
    maxima = maxima_of(0.5)
    maxima.peaks[50:53, 1, 1] = 9
    assert np.flatnonzero(maxima.one_offs(CHANNELS)).tolist() == [50, 51, 52]
    maxima.peaks[170, 1, 1] = 8
    assert not maxima.one_offs(CHANNELS).any()


def test_an_event_of_an_hour_counts_as_many_and_a_flash_as_none():
    values = np.zeros((7200 * 5, 2))
    values[: 3600 * 5, 0], values[30_000, 1] = 3, 3
    maxima = BlockMaxima.of(NAMES, np.arange(len(values)) / 5, values, 5, 0)
    assert (maxima.peaks.max(axis=1) > 1).sum(axis=0).tolist() == [pytest.approx(20, abs=1), 0]


@pytest.mark.parametrize(("stays", "least", "most"), [(20, 1, 3), (60, 0, 0.25)])
def test_a_channel_is_muted_where_normal_footage_reaches_its_ceiling(stays, least, most):
    dwell = np.tile(np.r_[np.zeros(80), np.linspace(0, stays, 20)], 12)
    places = dwell.astype(np.float16).reshape(-1, 1, 1, 1)
    rows = np.arange(len(dwell))
    held_out = HeldOut(("dwell",), places, rows, 0 * rows, rows / 2, np.ones((len(rows), 3)))
    (level,) = calibrate(held_out, [DWELL], 2, 2).levels(np.array([60]))
    assert least < level < most
