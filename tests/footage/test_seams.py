from datetime import timedelta

import pytest
from archives import NOON
from videos import number_of, numbered, write_video

from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.recorders import recordings
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.recorders.recordings import join

PICTURES = numbered(200)


def clip(folder, named_s, first, stop, camera="drive", fps=25, suffix="mp4"):
    path = write_video(folder / f"{camera}-{named_s}.{suffix}", PICTURES[first:stop], fps)
    return Clip(path.stem, path, camera, NOON + timedelta(seconds=named_s))


def read(recording, rate=25, spans=None):
    reader = RecordingReader(recording, Geometry(96, 64, rate))
    frames = list(reader.spans(spans) if spans else reader)
    return [number_of(f.picture) for f in frames], frames


def breaks(numbers, frames):
    return [number for number, frame in zip(numbers, frames, strict=True) if frame.after_break]


@pytest.mark.parametrize("suffix", ["mp4", "ts", "mkv"])
def test_files_cut_between_seconds_give_the_frames_of_the_whole(tmp_path, suffix):
    cuts = [(0, 37), (37, 61), (61, 112), (112, 150)]
    (recording,) = join([clip(tmp_path, a // 25, a, b, suffix=suffix) for a, b in cuts])
    numbers, frames = read(recording, 25 / 3)
    assert numbers == list(range(0, 150, 3))
    assert [frame.seconds for frame in frames] == pytest.approx([n / 25 for n in numbers])
    assert breaks(numbers, frames) == [0]


def test_the_frames_taken_do_not_depend_on_where_reading_begins(tmp_path):
    (recording,) = join([clip(tmp_path, n, 25 * n, 25 * n + 25) for n in range(6)])
    numbers, frames = read(recording, 25 / 3, [(1.1, 2.2), (4.9, 5.3)])
    assert numbers == [*range(30, 55, 3), 123, 126, 129, 132]
    assert breaks(numbers, frames) == [30, 123]
    assert frames[0].hour == pytest.approx(12 + (7 + 1.2) / 3600)


def test_cameras_long_gaps_and_clips_without_a_clock_are_apart(tmp_path):
    clips = [clip(tmp_path, s, 0, 25) for s in (0, 30, 62)] + [clip(tmp_path, 1, 0, 25, "yard")]
    clips += [Clip(name, clips[0].path) for name in "ab"]
    joined = join(clips)
    assert [len(recording.parts) for recording in joined] == [2, 1, 1, 1, 1]
    assert joined[0].recorded()[1] == [(0, 1), (30, 31)]
    assert [frame.seconds for frame in read(joined[0])[1] if frame.after_break] == [0, 30]


def test_an_overlap_that_repeats_is_read_once(tmp_path):
    (recording,) = join([clip(tmp_path, 0, 0, 110), clip(tmp_path, 2, 55, 150)])
    numbers, frames = read(recording)
    assert (numbers, breaks(numbers, frames)) == (list(range(150)), [0])


def test_an_overlap_in_the_names_alone_drops_no_frame(tmp_path):
    (recording,) = join([clip(tmp_path, 0, 0, 100), clip(tmp_path, 2, 100, 200)])
    assert read(recording)[0] == list(range(200))
    assert recording.clock(4) == NOON + timedelta(seconds=2)


def test_a_bad_file_is_named_and_the_rest_keep_their_time(tmp_path):
    clips = [clip(tmp_path, n, 25 * n, 25 * n + 25) for n in range(3)]
    (recording,) = join(clips)
    clips[1].path.write_bytes(b"rubbish")
    for joined in recording, join(clips)[0]:
        reader = RecordingReader(joined, Geometry(96, 64, 25))
        assert [frame.seconds for frame in reader if frame.after_break] == [0, 2]
        assert [problem.split(":")[0] for problem in reader.problems] == ["drive-1"]


def test_a_week_of_even_files_is_surveyed_by_opening_few(monkeypatch, tmp_path):
    path, opened = clip(tmp_path, 0, 0, 50).path, []
    monkeypatch.setattr(recordings, "length_of", lambda clip, *_: opened.append(clip) or 2.0)
    starts = [s for s in range(0, 20_000, 2) if not 100 <= s < 110]
    clips = [Clip(str(s), path, "drive", NOON + timedelta(seconds=s)) for s in starts]
    (recording,) = join(clips, estimate=True)
    assert recording.recorded()[1] == [(0, 100), (110, 20_000)]
    assert len(opened) < len(clips) / 20
