import numpy as np
import pytest
from judged import flags
from sklearn.metrics import roc_auc_score, roc_curve

from oddframe.metrics.frames import frame_figures
from oddframe.metrics.roc import auc, roc


def test_auc_is_the_share_of_pairs_in_order_with_ties_counting_half():
    # Abnormal 2 beats normal 1, ties with 2 and loses to 3: 1.5. Abnormal 4 beats all three.
    assert auc([1, 2, 3, 2, 4], flags("...##")) == pytest.approx(100 * 4.5 / 6)


def test_eer_is_interpolated_between_two_points_of_the_curve():
    # The tie at 2 runs from (1/3, 1/2) to (2/3, 1). A share s along it, the false rate is
    # 1/3 + s/3 and the miss rate 1/2 - s/2. They meet at s = 1/5, where both are 2/5.
    assert roc([1, 2, 3, 2, 4], flags("...##")).eer == pytest.approx(40)


@pytest.mark.parametrize(
    ("scores", "area", "eer"),
    [([0, 0, 1, 1], 100, 0), ([1, 1, 0, 0], 0, 100), ([7, 7, 7, 7], 50, 50)],
)
def test_perfect_reversed_and_constant_scores(scores, area, eer):
    curve = roc(scores, flags("..##"))
    assert (curve.auc, curve.eer) == (area, eer)


@pytest.mark.parametrize("seed", range(5))
def test_curve_and_area_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(500) < 0.3
    scores = np.round(rng.normal(truth, 1), 1)
    false_rate, true_rate, _ = roc_curve(truth, scores, drop_intermediate=False)
    curve = roc(scores, truth)
    assert curve.false_rate == pytest.approx(false_rate)
    assert curve.true_rate == pytest.approx(true_rate)
    assert curve.auc == pytest.approx(100 * roc_auc_score(truth, scores))


def test_a_nan_score_is_never_ranked():
    with pytest.raises(ValueError, match="NaN"):
        roc([0, np.nan], flags(".#"))


def test_macro_auc_skips_one_class_clips_and_padding_rewards_them():
    figures = frame_figures(
        [(np.array([1, 3, 2, 4]), flags("..##")), (np.array([0, 0]), flags("##"))]
    )
    # Micro: normal {1, 3} against abnormal {2, 4, 0, 0} has 1 + 2 of 8 pairs in order.
    assert figures.auc == pytest.approx(37.5)
    # Macro: 3 of 4 pairs in the first clip; the second has no normal frame.
    assert (figures.macro_auc, figures.macro_skipped_clips) == (75, 1)
    # Padded: only the pair (3, 2) of 9 is out of order in the first, and none in the second.
    assert figures.macro_auc_padded == pytest.approx(100 * (8 / 9 + 1) / 2)
    # Gap: abnormal frames average 6/4 and normal ones 2.
    assert figures.score_gap == -0.5
    assert figures.undefined == {}


@pytest.mark.parametrize(("text", "reason"), [("...", "no frame"), ("###", "every frame")])
def test_one_class_gives_no_figure_and_says_why(text, reason):
    figures = frame_figures([(np.arange(3), flags(text))])
    for name in ["auc", "eer", "score_gap", "macro_auc_padded"]:
        assert getattr(figures, name) is None
        assert reason in figures.undefined[name]
    assert figures.macro_auc is None


def test_no_clips_give_no_figure():
    assert frame_figures([]).undefined["auc"] == "there are no frames to judge"
