from pathlib import Path

from oddframe.live.upkeep.choosing import divide, irregular
from oddframe.live.upkeep.sample import StoredSegment

HOURLY = [StoredSegment(Path(f"{hour}.mp4"), 3600.0 * hour, 60, 1) for hour in range(96)]


def test_nights_that_the_model_does_not_know_are_normal_and_a_covered_noon_is_not():
    nights = {piece: {"covered"} for hour, piece in enumerate(HOURLY) if hour % 24 < 6}
    assert irregular(HOURLY, nights | {HOURLY[36]: {"covered"}}) == [HOURLY[36]]


def test_trouble_that_lasts_for_days_is_not_taken_for_a_daily_thing():
    assert irregular(HOURLY, {piece: {"covered"} for piece in HOURLY[10:70]}) == HOURLY[10:70]


def test_the_checks_get_recent_takes_that_are_not_learned_from():
    to_learn, to_check = divide(HOURLY)
    assert to_check == HOURLY[73::2]
    assert to_learn == HOURLY[:73] + HOURLY[74::2]
