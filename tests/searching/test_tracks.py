"""Which tracks a search finds. They are made up, so that every answer is known."""

import csv
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from walkways import as_json, command

import oddframe
from oddframe.detection.findings import Track
from oddframe.detection.polygons import Polygon
from oddframe.detection.readings import Readings
from oddframe.errors import FolderError, UsageError
from oddframe.footage.coverage import Coverage
from oddframe.predictors.photos import APPEARANCE_BYTES
from oddframe.results.folder import write_scan
from oddframe.results.scan import Scan, ScannedClip
from oddframe.results.tracks import NO_TRACKS, TrackPacker

ZONE = ZoneInfo("Europe/Berlin")
LEFT, GATE, RIGHT = (0.0, 0.4, 0.1, 0.2), (0.45, 0.4, 0.1, 0.2), (0.9, 0.4, 0.1, 0.2)
ABOVE, AT_THE_GATE = (0.45, 0.0, 0.1, 0.2), "0.4,0.45,0.2,0.1"
ODD = '=1+1"><script>alert(1)</script> ñ'


def track(start, seconds, *boxes, kind="", shade=0):
    """Each box is when it holds from, and then its place."""
    rows = np.float32([(at, *box) for at, box in boxes])
    look = {"appearance": bytes([shade] * APPEARANCE_BYTES), "thumbnail": b"jpeg"} if shade else {}
    frames = round(10 * start), round(10 * (start + seconds))
    return Track(0, "", *frames, start, start + seconds, rows, kind, **look)


def clip(name, camera, start, *tracks, tracked=True):
    packer, rows = TrackPacker(), np.arange(2)
    for one in tracks:
        packer.add(one, 0, one.seconds)
    return ScannedClip(
        name, Path(name), Coverage(64, 36, frames=36_000, seconds=3600),
        Readings(rows, rows / 10, np.zeros(2, np.float32)), camera=camera,
        start=start and datetime.fromisoformat(start).replace(tzinfo=ZONE),
        tracks=packer.packed() if tracks else NO_TRACKS, tracked=tracked,
    )  # fmt: skip


@pytest.fixture(scope="module")
def scan():
    evening = [
        track(10, 8, (0, LEFT), (3, GATE), (5, RIGHT), kind="person", shade=10),
        track(600, 200, (0, ABOVE), kind="bag", shade=60),
        # It waits at the side until after ten, and only then comes to the gate.
        track(1700, 300, (0, LEFT), (200, GATE), (290, LEFT), kind="person", shade=40),
    ]
    morning = [
        track(1000, 1, (0, LEFT), (0.25, RIGHT), kind="vehicle"),
        track(1790, 100, (0, RIGHT), (50, GATE), kind="animal", shade=12),
    ]
    clips = [
        clip("evening", "drive", "2024-10-26T21:30", *evening),
        clip("night", "drive", "2024-10-27T01:00"),
        clip("morning", "drive", "2024-10-27T05:30", *morning),  # The clocks have gone back.
        clip(ODD, "yard", "2024-10-26T23:00", track(5, 70, (0, GATE), kind="person", shade=20)),
    ]
    return Scan(clips, [], zone=ZONE)


@pytest.fixture(scope="module")
def folder(scan, tmp_path_factory):
    write_scan(scan, folder := tmp_path_factory.mktemp("searched"))
    return folder


@pytest.mark.parametrize(
    ("asked", "numbers"),
    [
        ({}, [1, 2, 3, 4, 5, 6]),
        ({"camera": "yard"}, [6]),
        ({"kind": "person"}, [1, 3, 6]),
        ({"kind": ["Bag, animal", "vehicle"]}, [2, 4, 5]),
        ({"kind": "bicycle"}, []),
        ({"area": AT_THE_GATE}, [1, 3, 4, 5, 6]),
        ({"area": (0.5, 0.1, 0.01, 0.01)}, [2]),
        ({"area": "0,0.7,1,0.3"}, []),
        ({"area": "0.4,0 1,0 1,0.6"}, [1, 2, 4, 5]),
        ({"since": "2024-10-26 21:42"}, [2, 3, 4, 5, 6]),
        ({"until": "2024-10-26 21:59"}, [1, 2, 3]),
        ({"until": "2024-10-26 19:35", "timezone": "UTC"}, [1]),
        ({"until": "2024-10-26 21:59", "area": AT_THE_GATE}, [1]),
        ({"hours": "22:00-06:00"}, [3, 4, 5, 6]),
        ({"hours": "22:00-06:00", "area": AT_THE_GATE}, [3, 4, 6]),
        ({"hours": "22:00-06:00", "until": "2024-10-26 22:00"}, []),
        ({"stayed": "100s"}, [2, 3, 5]),
        ({"stayed": timedelta(minutes=1), "area": AT_THE_GATE}, [3, 6]),
        ({"like": 1}, [5, 6, 3, 2]),
        ({"like": 2, "kind": "person", "limit": 2}, [3, 6]),
    ],
    ids=str,
)
def test_a_search_finds_exactly_these(scan, folder, asked, numbers):
    for source in scan, folder:
        assert list(oddframe.search(source, **asked)) == [scan.tracks[n - 1] for n in numbers]


