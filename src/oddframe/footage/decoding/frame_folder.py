"""A folder of numbered pictures, read as a clip."""

from collections.abc import Generator
from datetime import UTC, tzinfo
from pathlib import Path

from oddframe.errors import FootageError
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.pictures import read_picture
from oddframe.footage.decoding.scaling import STRETCHED, Orientation, Scaler, is_stretched
from oddframe.footage.decoding.source import Probe, Shown, Spans
from oddframe.footage.decoding.timeline import Timeline, between_gaps
from oddframe.footage.frame import Geometry
from oddframe.footage.listing import folder_contents
from oddframe.footage.recorders.snapshots import timed_series

ASSUMED_FPS = 10.0


class FrameFolder:
    """Pictures that are named for their times have those. `pattern` and `zone` are for that."""

    def __init__(
        self, path: Path, fps: float | None, pattern: str = "", zone: tzinfo | None = None
    ) -> None:
        try:
            self._files, others = folder_contents(path)
        except OSError as error:
            raise FootageError(
                f"Cannot list {path} ({error.strerror}); check that you may read it."
            ) from error
        names = [file.name for file in self._files]
        series = timed_series(path, names, pattern, zone or UTC)
        if series:
            self._files = [path / name for name in series.names]
            others = sorted({*others, *names}.difference(series.names))
        first = next(filter(None, map(read_picture, self._files)), None)
        if first is None:
            raise FootageError(f"No picture in {path} can be decoded; export the frames again.")
        self._orientation = Orientation.of(first)
        rate = 1 / series.step if series else fps or ASSUMED_FPS
        self._times = series.seconds if series else [n / rate for n in range(len(self._files))]
        width, height = self._orientation.size(first.width, first.height)
        timed_by = "names" if series else "given rate" if fps else "assumed rate"
        self._seconds = self._times[-1] + series.step if series else len(self._files) / rate
        self.probe = Probe(width, height, 1.0, rate, self._seconds, timed_by)
        self.notes = [STRETCHED] * is_stretched(first)
        if timed_by == "assumed rate":
            self.notes.append(
                f"Frames in a folder have no times, so {rate:g} a second is assumed; "
                "give --fps if that is wrong."
            )
        if others:
            self.notes.append(
                f"Files that are not among the numbered frames were skipped: {others[0]}"
                + (f" and {len(others) - 1} more." if len(others) > 1 else ".")
            )

    def recorded(self) -> list[tuple[float, float]]:
        return between_gaps(self._times, 1 / self.probe.fps)

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float
    ) -> Generator[Shown, None, None]:
        timeline = Timeline(1 / self.probe.fps, geometry.rate, offset_s)
        scaler = Scaler(geometry, self._orientation)
        for seconds, file in zip(self._times, self._files, strict=True):
            tick = timeline.tick(seconds)
            if tick.seconds >= spans.end:
                return
            if spans.start_of(tick.seconds) is None:
                continue
            if not tick.taken:
                yield Shown(tick)
                continue
            try:
                frame = read_picture(file)
            except FootageError:
                yield Shown(tick, fault=f"{file.name} is over the size limit")
                continue
            if frame is None:
                yield Shown(tick, fault=f"{file.name} is not a readable picture")
            else:
                size = frame.width, frame.height
                yield Shown(tick, scaler.picture(frame), size, original=scaler.original(frame))
        coverage.frames, coverage.seconds = len(self._files), self._seconds
        coverage.ended = True
