from dataclasses import replace
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from effects import FAULTS

from oddframe.demo.scene import render
from oddframe.detection.readings import Collector, Reading, Region
from oddframe.footage.coverage import Coverage
from oddframe.live.cameras import tracker as tracker_module
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.cameras.tracker import Tracker
from oddframe.live.cameras.watcher import Watcher

EPOCH = 1_700_000_000


class Heard:
    def __init__(self):
        self.now = 0.0
        self.raised, self.events, self.notices, self.scores = {}, {}, {}, []

    def event_began(self, event):
        assert not any(other.ongoing for other in self.events.values())
        self.raised[event.id], self.events[event.id] = self.now, event

    def event_changed(self, event):
        assert event.id in self.events
        self.events[event.id] = event

    def notice_began(self, notice_id, kind, message, start):
        self.notices[notice_id] = [kind, start - EPOCH, None]

    def notice_ended(self, notice_id, message, end):
        self.notices[notice_id][2] = end - EPOCH

    def scores_settled(self, times, scores):
        self.scores += scores.tolist()


def followed(model, readings, sensitivity=1.0, finish=True, size=(400, 400)):
    """What the tracker tells, and a scan's events and notices."""
    heard, collector = Heard(), Collector()
    tracker = Tracker(model.event_rules(size), heard)
    for reading in readings:
        heard.now = reading.seconds
        tracker.push(reading, EPOCH + reading.seconds, sensitivity)
        collector.add(reading)
    if finish:
        tracker.finish()
    coverage = Coverage(*size, frames=len(readings), seconds=len(readings) / 10)
    found = model.findings("", [collector.readings()], coverage)
    return heard, found.events, found.notices


def spans(heard):
    return [(round(e.start - EPOCH, 3), round(e.end - EPOCH, 3)) for e in heard.events.values()]


def detected(model, pictures):
    detector = model.detector()
    readings = [r for n, picture in enumerate(pictures) for r in detector.push(picture, n / 10)]
    return readings + detector.flush()


@pytest.fixture(scope="module")
def scored(light_model):
    """Makes readings of a sound camera, with the given scores."""
    sound = detected(light_model, render(1))[-1]

    def readings(scores, **values):
        return [
            Reading(
                n,
                n / 10,
                score,
                dict.fromkeys(sound.channels, score),
                sound.values | {name: column[n] for name, column in values.items()},
                (Region(0.25, 0.5, 0.25, 0.25, score),),
            )
            for n, score in enumerate(map(float, scores))
        ]

    return readings


@pytest.mark.parametrize("seed", range(2))
def test_events_are_a_scan_s_whatever_the_scores_do(light_model, scored, seed):
    rng = np.random.default_rng(seed)
    scores = np.repeat(rng.choice([0.2, 0.2, 0.9, 0.9, 1.5], 150), rng.geometric(0.06, 150))
    scores *= rng.uniform(0.95, 1.05, len(scores))
    heard, events, _ = followed(light_model.trained, scored(scores))
    assert len(events) > 3
    assert spans(heard) == [(round(e.start, 3), round(e.end, 3)) for e in events]
    told = [(e.peak, e.reason, len(e.boxes), e.ongoing) for e in heard.events.values()]
    assert told == [(e.peak, e.reason, len(e.boxes), False) for e in events]
    assert heard.scores == pytest.approx(scores.tolist())


def test_an_event_is_told_with_the_reading_that_makes_it_one_and_ends_in_calm(light_model, scored):
    scores = np.repeat([0.2, 2, 0.2], [53, 30, 35])
    heard, _, _ = followed(light_model.trained, scored(scores), 2.0, finish=False)
    [event] = heard.events.values()
    assert heard.raised[event.id] == pytest.approx(5.8)
    assert not event.ongoing
    assert event.boxes[0][1:] == (0.25, 0.5, 0.25, 0.25, 2.0)


def test_scores_are_kept_as_at_sensitivity_one(light_model, scored):
    assert followed(light_model.trained, scored([0.5] * 9), 2.0)[0].scores == [0.25] * 9


