"""A video file, read as a clip."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer

from oddframe.errors import FootageError
from oddframe.footage.container import coded_rate, has_timestamps, is_cut_off, open_video
from oddframe.footage.coverage import Coverage, Problem
from oddframe.footage.decoding import Decoder, Trouble
from oddframe.footage.frame import Geometry
from oddframe.footage.packets import coded_frames
from oddframe.footage.scaling import DECODER_LIMIT, Orientation, Scaler, check_size
from oddframe.footage.source import Probe, Shown, Spans
from oddframe.footage.timeline import REORDER_DEPTH, Coded, Timeline, measured_rate

ASSUMED_FPS = 25.0

_HEAD_FRAMES = 121
_MOST_KEY_FRAMES_TRIED = 300
_MOST_BACKLOG_BYTES = 32_000_000


class VideoFile:
    def __init__(self, path: Path, fps: float | None, threads: int = 0) -> None:
        self._path, self._threads = path, threads
        self.notes: list[str] = []
        try:
            with open_video(path) as (container, stream):
                self._inspect(container, stream, fps)
        except av.FFmpegError as error:
            raise FootageError(f"Cannot read {path} ({error.strerror}); copy it again.") from error

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage
    ) -> Generator[Shown, None, None]:
        number, seconds = -1, 0.0
        with suppress(Trouble):
            for shown in self._pass(spans, geometry, coverage, careful=False):
                number, seconds = shown.tick.number, shown.tick.seconds
                yield shown
            return
        for shown in self._pass(spans.from_time(seconds), geometry, coverage, careful=True):
            if shown.tick.number > number:
                yield shown

    def _inspect(
        self, container: InputContainer, stream: av.VideoStream, fps: float | None
    ) -> None:
        context = stream.codec_context
        coded = coded_rate(stream)
        frames = coded_frames(container, stream, step=1 / ASSUMED_FPS)
        head = list(islice(frames, _HEAD_FRAMES))
        first, self._by_field = _first_picture(context, chain(head, frames))
        if first is None:
            raise FootageError(
                f"No frame of {self._path} can be decoded, as it is damaged, encrypted or has no "
                "key frame; export it again from the recorder."
            )
        check_size(self._path, first.width, first.height)

        if self._by_field:
            head = head[next((i % 2 for i, frame in enumerate(head) if frame.key), 0) :: 2]
        shown_at = [frame.pts for frame in head if frame.pts is not None]
        self._has_pts = len(shown_at) == len(head)
        measured = measured_rate([frame.dts for frame in head]) or measured_rate(sorted(shown_at))
        rate, timed_by = self._timing(measured if has_timestamps(container) else None, fps, coded)
        self._has_pts &= timed_by == "timestamps"
        # Raw streams, AVI and careless remuxing give B-frames no times of their own.
        reordered = self._has_pts and shown_at != sorted(shown_at)
        self._in_order = reordered or not context.has_b_frames

        self._orientation = Orientation.of(first)
        aspect = float(stream.sample_aspect_ratio or 1)
        aspect = 1 / aspect if self._orientation.turns % 2 else aspect
        if len(head) < _HEAD_FRAMES // (1 + self._by_field) and not is_cut_off(self._path):
            duration_s = len(head) / rate
        elif not (timed_by == "timestamps" and (duration_s := _stated_duration(container, stream))):
            head_bytes = sum(frame.packet.size for frame in head) * (1 + self._by_field)
            duration_s = len(head) / rate * (container.size or 0) / head_bytes
        size = self._orientation.size(first.width, first.height)
        self.probe = Probe(*size, aspect, rate, duration_s, timed_by)

    def _timing(
        self, measured: float | None, given: float | None, coded: float | None
    ) -> tuple[float, str]:
        if measured:
            return measured, "timestamps"
        if given:
            return given, "given rate"
        rate, timed_by = (coded, "coded rate") if coded else (ASSUMED_FPS, "assumed rate")
        self.notes.append(
            f"The video has no timestamps, so it is timed by the {timed_by} of {rate:g} frames "
            "a second; give --fps if that is wrong."
        )
        return rate, timed_by

    def _pass(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, careful: bool
    ) -> Iterator[Shown]:
        """Demux from the start, which numbers the frames, and decode what the spans need."""
        step = 1 / self.probe.fps
        timeline = Timeline(step, geometry.rate)
        failure = None
        with open_video(self._path) as (container, stream):
            decoder = Decoder(
                stream.codec_context,
                Scaler(geometry, self._orientation),
                spans,
                in_order=self._in_order,
                careful=careful,
                threads=self._threads,
            )
            ended = False

            def frames() -> Iterator[Coded]:
                nonlocal ended, failure
                try:
                    yield from map(
                        self._trusted, coded_frames(container, stream, step, self._by_field)
                    )
                except av.FFmpegError as error:
                    failure = f"Reading failed ({error.strerror})"
                ended = True

            placed = timeline.place(frames(), self._in_order and self._has_pts)
            # Where frames are numbered by counting, the count is only right from the second key.
            wanted = spans if self._in_order else spans.widened(2 * REORDER_DEPTH * step)
            lead_in = 1 if self._in_order and not careful else 2
            for coded in _needed(placed, wanted, lead_in):
                yield from decoder.drain() if coded is None else decoder.feed(coded)
            yield from decoder.drain()
        if ended and timeline.seconds <= spans.end:
            coverage.frames, coverage.seconds = timeline.frames, timeline.seconds
            if failure or is_cut_off(self._path):
                coverage.problems.append(self._rest_lost(failure, timeline.seconds))

    def _trusted(self, frame: Coded) -> Coded:
        if self.probe.timed_by != "timestamps":
            frame.pts = frame.dts = None
        elif not self._has_pts and frame.dts is not None:
            frame.pts = None
        return frame

    def _rest_lost(self, failure: str | None, seconds: float) -> Problem:
        stated = self.probe.duration_s or 0.0
        end = stated if stated > seconds + 0.5 / self.probe.fps else None
        return Problem(
            f"{failure or 'The file is cut off'} at {seconds:.1f} s"
            + (f" of about {end:.1f} s" if end else "")
            + ", and anything after that is lost; copy it again if you can.",
            seconds,
            end,
        )


def _needed(frames: Iterable[Coded], spans: Spans, lead_in: int) -> Iterator[Coded | None]:
    """The frames in the spans, and those from `lead_in` key frames before. None is a skip."""
    backlog: list[Coded] = []
    backlog_bytes = beyond = 0
    skipped = False

    def skip_to_key(count: int, before_s: float) -> None:
        nonlocal backlog_bytes, skipped
        keys = [i for i, f in enumerate(backlog) if f.key and f.tick.seconds <= before_s]
        if len(keys) >= count and keys[-count] > 0:
            del backlog[: keys[-count]]
            backlog_bytes, skipped = sum(f.packet.size for f in backlog), True

    for frame in frames:
        start = spans.start_of(frame.tick.seconds)
        if start is not None and not backlog:
            beyond = 0
            yield frame
            continue
        beyond = beyond + 1 if frame.tick.seconds >= spans.end else 0
        if beyond > REORDER_DEPTH:
            return
        backlog.append(frame)
        backlog_bytes += frame.packet.size
        if start is not None:
            skip_to_key(lead_in, start + 1e-6)
        elif frame.key:
            skip_to_key(lead_in + 1, math.inf)
        if start is not None or backlog_bytes > _MOST_BACKLOG_BYTES:
            if skipped:
                yield None
            yield from backlog
            backlog.clear()
            backlog_bytes, skipped = 0, False


def _first_picture(
    context: av.VideoCodecContext, frames: Iterator[Coded]
) -> tuple[av.VideoFrame | None, bool]:
    """The first frame that decodes, and whether each packet holds only one field of a frame."""
    context.thread_count, context.options = 1, dict(DECODER_LIMIT)
    context.flags2 |= av.codec.context.Flags2.show_all
    keys = (frame for frame in frames if frame.key or context.codec.intra_only)
    for key in islice(keys, _MOST_KEY_FRAMES_TRIED):
        pictures = _decoded_alone(context, [key])
        if context.name == "h264" and (not pictures or pictures[0].interlaced_frame):
            four = [key, *islice(frames, 3)]
            pictures = _decoded_alone(context, four) or pictures
            if len(four) == 4 and len(pictures) == 2 and pictures[0].interlaced_frame:
                return pictures[0], True
        if pictures:
            return pictures[0], False
    return None, False


def _decoded_alone(context: av.VideoCodecContext, frames: list[Coded]) -> list[av.VideoFrame]:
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


def _stated_duration(container: InputContainer, stream: av.VideoStream) -> float:
    if stream.duration and stream.time_base:
        return max(0.0, float(stream.duration * stream.time_base))
    return max(0.0, (container.duration or 0) / av.time_base)
