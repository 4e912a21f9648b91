import time
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from fastapi.testclient import TestClient
from live_parts import LOOPBACK
from prometheus_client.parser import text_string_to_metric_families
from receivers import GREY, PICTURE, station

from oddframe.errors import UsageError
from oddframe.live.store import StoreError
from oddframe.live.upkeep import Learning, Version
from oddframe.live.web import create_app, pages

ZONE = ZoneInfo("Europe/Berlin")
HTML = {"Accept": "text/html"}
ODD = """"><script>alert(1)</script> {{ 7*7 }}"""


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZONE).timestamp()


class TwoModels:
    progress = Learning("ready", None, "The model is up to date.")
    in_use, model = 2, None

    def versions(self):
        shared = {"created": at("2024-05-01"), "origin": "refit", "footage_s": 600, "note": ODD}
        return [Version(number=n, in_use=n == self.in_use, **shared) for n in (2, 1)]

    def roll_back(self):
        if self.in_use == 1:
            raise UsageError("There is no earlier model.")
        self.in_use = 1


@pytest.fixture
def site(tmp_path):
    alerts = {"webhook": f"http://{LOOPBACK}:1/never-called", "cooldown_s": 0}
    with station(tmp_path, ["drive", "yard"], timezone=ZONE, alerts=alerts) as made:
        made.cameras["drive"].manager = TwoModels()
        made.cameras["drive"].look = lambda: GREY
        yield made


@pytest.fixture
def client(site):
    return TestClient(create_app(site.config, site.store, site.cameras), f"http://{LOOPBACK}:8420")


def listed(client, query=""):
    return [event["id"] for event in client.get(f"/api/events?{query}").json()]


def test_events_are_an_array_newest_first_and_can_be_narrowed(site, client):
    assert client.get("/api/events").json() == []
    late = site.event("drive", at("2024-03-01T23:30")).id
    early = site.event("yard", at("2024-03-02T00:30")).id
    site.store.mark(late, "normal")
    assert listed(client) == [early, late]
    assert listed(client, "camera=drive") == listed(client, "mark=normal") == [late]
    assert listed(client, "since=2024-03-02") == listed(client, "mark=none") == [early]
    assert listed(client, "until=2024-03-01T23:00:00Z") == [late]
    assert listed(client, "until=1709334000") == [late]


