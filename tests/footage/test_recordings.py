"""Sound footage in every form gives the same frames at the same times."""

import os
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from videos import (
    FORMS,
    number_of,
    numbered,
    remux,
    write_dav,
    write_fields,
    write_frames,
    write_joined,
    write_video,
)

from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.decoding import decoder as decoding
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, probe

PICTURES = numbered(90)


def read(path, rate=10, size=(96, 64), **options):
    reader = Reader(Clip("clip", path), Geometry(*size, rate), **options)
    return list(reader), reader.coverage


def numbers(frames):
    """The frames' indexes, once it is sure that each shows the picture of that index."""
    assert [number_of(frame.picture) for frame in frames] == [frame.index for frame in frames]
    return [frame.index for frame in frames]


def same(some, others):
    return [(f.index, f.seconds, f.picture.tobytes()) for f in some] == [
        (f.index, f.seconds, f.picture.tobytes()) for f in others
    ]


@pytest.fixture(scope="module", params=FORMS)
def recording(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("form")
    FORMS[request.param](folder, PICTURES, 10)
    return find_clips([folder])[0]


@pytest.fixture
def decoded(monkeypatch):
    """Collects what comes out of the decoder."""
    found, receive = [], decoding.Decoder._receive

    def spy(self, frame):
        found.append(frame.pts)
        receive(self, frame)

    monkeypatch.setattr(decoding.Decoder, "_receive", spy)
    return found


def test_every_form_gives_the_same_upright_frames_at_the_same_times(recording):
    frames, coverage = read(recording.path)
    assert numbers(frames) == list(range(90))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(90) / 10, abs=0.02)
    assert (coverage.frames, coverage.problems) == (90, [])
    assert coverage.seconds == pytest.approx(9, abs=0.03)
    assert coverage.width * coverage.pixel_aspect / coverage.height == 1.5
    for frame in frames[::20]:
        assert frame.picture.flags.c_contiguous
        error = frame.picture.astype(int) - PICTURES[frame.index]
        assert np.abs(error).mean() < 9
        assert np.abs(error[2:12, 90:]).mean() < 4  # A wrong range moves this dark grey by 10.
    found = probe(recording)
    assert (found.width, found.height, found.fps) == (coverage.width, coverage.height, 10)
    assert found.duration_s == pytest.approx(9)


def test_skipping_frames_and_spans_changes_none_of_those_that_are_given(recording):
    whole = read(recording.path, threads=1)[0]
    thinned = read(recording.path, rate=10 / 3, threads=3)[0]
    assert same(thinned, whole[::3])
    assert same(read(recording.path, rate=10 / 3, start_s=6.85)[0], thinned[23:])
    reader = Reader(recording, Geometry(96, 64, 10))
    parts = list(reader.spans([(0.85, 1.15), (1.15, 1.35), (7.85, 8.15)]))
    assert same(parts, whole[9:14] + whole[79:82])
    assert [frame.index for frame in parts if frame.after_break] == [9, 12, 79]
    assert reader.coverage.problems == []


def test_frames_that_nothing_needs_are_not_decoded(tmp_path, decoded):
    path = write_video(tmp_path / "a.mp4", PICTURES, 25)
    assert numbers(read(path, rate=25 / 3)[0]) == list(range(0, 90, 3))
    assert len(decoded) < 80
    decoded.clear()
    reader = Reader(Clip("a", path), Geometry(96, 64, 25))
    assert numbers(list(reader.spans([(0.4, 0.48), (2.8, 2.88)]))) == [10, 11, 70, 71]
    assert {number // 10 for number in decoded} == {1, 7}


def test_coverage_is_current_while_reading_and_stops_at_the_end_given(tmp_path):
    clip = Clip("a", write_video(tmp_path / "a.mp4", PICTURES))
    reader = Reader(clip, Geometry(48, 32, 5), end_s=1)
    for _ in range(2):
        assert [reader.coverage.frames for _ in reader] == [1, 3, 5, 7, 9]
        assert (reader.coverage.frames, reader.coverage.seconds) == (10, pytest.approx(1))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_times_follow_the_timestamps_when_the_rate_drops(tmp_path, name):
    times = [*np.arange(60) / 30, *(2 + np.arange(30) / 4)]
    frames, coverage = read(write_video(tmp_path / name, PICTURES, 30, times=times), fps=50)
    assert numbers(frames) == [*range(0, 60, 3), *range(60, 90)]
    assert [f.seconds for f in frames] == pytest.approx([times[f.index] for f in frames], abs=1e-3)
    assert not any(frame.after_break for frame in frames)
    assert (coverage.seconds, coverage.timed_by) == (pytest.approx(9.5), "timestamps")


def test_a_wrong_duration_in_the_header_is_no_problem(tmp_path):
    path = write_video(tmp_path / "a.mkv", PICTURES)
    stated, wrong = (b"\x44\x89\x88" + np.array(ms, ">f8").tobytes() for ms in (9000, 9e6))
    assert stated in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(stated, wrong))
    coverage = read(path)[1]
    assert (coverage.frames, coverage.seconds, coverage.problems) == (90, pytest.approx(9), [])


