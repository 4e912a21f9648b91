from pathlib import Path

import numpy as np
import pytest
from judged import flags
from scipy.ndimage import gaussian_filter1d

from oddframe.errors import TableError, UsageError
from oddframe.footage.clips import Clip
from oddframe.metrics.truth import Truth
from oddframe.research.datasets.scene import LabelledPart, Scene
from oddframe.research.outside import ScoreOptions, judge_scores


def scene(first_frame=0, **clips):
    tests = tuple(
        LabelledPart(
            Clip(name, Path("test", name)), truth=Truth(flags(text), None, None, first_frame)
        )
        for name, text in clips.items()
    )
    return [Scene("scene", "written", True, (), tests)]


@pytest.fixture
def csv(tmp_path):
    def write(**clips):
        rows = [
            f"{name},{frame},{score}\n"
            for name, scores in clips.items()
            for frame, score in enumerate(scores)
            if score is not None
        ]
        (tmp_path / "scores.csv").write_text("clip,frame,score\n" + "".join(rows))
        return tmp_path / "scores.csv"

    return write


def test_absent_frames_and_clips_are_left_out_and_counted(csv):
    path = csv(a=[None, 1, 3, 2], stranger=[1])
    row = judge_scores(path, scene(a="#.#.", b=".#"))
    assert (row["auc"], row["frames"], row["frames_absent"]) == (100, 3, 3)
    assert row["notes"] == [
        "3 frames have no score and are left out.",
        "No scores at all for: b.",
        "Not among the test clips, so passed over: stranger.",
    ]


def test_scores_the_wrong_way_round_get_a_hint_and_are_not_turned_silently(csv):
    path, truth = csv(a=[9, 8, 1]), scene(a="..#")
    row = judge_scores(path, truth)
    assert row["auc"] == 0
    assert "If high scores mean normal" in row["notes"][-1]
    row = judge_scores(path, truth, ScoreOptions(high_is="normal"))
    assert (row["auc"], row["score_gap"], row["notes"]) == (100, 7.5, [])
    assert row["options"]["high_is"] == "normal"


def test_rescaling_each_clip_removes_the_offsets_between_clips(csv):
    # As given, the first clip's abnormal 2 loses to the second's normal 10.
    path, truth = csv(a=[1, 2], b=[10, 20]), scene(a=".#", b=".#")
    assert judge_scores(path, truth)["auc"] == 75
    assert judge_scores(path, truth, ScoreOptions(rescaling="clip"))["auc"] == 100


@pytest.mark.parametrize(("smoothing", "gap"), [("mean", 4 - 3.25), ("median", 3 - 3.25)])
def test_windows_are_centred_and_take_in_only_frames_that_have_scores(csv, smoothing, gap):
    # The abnormal frame sees 0, 9, 3. The normal ones see (0, 9), (9, 3), (1, 1.5) and (1, 1.5):
    # 4.5, 6, 1.25 and 1.25, which average 3.25.
    path = csv(a=[0, 9, 3, None, 1, 1.5])
    row = judge_scores(path, scene(a=".#...."), ScoreOptions(smoothing=smoothing, size=3))
    assert row["score_gap"] == pytest.approx(gap)


def test_gaussian_smoothing_agrees_with_scipy_away_from_the_ends(csv):
    scores = np.pad(np.random.default_rng(0).random(20), 17)
    text = "." * 25 + "#" * 4 + "." * 25
    row = judge_scores(csv(a=scores), scene(a=text), ScoreOptions(smoothing="gaussian", size=2))
    theirs = gaussian_filter1d(scores, 2)
    assert row["score_gap"] == pytest.approx(
        theirs[flags(text)].mean() - theirs[~flags(text)].mean()
    )


def test_a_constant_score_stays_at_chance_however_it_is_treated(csv):
    options = ScoreOptions(smoothing="gaussian", size=1.3, rescaling="clip")
    assert judge_scores(csv(a=[0.1] * 9), scene(a="##......."), options)["auc"] == 50


@pytest.mark.parametrize("scores", [[1, 2], [99, 99, 1, 2, -99], [[1], [2]]])
def test_arrays_are_aligned_by_the_dropped_frames(tmp_path, scores):
    np.save(tmp_path / "a.npy", scores)
    row = judge_scores(tmp_path, scene(a="...##"), ScoreOptions(drop_start=2, drop_end=1))
    assert (row["auc"], row["frames"], row["frames_dropped"], row["frames_absent"]) == (
        100,
        2,
        3,
        0,
    )


@pytest.mark.parametrize("count", [3, 7])
def test_an_array_that_the_options_do_not_explain_gets_both_counts(tmp_path, count):
    np.save(tmp_path / "a.npy", np.zeros(count))
    with pytest.raises(TableError, match=f"has {count} scores but its clip has 5 frames"):
        judge_scores(tmp_path, scene(a="...##"), ScoreOptions(drop_start=1))


@pytest.mark.parametrize("array", [np.array([{}, {}]), np.eye(2), np.array([0, np.inf])])
def test_pickles_tables_and_infinities_are_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(TableError, match=r"a\.npy"):
        judge_scores(tmp_path, scene(a=".#"))


@pytest.mark.parametrize("name", ["04", "4", "04.avi", r"C:\data\test\04.AVI"])
def test_a_clip_is_known_however_its_name_is_spelled(csv, name):
    assert judge_scores(csv(**{name: [0, 1]}), scene(**{"04": ".#"}))["auc"] == 100


def test_frames_of_a_segment_count_from_the_start_of_its_file(csv):
    row = judge_scores(csv(a=[9, 9, 0, 1]), scene(first_frame=2, a=".#"))
    assert row["auc"] == 100
    assert row["notes"][0].startswith("2 rows lie before")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,0\na,2,1", "line 3: frame 2 is beyond the 2 frames of a; count frames from 0"),
        ("a,1,0\na,1,1", "line 3: frame 1 of a has a score already"),
        ("other,0,0", "name them as the data set does: a"),
    ],
)
def test_rows_that_do_not_fit_are_refused(tmp_path, rows, message):
    (tmp_path / "scores.csv").write_text("clip,frame,score\n" + rows)
    with pytest.raises(TableError, match=message):
        judge_scores(tmp_path / "scores.csv", scene(a=".#"))


@pytest.mark.parametrize(
    "options",
    [
        {"smoothing": "mean", "size": 4},
        {"smoothing": "gaussian"},
        {"size": 3},
        {"drop_end": -1},
        {"high_is": "low"},
    ],
)
def test_options_that_make_no_sense_are_refused(options):
    with pytest.raises(UsageError):
        ScoreOptions(**options)


def test_options_read_as_a_sentence():
    assert str(ScoreOptions("normal", 4, 0, "median", 17, "clip")) == (
        "high is normal; each clip's first 4 and last 0 frames dropped; "
        "centred median of 17 frames; min-max rescaling of each clip"
    )
