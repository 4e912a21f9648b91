"""How well `search --changes` times a bag that is put down and taken, in real footage.

python benchmarks/changes.py DATA [--only CAMERA]

In `avss-suitcase` a man really puts a suitcase down; that footage is then played backwards, so
that he takes it. In the other cameras' footage that suitcase is pasted behind whoever moves, at
three places at once. At the third it was always there, in the normal footage too.
"""

import argparse
from itertools import chain, cycle, islice
from pathlib import Path

import cv2
import numpy as np
from footage import SCENES, normal_paths
from processes import WORK, new_folder

import oddframe
from oddframe.api import clips_in
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, probe
from oddframe.model.preset import Preset
from oddframe.report.video import write_video

FPS, WIDTH, SECONDS = 5, 320, 180
PRESET = Preset(name="tracks", predictors=[{"kind": "motion"}, {"kind": "tracks"}])
SUITCASE = 0.095, 0.465, 0.105, 0.215  # where it stands in avss-suitcase
PUT_DOWN_S = 17.6  # into that camera's normal footage; model-labelled
SPANS = [(10, 170), (23.4, 97.8), (None, 141.2)]
BAG = 0.04, 0.09  # its width and height, when it is pasted
# Each is where people or cars pass.
PLACES = {
    "avenue": [(0.18, 0.57), (0.5, 0.58), (0.7, 0.6)],
    "le2i-coffee": [(0.5, 0.84), (0.36, 0.62), (0.75, 0.74)],
    "cdnet-cyclist": [(0.2, 0.42), (0.5, 0.45), (0.8, 0.42)],
    "lawn": [(0.15, 0.25), (0.5, 0.3), (0.86, 0.3)],
    "ordinary-tree": [(0.2, 0.88), (0.65, 0.86), (0.4, 0.5)],
}


def pictures_of(paths):
    pictures = []
    for clip in clips_in(paths):
        source = probe(clip)
        size = WIDTH, 8 * round(WIDTH * source.height / source.width / 8)
        pictures += [frame.picture for frame in Reader(clip, Geometry(*size, FPS))]
    return pictures


def to_and_fro(pictures, seconds):
    return list(islice(cycle(chain(pictures, pictures[::-1])), round(seconds * FPS)))


def part(picture, box):
    rows, columns = picture.shape[:2]
    x, y, width, height = np.round(np.multiply(box, (columns, rows) * 2)).astype(int)
    return picture[y : y + height, x : x + width]


def pasted(picture, empty, suitcase, places):
    picture = picture.copy()
    for place in places:
        here, behind = (part(one, (*place, *BAG)) for one in (picture, empty))
        passing = cv2.blur(cv2.absdiff(here, behind).max(axis=2), (3, 3)) > 25
        here[~passing] = cv2.resize(suitcase, here.shape[1::-1], interpolation=3)[~passing]
    return picture


def staged(data, camera, suitcase):
    """Normal footage, the footage to search, and each bag's box and span."""
    normal = pictures_of(normal_paths(data, camera))
    if camera == "avss-suitcase":
        later = pictures_of([data / SCENES[camera].test])
        half = [*normal[round((PUT_DOWN_S - 10) * FPS) :], *later]
        half += to_and_fro(later[: -10 * FPS : -1], SECONDS / 2 - len(half) / FPS)
        return normal[: 15 * FPS], half + half[::-1], [(SUITCASE, (10, SECONDS - 10))]
    empty = np.median(normal[:: len(normal) // 40], axis=0).astype(np.uint8)
    bags = list(zip(PLACES[camera], SPANS, strict=True))
    shown = [
        pasted(picture, empty, suitcase, [at for at, (a, b) in bags if (a or 0) <= n / FPS < b])
        for n, picture in enumerate(to_and_fro(normal, SECONDS))
    ]
    normal = [pasted(one, empty, suitcase, PLACES[camera][2:]) for one in normal[: 30 * FPS]]
    return normal, shown, [((*place, *BAG), span) for place, span in bags]


def scanned(camera, normal, shown):
    folder = new_folder(f"changes/{camera}")
    folder.mkdir(parents=True)
    for name, pictures in ("normal", normal), ("day", shown):
        write_video(folder / f"{name}.mp4", pictures, FPS)
    model = oddframe.learn(folder / "normal.mp4", preset=PRESET)
    model.scan(folder / "day.mp4", folder / "scan", media=False)
    return folder / "scan"


def judged(scan, box, span):
    """For each true change, how far off the further end of the nearest one is. Then the rest."""
    x, y, width, height = box
    found = oddframe.changes(scan, area=(x - 0.02, y - 0.02, width + 0.04, height + 0.04))
    rows = []
    for what, true_s in zip(("appeared", "disappeared"), span, strict=True):
        if true_s is not None:
            near = [one for one in found if one.start - 10 < true_s < one.end + 10]
            best = min(near, key=lambda one: abs(one.start + one.end - 2 * true_s), default=None)
            found = [one for one in found if one is not best]
            off_s = max(abs(best.start - true_s), abs(best.end - true_s)) if best else np.inf
            rows.append((off_s, bool(best and best.what == what)))
            said = f"{best.what} {best.start:.1f} to {best.end:.1f}" if best else "missed"
            print(f"  {what} at {true_s:g}: {said}")
    for one in found:
        print(f"  other: {one.what} {one.start:.1f} to {one.end:.1f}")
    return rows, len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=["avss-suitcase", *PLACES])
    given = parser.parse_args()
    suitcase = part(pictures_of([given.data / SCENES["avss-suitcase"].test])[-1], SUITCASE)
    rows, others = [], 0
    for camera in [given.only] if given.only else ["avss-suitcase", *PLACES]:
        print(camera)
        normal, shown, bags = staged(given.data, camera, suitcase)
        scan = scanned(camera, normal, shown)
        for box, span in bags:
            own, more = judged(scan, box, span)
            rows, others = rows + own, others + more
    off_s, named = np.transpose(rows)
    print(
        f"Of {len(rows)} changes, {np.isfinite(off_s).sum()} were found, {(off_s <= 2).sum()} with "
        f"both ends within 2 s, and {named.sum():.0f} rightly as appeared or disappeared. "
        f"{others} other changes were listed. The scans are in {WORK / 'changes'}."
    )


if __name__ == "__main__":
    main()
