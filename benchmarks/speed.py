"""Whole processes against plain decoding and DVR-Scan, as ratios.

    python benchmarks/speed.py DATA [--only busy,mostly-still,4k-hevc,hour,learn,day] [--pairs 3]
        [--dvr-scan PROGRAM [--dvr-limit SECONDS]] [--full] [--detector detr]

`hour` scans the built hour, `learn` learns from it, and `day` scans the room's ordinary day on one
core. `--full` adds each scan with every frame decoded, and compares the events. Run nothing else
meanwhile. The videos and models are made once, in .bench/.
"""

import argparse
import csv
import itertools
import os
import statistics
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import built_hour
from footage import normal_paths
from processes import ODDFRAME, WORK, measure, new_folder
from room import DAY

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
ROWS = [*CASES, "learn", "hour", "day"]
DVR_FLAGS = [], ["-df", "8", "-fs", "2"]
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


def code(path, source, case):
    with av.open(path, "w") as output:
        options = {"preset": case.preset, "g": "50", "keyint_min": "50"}
        stream = output.add_stream(case.codec, FPS, options)
        (stream.width, stream.height), stream.bit_rate = case.size, case.bit_rate
        for number, frame in enumerate(enlarged(source, case, FRAMES)):
            frame.pts, frame.time_base = number, Fraction(1, FPS)
            frame.pict_type = av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())


def repeat(once, path, seconds, times):
    """Without coding it again."""
    with av.open(path.with_suffix(".part"), "w", "mp4") as output:
        for turn in range(times):
            with av.open(once) as video:
                if not turn:
                    stream = output.add_stream_from_template(video.streams.video[0])
                for packet in video.demux(video=0):
                    if packet.size:
                        offset = int(turn * seconds / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        output.mux(packet)
    once.unlink()
    path.with_suffix(".part").rename(path)


def video_of(name, data):
    path, once = WORK / f"{name}.mp4", WORK / f"{name}-once.mp4"
    if not path.exists() and name in CASES:
        code(once, data / "avenue/training_videos/10.avi", CASES[name])
        repeat(once, path, FRAMES / FPS, REPEATS)
    elif not path.exists():
        built_hour.build(data, once)
        repeat(once, path, built_hour.SECONDS, built_hour.REPEATS)
    return path


def model_of(name, footage):
    if not (WORK / "models" / name / "model.json").exists():
        measure([*ODDFRAME, "learn", *footage, "--model", new_folder(f"models/{name}")])
    return WORK / "models" / name


def compare(video, commands, pairs, limit_s):
    """Each round begins with plain decoding, so that all meet the machine in the same mood.

    `commands` is by name, and ours end with their output folder. Another
    program that runs past the limit is not tried again.
    """
    runs, given_up = {name: [] for name in commands}, {}
    for _ in range(pairs):
        plain = measure([sys.executable, "-c", DECODE, video])
        for name, command in commands.items():
            if name not in given_up:
                if ours := command[0] == ODDFRAME[0]:
                    new_folder(command[-1].relative_to(WORK))
                try:
                    runs[name].append((plain, measure(command, None if ours else limit_s)))
                except subprocess.TimeoutExpired:
                    given_up[name] = plain
    for name, own in runs.items():
        if name in given_up:
            result = f"over {limit_s / given_up[name].seconds:.2f} x decoding, and was stopped"
        else:
            result = _figures(own)
        print(f"{video.stem:13} {name:22} {result}", flush=True)


def _figures(pairs):
    def ratio(figure):
        return statistics.median(getattr(b, figure) / getattr(a, figure) for a, b in pairs)

    plain_s, seconds = (statistics.median(pair[n].seconds for pair in pairs) for n in (0, 1))
    return (
        f"{ratio('seconds'):5.2f} x decoding ({seconds:.1f} s against {plain_s:.1f} s), "
        f"{ratio('cpu_seconds'):.2f} x its CPU time, {max(b.megabytes for _, b in pairs):.0f} MB"
    )


def events(folder):
    with (WORK / folder / "events.csv").open(newline="", encoding="utf-8") as file:
        return [(float(row["start"]), float(row["end"])) for row in csv.DictReader(file)]


def scans(video, model, options):
    def scan(folder, *flags):
        given = video, "--model", model, "--no-media", *flags
        return [*ODDFRAME, "scan", *given, "--out", WORK / folder]

    commands = {"scan": scan("scan")}
    if options.full:
        commands["scan --full"] = scan("scan-full", "--full")
    if options.detector:
        commands["scan with names"] = scan("scan-named", "--detector", options.detector)
    for flags in DVR_FLAGS if options.dvr_scan else ():
        command = [options.dvr_scan, "-i", video, "-so", "-q", *flags]
        commands[" ".join(["DVR-Scan", *flags])] = command
    return commands


def same_events():
    expected, found = events("scan-full"), events("scan")
    same = sum(any(abs(a - c) <= 0.5 and abs(b - d) <= 0.5 for c, d in found) for a, b in expected)
    print(f"{'':13} {len(found)} events, and {len(expected)} with --full; {same} within 0.5 s")


def day(options):
    """On one core, where the system can see to that."""
    model = model_of("room", normal_paths(options.data, "room"))
    given = options.data / DAY, "--model", model, "--timezone", "Europe/Berlin", "--no-media"
    one_core = ["taskset", "-c", "0"] if sys.platform == "linux" else []
    for detector in dict.fromkeys(["none", options.detector or "none"]):
        out = "--detector", detector, "--out", new_folder("scan")
        run = measure([*one_core, *ODDFRAME, "scan", *given, *out])
        print(
            f"day, --detector {detector}: {run.cpu_seconds / 60:.1f} CPU minutes, "
            f"{run.megabytes:.0f} MB, {len(events('scan'))} events"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default=",".join(ROWS), type=lambda text: text.split(","))
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--dvr-scan", type=Path)
    parser.add_argument("--dvr-limit", type=float, default=150, metavar="SECONDS")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--detector", help="also measure what its names add")
    options = parser.parse_args()
    if unknown := set(options.only) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}; give some of {','.join(ROWS)}")
    os.environ["ODDFRAME_DETECTOR"] = "none"
    WORK.mkdir(exist_ok=True)
    for name in filter(options.only.__contains__, CASES):
        model = model_of("avenue", normal_paths(options.data, "avenue"))
        video = video_of(name, options.data)
        compare(video, scans(video, model, options), options.pairs, options.dvr_limit)
        if options.full:
            same_events()
    if {"learn", "hour"} & {*options.only}:
        video, commands = video_of("hour", options.data), {}
        if "learn" in options.only:
            commands["learn"] = [*ODDFRAME, "learn", video, "--model", WORK / "models/hour"]
        else:
            model_of("hour", [video])
        if "hour" in options.only:
            commands |= scans(video, WORK / "models/hour", options)
        compare(video, commands, options.pairs, options.dvr_limit)
        if options.full and "hour" in options.only:
            same_events()
    if "day" in options.only:
        day(options)


if __name__ == "__main__":
    main()
