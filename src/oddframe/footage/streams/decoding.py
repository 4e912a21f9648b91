"""Decoding a stream as it comes.

A file's decoder looks many frames ahead, which no alert can wait for. This one chooses and scales
frames by the same rules, but only once they are decoded.
"""

import io
from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import av

from oddframe.arrays import Picture
from oddframe.footage.decoding.scaling import DECODER_LIMIT, Orientation, Scaler
from oddframe.footage.decoding.source import Probe
from oddframe.footage.decoding.timeline import REORDER_DEPTH, Tick, Timeline
from oddframe.footage.frame import Frame, Geometry

TICK = Fraction(1, 90_000)


class Received(NamedTuple):
    """A packet whose own times count from its connection's first frame, without jumps."""

    packet: Any
    seconds: float
    at: float  # Unix seconds, on the host's clock
    arrived: float  # by `time.monotonic`
    key: bool = False
    video: bool = True
    damaged: bool = False
    after_break: bool = False


class Format:
    """All that it takes to decode or copy a connection's packets, even after it has closed."""

    def __init__(
        self,
        video: av.VideoStream,
        audio: av.AudioStream | None,
        probe: Probe,
        orientation: Orientation,
        *,
        first: av.VideoFrame | None = None,
        in_order: bool = True,
        lossy: bool = False,
    ) -> None:
        self.probe, self.orientation = probe, orientation
        self.in_order = in_order  # The timestamps say which frame is shown when.
        self.lossy = lossy  # Whole frames can go missing without a word, as over UDP.
        self._holder = av.open(io.BytesIO(), "w", "null")
        self.video = self._holder.add_stream_from_template(video, opaque=True)
        self.audio = audio and self._holder.add_stream_from_template(audio, opaque=True)
        if first is not None:  # Where key frames are rare, opening ends before it has seen one.
            self.video.width, self.video.height = first.width, first.height
            self.video.pix_fmt = first.format.name
            self._holder.start_encoding()

    @property
    def plays_in_browsers(self) -> bool:
        context = self.video.codec_context
        usual = context.name == "h264" and context.pix_fmt in ("yuv420p", "yuvj420p")
        return usual and self.in_order

    def new_context(self) -> av.VideoCodecContext:
        model = self.video.codec_context
        context = av.CodecContext.create(model.name, "r")
        assert isinstance(context, av.VideoCodecContext)
        for name in "extradata", "width", "height", "pix_fmt", "color_range", "colorspace":
            if value := getattr(model, name):
                setattr(context, name, value)
        return context

    def picture(self, frame: av.VideoFrame, side: int) -> Picture:
        """Upright, in its true shape, and no larger than `side`."""
        return Scaler(shown_at(self.probe, side), self.orientation).picture(frame)


def shown_at(probe: Probe, side: int, rate: float = 1.0) -> Geometry:
    """In its true shape, with even sides, and no larger than `side`."""
    size = probe.width * probe.pixel_aspect, probe.height
    width, height = (2 * max(1, round(n * min(1, side / max(size)) / 2)) for n in size)
    return Geometry(width, height, rate)


@dataclass(frozen=True, slots=True)
class Decoded:
    """A sound frame that is chosen for analysis, and not scaled yet."""

    source: av.VideoFrame
    tick: Tick
    at: float
    arrived: float
    after_break: bool


class StreamDecoder:
    """After any damage it passes over all up to the next key frame, and counts it in `damaged`."""

    def __init__(self, context: av.VideoCodecContext, form: Format, geometry: Geometry) -> None:
        self.damaged = 0
        self._context, self._format = context, form
        self._scaler = Scaler(geometry, form.orientation)
        self._timeline = Timeline(1 / form.probe.fps, geometry.rate)
        self._pending: dict[int, Received] = {}  # by timestamp
        self._key_s: float | None = None  # where decoding began
        self._broken = False
        self._size: tuple[int, int] | None = None
        self._recent: deque[float] = deque(maxlen=9)
        if not context.is_open:
            prepare(context)

    def decode(self, received: Received | None) -> list[Decoded]:
        """None gives the frames that are held back, at the end."""
        if received is not None:
            if received.damaged or (self._key_s is None and not received.key):
                self.damaged += 1
                return self._give_up()
            if self._key_s is None:
                self._key_s = received.seconds
            self._pending[received.packet.pts] = received
            if len(self._pending) > 2 * REORDER_DEPTH:
                del self._pending[next(iter(self._pending))]
        try:
            frames = self._context.decode(received and received.packet)
        except av.FFmpegError:
            return self._give_up()
        chosen: list[Decoded] = []
        for frame in frames:
            stamp = frame.pts if self._format.in_order else min(self._pending, default=None)
            its = None if stamp is None else self._pending.pop(stamp, None)
            # The frames that lead up to an open key frame refer to ones before it.
            if its is None or its.seconds < (self._key_s or 0.0):
                continue
            if frame.is_corrupt or self._follows_a_loss(its):
                self.damaged += 1
                return chosen + self._give_up()
            chosen += self._if_taken(frame, its)
        return chosen

    def frame(self, decoded: Decoded) -> Frame:
        picture = self._scaler.picture(decoded.source)
        tick, size = decoded.tick, (self._format.probe.width, self._format.probe.height)
        return Frame(picture, tick.number, tick.seconds, decoded.after_break, source_size=size)

    def _if_taken(self, frame: av.VideoFrame, its: Received) -> list[Decoded]:
        tick, size = self._timeline.tick(its.seconds), (frame.width, frame.height)
        self._broken |= its.after_break or bool(tick.jump) or self._size not in (None, size)
        self._size = size
        if not tick.taken:
            return []
        broken, self._broken = self._broken, False
        return [Decoded(frame, tick, its.at, its.arrived, broken)]

    def _follows_a_loss(self, received: Received) -> bool:
        """Only steady timestamps can tell; many cameras' are not."""
        if not self._format.lossy:
            return False
        self._recent.append(received.seconds)
        steps = [b - a for a, b in pairwise(self._recent)]
        if received.key or len(steps) < 4:
            return False
        usual = median(steps)
        return steps[-1] > 1.75 * usual and all(abs(s - usual) < 0.3 * usual for s in steps[:-1])

    def _give_up(self) -> list[Decoded]:
        if self._key_s is not None:
            self._context.flush_buffers()
        self.damaged += len(self._pending)
        self._pending.clear()
        self._recent.clear()
        self._key_s, self._broken = None, True
        return []


def prepare(context: av.VideoCodecContext) -> None:
    """Frame threads would hold frames back, and report damage late or not at all."""
    context.thread_count = 1
    strict = {"err_detect": "explode"} if context.name == "mjpeg" else {}
    context.options = DECODER_LIMIT | strict
