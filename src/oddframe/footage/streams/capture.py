"""Keeping a live camera's frames as files to learn from."""

import math
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, tzinfo
from fractions import Fraction
from pathlib import Path

import av

from oddframe.errors import FolderError, FootageTooShort, UsageError
from oddframe.footage.clips import Clip
from oddframe.footage.decoding.source import Probe
from oddframe.footage.frame import Frame, Geometry
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.connection import Connection, StreamEnded, StreamError
from oddframe.footage.writing.muxer import Muxer
from oddframe.progress import SILENT, Progress

SEGMENT_S = 60.0  # several times what a thing must stay for to count as left behind
SHORTEST_SEGMENT_S = 3.0  # of one that a break cut short, for it to be kept
SHORTEST_S = 12.0  # of a capture
MOST_SEGMENTS = 120  # which keeps it under about 2 GB
UNFINISHED = ".part"  # no suffix of a video, so a half-written file is never read as footage
_NAME = "%Y-%m-%d_%H-%M-%S-%f%z"  # as mediamtx names its files; the offset survives summer time
_TICK = Fraction(1, 90_000)
_LONGEST_PAUSE_S = 2.0
_RECONNECT_S = 2.0


def timed_name(at: float, zone: tzinfo) -> str:
    """The name of a file whose first frame came at this Unix time."""
    return f"{datetime.fromtimestamp(at, zone):{_NAME}}.mp4"


def start_of(path: Path) -> float:
    """Undoes `timed_name`. Raises ValueError for any other name."""
    return datetime.strptime(path.stem, _NAME).timestamp()


def timed_clip(path: Path) -> Clip:
    return Clip(path.stem, path, start=datetime.strptime(path.stem, _NAME))


class SegmentWriter:
    """An unbroken run of frames in a file that gives them back bit for bit.

    Any loss would smooth the noise away, and with it part of what sets a model's alarm level.
    """

    def __init__(self, path: Path, geometry: Geometry) -> None:
        self.path = path
        self.seconds = 0.0
        self._step = 1 / geometry.rate
        self._first: float | None = None
        self._last = 0.0
        self._unfinished = path.with_suffix(UNFINISHED)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._output = Muxer(self._unfinished)
        self._stream = self._output.container.add_stream(
            "libx264rgb",
            rate=Fraction(geometry.rate).limit_denominator(1001),
            options={"preset": "ultrafast", "qp": "0", "g": "100", "threads": "1"},
        )
        self._stream.width, self._stream.height = geometry.width, geometry.height
        self._stream.pix_fmt = "rgb24"
        self._stream.time_base = self._stream.codec_context.time_base = _TICK

    def continues_with(self, frame: Frame) -> bool:
        pause = frame.seconds - self._last
        return not frame.after_break and _TICK < pause <= max(_LONGEST_PAUSE_S, 3 * self._step)

    def add(self, frame: Frame) -> None:
        if self._first is None:
            self._first = frame.seconds
        self._last = frame.seconds
        coded = av.VideoFrame.from_ndarray(frame.picture, format="rgb24")
        coded.pts, coded.time_base = round((frame.seconds - self._first) / _TICK), _TICK
        self._output.write(self._stream.encode(coded))
        self.seconds = frame.seconds - self._first + self._step

    def close(self) -> bool:
        """Only now does the file get its name, if it is long enough to be kept."""
        try:
            if self.seconds < SHORTEST_SEGMENT_S - 1e-3:
                return False
            self._output.write(self._stream.encode(None))
            self._output.close()
            self._unfinished.replace(self.path)
            return True
        finally:
            self.discard()

    def discard(self) -> None:
        self._output.abandon()
        self._unfinished.unlink(missing_ok=True)


@dataclass(frozen=True)
class Capture:
    folder: Path
    source: Probe  # of the stream, since the files have the model's size and rate


