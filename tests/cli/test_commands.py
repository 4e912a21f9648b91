"""The commands as a user runs them, most in a process of their own."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from videos import write_frames

from oddframe.cli.main import main
from oddframe.demo.scene import Incident, render

# Reports what was imported, and whether telemetry was off by the time ONNX Runtime loaded.
WATCHED = """
import atexit, os, sys
def audit(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"), file=sys.stderr)
    if event in ("socket.connect", "socket.getaddrinfo"):
        print("network!", file=sys.stderr)
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(audit)
heavy = {"torch", "sklearn", "matplotlib", "scipy"}
atexit.register(lambda: print("heavy:", sorted(heavy & set(sys.modules)), file=sys.stderr))
from oddframe.cli.main import main
main()
"""


def run(*arguments, program=("-m", "oddframe")):
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def today(film):
    return film(render(7, seed=1, incidents=[Incident("runner", 2, 3)]))


def test_scan_writes_the_files_without_torch_telemetry_or_network(today, model_folder, tmp_path):
    done = run(
        "scan", today, "--model", model_folder, "--out", tmp_path, "--json", program=("-c", WATCHED)
    )
    assert done.returncode == 0
    assert "heavy: []" in done.stderr
    assert "telemetry off: 1" in done.stderr
    assert "network!" not in done.stderr
    assert [event["reason"] for event in json.loads(done.stdout)["events"]] == [
        "faster than usual here"
    ]
    with (tmp_path / "scores.csv").open() as scores:
        assert [int(row["frame"]) for row in csv.DictReader(scores)] == list(range(70))
    assert {path.suffix for path in (tmp_path / "media").iterdir()} >= {".mp4", ".jpg"}


def test_the_default_needs_no_research_library_and_what_does_says_how_to_get_it(film, tmp_path):
    without = (
        "import sys; sys.modules |= dict.fromkeys(['torch', 'sklearn', 'matplotlib', 'scipy'])"
    )
    light = "-c", f"{without}\nfrom oddframe.cli.main import main\nmain()"
    normal, model, scan = film(render(20, size=(96, 56))), tmp_path / "model", tmp_path / "scan"
    (tmp_path / "labels.csv").write_text(f"clip,start,end\n{normal.stem},1,2\n", "utf-8")
    labels = "--labels", tmp_path / "labels.csv"
    for arguments in [
        ("learn", normal, "--model", model),
        ("scan", normal, "--model", model, "--out", scan),
        ("evaluate", scan, *labels),
        ("info", model),
    ]:
        assert run(*arguments, program=light).returncode == 0, arguments
    for arguments in [
        ("learn", normal, "--model", model, "--preset", "stemgan"),
        ("teach", model, scan, *labels),
        ("info", model, "--out", tmp_path / "plots"),
        ("benchmark", "folders", tmp_path, "--out", tmp_path / "figures"),
    ]:
        refused = run(*arguments, program=light)
        assert (refused.returncode, "[research]" in refused.stderr) == (1, True), refused.stderr


def test_help_imports_nothing_heavy():
    done = run("--help", program=("-c", WATCHED))
    assert "scan" in done.stdout
    assert "heavy: []" in done.stderr


def test_learn_then_info_on_a_frame_folder(tmp_path):
    frames = write_frames(tmp_path / "frames", render(12, size=(96, 56)))
    learned = run(
        "learn", frames, "--model", tmp_path / "model", "--preset", "find", "--ignore", "0,0,1,0.2"
    )
    assert learned.returncode == 0
    assert "10 frames a second" in learned.stderr
    shown = json.loads(
        run("info", tmp_path / "model", "--json", "--out", tmp_path / "plots").stdout
    )
    assert shown["summary"]["seconds"] == 12
    assert (tmp_path / "plots/normal.png").stat().st_size > 10_000


def test_footage_that_is_partly_unreadable_exits_with_3(today, model_folder, tmp_path):
    (tmp_path / "tree").mkdir()
    shutil.copy(today, tmp_path / "tree/[bold]good.mp4")
    (tmp_path / "tree/bad.mp4").write_bytes(b"rubbish")
    done = run(
        "scan", tmp_path / "tree", "--model", model_folder, "--out", tmp_path / "out", "--no-media"
    )
    assert done.returncode == 3
    assert "[bold]good" in done.stdout
    assert "that could be read" in done.stdout


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("scan {tmp}/missing.mp4 --model {model} --out {tmp}/out", 1, "missing.mp4"),
        ("scan {today} --model {tmp} --out {tmp}/out", 1, "holds no model"),
        ("scan {today} --model {model} --out {model}", 1, "holds a model"),
        ("learn {today} --model {tmp}/out", 1, "learning needs 10 s"),
        ("learn {today} --model {tmp}/out --minutes 1 --steps 5", 2, "not both"),
        ("learn {today} --model {tmp}/out --ignore 1,2,3", 2, "four fractions"),
    ],
)
def test_a_mistake_gets_one_sentence(
    today, light_folder, tmp_path, monkeypatch, capsys, command, status, cause
):
    words = [word.format(tmp=tmp_path, model=light_folder, today=today) for word in command.split()]
    monkeypatch.setattr(sys, "argv", ["oddframe", *words])
    with pytest.raises(SystemExit) as ended:
        main()
    said = capsys.readouterr()
    assert (ended.value.code, said.out) == (status, "")
    assert len(said.err.splitlines()) == 1
    assert cause in said.err
    assert not (tmp_path / "out").exists()
