"""`oddframe serve` on Avenue's footage, published over RTSP by mediamtx. For Linux.

python benchmarks/live.py same|load|kill DATA
"""

import argparse
import os
import random
import re
import shutil
import sys
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path

from processes import WORK

import oddframe
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader
from oddframe.live.store import Store

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from live_parts import MediaMtx, Publisher, Served, played, unaccounted, until
from receivers import Receiver
from videos import write_video

FOLDER = WORK.absolute() / "live"


def as_a_camera_sends(sources, name, fps):
    """H.264 of 640 x 360, without B-frames and with a key frame every two seconds."""
    path = FOLDER / f"{name}-{fps}.mp4"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        readers = (Reader(Clip(name, source), Geometry(640, 360, fps)) for source in sources)
        pictures = (frame.picture for reader in readers for frame in reader)
        coding = {"key_every": 2 * fps, "b_frames": 0, "options": {"crf": "23"}}
        write_video(FOLDER / "unfinished.mp4", pictures, fps, **coding).rename(path)
    return path


def learned(data, fps):
    """The folder of a model of the training clips as such a camera sends them."""
    sources = sorted((data / "avenue/training_videos").glob("*.avi"))
    footage = [as_a_camera_sends([source], f"normal-{source.stem}", fps) for source in sources]
    oddframe.learn(footage).save(FOLDER / f"model-{fps}")
    return str(FOLDER / f"model-{fps}")


def busy_clips(data):
    return sorted((data / "avenue/testing_videos").glob("*.avi"))


def fresh_folder():
    shutil.rmtree(FOLDER / "run", ignore_errors=True)
    (FOLDER / "run").mkdir(parents=True)
    return FOLDER / "run"


def same(options):
    """Each event beside scan's. The delay runs from sending its first frame to the webhook."""
    model, delays, differing = learned(options.data, 25), [], 0
    for source in busy_clips(options.data)[: options.clips]:
        folder = fresh_folder()
        path = as_a_camera_sends([source], source.stem, 25)
        expected = oddframe.load(model).scan(path).events
        with MediaMtx(folder) as server, Receiver() as hook:
            camera = {"source": server.url(), "model": model, "timeout_s": 60}
            alerts = {"webhook": hook.url, "cooldown_s": 0}
            with ExitStack() as serving:
                with played(server, path, speed=1) as publisher:
                    served = Served(folder, cameras={"avenue": camera}, alerts=alerts)
                    serving.enter_context(served)
                    until(lambda: publisher.began and publisher.done, 600)
                until(lambda: served.json("/api/cameras")[0]["state"] == "offline")  # noqa: B023
                time.sleep(3)
                events = served.json("/api/events")[::-1]
                dropped = served.json("/api/cameras")[0]["dropped"]
        heard = {r.body["event"]["id"]: r.time for r in hook.requests if r.body["type"] == "new"}
        print(f"{source.name}: {len(expected)} in the scan, {len(events)} live, {dropped} dropped")
        differing += abs(len(expected) - len(events))
        for scanned, live in zip(expected, events, strict=False):
            start, end = (
                datetime.fromisoformat(live[edge]).timestamp() - publisher.began
                for edge in ("start", "end")
            )
            delays.append(heard[live["id"]] - publisher.began - scanned.start)
            apart = max(abs(start - scanned.start), abs(end - scanned.end))
            alike = (round(scanned.peak, 3), scanned.reason) == (live["peak"], live["reason"])
            differing += apart > 0.25 or not alike
            print(
                f"  scan {scanned.start:5.2f}-{scanned.end:5.2f} s, peak {scanned.peak:.3f};"
                f" live {start:5.2f}-{end:5.2f} s, peak {live['peak']:.3f};"
                f" alert after {delays[-1]:.2f} s"
            )
    print(f"{differing} events differ; the slowest alert took {max(delays, default=0):.2f} s.")
    return bool(delays) and not differing and max(delays) < 2


