"""Telling whether anything happens between two key frames, from a few of the frames."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import av
import cv2
import numpy as np
from av.codec.context import Flags as CodecFlags
from av.codec.context import Flags2
from av.video.frame import PictureType

from oddframe.arrays import Flags, Picture
from oddframe.footage.decoding.scaling import DECODER_LIMIT, Scaler
from oddframe.footage.decoding.source import Shown
from oddframe.footage.decoding.timeline import Coded

CODECS = {"h264", "hevc"}

_PROBE_EVERY_S = 0.67  # Nothing that is in view for less becomes an event.
_AMONG = 5  # packets, of which the largest is one that others refer to
_SPIKES_A_SECOND, _SPIKE_AFTER = 2, 12  # It is held against so many packets before it.
# In a light stream a packet's size follows what happens. In a heavy one it follows the noise.
_LIGHT_BYTES, _LIGHT_BYTES_A_PIXEL = 64, 4e-4
_LIGHT_SPIKE, _HEAVY_SPIKE = 1.15, 2.0
_LONGEST_HEAVY_S = 4.5  # In any longer, something too slow for a probe could come and go.
_PROBES_A_KEY = 4

# In grey levels of the model's picture.
_KEY_CHANGE = 6  # over 3 x 3 pixels
_LIGHT_CHANGE, _FAINT_CHANGE = 3, 4  # of one pixel, by a probe
_HEAVY_CHANGE = {"h264": 6, "hevc": 8}  # Against grey, blocks that are coded afresh drift more.
_MOST_NOISE = 6e-4  # of the picture may change faintly; more could hide something faint
_PLAINLY_BUSY = 30
_NO_NOISE = 0.002

_EDGE = 1 / 8  # of the height, at the top and the bottom, where clocks are burnt in
_CLOCK_SIZE, _DIGIT_WIDTH = (1 / 8, 1 / 16), 1 / 40  # as shares of the picture
_CLOCK_SHARE = 0.003

_Change = tuple[Coded, Picture]  # a probe, and by how much it changes each pixel


@dataclass(frozen=True)
class Look:
    """What was seen of a key frame and the frames after it."""

    key: Shown
    moved: Flags | None  # where any probe showed a change, or None if that cannot be told
    noisy: bool = True  # or else the frames repeat exactly, as a frozen camera's do

    @property
    def restless(self) -> bool:
        return self.moved is None or _away_from_clocks(self.moved)


class Prober:
    """Decodes a key frame and some probes: frames that are decoded without those before them.

    Such a frame still shows its own motion vectors and residual, and so whatever moved in it.
    Each look has a decoder of its own, so it gives the same in any thread and in any order.
    """

    def __init__(
        self, like: av.VideoCodecContext, scaler: Callable[[], Scaler], watched: Flags
    ) -> None:
        self._codec, self._scaler, self._watched = like.name, scaler, watched
        names = "extradata", "color_range", "colorspace", "color_primaries", "color_trc"
        self._settings = {name: getattr(like, name) for name in names}
        self._light = _LIGHT_BYTES + _LIGHT_BYTES_A_PIXEL * like.width * like.height

    def look(self, key: Coded, probes: Sequence[Coded], likely_still: bool) -> Look | None:
        """None if the scene is plainly busy, or the key frame is of no use."""
        scaler = self._scaler()
        try:
            # This spares busy footage the key frame, which costs as much as several probes.
            wasted = likely_still and self._codec == "h264"
            changes = [] if wasted else [*self._alone(key, probes[:1], scaler)]
            if changes and _away_from_clocks(self._where(changes[0][1] > _PLAINLY_BUSY)):
                return None
            if self._codec == "h264":
                shown, changes = self._after_key(key, probes, scaler)
            else:  # It finds no frame but the one that a probe names, and uses grey instead.
                shown, _ = self._after_key(key, [], scaler)
                changes += self._alone(key, probes[1:], scaler)
        except (av.FFmpegError, _Unusable):
            return None
        if not probes or len(changes) < len(probes):
            return Look(shown, None)
        moved = np.any([self._moved(probe, change) for probe, change in changes], axis=0)
        noise = median(cv2.mean(change)[0] for _, change in changes)
        return Look(shown, moved, noise > _NO_NOISE)

    def between(self, look: Look | None, following: Look | None) -> Flags | None:
        """Where two key frames differ."""
        if not (look and following and look.key.source_size == following.key.source_size):
            return None
        assert look.key.picture is not None
        assert following.key.picture is not None
        keys = look.key.picture, following.key.picture
        change = cv2.absdiff(*(cv2.cvtColor(key, cv2.COLOR_RGB2YCrCb) for key in keys))
        change = cv2.blur(cv2.copyTo(change, self._watched.view(np.uint8)), (3, 3))
        return self._where(np.maximum.reduce(cv2.split(change)) > _KEY_CHANGE)

    def _moved(self, probe: Coded, change: Picture) -> Flags:
        if probe.packet.size <= self._light:
            return self._where(change > _LIGHT_CHANGE)
        faint = self._where(change > _FAINT_CHANGE)
        plain = self._where(change > _HEAVY_CHANGE[self._codec])
        return faint if faint.mean() > _MOST_NOISE else plain

    def _where(self, changed: Flags) -> Flags:
        return changed & self._watched

    def probes(self, key: Coded, frames: Sequence[Coded]) -> list[Coded]:
        """Frames at regular times, and those that are larger than the ones before them.

        There are none if probing could miss something, or would save nothing.
        """
        sizes = [frame.packet.size for frame in frames]
        if len(sizes) <= _AMONG:
            return []
        seconds = max(frame.tick.seconds for frame in frames) - key.tick.seconds
        if seconds > _LONGEST_HEAVY_S and np.quantile(sizes, 0.8) > self._light:
            return []
        parts = max(2, math.ceil(seconds / _PROBE_EVERY_S))
        reach = min(_AMONG // 2, len(sizes) // parts // 4)
        regular = {
            max(range(max(0, place - reach), place + reach + 1), key=sizes.__getitem__)
            for place in (len(sizes) * part // parts for part in range(1, parts))
        }
        spikes = []
        for place, size in enumerate(sizes):
            first = max(0, place - _SPIKE_AFTER)
            usual = sorted(sizes[first : max(place, _SPIKE_AFTER)])[-2]
            if size > usual * (_LIGHT_SPIKE if usual <= self._light else _HEAVY_SPIKE):
                spikes.append((size / usual, place))
        if len(spikes) > math.ceil(_SPIKES_A_SECOND * seconds) + 1:
            return []
        # Empty frames are all of one size, and one of them does for all.
        empty = sorted(place for place in regular if sizes[place] == min(sizes))
        chosen = regular - {*empty[1:]} | {place for _, place in spikes}
        return [frames[place] for place in sorted(chosen)] if 2 * len(chosen) < len(sizes) else []

    def _alone(self, key: Coded, probes: Sequence[Coded], scaler: Scaler) -> Iterator[_Change]:
        """How much each adds to a grey picture."""
        context = self._context()
        context.skip_frame = "ALL"  # The key frame may bring parameters that the probes need.
        context.decode(av.Packet(bytes(key.packet)))
        context.skip_frame = "DEFAULT"
        for probe in probes:
            for frame in _decoded(context, [probe]).values():
                grey = _grey(scaler.picture(frame))
                yield probe, cv2.absdiff(grey, np.full_like(grey, np.median(grey[::8, ::8])))

    def _after_key(
        self, key: Coded, probes: Sequence[Coded], scaler: Scaler
    ) -> tuple[Shown, list[_Change]]:
        """The key frame, and how much each probe changes it."""
        shown, changes, left = None, [], list(probes)
        while left or not shown:
            tried, left = left[:_PROBES_A_KEY], left[_PROBES_A_KEY:]
            frames = _decoded(self._context(deblock=self._codec == "h264"), [key, *tried])
            first = frames.get(key.tick.number)
            # With gradual refresh, a frame that is marked as a key is no whole picture.
            if first is None or first.is_corrupt or first.pict_type != PictureType.I:
                raise _Unusable
            size = first.width, first.height
            shown = shown or Shown(
                key.tick, scaler.picture(first), size, original=scaler.original(first)
            )
            assert shown.picture is not None
            before, missing = _grey(shown.picture), []
            for probe in tried:
                if frame := frames.get(probe.tick.number):
                    grey = _grey(scaler.picture(frame))
                    changes.append((probe, cv2.absdiff(grey, before)))
                    before = grey
                else:  # Its short frame counter had wrapped, so it seemed to come too late.
                    missing.append(probe)
            if len(missing) == len(tried):
                break
            left = missing + left
        return shown, changes

    def _context(self, deblock: bool = False) -> av.VideoCodecContext:
        """At the model's size, deblocking matters only where probes are laid on a key frame."""
        context = av.CodecContext.create(self._codec, "r")
        assert isinstance(context, av.VideoCodecContext)
        for name, value in self._settings.items():
            setattr(context, name, value)
        context.thread_count = 1
        context.options = dict(DECODER_LIMIT, skip_loop_filter="default" if deblock else "all")
        context.flags |= CodecFlags.output_corrupt
        context.flags2 |= Flags2.show_all
        return context


