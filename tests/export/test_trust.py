"""What an export says of itself is true: its gaps, its clock, its names and its checksums."""

import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from reported import FPS, filmed, in_a_row, listed, spanning, timed
from sounded import heard, shown, write_with_sound
from typer.testing import CliRunner
from videos import number_of, numbered, write_video

from oddframe.cli.main import app
from oddframe.errors import FootageError
from oddframe.export import captions
from oddframe.export.stage import staged
from oddframe.folders import claim
from oddframe.footage.clock import later
from oddframe.report.page import write_report
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan
from oddframe.scanning.cache_keys import content_of

BERLIN = ZoneInfo("Europe/Berlin")
START = datetime(2026, 11, 1, 22, 0, tzinfo=BERLIN)
CARD = "card"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(folder, clips, events=(), media=False):
    for clip in clips:
        clip.content = content_of(clip.source)
    scan = Scan(clips, list(events), zone=BERLIN)
    with claim(folder / "scan", "scan") as output, output.replace() as stage:
        write_scan(scan, stage)
        if media:
            write_report(scan, stage, None, media=True)
    return scan


def in_files(folder, count, seconds=4):
    """Frame N is at N / FPS seconds after START."""
    clips = [
        filmed(folder / f"{n}.mp4", seconds, first=n * seconds * FPS, name=str(n))
        for n in range(count)
    ]
    return in_a_row(clips, START)


