"""`serve` on a folder with the room's recordings, against `learn` and `scan` on the same files.

    python benchmarks/following.py DATA [--learn 0-23] [--judge 0-23] [--preset NAME]
        [--share | --model DIR]

The folder starts with the `--learn` hours of 17 and 18 November. The `--judge` hours of the 19th
then arrive one by one, and `serve` is killed in the middle of one. Each side learns for itself.
With `--share`, `serve` is given the model that `learn` made, and with `--model` both use that one.
The hours are ranges or lists, such as 9-11,20.
"""

import argparse
import os
import shutil
import sys
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

from processes import new_folder

import oddframe
from oddframe.live.store import Store
from oddframe.live.store.ledger import Ledger

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from live_parts import Served, until
from receivers import Receiver

ZONE = "Europe/Berlin"
PATIENCE_S = 4 * 3600


def hours(text):
    spans = [[int(hour) for hour in part.split("-")] for part in text.split(",")]
    return [hour for span in spans for hour in range(span[0], span[-1] + 1)]


def arrive(file, folder):
    target = folder.joinpath(*file.parts[-3:])
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, folder / ".arriving").rename(target)


def position(served):
    """The time of the latest frame that was read."""
    time.sleep(0.3)
    cameras = served.json("/api/cameras")
    latest = cameras and cameras[0]["last_frame"]
    return datetime.fromisoformat(latest).timestamp() if latest else 0.0


def follow(work, files, settings):
    """Gives what a webhook got."""

    def served(hook, digest_ago_h):
        at = datetime.now(ZoneInfo(ZONE)) - timedelta(hours=digest_ago_h)
        return Served(work, alerts={"webhook": hook.url, "digest": f"{at:%H:%M}"}, **settings)

    with Receiver() as hook, ExitStack() as running:
        server = running.enter_context(served(hook, 12))
        until(lambda: [c for c in server.json("/api/cameras") if c["state"] != "connecting"])
        for number, file in enumerate(files):
            start = datetime(2020, 11, 19, int(file.name[:2]), tzinfo=ZoneInfo(ZONE)).timestamp()
            arrive(file, work / "nas")
            if number == len(files) // 2:
                until(lambda: position(server) > start + 1800, PATIENCE_S)  # noqa: B023
                print(f"Killed at {datetime.fromtimestamp(position(server), ZoneInfo(ZONE))}")
                running.close()
                running.enter_context(server)
            until(lambda: position(server) > start + 3590, PATIENCE_S)  # noqa: B023
        time.sleep(30)  # for an event that is going on to be ended
        server.stop()
        with served(hook, 1) as server:  # as if the digest's time had come meanwhile
            until(lambda: position(server) > start + 3590 and hook.alerts, PATIENCE_S)
            time.sleep(5)
            server.stop()
    return hook.alerts


def cpu_s():
    return sum(os.times()[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--learn", type=hours, default="0-23")
    parser.add_argument("--judge", type=hours, default="0-23")
    parser.add_argument("--preset", default="default")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--share", action="store_true")
    parser.add_argument("--sensitivity", type=float, default=1.0, help="for more events to compare")
    asked = parser.parse_args()
    room, work = asked.data / "room/recordings/room", new_folder("following").absolute()
    for day in 17, 18:
        for hour in asked.learn:
            arrive(room / f"2020-11-{day}/{hour:02}-00-00.mp4", work / "nas")
    files = [room / f"2020-11-19/{hour:02}-00-00.mp4" for hour in asked.judge]
    began = cpu_s()
    if asked.model:
        model = oddframe.load(asked.model)
    else:
        model = oddframe.learn(work / "nas", preset=asked.preset, timezone=ZONE)
    if asked.share:
        model.save(work / "model")
    given = model.path
    scan = model.scan(files, timezone=ZONE, sensitivity=asked.sensitivity)
    plain_s = cpu_s() - began

    with Store(work / "store") as store:
        store.change_settings("room", sensitivity=asked.sensitivity)
        if given:  # Whatever it was learned from, only the 19th is to be judged.
            Ledger(store, "room").set_floor(
                datetime(2020, 11, 18, 23, 30, tzinfo=ZoneInfo(ZONE)).timestamp()
            )
    own = {"model": str(given.absolute())} if given else {}
    # A refit would change the model, as a scan's never does.
    learning = {"preset": asked.preset, "refit_days": 0}
    settings = {
        "cameras": {"room": {"source": "nas"} | own},
        "timezone": ZONE,
        "learning": learning,
    }
    alerts = follow(work, files, settings)
    with Store(work / "store") as store:
        stored = store.events()[::-1]

    def row(start, seconds, peak, reason):
        when = datetime.fromtimestamp(round(start, 1), ZoneInfo(ZONE))
        return f"{when:%X} {seconds:5.1f} s {peak:.2f} {reason}"

    scanned = [row(e.start_time.timestamp(), e.seconds, e.peak, e.reason) for e in scan.events]
    served = [row(e.start, e.end - e.start, e.peak, e.reason) for e in stored]
    for each in sorted({*scanned, *served}):
        print(f"  scan {scanned.count(each)}, serve {served.count(each)}: {each}")
    same = sum(served.count(each) == 1 for each in scanned)
    print(f"scan: {len(scanned)} events. serve: {len(served)}, of which {same} are the same.")
    print(f"With a picture and a clip: {sum(bool(e.picture and e.clip) for e in stored)}.")
    print(f"The webhook got: {', '.join(alert['title'] for alert in alerts)}.")
    print(f"CPU seconds: learn and scan {plain_s:.0f}, serve {cpu_s() - began - plain_s:.0f}.")


if __name__ == "__main__":
    main()
