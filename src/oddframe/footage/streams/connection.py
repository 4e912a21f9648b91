"""One connection to a live camera: RTSP, HTTP, a webcam, or a file at its own pace."""

import errno
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

import av
from av.container import InputContainer

from oddframe.errors import FootageError
from oddframe.footage.decoding.container import ANY_TAGS, has_timestamps, open_video
from oddframe.footage.decoding.inspection import ASSUMED_FPS, inspect
from oddframe.footage.decoding.packets import coded_frames
from oddframe.footage.decoding.scaling import DECODER_LIMIT, Orientation, check_size
from oddframe.footage.decoding.source import Probe
from oddframe.footage.decoding.timeline import Coded, measured_rate
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.certificates import authorities, verifying, why_distrusted
from oddframe.footage.streams.clock import StreamClock
from oddframe.footage.streams.decoding import TICK, Format, Received, StreamDecoder, prepare
from oddframe.footage.streams.tunnel import Tunnel

_PROBING_S = 0.5
# To measure the rate by. It outlasts the probing, whose packets arrive late and all at once.
_HEAD_FRAMES, _HEAD_S = 8, 1.0
_KEY_FRAME_WITHIN_S = 120.0
_SOUND_WITHIN_S = 5.0  # of the picture, or the timestamps of only one of them have jumped
# No playlists, as they would open other addresses.
_OVER_HTTP = "mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,live_flv,mov,matroska,asf,h264,hevc"
_WEBCAMS = {"linux": ("v4l2", "/dev/video{}"), "darwin": ("avfoundation", "{}:none")}

_Arrival = tuple[Coded, float]


class StreamError(FootageError):
    """A camera that cannot be read now. The message holds no secret."""


class StreamEnded(StreamError):
    """A file was played to its end, or the caller asked to stop."""


