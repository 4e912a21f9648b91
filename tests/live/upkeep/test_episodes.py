from datetime import UTC

import av
import numpy as np
import pytest

from oddframe.footage.frame import Frame
from oddframe.footage.streams.capture import start_of
from oddframe.learning.accept import LEAD_S
from oddframe.live.upkeep.episodes import AFTERMATH_S, Episodes
from oddframe.live.upkeep.lead import KEY_EVERY_S

BEGAN, RATE = 1_700_000_000, 2


def show(episodes, start, stop, size=(48, 64)):
    """Each picture is as bright as its second."""
    for seconds in np.arange(start, stop, 1 / RATE):
        picture = np.full((*size, 3), int(seconds) % 200, np.uint8)
        episodes.offer(Frame(picture, 0, seconds), BEGAN + seconds, RATE)


def seconds_in(path):
    began = start_of(path) - BEGAN
    with av.open(path) as video:
        frames = list(video.decode(video=0))
    seconds = [began + frame.time for frame in frames]
    shades = [frame.to_ndarray(format="rgb24").mean() for frame in frames]
    assert shades == pytest.approx(np.floor(seconds) % 200, abs=2.5)
    assert np.diff(seconds) == pytest.approx(1 / RATE)
    return seconds[0], seconds[-1]


def test_events_that_overlap_each_have_their_own_lead_and_aftermath(tmp_path):
    episodes, ends = Episodes(tmp_path, UTC, 1e9), {"first": 41, "second": 46}
    for start, (name, end) in zip((0, 41), ends.items(), strict=True):
        show(episodes, start, end)
        episodes.keep(name, BEGAN + end)
    show(episodes, 46, 80)
    for name, end in ends.items():
        first, last = seconds_in(*episodes.paths(name))
        assert LEAD_S <= end - first <= LEAD_S + KEY_EVERY_S + 1 / RATE
        assert last == end + AFTERMATH_S


@pytest.mark.parametrize(("start", "size"), [(1000, (48, 64)), (-500, (48, 64)), (40, (32, 64))])
def test_no_lead_reaches_across_a_gap_a_clock_set_back_or_another_size(tmp_path, start, size):
    episodes = Episodes(tmp_path, UTC, 1e9)
    show(episodes, 0, 40)
    show(episodes, start, start + 5, size)
    episodes.keep("event", None)
    episodes.finish()
    assert seconds_in(*episodes.paths("event")) == (start, start + 4.5)
