"""In how many test clips a zone over the whole picture raises an event, with a model and without.

    python benchmarks/zones.py DATA MODELS [SCENE...]

MODELS has a folder for each scene, as `oddframe learn` writes it. Someone moves in every clip of
the default scenes, except in ordinary-tree.
"""

import sys
from itertools import chain
from pathlib import Path

from footage import SCENES

import oddframe
from oddframe.footage.clips import find_clips
from oddframe.model.unlearned import stand_in

DEFAULT = ["le2i-coffee", "le2i-home", "avenue", "cdnet-cyclist", "ordinary-tree"]
ZONES = {"all": {"area": (0, 0, 1, 1)}}


def starts(model, clip):
    """Of the zone's events: with the model, and as a camera that has none yet sees the clip."""
    frames = model.frames(clip, detector="none")
    first = next(frames)
    unlearned = oddframe.Model(stand_in(first, model.trained.predictors.geometry.rate))
    unlearned.trained.summary.update(model.trained.summary)
    monitors = [each.monitor(zones=ZONES, detector="none") for each in (model, unlearned)]
    for frame in chain([first], frames):
        for monitor in monitors:
            monitor.push(frame)
    for monitor in monitors:
        monitor.finish()
    return [[event.start for event in monitor.events if event.zone] for monitor in monitors]


def main(data, models, *scenes):
    print("| Scene | Clips | With an event | With one, and no model |\n|---|---|---|---|")
    for scene in scenes or DEFAULT:
        model = oddframe.load(Path(models, scene))
        clips = find_clips([Path(data, SCENES[scene].test)])
        found = [starts(model, clip.path) for clip in clips]
        learned, unlearned = (sum(map(bool, each)) for each in zip(*found, strict=True))
        print(f"| {scene} | {len(clips)} | {learned} | {unlearned} |", flush=True)
        print(found, file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
