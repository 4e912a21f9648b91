import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from judged import scanned
from videos import write_video
from walkways import MULTICHANNEL, SIZE, as_json, command, preset

from oddframe import api
from oddframe.demo.scene import Incident, render
from oddframe.detection.calibration import blend
from oddframe.errors import ModelError, TableError
from oddframe.learning import svm, teach
from oddframe.metrics.gain import sure_gain
from oddframe.metrics.truth import LabelledClip, Truth
from oddframe.model.folder import fingerprint
from oddframe.results.folder import read_scan, write_scan

CLIPS = 6
CALM = {"speed": 0.3, "direction": 0.3, "place": 0.3}


@pytest.fixture(autouse=True)
def one_kernel(monkeypatch):
    monkeypatch.setattr(svm, "CANDIDATES", [svm.Candidate("gaussian", 1, 10)])


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera")
    write_video(folder / "normal.mp4", render(24, size=SIZE))
    write_video(folder / "runner.mp4", render(5, size=SIZE, incidents=[Incident("runner", 2, 3)]))
    model = api.learn(folder / "normal.mp4", preset=preset(folder / "p.yaml", {"kind": "motion"}))
    model.save(folder / "model")
    model.scan(folder / "runner.mp4", folder / "scan", media=False)
    return folder


@pytest.fixture
def model(camera, tmp_path):
    return shutil.copytree(camera / "model", tmp_path / "model")


