"""The demo: render footage, then learn and scan it as anyone would."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from oddframe import api, folders
from oddframe.arrays import Picture
from oddframe.demo.scene import Incident, render
from oddframe.errors import FolderError
from oddframe.progress import Progress
from oddframe.report.video import write_video
from oddframe.results.scan import Scan

FPS = 10
NORMAL_S, TODAY_S = 240, 110
INCIDENTS = (
    Incident("runner", 10, 4),
    Incident("on the lawn", 26, 8),
    Incident("wrong way", 46, 8),
    Incident("bag", 80, 15),
)


def run_demo(out: Path, progress: Progress, *, keep_earlier: bool = True) -> tuple[Scan, Path]:
    """Gives the scan and its folder."""
    footage, model, scan = parts = [out / name for name in ("footage", "model", "scan")]
    held = {path for path in out.iterdir() if path.name[0] != "."} if out.exists() else set()
    # An earlier demo is known by its footage; a model and a scan alone may be someone's own.
    if held and not (held <= set(parts) and footage in held):
        raise FolderError(f"{out} holds other things than a demo; name a new or empty folder.")
    claim = partial(folders.claim, keep_earlier=keep_earlier, progress=progress)
    with claim(footage, "demo") as folder, folder.replace() as stage:
        progress.start("Rendering a walkway", (NORMAL_S + TODAY_S) * FPS)
        write_video(stage / "normal.mp4", _counted(render(NORMAL_S, fps=FPS), progress), FPS)
        today = render(TODAY_S, seed=1, incidents=INCIDENTS, fps=FPS)
        write_video(stage / "today.mp4", _counted(today, progress), FPS)
    # The default would download weights.
    learned = api.learn(footage / "normal.mp4", preset="offline", progress=progress)
    with claim(model, "model") as folder:
        learned.write(folder)
    scanned = learned.scan(footage / "today.mp4", scan, replace=not keep_earlier, progress=progress)
    return scanned, scan


def _counted(pictures: Iterable[Picture], progress: Progress) -> Iterator[Picture]:
    for picture in pictures:
        progress.advance(1)
        yield picture
