"""A scan folder may be the only copy, so nothing leaves it unless the user asks."""

import csv
import json
import shutil
from datetime import timedelta

import av
import cv2
import numpy as np
import pytest
from archives import LOSSLESS, NOON, after_noon, model_in, pictures, record, write_normal
from typer.testing import CliRunner
from videos import write_video

import oddframe
from oddframe.api import Cameras
from oddframe.cli.main import app
from oddframe.errors import FolderError, UsageError
from oddframe.progress import Progress
from oddframe.report.media import stored_media
from oddframe.report.wording import headline
from oddframe.results.folder import read_scan

RUNNER, LATE_RUNNER, CALM = pictures(14, 4)[:90], pictures(14, 5)[:90], pictures(14)[:90]
HOUR = 3600


@pytest.fixture
def model(tmp_path_factory):
    return model_in(tmp_path_factory)


@pytest.fixture
def tree(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def film(path, shown):
    return write_video(path, shown, options=LOSSLESS)


def ids(scan):
    return [event.id for event in scan.events]


def files_in(folder, pattern="*"):
    paths = (path for path in folder.rglob(pattern) if ".oddframe" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def held(out):
    """Everything of the events, and every score."""
    scan = read_scan(out)
    events = {e.id: (e.clip, e.first_frame, e.last_frame, e.peak, e.boxes) for e in scan.events}
    return events | files_in(out, "event-*") | {n: s.tobytes() for n, s in scan.scores.items()}


def alike(*videos):
    """Whether two videos show the same, frame for frame."""
    with av.open(videos[0]) as first, av.open(videos[1]) as second:
        return all(
            a.pts == b.pts and cv2.PSNR(a.to_ndarray(), b.to_ndarray()) > 35
            for a, b in zip(first.decode(video=0), second.decode(video=0), strict=True)
        )


@pytest.mark.parametrize(
    "narrower",
    [
        {"camera": "yard"},
        {"until": NOON + timedelta(minutes=5)},
        {"since": NOON + timedelta(minutes=5)},
        {"since": NOON + timedelta(hours=1, seconds=8)},
        {"media": False},
    ],
    ids=str,
)
def test_a_narrower_scan_keeps_every_event_reading_and_clip(model, tree, out, narrower):
    record(tree, RUNNER)
    record(tree, LATE_RUNNER, HOUR, camera="yard")
    models = Cameras({"drive": model, "yard": model})
    wide, before = models.scan(tree, out), held(out)
    narrow = (model if "camera" in narrower else models).scan(tree, out, **narrower)
    assert (len(wide.events), ids(narrow), held(out)) == (2, ids(wide), before)
    assert not narrow.missing_media
    assert not any(clip.outdated for clip in narrow.clips)
    assert (out / "report.html").read_text("utf-8").count("poster=") == 2


def test_a_wider_scan_changes_the_number_and_not_the_id(model, tree, out):
    record(tree, RUNNER)
    record(tree, LATE_RUNNER, HOUR)
    (late,) = model.scan(tree, out, media=False, since=NOON + timedelta(minutes=5)).events
    wide = model.scan(tree, out, media=False)
    assert (late.number, wide.event(late.id).number, wide.event(2).id) == (1, 2, late.id)
    with (out / "events.csv").open(encoding="utf-8") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ids(wide) == ids(model.scan(tree))
    with pytest.raises(UsageError, match="from 1 to 2"):
        wide.event("e00000000000")


@pytest.mark.parametrize("late", [1, 2])
def test_an_event_that_grows_at_either_end_keeps_its_id(model, tree, out, tmp_path, late):
    path = record(tree, RUNNER, each_s=3)[late]
    away = path.rename(tmp_path / "away")
    (short,) = model.scan(tree, out, media=False).events
    away.rename(path)
    (whole,) = model.scan(tree, out, media=False).events
    assert (whole.id, whole.seconds > short.seconds) == (short.id, True)


@pytest.mark.parametrize("name", ["a/2024-11-05/12/drive/00.07", "a/2024-11-05_12-00-07", "a/clip"])
def test_footage_that_is_moved_keeps_its_events(model, tmp_path, out, name):
    film(tmp_path / f"{name}.mp4", RUNNER)
    first = model.scan(tmp_path / "a", out, media=False)
    again = model.scan((tmp_path / "a").rename(tmp_path / "b"), out, media=False)
    assert (ids(again), [clip.gone for clip in again.clips]) == (ids(first), [False])


@pytest.mark.parametrize("place", ["a", "b"])
@pytest.mark.parametrize("name", ["2024-11-05/12/drive/00.07.mp4", "clip.mp4"])
def test_other_footage_of_the_same_names_is_added(model, tmp_path, out, name, place):
    film(tmp_path / "a" / name, RUNNER)
    (first,) = model.scan(tmp_path / "a", out).events
    media = files_in(out, "event-*")
    film(tmp_path / place / name, LATE_RUNNER)
    for _ in range(2):
        both = model.scan(tmp_path / place, out)
        assert sorted(round(event.start) for event in both.events) == [4, 5]
    assert both.event(first.id).start == first.start
    assert both.clip(both.event(first.id).clip).gone == (place == "a")
    assert media.items() < files_in(out, "event-*").items()


def test_a_file_that_has_grown_is_not_other_footage_and_one_cut_short_loses_nothing(
    model, tmp_path, out
):
    first = model.scan(film(tmp_path / "clip.mp4", RUNNER[:60]), out, media=False)
    grown = model.scan(film(tmp_path / "clip.mp4", RUNNER), out, media=False)
    assert (len(grown.clips), ids(grown)) == (1, ids(first))
    cut = model.scan(film(tmp_path / "clip.mp4", RUNNER[:30]), out, media=False)
    assert (len(cut.clips), cut.events, cut.complete) == (1, grown.events, False)


@pytest.mark.parametrize("change", ["no media", "settings", "model", "find"])
def test_what_footage_gave_stays_when_it_is_gone(model, tmp_path, out, change):
    model.scan(old := film(tmp_path / "old/clip.mp4", RUNNER), out)
    before, new = held(out), film(tmp_path / "new/clip.mp4", CALM)
    old.unlink()
    if change == "model":
        normal = write_normal(tmp_path)
        oddframe.learn(normal, preset="amount-of-motion").scan(new, out)
    elif change == "find":
        oddframe.find(new, out, top=1, media=False)
    else:
        model.scan(new, out, **{"media": False} if change == "no media" else {"sensitivity": 0.1})
    assert before.items() < held(out).items()


def test_an_event_whose_start_is_gone_stays_whole_under_other_settings(model, tree, out):
    first, _ = record(tree, RUNNER, each_s=5)
    before, media = model.scan(tree, out), files_in(out, "event-*")
    first.unlink()
    after = model.scan(tree, out, sensitivity=0.9)
    assert (after.events, ids(after)) == (before.events, ids(before))
    assert files_in(out, "event-*") == media


def test_keep_for_one_camera_leaves_the_others_alone(model, tree, out):
    for camera, days in ("yard", 0), ("drive", 0), ("drive", 3):
        record(tree, RUNNER, days * 86_400, camera=camera)
    Cameras({"drive": model, "yard": model}).scan(tree, out, media=False)
    kept = model.scan(tree, out, media=False, camera="drive", keep_days=1)
    days = [(event.camera, after_noon(event.start_time) // 86_400) for event in kept.events]
    assert days == [("drive", 3), ("yard", 0)]


def test_replace_discards_the_rest_even_of_a_damaged_scan(model, tmp_path, out):
    model.save(tmp_path / "model")
    model.scan(film(tmp_path / "a.mp4", RUNNER), out)
    calm = film(tmp_path / "b.mp4", CALM)
    for command in ["scan", "--model", tmp_path / "model"], ["find", "--no-media"]:
        arguments = [*command, calm, "--out", out, "--replace"]
        assert CliRunner().invoke(app, [*map(str, arguments)]).exit_code == 0
        assert ([clip.name for clip in read_scan(out).clips], files_in(out, "*.mp4")) == (["b"], {})
        (out / "scan.json").write_text("{")


def test_an_earlier_scan_s_unreadable_file_is_listed_but_fails_no_other(model, tmp_path, out):
    model.save(tmp_path / "model")
    good = film(tmp_path / "footage/good.mp4", CALM[:20])
    good.with_name("bad.mp4").write_bytes(b"rubbish")
    for footage, status in (good.parent, 3), (good, 0):
        arguments = ["scan", footage, "--model", tmp_path / "model", "--out", out]
        result = CliRunner().invoke(app, [*map(str, arguments)])
        assert (result.exit_code, "Could not be read" in result.stdout) == (status, True)


@pytest.mark.parametrize("share", [0.12, 0.7])
def test_a_copy_that_broke_off_and_was_finished_is_one_clip(model, tmp_path, out, share):
    path = write_video(tmp_path / "a.mkv", RUNNER, options=LOSSLESS)
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    first = model.scan(path, out, media=False)
    path.write_bytes(whole)
    second = model.scan(path, out, media=False)
    assert (len(second.clips), len(second.events), second.complete) == (1, 1, True)
    assert ids(first) in ([], ids(second))


@pytest.mark.parametrize("gone", [False, True])
def test_each_damaged_file_is_mended_or_the_folder_is_left_as_it_is(model, tree, tmp_path, gone):
    (path,) = record(tree, RUNNER)
    record(tree, CALM[:10], HOUR)
    model.scan(tree, whole := tmp_path / "whole")
    before, refused = held(whole), set()
    if gone:
        path.unlink()
        shutil.move(tree, tree := tmp_path / "elsewhere")
    names = [*files_in(whole), ".oddframe/contents.json"]
    cases = [*((name, 0.6) for name in names), ("scan.json", None)]
    for number, (name, share) in enumerate(cases):
        out = shutil.copytree(whole, tmp_path / str(number))
        data = (out / name).read_bytes()
        (out / name).unlink()
        if share:
            (out / name).write_bytes(data[: int(share * len(data))])
        damaged = files_in(out)
        try:
            model.scan(tree, out, sensitivity=0.9 if gone else 1)
        except FolderError as error:
            assert "--replace" in str(error)  # noqa: PT017
            assert files_in(out) == damaged
            refused.add((out / name).suffix)
            continue
        now = held(out)
        lost = {key for key in before if now.get(key) != before[key]} - {
            "2024-11-05/13/drive/00.07"
        }
        if not gone:  # Clips are coded again, which promises the same pictures, not the same bytes.
            remade = (key for key in now if str(key).endswith(".mp4"))
            lost -= {key for key in lost.intersection(remade) if alike(whole / key, out / key)}
        assert lost <= ({name} if gone else set()), name
    assert refused == ({".json", ".npz", ".npy"} if gone else {".json"})


def test_a_later_format_is_refused_and_an_empty_list_of_files_stops_nothing(model, tree, out):
    record(tree, RUNNER)
    first = model.scan(tree, out)
    (out / ".oddframe/contents.json").write_bytes(b"")
    assert ids(model.scan(tree, out)) == ids(first)
    (out / "scan.json").write_text(json.dumps({"format": 99}))
    before = files_in(out)
    with pytest.raises(FolderError, match="later release"):
        model.scan(tree, out)
    assert files_in(out) == before


@pytest.mark.parametrize("vanishing", [[0, 1], [1]])
def test_media_whose_footage_vanished_are_missed_and_made_later(model, tree, out, vanishing):
    paths = np.array(record(tree, RUNNER, each_s=6))[vanishing]

    class Unmounting(Progress):
        def start(self, task, total):
            for path in paths if task == "Writing the report" else ():
                path.rename(path.with_suffix(".away"))

    assert not model.scan(tree, out, progress=Unmounting()).complete
    assert not json.loads((out / "scan.json").read_bytes())["complete"]
    assert "report is incomplete" in (out / "report.html").read_text("utf-8")
    for path in paths:
        path.with_suffix(".away").rename(path)
    again = model.scan(tree, out)
    media = stored_media(out, again.events[0])
    assert (again.complete, media.stills.keys()) == (True, {"seen", "error"})
    with av.open(media.files.video) as clip:
        assert clip.streams.video[0].frames > 60


@pytest.mark.parametrize(
    ("cover", "seen", "said"),
    [
        ("black", 0, "The camera was covered or in the dark for all"),
        ("black", 30, "The camera was covered or in the dark for 15 s of the 18 s"),
        ("cloth", 0, "The camera was"),
    ],
)
def test_a_camera_that_could_not_see_gets_no_all_clear(model, tmp_path, out, cover, seen, said):
    cloth = np.random.default_rng(0).integers(0, 255, CALM[0].shape, np.uint8)
    shown = [*CALM[:seen], *[cloth * (cover == "cloth")] * 150]
    text = headline(model.scan(film(tmp_path / "a.mp4", shown), out))
    assert text.startswith(said)
    assert "no events" not in (out / "report.html").read_text("utf-8").lower()
