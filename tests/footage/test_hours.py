from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from oddframe.errors import UsageError
from oddframe.footage.hours import Hours

BERLIN = ZoneInfo("Europe/Berlin")


def at(text, zone=BERLIN):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((night, "22:00-06:00") for night in ("22-6", "10pm to 6 AM", " 22:00 \u2013 6:00")),
        *((night, "22:00-06:00") for night in ("22.00-06.00", "22h-6h00", "daily 22:00:00-6:00")),
        (["22:00-midnight", "0:00-6:00"], "22:00-06:00"),
        ("weekdays 9-17", "Monday to Friday: 09:00-17:00"),
        ("Sat, Sun 9-12, 14-16", "Sat-Sun 09:00-12:00; Sat-Sun 14:00-16:00"),
        ("Fri-Mon", "Fri 0:00-24:00, weekends, Mondays"),
        ("Sat-Sun; Mon-Fri 18:00-08:00", "Mon-Fri 18:00-08:00, Sat-Sun"),
    ],
)
def test_hours_are_read_as_people_type_them(typed, meant):
    assert Hours.parse(typed) == Hours.parse(meant)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        *((bad, "a start and an end") for bad in ("22:00", 1320, "", "22:00-", "2200-0600", None)),
        ("25:00-06:00", "no clock shows"),
        ("22:60-06:00", "no clock shows"),
        ("08:00-08:00", "00:00-24:00"),
        ("nights", "no day of the week"),
        ("9-11pm", "only its end"),
        ("18:00-08:00 Mon-Fri", "days first"),
        ("Sat-Sun, Mon-Fri 18:00-08:00", "two ways"),
    ],
)
def test_unclear_hours_are_refused_with_the_way_to_write_them(typed, told):
    with pytest.raises(UsageError, match=f"^--hours .*{told}"):
        Hours.parse(typed)


def test_a_night_belongs_to_the_day_on_which_it_begins():
    times = ["03-01 05:00", "03-01 21:59", "03-01 22:00", "03-02 05:59", "03-02 06:00"]
    times = [*(at(f"2026-{time}") for time in times), np.nan]  # from a Sunday
    assert Hours.parse("Sun 22:00-06:00").contains(times, BERLIN).tolist() == [0, 0, 1, 1, 0, 0]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"])
@pytest.mark.parametrize(("start", "end"), [("22:00", "06:00"), ("02:30", "02:15")])
def test_hours_follow_the_wall_clock_through_a_year(zone, start, end):
    times = np.arange(at("2026-03-20"), at("2026-11-01"), 900)
    shown = np.array([f"{datetime.fromtimestamp(t, ZoneInfo(zone)):%H:%M}" for t in times])
    within = Hours.parse(f"{start}-{end}").contains(times, ZoneInfo(zone))
    assert (within == ((shown >= start) | (shown < end))).all()


@pytest.mark.parametrize(("evening", "hours"), [("2026-03-28", 7), ("2026-10-24", 9)])
def test_a_night_is_shorter_or_longer_when_the_clocks_change(evening, hours):
    noon = at(f"{evening} 12:00")
    (night,) = Hours.parse("22:00-06:00").between(noon, noon + 86400, BERLIN)
    assert night.tolist() == [at(f"{evening} 22:00"), at(f"{evening} 22:00") + 3600 * hours]


def test_a_span_overlaps_hours_that_begin_and_end_within_it():
    starts, ends = 3600 * np.array([[1, 1, 3, 2.5], [4, 1.9, 5, 2.6]])
    assert Hours.parse("2-3").overlaps(starts, ends, UTC).tolist() == [True, False, False, True]
