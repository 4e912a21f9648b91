"""Which files are one camera's, and which are not footage at all."""

import contextlib
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trees import Told, find, plant
from videos import numbered, remux, write_video

from oddframe.errors import UsageError
from oddframe.footage.reader import probe
from oddframe.footage.recorders.cameras import by_camera, one_camera
from oddframe.footage.recorders.recordings import join


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cameras(**options):
    return {name: len(own) for name, own in by_camera(find(as_one=True, **options)).items()}


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (
            "20261101-220000-220010_192.0.2.11-CH1.avi",
            "20261101-220010-220020_192.0.2.12-CH2.avi",
            ["192.0.2.11-CH1", "192.0.2.12-CH2"],
        ),
        (
            "cam1-01_2026-11-01_22-00-00.mp4",
            "cam1-02_2026-11-01_22-00-10.mp4",
            ["cam1-01", "cam1-02"],
        ),
        (
            "a/2026-11-01/22-00-00_cam1.mp4",
            "a/2026-11-01/22-00-10_cam2.mp4",
            ["a_cam1", "a_cam2"],
        ),
        (
            "192.0.2.11_20261101220000.mp4",
            "192.0.2.12_20261101220010.mp4",
            ["192.0.2.11", "192.0.2.12"],
        ),
    ],
)
def test_channels_and_addresses_are_cameras_whatever_they_show(first, second, names):
    plant(first, second, view=1)
    assert list(cameras()) == names
    assert len(join(find())) == 2
    assert [clip.path.name for clip in find(camera=names[1])] == [Path(second).name]


# `{0}` is what sets a camera apart, and `{1}` the time.
SHAPES = [
    "{0}/{1:%Y-%m-%d_%H-%M-%S}.mp4",
    "{0}/videos/{1:%Y%m%d-%H%M%S}.mp4",
    "{0}/Camera1/{1:%Y-%m-%d/%H-%M-%S}.mp4",
    "{0}/alarm_record/{1:%Y%m%d_%H%M%S}.mp4",
    "{0}/ch01_{1:%Y%m%d%H%M%S}.mp4",
    "{0}/hiv{1:%H%M}.mp4",
    "{1:%Y-%m-%d}/{0}/{1:%Y-%m-%d_%H-%M-%S}.mp4",
    "{0}_{1:%Y-%m-%d_%H-%M-%S}.mp4",
    "cam1-{0}_{1:%Y-%m-%d_%H-%M-%S}.mp4",
    "cam1-{0}-{1:%Y%m%d%H%M%S}.mp4",
    "{1:%Y%m%d-%H%M%S}_{0}.mp4",
    "dvr/{1:%Y-%m-%d/%H-%M-%S}-{0}_motion.mp4",
    "A/{1:%Y-%m-%d}/{0}/{1:%H.%M.%S}-{1:%H.%M}.10[M][0@0][0].mp4",
]
NAMES = [
    ["gate", "Back yard", "shed"],
    ["01", "02", "03"],
    ["001", "002", "003"],
    ["CH1", "CH2", "CH3"],
    ["192.0.2.11", "192.0.2.12", "192.0.2.13"],
    ["a81f09", "77c2e4", "d03b5a"],
    ["rec1", "rec2", "rec3"],
]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    shape=st.sampled_from(SHAPES),
    names=st.sampled_from(NAMES),
    files=st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 600), st.sampled_from([1.0, 0.5])),
        min_size=2,
        max_size=7,
        unique_by=lambda file: file[:2],
    ),
    as_one=st.booleans(),
)
def test_two_cameras_are_never_merged_and_one_is_never_split(shape, names, files, as_one):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        views = {}
        for view, minutes, light in files:
            name = shape.format(names[view], datetime(2026, 11, 1, 20) + timedelta(minutes=minutes))
            views[plant(name, view=view, light=light, shift=minutes % 4)] = view
        pairs = {(clip.camera, views.pop(clip.path)) for clip in find(as_one=as_one)}
    assert not views
    assert len(pairs) == len({camera for camera, _ in pairs}) == len({view for _, view in pairs})


@pytest.mark.parametrize(
    "shape",
    [
        "cam1-{n:02}_2026-11-01_22-{n:02}-00.mp4",
        "cam1-{n:02}-2026110122{n:02}00.mp4",
        "cam1/2026-11-01_22-{n:02}-00_{n:04}.mp4",
        "cam1/2026-11-01_22-{n:02}-00_{word}.mp4",
        "cam1/{folder}_record/2026-11-01_22-{n:02}-00.mp4",
        "cam1/{folder}_record/2026-11-01/22-{n:02}-00.mp4",
        "{folder}/cam1_2026-11-01_22-{n:02}-00.mp4",
        "cam1_{folder}_2026-11-01_22-{n:02}-00.mp4",
    ],
)
@pytest.mark.parametrize("count", [4, 40])
def test_counters_and_reasons_for_recording_do_not_make_cameras(shape, count):
    for n in range(1, count + 1):
        parts = {"word": ("cat", "postman")[n % 2], "folder": ("plan", "alarm")[n % 2]}
        plant(shape.format(n=n, **parts), view=1, light=1 / (1 + n % 2), shift=n % 3)
    assert cameras() == {"cam1": count}