class Connection:
    """Entering connects, and fills in `format`. Everything that goes wrong is a StreamError.

    `timeout_s` is how long the camera may be silent. Setting `stopping` ends the packets.
    `trusted` are fingerprints of certificates, which then take the place of the authorities.
    """

    format: Format

    def __init__(
        self,
        address: Address,
        *,
        transport: str = "tcp",
        timeout_s: float = 10.0,
        stopping: threading.Event | None = None,
        trusted: Collection[str] = (),
    ) -> None:
        self._trusted = trusted
        self._address, self._transport, self._timeout_s = address, transport, timeout_s
        self._stopping = stopping or threading.Event()
        self._began = time.monotonic()  # of what is being waited for

    def __enter__(self) -> Self:
        with ExitStack() as opened:
            try:
                begin = self._play if self._address.kind == "file" else self._connect
                self._packets = begin(opened)
            except av.FFmpegError as error:
                raise self._explained(error) from None  # Its own text has the whole URL.
            except FootageError as error:
                raise StreamError(str(error)) from None
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._packets = iter(())  # They refer back here, which would keep the decoder's buffers.
        with suppress(av.FFmpegError):
            self._opened.close()

    @property
    def probe(self) -> Probe:
        return self.format.probe

    def packets(self) -> Iterator[Received]:
        """Video from a key frame on, and audio. It ends only by raising."""
        try:
            yield from self._packets
        except av.FFmpegError as error:
            raise self._explained(error) from None
        if self._address.kind == "file" or self._stopping.is_set():
            raise StreamEnded(f"{self._address} has been played to its end.")
        raise self._explained(None)

    def decoder(self, geometry: Geometry) -> StreamDecoder:
        """There can be only one. It may be used in another thread, and after closing."""
        return StreamDecoder(self._video.codec_context, self.format, geometry)

    def frames(self, geometry: Geometry) -> Iterator[Frame]:
        """For a caller that keeps up with the camera."""
        decoder = self.decoder(geometry)
        try:
            for received in self.packets():
                if received.video:
                    yield from map(decoder.frame, decoder.decode(received))
        except StreamError:
            yield from map(decoder.frame, decoder.decode(None))
            raise

    def _play(self, opened: ExitStack) -> Iterator[Received]:
        path = Path(self._address.targets[0])
        found = inspect(path, None)
        container, self._video = opened.enter_context(open_video(path))
        in_order, step = found.in_order and found.has_pts, 1 / found.probe.fps
        self.format = Format(self._video, None, found.probe, found.orientation, in_order=in_order)
        clock = StreamClock(step, bool(self._video.codec_context.has_b_frames))

        def paced() -> Iterator[Received]:
            began = time.monotonic()
            for coded in coded_frames(container, self._video, step, found.by_field):
                stamp = coded.pts if in_order else coded.dts
                seconds, jumped = clock.place(stamp if has_timestamps(container) else None, None)
                if self._stopping.wait(began + seconds - time.monotonic()):
                    return
                clock.note_arrival(seconds, began + seconds)
                coded.damaged |= coded.after_loss and not coded.key
                yield self._received(coded, clock, seconds, time.monotonic(), jumped)

        return paced()

    def _connect(self, opened: ExitStack) -> Iterator[Received]:
        container = opened.enter_context(self._open(opened))
        sized = container.duration and (container.size or 0) > 0
        if sized and self._address.shown.startswith("http"):
            raise StreamError(f"{self._address} gives a file or a snapshot; use the stream's URL.")
        videos = [stream for stream in container.streams.video if stream.codec_context]
        if not videos:
            raise StreamError(f"{self._address} sends no video that can be read; choose H.264.")
        self._video = video = videos[0]
        audio = next((s for s in container.streams.audio if _can_be_kept(s)), None)
        arrivals = self._arrivals(container, audio)
        head, first = self._head(arrivals)
        frames = [(coded, at) for coded, at in head if coded.packet.stream is video]
        timed = has_timestamps(container)
        shown_at = sorted(c.pts for c, _ in frames if c.pts is not None)
        if video.codec_context.has_b_frames and len(shown_at) > 6:
            del shown_at[-3:]  # The frames between them are still to come.
        fps = measured_rate(shown_at if timed else [at for _, at in frames]) or ASSUMED_FPS
        if frames[0][0].pts is None and shown_at:  # as the first over RTSP often is
            frames[0][0].pts = shown_at[0] - 1 / fps
        check_size(Path(str(self._address)), first.width, first.height)
        aspect = float(video.sample_aspect_ratio or 1)
        timed_by = "timestamps" if timed else "arrival"
        probe = Probe(first.width, first.height, aspect, fps, None, timed_by)
        lossy = self._transport == "udp" and self._address.shown.startswith("rtsp:")
        self.format = Format(video, audio, probe, Orientation(False, 0), first=first, lossy=lossy)
        clock = StreamClock(1 / fps, bool(video.codec_context.has_b_frames))
        sound = _Sound(clock)

        def placed(coded: Coded, arrived: float) -> Received:
            if coded.packet.stream is not video:
                coded.packet.stream = self.format.audio
                return sound.received(coded, arrived)
            seconds, jumped = (
                clock.place(coded.pts, arrived) if timed else (clock.place_untimed(arrived), False)
            )
            sound.picture = seconds, arrived
            return self._received(coded, clock, seconds, arrived, jumped)

        # The head comes in a burst, so its times are known only once all of it is placed.
        early, now = [placed(*arrival) for arrival in head], time.monotonic()
        early = [r._replace(at=clock.host_time(r.seconds), arrived=now) for r in early]
        return chain(early, (placed(*arrival) for arrival in arrivals))

    def _open(self, opened: ExitStack) -> InputContainer:
        targets, tls = self._address.targets, verifying(authorities())
        pinned = bool(self._trusted and self._address.tls_server)
        if pinned:
            try:
                tunnel = opened.enter_context(Tunnel(self._address, self._trusted, self._timeout_s))
            except OSError as error:
                raise self._unreachable(error.strerror or "no answer") from None
            targets, tls = tuple(map(tunnel.url, targets)), tunnel.options
        try:
            for target in targets[:-1]:
                with suppress(av.HTTPUnauthorizedError):
                    return self._open_one(target, tls)
            return self._open_one(targets[-1], tls)
        except av.FFmpegError as error:
            if error.errno != errno.EIO or self._address.kind != "network":
                raise
        cause = None
        if self._address.tls_server and not pinned:
            cause = why_distrusted(self._address, self._timeout_s)
        raise StreamError(
            cause
            or f"Cannot read {self._address} (I/O error); check the address. If it redirects to "
            "one whose certificate is not trusted, give that address instead."
        )

    def _open_one(self, target: str, tls: dict[str, str]) -> InputContainer:
        kind, options = None, {"analyzeduration": str(round(_PROBING_S * 1e6))}
        if self._address.kind == "webcam":
            kind, target = _webcam(target)
            options |= {"framerate": "30"} if kind == "avfoundation" else {}
        elif target.startswith("rtsp"):
            kind = "rtsp"
            options["rtsp_transport"] = self._transport
            options["timeout"] = str(round(self._timeout_s * 1e6))
        else:
            # Frames kept from probing would come in a burst, and some are timed by arrival.
            options |= {"format_whitelist": _OVER_HTTP, "fflags": "nobuffer"}
        self._began = time.monotonic()
        return av.open(
            target,
            "r",
            kind,
            options=dict(DECODER_LIMIT),
            container_options=options | tls,
            timeout=self._timeout_s,
            **ANY_TAGS,
        )

    def _arrivals(self, container: InputContainer, audio: Any) -> Iterator[_Arrival]:
        self._began = time.monotonic()
        for packet in container.demux([self._video, audio] if audio else [self._video]):
            now = time.monotonic()
            if self._stopping.is_set() or now - self._began > self._timeout_s + 1:
                return  # The sound may go on when the picture has stopped.
            if packet.size:
                pts, dts = (
                    None if t is None else float(t * packet.time_base)
                    for t in (packet.pts, packet.dts)
                )
                is_video = packet.stream is self._video
                yield Coded(packet, pts, dts, packet.is_keyframe, packet.is_corrupt), now
                if is_video:
                    self._began = time.monotonic()

    def _head(self, arrivals: Iterator[_Arrival]) -> tuple[list[_Arrival], av.VideoFrame]:
        """The packets from the first key frame that decodes, and its picture."""
        head: list[_Arrival] = []
        stamps: list[float] = []
        first, began = None, time.monotonic()
        context = self._video.codec_context
        prepare(context)
        for coded, arrived in arrivals:
            is_video = coded.packet.stream is self._video
            if first is None and is_video and (coded.key or context.codec.intra_only):
                with suppress(av.FFmpegError, IndexError):
                    first = (context.decode(coded.packet) + context.decode(None))[0]
                context.flush_buffers()
            if first is not None:
                head.append((coded, arrived))
                if is_video and coded.pts is not None:
                    stamps.append(coded.pts)
                enough = len(stamps) >= _HEAD_FRAMES and stamps[-1] >= stamps[0] + _HEAD_S
                if enough or arrived > head[0][1] + 3 * _HEAD_S:
                    return head, first
            elif arrived > began + _KEY_FRAME_WITHIN_S:
                raise StreamError(
                    f"{self._address} sent no key frame that can be decoded; in the camera's "
                    "settings, turn off encryption and shorten the key frame interval."
                )
        raise self._explained(None)

    def _received(
        self, coded: Coded, clock: StreamClock, seconds: float, arrived: float, jumped: bool
    ) -> Received:
        packet, context = coded.packet, self._video.codec_context
        # Over RTSP the decode times are FFmpeg's guess, and a bad one after a jump.
        ahead = 0.0
        if context.has_b_frames and coded.pts is not None and coded.dts is not None:
            ahead = min(max(0.0, coded.pts - coded.dts), 2.0)
        packet.stream = self.format.video  # The connection's own is freed when it closes.
        packet.time_base, packet.duration = TICK, round(1 / self.probe.fps / TICK)
        packet.pts, packet.dts = round(seconds / TICK), round((seconds - ahead) / TICK)
        key = coded.key or context.codec.intra_only
        at = clock.host_time(seconds)
        return Received(packet, seconds, at, arrived, key, True, coded.damaged, jumped)

    def _explained(self, error: av.FFmpegError | None) -> StreamError:
        where = self._address
        if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            status = 401 if isinstance(error, av.HTTPUnauthorizedError) else 403
            return StreamError(
                f"{where} refused the login ({status}); "
                "check the user and the password, and that this user may view the stream."
            )
        if isinstance(error, av.HTTPNotFoundError):
            return StreamError(f"{where} has no such stream (404); check the path in its URL.")
        if isinstance(error, av.ExitError) or time.monotonic() - self._began >= self._timeout_s:
            return StreamError(
                f"{where} sent no picture for {self._timeout_s:g} s; check the camera and its link."
            )
        if error is None:
            return StreamError(
                f"{where} ended the stream; check the camera, and that the URL is not a snapshot's."
            )
        return self._unreachable(error.strerror)

    def _unreachable(self, cause: str | None) -> StreamError:
        return StreamError(
            f"Cannot read {self._address} ({cause}); check the address and that the camera is on."
        )


