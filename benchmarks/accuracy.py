"""A preset on every real camera and on hard variants of ten of them, from cached evidence.

    python benchmarks/accuracy.py DATA [--preset FILE] [--scenes ped2,le2i-home:small] [--seed N]
        [--leave-out] [--check] [--jobs N]

`--leave-out` adds the figures without each predictor and channel. `--check` also runs the `scan`
command, and fails unless it writes the same scores. The default preset's models are copied to
.bench/models, where the other benchmarks find them.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import mean

import evidence
import numpy as np
from footage import CONFIRMING, SCENES, TEN
from joblib import Parallel, delayed
from processes import ODDFRAME, WORK, measure, new_folder
from variants import VARIANTS, variant

import oddframe
from oddframe.metrics.evaluate import evaluate
from oddframe.model.preset import read_preset
from oddframe.research.datasets.matching import truths_for
from oddframe.results.folder import read_scan

HARD = [f"{name}:{kind}" for kind in VARIANTS for name in [*TEN, "ordinary-tree"]]
COLUMNS = f"{'':28}{'AUC':>6}{'worst':>7}{'found':>11}{'false':>7}{'normal in events':>18}"


def groups():
    """By title, the scenes that are summed up together."""
    found = {"The ten cameras": TEN, "All sixteen": [n for n in SCENES if n != "ordinary-tree"]}
    return found | {f"The ten, {kind}": [f"{n}:{kind}" for n in TEN] for kind in VARIANTS}


def judge(options, names):
    """By scene, and then by what is left out, the figures. Scenes of one camera share a model."""
    preset, results = read_preset(options.preset), {}
    left_out = {"": ()}
    if options.leave_out:
        left_out |= {p.kind: [c.name for c in p.channels] for p in preset.predictors}
        left_out |= {channel.name: [channel.name] for channel in preset.channels}
    for name in names:
        camera, _, kind = name.partition(":")
        scene = variant(options.data, camera, kind, WORK / "variants") if kind else SCENES[name]
        folder = evidence.learned([options.data / p for p in scene.normal], preset, options.seed)
        if options.preset == "default" and not kind:
            shutil.copytree(folder, new_folder(f"models/{name}"))
        trained, test = oddframe.load(folder).trained, options.data / scene.test
        clips, results[name] = evidence.observed(folder, test), {}
        for title, channels in left_out.items():
            scan = evidence.scan(trained, clips, channels)
            truths = truths_for(scan, options.data / scene.labels)
            if title:  # Judging boxes would take most of the time.
                flags = {
                    clip: replace(t, masks=None, tracks=None) for clip, t in truths.clips.items()
                }
                truths = replace(truths, clips=flags)
            results[name][title] = evaluate(scan, truths).to_dict()
            if options.check and not title:
                check(name, scan, folder, test)
    return results


def check(name, replayed, model, test):
    out = new_folder(f"scans/{name.replace(':', '-')}")
    measure([*ODDFRAME, "scan", test, "--model", model, "--out", out, "--no-media"])
    written = read_scan(out)
    for ours, theirs in zip(replayed.clips, written.clips, strict=True):
        np.testing.assert_allclose(ours.readings.scores, theirs.readings.scores, 0, 0.002, name)


def row(title, scenes):
    aucs = [figures["auc"] for figures in scenes if figures["auc"] is not None]
    found, labelled, false = (
        sum(figures[key] for figures in scenes)
        for key in ("found_events", "labelled_events", "false_events")
    )
    share = mean(figures["normal_in_events_percent"] for figures in scenes)
    average = f"{mean(aucs):.1f}" if aucs else ""
    worst = f"{min(aucs):.1f}" if len(aucs) > 1 else ""
    return f"{title:28}{average:>6}{worst:>7}{f'{found} of {labelled}':>11}{false:7}{share:17.1f}%"


def report(results):
    complete = {t: names for t, names in groups().items() if results.keys() >= set(names)}
    print(COLUMNS)
    for title, names in complete.items():
        print(row(title, [results[name][""] for name in names]))
        for part, confirming in ("  chosen on", False), ("  confirmed on", True):
            own = [n for n in names if (n.partition(":")[0] in CONFIRMING) == confirming]
            print(row(part, [results[name][""] for name in own]))
    print()
    for name, variations in results.items():
        figures, boxes = variations[""], ""
        if figures["located_clips"]:
            boxes = "  boxes on objects {boxes_on_objects_percent}, RBDC {rbdc}, TBDC {tbdc}"
        rounded = {k: round(v, 1) for k, v in figures.items() if isinstance(v, float)}
        print(row(name, [figures]) + boxes.format_map(figures | rounded))
    others = {name: [name] for name in results if name not in TEN and ":" not in name}
    for title, names in (complete | others).items():
        if left_out := list(results[names[0]])[1:]:
            print(f"\n{title}, without")
        for part in left_out:
            print(row(f"  {part}", [results[name][part] for name in names]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--scenes", default=",".join([*SCENES, *HARD]))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--leave-out", action="store_true")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; one for each core")
    options = parser.parse_args()
    names, by_model, results = options.scenes.split(","), {}, {}
    for name in reversed(names):  # The room takes longest, so it goes early.
        by_model.setdefault(name if "small" in name else name.partition(":")[0], []).append(name)
    for part in Parallel(options.jobs)(delayed(judge)(options, own) for own in by_model.values()):
        results |= part
    report({name: results[name] for name in names})


if __name__ == "__main__":
    main()
