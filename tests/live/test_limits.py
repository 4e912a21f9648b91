"""The cool-down and the first day's limit hold back repeats, and nothing else."""

import time

import pytest

from oddframe.live.store import Store, TimedBox, limits

FAST, LEFT = "faster than usual here", "something left behind or moved"


class Camera:
    def __init__(self, store, learning):
        self.store, self.learning = store, learning
        self.limit = "still learning" if learning else "cool-down"

    def begin(self, peak, reason=FAST, x=0.1):
        now = time.time()
        told = now, peak, now, reason, [TimedBox(now, x, 0.4, 0.1, 0.2, peak)]
        return self.store.add_event("drive", now, *told, learning=self.learning)

    def go_on(self, event, peak, reason=FAST, x=0.1, ongoing=True):
        now = time.time()
        boxes = [*event.boxes, TimedBox(now, x, 0.4, 0.1, 0.2, peak)]
        self.store.update_event(event.id, now, peak, now, reason, boxes, ongoing=ongoing)
        return [alert.kind for alert in self.store.outbox.about(event.id)]


@pytest.fixture(params=[False, True], ids=["cool-down", "first day"])
def camera(request, tmp_path, monkeypatch):
    """It has just alerted an event of 1.05."""
    monkeypatch.setattr(limits, "FREE_WHILE_LEARNING", 1)
    with Store(tmp_path, ["hook"], cooldown_s=0 if request.param else 3600) as store:
        made = Camera(store, request.param)
        made.first = made.begin(1.05)
        yield made


def test_a_clearly_worse_event_gets_through_and_its_repeats_do_not(camera):
    fates = [camera.begin(peak).suppressed for peak in (1.2, 19, 22, 22.5, 19, 1.1)]
    assert fates == [camera.limit, None, None, *[camera.limit] * 3]


@pytest.mark.parametrize("difference", [{"reason": LEFT}, {"x": 0.8}])
def test_a_different_event_gets_through_once(camera, difference):
    assert [camera.begin(1.02, **difference).suppressed for _ in "ab"] == [None, camera.limit]
    assert camera.begin(1.02).suppressed == camera.limit


@pytest.mark.parametrize("change", [{"peak": 9}, {"reason": LEFT}, {"x": 0.8}])
def test_an_event_that_begins_as_a_repeat_is_alerted_when_it_stops_being_one(camera, change):
    event, changed = camera.begin(1.05), {"peak": 1.2} | change
    assert camera.go_on(event, 1.1) == []
    assert camera.go_on(event, **changed) == camera.go_on(event, **changed) == ["new"]
    assert camera.store.event(event.id).suppressed is None
    assert camera.go_on(event, **changed, ongoing=False) == ["new", "end"]


def test_growth_that_is_first_heard_of_at_the_end_is_alerted_too(camera):
    assert camera.go_on(camera.begin(1.05), 9, ongoing=False) == ["new", "end"]


def test_an_event_that_takes_the_same_course_as_the_alerted_one_is_a_repeat(camera):
    camera.go_on(camera.first, 2.8, LEFT, x=0.8, ongoing=False)
    assert camera.go_on(camera.begin(1.05), 2.9, LEFT, x=0.8, ongoing=False) == []


def test_a_mild_alert_whose_event_grew_far_worse_does_not_hide_the_next(camera):
    camera.go_on(camera.first, 20, ongoing=False)
    assert camera.begin(19).suppressed is None


def test_a_repeat_that_outlasts_the_limit_is_alerted_then(camera, monkeypatch):
    event = camera.begin(1.05)
    monkeypatch.setattr(time, "time", lambda: event.start + 3700)
    assert camera.go_on(event, 1.05) == ["new"]


def test_the_switch_and_a_normal_mark_hold_however_an_event_grows(camera):
    marked, other = camera.begin(1.05), camera.begin(1.05)
    camera.store.mark(marked.id, "normal")
    assert camera.go_on(marked, 20) == []
    camera.store.change_settings("drive", alerts=False)
    assert camera.go_on(other, 20) == []
    assert camera.begin(20).suppressed == "switched off"
