"""Searching the store, after a camera has seen a bag put down and taken: API, page, retention."""

import socket
import time
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import Mock

import followed
import numpy as np
import pytest
from fastapi.testclient import TestClient
from followed import FPS, scene
from live_parts import LOOPBACK
from playwright.sync_api import expect
from receivers import PICTURE, station

from oddframe.demo.scene import Incident
from oddframe.footage.frame import Frame
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.watcher import Watcher
from oddframe.live.config import Retention
from oddframe.live.service import _Pages
from oddframe.live.store import StoredTrack, new_id, retention
from oddframe.live.web import create_app
from oddframe.predictors.imaging import from_jpeg
from oddframe.predictors.photos import APPEARANCE_BYTES

PASSWORD = "let me in"
BAG = Incident("bag", 10, 45)
X, Y, WIDTH, HEIGHT = np.divide(BAG.box(30, (1000, 1000)), 1000) + np.array([-1, -1, 2, 2]) * 0.04
AREA, SKY = f"{X:.3f},{Y:.3f},{WIDTH:.3f},{HEIGHT:.3f}", "0,0,1,0.1"
BEGAN = time.time() // 3600 * 3600 - 3630  # Its pictures are in the files of two hours.


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("searched")
    with station(folder, ["drive", "yard"], password=PASSWORD, timezone="UTC") as site:
        manager = Mock(model=followed.model_in(tmp_path_factory).trained, on_its_first_day=False)
        queue = Mock(store=site.store, behind=False, write=lambda call, *a, **k: call(*a, **k))
        watcher = Watcher(CameraStatus("drive", manager), queue, [])
        for n, picture in enumerate(scene(65, BAG)):
            frame = Frame(picture, n, n / FPS, source_size=followed.SIZE)
            watcher.push(frame, BEGAN + n / FPS, picture.copy)
        watcher.pause()
        site.cameras["drive"].look = picture.copy
        site.store.tracks.put([made_up("yard", BEGAN - 86400)])
        site.app = create_app(site.config, site.store, site.cameras)
        yield site


@pytest.fixture(scope="module")
def client(site):
    client = TestClient(site.app, f"http://{LOOPBACK}:8420")
    client.post("/sign-in", data={"password": PASSWORD})
    return client


def made_up(camera, start):
    boxes, appearance = np.float32([[0, 0.1, 0.0, 0.1, 0.2]]), bytes([90] * APPEARANCE_BYTES)
    return StoredTrack(
        new_id(start), camera, start, start + 90, "animal", boxes, "", appearance, PICTURE
    )


def seconds(text):
    return datetime.fromisoformat(text).timestamp() - BEGAN


def test_tracks_are_found_the_latest_first_with_their_thumbnails(client):
    def cameras(**asked):
        return [track["camera"] for track in client.get("/api/tracks", params=asked).json()]

    found = client.get("/api/tracks", params={"area": AREA}).json()
    ends = [seconds(track["end_time"]) for track in found]
    assert (ends, ends[0] > 55, ends[-1] < 25) == (sorted(ends, reverse=True), True, True)
    assert all(from_jpeg(client.get(track["thumbnail_url"]).content).size for track in found)
    assert cameras(area=SKY) == cameras(kind="animal,bicycle") == cameras(stayed="80s") == ["yard"]
    assert cameras(camera="yard") == cameras(until="20 hours ago") == ["yard"]
    assert cameras(limit=1, kind="") == ["drive"]
    hour = datetime.fromtimestamp(BEGAN, UTC).hour
    assert cameras(hours=f"{(hour + 2) % 24}:00-{hour}:00") == []
    assert cameras(like=found[0]["track"]) == ["drive"] * (len(cameras()) - 2) + ["yard"]


def test_changes_are_found_with_their_pictures(client):
    taken, put = client.get("/api/changes", params={"area": AREA}).json()
    for change, what, true_s in (put, "appeared", 10), (taken, "disappeared", 55):
        times = seconds(change["start_time"]), seconds(change["end_time"])
        assert (change["change"], times) == (what, pytest.approx((true_s, true_s), abs=2))
        before, after = (client.get(change[url]).content for url in ("before_url", "after_url"))
        assert change["tracks"]
        assert (from_jpeg(before).shape[1::-1], before != after) == (followed.SIZE, True)