def test_a_camera_that_is_turned_while_it_counts_its_files_stays_one():
    for n in range(4):
        plant(f"cam1/2026-11-01_22-0{n}-00_000{n}.mp4", view=n // 2)
    assert cameras() == {"cam1": 4}


def test_folders_that_never_record_at_once_are_one_camera_only_if_they_look_alike():
    plant("Oktober/2026-10-30_10-00-00.mp4", "holiday/2026-11-02_10-00-00.mp4", view=1)
    plant("night/2026-11-02_23-00-00.mp4", view=2, light=0.02)
    assert cameras() == {"": 3}
    plant("holiday/2026-11-02_10-00-00.mp4", view=2)
    with pytest.raises(UsageError, match=r"holiday.*Oktober"):
        one_camera(find(as_one=True))


def test_an_alarm_clip_counts_only_where_the_planned_recording_does_not_cover_it():
    plant(*(f"porch/plan_record/20261101_2200{s}0.mp4" for s in (0, 1)), view=1)
    plant(*(f"porch/alarm_record/20261101_22{t}.mp4" for t in ("0005", "1000")), view=1)
    clips = find(progress=(told := Told()), camera="porch")
    assert [f"{clip.start:%X}" for clip in clips] == ["22:00:00", "22:00:10", "22:10:00"]
    assert "20261101_220005" in told[0]


@pytest.mark.parametrize("asked", ["Front Door", "front_door", "Front Door (ab12)"])
def test_a_camera_is_found_without_its_id(asked):
    for name in "Front Door (ab12)", "Front Door 2 (cd34)", "Door (ef56)":
        plant(f"{name} - 2026-11-01 - 22.00.00+0100.mp4")
    assert cameras(camera=asked) == {"Front Door (ab12)": 1}


def test_a_name_that_fits_two_cameras_chooses_neither():
    plant(*(f"Door ({id}) - 2026-11-01 - 22.00.00+0100.mp4" for id in ("ab12", "cd34")))
    with pytest.raises(UsageError, match="2 cameras"):
        one_camera(find(camera="Door"))


@pytest.mark.parametrize(
    "other",
    [
        "porch/20261101-220000-timelapse.mp4",
        "porch/20261101_time-lapse.mpg",
        "porch/Timelapses/20261101-000000.mp4",
        "porch/20261101-220000_fast.mp4",
        "porch/20261101-220000 - Copy.mp4",
        "@Recycle/porch/20261001-220000.mp4",
        "@Recently-Snapshot/GMT+01_2026-11-02_0100/porch/20261101-220000.mp4",
        "porch/#snapshot/20261101-220000.mp4",
        "porch/@Transcode/20261101-220000.mp4",
        "Network Trash Folder/20261001-220000.mp4",
        "daily.0/porch/20261101-220000.mp4",
    ],
)
def test_what_is_not_the_cameras_footage_is_left_out_and_named(other):
    plant("porch/20261101-220000.mp4", other, view=1)
    (clip,) = find(progress=(told := Told()))
    assert (clip.camera, clip.name) == ("porch", "porch/20261101-220000")
    assert Path("nvr", other).is_relative_to(told[0].partition("): ")[2].removesuffix("."))
    assert len(find(Path("nvr", other).parent)) == len(find(f"nvr/{other}")) == 1


def test_segments_that_viseron_moved_are_read_with_the_first_tiers_header():
    whole = write_video("whole.mp4", numbered(10), b_frames=0)
    data = remux(whole, "parts.mp4", list, movflags="empty_moov+default_base_moof").read_bytes()
    cut = data.index(b"moof") - 4
    plant("fast/segments/drive/init.mp4").write_bytes(data[:cut])
    plant("fast/segments/gate/init.mp4")
    for tier, start in ("slow", 10), ("fast", 20), ("slow", 30):
        moved = plant(f"{tier}/segments/drive/17829363{start}.m4s")
        moved.write_bytes(data[cut:])
    assert cameras() == {"drive": 3}
    assert {probe(clip).width for path in ("nvr", "nvr/slow", moved) for clip in find(path)} == {96}
