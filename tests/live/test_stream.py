import socket
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from urllib.parse import quote

import av
import cv2
import numpy as np
import pytest
from live_parts import LOOPBACK, PASSWORD, NeverWaits, mediamtx, played  # noqa: F401
from videos import FORMS, number_of, numbered, remux, write_video

from oddframe.footage.clips import Clip
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Reader
from oddframe.footage.streams import connection as stream
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.clock import StreamClock
from oddframe.footage.streams.connection import Connection, StreamEnded, StreamError

GEOMETRY = Geometry(96, 64, 10)


def read(source, count=None, geometry=GEOMETRY, **options):
    with Connection(Address.parse(str(source)), **{"timeout_s": 60} | options) as connection:
        frames = []
        with suppress(StreamEnded):
            frames += islice(connection.frames(geometry), count)
        return frames


def assert_same(frames, path, geometry=GEOMETRY):
    from_file = list(Reader(Clip("file", path), geometry))[: len(frames)]
    assert [f.index for f in frames] == [f.index for f in from_file]
    assert [f.seconds for f in frames] == pytest.approx([f.seconds for f in from_file], abs=1e-3)
    assert all(np.array_equal(a.picture, b.picture) for a, b in zip(frames, from_file, strict=True))


@pytest.mark.parametrize("b_frames", [0, 2])
def test_rtsp_gives_the_very_frames_of_the_file(mediamtx, tmp_path, b_frames):  # noqa: F811
    path = write_video(tmp_path / "a.mp4", numbered(75, (192, 128)), 25, b_frames=b_frames)
    with played(mediamtx, path):
        frames = read(mediamtx.url(), 25)
    assert len(frames) == 25
    assert_same(frames, path)
    assert "with TCP" in mediamtx.log.read_text().split("is reading from")[1]


@pytest.mark.parametrize(
    "form",
    ["plain", "open GOP", "H.265", "H.264 in AVI", "Motion JPEG", "raw H.264", "rotated 90",
     "TS restarting", "size change", "Dahua"],
)  # fmt: skip
def test_a_played_file_gives_the_frames_that_a_scan_reads(tmp_path, form):
    path = FORMS[form](tmp_path, numbered(50), 25)
    frames = read(path, stopping=NeverWaits())
    assert len(frames) == len(list(Reader(Clip("file", path), GEOMETRY)))
    assert_same(frames, path)


def test_a_file_is_played_no_faster_than_its_own_pace(tmp_path):
    path = write_video(tmp_path / "a.mp4", numbered(6))
    began = time.monotonic()
    assert len(read(path)) == 6
    assert time.monotonic() >= began + 0.5


def test_over_udp_frames_after_a_loss_are_left_out_until_a_key_frame(mediamtx, tmp_path):  # noqa: F811
    whole = write_video(tmp_path / "a.mp4", numbered(70), b_frames=0)

    def lossy(packets):
        cut = av.Packet(b"".join([(12).to_bytes(4), bytes(packets[43])[4:16]]))
        cut.pts, cut.dts, cut.time_base = packets[43].pts, packets[43].dts, packets[43].time_base
        return [*packets[:24], *packets[25:43], cut, *packets[44:]]

    with played(mediamtx, remux(whole, tmp_path / "b.mp4", lossy), speed=10):
        frames = read(mediamtx.url(), 45, transport="udp")
    numbers = [*range(24), *range(30, 43), *range(50, 58)]
    assert [number_of(frame.picture) for frame in frames] == numbers
    assert [n for n, frame in zip(numbers, frames, strict=True) if frame.after_break] == [30, 50]
    assert "with UDP" in mediamtx.log.read_text()


def test_a_camera_that_accepts_and_says_nothing_times_out():
    with socket.create_server((LOOPBACK, 0)) as silent:
        for scheme in "rtsp", "http":
            with pytest.raises(StreamError, match=r"sent no picture for 0\.5 s"):
                read(f"{scheme}://{LOOPBACK}:{silent.getsockname()[1]}/a", timeout_s=0.5)


def test_a_camera_that_stalls_later_times_out(mediamtx, tmp_path):  # noqa: F811
    path = write_video(tmp_path / "a.mp4", numbered(40), b_frames=0)
    with played(mediamtx, path, speed=20), pytest.raises(StreamError, match="no picture for 2 s"):
        read(mediamtx.url(), timeout_s=2)


@pytest.mark.parametrize("typed", [PASSWORD, quote(PASSWORD, safe="")], ids=["raw", "encoded"])
def test_a_password_with_special_characters_works(mediamtx, tmp_path, typed):  # noqa: F811
    with played(mediamtx, write_video(tmp_path / "a.mp4", numbered(40)), "locked", speed=10):
        assert len(read(mediamtx.url("locked", f"viewer:{typed}"), 5)) == 5


def test_a_password_that_may_be_raw_or_encoded_is_tried_both_ways():
    address = Address.parse("rtsp://me:a%41@camera/sub")
    assert address.targets == ("rtsp://me:aA@camera/sub", "rtsp://me:a%2541@camera/sub")
    assert Address.parse("rtsp://me:12/x@camera/sub").targets == ("rtsp://me:12%2Fx@camera/sub",)


