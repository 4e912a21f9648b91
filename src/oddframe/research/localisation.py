"""How well the boxes of objects, ranked by their PSNR, say where the anomalies are."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from oddframe.api import Model
from oddframe.errors import UsageError
from oddframe.metrics.truth import labelled_clips
from oddframe.model.preset import Preset
from oddframe.research.datasets.scene import Scene
from oddframe.research.protocols import Row
from oddframe.research.results_folder import Findings
from oddframe.research.rows import about_learning, live_with_places
from oddframe.research.runs import Run
from oddframe.scanning.candidates import FromFiles
from oddframe.scanning.localise import Localising

STUDY = "localisation"


def check_localisation(
    preset: Preset, scenes: Sequence[Scene], sources: Sequence[Localising]
) -> None:
    """Call it before the long job."""
    if sources and not preset.has_network:
        raise UsageError(
            f"{preset.name} predicts no pictures, so it has no errors to rank objects by; "
            "use a preset that has a network."
        )
    if sources and not any(map(_is_located, scenes)):
        raise UsageError(
            "These labels have no masks or tracks to judge boxes by; use UCSD or Avenue, say."
        )
    names = [part.clip.name for scene in scenes for part in scene.tests]
    for boxes in (source.boxes for source in sources if source.boxes):
        if len(set(names)) < len(names):
            raise UsageError(
                f"Clips of several scenes share a name, so {boxes} cannot tell them apart; "
                "name the folder of one scene."
            )
        FromFiles(boxes, names)


def add_localisation(findings: Findings, run: Run, method: str, source: Localising) -> None:
    if not _is_located(run.scene):
        return
    question = asdict(source) | {"boxes": source.boxes and _digest(source.boxes)}
    row = run.remembered([STUDY, question], partial(_judged, run, source))
    variant = source.objects or f"boxes in {Path(source.boxes or '').name}"
    variant += f", every {source.every} frames" if source.every > 1 else ""
    told = {"study": STUDY, "variant": variant, "notes": []}
    findings.add(
        run.scene.name, f"{method} ({STUDY}: {variant})", row | about_learning([run]) | told
    )


def _judged(run: Run, source: Localising) -> Row:
    # In every frame and not only in events, since these figures lower the threshold all the way.
    located = Model(run.model()).localise(run.scan, source, above=0, progress=run.progress)
    return live_with_places(labelled_clips(located, run.scene.truths))


def _is_located(scene: Scene) -> bool:
    return any(part.truth.masks or part.truth.tracks for part in scene.tests)


def _digest(boxes: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(boxes.rglob("*")) if boxes.is_dir() else [boxes]:
        if file == boxes or (file.suffix in (".txt", ".csv") and file.is_file()):
            digest.update(bytes(file.relative_to(boxes)) + file.read_bytes())
    return digest.hexdigest()
