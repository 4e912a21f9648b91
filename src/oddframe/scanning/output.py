"""Writing a finished scan, with its report."""

import math
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path

from oddframe.errors import FootageError
from oddframe.folders import OutputFolder, claim
from oddframe.model.trained import Trained
from oddframe.progress import Progress
from oddframe.report.media import EarlierMedia
from oddframe.report.page import write_report
from oddframe.results.folder import READINGS, write_scan
from oddframe.results.scan import Scan
from oddframe.scanning.earlier import Earlier
from oddframe.scanning.explain import explain
from oddframe.scanning.settings import ScanSettings


@contextmanager
def destination(out: str | PathLike[str] | None) -> Iterator[tuple[OutputFolder | None, Path]]:
    """The scan folder, if there is to be one, and a place for unfinished work."""
    if out is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield None, Path(scratch)
    else:
        with claim(Path(out), "scan") as folder:
            yield folder, folder.scratch


def check_read(scan: Scan) -> None:
    """A scan of nothing must neither look like a quiet one nor replace an earlier one."""
    if not any(clip.rows for clip in scan.clips):
        problems = [problem.message for clip in scan.clips for problem in clip.coverage.problems]
        raise FootageError(problems[0] if problems else "The footage has no frames.")


def publish(
    models: Mapping[str, Trained],
    scan: Scan,
    settings: ScanSettings,
    folder: OutputFolder | None,
    earlier: Earlier,
    media: bool,
    progress: Progress,
) -> None:
    if folder is None:
        scan.hold(math.inf)  # Its files are about to go.
        return
    pictures = partial(explain, models, scan, settings)
    mapped = [(clip, clip.stored[0]) for clip in scan.clips if clip.maps and clip.stored]
    with folder.replace() as stage:
        write_report(
            scan,
            stage,
            pictures,
            media=media,
            fps=settings.fps,
            progress=progress,
            earlier=EarlierMedia(folder.path, earlier.media_numbers)
            if media or not earlier.replacing
            else None,
        )
        write_scan(scan, stage)
        for clip, _ in mapped:  # Windows will not move a file that is mapped into memory.
            clip.maps = {}
    for bundle in scan.bundles:
        bundle.folder = folder.path.absolute() / READINGS
    for clip, rows in mapped:
        clip.maps = rows.maps
    scan.hold()