@pytest.mark.parametrize(
    "url",
    ["rtsp://me:hunter2@cam:554/a", "http://cam:554/a?user=me&password=hunter2@x",
     "rtsp://cam:554/user=me_password=hunter2_channel=1", "rtsp://me:hunter2@cam:554/a?b=c@d"],
)  # fmt: skip
def test_an_address_is_shown_without_its_password(url):
    address = Address.parse(url)
    assert str(address).endswith("://cam:554")
    assert "hunter2" not in repr(address)


def test_a_wrong_password_is_explained_and_in_no_traceback(mediamtx):  # noqa: F811
    wrong = "hunter" + "2"
    with pytest.raises(StreamError, match=r"refused the login \(401\)") as caught:
        read(mediamtx.url("locked", f"viewer:{wrong}"))
    assert wrong not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_path_is_explained(mediamtx):  # noqa: F811
    with pytest.raises(StreamError, match="no such stream"):
        read(mediamtx.url("open-elsewhere"))


class MotionJpeg(BaseHTTPRequestHandler):
    def do_GET(self):
        jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in numbered(60)]
        self.send_response(200)
        if self.path == "/snapshot":
            self.send_header("Content-Type", "image/jpeg")
            self.send_header("Content-Length", len(jpegs[0]))
            self.end_headers()
            self.wfile.write(jpegs[0])
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for jpeg in jpegs:
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(jpeg) + jpeg + b"\r\n")
                time.sleep(0.08)

    def log_message(self, *_):
        pass


def test_motion_jpeg_over_http_is_timed_by_its_arrival():
    with ThreadingHTTPServer((LOOPBACK, 0), MotionJpeg) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://{LOOPBACK}:{server.server_port}"
        try:
            with Connection(Address.parse(f"{url}/video"), timeout_s=60) as connection:
                frames = list(islice(connection.frames(Geometry(96, 64, 100)), 10))
            with pytest.raises(StreamError, match="snapshot"):
                read(f"{url}/snapshot")
        finally:
            server.shutdown()
    numbers = [number_of(frame.picture) for frame in frames]
    assert numbers == sorted(set(numbers))
    assert connection.probe.timed_by == "arrival"
    assert (connection.probe.width, connection.probe.height) == (96, 64)


def test_a_webcam_that_is_not_there_is_named(tmp_path):
    with pytest.raises(StreamError, match="Cannot read webcam:"):
        read(f"webcam:{tmp_path / 'absent'}")


def test_a_webcam_s_raw_pictures_are_read(monkeypatch, tmp_path):
    raw = write_video(tmp_path / "a.nut", numbered(30), codec="rawvideo", pixel_format="yuyv422")
    monkeypatch.setattr(stream, "_webcam", lambda _: ("nut", str(raw)))
    frames = read("webcam:0", 3)
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.2])
    assert [number_of(frame.picture) for frame in frames] == [0, 1, 2]


@pytest.mark.parametrize("leap", [3600, -3600, -2, 2])
def test_timestamps_that_jump_invent_no_gap(leap):
    clock, now = StreamClock(0.1, reorders=False), time.monotonic()
    placed = [clock.place(50 + n / 10 + leap * (n >= 20), now + n / 10) for n in range(40)]
    assert [seconds for seconds, _ in placed] == pytest.approx(np.arange(40) / 10)
    assert [n for n, (_, jumped) in enumerate(placed) if jumped] == [20]
    assert clock.host_time(0) - time.time() == pytest.approx(now - time.monotonic(), abs=0.5)


def test_a_gap_that_the_host_saw_too_is_kept():
    clock = StreamClock(0.1, reorders=False)
    placed = [clock.place(seconds, 7 + seconds) for seconds in (0, 0.1, 0.2, 5.2, 5.3)]
    assert placed[3] == (5.2, False)


def test_a_camera_clock_that_runs_slow_does_not_leave_the_host_s_behind():
    clock, now = StreamClock(0.1, reorders=False), time.monotonic()
    for n in range(36_000):
        seconds, _ = clock.place(0.099 * n, now + n / 10 - 3600)
    assert clock.host_time(seconds) - time.time() == pytest.approx(now - time.monotonic(), abs=0.5)


def test_uneven_arrivals_give_even_times():
    clock = StreamClock(0.1, reorders=False)
    arrivals = np.arange(200) / 10 + np.random.default_rng(0).uniform(0, 0.08, 200)
    seconds = [clock.place_untimed(arrived) for arrived in arrivals]
    assert np.diff(seconds) == pytest.approx(0.1, abs=0.015)


def test_sound_stays_with_the_picture_when_only_its_own_timestamps_jump():
    clock = StreamClock(0.1, False)
    sound, placed = stream._Sound(clock), []
    for n in range(6):
        sound.picture = clock.place(n / 10, n / 10)[0], n / 10
        packet = av.Packet(8)
        packet.time_base = stream.TICK
        coded = stream.Coded(packet, n / 10 + 3600 * (n > 2), None, True, False)
        placed.append(sound.received(coded, n / 10).seconds)
    assert placed == pytest.approx([n / 10 for n in range(6)])
