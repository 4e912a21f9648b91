import av
import numpy as np
import pytest
from sounded import heard, packets, shown, write_with_sound
from videos import number_of

from oddframe.footage.writing.remux import Remuxer


def copy(source, target, skip=0):
    with av.open(source) as old:
        ring = [packet for packet in old.demux() if packet.size][skip:]
        before = [(packet.pts, packet.dts, packet.stream_index, packet.size) for packet in ring]
        key = next(p for p in ring if p.stream.type == "video" and p.is_keyframe)
        with Remuxer(target, old.streams.video[0], old.streams.audio[0]) as new:
            for packet in ring:
                new.write(packet, -float(key.pts * key.time_base))
        assert [(p.pts, p.dts, p.stream_index, p.size) for p in ring] == before
    return target


@pytest.mark.parametrize(
    ("source", "sound", "target", "kept"),
    [
        ("a.mp4", "aac", "b.mp4", "aac"),
        ("a.ts", "aac", "b.mp4", "aac"),
        ("a.mkv", "aac", "b.mkv", "aac"),
        ("a.mov", "pcm_mulaw", "b.mp4", "aac"),
        ("a.mov", "pcm_alaw", "b.mov", "pcm_alaw"),
    ],
)
def test_picture_and_sound_arrive_at_their_pace(tmp_path, source, sound, target, kept):
    copied = copy(write_with_sound(tmp_path / source, 3, sound=sound), tmp_path / target)
    times, pictures = shown(copied)
    assert [number_of(picture) for picture in pictures] == list(range(30))
    assert np.diff(times) == pytest.approx(0.1, abs=0.002)
    assert heard(copied) == (kept, pytest.approx(3, abs=0.3), pytest.approx(440, abs=5))


def test_a_copy_begins_at_the_first_key_frame_and_has_the_same_bytes(tmp_path):
    source = write_with_sound(tmp_path / "a.mp4", 3)
    copied = copy(source, tmp_path / "12:00.mp4", skip=4)
    assert packets(copied) == packets(source)[10:]
    assert shown(copied)[0][0] == 0
