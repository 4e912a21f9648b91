"""The calls that a Python program uses, and that the command line makes too."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from oddframe import folders
from oddframe.errors import ModelError, UsageError
from oddframe.finding import appoint_judges, top_moments
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader
from oddframe.learning import learn as learning
from oddframe.learning.stretches import MOST_CLIPS, survey
from oddframe.model.folder import describe, fingerprint, read_model, write_model
from oddframe.model.preset import Preset, read_preset
from oddframe.model.trained import Trained
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning import localise as localisation
from oddframe.scanning.batch import scan_clips
from oddframe.scanning.candidates import Candidates, FromDetector, FromFiles, from_errors
from oddframe.scanning.clip import ScanSettings
from oddframe.scanning.feed import Feed
from oddframe.scanning.findings import assemble
from oddframe.scanning.localise import DETECTORS, Localising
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
        return describe(self.trained) | {"taught": self.trained.teaching is not None}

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
        localising: Localising | None = None,
        fps: float | None = None,
        progress: Progress = SILENT,
    ) -> Scan:
        """With `out`, also writes the scan folder and its report, and can resume.

        With `localising`, events' boxes are those of the objects that were predicted worst.
        """
        settings = ScanSettings(sensitivity, maps, fps)
        clips = clips_in(footage)
        candidates = localising and self.candidates(localising, clips)
        with _destination(out) as (folder, scratch):
            scan = _scan(self.trained, clips, settings, scratch, progress)
            scan.model = self._identity()
            if localising and candidates:
                scan = localisation.localise(
                    scan, candidates, localising, model=self.trained, progress=progress
                )
            if folder:
                publish(self.trained, scan, settings, folder, media, progress)
        return scan

    def teach(self, scan: Scan, labels: Location, *, progress: Progress = SILENT) -> dict[str, Any]:
        """Learn from a labels CSV for one of this model's scans, and give the figures.

        The model changes only if held-out footage shows a gain, and only in memory until `save`.
        """
        from oddframe.evaluation.truth import Truth, Truths
        from oddframe.learning.teach import teach  # which loads scikit-learn
        from oddframe.results.labels import read_labels

        if scan.model.get("untaught") != self._identity()["untaught"]:
            raise ModelError("Another model made this scan; scan the footage with this one first.")
        flags = read_labels(Path(labels)).flags(scan.clips)
        truths = Truths({name: Truth(marks) for name, marks in flags.items()}, Path(labels).name)
        lesson = teach(self.trained, scan, truths, partial(assemble, self.trained), progress)
        self.trained = replace(self.trained, teaching=lesson.teaching or self.trained.teaching)
        return lesson.to_dict()

    def localise(
        self, scan: Scan, localising: Localising, *, above: float = 0.0, progress: Progress = SILENT
    ) -> Scan:
        """A copy of this model's scan, with objects found in every frame `above` a score."""
        candidates = self.candidates(localising, [Clip(c.name, c.path) for c in scan.clips])
        return localisation.localise(
            scan, candidates, localising, model=self.trained, above=above, progress=progress
        )

    def candidates(self, localising: Localising, clips: Iterable[Clip]) -> Candidates:
        """What gives the boxes of the objects in these clips."""
        if not self.trained.predictors.preset.has_network:
            raise UsageError(
                "This model predicts no pictures, so it has no errors to find objects by; "
                "learn one with a preset that has a network."
            )
        if localising.boxes:
            return FromFiles(Path(localising.boxes), [clip.name for clip in clips])
        if localising.objects in DETECTORS:
            from oddframe.learning.objects import detector  # which loads PyTorch

            return FromDetector(detector(localising.objects), localising.every)
        return from_errors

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
            "untaught": fingerprint(replace(self.trained, teaching=None))[:16],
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
    remove_outliers: bool = False,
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
        remove_outliers=remove_outliers,
    )
    if extend and earlier and earlier.teaching:
        progress.note("Extending drops what the model was taught; scan and teach it again.")
    clips = clips_in(footage)
    if len(clips) > MOST_CLIPS:
        progress.note(f"Of the {len(clips):,} clips, {MOST_CLIPS:,} are used, evenly spread.")
    whole, probes, problems = survey(clips, fps)
    if any(found.timed_by == "assumed rate" for found in probes):
        progress.note("Frame folders are taken as 10 frames a second; --fps gives another rate.")
    trained = learning.learn(whole, probes, plan, progress)
    problems += trained.summary["problems"]
    return Model(replace(trained, summary=trained.summary | {"problems": problems}))


def find(
    footage: Footage,
    out: Location | None = None,
    *,
    top: int = 10,
    media: bool = True,
    fps: float | None = None,
    progress: Progress = SILENT,
) -> Scan:
    """The `top` strangest moments of footage that has no model, as events, worst first."""
    if top < 1:
        raise UsageError(f"The top {top} moments are none; give 1 or more.")
    clips, settings = clips_in(footage), ScanSettings(fps=fps)
    with _destination(out) as (folder, scratch):
        judges = appoint_judges(clips, fps, progress)
        scan = _scan(judges, clips, settings, scratch, progress)
        scan.events = top_moments(scan, judges, top)
        scan.model = {"preset": judges.predictors.preset.name}
        if folder:
            publish(judges, scan, settings, folder, media, progress)
    return scan


@contextmanager
def _destination(out: Location | None) -> Iterator[tuple[folders.OutputFolder | None, Path]]:
    """The scan folder, if there is to be one, and a place for unfinished work."""
    if out is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield None, Path(scratch)
    else:
        with folders.claim(Path(out), "scan") as folder:
            yield folder, folder.scratch


def _scan(
    model: Trained, clips: list[Clip], settings: ScanSettings, scratch: Path, progress: Progress
) -> Scan:
    scan = assemble(model, scan_clips(model, clips, settings, scratch, progress))
    check_read(scan)
    scan.settings = asdict(settings)
    return scan


def clips_in(footage: Footage) -> list[Clip]:
    paths = [footage] if isinstance(footage, str | os.PathLike) else footage
    return find_clips([Path(path) for path in paths])
