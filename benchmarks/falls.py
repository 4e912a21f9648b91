"""Real falls whose last frame is held under noise, and which are then played backwards.

    python benchmarks/falls.py DATA [--scenes le2i-coffee,le2i-home:small] [--hold 600] [--live]

A fall is right if one event has the reason of a fall and lasts through the hold, and if the person
no longer counts as down once the backwards part is over. `--live` also gives the frames one by
one, as a live camera does.
"""

import argparse
import csv
from itertools import chain, cycle, islice
from pathlib import Path

import evidence
import numpy as np
from footage import CONFIRMING, SCENES
from processes import WORK, new_folder
from variants import variant

import oddframe
from oddframe.api import clips_in
from oddframe.events.following import DOWN
from oddframe.footage.reader import Reader
from oddframe.model.preset import read_preset
from oddframe.report.video import write_video

FALLS = "le2i-coffee,le2i-home-stairs,gmdcsa-bedroom,le2i-home,le2i-home-moved"
NOISE, AFTERWARDS_S = 2.0, 5


def held(picture, count):
    noise = np.random.default_rng(0).normal(0, NOISE, (23, *picture.shape))
    return islice(cycle(np.clip(picture + noise, 0, 255).astype(np.uint8)), round(count))


def judge(model, clip, hold_s, live):
    """Whether it is right, and the events."""
    geometry = model.trained.predictors.geometry
    fall, rate = [frame.picture for frame in Reader(clip, geometry)], geometry.rate
    up = chain(reversed(fall), held(fall[0], AFTERWARDS_S * rate))
    video = new_folder("falls") / f"{clip.name}.mp4"
    video.parent.mkdir(parents=True)
    write_video(video, chain(fall, held(fall[-1], hold_s * rate), up), rate)
    scan = model.scan(video, detector="none")
    events = scan.events
    if live:
        monitor = model.monitor(detector="none")
        for frame in Reader(clips_in(video)[0], geometry):
            monitor.push(frame)
        monitor.finish()
        spans = [[(e.first_frame, e.reason) for e in found] for found in (events, monitor.events)]
        assert spans[0] == spans[1], spans
    down, fall_s = [event for event in events if event.reason == DOWN.reason], len(fall) / rate
    if [event.start < fall_s + 6 and event.end > fall_s + hold_s for event in down] != [True]:
        return False, events
    # The event itself may go on, as someone who then stands frozen is strange too.
    last_s = (
        max(last for first, last, _ in scan.clips[0].raised if first < (fall_s + hold_s) * rate)
        / rate
    )
    return last_s < 2 * fall_s + hold_s + 3, events


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", default=FALLS)
    parser.add_argument("--hold", type=float, default=600)
    parser.add_argument("--live", action="store_true")
    options = parser.parse_args()
    for name in options.scenes.split(","):
        camera, _, kind = name.partition(":")
        scene = variant(options.data, camera, kind, WORK / "variants") if kind else SCENES[name]
        paths = [options.data / path for path in scene.normal]
        model, right = oddframe.load(evidence.learned(paths, read_preset("default"), 0)), []
        with (options.data / scene.labels).open(encoding="utf-8") as file:
            falls = {row["clip"] for row in csv.DictReader(file)}
        for clip in clips_in(options.data / scene.test):
            if clip.name in falls:
                good, events = judge(model, clip, options.hold, options.live)
                right.append(good)
                found = "; ".join(f"{e.start:.0f}-{e.end:.0f} s {e.reason}" for e in events)
                print(f"  {clip.name:12}{'right' if good else 'WRONG':6}{found}", flush=True)
        part = "confirming" if camera in CONFIRMING else "choosing"
        print(f"{name} ({part}): {sum(right)} of {len(right)}", flush=True)


if __name__ == "__main__":
    main()
