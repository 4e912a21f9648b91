"""Searching scans of rendered footage, which the recorder then deletes."""

import shutil

import av
import followed
import numpy as np
import pytest
from archives import after_noon, record
from followed import FPS, SIZE, learned, scene
from videos import write_video
from walkways import as_json, command

import oddframe
from oddframe.demo.scene import Incident
from oddframe.errors import FootageError, UsageError
from oddframe.predictors.imaging import from_jpeg

BAG = Incident("bag", 10, 160)
X, Y, WIDTH, HEIGHT = np.divide(BAG.box(60, (1000, 1000)), 1000)
AREA = f"{X - 0.03:.3f},{Y - 0.03:.3f},{WIDTH + 0.06:.3f},{HEIGHT + 0.06:.3f}"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return followed.model_in(tmp_path_factory)


@pytest.fixture(scope="module")
def shown():
    return scene(180, BAG, crowd=1)


@pytest.fixture(scope="module")
def folder(model, shown, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bag")
    record(folder / "in", shown, each_s=60, fps=FPS)
    model.scan(folder / "in", folder / "scan", timezone="UTC")
    return folder


def test_a_bag_is_found_when_it_is_put_down_and_when_it_is_taken(folder):
    put, taken = oddframe.changes(folder / "scan", area=AREA)
    for change, what, true_s in (put, "appeared", 10), (taken, "disappeared", 170):
        times = after_noon(change.start_time), after_noon(change.end_time)
        assert (change.what, times) == (what, pytest.approx((true_s, true_s), abs=2))
        assert any(np.ptp(track.boxes[:, 1]) > 0.3 for track in change.tracks)  # who walked there
    there = round((Y + HEIGHT / 2) * SIZE[1]), round((X + WIDTH / 2) * SIZE[0])
    empty, lying, still_lying, empty_again = (
        from_jpeg(jpeg)[there].astype(int) for c in (put, taken) for jpeg in (c.before, c.after)
    )
    assert np.abs([empty - empty_again, lying - still_lying]).max() < 20 < abs(empty - lying).max()

    asked = "--changes", "--area", AREA, "--since", "2024-11-05 12:01"
    (told,) = as_json("search", folder / "scan", *asked)
    assert as_json("search", folder / "scan")[0].keys() < told.keys()
    assert (told["clip"], told["first_frame"]) == (taken.clip, round(told["start"] * FPS))
    assert "did not change" in command("search", folder / "scan", "--changes", "--area=0,0,1,0.2")
    with pytest.raises(UsageError, match="in an area"):
        oddframe.changes(folder / "scan")


def test_a_thing_that_was_always_there_is_found_when_it_goes(shown, tmp_path):
    model = learned(tmp_path, shown[30 * FPS : 60 * FPS])
    day = write_video(tmp_path / "day.mp4", shown[150 * FPS :], FPS)
    for scan in model.scan(day), model.scan(day, tmp_path / "out", media=False):
        (change,) = oddframe.changes(scan, area=AREA)
        assert (change.what, change.start_time) == ("disappeared", None)
        assert (change.start, change.end) == pytest.approx((20, 20), abs=2)
    kept = [path.read_bytes() for path in (tmp_path / "out").rglob("*.*") if path.is_file()]
    assert not any(b"JFIF" in data for data in kept)
    assert not any(scan.clips[0].readings.photos["jpeg"])
    day.unlink()
    with pytest.raises(FootageError, match="--no-media"):
        oddframe.changes(tmp_path / "out", area=AREA)


def test_the_page_has_clips_and_after_the_footage_has_gone_still_has_pictures(
    model, folder, tmp_path
):
    shutil.copytree(folder / "scan", tmp_path / "scan")
    found = oddframe.search(tmp_path / "scan", area=AREA, limit=2, out=tmp_path / "page")
    for track in found:
        with av.open(tmp_path / f"page/media/track-{track.number}.mp4") as clip:
            assert 2 < clip.duration / av.time_base < 16
    thumbnails = oddframe.search(tmp_path / "scan").thumbnails()
    assert len(thumbnails) == len(oddframe.search(tmp_path / "scan")) > 3

    (folder / "in").rename(folder / "away")
    try:
        record(tmp_path / "later", scene(4), at_s=600, fps=FPS)
        model.scan(tmp_path / "later", tmp_path / "scan", media=False, timezone="UTC")
        assert oddframe.search(tmp_path / "scan").thumbnails() == thumbnails
        oddframe.changes(tmp_path / "scan", area=AREA, out=tmp_path / "page")
    finally:
        (folder / "away").rename(folder / "in")
    names = {path.name for path in (tmp_path / "page/media").iterdir()}
    assert {"change-1-before.jpg", "change-2-after.jpg", f"track-{found[0].number}.jpg"} < names
    assert not any(name.endswith(".mp4") for name in names)

    record(tmp_path / "later", scene(4), at_s=3 * 86400, fps=FPS)
    model.scan(tmp_path / "later", tmp_path / "scan", media=False, timezone="UTC", keep_days=1)
    kept = b"".join(path.read_bytes() for path in (tmp_path / "scan").rglob("*.npz"))
    assert not oddframe.search(tmp_path / "scan")
    assert not any(jpeg in kept for jpeg in thumbnails.values())


def test_the_same_walker_is_the_most_alike(model, tmp_path):
    walks = [scene(9, Incident("wrong way", start, 3)) for start in (1, 1.2, 1.4, 1.6)]
    again = [picture for walk in walks for picture in followed.dimmed(walk[1:], 0.93)]
    pictures = [picture for walk in walks for picture in walk] + again
    scan = model.scan(write_video(tmp_path / "walks.mp4", pictures, FPS))
    assert len(scan.tracks) == 8
    assert [oddframe.search(scan, like=n)[0].number for n in (1, 2, 3, 4)] == [5, 6, 7, 8]
