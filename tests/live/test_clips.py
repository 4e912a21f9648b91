import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice

import av
import numpy as np
import pytest
from live_parts import LOOPBACK, NeverWaits, mediamtx, played  # noqa: F401
from videos import FORMS, number_of, numbered, remux, write_video

from oddframe.footage.streams.address import Address
from oddframe.footage.streams.connection import Connection, StreamEnded
from oddframe.live.cameras import recorder as recorder_module
from oddframe.live.cameras.clips import ClipWriter
from oddframe.live.cameras.recorder import Recorder
from oddframe.live.config import Retention
from oddframe.live.store import Store
from oddframe.live.store.write_queue import WriteQueue


def received_from(source, count=None):
    """The connection is closed by the time that its packets are used, and they are timed from 0."""
    with Connection(Address.parse(str(source)), timeout_s=60, stopping=NeverWaits()) as connection:
        packets = []
        with suppress(StreamEnded):
            packets += islice(connection.packets(), count)
    return connection.format, [received._replace(at=received.seconds) for received in packets]


@pytest.fixture
def clip_of(tmp_path):
    def cut(form, packets, start, end, free_gigabytes=0):
        """The stored event. The recorder hears of its start and its end two seconds late."""
        with Store(tmp_path / "store") as store:
            event = store.add_event("drive", start, end, 2.0, start, "fast")
            write_queue = WriteQueue(store)
            writer = ClipWriter(write_queue, Retention(free_gigabytes=free_gigabytes))
            recorder = Recorder(writer.add)
            write_queue.start()
            writer.start()
            recorder.connected(form)
            news = [(start + 2, recorder.begin, start), (end + 2, recorder.end, end)]
            for received in packets:
                recorder.add(received)
                if news and received.at >= news[0][0]:
                    _, tell, moment = news.pop(0)
                    tell(event.id, moment)
            recorder.disconnected()
            writer.stop()
            write_queue.stop()
            return store.event(event.id)

    return cut


def numbers_in(event):
    with av.open(str(event.clip)) as clip:
        video = clip.streams.video[0]
        assert (video.codec_context.name, video.codec_context.pix_fmt) == ("h264", "yuv420p")
        frames = list(clip.decode(video))
        numbers = [number_of(frame.to_ndarray(format="rgb24")) for frame in frames]
        # Boxes are drawn by time, so each frame must play when the store says that it was.
        times = [event.clip_start + frame.time for frame in frames]
        assert np.diff(times) == pytest.approx(np.diff(numbers) / 10, abs=0.01)
        assert frames[0].key_frame
        assert frames[0].time == pytest.approx(0, abs=0.01)
        return numbers


def test_a_clip_is_a_copy_from_five_seconds_before_to_five_after(clip_of, tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(500), b_frames=0)
    form, packets = received_from(path)
    event = clip_of(form, packets, 35.05, 37.05)
    assert numbers_in(event) == list(range(300, 421))
    assert event.clip_start == 30
    with av.open(str(event.clip)) as clip:
        assert bytes(next(clip.demux())) == bytes(packets[300].packet)


def test_with_rare_key_frames_the_clip_starts_on_one_and_holds_the_event(clip_of, tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(620), key_every=500)
    numbers = numbers_in(clip_of(*received_from(path), 52, 53))
    assert numbers == list(range(len(numbers)))
    assert len(numbers) > 575


@pytest.mark.parametrize("form", ["H.265", "Motion JPEG", "10-bit", "H.264 in AVI"])
def test_what_a_browser_cannot_play_becomes_h264(clip_of, tmp_path, form):
    path = FORMS[form](tmp_path, numbered(40), 10)
    assert numbers_in(clip_of(*received_from(path), 1, 1.5)) == list(range(40))


