"""The footage, models and other files that a page of the manual takes for granted."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from videos import write_video
from walkways import SIZE, STEMGAN, preset

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.footage.selection import Selection
from oddframe.results.folder import read_scan

_CHOOSING = ("camera", "since", "until", "timezone")
_CLIP_FRAMES, _RUNNER = 40, (20, 39)


class Props:
    """Each method makes its file, under the name that the page uses, unless it is there."""

    def __init__(self, folder):
        runner = [Incident("runner", 2, 2)]
        self._normal = write_video(folder / "normal.mp4", render(16, size=SIZE))
        self._test = write_video(folder / "t.mp4", render(4, seed=1, size=SIZE, incidents=runner))
        self.pictures = list(render(24, seed=2, size=SIZE, incidents=[Incident("runner", 18, 2)]))
        self._long = write_video(folder / "long.mp4", self.pictures)
        tiny = preset(folder / "tiny.yaml", {"kind": "motion"}, STEMGAN, {"kind": "tracks"})
        self.model = oddframe.learn(self._normal, preset=tiny, steps=2)

    def footage(self, path, options, normal=False):
        """A file, a folder, or an archive with the camera and the time that `options` ask for."""
        path, chosen = Path(path), {key: options.get(key) for key in _CHOOSING}
        film = self._normal if normal else self._long
        if path.suffix:
            _copy(film, path)
        elif any(chosen.values()) or options.get("each_camera") or options.get("keep"):
            asked = Selection.parse(**chosen)
            start = asked.since or (asked.until or datetime.now(UTC)) - timedelta(hours=1)
            start = start.astimezone(UTC) + timedelta(minutes=1)
            camera = asked.camera or "drive"
            _copy(film, path / f"{start:%Y-%m-%d/%H}/{camera}/{start:%M.%S}.mp4")
        elif not path.exists():
            _copy(film, path / "clip.mp4")

    def saved_model(self, path):
        if not Path(path).exists():
            self.model.save(path)

    def scan(self, path, model=None):
        """With an event, and by that model."""
        if not Path(path).exists():
            scanner = oddframe.load(model) if model else self.model
            scanner.scan(self._long, path, sensitivity=3, media=False)

    def dated_scan(self, path):
        if not Path(path).exists():
            self.footage(archive := Path(f"{path}-footage"), {"camera": "drive"})
            self.model.scan(archive, path, media=False)

    def labels(self, path, scan):
        if Path(path).suffix:
            clip = read_scan(Path(scan)).clips[0].name
            Path(path).write_text(f"clip,start,end\n{clip},18,20\n", encoding="utf-8")
        else:
            self.ucsd(path)

    def mask(self, path):
        picture = np.zeros(SIZE[::-1], np.uint8)
        picture[:8] = 255
        cv2.imwrite(str(path), picture)

    def ucsd(self, path):
        root, (first, last) = Path(path), _RUNNER
        _copy(self._normal, root / "Train/Train001.mp4")
        _copy(self._test, root / "Test/Test001.mp4")
        name = "UCSDped1" if "ped1" in root.name.lower() else "UCSDped2"
        (root / f"Test/{name}.m").write_text(f"gt_frame = [{first + 1}:{last + 1}];\n")

    def scores(self, path):
        rows = [f"Test001,{frame},{frame}\n" for frame in range(_CLIP_FRAMES)]
        Path(path).write_text("".join(["clip,frame,score\n", *rows]), encoding="utf-8")


def _copy(source, path):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, path)
