"""How well the boxes of objects, ranked by their PSNR, say where the anomalies are."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from oddframe.api import Model
from oddframe.arrays import Array
from oddframe.errors import UsageError
from oddframe.metrics.pixels import level_in_regions, painted_tracks
from oddframe.metrics.roc import roc, why_no_roc
from oddframe.metrics.truth import LabelledClip, labelled_clips
from oddframe.model.preset import Preset, read_preset
from oddframe.research.datasets.scene import Scene
from oddframe.research.protocols import Row, descriptors, mean_of, random_splits
from oddframe.research.results_folder import Findings
from oddframe.research.rows import about_learning, live_with_places, streams_in
from oddframe.research.runs import Recipe, Run, Runs
from oddframe.results.scan import Scan
from oddframe.scanning.candidates import Candidates, FromFiles
from oddframe.scanning.localise import Localising, localise
from oddframe.scanning.sights import Sight

STUDY = "localisation"
TRACKS = "tracks"

_TRACKING = "offline"  # the cheapest preset that follows things
_NEVER = np.finfo(float).min  # the level of a normal frame with no box, which outranks only a miss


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


def add_localisation(findings: Findings, runs: Runs, run: Run, source: Localising) -> None:
    if not _is_located(run.scene):
        return
    question = asdict(source) | {"boxes": source.boxes and _digest(source.boxes)}
    variant = source.objects or f"boxes in {Path(source.boxes or '').name}"
    variant += f", every {source.every} frames" if source.every > 1 else ""
    told = about_learning([run]) | {"study": STUDY, "variant": variant, "notes": []}
    for row in run.remembered([STUDY, "rows", question], partial(_judged, runs, run, source)):
        findings.add(run.scene.name, f"{run.recipe.preset.name} ({STUDY}: {variant})", row | told)


def _judged(runs: Runs, run: Run, source: Localising) -> list[Row]:
    model = run.model()
    if source.objects == TRACKS:
        candidates = from_tracks(runs.of(run.scene, Recipe(read_preset(_TRACKING))).scan)
    else:
        clips = [clip.source for clip in run.scan.clips]
        candidates = Model(model).candidates(source, clips, run.progress)
    # In every frame and not only in events, since these figures lower the threshold all the way.
    located = localise(
        run.scan, candidates, source, model=model, above=-math.inf, progress=run.progress
    )
    labelled = labelled_clips(located, run.scene.truths)
    streams = streams_in([run])
    return [live_with_places(labelled), *([after_the_svm(labelled, streams)] if streams else [])]


def from_tracks(scan: Scan) -> Candidates:
    """The boxes of whatever this scan of the same clips followed."""
    tracks = {clip.name: [t for t in scan.tracks if t.clip == clip.name] for clip in scan.clips}

    def boxes(sight: Sight) -> Array:
        now = sight.clip.readings.seconds[sight.row] + 1e-3
        present = [
            t for t in tracks[sight.clip.name] if t.first_frame <= sight.frame <= t.last_frame
        ]
        latest = [t.boxes[max(t.boxes[:, 0].searchsorted(now - t.start) - 1, 0)] for t in present]
        return np.reshape(latest, (-1, 5))[:, 1:].astype(float)

    return boxes


def after_the_svm(clips: Sequence[LabelledClip], streams: Sequence[int]) -> Row:
    """Section 3.4: the SVM says which held-out frames are abnormal, and their boxes say where."""
    table = descriptors(clips, streams)
    places: dict[tuple[int, int], tuple[bool, bool]] = {}
    for number, clip in enumerate(clips):
        places |= {(number, frame): place for frame, place in _places(clip).items()}
    keys = list(zip(table.clip_of.tolist(), table.frames.tolist(), strict=True))
    known = np.array([key in places for key in keys], bool)
    abnormal, boxed = np.reshape([places.get(key, (0, 0)) for key in keys], (-1, 2)).T.astype(bool)
    row = {"protocol": "paper", "uses_labels": True, "auc": None}
    if min(table.flags.sum(), (~table.flags).sum()) < 2:
        reason = why_no_roc(table.flags) or "one class has a single frame"
        return row | {"pixel_auc": None, "undefined": {"auc": reason}}

    frame_curves, curves = [], []
    for held, decisions, _ in random_splits(table):
        levels = np.where(boxed[held], decisions, np.where(abnormal[held], -np.inf, _NEVER))
        frame_curves.append(roc(decisions, table.flags[held]))
        curves.append(roc(levels[known[held]], abnormal[held & known]))
    return row | {
        "auc": mean_of([curve and curve.auc for curve in frame_curves]),
        "pixel_auc": mean_of([curve and curve.auc for curve in curves]),
        "pixel_eer": mean_of([curve and curve.eer for curve in curves]),
        "split_pixel_aucs": [curve and curve.auc for curve in curves],
        "covered_percent": 100 * float(boxed[abnormal].mean()) if abnormal.any() else None,
        "undefined": {} if all(curves) else {"pixel_auc": "a split's masks have only one class"},
    }


def _places(clip: LabelledClip) -> dict[int, tuple[bool, bool]]:
    """By frame: whether its mask is set, and whether its boxes make it a hit or a false alarm."""
    truth, readings = clip.truth, clip.clip.readings
    if truth.masks:
        masks = truth.masks()
    elif truth.tracks:
        masks = painted_tracks(clip, truth.tracks())
    else:
        return {}
    places = {}
    for frame, row, mask in zip(truth.frames, clip.rows, masks, strict=True):
        if readings.frames[row] == frame:
            regions = readings.regions[readings.regions["row"] == row]
            level = level_in_regions(regions, np.asarray(mask, bool))
            places[frame] = bool(mask.any()), level > -np.inf
    return places


def _is_located(scene: Scene) -> bool:
    return any(part.truth.masks or part.truth.tracks for part in scene.tests)


def _digest(boxes: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(boxes.rglob("*")) if boxes.is_dir() else [boxes]:
        if file == boxes or (file.suffix in (".txt", ".csv") and file.is_file()):
            digest.update(bytes(file.relative_to(boxes)) + file.read_bytes())
    return digest.hexdigest()
