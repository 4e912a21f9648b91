from datetime import UTC

import numpy as np
import pytest

from oddframe.errors import UsageError
from oddframe.footage.clips import find_clips
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.reader import Probe, Reader
from oddframe.footage.streams import capture
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.capture import captured
from oddframe.footage.streams.connection import StreamError
from oddframe.progress import Progress

GEOMETRY = Geometry(32, 32, 1)
SOURCE = Probe(640, 360, 1.0, 25, None, "timestamps")
ADDRESS = Address.parse("rtsp://127.0.0.1:9/never-opened")


@pytest.fixture
def camera(monkeypatch):
    """Each connection gives the next number of seconds at once and fails; None is refused."""
    lengths = []

    class Connection:
        probe = SOURCE

        def __init__(self, address, trusted):
            self._seconds = lengths.pop(0)

        def __enter__(self):
            if self._seconds is None:
                raise StreamError("The camera is off.")
            return self

        def __exit__(self, *_):
            pass

        def frames(self, geometry):
            for n in range(self._seconds):
                yield Frame(np.full((32, 32, 3), n % 256, np.uint8), n, float(n))
            raise StreamError("The camera is off.")

    monkeypatch.setattr(capture, "Connection", Connection)
    monkeypatch.setattr(capture, "_RECONNECT_S", 0)
    return lengths


def watched(duration_s, **settings):
    return captured(ADDRESS, duration_s, lambda _: GEOMETRY, UTC, **settings)


def lengths_in(folder):
    return [len(list(Reader(clip, GEOMETRY))) for clip in find_clips([folder])]


def test_a_camera_is_kept_for_the_duration_and_the_footage_is_deleted_afterwards(camera):
    camera += [1000]
    with watched(90) as kept:
        assert (lengths_in(kept.folder), kept.source) == ([60, 30], SOURCE)
    assert not kept.folder.exists()


def test_of_a_long_duration_single_minutes_are_kept_evenly(camera, monkeypatch):
    monkeypatch.setattr(capture, "MOST_SEGMENTS", 3)
    camera += [1000]
    with watched(900) as kept:
        starts = [clip.start.timestamp() for clip in find_clips([kept.folder])]
        assert lengths_in(kept.folder) == [60, 60, 60]
    assert np.diff(starts) == pytest.approx([300, 300])


def test_a_camera_that_drops_out_is_waited_for_and_mentioned_once(camera):
    progress, notes = Progress(), []
    progress.note = notes.append
    camera += [400, None, None, 1000]
    with watched(420, progress=progress) as kept:
        assert sum(lengths_in(kept.folder)) == pytest.approx(420, abs=1)
    assert len(notes) == 1


def test_an_interrupt_keeps_what_was_gathered_and_says_where(camera, tmp_path):
    def interrupt_late(amount):
        if next(frames) == 70:
            raise KeyboardInterrupt

    progress, notes, frames = Progress(), [], iter(range(1000))
    progress.note, progress.advance = notes.append, interrupt_late
    camera += [1000]
    scratch = tmp_path / ".oddframe/scratch"
    with pytest.raises(KeyboardInterrupt), watched(900, progress=progress, scratch=scratch):
        pass
    [folder] = scratch.iterdir()
    assert lengths_in(folder) == [60, 10]
    assert str(folder) in notes[0]


def test_a_camera_that_cannot_be_reached_is_an_error_at_once(camera):
    camera += [None]
    with pytest.raises(StreamError), watched(3600):
        pass


def test_a_duration_that_is_too_short_is_refused_before_connecting(camera):
    with pytest.raises(UsageError, match="too short"), watched(5):
        pass
