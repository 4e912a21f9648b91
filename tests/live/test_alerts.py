import base64
import logging
import re
import time
from pathlib import Path

import pytest
from apprise import URLBase
from apprise.plugins import mailgun
from fastapi.testclient import TestClient
from live_parts import LOOPBACK, free_port, until
from receivers import PICTURE, Receiver, sending, station

from oddframe.errors import TableError
from oddframe.live.alerts import Sender, destinations, sender, webhook
from oddframe.live.alerts.messages import site_of
from oddframe.live.config import read_config
from oddframe.live.store import StoreError
from oddframe.live.web import cameras_api, create_app

SECRET = "s3cret-t0ken"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_PAUSE_S", 0.01)
    monkeypatch.setattr(sender, "LONGEST_PAUSE_S", 0.05)


@pytest.fixture
def hook():
    with Receiver() as receiver:
        yield receiver


def as_apprise(receiver):
    return receiver.url.replace("http:", "json:")


def test_an_event_is_one_new_and_one_end(tmp_path, hook):
    settings = {"timezone": "Europe/Berlin", "url": "https://cams.example/", "password": SECRET}
    with station(tmp_path, alerts={"webhook": hook.url}, **settings) as site, site.sending():
        event = site.event(start=1_700_000_000)
        until(lambda: hook.alerts)
        site.end(event)
        site.end(event)
        assert site.fate(event.id) == [("new", "sent"), ("end", "sent")]
    new, end = hook.alerts
    assert (new["id"], end["id"]) == (f"{event.id}-new", f"{event.id}-end")
    assert hook.requests[0].headers["Idempotency-Key"] == new["id"]
    assert new["title"] == "drive: faster than usual here"
    assert new["event"]["start"] == "2023-11-14T23:13:20+01:00"
    assert new["event"]["url"] == f"https://cams.example/events/{event.id}"
    assert [(a["event"]["ongoing"], a["event"]["peak"]) for a in (new, end)] == [
        (True, 1.5),
        (False, 2.5),
    ]


def test_links_from_the_container_lead_to_the_published_port_or_the_given_address(tmp_path):
    deploy = Path(__file__).parents[2] / "deploy"
    image = dict(re.findall(r"(ODDFRAME_\w+)=(\S+)", (deploy / "Dockerfile").read_text("utf-8")))
    image |= {"ODDFRAME_PASSWORD": SECRET, "DRIVE_PASSWORD": SECRET}
    given = image | {"ODDFRAME_URL": "https://cams.example/"}
    assert site_of(read_config(deploy / "cameras.yaml", image)) == "http://127.0.0.1:8420"
    assert site_of(read_config(deploy / "cameras.yaml", given)) == "https://cams.example"
    own = tmp_path / "cameras.yaml"
    own.write_bytes((deploy / "cameras.yaml").read_bytes() + b"url: http://nas.example\n")
    assert site_of(read_config(own, given)) == "http://nas.example"


def test_a_notice_is_sent_too(tmp_path, hook):
    with sending(tmp_path, webhook=hook.url) as site:
        notice = site.store.add_notice("drive", "overload", "Frames are dropped.", time.time())
        assert site.fate(notice) == [("notice", "sent")]
    (alert,) = hook.alerts
    assert (alert["type"], alert["notice"]["kind"], alert["event"]) == ("notice", "overload", None)


def test_a_failed_alert_is_repeated_with_its_id_and_keeps_its_place(tmp_path, hook):
    hook.status = 503
    with sending(tmp_path, webhook=hook.url) as site:
        first, second = site.event(), site.event()
        until(lambda: len(hook.alerts) > 3)
        assert "HTTP 503" in site.store.outbox.pending("webhook")[0].error
        hook.status = 204
        assert site.fate(first.id) == site.fate(second.id) == [("new", "sent")]
    *repeats, last = (alert["id"] for alert in hook.alerts)
    assert (set(repeats), last) == ({f"{first.id}-new"}, f"{second.id}-new")


def test_what_waited_at_a_stop_is_sent_at_the_next_start(tmp_path, hook):
    with sending(tmp_path, webhook=f"http://{LOOPBACK}:{free_port()}") as site:
        event = site.event()
        until(lambda: site.store.outbox.pending("webhook")[0].error)
    with sending(tmp_path, webhook=hook.url) as site:
        assert site.fate(event.id) == [("new", "sent"), ("end", "sent")]


