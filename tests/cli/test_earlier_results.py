"""No command writes over an earlier result unless it is given --replace."""

import re
from pathlib import Path

import layouts
import pytest
from judged import event, scanned
from typer.testing import CliRunner
from walkways import walkway

import oddframe
from oddframe.cli.main import app
from oddframe.research.plots import curves as plots
from oddframe.research.plots import model as model_plots
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan


@pytest.fixture(autouse=True)
def _in_an_empty_folder_without_plots(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plots, "plot_evaluation", lambda *_: None)
    monkeypatch.setattr("oddframe.research.suite.plot_evaluation", lambda *_: None)
    monkeypatch.setattr("oddframe.research.results_folder.plot_roc", lambda *_: None)


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def run(line):
    """Gives where it says that the earlier result is kept."""
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return re.findall(r"The earlier .* is kept in (.*)", result.stderr)


def check_keeps(first, second):
    assert run(first) == []
    before = files("out")
    (kept,) = run(second)
    assert files(kept) == before != files("out")
    after = files("out")
    assert run(f"{first} --replace") == []
    assert files("out") != after
    assert list(Path(kept).parent.iterdir()) == [Path(kept)]
    return kept


@pytest.mark.parametrize("again", ["--preset amount-of-motion", "--extend"])
def test_learn(again):
    walkway(Path("data"), tests=0)
    learn = "learn data/normal --model out"
    kept = check_keeps(f"{learn} --preset sustained-speed", f"{learn} {again}")
    assert oddframe.load(kept).info["settings"]["name"] == "sustained-speed"


def test_benchmark():
    walkway(Path("data"), tests=1)
    benchmark = "benchmark folders data --out out --preset"
    check_keeps(f"{benchmark} sustained-speed", f"{benchmark} amount-of-motion")


def test_benchmark_of_outside_scores(tmp_path):
    data = layouts.ucsd(tmp_path).relative_to(tmp_path)
    rows = "".join(f"Test001,{frame},{frame}\n" for frame in range(6))
    Path("scores.csv").write_text(f"clip,frame,score\n{rows}", encoding="utf-8")
    benchmark = f"benchmark ucsd {data} --out out --scores scores.csv"
    check_keeps(benchmark, f"{benchmark} --high-is normal")


def test_evaluate():
    write_scan(Scan([scanned([0.1, 0.4, 0.3, 2.0])], [event(3, 3)]), Path("scan"))
    for first in 2, 3:
        Path(f"{first}.csv").write_text(
            f"clip,first_frame,last_frame\na,{first},3\n", encoding="utf-8"
        )
    check_keeps(*(f"evaluate scan --out out --labels {first}.csv" for first in (2, 3)))


def test_info(light_model, monkeypatch):
    drawn = iter("abc")
    monkeypatch.setattr(
        model_plots, "plot_model", lambda _, folder: (folder / "a.png").write_text(next(drawn))
    )
    oddframe.Model(light_model.trained).save("model")
    check_keeps(*["info model --out out"] * 2)


def test_saving_a_model(light_model):
    model = oddframe.Model(light_model.trained)
    other = oddframe.learn(walkway(Path("data"), tests=0) / "normal", preset="amount-of-motion")
    assert model.save("out") is None
    kept = other.save("out")
    assert oddframe.load(kept).info == model.info
    assert oddframe.load("out").info["settings"]["name"] == "amount-of-motion"
    assert model.save("out", replace=True) is None
    assert list(kept.parent.iterdir()) == [kept]
