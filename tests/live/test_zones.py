"""A live camera's zones, from its frames to the store."""

import time
from functools import cache
from unittest.mock import Mock

import followed
import pytest
from fastapi.testclient import TestClient
from followed import FPS, scene
from live_parts import LOOPBACK
from receivers import station

from oddframe.api.zones import ZoneFile
from oddframe.demo.scene import Incident
from oddframe.footage.frame import Frame
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.cameras.zones import LiveZones
from oddframe.live.web import create_app

MIDDLE = (0.4, 0.2, 0.2, 0.8)


@cache
def runner():
    return scene(20, Incident("runner", 6, 4))


class Camera:
    def __init__(self, site, model=None):
        self.manager = Mock(model=model, on_its_first_day=True, rate=FPS)
        queue = Mock(store=site.store, behind=False, write=lambda call, *a, **k: call(*a, **k))
        self.status, self.began = CameraStatus("drive", self.manager), time.time() - 100
        self.watcher = Watcher(
            self.status, queue, [], LiveZones(self.status, site.config, queue, [])
        )
        self._frames = 0

    def show(self, pictures):
        for number, picture in enumerate(pictures, self._frames):
            frame = Frame(picture, number, number / FPS, source_size=followed.SIZE)
            self.watcher.push(frame, self.began + number / FPS, picture.copy)
        self._frames += len(pictures)


@pytest.fixture
def site(tmp_path):
    alerts = {"webhook": f"http://{LOOPBACK}:9/never-sent", "cooldown_s": 0}
    with station(tmp_path, alerts=alerts, timezone="Asia/Tokyo") as site:
        site.store.change_settings("drive", zones={"path": MIDDLE})
        yield site


def test_a_zone_alerts_at_once_before_and_after_the_first_model(site, tmp_path_factory):
    camera = Camera(site)
    camera.show(runner()[: 10 * FPS])
    (first,) = site.store.events()
    assert (first.ongoing, first.suppressed, camera.status.any_event) == (True, None, first.id)
    assert first.start - camera.began == pytest.approx(7.7, abs=0.5)
    assert first.picture.exists()
    camera.show(runner()[10 * FPS :] * 4)
    assert not (site.store.event(first.id).ongoing)
    assert not (camera.status.any_event)
    assert not site.store.notices()
    assert not len(site.store.scores("drive", 0, time.time())[0])

    site.store.mark(first.id, "normal")
    camera.manager.model = followed.model_in(tmp_path_factory).trained
    camera.show(runner())
    camera.watcher.pause()
    (second, _) = (event for event in site.store.events() if event.zone == "path")
    assert second.start - camera.began == pytest.approx(57.7, abs=0.5)
    assert [alert.kind for alert in site.store.outbox.about(second.id)] == ["new", "end"]
    assert [e.reason for e in site.store.events() if not e.zone] == ["faster than usual here"]


def test_an_ignored_zone_is_quiet_and_says_so_until_it_is_watched_again(site):
    site.store.change_settings("drive", ignored=[[(0.3, 0), (0.7, 0), (0.8, 1), (0.2, 1)]])
    camera = Camera(site)
    camera.show(runner())
    (notice,) = site.store.notices()
    assert (site.store.events(), notice.end) == ([], None)
    assert "Most of zone path is ignored" in notice.message
    site.store.change_settings("drive", ignored=[])
    camera.show(runner())
    assert len(site.store.events()) == 1
    assert site.store.notice(notice.id).end


def test_the_download_of_a_cameras_zones_is_what_a_scan_takes(site, tmp_path):
    zone = {"area": [[0, 1], [0.5, 0.25], [1, 1]], "hours": "Sat-Sun; 22:00-06:00", "stay_s": 2.5}
    app = create_app(site.config, site.store, site.cameras)
    client = TestClient(app, base_url=f"http://{LOOPBACK}")
    client.patch("/api/cameras/drive", json={"zones": {"no: 1 #é": zone | {"kinds": ["bag"]}}})
    (path := tmp_path / "zones.yaml").write_bytes(
        client.get("/api/cameras/drive/zones.yaml").content
    )
    read, saved = ZoneFile.of(path), site.store.settings("drive").zones
    assert (read.timezone, [*saved]) == ("Asia/Tokyo", ["path", "no: 1 #é"])
    assert read.by_camera(["drive"])["drive"]["no: 1 #é"] == saved["no: 1 #é"]
