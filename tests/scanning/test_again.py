"""Scanning into the same folder again, as cron does, while the recorder writes and deletes."""

import errno
import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

import av
import numpy as np
import pytest
from archives import NOON, after_noon, frigate_path, model_in, pictures, record, write_normal
from videos import write_video

import oddframe
from oddframe import folders
from oddframe.api import Cameras
from oddframe.errors import FolderError, FootageError, TableError
from oddframe.footage.decoding import video
from oddframe.progress import Progress
from oddframe.results.folder import read_scan
from oddframe.scanning import growing


class Tally(Progress):
    """Counts the seconds that are scanned, and does something when scanning begins."""

    def __init__(self, at_start=None, stop_after_s=None):
        self.seconds, self._at_start, self._stop_after_s = 0, at_start, stop_after_s

    def start(self, task, total):
        if task == "Scanning" and self._at_start:
            self._at_start()

    def advance(self, amount):
        self.seconds += amount
        if self._stop_after_s and self.seconds > self._stop_after_s:
            raise KeyboardInterrupt


@pytest.fixture
def tree(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def scan(tmp_path_factory, tree, tmp_path):
    def scanning(**options):
        return model_in(tmp_path_factory).scan(tree, tmp_path / "out", media=False, **options)

    return scanning


def starts(scan):
    return [round(after_noon(event.start_time)) for event in scan.events]


SHOWN = pictures(14, 4)


def test_only_new_files_are_scanned_and_the_result_is_that_of_one_scan(scan, tree, tmp_path):
    record(tree, SHOWN[:60], each_s=3)
    scan()
    record(tree, SHOWN[60:], 6, each_s=4)
    second = scan(progress=(tally := Tally()))
    assert tally.seconds == pytest.approx(8, abs=0.7)
    third = scan(progress=(tally := Tally()))
    assert tally.seconds == 0
    shutil.rmtree(tmp_path / "out")
    once = scan()
    assert len(once.events) == 1
    assert second.events == third.events == once.events
    np.testing.assert_equal(third.scores, once.scores)


def test_a_changed_file_or_setting_is_scanned_again(scan, tree):
    record(tree, SHOWN[:80])
    peak = scan().events[0].peak
    assert scan(sensitivity=1.1).events[0].peak == pytest.approx(1.1 * peak)
    record(tree, pictures(20)[:70])
    changed = scan(sensitivity=1.1)
    assert [(clip.gone, clip.coverage.frames) for clip in changed.clips] == [
        (True, 80),
        (False, 70),
    ]
    assert [changed.clip(event.clip).gone for event in changed.events] == [True]


def test_an_interrupted_scan_goes_on_from_the_last_finished_file(scan, tree):
    record(tree, SHOWN, each_s=2)
    with pytest.raises(KeyboardInterrupt):
        scan(progress=Tally(stop_after_s=6.5))
    resumed = scan(progress=(tally := Tally()))
    assert tally.seconds == pytest.approx(8)
    assert starts(resumed) == [4]


def test_a_second_scan_of_the_folder_is_turned_away(scan, tree, tmp_path):
    record(tree, SHOWN[:20])
    with folders.claim(tmp_path / "out", "scan"), pytest.raises(FolderError, match="Another"):
        scan()


def test_a_file_named_as_unfinished_waits_and_is_scanned_once(scan, tree):
    last = record(tree, SHOWN[:80], each_s=4)[1]
    unfinished = last.rename(last.with_suffix(".mp4_"))
    first = scan()
    assert (len(first.clips), len(first.waiting), first.complete) == (1, 1, True)
    assert [span.why for span in first.unwatched] == ["the file is still being written"]
    unfinished.rename(last)
    second = scan()
    assert (len(second.clips), second.waiting, starts(second)) == (2, [], [4])


@pytest.mark.parametrize("kind", ["without its index", "growing"])
def test_the_newest_file_waits_while_it_is_written(scan, tree, kind, monkeypatch):
    monkeypatch.setattr(growing, "SETTLED_S", 0)
    last = record(tree, SHOWN[:80], each_s=4)[1]
    whole = last.read_bytes()
    last.write_bytes(whole if kind == "growing" else whole[:5000])
    grow = Tally(lambda: last.write_bytes(whole + bytes(8)) if kind == "growing" else None)
    first = scan(progress=grow)
    assert (len(first.clips), len(first.waiting), first.complete) == (1, 1, True)
    last.write_bytes(whole)
    assert starts(scan()) == [4]


def test_a_file_that_stays_unfinished_is_reported_in_the_end(scan, tree):
    last = record(tree, SHOWN[:40], each_s=2)[1]
    last.write_bytes(last.read_bytes()[:5000])
    os.utime(last, (0, 0))
    assert not scan().complete


def test_a_file_deleted_during_the_scan_is_reported_and_the_rest_are_scanned(scan, tree):
    paths = record(tree, SHOWN[:80], each_s=2)
    result = scan(progress=Tally(paths[0].unlink))
    assert "is gone" in result.clips[0].coverage.problems[0].message
    assert (result.complete, starts(result)) == (False, [4])


def test_events_outlive_files_that_the_recorder_has_deleted(scan, tree):
    old = record(tree, SHOWN[:80], each_s=4)
    before = scan()
    for path in old:
        path.unlink()
    record(tree, SHOWN[80:], 8)
    after = scan()
    assert after.events == before.events != []
    assert ([clip.gone for clip in after.clips], after.complete) == ([True, True, False], True)
    assert scan(sensitivity=0.9).events == before.events


def test_an_empty_mount_fails_and_loses_nothing(scan, tree, tmp_path):
    record(tree, SHOWN[:80])
    scan()
    tree.rename(tmp_path / "away")
    tree.mkdir()
    with pytest.raises(FootageError, match="mounted"):
        scan(keep_days=1)
    assert starts(read_scan(tmp_path / "out")) == [4]


def test_keep_drops_old_days_and_holds_newer_ones_that_since_leaves_out(scan, tree, tmp_path):
    day = 86_400
    for days in 0, 1:
        record(tree, SHOWN[:80], days * day)
    assert starts(scan(keep_days=1.5)) == [4, day + 4]
    record(tree, SHOWN[:80], 2 * day)
    latest = scan(keep_days=1.5, since=NOON + timedelta(days=2), progress=(tally := Tally()))
    assert (starts(latest), tally.seconds) == ([day + 4, 2 * day + 4], pytest.approx(8))
    assert starts(scan(since=NOON + timedelta(days=2), replace=True)) == [2 * day + 4]


def test_damaged_readings_are_made_again(scan, tree, tmp_path):
    record(tree, SHOWN[:80])
    scan()
    for path in tmp_path.glob("out/readings/*.npz"):
        path.write_bytes(b"")
    assert starts(scan()) == [4]


@pytest.mark.parametrize("late", [0, 1])
def test_a_file_that_comes_late_gives_the_result_of_one_scan(scan, tree, tmp_path, late):
    path = record(tree, SHOWN[:90], each_s=3)[late]
    away = path.rename(tmp_path / "away")
    scan()
    away.rename(path)
    second = scan()
    shutil.rmtree(tmp_path / "out")
    once = scan()
    assert second.events == once.events != []
    np.testing.assert_equal(second.scores, once.scores)


def test_a_file_that_goes_bad_is_reported_and_keeps_its_events(scan, tree):
    first, _ = record(tree, SHOWN[:100], each_s=8)
    scan()
    whole = first.read_bytes()
    first.write_bytes(b"rubbish")
    scan()
    bad = scan(progress=(tally := Tally()))
    assert (starts(bad), len(bad.clips[0].coverage.problems), tally.seconds) == ([4], 1, 0)
    first.write_bytes(whole)
    assert scan().complete


def test_a_file_whose_disk_failed_halfway_is_read_again(scan, tree, monkeypatch):
    record(tree, SHOWN[:80])
    coded_frames = video.coded_frames

    def failing(*arguments):
        yield from islice(coded_frames(*arguments), 30)
        raise av.error.OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(video, "coded_frames", failing)
        assert not scan().complete
    again = scan()
    assert (again.complete, starts(again)) == (True, [4])


def test_a_file_that_was_moved_is_not_there_twice(scan, tree):
    record(tree, SHOWN[:80])
    (tree / "2024-11-05/12/drive/00.07.mp4").rename(path := tree / "2024-11-05_12-00-07.mp4")
    shutil.rmtree(tree / "2024-11-05")
    scan()
    path.rename(path.with_stem("2024-11-05_12-00-07_kept"))
    assert [clip.gone for clip in scan().clips] == [False]


def test_an_old_recording_that_is_cut_off_is_scanned_though_it_was_just_copied(scan, tree):
    path = write_video(frigate_path(tree, NOON), SHOWN, container_options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: -path.stat().st_size // 5])
    result = scan()
    assert (result.waiting, result.complete, len(result.events)) == ([], False, 1)


def test_keep_scans_what_it_holds_again_with_new_settings(scan, tree):
    for days in 0, 1:
        record(tree, SHOWN[:80], days * 86_400)
    peak = scan().events[0].peak
    again = scan(keep_days=3, since=NOON + timedelta(days=1), sensitivity=1.1)
    assert [event.peak for event in again.events] == pytest.approx([1.1 * peak] * 2)


def test_an_earlier_model_s_results_are_marked_and_teach_nothing(
    scan, tree, tmp_path, tmp_path_factory
):
    (old,) = record(tree, SHOWN[:80])
    name = scan().clips[0].name
    old.unlink()
    record(tree, SHOWN[:20], 3600)
    trained = model_in(tmp_path_factory).trained
    other = oddframe.Model(replace(trained, summary=trained.summary | {"seed": 1}))
    other.scan(tree, tmp_path / "out", media=False)
    stored = read_scan(tmp_path / "out")
    assert ([clip.outdated for clip in stored.clips], starts(stored)) == ([True, False], [4])
    (tmp_path / "labels.csv").write_text(f"clip,start,end\n{name},4,7\n")
    with pytest.raises(TableError, match="labels"):
        other.teach(stored, tmp_path / "labels.csv")

    normal = write_normal(tmp_path_factory.mktemp("normal"))
    oddframe.learn(normal, preset="amount-of-motion").scan(tree, tmp_path / "out")
    assert starts(read_scan(tmp_path / "out")) == [4]


def test_a_camera_that_has_stopped_does_not_pass_for_a_quiet_one(tree, tmp_path_factory):
    now = datetime.now(UTC).replace(microsecond=0)
    for camera, hours in ("drive", 2), ("yard", 5), ("shed", 50):
        record(tree, SHOWN[:20], camera=camera, start=now - timedelta(hours=hours))
    models = Cameras(dict.fromkeys(["drive", "yard", "shed"], model_in(tmp_path_factory)))

    def hours_unrecorded(scan):
        return {gap.camera: round(gap.seconds / 3600) for gap in scan.unrecorded}

    assert hours_unrecorded(models.scan(tree)) == {"yard": 3, "shed": 48}
    kept = models.scan(tree, keep_days=1)
    assert hours_unrecorded(kept) == {"drive": 2, "yard": 5}
    assert [(notice.camera, notice.kind) for notice in kept.notices] == [("shed", "no footage")]


@pytest.mark.parametrize("lock", ["~$events.csv", ".~lock.events.csv#"])
def test_a_table_that_is_open_in_a_spreadsheet_stops_no_scan(scan, tree, tmp_path, lock):
    record(tree, SHOWN[:20])
    scan()
    (tmp_path / "out" / lock).touch()
    assert scan().complete
