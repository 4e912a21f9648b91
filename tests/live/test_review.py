"""Chromium on the pages of a running service, whose camera is a short film of a runner."""

import math
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from live_parts import LOOPBACK, config_in, until
from playwright.sync_api import expect
from receivers import Station

from oddframe.demo.scene import Incident, render
from oddframe.live.cameras import camera
from oddframe.live.service import Service

PASSWORD = "let me in"


@pytest.fixture(scope="module")
def service(film, light_folder, tmp_path_factory):
    source = film(render(4, seed=3, incidents=[Incident("runner", 1, 2.5)]))
    model = shutil.copytree(light_folder, tmp_path_factory.mktemp("marked") / "model")
    cameras = {"drive": {"source": source, "model": model}}
    config = config_in(tmp_path_factory.mktemp("served"), cameras, password=PASSWORD)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(camera, "MOST_LAG_S", math.inf)  # A busy machine must not lose the runner.
        with Service(config) as running:
            yield running


@pytest.fixture(scope="module")
def phone(new_tab, service):
    """Signed in. It has a keyboard and a mouse too."""
    page = new_tab(base_url=service.url, viewport={"width": 340, "height": 640}, has_touch=True)
    page.goto("/events")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Latest events")
    page.wait_for_load_state()
    return page


@pytest.fixture
def page(phone, service):
    """Every test also checks that the page asked no other host for anything, and had no error."""
    faults = []
    listeners = {
        "request": lambda sent: sent.url.startswith(service.url) or faults.append(sent.url),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
    }
    for kind, listener in listeners.items():
        phone.on(kind, listener)
    yield phone
    for kind, listener in listeners.items():
        phone.remove_listener(kind, listener)
    assert faults == []


@pytest.fixture
def runner(service):
    """Its event, once the film is over."""
    until(lambda: any(event.clip for event in service.store.events("drive")))
    (event,) = service.store.events("drive")
    return service.store.event(event.id)


def test_a_new_event_appears_plays_with_its_boxes_and_is_marked_by_one_key(page, service):
    page.goto("/events?camera=drive")
    card = page.locator("article")
    expect(card.locator("h3")).to_have_text("Faster than usual here")
    card.locator("h3").click()
    expect(card.locator("video")).to_be_visible()
    event = service.store.event(card.get_attribute("data-id"))

    box = max(event.boxes, key=lambda box: box.score)
    seek = "(video, seconds) => { video.pause(); video.currentTime = seconds }"
    card.locator("video").evaluate(seek, box.time - event.clip_start + 0.02)
    drawn = card.locator(f'.boxes rect[x="{round(box.x, 4):g}"][y="{round(box.y, 4):g}"]')
    expect(drawn).to_be_visible()
    picture = card.locator("video").bounding_box()
    assert card.locator(".boxes").bounding_box() == picture
    shape = card.locator("video").evaluate("(video) => video.videoWidth / video.videoHeight")
    assert picture["width"] / picture["height"] == pytest.approx(shape, rel=0.01)

    for keys, mark, told in [
        ("n", "normal", "Marked as normal"),
        ("ku", "unusual", "Marked as unusual"),
        ("z", "normal", "Undone"),
    ]:
        page.keyboard.type(keys)
        expect(page.get_by_role("status").last).to_contain_text(told)
        expect(card.get_by_role("button", pressed=True)).to_have_attribute("data-mark", mark)
        until(lambda mark=mark: service.store.event(event.id).mark == mark)
    card.get_by_role("button", name="Normal").tap()
    expect(card.get_by_role("button", pressed=True)).to_have_count(0)
    until(lambda: service.store.event(event.id).mark is None)


