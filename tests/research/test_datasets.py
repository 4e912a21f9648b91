import shutil

import layouts
import numpy as np
import pytest
from judged import scanned

from oddframe.errors import FootageError, TableError, UsageError
from oddframe.metrics.evaluate import evaluate
from oddframe.research.datasets import subway, ucsd
from oddframe.research.datasets.kinds import read_dataset, recognise
from oddframe.research.datasets.matching import truths_for
from oddframe.results.scan import Scan


def marks(truths):
    return {name: "".join(".#"[int(f)] for f in t.flags) for name, t in truths.clips.items()}


def scan_of(frames, **paths):
    return Scan([scanned([0] * frames, name=name, path=path) for name, path in paths.items()], [])


@pytest.fixture(scope="module")
def umn(tmp_path_factory):
    return layouts.video(tmp_path_factory.mktemp("umn") / "Crowd-Activity-All.avi", 7739).parent


@pytest.fixture
def station(tmp_path, monkeypatch):
    monkeypatch.setitem(subway.CAMERAS, "Exit", (4, 10))
    layouts.video(tmp_path / "events/subway_exit_turnstiles.AVI", 10)
    (tmp_path / "Subway/Exit").mkdir(parents=True)
    (tmp_path / "Subway/Exit/01.txt").write_text("0,5,1,2,4,9\n0,6,1,2,4,9\n1,9,0,0,3,3\n")
    return tmp_path


def test_ucsd_lines_are_matched_by_clip_number_and_count_from_one(tmp_path):
    (scene,) = read_dataset("ucsd", layouts.ucsd(tmp_path))
    assert marks(scene.truths) == {"Test001": ".##...", "Test003": "##..##"}
    assert [part.clip.name for part in scene.training] == ["Train001"]
    assert [mask.sum() for mask in scene.tests[0].truth.masks()] == [0, 24, 24, 0, 0, 0]
    assert scene.tests[1].truth.masks is None


def test_only_the_whole_set_is_called_complete(tmp_path, monkeypatch):
    (scene,) = read_dataset("ucsd", layouts.ucsd(tmp_path))
    assert not scene.complete
    assert "2 of 12 test clips" in scene.notes[0]
    monkeypatch.setitem(ucsd._PUBLISHED, "UCSDped2", (1, 2, 12))
    (scene,) = read_dataset("ucsd", tmp_path)
    assert (scene.complete, scene.notes) == (True, ())


def test_a_folder_above_both_ucsd_sets_gives_two_scenes(tmp_path):
    for name in ["UCSDped1", "UCSDped2"]:
        layouts.ucsd(tmp_path / "UCSD_Anomaly_Dataset.v1p2", name)
    assert [scene.name for scene in read_dataset("ucsd", tmp_path)] == ["UCSDped1", "UCSDped2"]


def test_ucsd_may_be_packed_as_videos_and_arrays(tmp_path):
    test = layouts.ucsd(tmp_path) / "Test"
    for name in ["Test001", "Test001_gt"]:
        shutil.rmtree(test / name)
    layouts.write_video(test / "Test001.mp4", layouts.blank(6))
    np.savez(test / "Test001_gt.npz", masks=layouts.masks_of(".##...") > 0)
    (scene,) = read_dataset("ucsd", tmp_path)
    assert marks(scene.truths)["Test001"] == ".##..."
    assert sum(mask.any() for mask in scene.tests[0].truth.masks()) == 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["2:9", "1", "1"], "labels 9 frames but .* has 6"),
        (["2:3"], "none for Test003"),
        (["0:3", "1", "1"], "write ranges as"),
        (["1:2:5", "1", "1"], "write ranges as"),
    ],
)
def test_ucsd_lines_that_do_not_fit_are_refused(tmp_path, lines, message):
    with pytest.raises(TableError, match=message):
        read_dataset("ucsd", layouts.ucsd(tmp_path, lines=lines))


def test_a_missing_frame_is_an_error_rather_than_shifted_labels(tmp_path):
    (layouts.ucsd(tmp_path) / "Test/Test001/002.tif").unlink()
    with pytest.raises(TableError, match=r"labels 6 frames but .* has 5"):
        read_dataset("ucsd", tmp_path)


