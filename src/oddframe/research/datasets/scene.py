"""One camera of a data set: what to learn from, what to scan, and the truth."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oddframe.footage.clips import Clip
from oddframe.footage.listing import frame_files
from oddframe.metrics.truth import Truth, Truths


@dataclass(frozen=True)
class Part:
    """A clip, or a segment of one. Frames count from 0 in the source either way."""

    clip: Clip
    frames: range | None = None
    # x, y, width and height as fractions: a caption that would give the labels away.
    ignore: tuple[float, float, float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class LabelledPart(Part):
    truth: Truth
    label_files: tuple[Path, ...] = ()  # its masks or tracks


@dataclass(frozen=True)
class Scene:
    name: str
    labels: str  # which label set
    complete: bool  # the whole set as published, so that figures can be compared
    training: tuple[Part, ...]  # empty where only the test footage was downloaded
    tests: tuple[LabelledPart, ...]
    notes: tuple[str, ...] = ()  # to print beside its figures

    @property
    def truths(self) -> Truths:
        return Truths({part.clip.name: part.truth for part in self.tests}, self.labels, self.notes)

    def digest(self) -> str:
        """SHA-256 of the footage, split and labels, wherever they lie. It reads every file."""
        total = hashlib.sha256()
        seen: dict[Path, bytes] = {}  # several parts may be segments of one long file
        for part in (*self.training, *self.tests):
            paths = [part.clip.path]
            total.update(repr((part.clip.name, part.frames, part.ignore)).encode())
            if isinstance(part, LabelledPart):
                total.update(np.asarray(part.truth.flags, bool).tobytes())
                paths += part.label_files
            for path in paths:
                if path not in seen:
                    seen[path] = _digest(path)
                total.update(seen[path])
        return total.hexdigest()


def _digest(path: Path) -> bytes:
    total = hashlib.sha256()
    for name in frame_files(path) if path.is_dir() else [path]:
        with name.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.digest()
