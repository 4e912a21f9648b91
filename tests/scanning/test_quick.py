import pytest
from archives import SIZE, model_in
from videos import write_video

from oddframe.demo.scene import Incident, render


@pytest.fixture(scope="module")
def mostly_still():
    return list(render(32, size=SIZE, crowd=0, incidents=[Incident("runner", 18, 3)]))


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_still_spans_are_not_decoded_and_the_events_and_rows_are_the_same(
    tmp_path_factory, tmp_path, mostly_still, codec
):
    model = model_in(tmp_path_factory)
    video = write_video(tmp_path / "a.mp4", mostly_still, codec=codec, key_every=20)
    plain, quick = model.scan(video, quick=False), model.scan(video, quick=True)
    assert [(e.first_frame, e.last_frame) for e in quick.events] == [
        (pytest.approx(e.first_frame, abs=1), pytest.approx(e.last_frame, abs=1))
        for e in plain.events
    ]
    assert (len(quick.events), quick.notices, quick.complete) == (1, [], True)
    assert quick.clips[0].readings.frames.tolist() == list(range(320))
    assert (plain.undecoded_seconds, quick.undecoded_seconds > 12) == (0, True)


def test_someone_who_comes_and_goes_between_two_key_frames_is_found(
    tmp_path_factory, tmp_path, mostly_still
):
    video = write_video(tmp_path / "a.mp4", mostly_still, key_every=44)
    quick = model_in(tmp_path_factory).scan(video, quick=True)
    assert [event.start for event in quick.events] == [pytest.approx(18, abs=1)]
    assert quick.undecoded_seconds > 4
