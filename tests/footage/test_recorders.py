"""Recorders' archives. Files are empty where their paths say all that is needed."""

import os
from datetime import datetime
from pathlib import Path

import av
import pytest
from videos import numbered, remux, write_video

from oddframe.errors import FootageError, UsageError
from oddframe.footage.clips import find_clips
from oddframe.footage.reader import probe
from oddframe.footage.recorders.cameras import by_camera, one_camera
from oddframe.footage.selection import Selection
from oddframe.progress import Progress


@pytest.fixture
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*names, seconds=0, created=None, written=None):
        for name in names:
            path = Path("nvr", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            if seconds:
                times = [*range(0, seconds - 1, 3600), seconds - 1, seconds - 0.5]
                write_video(path, numbered(len(times)), 2, times=times, b_frames=0)
            if created:
                tag(path, created)
            if written:
                os.utime(path, (datetime.fromisoformat(written).timestamp(),) * 2)

    return write


def tag(path, created):
    with av.open(path.rename("untagged.mp4")) as old, av.open(path, "w") as new:
        new.metadata["creation_time"] = created
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in [packet for packet in old.demux() if packet.size]:
            packet.stream = stream
            new.mux(packet)


def find(path="nvr", **options):
    return find_clips([path], Selection.parse(**{"timezone": "Europe/Berlin"} | options))


def starts(path="nvr", **options):
    return [clip.start and clip.start.isoformat()[11:] for clip in find(path, **options)]


def names(path="nvr", **options):
    return [clip.name for clip in find(path, **options)]


# Each began at 22:05:10 on 1 July 2026 in Berlin, which is 20:05:10 UTC.
LAYOUTS = [
    ("recordings/2026-07-01/20/drive/05.10.mp4", "drive", "path (Frigate, UTC)"),
    ("recordings/2026-07/01/22/drive/05.10.mp4", "drive", "path (early Frigate, local time)"),
    ("events/3/26/07/01/22/05/10/812-video.h264.mp4", "3", "path (ZoneMinder"),
    ("Camera1/2026-07-01/22-05-10.mp4", "Camera1", "path (motionEye, local time)"),
    ("Camera1/2026/07/01/22.05.10.mkv", "Camera1", "path (local time)"),
    ("Camera1/20260701/220510.mp4", "Camera1", "path"),
    ("Camera1/2026-07-01/22-05-10-07.mp4", "Camera1", "path"),
    ("Camera1/07-20260701220510.avi", "Camera1", "name"),
    ("2026-07-01/gate/22-05-10.mp4", "gate", "path"),
    ("New/Front.door.20260701_220510.bvr", "Front.door", "name (Blue Iris, local time)"),
    ("Stored/gate.20260701_200510Z.mp4", "gate", "name (Blue Iris, UTC)"),
    ("sd/Mp4Record/2026-07-01/RecM02_DST20260701_220510_220610_6D28_1A4.mp4", "sd", "name (Reo"),
    ("2026/07/01/Back yard_00_20260701220510.mp4", "Back yard", "name (Reolink"),
    ("2026/07/01/NVR_02_20260701220510.mp4", "NVR_02", "name (Reolink"),
    ("AMC01/2026-07-01/001/dav/22/22.05.10-22.06.00[M][0@0][0].dav", "AMC01", "path (Dahua"),
    ("AMC01/2026-07-01/002/dav/22/22.05.10-22.06.00[R][0@0][0].mp4", "AMC01_002", "path (Dahua"),
    ("NVR_ch3_main_20260701220510_20260701230000.mp4", "NVR_ch3", "name (Dahua"),
    ("ch01_20260701220510.mp4", "ch01", "name (Hikvision"),
    ("2026/07/01/Gate (1f) - 2026-07-01 - 16.05.10-0400.mp4", "Gate (1f)", "name (UniFi"),
    ("0123abcd/2026070122/05M10S_1782936310.mp4", "0123abcd", "name (Xiaomi, UTC)"),
    ("0123abcd/2026070103/05M10S_1782936310.mp4", "0123abcd", "name (Xiaomi, UTC)"),
    ("0123abcd/2026070122/05M10S.mp4", "0123abcd", "path (Xiaomi, local time)"),
    ("hall/00_20260701220510_20260701221510.mp4", "hall", "name (Xiaomi"),
    ("drive/2026-07-01_22-05-10-000000.ts", "drive", "name (mediamtx, local time)"),
    ("drive/2026-07-01_21-05-10-000000+0100.mp4", "drive", "name (with its offset)"),
    ("drive/out-20260701T200510Z.mkv", "drive", "name (UTC)"),
    ("drive/1782936310.mp4", "drive", "name (UTC)"),
    ("videos/gate_2026-07-01 10.05.10 PM.mp4", "gate", "name (local time)"),
    ("videos/01.07.2026 22-05-10-0001.mp4", "", "name (local time)"),
    ("segments/drive/1782936310.m4s", "drive", "name (Viseron, UTC)"),
]


@pytest.mark.parametrize(("path", "camera", "source"), LAYOUTS)
def test_a_layout_gives_the_camera_and_the_start(archive, path, camera, source):
    archive(path)
    asked = {"since": "2026-07-01 22:00", "until": "22:10", "camera": camera}
    for (clip,) in (find(), find(f"nvr/{path}"), find(**asked)):
        assert (clip.camera, clip.start.isoformat()) == (camera, "2026-07-01T22:05:10+02:00")
        assert clip.start_from.startswith(source)


def test_wyze_and_mediamtx_have_their_own_precision(archive):
    archive("a/record/20260701/22/05.mp4", "b/2026-07-01_22-05-10-250000.mp4")
    assert starts() == ["22:05:00+02:00", "22:05:10.250000+02:00"]
    assert list(by_camera(find())) == ["a", "b"]


def test_a_counter_after_the_time_is_not_taken_for_an_offset(archive):
    counters = enumerate(["0000", "0001", "0099", "0100"])
    archive(*(f"c/2026-07-01_22-0{minute}-00-{counter}.mp4" for minute, counter in counters))
    assert starts() == [f"22:0{minute}:00+02:00" for minute in range(4)]


def test_data_sets_and_plain_folders_have_neither_cameras_nor_clocks(archive):
    archive("UCSDped2/Train/Train001/001.tif", "UCSDped2/Train/Train001/002.tif")
    archive("testing_videos/01.avi", "01_0014.avi", "staged/staged.mp4", "normal/10.30.mp4")
    archive("2019/12/1054321987.mp4", "20261101_0001.mp4", "03-11-2026_22-00-00.mp4")
    archive("2026-11-01/000001.mp4", "2026-11-01/000002.mp4", "99999999_999999.mp4")
    archive(*(f"frames/2026-11-01/00000{number}.jpg" for number in range(3)))
    assert {(clip.camera, clip.start, clip.start_from) for clip in find()} == {("", None, "")}
    assert len(find()) == 12


def as_one(path="nvr", **options):
    return one_camera(find_clips([path], Selection.parse(**options), as_one=True))


@pytest.mark.parametrize(
    "folders",
    [
        ("monday", "Tuesday"),
        ("Oct 2026", "November"),
        ("part1", "part2"),
        ("normal", "TestVideos"),
        ("02.11.2026", "03.11.2026"),
        ("2026/11/day", "2026/11/night"),
    ],
)
def test_folders_that_sort_footage_are_not_cameras(archive, folders):
    for day in range(2, 6):
        archive(f"gate/{folders[day % 2]}/2026-11-0{day}_10-00-00.mp4")
    assert one_camera(find()) == "gate"
    assert one_camera(find(f"nvr/gate/{folders[0]}")) in ("", "gate")
    archive(f"drive/{folders[0]}/2026-11-09_10-00-00.mp4")
    assert list(by_camera(find())) == ["drive", "gate"]


@pytest.mark.parametrize("pattern", ["{}/{}/10-00-00.mp4", "{}/Camera1/{}/10-00-00.mp4"])
def test_a_recorders_days_sorted_into_normal_and_test_are_one_camera(archive, pattern):
    archive(*(pattern.format(("normal", "test")[d % 2], f"2026-11-0{d}") for d in range(2, 6)))
    assert as_one() in ("", "Camera1")


def test_a_recorders_days_may_be_filed_by_month(archive):
    archive("Camera1/2026-10/2026-10-31/10-00-00.mp4", "Camera1/2026/11/2026-11-01/10-00-00.mp4")
    assert one_camera(find()) == "Camera1"


def test_folders_of_any_name_are_one_camera_until_their_times_say_otherwise(archive):
    archive("Oktober/2026-10-30_10-00-00.mp4", "holiday/2026-11-02_10-00-00.mp4", seconds=60)
    assert as_one() == ""
    assert names(camera="holiday") == ["holiday/2026-11-02_10-00-00"]
    archive("holiday/2026-10-30_10-00-05.mp4", seconds=60)
    with pytest.raises(UsageError, match="2 cameras"):
        as_one()


def test_cameras_that_record_only_motion_are_told_by_taking_turns(archive):
    archive(*(f"{('gate', 'drive')[hour % 2]}/2026-11-02_1{hour}-00-00.mp4" for hour in range(3)))
    with pytest.raises(UsageError, match="2 cameras"):
        as_one()
    assert as_one(camera="nvr") == "nvr"


@pytest.mark.parametrize("pattern", ["cam{}/{}.mp4", "a{}/2026/11/{}.mp4", "a{}_{}.mp4"])
def test_cameras_that_are_plainly_named_are_never_taken_for_one(archive, pattern):
    archive(*(pattern.format(number, f"2026-11-0{number}_10-00-00") for number in (1, 2)))
    with pytest.raises(UsageError, match="2 cameras"):
        as_one()


def test_numbered_streams_in_one_folder_are_cameras_if_they_record_at_once(archive):
    archive(*(f"stream{number}_2026-11-02_10-00-00.mp4" for number in (1, 2)))
    with pytest.raises(UsageError, match=r"stream1.*stream2"):
        as_one()


def test_a_camera_without_a_clock_is_chosen_by_its_folder(archive):
    archive("drive/hiv00000.mp4", "gate/hiv00000.mp4")
    assert names(camera="drive") == ["drive/hiv00000"]
    archive("drive/2026-11-02_10-00-00.mp4", "drive/holiday/2026-11-03_10-00-00.mp4")
    assert [clip.camera for clip in find(camera="drive")] == ["drive"] * 3


def test_a_card_copied_into_a_plain_folder_is_whichever_camera_is_asked_for(archive):
    archive("recordings/record/20260701/22/05.mp4")
    assert [clip.camera for clip in find(camera="drive")] == ["drive"]


def test_a_folder_that_cannot_be_listed_is_not_lost_by_choosing_a_camera(archive, monkeypatch):
    archive(*(f"2026-07-01/{h}/{name}/05.10.mp4" for h in (20, 21) for name in ("drive", "gate")))
    scandir = os.scandir

    def refusing(folder):
        if Path(folder).parent.name == "21":
            raise PermissionError
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert names(camera="drive") == ["2026-07-01/20/drive/05.10", "2026-07-01/21/drive"]


def test_a_converted_or_copied_file_counts_once(archive):
    archive("New/gate.20260701_220510.bvr")
    archive("New/gate.20260701_220510.mp4", "backup/gate.20260701_220510.mp4", seconds=4)
    assert [clip.path.suffix for clip in find()] == [".mp4"]
    archive("old/gate.20260701_220510.mp4", seconds=7200)
    assert len(find()) == 2


def test_a_hikvision_card_gets_no_clock_from_its_numbers_or_file_times(archive):
    archive("hiv00000.mp4", "hiv00001.mp4", seconds=4)
    archive("hiv00000.pic", "index00.bin")
    assert starts() == [None, None]


def test_zoneminder_says_where_the_time_of_day_came_from(archive):
    archive("1/2026-07-01/12/12-video.mp4", seconds=60, created="2026-07-01T08:00:00Z")
    archive("1/2026-07-01/13/13-video.h264.mp4", seconds=60, written="2026-07-01T09:01:00Z")
    archive("1/2026-07-01/14/14-video.mp4", seconds=60, created="2026-07-01T23:30:00Z")
    archive("1/2026-07-01/15/15-video.mp4", seconds=60, written="2026-09-09T09:00:00Z")
    archive("2/16/16-video.mp4", seconds=60, written="2026-07-01T10:01:00Z")
    archive(*(f"1/2026-07-01/12/{n:05d}-capture.jpg" for n in range(20)))
    archive("1/2026-07-01/17/snapshot-48x64.jpg", "1/2026-07-01/17/snapshot-96x64.jpg")
    os.symlink("2026-07-01/12", "nvr/1/.12")
    os.symlink("1", "nvr/Drive")
    assert starts() == [f"{t}:00+02:00" for t in ("10:00", "11:00", "23:30", "12:00")] + [None]
    assert [clip.start_from for clip in find(camera="Drive")] == [
        "metadata (creation_time)",
        "metadata (the file's time less its length)",
        "metadata (creation_time, taken as local time)",
        "nowhere: the path has only the day, and no metadata falls on it",
    ]
    assert len(find(camera="1", since="2026-07-01 10:30", until="12:00")) == 2


def test_a_zoneminder_event_kept_as_frames_has_a_clock(archive):
    archive(*(f"3/26/07/01/22/05/10/{n:05d}-capture.jpg" for n in range(5)))
    assert starts() == ["22:05:10+02:00"]


def test_an_unreadable_blue_iris_file_says_to_export_it(archive):
    archive("gate.20260701_220510.bvr")
    Path("nvr/gate.20260701_220510.bvr").write_bytes(b"BLUE" + bytes(999))
    with pytest.raises(FootageError, match="export it as MP4"):
        probe(find()[0])


def test_main_and_sub_streams_count_once_and_a_lone_sub_stream_is_kept(archive):
    day = "Mp4Record/2026-01-05"
    archive(f"{day}/RecM02_20260105_100000_100100_6_1.mp4")
    archive(*(f"{day}/RecS02_20260105_{t}_2_1.mp4" for t in ("095958_100102", "110000_110100")))
    archive(*(f"N_ch1_{kind}_20260105120000_20260105130000.dav" for kind in ("main", "extra1")))
    kept = sorted(clip.path.name[:22] for clip in find())
    assert kept == ["N_ch1_main_20260105120", "RecM02_20260105_100000", "RecS02_20260105_110000"]


def test_a_dahua_file_may_end_past_midnight(archive):
    for times in ("23.50.00-23.58.00", "23.58.00-00.10.00"):
        archive(f"A/2026-07-01/001/dav/23/{times}[R][0@0][0].dav")
    assert starts(since="2026-07-02 00:05") == ["23:58:00+02:00"]


def test_a_unifi_backup_is_named_for_its_end(archive):
    archive("Gate/2026-07-01/2026-07-01T12-00-00 motion.mp4", seconds=20)
    archive("Gate/2026-07-02/2026-07-02T00-00-10 smartDetectZone (person).mp4", seconds=30)
    assert starts(until="2026-07-02") == ["11:59:40+02:00", "23:59:40+02:00"]
    assert "gives the end" in find(camera="Gate")[0].start_from


def test_viseron_fragments_are_read_with_their_header(archive):
    archive("segments/drive/init.mp4")
    whole = write_video("whole.mp4", numbered(10), b_frames=0)
    data = remux(whole, "parts.mp4", list, movflags="empty_moov+default_base_moof").read_bytes()
    cut = data.index(b"moof") - 4
    Path("nvr/segments/drive/init.mp4").write_bytes(data[:cut])
    Path("nvr/segments/drive/1782936310.m4s").write_bytes(data[cut:])
    for (clip,) in (find(), find("nvr/segments/drive/1782936310.m4s")):
        assert probe(clip).width == 96
    os.remove("nvr/segments/drive/init.mp4")
    with pytest.raises(FootageError, match=r"init\.mp4"):
        probe(find()[0])


@pytest.mark.parametrize("created", ["1970-01-01T00:00:01Z", "2026-07-01T22:05:10Z", "2026-09-09"])
def test_the_path_wins_over_metadata(archive, created):
    archive("Camera1/2026-07-01/22-05-10.mp4", seconds=4, created=created)
    assert starts() == ["22:05:10+02:00"]


def test_metadata_is_the_last_resort_and_only_if_it_is_likely(archive):
    archive("a/clip.mp4", seconds=4, created="2026-07-01T20:05:10Z")
    archive("b/unset.mp4", seconds=4, created="1970-01-01T00:00:01Z")
    for number in range(3):
        archive(f"converted/{number}.mp4", seconds=60, created=f"2026-07-01T09:00:0{number}Z")
    assert starts() == ["22:05:10+02:00", None, None, None, None]
    assert find()[0].start_from == "metadata (creation_time)"


def test_both_passes_of_the_repeated_hour_are_kept_in_utc(archive):
    archive(*(f"2026-10-25/{hour}/drive/30.00.mp4" for hour in ("00", "01")))
    assert starts() == ["02:30:00+02:00", "02:30:00+01:00"]


def test_local_names_in_the_repeated_hour_are_told_apart_by_what_fits(archive):
    first, second = ["01-30-07", "02-00-07", "02-30-07"], ["02-00-03", "02-30-03", "03-00-03"]
    archive(*(f"c/2026-10-25/{name}.mp4" for name in first + second), seconds=1800)
    assert [name[-8:] for name in names()] == first + second
    assert "the second pass of the repeated hour" in find()[3].start_from


def test_the_repeated_hour_is_told_by_the_name_or_the_file_time_or_said_to_be_unknown(archive):
    archive("a/RecM02_20261025_021000_021100_6_1.mp4", "a/RecM02_DST20261025_024000_024100_6_1.mp4")
    archive("b/2026-10-25/02-10-00.mp4", seconds=60, written="2026-10-25T01:11:00Z")
    archive("c/2026-10-25/02-10-00.mp4", seconds=60, written="2026-12-01T00:00:00Z")
    assert starts() == ["02:40:00+02:00", "02:10:00+01:00", "02:10:00+01:00", "02:10:00+02:00"]
    assert find()[3].start_from.endswith("for want of any sign")


def test_a_name_in_the_hour_that_summer_time_skips_is_kept(archive):
    archive("c/2026-03-29/02-30-00.mp4", "c/2026-03-29/01-30-00.mp4")
    assert starts() == ["01:30:00+01:00", "03:30:00+02:00"]
    assert "skips that hour" in find()[1].start_from


def test_the_zone_and_a_wrong_clock_are_corrected_before_the_span_applies(archive):
    archive("a/2026-07-01/23-58-00.mp4", "a/2026-07-02/12-00-00.mp4", "2026-07-02/04/b/00.00.mp4")
    asked = {"timezone": "America/New_York", "since": "2026-07-02", "until": "01:00"}
    assert starts(**asked, clock_offset="+5m") == ["00:05:00-04:00", "00:03:00-04:00"]


def test_several_cameras_are_listed(archive):
    archive(*(f"2026-07-01/20/{name}/05.{s}0.mp4" for name in ("drive", "gate") for s in (1, 2)))
    with pytest.raises(UsageError, match=r"drive \(2 files\), gate \(2 files\).*--camera"):
        one_camera(find())
    with pytest.raises(UsageError, match="one of: drive, gate"):
        find(camera="door")
    assert [clip.camera for clip in find(camera="Gate")] == ["gate", "gate"]


def test_namesakes_are_one_camera_unless_they_record_at_once(archive):
    archive("a/Camera1/2026-07-01/10-00-00.mp4", "b/Camera1/2026-07-02/10-00-05.mp4")
    assert one_camera(find()) == "Camera1"
    archive("a/Camera1/2026-07-02/10-00-00.mp4", seconds=60)
    assert list(by_camera(find())) == ["a/Camera1", "b/Camera1"]
    assert len(find(camera="a/Camera1")) == 2


def test_files_still_being_written_are_marked(archive):
    archive("1/2026-07-01/9/incomplete.h264.mp4", "r/RecM0A_20260701_010203_000000_0_7.mp4")
    archive("A/2026-07-01/001/dav/22/22.05.10-22.06.00[M][0@0][0].mp4_", "incomplete.mp4")
    archive("r/incomplete.mp4")
    assert [clip.name for clip in find() if not clip.unfinished] == ["incomplete"]
    assert len(find()) == 5


def test_side_files_are_not_footage(archive):
    archive("recordings/2026-07-01/20/clips/05.10.mp4", "exports/drive_20260701_220000.mp4")
    archive("clips/previews/drive/1782936000.0-1782939600.0.mp4")
    archive(*(f"clips/drive-17829363{n}0.0-ab.jpg" for n in range(9)))
    archive(*(f"Camera1/2026-07-01/22-05-10.mp4{end}" for end in ("", ".thumb")))
    archive(*(f"Camera1/2026-07-01/22-{n}-00.jpg" for n in range(10, 50)), "Camera1/lastsnap.jpg")
    archive(*(f"A/2026-07-01/001/jpg/22/05/{n}[M][0@0][0].jpg" for n in range(10, 15)))
    archive("A/2026-07-01/001/dav/22/22.05.10-22.06.00[M][0@0][0].idx")
    os.symlink("2026-07-01/22-05-10.mp4", "nvr/Camera1/0-latest.mp4")
    assert names() == ["Camera1/2026-07-01/22-05-10", "recordings/2026-07-01/20/clips/05.10"]
    assert names("nvr/exports") == ["drive_20260701_220000"]


def test_previews_do_not_stand_in_for_recordings_that_are_not_mounted(archive):
    archive("clips/previews/drive/1782936000.0-1782939600.0.mp4")
    with pytest.raises(FootageError, match="mounted"):
        find()
    archive("exports/drive_20260701_220000.mp4", "recordings/.keep")
    with pytest.raises(FootageError, match="mounted"):
        find()


def test_a_plain_folder_named_clips_is_footage(archive):
    archive("clips/a.mp4", "b.mp4")
    assert names() == ["b", "clips/a"]


@pytest.mark.parametrize(
    "pattern",
    [
        "2026-01-{day:02d}/{utc:02d}/drive/00.00.mp4",
        "2026-01/{day:02d}/{hour:02d}/drive/00.00.mp4",
        "drive/2026-01-{day:02d}/{hour:02d}-00-00.mp4",
        "drive/record/202601{day:02d}/{hour:02d}/00.mp4",
        "drive/202601{day:02d}{hour:02d}/00M00S.mp4",
        "3/26/01/{day:02d}/{hour:02d}/00/00/7-video.mp4",
        "2026/01/{day:02d}/drive_00_202601{day:02d}{hour:02d}0000.mp4",
    ],
)
def test_folders_outside_the_span_are_not_walked(archive, monkeypatch, pattern):
    def path(day, hour):
        return pattern.format(day=day, hour=hour, utc=hour - 1)

    archive(*(path(day, hour) for day in range(10, 15) for hour in (3, 10, 11, 12, 20)))
    listed, scandir = set(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.add(Path(folder)) or scandir(folder))
    assert starts(since="2026-01-12 10:00", until="12:00") == ["10:00:00+01:00", "11:00:00+01:00"]
    others = {Path("nvr", path(day, h)).parent for day in range(10, 15) for h in (3, 12, 20)}
    assert others & listed <= {Path("nvr", path(12, 10)).parent}


def test_a_file_that_runs_into_the_span_is_kept_even_from_the_day_before(archive):
    archive("c/2026-07-01/12-00-00.mp4", "c/2026-07-01/20-00-00.mp4", seconds=8 * 3600 + 10)
    archive("c/2026-07-02/04-00-00.mp4", seconds=60)
    assert starts(since="2026-07-02 03:00") == ["20:00:00+02:00", "04:00:00+02:00"]
    assert starts(since="2026-07-02 04:00") == ["04:00:00+02:00"]


def test_a_folder_named_for_the_day_of_a_backup_is_still_walked(archive):
    archive("2026-12-01/c/2026-07-01/10-00-00.mp4", "2026-12-24/c/2026-07-02/10-00-00.mp4")
    assert len(find(since="2026-07-01", until="2026-07-03")) == 2


def test_a_span_without_footage_is_not_a_quiet_one(archive):
    archive("c/2026-07-01/10-00-00.mp4")
    with pytest.raises(FootageError, match=r"no footage since 2026-08-01 00:00.*2026-07-01 10:00"):
        find(since="2026-08-01")


def test_a_span_cannot_apply_to_footage_without_a_clock_and_says_so(archive):
    archive("stray.mp4")
    with pytest.raises(UsageError, match="no date and time"):
        find(since="2026-07-01")
    archive("c/2026-07-01/10-00-00.mp4")
    notes, progress = [], Progress()
    progress.note = notes.append
    assert len(find_clips(["nvr"], Selection.parse(since="2026-06-30"), progress)) == 1
    assert "stray.mp4" in notes[0]
