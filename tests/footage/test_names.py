"""What names say of time, and what is said where they are not understood."""

import os
from datetime import datetime
from pathlib import Path

import pytest
from trees import Told, find, plant
from videos import number_of, numbered, write_frames, write_video
from walkways import as_json, command

from oddframe.errors import UsageError
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# Each began at 22:05:22 on 23 November 2026 in Berlin.
@pytest.mark.parametrize(
    ("path", "camera", "length_s"),
    [
        ("porch/videos/1795467922-1795467940.mp4", "porch", 18),
        ("porch/1795467922000_1795467940000.mp4", "porch", 18),
        ("porch-1795467922.0-ab12cd.mp4", "porch", None),
        ("20261123-220522-220534_192.0.2.11-CH1.avi", "192.0.2.11-CH1", 12),
        ("porch/20261123_220522_000000.mp4", "porch", 6878),
        ("porch_20261123220522-20261123220534.mp4", "porch", 12),
        ("porch_2026-11-23_22-05-22_to_2026-11-23_22-06-00.mp4", "porch", 38),
        ("porch/2026-11-23/22.05.22-22.06.00_motion.mp4", "porch", 38),
        ("porch/record/2026Y11M23D22H/E105M22S38.mp4", "porch", 38),
        ("porch/2026Y11M23D22H/05M22S.mp4", "porch", None),
        ("Door - 11-23-2026, 10.05.22pm.mp4", "Door", None),
        ("Door 11-23-2026, 16.05.22 GMT-5 - 11-23-2026, 16.05.52 GMT-5.mp4", "Door", 30),
        ("Door_23-11-2026_22-05-22-22-06-22.mp4", "Door", 60),
        ("Door_23Nov2026_22h05m22s.mp4", "Door", None),
        ("Door Nov 23, 2026 at 4.05.22 p.m. EST.mp4", "Door", None),
        ("Door/11-23-2026/22-05-22.mp4", "Door", None),
        ("Door_2026-11-23_21-05-22_UTC.mp4", "Door", None),
        ("Door/20261123PM/Door-20261123-160522-1795467922000-1.mp4", "Door", None),
        ("Door/MDalarm_20261123_220522.mkv", "Door", None),
        ("Door/2026-11-23_23-05-22+02.mp4", "Door", None),
        ("Door/2026-11-23/PM/10-05-22.mp4", "Door", None),
        ("Door/2026-11-23T22-05-22 cam2.mp4", "Door_cam2", None),
        ("ch01_20261123220522_20261123220622.mp4", "ch01", 60),
        ("Door/plan_record/2026_1123_220522.mp4", "Door", None),
    ],
)
def test_a_name_gives_its_start_its_end_and_its_camera(path, camera, length_s):
    plant(path)
    (clip,) = find(since="2026-11-23 22:00", until="22:10")
    assert clip.start.isoformat() == "2026-11-23T22:05:22+01:00"
    assert (clip.camera, clip.length_s, clip.doubts) == (camera, length_s, ())


def test_six_digits_are_microseconds_unless_they_are_a_time_just_after_the_start():
    plant("a/20261101-220000-500000.mp4", "b/20261101-220000-120012.mp4")
    plant("c/2026-11-01_22-00_22-15.mp4")
    assert [(f"{clip.start:%X.%f}", clip.length_s) for clip in find()] == [
        ("22:00:00.500000", None),
        ("22:00:00.120012", None),
        ("22:00:00.000000", 900),
    ]


def test_yi_files_are_in_order_of_time():
    plant("2025Y11M23D12H/E023M00S60.mp4", "2025Y11M23D12H/E122M37S23.mp4")
    assert [(f"{c.start:%X}", c.length_s) for c in find()] == [("12:22:37", 23), ("12:23:00", 60)]


def test_a_date_with_two_readings_is_settled_by_its_neighbours_or_not_used():
    plant("Door - 11-3-2026, 9.21.12am.mp4")
    (clip,) = find(progress=(told := Told()))
    assert (clip.camera, clip.start) == ("Door", None)
    assert "11-3-2026" in told[0]
    assert "--pattern" in told[0]
    plant("Door - 11-23-2026, 12.21.12am.mp4")
    assert [f"{clip.start:%F %X}" for clip in find()] == [
        "2026-11-03 09:21:12",
        "2026-11-23 00:21:12",
    ]


@pytest.mark.parametrize(
    "path", ["A261101_220000.264", "E122M37S23.mp4", "2026-11-01/1M123455.mp4", "011120262200.avi"]
)
def test_a_name_that_seems_to_hold_a_time_is_said_not_to_be_understood(path):
    plant(path)
    assert "No date and time could be read" in find()[0].doubts[0]


def test_a_second_time_that_cannot_be_the_end_is_said_not_to_be_understood():
    plant("gate_2026-11-01_22-00-00_2026-11-01_21-00-00.mp4")
    (clip,) = find()
    assert (clip.length_s, "not understood" in clip.doubts[0]) == (None, True)


