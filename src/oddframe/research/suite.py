"""A method and the two baselines on a data set, under every protocol that applies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from oddframe import folders
from oddframe.errors import FootageError, UsageError
from oddframe.model.preset import read_preset
from oddframe.progress import SILENT, Progress
from oddframe.research.datasets.scene import Scene
from oddframe.research.localisation import add_localisation, check_localisation
from oddframe.research.plots.curves import plot_evaluation
from oddframe.research.plots.model import loss_curves
from oddframe.research.protocols import Row
from oddframe.research.results_folder import KIND, Findings
from oddframe.research.rows import Pool, about, judged, over_seeds
from oddframe.research.runs import Recipe, Run, Runs
from oddframe.research.studies.catalogue import Ablations
from oddframe.scanning.cluster import cluster
from oddframe.scanning.localise import Localising

BASELINES = ("amount-of-motion", "sustained-speed")

_POOLED = "ShanghaiTech"  # the one set whose published figures pool its scenes
_POOLED_NOTE = "Each camera has its own model; their test clips are judged together."


def run_benchmark(
    scenes: Sequence[Scene],
    out: Path,
    method: Recipe,
    *,
    seeds: int = 1,
    ablations: Ablations | None = None,
    localising: Sequence[Localising] = (),
    ray: str | None = None,
    keep_earlier: bool = True,
    progress: Progress = SILENT,
) -> list[Row]:
    """Write results.json and the plots to `out`, and give the rows. `ray` scans the clips."""
    if ablations:
        ablations.chosen(method.preset, scenes)
    check_localisation(method.preset, scenes, localising)
    _check_training([*scenes, *(ablations.sources if ablations else ())])
    methods = [[replace(method, seed=seed) for seed in range(seeds)], *_baselines(method)]
    findings = Findings()
    with (
        folders.claim(out, KIND, keep_earlier=keep_earlier, progress=progress) as folder,
        cluster(ray, progress, method.device == "cuda") as workers,
    ):
        # Beside the scratch folder, which is emptied when the results are written.
        runs = Runs(folder.scratch.with_name("runs"), progress, workers)
        for name, members in _groups(scenes):
            for recipes in methods:
                pools = [[runs.of(scene, recipe) for scene in members] for recipe in recipes]
                _add_rows(findings, name, recipes[0].preset.name, pools)
        for scene in scenes:
            draw = partial(_draw, runs.of(scene, method))
            findings.plots.append(([scene.name, method.preset.name], draw))
            for source in localising:
                add_localisation(findings, runs.of(scene, method), method.preset.name, source)
        if ablations:
            ablations.run(method, scenes, runs, findings)
        progress.start("Drawing", None)
        return findings.write(folder)


def _check_training(scenes: Sequence[Scene]) -> None:
    for scene in scenes:
        if not scene.training:
            raise FootageError(
                f"{scene.name} has no normal footage to learn from; add its training clips."
            )


def _baselines(method: Recipe) -> list[list[Recipe]]:
    """Nothing in them is random, so one seed serves."""
    presets = [read_preset(name) for name in BASELINES]
    if any(preset.name == method.preset.name and preset != method.preset for preset in presets):
        raise UsageError(f"{method.preset.name} is the name of a baseline; give yours another.")
    return [[Recipe(preset)] for preset in presets if preset != method.preset]


def _groups(scenes: Sequence[Scene]) -> list[tuple[str, Sequence[Scene]]]:
    groups: list[tuple[str, Sequence[Scene]]] = [(scene.name, [scene]) for scene in scenes]
    if len(scenes) > 1 and all(scene.name.startswith(f"{_POOLED} ") for scene in scenes):
        groups.append((_POOLED, scenes))
    return groups


def _add_rows(findings: Findings, scene: str, method: str, pools: Sequence[Pool]) -> None:
    """`pools` has one for each seed."""
    each_seed = [[row | about(pool) for row in judged(pool)] for pool in pools]
    for rows in zip(*each_seed, strict=True):
        row = over_seeds(rows)
        if len(pools[0]) > 1:
            row["notes"].append(_POOLED_NOTE)
        findings.add(scene, method, row)


def _draw(run: Run, folder: Path) -> None:
    plot_evaluation(run.clips, folder)
    loss_curves(run.model(), folder)