def is_a_clock(changed: Flags, earlier: Iterable[Flags | None]) -> bool:
    """Whether all that changed between two key frames is the digits of a burnt-in clock.

    `earlier` is what changed in intervals that share no key frame with this one. Unlike someone
    who passes far away, a clock's last digit changes at the very same place again.
    """
    if _away_from_clocks(changed) or changed.mean() > _CLOCK_SHARE:
        return False
    rows, columns = changed.shape
    x, _, width, height = cv2.boundingRect(changed.view(np.uint8))
    if width > _CLOCK_SIZE[0] * columns + 2 or height > _CLOCK_SIZE[1] * rows + 2:
        return False
    last_digit = changed.copy()
    last_digit[:, : max(0, x + width - round(_DIGIT_WIDTH * columns))] = False
    return any(
        other is not None and not _away_from_clocks(other) and (other & last_digit).any()
        for other in earlier
    )


def _away_from_clocks(changed: Flags) -> bool:
    edge = math.ceil(_EDGE * len(changed))
    return bool(changed[edge:-edge].any())


class _Unusable(Exception):
    """Only decoding all of the frames can say what they hold."""


def _decoded(context: av.VideoCodecContext, frames: Sequence[Coded]) -> dict[int, av.VideoFrame]:
    """By their numbers."""
    pictures = []
    for frame in frames:
        packet = av.Packet(bytes(frame.packet))  # The reader may be decoding the original.
        packet.pts = frame.tick.number
        pictures += context.decode(packet)
    pictures += context.decode(None)
    context.flush_buffers()
    return {picture.pts: picture for picture in pictures if picture.pts is not None}


def _grey(picture: Picture) -> Picture:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