def export(*options, status=0):
    """The record, the files by kind, and what was told."""
    arguments = ["export", "scan", "--out", "out", "--json", *map(str, options)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    record = json.loads(result.stdout)
    files = {}
    for file in record["files"]:
        files.setdefault(file["kind"], []).append(f"out/{file['file']}")
    return record, files, result.stderr


def is_card(picture):
    return np.abs(np.median(picture, axis=(0, 1)) - (20, 30, 90)).max() < 8


def played(path):
    return [CARD if is_card(picture) else number_of(picture) for picture in shown(path)[1]]


def at(seconds):
    return later(START, seconds).isoformat()


def gaps(record):
    return [(gap["start_time"], gap["end_time"], gap["why"]) for gap in record["gaps"]]


def test_five_hours_without_footage_are_a_card_a_gap_and_a_second_original(tmp_path):
    clips = []
    for n in range(2):
        path = write_with_sound(tmp_path / f"{n}.mp4", 2, first=10 * n, fps=FPS)
        clips.append(timed(listed(path, 2, str(n)), later(START, 18002 * n)))
    save(tmp_path, clips)
    record, files, told = export("--since", "2026-11-01 21:30", "--until", "2026-11-02 04:00")
    assert played(*files["playable"]) == [*range(10), *[CARD] * 15, *range(10, 20)]
    assert heard(*files["playable"])[1] == pytest.approx(7, abs=0.3)
    assert gaps(record) == [(at(2), at(18002), "not recorded, or not scanned")]
    assert [record["gaps"][0][key] for key in ("seconds", "plays_at", "resumes_at")] == [
        18000,
        2,
        5,
    ]
    assert (record["seconds"], record["footage_seconds"]) == (7, 4)
    assert {path: played(path) for path in files["original"]} == {
        "out/drive_2026-11-01_22-00-00-original.mp4": [*range(10)],
        "out/drive_2026-11-02_03-00-02-original.mp4": [*range(10, 20)],
    }
    for words in "A gap of 5 h", "the first 30 min", "the last 59 min 56 s":
        assert words in told


def test_an_event_shows_a_gap_between_its_files(tmp_path):
    clips = in_files(tmp_path, 2)
    clips[1].start, clips[1].offset = later(START, 24), 24
    save(tmp_path, clips, [spanning(1, clips[0], 3, clips[1], 1)])
    record, files, _ = export("--event", 1, "--pad", 1)
    assert played(*files["playable"]) == [*range(10, 20), *[CARD] * 15, *range(20, 30)]
    assert gaps(record) == [(at(4), at(24), "not recorded, or not scanned")]


def test_an_event_shows_a_pause_inside_one_file(tmp_path):
    times = [n / FPS + 600 * (n >= 20) for n in range(40)]
    clip = timed(
        listed(write_video(tmp_path / "a.mkv", numbered(40), FPS, times=times), 608), START
    )
    clip.coverage.frames, clip.coverage.gaps = 40, [(4, 604)]
    save(tmp_path, [clip], [spanning(1, clip, 3, clip, 605)])
    record, files, _ = export("--event", 1, "--pad", 1)
    assert played(*files["playable"]) == [*range(10, 20), *[CARD] * 15, *range(20, 30)]
    assert gaps(record) == [(at(4), at(604), "not recorded, or not scanned")]
    assert (record["seconds"], len(record["sources"])) == (7, 1)


def test_a_deleted_file_is_a_gap_and_names_follow_what_is_left(tmp_path):
    clips = in_files(tmp_path, 4)
    save(tmp_path, clips, [spanning(1, clips[0], 1, clips[3], 3)])
    clips[0].path.unlink()
    clips[2].path.unlink()
    record, files, _ = export("--event", 1, status=3)
    assert gaps(record) == [(at(8), at(12), "gone or damaged")]
    assert (files["playable"], record["start_time"]) == (
        ["out/drive_2026-11-01_22-00-04.mp4"],
        at(4),
    )
    assert [played(path) for path in files["original"]] == [[*range(20, 40)], [*range(60, 80)]]


def test_each_file_is_named_after_its_first_frame(tmp_path):
    (clip,) = clips = in_files(tmp_path, 1, 20)
    scan = save(tmp_path, clips, [spanning(1, clip, 10.4, clip, 12)])
    record, _, _ = export("--event", scan.events[0].id)
    assert record["event"]["id"] == scan.events[0].id
    firsts = []
    for file in record["files"]:
        path = f"out/{file['file']}"
        firsts.append(number_of(cv2.imread(path)) if path.endswith("jpg") else played(path)[0])
        moment = START + timedelta(seconds=firsts[-1] / FPS)
        assert file["file"].startswith(f"drive_{moment:%Y-%m-%d_%H-%M-%S}")
        assert datetime.fromisoformat(file["start_time"]) == moment
    assert firsts == [27, 20, 52]


def test_the_clock_is_drawn_below_the_picture_and_runs_with_it(tmp_path):
    clips = in_files(tmp_path, 2)
    save(tmp_path, clips, [spanning(1, clips[0], 3, clips[1], 1)])
    plain, drawn = (export("--event", 1, "--pad", 0, *more)[1] for more in ([], ["--clock"]))
    height, width, _ = shown(*plain["playable"])[1][0].shape
    texts = [f"2026-11-01 22:00:{n / FPS:04.1f} +01:00" for n in range(40)]
    lines = np.array([captions.with_line_below(np.zeros((0, width, 3), "u1"), t) for t in texts])
    pictures = shown(*drawn["playable"])[1]
    read = [np.abs(lines - p[height:].astype(int)).sum(axis=(1, 2, 3)).argmin() for p in pictures]
    assert read == [number_of(picture[:height]) for picture in pictures] == [*range(15, 26)]


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="sha256sum is not installed")
def test_sha256sum_checks_every_file_in_the_folder_itself(tmp_path):
    clips = in_files(tmp_path, 1)
    save(tmp_path, clips, [spanning(1, clips[0], 1, clips[0], 2)])
    files = [export("--event", 1)[1] for _ in range(2)]
    sums = {path.name for path in tmp_path.glob("out/*.sha256")}

    def check():
        return subprocess.run(["sha256sum", "-c", *sums], cwd="out", capture_output=True, text=True)

    others = set(os.listdir("out")) - sums - {".oddframe"}
    assert set(check().stdout.splitlines()) == {f"{name}: OK" for name in others}
    assert (check().returncode, len(others)) == (0, 10)
    (tmp_path / files[0]["still"][0]).write_bytes(b"retouched")
    assert check().returncode == 1


@pytest.fixture
def reported(tmp_path):
    clips = in_files(tmp_path, 3)
    return save(tmp_path, clips, [spanning(1, clips[0], 3, clips[2], 1)], media=True)


def scene_numbers(path):
    """The label hides the frame's number, so frames are known by their texture."""
    known = np.array(numbered(64))[:, 24:].astype(int)
    seen = (cv2.resize(picture, (96, 64))[24:] for picture in shown(path)[1])
    return [np.abs(known - picture).sum(axis=(1, 2, 3)).argmin() for picture in seen]


