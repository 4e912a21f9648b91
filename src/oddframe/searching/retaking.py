"""Taking a scene again from the footage, where a scan was told to keep no pictures."""

from oddframe.errors import FootageError
from oddframe.footage.frame import Geometry
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.predictors.background import median
from oddframe.predictors.imaging import to_jpeg
from oddframe.predictors.scenes import BLOCK_S
from oddframe.results.scan import Scan, ScannedClip

_RATE = 2


def retaken(scan: Scan, clip: ScannedClip, seconds: float) -> bytes:
    """The JPEG of the scene that was taken so many seconds into the clip."""
    width, height = scan.model.get("cameras", {}).get(clip.camera, scan.model)["size"]
    recording, end = scan.recording_of(clip.name), clip.offset + seconds + 1e-3
    reader = RecordingReader(
        recording, Geometry(width, height, _RATE), fps=scan.settings.get("fps")
    )
    frames = [] if clip.gone else [*reader.spans([(max(0.0, end - BLOCK_S), end)])]
    if not frames:
        raise FootageError(
            f"A scan with --no-media keeps no pictures, so --changes needs {clip.path}; "
            "put it back, or give a later --since."
        )
    return to_jpeg(median([frame.picture for frame in frames[::-_RATE]]))
