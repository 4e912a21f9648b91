import os
import re
import shlex
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from reported import event, explain, filmed, id_of, listed, spanning, timed

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.detection.findings import Notice
from oddframe.footage.coverage import Problem
from oddframe.report.page import write_report
from oddframe.results.scan import Scan

ODD = """"><script>document.title='run'</script><img src=x> 'a' 100%25 #1 {{ 7*7 }} &amp;"""
BERLIN = ZoneInfo("Europe/Berlin")
MORNING = datetime(2026, 10, 24, 9, tzinfo=BERLIN)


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
def tab(new_tab):
    return new_tab()


@pytest.fixture
def blank(tab):
    """Every test also checks that the page asked for nothing but files and logged no error."""
    tab.goto("about:blank")
    tab.set_viewport_size({"width": 1280, "height": 1300})
    tab.requested, errors = [], []
    listeners = {
        "request": lambda request: tab.requested.append(request.url),
        "console": lambda message: message.type == "error" and errors.append(message.text),
        "pageerror": lambda error: errors.append(error),
    }
    for kind, listener in listeners.items():
        tab.on(kind, listener)
    yield tab
    for kind, listener in listeners.items():
        tab.remove_listener(kind, listener)
    assert errors == []
    assert all(url.startswith(tab.requested[0].split("report.html")[0]) for url in tab.requested)


@pytest.fixture
def page(blank, address):
    blank.goto(address)
    return blank


@pytest.fixture
def report_of(blank, tmp_path):
    """Opens the report of files that are given as a camera, hours after MORNING and seconds."""

    def opened(files, events=()):
        clips = [
            timed(listed(None, seconds, f"f{n}", 25), MORNING + timedelta(hours=hours), camera)
            for n, (camera, hours, seconds) in enumerate(files)
        ]
        found = [
            replace(spanning(n, clips[file], 60 * n, clips[file], 60 * n + 5, peak=1 + n), **named)
            for n, (file, named) in enumerate(events, 1)
        ]
        write_report(Scan(clips, found, zone=BERLIN), tmp_path, None, media=False)
        blank.goto((tmp_path / "report.html").as_uri())
        return blank

    return opened


def pointed_at(page, row, share, click=False):
    box = page.locator(".track").nth(row).bounding_box()
    (page.mouse.click if click else page.mouse.move)(box["x"] + share * box["width"], box["y"] + 8)
    return page.locator("#pointed").inner_text()


def share_of(page, row, kind):
    track = page.locator(".track").nth(row)
    widths = track.locator(kind).evaluate_all("(all) => all.map((one) => one.getBBox().width)")
    return sum(widths) / track.bounding_box()["width"]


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
    assert len({card.bounding_box()["y"] for card in page.locator("article").all()}) == 1
    page.keyboard.press("Enter")
    for still in page.locator(".enlarged img").all():
        expect(still).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator(".enlarged figcaption")).to_have_text(
        ["Seen", "Expected", "What was unusual"]
    )


def test_j_and_k_go_through_the_events_worst_first_and_stop_at_the_ends(page):
    for keys, number in [("j", 1), ("j", 3), ("jjjk", 3), ("kkkk", 2)]:
        page.keyboard.type(keys)
        assert plays_alone(page, number)
        expect(page.locator("article.current video")).to_be_in_viewport(ratio=1)


def test_a_faster_speed_carries_over_to_the_next_clip(page):
    page.keyboard.type("ffj")
    assert plays_alone(page, 1)
    assert page.locator(f"#event-{id_of(1)} video").evaluate("(video) => video.playbackRate") == 4


def test_a_click_enlarges_a_thumbnail_and_space_pauses_it_without_scrolling(page):
    page.set_viewport_size({"width": 1280, "height": 700})
    page.locator(f"#event-{id_of(3)} video").click(position={"x": 99, "y": 30})
    assert plays_alone(page, 3)
    video = page.locator(".enlarged video")
    expect(video).to_be_in_viewport(ratio=1)
    top = page.evaluate("scrollY")
    page.keyboard.press("Space")
    expect(video).to_have_js_property("paused", True)
    page.keyboard.press("Space")
    assert plays_alone(page, 3)
    assert page.evaluate("scrollY") == top
    page.keyboard.press("Escape")
    expect(page.locator(".enlarged")).to_have_count(0)


def test_a_card_saves_its_clip_and_has_the_command_that_exports_it(page):
    page.keyboard.press("Enter")
    words = shlex.split(page.locator(".enlarged code", has_text="export").inner_text())
    assert words[:2] + words[3:5] == ["oddframe", "export", "--event", id_of(2)]
    clip = Path(words[2], "media", f"event-{id_of(2)}.mp4")
    with page.expect_download() as saving:
        page.get_by_role("link", name="Save clip").click()
    saved = saving.value
    assert (saved.suggested_filename, saved.path().read_bytes()) == (clip.name, clip.read_bytes())
    assert not re.search(r"event \d|Error|untaught|False", page.locator("body").inner_text())


def test_a_click_near_a_mark_in_the_timeline_goes_to_its_event(page):
    track = page.locator(".track").first
    track.click(position={"x": track.bounding_box()["width"] * 0.85 + 8, "y": 10})
    assert plays_alone(page, 3)
    page.reload()
    assert plays_alone(page, 3)