@pytest.mark.parametrize("lost", ["deleted", "reused", "ruined"])
def test_the_scans_own_clip_stands_in_for_footage_that_is_gone(reported, tmp_path, lost):
    for clip in reported.clips:
        clip.path.unlink()
        if lost == "reused":
            write_video(clip.path, numbered(20, first=700), FPS)
        elif lost == "ruined":
            clip.path.write_bytes(b"nothing")
    name = reported.events[0].id
    record, files, told = export("--event", name, status=3)
    assert set(files) == {"playable", "scan clip", "still"}
    assert files["scan clip"] == ["out/drive_2026-11-01_22-00-01-scan-clip.mp4"]
    kept = tmp_path / f"scan/media/event-{name}.mp4"
    assert (tmp_path / files["scan clip"][0]).read_bytes() == kept.read_bytes()
    assert scene_numbers(*files["playable"]) == [*range(5, 55)]
    assert record["from_scan_clips"] == [
        {"event": name, "start_time": at(1), "end_time": at(11), "seconds": 10, "plays_at": 0}
    ]
    assert (record["sources"], record["gaps"]) == ([], [])
    assert f"the scan's own clip of event {name}" in told


def test_in_a_span_it_stands_in_only_for_the_file_that_is_gone(reported):
    reported.clips[1].path.unlink()
    record, files, _ = export("--since", "2026-11-01 22:00", "--until", "22:01", status=3)
    assert scene_numbers(*files["playable"]) == [*range(60)]
    (span,) = record["from_scan_clips"]
    assert (span["start_time"], span["end_time"], span["plays_at"]) == (at(4), at(8), 4)
    assert [played(path) for path in files["original"]] == [[*range(20)], [*range(40, 60)]]


def test_what_the_scans_clip_leaves_out_of_a_long_event_is_a_gap(tmp_path):
    (clip,) = clips = in_files(tmp_path, 1, 50)
    save(tmp_path, clips, [spanning(1, clip, 2, clip, 48, peak_s=40)], media=True)
    clip.path.unlink()
    record, files, _ = export("--event", 1, status=3)
    assert gaps(record) == [(at(10), at(30), "gone or damaged")]
    assert played(*files["playable"]).count(CARD) == 15


def test_the_clip_of_a_neighbouring_event_is_not_handed_on(tmp_path):
    (clip,) = clips = in_files(tmp_path, 1, 8)
    events = [spanning(1, clip, 1, clip, 2), spanning(2, clip, 5, clip, 6)]
    scan = save(tmp_path, clips, events, media=True)
    clip.path.unlink()
    record, files, _ = export("--event", 2, status=3)
    assert [span["event"] for span in record["from_scan_clips"]] == [scan.events[1].id]
    assert files["scan clip"] == ["out/drive_2026-11-01_22-00-03-scan-clip.mp4"]


def test_a_damaged_scan_clip_is_not_handed_on(reported, tmp_path):
    for clip in reported.clips:
        clip.path.unlink()
    (tmp_path / f"scan/media/event-{reported.events[0].id}.mp4").write_bytes(b"cut")
    with pytest.raises(FootageError, match="no clip of that time that can be read"):
        export("--event", 1)
    assert not (tmp_path / "out").exists()


def in_a_process(setup):
    program = f"import os, resource, signal\nfrom oddframe.export import folder\n{setup}\n"
    program += "from oddframe.cli.main import main; main()"
    arguments = ["export", "scan", "--event", "1", "--out", "out"]
    return subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX limits")
@pytest.mark.parametrize("room", [0, 5000])
def test_a_full_disk_is_named_and_leaves_nothing(reported, tmp_path, room):
    done = in_a_process(f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))")
    assert done.returncode == 1
    assert done.stderr.endswith("out (File too large); make room, or name another folder.\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_a_killed_export_hides_nothing_and_the_next_one_tidies_up(reported, tmp_path):
    out = tmp_path / "out"
    stop = "folder.write_still = lambda *_: os.kill(os.getpid(), signal.{})"
    assert in_a_process(stop.format("SIGTERM")).returncode == 128 + signal.SIGTERM
    assert not out.exists()
    assert in_a_process(stop.format("SIGKILL")).returncode == -signal.SIGKILL
    (left,) = out.glob("[!.]*")
    assert left.name.startswith("unfinished-export-")
    (out / ".export-0_1_0abc").mkdir()
    (out / "unfinished-export-notes").mkdir()
    with staged(out) as running:
        export("--event", 1)
        folders = {path.name for path in out.iterdir() if path.is_dir()}
    assert folders == {".oddframe", "unfinished-export-notes", running.name}