def load(options):
    """Each camera loops the test clips, which are busy throughout, from another of them."""
    folder, clips = fresh_folder(), busy_clips(options.data)[: options.clips]
    names, model = [f"open{number}" for number in range(options.cameras)], learned(options.data, 10)
    with ExitStack() as running:
        server = running.enter_context(MediaMtx(folder))
        hook = running.enter_context(Receiver())
        paths = [
            as_a_camera_sends(clips[turn:] + clips[:turn], f"{len(clips)}-from-{turn}", 10)
            for turn in (number % len(clips) for number in range(len(names)))
        ]
        for name, path in zip(names, paths, strict=True):
            running.enter_context(Publisher(path, server.url(name), loop=True)).play()
        cameras = {n: {"source": server.url(n), "model": model} for n in names}
        served = running.enter_context(
            Served(folder, cameras=cameras, alerts={"webhook": hook.url})
        )
        began = at = time.monotonic()
        cpu_s, memory = usage(served.process.pid)[0], []
        print("minute  frames  dropped  events  cores     MB")
        for step in range(1, 31):
            time.sleep(max(0.0, began + 2 * step * options.minutes - time.monotonic()))
            states = served.json("/api/cameras")
            frames, dropped = (sum(state[n] for state in states) for n in ("frames", "dropped"))
            events = served.log.read_text("utf-8").count("(event ")
            (cpu_now_s, megabytes), now = usage(served.process.pid), time.monotonic()
            cores, cpu_s, at = (cpu_now_s - cpu_s) / (now - at), cpu_now_s, now
            memory.append(megabytes)
            print(
                f"{(now - began) / 60:6.1f} {frames:7} {dropped:8} {events:7} {cores:6.2f} "
                f"{megabytes:6.0f}",
                flush=True,
            )
        sent = 10 * len(names) * (at - began)
        served.stop()
    reconnects = served.log.read_text("utf-8").count("Trying again")
    middle, last = sum(memory[10:20]) / 10, sum(memory[20:]) / 10
    print(
        f"{dropped / frames:.2%} of {frames} frames dropped (about {sent:.0f} were sent), "
        f"{reconnects} reconnections; {middle:.0f} MB in the middle third, {last:.0f} in the last."
    )
    return not dropped and not reconnects and last < 1.05 * middle


def usage(pid):
    """Of a process and all that it started: seconds of CPU so far, and megabytes resident.

    They share their libraries, which count once.
    """
    seconds, own_kb, shared_kb = 0.0, 0, 0
    for folder in family(pid):
        fields = (folder / "stat").read_text("utf-8").rpartition(")")[2].split()
        seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        kb = dict(re.findall(r"Rss(\w+):\s+(\d+)", (folder / "status").read_text("utf-8")))
        own_kb += int(kb.get("Anon", 0)) + int(kb.get("Shmem", 0))
        shared_kb = max(shared_kb, int(kb.get("File", 0)))
    return seconds, (own_kb + shared_kb) / 1024


def family(pid):
    yield (folder := Path(f"/proc/{pid}"))
    for children in folder.glob("task/*/children"):
        with suppress(OSError):  # Its thread has just ended.
            for child in children.read_text("utf-8").split():
                yield from family(child)


def kill(options):
    """The webhook is slow and fails at times, so that kills find alerts in every state."""

    def accepting(body):
        time.sleep(random.uniform(0, 0.5))
        if (status := random.choice([200, 200, 200, 503])) == 200:
            accepted.append(body)
        return status

    folder, model, accepted = fresh_folder(), learned(options.data, 10), []
    with ExitStack() as running:
        server = running.enter_context(MediaMtx(folder))
        hook = running.enter_context(Receiver(accepting))
        cameras = {}
        for source in busy_clips(options.data)[-min(3, options.clips) :]:
            url = server.url(f"open{source.stem}")
            path = as_a_camera_sends([source], source.stem, 10)
            running.enter_context(Publisher(path, url, loop=True)).play()
            cameras[f"c{source.stem}"] = {"source": url, "model": model}
        alerts = {"webhook": hook.url, "cooldown_s": 8}
        for _ in range(options.kills):
            with Served(folder, cameras=cameras, alerts=alerts):
                time.sleep(random.uniform(0, 15))
        # Once more without the cameras, for the alerts that are still to be sent.
        with Served(folder, cameras={"none": server.url("open-none")}, alerts=alerts) as served:
            made = {e["id"] for e in served.json("/api/events?limit=1000") if not e["suppressed"]}
            deadline = time.monotonic() + 300
            while time.monotonic() < deadline and not made <= announced(accepted):
                time.sleep(0.5)
            served.stop()
    with Store(folder / "store") as store:
        events, sound = store.events(), store.database.recovered is None
        not_stored = unaccounted(store, hook.alerts)[0]
        silent = unaccounted(store, accepted)[1]
    sound &= not list((folder / "store").glob("damaged-*"))
    print(
        f"{options.kills} kills: {len(events)} events, {len(announced(accepted))} alerted, "
        f"{sum(bool(e.suppressed) for e in events)} suppressed; {len(not_stored)} alerted and not "
        f"stored, {len(silent)} stored and neither; the store is {'sound' if sound else 'DAMAGED'}."
    )
    return bool(events) and sound and not not_stored and not silent


def announced(alerts):
    return {alert["event"]["id"] for alert in alerts if alert["type"] == "new"}


if __name__ == "__main__":
    benchmarks = {run.__name__: run for run in (same, load, kill)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("data", type=Path)
    parser.add_argument("--clips", type=int, default=7, help="of Avenue's test clips")
    parser.add_argument("--minutes", type=float, default=30, help="for load")
    parser.add_argument("--cameras", type=int, default=12, help="for load")
    parser.add_argument("--kills", type=int, default=20, help="for kill")
    options = parser.parse_args()
    sys.exit(0 if benchmarks[options.benchmark](options) else 1)
