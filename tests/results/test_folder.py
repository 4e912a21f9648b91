import csv
import json
import os
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from oddframe import folders
from oddframe.detection.findings import Box, Event, Notice
from oddframe.detection.readings import REGION, Readings
from oddframe.errors import FolderError
from oddframe.footage.coverage import Coverage, Problem
from oddframe.results.folder import read_scan, summary, write_scan
from oddframe.results.scan import Scan, ScannedClip


def scanned(name, rows=20):
    scores = np.random.default_rng(rows).random(rows, np.float32)
    readings = Readings(
        np.arange(rows) * 2,
        np.arange(rows) / 10,
        scores,
        {"speed": scores / 2, "../odd name": scores / 3},
        {"psnr": np.full(rows, np.nan, np.float32)},
        np.array([(3, 0.1, 0.2, 0.3, 0.4, 1.5)] if rows else [], REGION),
    )
    maps = {"strangeness": np.ones((rows, 3, 4), np.float16)}
    coverage = Coverage(640, 360, frames=rows * 2, seconds=rows / 10)
    return ScannedClip(name, Path("/footage", f"{name}.mp4"), coverage, readings, maps)


def a_scan(name="yard/monday"):
    damaged = scanned("tuesday", 30)
    damaged.coverage.problems.append(Problem("Damaged packets.", 1.0, 1.5))
    boxes = (Box(6, 10, 20, 30, 40, 1.25), Box(8, 12, 20, 30, 40, 1.5))
    return Scan(
        [scanned(name), damaged, scanned("empty", 0)],
        [
            Event(1, name, 6, 9, 0.3, 0.5, 1.5, 8, 0.4, "faster than usual here", boxes),
            Event(2, "tuesday", 2, 3, 0.1, 0.2, 1.1, 2, 0.1, "unfamiliar object"),
        ],
        [Notice("covered", "tuesday", 40, 59, 2.0, 3.0, "The lens is covered.")],
        {"path": "models/yard", "preset": "default"},
        {"sensitivity": 1.0},
    )


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def folder(tmp_path):
    write_scan(a_scan(), tmp_path / "scan")
    return tmp_path / "scan"


def test_a_scan_reads_back_as_it_was_written(folder):
    written, read = a_scan(), read_scan(folder)
    assert (read.events, read.notices) == (written.events, written.notices)
    assert (read.model, read.settings) == (written.model, written.settings)
    for got, clip in zip(read.clips, written.clips, strict=True):
        assert (got.name, got.path, got.coverage) == (clip.name, clip.path, clip.coverage)
        np.testing.assert_equal(vars(got.readings), vars(clip.readings))
        np.testing.assert_equal(got.maps, clip.maps)


def test_a_scan_of_nothing_still_has_every_file(tmp_path):
    write_scan(Scan([], []), tmp_path)
    assert read_scan(tmp_path) == Scan([], [])
    assert [len(rows_of(sheet)) for sheet in tmp_path.glob("*.csv")] == [1, 1, 1, 1]


def test_the_csv_files_have_the_promised_columns(folder):
    scores, events, boxes = (
        [",".join(row) for row in rows_of(folder / f"{name}.csv")]
        for name in ("scores", "events", "boxes")
    )
    assert scores[0] == "clip,frame,seconds,score"
    assert scores[2].startswith("yard/monday,2,0.100,0.")
    assert len(scores) == 1 + 20 + 30
    assert events[0].startswith(
        "event,clip,first_frame,last_frame,start,end,peak,reason,start_time,last_clip"
    )
    assert events[1].startswith(
        "1,yard/monday,6,9,0.300,0.500,1.5,faster than usual here,,yard/monday"
    )
    assert boxes[:2] == [
        "clip,frame,event,x,y,width,height,score",
        "yard/monday,6,1,10,20,30,40,1.25",
    ]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_scores_that_barely_differ_keep_their_order(tmp_path, kind):
    clip = scanned("close", 20)
    levels = np.array([1e-9, 0.3, 1, 7e4], kind).repeat(5)
    clip.readings.scores = levels + np.spacing(levels) * np.tile(np.arange(5, dtype=kind), 4)
    write_scan(Scan([clip], []), tmp_path)
    written = [float(row[3]) for row in rows_of(tmp_path / "scores.csv")[1:]]
    assert np.all(np.diff(written) > 0)


def test_a_frame_without_a_score_is_written_as_zero(tmp_path):
    clip = scanned("warming up")
    clip.readings.scores[0] = np.nan
    write_scan(Scan([clip], []), tmp_path)
    assert float(rows_of(tmp_path / "scores.csv")[1][3]) == 0


@pytest.mark.parametrize(
    "name", ["=1+1", "@home", "-2", 'a,"b"\nc\rd', "Straße 5", os.fsdecode(b"caf\xe9")]
)
def test_an_odd_clip_name_stays_text_and_reads_back(tmp_path, name):
    write_scan(a_scan(name), tmp_path)
    read = read_scan(tmp_path)
    assert read.clips[0].name == read.events[0].clip == name
    assert read.clips[0].path.name == f"{name}.mp4"
    event = rows_of(tmp_path / "events.csv")[1]
    cells = {event[1], event[9]}
    cells |= {rows_of(tmp_path / sheet)[1][0] for sheet in ("scores.csv", "boxes.csv")}
    (cell,) = cells
    assert cell[0] not in "=+-@"


