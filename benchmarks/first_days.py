"""The room's three days, shown to a live camera that starts with no model. Nothing is marked.

python benchmarks/first_days.py DATA [--hours 72]

The model that it has after that many hours then scans the staged hour.
"""

import argparse
import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import simulated
from footage import HEADLINE, truths
from processes import new_folder

import oddframe
from oddframe.api.inputs import clips_in
from oddframe.footage.clock import DAY_S
from oddframe.footage.frame import hour_of
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.footage.recorders.recordings import join
from oddframe.footage.selection import Selection
from oddframe.live.upkeep.sample import Rhythm
from oddframe.metrics.evaluate import evaluate

ZONE = "Europe/Berlin"


def frames(recordings, geometry, began):
    """As one stream, each with its Unix time."""
    index = 0
    for recording in recordings:
        start = recording.clock(0).timestamp()
        for frame in RecordingReader(recording, geometry, threads=1):
            at, index = start + frame.seconds, index + 1
            hour = hour_of(datetime.fromtimestamp(at, ZoneInfo(ZONE)))
            yield replace(frame, index=index, seconds=at - began, hour=hour), at


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--hours", type=float, default=72)
    options = parser.parse_args()
    data, until_s = options.data, 3600 * options.hours
    room = data / "room"
    recordings = join(clips_in(room / "recordings", Selection.parse(timezone=ZONE)), None)
    began, source = recordings[0].clock(0).timestamp(), recordings[0].recorded(None)[0]
    with simulated.camera(new_folder("first-days"), source, Rhythm(), timezone=ZONE) as camera:
        for frame, at in frames(recordings, camera.geometry, began):
            if frame.seconds > until_s:
                break
            if outcome := camera.show(frame, at):
                verdict = "a new model" if outcome.accepted else "no new model"
                so_far = f"{frame.seconds / 3600:.1f} h and {len(camera.events(began, at))} events"
                print(f"After {so_far}, {verdict}: {outcome.note}", flush=True)
        for day in range(math.ceil(until_s / DAY_S)):
            events = camera.events(began + day * DAY_S, began + (day + 1) * DAY_S)
            minutes = sum(event.end - event.start for event in events) / 60
            print(f"Day {day + 1}: {len(events)} events, {minutes:.0f} min together")
            for event in events:
                start = datetime.fromtimestamp(event.start, ZoneInfo(ZONE))
                seconds = event.end - event.start
                print(f"  {start:%X} {seconds:4.0f} s {event.peak:.2f} {event.reason}")
        scan = oddframe.Model(camera.manager.model).scan(
            room / "staged/staged.mp4", detector="none"
        )
    print(HEADLINE.format(**evaluate(scan, truths(data, "room", scan)).to_dict()))


if __name__ == "__main__":
    main()
