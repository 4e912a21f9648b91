"""What a stranger gets: the wheel, the command's own options, and the files for deploying."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from oddframe.demo.scene import render
from oddframe.errors import TableError
from oddframe.live.config import read_config

ROOT = Path(__file__).parents[1]
PASSWORDS = {"ODDFRAME_PASSWORD": "for the page", "DRIVE_PASSWORD": "for-the-camera"}


def oddframe(*arguments, **environment):
    command = [sys.executable, "-m", "oddframe", *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def test_the_wheel_holds_every_file_of_the_package_and_its_command(tmp_path):
    (built,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(built) as wheel:
        names = wheel.namelist()
        entry_points = wheel.read(next(n for n in names if n.endswith("entry_points.txt")))
    source = {
        path.relative_to(ROOT / "src").as_posix()
        for path in (ROOT / "src/oddframe").rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in names if ".dist-info/" not in name} == source
    assert {"oddframe/py.typed", "oddframe/report/assets/report.html.j2"} <= source
    assert b"oddframe = oddframe.cli.main:main" in entry_points


def test_the_version_is_that_of_the_project():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert oddframe("--version") == f"oddframe {project['version']}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sc", "scan"), ("learn --ext", "--extend"), ("learn --device cu", "cuda")],
)
def test_the_shell_completes_commands_options_and_devices(typed, offered):
    asking = {"COMP_WORDS": f"oddframe {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert oddframe(_ODDFRAME_COMPLETE="complete_bash", **asking).split() == [offered]


def test_a_name_that_the_output_cannot_encode_is_escaped(light_folder, film, tmp_path):
    options = ["--model", light_folder, "--out", tmp_path / "车道", "--no-media"]
    printed = oddframe("scan", film(render(2)), *options, PYTHONIOENCODING="cp1252")
    assert r"\u8f66\u9053" in printed


def test_the_deployed_config_reads_only_with_a_password():
    path, everywhere = ROOT / "deploy/cameras.yaml", {"ODDFRAME_HOST": "0.0.0.0"}
    assert read_config(path, PASSWORDS | everywhere).password
    with pytest.raises(TableError, match="ODDFRAME_PASSWORD"):
        read_config(path, PASSWORDS | everywhere | {"ODDFRAME_PASSWORD": ""})


def test_the_unit_and_the_container_offer_the_page_to_this_machine_only():
    config = read_config(ROOT / "deploy/cameras.yaml", PASSWORDS | {"ODDFRAME_HOST": "127.0.0.1"})
    service = yaml.safe_load((ROOT / "deploy/compose.yaml").read_bytes())["services"]["oddframe"]
    assert service["ports"] == [f"127.0.0.1:{config.port}:{config.port}"]
    unit = (ROOT / "deploy/oddframe.service").read_text("utf-8").splitlines()
    assert "Environment=ODDFRAME_HOST=127.0.0.1" in unit


def test_every_dependency_has_a_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    ends = {
        wanted.name: {end.operator for end in wanted.specifier}
        for wanted in (Requirement(text) for texts in lists for text in texts)
    }
    others = {name: found for name, found in ends.items() if found != {">=", "<"}}
    assert others == {"oddframe": set(), "certifi": {">="}, "tzdata": {">="}}