def test_the_digest_follows_footage_and_labels_but_not_the_folder(tmp_path):
    def digest(root):
        return read_dataset("ucsd", root)[0].digest()

    root = layouts.ucsd(tmp_path / "a")
    digests = [digest(root)]
    assert digest(layouts.ucsd(tmp_path / "b")) == digests[0]
    digests.append(digest(layouts.ucsd(tmp_path / "c", lines=["2:3", "1", "1"])))
    for changed in ["Train/Train001/002.tif", "Test/Test001_gt/frame001.bmp"]:
        (root / changed).write_bytes(b"other")
        digests.append(digest(root))
    assert len(set(digests)) == 4


@pytest.mark.parametrize("named", [".", "Avenue Dataset"])
def test_avenue_finds_its_labels_in_the_archive_beside_it(tmp_path, named):
    layouts.avenue(tmp_path)
    (scene,) = read_dataset("avenue", tmp_path / named)
    assert marks(scene.truths) == {"01": ".##."}
    assert [mask.sum() for mask in scene.tests[0].truth.masks()] == [0, 24, 24, 0]


def test_avenue_masks_of_another_length_are_an_error_naming_both(tmp_path):
    with pytest.raises(TableError, match=r"labels 3 frames but .* has 4"):
        read_dataset("avenue", layouts.avenue(tmp_path, ".#."))


@pytest.mark.parametrize("content", [b"", b"<html>" * 40])
def test_a_failed_download_of_avenue_labels_is_named(tmp_path, content):
    root = layouts.avenue(tmp_path)
    (tmp_path / "ground_truth_demo/testing_label_mask/1_label.mat").write_bytes(content)
    with pytest.raises(TableError, match=r"1_label\.mat does not hold volLabel"):
        read_dataset("avenue", root)
    shutil.rmtree(tmp_path / "ground_truth_demo")
    with pytest.raises(TableError, match="download Avenue's ground_truth_demo"):
        read_dataset("avenue", root)


def test_shanghaitech_gives_a_scene_for_each_camera_with_test_clips(tmp_path):
    layouts.shanghaitech(tmp_path)
    first, second = read_dataset("shanghaitech", tmp_path)
    assert (first.name, len(first.training)) == ("ShanghaiTech 01", 2)
    assert (marks(first.truths), marks(second.truths)) == ({"01_0014": "..#"}, {"02_0128": "#.."})
    assert [mask.any() for mask in first.tests[0].truth.masks()] == [False, False, True]


def test_shanghaitech_takes_track_files_where_it_has_them(tmp_path):
    tracks = layouts.shanghaitech(tmp_path) / "annotations/ShanghaiTech"
    tracks.mkdir(parents=True)
    (tracks / "01_0014.txt").write_text("7,2,4,2,7,7\n")
    first, second = read_dataset("shanghaitech", tmp_path)
    assert first.tests[0].truth.tracks().tolist() == [(7, 2, 4, 2, 4, 6)]
    assert second.tests[0].truth.tracks is None


def test_umn_is_cut_into_three_scenes_and_eleven_clips_without_its_caption(umn):
    scenes = read_dataset("umn", umn)
    assert [len(scene.tests) for scene in scenes] == [2, 6, 3]
    assert [len(scene.training[0].frames) for scene in scenes] == [400, 300, 400]
    parts = [part for scene in scenes for part in (*scene.training, *scene.tests)]
    assert [frame for part in parts for frame in part.frames] == list(range(7739))
    assert all(part.ignore == (0, 0, 1, 32 / 240) for part in parts)
    first = scenes[0].tests[0].truth
    assert np.array(first.frames)[first.flags].tolist() == list(range(524, 614))


def test_a_umn_file_of_another_length_is_an_error_naming_both(tmp_path):
    layouts.video(tmp_path / "Crowd-Activity-All.avi", 5)
    with pytest.raises(FootageError, match=r"has 5 frames but .* 7,739"):
        read_dataset("umn", tmp_path)


def test_subway_is_split_at_a_frame_and_labelled_by_its_tracks(station):
    (scene,) = read_dataset("subway", station)
    assert (scene.training[0].frames, scene.tests[0].frames) == (range(4), range(4, 10))
    assert marks(scene.truths) == {"subway_exit_turnstiles": ".##..#"}
    assert scene.complete