def test_an_event_longer_than_its_boxes_are_kept_stays_one(light_model, scored, monkeypatch):
    monkeypatch.setattr(tracker_module, "BOXES_FOR_S", 50)
    heard, _, _ = followed(
        light_model.trained, scored(np.repeat([0.2, 3, 2, 0.2], [9, 9, 1300, 9]))
    )
    assert spans(heard) == [(0.9, 131.7)]
    assert [event.peak for event in heard.events.values()] == [3]


def test_what_stays_after_an_event_is_part_of_it(light_model, scored, monkeypatch):
    model = light_model.trained
    late = tuple(replace(channel, late_s=15) for channel in model.predictors.preset.channels)
    monkeypatch.setattr(type(model.predictors.preset), "channels", late)
    heard, events, _ = followed(
        model, scored(np.repeat([0.2, 2, 0.2, 2, 0.2], [9, 20, 90, 20, 40]))
    )
    assert spans(heard) == [(events[0].start, events[0].end)] == [(0.9, 13.8)]


def test_a_view_lost_for_long_is_one_notice(light_model, scored):
    match = np.repeat([0.9, 0, 0.9], [100, 1500, 1100])
    readings = scored(np.where(match, 0.2, 1.5), **{"view.match": match})
    heard, events, _ = followed(light_model.trained, readings)
    assert list(heard.notices.values()) == [["moved", 10, pytest.approx(159.9)]]
    assert spans(heard) == events == []


def test_a_notice_ends_when_its_tracker_is_abandoned(light_model, scored):
    heard = Heard()
    tracker = Tracker(light_model.trained.event_rules(), heard)
    for reading in scored([0.2] * 90, **{"view.match": np.repeat([0.9, 0], [20, 70])}):
        tracker.push(reading, EPOCH + reading.seconds)
    assert list(heard.notices.values()) == [["moved", 2, None]]
    tracker.abandon()
    assert list(heard.notices.values()) == [["moved", 2, pytest.approx(8.5, abs=0.6)]]


@pytest.mark.parametrize("calm", range(21, 31, 3))
def test_events_in_quick_succession_each_have_their_own_picture(
    light_model, scored, monkeypatch, calm
):
    model, write_queue = light_model.trained, Mock()
    detector = Mock(push=lambda frame: [frame.reading], flush=list)
    monkeypatch.setattr("oddframe.live.cameras.watcher.detector_for", lambda *_, **__: detector)
    write_queue.store.settings.return_value.sensitivity = 1.0
    watcher = Watcher(CameraStatus("drive", Mock(model=model)), write_queue, [])
    for reading in scored(np.repeat([0.2, 2, 0.2, 3, 0.2], [9, 10, calm, 10, 40])):
        picture = np.full((64, 64, 3), 50 * reading.score, np.uint8)
        watcher.push(Mock(reading=reading, source_size=None), EPOCH + reading.seconds, picture.copy)
    pictured = [
        (call.kwargs.get("event_id", call.args[1]), cv2.imdecode(np.frombuffer(jpeg, "u1"), 0))
        for call in write_queue.write.call_args_list
        if isinstance(jpeg := call.args[-1], bytes) and jpeg
    ]
    assert [round(picture[0, 0] / 50) for _, picture in pictured] == [2, 3]
    assert pictured[0][0] != pictured[1][0]


@pytest.mark.parametrize("fault", ["covered", "turned"])
def test_trouble_with_the_camera_is_a_notice_and_no_event(light_model, fault):
    readings = detected(light_model, FAULTS[fault](render(10, seed=3), 10, 4))
    heard, events, notices = followed(light_model.trained, readings)
    assert [kind for kind, _, _ in heard.notices.values()] == [n.kind for n in notices] != []
    assert spans(heard) == events == []


def test_an_event_whose_footage_is_gone_says_why_it_has_no_clip(light_model, caplog):
    write_queue, gone = Mock(), Mock(**{"begin.return_value": False})
    watcher = Watcher(CameraStatus("drive", Mock(model=light_model.trained)), write_queue, [gone])
    watcher.event_began(tracker_module.LiveEvent("e1", 1, 2, 3, 1, "fast", (), True))
    assert "e1 has no clip" in caplog.text
