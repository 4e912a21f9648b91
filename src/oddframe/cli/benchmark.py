"""`oddframe benchmark`"""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oddframe.cli.figures import say_rows
from oddframe.cli.options import AsJson, DeviceOption, Ray, ReplaceEarlier
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, Bars, say, say_json
from oddframe.errors import UsageError
from oddframe.extras import require

if TYPE_CHECKING:
    from oddframe.research.outside import Outside
    from oddframe.research.runs import Recipe
    from oddframe.scanning.localise import Localising

_SCORE_OPTIONS = {
    "high_is": "--high-is",
    "smoothing": "--smoothing",
    "size": "--smoothing-size",
    "rescaling": "--rescaling",
    "drop_start": "--drop-start",
    "drop_end": "--drop-end",
}


def _option(name: str, metavar: str, text: str, least: int | None = None) -> Any:
    return typer.Option(name, metavar=metavar, help=text, min=least)


def benchmark(
    kind: Annotated[
        str,
        typer.Argument(metavar="KIND", help="ucsd, avenue, shanghaitech, umn, subway or folders."),
    ],
    data: Annotated[Path, typer.Argument(metavar="DIR", help="The data set, as downloaded.")],
    out: Annotated[Path, _option("--out", "DIR", "Where to write results.json and the plots.")],
    preset: Annotated[
        list[str] | None,
        _option("--preset", "NAME|FILE", "default, stemgan, ... or a YAML file. Can be repeated."),
    ] = None,
    predictor: Annotated[
        list[str] | None,
        _option("--predictor", "FILE.py:CLASS", "Your own nn.Module. Can be repeated."),
    ] = None,
    seeds: Annotated[
        int | None, _option("--seeds", "N", "Learn N times, for the spread.", 1)
    ] = None,
    steps: Annotated[int | None, _option("--steps", "N", "Train for exactly N steps.", 1)] = None,
    ablations: Annotated[
        bool, typer.Option("--ablations", help="Run every study that applies to the preset.")
    ] = False,
    study: Annotated[
        list[str] | None, _option("--study", "NAME", "Run this study. Can be repeated.")
    ] = None,
    ablation_steps: Annotated[
        int | None, _option("--ablation-steps", "N", "For studies that train; default: 1/4.", 1)
    ] = None,
    transfer_from: Annotated[
        Path | None, _option("--transfer-from", "DIR", "The data set that transfer starts from.")
    ] = None,
    objects: Annotated[
        list[str] | None,
        _option(
            "--objects",
            "detr|FILE|mask-rcnn|tracks|errors",
            "Also judge its boxes. Can be repeated.",
        ),
    ] = None,
    boxes: Annotated[
        Path | None, _option("--boxes", "FILE|DIR", "Also judge these: a MOT file for each clip.")
    ] = None,
    every: Annotated[
        int | None, _option("--objects-every", "N", "Run the detector on every Nth frame.", 1)
    ] = None,
    scores: Annotated[
        list[Path] | None,
        _option("--scores", "FILE|DIR", "clip,frame,score or .npy files. Can be repeated."),
    ] = None,
    high_is: Annotated[
        list[str] | None, _option("--high-is", "abnormal|normal", "What high --scores mean.")
    ] = None,
    smoothing: Annotated[
        list[str] | None, _option("--smoothing", "KIND", "Of --scores: mean, median or gaussian.")
    ] = None,
    size: Annotated[
        list[float] | None,
        _option("--smoothing-size", "FRAMES", "The window, or a Gaussian's sigma."),
    ] = None,
    rescaling: Annotated[
        list[str] | None, _option("--rescaling", "none|clip", "Min-max scale each clip's --scores.")
    ] = None,
    drop_start: Annotated[
        list[int] | None, _option("--drop-start", "N", "Leave out each clip's first N --scores.")
    ] = None,
    drop_end: Annotated[
        list[int] | None, _option("--drop-end", "N", "Leave out each clip's last N --scores.")
    ] = None,
    ray: Ray = None,
    device: DeviceOption = "auto",
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Learn and scan a labelled data set, and give its figures beside two baselines."""
    require("research", "matplotlib", "scipy", "sklearn")
    from oddframe.predictors.runtime import check_device
    from oddframe.research.datasets.kinds import read_dataset, recognise
    from oddframe.research.studies.catalogue import Ablations
    from oddframe.research.suite import run_benchmark

    values = (high_is, smoothing, size, rescaling, drop_start, drop_end)
    outside = _outside(scores or [], dict(zip(_SCORE_OPTIONS, values, strict=True)))
    presets = preset or ([] if scores or predictor else ["default"])
    of_studies = {"--ablation-steps": ablation_steps, "--transfer-from": transfer_from}
    if not (presets or predictor):
        of_learning: dict[str, Any] = {"--seeds": seeds, "--steps": steps, "--study": study}
        of_learning |= {"--objects": objects, "--boxes": boxes, "--objects-every": every}
        of_learning |= {"--ablations": ablations, "--ray": ray, "--device": device != "auto"}
        _refuse(_given(of_learning | of_studies), "with --scores alone, which trains nothing")
    if not (ablations or study):
        _refuse(_given(of_studies), "without --ablations or --study")
    if predictor:
        _refuse(_given({"--ray": ray}), "with --predictor, whose code the workers lack")
    check_device(device)
    methods = [
        dataclasses.replace(method, steps=steps, device=device)
        for method in _methods(presets, predictor or [])
    ]
    localising = _localising(objects or [], boxes, every)
    scenes = read_dataset(kind, data)
    sources = read_dataset(recognise(transfer_from), transfer_from) if transfer_from else []
    chosen = Ablations(study or (), ablation_steps, sources) if ablations or study else None
    with Bars() as progress:
        rows = run_benchmark(
            scenes,
            out,
            *methods,
            scores=outside,
            seeds=seeds or 1,
            ablations=chosen,
            localising=localising,
            ray=ray,
            keep_earlier=not replace,
            progress=progress,
        )
    if as_json:
        say_json(rows)
    else:
        say_rows(rows)
        for method in outside:
            say(f"Options for {method.name}: {method.options}.")
        if methods:
            say("Only the live protocol is a claim about oddframe; others follow publications.")
        say(f"Results: {out / 'results.json'}")
    if any(row.get("problems") for row in rows):
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


def _methods(presets: list[str], predictors: list[str]) -> Iterator["Recipe"]:
    from oddframe.model.preset import read_preset
    from oddframe.research.runs import Recipe

    yield from (Recipe(read_preset(name)) for name in presets)
    for named in predictors:
        require("research")
        from oddframe.learning.plugin import load_plugin

        own, learners = load_plugin(named)
        yield Recipe(own, learners=learners)


def _outside(paths: list[Path], options: dict[str, Any]) -> list["Outside"]:
    """Each option is given once for all the scores, or once for each of them."""
    from oddframe.research.outside import Outside, ScoreOptions

    each: list[dict[str, Any]] = [{} for _ in paths]
    if not paths:
        _refuse((_SCORE_OPTIONS[name] for name in _given(options)), "without --scores")
    for name in _given(options):
        if len(options[name]) not in (1, len(paths)):
            raise UsageError(
                f"{_SCORE_OPTIONS[name]} is given {len(options[name])} times for {len(paths)} "
                "--scores; give it once for all of them, or once for each."
            )
        for own, value in zip(each, cycle(options[name])):
            own[name] = value
    stems = [path.resolve().stem for path in paths]
    return [
        Outside(stem if stems.count(stem) == 1 else str(path), path, ScoreOptions(**own))
        for stem, path, own in zip(stems, paths, each, strict=True)
    ]


def _localising(objects: list[str], boxes: Path | None, every: int | None) -> list["Localising"]:
    from oddframe.research.localisation import TRACKS
    from oddframe.scanning.localise import ERRORS, Localising

    undetected = {ERRORS, TRACKS}
    if set(objects) <= undetected:
        _refuse(_given({"--objects-every": every}), "without a detector")
    sources = [
        Localising(name, every=1 if name in undetected else every or 1)
        for name in dict.fromkeys(objects)
    ]
    return [*sources, Localising(boxes=boxes)] if boxes else sources


def _given(options: dict[str, Any]) -> list[str]:
    return [name for name, value in options.items() if value]


def _refuse(options: Iterable[str], when: str) -> None:
    """An option that is passed over in silence would seem to have shaped the figures."""
    for name in options:
        raise UsageError(f"{name} has no effect {when}; leave it out.")
