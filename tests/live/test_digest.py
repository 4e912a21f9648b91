import base64
import csv
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from archives import model_in, pictures, record
from live_parts import mosquitto, until  # noqa: F401
from receivers import Listener, Receiver, station
from walkways import command

from oddframe.errors import FootageError, OddframeError, TableError
from oddframe.live.alerts import scan_digest
from oddframe.live.alerts.daily import Digests
from oddframe.live.alerts.digest import worst_of
from oddframe.live.alerts.messages import DigestEvent
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import read_config
from oddframe.live.store.ledger import Ledger, Run

HOUR = 3600


def at(text, fold=0):
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=ZoneInfo("Europe/Berlin"), fold=fold).timestamp()


def daily(folder, url="http://127.0.0.1:1", time="07:00", **alerts):
    alerts = (alerts or {"webhook": url}) | {"digest": time}
    return station(folder, timezone="Europe/Berlin", alerts=alerts)


def look(made, *moments):
    """As a server that has just started."""
    digests = Digests(made.config, made.store, made.cameras, lambda: None)
    for moment in moments:
        digests.look(moment)
        digests.look(moment)


def posted(made):
    waiting = made.store.outbox.pending(made.store.outbox.destinations[0])
    return [made.store.get(f"digest/{a.subject}") for a in waiting if a.kind == "digest"]


def size_of(sheet):
    return cv2.imdecode(np.frombuffer(sheet, np.uint8), cv2.IMREAD_COLOR).shape[:2]


@pytest.mark.parametrize(
    ("time", "moments", "slots"),
    [
        ("07:00", ["03-10 06:00", "03-10 06:59"], []),
        ("7am", ["03-10 06:00", "03-10 07:00", "03-10 23:00"], ["0310-0700"]),
        ("07:00", ["03-10 06:00", "03-13 12:00"], ["0313-0700"]),
        (
            ["07:00", "19:00"],
            ["03-10 06:00", "03-10 08:00", "03-10 20:00"],
            ["0310-0700", "0310-1900"],
        ),
        ("02:30", ["03-29 01:00", "03-29 03:00", "03-29 04:00"], ["0329-0230"]),
        ("07:00", ["03-10 06:00", "03-10 07:01", "03-10 05:00", "03-10 07:01"], ["0310-0700"]),
        ("07:00", ["03-10 06:00", "03-10 07:01", "01-01 00:00", "03-10 07:05"], ["0310-0700"]),
        (
            "07:00",
            ["03-10 08:00", "12-24 08:00", "03-10 09:00", "03-11 07:00"],
            ["1224-0700", "0311-0700"],
        ),
    ],
    ids=["early", "due", "missed", "twice a day", "skipped hour", "set back", "unset", "far ahead"],
)
def test_a_digest_comes_once_whatever_restarts_and_clocks_do(tmp_path, time, moments, slots):
    for moment in moments:
        with daily(tmp_path, time=time) as made:
            look(made, at(f"2026-{moment}"))
            found = posted(made)
    assert [body["id"][4:13] for body in found] == slots


def test_the_hour_that_summer_time_repeats_has_one_digest(tmp_path):
    with daily(tmp_path, time="02:30") as made:
        look(made, *range(int(at("2026-10-25 01:00")), int(at("2026-10-25 05:00")), 600))
        assert len(posted(made)) == 1


def test_it_has_what_is_new_the_worst_as_pictures_and_what_was_not_seen(tmp_path):
    first = at("2026-03-10 07:00")
    with Receiver() as hook, daily(tmp_path, hook.url) as made:
        store = made.store
        made.cameras["gate"] = CameraStatus("gate", state="watching")
        store.change_settings("drive", alerts=False)
        store.change_settings("gate", alerts=False)
        made.event(start=first - 30 * HOUR)
        look(made, first - 23 * HOUR)
        new = [made.event(start=first - HOUR), made.event("gate", first - 90 * HOUR)]
        store.mark(made.event(start=first - 2 * HOUR).id, "normal")
        store.add_notice("gate", "covered", "Covered.", first - 2 * HOUR, first - HOUR)
        for run in (
            Run(first - 23 * HOUR, 0, first - 9 * HOUR, "a"),
            Run(first - 6 * HOUR, 0, first, "b"),
        ):
            Ledger(store, "gate").put_run(run)
        for start in np.arange(first - 23.5 * HOUR, first - 5 * HOUR - 120, 300):
            store.add_scores("drive", np.array([start, start + 300]), np.zeros(2))
        look(made, first, first + 24 * HOUR)
        with made.sending():
            one, two = until(lambda: hook.alerts[1:] and hook.alerts)
    digest = one["digest"]
    assert (one["type"], one["title"]) == (
        "digest",
        "oddframe: 2 new events, trouble with 2 cameras",
    )
    assert {event["id"] for event in digest["worst"]} == {event.id for event in new}
    assert one["text"].splitlines()[3:] == [
        "drive: not watched for 4 h 58 min.",
        "gate: not recorded for 3 h.",
        "gate: covered or in the dark for 1 h.",
    ]
    assert digest["url"] == f"http://127.0.0.1:{made.config.port}/events"
    assert size_of(base64.b64decode(digest["sheet"])) == (244, 776)
    assert (two["digest"]["events"], two["digest"]["sheet"]) == (0, None)
    assert "gate: not recorded since Tue 10 Mar, 07:00:00." in two["text"]


