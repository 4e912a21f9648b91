"""Whole scans against plain decoding and DVR-Scan, as ratios.

    python benchmarks/speed.py DATA [--dvr-scan PROGRAM] [--pairs 3] [--dvr-pairs 3] [--model DIR]

Run nothing else meanwhile. The test files and the Avenue model are made once, in .bench/.
"""

import argparse
import itertools
import statistics
import sys
from fractions import Fraction
from pathlib import Path

import av
from processes import ODDFRAME, WORK, measure

FPS, FRAMES, REPEATS = 25, 1000, 3
DECODE = """
import av, sys
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_type = "AUTO"
    for frame in video.decode(video=0):
        pass
"""


def enlarged(source, moving):
    """1080p with fresh noise in every frame; after `moving` frames the picture is held."""
    with av.open(source) as video:
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_buffer(template=video.streams.video[0]),
            graph.add("scale", "1920:1080"),
            graph.add("format", "yuv420p"),
            graph.add("noise", "alls=4:allf=t"),
            graph.add("buffersink"),
        ).configure()
        decoded = itertools.islice(video.decode(video=0), moving)
        frame = None
        for number in range(FRAMES):
            frame = next(decoded, frame)
            frame.pts = number
            graph.push(frame)
            yield graph.pull()


def make_video(path, source, moving):
    once, partial = path.with_name("once.mp4"), path.with_name("partial.mp4")
    with av.open(once, "w") as output:
        options = {"preset": "veryfast", "g": "50", "keyint_min": "50"}
        stream = output.add_stream("libx264", FPS, options, width=1920, height=1080)
        stream.bit_rate = 4_000_000
        for number, frame in enumerate(enlarged(source, moving)):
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
                        offset = int(repeat * FRAMES / FPS / packet.time_base)
                        packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                        packet.stream = stream
                        output.mux(packet)
    once.unlink()
    partial.rename(path)


def compare(name, video, command, pairs):
    """Each run follows one of plain decoding, so that both meet the machine in the same mood."""
    runs = [
        (measure([sys.executable, "-c", DECODE, video]), measure(command)) for _ in range(pairs)
    ]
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


def cameras(model, data):
    """How many cameras of 640x360 the machine keeps up with, from scanning many clips at once."""
    clips = [data / "avenue/training_videos", data / "avenue/testing_videos"]
    run = measure(
        [*ODDFRAME, "scan", *clips, "--model", model, "--out", WORK / "scan", "--no-media"]
    )
    analysed = len((WORK / "scan/scores.csv").read_text().splitlines()) - 1
    print(f"{analysed / run.seconds / 10:.1f} busy 640x360 cameras at 10 frames a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--dvr-scan", type=Path)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--dvr-pairs", type=int, default=3)
    parser.add_argument("--model", type=Path, default=WORK / "models/avenue")
    options = parser.parse_args()
    normal = options.data / "avenue/training_videos"
    WORK.mkdir(exist_ok=True)
    if not (options.model / "model.json").exists():
        measure([*ODDFRAME, "learn", normal, "--model", options.model])
    ratios = {}
    for name, moving in ("busy", FRAMES), ("mostly-still", FRAMES // 10):
        video = WORK / f"{name}.mp4"
        if not video.exists():
            make_video(video, normal / "10.avi", moving)
        scan = [
            *ODDFRAME,
            "scan",
            video,
            "--model",
            options.model,
            "--out",
            WORK / "scan",
            "--no-media",
        ]
        ratios[name] = compare("oddframe", video, scan, options.pairs)
    cameras(options.model, options.data)
    for flags in ([], ["-df", "8", "-fs", "2"]) if options.dvr_scan else ():
        command = [options.dvr_scan, "-i", WORK / "busy.mp4", "-so", "-q", *flags]
        ratio = compare(
            " ".join(["DVR-Scan", *flags]), WORK / "busy.mp4", command, options.dvr_pairs
        )
        print(f"{'':13} oddframe is {ratio / ratios['busy']:.1f} times as fast")


if __name__ == "__main__":
    main()
