"""The calls that a Python program uses, and that the command line makes too."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from oddframe import folders
from oddframe.errors import UsageError
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.learning import learn as learning
from oddframe.learning.stretches import survey
from oddframe.model.folder import describe, fingerprint, read_model, write_model
from oddframe.model.preset import Preset, read_preset
from oddframe.model.trained import Trained
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning.batch import scan_clips
from oddframe.scanning.clip import ScanSettings
from oddframe.scanning.explain import explain
from oddframe.scanning.feed import Feed
from oddframe.scanning.findings import assemble
from oddframe.scanning.output import check_read, publish

Location = str | os.PathLike[str]
Footage = Location | Iterable[Location]


class Model:
    """What is normal for one camera. Get one from `learn` or `load`."""

    def __init__(self, trained: Trained, path: Path | None = None) -> None:
        self.trained = trained
        self.path = path

    @property
    def info(self) -> dict[str, Any]:
        """Settings, calibration and a summary of the footage, as plain data."""
        return describe(self.trained)

    def save(self, folder: Location) -> None:
        """To a new or empty folder, or over an earlier model."""
        with folders.claim(Path(folder), "model") as claimed:
            self.write(claimed)

    def write(self, folder: folders.OutputFolder) -> None:
        with folder.replace() as stage:
            write_model(self.trained, stage)
        self.path = folder.path

    def scan(
        self,
        footage: Footage,
        out: Location | None = None,
        *,
        sensitivity: float = 1.0,
        media: bool = True,
        maps: bool = False,
        fps: float | None = None,
        progress: Progress = SILENT,
    ) -> Scan:
        """With `out`, also writes the scan folder and its report, and can resume."""
        settings = ScanSettings(sensitivity, maps, fps)
        clips = clips_in(footage)
        with ExitStack() as stack:
            if out is None:
                temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
                folder, scratch = None, Path(stack.enter_context(temporary))
            else:
                folder = stack.enter_context(folders.claim(Path(out), "scan"))
                scratch = folder.scratch
            scanned = scan_clips(self.trained, clips, settings, scratch, progress)
            scan = assemble(self.trained, scanned)
            check_read(scan)
            scan.settings = asdict(settings)
            scan.model = self._identity()
            if folder:
                pictures = partial(explain, self.trained, scan, settings)
                publish(scan, folder, pictures, media=media, fps=fps, progress=progress)
        return scan

    def detector(self, *, sensitivity: float = 1.0) -> Feed:
        """For a frame loop of your own. It follows one recording."""
        detector = self.trained.detector(sensitivity=ScanSettings(sensitivity).sensitivity)
        return Feed(
            detector, self.trained.predictors.geometry, self.trained.summary["source"]["fps"]
        )

    def frames(self, clip: Location, *, fps: float | None = None) -> Iterator[Frame]:
        """The frames of one file or frame folder, exactly as `scan` takes them."""
        found = clips_in(clip)
        if len(found) > 1:
            raise UsageError(f"{clip} holds {len(found)} clips; give one file or frame folder.")
        return iter(Reader(found[0], self.trained.predictors.geometry, fps=fps))

    def _identity(self) -> dict[str, Any]:
        return {
            "path": self.path and str(self.path),
            "preset": self.trained.predictors.preset.name,
            "fingerprint": fingerprint(self.trained)[:16],
        }


def load(folder: Location) -> Model:
    return Model(read_model(Path(folder)), Path(folder))


def learn(
    footage: Footage,
    *,
    preset: Location | Preset | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    ignore: Iterable[tuple[float, float, float, float] | Location] = (),
    start_from: Model | None = None,
    extend: bool = False,
    sample_minutes: float | None = None,
    fps: float | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Learn a camera from normal footage.

    `start_from` lends its networks, and its preset unless one is given. With `extend` it is a
    model of the same camera, and the footage is added to what it knows.
    """
    if minutes is not None and steps is not None:
        raise UsageError("Give either minutes or steps, not both.")
    for name, value in {"minutes": minutes, "steps": steps, "sample": sample_minutes}.items():
        if value is not None and not 0 < value < float("inf"):
            raise UsageError(f"The {name} cannot be {value:g}; give a number above 0.")
    if not 0 <= seed < 2**32:
        raise UsageError(f"The seed cannot be {seed}; give a number from 0 to {2**32 - 1}.")
    if extend and (start_from is None or preset is not None):
        raise UsageError("Extending needs an earlier model, and keeps that model's preset.")
    earlier = start_from.trained if start_from else None
    if preset is None:
        preset = earlier.predictors.preset if earlier else "default"
    plan = learning.Plan(
        preset if isinstance(preset, Preset) else read_preset(os.fspath(preset)),
        seed,
        minutes,
        steps,
        sample_minutes,
        [Path(area) if isinstance(area, str | os.PathLike) else area for area in ignore],
        fps,
        earlier,
        extend,
    )
    whole, probes, problems = survey(clips_in(footage), fps)
    if any(found.timed_by == "assumed rate" for found in probes):
        progress.note("Frame folders are taken as 10 frames a second; --fps gives another rate.")
    trained = learning.learn(whole, probes, plan, progress)
    problems += trained.summary["problems"]
    return Model(replace(trained, summary=trained.summary | {"problems": problems}))


def clips_in(footage: Footage) -> list[Clip]:
    paths = [footage] if isinstance(footage, str | os.PathLike) else footage
    return find_clips([Path(path) for path in paths])
