import json
import re
import time

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment
from live_parts import mosquitto, until  # noqa: F401
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from receivers import PICTURE, Listener, sending

from oddframe.live.cameras.status import CameraStatus


@pytest.fixture
def broker(mosquitto):  # noqa: F811
    return mosquitto


@pytest.fixture
def heard(broker):
    with Listener(broker) as listener:
        yield listener


def serving(folder, broker, cameras=("drive",), **more):
    return sending(folder, cameras, mqtt={"host": broker.host, "port": broker.port, **more})


def available(site):
    return f"oddframe/available/{site.store.instance}"


def announced(listener, site):
    """What a listener knows once the instance is online, which it says last."""
    until(lambda: listener.latest().get(available(site)) == b"online")
    return listener.latest()


def entities(said, device="drive"):
    configs = {t: json.loads(payload) for t, payload in said.items() if t.endswith("/config")}
    return {c["name"]: c for c in configs.values() if c["device"]["name"] == device}


def retained(broker):
    with Listener(broker) as late:
        late.say("done", "now")
        until(lambda: late.on("done"))
        return {message.topic: message.payload for message in late.messages if message.retain}


def test_each_camera_is_a_device_whose_entities_all_have_a_value(tmp_path, broker, heard):
    with serving(tmp_path, broker, ["drive", "back-yard"]) as site:
        announced(heard, site)
        held = retained(broker)
    configs = [topic for topic in held if topic.startswith("homeassistant/")]
    assert all(re.fullmatch(r"homeassistant(/[\w-]+){3}/config", topic) for topic in configs)
    assert len({json.loads(held[topic])["unique_id"] for topic in configs}) == len(configs) == 25
    found = entities(held)
    values = {name: held.get(entity.get("state_topic")) for name, entity in found.items()}
    assert values == dict.fromkeys(["Alert", "Notice", "Picture", "Reminder", "Update"]) | {
        "Unusual": b"OFF",
        "Score": b"0.25",
        "Kind": b"nothing",
        "Status": b"watching",
        "Alerts": b"ON",
        "Snooze": b"0",
    }
    topics = {each["topic"] for entity in found.values() for each in entity["availability"]}
    assert {held[topic] for topic in topics} == {b"online"}


def test_a_camera_that_a_folder_adds_is_announced_and_takes_commands(tmp_path, broker, heard):
    with serving(tmp_path, broker) as site:
        announced(heard, site)
        site.cameras["gate"] = CameraStatus("gate")
        until(lambda: heard.on("oddframe/gate/alerts") and entities(heard.latest(), "gate"))
        heard.say("oddframe/gate/alerts/set", "OFF")
        until(lambda: heard.latest()["oddframe/gate/alerts"] == b"OFF")
        assert not site.store.settings("gate").alerts


def test_an_alert_follows_its_picture_and_fires_only_its_own_camera(tmp_path, broker, heard):
    with serving(tmp_path, broker, ["drive", "yard"]) as site:
        said = announced(heard, site)
        site.end(event := site.event())
        site.store.add_notice("", "disk", "The disk is full.", time.time())
        until(lambda: heard.on("oddframe/notices"))
        assert "oddframe/events" not in retained(broker)
    topics = [message.topic for message in heard.messages]
    assert topics.index("oddframe/drive/picture") < topics.index("oddframe/events")
    assert heard.latest()["oddframe/drive/picture"] == PICTURE

    def fired(device, name):
        entity = entities(said, device)[name]
        template = ImmutableSandboxedEnvironment().from_string(entity["value_template"])
        shown = [template.render(value_json=json.loads(p)) for p in heard.on(entity["state_topic"])]
        return [json.loads(text) for text in shown if text]

    (alert,) = fired("drive", "Alert")
    assert (alert["event_type"], alert["event"]["id"]) == ("new", event.id)
    assert fired("yard", "Alert") == fired("drive", "Notice") == []
    assert [notice["title"] for notice in fired("oddframe", "Notice")] == ["oddframe: disk"]


def test_the_state_follows_the_camera(tmp_path, broker, heard):
    with serving(tmp_path, broker) as site:
        announced(heard, site)
        site.cameras["drive"].event = site.event().id
        until(lambda: heard.on("oddframe/drive/unusual") == [b"OFF", b"ON"])
        site.cameras["drive"].state = "offline"
        site.store.add_notice("drive", "offline", "It does not answer.", time.time())
        until(lambda: heard.on("oddframe/drive/available") == [b"online", b"offline"])


