import io
import subprocess
import sys

import numpy as np
import pytest
from sklearn.svm import SVC

from oddframe.detection.svm import DEGREES, KERNELS, Svm
from oddframe.errors import ModelError, TableError
from oddframe.learning import svm as fitting
from oddframe.learning.svm import Candidate, deal_folds, fit_svm
from oddframe.metrics.roc import auc


def ring(count, seed=0):
    """Abnormal rows surround normal ones, in features of very different units."""
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 2))
    return points * [5, 0.001] + [30, 0], np.hypot(*points.T) > 0.75


@pytest.fixture(scope="module")
def fitted():
    return fit_svm(*ring(150))


@pytest.mark.parametrize("kernel", KERNELS)
def test_decisions_agree_with_scikit_learn(kernel, monkeypatch):
    monkeypatch.setattr(fitting, "CANDIDATES", [Candidate(kernel, 1, 1)])
    features, flags = ring(120)
    unit = (features - features.min(axis=0)) / np.ptp(features, axis=0)
    unit -= unit.mean(axis=0)
    theirs = SVC(
        kernel="poly" if kernel in DEGREES else "rbf",
        degree=DEGREES.get(kernel, 3),
        gamma=1 / unit.var(axis=0).sum(),
        coef0=1,
    ).fit(unit, flags)
    ours = fit_svm(features, flags)
    assert ours.kernel == kernel
    assert ours.decide(features) == pytest.approx(theirs.decision_function(unit), abs=5e-3)


def test_a_curved_boundary_gets_a_curved_kernel(fitted):
    features, flags = ring(300, seed=1)
    assert fitted.kernel != "linear"
    assert auc(fitted.decide(features), flags) > 98


def test_the_linear_kernel_is_chosen_where_no_other_does_better():
    flags = np.arange(40) >= 20
    features = np.column_stack([flags * 10 + np.arange(40) % 3, np.full(40, 7)])
    svm = fit_svm(features, flags)
    assert svm.kernel == "linear"
    assert ((svm.decide(features) > 0) == flags).all()


def test_the_same_seed_gives_the_same_machine(fitted):
    assert np.array_equal(fit_svm(*ring(150)).weights, fitted.weights)


def test_features_beyond_the_training_range_count_as_at_its_edge(fitted):
    edge = fitted.low + fitted.span
    far, near = fitted.decide([edge + 1000, edge])
    assert far == pytest.approx(near)


def test_a_row_with_a_missing_feature_gets_no_verdict(fitted):
    assert np.isnan(fitted.decide([[np.nan, 0], [30, 0]])).tolist() == [True, False]
    assert fitted.decide(np.empty((0, 2))).shape == (0,)


def test_folds_keep_groups_whole_and_spread_the_abnormal_ones():
    groups = np.repeat(list("abcdefghij"), 3)
    flags = np.isin(groups, list("acegi"))
    folds = deal_folds(flags, groups, seed=3)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert np.bincount(folds[flags]).tolist() == np.bincount(folds[~flags]).tolist() == [3] * 5


def test_groups_too_few_to_validate_on_give_the_linear_kernel():
    features, flags = ring(60)
    assert fit_svm(features, flags, groups=flags).kernel == "linear"


def test_one_class_is_refused():
    with pytest.raises(TableError, match="no frame is labelled abnormal"):
        fit_svm(np.eye(3), np.zeros(3, bool))


def test_the_kernel_is_chosen_on_a_sample_that_keeps_a_rare_class(monkeypatch):
    sizes, fit = [], fitting.fit_candidate

    def recording(candidate, rows, flags, spread):
        sizes.append((len(rows), flags.sum()))
        return fit(candidate, rows, flags, spread)

    monkeypatch.setattr(fitting, "fit_candidate", recording)
    monkeypatch.setattr(fitting, "CANDIDATES", fitting.CANDIDATES[:1])
    flags = np.arange(40_000) < 20
    fit_svm(np.random.default_rng(0).normal(flags[:, None] * 10, 1, (40_000, 9)), flags)
    assert all(rows < 1500 and abnormal == 16 for rows, abnormal in sizes[:-1])
    assert sizes[-1] == (40_000, 20)


def test_a_machine_survives_an_npz_without_pickling(fitted):
    file = io.BytesIO()
    np.savez(file, **fitted.to_arrays())
    file.seek(0)
    features = ring(10)[0]
    loaded = Svm.from_arrays(np.load(file, allow_pickle=False))
    assert np.array_equal(loaded.decide(features), fitted.decide(features))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kernel", np.array("sigmoid")),
        ("scale", np.array(0.0)),
        ("span", np.array([1.0, -1.0])),
        ("centre", np.zeros(3)),
        ("vectors", np.zeros((1, 2))),
        ("bias", np.array(np.nan)),
        ("bias", np.array("0")),
        ("weights", None),
    ],
)
def test_damaged_arrays_are_refused_by_name(fitted, name, value):
    arrays = {**fitted.to_arrays(), name: value}
    with pytest.raises(ModelError, match=name):
        Svm.from_arrays({key: array for key, array in arrays.items() if array is not None})


def test_running_a_machine_does_not_import_scikit_learn():
    code = "import sys, oddframe.detection.svm; sys.exit('sklearn' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