def test_a_zone_that_could_be_several_is_said_not_to_be_understood():
    plant("gate_2026-11-01_22-00-00_CST.mp4", "roof_2026-11-01_22-00-00_WEST.mp4")
    gate, roof = find()
    assert ("'CST' in the name was not understood" in gate.doubts[0], roof.doubts) == (True, ())


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("gate/A261103_220500_220514.264", "{camera}/A%y%m%d_%H%M%S_*"),
        ("gate 3-11-2026 10.05 pm.mp4", "{camera} %-d-%m-%Y %I.%M %p.mp4"),
        ("gate/03Nov26/1M220500.mp4", "%d%b%y/1*%H%M%S"),
        ("gate/2026-11-03_22-05-00/video.mp4", "%Y-%m-%d_%H-%M-%S/*"),
        ("gate/cam1-07_2026-11-03_22-05-00.mp4", "{camera}/*"),
        ("gate/2026-11-03/2026-11-03_21-05+0000.mp4", "%Y-%m-%d/%Y-%m-%d_%H-%M%z"),
    ],
)
def test_a_pattern_says_what_the_parts_of_a_path_mean(path, pattern):
    plant(path)
    (clip,) = find(pattern=pattern)
    assert (clip.camera, clip.start.isoformat()) == ("gate", "2026-11-03T22:05:00+01:00")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("%H-%M-%S", "needs a year"),
        ("%Y%m%d_%I%M", "without %p"),
        ("%Y%m%d%H%q", "has %q"),
        ("{cam}/%s", "has {cam}"),
        ("*a" * 9 + "%s", "stars"),
        ("x%s", "fits no file"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(pattern, cause):
    plant("gate/1793567122.mp4")
    with pytest.raises(UsageError, match=cause):
        find(pattern=pattern)


@pytest.mark.parametrize(
    "path",
    [
        "gate/gate_1970-01-01_00-02-10.mp4",
        "gate/1970-01-03/00-02-10.mp4",
        "gate/1969/12/31/19-02-10.mp4",
        "gate/2000/01/01/00-02-10.mp4",
        "gate/2018-01-01/00-02-10.mp4",
        "gate/2036-02-07/07-28-20.mp4",
    ],
)
def test_a_file_from_a_clock_that_was_not_set_is_never_passed_over_in_silence(path):
    plant("gate/2026-11-01/22-00-00.mp4", "gate/2026/11/01/22-10-00.mp4")
    write_video(Path("nvr", path), numbered(3))
    asked = {"since": "2026-11-01 21:00", "until": "23:00"}
    os.utime(Path("nvr", path), (0, 0))
    assert len(find(**asked, progress=(told := Told()))) == 2
    assert told == [f"Left out (the camera's clock was not set): {Path('nvr', path)}."]
    written = datetime.fromisoformat("2026-11-01T22:05+01:00").timestamp()
    os.utime(Path("nvr", path), (written, written))
    for clips in find(**asked), find():
        assert (clips[2].start, "clock was not set" in clips[2].doubts[0]) == (None, True)


def test_a_clock_that_was_never_set_still_orders_its_files_and_can_be_corrected():
    plant("gate/1970-01-01/00-02-10.mp4")
    (clip,) = find()
    assert (clip.start.year, "--clock-offset" in clip.doubts[0]) == (1970, True)
    (clip,) = find(since="2026-11-01", clock_offset="20758d")
    assert (f"{clip.start:%F %X}", clip.doubts) == ("2026-11-01 00:02:10", ())


def snapshots(folder, names):
    for name, picture in zip(names, numbered(len(names)), strict=True):
        (write_frames("made", [picture]) / "1.png").rename(plant(f"{folder}/{name}.png"))


def shown(clip):
    reader = Reader(clip, Geometry(96, 64, 10))
    return [(number_of(frame.picture), frame.seconds) for frame in reader], reader.coverage


def test_snapshots_have_the_times_of_their_names():
    snapshots("Camera1/2026-11-01", ["22-00-01", "22-00-02", "22-00-03", "22-00-04", "22-10-01"])
    (clip,) = find(since="2026-11-01 22:05")
    frames, coverage = shown(clip)
    assert (clip.camera, f"{clip.start:%X}") == ("Camera1", "22:00:01")
    assert frames == [(0, 0), (1, 1), (2, 2), (3, 3), (4, 600)]
    assert (coverage.timed_by, coverage.gaps, coverage.covered_seconds) == ("names", [(4, 600)], 5)


def test_snapshots_of_one_second_share_it_and_another_cameras_are_left_out():
    own = [f"cam1-2026110122000{second}-0{n}" for second in (1, 2) for n in (0, 1)]
    snapshots("stills", [*own, "cam2-20261101220001-00"])
    frames, coverage = shown(find()[0])
    assert frames == [(0, 0), (1, 0.5), (2, 1), (3, 1.5)]
    assert "cam2-2026" in coverage.notes[0]


def test_snapshots_are_in_order_of_time_by_a_pattern_too():
    snapshots("gate", ["311226_235959", "010127_000001"])
    assert shown(find(pattern="%d%m%y_%H%M%S")[0])[0] == [(0, 0), (1, 2)]


def test_a_camera_that_only_takes_snapshots_is_kept_beside_one_that_films():
    plant("gate/2026-11-01/22-00-00.mp4")
    for camera in "gate", "shed":
        snapshots(f"{camera}/2026-11-02", ["22-00-01", "22-00-02"])
    assert [clip.name for clip in find()] == ["gate/2026-11-01/22-00-00", "shed/2026-11-02"]


def test_the_list_shows_cameras_spans_gaps_and_what_was_skipped():
    for name in "22-00-00", "22-00-02", "23-00-00":
        write_video(f"nvr/gate/2026-11-01/{name}.mp4", numbered(20))
    plant("@Recycle/a.mp4", "gate/index.db", "shed/2026-11-01/22-00-00.mp4", "A261101_220000.264")
    text = " ".join(command("list", "nvr", "--timezone", "UTC").split())
    assert "gate 3 6.0 s 2026-11-01 22:00:00 2026-11-01 23:00:02 1" in text
    for part in "gate 2026-11-01 22:00:04, for", "@Recycle", "index.db", "is empty", "--pattern":
        assert part in text
    (gate,) = as_json("list", "nvr", "--timezone", "UTC", "--camera", "gate")["cameras"]
    assert gate["gaps"] == [
        {"start": "2026-11-01T22:00:04+00:00", "end": "2026-11-01T23:00:00+00:00"}
    ]
