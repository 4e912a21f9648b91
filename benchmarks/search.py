"""Searching a week of eight cameras: a million made-up tracks, in a scan and in a store.

python benchmarks/search.py [--tracks 1000000] [--file-seconds 10] [--again]

The scan's times are of the whole command. `--again` uses the files that an earlier run made.
"""

import argparse
import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
from processes import ODDFRAME, WORK, measure, new_folder

from oddframe.footage.coverage import Coverage
from oddframe.live.store import Store, StoredTrack
from oddframe.predictors.kinds import KINDS
from oddframe.results.catalogue import write_clips
from oddframe.results.files import FORMAT
from oddframe.results.scan import ScannedClip
from oddframe.results.tracks import TRACK, ClipTracks, write_tracks
from oddframe.searching.query import Query
from oddframe.searching.scans import Searchable

ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2026, 11, 2, tzinfo=ZONE)
CAMERAS, WEEK_S, BOXES = 8, 7 * 86400, 12
GATE = "0.45,0.45,0.1,0.1"
QUESTIONS = {
    "everything": {},
    "one camera's gate at night": {"camera": "camera3", "area": GATE, "hours": "22:00-06:00"},
    "people at every gate": {"area": GATE, "kind": "person"},
    "everything at every gate": {"area": GATE},
    "a triangle": {"area": "0.1,0.9 0.2,0.7 0.3,0.9"},
    "stayed a minute": {"stayed": "60s"},
    "stayed a minute at a gate": {"area": GATE, "stayed": "60s"},
    "like a track": {"like": 1},
}


def made_up(count, random):
    """One camera's tracks by their start, which cross half the picture in straight lines."""
    table = np.zeros(count, TRACK)
    table["start"] = np.sort(random.uniform(0, WEEK_S, count))
    table["seconds"] = random.lognormal(2, 1, count)
    table["kind"], table["boxes"], table["photo"] = random.integers(1, len(KINDS), count), BOXES, 1
    table["appearance"] = random.integers(-20, 20, table["appearance"].shape)
    along = np.linspace(0, 1, BOXES, endpoint=False)[:, None]
    first, last = random.uniform(0, 0.85, (2, count, 1, 2))
    boxes = np.empty((count, BOXES, 5), np.float32)
    boxes[..., :1] = along * table["seconds"][:, None, None]
    boxes[..., 1:3], boxes[..., 3:] = first + along * (last - first), (0.06, 0.15)
    return table, boxes


def write(count, file_s):
    """Only what a search reads of a scan: its other files would be gigabytes."""
    folder, random, clips, tracks = new_folder("search"), np.random.default_rng(0), [], []
    (folder / "scan/readings").mkdir(parents=True)
    (folder / "scan/scan.json").write_text(f'{{"format": {FORMAT}, "clips": []}}', "utf-8")
    coverage = Coverage(seconds=file_s)
    with Store(folder / "store") as store:
        for camera in (f"camera{n}" for n in range(CAMERAS)):
            table, boxes = made_up(count // CAMERAS, random)
            columns = (table["start"] + START.timestamp()).tolist(), table["seconds"].tolist()
            rows = zip(*columns, table["kind"].tolist(), boxes, table["appearance"], strict=True)
            store.tracks.put(
                [
                    StoredTrack(f"{camera}-{n}", camera, at, at + s, KINDS[k], b, "", a.tobytes())
                    for n, (at, s, k, b, a) in enumerate(rows)
                ]
            )
            edges = table["start"].searchsorted(np.arange(0, WEEK_S + file_s, file_s)).tolist()
            table["start"] %= file_s
            boxes = boxes.reshape(-1, 5)
            for n, (first, stop) in enumerate(zip(edges, edges[1:], strict=False)):  # noqa: RUF007
                start = START + timedelta(seconds=n * file_s)
                name = f"{start.astimezone(UTC).isoformat()[:19]}/{camera}"
                clips.append(
                    ScannedClip(name, Path(), coverage, [], {}, camera, start, tracked=True)
                )
                tracks.append(ClipTracks(table[first:stop], boxes[first * BOXES : stop * BOXES]))
    write_tracks(tracks, folder / "scan/readings")
    write_clips(clips, folder / "scan/readings")


def timed(call, *arguments):
    """The median seconds on the clock and of the processor, and the result."""

    def once():
        began, used = time.perf_counter(), sum(os.times()[:4])
        result = call(*arguments)
        return time.perf_counter() - began, sum(os.times()[:4]) - used, result

    clock, processor, results = zip(*(once() for _ in range(3)), strict=True)
    return f"{median(clock):.2f} s ({median(processor):.2f} s of CPU)", results[0]


def in_scan(asked, like):
    source = Searchable(WORK / "search/scan")
    return source.tracks(source.parse(**asked), like)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--tracks", type=int, default=1_000_000)
    parser.add_argument("--file-seconds", type=int, default=10, help="the length of each file")
    parser.add_argument("--again", action="store_true")
    given = parser.parse_args()
    if not given.again:
        write(given.tracks, given.file_seconds)
    print("oddframe --version:", timed(measure, [*ODDFRAME, "--version"])[0])
    with Store(WORK / "search/store") as store:
        for name, question in QUESTIONS.items():
            asked, like = {k: v for k, v in question.items() if k != "like"}, question.get("like")
            command = [*ODDFRAME, "search", WORK / "search/scan"]
            command += [f"--{key}={value}" for key, value in question.items()]
            call_s, found = timed(in_scan, asked, like)
            query = Query.parse(ZONE, **asked)
            page_s, _ = timed(store.tracks.search, query, ZONE, 60, like and "camera0-0")
            print(f"{name}, {len(found):,} tracks")
            print(f"  command {timed(measure, command)[0]}; call {call_s}; store {page_s}")
            if len(found) < 20_000:
                print(f"  command with --json {timed(measure, [*command, '--json'])[0]}")


if __name__ == "__main__":
    main()
