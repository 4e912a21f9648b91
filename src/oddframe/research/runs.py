"""Learning and scanning a scene, each at most once however many tables need it."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from oddframe.devices import Device
from oddframe.footage.reader import Probe, probe
from oddframe.learning.base import MakeLearner
from oddframe.learning.learn import Plan, learn
from oddframe.learning.segments import Segment, survey
from oddframe.metrics.truth import LabelledClip, labelled_clips
from oddframe.model.folder import read_model, write_model
from oddframe.model.preset import Preset
from oddframe.model.trained import Trained
from oddframe.predictors.adversarial import Training
from oddframe.progress import Progress
from oddframe.research.datasets.scene import Part, Scene
from oddframe.research.results_folder import versions
from oddframe.results.folder import read_scan, write_scan
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning.batch import run_jobs
from oddframe.scanning.findings import assemble
from oddframe.scanning.jobs import ScanJob, Share
from oddframe.scanning.output import check_read
from oddframe.scanning.pieces import Scanner
from oddframe.scanning.settings import ScanSettings
from oddframe.scanning.spool import Spool, together
from oddframe.workers import Threads, Workers


def trainings(preset: Preset) -> list[Training]:
    """How each of the preset's networks is trained."""
    return [found for part in preset.predictors if (found := getattr(part, "training", None))]


@dataclass(frozen=True)
class Recipe:
    preset: Preset
    seed: int = 0
    steps: int | None = None  # None: the preset's own
    learners: Mapping[str, MakeLearner] = field(default_factory=dict)  # for further kinds
    device: Device = "auto"

    def identity(self) -> dict[str, Any]:
        """Equal for recipes that give the same model."""
        own = {training.steps for training in trainings(self.preset)}
        same = not own or (own == {self.steps} and not self.preset.minutes)
        settings = self.preset.model_dump(mode="json", serialize_as_any=True, exclude={"name"})
        steps = None if same else self.steps
        return {"settings": settings, "seed": self.seed, "steps": steps, "device": self.device}


class Runs:
    """A folder for each run, named after everything that decides its outcome."""

    def __init__(self, folder: Path, progress: Progress, workers: Workers | None = None) -> None:
        self._folder, self.progress = folder, progress
        # One clip at a time, so that frames a second is the figure for one camera.
        self._workers = workers or Threads(1)
        self._digests: dict[int, tuple[Scene, str]] = {}
        self._runs: dict[str, Run] = {}

    def digest(self, scene: Scene) -> str:
        if id(scene) not in self._digests:
            self._digests[id(scene)] = scene, scene.digest()
        return self._digests[id(scene)][1]

    def of(self, scene: Scene, recipe: Recipe, source: "Run | None" = None) -> "Run":
        """`source` lends its networks. Nothing is learned or scanned until it is asked for."""
        digest = self.digest(scene)
        key = _key([versions(), digest, recipe.identity(), source and source.folder.name])
        if key not in self._runs or self._runs[key].scene is not scene:
            self._runs[key] = Run(
                self._folder / key, scene, digest, recipe, source, self.progress, self._workers
            )
        return self._runs[key]


@dataclass
class Run:
    folder: Path
    scene: Scene
    digest: str
    recipe: Recipe
    source: "Run | None"
    progress: Progress
    workers: Workers

    def model(self) -> Trained:
        """Read afresh each time, since a benchmark's models need not fit in memory together."""
        return read_model(self._learned(), type(self.recipe.preset)).on(self.recipe.device)

    @cached_property
    def index(self) -> dict[str, Any]:
        """The model's model.json."""
        return json.loads((self._learned() / "model.json").read_bytes())

    @cached_property
    def clips(self) -> list[LabelledClip]:
        return labelled_clips(self.scan, self.scene.truths)

    @cached_property
    def scan(self) -> Scan:
        folder, unfinished = self.folder / "scan", self.folder / "scan-clips"
        if not folder.exists():
            model = self.model()
            clips, seconds = self._scanned(model, Spool(unfinished))
            scan = assemble(model, clips)
            check_read(scan)
            scan.model = {"preset": self.recipe.preset.name}
            scan.settings = asdict(ScanSettings()) | {"seconds": seconds}
            with _whole_or_absent(folder) as stage:
                write_scan(scan, stage)
            shutil.rmtree(unfinished, ignore_errors=True)
        return read_scan(folder)

    def remembered(self, question: object, answer: Callable[[], Any]) -> Any:
        """For figures that take long to work out. Both are plain data."""
        path = self.folder / f"{_key(question)}.json"
        with suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        answered = answer()
        self.folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(answered), encoding="utf-8")
        return answered

    def _learned(self) -> Path:
        folder = self.folder / "model"
        if not folder.exists():
            recipe = self.recipe
            plan = Plan(
                recipe.preset,
                recipe.seed,
                steps=recipe.steps,
                ignored=list({part.ignore: None for part in self.scene.training if part.ignore}),
                earlier=self.source.model() if self.source else None,
                learners=recipe.learners,
                device=recipe.device,
                checkpoints=self.folder / "checkpoints",
            )
            self.progress.note(f"{self.scene.name}: {recipe.preset.name}, seed {recipe.seed}")
            whole, probes, problems = normal_footage(self.scene)
            trained = learn(whole, probes, plan, self.progress)
            trained.summary["problems"] += problems
            with _whole_or_absent(folder) as stage:
                write_model(trained, stage)
            shutil.rmtree(self.folder / "checkpoints", ignore_errors=True)
        return folder

    def _scanned(self, model: Trained, spool: Spool) -> tuple[list[ScannedClip], float]:
        """Each clip by itself, and the time that they took between them."""
        parts, jobs = self.scene.tests, []
        for number, part in enumerate(parts):
            start_s, end_s = _span(part, probe(part.clip))
            share = Share(str(number), start_s, end_s) if part.frames else Share(str(number))
            for rest in spool.missing(share):
                begin_s = max(share.start, rest.start - model.predictors.lead_in_s)
                jobs.append(replace(ScanJob.alone(part.clip, rest, end_s), start_s=begin_s))
        scanner = Scanner({part.clip.camera: model for part in parts}, ScanSettings())
        run_jobs(scanner, jobs, spool, self.workers, self.progress)
        pieces = [spool.kept(str(number)) for number in range(len(parts))]
        clips = [
            ScannedClip(part.clip.name, part.clip.path, *together(own))
            for part, own in zip(parts, pieces, strict=True)
        ]
        return clips, sum(piece.took_s for own in pieces for piece in own)


def normal_footage(scene: Scene) -> tuple[list[Segment], list[Probe], list[str]]:
    """As `survey` gives it, but only the segments that the scene may learn from."""
    whole, probes, problems = survey([part.clip for part in scene.training], None)
    parts = {part.clip: part for part in scene.training}
    for number, (segment, found) in enumerate(zip(whole, probes, strict=True)):
        if (part := parts[segment.clips[0]]).frames:
            start, end = _span(part, found)
            whole[number] = replace(segment, start=start, end=end)
    return whole, probes, problems


def _span(part: Part, found: Probe) -> tuple[float, float]:
    """In seconds. The sets that name frames have steady rates; the edges fall between frames."""
    if not part.frames:
        return 0.0, found.duration_s or 0.0
    return max(part.frames.start - 0.5, 0) / found.fps, (part.frames.stop - 0.5) / found.fps


def _key(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def _whole_or_absent(folder: Path) -> Iterator[Path]:
    stage = folder.with_suffix(".partial")
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir(parents=True)
    yield stage
    stage.rename(folder)