def test_nothing_is_shown_without_the_password(site, client):
    (change, _) = client.get("/api/changes", params={"area": AREA}).json()
    stranger = TestClient(site.app, f"http://{LOOPBACK}:8420", follow_redirects=False)
    pictures = change["before_url"], change["tracks"][0]["thumbnail_url"]
    for url in "/search", "/api/tracks", f"/api/changes?area={AREA}", *pictures:
        assert (client.get(url).status_code, stranger.get(url).status_code) == (200, 401)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"area": "10,10,50,50"}, "Area is not inside the picture"),
        ({"hours": "late"}, "Hours has a word that is no day"),
        ({"since": '"><script>'}, "is not a date or time"),
        ({"camera": "porch"}, "no such camera, only drive, yard"),
        ({"like": "gone"}, "no such track"),
    ],
    ids=str,
)
def test_a_bad_question_is_named(client, asked, words):
    api, page = (client.get(url, params=asked) for url in ("/api/tracks", "/search"))
    assert (api.status_code, page.status_code) == (422, 422)
    assert (words in api.json()["detail"], words in page.text) == (True, True)
    assert "<script>" not in page.text


def test_pictures_follow_the_retention(tmp_path):
    with station(tmp_path) as site:
        store, now = site.store, time.time()
        old, middling, new = tracks = [made_up("drive", now - h * 3600) for h in (50, 5, 1)]
        store.tracks.put(tracks)
        store.photos.add_scene("drive", old.start, PICTURE, b"")
        retention.tidy(store, Retention(days=2))
        assert [store.photos.thumbnail(track.id) for track in tracks] == [None, PICTURE, PICTURE]
        assert list(store.photos.scenes("drive", 0, now)) == []

        event = site.event()
        site.end(event)
        retention.tidy(store, Retention(gigabytes=0.9 * store.photos.size / retention.GIGABYTE))
        assert [store.photos.thumbnail(track.id) for track in tracks] == [None, None, PICTURE]
        assert store.event(event.id).picture
        assert store.tracks.between("drive", 0, now) == [middling, new]
        assert not retention.make_room(store, Retention(free_gigabytes=1e6))
        assert store.photos.size == 0


def test_a_damaged_file_of_pictures_costs_no_track(tmp_path, caplog):
    with station(tmp_path) as site:
        store, first = site.store, made_up("drive", BEGAN)
        store.tracks.put([first])
        next(store.photos.folder.iterdir()).write_bytes(b"noise" * 1000)
        store.tracks.put([replace(first, id=f"{first.id[:-8]}00000000")])
        assert store.photos.thumbnail(first.id) is None
        assert len(store.tracks.between("drive", 0, time.time())) == 2
        assert "cannot be kept" in caplog.text


def test_an_area_is_drawn_and_searched_in_a_browser(site, client, new_tab):
    listener, faults = socket.create_server((LOOPBACK, 0)), []
    url, pages = f"http://{LOOPBACK}:{listener.getsockname()[1]}", _Pages(site.app, listener)
    pages.start()
    try:
        page = new_tab(base_url=url)
        page.goto("/search")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Search")
        page.wait_for_load_state()  # The heading shows before the script listens to the form.
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        search_in(page, len(client.get("/api/tracks", params={"area": AREA}).json()))
    finally:
        pages.stop()
    assert faults == []


def search_in(page, in_the_area):
    def drag(x, y, width, height):
        page.wait_for_selector(".screen[style]")  # It has the picture's shape.
        frame = page.locator(".canvas").bounding_box()
        with page.expect_navigation():
            for share, then in (0, page.mouse.down), (1, page.mouse.up):
                across, down = x + share * width, y + share * height
                page.mouse.move(
                    frame["x"] + across * frame["width"], frame["y"] + down * frame["height"]
                )
                then()

    def all_pictures_show():
        pictures = page.locator("#found img")
        return pictures.evaluate_all("all => Promise.all(all.map(one => one.decode()))")

    heading, tracks = page.locator("#found > h2"), page.locator("#found > .matches > li")
    expect(tracks.last).to_contain_text("Animal · yard")
    page.get_by_label("Camera").select_option("drive")
    drag(0.3, 0.02, 0.4, 0.08)
    expect(heading).to_have_text("No tracks match")
    drag(X, Y, WIDTH, HEIGHT)
    expect(tracks).to_have_count(in_the_area)
    drawn = [
        float(number) for number in page.get_by_label("Area", exact=True).input_value().split(",")
    ]
    assert drawn == pytest.approx([X, Y, WIDTH, HEIGHT], abs=0.01)
    expect(page.locator(".canvas .areas polygon")).to_be_visible()
    assert len(all_pictures_show()) == in_the_area

    page.get_by_label("Look for").select_option(label="Changes")
    expect(page.locator(".change h3")).to_have_text(["Something disappeared", "Something appeared"])
    assert len(all_pictures_show()) > 4
    page.set_viewport_size({"width": 340, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.get_by_role("link", name="Similar").first.click()
    expect(heading).to_contain_text("the most alike first")
