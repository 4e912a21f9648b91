"""A video file, read as a clip."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer

from oddframe.devices import Device
from oddframe.errors import FootageError
from oddframe.footage.coverage import GAPLESS, Coverage, Problem
from oddframe.footage.decoding.container import is_cut_off, open_video
from oddframe.footage.decoding.decoder import Decoder, Trouble
from oddframe.footage.decoding.hardware import hardware_decoder
from oddframe.footage.decoding.inspection import inspect
from oddframe.footage.decoding.packets import coded_frames, has_blank_sector
from oddframe.footage.decoding.scaling import STRETCHED, Scaler
from oddframe.footage.decoding.skimming import LEAST_PIXELS, Skimmer, Skimming
from oddframe.footage.decoding.source import Shown, Spans
from oddframe.footage.decoding.stillness import CODECS, Prober
from oddframe.footage.decoding.timeline import REORDER_DEPTH, Coded, Timeline, between_gaps
from oddframe.footage.frame import Geometry

_MOST_BACKLOG_BYTES = 32_000_000


class VideoFile:
    def __init__(
        self,
        path: Path,
        fps: float | None,
        threads: int,
        init: Path | None,
        gapless: bool = False,
        skimming: Skimming | None = None,
        device: Device = "cpu",
    ) -> None:
        self._path, self._threads, self._init, self._gapless = path, threads, init, gapless
        try:
            self._video = inspect(path, fps, init)
        except av.FFmpegError as error:
            raise FootageError(f"Cannot read {path} ({error.strerror}); copy it again.") from error
        self.probe, self.orientation = self._video.probe, self._video.orientation
        self.notes = [STRETCHED] * self._video.stretched
        if gapless:
            self.probe = replace(self.probe, timed_by=GAPLESS)
            self.notes.append(
                "The timestamps leap past the time at which the file must end, so they were "
                "repaired: it is taken to have no gaps."
            )
        if self.probe.timed_by in ("coded rate", "assumed rate"):
            self.notes.append(
                f"The video has no timestamps, so it is timed by the {self.probe.timed_by} of "
                f"{self.probe.fps:g} frames a second; give --fps if that is wrong."
            )
        self._skimming = skimming if skimming and skimming.suits(self.probe) else None
        large = self.probe.width * self.probe.height >= LEAST_PIXELS
        self._hardware = hardware_decoder(device) if large else None
        self._stop: str | None = None  # why demuxing ended, once it has
        self._passing = False

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float
    ) -> Generator[Shown, None, None]:
        number, seconds = -1, 0.0
        with suppress(Trouble):
            for shown in self._pass(spans, geometry, coverage, offset_s, careful=False):
                number, seconds = shown.tick.number, shown.tick.seconds
                yield shown
            return
        rest = spans.from_time(seconds)
        for shown in self._pass(rest, geometry, coverage, offset_s, careful=True):
            if shown.tick.number > number:
                yield shown

    def recorded(self) -> list[tuple[float, float]]:
        video, step = self._video, 1 / self.probe.fps
        with open_video(self._path, self._init) as (container, stream):
            stated = self.probe.duration_s or 0.0
            if stated and abs(stream.frames * step - stated) < 0.02 * stated:
                return [(0.0, stated)]
            timeline = Timeline(step, self.probe.fps, gapless=self._gapless)
            frames = timeline.place(
                self._demux(container, stream), video.in_order and video.has_pts
            )
            times = sorted(frame.tick.seconds for frame in frames if frame.tick.number >= 0)
        return between_gaps(times, step)

    def _pass(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float, careful: bool
    ) -> Iterator[Shown]:
        """Demux from the start, which numbers the frames, and decode what the spans need."""
        video, step = self._video, 1 / self.probe.fps
        timeline = Timeline(step, geometry.rate, offset_s, self._gapless)
        scaler = partial(Scaler, geometry, video.orientation)
        # Hardware is not trusted to report damage, and may be the cause of the trouble.
        opened = open_video(self._path, self._init, hardware=None if careful else self._hardware)
        with opened as (container, stream), ExitStack() as stack:
            context = stream.codec_context
            decoder = Decoder(
                context,
                scaler(),
                spans,
                in_order=video.in_order,
                careful=careful,
                threads=self._threads,
            )
            frames = timeline.place(
                self._demux(container, stream), video.in_order and video.has_pts
            )
            if self._skimming and context.name in CODECS and video.in_order and not video.by_field:
                prober = Prober(context, scaler, self._skimming.watched)
                skimmer = Skimmer(prober, spans, self._threads)
                frames = stack.enter_context(closing(skimmer.marked(frames)))
            # Where frames are numbered by counting, the count is only right from the second key.
            wanted = spans if video.in_order else spans.widened(2 * REORDER_DEPTH * step)
            warm_up = 1 if video.in_order and not careful else 2
            for coded in _needed(frames, wanted, warm_up):
                if coded and not coded.still:
                    yield from decoder.feed(coded)
                elif not coded or coded.still.ticks:
                    yield from decoder.drain()
                    yield from coded.still.shown(spans, coverage) if coded else ()
            yield from decoder.drain()
        if self._stop is not None and timeline.seconds <= spans.end:
            coverage.frames, coverage.seconds = timeline.frames, timeline.seconds
            coverage.ended = True
            if self._stop:
                coverage.problems.append(self._rest_lost(timeline.seconds))

    def _demux(self, container: InputContainer, stream: av.VideoStream) -> Iterator[Coded]:
        """The frames, with only those timestamps that can be trusted."""
        video, timed = self._video, self._video.probe.timed_by == "timestamps"
        self._stop = None
        try:
            for frame in coded_frames(container, stream, 1 / self.probe.fps, video.by_field):
                if not timed:
                    frame.pts = frame.dts = None
                elif not video.has_pts and frame.dts is not None:
                    frame.pts = None
                if video.blanks_are_damage and has_blank_sector(frame):
                    frame.damaged = True
                yield frame
        except av.FFmpegError as error:
            self._stop = f"Reading failed ({error.strerror})"
            self._passing = isinstance(error, OSError)
        else:
            self._stop = "The file is cut off" if is_cut_off(self._path) else ""

    def _rest_lost(self, seconds: float) -> Problem:
        stated = self.probe.duration_s or 0.0
        end = stated if stated > seconds + 0.5 / self.probe.fps else None
        length = f" of about {end:.1f} s" if end else ""
        message = f"{self._stop} at {seconds:.1f} s{length}; for the rest, copy it again."
        return Problem(message, seconds, end, self._passing)


def _needed(frames: Iterable[Coded], spans: Spans, warm_up: int) -> Iterator[Coded | None]:
    """The frames in the spans, and those from `warm_up` key frames before. None is a skip."""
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
            skip_to_key(warm_up, start + 1e-6)
        elif frame.key:
            skip_to_key(warm_up + 1, math.inf)
        if start is not None or backlog_bytes > _MOST_BACKLOG_BYTES:
            if skipped:
                yield None
            yield from backlog
            backlog.clear()
            backlog_bytes, skipped = 0, False