def test_saving_a_csv_file_from_a_spreadsheet_does_no_harm(folder):
    (folder / "events.csv").write_text("event;clip\n1;1,5\n", encoding="utf-16")
    assert read_scan(folder).events == a_scan().events


def test_the_summary_is_plain_json_with_the_time_covered():
    scan = a_scan()
    scan.events[0] = replace(scan.events[0], first_frame=np.int64(6), peak=np.float32(1.5))
    scan.model["path"] = Path("models/yard")
    told = summary(scan)
    assert json.loads(json.dumps(told)) == told == summary(a_scan())
    assert "boxes" not in told["events"][0]
    assert not told["complete"]
    assert told["clips"][1]["covered_seconds"] == 2.5
    assert told["clips"][1]["problems"] == [
        {"message": "Damaged packets.", "start": 1.0, "end": 1.5, "passing": False}
    ]


def test_maps_are_copied_without_being_loaded(tmp_path):
    clip = scanned("long", 200)
    clip.maps = {"error": np.ones((200, 100, 100), np.float32)}
    write_scan(Scan([clip], []), tmp_path / "first")
    tracemalloc.start()
    stored = read_scan(tmp_path / "first")
    write_scan(stored, tmp_path / "second")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert isinstance(stored.clips[0].maps["error"], np.memmap)
    assert peak < clip.maps["error"].nbytes / 4
    assert read_scan(tmp_path / "second").clips[0].maps["error"].all()


def test_many_short_clips_share_a_few_files(tmp_path):
    clips = [replace(scanned(f"clip{n}", 20 + n % 7), maps={}) for n in range(500)]
    write_scan(Scan(clips, []), tmp_path)
    assert len(list(tmp_path.glob("readings/*.npz"))) == 2
    for got, clip in zip(read_scan(tmp_path, lazily=True).clips, clips, strict=True):
        np.testing.assert_equal(vars(got.readings), vars(clip.readings))


def test_a_commit_that_a_crash_cut_short_is_finished_first(tmp_path):
    commit = tmp_path / ".oddframe" / "commit"
    write_scan(a_scan(), commit / "new")
    (commit / "contents.json").write_text('{"kind": "scan", "replaces": [], "files": []}')
    assert len(read_scan(tmp_path).events) == 2


def test_a_scan_replaces_an_earlier_one(tmp_path):
    for scan in (a_scan(), Scan([scanned("later")], [])):
        with folders.claim(tmp_path, "scan") as output, output.replace() as stage:
            write_scan(scan, stage)
    assert [clip.name for clip in read_scan(tmp_path).clips] == ["later"]


def test_a_missing_or_empty_folder_is_named(tmp_path):
    with pytest.raises(FolderError, match="does not exist"):
        read_scan(tmp_path / "absent")
    with pytest.raises(FolderError, match="holds no scan"):
        read_scan(tmp_path)


def test_a_scan_from_a_later_release_says_so(folder):
    (folder / "scan.json").write_text('{"format": 99}')
    with pytest.raises(FolderError, match="later release"):
        read_scan(folder)


STORED = ["scan.json", "readings/{}.npz", "readings/{}.0.npy", "readings/boxes.npy"]


def of_first_clip(name, folder):
    return name.format(json.loads((folder / "scan.json").read_text())["clips"][0]["readings"][0][0])


@pytest.mark.parametrize("name", STORED)
@pytest.mark.parametrize("share", [0, 0.5, 0.95, None])
def test_a_cut_or_missing_file_is_a_folder_error(folder, name, share):
    name = of_first_clip(name, folder)
    whole = (folder / name).read_bytes()
    (folder / name).unlink()
    if share is not None:
        (folder / name).write_bytes(whole[: int(len(whole) * share)])
    with pytest.raises(FolderError, match="scan"):
        read_scan(folder)


@pytest.mark.parametrize("change", [{"events": [{}]}, {"clips": []}, {"format": "one"}])
def test_an_index_that_makes_no_sense_is_a_folder_error(folder, change):
    index = folder / "scan.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | change))
    with pytest.raises(FolderError, match="damaged"):
        read_scan(folder)


def test_an_index_cannot_name_a_file_outside_the_readings(folder):
    index = folder / "scan.json"
    index.write_text(index.read_text().replace('[["', '[["../readings/'))
    with pytest.raises(FolderError, match="damaged"):
        read_scan(folder)


@pytest.mark.parametrize("scores", [np.zeros(3), np.array([{}] * 20, object)])
def test_a_short_or_pickled_column_is_refused(folder, scores):
    path = folder / of_first_clip("readings/{}.npz", folder)
    with np.load(path) as stored:
        columns = dict(stored)
    np.savez(path, **columns | {"scores": scores})
    with pytest.raises(FolderError, match="damaged"):
        read_scan(folder)


@pytest.mark.parametrize("name", [*STORED, "readings"])
def test_a_link_out_of_the_folder_is_not_followed(folder, tmp_path, name):
    name = of_first_clip(name, folder)
    shutil.move(folder / name, tmp_path / "outside")
    (folder / name).symlink_to(tmp_path / "outside")
    with pytest.raises(FolderError, match="is a link"):
        read_scan(folder)
