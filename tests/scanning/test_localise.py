import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from videos import number_of, numbered, write_video
from walkways import as_json, preset

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.detection.findings import Box, Event
from oddframe.detection.readings import REGION, Readings
from oddframe.errors import FootageError, TableError, UsageError
from oddframe.footage.coverage import Coverage
from oddframe.metrics.boxes import iou
from oddframe.metrics.places import place_figures
from oddframe.metrics.truth import TRACKED, LabelledClip, Truth
from oddframe.predictors.kinds import Detection
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning.candidates import FromDetector, FromFiles, from_errors
from oddframe.scanning.localise import Localising, localise

# Three objects in a picture of 100 x 50, whose PSNRs are 20, 26 and 40 dB.
WORST, NEXT, BEST = (10, 10, 20, 20), (40, 10, 20, 20), (70, 10, 20, 20)
SIZE = (128, 72)
RUNNER = Incident("runner", 2, 3)


def scan_of_three(scores=(0.2, 0.5, 2.0, 3.0, 0.4), step=1, path=Path("day.mp4")):
    """Rows 2 and 3 are an event."""
    count = len(scores)
    error = np.zeros((count, 25, 50), np.float32)
    error[:, 5:15, 5:15], error[:, 5:15, 20:30], error[:, 5:15, 35:45] = 0.01, 0.0025, 0.0001
    regions = np.array([(row, 0, 0, 1, 1, score) for row, score in enumerate(scores)], REGION)
    frames = np.arange(count) * step
    readings = Readings(frames, frames / 10, np.array(scores), regions=regions)
    coverage = Coverage(100, 50, frames=count * step, seconds=count * step / 10)
    clip = ScannedClip("day", path, coverage, readings, {"error": error, "strangeness": error})
    boxes = tuple(Box(row * step, 0, 0, 100, 50, scores[row]) for row in (2, 3))
    return Scan([clip], [Event(1, "day", 2 * step, 4 * step - 1, 0, 1, 3, 3, 1, "odd", boxes)])


def all_three(sight):
    return np.array([BEST, WORST, NEXT]) / [100, 50, 100, 50]


def places(scan, frame):
    return [(b.x, b.y, b.width, b.height) for b in scan.events[0].boxes if b.frame == frame]


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [WORST, NEXT]),
        ({"keep": 1}, [WORST]),
        ({"keep": 9}, [WORST, NEXT, BEST]),
        ({"max_psnr": 25}, [WORST]),
        ({"max_psnr": 45}, [WORST, NEXT, BEST]),
        ({"max_psnr": 45, "keep": 2}, [WORST, NEXT]),
        ({"max_psnr": 10}, []),
    ],
)
def test_the_worst_predicted_objects_are_kept_by_count_or_by_threshold(settings, kept):
    assert places(localise(scan_of_three(), all_three, Localising(**settings)), 2) == kept


def test_the_worst_box_has_the_frames_score_and_the_rest_fall_with_their_error():
    located = localise(scan_of_three(), all_three, Localising(keep=3))
    assert [b.score for b in located.events[0].boxes] == pytest.approx([2, 1, 0.2, 3, 1.5, 0.3])


@pytest.mark.parametrize(("above", "counts"), [(np.inf, [1, 1, 2, 2, 1]), (0.3, [1, 2, 2, 2, 2])])
def test_other_frames_keep_their_regions_unless_they_are_above_the_level(above, counts):
    scan = scan_of_three()
    rows = localise(scan, all_three, Localising(), above=above).clips[0].readings.regions["row"]
    assert rows.tolist() == np.repeat(range(5), counts).tolist()
    assert len(scan.clips[0].readings.regions) == 5


def test_a_frame_that_nothing_predicted_keeps_its_box():
    scan = scan_of_three()
    scan.clips[0].maps["error"][3] = 0
    assert places(localise(scan, all_three, Localising()), 3) == [(0, 0, 100, 50)]


def test_evaluation_judges_the_objects_and_not_the_map():
    located = localise(scan_of_three(), all_three, Localising(keep=1), above=0)
    tracks = np.array([(0, frame, *WORST) for frame in (2, 3)], TRACKED)
    truth = Truth(np.isin(range(5), [2, 3]), tracks=lambda: tracks)
    figures = place_figures([LabelledClip(located.clips[0], truth, tuple(located.events))])
    assert "boxes" in figures.pixels_from
    assert [figures.pixel_auc, figures.rbdc, figures.tbdc] == pytest.approx([100] * 3)


def test_the_error_map_alone_gives_the_worst_object():
    (box,) = places(localise(scan_of_three(), from_errors, Localising(keep=1)), 2)
    assert iou(np.array([box]), np.array([WORST])) > 0.5


def test_mot_boxes_are_of_source_frames_and_are_cut_to_the_picture(tmp_path):
    (tmp_path / "day.txt").write_text("7,1,-10,10,40,20\n7,2,200,10,9,9\n7,3,5,5,0,0\n")
    located = localise(scan_of_three(step=3), FromFiles(tmp_path, ["day"]), Localising())
    assert [(b.frame, b.x, b.width) for b in located.events[0].boxes] == [(6, 0, 30)]


