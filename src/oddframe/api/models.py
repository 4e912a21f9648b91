"""The models that users hold: loading, scanning, teaching and saving."""

import dataclasses
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack

from oddframe import folders
from oddframe.api.detectors import choose_detector, open_detector
from oddframe.api.inputs import Chosen, Footage, Location, clips_in, paths_of
from oddframe.api.loops import Feed, Monitor
from oddframe.api.zones import GivenZones, ZoneFile
from oddframe.arrays import Flags
from oddframe.detection.findings import Event
from oddframe.devices import Device
from oddframe.errors import FootageError, ModelError, UsageError
from oddframe.extras import require
from oddframe.footage.clips import Clip, find_clips
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Reader, Skimming
from oddframe.footage.recorders.cameras import by_camera, one_camera
from oddframe.footage.selection import Selection
from oddframe.learning.accept import with_marks
from oddframe.learning.marking import marked_event
from oddframe.model.cameras import model_folders
from oddframe.model.folder import describe, fingerprint, read_model, write_model
from oddframe.model.marks import MOST_MARKS, Mark, MarkedEvent, drop_marks, keep_mark, read_marks
from oddframe.model.trained import Trained
from oddframe.model.unlearned import with_tracks
from oddframe.progress import SILENT, Progress
from oddframe.results.scan import Scan
from oddframe.scanning import localise as localisation
from oddframe.scanning.archive import Request, scan_archive
from oddframe.scanning.batch import on_gpu
from oddframe.scanning.candidates import Candidates, FromDetector, FromFiles, from_errors
from oddframe.scanning.cluster import cluster
from oddframe.scanning.earlier import Earlier
from oddframe.scanning.findings import assemble
from oddframe.scanning.localise import ERRORS, Localising
from oddframe.scanning.output import destination, publish
from oddframe.scanning.settings import ScanSettings


class _Scans(ABC):
    """What one model and a folder of them have in common."""

    def scan(
        self,
        footage: Footage,
        out: Location | None = None,
        *,
        sensitivity: float = 1.0,
        zones: GivenZones | None = None,
        media: bool = True,
        maps: bool = False,
        quick: bool | None = None,
        keep_days: float | None = None,
        replace: bool = False,
        detector: Location | None = None,
        localising: Localising | None = None,
        ray: str | None = None,
        fps: float | None = None,
        progress: Progress = SILENT,
        **chosen: Unpack[Chosen],
    ) -> Scan:
        """With `out`, also writes the scan folder and its report, and does only what is new there.

        That folder keeps its other results, and the scan has them too, unless `replace` is given.
        `detector` names things: a file, a folder, a name on the hub or "none". Without it, the
        default one does, if it is installed.
        `quick` says whether to skip still spans; without it, those of large pictures are skipped.
        With `localising`, events' boxes are those of the objects that were predicted worst.
        `zones` is a YAML file, or a mapping from each zone's name to its settings.
        """
        zone_file = ZoneFile.of(zones)
        chosen["timezone"] = chosen.get("timezone") or zone_file.timezone
        chosen["clock_offset"] = chosen.get("clock_offset") or zone_file.clock_offset
        settings, selection = ScanSettings(sensitivity, maps, fps, quick), Selection.parse(**chosen)
        if ray and maps:
            raise UsageError(
                "Maps are too large to send from a cluster; leave out --maps or --ray."
            )
        roots = paths_of(footage)
        clips = find_clips(roots, selection, progress, as_one=isinstance(self, Model))
        models = self._by_camera(clips, selection)
        zoned = zone_file.by_camera(models, progress)
        models |= {camera: with_tracks(models[camera]) for camera in zoned}
        settings = dataclasses.replace(
            settings, detector=choose_detector(detector, progress), pictures=media
        )
        request = Request(roots, selection, settings, self._identity(), keep_days, zones=zoned)
        with destination(out) as (folder, scratch):
            earlier = Earlier(folder.path if folder else None, clips, replace, progress)
            boxing = self._localiser(localising, earlier.clips, progress) if localising else None
            with cluster(ray, progress, on_gpu(models)) as workers:
                scan = scan_archive(models, request, earlier, scratch, workers, progress)
            if boxing:
                scan = boxing(scan, progress=progress)
            earlier.merge_events(scan, selection)
            publish(models, scan, settings, folder, earlier, media, progress)
        return scan

    @abstractmethod
    def _by_camera(self, clips: Sequence[Clip], selection: Selection) -> dict[str, Trained]: ...

    @abstractmethod
    def _localiser(
        self, localising: Localising, clips: Sequence[Clip], progress: Progress
    ) -> partial[Scan]: ...

    @abstractmethod
    def _identity(self) -> dict[str, Any]: ...


