"""A caller's own frames: events from them, and learning from them."""

from itertools import count
from pathlib import Path

import numpy as np
import pytest
from pages import ROOT, blocks
from videos import write_video

import oddframe
from oddframe.demo.scene import Incident, render
from oddframe.errors import FootageTooShort, UsageError

SIZE = (160, 90)
RUNNER = [Incident("runner", 2, 2)]


@pytest.fixture(scope="module")
def normal():
    return list(render(40, size=SIZE))


def test_the_manual_s_opencv_loop_learns_and_prints_the_runner(
    normal, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    write_video(Path("normal.mp4"), normal)
    write_video(Path("today.mp4"), render(9, seed=1, size=SIZE, incidents=RUNNER))
    learn, names = oddframe.learn, {}
    monkeypatch.setattr(oddframe, "learn", lambda frames: learn(frames, preset="sustained-speed"))
    (example,) = (b.text for b in blocks(ROOT / "docs/python.md") if "VideoCapture" in b.text)
    exec(example, names)
    (scanned,), (event,) = names["model"].scan("today.mp4").events, names["monitor"].events
    assert (event.number, event.reason) == (1, scanned.reason)
    assert (event.start, event.end) == pytest.approx((scanned.start, scanned.end), abs=0.21)
    assert capsys.readouterr().out.startswith(f"{event.start:.1f} s: faster than usual here\n")


def test_black_frames_are_a_notice(light_model):
    monitor, pictures = light_model.monitor(), list(render(2, seed=1))
    pictures += [np.zeros_like(pictures[0])] * 50
    opened = [u for picture in pictures for u in monitor.push(picture) if u.change == "opened"]
    assert [update.notice.kind for update in opened] == ["covered"]
    assert [update.change for update in monitor.finish()][-1] == "closed"
    assert [(n.start, n.end) for n in monitor.notices] == [pytest.approx((2, 6.9), abs=0.11)]
    with pytest.raises(UsageError, match="finished"):
        monitor.push(pictures[0])


@pytest.mark.parametrize("times", [(0, 100), (5000, 33.3), (1.7e12, 40)])
def test_times_in_milliseconds_are_refused(light_model, normal, times):
    timed = list(zip(normal, count(*times), strict=False))
    for follower in light_model.monitor(), light_model.detector():
        with pytest.raises(UsageError, match="milliseconds"):
            [follower.push(*pair) for pair in timed[:4]]
    with pytest.raises(UsageError, match="milliseconds"):
        oddframe.learn(timed)


def test_a_gap_and_a_slow_camera_are_not_taken_for_milliseconds(light_model, normal):
    detector = light_model.detector()
    readings = [r for at in (0, 600, 602, 604, 606) for r in detector.push(normal[0], at)]
    assert [reading.seconds for reading in readings] == [0, 600, 602, 604]


def test_it_learns_from_an_endless_loop_that_uses_one_buffer_again(normal):
    def camera(buffer):
        for number in count():
            buffer[:] = normal[number // 2]
            yield buffer

    model = oddframe.learn(camera(normal[0].copy()), fps=20, duration=30, preset="sustained-speed")
    assert model.trained.summary["source"] == {"width": 160, "height": 90, "fps": 20}
    monitor = model.monitor()
    for number, picture in enumerate(render(6, seed=1, size=SIZE, incidents=RUNNER)):
        monitor.push(picture, number / 10)
    assert [event.start for event in monitor.events] == [pytest.approx(2, abs=1)]


@pytest.mark.parametrize(
    ("given", "error", "words"),
    [
        (np.zeros((20, 90, 160), np.uint8), FootageTooShort, "give more"),
        (np.zeros((200, 90, 160), np.float32), UsageError, "not float32"),
        ([(True, np.zeros((90, 160), np.uint8))], UsageError, "must be uint8"),
        ([None], UsageError, "not None"),
    ],
)
def test_frames_that_cannot_be_learned_from_say_why(given, error, words):
    with pytest.raises(error, match=words):
        oddframe.learn(given)
