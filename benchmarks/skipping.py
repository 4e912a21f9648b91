"""What skipping still spans loses, against decoding every frame.

    python benchmarks/skipping.py DATA [--only passes,cameras] [--scenes room,le2i-home]

`passes` shows a small figure only between two key frames, in several kinds of stream, and counts
how often it was decoded. `cameras` codes real test footage as a camera would, and scans it with
`--full` and with `--quick`. It needs the models that accuracy.py leaves in .bench/models.
"""

import argparse
import itertools
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from footage import SCENES, TEN, truths
from processes import WORK

import oddframe
from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader, Skimming
from oddframe.metrics.evaluate import evaluate

SIZE, FPS, GEOMETRY = (960, 540), 25, Geometry(256, 144, 10)
EMPTY_S, HELD_S = 10, 20


class Stream(NamedTuple):
    options: dict[str, str]
    noise: float = 1.3  # its standard deviation, in grey levels
    light: float = 1.0
    codec: str = "libx264"
    key_every_s: int = 2


def steady_rate(rate):
    return {"b": rate, "maxrate": rate, "bufsize": rate, "bf": "0"}


STREAMS = {
    "variable rate": Stream({"crf": "28", "bf": "0"}),
    "constant rate": Stream(steady_rate("1M")),
    "with B-frames": Stream({"b": "1M"}),
    "night": Stream(steady_rate("1M"), noise=4, light=0.4),
    "night, variable rate": Stream({"crf": "28", "bf": "0"}, noise=4, light=0.4),
    "HEVC": Stream(steady_rate("600k"), codec="libx265"),
    "key frames 8 s apart": Stream({"crf": "28", "bf": "0"}, key_every_s=8),
}
# Its height and its speed a second, in pixels of the model's picture, and its contrast.
FIGURES = list(itertools.product((10, 24), (0, 10, 50), (30, 80)))


