"""Pretrained features, on a drawn yard that upright figures cross."""

import cv2
import numpy as np
import pytest
from segmented import segment_of

from oddframe.footage.frame import Frame, Geometry
from oddframe.learning.base import Allowance, FitJob
from oddframe.learning.features import FeatureLearner
from oddframe.predictors.embedding import Embedder
from oddframe.predictors.features import FeatureSettings
from oddframe.predictors.runtime import open_network
from oddframe.progress import SILENT

GEOMETRY = Geometry(192, 96, 2)
SETTINGS = FeatureSettings(side=192, exemplars=512, exemplars_per_cell=8, accept_after_s=30)
YARD = cv2.resize(np.random.default_rng(0).integers(110, 180, (24, 48), np.uint8), (192, 96))


def yard(seconds, walker=True, lying=lambda at: False, start_s=0):
    for index in range(2 * start_s, 2 * seconds):
        grey = YARD.copy()
        if walker:
            cv2.ellipse(grey, (index * 11 % 192, 30), (5, 18), 0, 0, 360, 30, -1)
        if lying(index / 2):
            cv2.ellipse(grey, (140, 72), (24, 7), 0, 0, 360, 30, -1)
        yield Frame(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), index, index / 2)


def fit(frames, earlier=None):
    job = FitJob(GEOMETRY, 0, SILENT, None, earlier, extend=earlier is not None)
    learner, segment = FeatureLearner(SETTINGS, job), segment_of(60, "yard")
    for frame in frames:
        learner.observe(segment, frame)
    return learner.fit(Allowance())


@pytest.fixture(scope="module")
def fitted():
    return fit(yard(30))


def evidence(fitted, frames):
    arrays = {k: v.astype(np.float32) if v.dtype == "f2" else v for k, v in fitted.arrays.items()}
    networks = {name: open_network(graph) for name, graph in fitted.networks.items()}
    predictor = SETTINGS.start(GEOMETRY, arrays, networks)
    return {frame.seconds: predictor.push(frame) for frame in frames}


def test_someone_who_lies_down_is_unfamiliar_at_once_and_then_has_stopped(fitted):
    seen = evidence(fitted, yard(8, lying=lambda at: at >= 4))
    before, falling, lying = (seen[at].maps for at in (3.5, 4, 7))
    assert falling["unfamiliar"].max() > 3 * before["unfamiliar"].max()
    assert lying["stopped"].max() > 5 * falling["stopped"].max()
    stopped = cv2.resize(lying["stopped"], (192, 96))
    assert stopped[56:, 116:164].max() == stopped.max() > 2 * stopped[:, :80].max()


def test_a_familiar_figure_in_a_new_place_is_misplaced_more_than_unfamiliar(fitted):
    frames = list(yard(3, walker=False))
    for frame in frames[2:]:
        cv2.ellipse(frame.picture, (88, 62), (5, 18), 0, 0, 360, (30, 30, 30), -1)
    maps = evidence(fitted, frames)[2.5].maps
    assert maps["misplaced"].max() > 1.5 * maps["unfamiliar"].max()


def test_what_was_there_from_the_start_has_not_stopped(fitted):
    there, came = (
        evidence(fitted, yard(6, False, lambda at, since=since: at >= since))[5.5].maps
        for since in (0, 2)
    )
    assert there["stopped"].max() < 0.01 * came["stopped"].max()
    assert 0 < there["unfamiliar"].max() < 0.5 * came["unfamiliar"].max()


def test_what_stays_is_accepted_but_not_what_was_there_for_a_moment(fitted):
    stays = evidence(fitted, yard(70, False, lambda at: at >= 4))
    returns = evidence(fitted, yard(70, False, lambda at: 13 <= at < 17 or at >= 65))
    assert stays[69].maps["stopped"].max() < 0.01 * stays[10].maps["stopped"].max()
    assert returns[69].maps["stopped"].max() > 0.8 * stays[10].maps["stopped"].max()


def test_evidence_depends_only_on_the_warm_up(fitted):
    end = round(SETTINGS.lead_in_s) + 8
    whole, late = (
        evidence(fitted, yard(end, lying=lambda at: at >= 110, start_s=start))[end - 0.5]
        for start in (0, 7)
    )
    for name, values in whole.maps.items():
        assert np.array_equal(values, late.maps[name])


def test_extending_makes_more_familiar_within_the_same_size(fitted):
    extended = fit(yard(10, lying=lambda at: True), fitted)
    before, after = (
        evidence(one, yard(5, lying=lambda at: at >= 2))[4.5].maps["stopped"].max()
        for one in (fitted, extended)
    )
    assert after < 0.2 * before
    assert len(extended.arrays["anywhere"]) <= SETTINGS.exemplars


def test_the_expected_picture_is_the_place_without_anyone(fitted):
    expected = evidence(fitted, yard(3, lying=lambda at: at >= 1))[2].expected
    assert np.array_equal(expected[..., 0], YARD)


def test_the_network_runs_only_when_and_where_the_picture_has_changed(fitted):
    network, sizes = open_network(fitted.networks["patches"]), []
    embedder = Embedder(GEOMETRY, 192, lambda x: (sizes.append(x.size), network(x))[1])
    for frame in yard(10, False, lambda at: at >= 5):
        embedder.push(frame)
    assert len(sizes) == 2
    assert sizes[1] < 0.8 * sizes[0]
    assert (embedder.features * embedder.of(frame.grey)).sum(axis=2).mean() > 0.97
