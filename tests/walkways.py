"""A tiny rendered data set, and presets that learn it in a second or two."""

import json

import yaml
from typer.testing import CliRunner
from videos import write_video

from oddframe.cli.main import app
from oddframe.demo.scene import Incident, render

SIZE = (96, 56)
_TRAINING = {"steps": 8, "batch": 2, "patch": 24}
STEMGAN = {"kind": "stemgan", "side": 48, "whole_frame": True, "training": _TRAINING}
MULTICHANNEL = {"kind": "multichannel", "side": 48, "training": _TRAINING}


def walkway(root, *, seed=0, tests=2):
    """Plain folders. In each test clip of 4 s, somebody runs through the second half."""
    write_video(root / "normal/day.mp4", render(16, seed=seed, size=SIZE))
    labels = "clip,first_frame,last_frame\n"
    for number in range(tests):
        pictures = render(
            4, seed=seed + number + 1, size=SIZE, incidents=[Incident("runner", 2, 2)]
        )
        write_video(root / f"test/{number}.mp4", pictures)
        labels += f"{number},20,39\n"
    (root / "labels.csv").write_text(labels)
    return root


def preset(path, *predictors):
    path.write_text(yaml.safe_dump({"steady": False, "predictors": list(predictors)}))
    return path


def command(*arguments):
    """What a command prints. Its errors are raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def as_json(*arguments):
    return json.loads(command(*arguments, "--json"))
