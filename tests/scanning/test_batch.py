import shutil

import pytest
from videos import FORMS
from walkways import STEMGAN

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.errors import FootageError
from oddframe.model.preset import Preset
from oddframe.progress import Progress
from oddframe.results.folder import read_scan


@pytest.fixture(scope="module")
def pictures():
    return list(render(6, seed=1, size=(256, 144), incidents=[Incident("runner", 2, 3)]))


@pytest.fixture
def tree(tmp_path, film, pictures):
    (tmp_path / "tree").mkdir()
    clip = film(pictures)
    for name in "abc":
        shutil.copy(clip, tmp_path / f"tree/{name}.mp4")
    return tmp_path / "tree"


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_recording_gives_the_same_event(walkway_model, pictures, tmp_path, form):
    scan = walkway_model.scan(FORMS[form](tmp_path, pictures, 10))
    assert [event.start for event in scan.events] == [pytest.approx(2, abs=0.75)]
    assert (scan.complete, scan.notices) == (True, [])


def test_a_bad_file_is_named_and_the_rest_are_scanned(walkway_model, tree):
    (tree / "b.mp4").write_bytes(b"not a video")
    scan = walkway_model.scan(tree)
    assert [event.clip for event in scan.events] == ["a", "c"]
    assert [clip.name for clip in scan.clips if clip.coverage.problems] == ["b"]


def test_a_scan_of_nothing_readable_fails_and_keeps_the_earlier_one(walkway_model, tree, tmp_path):
    walkway_model.scan(tree / "a.mp4", tmp_path / "out", media=False)
    (tree / "a.mp4").write_bytes(b"not a video")
    with pytest.raises(FootageError):
        walkway_model.scan(tree / "a.mp4", tmp_path / "out")
    assert len(read_scan(tmp_path / "out").events) == 1


def test_progress_adds_up_to_the_footage(walkway_model, tree):
    class Tally(Progress):
        done = 0

        def start(self, task, total):
            self.total = total

        def advance(self, amount):
            self.done += amount

    walkway_model.scan(tree, progress=(tally := Tally()))
    assert (tally.done, tally.total) == (pytest.approx(18), pytest.approx(18))


def test_maps_are_kept_on_request_and_peak_at_the_score(walkway_model, tree, tmp_path):
    walkway_model.scan(tree / "a.mp4", tmp_path / "out", media=False, maps=True)
    (clip,) = read_scan(tmp_path / "out").clips
    assert clip.maps["strangeness"].max(axis=(1, 2)) == pytest.approx(
        clip.readings.scores, rel=0.01
    )


def test_a_generators_error_maps_are_kept_too(film, tree, tmp_path):
    tiny = Preset(name="tiny", predictors=[STEMGAN])
    model = oddframe.learn(film(render(11, size=(96, 56))), preset=tiny)
    model.scan(tree / "a.mp4", tmp_path / "out", media=False, maps=True)
    (clip,) = read_scan(tmp_path / "out").clips
    assert len(clip.maps["error"]) == 60


def test_find_puts_an_intruder_first_though_it_has_only_his_footage(film):
    intruder = Incident("on the lawn", 40, 10)
    events = oddframe.find(film(render(100, size=(192, 108), incidents=[intruder])), top=3).events
    assert [event.number for event in events] == [1, 2, 3]
    assert events[0].start == pytest.approx(40, abs=2)
    assert events[0].peak > events[1].peak >= events[2].peak
