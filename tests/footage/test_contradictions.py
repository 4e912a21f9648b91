"""Timestamps that contradict the frames or the files around them, and unusual pictures."""

from datetime import UTC, datetime
from pathlib import Path

import av
import numpy as np
import pytest
from archives import LOSSLESS, model_in, pictures
from videos import THERMAL, number_of, numbered, packet_places, write_thermal, write_video

import oddframe
from oddframe.detection.view import Steadier, View
from oddframe.export.packets import open_piece
from oddframe.export.passage import FileSpan
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.decoding.source import Probe
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Reader
from oddframe.footage.recorders import layouts, naming
from oddframe.footage.recorders.recordings import join
from oddframe.model.folder import describe
from oddframe.model.preset import read_preset
from oddframe.predictors.imaging import size_within
from oddframe.report.wording import headline
from oddframe.results.folder import read_scan

TICK = 1 / 90_000
EVEN = np.arange(180) / 10


@pytest.fixture
def model(tmp_path_factory):
    return model_in(tmp_path_factory)


def stamped_at_once(first, stop, at):
    times = EVEN.copy()
    times[first:stop] = at + TICK * np.arange(stop - first)
    return times


def read(path, **options):
    reader = Reader(Clip("a", path), Geometry(96, 64, 10), **options)
    return list(reader), reader.coverage


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
@pytest.mark.parametrize(
    "times",
    [
        stamped_at_once(19, 180, 1.9),
        stamped_at_once(130, 160, 13),
        stamped_at_once(130, 160, 15.9),
        np.concatenate([stamped_at_once(30, 80, 3)[:80], EVEN[80:] - 4.9]),
        EVEN // 1 + TICK * np.arange(180),
    ],
    ids=["to the end", "before a wait", "after a stall", "clock set back", "in bursts"],
)
def test_frames_that_were_stamped_at_once_get_their_true_times(tmp_path, name, times):
    path = write_video(tmp_path / name, numbered(180), times=times, b_frames=0)
    frames, coverage = read(path)
    assert [number_of(frame.picture) for frame in frames] == [*range(180)]
    assert [frame.seconds for frame in frames] == pytest.approx(EVEN, abs=0.02)
    assert (coverage.gaps, len(coverage.notes)) == ([], 1)
    assert "repaired" in coverage.notes[0]
    assert [frame.index for frame in read(path, start_s=14.95, end_s=15.15)[0]] == [150, 151]


def test_a_file_with_one_time_for_all_its_frames_is_timed_like_one_with_none(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(30), times=TICK * np.arange(30), b_frames=0)
    frames, coverage = read(path, fps=10)
    assert (len(frames), coverage.timed_by) == (30, "given rate")


def drive(folder, seconds, shown, **encoding):
    path = Path(folder, f"drive_2024-11-05_12-00-{seconds:02}.mp4")
    return write_video(path, shown, b_frames=0, options=LOSSLESS, **encoding)


def into_the_hour(event):
    return (event.start_time - datetime(2024, 11, 5, 12, tzinfo=UTC)).total_seconds()


def test_an_event_among_crowded_frames_has_its_time_and_the_next_file_follows_on(model, tmp_path):
    shown = pictures(12, 4)
    drive(tmp_path, 0, shown[:90], times=stamped_at_once(19, 90, 1.9))
    drive(tmp_path, 9, shown[90:])
    scan = model.scan(tmp_path, timezone="UTC")
    assert [into_the_hour(event) for event in scan.events] == [pytest.approx(4, abs=1)]
    assert (scan.clips[1].offset, scan.clips[1].jumps) == (pytest.approx(9), False)
    assert (headline(scan), scan.unrecorded) == ("1 event in 12 s of footage", [])


def test_a_gap_is_not_footage_and_is_false_if_the_next_file_begins_in_it(model, tmp_path):
    shown, nvr, out = pictures(12, 4), tmp_path / "nvr", tmp_path / "out"
    drive(nvr, 0, shown[:90], times=EVEN + 25 * (EVEN >= 2))
    scan = model.scan(nvr, timezone="UTC")
    assert headline(scan) == "1 event in 9.0 s of footage"
    assert into_the_hour(scan.events[0]) == pytest.approx(29, abs=1)
    drive(nvr, 9, shown[90:])
    for _ in range(2):
        scan = model.scan(nvr, out, timezone="UTC", media=False)
        assert [into_the_hour(event) for event in scan.events] == [pytest.approx(4, abs=1)]
        assert (scan.unrecorded, "repaired" in scan.clips[0].coverage.notes[0]) == ([], True)
    with open_piece(FileSpan(read_scan(out).clips[0], 4, 5), None) as opened:
        assert [timed.seconds for timed in opened.pictures] == pytest.approx(EVEN[40:50])


def test_a_length_that_the_name_or_the_next_file_denies_is_noted(model, tmp_path):
    write_video(tmp_path / "a/20241105-120000-120018.mp4", pictures(12, 4)[:20])
    (note,) = model.scan(tmp_path / "a", timezone="UTC").clips[0].coverage.notes
    assert "a length of 18 s, but it has 2.0 s" in note
    drive(tmp_path / "b", 0, numbered(40), fps=4)
    drive(tmp_path / "b", 4, numbered(40, first=40), fps=4)
    (recording,) = join(find_clips([tmp_path / "b"]))
    assert "begins 6 s before drive_2024-11-05_12-00-00 ends" in recording.parts[1].clip.doubts[0]


