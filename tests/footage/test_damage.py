"""Bad footage gives the frames that are sound, and a problem for what is lost."""

import cv2
import numpy as np
import pytest
from videos import (
    FORMS,
    numbered,
    overwrite,
    packet_places,
    remux,
    write_audio,
    write_frames,
    write_video,
)

from oddframe.errors import FootageError
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, probe

PICTURES = numbered(60, size=(288, 192))


def read(path, rate=10, **options):
    reader = Reader(Clip("clip", path), Geometry(96, 64, rate), **options)
    return list(reader), reader.coverage


def spans(coverage):
    return [(problem.start, problem.end) for problem in coverage.problems]


def assert_unchanged(frames, whole):
    for frame in frames:
        assert frame.seconds == pytest.approx(whole[frame.index].seconds)
        assert np.array_equal(frame.picture, whole[frame.index].picture), frame.index


@pytest.mark.parametrize(("rate", "threads"), [(10, 1), (10 / 3, 3)])
@pytest.mark.parametrize(
    "form",
    [
        "plain",
        "no B-frames",
        "open GOP",
        "H.265",
        "Matroska",
        "FLV",
        "H.264 in AVI",
        "Dahua",
        "TS starting late",
    ],
)
def test_damage_that_swallows_frames_is_skipped_and_the_rest_keep_their_places(
    tmp_path, form, rate, threads
):
    path = FORMS[form](tmp_path, PICTURES, 10)
    whole = read(path)[0]
    places = packet_places(path)
    start = places[24][0] + places[24][1] // 2
    overwrite(path, start, bytes(places[27][0] - start))

    frames, coverage = read(path, rate, threads=threads)
    assert_unchanged(frames, whole)
    [problem] = coverage.problems
    assert "damaged" in problem.message
    assert 2 <= problem.start < problem.end <= 4
    expected = [f.index for f in whole[:: round(10 / rate)]]
    assert [f.index for f in frames] == [
        n for n in expected if not problem.start - 0.01 < n / 10 < problem.end - 0.01
    ]
    after = next(frame.index for frame in frames if frame.seconds > problem.start)
    assert [frame.index for frame in frames if frame.after_break] == [after]
    assert coverage.frames == 60


@pytest.mark.parametrize("packet", [0, 10, 11, 12, 59])
@pytest.mark.parametrize("threads", [1, 3])
def test_no_frame_smeared_by_a_damaged_packet_is_given(tmp_path, packet, threads):
    path = write_video(tmp_path / "a.mp4", PICTURES)
    whole = read(path)[0]
    offset, size = packet_places(path)[packet]
    overwrite(path, offset + size - size // 3, bytes(min(size // 3, 200)))
    frames, coverage = read(path, threads=threads)
    assert_unchanged(frames, whole)
    assert len(frames) >= 50
    assert coverage.covered_seconds == pytest.approx(len(frames) / 10)
    assert coverage.problems


def test_a_broken_motion_jpeg_frame_loses_only_itself(tmp_path):
    path = FORMS["Motion JPEG"](tmp_path, PICTURES, 10)
    offset, size = packet_places(path)[7]
    overwrite(path, offset, bytes(size))
    frames, coverage = read(path)
    assert (len(frames), spans(coverage)) == (59, [(0.7, 0.8)])


def test_damage_outside_a_span_is_no_problem_but_its_smear_inside_is(tmp_path):
    path = write_video(tmp_path / "a.mp4", PICTURES)
    overwrite(path, packet_places(path)[21][0], b"\xff" * 8)
    assert spans(read(path, start_s=3.5)[1]) == []
    frames, coverage = read(path, start_s=2.5)
    assert (frames[0].index, spans(coverage)) == (30, [(2.5, 3.0)])


@pytest.mark.parametrize("name", ["b.ts", "b.h264"])
def test_a_start_before_a_key_frame_is_reported_and_counted(tmp_path, name):
    source = write_video(tmp_path / "a.ts", PICTURES, b_frames=0)
    frames, coverage = read(remux(source, tmp_path / name, lambda packets: packets[4:]))
    assert [frame.index for frame in frames] == list(range(6, 56))
    assert np.array_equal(frames[0].picture, read(source)[0][10].picture)
    assert spans(coverage) == [(0, pytest.approx(0.6))]
    assert "before its first key frame" in coverage.problems[0].message


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("into_packet", [0, 0.5])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.mkv", {}),
        ("a.avi", {}),
    ],
)
def test_a_cut_off_file_keeps_what_decodes_and_says_where_it_ends(
    tmp_path, name, options, into_packet, threads
):
    path = write_video(tmp_path / name, PICTURES, b_frames=0, container_options=options)
    whole = read(path)[0]
    offset, size = packet_places(path)[34]
    path.write_bytes(path.read_bytes()[: offset + int(size * into_packet)])
    frames, coverage = read(path, threads=threads)
    assert_unchanged(frames, whole)
    assert len(frames) == 34
    assert coverage.covered_seconds == pytest.approx(3.4)
    assert "cut off at 3." in coverage.problems[-1].message
    if "faststart" in options.values():
        assert coverage.problems[-1].end == pytest.approx(6)