def test_an_area_finds_what_trying_every_box_would():
    random = np.random.default_rng(0)
    walks = np.clip(random.uniform(0, 0.9, (5000, 1, 2)) + np.arange(6)[:, None] * 0.02, 0, 0.95)
    tracks = [
        track(n / 2, 6, *((at, (*corner, 0.05, 0.05)) for at, corner in enumerate(walk)))
        for n, walk in enumerate(walks)
    ]
    scan = Scan([clip("busy", "", None, *tracks)], [])
    for area in "0.125,0.25,0.125,0.5", "0.9,0.9,0.1,0.1", "0,0 0.3,0.9 0.35,0.85", "0,0,1,1":
        there = Polygon.parse(area).overlaps(np.array([one.boxes[:, 1:] for one in tracks]))
        expected = (1 + np.flatnonzero(there.any(axis=1))).tolist()
        assert [one.number for one in oddframe.search(scan, area=area)] == expected != []


def test_the_json_has_the_rows_of_tracks_csv(folder):
    with (folder / "tracks.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    found = as_json("search", folder)
    assert [list(one) for one in found] == [list(row) for row in rows]
    for one, row in zip(found[:5], rows, strict=False):
        assert one == {key: type(one[key])(value) for key, value in row.items()}
    assert (found[4]["start_time"], found[5]["clip"]) == ("2024-10-27T05:59:50.000+01:00", ODD)
    assert command("search", folder, "--kind", "bicycle", "--json").strip() == "[]"


def test_the_table_says_how_many_more_there_are(folder):
    first, _, row, last = command("search", folder, "--kind=person", "--limit=1").splitlines()
    assert (first, last[:21]) == ("3 tracks.", "These are the first 1")
    assert " ".join(row.split()) == "1 person drive 2024-10-26 21:30:10 8.0 s"


def test_the_command_imports_nothing_for_video(folder):
    script = (
        "import sys; from oddframe.cli.main import app;"
        f"app(['search', {str(folder)!r}, '--area=0,0,1,1'], standalone_mode=False);"
        "assert not {'av', 'cv2', 'onnxruntime', 'jinja2'} & {*sys.modules}"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ran.stderr, ran.stdout.splitlines()[0]) == ("", "6 tracks.")


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"area": "100,50,200,80"}, "--area is not inside the picture"),
        ({"area": ""}, "--area is neither"),
        ({"hours": "22:00"}, "--hours must give a start and an end"),
        ({"hours": "22:00-25:00"}, "no clock shows"),
        ({"kind": "cat"}, "give one of person, bicycle"),
        ({"stayed": "60"}, "give a unit"),
        ({"stayed": "-5s"}, "--stayed cannot be"),
        ({"since": "soonish"}, "--since 'soonish' is not a date"),
        ({"camera": "porch"}, "no camera porch, only drive, yard"),
        ({"like": 7}, "from 1 to 6"),
        ({"like": 4}, "too brief"),
        ({"limit": 0}, "from 1 up"),
    ],
    ids=str,
)
def test_a_bad_question_is_named(folder, asked, words):
    with pytest.raises(UsageError, match=words):
        oddframe.search(folder, **asked)


def test_footage_that_cannot_answer_never_passes_for_quiet(tmp_path):
    one = track(1, 2, (0, GATE))
    with pytest.raises(UsageError, match="no tracks to search"):
        oddframe.search(Scan([clip("old", "", None, tracked=False)], []))
    with pytest.raises(UsageError, match="no clock time"):
        oddframe.search(Scan([clip("plain", "", None, one)], []), hours="22:00-06:00")
    assert len(oddframe.search(Scan([clip("quiet", "", None)], []), area=AT_THE_GATE)) == 0

    notes = type("Notes", (list,), {"note": list.append})()
    clips = [clip("a", "", "2024-01-01", one), clip("b", "", None, one, tracked=False)]
    assert not oddframe.search(Scan(clips, []), kind="bag", since="2020-01-01", progress=notes)
    for note, words in zip(notes, ("without tracks", "no detector", "no clock"), strict=True):
        assert words in note


@pytest.mark.parametrize("name", ["tracks.npy", "track_boxes.npy", "clips.npy"])
def test_a_damaged_file_is_named_or_done_without(scan, tmp_path, name):
    write_scan(scan, tmp_path)
    path = tmp_path / "readings" / name
    path.write_bytes(path.read_bytes()[:-30])
    if name == "clips.npy":
        assert len(oddframe.search(tmp_path)) == 6
    else:
        with pytest.raises(FolderError, match="damaged"):
            oddframe.search(tmp_path)


def test_a_page_is_not_written_into_a_scan(folder):
    with pytest.raises(UsageError, match="inside the scan"):
        oddframe.search(folder, out=folder / "found")


def test_a_scan_of_the_first_release_says_that_it_has_no_tracks(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats/model1-scan1-store1.zip", tmp_path)
    with pytest.raises(UsageError, match=r"no tracks.*earlier release"):
        oddframe.search(tmp_path / "scan")
    with pytest.raises(UsageError, match="store of live cameras"):
        oddframe.search(tmp_path / "store")


def test_a_page_without_footage_says_so_and_keeps_names_as_text(tmp_path):
    scan = Scan([clip(ODD, "", None, track(1, 2, (0, GATE)))], [])
    oddframe.search(scan, out=tmp_path)
    page = (tmp_path / "search.html").read_text("utf-8")
    assert "their footage is no longer there" in page
    assert ("&lt;script&gt;alert" in page, "<script>alert" in page) == (True, False)
    (tmp_path / "mine.txt").touch()
    with pytest.raises(FolderError, match=r"mine\.txt"):
        oddframe.search(scan, out=tmp_path)