class _Sound:
    """Places audio packets on the picture's clock."""

    def __init__(self, clock: StreamClock) -> None:
        self.picture = 0.0, 0.0  # the latest one's seconds and arrival
        self._clock, self._shift = clock, 0.0

    def received(self, coded: Coded, arrived: float) -> Received:
        packet, seconds = coded.packet, (coded.pts or 0.0) + self._clock.shift + self._shift
        picture_s, picture_arrived = self.picture
        if abs(seconds - picture_s) > _SOUND_WITHIN_S + arrived - picture_arrived:
            self._shift += picture_s - seconds
            seconds = picture_s
        packet.pts = packet.dts = round(seconds / packet.time_base)
        return Received(packet, seconds, self._clock.host_time(seconds), arrived, video=False)


def _can_be_kept(audio: av.AudioStream) -> bool:
    context = audio.codec_context
    usual = ("aac", "mp3", "mp3float", "opus", "pcm_alaw", "pcm_mulaw", "pcm_s16be")
    return context is not None and context.name in usual and context.sample_rate > 0


def _webcam(name: str) -> tuple[str, str]:
    """FFmpeg's format and name for it. Windows knows its webcams only by name."""
    kind, numbered = _WEBCAMS.get(sys.platform, ("dshow", ""))
    if kind == "dshow":
        return kind, f"video={name}"
    return kind, numbered.format(name) if name.isdigit() else name
