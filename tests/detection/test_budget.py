import numpy as np
import pytest

from oddframe.detection.budget import BLOCK_S, DAY_S, BlockMaxima, supported_rate
from oddframe.detection.calibration import Calibration, blend
from oddframe.predictors.base import Channel

CHANNELS = Channel("wild", "", floor=1), Channel("tame", "", floor=1)
NAMES = ("wild", "tame")
SCALES = Calibration(NAMES, np.zeros((2, 2, 2)), np.zeros(2), np.ones(2), np.ones(2), 1.0, {})
A_DAY = DAY_S // BLOCK_S


def maxima_of(days, seed=0):
    """One channel has a long tail, and the other stays just above its floor."""
    count = round(days * A_DAY)
    peaks = np.zeros((count, 2, 2))
    peaks[:, [0, 1], [0, 1]] = np.random.default_rng(seed).exponential([2, 0.2], (count, 2))
    blocks = np.arange(count)
    return BlockMaxima(NAMES, peaks, blocks // 40, blocks * BLOCK_S, np.full(count, BLOCK_S))


def alarms(calibration, maxima):
    return blend(calibration.levels(maxima.peaks)).max(axis=1) > calibration.alarm


@pytest.mark.parametrize("budget", [2, 10])
def test_other_days_stay_near_the_budget(budget):
    fits = [maxima_of(0.5, seed).fitted(SCALES, CHANNELS, budget) for seed in range(20)]
    rates = [alarms(calibration, maxima_of(50, 99)).sum() / 50 for calibration in fits]
    assert budget / 5 < np.median(rates) <= budget


def test_a_channel_with_a_long_tail_does_not_deafen_the_others():
    calibration = maxima_of(0.5).fitted(SCALES, CHANNELS, 2)
    assert blend(calibration.levels(np.array([0, 3]))) > calibration.alarm
    assert blend(calibration.levels(np.array([8, 0]))) < calibration.alarm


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
