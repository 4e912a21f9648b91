"""How time and memory grow from 12 minutes of the room to two hours, each in one file.

python benchmarks/growth.py DATA
"""

import argparse
from pathlib import Path

import av
from processes import ODDFRAME, WORK, measure, new_folder

SHORT_S = 720


def repeated(source, path, times):
    """The same segment over and over, so that only the length differs."""
    with av.open(path, "w") as output:
        for repeat in range(times):
            with av.open(source) as video:
                if not repeat:
                    stream = output.add_stream_from_template(video.streams.video[0])
                end = None
                for packet in video.demux(video=0):
                    if packet.is_keyframe and packet.pts * packet.time_base >= SHORT_S:
                        end = packet.pts
                        break
                video.seek(0)
                for packet in video.demux(video=0):
                    if packet.pts == end:
                        break
                    packet.pts, packet.dts = packet.pts + repeat * end, packet.dts + repeat * end
                    packet.stream = stream
                    output.mux(packet)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    source = parser.parse_args().data / "room/recordings/room/2020-11-19/10-00-00.mp4"
    WORK.mkdir(exist_ok=True)
    runs = {"learn": [], "scan": []}
    for times in 1, 10:
        video, model = WORK / f"room-{times}.mp4", WORK / f"models/room-{times}"
        repeated(source, video, times)
        runs["learn"].append(measure([*ODDFRAME, "learn", video, "--model", model]))
        scan = [
            "scan",
            video,
            "--model",
            WORK / "models/room-1",
            "--out",
            new_folder("scan"),
            "--no-media",
        ]
        runs["scan"].append(measure([*ODDFRAME, *scan]))
    for command, (short, long) in runs.items():
        print(
            f"{command}: {long.seconds / short.seconds:.1f} x the time ({short.seconds:.0f} s, "
            f"{long.seconds:.0f} s), {long.megabytes / short.megabytes:.2f} x the memory "
            f"({short.megabytes:.0f} MB, {long.megabytes:.0f} MB)"
        )


if __name__ == "__main__":
    main()
