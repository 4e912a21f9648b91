"""The look of things that keep still, on a drawn yard that small upright figures cross."""

import cv2
import numpy as np
import pytest
from segmented import segment_of

from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.tracks import TrackLearner
from oddframe.predictors.runtime import open_network
from oddframe.predictors.tracks import TrackSettings
from oddframe.progress import SILENT

GEOMETRY, SETTINGS = Geometry(192, 96, 2), TrackSettings(use=["figure"])
UPRIGHT, LYING, NEAR = (3, 9), (9, 3), (27, 9)


def yard(seconds, resting=None, since=2):
    for index in range(2 * seconds):
        picture = np.full((96, 192, 3), 150, np.uint8)
        cv2.ellipse(picture, (index * 11 % 192, 20), UPRIGHT, 0, 0, 360, (30,) * 3, -1)
        if resting and index >= 2 * since:
            cv2.ellipse(picture, (140, 66), resting, 0, 0, 360, (30,) * 3, -1)
        yield Frame(picture, index, index / 2)


def fit(frames, earlier=None):
    job = FitJob(GEOMETRY, 0, SILENT, None, earlier, extend=earlier is not None)
    learner = TrackLearner(SETTINGS, job)
    for frame in frames:
        learner.observe(segment_of(60, "yard"), frame)
    return learner.fit(Allowance())


@pytest.fixture(scope="module")
def fitted():
    return fit(yard(20))


def figure(fitted, frames):
    predictor = SETTINGS.start(
        GEOMETRY, fitted.arrays, {"patches": open_network(fitted.networks["patches"])}
    )
    return [predictor.push(frame) for frame in frames][-1].maps["figure"]


def test_someone_who_lies_far_away_is_as_strange_as_someone_near(fitted):
    standing, far, near = (figure(fitted, yard(5, axes)) for axes in (UPRIGHT, LYING, NEAR))
    assert far.max() > 3 * standing.max()
    assert far.max() == pytest.approx(near.max(), rel=0.4)
    assert far[22, 46] == far.max()
    assert not far[:, :40].any()


def test_what_moves_or_was_there_from_the_start_is_not_judged(fitted):
    assert not figure(fitted, yard(5)).any()
    assert not figure(fitted, yard(5, LYING, since=0)).any()


def test_an_extended_model_knows_the_new_figures_and_the_old(fitted):
    extended = fit(yard(20, LYING, since=15), fitted)
    for axes, share in (LYING, 0.3), (UPRIGHT, 1.1):
        before, after = (figure(one, yard(5, axes)).max() for one in (fitted, extended))
        assert after <= share * before
