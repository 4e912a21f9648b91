"""Names from pictures to results, with a detector that goes by colour."""

import csv
import json
from dataclasses import replace
from unittest.mock import Mock

import followed
import numpy as np
import pytest
from archives import LOSSLESS
from followed import FPS, SIZE, scene
from stand_in_detector import COLOURS, write_detector
from videos import write_video
from walkways import command

import oddframe
from oddframe.api.detectors import open_detector
from oddframe.detection.readings import end_to_end
from oddframe.footage.frame import Frame
from oddframe.naming.namer import Naming, detector_for
from oddframe.naming.questions import EARNED_A_SECOND, IN_HAND, PERIOD_S
from oddframe.results.folder import read_scan
from oddframe.scanning.jobs import ScanJob, Share
from oddframe.scanning.pieces import Scanner
from oddframe.scanning.settings import ScanSettings


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return followed.model_in(tmp_path_factory)


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return write_detector(tmp_path_factory.mktemp("detector") / "colours.onnx")


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    pictures = followed.with_blocks(14, ("person", 1, 8), ("truck", 9, 40))
    return write_video(tmp_path_factory.mktemp("named") / "a.mp4", pictures, FPS, options=LOSSLESS)


def names(found):
    return [(one.kind, one.label) for one in found]


def test_a_scan_names_tracks_and_events_and_keeps_that_when_the_footage_is_gone(
    model, detector, footage, tmp_path
):
    model.save(tmp_path / "model")
    (tmp_path / "in").mkdir()
    (own := tmp_path / "in/a.mp4").write_bytes(footage.read_bytes())
    scan = "scan", own.parent, "--model", tmp_path / "model", "--out", tmp_path / "out"
    told = json.loads(command(*scan, "--detector", detector, "--no-media", "--json"))
    assert told["settings"]["detector"] == str(detector)
    last = told["events"][-1]
    assert (last["label"], last["reason"][:10]) == ("truck", "a vehicle,")
    assert last["cause"] not in ("", last["reason"])
    own.unlink()
    write_video(own.with_name("b.mp4"), scene(1), FPS)
    command(*scan, "--no-media")
    for sheet in "events.csv", "tracks.csv":
        with (tmp_path / "out" / sheet).open(encoding="utf-8") as file:
            assert [*csv.DictReader(file)][-1]["kind"] == "vehicle"
    assert names(read_scan(tmp_path / "out").tracks) == [("person", "person"), ("vehicle", "truck")]


def test_names_change_no_score_and_come_again_from_cached_readings(
    model, detector, footage, tmp_path
):
    plain = model.scan(footage, tmp_path / "out", media=False)
    named = model.scan(footage, tmp_path / "out", media=False, detector=detector)
    progress = Mock()
    again = model.scan(footage, tmp_path / "out", media=False, detector=detector, progress=progress)
    assert "1 of 1 files were scanned before" in str(progress.note.call_args_list)
    assert (again.events, list(again.tracks)) == (named.events, list(named.tracks))
    assert np.array_equal(plain.scores["a"], named.scores["a"], equal_nan=True)
    assert [(e.id, e.cause) for e in named.events] == [(e.id, e.reason) for e in plain.events]
    assert {track.kind for track in plain.tracks} == {""}


def test_a_python_loop_gets_the_names_of_a_scan(model, detector, footage):
    monitor = model.monitor(detector=detector)
    for frame in model.frames(footage, detector=detector):
        monitor.push(frame)
    monitor.finish()
    told = [(event.reason, event.label) for event in monitor.events]
    assert told == [(e.reason, e.label) for e in model.scan(footage, detector=detector).events]
    assert told[-1][1] == "truck"


def test_a_zone_for_one_kind_takes_only_that(model, detector, footage):
    zones = {"yard": {"area": "0,0,1,1", "kinds": "vehicle"}}
    scan = model.scan(footage, zones=zones, detector=detector)
    assert [e.reason for e in scan.events if e.zone] == ["a vehicle in zone yard"]
    assert [e.start for e in scan.events if e.zone] >= [9]
    assert not scan.notices


def test_a_job_that_begins_anywhere_asks_what_the_whole_does_and_within_the_ration(
    model, detector, tmp_path
):
    crossings = [("person", start, 30) for start in range(0, 70, 3)]
    video = write_video(tmp_path / "a.mp4", followed.with_blocks(70, *crossings), FPS)
    whole = model.scan(video, detector=detector).clips[0]
    scanner = Scanner({"": model.trained}, ScanSettings(detector=open_detector(str(detector))))
    job = replace(ScanJob.alone(whole.source, Share("key", 63.0), 70.0), start_s=0.0)
    part = end_to_end([piece.readings for piece in scanner([job], Mock())])
    asked_s = whole.readings.seconds[whole.readings.detections["row"]]
    columns = [name for name in part.detections.dtype.names if name != "row"]
    later = whole.readings.detections[asked_s >= 63]
    assert later[columns].tolist() == part.detections[columns].tolist() != []
    assert 15 < len(set(asked_s[asked_s < PERIOD_S])) <= IN_HAND + EARNED_A_SECOND * PERIOD_S


def shown_to_the_detector(trained, pictures, originals):
    spy = Mock(canvas=(448, 288), return_value=[])
    namer = detector_for(trained, Naming(spy))
    for n, (picture, original) in enumerate(zip(pictures, originals, strict=True)):
        size = original.shape[1::-1]
        namer.push(Frame(picture, n, n / FPS, source_size=size, original=lambda *_, o=original: o))
    return [call.args[0] for call in spy.call_args_list]


def test_an_empty_scene_costs_no_look(model):
    assert shown_to_the_detector(model.trained, *[scene(6)] * 2) == []


def test_crops_are_of_the_source_and_show_nothing_of_an_ignored_area(model):
    predictors, pictures = model.trained.predictors, followed.with_blocks(4, ("person", 0, 20))
    watched = np.ones(SIZE[::-1], bool)
    watched[:60] = False
    view = replace(predictors.view, watched=watched)
    ignoring = replace(model.trained, predictors=replace(predictors, view=view))
    source = np.full((4 * SIZE[1], 4 * SIZE[0], 3), COLOURS["suitcase"], np.uint8)
    source[:240] = COLOURS["truck"]
    shown = np.array(shown_to_the_detector(ignoring, pictures, [source] * len(pictures)))
    assert (shown == COLOURS["suitcase"]).all(axis=-1).any()
    assert (shown == 0).all(axis=-1).any()
    assert shown[..., 1].max() <= 114


def test_a_nudged_camera_s_things_are_named_where_they_are_followed(model, detector):
    pictures = followed.with_blocks(8, ("truck", 3, 40))
    monitor = model.monitor(detector=detector)
    for n, picture in enumerate(pictures):
        monitor.push(np.roll(picture, 5, axis=1), n / FPS)
        if found := [one for one in getattr(monitor.reading, "detections", ()) if one.label]:
            columns = (pictures[monitor.reading.index] == COLOURS["truck"]).all(-1).any(0)
            break
    assert found[0].x * SIZE[0] == pytest.approx(columns.argmax(), abs=2)


def test_find_names_its_moments(detector, tmp_path):
    pictures = followed.with_blocks(24, ("truck", 19, 40))
    video = write_video(tmp_path / "a.mp4", pictures, FPS, options=LOSSLESS)
    assert names(oddframe.find(video, detector=detector).events[:1]) == [("vehicle", "truck")]