def written_scan(camera, folder, *, clips=CLIPS, rounds=1, sensitivity=1.0):
    """In each 20 s, a harmless runner raises the alarm, and a faint wrong way does not."""
    scan, rng = read_scan(camera / "scan"), np.random.default_rng(0)
    real, labels = scan.clips[0].readings, "clip,first_frame,last_frame\n"
    scan.clips, scan.events, scan.settings["sensitivity"] = [], [], sensitivity
    for number in range(clips):
        levels = rng.uniform(0.2, 0.4, (rounds, 200, 3))
        levels[:, 30:60, 0] += 9
        levels[:, 120:150, 1] += 0.55
        levels = levels.reshape(-1, 3) * sensitivity
        values = {name: np.resize(column, len(levels)) for name, column in real.values.items()}
        clip = scanned(blend(levels), name=f"clip{number}", values=values)
        clip.readings.channels = dict(zip(CALM, levels.T, strict=True))
        scan.clips.append(clip)
        labels += "".join(f"clip{number},{n * 200 + 120},{n * 200 + 149}\n" for n in range(rounds))
    write_scan(scan, folder / "scan")
    (folder / "labels.csv").write_text(labels)
    return [folder / "scan", "--labels", folder / "labels.csv"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def score(model, **levels):
    row = np.array(list((CALM | levels).values()))
    return blend(row) * api.load(model).trained.teaching.factor(row, {})


def test_labels_silence_a_false_event_and_bring_out_a_missed_one(camera, model, tmp_path):
    lesson = as_json("teach", model, *written_scan(camera, tmp_path))
    before, after = lesson["before"], lesson["after"]
    assert (lesson["taught"], lesson["held_out"]) == (True, "whole clips, in 5 folds")
    assert (before["found_events"], before["false_events"]) == (0, CLIPS)
    assert (after["found_events"], after["false_events"]) == (CLIPS, 0)
    assert before["auc"] < 85 < 99 < after["auc"]
    assert score(model, speed=9.3) < 1 < score(model, direction=0.85)
    untaught = fingerprint(api.load(camera / "model").trained)
    assert fingerprint(api.load(model).trained) != untaught
    assert fingerprint(api.load(model / ".oddframe/earlier/1").trained) == untaught


def test_what_is_unlike_anything_labelled_keeps_its_score(camera, model, tmp_path):
    command("teach", model, *written_scan(camera, tmp_path))
    assert score(model, place=1.2) == pytest.approx(blend(np.array([0.3, 0.3, 1.2])), rel=0.01)
    assert score(model, speed=1.1) > 1.1  # Only false events like it would silence it.
    assert score(model, speed=40) == pytest.approx(40, rel=0.01)


def test_no_held_out_normal_frame_is_raised_above_the_alarm(camera):
    trained = api.load(camera / "model").trained
    held = trained.held_out.levels(trained.calibration)
    # As for a busy camera, whose alarm is at the very top of its held-out footage.
    top = replace(trained.calibration, alarm=trained.calibration.alarm * blend(held).max())
    trained, held = replace(trained, calibration=top), held / blend(held).max()
    # The worst labels there could be: the top of the held-out footage is called abnormal.
    flags, rows = blend(held) > np.median(blend(held)), np.arange(len(held))
    teaching = teach._fit(trained, teach._Frames(held, {}, flags, rows * 10.0, rows * 0))
    assert (blend(held) * replace(teaching, margin=0).factors(held, {})).max() > 1
    assert (blend(held) * teaching.factors(held, {})).max() == pytest.approx(1, abs=1e-3)


def test_a_taught_scan_scales_with_sensitivity_and_never_looks_ahead(camera, model, tmp_path):
    command("teach", model, *written_scan(camera, tmp_path))
    taught = api.load(model)
    (clip,) = taught.scan(camera / "runner.mp4", sensitivity=2).clips
    levels = np.column_stack(list(clip.readings.channels.values())) / 2
    factors = taught.trained.teaching.factors(levels, {})
    np.testing.assert_allclose(clip.readings.scores, 2 * blend(levels) * factors, rtol=1e-3)
    assert np.abs(np.log(factors)).max() > 0.3

    detector = taught.detector(sensitivity=2)
    frames = list(taught.frames(camera / "runner.mp4"))[:36]
    cut = [reading for frame in frames for reading in detector.push(frame)] + detector.flush()
    np.testing.assert_allclose([r.score for r in cut[:31]], clip.readings.scores[:31], rtol=1e-6)

    program = "import oddframe, sys; oddframe.load(sys.argv[1]); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, model], text=True) == "False\n"


def test_the_scans_sensitivity_does_not_change_what_is_taught(camera, model, tmp_path):
    other = shutil.copytree(model, tmp_path / "other")
    command("teach", model, *written_scan(camera, tmp_path / "a"))
    command("teach", other, *written_scan(camera, tmp_path / "b", sensitivity=2))
    assert score(other, direction=0.85) == pytest.approx(score(model, direction=0.85))


def test_one_long_clip_is_held_out_in_blocks(camera, model, tmp_path):
    printed = command("teach", model, *written_scan(camera, tmp_path, clips=1, rounds=8))
    assert "long blocks with 5 s left out" in printed
    assert "Taught" in printed


@pytest.mark.parametrize("seed", range(4))
def test_labels_that_mean_nothing_leave_the_model_alone(camera, model, tmp_path, seed):
    arguments, before = written_scan(camera, tmp_path), contents(model)
    starts = np.random.default_rng(seed).integers(0, 170, CLIPS)
    rows = [f"clip{number},{start},{start + 29}" for number, start in enumerate(starts)]
    arguments[-1].write_text("\n".join(["clip,first_frame,last_frame", *rows]))
    assert not as_json("teach", model, *arguments)["taught"]
    assert contents(model) == before


def test_one_labelled_event_is_too_little_and_none_is_an_error(camera, model, tmp_path):
    arguments = written_scan(camera, tmp_path, clips=1)
    assert "unchanged: too little is labelled" in command("teach", model, *arguments)
    arguments[-1].write_text("clip,first_frame,last_frame\n")
    with pytest.raises(TableError):
        command("teach", model, *arguments)


def test_scans_from_before_and_after_a_teaching_serve_but_another_models_do_not(
    camera, model, tmp_path
):
    arguments = written_scan(camera, tmp_path)
    command("teach", model, *arguments)
    before = contents(model)
    assert not as_json("teach", model, *arguments)["taught"]
    assert contents(model) == before

    (tmp_path / "runner.csv").write_text("clip,first_frame,last_frame\nrunner,20,49\n")
    later = api.load(model).scan(camera / "runner.mp4")
    assert not api.load(model).teach(later, tmp_path / "runner.csv")["taught"]
    stranger = api.learn(camera / "normal.mp4", preset="sustained-speed")
    with pytest.raises(ModelError, match="Another model"):
        stranger.teach(later, tmp_path / "runner.csv")


def score_of(trained, values):
    calibration = trained.calibration
    row = np.array([values[name] for name in calibration.names])
    levels = calibration.levels(row) / calibration.alarm
    return blend(levels) * trained.teaching.factor(levels, {})


def test_a_later_model_with_other_scales_judges_as_it_was_taught(camera, model, tmp_path):
    command("teach", model, *written_scan(camera, tmp_path))
    first = later = api.load(model).trained
    scale = first.calibration
    false, missed, other = (
        dict(zip(CALM, scale.values(np.array([*(CALM | levels).values()])), strict=True))
        for levels in ({"speed": 9.3}, {"direction": 0.85}, {"speed": 40})
    )
    for number, times in enumerate([(0.5, 1, 1), (2, 1.1, 3)]):
        rare = scale.typical + np.multiply(times, scale.rare - scale.typical)
        untaught = replace(first, teaching=None, calibration=replace(scale, rare=rare))
        api.Model(untaught.taught_as(later)).save(tmp_path / str(number))
        later = api.load(tmp_path / str(number)).trained
        assert score_of(later, false) < 1 < score_of(later, missed) < score_of(later, other)


def test_what_was_taught_outlasts_learning_but_not_another_view(camera, model, tmp_path):
    command("teach", model, *written_scan(camera, tmp_path))
    turned = write_video(tmp_path / "turned.mp4", [p[::-1] for p in render(12, size=SIZE)])
    again = "--model", model, "--preset", camera / "p.yaml"
    assert as_json("learn", camera / "normal.mp4", "--model", model, "--extend")["taught"]
    assert as_json("learn", camera / "normal.mp4", *again)["taught"]
    assert score(model, speed=9.3) < 1 < score(model, speed=40)
    assert not as_json("learn", turned, *again)["taught"]


def test_a_multichannel_model_is_taught_on_its_nine_psnrs(camera, tmp_path):
    model = api.learn(camera / "normal.mp4", preset=preset(tmp_path / "p.yaml", MULTICHANNEL))
    scan = model.scan(camera / "runner.mp4")
    clips = [LabelledClip(scan.clips[0], Truth(np.arange(50) >= 20))]
    teaching = teach._fit(model.trained, frames := teach._frames_of(model.trained, clips, 1))
    api.Model(replace(model.trained, teaching=teaching)).save(tmp_path / "model")
    taught = api.load(tmp_path / "model").scan(camera / "runner.mp4").scores["runner"]
    assert len(teaching.values) == 9
    expected = scan.scores["runner"] * teaching.factors(frames.levels, frames.values)
    np.testing.assert_allclose(taught, expected, rtol=1e-3)


def test_a_gain_counts_events_and_not_frames():
    def clips(found, count):
        scores = [np.repeat([1, 2 * (number < found)], 200) for number in range(count)]
        return [LabelledClip(scanned(own), Truth(np.arange(400) >= 200)) for own in scores]

    assert sure_gain(clips(3, 3), clips(3, 3)) == 0
    assert sure_gain(clips(3, 3), clips(2, 3)) < 0 < sure_gain(clips(30, 30), clips(20, 30))
    assert sure_gain(clips(3, 3), None) == 50