def test_a_message_that_is_refused_does_not_block_the_next(tmp_path, hook):
    hook.status = lambda body: 400 if body["camera"] == "drive" else 200
    with sending(tmp_path, ["drive", "yard"], webhook=hook.url) as site:
        refused = site.event("drive")
        site.end(refused)
        assert site.fate(site.event("yard").id) == [("new", "sent")]
        assert site.store.outbox.problem("webhook") == "the receiver refused it with HTTP 400"
        assert [alert.state for alert in site.store.outbox.about(refused.id)] == ["pending"] * 2
    assert "end" not in {alert["type"] for alert in hook.alerts}


@pytest.mark.parametrize("status", [400, 401, 403, 404, 413, 422, 429, 500, 503])
@pytest.mark.parametrize("kind", ["webhook", "apprise"])
def test_a_failing_destination_shows_everywhere_and_loses_nothing(tmp_path, hook, kind, status):
    hook.status = status
    url = as_apprise(hook) if kind == "apprise" else hook.url
    with sending(tmp_path, **{kind: url}) as site:
        client = TestClient(create_app(site.config, site.store, site.cameras), "http://localhost")
        events = [site.event(), site.event()]
        paths = "/", "/cameras/drive", "/events", f"/events/{events[0].id}"

        def shown():
            return [
                client.get("/healthz").json()["status"] == "degraded",
                f'destination_failing{{destination="{kind}"}} 1' in client.get("/metrics").text,
                *(f"Alerts do not reach {kind}" in client.get(path).text for path in paths),
            ]

        until(lambda: site.store.outbox.about(events[0].id)[0].attempts > 4)
        assert all(shown())
        hook.status = 200
        assert [site.fate(event.id) for event in events] == [[("new", "sent")]] * 2
        assert not any(shown())


def test_one_that_is_always_refused_does_not_keep_back_those_that_no_longer_are(tmp_path, hook):
    hook.status = 400
    with sending(tmp_path, ["drive", "yard"], webhook=hook.url) as site:
        stuck, others = [site.event("drive") for _ in range(4)], [site.event("yard") for _ in "ab"]
        until(lambda: all(alert.error for alert in site.store.outbox.pending("webhook")))
        hook.status = lambda body: 400 if body["camera"] == "drive" else 200
        assert [site.fate(event.id) for event in others] == [[("new", "sent")]] * 2
        assert site.store.outbox.waiting() == {"webhook": len(stuck)}


def test_a_destination_stays_failing_when_a_snooze_empties_its_queue(tmp_path, hook):
    hook.status = 400
    with sending(tmp_path, webhook=hook.url) as site:
        event = site.event()
        until(lambda: site.store.outbox.problem("webhook"))
        site.store.change_settings("drive", snoozed_until=4e9)
        assert site.fate(event.id) == [("new", "snoozed")]
        assert "HTTP 400" in site.store.outbox.problem("webhook")


def test_a_broker_that_is_away_shows_before_any_alert_waits(tmp_path):
    with sending(tmp_path, mqtt={"host": LOOPBACK, "port": free_port()}) as site:
        client = TestClient(create_app(site.config, site.store, site.cameras), "http://localhost")
        until(lambda: client.get("/healthz").json() == {"status": "degraded"})
        assert "no connection to the broker" in client.get("/").text


def test_an_event_that_goes_on_after_its_end_ends_again_under_a_new_id(tmp_path, hook):
    with sending(tmp_path, webhook=hook.url) as site:
        event = site.event()
        for seconds, ongoing in (3, False), (20, True), (40, False), (40, False), (45, False):
            site.fate(event.id)
            told = event.start + seconds, 2.0, event.start, event.reason
            site.store.update_event(event.id, *told, ongoing=ongoing)
        site.fate(event.id)
    ends = {a["id"].removeprefix(event.id): a["event"]["duration_s"] for a in hook.alerts[1:]}
    assert (ends, len(hook.alerts)) == ({"-end": 3, "-end-2": 40, "-end-3": 45}, 4)


