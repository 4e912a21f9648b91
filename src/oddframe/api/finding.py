"""`find`, for footage that has no model."""

import tempfile
from pathlib import Path
from typing import Unpack

from oddframe.api.detectors import choose_detector
from oddframe.api.inputs import Chosen, Footage, Location, of_one_camera
from oddframe.errors import UsageError
from oddframe.finding import appoint_judges, top_moments
from oddframe.footage.recorders.cameras import by_camera
from oddframe.footage.selection import Selection
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning.archive import Request, scan_archive
from oddframe.scanning.earlier import Earlier
from oddframe.scanning.output import destination, publish
from oddframe.scanning.settings import ScanSettings


def find(
    footage: Footage,
    out: Location | None = None,
    *,
    top: int = 10,
    media: bool = True,
    replace: bool = False,
    detector: Location | None = None,
    fps: float | None = None,
    progress: Progress = SILENT,
    **chosen: Unpack[Chosen],
) -> Scan:
    """The `top` strangest moments of footage that has no model, as events, worst first.

    Those of other footage that `out` holds stay among them, unless `replace` is given.
    """
    if top < 1:
        raise UsageError(f"The top {top} moments are none; give 1 or more.")
    selection = Selection.parse(**chosen)
    clips = of_one_camera(footage, selection, progress)
    settings = ScanSettings(fps=fps, detector=choose_detector(detector, progress))
    with destination(out) as (folder, scratch):
        earlier = Earlier(folder.path if folder else None, clips, replace, progress)
        judges = appoint_judges(earlier.clips, fps, progress)
        models = dict.fromkeys(by_camera(clips), judges)
        # Other footage makes other judges, so nothing that is finished can be taken over.
        fresh = Path(tempfile.mkdtemp(dir=scratch))
        request = Request(
            [], selection, settings, {"preset": judges.predictors.preset.name}, reuse=False
        )
        scan = scan_archive(models, request, earlier, fresh, None, progress)
        judged = [clip for clip in scan.clips if not clip.outdated]
        own = Scan(judged, [], since=selection.since, until=selection.until)
        scan.events = top_moments(own, judges, top)
        earlier.merge_events(scan, selection, worst_first=True)
        publish(models, scan, settings, folder, earlier, media, progress)
    return scan