def write(path, pictures, fps, stream):
    """From YUV 4:2:0 arrays, with fresh noise in each."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng, grain = np.random.default_rng(0), None
    options = {"g": str(round(stream.key_every_s * fps)), "sc_threshold": "0", "threads": "1"}
    options["preset"] = "veryfast"
    if stream.codec == "libx265":
        options |= {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"}
    with av.open(path.with_suffix(".part"), "w", "mp4") as output:
        video = output.add_stream(stream.codec, fps, options | stream.options)
        for number, picture in enumerate(pictures):
            rows, columns = len(picture) * 2 // 3, picture.shape[1]
            if grain is None:
                video.width, video.height = columns, rows
                grain = (stream.noise * rng.standard_normal((2 * rows, 2 * columns))).round()
                grain = grain.astype(np.int16)
            noise = grain[rng.integers(rows) :, rng.integers(columns) :][:rows, :columns]
            noisy = picture.copy()
            noisy[:rows] = cv2.add(picture[:rows], noise, dtype=cv2.CV_8U)
            frame = av.VideoFrame.from_ndarray(noisy, "yuv420p")
            frame.pts, frame.time_base = number, 1 / Fraction(fps)
            output.mux(video.encode(frame))
        output.mux(video.encode())
    path.with_suffix(".part").rename(path)


def passing(scene, stream):
    """Each figure comes out from behind something, and goes behind something a second later.

    One that does not move is switched on and off. It is rigid, which a codec predicts best.
    """
    rng, scale, (columns, rows) = np.random.default_rng(1), SIZE[0] / GEOMETRY.width, SIZE
    scene = scene.copy()
    scene[:rows] = 16 + (scene[:rows] - 16.0) * stream.light
    for height, speed, contrast in FIGURES:
        high, wide = round(height * scale), round(0.4 * height * scale)
        way = max(wide, round(speed * scale))
        top, left = rng.integers(rows - high), rng.integers(wide, columns - way - wide)
        place = np.s_[top : top + high, left : left + way]
        behind = scene[place].mean()
        tone = behind + contrast * stream.light * (1 if behind < 110 * stream.light else -1)
        body = cv2.resize(rng.normal(tone, contrast * stream.light / 5, (6, 3)), (wide, high))
        start = rng.uniform(0.1, stream.key_every_s - 1.2)
        for number in range(stream.key_every_s * FPS):
            picture, seconds = scene.copy(), number / FPS - start
            if 0 <= seconds < 1:
                x = (way + wide) * seconds - wide if speed else 0
                move = np.array([[1, 0, x], [0, 1, 0]], float)
                shown, cover = (cv2.warpAffine(p, move, (way, high)) for p in (body, body * 0 + 1))
                picture[place] = np.clip(shown + picture[place] * (1 - cover), 0, 255)
            yield picture
    yield from [scene] * (max(EMPTY_S, 2 * stream.key_every_s) * FPS + 1)


def passes(data, names):
    with av.open(data / "avenue/training_videos/10.avi") as video:
        scene = next(video.decode(video=0)).reformat(*SIZE, "yuv420p").to_ndarray()
    watched = np.ones((GEOMETRY.height, GEOMETRY.width), bool)
    for name in names:
        stream, path = STREAMS[name], WORK / f"skipping/{name}.mp4"
        if not path.exists():
            write(path, passing(scene, stream), FPS, stream)
        reader = Reader(Clip(name, path), GEOMETRY, skimming=Skimming(watched))
        times = np.array([frame.seconds for frame in reader])
        skipped = np.zeros(len(times), bool)
        for start, end in reader.coverage.undecoded:
            skipped |= (times >= start) & (times < end)
        turns = times // stream.key_every_s
        lost = [figure for turn, figure in enumerate(FIGURES) if skipped[turns == turn].any()]
        print(
            f"{name:22} {len(FIGURES) - len(lost)} of {len(FIGURES)} decoded; "
            f"{skipped[turns >= len(FIGURES)].mean():.0%} of the empty scene skipped; lost {lost}"
        )


def held(pictures, count):
    """Whoever has fallen then lies still. The clips themselves have no still moment."""
    for picture in pictures:
        yield picture
    yield from [picture] * count


def as_a_camera(source, path, width):
    """Enlarged, with noise and a key frame every 2 s. The frames keep their numbers."""
    with av.open(source) as video:
        given = video.streams.video[0]
        size = width, 2 * round(width * given.height / given.width / 2)
        pictures = (f.reformat(*size, "yuv420p").to_ndarray() for f in video.decode(given))
        pictures = held(pictures, round(HELD_S * given.guessed_rate))
        write(path, pictures, given.guessed_rate, Stream({"crf": "25", "bf": "0"}))


def cameras(data, names, models):
    print(f"{'':18}{'skipped':>8}{'change in AUC':>15}{'events':>8}{'quick':>7}{'same':>6}")
    for name in names:
        model, test = oddframe.load(models / name), data / SCENES[name].test
        folder, geometry = WORK / "skipping" / name, model.trained.predictors.geometry
        for source in [test] if test.is_file() else sorted(test.glob("*.mp4")):
            if not (folder / source.name).exists():
                as_a_camera(source, folder / source.name, 3 * geometry.width)
        full, quick = (model.scan(folder, quick=q, detector="none") for q in (False, True))
        aucs = [evaluate(s, truths(data, name, s)).to_dict()["auc"] for s in (full, quick)]
        same = sum(
            any(
                a.clip == b.clip and max(abs(a.start - b.start), abs(a.end - b.end)) <= 0.5
                for b in quick.events
            )
            for a in full.events
        )
        share = quick.undecoded_seconds / sum(clip.coverage.seconds for clip in quick.clips)
        print(
            f"{name:18}{share:8.0%}{aucs[1] - aucs[0]:15.2f}"
            f"{len(full.events):8}{len(quick.events):7}{same:6}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="passes,cameras")
    parser.add_argument("--streams", default=";".join(STREAMS), help="divided by semicolons")
    parser.add_argument("--scenes", default=",".join([*TEN, "room"]))
    parser.add_argument("--models", type=Path, default=WORK / "models")
    options = parser.parse_args()
    if "passes" in options.only:
        passes(options.data, options.streams.split(";"))
    if "cameras" in options.only:
        cameras(options.data, options.scenes.split(","), options.models)


if __name__ == "__main__":
    main()