def test_an_end_that_is_outdated_before_it_is_sent_gives_way_to_the_last(tmp_path, hook):
    with station(tmp_path, alerts={"webhook": hook.url}) as site:
        site.end(event := site.event())
        site.store.update_event(event.id, event.end + 9, 2.5, event.end, event.reason, ongoing=True)
        with site.sending():
            assert site.fate(event.id) == [("new", "sent"), ("end", "the event went on")]
    with sending(tmp_path, webhook=hook.url) as site:  # The stop has ended it.
        assert site.fate(event.id)[2:] == [("end", "sent")]
    assert [alert["type"] for alert in hook.alerts] == ["new", "end"]
    assert hook.alerts[1]["event"]["duration_s"] == 11


def test_a_redirect_is_reported_and_not_followed(tmp_path, hook):
    hook.status = 307
    with sending(tmp_path, webhook=hook.url) as site:
        site.event()
        assert "final URL" in until(lambda: site.store.outbox.pending("webhook")[0].error)
    assert {request.path for request in hook.requests} == {"/"}


def test_a_flood_is_one_alert_for_each_camera_within_the_cool_down(tmp_path, hook):
    with sending(tmp_path, ["drive", "yard"], webhook=hook.url, cooldown_s=3600) as site:
        events = [site.event(camera) for _ in range(10) for camera in site.cameras]
        until(lambda: not site.store.outbox.waiting()["webhook"])
    assert [alert["event"]["id"] for alert in hook.alerts] == [event.id for event in events[:2]]
    assert {event.suppressed for event in events[2:]} == {"cool-down"}


