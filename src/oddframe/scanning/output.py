"""Writing a finished scan, with its report."""

from oddframe.errors import FootageError
from oddframe.folders import OutputFolder
from oddframe.progress import Progress
from oddframe.report.page import Explain, write_report
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan


def check_read(scan: Scan) -> None:
    """A scan of nothing must neither look like a quiet one nor replace an earlier one."""
    if not any(len(clip.readings) for clip in scan.clips):
        problems = [problem.message for clip in scan.clips for problem in clip.coverage.problems]
        raise FootageError(problems[0] if problems else "The footage has no frames.")


def publish(
    scan: Scan,
    folder: OutputFolder,
    explain: Explain | None,
    *,
    media: bool,
    fps: float | None,
    progress: Progress,
) -> None:
    with folder.replace() as stage:
        write_scan(scan, stage)
        write_report(scan, stage, explain, media=media, fps=fps, progress=progress)
