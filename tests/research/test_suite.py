import json
import subprocess
import sys
from dataclasses import replace

import layouts
import numpy as np
import pytest
from videos import write_video
from walkways import SIZE, STEMGAN, as_json, command, preset, walkway

from oddframe.demo.scene import render
from oddframe.errors import FolderError, FootageError, UsageError
from oddframe.footage.clips import Clip
from oddframe.metrics.truth import Truth
from oddframe.model.preset import read_preset
from oddframe.progress import SILENT
from oddframe.research import runs
from oddframe.research.datasets.kinds import read_dataset
from oddframe.research.datasets.scene import LabelledPart, Part, Scene
from oddframe.research.runs import Recipe, Runs
from oddframe.research.suite import run_benchmark
from oddframe.scanning import pieces

SPEED = Recipe(read_preset("sustained-speed"))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return walkway(tmp_path_factory.mktemp("data") / "yard")


@pytest.fixture(scope="module")
def finished(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    tiny = preset(folder / "tiny.yaml", STEMGAN)
    arguments = ["benchmark", "folders", data, "--out", folder / "out", "--preset", tiny]
    return arguments, as_json(*arguments, "--seeds", 2), folder / "out"


@pytest.fixture
def work(monkeypatch):
    """What is learned and scanned from here on."""
    done = []

    def counted(module, name, word):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: (done.append(word), real(*a, **k))[1])

    counted(runs, "learn", "learn")
    counted(pieces, "RecordingReader", "scan_clip")
    return done


def test_there_is_one_row_for_each_method_and_protocol_with_the_seeds_inside(finished):
    _, rows, _ = finished
    assert [(row["scene"], row["method"], row["protocol"]) for row in rows] == [
        ("yard", "tiny", "live"),
        ("yard", "tiny", "paper"),
        ("yard", "amount-of-motion", "live"),
        ("yard", "sustained-speed", "live"),
    ]
    live = rows[0]
    assert (live["seeds"], live["steps"], live["labelled_events"]) == ([0, 1], 8, 2)
    assert live["auc"] == pytest.approx(np.mean(live["aucs"]))
    assert live["auc_spread"] == pytest.approx(np.std(live["aucs"], ddof=1))
    assert live["frames_per_second"] > 0
    assert len(live["data_hash"]) == 64
    assert {"oddframe", "torch"} <= set(live["versions"])


def test_the_live_row_is_what_learn_scan_and_evaluate_give(finished, data, tmp_path):
    model, scan = tmp_path / "model", tmp_path / "scan"
    command("learn", data / "normal", "--model", model, "--preset", "sustained-speed")
    command("scan", data / "test", "--model", model, "--out", scan, "--no-media")
    figures = as_json("evaluate", scan, "--labels", data / "labels.csv")
    assert figures["auc"] == finished[1][-1]["auc"]


def test_a_second_run_learns_and_scans_nothing_and_prints_the_same(finished, work):
    arguments, rows, out = finished
    printed = command(*arguments, "--seeds", 2, "--steps", 8)
    assert work == []
    assert json.loads((out / "results.json").read_text()) == rows
    assert f"{rows[1]['auc']:.2f} ± {rows[1]['auc_spread']:.2f}" in printed
    assert "yard (not comparable)" in printed
    pictures = {path.relative_to(out).as_posix() for path in out.glob("yard/**/*.png")}
    assert {"yard/roc.png", "yard/tiny/scores-1.png", "yard/tiny/losses-stemgan.png"} <= pictures


def test_other_steps_are_learned_anew_but_the_baselines_are_not(finished, work):
    assert as_json(*finished[0], "--steps", 3)[0]["steps"] == 3
    assert work == ["learn", "scan_clip", "scan_clip"]


