"""Chromium on the cameras' pages: with a made-up store, and with a camera that has no model."""

import math
import socket
from contextlib import contextmanager

import pytest
from followed import FPS, scene
from live_parts import LOOPBACK, config_in, free_port, until
from playwright.sync_api import expect
from receivers import Receiver, station

from oddframe.live.cameras import camera
from oddframe.live.service import Service, _Pages
from oddframe.live.upkeep.manager import ModelManager
from oddframe.live.web import create_app

LEFT, RIGHT = (0.0, 0.0, 0.25, 0.25), (0.75, 0.75, 0.25, 0.25)


@pytest.fixture(scope="module")
def tab(new_tab):
    return new_tab(has_touch=True)


@pytest.fixture
def page(tab):
    errors = []
    tab.on("pageerror", note := lambda error: errors.append(error))
    tab.set_viewport_size({"width": 1100, "height": 900})
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.goto("about:blank")
    tab.remove_listener("pageerror", note)
    assert errors == []


@contextmanager
def serving(folder, cameras=("drive",), port=0, **settings):
    listener, picture = socket.create_server((LOOPBACK, port)), scene(0.2)[0]
    with station(folder, cameras, **settings) as site:
        for status in site.cameras.values():
            status.look = lambda: picture
        pages = _Pages(create_app(site.config, site.store, site.cameras), listener)
        site.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        pages.start()
        try:
            yield site
        finally:
            pages.stop()


@pytest.fixture
def site(tmp_path):
    with serving(tmp_path) as site:
        yield site


def on_picture(page, x, y):
    frame = page.locator("#areas .canvas").bounding_box()
    return frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]


def tap_corners(page, *corners):
    for corner in *corners, corners[0]:
        page.touchscreen.tap(*on_picture(page, *corner))


def drag(page, start, end):
    page.mouse.move(*on_picture(page, *start))
    page.mouse.down()
    page.mouse.move(*on_picture(page, *end))
    page.mouse.up()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_zone_drawn_on_a_camera_with_no_model_sends_its_alert(page, film, tmp_path, monkeypatch):
    monkeypatch.setattr(camera, "MOST_LAG_S", math.inf)
    monkeypatch.setattr(ModelManager, "due", False)  # A short film would soon be learned.
    cameras = {"drive": {"source": film(scene(12, crowd=3), FPS), "loop": True}}
    with (
        Receiver() as hook,
        Service(config_in(tmp_path, cameras, alerts={"webhook": hook.url})) as service,
    ):
        page.goto(f"{service.url}/cameras/drive")
        expect(page.locator("#areas img")).to_be_visible()
        button(page, "Draw a zone").tap()
        tap_corners(page, (0.1, 0.3), (0.9, 0.3), (0.98, 0.98), (0.02, 0.98))
        page.get_by_label("Name").fill("<b>yard</b>")
        page.get_by_label("Hours").fill("25:00-06:00")
        page.get_by_label("person").check()
        button(page, "Save zone").tap()
        expect(page.locator("#toast")).to_contain_text("a time that no clock shows")
        page.get_by_label("Hours").fill("22:00-06:00, 06:00-22:00")
        button(page, "Save zone").tap()
        expect(page.locator("#zones")).to_contain_text("<b>yard</b> person · 22:00-06:00")
        expect(page.locator(".trouble")).to_contain_text("Without a detector")

        alert = until(lambda: next((a for a in hook.alerts if a["type"] == "new"), None))
        assert alert["title"] == "drive: something in zone <b>yard</b>"
        assert alert["event"]["zone"] == "<b>yard</b>"
        assert service.cameras["drive"].manager.model is None
        assert [a["notice"]["kind"] for a in hook.alerts if a["type"] == "notice"] == ["zone"]
        page.goto(f"{service.url}/events/{alert['event']['id']}")
        expect(page.locator("article h3")).to_have_text("Something in zone <b>yard</b>")
        assert service.store.event(alert["event"]["id"]).picture


def test_a_zone_is_changed_and_removed_but_not_one_from_the_config(page, tmp_path):
    source = f"rtsp://{LOOPBACK}:{free_port()}/drive"
    with serving(tmp_path, {"drive": {"source": source, "zones": {"gate": LEFT}}}) as site:
        site.store.change_settings("drive", zones={"yard": {"area": RIGHT, "kinds": "animal"}})
        page.goto(f"{site.url}/cameras/drive")
        expect(page.locator("#zones li").filter(has_text="gate")).to_contain_text("in the config")
        button(page, "Change zone yard").click()
        page.get_by_label("Name").fill("gate")
        button(page, "Save zone").click()
        expect(page.locator("#toast")).to_contain_text("already")
        page.get_by_label("Name").fill("lawn")
        page.get_by_label("Least stay").fill("30")
        drag(page, (0.5, 0.5), (0.75, 1.05))
        button(page, "Save zone").click()
        expect(page.locator("#zones")).to_contain_text("lawn animal · always · for 30 s")
        ((name, zone),) = site.store.settings("drive").zones.items()
        assert (name, zone.area.bounds) == ("lawn", pytest.approx((0.5, 0.5, 0.25, 0.5), abs=0.01))
        button(page, "Remove zone lawn").click()
        expect(page.locator(".canvas b")).to_have_text(["gate"])


