"""What any release wrote must open in every later one. keep.py writes the archives."""

import csv
import shutil
from pathlib import Path

import pytest

import oddframe
from oddframe.demo.scene import render
from oddframe.live.store import Store, TimedBox, schema
from oddframe.model import folder as models
from oddframe.report.media import stored_media
from oddframe.results import folder as scans

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))
START = 1_730_808_000.0
RUNNER_S = (2, 5)


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def kept(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_todays_versions_are_among_those_kept():
    today = {f"model{models.FORMAT}", f"scan{scans.FORMAT}", f"store{len(schema.STEPS)}"}
    assert today <= {version for archive in ARCHIVES for version in archive.stem.split("-")}


def test_the_model_opens_and_still_finds_the_runner(kept):
    (event,) = oddframe.load(kept / "model").scan(kept / "footage", timezone="UTC").events
    assert (event.start, event.end) == pytest.approx(RUNNER_S, abs=1)


def test_the_scan_opens_with_the_scores_and_events_of_its_tables(kept):
    scan = scans.read_scan(kept / "scan")
    scores = [float(row["score"]) for row in rows(kept / "scan/scores.csv")]
    assert scan.clips[0].readings.scores == pytest.approx(scores, abs=1e-3)
    ((event,), (row,)) = scan.events, rows(kept / "scan/events.csv")
    assert (event.first_frame, event.reason) == (int(row["first_frame"]), row["reason"])
    assert event.start_time.timestamp() == pytest.approx(START + event.start, abs=0.01)


def test_tracks_open_from_version_2_on(kept):
    tracks = scans.read_scan(kept / "scan").tracks
    with Store(kept / "store", ["webhook"]) as store:
        stored = store.tracks.between("drive", START, START + 9)
    if not (kept / "scan/tracks.csv").exists():
        assert list(tracks) == stored == []
        return
    listed = [(int(r["first_frame"]), int(r["last_frame"])) for r in rows(kept / "scan/tracks.csv")]
    assert [(track.first_frame, track.last_frame) for track in tracks] == listed != []
    assert [track.boxes.tolist() for track in stored] == [[[0, 0.25, 0.5, 0.125, 0.25]]]


def test_the_scan_s_event_has_the_same_id_whenever_it_is_opened(kept):
    (event,) = scans.read_scan(kept / "scan").events
    again = scans.read_scan(kept / "scan")
    assert again.event(event.id) is again.event(1) is again.event("1")


def test_a_later_scan_keeps_the_event_s_id_though_the_footage_has_moved(kept):
    (before,) = scans.read_scan(kept / "scan").events
    model = oddframe.load(kept / "model")
    after = model.scan(kept / "footage", kept / "scan", media=False, timezone="UTC")
    assert ([event.id for event in after.events], len(after.clips)) == ([before.id], 1)


def test_media_that_format_1_named_by_number_stay_with_their_event(light_model, film, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "with-media/scan1.zip", out := tmp_path / "scan")
    (event,) = scans.read_scan(out).events
    assert stored_media(out, event).files.video == out / "media/event-1.mp4"
    before = {path.relative_to(out): path.read_bytes() for path in out.rglob("event-1*")}
    after = light_model.scan(film(render(2)), out, media=False)
    assert (after.event(event.id), len(before)) == (event, 6)
    for path, content in before.items():
        assert (out / str(path).replace("event-1", f"event-{event.id}")).read_bytes() == content


def test_the_store_opens_with_all_that_it_held(kept):
    with Store(kept / "store", ["webhook"]) as store:
        assert store.database.recovered is None
        event = store.event(store.events()[0].id)
        assert (event.camera, event.start, event.peak) == ("drive", START + 2, 2.5)
        assert event.boxes == (TimedBox(START + 3, 0.25, 0.5, 0.125, 0.25, 2.5),)
        assert (event.mark, event.picture.exists(), event.clip.exists()) == ("unusual", True, True)
        assert [notice.kind for notice in store.notices()] == ["offline"]
        assert store.settings("drive").sensitivity == 1.5
        assert store.scores("drive", START, START + 9)[1].tolist() == [0.25, 0.5, 2.5]
        assert [alert.kind for alert in store.outbox.pending("webhook")] == ["new", "end", "notice"]
        store.update_event(event.id, START + 9, event.peak, event.peak_time, event.reason)
        assert [alert.number for alert in store.outbox.about(event.id)] == [1, 1, 2]


def test_the_store_is_repaired_if_it_was_damaged_before_the_upgrade(kept):
    (kept / "store/backup.db").unlink(missing_ok=True)
    with (kept / "store/events.db").open("r+b") as file:
        file.write(bytes(100))
    with Store(kept / "store", ["webhook"]) as store:
        assert [(event.peak, event.mark) for event in store.events()] == [(2.5, "unusual")]
        kinds = [alert.kind for alert in store.outbox.pending("webhook")]
        assert kinds == ["new", "end", "notice", "notice"]
