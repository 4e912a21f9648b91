"""The default preset on the six scenes, through the commands and the files that they write.

    python benchmarks/accuracy.py DATA [--scenes ped2,room] [--keep-models] [--seed N]

Models stay in .bench/models, where the other benchmarks find them.
"""

import argparse
from pathlib import Path

import numpy as np
from footage import HEADLINE, SCENES, normal_paths, truths
from processes import ODDFRAME, WORK, measure, new_folder

import oddframe
from oddframe.detection.calibration import blend
from oddframe.metrics.evaluate import evaluate
from oddframe.metrics.roc import auc
from oddframe.results.folder import read_scan

NEAR_A_SWITCH_S = 3


def frame_auc(scan, labels, score_of, keep=None):
    scores, flags = [], []
    for clip in scan.clips:
        readings, frames = clip.readings, clip.coverage.frames
        kept = readings.held(keep(readings), frames) if keep else slice(None)
        scores.append(readings.held(score_of(readings), frames)[kept])
        flags.append(labels.clips[clip.name].flags[kept])
    return auc(np.concatenate(scores), np.concatenate(flags))


def without(names):
    return lambda readings: blend(
        np.column_stack([column for name, column in readings.channels.items() if name not in names])
    )


def far_from_switches(readings):
    switches = np.append(readings.seconds[readings.values["view.switch"] > 0], np.inf)
    following = switches[np.searchsorted(switches, readings.seconds - NEAR_A_SWITCH_S)]
    return following > readings.seconds + NEAR_A_SWITCH_S


def report(scene, data, model, scan):
    labels = truths(data, scene, scan)
    figures = evaluate(scan, labels).to_dict()
    print(f"  {HEADLINE.format(**figures)}")
    if figures["located_clips"]:
        print(
            "  boxes on objects {boxes_on_objects_percent:.1f}%, RBDC {rbdc:.1f}, TBDC {tbdc:.1f}, "
            "pixel AUC {pixel_auc:.1f} ({located_clips} clips)".format(**figures)
        )
    if any(notice.kind == "lighting" for notice in scan.notices):
        calm = frame_auc(scan, labels, lambda readings: readings.scores, far_from_switches)
        print(f"  AUC {calm:.2f} away from light switches")
    groups = {
        p.kind: [c.name for c in p.channels] for p in model.trained.predictors.preset.predictors
    }
    groups |= {name: [name] for name in model.trained.calibration.names}
    left_out = (
        f"{name} {frame_auc(scan, labels, without(names)):.1f}" for name, names in groups.items()
    )
    print(f"  without: {', '.join(left_out)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", default=",".join(SCENES))
    parser.add_argument("--keep-models", action="store_true")
    parser.add_argument("--seed", default=0)
    options = parser.parse_args()
    for scene in options.scenes.split(","):
        model, out = WORK / "models" / scene, new_folder(f"scans/{scene}")
        print(scene)
        if not (options.keep_models and model.exists()):
            normal = normal_paths(options.data, scene)
            run = measure([*ODDFRAME, "learn", *normal, "--model", model, "--seed", options.seed])
            print(f"  learned in {run.seconds:.0f} s and {run.megabytes:.0f} MB")
        clips = options.data / SCENES[scene][1]
        measure([*ODDFRAME, "scan", clips, "--model", model, "--out", out, "--no-media"])
        report(scene, options.data, oddframe.load(model), read_scan(out))


if __name__ == "__main__":
    main()
