"""The report of footage that has a clock."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import av
import numpy as np
import pytest
from reported import FPS, explain, filmed, in_a_row, listed, spanning, timed
from sounded import shown
from videos import number_of

from oddframe.detection.calibration import Calibration
from oddframe.detection.findings import Box, Notice
from oddframe.detection.readings import Reading
from oddframe.footage.clock import later
from oddframe.report.days import by_the_clock
from oddframe.report.media import EarlierMedia
from oddframe.report.page import write_report
from oddframe.report.pictures import by_rarity
from oddframe.results.folder import read_scan, write_scan
from oddframe.results.scan import Period, Scan

BERLIN = ZoneInfo("Europe/Berlin")
NIGHT = datetime(2026, 11, 1, 23, 59, 55, tzinfo=BERLIN)


def text_of(scan, folder, explain=None, media=False, **options):
    write_report(scan, folder, explain, media=media, **options)
    return (folder / "report.html").read_text("utf-8")


def hours(count, start, camera="drive"):
    clips = [listed(None, 3600, f"{camera}/{hour}", every=300) for hour in range(count)]
    return in_a_row(clips, start, camera)


def above_the_alarm(line):
    steps = [(int(level), int(run)) for level, run in re.findall(r"V(\d+)h(\d+)", line.outline)]
    return (np.flatnonzero(np.repeat(*zip(*steps, strict=True)) < 50) / line.columns).tolist()


@pytest.fixture
def files(tmp_path):
    """Four files of two seconds, flat so that their clips are quick to encode."""
    clips = [filmed(tmp_path / f"{n}.mp4", 2, first=2 * n * FPS, name=f"f{n}") for n in range(4)]
    for clip in clips:
        clip.coverage.pixel_aspect = 4
    return in_a_row(clips, NIGHT)


def test_a_night_is_one_row_for_each_camera_with_its_hours():
    start = NIGHT.replace(hour=22, minute=0, second=0)
    drive, gate = hours(8, start), hours(4, start, "gate")
    drive[6].readings.scores[0] = 2
    scan = Scan([*drive, *gate], [spanning(1, drive[6], 0, drive[6], 5)], zone=BERLIN)
    rows = by_the_clock(scan)[""]
    assert [(row.label, row.total) for row in rows] == [("drive", "1 event"), ("gate", "")]
    assert [words for _, words in rows[0].ticks][:3] == ["22:00", "23:00", "00:00"]
    assert above_the_alarm(rows[0])[0] == 0.75
    assert rows[0].percent(rows[0].bands[-1].start) == "75.000%"


def test_a_row_leaves_out_the_part_of_a_file_before_the_span_asked_for():
    (clip,) = hours(1, NIGHT)
    clip.readings.scores[[5, 45]] = 2
    (row,) = by_the_clock(Scan([clip], [], since=later(NIGHT, 1800)))[""]
    assert (row.seconds, above_the_alarm(row)[0]) == (1800, 0.5)


def test_days_have_a_row_each_and_the_day_that_summer_time_ends_has_25_hours():
    clips = hours(73, datetime(2026, 10, 24, tzinfo=BERLIN))
    clips[-1].coverage.seconds += 20
    for twice in clips[26:28]:
        twice.readings.scores[0] = 2
    rows = by_the_clock(Scan(clips, [], zone=BERLIN))["drive"]
    assert [(row.label, row.seconds / 3600) for row in rows] == [
        ("Sat 24 Oct", 24),
        ("Sun 25 Oct", 25),
        ("Mon 26 Oct", 24),
    ]
    assert above_the_alarm(rows[1]) == [2 / 25, 3 / 25]
    assert rows[1].ticks[1] == (4 * 3600, "03:00")


def test_a_file_and_an_event_that_pass_midnight_are_on_both_days():
    clips = hours(30, NIGHT - timedelta(minutes=30))
    clips[0].readings.scores[45] = 2  # a quarter past midnight
    rows = by_the_clock(Scan(clips, [spanning(1, clips[0], 1700, clips[0], 2800)]))["drive"]
    assert [row.total for row in rows] == ["1 event", "1 event", ""]
    assert above_the_alarm(rows[0]) == []
    assert above_the_alarm(rows[1])[0] == pytest.approx(0.25 / 24, abs=0.002)


def test_the_page_says_what_was_not_seen_and_where_its_times_came_from(tmp_path):
    clips = hours(6, datetime(2026, 10, 25, tzinfo=BERLIN))
    del clips[1]
    clips[0].coverage.undecoded.append((0, 1800))
    gap = Period("drive", clips[0].clock(3600), clips[1].clock(0))
    blind = Period("drive", clips[4].clock(0), clips[4].clock(600), "The camera is covered.")
    stale = Notice("stale model", "", 0, 0, 0, 0, "Learn again.", camera="drive")
    event = spanning(1, clips[2], 1800, clips[3], 5)
    scan = Scan(clips, [event], [stale], unrecorded=[gap], unwatched=[blind], zone=BERLIN)
    scan.waiting.append("drive/6")
    html = text_of(scan, tmp_path)
    text = " ".join(re.sub("<[^>]*>", "", html).split())
    for said in [
        "Sun 25 Oct 2026, 00:00:00 to 05:00:00 (Europe/Berlin) · drive · 5 files",
        "Not recorded: drive 1 h, in 1 span drive Sun 25 Oct, 01:00:00 to 02:00:00 CEST",
        "04:00:00 to 04:10:00 (10 min) The camera is covered.",
        "30 min looked still",
        "1 file still being written",
        "Stale model drive Learn again.",
        "drive · Sun 25 Oct, 02:30:00 CET for 30 min 5 s",
        "In drive/3 from 0:30:00, running on into drive/4. Time from the file's path (Frigate",
    ]:
        assert said in text
    assert {"unrecorded", "unwatched", "undecoded"} <= set(re.findall(r'<rect class="(\w+)', html))


def test_many_short_files_and_gaps_make_a_light_page(tmp_path):
    starts = [later(NIGHT, 50 * n) for n in range(3000)]
    clips = [timed(listed(tmp_path, 10, f"c/{n}", 5), start) for n, start in enumerate(starts)]
    clips[2000].readings.scores[3] = 1.01
    gaps = [Period("drive", clip.clock(10), clip.clock(50)) for clip in clips]
    write_scan(Scan(clips, [], unrecorded=gaps, zone=BERLIN), tmp_path / "scan")
    scan = read_scan(tmp_path / "scan", lazily=True)
    assert [len(above_the_alarm(row)) for row in by_the_clock(scan)["drive"]] == [0, 0, 1]
    text = text_of(scan, tmp_path)
    assert len(text) < 60_000
    assert "And 2,969 shorter spans" in text
    assert "Only 20% recorded" in text


def test_a_file_with_a_clock_that_was_never_set_adds_one_row_for_the_years_between():
    clips = hours(1, datetime(2000, 1, 1, tzinfo=BERLIN)) + hours(1, NIGHT.replace(hour=9))
    rows = by_the_clock(Scan(clips, [], zone=BERLIN))["drive"]
    assert [row.total for row in rows] == ["", "9,800 days", ""]


def test_a_clip_runs_across_seams_with_each_files_boxes(files, tmp_path):
    event = spanning(1, files[1], 1, files[2], 1)
    event = replace(event, boxes=(Box(9, 24, 32, 48, 24, 2), Box(1, 24, 32, 48, 24, 2, "f2")))
    text_of(Scan(files, [event]), tmp_path / "out", media=True)
    times, pictures = shown(tmp_path / f"out/media/event-{event.id}.mp4")
    assert [number_of(picture) for picture in pictures] == list(range(FPS, 7 * FPS))
    assert times == pytest.approx(np.arange(6 * FPS) / FPS)
    edges = [picture[len(picture) // 2, 200:400].astype(int) for picture in pictures]
    yellow = [np.mean(edge[:, 1] - edge[:, 2] > 80) > 0.9 for edge in edges]
    assert (np.flatnonzero(yellow) + FPS).tolist() == [19, 21]


def test_one_video_has_every_event_in_order_of_time(files, tmp_path):
    events = [
        spanning(1, files[0], 0, files[0], 0.2),
        spanning(2, files[3], 1, files[3], 2, peak=9),
    ]
    text = text_of(Scan(files, events), tmp_path / "out", media=True)
    times, pictures = shown(tmp_path / "out/media/all-events.mp4")
    assert [number_of(p[127:233]) for p in pictures] == [*range(11), *range(30, 40)]
    assert np.diff(times).min() > 0
    assert np.abs(pictures[0][360:].astype(int) - pictures[-1][360:]).max() > 100  # the captions
    assert "Watch all events in one video of 3.9 s" in text


def test_a_later_report_takes_over_media_even_of_footage_that_is_gone(files, tmp_path):
    early, late = spanning(1, files[0], 0, files[0], 0.2), spanning(2, files[3], 1, files[3], 2)
    text_of(Scan(files, [replace(early, number=7)]), tmp_path / "old", explain, media=True)
    files[0].path.unlink()
    asked = []
    scan = Scan(files, [early, late])
    text_of(
        scan, tmp_path / "new", asked.append, media=True, earlier=EarlierMedia(tmp_path / "old")
    )
    assert asked == [late]
    for ending in ".mp4", ".jpg", "-seen.jpg":
        old, new = (
            tmp_path / f"old/media/event-{early.id}{ending}",
            tmp_path / f"new/media/event-{early.id}{ending}",
        )
        assert new.read_bytes() == old.read_bytes()
    with av.open(tmp_path / "new/media/all-events.mp4") as reel:
        assert reel.streams.video[0].frames == 21


def test_an_event_that_has_changed_or_gained_its_padding_is_cut_again(files, tmp_path):
    event, asked = spanning(1, files[0], 0, files[0], 1), []
    text_of(Scan(files[:1], [event]), tmp_path / "0", explain, media=True)

    def asking(event):
        asked.append(event)
        return explain(event)

    for number, now in enumerate([event, event, replace(event, peak=3)]):
        folder, earlier = tmp_path / str(number + 1), EarlierMedia(tmp_path / str(number))
        text_of(Scan(files, [now]), folder, asking, media=True, earlier=earlier)
    assert [event.peak for event in asked] == [2, 3]


def test_a_walker_beside_a_runner_is_not_shown_as_strange():
    one = np.ones(1)
    calibration = Calibration(("speed",), np.zeros((1, 1, 3)), one, 1.5 * one, one, 1.0, {})
    speeds = np.array([[3.0, 1.0, 2.0]], np.float32)
    reading = Reading(0, 0, 4.0, {"speed": 4.0}, {}, (), {"strangeness": speeds * 4 / 3})
    assert by_rarity(reading, calibration, 1.0)[0] == pytest.approx([4, 0.14, 2], abs=0.01)
