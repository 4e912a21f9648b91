"""Write a tiny model, scan and event store in today's formats, for later releases to open.

    PYTHONPATH=tests python tests/formats/keep.py

Run it when a format's version goes up. Never replace or delete the file of a released version.
"""

import contextlib
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from videos import write_video

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.live.store import Store, StoredTrack, TimedBox, schema
from oddframe.model import folder as models
from oddframe.model.preset import Preset
from oddframe.results import folder as scans

SIZE = (96, 56)
START = 1_730_808_000.0  # 2024-11-05 12:00 UTC

_STAGE = {"blocks": 0, "widths": [4, 4]}
_NETWORK = {"stem": 4, "decoder": [4] * 4, "discriminator": [4]}
_PRESET = Preset(
    name="tiny",
    side=64,
    predictors=[
        {"kind": "motion"},
        {"kind": "exemplars", "exemplars": 8},
        {
            "kind": "stemgan",
            "side": 48,
            "size": _NETWORK | {"stages": [_STAGE, *[_STAGE | {"blocks": 1}] * 2]},
            "training": {"steps": 8, "batch": 2, "patch": 24},
        },
        {"kind": "tracks"},
    ],
)


def write_model_and_scan():
    normal = write_video(Path("normal.mp4"), render(30, size=SIZE))
    oddframe.learn(normal, preset=_PRESET).save("model")
    normal.unlink()
    today = render(6, seed=1, size=SIZE, incidents=[Incident("runner", 2, 3)])
    footage = write_video(Path("footage/2024-11-05/12/drive/00.00.mp4"), today)
    oddframe.load("model").scan("footage", "scan", media=False, timezone="UTC")
    return footage


def write_store(footage):
    picture = cv2.imencode(".jpg", np.zeros((16, 16, 3), np.uint8))[1].tobytes()
    told = (START + 5, 2.5, START + 3, "faster than usual here")
    boxes = [TimedBox(START + 3, 0.25, 0.5, 0.125, 0.25, 2.5)]
    with Store(Path("store"), ["webhook"]) as store:
        store.add_event("drive", START + 2, *told, boxes, picture, event_id="20241105-kept")
        store.update_event("20241105-kept", *told, boxes)
        store.add_clip("20241105-kept", Path(shutil.copy(footage, "clip.mp4")), START)
        store.mark("20241105-kept", "unusual")
        store.add_notice("drive", "offline", "The camera is away.", START + 60, START + 90)
        store.change_settings("drive", sensitivity=1.5)
        path = np.float32([[0, 0.25, 0.5, 0.125, 0.25]])
        store.tracks.put([StoredTrack("20241105-track", "drive", START + 2, START + 5, "", path)])
        store.add_scores("drive", START + np.arange(3.0), np.array([0.25, 0.5, 2.5]))


def main():
    name = f"model{models.FORMAT}-scan{scans.FORMAT}-store{len(schema.STEPS)}"
    kept = Path(__file__).resolve().with_name(name)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_store(write_model_and_scan())
        print(shutil.make_archive(str(kept), "zip"))


if __name__ == "__main__":
    main()
