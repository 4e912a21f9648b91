"""What the start of a video file says of the whole, and of how far it can be trusted."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import av
from av.codec.context import Flags2

from oddframe.errors import FootageError
from oddframe.footage.decoding.container import (
    coded_rate,
    has_timestamps,
    is_cut_off,
    open_video,
    stated_duration,
)
from oddframe.footage.decoding.packets import coded_frames, has_blank_sector
from oddframe.footage.decoding.scaling import DECODER_LIMIT, Orientation, check_size, is_stretched
from oddframe.footage.decoding.source import Probe
from oddframe.footage.decoding.timeline import Coded, measured_rate

ASSUMED_FPS = 25.0

_HEAD_PACKETS = 121
_MOST_KEY_FRAMES_TRIED = 300


@dataclass(frozen=True)
class Inspection:
    probe: Probe
    orientation: Orientation
    has_pts: bool  # Every frame has a time at which it is shown.
    in_order: bool  # Which frame is shown when is known before decoding.
    by_field: bool  # A packet holds half an interlaced frame.
    blanks_are_damage: bool
    stretched: bool  # Its values are raw counts, whose range is stretched.


def inspect(path: Path, fps: float | None, init: Path | None = None) -> Inspection:
    with open_video(path, init) as (container, stream):
        context = stream.codec_context
        coded = coded_rate(stream)
        frames = coded_frames(container, stream, step=1 / ASSUMED_FPS)
        head = list(islice(frames, _HEAD_PACKETS))
        whole = len(head) < _HEAD_PACKETS and not is_cut_off(path)
        head_bytes = sum(frame.packet.size for frame in head)
        first, by_field = _first_picture(context, chain(head, frames))
        if first is None:
            raise FootageError(
                f"No frame of {path} can be decoded, as it is damaged, encrypted or has no "
                "key frame; export it again from the recorder."
            )
        check_size(path, first.width, first.height)
        if by_field:
            head = head[next((i % 2 for i, frame in enumerate(head) if frame.key), 0) :: 2]

        measured = _measured_rate(head) if has_timestamps(container) else None
        rates = {"timestamps": measured, "given rate": fps, "coded rate": coded}
        timed_by = next((name for name, rate in rates.items() if rate), "assumed rate")
        rate = rates.get(timed_by) or ASSUMED_FPS
        has_pts = bool(measured) and all(frame.pts is not None for frame in head)

        duration_s = len(head) / rate
        if not whole:
            stated = stated_duration(container, stream) if measured else 0.0
            duration_s = stated or duration_s * (container.size or 0) / head_bytes
        orientation = Orientation.of(first)
        aspect = float(stream.sample_aspect_ratio or 1) ** (-1 if orientation.turns % 2 else 1)
        width, height = orientation.size(first.width, first.height)
        # Zeros in most key frames, or in many frames, are this camera's way of padding.
        blank = [frame for frame in head if has_blank_sector(frame)]
        pads = len(blank) > 4 or 2 * sum(f.key for f in blank) > sum(f.key for f in head)
        return Inspection(
            Probe(width, height, aspect, rate, duration_s, timed_by),
            orientation,
            has_pts,
            in_order=not context.has_b_frames or (has_pts and _reorders(head)),
            by_field=by_field,
            blanks_are_damage=context.name in ("h264", "hevc") and not pads,
            stretched=is_stretched(first),
        )


def _measured_rate(head: list[Coded]) -> float | None:
    shown_at = sorted(frame.pts for frame in head if frame.pts is not None)
    return measured_rate([frame.dts for frame in head]) or measured_rate(shown_at)


def _reorders(head: list[Coded]) -> bool:
    """Whether the timestamps allow for B-frames. After careless remuxing they only count up."""
    shown_at = [frame.pts or 0.0 for frame in head]
    decode_times = [frame.dts for frame in head if frame.dts is not None]
    if shown_at != sorted(shown_at) and decode_times != shown_at:
        return True
    return all(frame.dts is not None and frame.dts != frame.pts for frame in head)


def _first_picture(
    context: av.VideoCodecContext, frames: Iterator[Coded]
) -> tuple[av.VideoFrame | None, bool]:
    """The first frame that decodes, and whether each packet holds only one field of a frame."""
    context.thread_count, context.options = 1, dict(DECODER_LIMIT)
    context.flags2 |= Flags2.show_all
    keys = (frame for frame in frames if frame.key or context.codec.intra_only)
    for key in islice(keys, _MOST_KEY_FRAMES_TRIED):
        pictures = decoded_alone(context, [key])
        if context.name == "h264" and (not pictures or pictures[0].interlaced_frame):
            four = [key, *islice(frames, 3)]
            pictures = decoded_alone(context, four) or pictures
            if len(four) == 4 and len(pictures) == 2 and pictures[0].interlaced_frame:
                return pictures[0], True
        if pictures:
            return pictures[0], False
    return None, False


def decoded_alone(context: av.VideoCodecContext, frames: list[Coded]) -> list[av.VideoFrame]:
    pictures = []
    for frame in frames:
        # The decoder drops a frame that an edit list hides, but not a copy of its bytes.
        packet = av.Packet(bytes(frame.packet)) if frame.hidden else frame.packet
        with suppress(av.FFmpegError):
            pictures += context.decode(packet)
    with suppress(av.FFmpegError):
        pictures += context.decode(None)
    context.flush_buffers()
    return pictures