class Model(_Scans):
    """What is normal for one camera. Get one from `learn` or `load`."""

    def __init__(self, trained: Trained, path: Path | None = None) -> None:
        self.trained = trained
        self.path = path
        self._marked: dict[str, MarkedEvent] = {}
        self._unsaved: set[str] = set()  # The ids of those that are not in `path`.
        if path:
            self._follow_marks()

    @property
    def info(self) -> dict[str, Any]:
        """Settings, calibration and a summary of the footage, as plain data."""
        return describe(self.trained) | {"taught": self.trained.teaching is not None}

    def save(self, folder: Location, *, replace: bool = False) -> Path | None:
        """To a new or empty folder, or over an earlier model.

        Gives the folder in which the earlier model is kept, unless `replace` discards it.
        """
        with folders.claim(Path(folder), "model", keep_earlier=not replace) as claimed:
            self.write(claimed)
        return claimed.kept

    def write(self, folder: folders.OutputFolder) -> None:
        with folder.replace() as stage:
            write_model(self.trained, stage)
        self._follow_marks()
        for event in self._marked.values():
            keep_mark(folder.path, event)
        self.path, self._unsaved = folder.path, set()
        self._follow_marks()

    def mark(self, scan: Scan, event: str | int, mark: Mark | None = "normal") -> None:
        """Say that a scan's event was normal, so that its like is quiet from now on, or unusual.

        None takes the mark back. If the model has a folder, the mark is saved there at once.
        """
        if mark not in ("normal", "unusual", None):
            raise UsageError(f'An event cannot be marked {mark!r}; give "normal" or "unusual".')
        name = str(event) if event in self._marked else scan.event(event).id
        if mark is None:
            self._unsaved.discard(name)
            drop_marks(e for e in (read_marks(self.path) if self.path else ()) if e.id == name)
        else:
            self._add_mark(scan, scan.event(name), mark)
            if self.path:
                keep_mark(self.path, self._marked[name])
                self._unsaved.discard(name)
        self._follow_marks()

    def take_marks(self, other: "Model") -> None:
        """From another model of the same camera."""
        self._marked |= other._marked
        self._unsaved |= other._marked.keys()
        self._lender = other  # Their files may last only as long as it does.
        self._follow_marks()

    def _add_mark(self, scan: Scan, event: Event, mark: Mark) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._scratch.name))
        self._marked[event.id] = marked_event(self.trained, scan, event, mark, folder)
        self._unsaved.add(event.id)

    def _follow_marks(self) -> None:
        saved = {event.id: event for event in (read_marks(self.path) if self.path else ())}
        had, self._marked = self._marked, saved | {n: self._marked[n] for n in self._unsaved}
        if had or self._marked:
            self.trained = with_marks(self.trained, list(self._marked.values()))

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)

    def teach(self, scan: Scan, labels: Location, *, progress: Progress = SILENT) -> dict[str, Any]:
        """Learn from a labels CSV for one of this model's scans, and give the figures.

        The scan's events are marked as the labels say, if the labels have nothing unusual or
        held-out footage shows a gain from them. The model changes only in memory until `save`.
        """
        from oddframe.metrics.truth import Truth, Truths
        from oddframe.results.labels import read_labels

        untaught, cameras = self._identity()["untaught"], scan.model.get("cameras", {})
        own = {
            clip.name
            for clip in scan.clips
            if cameras.get(clip.camera, scan.model).get("untaught") == untaught
        }
        if not own:
            raise ModelError("Another model made this scan; scan the footage with this one first.")
        flags = read_labels(Path(labels)).flags(scan.clips)
        if outdated := {clip.name for clip in scan.clips if clip.outdated} & flags.keys() & own:
            progress.note(f"Left out, as an earlier model scanned them: {len(outdated):,} files.")
        flags = {name: marks for name, marks in flags.items() if name in own - outdated}
        events = [event for event in scan.events if event.clip in flags and not event.zone]
        if events and not any(marks.any() for marks in flags.values()):
            if not (marked := self._mark_as_labelled(scan, events, flags, progress)):
                raise FootageError("None of the scan's false events could be marked as normal.")
            reason = "nothing is labelled unusual, so the scan's events are marked as normal"
            figures = dict.fromkeys(("held_out", "before", "after"))
            return {"taught": True, "reason": reason, "features": [], **figures, "marked": marked}
        require("research", "sklearn", "scipy")
        from oddframe.learning.teach import teach

        truths = Truths({name: Truth(marks) for name, marks in flags.items()}, Path(labels).name)
        lesson = teach(self.trained, scan, truths, partial(assemble, self.trained), progress)
        self.trained = replace(self.trained, teaching=lesson.teaching or self.trained.teaching)
        marked = self._mark_as_labelled(scan, events, flags, progress) if lesson.teaching else {}
        return lesson.to_dict() | {"marked": marked}

    def _mark_as_labelled(
        self, scan: Scan, events: list[Event], flags: Mapping[str, Flags], progress: Progress
    ) -> dict[str, Mark]:
        """Unlike the SVM, marks know what a thing did and where. Gives them by id."""
        marks: dict[str, Mark] = {}
        for event in events[-MOST_MARKS:]:
            parts = (part for part in scan.by_clip(event) if part.clip in flags)
            true = any(flags[p.clip][p.first_frame : p.last_frame + 1].any() for p in parts)
            marks[event.id] = "unusual" if true else "normal"
        marks = marks if "normal" in marks.values() else {}
        progress.start("Marking the events", len(marks))
        for name, mark in list(marks.items()):
            try:
                self._add_mark(scan, scan.event(name), mark)
            except (FootageError, UsageError) as error:
                progress.note(str(error))
                del marks[name]
            progress.advance(1)
        self._follow_marks()
        return marks

    def localise(
        self, scan: Scan, localising: Localising, *, above: float = 0.0, progress: Progress = SILENT
    ) -> Scan:
        """A copy of this model's scan, with objects found in every frame `above` a score."""
        candidates = self.candidates(localising, [clip.source for clip in scan.clips], progress)
        return localisation.localise(
            scan, candidates, localising, model=self.trained, above=above, progress=progress
        )

    def candidates(
        self, localising: Localising, clips: Iterable[Clip], progress: Progress = SILENT
    ) -> Candidates:
        """What gives the boxes of the objects in these clips."""
        if not self.trained.predictors.preset.has_network:
            raise UsageError(
                "This model predicts no pictures, so it has no errors to find objects by; "
                "learn one with a preset that has a network for that, such as classic."
            )
        if localising.boxes:
            return FromFiles(Path(localising.boxes), [clip.name for clip in clips])
        if localising.objects == "mask-rcnn":
            require("objects", "torch")
            from oddframe.learning.objects import MaskRcnn

            return FromDetector(MaskRcnn(self.trained.predictors.device), localising.every)
        if localising.objects and localising.objects != ERRORS:
            return FromDetector(open_detector(localising.objects, progress), localising.every)
        return from_errors

    def monitor(
        self,
        *,
        sensitivity: float = 1.0,
        zones: GivenZones | None = None,
        start: datetime | None = None,
        detector: Location | None = None,
    ) -> Monitor:
        """Events and notices for a frame loop of your own. It follows one recording.

        Zones with hours need `start`: the time of the first picture, in the camera's time zone.
        """
        own = ZoneFile.of(zones).by_camera([""]).get("", {})
        model = with_tracks(self.trained) if own else self.trained
        return Monitor(
            model, ScanSettings(sensitivity).sensitivity, own, start, choose_detector(detector)
        )

    def detector(self, *, sensitivity: float = 1.0) -> Feed:
        """Like `monitor`, but it gives each frame's score instead."""
        return Feed(self.trained, ScanSettings(sensitivity).sensitivity)

    def frames(
        self, clip: Location, *, fps: float | None = None, detector: Location | None = None
    ) -> Iterator[Frame]:
        """The frames of one file or frame folder, exactly as `scan` takes them."""
        found = clips_in(clip)
        if len(found) > 1:
            raise UsageError(f"{clip} holds {len(found)} clips; give one file or frame folder.")
        geometry, originals = self.trained.predictors.geometry, bool(choose_detector(detector))
        skimming = Skimming(self.trained.predictors.view.watched)
        return iter(Reader(found[0], geometry, fps=fps, skimming=skimming, originals=originals))

    def _by_camera(self, clips: Sequence[Clip], selection: Selection) -> dict[str, Trained]:
        one_camera(clips, "give --model a folder of models, as `learn --each-camera` writes")
        return dict.fromkeys(by_camera(clips), self.trained)

    def _localiser(
        self, localising: Localising, clips: Sequence[Clip], progress: Progress
    ) -> partial[Scan]:
        candidates = self.candidates(localising, clips, progress)
        return partial(
            localisation.localise, candidates=candidates, settings=localising, model=self.trained
        )

    def _identity(self) -> dict[str, Any]:
        untaught = fingerprint(replace(self.trained, teaching=None, marks=None))
        geometry = self.trained.predictors.geometry
        plain = not (self.trained.teaching or self.trained.marks)
        return {
            "path": self.path and str(self.path.absolute()),
            "preset": self.trained.predictors.preset.name,
            "size": [geometry.width, geometry.height],
            "fingerprint": (untaught if plain else fingerprint(self.trained))[:16],
            "untaught": untaught[:16],
        }


