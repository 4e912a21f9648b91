"""From what the user says of an object detector to the one that is used."""

import os
from pathlib import Path

from oddframe.api.inputs import Location
from oddframe.errors import ModelError
from oddframe.model import detectors
from oddframe.model.detectors import DEFAULT, NONE, VARIABLE, network_in, read_detector
from oddframe.predictors.object_detector import ObjectDetector
from oddframe.progress import SILENT, Progress


def choose_detector(
    given: Location | None, progress: Progress = SILENT, option: str = "--detector detr"
) -> ObjectDetector | None:
    """Nothing is downloaded unless it is named. `option` is how the user would name one."""
    name = os.fspath(given or os.environ.get(VARIABLE, ""))
    if name.casefold() == NONE:
        return None
    if name or network_in(detectors.folder_for(DEFAULT)):
        return open_detector(name or DEFAULT, progress)
    progress.note(
        "No detector is installed, so nothing is named as a person, a vehicle or the like. "
        f"Give `{option}` once to download one (167 MB)."
    )
    return None


def open_detector(name: str, progress: Progress = SILENT) -> ObjectDetector:
    """`name` is a file, a folder, or a name on the hub, which is contacted only the first time."""
    on_the_hub = detectors.hub_name(name)
    path = detectors.folder_for(on_the_hub) if on_the_hub else Path(name).expanduser()
    if not (on_the_hub or os.path.isdir(path)):
        return read_detector(name, path, path.parent)
    if not network_in(path):
        from oddframe.learning.detectors import from_the_hub, from_weights

        path = from_the_hub(on_the_hub, progress) if on_the_hub else from_weights(path)
    try:
        return read_detector(on_the_hub or name, network_in(path) or path, path)
    except ModelError as error:
        if on_the_hub:
            raise ModelError(f"{error} If its copy is damaged, delete {path}.") from error
        raise
