"""A video's packets as one coded frame each, with what the container knows of damage."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain, islice

import av
from av.container import InputContainer

from oddframe.footage.decoding.timeline import Coded

_MPEG_WRAP_S = 2**33 / 90_000
_MOST_ERRORS_IN_A_ROW = 1000
# These store packets whole and end to end, so bytes between two of them were skipped as damaged.
_PACKED = {"matroska,webm", "flv", "dhav", "avi"}
_MOST_FRAMING_BYTES = 96
_BLANK = bytes(256)


def coded_frames(
    container: InputContainer, stream: av.VideoStream, step: float, by_field: bool = False
) -> Iterator[Coded]:
    """In decode order. `step` is the usual time between frames."""
    kind = container.format.name
    frames = _demuxed(container, stream, step)
    if kind in ("mpegts", "mpeg"):
        frames = _unwrapped(frames)
    if kind == "mpeg":
        frames = _without_doubled_stamps(frames)
    if kind == "mpegts":
        frames = _without_seams(frames)
    if kind == "dhav":
        frames = _first_second_aligned(frames)
    return _fields_paired(frames) if by_field else frames


def has_blank_sector(frame: Coded) -> bool:
    """H.264 and H.265 never hold three zeros in a row, but failing disks and cards leave many.

    The H.265 decoder turns them into a smear without a word.
    """
    data = bytes(frame.packet)
    if _BLANK not in data:
        return False
    # Where start codes divide the stream, zeros may pad it up to the next one.
    return not data.startswith((b"\0\0\1", b"\0\0\0\1")) or _BLANK in data.rstrip(b"\0")


def _demuxed(container: InputContainer, stream: av.VideoStream, step: float) -> Iterator[Coded]:
    unit, wanted = float(stream.time_base or 0), stream.index
    packed, is_avi = container.format.name in _PACKED, container.format.name == "avi"
    previous_pos: int | None = None
    explained = 0  # bytes since the previous frame began
    latest = shift = 0.0
    least_gap = 1.5 * step
    lost = False
    for packet in _packets(container, stream, with_others=packed):
        if packet is None:
            lost = True
            continue
        if packet.stream_index != wanted or not packet.size:
            explained += packet.size + _MOST_FRAMING_BYTES
            continue
        pts = None if packet.pts is None else packet.pts * unit
        dts = None if packet.dts is None else packet.dts * unit
        if packed and packet.pos is not None:
            if previous_pos is not None and packet.pos - previous_pos > explained:
                if is_avi:
                    lag = _frames_skipped(stream, packet) * unit
                    lost |= lag > shift
                    shift = max(shift, lag)
                elif pts is not None:
                    lost |= pts - latest > least_gap
                    if not lost:  # This file has filler, so it takes more than jitter to tell.
                        least_gap = 2.5 * step
            if pts is not None:
                latest = pts if previous_pos is None or packet.is_keyframe else max(latest, pts)
            previous_pos, explained = packet.pos, packet.size + _MOST_FRAMING_BYTES
            if shift:
                pts, dts = (None if time is None else time + shift for time in (pts, dts))
        yield Coded(
            packet, pts, dts, packet.is_keyframe, packet.is_corrupt, lost, packet.is_discard
        )
        lost = False


def _packets(
    container: InputContainer, stream: av.VideoStream, with_others: bool
) -> Iterator["av.Packet[av.stream.Stream] | None"]:
    """None stands for something that could not be read."""
    errors = 0
    while True:
        try:
            for packet in container.demux([*container.streams] if with_others else [stream]):
                errors = 0
                yield packet
            return
        except av.FFmpegError:
            errors += 1
            if errors == _MOST_ERRORS_IN_A_ROW:
                raise
            yield None


def _frames_skipped(stream: av.VideoStream, packet: "av.Packet[av.stream.Stream]") -> int:
    """How far an AVI packet's time, which FFmpeg gets by counting, lags behind the index."""
    entries = stream.index_entries
    chunk = (packet.pos or 0) - 8  # The index points at the header before the data.
    place = bisect_left(range(len(entries)), chunk, key=lambda i: entries[i].pos)
    if packet.dts is None or place == len(entries) or entries[place].pos != chunk:
        return 0
    return entries[place].timestamp - packet.dts


def _unwrapped(frames: Iterator[Coded]) -> Iterator[Coded]:
    """MPEG's 33-bit clock starts again every 26.5 hours."""
    latest: float | None = None

    def unwrap(time: float | None) -> float | None:
        nonlocal latest
        if time is None:
            return None
        if latest is not None and abs(time - latest) > 60:
            nearest = time + round((latest - time) / _MPEG_WRAP_S) * _MPEG_WRAP_S
            time = nearest if abs(nearest - latest) <= 60 else time
        latest = time
        return time

    for frame in frames:
        frame.dts, frame.pts = unwrap(frame.dts), unwrap(frame.pts)
        yield frame


def _without_doubled_stamps(frames: Iterator[Coded]) -> Iterator[Coded]:
    """Where a frame begins at the very end of a pack, FFmpeg stamps it and the next alike."""
    held = None
    for frame in frames:
        if held is not None:
            if frame.pts is not None and (frame.pts, frame.dts) == (held.pts, held.dts):
                held.pts = held.dts = None
            yield held
        held = frame
    if held is not None:
        yield held


def _without_seams(frames: Iterator[Coded]) -> Iterator[Coded]:
    """Tell lost transport packets from the place where two whole streams were joined.

    Both break the packet counter. FFmpeg marks the frame before the one that the break is in,
    and at a seam the one after that is a key frame.
    """
    marked, held = False, None
    for frame in frames:
        marked, frame.damaged = frame.damaged, marked
        if held is not None:
            held.damaged &= not frame.key
            yield held
        held = frame
    if held is not None:
        yield held


def _first_second_aligned(frames: Iterator[Coded]) -> Iterator[Coded]:
    """FFmpeg rounds a Dahua file's start down to the second, which leaves a gap after it."""
    head = list(islice(frames, 64))
    times = [frame.pts or 0.0 for frame in head]
    count = sum(time < times[0] + 1 for time in times)
    if count + 1 < len(times) and times[count] == times[0] + 1:
        gap = times[count] - times[count - 1] - (times[count + 1] - times[count])
        for frame, time in zip(head[:count], times, strict=False):
            frame.pts = time + max(0.0, gap)
    for frame in chain(head, frames):
        frame.dts = frame.pts  # The file has one time for each frame, in decode order.
        yield frame


def _fields_paired(frames: Iterator[Coded]) -> Iterator[Coded]:
    """Interlaced H.264 may have a packet for each half of a frame."""
    first: Coded | None = None
    for field in frames:
        if first is None:
            first = field
        elif field.key and not first.key:
            yield first
            first = field
        else:
            first.packet = av.Packet(bytes(first.packet) + bytes(field.packet))
            first.damaged |= field.damaged or field.after_loss
            yield first
            first = None
    if first is not None:
        yield first
