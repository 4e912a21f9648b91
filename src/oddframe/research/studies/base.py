"""What every study works with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from oddframe.model.preset import Preset
from oddframe.predictors.base import PredictorSettings, Settings
from oddframe.research.datasets.scene import Scene
from oddframe.research.protocols import Row
from oddframe.research.results_folder import Findings
from oddframe.research.runs import Recipe, Run, Runs, trainings

P = TypeVar("P", bound=PredictorSettings)
S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Bench:
    """One study of one scene. Studies use the first seed."""

    study: str
    scene: Scene
    method: Recipe
    runs: Runs
    findings: Findings
    asked_steps: int | None
    sources: Sequence[Scene]  # to transfer from

    @property
    def plain(self) -> Run:
        return self.runs.of(self.scene, self.method)

    @property
    def full_steps(self) -> int:
        planned = [training.steps or 0 for training in trainings(self.method.preset)]
        return self.method.steps or max(planned) or self.plain.index["summary"]["steps"]

    @property
    def steps(self) -> int:
        return self.asked_steps or max(1, self.full_steps // 4)

    @property
    def steps_note(self) -> str:
        return f"This study trains for {self.steps:,} steps; the plain run, {self.full_steps:,}."

    def shortened(self, predictor: PredictorSettings, steps: int | None = None) -> Recipe:
        """A recipe for this one predictor, so that nothing else is learned or scanned again."""
        preset = changed(self.method.preset, predictors=(predictor,))
        return replace(self.method, preset=preset, steps=steps or self.steps)

    def add(self, variant: str, row: Row, *notes: str) -> None:
        method = f"{self.method.preset.name} ({self.study}: {variant})"
        told = {"study": self.study, "variant": variant, "notes": list(notes)}
        self.findings.add(self.scene.name, method, row | told)

    def plot(self, draw: Callable[[Path], None]) -> None:
        """`draw` gets the path of the study's picture."""
        name = f"{self.study}.png"
        self.findings.plots.append(([self.scene.name], lambda folder: draw(folder / name)))


def part_of(preset: Preset, kind: type[P]) -> P:
    return next(part for part in preset.predictors if isinstance(part, kind))


def changed(settings: S, **changes: Any) -> S:
    return settings.model_copy(update=changes)


def loss_curve(run: Run, loss: str) -> list[tuple[float, float]]:
    """(step, mean since the point before), for a run of one predictor."""
    return [(entry["step"], entry[loss]) for entry in run.index["training"][0]["losses"]]
