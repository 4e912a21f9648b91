"""A recorder's archive: seams, gaps, several cameras, and spans of clock time."""

import csv
import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from archives import LOSSLESS, NOON, after_noon, model_in, pictures, record
from typer.testing import CliRunner
from videos import write_video

import oddframe
from oddframe.cli.main import app
from oddframe.errors import UsageError
from oddframe.events import builder
from oddframe.results.folder import read_scan
from oddframe.scanning import findings
from oddframe.scanning.staleness import stale_notices


@pytest.fixture
def model(tmp_path_factory):
    return model_in(tmp_path_factory)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def every_score(scan):
    return np.concatenate(list(scan.scores.values()))


@pytest.mark.parametrize("each_s", [1, 10])
def test_a_clip_cut_into_files_gives_the_scores_and_events_of_the_whole(model, tmp_path, each_s):
    shown = pictures(14, 8, fps=25)
    whole = model.scan(write_video(tmp_path / "whole.mp4", shown, 25, options=LOSSLESS))
    record(tmp_path / "cut", shown, each_s=each_s, fps=25)
    cut = model.scan(tmp_path / "cut", tmp_path / "out", timezone="Asia/Kolkata", media=False)
    assert np.array_equal(every_score(cut), every_score(whole))
    (expected,), (event,) = whole.events, cut.events
    assert (event.peak, event.reason, event.camera) == (expected.peak, expected.reason, "drive")
    assert after_noon(event.start_time) == pytest.approx(expected.start, abs=0.002)
    assert event.seconds == pytest.approx(expected.seconds, abs=0.002)
    assert event.clip != event.last_clip
    assert (cut.notices, cut.unrecorded, cut.unwatched) == ([], [], [])

    def in_whole(name, frame):
        return round(25 * after_noon(cut.clip(name).start)) + int(frame)

    (row,) = rows_of(tmp_path / "out/events.csv")
    assert row["start_time"].startswith("2024-11-05T17:30:1")
    assert row["start_time"].endswith("+05:30")
    assert in_whole(row["clip"], row["first_frame"]) == expected.first_frame
    assert in_whole(row["last_clip"], row["last_frame"]) == expected.last_frame
    boxes = rows_of(tmp_path / "out/boxes.csv")
    assert [in_whole(b["clip"], b["frame"]) for b in boxes] == [b.frame for b in expected.boxes]
    from_0 = {row["clip"] for row in rows_of(tmp_path / "out/scores.csv") if row["frame"] == "0"}
    assert from_0 == set(cut.scores)
    assert read_scan(tmp_path / "out").events == cut.events
    parts = cut.by_clip(event)
    assert sum(part.last_frame - part.first_frame + 1 for part in parts) == (
        expected.last_frame - expected.first_frame + 1
    )


def test_a_gap_raises_no_event_and_is_listed(model, tmp_path):
    shown = pictures(20)
    for first, stop in (0, 4), (7, 11), (12, 16):
        record(tmp_path, shown[10 * first : 10 * stop], first)
    record(tmp_path, shown[:40], 3600)
    scan = model.scan(tmp_path)
    assert scan.events == []
    assert [(after_noon(gap.start), gap.seconds) for gap in scan.unrecorded] == [(4, 3), (16, 3584)]


def test_what_two_overlapping_files_both_show_is_one_event(model, tmp_path):
    shown = pictures(14, 4)
    record(tmp_path, shown[:90])
    record(tmp_path, shown[30:], 3, each_s=20)
    assert [after_noon(e.start_time) for e in model.scan(tmp_path).events] == [
        pytest.approx(4, abs=1)
    ]


def test_an_unreadable_file_is_unwatched_and_not_unrecorded(model, tmp_path):
    record(tmp_path, pictures(20)[:90], each_s=3)[1].write_bytes(b"rubbish")
    scan = model.scan(tmp_path)
    assert [(after_noon(span.start), span.seconds) for span in scan.unwatched] == [(3, 3)]
    assert (scan.complete, scan.unrecorded, scan.events) == (False, [], [])


def test_only_the_span_asked_for_is_reported_by_the_corrected_clock(model, tmp_path):
    record(tmp_path, pictures(30, 2, 13, 25))
    span = {"since": "2024-11-05 13:00:14", "until": "2024-11-05 13:00:30"}
    scan = model.scan(tmp_path, **span, timezone="UTC", clock_offset="1h")
    assert [(e.number, after_noon(e.start_time)) for e in scan.events] == [
        (1, pytest.approx(3613, abs=1))
    ]


def test_a_long_recording_judged_file_by_file_gives_the_same_events(model, tmp_path, monkeypatch):
    record(tmp_path, pictures(30, 2, 13, 25), each_s=2)
    scan = model.scan(tmp_path)
    monkeypatch.setattr(builder, "_ROWS_AT_ONCE", 1)
    assert len(scan.events) == 3
    assert findings.assemble(model.trained, scan.clips).events == scan.events


def test_find_reports_a_moment_across_a_seam_by_the_clock(tmp_path):
    record(tmp_path, pictures(14, 4), each_s=5)
    (moment,) = oddframe.find(tmp_path, top=1).events
    assert after_noon(moment.start_time) < 5 < after_noon(moment.end_time)


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_each_camera_is_learned_and_all_are_scanned_into_one_report(model, tmp_path):
    for camera in "drive", "yard":
        record(tmp_path / "normal", pictures(20), camera=camera)
    record(tmp_path / "normal", pictures(20)[:20], camera="brief")
    record(tmp_path / "today", pictures(14, 4), camera="yard")
    record(tmp_path / "today", pictures(20)[:20], camera="new")
    with pytest.raises(UsageError, match=r"new \(1 file\), yard \(2 files\).*--camera"):
        model.scan(tmp_path / "today")
    options = "--each-camera", "--preset", "sustained-speed", "--budget", 5, "--json"
    learned = command("learn", tmp_path / "normal", "--model", tmp_path / "models", *options)
    told = json.loads(learned.stdout)
    assert (learned.exit_code, [*told["failed"]]) == (3, ["brief"])
    assert [one["summary"]["budget"] for one in told["cameras"].values()] == [5, 5]

    where = "--model", tmp_path / "models", "--out", tmp_path / "out", "--no-media"
    scanned = command("scan", tmp_path / "today", *where, "--timezone", "Europe/Berlin")
    assert scanned.exit_code == 3
    assert "2024-11-05 13:00:1" in scanned.stdout
    scan = read_scan(tmp_path / "out")
    assert [event.camera for event in scan.events] == ["yard"]
    assert [(n.camera, n.kind) for n in scan.notices] == [
        ("drive", "no footage"),
        ("new", "no model"),
    ]
    record(tmp_path / "today", pictures(14, 8), camera="drive")
    assert command("scan", tmp_path / "today", *where).exit_code == 0
    assert [event.camera for event in read_scan(tmp_path / "out").events] == ["drive", "yard"]


@pytest.mark.parametrize(
    ("hours", "stale"), [(range(24), True), (range(0, 24, 6), False), ([0, *[23] * 30], False)]
)
def test_events_that_stay_far_above_the_budget_give_a_notice(model, tmp_path, hours, stale):
    record(tmp_path, pictures(14, 4)[:80])
    scan = model.scan(tmp_path)
    scan.events = [replace(scan.events[0], start_time=NOON - timedelta(hours=h)) for h in hours]
    trained = replace(model.trained, summary={"budget": 2.0})
    assert [n.kind for n in stale_notices(scan, {"drive": trained})] == ["stale model"] * stale
