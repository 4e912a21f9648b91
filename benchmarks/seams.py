"""Real footage cut into a recorder's short files, against the same footage in one file.

    python benchmarks/seams.py DATA --model ROOM_MODEL [--minutes 60] [--pairs 3]

The room's 10:00 file of 19 November is coded again with a key frame every second, and then cut
without coding, so that both forms hold the same pictures. Run nothing else meanwhile.
"""

import argparse
import csv
import itertools
import statistics
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from pathlib import Path

import av
from processes import ODDFRAME, WORK, measure, new_folder

SOURCE = "room/recordings/room/2020-11-19/10-00-00.mp4"
START = datetime(2020, 11, 19, 9, tzinfo=UTC)
FPS = 5


def frigate_path(root, seconds):
    start = START + timedelta(seconds=seconds)
    path = root / f"{start:%Y-%m-%d/%H}/room/{start:%M.%S}.mp4"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def recode(source, path, seconds):
    options = {"crf": "23", "g": str(FPS), "keyint_min": str(FPS), "sc_threshold": "0"}
    with av.open(source) as video, av.open(path, "w") as output:
        size = {"width": video.streams.video[0].width, "height": video.streams.video[0].height}
        stream = output.add_stream("libx264", FPS, options, **size)
        for number, frame in enumerate(itertools.islice(video.decode(video=0), seconds * FPS)):
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def cut(source, root, each_s):
    with av.open(source) as video:
        packets = enumerate(packet for packet in video.demux(video=0) if packet.size)
        for number, own in itertools.groupby(packets, lambda pair: pair[0] // (each_s * FPS)):
            with av.open(frigate_path(root, number * each_s), "w") as output:
                stream = output.add_stream_from_template(video.streams.video[0])
                for _, packet in own:
                    offset = int(number * each_s / packet.time_base)
                    packet.pts, packet.dts = packet.pts - offset, packet.dts - offset
                    packet.stream = stream
                    output.mux(packet)


def scan(tree, model, sensitivity):
    options = ["--timezone", "Europe/Berlin", "--no-media", "--sensitivity", sensitivity]
    run = measure(
        [*ODDFRAME, "scan", tree, "--model", model, "--out", new_folder("scan"), *options]
    )
    with (WORK / "scan/events.csv").open(newline="", encoding="utf-8") as file:
        return run, [
            (row["start_time"], row["peak"], row["reason"]) for row in csv.DictReader(file)
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--sensitivity", default="3", help="so that there are events to compare")
    options = parser.parse_args()
    root = WORK / f"seams-{options.minutes}"
    if not (root / "made").exists():
        whole = frigate_path(root / "whole", 0)
        recode(options.data / SOURCE, whole, 60 * options.minutes)
        for each_s in 10, 1:
            cut(whole, root / f"{each_s}s", each_s)
        (root / "made").touch()
    for each_s, pairs in (10, options.pairs), (1, 1):
        runs = [
            [
                scan(root / tree, options.model, options.sensitivity)
                for tree in ("whole", f"{each_s}s")
            ]
            for _ in range(pairs)
        ]
        ratio = statistics.median(ours.seconds / one.seconds for (one, _), (ours, _) in runs)
        (one, expected), (ours, events) = runs[-1]
        print(
            f"{each_s:2} s files: {ratio:.2f} x the time of one file ({ours.seconds:.1f} s against "
            f"{one.seconds:.1f} s); {len(events)} events against {len(expected)}, "
            f"{len(set(events) & set(expected))} with the same start_time, peak and reason",
            flush=True,
        )


if __name__ == "__main__":
    main()