def test_events_can_be_put_in_order_of_time_and_a_reload_keeps_that(page):
    page.get_by_label("Order").select_option("by time")
    assert plays_alone(page, 1)
    page.reload()
    page.keyboard.press("j")
    assert plays_alone(page, 2)


def test_the_keys_follow_the_filters_and_the_address_keeps_them(report_of):
    runner = {"kind": "person", "reason": "a person, 3 times faster", "cause": "fast"}
    bag = {"kind": "bag", "reason": "left"}
    events = [(0, runner), (0, bag), (1, runner), (0, runner | {"reason": "a person, twice"})]
    page = report_of([("drive", 0, 3600), ("gate", 0, 3600)], events)
    page.get_by_label("Camera").select_option("drive")
    page.get_by_label("Reason").select_option("fast")
    page.get_by_label("Reason").press("j")
    expect(page.locator(".current[id]")).to_have_id(f"event-{id_of(1)}")
    page.reload()
    expect(page.locator("article:visible")).to_have_count(2)
    expect(page.locator("#position")).to_have_text("1 of 2")
    page.get_by_label("Kind").select_option("bag")
    expect(page.locator("#none")).to_be_visible()
    page.evaluate(f"location.hash = 'event-{id_of(2)}'")  # A link to an event beats the filters.
    expect(page.locator(".enlarged")).to_have_id(f"event-{id_of(2)}")


def test_all_time_without_footage_is_marked_and_each_day_has_a_row(report_of):
    page = report_of([("drive", 3, 3600), ("drive", 51, 7200), ("gate", 3, 3600)])
    rows = page.locator(".days > li > bdi")
    expect(rows).to_have_text(["Sat 24 Oct", "Sun 25 Oct", "Mon 26 Oct"] * 2)
    shares = [share_of(page, row, ".unrecorded") for row in range(6)]
    assert shares == pytest.approx([23 / 24, 1, 22 / 24, 23 / 24, 1, 1], abs=0.002)
    assert re.match(r"1(1:5|2:0)\d:\d\d · Not recorded", pointed_at(page, 1, 13 / 25))  # 25 hours


def test_a_short_quiet_file_shows_and_a_click_far_from_any_event_plays_none(report_of):
    files = [("drive", 0, 600), ("drive", 1.5, 5), ("drive", 4, 7200), ("gate", 5, 3600)]
    page = report_of(files, [(2, {})])
    assert "not recorded: drive 3 h 49 min, gate 5 h" in page.locator("header").inner_text()
    short = page.locator(".track .recorded").nth(1)
    assert short.evaluate("(band) => parseFloat(getComputedStyle(band).strokeWidth)") >= 3
    assert float(short.get_attribute("x")[:-1]) == 25
    assert re.match(r"1(1:59|2:00):\d\d · Not recorded", pointed_at(page, 0, 0.5, click=True))
    assert re.match(r"1(3:59|4:00):\d\d · Nothing unusual", pointed_at(page, 0, 5 / 6, click=True))
    expect(page.locator(".enlarged")).to_have_count(0)
    assert "Event at 13:01:00" in pointed_at(page, 0, 4 / 6)


def test_the_report_of_find_ranks_moments_and_claims_no_alarm(blank, film, tmp_path):
    footage = film(render(6, seed=3, incidents=[Incident("runner", 3, 4.5)]))
    scan = oddframe.find(footage, tmp_path, top=2, media=False)
    blank.goto((tmp_path / "report.html").as_uri())
    expect(blank.locator("h1")).to_have_text("The 2 strangest moments in 6.0 s of footage")
    assert "alarm" not in blank.locator("body").inner_text()
    blank.get_by_label("Order").select_option("by time")
    blank.keyboard.press("j")
    latest = max(scan.events, key=lambda event: event.start)
    expect(blank.locator("article.current")).to_have_id(f"event-{latest.id}")


def test_the_video_of_all_events_plays_in_place_of_a_clip(page):
    page.get_by_text("events in one video").click()
    expect(page.locator("article.current")).to_have_count(0, timeout=60_000)
    expect(page.locator("#reel video")).not_to_have_js_property("currentTime", 0, timeout=60_000)
    page.keyboard.press("j")
    assert plays_alone(page, 2)
    expect(page.locator("#reel video")).to_have_js_property("paused", True)


def test_odd_names_stay_text(page):
    assert page.title().startswith("4 events in the ")
    for part in ("#problems", "#timelines", "#notices", f"#event-{id_of(4)}", "footer"):
        assert ODD in page.locator(part).text_content()
    assert page.locator("script").count() == 1


def test_a_phone_needs_no_sideways_scrolling_and_has_buttons(page):
    page.set_viewport_size({"width": 340, "height": 640})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.locator("article").first.click()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for button, number in [("Next", 1), ("Back", 2)]:
        page.get_by_role("button", name=button).click()
        assert plays_alone(page, number)


def test_the_page_follows_the_dark_setting(page):
    def background(scheme):
        page.emulate_media(color_scheme=scheme)
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert background("light") != background("dark")