def test_one_mot_file_is_refused_for_two_clips_and_so_is_a_folder_that_lacks_one(tmp_path):
    (tmp_path / "day.txt").write_text("1,1,0,0,5,5\n")
    with pytest.raises(UsageError, match="folder with a file for each"):
        FromFiles(tmp_path / "day.txt", ["day", "night"])
    with pytest.raises(TableError, match=r"add night\.txt"):
        FromFiles(tmp_path, ["day", "night"])


def test_a_detector_sees_every_nth_analysed_frame_at_the_sources_size(tmp_path):
    write_video(tmp_path / "day.mp4", numbered(15, (100, 50)))
    seen = []

    def detect(picture):
        seen.append((number_of(picture), picture.shape))
        return [Detection(*box) for box in all_three(None)]

    scan = scan_of_three(step=3, path=tmp_path / "day.mp4")
    located = localise(scan, FromDetector(detect, every=2), Localising(), above=0)
    assert seen == [(number, (50, 100, 3)) for number in (0, 6, 12)]
    assert places(located, 9) == [WORST, NEXT]


def test_what_someone_carries_takes_no_place_of_its_own(tmp_path):
    write_video(tmp_path / "day.mp4", numbered(5, (100, 50)))
    found = [Detection(*box) for box in [(0.15, 0.3, 0.05, 0.1), *all_three(None)]]
    scan = scan_of_three(path=tmp_path / "day.mp4")
    located = localise(scan, FromDetector(lambda _: found, 1), Localising())
    assert places(located, 2) == [WORST, NEXT]


def test_a_detector_without_the_footage_names_the_cause(tmp_path):
    scan = scan_of_three(path=tmp_path / "gone.mp4")
    with pytest.raises(FootageError, match="put the footage back"):
        localise(scan, FromDetector(all_three, 1), Localising())


@pytest.mark.parametrize(
    "settings",
    [
        {"objects": "detr", "boxes": Path("a.txt")},
        {"every": 5},
        {"objects": "detr", "every": 0},
        {"keep": 0},
        {"max_psnr": float("nan")},
    ],
)
def test_settings_that_make_no_sense_are_refused(settings):
    with pytest.raises(UsageError):
        Localising(**settings)


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    root = tmp_path_factory.mktemp("localise")
    write_video(root / "normal.mp4", render(14, size=SIZE, crowd=1))
    today = render(6, seed=1, size=SIZE, crowd=0.01, incidents=[RUNNER], fps=20)
    write_video(root / "today.mp4", today, 20)
    training = {"steps": 4, "batch": 2, "patch": 24}
    tiny = preset(
        root / "tiny.yaml", {"kind": "multichannel", "streams": [1], "training": training}
    )
    oddframe.learn(root / "normal.mp4", preset=tiny).save(root / "model")
    return root


def test_a_scan_boxes_the_runner_alike_with_and_without_keeping_maps(camera, tmp_path):
    arguments = ["scan", camera / "today.mp4", "--model", camera / "model", "--no-media"]
    as_json(*arguments, "--out", tmp_path / "maps", "--keep-objects", 1, "--maps")
    said = as_json(*arguments, "--out", tmp_path / "plain", "--keep-objects", 1)
    assert said["settings"]["localising"]["keep"] == 1
    assert not list((tmp_path / "plain/readings").glob("0*.npy"))
    text = (tmp_path / "plain/boxes.csv").read_text()
    assert text == (tmp_path / "maps/boxes.csv").read_text()
    overlaps = [
        iou(np.array([[int(row[k]) for k in ("x", "y", "width", "height")]]), np.array([true]))
        for row in csv.DictReader(text.splitlines())
        if (true := RUNNER.box(int(row["frame"]) / 20, SIZE))
    ]
    assert len(overlaps) > 15
    assert np.median(overlaps) > 0.2


def test_scanning_with_a_mot_file_never_loads_pytorch(camera, tmp_path):
    (tmp_path / "boxes.txt").write_text("".join(f"{n},1,3,4,20,30\n" for n in range(1, 121)))
    program = "import sys; from oddframe.cli.main import app; app(standalone_mode=False); "
    program += "assert 'torch' not in sys.modules"
    arguments = ["scan", camera / "today.mp4", "--model", camera / "model", "--no-media"]
    arguments += ["--out", tmp_path / "scan", "--boxes", tmp_path / "boxes.txt"]
    subprocess.run([sys.executable, "-c", program, *arguments], check=True)
    assert ",3,4,20,30," in (tmp_path / "scan/boxes.csv").read_text()


def test_a_model_without_a_network_is_refused_before_the_scan(camera, tmp_path):
    model = oddframe.learn(camera / "normal.mp4", preset="sustained-speed")
    with pytest.raises(UsageError, match="has a network"):
        model.scan(camera / "today.mp4", tmp_path / "scan", localising=Localising())
    assert not (tmp_path / "scan").exists()
