"""Chromium on the events page, with a made-up store and no cameras behind it."""

import socket
import time

import pytest
from live_parts import LOOPBACK, until
from playwright.sync_api import expect
from receivers import PICTURE, station
from videos import numbered, write_video

from oddframe.live.service import _Pages
from oddframe.live.store import TimedBox
from oddframe.live.web import create_app

FAST, LEFT = "faster than usual here", "something left behind or moved"


@pytest.fixture(scope="module")
def tab(new_tab):
    page = new_tab(has_touch=True)
    page.clock.install()  # It runs on, and a test can skip a wait.
    return page


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    listener = socket.create_server((LOOPBACK, 0))
    with station(tmp_path_factory.mktemp("events"), ("drive", "gate")) as site:
        pages = _Pages(create_app(site.config, site.store, site.cameras), listener)
        site.url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
        pages.start()
        yield site
        pages.stop()


@pytest.fixture
def site(served):
    """With four events of one day, whose `ids` are newest first."""
    served.store.database.write("DELETE FROM events")
    noon = time.time() // 86400 * 86400 - 43200
    served.ids = []
    things = [("drive", "person", FAST), ("gate", "bicycle", FAST), ("drive", "bag", LEFT)]
    for number, (camera, kind, cause) in enumerate([*things, things[0]]):
        start = noon - 600 * number
        boxes = [TimedBox(start + n / 5, 0.25, 0.5, 0.25, 0.25, 1.5) for n in range(10)]
        told = (camera, start, start + 2, 1.5, start, f"a {kind}, no. {number}", boxes, PICTURE)
        served.ids.append(served.store.add_event(*told, kind=kind, cause=cause).id)
    return served


@pytest.fixture
def page(tab, site):
    errors = []
    tab.on("pageerror", note := lambda error: errors.append(error))
    tab.set_viewport_size({"width": 1280, "height": 900})
    tab.goto(f"{site.url}/events")
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.remove_listener("pageerror", note)
    assert errors == []


def card(page, site, number):
    return page.locator(f"#event-{site.ids[number]}")


def marks(site):
    return [site.store.event(each).mark for each in site.ids]


def come_to_be(page, site, wanted):
    until(lambda: page.wait_for_timeout(20) or marks(site) == wanted)
    return True


def with_a_clip(page, site, tmp_path):
    write_video(tmp_path / "clip.mp4", numbered(10), 5)
    site.store.add_clip(site.ids[0], tmp_path / "clip.mp4", site.store.event(site.ids[0]).start)
    page.reload()


def test_it_opens_on_a_grid_whose_filters_the_keys_follow_and_the_address_keeps(page, site):
    assert len({card(page, site, n).bounding_box()["y"] for n in range(4)}) == 1
    page.get_by_label("Reason").select_option(FAST)
    expect(page.locator("article")).to_have_count(3)
    page.wait_for_load_state()
    page.get_by_label("Kind").select_option("person")
    expect(page.locator("article")).to_have_count(2)
    page.reload()
    expect(page.get_by_label("Reason")).to_have_value(FAST)
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.locator("article.enlarged")).to_have_attribute("data-id", site.ids[3])
    page.keyboard.press("Escape")
    expect(page.locator("article.enlarged")).to_have_count(0)


def test_boxes_counts_and_list_agree_also_after_going_back(page, site):
    site.store.mark(site.ids[1], "normal")
    page.get_by_label("Mark").select_option("Normal")
    expect(page.locator("article")).to_have_count(1)
    assert sum(map(int, page.locator("#week b").all_inner_texts()[:7])) == 1
    page.locator("#week a:has(b:text-is('1'))").click()
    expect(page.locator("#strips a")).to_have_count(1)
    page.go_back()
    page.go_back()
    expect(page.locator("article")).to_have_count(4)
    expect(page.get_by_label("Mark")).to_have_value("")


def test_a_typed_date_counts_when_it_is_entered(page, site):
    page.goto(f"{site.url}/events?day=2024-03-05")
    asked = []
    page.on("framenavigated", note := lambda frame: asked.append(frame.url))
    page.get_by_label("Day", exact=True).press_sequentially("1212", delay=30)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Thu 12 Dec")
    page.remove_listener("framenavigated", note)
    assert len(asked) == 1