def test_quick_keys_mark_one_event_after_another_while_a_new_one_waits_aside(page, service):
    site = Station(service.config, service.store, service.cameras)
    older, newer = (site.event("shed", start).id for start in (1e9, 1e9 + 60))
    page.goto("/events?camera=shed&mark=none")
    newest = site.event("shed", 1e9 + 120).id
    page.keyboard.type("jkk")
    page.keyboard.type("nu")
    expect(page.locator("[aria-pressed=true]")).to_have_count(2)
    until(lambda: service.store.event(newer).mark and service.store.event(older).mark)
    marks = [service.store.event(each).mark for each in (newest, newer, older)]
    assert marks == [None, "normal", "unusual"]
    page.get_by_role("button", name="1 new").click()
    expect(page.locator("article")).to_have_count(1)


def test_areas_are_drawn_by_finger_or_mouse_and_count_once_saved(page, service, runner):
    page.goto("/cameras/drive")
    page.get_by_role("button", name="Draw an area").tap()
    frame = page.locator("#areas img").bounding_box()

    def at(x, y):
        return {"x": frame["x"] + x * frame["width"], "y": frame["y"] + y * frame["height"]}

    touch = page.context.new_cdp_session(page)
    for kind, points in ("Start", [at(0.5, 0.8)]), ("Move", [at(0.1, 0.4)]), ("End", []):
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.get_by_label("Remove area 1")).to_be_visible()
    page.mouse.move(**at(0.75, 0.25))
    page.mouse.down()
    page.mouse.move(**at(1.02, -0.1))
    page.mouse.up()
    expect(page.get_by_label("Remove area 2")).to_be_visible()
    assert service.store.settings("drive").ignored == ()
    page.get_by_role("button", name="Save areas").click()
    expect(page.locator("#toast")).to_contain_text("saved")
    wanted = [(0.1, 0.4, 0.4, 0.4), (0.75, 0, 0.25, 0.25)]
    assert [*service.store.settings("drive").ignored] == [
        pytest.approx(a, abs=0.01) for a in wanted
    ]

    page.reload()
    page.get_by_label("Remove area 1").click()
    page.get_by_role("button", name="Save areas").click()
    expect(page.locator("#toast")).to_contain_text("saved")
    assert service.store.settings("drive").ignored == (pytest.approx(wanted[1], abs=0.01),)


def test_sensitivity_snooze_and_switch_are_set_on_the_page(page, service, runner):
    until(lambda: len(service.store.scores("drive", runner.end, math.inf)[0]))
    page.goto("/cameras/drive")
    expect(page.locator("#sensitivity output")).to_contain_text("1 event")
    page.get_by_role("slider").press("ArrowRight")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#toast")).to_contain_text("1.1")
    page.get_by_role("button", name="Snooze 1 h").click()
    expect(page.get_by_text("Snoozed until")).to_be_visible()
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    settings = service.store.settings("drive")
    assert (settings.sensitivity, settings.alerts, settings.snoozed_until > 0) == (1.1, False, True)


def test_no_page_scrolls_sideways_on_a_phone(page, runner):
    page.goto(f"/events/{runner.id}")
    its_day = page.get_by_role("link", name="that day").get_attribute("href")
    for path in page.url, its_day, "/", "/cameras/drive":
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def test_another_site_in_a_signed_in_browser_sees_and_changes_nothing(
    phone, service, runner, tmp_path
):
    attempts = """async (url) => {
        const picture = Object.assign(new Image(), { src: `${url}/api/cameras/drive/picture.jpg` });
        const change = { method: "POST", mode: "no-cors", credentials: "include" };
        const tried = await Promise.allSettled([
            picture.decode(),
            fetch(`${url}/api/events`, { credentials: "include" }),
            fetch(`${url}/api/cameras/drive/test-alert`, change),
        ]);
        return tried.map(({ status }) => status);
    }"""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    (tmp_path / "index.html").write_text(f'<iframe src="{service.url}/"></iframe>')
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.01], daemon=True).start()
        phone.goto(f"http://{LOOPBACK}:{other.server_port}")
        other.shutdown()
    assert phone.frames[1].locator("#headline").count() == 0
    assert phone.evaluate(attempts, service.url) == ["rejected"] * 3
    assert "test" not in {notice.kind for notice in service.store.notices()}
    phone.goto("/")
    assert phone.evaluate(attempts, service.url) == ["fulfilled"] * 3
