"""`find`, for footage that has no model."""

import tempfile
from pathlib import Path
from typing import Unpack

from oddframe.api.inputs import Chosen, Footage, Location, of_one_camera
from oddframe.errors import UsageError
from oddframe.finding import appoint_judges, top_moments
from oddframe.footage.cameras import by_camera
from oddframe.footage.selection import Selection
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning.archive import Request, scan_archive
from oddframe.scanning.output import destination, publish
from oddframe.scanning.settings import ScanSettings


def find(
    footage: Footage,
    out: Location | None = None,
    *,
    top: int = 10,
    media: bool = True,
    fps: float | None = None,
    progress: Progress = SILENT,
    **chosen: Unpack[Chosen],
) -> Scan:
    """The `top` strangest moments of footage that has no model, as events, worst first."""
    if top < 1:
        raise UsageError(f"The top {top} moments are none; give 1 or more.")
    settings, selection = ScanSettings(fps=fps), Selection.parse(**chosen)
    clips = of_one_camera(footage, selection, progress)
    with destination(out) as (folder, scratch):
        judges = appoint_judges(clips, fps, progress)
        models = dict.fromkeys(by_camera(clips), judges)
        # Other footage makes other judges, so nothing that is finished can be taken over.
        fresh = Path(tempfile.mkdtemp(dir=scratch))
        request = Request([], clips, selection, settings)
        scan = scan_archive(models, request, None, fresh, None, progress)
        scan.events = top_moments(scan, judges, top)
        scan.give_ids()
        scan.model = {"preset": judges.predictors.preset.name}
        publish(models, scan, settings, folder, media, progress)
    return scan
