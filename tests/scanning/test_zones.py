"""Zones in scans and in a caller's own loop, with a model whose preset has no tracks."""

import csv
import json
from functools import cache

import archives
import pytest
from archives import NOON, after_noon, record

from oddframe.api.zones import ZoneFile
from oddframe.demo.scene import Incident, render
from oddframe.errors import TableError, UsageError

MIDDLE = {"area": "0.4,0.2 0.6,0.2 0.6,1 0.4,1"}


@cache
def pictures():
    """Someone runs through from 8 s to 12 s, across the seam of two files."""
    return list(render(20, size=archives.SIZE, crowd=0, incidents=[Incident("runner", 8, 4)]))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return archives.model_in(tmp_path_factory)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    record(root := tmp_path_factory.mktemp("archive"), pictures())
    return root


def in_zones(scan):
    return [event for event in scan.events if event.zone]


def test_a_scan_and_a_loop_give_the_same_zone_event_and_the_score_keeps_its_own(model, archive):
    zones = {"path": MIDDLE | {"hours": "12:00-13:00"}, "later": MIDDLE | {"hours": "13:00-12:00"}}
    scan = model.scan(archive, zones=zones)
    (event,) = in_zones(scan)
    assert (event.zone, after_noon(event.start_time)) == ("path", pytest.approx(9.7, abs=0.5))
    assert not scan.notices
    plain = model.scan(archive).events
    assert [(e.start, e.peak) for e in scan.events if not e.zone] == [
        (e.start, e.peak) for e in plain
    ]

    monitor = model.monitor(zones=zones, start=NOON)
    for number, picture in enumerate(pictures()):
        monitor.push(picture, number / 10)
    monitor.finish()
    (looped,) = in_zones(monitor)
    assert (looped.zone, looped.start) == ("path", pytest.approx(after_noon(event.start_time)))
    with pytest.raises(UsageError, match="give `start`"):
        model.monitor(zones=zones)


def test_the_config_of_serve_gives_a_scan_its_zones_and_its_time_zone(model, archive, tmp_path):
    (config := tmp_path / "cameras.yaml").write_text(
        "timezone: Asia/Tokyo\nclock_offset: +5m\npassword: ${UNSET}\n"
        "cameras:\n  gate: rtsp://camera.local/1\n"
        "  drive:\n    source: rtsp://camera.local/2\n    zones:\n      night:\n"
        "        area: [0.4, 0.2, 0.2, 0.8]\n        hours: 21:05-06:00\n        kinds:\n",
        "utf-8",
    )
    model.scan(archive, tmp_path / "out", zones=config, media=False)
    with (tmp_path / "out" / "events.csv").open(encoding="utf-8") as file:
        (row,) = (row for row in csv.DictReader(file) if row["zone"])
    assert (row["reason"], row["start_time"][11:16]) == ("something in zone night", "21:05")


def test_a_later_scan_with_other_zones_keeps_only_the_events_that_they_give(
    model, archive, tmp_path
):
    def scan(zones=None):
        return model.scan(archive, tmp_path, zones=zones, media=False).events

    fast, path = scan({"path": MIDDLE})
    again = scan({"path": MIDDLE, "end": [0.7, 0.2, 0.2, 0.8]})
    assert {event.zone for event in again} == {"", "path", "end"}
    assert {fast.id, path.id} < {event.id for event in again}
    assert [event.id for event in scan({"path": MIDDLE | {"stay_s": 60}})] == [fast.id]


def test_what_cannot_be_checked_counts_and_is_a_notice(model, film):
    zones = {"path": MIDDLE | {"hours": "03:00-03:01", "kinds": ["animal"]}}
    scan = model.scan(film(pictures()), zones=zones)
    assert len(in_zones(scan)) == 1
    clock, kinds = (notice.message for notice in scan.notices if notice.kind == "zone")
    assert "no clock time counts as within the hours of zone path" in clock
    assert "Without a detector" in kinds
    with pytest.warns(UserWarning, match="Without a detector"):
        model.monitor(zones=zones, start=NOON)


@pytest.mark.parametrize(
    ("zone", "told"),
    [
        ("{area: [0, 0, 1, 1], hours: 22:00}", "zones.yard.hours is wrong: .* a start and an end"),
        ("{area: [0, 0, 1, 1], hours: [22:00, 06:00]}", "hours is wrong: .* a start and an end"),
        ("{area: [10, 10, 200, 100]}", "zones.yard.area is wrong: .* not pixels"),
        ("{area: [0, 0, 1, 1], kinds: [car]}", "kinds is wrong: choose from person"),
        ("{area: [0, 0, 1, 1], stay: 5}", "zones.yard.stay is not a setting"),
        ("{area: [0, 0, 1, 1], stay_s: -5}", "stay_s is wrong"),
        ("{hours: 22:00-06:00}", "zones.yard.area is missing"),
    ],
)
def test_a_bad_zone_is_refused_by_its_key(tmp_path, zone, told):
    (path := tmp_path / "zones.yaml").write_text(f"zones:\n  yard: {zone}\n", "utf-8")
    with pytest.raises(TableError, match=told):
        ZoneFile.of(path)


def test_zones_are_never_given_to_the_wrong_camera_or_dropped_in_silence(tmp_path):
    def file_of(content):
        (path := tmp_path / "zones.yaml").write_text(json.dumps(content), "utf-8")
        return ZoneFile.of(path)

    bare = {"zones": {"path": MIDDLE}}
    named = file_of({"cameras": {"Drive": bare, "front_door": bare}})
    assert [*named.by_camera(["drive", "gate", "Front Door"])] == ["drive", "Front Door"]
    assert [*file_of({"cameras": {"drive": bare}}).by_camera([""])] == [""]
    with pytest.raises(
        UsageError, match="zones are for Drive, front_door, and the footage is of gate"
    ):
        named.by_camera(["gate"])
    with pytest.raises(UsageError, match="the zones name no camera"):
        file_of(bare).by_camera(["drive", "gate"])
    with pytest.raises(TableError, match="must have `zones:`"):
        file_of(bare["zones"])
