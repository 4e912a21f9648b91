"""Telling whether a clip's stored readings are what scanning it now would give."""

import hashlib
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib.metadata import version

from oddframe.errors import FootageError
from oddframe.folders import is_litter
from oddframe.footage.clips import Clip
from oddframe.footage.s3 import S3Path
from oddframe.model.folder import fingerprint
from oddframe.model.trained import Trained
from oddframe.scanning.settings import ScanSettings

BROKE_OFF = "-broke-off"  # ends the cache key of a clip that is to be tried again

_SAMPLED_BYTES = 2**16  # at each end of a file
_SAMPLED_FRAMES = 32  # of a folder


class CacheKeys:
    """A cache key is a digest of the model and the settings, and then one of the file."""

    def __init__(self, models: Mapping[str, Trained], settings: ScanSettings) -> None:
        context = f"{version('oddframe')} {settings}"
        context += settings.detector.digest if settings.detector else ""
        self._by_camera = {
            camera: _digest(f"{context} {fingerprint(model)}") for camera, model in models.items()
        }

    @property
    def cameras(self) -> Collection[str]:
        return self._by_camera.keys()

    def of(self, clip: Clip) -> str:
        return self._by_camera[clip.camera] + _of_file(clip)

    def is_outdated(self, camera: str, cache_key: str) -> bool:
        """Whether another model, or other settings, made it."""
        return not cache_key.startswith(self._by_camera[camera])


def is_unchanged(clip: Clip, cache_key: str) -> bool:
    """Whether it is the very file that was read for this cache key, by whichever model."""
    return cache_key.endswith(_of_file(clip))


def state(clip: Clip) -> str:
    """Changes when the file, or any frame in the folder, does."""
    states = [str(clip.path.absolute())]
    with suppress(OSError):  # Reading will say what is wrong.
        for path in sorted(clip.path.iterdir()) if clip.path.is_dir() else [clip.path]:
            found = path.stat()
            states.append(f"{path.name} {found.st_size} {found.st_mtime_ns}")
    return " ".join(states)


def content_of(clip: Clip) -> str:
    """The same for a file that is moved, copied or touched. Empty if it cannot be read."""
    digest = hashlib.sha256()
    try:
        files = sorted(clip.path.iterdir()) if clip.path.is_dir() else [clip.path]
        files = [path for path in files if path == clip.path or not is_litter(path.name)]
        digest.update(f"{len(files)}".encode())
        for path in files[:: max(1, len(files) // _SAMPLED_FRAMES)]:
            if not path.is_file():
                continue
            size = path.stat().st_size
            digest.update(f" {size} ".encode())
            with path.open("rb") as file:
                for start in 0, max(0, size - _SAMPLED_BYTES):
                    file.seek(start)
                    digest.update(file.read(_SAMPLED_BYTES))
    except (OSError, FootageError):
        return ""
    return digest.hexdigest()[:20]


def content_to_keep(clip: Clip) -> str:
    """None from S3, where it would draw much of a cluster's footage through one machine."""
    return "" if isinstance(clip.path, S3Path) else content_of(clip)


def _of_file(clip: Clip) -> str:
    return _digest(f"{clip.start} {state(clip)}")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
