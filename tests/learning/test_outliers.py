import numpy as np
import pytest
from segmented import segment_of
from videos import write_video
from walkways import as_json, preset

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.detection.observer import Observation
from oddframe.errors import UsageError
from oddframe.learning.outliers import MOST_POINTS, find_outliers, frame_error
from oddframe.research.plots.curves import plot_errors

CGAN_2 = {
    "kind": "multichannel",
    "streams": [2],
    "training": {"steps": 10, "batch": 2, "patch": 24},
}


def outliers_of(errors):
    segment = segment_of(len(errors) / 10, "day")
    seen = [Observation(n, n / 10, {}, error=np.array([e])) for n, e in enumerate(errors)]
    return segment, find_outliers((segment, observation) for observation in seen)


def busy(seconds):
    return 1e-3 * np.random.default_rng(0).uniform(0.5, 1.5, seconds).repeat(10)


def test_the_error_is_the_sum_of_the_second_streams_three():
    values = {"psnr.cgan2.grey": 10, "psnr.cgan2.flow_x": 20, "psnr.cgan2.flow_y": 30}
    assert frame_error(Observation(0, 0, values, error=np.ones(1))) == pytest.approx(0.111)


def test_a_peak_is_cut_out_with_a_margin():
    errors = busy(100)
    errors[400:430] = 5e-3
    segment, outliers = outliers_of(errors)
    before, after = outliers.cut_from([segment])
    assert (before.start, after.end) == (0, 100)
    assert (before.end, after.start) == pytest.approx((39.5, 43.4), abs=0.11)


def test_ordinary_ups_and_downs_and_a_single_jolt_stay():
    errors = busy(100)
    errors[500] = 1
    segment, outliers = outliers_of(errors)
    assert outliers.cut_from([segment]) == [segment]


def test_the_visitors_of_a_quiet_place_stay_and_the_one_who_stands_out_goes():
    errors = busy(1500) / 100
    for visit in range(20):
        errors[700 * visit : 700 * visit + 20] = 1e-2 if visit == 7 else 1e-3
    (dropped,) = outliers_of(errors)[1].dropped
    assert dropped["start"] == pytest.approx(490, abs=1)


def test_the_curve_of_long_footage_is_bounded_and_keeps_its_peak():
    errors = busy(1000)
    errors[7000:7010] = 0.5
    curve = outliers_of(errors)[1].curve
    ((first, last),) = curve["removed"]
    assert len(curve["errors"]) <= MOST_POINTS
    assert max(curve["errors"][first : last + 1]) == 0.5
    assert first * curve["frames_per_point"] == pytest.approx(7000, abs=20)


@pytest.mark.parametrize("errors", [[], [0.0] * 100, [1e-3]])
def test_footage_with_next_to_no_errors_has_no_outliers(errors):
    assert outliers_of(errors)[1].dropped == []


def test_runners_in_the_normal_footage_are_listed_and_not_learned_from(tmp_path):
    runners = [Incident("runner", 12, 3), Incident("runner", 12.6, 2.4)]
    write_video(tmp_path / "day.mp4", render(32, size=(128, 72), crowd=1, incidents=runners))
    options = ["--model", tmp_path / "model", "--preset", preset(tmp_path / "tiny.yaml", CGAN_2)]
    summary = as_json("learn", tmp_path / "day.mp4", *options, "--remove-outliers")["summary"]
    cut = [entry for entry in summary["dropped"] if "predicted" in entry["why"]]
    assert all(entry["start"] >= 11 and entry["end"] <= 16 for entry in cut)
    assert sum(entry["end"] - entry["start"] for entry in cut) > 2
    assert summary["learned_seconds"] < 0.75 * 32 - 1
    curve = summary["error_curve"]
    plot_errors(curve["errors"], curve["removed"], tmp_path / "errors.png", curve["limit"])
    assert (tmp_path / "errors.png").stat().st_size


def test_a_preset_without_a_network_cannot_remove_outliers(tmp_path):
    write_video(tmp_path / "day.mp4", render(12, size=(64, 40)))
    with pytest.raises(UsageError, match="has a network"):
        oddframe.learn(tmp_path / "day.mp4", preset="sustained-speed", remove_outliers=True)
