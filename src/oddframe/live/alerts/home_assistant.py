"""The MQTT topics, and the discovery messages that make each camera a Home Assistant device."""

import json
import math
import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from oddframe.live.cameras.status import CameraStatus
from oddframe.live.store import CameraSettings

LONGEST_SNOOZE_MINUTES = 7 * 24 * 60


@dataclass(frozen=True)
class Topics:
    prefix: str
    discovery_prefix: str
    instance: str

    @property
    def available(self) -> str:
        """Each instance has its own, or the last will of one would speak for all."""
        return f"{self.prefix}/available/{self.instance}"

    @property
    def events(self) -> str:
        return f"{self.prefix}/events"

    @property
    def notices(self) -> str:
        return f"{self.prefix}/notices"

    @property
    def digest(self) -> str:
        return f"{self.prefix}/digest"

    @property
    def sheet(self) -> str:
        return f"{self.digest}/sheet"

    @property
    def birth(self) -> str:
        return f"{self.discovery_prefix}/status"

    def of(self, camera: str, name: str) -> str:
        return f"{self.prefix}/{camera}/{name}"


def state(status: CameraStatus, settings: CameraSettings) -> dict[str, str]:
    """By the last part of the topic."""
    watching, score = status.state == "watching", status.score
    return {
        "status": status.state,
        "available": "online" if watching else "offline",
        "unusual": "ON" if status.any_event else "OFF",
        "kind": status.kind or "nothing",
        "score": f"{score:.2f}" if watching and score is not None else "0",
        "alerts": "ON" if settings.alerts else "OFF",
        "snooze": str(snooze_minutes_left(settings)),
    }


def snooze_minutes_left(settings: CameraSettings) -> int:
    return max(0, math.ceil((settings.snoozed_until - time.time()) / 60))


def changes_for(name: str, payload: str) -> dict[str, object]:
    """The settings that a message on `.../<name>/set` asks for; ValueError if it makes no sense."""
    if name == "alerts" and payload.strip().upper() in ("ON", "OFF"):
        return {"alerts": payload.strip().upper() == "ON"}
    if name == "snooze":
        return snoozed_for(float(payload))
    raise ValueError(name)


def snoozed_for(minutes: float) -> dict[str, object]:
    if not 0 <= minutes <= LONGEST_SNOOZE_MINUTES:
        raise ValueError(minutes)
    return {"snoozed_until": time.time() + 60 * minutes if minutes else 0.0}


def discovery(topics: Topics, camera: str, site: str) -> dict[str, str]:
    """Payloads by topic. The camera "" is the server itself, with its notices and digests."""
    node = f"oddframe_{topics.instance}_{camera}"
    shared = {
        "availability": [{"topic": topics.available}],
        "availability_mode": "all",
        "device": {
            "identifiers": [node],
            "name": camera or "oddframe",
            "manufacturer": "oddframe",
            "model": "Camera" if camera else "Server",
            "sw_version": version("oddframe"),
            "configuration_url": f"{site}/cameras/{camera}" if camera else site,
        },
        "origin": {"name": "oddframe"},
    }
    return {
        f"{topics.discovery_prefix}/{component}/{node}/{name}/config": json.dumps(
            shared | {"name": name.capitalize(), "unique_id": f"{node}_{name}"} | entity
        )
        for (component, name), entity in _entities(topics, camera).items()
        if name == "notice" or bool(camera) != (name in ("digest", "sheet"))
    }


def _entities(topics: Topics, camera: str) -> dict[tuple[str, str], dict[str, Any]]:
    def shown(name: str, **more: object) -> dict[str, Any]:
        return {"state_topic": topics.of(camera, name), **more}

    def set_by_hand(name: str, **more: object) -> dict[str, Any]:
        return shown(name, command_topic=topics.of(camera, f"{name}/set"), **more)

    def fired(topic: str, kind: str, icon: str) -> dict[str, Any]:
        # Home Assistant wants an `event_type`, and ignores a message that renders as nothing.
        template = (
            f"{{% if value_json.camera == '{camera}' and value_json.type == '{kind}' %}}"
            "{{ dict(value_json, event_type=value_json.type) | tojson }}{% endif %}"
        )
        return {
            "state_topic": topic,
            "qos": 1,
            "event_types": [kind],
            "value_template": template,
            "icon": icon,
        }

    # A camera that is not being watched must not read as calm.
    while_watching = [{"topic": topics.available}, {"topic": topics.of(camera, "available")}]
    return {
        ("event", "alert"): fired(topics.events, "new", "mdi:alert"),
        ("event", "update"): fired(topics.events, "update", "mdi:tag"),
        ("event", "reminder"): fired(topics.events, "reminder", "mdi:bell-ring"),
        ("event", "notice"): fired(topics.notices, "notice", "mdi:cctv-off"),
        ("event", "digest"): fired(topics.digest, "digest", "mdi:newspaper"),
        ("image", "sheet"): {"image_topic": topics.sheet},
        ("image", "picture"): {"image_topic": topics.of(camera, "picture")},
        ("binary_sensor", "unusual"): shown(
            "unusual", device_class="motion", availability=while_watching
        ),
        ("sensor", "kind"): shown("kind", icon="mdi:tag", availability=while_watching),
        ("sensor", "score"): shown("score", state_class="measurement", availability=while_watching),
        ("sensor", "status"): shown("status", icon="mdi:cctv", entity_category="diagnostic"),
        ("switch", "alerts"): set_by_hand("alerts", icon="mdi:bell"),
        ("number", "snooze"): set_by_hand(
            "snooze",
            icon="mdi:bell-sleep",
            min=0,
            max=LONGEST_SNOOZE_MINUTES,
            mode="box",
            unit_of_measurement="min",
        ),
    }
