"""Real clips in every recording form and under every scene effect, which the models never saw.

    PYTHONPATH=tests python benchmarks/robustness.py DATA [--only clouds,rain]

Each camera's clip is calm at first and then has one real event. It is "calm" if no event starts
more than 1 s before the labelled onset, and "found" if one starts within 1 s of it.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import av
import cv2
from effects import EFFECTS
from footage import normal_paths
from processes import ODDFRAME, WORK, measure
from videos import FORMS, write_video

import oddframe

# Each camera's test clip with the longest calm beginning, and the frame on which that ends.
CLIPS = {
    "ped2": ("ucsd/UCSDped2/Test/Test002.mp4", 94),
    "lawn": ("umn/lawn/test/lawn2.mp4", 337),
    "indoor": ("umn/indoor/test/indoor5.mp4", 371),
}
AFTER_S = 3


def load_clip(path, onset, rate):
    """At the model's rate, which leaves out only frames that the scan would."""
    with av.open(path) as video:
        fps = float(video.streams.video[0].average_rate)
        frames = itertools.islice(
            video.decode(video=0), 0, onset + round(AFTER_S * fps), round(fps / rate)
        )
        return [frame.to_ndarray(format="rgb24") for frame in frames], onset / fps


def variants(only):
    """By name: how to write pictures to a file in a folder."""

    def with_effect(effect):
        return lambda folder, pictures, fps: write_video(
            Path(folder, "effect.mp4"), list(effect(pictures, fps, 0)), fps, key_every=50
        )

    everything = FORMS | {name: with_effect(effect) for name, effect in EFFECTS.items()}
    return {name: everything[name] for name in (only.split(",") if only else everything)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    cameras = []
    for scene, (clip, onset) in CLIPS.items():
        folder = WORK / "models" / scene
        if not folder.exists():
            measure([*ODDFRAME, "learn", *normal_paths(options.data, scene), "--model", folder])
        model = oddframe.load(folder)
        rate = round(model.trained.predictors.geometry.rate)
        cameras.append((model, rate, *load_clip(options.data / clip, onset, rate)))
    print(f"{'':24}" + "".join(f"{scene:36}" for scene in CLIPS))
    calm, found = [], []
    for name, write in variants(options.only).items():
        cells = []
        for model, rate, pictures, onset_s in cameras:
            with tempfile.TemporaryDirectory() as folder:
                events = model.scan(write(folder, pictures, rate)).events
            early = [event for event in events if event.start < onset_s - 1]
            calm.append(not early)
            found.append(any(abs(event.start - onset_s) <= 1 for event in events))
            verdict = "calm" if calm[-1] else f"FALSE {early[0].reason[:18]}"
            cells.append(f"{verdict}, {'found' if found[-1] else 'MISSED'}")
        print(f"{name:24}" + "".join(f"{cell:36}" for cell in cells), flush=True)
    for what, outcomes in ("Calm", calm), ("Found", found):
        print(f"{what}: {sum(outcomes)} of {len(outcomes)}, {sum(outcomes) / len(outcomes):.1%}")


if __name__ == "__main__":
    main()