@pytest.mark.parametrize("fate", ["refused", "hangs"])
def test_a_mark_that_is_not_saved_stays_in_sight_holds_none_back_and_is_tried_again(
    page, site, fate
):
    def spoil(route):
        if fate == "refused":
            route.fulfill(status=503, json={"detail": "The disk is full."})

    page.route(f"**/{site.ids[0]}/mark", spoil)
    page.keyboard.type("nu")
    expect(page.locator("#toast")).to_contain_text("Marked as unusual")
    page.clock.fast_forward(9000)
    expect(page.locator("#unsaved")).to_be_visible()
    expect(page.locator("article.unsaved")).to_have_attribute("data-id", site.ids[0])
    assert marks(site) == [None, "unusual", None, None]
    if fate == "hangs":
        page.reload()
    page.unroute_all(behavior="ignoreErrors")
    page.clock.fast_forward(9000)
    assert come_to_be(page, site, ["normal", "unusual", None, None])
    expect(page.locator("#unsaved")).to_be_hidden()


def test_keys_beyond_the_last_card_mark_nothing(page, site):
    page.keyboard.type("nnnunnjn")
    assert come_to_be(page, site, ["normal", "normal", "normal", "unusual"])
    expect(card(page, site, 3).get_by_role("button", pressed=True)).to_have_text("u Unusual")
    page.keyboard.type("kn")
    assert come_to_be(page, site, ["normal"] * 4)


def test_keys_mark_the_card_that_has_the_focus_and_a_double_click_is_one(page, site):
    page.keyboard.press("j")
    while not card(page, site, 2).evaluate("(card) => card.contains(document.activeElement)"):
        page.keyboard.press("Tab")
    page.keyboard.press("u")
    card(page, site, 0).get_by_role("button", name="Normal").dblclick()
    expect(card(page, site, 0).get_by_role("button", pressed=True)).to_have_count(1)
    assert come_to_be(page, site, ["normal", None, "unusual", None])


def test_a_phone_has_two_columns_and_can_undo_every_mark(page, site):
    page.set_viewport_size({"width": 320, "height": 640})
    assert len({card(page, site, n).bounding_box()["x"] for n in range(4)}) == 2
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for number in range(3):
        card(page, site, number).get_by_role("button", name="Normal").tap()
    assert come_to_be(page, site, ["normal"] * 3 + [None])
    for _ in range(3):
        page.locator("#undo").tap()
    assert come_to_be(page, site, [None] * 4)
    expect(page.locator("#undo")).to_be_disabled()


def test_a_card_that_its_mark_took_off_the_list_still_follows_its_event(page, site):
    page.goto(f"{site.url}/events?mark=none")
    page.keyboard.press("n")
    assert come_to_be(page, site, ["normal", None, None, None])
    expect(card(page, site, 0)).to_contain_text("Going on")
    site.end(site.store.event(site.ids[0]))
    site.store.mark(site.ids[0], "unusual")
    page.clock.fast_forward(3000)
    expect(card(page, site, 0)).not_to_contain_text("Going on")
    expect(card(page, site, 0).get_by_role("button", pressed=True)).to_contain_text("Unusual")
    expect(page.locator("#newer")).to_be_hidden()


@pytest.mark.parametrize("cut", ["**/api/events/*", "**/clip.mp4"])
def test_play_works_again_after_the_network_was_cut(page, site, tmp_path, cut):
    page.route(cut, lambda route: route.abort())
    with_a_clip(page, site, tmp_path)
    expect(page.locator("#toast")).to_be_visible()
    page.unroute_all()
    page.get_by_label("Play").click()
    expect(page.locator("video")).to_be_visible()
    expect(page.locator("video")).not_to_have_js_property("currentTime", 0)


def test_full_screen_has_the_boxes_on_the_picture(page, site, tmp_path):
    with_a_clip(page, site, tmp_path)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Full screen").click()
    expect(page.locator(":fullscreen .boxes rect")).to_be_visible()
    picture = page.locator("video").bounding_box()
    assert page.locator(".boxes").bounding_box() == picture
    assert (picture["width"], picture["width"] / picture["height"]) == pytest.approx(
        (1280, 1.5), 0.01
    )
    page.get_by_role("button", name="Full screen").click()
    expect(page.locator(":fullscreen")).to_have_count(0)
