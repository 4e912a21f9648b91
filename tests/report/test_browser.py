import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from reported import event, explain, filmed, id_of, listed

from oddframe.detection.findings import Notice
from oddframe.footage.coverage import Problem
from oddframe.report.page import write_report
from oddframe.results.scan import Scan

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ODD = """"><script>document.title='run'</script><img src=x> 'a' 100%25 #1 {{ 7*7 }} &amp;"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    clips = [
        filmed(folder / "a.mp4", 20),
        listed(folder / "b.mp4", 3600, ODD, problems=[Problem(ODD, 60, 120)]),
        listed(folder / "c.mp4", 5, os.fsdecode(b"caf\xe9") + "x" * 200),
    ]
    clips[1].gone = True
    events = [event(1, 2, 3, peak=2), event(2, 9, 10, peak=4), event(3, 16, 17, peak=1.5)]
    events.append(event(4, 1800, 1801, peak=1.2, clip=ODD))
    notices = [Notice("covered", ODD, 0, 0, 200, 300, ODD)]
    scan = Scan(clips, events, notices, {"path": ODD, "calibration": {"speed": [1, 2]}})
    write_report(scan, folder / "50% #2", explain, media=True)
    return (folder / "50% #2" / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    """Every test also checks that the page asked for nothing but files and logged no error."""
    page = browser.new_page(viewport={"width": 1280, "height": 1300})
    page.requested, errors = [], []
    page.on("request", lambda request: page.requested.append(request.url))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    yield page
    page.close()
    assert errors == []
    assert all(url.startswith(address.removesuffix("report.html")) for url in page.requested)


def plays_alone(page, number):
    expect(page.locator("article.current")).to_have_id(f"event-{id_of(number)}")
    for _ in range(300):
        playing = page.evaluate(
            """[...document.querySelectorAll("video")].filter((video) => !video.paused).map(
                (v) => v.currentTime > 0.2 && v.videoWidth > 0 && v.closest("article").id)"""
        )
        if playing == [f"event-{id_of(number)}"]:
            return True
        page.wait_for_timeout(50)
    return False


def test_the_worst_event_plays_by_itself_and_no_other_clip_is_fetched(page):
    assert plays_alone(page, 2)
    assert {url.rpartition("/")[2] for url in page.requested if url.endswith(".mp4")} == {
        f"event-{id_of(2)}.mp4"
    }
    assert page.evaluate("[...document.images].slice(0, 3).every((image) => image.naturalWidth)")


def test_j_and_k_go_through_the_events_worst_first_and_stop_at_the_ends(page):
    for keys, number in [("j", 1), ("j", 3), ("jjjk", 3), ("kkkk", 2)]:
        page.keyboard.type(keys)
        assert plays_alone(page, number)
        expect(page.locator("article.current video")).to_be_in_viewport(ratio=1)


def test_a_faster_speed_carries_over_to_the_next_clip(page):
    page.keyboard.type("ffj")
    assert plays_alone(page, 1)
    assert page.locator(f"#event-{id_of(1)} video").evaluate("(video) => video.playbackRate") == 4


def test_scrolling_to_a_clip_or_clicking_it_plays_it(page):
    page.keyboard.press("j")
    page.locator(f"#event-{id_of(3)} video").click(position={"x": 99, "y": 30})
    assert plays_alone(page, 3)
    page.evaluate("scrollTo(0, 0)")
    assert plays_alone(page, 2)


def test_a_click_near_a_mark_in_the_timeline_goes_to_its_event(page):
    track = page.locator(".track").first
    track.click(position={"x": track.bounding_box()["width"] * 0.95, "y": 10})
    assert plays_alone(page, 3)
    page.reload()
    assert plays_alone(page, 3)


def test_events_can_be_put_in_order_of_time(page):
    page.get_by_label("Order").select_option("by time")
    assert plays_alone(page, 1)
    page.keyboard.press("j")
    assert plays_alone(page, 2)


def test_the_video_of_all_events_plays_in_place_of_a_clip(page):
    page.get_by_text("events in one video").click()
    expect(page.locator("article.current")).to_have_count(0, timeout=60_000)
    expect(page.locator("#reel video")).not_to_have_js_property("currentTime", 0, timeout=60_000)
    page.keyboard.press("j")
    assert plays_alone(page, 2)


def test_odd_names_stay_text(page):
    assert page.title().startswith("4 events in the ")
    for part in ("#problems", "#timelines", "#notices", f"#event-{id_of(4)}", "footer"):
        assert ODD in page.locator(part).text_content()
    assert page.locator("script").count() == 1


def test_a_phone_needs_no_sideways_scrolling_and_has_buttons(page):
    page.set_viewport_size({"width": 340, "height": 640})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.keyboard.press("j")
    for button, number in [("Next", 1), ("Back", 2)]:
        page.get_by_role("button", name=button).click()
        assert plays_alone(page, number)


def test_j_does_not_pass_over_an_event_that_is_half_in_view(page):
    video = page.locator(f"#event-{id_of(2)} video").bounding_box()
    page.set_viewport_size({"width": 1280, "height": round(video["y"] + 0.7 * video["height"])})
    page.keyboard.press("j")
    assert plays_alone(page, 2)
    expect(page.locator(f"#event-{id_of(2)}")).to_be_in_viewport(ratio=1)


def test_the_page_follows_the_dark_setting(page):
    def background(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert background("light") != background("dark")