def test_fragments_beyond_a_broken_one_are_reported_lost(tmp_path):
    path = FORMS["fragmented MP4"](tmp_path, PICTURES, 10)
    overwrite(path, sum(packet_places(path)[29]), bytes(16))
    frames, coverage = read(path)
    assert (len(frames), coverage.problems[-1].start) == (30, pytest.approx(3))


def without_index(path):
    path.write_bytes(write_video(path, PICTURES).read_bytes()[:9000])


def all_damaged(path):
    for offset, size in packet_places(write_video(path, PICTURES)):
        overwrite(path, offset, b"\xff" * size)


def huge_picture(path):
    path.mkdir()
    (path / "1.jpg").write_bytes(cv2.imencode(".jpg", np.zeros((8400, 8400), np.uint8))[1])


def playlist(text):
    def write(path):
        write_video(path.with_name("other.ts"), PICTURES[:5])
        path.write_text(text)

    return write


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (without_index, "without a readable index"),
        (all_damaged, "No frame of .* can be decoded"),
        (write_audio, "has no video"),
        (lambda path: write_audio(path, cover=PICTURES[0]), "has no video"),
        (playlist("ffconcat version 1.0\nfile other.ts\n"), "is a playlist"),
        (playlist("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n"), "is a playlist"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("Dear reader," * 99), "not in a known video format"),
        (lambda path: None, "is gone"),
        (lambda path: write_video(path, [np.zeros((16, 8200), np.uint8)]), "8200 x 16, over"),
        (huge_picture, "over"),
        (lambda path: (write_frames(path, PICTURES[:1]) / "1.png").write_text("?"), "No picture"),
    ],
)
def test_what_cannot_be_read_gives_no_frames_and_one_problem(tmp_path, write, cause):
    write(tmp_path / "a.mp4")
    with pytest.raises(FootageError, match=cause) as refusal:
        probe(Clip("a", tmp_path / "a.mp4"))
    frames, coverage = read(tmp_path / "a.mp4")
    assert (frames, coverage.covered_seconds) == ([], 0)
    assert [problem.message for problem in coverage.problems] == [str(refusal.value)]
    assert "a.mp4" in str(refusal.value)


def test_a_single_picture_is_not_a_video(tmp_path):
    write_frames(tmp_path, PICTURES[:2], "p{}.jpg")
    (tmp_path / "p%d.jpg").write_bytes((tmp_path / "p1.jpg").read_bytes())
    for name in ("p1.jpg", "p%d.jpg"):
        with pytest.raises(FootageError, match="is a single picture"):
            probe(Clip("a", tmp_path / name))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_broken_picture_keeps_its_index_and_time(tmp_path, suffix):
    write_frames(tmp_path, PICTURES[:6], "{}." + suffix)
    (tmp_path / f"1.{suffix}").write_bytes(b"")
    half = tmp_path / f"4.{suffix}"
    half.write_bytes(half.read_bytes()[: half.stat().st_size // 2])
    frames, coverage = read(tmp_path)
    found = [(frame.index, frame.seconds, frame.after_break) for frame in frames]
    assert found == [(1, 0.1, True), (2, 0.2, False), (4, 0.4, True), (5, 0.5, False)]
    assert (coverage.frames, spans(coverage)) == (6, [(0, 0.1), (0.3, 0.4)])
    assert half.name in coverage.problems[1].message