def test_an_interrupted_run_goes_on_from_the_clip_that_it_was_in(data, tmp_path, work, monkeypatch):
    (scene,) = read_dataset("folders", data)
    scan_clip = pieces.RecordingReader

    def interrupted(*arguments, **options):
        if "scan_clip" in work:
            raise KeyboardInterrupt
        return scan_clip(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(pieces, "RecordingReader", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run_benchmark([scene], tmp_path / "out", SPEED)
    rows = run_benchmark([scene], tmp_path / "out", SPEED)
    assert [row["method"] for row in rows] == ["sustained-speed", "amount-of-motion"]
    assert work == ["learn", "scan_clip", "scan_clip"] * 2


def test_other_data_seeds_or_settings_are_another_run(data, tmp_path):
    (scene,) = read_dataset("folders", data)
    store = Runs(tmp_path, SILENT)
    renamed = Recipe(SPEED.preset.model_copy(update={"name": "mine"}))
    smaller = Recipe(SPEED.preset.model_copy(update={"side": 64}))
    assert store.of(scene, renamed).folder == store.of(scene, SPEED).folder
    others = [
        store.of(scene, SPEED),
        store.of(scene, smaller),
        store.of(scene, replace(SPEED, seed=1)),
        store.of(replace(scene, tests=scene.tests[:1]), SPEED),
    ]
    assert len({run.folder for run in others}) == 4


def test_segments_of_one_file_are_learned_and_scanned_with_the_caption_ignored(tmp_path):
    video = write_video(tmp_path / "all.mp4", render(20, size=SIZE, fps=30), 30)
    top = (0.0, 0.0, 1.0, 0.25)
    truth = Truth(np.arange(400, 520) >= 480, first_frame=400)
    test = LabelledPart(Clip("late", video), truth.frames, top, truth=truth)
    scene = Scene("one", "mine", True, (Part(Clip("early", video), range(360), top),), (test,))
    run = Runs(tmp_path / "runs", SILENT).of(scene, SPEED)
    assert run.clips[0].clip.readings.frames.tolist() == list(range(402, 520, 3))
    assert run.index["summary"]["seconds"] == pytest.approx(12, abs=0.1)
    assert not run.model().predictors.view.watched[:14].any()


def test_shanghaitechs_cameras_are_also_judged_together(data, tmp_path):
    (scene,) = read_dataset("folders", data)
    cameras = [
        replace(scene, name=f"ShanghaiTech 0{number}", tests=(part,))
        for number, part in enumerate(scene.tests, 1)
    ]
    rows = [r for r in run_benchmark(cameras, tmp_path, SPEED) if r["method"] == "sustained-speed"]
    assert [(row["scene"], row["frames"]) for row in rows] == [
        ("ShanghaiTech 01", 40),
        ("ShanghaiTech 02", 40),
        ("ShanghaiTech", 80),
    ]


def test_a_folder_that_holds_something_else_is_refused_before_any_work(data, tmp_path, work):
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(FolderError, match=r"results\.json"):
        command("benchmark", "folders", data, "--out", tmp_path)
    assert ((tmp_path / "results.json").read_text(), work) == ("mine", [])


def test_a_set_without_training_clips_says_so(data, tmp_path):
    (scene,) = read_dataset("folders", data)
    with pytest.raises(FootageError, match="no normal footage"):
        run_benchmark([replace(scene, training=())], tmp_path, SPEED)


@pytest.mark.parametrize(
    "options",
    [["--high-is", "normal"], ["--ablation-steps", 5], ["--scores", "s.csv", "--seeds", 2]],
)
def test_an_option_that_would_have_no_effect_is_refused(data, tmp_path, options):
    with pytest.raises(UsageError, match="has no effect"):
        command("benchmark", "folders", data, "--out", tmp_path, *options)


def test_outside_scores_are_judged_without_torch_and_their_options_are_printed(tmp_path):
    scores = tmp_path / "theirs.csv"
    lines = [f"Test001,{frame},{score}" for frame, score in enumerate([9, 1, 6, 8, 7, 5])]
    scores.write_text("\n".join(["clip,frame,score", *lines]))
    program = (
        "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules));"
        "from oddframe.cli.main import main; main()"
    )
    arguments = ["benchmark", "ucsd", layouts.ucsd(tmp_path), "--out", tmp_path / "out"]
    arguments += ["--scores", scores, "--high-is", "normal"]
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    (row,) = json.loads((tmp_path / "out/results.json").read_text())
    assert (row["method"], row["protocol"], row["auc"]) == ("theirs", "outside", 87.5)
    assert "87.50" in printed
    assert "high is normal" in printed
    assert "The baselines are left out" in printed
    assert printed.endswith("False\n")


def test_several_scores_and_presets_stand_in_one_table_with_the_baselines(finished, data, work):
    arguments, rows, out = finished
    (scene,) = read_dataset("folders", data)
    paths = [out.parent / name / "scores" for name in ("ours", "theirs")]
    for path in paths:
        path.mkdir(parents=True)
        for part in scene.tests:
            np.save(path / f"{part.clip.name}.npy", part.truth.flags)
    arguments = [*arguments, "--preset", "sustained-speed", "--scores", paths[0]]
    arguments += ["--scores", paths[1], "--high-is", "abnormal", "--high-is", "normal"]
    table = {row["method"]: row["auc"] for row in as_json(*arguments) if row["scene"] == "yard"}
    assert list(table) == [*map(str, paths), "tiny", "sustained-speed", "amount-of-motion"]
    assert [table[str(path)] for path in paths] == [100, 0]
    assert (table["sustained-speed"], work) == (rows[-1]["auc"], [])
    with pytest.raises(UsageError, match="given 3 times for 2 --scores"):
        command(*arguments, "--high-is", "normal")
    with pytest.raises(UsageError, match="tiny is the name of two methods"):
        command(*arguments, *finished[0][-2:])


def test_many_cameras_get_a_mean_with_an_interval(finished, data):
    (scene,) = read_dataset("folders", data)
    _, (*_, alone), out = finished
    cameras = [replace(scene, name=f"yard {number}") for number in range(5)]
    mean = run_benchmark(cameras, out, SPEED)[-2]
    assert (mean["scene"], mean["method"]) == ("All scenes", "sustained-speed")
    assert [mean[key] for key in ("auc_low", "auc", "auc_high")] == pytest.approx(
        [alone["auc"]] * 3
    )
    assert mean["labelled_events"] == 5 * alone["labelled_events"]
    assert (out / "All-scenes/auc.png").exists()
