import av
import numpy as np
import pytest

from oddframe.errors import FootageError
from oddframe.report.video import Encoder, write_video

RED = np.full((48, 64, 3), (200, 40, 60), np.uint8)


def decoded(path):
    with path.open("rb") as file, av.open(file) as container:
        return list(container.decode(video=0)), container.duration / av.time_base


@pytest.mark.parametrize("fps", [2.5, 10, 30000 / 1001])
def test_pictures_come_back_on_time_and_in_their_colours(tmp_path, fps):
    write_video(tmp_path / "a.mp4", [RED] * 5, fps)
    frames, seconds = decoded(tmp_path / "a.mp4")
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / fps)
    assert seconds == pytest.approx(5 / fps, abs=0.002)
    assert np.abs(frames[0].to_ndarray(format="rgb24").astype(int) - RED).max() < 5


def test_an_uneven_rate_is_kept(tmp_path):
    times = [0, 0.1, 0.2, 1.5, 1.9]
    encoder = Encoder(tmp_path / "a.mp4", (64, 48), 10, crf=30)
    for seconds in times:
        encoder.add(RED, seconds)
    encoder.close()
    assert [frame.time for frame in decoded(tmp_path / "a.mp4")[0]] == pytest.approx(times)


def test_the_index_comes_first_so_that_playing_starts_at_once(tmp_path):
    write_video(tmp_path / "a.mp4", [RED], 10)
    written = (tmp_path / "a.mp4").read_bytes()
    assert written.index(b"moov") < written.index(b"mdat")


def test_odd_sides_and_odd_names_are_written(tmp_path):
    write_video(tmp_path / "12:30 %d #1.mp4", [RED[:47, :63]], 10)
    (frame,), _ = decoded(tmp_path / "12:30 %d #1.mp4")
    assert (frame.width, frame.height) == (64, 48)


def test_no_pictures_is_an_error_rather_than_an_empty_file(tmp_path):
    with pytest.raises(FootageError, match="no pictures"):
        write_video(tmp_path / "a.mp4", [], 10)