def test_a_hanging_webhook_keeps_its_alerts_and_delays_nothing(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(cameras_api, "OVERDUE_S", 0)
    monkeypatch.setattr(webhook, "TIMEOUT_S", 3600)
    monkeypatch.setattr(sender, "STOPPING_S", 0.05)
    with Receiver() as hanging:
        hanging.answering.clear()
        with sending(tmp_path, webhook=[hanging.url, hook.url]) as site:
            events = [site.event()]
            until(lambda: hanging.requests)
            for _ in range(11):
                events.append(site.event())
                until(lambda: len(hook.alerts) == len(events))
            stuck = cameras_api.list_destinations(site)[0]
            assert (stuck.waiting, stuck.error) == (12, "it is slow to take them")
        assert len(hanging.requests) == 1  # It still hangs, and stopping did not wait for it.


def test_a_silent_webhook_times_out(tmp_path, hook, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_S", 0.1)
    hook.answering.clear()
    with sending(tmp_path, webhook=hook.url) as site:
        site.event()
        assert "no answer" in until(lambda: site.store.outbox.pending("webhook")[0].error)


@pytest.mark.parametrize(
    ("change", "reason"), [({"alerts": False}, "switched off"), ({"snoozed_until": 4e9}, "snoozed")]
)
def test_the_switch_and_the_snooze_also_stop_what_waits(tmp_path, hook, change, reason):
    with station(tmp_path, alerts={"webhook": hook.url}) as site:
        event = site.event()
        site.store.change_settings("drive", **change)
        with site.sending():
            assert site.fate(event.id) == [("new", reason)]
    assert hook.alerts == []


def test_a_store_that_cannot_record_a_delivery_causes_no_repeats(tmp_path, hook, monkeypatch):
    with sending(tmp_path, webhook=hook.url) as site:
        record, failures = site.store.outbox.sent, [StoreError("The disk is full.")] * 3

        def sent(alert):
            if failures:
                raise failures.pop()
            record(alert)

        monkeypatch.setattr(site.store.outbox, "sent", sent)
        assert site.fate(site.event().id) == [("new", "sent")]
    assert len(hook.alerts) == 1


def test_a_webhook_gets_its_login_and_headers(tmp_path, hook):
    url = hook.url.replace("//", "//me:p%40ss@") + "/in box"
    with sending(tmp_path, webhook={"url": url, "headers": {"X-Key": SECRET}}) as site:
        site.fate(site.event().id)
    (request,) = hook.requests
    assert (request.path, request.headers["X-Key"]) == ("/in%20box", SECRET)
    assert base64.b64decode(request.headers["Authorization"].split()[1]) == b"me:p@ss"


def test_apprise_sends_the_picture_and_no_end(tmp_path, hook):
    with sending(tmp_path, apprise=as_apprise(hook)) as site:
        site.end(event := site.event())
        assert site.fate(event.id) == [("new", "sent"), ("end", "people get no end")]
    (message,) = hook.alerts
    assert message["title"] == "drive: faster than usual here"
    assert LOOPBACK not in message["message"]  # A phone could not follow such a link.
    assert [base64.b64decode(file["base64"]) for file in message["attachments"]] == [PICTURE]


def test_a_service_that_refuses_pictures_gets_the_words(tmp_path, hook):
    hook.status = lambda body: 413 if body["attachments"] else 200
    with sending(tmp_path, apprise=as_apprise(hook)) as site:
        assert site.fate(site.event().id) == [("new", "sent")]


@pytest.mark.parametrize(
    "url",
    [
        "form://{at}/",
        "apprise://{at}/token",
        "apprise://{at}/token?method=form",
        "matrix://me:word@{at}/!room:{host}?e2ee=no",
        "mailgun://me@cams.example/key/you@cams.example",
    ],
)
def test_services_that_open_the_picture_by_its_path_get_it(tmp_path, hook, monkeypatch, url):
    monkeypatch.setitem(mailgun.MAILGUN_API_LOOKUP, "us", f"{hook.url}/")
    monkeypatch.setattr(URLBase, "throttle", lambda *_, **__: None)
    hook.answer = {  # as much of a Matrix server as sending needs
        "access_token": "token",
        "user_id": f"@me:{LOOPBACK}",
        "home_server": LOOPBACK,
        "room_id": f"!room:{LOOPBACK}",
        "content_uri": f"mxc://{LOOPBACK}/picture",
    }
    url = url.format(at=hook.url.removeprefix("http://"), host=LOOPBACK)
    with sending(tmp_path, apprise=url) as site:
        assert site.fate(site.event().id) == [("new", "sent")]
    sent = b"".join(request.content for request in hook.requests)
    assert PICTURE in sent or base64.b64encode(PICTURE) in sent


def test_after_days_without_a_destination_every_alert_goes_out_in_order(tmp_path, hook):
    with station(tmp_path, alerts={"apprise": as_apprise(hook), "cooldown_s": 0}) as site:
        events = [site.event() for _ in range(12)]
        site.store.database.write("UPDATE outbox SET created = created - 3 * 86400")
        with site.sending():
            assert {site.fate(event.id)[0] for event in events} == {("new", "sent")}
    pictures = [alert["attachments"][0]["filename"] for alert in hook.alerts]
    assert pictures == [f"{event.id}.jpg" for event in events]


def test_no_secret_reaches_the_log_or_the_store(tmp_path, hook, caplog):
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    urls = [
        f"http://me:{SECRET}@{LOOPBACK}:{port}/{SECRET}?key={SECRET}"
        for port in (hook.server_port, free_port())
    ]
    apprise = [url.replace("http:", "json:") for url in urls]
    mqtt = {"host": LOOPBACK, "port": free_port(), "username": "me", "password": SECRET}
    with sending(tmp_path, webhook=urls, apprise=apprise, mqtt=mqtt) as site:
        event = site.event()
        until(lambda: all(alert.error for alert in site.store.outbox.about(event.id)))
        assert destinations(site.config) == ["webhook", "webhook-2", "mqtt", "apprise", "apprise-2"]
    assert "webhook-2: alerts wait: no connection" in caplog.text
    assert SECRET not in caplog.text + str(hook.alerts)
    assert SECRET.encode() not in (tmp_path / "store/events.db").read_bytes()


@pytest.mark.parametrize(
    "alerts",
    [
        {"apprise": f"nothing://{SECRET}"},
        {"apprise": f"json://{LOOPBACK}/{SECRET}, json://{LOOPBACK}/other"},
        {"webhook": f"http://me:{SECRET}#1@{LOOPBACK}/"},
        {"webhook": {"url": f"http://{LOOPBACK}/", "headers": {"X-Key": f"{SECRET}\nmore"}}},
    ],
)
def test_a_destination_that_can_never_work_is_refused_by_its_key(tmp_path, alerts):
    with station(tmp_path, alerts=alerts) as site, pytest.raises(TableError) as refusal:
        Sender(site.config, site.store, site.cameras)
    assert f"alerts.{next(iter(alerts))}.0" in str(refusal.value)
    assert SECRET not in str(refusal.value)