def test_files_that_all_fall_short_of_the_next_by_one_ratio_are_noted(tmp_path):
    for seconds in 0, 10, 20:
        drive(tmp_path, seconds, numbered(100), fps=25)
    doubts = [part.clip.doubts[0] for part in join(find_clips([tmp_path]))[0].parts]
    assert [doubt[:30] for doubt in doubts] == ["Files of 4 s begin every 10 s."] * 3


def test_an_avi_file_that_is_cut_off_says_how_much_is_lost(tmp_path):
    path = write_video(tmp_path / "a.avi", numbered(90), codec="mpeg4", b_frames=0)
    path.write_bytes(path.read_bytes()[: packet_places(path)[30][0] - 8])
    (problem,) = read(path)[1].problems
    assert (problem.start, problem.end) == pytest.approx((3, 9))


def test_a_rescan_keeps_each_event_once_when_names_are_understood_better(
    model, tmp_path, monkeypatch
):
    nvr, out = tmp_path / "nvr", tmp_path / "out"
    for name in "porch/videos/1730808000-1730808009", "porch/2024Y11M05D13H/E122M37S09":
        write_video(nvr / f"{name}.mp4", pictures(12, 4)[: 90 + len(name) % 2], options=LOSSLESS)

    def by_the_end(folder, stem, pattern=""):
        return None if "M" in stem else layouts.read_path("/videos", stem[-10:])

    with monkeypatch.context() as patch:
        patch.setattr("oddframe.footage.recorders.walking.read_path", by_the_end)
        patch.setattr(naming, "_name_folders", lambda found: None)
        before = model.scan(nvr, out, timezone="UTC", media=False)
    after = model.scan(nvr, out, timezone="UTC", media=False)
    assert [(e.camera, bool(e.start_time)) for e in before.events] == [("", True), ("", False)]
    assert [event.id for event in after.events] == [event.id for event in before.events]
    assert [event.camera for event in after.events] == [c.camera for c in after.clips]
    assert [*map(into_the_hour, after.events)] == pytest.approx([4, 4961], abs=1)


def test_a_crowd_in_the_first_frames_is_no_glitch():
    texture = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    view = View(np.zeros((1, 48, 64), np.float32), np.ones((48, 64), bool))
    steadier = Steadier(Geometry(64, 48, 10), view, steady=True)
    frames = [Frame(np.roll(texture, 3 * n, axis=1), n, n / 10) for n in range(5)]
    assert all(steadier.push(frame) for frame in frames)


@pytest.mark.parametrize(
    "glitch",
    [
        lambda picture: np.roll(picture, 26, axis=1),
        lambda picture: np.vstack([picture[:36], np.roll(picture[36:], 40, axis=1)]),
    ],
    ids=["wrapped", "torn"],
)
def test_a_glitch_that_decodes_is_passed_over(model, film, glitch):
    calm = pictures(12, 4)[:40]
    marred = [glitch(picture) if n in (14, 28, 29) else picture for n, picture in enumerate(calm)]
    clean, scan = (model.scan(film(shown)).clips[0].readings for shown in (calm, marred))
    assert scan.scores.max() == pytest.approx(clean.scores.max(), abs=0.1)
    assert scan.values["view.flicker"][[14, 28, 29]].max() < 2


def geometry_for(width, height):
    return read_preset("default").geometry(Probe(width, height, 1.0, 10.0, None, "timestamps"))


@pytest.mark.parametrize(
    ("source", "size", "grid"),
    [
        ((640, 480), (256, 192), (32, 24)),
        ((1920, 1080), (256, 144), (32, 18)),
        ((1080, 1920), (144, 256), (18, 32)),
        ((128, 64), (128, 64), (32, 16)),
        ((5120, 1440), (512, 144), (64, 18)),
        ((1440, 5120), (144, 512), (18, 64)),
    ],
)
def test_a_panorama_is_seen_as_finely_as_a_wide_picture(source, size, grid):
    geometry = geometry_for(*source)
    assert ((geometry.width, geometry.height), size_within(geometry, 32, 2)) == (size, grid)


def test_a_panoramas_model_keeps_the_sizes_that_it_was_learned_with(film, model, tmp_path):
    preset = read_preset("sustained-speed").model_copy(update={"side": 128})
    wide = [np.hstack([picture, picture[:, ::-1]]) for picture in pictures(12)]
    oddframe.learn(film(wide), preset=preset).save(tmp_path / "model")
    geometry = oddframe.load(tmp_path / "model").trained.predictors.geometry
    assert geometry == Geometry(256, 72, 10, elongation=2)
    assert describe(model.trained)["geometry"].keys() == {"width", "height", "rate"}
    assert size_within(Geometry(256, 72, 10), 32, 2) == (32, 8)


def test_raw_thermal_counts_are_stretched_and_that_is_said(tmp_path):
    shown = numbered(3)
    frames, coverage = read(write_thermal(tmp_path / "a.mkv", shown, 10))
    with av.open(tmp_path / "a.mkv") as video:
        assert next(video.decode()).to_ndarray().min() >= THERMAL
    assert [number_of(frame.picture) for frame in frames] == [0, 1, 2]
    assert np.ptp(frames[0].picture) > 200
    assert "stretched" in coverage.notes[0]


def test_counts_that_were_already_flattened_to_8_bits_are_noted(tmp_path):
    flattened = [27 + picture // 128 for picture in numbered(3)]
    assert "one tone" in read(write_video(tmp_path / "a.mp4", flattened))[1].notes[0]
