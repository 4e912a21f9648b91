"""Install the wheel at both ends of the versions that it allows, and use it at each.

    python benchmarks/ranges.py

The oldest Python at hand gets the lowest versions, and the newest gets the newest. The `research`
extra is left out, since on Linux its PyTorch is gigabytes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from install import ROOT, run
from packaging.specifiers import SpecifierSet
from packaging.version import Version

UV = sys.executable, "-m", "uv", "--no-python-downloads"
PROJECT = ROOT / "pyproject.toml"
KEPT = ROOT / "tests/formats/model1-scan1-store1.zip"  # a model with networks, and a clip
RENDER = """
from pathlib import Path
from oddframe.demo.scene import render
from oddframe.report.video import write_video
write_video(Path("normal.mp4"), render(40), 10)
"""
VERSIONS = "import av, numpy; print('PyAV', av.__version__, 'and NumPy', numpy.__version__)"


def pythons():
    """By version, those that oddframe allows: on the PATH, from uv and from pyenv."""
    listing = run(*UV, "python", "list", "--only-installed", "--output-format", "json", cwd=ROOT)
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    paths = [found["path"] for found in json.loads(listing.stdout)]
    paths += [*pyenv.glob("versions/3.*[0-9]/bin/python"), sys.executable]
    project = tomllib.loads(PROJECT.read_text("utf-8"))["project"]
    allowed, found = SpecifierSet(project["requires-python"]), {}
    for path in paths:
        said = subprocess.run([path, "--version"], capture_output=True, check=False).stdout.split()
        if said[:1] == [b"Python"] and len(said) == 2:
            version = Version(said[1].decode().rstrip("+"))
            if version in allowed and not version.is_prerelease:
                found[version] = ROOT / path
    return found


def check(wheel, python, resolution, folder):
    run(*UV, "venv", "--python", python, "venv", cwd=folder)
    # Only what is named directly is taken at its lowest, so the project's list is given too.
    wanted = wheel, "--requirements", PROJECT, "--extra", "live"
    options = "--python", "venv", "--resolution", resolution, "--only-binary", ":all:"
    run(*UV, "pip", "install", *options, *wanted, cwd=folder)
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")

    def oddframe(*arguments):
        done = run(programs / "oddframe", *arguments, cwd=folder)
        if "Warning" in done.stderr:
            sys.exit(f"oddframe {arguments[0]} shows a library's warning:\n{done.stderr}")
        return done.stdout

    shutil.unpack_archive(KEPT, folder)
    scan = json.loads(oddframe("scan", "footage", "--model", "model", "--out", "new", "--json"))
    if not scan["events"] or "<video" not in (folder / "new/report.html").read_text("utf-8"):
        sys.exit("The scan's report shows no event.")
    oddframe("export", "new", "--event", "1", "--out", "evidence")
    run(programs / "python", "-c", RENDER, cwd=folder)
    oddframe("learn", "normal.mp4", "--preset", "sustained-speed", "--model", "learned")
    oddframe("scan", "footage", "--model", "learned", "--out", "again", "--no-media")
    (folder / "cameras.yaml").write_text("cameras: {drive: normal.mp4}", "utf-8")
    oddframe("serve", "cameras.yaml", "--check")
    return run(programs / "python", "-c", VERSIONS, cwd=folder).stdout.strip()


def main():
    found = pythons()
    with tempfile.TemporaryDirectory() as name:
        run(*UV, "build", "--wheel", "--out-dir", name, ROOT, cwd=name)
        wheel = next(Path(name).glob("oddframe-*.whl"))
        for version, resolution in (min(found), "lowest-direct"), (max(found), "highest"):
            started, folder = time.perf_counter(), Path(name, resolution)
            folder.mkdir()
            print(f"Python {version}, {resolution} versions:", end=" ", flush=True)
            libraries = check(wheel, found[version], resolution, folder)
            print(f"it works with {libraries} ({time.perf_counter() - started:.0f} s).")


if __name__ == "__main__":
    main()
