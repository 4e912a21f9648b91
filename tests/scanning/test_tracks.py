"""Tracks in a scan's folder, and a stay in a recording that is split."""

import csv
from datetime import timedelta

import cv2
import followed
import numpy as np
import pytest
from archives import LOSSLESS, NOON, record
from followed import FPS, scene
from videos import write_video

from oddframe.demo.scene import Incident
from oddframe.errors import FolderError
from oddframe.events.following import DOWN
from oddframe.model.trained import Predictors
from oddframe.predictors.tracks import TrackSettings
from oddframe.results.folder import read_scan
from oddframe.scanning import batch
from oddframe.scanning.jobs import plan
from oddframe.workers import Threads

WALKER = Incident("wrong way", 4, 60)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return followed.model_in(tmp_path_factory)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_walker_is_one_track_across_seams_with_his_boxes(model, tmp_path):
    record(tmp_path / "in", scene(30, WALKER), fps=FPS)
    scan = model.scan(tmp_path / "in", tmp_path / "out", media=False, timezone="UTC")
    (row,), (track,) = rows(tmp_path / "out/tracks.csv"), read_scan(tmp_path / "out").tracks
    assert (
        ",".join(row)
        == "track,kind,clip,first_frame,last_frame,last_clip,start,end,start_time,camera"
    )
    assert (row["track"], row["kind"], row["camera"]) == ("1", "", "drive")
    assert (row["clip"], row["last_clip"]) == (scan.clips[0].name, scan.clips[1].name)
    assert (float(row["start"]), float(row["end"]) + 10) == pytest.approx(WALKER.span, abs=1)
    assert int(row["last_frame"]) == round(float(row["end"]) * FPS)
    assert track == scan.tracks[0] == scan.tracks[-1]
    assert track.start_time == NOON + timedelta(seconds=track.start)
    for after_s, x, y, width, height in track.boxes[2:-2]:
        left, top, wide, tall = np.divide(WALKER.box(track.start + after_s, (1000, 1000)), 1000)
        assert (x + width / 2, y, height) == pytest.approx((left + wide / 2, top, tall), abs=0.04)
    assert ",camera,id,kind," in (tmp_path / "out/events.csv").read_text("utf-8").splitlines()[0]


def test_tracks_outlive_their_footage_and_their_model(model, light_model, tmp_path):
    paths = record(tmp_path / "in", scene(20, WALKER), fps=FPS)
    before = model.scan(tmp_path / "in", tmp_path / "out", media=False, timezone="UTC").tracks
    for path in paths:
        path.unlink()
    record(tmp_path / "in", scene(10), at_s=600, fps=FPS)
    for scanner in model, light_model:
        scanner.scan(tmp_path / "in", tmp_path / "out", media=False, timezone="UTC")
        (track,) = read_scan(tmp_path / "out").tracks
        assert (track, track.boxes.tolist()) == (before[0], before[0].boxes.tolist())


def test_damaged_tracks_are_named_and_made_again(model, tmp_path):
    video = write_video(tmp_path / "walk.mp4", scene(10, WALKER), FPS)
    model.scan(video, tmp_path / "out", media=False)
    np.save(tmp_path / "out/readings/track_boxes.npy", np.zeros((1, 5), np.float32))
    with pytest.raises(FolderError, match="damaged"):
        read_scan(tmp_path / "out")
    model.scan(video, tmp_path / "out", media=False)
    assert len(read_scan(tmp_path / "out").tracks) == 1


def test_a_stay_longer_than_the_warm_up_is_the_same_in_a_split_scan(model, tmp_path, monkeypatch):
    shown = scene(20, Incident("fall", 12, 1000))
    shown += shown[-2 * FPS :] * 280
    video = write_video(tmp_path / "long.mp4", shown, FPS, options=LOSSLESS)
    whole, starts = model.scan(video, tmp_path / "out"), []

    def in_two(shares, lead_in_s, ways):
        jobs = plan(shares, lead_in_s, 2)
        starts.extend(job.start_s for job in jobs)
        return jobs

    monkeypatch.setattr(Predictors, "lead_in_s", TrackSettings().lead_in_s)
    monkeypatch.setattr(batch, "plan", in_two)
    monkeypatch.setattr(batch, "_local_workers", lambda *_: Threads(1))
    split = model.scan(video)
    assert max(starts) > 20  # One part never saw the fall.
    assert np.array_equal(split.clips[0].readings.sightings, whole.clips[0].readings.sightings)
    (event,) = whole.events
    assert (split.events, list(split.tracks)) == ([event], list(whole.tracks))
    assert (event.reason, event.last_frame) == (DOWN.reason, len(shown) - 1)
    assert [track.last_frame > len(shown) - 6 * FPS for track in whole.tracks] == [True]
    scores = [float(row["score"]) for row in rows(tmp_path / "out/scores.csv")]
    assert min(scores[20 * FPS :]) > 1
    assert read_scan(tmp_path / "out").scores["long"] == pytest.approx(scores, abs=1e-4)

    seen, expected = (
        cv2.resize(cv2.imread(str(next(tmp_path.rglob(f"*-{name}.jpg")))), followed.SIZE)
        for name in ("seen", "expected")
    )
    box = event.boxes[-1]
    there = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
    empty = scene(1)[0][..., ::-1]
    assert cv2.absdiff(expected, empty)[there].mean() < cv2.absdiff(seen, empty)[there].mean() / 2
