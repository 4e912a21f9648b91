"""A folder of numbered pictures, read as a clip."""

from collections.abc import Generator
from pathlib import Path

from oddframe.errors import FootageError
from oddframe.footage.coverage import Coverage
from oddframe.footage.decoding.pictures import read_picture
from oddframe.footage.decoding.scaling import Orientation, Scaler
from oddframe.footage.decoding.source import Probe, Shown, Spans
from oddframe.footage.decoding.timeline import Timeline
from oddframe.footage.frame import Geometry
from oddframe.footage.listing import folder_contents

ASSUMED_FPS = 10.0


class FrameFolder:
    def __init__(self, path: Path, fps: float | None) -> None:
        try:
            self._files, others = folder_contents(path)
        except OSError as error:
            raise FootageError(
                f"Cannot list {path} ({error.strerror}); check that you may read it."
            ) from error
        first = next(filter(None, map(read_picture, self._files)), None)
        if first is None:
            raise FootageError(f"No picture in {path} can be decoded; export the frames again.")
        self._orientation = Orientation.of(first)
        rate = fps or ASSUMED_FPS
        width, height = self._orientation.size(first.width, first.height)
        timed_by = "given rate" if fps else "assumed rate"
        self.probe = Probe(width, height, 1.0, rate, len(self._files) / rate, timed_by)
        self.notes = []
        if not fps:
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
        return [(0.0, self.probe.duration_s or 0.0)]

    def read(
        self, spans: Spans, geometry: Geometry, coverage: Coverage, offset_s: float
    ) -> Generator[Shown, None, None]:
        timeline = Timeline(1 / self.probe.fps, geometry.rate, offset_s)
        scaler = Scaler(geometry, self._orientation)
        for number, file in enumerate(self._files):
            tick = timeline.tick(number / self.probe.fps)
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
                yield Shown(tick, scaler.picture(frame), (frame.width, frame.height))
        coverage.frames, coverage.seconds = len(self._files), len(self._files) / self.probe.fps
        coverage.ended = True