def test_g711_sound_becomes_aac(clip_of, mediamtx, tmp_path):  # noqa: F811
    silent = write_video(tmp_path / "a.mp4", numbered(70), b_frames=0)
    with av.open(str(silent)) as source, av.open(str(tmp_path / "b.mov"), "w") as both:
        video = both.add_stream_from_template(source.streams.video[0])
        sound = both.add_stream("pcm_alaw", 8000, layout="mono")
        tone = (8000 * np.sin(np.arange(800) * np.pi / 10)).astype(np.int16)[None]
        for number, packet in enumerate(p for p in source.demux() if p.size):
            packet.stream = video
            frame = av.AudioFrame.from_ndarray(tone, "s16", "mono")
            frame.sample_rate, frame.pts = 8000, 800 * number
            both.mux([packet, *sound.encode(frame)])
    with played(mediamtx, tmp_path / "b.mov", speed=10):
        form, packets = received_from(mediamtx.url(), 80)
    event = clip_of(form, packets, 0.5, 1)
    with av.open(str(event.clip)) as clip:
        assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
        assert max(frame.to_ndarray().max() for frame in clip.decode(audio=0)) > 0.1


def test_a_stream_that_is_joined_long_before_its_first_key_frame_gives_a_clip(clip_of, tmp_path):
    whole = write_video(tmp_path / "a.ts", numbered(160), key_every=100, b_frames=0)
    data = remux(whole, tmp_path / "b.ts", lambda packets: packets[1:]).read_bytes()

    class Joined(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + data)

    with ThreadingHTTPServer((LOOPBACK, 0), Joined) as server:
        threading.Thread(target=server.handle_request).start()
        form, packets = received_from(f"http://{LOOPBACK}:{server.server_port}/", 40)
    assert form.plays_in_browsers
    assert numbers_in(clip_of(form, packets, 1, 1.5)) == list(range(100, 140))


def test_a_clip_and_the_ring_are_bounded(clip_of, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder_module, "LONGEST_CLIP_S", 8.05)
    form, packets = received_from(write_video(tmp_path / "a.mp4", numbered(300), b_frames=0))
    assert numbers_in(clip_of(form, packets, 6, 25)) == list(range(10, 141))
    recorder = Recorder(print)
    recorder.connected(form)
    for received in packets:
        recorder.add(received)
    assert not recorder.begin("long ago", 2)


def test_at_the_floor_of_free_space_an_event_has_no_clip(clip_of, tmp_path, caplog):
    form, packets = received_from(write_video(tmp_path / "a.mp4", numbered(40)))
    assert clip_of(form, packets, 1, 1.5, free_gigabytes=1e9).clip is None
    assert "floor of free space" in caplog.text


def test_an_event_that_resumes_gets_a_clip_of_all_of_it(tmp_path):
    form, packets = received_from(write_video(tmp_path / "a.mp4", numbered(700), b_frames=0))
    cuts = []
    recorder = Recorder(cuts.append)
    recorder.connected(form)
    news = {110: (recorder.begin, 10), 140: (recorder.end, 12), 260: (recorder.end, np.inf)}
    news[520] = recorder.end, 50
    for number, received in enumerate(packets):
        recorder.add(received)
        if number in news:
            news[number][0]("event", news[number][1])
    recorder.disconnected()
    spans = [(cut.packets[0].at, cut.packets[-1].at) for cut in cuts]
    assert spans == [pytest.approx((5, end), abs=1) for end in (17, 55)]


def test_an_event_that_is_found_after_a_file_has_started_again_gets_its_clip(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(40), b_frames=0)
    cuts, rounds = [], [received_from(path) for _ in range(3)]
    recorder = Recorder(cuts.append)
    for number, (form, packets) in enumerate(rounds):
        recorder.disconnected()
        recorder.connected(form)
        for received in packets:
            recorder.add(received._replace(at=received.at + 4 * number))
    assert recorder.begin("late", 7.0)
    (cut,) = cuts
    assert (cut.format, len(cut.packets), cut.packets[0].at) == (rounds[1][0], 40, 4)
    assert not recorder.begin("too late", -60.0)