def test_subway_tracks_beyond_the_video_are_an_error_naming_both(station):
    (station / "Subway/Exit/01.txt").write_text("0,12,1,2,4,9\n")
    with pytest.raises(TableError, match="frame 12 is beyond the 10 frames"):
        read_dataset("subway", station)


@pytest.mark.parametrize("kind", ["folders", "umn"])
def test_plain_folders_take_labels_in_frames_or_seconds(tmp_path, kind):
    layouts.plain(tmp_path / "hall")
    layouts.plain(tmp_path / "yard", "clip,start,end\na,0.2,0.3\n")
    scenes = read_dataset(kind, tmp_path)
    assert [(scene.name, scene.complete) for scene in scenes] == [("hall", False), ("yard", False)]
    assert all(marks(scene.truths) == {"a": "..##..", "b": "......"} for scene in scenes)


def test_the_wrong_folder_gets_the_expected_layout(tmp_path):
    with pytest.raises(FootageError, match="testing_videos/"):
        read_dataset("avenue", layouts.ucsd(tmp_path))


def test_a_kind_is_recognised_from_its_layout(tmp_path, umn, station):
    assert (recognise(umn), recognise(station)) == ("umn", "subway")
    for kind in ["ucsd", "avenue", "shanghaitech"]:
        assert recognise(getattr(layouts, kind)(tmp_path / kind)) == kind
    assert recognise(layouts.plain(tmp_path / "own")) == "folders"
    with pytest.raises(UsageError, match="several data sets"):
        recognise(tmp_path)
    with pytest.raises(UsageError, match="not laid out"):
        recognise(tmp_path / "own/test")


def test_a_labels_file_gives_a_truth_for_every_scanned_clip(tmp_path):
    (tmp_path / "labels.csv").write_text("clip,first_frame,last_frame\na,1,2\n")
    truths = truths_for(scan_of(4, a="a.mp4", b="b.mp4"), tmp_path / "labels.csv")
    assert marks(truths) == {"a": ".##.", "b": "...."}


def test_a_scan_of_some_clips_copied_elsewhere_is_matched_and_says_so(tmp_path):
    truths = truths_for(scan_of(6, **{"x/Test003": "/old/x/Test003.mp4"}), layouts.ucsd(tmp_path))
    assert marks(truths) == {"x/Test003": "##..##"}
    assert "only 1 of the 2 test clips" in truths.notes[-1]


def test_a_training_clip_never_takes_the_labels_of_its_namesake(tmp_path):
    root = layouts.avenue(tmp_path)
    learned, tested = (root / f"{kind}_videos/01.avi" for kind in ["training", "testing"])
    assert marks(truths_for(scan_of(4, one=learned, two=tested), root)) == {"two": ".##."}
    with pytest.raises(TableError, match="None of the scanned clips"):
        truths_for(scan_of(4, one=learned), root)


def test_folders_tell_ped1_from_ped2(tmp_path):
    layouts.ucsd(tmp_path, "UCSDped1", lines=["6", "1", "1"])
    ped2 = layouts.ucsd(tmp_path)
    scan = scan_of(6, one="/old/UCSDped1/Test001", two="/old/UCSDped2/Test001")
    assert marks(truths_for(scan, tmp_path)) == {"one": ".....#", "two": ".##..."}
    assert marks(truths_for(scan, ped2)) == {"two": ".##..."}
    with pytest.raises(TableError, match="could be"):
        truths_for(scan_of(6, one="/old/Test001"), tmp_path)
    with pytest.raises(TableError, match="Both one and two"):
        truths_for(scan_of(6, one="/a1/Test001", two="/a2/Test001"), ped2)


def test_a_scan_of_the_whole_umn_file_is_warned_of_the_caption(umn):
    truths = truths_for(scan_of(7739, all="Crowd-Activity-All.avi"), umn)
    assert truths.clips["all"].flags.sum() == 1157
    assert any("burnt" in note for note in truths.notes)


def test_a_scan_of_a_whole_subway_file_is_judged_on_its_test_segment(station):
    scan = scan_of(10, exit="subway_exit_turnstiles.AVI")
    result = evaluate(scan, truths_for(scan, station))
    assert (result.frames.frames, result.places.true_tracks) == (6, 2)