def test_home_assistant_switches_and_snoozes_a_camera(tmp_path, broker, heard):
    heard.say("oddframe/drive/alerts/set", "OFF", retain=True)  # left by someone, long ago
    with serving(tmp_path, broker) as site:
        found = entities(announced(heard, site))
        switch, snooze = found["Alerts"]["command_topic"], found["Snooze"]["command_topic"]
        for nonsense in b"soon", b"nan", b"-5", b"1e99", b"\xff", b"":
            heard.say(switch, nonsense)
            heard.say(snooze, nonsense)
        heard.say(snooze, "600.0")
        until(lambda: heard.on("oddframe/drive/snooze")[:2] == [b"0", b"600"])
        assert site.event().suppressed == "snoozed"
        heard.say(snooze, "0")
        heard.say(switch, "OFF")
        until(lambda: heard.on("oddframe/drive/alerts") == [b"ON", b"OFF"])
        assert site.event().suppressed == "switched off"
        site.store.change_settings("drive", alerts=True)  # as the page does
        until(lambda: heard.on("oddframe/drive/alerts") == [b"ON", b"OFF", b"ON"])
        assert site.fate(site.event().id) == [("new", "sent")]


def test_everything_is_said_again_when_home_assistant_restarts(tmp_path, broker, heard):
    with serving(tmp_path, broker) as site:
        before = announced(heard, site)
        heard.messages.clear()
        heard.say("homeassistant/status", "online")
        assert announced(heard, site) == before | {"homeassistant/status": b"online"}


def test_everything_is_said_again_when_the_broker_restarts(tmp_path, broker):
    with serving(tmp_path, broker) as site:
        with Listener(broker) as heard:
            before = announced(heard, site)
        broker.stop()
        event = site.event()
        until(lambda: site.store.outbox.pending("mqtt")[0].error)
        broker.start()
        assert site.fate(event.id) == [("new", "sent")]
        assert site.store.outbox.problem("mqtt") is None
        with Listener(broker) as heard:
            until(lambda: heard.latest().items() >= before.items())
            heard.say("oddframe/drive/alerts/set", "OFF")
            until(lambda: not site.store.settings("drive").alerts)


def test_a_stop_and_a_lost_connection_both_read_as_offline(tmp_path, broker, heard):
    with serving(tmp_path, broker) as site:
        announced(heard, site)
        # The broker drops a connection, as it would a dead one, when its id is used again.
        twin = Client(CallbackAPIVersion.VERSION2, f"oddframe-{site.store.instance}")
        twin.connect(broker.host, broker.port)
        until(lambda: heard.on(available(site)) == [b"online", b"offline", b"online"])
        twin.disconnect()
    until(lambda: heard.on(available(site))[3:] == [b"offline"])
    assert retained(broker)[available(site)] == b"offline"


def test_a_removed_camera_is_cleared_and_another_instance_is_left_alone(tmp_path, broker, heard):
    with serving(tmp_path / "other", broker, ["shed"]) as other:
        with serving(tmp_path, broker, ["drive", "yard"]) as site:
            announced(heard, site)
            site.fate((event := site.event("yard")).id)
        until(lambda: heard.latest()[available(site)] == b"offline")
        assert len(entities(retained(broker), "yard")) == 11
        with serving(tmp_path, broker, ["drive"]) as site:
            assert site.fate(event.id) == [("new", "sent"), ("end", "sent")]
            until(lambda: not any("yard" in topic for topic in heard.latest()))
            assert heard.on("oddframe/yard/picture") == [PICTURE, b""]
            announced(heard, other)
            held = retained(broker)
            assert heard.on(available(other)) == [b"online"]  # It was never pushed off.
    assert not any("yard" in topic for topic in held)
    assert len(entities(held, "drive")) == len(entities(held, "shed")) == 11


def test_the_last_end_of_an_event_that_went_on_is_published(tmp_path, broker, heard):
    with serving(tmp_path, broker) as site:
        site.end(event := site.event())
        site.fate(event.id)
        for ongoing in True, False:
            told = event.start + 40, 2.5, event.end, event.reason
            site.store.update_event(event.id, *told, ongoing=ongoing)
        until(lambda: len(heard.on("oddframe/events")) == 3)
    last = json.loads(heard.on("oddframe/events")[-1])
    assert (last["id"], last["event"]["duration_s"]) == (f"{event.id}-end-2", 40)


def test_a_refused_login_is_explained(tmp_path, broker):
    broker.stop()
    settings = broker.folder / "mosquitto.conf"
    settings.write_text(settings.read_text().replace("anonymous true", "anonymous false"))
    broker.start()
    with serving(tmp_path, broker, username="me", password="wrong") as site:
        until(lambda: "not authorised" in broker.log.read_text())
        site.event()
        until(lambda: "check username" in (site.store.outbox.pending("mqtt")[0].error or ""))
