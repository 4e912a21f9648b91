"""A live camera that starts with no model, on a rendered scene that drifts for weeks.

python benchmarks/drift.py [--weeks N] [--hours N] [--takes N] [--budget N]

Each week people walk a fifth faster, a hedge grows, snow sticks to more of the wall and the light
is duller. The clock runs so fast that a week has only `hours` of footage, and the sample is
smaller than a real camera's. Rates are for 24 hours of footage. Nothing is marked.
"""

import argparse
import time
from dataclasses import replace

import cv2
import numpy as np
import simulated
from processes import new_folder

from oddframe.demo.scene import Incident, render
from oddframe.events.spans import SpanFinder
from oddframe.footage.clock import DAY_S
from oddframe.footage.frame import Frame
from oddframe.footage.reader import Probe
from oddframe.live.upkeep.sample import Rhythm

SIZE, FPS, CROWD = (192, 128), 5, 2
WEEK_S = 7 * DAY_S
FASTER_EACH_WEEK = 1.2
RUNNING_S = 150  # before judging, since a live detector has got used to what stays
FIRST_MODEL_JUDGED_S = 600
PLANTED = {"runner": 4, "on the lawn": 8, "cart": 10, "bag": 25}  # with their seconds


def scene(week, seconds, seed, incidents=(), weeks_a_second=0.0):
    """Frames from that week on, which may be a fraction. Incidents are in the scene's own pace."""
    width, height = SIZE
    rng = np.random.default_rng(0)
    leaves = cv2.resize(rng.integers(0, 70, (32, 48, 1), np.uint8) + np.uint8([20, 70, 20]), SIZE)
    rows, columns = np.mgrid[:height, :width]
    hedge_from = (np.hypot(columns - (width - 30), rows - 24) - 8) / 5  # the week, for each pixel
    drifts = cv2.resize(rng.random((10, 24), np.float32), SIZE, interpolation=cv2.INTER_CUBIC)
    snow_from = np.where(rows < 0.3 * height, 1 + 10 * drifts, np.inf)
    pace = pace_in(week)
    staging = {"seed": seed, "incidents": incidents, "crowd": CROWD}
    for n, picture in enumerate(render(seconds * pace, size=SIZE, fps=FPS / pace, **staging)):
        now = week + weeks_a_second * n / FPS
        whitened = cv2.convertScaleAbs(picture, alpha=0.25, beta=190)
        cv2.copyTo(whitened, (snow_from < now).view(np.uint8), picture)
        cv2.copyTo(leaves, (hedge_from < now).view(np.uint8), picture)
        dull = cv2.convertScaleAbs(picture, alpha=1 - 0.06 * now)
        yield Frame(dull, n, n / FPS, after_break=not n)


def pace_in(week):
    return 0.7 * FASTER_EACH_WEEK**week


def starts_of_events(model, frames):
    """After the time that it takes to be running."""
    detector = model.detector()
    readings = [reading for frame in frames for reading in detector.push(frame)] + detector.flush()
    seconds, scores = np.array([(reading.seconds, reading.score) for reading in readings]).T
    starts = (seconds[first] for first, _ in SpanFinder(model.debounce).push(seconds, scores))
    return [start for start in starts if start > RUNNING_S]


def planted_found(model, week):
    found, pace = [], pace_in(week)
    for kind, seconds in PLANTED.items():
        incident = Incident(kind, (RUNNING_S + 5) * pace, seconds * pace)
        start, end = (moment / pace for moment in incident.span)
        starts = starts_of_events(model, scene(week, end + 1, 20_000 + week, [incident]))
        if any(start - 1 <= first <= end for first in starts):
            found.append(kind)
    return ", ".join(found) or "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--weeks", type=int, default=4)
    parser.add_argument("--hours", type=float, default=6, help="of footage in a week")
    parser.add_argument("--takes", type=int, default=48, help="of 30 s, in the sample")
    parser.add_argument("--budget", type=float, default=2)
    given = parser.parse_args()
    every_s = WEEK_S / given.segments
    rhythm = Rhythm(30, given.segments, every_s / 5, every_s)
    learning = {"watch_minutes": 10, "budget": given.budget}
    source = Probe(*SIZE, 1.0, FPS, None, "timestamps")
    with simulated.camera(new_folder("drift"), source, rhythm, learning=learning) as camera:
        live(camera, given.weeks, 3600 * given.hours / 7)


def live(camera, weeks, day_s):
    began, shown, first = time.time(), 0, None
    for day in range(7 * weeks):
        for frame in scene(day / 7, day_s, day, weeks_a_second=1 / 7 / day_s):
            at = began + (day + frame.seconds / day_s) * DAY_S
            if outcome := camera.show(replace(frame, index=shown, seconds=shown / FPS), at):
                verdict = "a new model" if outcome.accepted else "no new model"
                print(f"  Day {(at - began) / DAY_S:.1f}, {verdict}: {outcome.note}", flush=True)
                first = first or camera.manager.model
            shown += 1
        if day % 7 == 6:
            week = (day + 1) // 7
            count = len(camera.events(began + (week - 1) * WEEK_S, at))
            later = scene(week, RUNNING_S + FIRST_MODEL_JUDGED_S, 10_000 + week)
            unrefitted = len(starts_of_events(first, later)) * DAY_S / FIRST_MODEL_JUDGED_S
            print(
                f"Week {week}: {count} false events, or {count * DAY_S / day_s / 7:.0f} a day. At "
                f"its end the first model raises {unrefitted:.0f} a day, and the one in use finds "
                f"of the planted events: {planted_found(camera.manager.model, week)}.",
                flush=True,
            )


if __name__ == "__main__":
    main()