class Cameras(_Scans):
    """A model for each camera, by the name that its footage has. They scan into one report."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self.models = dict(models)

    def _by_camera(self, clips: Sequence[Clip], selection: Selection) -> dict[str, Trained]:
        filmed = by_camera(clips)
        if not filmed.keys() & self.models:
            raise UsageError(
                f"The models are of {', '.join(self.models)}, and the footage is of "
                f"{', '.join(filter(None, filmed)) or 'no named camera'}; name one model's folder."
            )
        return {
            camera: model.trained
            for camera, model in self.models.items()
            if camera in filmed or not selection.camera
        }

    def _localiser(
        self, localising: Localising, clips: Sequence[Clip], progress: Progress
    ) -> partial[Scan]:
        raise UsageError("Objects are found for one camera at a time; name that model's folder.")

    def _identity(self) -> dict[str, Any]:
        return {"cameras": {camera: model._identity() for camera, model in self.models.items()}}


def load(folder: Location, *, device: Device = "auto") -> Model:
    if inside := model_folders(Path(folder)):
        raise ModelError(
            f"{folder} holds a model for each camera; name one, such as {min(inside.values())}."
        )
    return Model(read_model(Path(folder)).on(device), Path(folder))


def load_cameras(folder: Location, *, device: Device = "auto") -> Cameras:
    """A folder with a model in it for each camera, named after the camera."""
    if not (inside := model_folders(Path(folder))):
        raise ModelError(
            f"{folder} holds no cameras' models; make them with `learn --each-camera`."
        )
    return Cameras({camera: load(path, device=device) for camera, path in inside.items()})
