"""A file's coded picture and sound, each packet with its seconds from the file's first frame."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from oddframe.export.passage import FileSpan
from oddframe.footage.decoding.container import open_video
from oddframe.footage.decoding.inspection import inspect
from oddframe.footage.decoding.packets import coded_frames
from oddframe.footage.decoding.timeline import REORDER_DEPTH, Timeline

_ROUNDING_S = 1e-4
_TICK = Fraction(1, 90_000)


class Timed(NamedTuple):
    packet: "av.Packet[Any]"
    seconds: float

    def offset_to(self, place_s: float) -> float:
        """What to add to the packet's own times, if the file's first frame plays at `place_s`."""
        return place_s + self.seconds - float((self.packet.pts or 0) * (self.packet.time_base or 0))


class Sound:
    """Hands out a file's sound in step with its pictures."""

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        known = [stream for stream in container.streams.audio if stream.codec_context]
        self.stream = known[0] if known else None
        self._packets = self._timed(container, video)
        self._next = next(self._packets, None)

    def between(self, start_s: float, end_s: float) -> Iterator[Timed]:
        """What has not been handed out yet. Anything before `start_s` is passed over."""
        while self._next and self._next.seconds < end_s - _ROUNDING_S:
            timed, self._next = self._next, next(self._packets, None)
            if timed.seconds > start_s - _ROUNDING_S:
                yield timed

    def _timed(self, container: InputContainer, video: av.VideoStream) -> Iterator[Timed]:
        if self.stream is None:
            return
        origin = float((video.start_time or 0) * (video.time_base or 0))
        with suppress(av.FFmpegError):  # Reading the picture reports the damage.
            for packet in container.demux(self.stream):
                if packet.size and packet.pts is not None and packet.time_base:
                    yield Timed(packet, float(packet.pts * packet.time_base) - origin)


@contextmanager
def open_sound(piece: FileSpan) -> Iterator[Sound]:
    with open_video(piece.clip.path, piece.clip.init) as (container, video):
        yield Sound(container, video)


class Opened(NamedTuple):
    video: av.VideoStream
    pictures: Iterator[Timed]  # in decode order, from the key frame that the piece needs
    step_s: float
    sound: Sound


@contextmanager
def open_piece(piece: FileSpan, fps: float | None) -> Iterator[Opened]:
    """Raises FootageError or av.FFmpegError."""
    clip = piece.clip
    found = inspect(clip.path, fps, clip.init)
    step_s = 1 / found.probe.fps
    has_times = found.probe.timed_by == "timestamps"
    trusted = has_times and found.has_pts and found.in_order

    def pictures(container: InputContainer, video: av.VideoStream) -> Iterator[Timed]:
        frames = coded_frames(container, video, step_s)
        if not has_times:
            frames = (replace(frame, pts=None, dts=None) for frame in frames)
        timeline = Timeline(step_s, found.probe.fps, gapless=clip.source.gapless)
        for frame in timeline.place(frames, trusted):
            packet = frame.packet
            seconds = (frame.pts or 0.0) if frame.hidden else frame.tick.seconds
            if not trusted or packet.pts is None:
                packet.time_base = _TICK
                packet.pts = packet.dts = round(seconds / _TICK)
                packet.duration = round(step_s / _TICK)
            yield Timed(packet, seconds)

    with ExitStack() as stack:
        container, video = stack.enter_context(open_video(clip.path, clip.init))
        sound = stack.enter_context(open_sound(piece))
        needed = _needed(pictures(container, video), piece, to_next_key=not found.in_order)
        yield Opened(video, needed, step_s, sound)


def _needed(pictures: Iterable[Timed], piece: FileSpan, to_next_key: bool) -> Iterator[Timed]:
    """The piece's frames, and those that they cannot be decoded without.

    `to_next_key` is for files that do not say in which order their frames are shown.
    """
    waiting: list[Timed] = []
    key_s, end_s, begun = math.inf, piece.end - _ROUNDING_S, False
    for timed in pictures:
        early = timed.seconds < piece.start + _ROUNDING_S
        if timed.packet.is_keyframe and not begun and (early or key_s == math.inf):
            waiting, key_s = [], timed.seconds
        if timed.seconds < key_s:  # It refers to frames from before the key frame.
            continue
        waiting.append(timed)
        wanted = timed.seconds < end_s and (begun or timed.seconds > piece.start - _ROUNDING_S)
        if to_next_key and begun and not wanted:
            if timed.packet.is_keyframe:
                return
            wanted = True
        if wanted:
            # A frame from past the end may be needed, and then those up to it are kept too.
            end_s, begun = max(end_s, *(each.seconds for each in waiting)), True
            yield from waiting
            waiting = []
        elif sum(each.seconds >= end_s for each in waiting[-2 * REORDER_DEPTH :]) > REORDER_DEPTH:
            return