def test_the_link_header_leads_through_every_event_once(site, client):
    made = [site.event(start=1e9 + number // 2).id for number in range(5)]
    found, address = [], "/api/events?limit=2"
    while address:
        answer = client.get(address)
        found += [event["id"] for event in answer.json()]
        address = answer.links.get("next", {}).get("url")
    assert sorted(found) == sorted(made)


def test_an_event_has_its_boxes_alerts_picture_and_a_clip_that_can_be_sought(site, client):
    event = site.event()
    (written := site.store.folder / "clip.part").write_bytes(b"0123456789")
    site.store.add_clip(event.id, written, event.start - 5)
    found = client.get(f"/api/events/{event.id}").json()
    box = {"seconds": 0.5, "x": 0.25, "y": 0.5, "width": 0.125, "height": 0.25, "score": 1.5}
    assert (found["boxes"], found["clip_lead_s"]) == ([box], 5)
    assert [(a["destination"], a["state"]) for a in found["alerts"]] == [("webhook", "pending")]
    assert client.get(found["picture_url"]).content == PICTURE
    part = client.get(found["clip_url"], headers={"Range": "bytes=2-4"})
    assert (part.status_code, part.content) == (206, b"234")


def test_media_comes_only_from_the_store(site, client, tmp_path):
    event = site.event()
    (outside := tmp_path / "private.jpg").write_text("private")
    event.picture.unlink()
    event.picture.symlink_to(outside)
    for path in [
        f"/api/events/{event.id}/picture.jpg",
        f"/api/events/{event.id}/clip.mp4",
        "/api/events/..%2F..%2Fprivate/picture.jpg",
        "/api/cameras/yard/picture.jpg",
        "/assets/..%2Fapp.py",
        "/media/../events.db",
    ]:
        assert client.get(path).status_code == 404, path


def test_a_mark_is_set_and_taken_back(site, client):
    event = site.event()
    for mark in "normal", "unusual", None:
        assert (
            client.put(f"/api/events/{event.id}/mark", json={"mark": mark}).json()["mark"] == mark
        )
        assert site.store.event(event.id).mark == mark
    assert client.put("/api/events/gone/mark", json={"mark": "normal"}).status_code == 404


def test_settings_change_only_where_they_are_given(site, client):
    change = {"sensitivity": 1.5, "ignored": [[0, 0, 0.5, 0.25]]}
    client.patch("/api/cameras/drive", json=change)
    snoozed = client.patch("/api/cameras/drive", json={"snooze_minutes": 600}).json()
    assert snoozed.items() >= change.items()
    assert (site.event().suppressed, site.event("yard").suppressed) == ("snoozed", None)
    assert not client.patch("/api/cameras/drive", json={"snooze_minutes": 0}).json()[
        "snoozed_until"
    ]
    client.patch("/api/cameras/drive", json={"alerts": False})
    assert client.post("/api/cameras/drive/test-alert").json()["suppressed"] == "switched off"


def test_a_test_alert_can_be_repeated(client):
    for _ in range(2):
        client.post("/api/cameras/drive/test-alert")
    assert client.get("/api/destinations").json()[0]["waiting"] == 2
    assert [notice["kind"] for notice in client.get("/api/notices").json()] == ["test"] * 2


def test_bad_input_is_refused_by_its_name_and_changes_nothing(site, client):
    before, json = site.store.settings("drive"), {"Content-Type": "application/json"}
    for body, named in [
        ('{"alerts": false, "sensitivity": 0}', "sensitivity"),
        ('{"sensitivity": NaN}', "sensitivity"),
        ('{"snooze_minutes": NaN}', "snooze_minutes"),
        ('{"ignored": [[0.8, 0, 0.5, 1]]}', "ignored"),
        ('{"ignored": [[10, 20, 300, 400]]}', "ignored"),
        ('{"sensitivty": 2}', "sensitivty"),
        ("{", "body"),
    ]:
        answer = client.patch("/api/cameras/drive", content=body, headers=json)
        assert (answer.status_code, answer.json()["detail"][: len(named)]) == (422, named)
    assert site.store.settings("drive") == before
    for path in "/api/events?since=soon", "/api/events?limit=0", "/events?day=9999-12-31":
        assert client.get(path).status_code == 422, path
    assert "drive, yard" in client.get("/api/cameras/shed").json()["detail"]


def test_sensitivities_are_tried_on_yesterday_by_the_rules_of_events(site, client):
    yesterday = datetime.now(ZONE).date() - timedelta(days=1)
    times, scores = at(f"{yesterday}T12:00") + np.arange(1200) / 10, np.full(1200, 0.1)
    scores[100:120] = 3.0
    scores[125:140] = 3.0  # too soon after to be an event of its own
    scores[400:420] = 1.2
    scores[700:720] = 0.7
    scores[1000:1002] = 9.0  # too brief for any
    site.store.add_scores("drive", times, scores)
    site.store.add_scores("drive", times + 86400, scores)
    site.store.mark(site.event(start=times[100]).id, "unusual")
    site.store.mark(site.event(start=times[400]).id, "normal")
    replay = client.get("/api/cameras/drive/replay").json()
    assert (replay["day"], round(replay["watched_s"])) == (str(yesterday), 120)
    outcomes = {each.pop("sensitivity"): [*each.values()] for each in replay["outcomes"]}
    assert [outcomes[level] for level in (0.5, 1, 2)] == [[1, 0, 1], [2, 1, 1], [3, 1, 1]]
    site.event(start=times[400], seconds=32)  # a car that drives in, and then stands there
    [joined] = client.get("/api/cameras/drive/replay?sensitivity=2").json()["outcomes"]
    assert joined["events"] == 2
    unwatched = client.get("/api/cameras/yard/replay?sensitivity=3").json()
    assert (unwatched["watched_s"], len(unwatched["outcomes"])) == (0, 1)


def test_a_model_is_rolled_back_as_far_as_there_is_one(client):
    assert "Roll back" in client.get("/cameras/drive").text
    versions = client.post("/api/cameras/drive/roll-back").json()
    assert [(each["number"], each["in_use"]) for each in versions] == [(2, False), (1, True)]
    assert versions[0]["created"] == "2024-05-01T00:00:00+02:00"
    assert client.post("/api/cameras/drive/roll-back").status_code == 409
    assert "Roll back" not in client.get("/cameras/drive").text


def test_health_fails_only_with_the_store(site, client, monkeypatch):
    assert client.get("/healthz").json() == {"status": "ok"}
    site.cameras["yard"].state = "offline"
    answer = client.get("/healthz")
    assert (answer.status_code, answer.json()) == (200, {"status": "degraded"})

    def fail(*_):
        raise StoreError("The disk is gone.")

    monkeypatch.setattr(site.store.database, "read", fail)
    assert client.head("/healthz").status_code == 503
    assert "The disk is gone." in client.get("/", headers=HTML).text


def test_metrics_count_frames_and_waiting_alerts(site, client):
    site.cameras["drive"].dropped = 7
    site.event()
    values = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert values["oddframe_frames_dropped_total", "drive"] == 7
    assert values["oddframe_score", "yard"] == 0.25
    assert values["oddframe_camera_state", "yard", "watching"] == 1
    assert values["oddframe_alerts_waiting", "webhook"] == 1


def test_the_api_describes_itself_without_pages_from_other_sites(client):
    assert "/api/events/{event_id}/mark" in client.get("/api/openapi.json").json()["paths"]
    assert {client.get(path).status_code for path in ("/docs", "/redoc")} == {404}


def test_a_day_of_25_hours_lists_all_its_events_page_by_page(site, client, monkeypatch):
    monkeypatch.setattr(pages, "EVENTS_ON_A_PAGE", 2)
    times = ["26T23:59", "27T00:01", "27T12:00", "27T23:59", "28T00:01"]
    made = [site.event(start=at(f"2024-10-{when}")).id for when in times]

    def shown(query):
        text = client.get(f"/events?camera=&mark=&day={date(2024, 10, 27)}{query}").text
        return [event for event in made if f'data-id="{event}"' in text], "Older events</a>" in text

    assert shown("") == (made[2:4], True)
    assert shown(f"&before={made[2]}") == (made[1:2], False)


def test_the_pages_show_what_is_wrong_and_keep_odd_text_as_text(site, client):
    event = site.event(reason=ODD)
    site.store.outbox.failed(site.store.outbox.pending("webhook")[0], ODD)
    site.store.add_notice("drive", "covered", ODD, time.time())
    site.cameras["yard"].state, site.cameras["yard"].problem = "offline", ODD
    site.cameras["drive"].state = "learning"
    site.cameras["drive"].manager.progress = Learning("gathering", 0.4, ODD)
    today = datetime.now(ZONE).date()
    paths = ["/", "/cameras/drive", "/cameras/yard", f"/events/{event.id}", f"/events?day={today}"]
    for path in [*paths, f"/events?camera={ODD}"]:
        answer = client.get(path, headers=HTML)
        assert answer.status_code == 200, path
        assert "&lt;script&gt;" in answer.text
        assert "<script>" not in answer.text
    front = client.get("/").text
    assert all(words in front for words in ("0 of 2 cameras", "40%", "2 alerts not yet sent"))
