"""Whole scans against plain decoding and DVR-Scan, as ratios.

    python benchmarks/speed.py DATA [--dvr-scan PROGRAM] [--pairs 3] [--dvr-pairs 3] [--model DIR]
    python benchmarks/speed.py DATA --only 4k-hevc [--frames 1000]
    python benchmarks/speed.py DATA --only busy --detector detr

Run nothing else meanwhile. The test files and the Avenue model are made once, in .bench/.
"""

import argparse
import csv
import itertools
import os
import statistics
import sys
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from processes import ODDFRAME, WORK, Run, measure, new_folder

FPS, FRAMES, REPEATS = 25, 1000, 3


class Case(NamedTuple):
    moving: float  # the share of the frames before the picture is held
    size: tuple[int, int] = (1920, 1080)
    codec: str = "libx264"
    preset: str = "veryfast"
    bit_rate: int = 4_000_000


CASES = {
    "busy": Case(1),
    "mostly-still": Case(0.1),
    "4k-hevc": Case(0.1, (3840, 2160), "libx265", "ultrafast", 8_000_000),
}
DECODE = """
import av, sys
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_type = "AUTO"
    for frame in video.decode(video=0):
        pass
"""


def enlarged(source, case, frames):
    """With fresh noise in every frame."""
    with av.open(source) as video:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=video.streams.video[0]),
            graph.add("scale", "{}:{}".format(*case.size)),
            graph.add("format", "yuv420p"),
            graph.add("noise", "alls=4:allf=t"),
            graph.add("buffersink"),
        ).configure()
        decoded = itertools.islice(video.decode(video=0), round(case.moving * frames))
        frame = None
        for number in range(frames):
            frame = next(decoded, frame)
            frame.pts = number
            graph.push(frame)
            yield graph.pull()


def make_video(path, source, case, frames):
    """Coded once, and then repeated without coding."""
    once, partial = path.with_name("once.mp4"), path.with_name("partial.mp4")
    with av.open(once, "w") as output:
        options = {"preset": case.preset, "g": "50", "keyint_min": "50"}
        stream = output.add_stream(case.codec, FPS, options)
        (stream.width, stream.height), stream.bit_rate = case.size, case.bit_rate
        for number, frame in enumerate(enlarged(source, case, frames)):
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    with av.open(partial, "w") as output:
        for repeat in range(REPEATS):
            with av.open(once) as video:
                if not repeat:
                    stream = output.add_stream_from_template(video.streams.video[0])
                for packet in video.demux(video=0):
                    if packet.size:
                        offset = int(repeat * frames / FPS / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        output.mux(packet)
    once.unlink()
    partial.rename(path)


def compare(name, video, command, pairs):
    """Each run follows one of plain decoding, so that both meet the machine in the same mood."""
    runs = []
    for _ in range(pairs):
        new_folder("scan")
        runs.append((measure([sys.executable, "-c", DECODE, video]), measure(command)))
    ratio = statistics.median(ours.seconds / plain.seconds for plain, ours in runs)
    seconds = statistics.median(ours.seconds for _, ours in runs)
    plain_seconds = statistics.median(plain.seconds for plain, _ in runs)
    megabytes = max(ours.megabytes for _, ours in runs)
    print(
        f"{video.stem:13} {name:22} {ratio:5.2f} x decoding "
        f"({seconds:.1f} s against {plain_seconds:.1f} s), {megabytes:.0f} MB",
        flush=True,
    )
    return ratio


def events():
    with (WORK / "scan/events.csv").open(newline="", encoding="utf-8") as file:
        return [(float(row["start"]), float(row["end"])) for row in csv.DictReader(file)]


def quickly(video, scan, pairs):
    """`--quick`, against plain decoding and the events of the scan before."""
    expected = events()
    compare("oddframe --quick", video, [*scan, "--quick"], pairs)
    found = events()
    same = sum(any(abs(a - c) <= 0.5 and abs(b - d) <= 0.5 for c, d in found) for a, b in expected)
    print(f"{'':13} {len(found)} events against {len(expected)}; {same} the same within 0.5 s")


def named(scan, detector, pairs):
    """What names add to a scan."""
    runs = []
    for _ in range(pairs):
        plain = measure([*scan, "--replace"])
        runs.append((plain, measure([*scan, "--replace", "--detector", detector])))
    for figure in Run._fields:
        before, after = (statistics.median(getattr(r[n], figure) for r in runs) for n in (0, 1))
        print(f"{'':13} with names: {after:.1f} {figure} against {before:.1f}")


def cameras(model, data):
    """How many cameras of 640x360 the machine keeps up with, from scanning many clips at once."""
    clips = [data / "avenue/training_videos", data / "avenue/testing_videos"]
    run = measure(
        [*ODDFRAME, "scan", *clips, "--model", model, "--out", new_folder("scan"), "--no-media"]
    )
    analysed = len((WORK / "scan/scores.csv").read_text("utf-8").splitlines()) - 1
    print(f"{analysed / run.seconds / 10:.1f} busy 640x360 cameras at 10 frames a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--dvr-scan", type=Path)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--dvr-pairs", type=int, default=3)
    parser.add_argument("--model", type=Path, default=WORK / "models/avenue")
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--frames", type=int, default=FRAMES, help="before they are repeated")
    parser.add_argument("--sensitivity", default="1")
    parser.add_argument("--detector", help="also measure what its names add")
    os.environ["ODDFRAME_DETECTOR"] = "none"
    options = parser.parse_args()
    normal = options.data / "avenue/training_videos"
    WORK.mkdir(exist_ok=True)
    if not (options.model / "model.json").exists():
        measure([*ODDFRAME, "learn", normal, "--model", options.model])
    ratios = {}
    for name in [options.only] if options.only else CASES:
        video = WORK / f"{name}{'' if options.frames == FRAMES else options.frames}.mp4"
        if not video.exists():
            make_video(video, normal / "10.avi", CASES[name], options.frames)
        scan = [
            *ODDFRAME,
            "scan",
            video,
            "--model",
            options.model,
            "--out",
            WORK / "scan",
            "--no-media",
            "--sensitivity",
            options.sensitivity,
        ]
        ratios[name] = compare("oddframe", video, scan, options.pairs)
        if options.detector:
            named(scan, options.detector, options.pairs)
        if CASES[name].moving < 1:
            quickly(video, scan, options.pairs)
    if options.only:
        return
    cameras(options.model, options.data)
    for flags in ([], ["-df", "8", "-fs", "2"]) if options.dvr_scan else ():
        command = [options.dvr_scan, "-i", WORK / "busy.mp4", "-so", "-q", *flags]
        ratio = compare(
            " ".join(["DVR-Scan", *flags]), WORK / "busy.mp4", command, options.dvr_pairs
        )
        print(f"{'':13} oddframe is {ratio / ratios['busy']:.1f} times as fast")


if __name__ == "__main__":
    main()