@contextmanager
def captured(
    address: Address,
    duration_s: float,
    geometry_for: Callable[[Probe], Geometry],
    zone: tzinfo,
    progress: Progress = SILENT,
    scratch: Path | None = None,
    trusted: Collection[str] = (),
) -> Iterator[Capture]:
    """Watches a camera for this long, and yields the footage, which is deleted afterwards.

    Of more than two hours it keeps single minutes, evenly spread. A camera that drops out is
    waited for, but one that cannot be reached at all is an error at once. After an
    interrupt, footage that is in `scratch` stays there.
    """
    if not SHORTEST_S <= duration_s < math.inf:
        raise UsageError(
            f"A duration of {duration_s:g} s is too short to learn from; give one such as 20m."
        )
    with folder_for_segments(scratch, progress) as folder:
        watch = _Watch(folder, duration_s, zone, progress)
        try:
            source = watch.run(address, trusted, geometry_for)
        except (OSError, av.FFmpegError) as error:
            raise FolderError(
                f"Cannot keep the camera's footage in {folder} ({error.strerror}); "
                "make room there, or give a shorter duration."
            ) from None
        if not any(folder.iterdir()):
            raise FootageTooShort(
                f"{address} gave no unbroken {SHORTEST_SEGMENT_S:g} s of video; "
                "give a longer duration, and check the camera's link."
            )
        yield Capture(folder, source)


@contextmanager
def folder_for_segments(scratch: Path | None, progress: Progress) -> Iterator[Path]:
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    folder, keep = Path(tempfile.mkdtemp(prefix="watched-", dir=scratch)), False
    try:
        yield folder
    except KeyboardInterrupt:
        if keep := bool(scratch) and any(folder.glob("*.mp4")):
            progress.note(f"The footage so far is kept; to learn from it, give `learn` {folder}")
        raise
    finally:
        if not keep:
            shutil.rmtree(folder, ignore_errors=True)


class _Watch:
    def __init__(self, folder: Path, duration_s: float, zone: tzinfo, progress: Progress) -> None:
        self._folder, self._duration_s = folder, duration_s
        self._zone, self._progress = zone, progress
        self._every_s = max(SEGMENT_S, duration_s / MOST_SEGMENTS)
        self._began = time.time()
        self._elapsed_s = 0.0

    def run(
        self, address: Address, trusted: Collection[str], geometry_for: Callable[[Probe], Geometry]
    ) -> Probe:
        source: Probe | None = None
        away = False
        while self._elapsed_s < self._duration_s:
            try:
                with Connection(address, trusted=trusted) as connection:
                    if source is None:
                        source, self._began = connection.probe, time.time()
                        self._progress.start("Watching the camera", self._duration_s)
                    away, geometry = False, geometry_for(source)
                    with closing(self._in_time(connection.frames(geometry))) as frames:
                        self._keep(frames, geometry)
            except StreamError as error:
                if source is None:
                    raise
                if isinstance(error, StreamEnded):
                    break
                if not away:
                    self._progress.note(f"{error} Trying again until the time is up.")
                away = True
                time.sleep(_RECONNECT_S)
                self._reach(time.time() - self._began)
        assert source
        return source

    def _in_time(self, frames: Iterator[Frame]) -> Generator[Frame, None, None]:
        """By the stream's own time, in which a burst of frames is as long as it was filmed."""
        connected_s = self._elapsed_s
        for frame in frames:
            self._reach(connected_s + frame.seconds)
            if self._elapsed_s >= self._duration_s:
                return
            yield frame

    def _keep(self, frames: Iterator[Frame], geometry: Geometry) -> None:
        writer: SegmentWriter | None = None
        turn = 0.0
        try:
            for frame in frames:
                before, (turn, into_s) = turn, divmod(self._elapsed_s, self._every_s)
                if writer and not (
                    writer.continues_with(frame) and turn == before and into_s < SEGMENT_S
                ):
                    ended, writer = writer, None
                    ended.close()
                if into_s < SEGMENT_S:
                    at = self._began + self._elapsed_s
                    writer = writer or SegmentWriter(
                        self._folder / timed_name(at, self._zone), geometry
                    )
                    writer.add(frame)
        finally:
            if writer:
                writer.close()

    def _reach(self, elapsed_s: float) -> None:
        elapsed_s = min(max(elapsed_s, self._elapsed_s), self._duration_s)
        self._progress.advance(elapsed_s - self._elapsed_s)
        self._elapsed_s = elapsed_s
