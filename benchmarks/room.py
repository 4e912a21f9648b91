"""The room's ordinary day with the model that accuracy.py learned from the two days before it.

    python benchmarks/room.py DATA [--only day,motion-only,renamed,find]

The day is scanned as it is, as a recorder that keeps only motion would leave it, and with its
10:00 file renamed to 03:00. `find` is run on the staged hour and on each UMN test clip.
"""

import argparse
import csv
import itertools
import shutil
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import av
import cv2
from processes import ODDFRAME, WORK, measure, new_folder

from oddframe.results.folder import read_scan

DAY = "room/recordings/room/2020-11-19"
MIDNIGHT = datetime(2020, 11, 18, 23, tzinfo=UTC)
FPS, FILE_S = 5, 10
# A recorder's motion detector: this share of the pixels changes by this many grey levels.
MOTION_SHARE, MOTION_LEVELS = 0.003, 20


def scan(name, footage, model):
    out, options = new_folder(f"scans/room-{name}"), ["--timezone", "Europe/Berlin", "--no-media"]
    run = measure([*ODDFRAME, "scan", footage, "--model", model, "--out", out, *options])
    found = read_scan(out)
    hours = sum(clip.coverage.seconds for clip in found.clips) / 3600
    print(
        f"{name}: {len(found.events)} events, {sum(e.seconds for e in found.events) / 60:.1f} min "
        f"together, in {hours:.1f} h; scanned in {run.seconds:.0f} s"
    )
    for event in found.events:
        print(
            f"  {event.start_time:%H:%M:%S} {event.seconds:4.0f} s {event.peak:.2f} {event.reason}"
        )


def has_motion(frames):
    greys = [frame.to_ndarray(format="gray") for frame in frames]
    changes = (cv2.absdiff(a, b) > MOTION_LEVELS for a, b in itertools.pairwise(greys))
    return any(changed.mean() > MOTION_SHARE for changed in changes)


def write(frames, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as output:
        size = {"width": frames[0].width, "height": frames[0].height, "pix_fmt": "yuvj420p"}
        stream = output.add_stream("libx264", FPS, {"crf": "18", "preset": "veryfast"}, **size)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def motion_only(data):
    """In Frigate's layout. What a file runs over its hour is left out."""
    root = WORK / "motion-only"
    for hour, source in enumerate([] if root.exists() else sorted((data / DAY).iterdir())):
        with av.open(source) as video:
            frames = video.decode(video=0)
            for seconds in range(0, 3600, FILE_S):
                part = list(itertools.islice(frames, FILE_S * FPS))
                if has_motion(part):
                    start = MIDNIGHT + timedelta(hours=hour, seconds=seconds)
                    write(part, root / f"{start:%Y-%m-%d/%H}/room/{start:%M.%S}.mp4")
    return root


def renamed(data):
    path = new_folder("renamed") / "room/2020-11-19/03-00-00.mp4"
    path.parent.mkdir(parents=True)
    return shutil.copy(data / DAY / "10-00-00.mp4", path)


def find(clip, labels):
    """For each moment, worst first, whether it overlaps a labelled span."""
    out = new_folder("scans/find")
    measure([*ODDFRAME, "find", clip, "--out", out, "--no-media"])
    with labels.open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["clip"] == clip.stem]
    spans = [(int(row["first_frame"]), int(row["last_frame"])) for row in rows]
    return [
        any(event.first_frame <= last and first <= event.last_frame for first, last in spans)
        for event in read_scan(out).events
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, default=WORK / "models/room")
    parser.add_argument("--only", default="day,motion-only,renamed,find")
    options = parser.parse_args()
    data, only = options.data, options.only.split(",")
    forms = {"day": lambda data: data / DAY, "motion-only": motion_only, "renamed": renamed}
    for name, footage in forms.items():
        if name in only:
            scan(name, footage(data), options.model)
    if "find" in only:
        for clip in sorted(data.glob("umn/*/test/*.mp4")):
            first, *_ = find(clip, clip.parents[1] / "labels.csv")
            print(f"find: the scattering is {'first' if first else 'NOT first'} in {clip.stem}")
        inside = find(data / "room/staged/staged.mp4", data / "room/staged/labels.csv")
        print(f"find: {sum(inside)} of the staged hour's {len(inside)} moments are labelled")


if __name__ == "__main__":
    main()
