"""The score depends on the recording up to half a second on, and on nothing else."""

import numpy as np
import pytest
from videos import write_frames

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.errors import UsageError
from oddframe.model.preset import read_preset


@pytest.fixture(scope="module")
def pictures():
    return list(render(9, seed=1, incidents=[Incident("runner", 3, 4)]))


@pytest.fixture(scope="module")
def clip(pictures, tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("rules") / "whole", pictures)


@pytest.fixture(scope="module")
def scores(walkway_model, clip):
    return walkway_model.scan(clip).scores["whole"]


def pushed(detector, frames):
    readings = [reading for frame in frames for reading in detector.push(frame)]
    return np.array([reading.score for reading in readings + detector.flush()], np.float32)


def test_every_frame_from_the_first_has_a_score_that_is_not_clipped(scores):
    assert len(scores) == 90
    assert np.isfinite(scores).all()
    assert len(set(scores[scores > 1])) > 5
    assert len(set(scores[scores < 1])) > 5


@pytest.mark.parametrize("kept", [8, 35, 61])
def test_cutting_a_clip_changes_no_score_more_than_half_a_second_before(
    walkway_model, pictures, scores, tmp_path, kept
):
    cut = walkway_model.scan(write_frames(tmp_path / "cut", pictures[:kept])).scores["cut"]
    assert np.array_equal(cut[:-5], scores[: kept - 5])


def test_other_clips_of_the_scan_change_nothing(walkway_model, clip, scores, film):
    together = walkway_model.scan([film(render(3, seed=9)), clip])
    assert np.array_equal(together.scores["whole"], scores)


def test_a_frame_loop_gives_the_scores_of_a_scan(walkway_model, clip, pictures, scores):
    assert np.array_equal(pushed(walkway_model.detector(), walkway_model.frames(clip)), scores)
    assert pushed(walkway_model.detector(), pictures) == pytest.approx(scores, rel=0.1, abs=0.1)


def test_a_frame_loop_takes_only_as_many_pictures_as_the_model_wants(walkway_model, pictures):
    detector = walkway_model.detector()
    readings = [r for n, p in enumerate(pictures[:30]) for r in detector.push(p, 500 + n / 30)]
    assert [reading.index for reading in readings + detector.flush()] == list(range(0, 30, 3))


def test_a_picture_of_floats_is_refused(walkway_model):
    with pytest.raises(UsageError, match="uint8"):
        walkway_model.detector().push(np.zeros((90, 160, 3)))


def test_sensitivity_rescales_the_scores(walkway_model, clip, scores):
    assert walkway_model.scan(clip, sensitivity=2).scores["whole"] == pytest.approx(2 * scores)


def test_a_reading_depends_only_on_its_warm_up(film):
    preset = read_preset("find")
    motion, exemplars = preset.predictors
    parts = motion, exemplars.model_copy(update={"accept_after_s": 30})
    size = (96, 56)
    model = oddframe.learn(
        film(render(30, size=size)), preset=preset.model_copy(update={"predictors": parts})
    )
    warm_up = model.trained.predictors.lead_in_s
    parked = render(
        warm_up + 25, seed=1, size=size, fps=2, incidents=[Incident("parked car", 15, 5)]
    )
    frames = list(model.frames(film(parked, 2)))
    late = [frame for frame in frames if frame.seconds >= 17.4]
    whole = pushed(model.detector(), frames)
    assert pushed(model.detector(), late)[-10:] == pytest.approx(whole[-10:], abs=1e-3)