def test_saving_areas_keeps_those_that_were_saved_elsewhere_unseen(page, site):
    site.store.change_settings("drive", ignored=[LEFT])
    page.goto(f"{site.url}/cameras/drive")
    page.route(f"{site.url}/cameras/drive", lambda asked: asked.abort())
    site.store.change_settings("drive", ignored=[LEFT, RIGHT], zones={"yard": LEFT})
    expect(page.locator("#unreachable")).to_be_visible()
    button(page, "Remove area 1").click()
    button(page, "Draw an area to ignore").click()
    tap_corners(page, *(triangle := [(0.3, 0.6), (0.5, 0.2), (0.7, 0.6)]))
    button(page, "Save areas").click()
    expect(page.locator("#toast")).to_contain_text("saved")
    (kept, drawn), zones = site.store.settings("drive").ignored, site.store.settings("drive").zones
    assert (kept, [*zones]) == (RIGHT, ["yard"])
    assert list(drawn) == [pytest.approx(corner, abs=0.01) for corner in triangle]


def test_an_open_page_follows_the_areas_and_the_sensitivity(page, site):
    page.goto(f"{site.url}/cameras/drive")
    expect(page.get_by_role("slider")).to_be_enabled()
    drag(page, (0.4, 0.4), (0.6, 0.6))
    site.store.change_settings("drive", ignored=[LEFT], sensitivity=1.37)
    expect(page.locator(".canvas .ignored")).to_have_count(2)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuetext", "1.37")
    expect(page.locator("#sensitivity .value")).to_have_text("1.37")
    expect(button(page, "Save")).to_be_disabled()


@pytest.mark.parametrize("path", ["/", "/cameras/drive"])
def test_a_second_tap_on_snooze_does_not_end_it(page, site, path):
    page.set_viewport_size({"width": 360, "height": 1400})
    page.goto(site.url + path)
    place = button(page, "Snooze 1 h").bounding_box()
    for _ in range(2):
        with page.expect_response("**/api/cameras/drive"):
            page.touchscreen.tap(place["x"] + 20, place["y"] + place["height"] / 2)
        expect(page.get_by_text("Snoozed until")).to_be_visible()
        assert site.store.settings("drive").snoozed_until > 0
    button(page, "Resume").tap()
    expect(page.get_by_text("Snoozed until")).to_be_hidden()


def test_a_camera_says_that_all_is_ignored_and_an_area_under_another_can_be_removed(page, site):
    halves = [(0.0, 0.0, 0.5, 1.0), (0.5, 0.0, 0.5, 1.0)]
    site.store.change_settings("drive", ignored=[LEFT, *halves])
    page.goto(site.url)
    expect(page.locator("h1")).to_have_text("Watching 0 of 1 camera")
    page.goto(f"{site.url}/cameras/drive")
    expect(page.locator("#state-drive")).to_have_text("Not watching")
    expect(page.locator(".trouble")).to_contain_text("The whole picture is ignored")
    button(page, "Remove area 3").click()
    button(page, "Remove area 1").dblclick()
    button(page, "Save areas").click()
    expect(page.locator("#state-drive")).to_have_text("Watching")
    assert site.store.settings("drive").ignored == (halves[0],)


def test_the_sensitivity_panel_recovers_from_a_failed_request(page, site):
    page.route("**/replay", lambda asked: asked.abort())
    page.goto(f"{site.url}/cameras/drive")
    expect(page.locator("#sensitivity output")).to_contain_text("trying again")
    page.unroute("**/replay")
    expect(page.get_by_role("slider")).to_be_enabled()
    page.get_by_role("slider").press("ArrowRight")
    button(page, "Save").click()
    expect(button(page, "Save")).to_be_disabled()
    assert site.store.settings("drive").sensitivity == 1.1


def test_no_camera_is_said_to_be_watched_once_it_or_the_server_has_gone(page, tmp_path):
    port = free_port()
    with serving(tmp_path, ("drive", "gate"), port) as site:
        page.goto(site.url)
        expect(page.locator(".state")).to_have_text(["Watching"] * 2)
    expect(page.locator(".state")).to_have_text(["Unknown"] * 2)
    expect(page.locator("main")).not_to_contain_text("Watching")
    expect(page.locator(".state.watching, .gauge")).to_have_count(0)
    with serving(tmp_path, ("drive", "gate"), port):
        expect(page.locator(".state.watching")).to_have_text(["Watching"] * 2)
    with serving(tmp_path, ("porch", "gate"), port):
        expect(page.locator(".camera h3")).to_have_text(["porch", "gate"])
        page.goto(f"{site.url}/cameras/porch")
    with serving(tmp_path, ("drive",), port):
        expect(page.locator("main")).to_contain_text("There is no such camera")


@pytest.mark.parametrize("text_px", [15, 32])
def test_the_menu_wraps_between_words_on_a_narrow_screen(page, tmp_path, text_px):
    page.set_viewport_size({"width": 320, "height": 640})
    with serving(tmp_path, password="let me in") as site:
        page.goto(site.url)
        page.get_by_label("Password").fill("let me in")
        page.keyboard.press("Enter")
        expect(button(page, "Sign out")).to_be_visible()
        page.evaluate(f"document.body.style.fontSize = '{text_px}px'")
        lines_and_right_ends = """(items) => items.map((item) => {
            const text = document.createRange();
            text.selectNodeContents(item);
            return [text.getClientRects().length, text.getBoundingClientRect().right];
        })"""
        found = page.locator("nav.site :is(a, button)").evaluate_all(lines_and_right_ends)
    assert len(found) >= 4
    assert [(lines, right <= 320) for lines, right in found] == [(1, True)] * len(found)
