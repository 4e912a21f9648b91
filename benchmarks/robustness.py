"""Real clips in every recording form and under every scene effect, which the models never saw.

    PYTHONPATH=tests python benchmarks/robustness.py DATA [--only clouds,rain] [--cameras ped2]

Each camera's clip is calm at first and then has one real event. It is "calm" if no event starts
more than 1 s before the labelled onset, and "found" if one starts within 1 s of it. For a
thermal camera or a panorama, the model is learned from normal footage of that kind.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np
from effects import EFFECTS
from footage import normal_paths
from processes import ODDFRAME, WORK, measure
from videos import FORMS, write_thermal, write_video

import oddframe
from oddframe.footage.clips import find_clips

# Each camera's test clip with the longest calm beginning, and the frame on which that ends.
CLIPS = {
    "ped2": ("ucsd/UCSDped2/Test/Test002.mp4", 94),
    "lawn": ("umn/lawn/test/lawn2.mp4", 337),
    "indoor": ("umn/indoor/test/indoor5.mp4", 371),
}
AFTER_S = 3


def load_clip(path, rate, onset=None):
    """At the model's rate, which leaves out only frames that the scan would."""
    with av.open(path) as video:
        fps = float(video.streams.video[0].average_rate)
        stop = onset and onset + round(AFTER_S * fps)
        frames = itertools.islice(video.decode(video=0), 0, stop, round(fps / rate))
        return [frame.to_ndarray(format="rgb24") for frame in frames], (onset or 0) / fps


def glitched(share):
    """Every 35th frame has its lower part wrapped sideways, and decodes without an error."""

    def write(folder, pictures, fps):
        pictures = [picture.copy() for picture in pictures]
        for picture in pictures[34::35]:
            rows = round(share * len(picture))
            picture[-rows:] = np.roll(picture[-rows:], picture.shape[1] // 5, axis=1)
        return write_video(Path(folder, "glitch.mp4"), pictures, fps)

    return write


def panorama(folder, pictures, fps):
    wide = [np.hstack([picture, picture[:, ::-1]]) for picture in pictures]
    return write_video(Path(folder, "panorama.mp4"), wide, fps)


# Kinds of camera, each with a model of its own.
KINDS = {
    "16-bit thermal": lambda folder, p, fps: write_thermal(Path(folder, "raw.mkv"), p, fps),
    "panorama": panorama,
}
GLITCHES = {"wrapped frame": glitched(1), "torn frame": glitched(1 / 3)}


def learned_as(write, normal, rate):
    with tempfile.TemporaryDirectory() as root:
        for number, clip in enumerate(find_clips(normal)):
            (folder := Path(root, f"part{number}")).mkdir()
            write(folder, load_clip(clip.path, rate)[0], rate)
        return oddframe.learn(root)


def variants(only):
    """By name: how to write pictures to a file in a folder."""

    def with_effect(effect):
        return lambda folder, pictures, fps: write_video(
            Path(folder, "effect.mp4"), list(effect(pictures, fps, 0)), fps, key_every=50
        )

    everything = FORMS | {name: with_effect(effect) for name, effect in EFFECTS.items()}
    everything |= GLITCHES | KINDS
    return {name: everything[name] for name in (only.split(",") if only else everything)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only")
    parser.add_argument("--cameras", type=lambda text: text.split(","), default=[*CLIPS])
    options = parser.parse_args()
    cv2.setNumThreads(1)
    cameras = []
    for scene in options.cameras:
        (clip, onset), normal = CLIPS[scene], normal_paths(options.data, scene)
        folder = WORK / "models" / scene
        if not folder.exists():
            measure([*ODDFRAME, "learn", *normal, "--model", folder])
        model = oddframe.load(folder)
        rate = round(model.trained.predictors.geometry.rate)
        cameras.append((model, normal, rate, *load_clip(options.data / clip, rate, onset)))
    print(f"{'':24}" + "".join(f"{scene:36}" for scene in options.cameras))
    calm, found = [], []
    for name, write in variants(options.only).items():
        cells = []
        for usual, normal, rate, pictures, onset_s in cameras:
            model = learned_as(write, normal, rate) if name in KINDS else usual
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
