from dataclasses import replace

import numpy as np
import pytest
from walkways import MULTICHANNEL, STEMGAN, as_json, command, preset, walkway

from oddframe import api
from oddframe.errors import UsageError
from oddframe.learning import svm
from oddframe.metrics.truth import Truth
from oddframe.model.preset import read_preset
from oddframe.research import runs
from oddframe.research.datasets.kinds import read_dataset
from oddframe.research.runs import Recipe
from oddframe.research.studies import loading
from oddframe.research.studies.leave_out import scan_with
from oddframe.research.studies.stemgan import steps_to_reach
from oddframe.research.suite import run_benchmark
from oddframe.scanning.localise import Localising


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return walkway(tmp_path_factory.mktemp("data") / "yard", tests=5)


@pytest.fixture
def learned(monkeypatch):
    """The plans of the networks that are trained from here on."""
    plans, learn = [], runs.learn

    def noted(whole, probes, plan, progress):
        plans.extend([plan] if runs.trainings(plan.preset) else [])
        return learn(whole, probes, plan, progress)

    monkeypatch.setattr(runs, "learn", noted)
    monkeypatch.setattr(loading, "SECONDS", 0)
    monkeypatch.setattr(svm, "CANDIDATES", [svm.Candidate("linear", 1, 1)])
    return plans


def of(rows, study, protocol):
    return {r["variant"]: r for r in rows if (r.get("study"), r["protocol"]) == (study, protocol)}


def test_stemgans_studies_share_their_models_and_say_how_long_they_train(data, tmp_path, learned):
    other = walkway(tmp_path / "street", seed=9, tests=1)
    arguments = ["benchmark", "folders", data, "--out", tmp_path / "out", "--ablations"]
    arguments += ["--preset", preset(tmp_path / "tiny.yaml", STEMGAN), "--transfer-from", other]
    rows = as_json(*arguments)

    # The plain run, four losses (one is also the run from scratch), the lender and the borrower.
    assert [plan.steps for plan in learned] == [None, 2, 2, 2, 2, 2, 2]
    assert [plan.earlier is not None for plan in learned] == [False] * 6 + [True]
    weights = [plan.preset.predictors[0].losses for plan in learned[1:5]]
    assert [(w.gradient, w.adversarial) for w in weights] == [(0, 0), (1, 0), (0, 0.05), (1, 0.05)]
    assert len({(row["method"], row["protocol"]) for row in rows}) == len(rows)
    assert of(rows, "discriminator", "paper")["weight 0.3"]["auc"] == rows[1]["auc"]
    assert list(of(rows, "transfer", "paper")) == ["from scratch", "from street"]
    assert [row["frames_per_second"] > 0 for row in of(rows, "loading", "none").values()] == [
        True
    ] * 4

    printed = command(*arguments)
    assert len(learned) == 7
    assert "This study trains for 2 steps; the plain run, 8." in printed
    assert (tmp_path / "out/yard/transfer.png").exists()


def test_the_multichannel_studies_scan_once_and_search_without_labels(data, tmp_path, learned):
    out, tiny = tmp_path / "out", preset(tmp_path / "tiny.yaml", MULTICHANNEL)
    arguments = ["benchmark", "folders", data, "--out", out, "--preset", tiny, "--ablations"]
    rows = as_json(*arguments, "--ablation-steps", 3)

    assert [(row["protocol"], row["uses_labels"]) for row in rows[:3]] == [
        ("live", False),
        ("paper", True),
        ("by-clip", True),
    ]
    assert len(of(rows, "streams", "paper")) == len(of(rows, "streams", "by-clip")) == 10
    assert of(rows, "streams", "paper")["CGAN-1+2+3+4"]["auc"] == rows[1]["auc"]
    assert of(rows, "psnr-mse", "paper")["CGAN-2, MSE"]["measure"] == "mse"
    assert list(of(rows, "label-share", "paper")) == [f"{tens}0%" for tens in range(1, 9)]

    search = of(rows, "search", "none").values()
    assert [plan.preset.predictors[0].streams for plan in learned[1:]] == [(2,)] * 7
    (chosen,) = [row for row in search if row["verdict"]]
    assert chosen["held_back_loss"] == min(row["held_back_loss"] for row in search)
    assert len(list(out.glob(".oddframe/runs/*/scan"))) == 3  # the plain run and two baselines
    for picture in "label-share", "search", "roc-supervised", "tiny/psnr-spread":
        assert (out / f"yard/{picture}.png").exists()


def test_leaving_channels_out_gives_the_scores_of_a_model_without_them(data, tmp_path):
    both = preset(tmp_path / "both.yaml", {"kind": "motion", "use": ["speed", "amount"]})
    one = preset(tmp_path / "one.yaml", {"kind": "motion", "use": ["amount"]})
    model = api.learn(data / "normal", preset=both)
    derived = scan_with(model.trained, model.scan(data / "test"), {"amount"})
    direct = api.learn(data / "normal", preset=one).scan(data / "test")
    for name, scores in direct.scores.items():
        np.testing.assert_allclose(derived.scores[name], scores, rtol=1e-4, atol=1e-6)
    assert len(derived.events) == len(direct.events)

    rows = as_json(
        "benchmark", "folders", data, "--out", tmp_path / "out", "--preset", both, "--ablations"
    )
    left = of(rows, "leave-out", "live")
    assert list(left) == ["everything", "without speed (motion)", "without amount (motion)"]
    assert left["everything"]["auc"] == pytest.approx(rows[0]["auc"], abs=0.1)


def test_each_source_of_boxes_gets_a_row_with_its_localisation_figures(data, tmp_path):
    (scene,) = read_dataset("folders", data)
    flags = scene.tests[0].truth.flags
    masks = np.zeros((len(flags), 56, 96), bool)
    masks[flags, 10:30, 40:60] = True
    scene = replace(scene, tests=(replace(scene.tests[0], truth=Truth(flags, lambda: masks)),))
    method, boxes = Recipe(read_preset(preset(tmp_path / "t.yaml", STEMGAN))), tmp_path / "b.txt"

    def figures(left):
        boxes.write_text("".join(f"{frame},1,{left},10,20,20\n" for frame in range(21, 41)))
        sources = [Localising("errors"), Localising(boxes=boxes)]
        rows = run_benchmark([scene], tmp_path / "out", method, localising=sources)
        return of(rows, "localisation", "live")

    on, off = figures(40), figures(0)
    assert list(on) == ["errors", "boxes in b.txt"]
    assert on["errors"]["pixel_auc"] is not None
    assert off["boxes in b.txt"]["rbdc"] == 0 < 90 < on["boxes in b.txt"]["rbdc"]


def test_transfer_has_caught_up_at_the_first_logged_loss_that_is_as_low():
    assert steps_to_reach([(10, 0.5), (20, 0.2), (30, 0.3)], 0.25) == 20
    assert steps_to_reach([(10, 0.5)], 0.25) is None


@pytest.mark.parametrize(
    ("study", "cause"), [("streams", "choose among discriminator"), ("transfer", "second scene")]
)
def test_a_study_that_cannot_run_is_refused_before_any_work(data, tmp_path, study, cause):
    tiny, out = preset(tmp_path / "tiny.yaml", STEMGAN), tmp_path / "out"
    with pytest.raises(UsageError, match=cause):
        command("benchmark", "folders", data, "--out", out, "--preset", tiny, "--study", study)
    assert not out.exists()