def test_it_waits_for_a_camera_that_is_catching_up(tmp_path):
    with daily(tmp_path) as made:
        made.cameras["drive"].state = "behind"
        look(made, at("2026-03-10 06:00"), at("2026-03-10 07:30"))
        assert posted(made) == []
        made.cameras["drive"].state = "watching"
        look(made, at("2026-03-10 07:31"))
        assert len(posted(made)) == 1


def test_a_noisy_camera_does_not_hide_another_s_event():
    rest = {"start": None, "duration_s": 1, "reason": "", "url": ""}
    peaks = [*(("drive", 9.0 - n) for n in range(7)), ("gate", 1.5)]
    events = [DigestEvent(id="", camera=camera, peak=peak, **rest) for camera, peak in peaks]
    assert [event.peak for event in worst_of(events)] == [9, 8, 7, 6, 5, 1.5]


def test_home_assistant_gets_it_with_its_sheet(tmp_path, mosquitto):  # noqa: F811
    broker = {"host": mosquitto.host, "port": mosquitto.port}
    with Listener(mosquitto) as heard, daily(tmp_path, mqtt=broker) as made:
        look(made, at("2026-03-10 06:00"))
        made.event()
        look(made, at("2026-03-10 07:00"))
        with made.sending():
            (said,) = until(lambda: heard.on("oddframe/digest"))
            until(lambda: [topic for topic in heard.latest() if topic.endswith("_/digest/config")])
    assert json.loads(said)["digest"]["events"] == 1
    assert size_of(heard.on("oddframe/digest/sheet")[0]) == (244, 388)


@pytest.mark.parametrize("given", ["25:00", "7", "monday 07:00", "07:00Z", "true"])
def test_a_time_that_is_none_is_refused(tmp_path, given):
    (path := tmp_path / "c.yaml").write_text(
        f"alerts: {{mqtt: {{host: a}}, digest: {given}}}", "utf-8"
    )
    with pytest.raises(TableError, match=r"alerts\.digest\.0 is wrong: give a time of day"):
        read_config(path, only_alerts=True)


@pytest.fixture
def scanning(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(scan_digest, "PAUSES_S", ())
    model_in(tmp_path_factory).save(tmp_path / "model")

    def scan(alerts=None, *more):
        if alerts:
            config = {"cameras": {"drive": "rtsp://a:${UNSET}@127.0.0.1/"}, "alerts": alerts}
            (tmp_path / "alerts.yaml").write_text(json.dumps(config), "utf-8")
            more = "--digest", tmp_path / "alerts.yaml", *more
        folders = tmp_path / "nas", "--model", tmp_path / "model", "--out", tmp_path / "out"
        return command("scan", *folders, "--timezone", "UTC", *more)

    return scan


def test_a_scan_marks_new_events_and_its_digest_has_each_once(scanning, tmp_path):
    shown = pictures(40, 4, 18, 33)
    record(tmp_path / "nas", shown[:100])
    with Receiver() as hook:
        scanning({"webhook": hook.url}, "--link", "https://nas.local/report.html")
        record(tmp_path / "nas", shown[300:], 600)
        assert "New since the last scan: 2." in scanning(None, "--no-media")
        assert (tmp_path / "out/report.html").read_text("utf-8").count("<b>New</b>") == 1
        with (tmp_path / "out/events.csv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        hook.status = 500
        with pytest.raises(OddframeError, match=r"did not reach webhook .* 500"):
            scanning({"webhook": hook.url}, "--no-media")
        hook.status = 200
        scanning({"webhook": hook.url}, "--no-media")
        scanning({"webhook": hook.url}, "--no-media")
    first, _, second, third = (alert["digest"] for alert in hook.alerts)
    assert [row["new"] for row in rows] == ["0", "1"]
    assert [[e["id"] for e in d["worst"]] for d in (first, second, third)] == [
        [rows[0]["id"]], [rows[1]["id"]], [],
    ]  # fmt: skip
    assert first["worst"][0]["url"] == f"https://nas.local/report.html#event-{rows[0]['id']}"
    assert size_of(base64.b64decode(first["sheet"])) == (244, 388)
    assert second["troubles"] == [{"camera": "drive", "trouble": "not recorded", "seconds": 590}]
    assert third["troubles"] == []


def test_a_scan_that_fails_says_so_in_its_digest(scanning, mosquitto):  # noqa: F811
    with Listener(mosquitto) as heard:
        with pytest.raises(FootageError, match="mounted"):
            scanning({"mqtt": {"host": mosquitto.host, "port": mosquitto.port}})
        said = json.loads(until(lambda: heard.on("oddframe/digest"))[0])
    assert (said["title"], "mounted" in said["text"]) == ("oddframe: the scan failed", True)
