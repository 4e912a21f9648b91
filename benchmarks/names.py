"""What events and tracks are named on real cameras, with contact sheets to check that by eye.

    python benchmarks/names.py DATA --models DIR [--detector detr] [--out DIR] [SCENE...]

DIR has a model for each scene, as `make accuracy` learns them. The sheets show every event at its
peak, and tracks that are evenly spread over the scan, each at its middle. Where a scene has a
marked area, a third shows the middle column of that area over time, in which everyone who crosses
it can be counted. A line at the top marks when a track that `search` finds as a person was in it.
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from footage import SCENES
from processes import WORK

import oddframe
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader

FALLS = ["le2i-coffee", "le2i-home", "le2i-home-moved", "le2i-home-stairs", "gmdcsa-bedroom"]
AREAS = {
    "avenue": (0.64, 0.25, 0.1, 0.55),
    "le2i-coffee": (0.4, 0.4, 0.2, 0.5),
    "ordinary-tree": (0, 0, 1, 1),
}
TILE, COLUMNS, TRACKS_SHOWN = 150, 10, 30


def tile(clip, seconds, box, caption):
    """`box` is in fractions."""
    width, height = clip.coverage.width, clip.coverage.height
    seconds = min(seconds, clip.coverage.seconds - 0.2)
    frames = Reader(clip.source, Geometry(width, height, 30), start_s=seconds - 0.01)
    picture = next(iter(frames)).picture
    x, y, across, down = np.multiply(box, [width, height] * 2)
    side = round(1.5 * max(across, down, 0.2 * height))
    picture = cv2.copyMakeBorder(picture, *[side] * 4, cv2.BORDER_CONSTANT)
    cv2.rectangle(picture, np.int32([x + side, y + side, across, down]), (255, 226, 40))
    part = cv2.getRectSubPix(picture, (side, side), (side + x + across / 2, side + y + down / 2))
    part = cv2.resize(part, (TILE, TILE))
    part[:14] = 0
    return cv2.putText(part, caption, (1, 11), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))


def event_tile(scan, event):
    clip = scan.clip(event.peak_clip)
    nearest = min(event.boxes, key=lambda b: (abs(b.frame - event.peak_frame), -b.score))
    size = [clip.coverage.width, clip.coverage.height] * 2
    box = np.divide([nearest.x, nearest.y, nearest.width, nearest.height], size)
    return tile(clip, event.peak_seconds, box, f"{event.number} {event.label or event.kind}")


def track_tile(scan, track):
    seconds, *box = track.boxes[len(track.boxes) // 2].tolist()
    caption = f"{track.number} {track.label or track.kind}"
    return tile(scan.clip(track.clip), track.start + seconds, box, caption)


def write_sheet(path, tiles):
    if tiles:
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
        rows = [np.hstack(tiles[n : n + COLUMNS]) for n in range(0, len(tiles), COLUMNS)]
        cv2.imwrite(str(path), np.vstack(rows)[..., ::-1])


def crossings(clip, people, area):
    """Time runs to the right, at 50 pixels a second."""
    x, y, width, height = area
    frames = list(Reader(clip.source, Geometry(640, 360, 25)))
    column = np.stack([frame.picture[:, round(640 * (x + width / 2))] for frame in frames], 1)
    strip = cv2.resize(column, (round(50 * clip.coverage.seconds), TILE))
    strip = np.uint8(255 * (strip / 255) ** 0.6)
    for number, track in enumerate(t for t in people if t.clip == clip.name):
        ends = [*track.boxes[1:, 0], track.seconds]
        for (start, left, top, across, down), end in zip(track.boxes, ends, strict=True):
            if left < x + width and x < left + across and top < y + height and y < top + down:
                first, last = (round(50 * (track.start + seconds)) for seconds in (start, end))
                strip[3 * (number % 8) :][:2, first : last + 1] = 0, 255, 0
    return np.pad(strip, [(0, 0), (0, 6), (0, 0)], constant_values=255)


def write_crossings(path, scan, people, area):
    whole = np.hstack([crossings(clip, people, area) for clip in scan.clips])
    whole = np.pad(whole, [(0, 0), (0, -whole.shape[1] % TILE), (0, 0)])
    write_sheet(path, np.split(whole, whole.shape[1] // TILE, axis=1))


def kinds(found):
    return ", ".join(
        f"{n} {k or 'unseen'}" for k, n in Counter(f.kind for f in found).most_common()
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("scenes", nargs="*", default=["ped2", *FALLS, "avenue", "ordinary-tree"])
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--detector", default="detr")
    parser.add_argument("--out", type=Path, default=WORK / "names")
    options = parser.parse_intermixed_args()
    for scene in options.scenes:
        scan = oddframe.load(options.models / scene).scan(
            options.data / SCENES[scene].test,
            options.out / scene,
            media=False,
            detector=options.detector,
        )
        tracks = list(scan.tracks)
        print(f"{scene}: events {kinds(scan.events)}; tracks {kinds(tracks)}")
        for event in scan.events:
            print(
                f"  {event.number:2} {event.clip} {event.start:5.1f} {event.label}: {event.reason}"
            )
        shown = tracks[:: max(1, -(-len(tracks) // TRACKS_SHOWN))]
        events = [event_tile(scan, event) for event in scan.events if event.boxes]
        write_sheet(options.out / f"{scene}-events.png", events)
        write_sheet(options.out / f"{scene}-tracks.png", [track_tile(scan, t) for t in shown])
        if area := AREAS.get(scene):
            people = list(oddframe.search(scan, kind="person", area=area))
            print(f"  {len(people)} tracks of people in {area}")
            write_crossings(options.out / f"{scene}-crossings.png", scan, people, area)


if __name__ == "__main__":
    main()
