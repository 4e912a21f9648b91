"""Methods and the two baselines on a data set, under every protocol that applies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from oddframe import folders
from oddframe.errors import FootageError, UsageError
from oddframe.metrics.evaluate import listed
from oddframe.model.preset import read_preset
from oddframe.progress import SILENT, Progress
from oddframe.research.datasets.scene import Scene
from oddframe.research.localisation import add_localisation, check_localisation
from oddframe.research.outside import Outside
from oddframe.research.plots.curves import plot_evaluation
from oddframe.research.plots.model import loss_curves
from oddframe.research.protocols import Row
from oddframe.research.results_folder import KIND, Findings
from oddframe.research.rows import about, judged, over_scenes, over_seeds
from oddframe.research.runs import Recipe, Run, Runs
from oddframe.research.studies.catalogue import Ablations
from oddframe.scanning.cluster import cluster
from oddframe.scanning.localise import Localising

BASELINES = ("amount-of-motion", "sustained-speed")

_MEAN = "All scenes"
_POOLED = "ShanghaiTech"  # the one set whose published figures pool its scenes
_POOLED_NOTE = "Each camera has its own model; their test clips are judged together."


def run_benchmark(
    scenes: Sequence[Scene],
    out: Path,
    *methods: Recipe,
    scores: Sequence[Outside] = (),
    seeds: int = 1,
    ablations: Ablations | None = None,
    localising: Sequence[Localising] = (),
    ray: str | None = None,
    keep_earlier: bool = True,
    progress: Progress = SILENT,
) -> list[Row]:
    """Write results.json and the plots to `out`, and give the rows. `ray` scans the clips."""
    for method in methods:
        if ablations:
            ablations.chosen(method.preset, scenes)
        check_localisation(method.preset, scenes, localising)
        _check_training([*scenes, *(ablations.sources if ablations else ())])
    baselines = _baselines(methods)
    _check_names([*(r.preset.name for r in [*methods, *baselines]), *(s.name for s in scores)])
    # Nothing in the baselines is random, so one seed serves.
    learned = [[replace(method, seed=seed) for seed in range(seeds)] for method in methods]
    learned += [[baseline] for baseline in baselines]
    findings, on_gpu = Findings(), any(method.device == "cuda" for method in methods)
    with (
        folders.claim(out, KIND, keep_earlier=keep_earlier, progress=progress) as folder,
        cluster(ray, progress, on_gpu) as workers,
    ):
        # Beside the scratch folder, which is emptied when the results are written.
        runs = Runs(folder.scratch.with_name("runs"), progress, workers)
        # First, so that a fault in one of these files is found before the long job.
        given = {outside.name: outside.row(scenes, runs.digest) for outside in scores}
        if methods and len(scenes) > 1:
            for scene in scenes:
                _add_learned(findings, runs, scene.name, [scene], learned)
            _add_means(findings)
        for name, row in given.items():
            findings.add(_pooled_name(scenes), name, row)
        if scores or len(scenes) == 1 or _pooled_name(scenes) == _POOLED:
            try:
                _check_training(scenes)
                _add_learned(findings, runs, _pooled_name(scenes), scenes, learned)
            except FootageError as error:
                if methods:
                    raise
                # Scores need only the labels, so they are judged even without normal footage.
                findings.rows[-1]["notes"].append(f"The baselines are left out: {error}")
        for method in methods:
            for scene in scenes:
                run = runs.of(scene, method)
                findings.plots.append(([scene.name, method.preset.name], partial(_draw, run)))
                for source in localising:
                    add_localisation(findings, runs, run, source)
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


def _baselines(methods: Sequence[Recipe]) -> list[Recipe]:
    presets = [read_preset(name) for name in BASELINES]
    return [Recipe(preset) for preset in presets if all(preset != own.preset for own in methods)]


def _check_names(names: Sequence[str]) -> None:
    for name in (name for name in names if names.count(name) > 1):
        whose = "a baseline" if name in BASELINES else "two methods"
        raise UsageError(f"{name} is the name of {whose}; give yours another.")


def _pooled_name(scenes: Sequence[Scene]) -> str:
    if len(scenes) > 1 and all(scene.name.startswith(f"{_POOLED} ") for scene in scenes):
        return _POOLED
    return listed([scene.name for scene in scenes])


def _add_learned(
    findings: Findings,
    runs: Runs,
    name: str,
    scenes: Sequence[Scene],
    methods: Sequence[Sequence[Recipe]],
) -> None:
    """The scenes' clips are judged together. Each method has a recipe for each seed."""
    for recipes in methods:
        pools = [[runs.of(scene, recipe) for scene in scenes] for recipe in recipes]
        each_seed = [[row | about(pool) for row in judged(pool)] for pool in pools]
        for rows in zip(*each_seed, strict=True):
            row = over_seeds(rows)
            if len(scenes) > 1:
                row["notes"].append(_POOLED_NOTE)
            findings.add(name, recipes[0].preset.name, row)


def _add_means(findings: Findings) -> None:
    alike: dict[tuple[str, str], list[Row]] = {}
    for row in findings.rows:
        alike.setdefault((row["method"], row["protocol"]), []).append(row)
    for (method, _), rows in alike.items():
        if mean := over_scenes(rows):
            findings.add(_MEAN, method, mean)


def _draw(run: Run, folder: Path) -> None:
    plot_evaluation(run.clips, folder)
    loss_curves(run.model(), folder)