def test_a_raw_stream_says_how_it_was_timed(tmp_path):
    coded = write_video(tmp_path / "a.h264", PICTURES, 15)
    bare = write_fields(tmp_path / "b.h264", PICTURES[:5])
    for path, fps, timed_by, seconds in [
        (coded, None, "coded rate", 6),
        (coded, 5, "given rate", 18),
        (bare, None, "assumed rate", 0.2),
    ]:
        coverage = read(path, fps=fps)[1]
        assert (coverage.timed_by, coverage.seconds) == (timed_by, pytest.approx(seconds))
        assert any(timed_by in note for note in coverage.notes) == (fps is None)


def test_fields_stored_apart_count_as_one_frame(tmp_path):
    frames, coverage = read(write_fields(tmp_path / "a.h264", PICTURES[:12]), rate=5, fps=10)
    assert numbers(frames) == list(range(0, 12, 2))
    assert (coverage.frames, coverage.problems) == (12, [])


def test_interlacing_leaves_no_comb_in_the_smaller_picture(tmp_path):
    comb = np.zeros((64, 96), np.uint8)
    comb[::2] = 200
    frames, _ = read(FORMS["interlaced"](tmp_path, [comb] * 3, 10), size=(48, 32))
    assert np.abs(frames[0].picture.astype(int) - 100).max() < 8


