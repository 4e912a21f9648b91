import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from judged import event, flags, labelled, masked, scanned

from oddframe.errors import TableError
from oddframe.footage.coverage import Problem
from oddframe.metrics.evaluate import evaluate
from oddframe.metrics.truth import Truth, Truths
from oddframe.research.plots import curves as plots
from oddframe.results.scan import Scan


def judge(clips, truths, events=()):
    return evaluate(Scan(clips, list(events)), Truths(truths, "the test's labels")).to_dict()


def test_an_evaluation_is_plain_json_and_every_missing_figure_has_a_reason():
    result = judge([scanned([0, 2])], {"a": Truth(flags(".#"))}, [event(1, 1)])
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert (result["protocol"], result["auc"], result["found_events"]) == ("live", 100, 1)
    missing = {name for name, value in result.items() if value is None}
    assert missing - {"pixels_from", "tracks_from"} == set(result["undefined"])


def test_figures_from_masks_are_plain_json_too():
    clip = scanned([0, 2], regions=[(1, 0, 0, 4, 4, 2)])
    result = judge([clip], {"a": masked([], [(0, 0, 4, 4)])})
    assert json.loads(json.dumps(result, allow_nan=False))["tbdc"] == 100


def test_a_score_holds_over_the_frames_up_to_the_next_reading():
    # Held scores are 0 0 1 1. The abnormal 1 beats two normal frames and ties with one.
    result = judge([scanned([0, 1], every=2)], {"a": Truth(flags("...#"))})
    assert (result["frames"], result["auc"]) == (4, pytest.approx(100 * 2.5 / 3))


def test_a_truth_for_a_segment_judges_only_that_segment():
    result = judge([scanned([9, 9, 0, 1, 9])], {"a": Truth(flags(".#"), first_frame=2)})
    assert (result["frames"], result["auc"]) == (2, 100)


def test_unlabelled_unreadable_and_damaged_clips_are_named():
    damaged = scanned([0, 1])
    damaged.coverage.problems.append(Problem("cut short"))
    clips = [damaged, scanned([], name="b"), scanned([5], name="c")]
    result = judge(clips, {"a": Truth(flags(".#")), "b": Truth(flags("##"))})
    assert result["clips"] == 1
    assert [note[-2] for note in result["notes"]] == ["c", "b", "a"]


@pytest.mark.parametrize("count", [2, 4])
def test_labels_and_a_scan_of_different_lengths_are_an_error_naming_both(count):
    with pytest.raises(TableError, match=f"cover 3 frames but its scan has {count}"):
        judge([scanned([0] * count)], {"a": Truth(flags("..#"))})


def test_labels_for_other_clips_are_an_error():
    with pytest.raises(TableError, match="no readable clip"):
        judge([scanned([0])], {"b": Truth(flags("#"))})


def test_plots_of_an_evaluation_hold_twelve_clips_each_whatever_their_names(tmp_path):
    clips = [labelled(".#.", event(1, 1), name=rf"$\cost{{{n}$") for n in range(13)]
    written = plots.plot_evaluation(clips, tmp_path)
    assert [path.name for path in written] == ["roc.png", "scores-1.png", "scores-2.png"]
    assert all(cv2.imread(str(path)).std() > 0 for path in written)


def test_one_class_has_a_score_plot_but_no_roc(tmp_path):
    assert plots.plot_evaluation([labelled("...")], tmp_path) == [tmp_path / "scores-1.png"]


def test_spread_losses_and_errors_are_drawn_despite_gaps(tmp_path):
    values = {"some": np.array([np.nan, 30, 20]), "none": np.full(3, np.nan)}
    plots.plot_spread(values, flags("..#"), tmp_path / "spread.svg")
    log = [{"step": 1, "l1": 0.5, "phase": "warm"}, {"step": 2, "l1": 0.4, "adversarial": 0.7}]
    plots.plot_losses(log, tmp_path / "losses.svg")
    plots.plot_errors(np.array([np.nan, 1, 9, 1]), [(2, 2)], tmp_path / "errors.svg", limit=5)
    for name, word in [("spread", "abnormal"), ("losses", "adversarial"), ("errors", "removed")]:
        assert word in (tmp_path / f"{name}.svg").read_text()


def test_importing_the_metrics_and_plots_loads_no_heavy_library():
    code = (
        "import sys, oddframe.metrics.evaluate, oddframe.research.plots.curves;"
        "print(*{'matplotlib', 'sklearn', 'scipy', 'torch'} & set(sys.modules), end='')"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b""