def test_fine_detail_is_averaged_rather_than_aliased(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (256, 384), np.uint8)
    frames, _ = read(write_video(tmp_path / "a.mp4", [noise] * 2), size=(48, 32))
    assert frames[0].grey.std() < noise.std() / 6


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirror", ["hflip", "vflip"])
def test_a_mirror_tag_is_obeyed_too(tmp_path, degrees, mirror):
    stored = [np.rot90(np.flip(p, int(mirror == "hflip")), -degrees // 90) for p in PICTURES[:6]]

    def tag(stream):
        stream.set_display_rotation(degrees, **{mirror: True})

    frames, _ = read(write_video(tmp_path / "a.mp4", stored, prepare=tag))
    assert np.abs(frames[5].picture.astype(int) - PICTURES[5]).mean() < 9


def test_turning_the_picture_turns_its_pixel_aspect(tmp_path):
    def tag(stream):
        stream.set_display_rotation(90)
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    found = probe(Clip("a", write_video(tmp_path / "a.mp4", PICTURES[:3], prepare=tag)))
    assert (found.width, found.height, found.pixel_aspect) == (64, 96, 0.5)


@pytest.mark.parametrize(
    ("form", "note"), [("size change", "144 x 96"), ("TS restarting", "again")]
)
def test_a_change_of_size_or_clock_is_a_break_and_a_note(tmp_path, form, note):
    frames, coverage = read(FORMS[form](tmp_path, PICTURES, 10), rate=5)
    assert [frame.index for frame in frames if frame.after_break] == [46]
    assert [note in text for text in coverage.notes] == [True]


@pytest.mark.parametrize(("second_start", "seconds"), [(7260, 60), (1, 2)])
def test_a_gap_keeps_its_length_and_a_restart_adds_none(tmp_path, second_start, seconds):
    times = np.arange(20) / 10
    parts = (PICTURES[:20], 7200 + times), (PICTURES[20:40], second_start + times)
    frames, coverage = read(write_joined(tmp_path / "a.ts", *parts))
    assert (numbers(frames), coverage.problems) == (list(range(40)), [])
    assert [(f.index, f.seconds) for f in frames if f.after_break] == [(20, pytest.approx(seconds))]


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_dahua_file_that_starts_late_in_a_second_has_no_gap(tmp_path, b_frames):
    frames, coverage = read(
        write_dav(tmp_path / "a.dav", PICTURES, first_ms=730, b_frames=b_frames)
    )
    assert numbers(frames) == list(range(90))
    assert (coverage.seconds, coverage.notes) == (pytest.approx(9), [])


def test_b_frames_without_times_of_their_own_come_in_the_right_order(tmp_path):
    def careless(packets):
        for number, packet in enumerate(packets):
            packet.pts = packet.dts = number * packet.duration
        return packets

    path = remux(write_video(tmp_path / "a.mp4", PICTURES), tmp_path / "b.mp4", careless)
    frames, coverage = read(path, rate=5)
    assert (numbers(frames), coverage.problems) == (list(range(0, 90, 2)), [])


def test_frames_that_an_edit_list_cuts_away_are_not_counted(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES[:30], times=(np.arange(30) - 4) / 10)
    frames, coverage = read(path)
    assert [(f.index, number_of(f.picture)) for f in frames] == [(n, n + 4) for n in range(26)]
    assert coverage.problems == []


def test_a_span_of_a_stream_that_refreshes_gradually_is_whole(tmp_path):
    options = {"x264-params": "intra-refresh=1"}
    path = write_video(tmp_path / "a.mkv", PICTURES, b_frames=0, options=options)
    frames, coverage = read(path, start_s=6.1)
    assert (numbers(frames), coverage.problems) == (list(range(61, 90)), [])


def test_a_quirk_that_only_a_strict_decoder_minds_loses_nothing(tmp_path):
    def with_broken_remark(packets):
        quirky = av.Packet(b"\0\0\0\5\x06\x05\x7f\x01\x80" + bytes(packets[33]))
        for name in ("pts", "dts", "time_base"):
            setattr(quirky, name, getattr(packets[33], name))
        return [*packets[:33], quirky, *packets[34:]]

    path = remux(write_video(tmp_path / "a.mp4", PICTURES), tmp_path / "b.mp4", with_broken_remark)
    frames, coverage = read(path, threads=3)
    assert (numbers(frames), coverage.problems) == (list(range(90)), [])
    assert not any(frame.after_break for frame in frames)


@pytest.mark.parametrize("name", ["12:30:00.mp4", "p%d.mp4", "-", os.fsdecode(b"caf\xe9.mp4")])
def test_a_name_is_opened_literally(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video("a.mp4", PICTURES[:3]).rename(name)
    [clip] = find_clips([name])
    assert clip.name.encode()
    assert numbers(read(clip.path)[0]) == [0, 1, 2]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp", "ppm"])
def test_a_frame_folder_is_read_in_natural_order_at_an_assumed_rate(tmp_path, suffix):
    write_frames(tmp_path, PICTURES[:12], "p%d {}." + suffix)
    (tmp_path / "notes.txt").touch()
    frames, coverage = read(tmp_path)
    assert numbers(frames) == list(range(12))
    assert (coverage.seconds, coverage.timed_by, coverage.problems) == (1.2, "assumed rate", [])
    assert "10 a second is assumed" in coverage.notes[0]
    assert "notes.txt" in coverage.notes[1]
    frames, coverage = read(tmp_path, fps=20, start_s=0.2)
    assert (numbers(frames), coverage.timed_by) == ([4, 6, 8, 10], "given rate")


def test_deep_transparent_grey_and_misnamed_pictures_look_like_plain_ones(tmp_path):
    grey = cv2.cvtColor(PICTURES[5], cv2.COLOR_RGB2GRAY)
    colour = np.dstack([grey] * 3)
    kinds = [grey, grey.astype("u2") * 257, colour.astype("u2") * 257, np.dstack([colour, grey])]
    for number, picture in enumerate(kinds):
        (tmp_path / f"{number}.jpg").write_bytes(cv2.imencode(".png", picture)[1])
    frames, _ = read(tmp_path)
    assert [np.abs(f.picture.astype(int) - colour).max() <= 2 for f in frames] == [True] * 4
