"""Short clips of what a search found, for as long as the recorder still has the footage."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from oddframe.arrays import Array, Picture
from oddframe.detection.findings import Box, Track
from oddframe.detection.polygons import Polygon
from oddframe.footage.recorders.recording_reader import RecordingReader
from oddframe.predictors.imaging import to_jpeg
from oddframe.predictors.photographer import cut_out
from oddframe.report.excerpts import PADDING_S, draw_box, playing_geometry, playing_rate
from oddframe.report.pictures import display_size, resized
from oddframe.report.video import Encoder
from oddframe.results.scan import Scan, ScannedClip
from oddframe.scanning.cache_keys import content_of
from oddframe.searching.scan_changes import Change

LONGEST_S = 15.0
_THUMBNAIL_SIDE = 240


class Cutter:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan

    def of_track(self, track: Track, area: Polygon | None, path: Path) -> bytes:
        """From when it enters the area. Gives a sharp thumbnail, or nothing if there is no clip."""
        clip, times, boxes = self._scan.clip(track.clip), track.boxes[:, 0], track.boxes[:, 1:]
        entry = int(area.overlaps(boxes).argmax()) if area else 0
        began = clip.offset + track.start
        start = began + float(times[entry]) - PADDING_S
        end = min(began + track.seconds + PADDING_S / 2, start + LONGEST_S)
        moments = began + np.append(times, track.seconds).astype(float)
        path_of_it = np.column_stack([moments, np.vstack([boxes, boxes[-1]])])
        best, thumbnail = -1.0, b""
        for picture, box in self._written(clip, start, end, path_of_it, path):
            x, y, width, height = box
            # A box that is much larger than usual holds someone else too.
            size = min(width * height, float(np.quantile(boxes[:, 2] * boxes[:, 3], 0.7)))
            worth = size * (1 + min(x, y, 1 - x - width, 1 - y - height, 0.05) * 20)
            if worth > best:
                best, thumbnail = worth, to_jpeg(cut_out(picture, box, _THUMBNAIL_SIDE))
        if not thumbnail:
            path.unlink(missing_ok=True)
        return thumbnail

    def of_change(self, change: Change, path: Path) -> bool:
        """It ends soon after the new look was first seen. Gives whether there is a clip."""
        first, clip = self._scan.clip(change.clip), self._scan.clip(change.last_clip)
        end = clip.offset + change.end + 2 * PADDING_S
        start = first.offset + change.start - 2 * PADDING_S
        start = max(start if first.recording == clip.recording else 0.0, end - LONGEST_S)
        still = np.array([(start, *change.box), (end, *change.box)])
        return bool(sum(1 for _ in self._written(clip, start, end, still, path)))

    def _written(
        self, clip: ScannedClip, start: float, end: float, boxes: Array, path: Path
    ) -> Iterator[tuple[Picture, tuple[float, ...]]]:
        """Writes the clip, and gives each picture that has a box before that is drawn in.

        Times, those of `boxes` too, are the recording's.
        """
        recording, coverage = self._scan.recording_of(clip.name), clip.coverage
        rate, size = playing_rate(next(clip.detected())), display_size(coverage)
        spans = [
            (max(start, part.begin), min(end, part.end))
            for part in recording.parts[recording.position(start) : recording.position(end) + 1]
            if self._is_there(self._scan.clip(part.clip.name))
        ]
        fps = self._scan.settings.get("fps")
        reader = RecordingReader(recording, playing_geometry(coverage, rate), fps=fps)
        with ExitStack() as opened:
            encoder, first_s = None, 0.0
            for frame in opened.enter_context(closing(reader.spans(spans))):
                picture = resized(frame.picture, size)
                if boxes[0, 0] - 1e-3 <= frame.seconds <= boxes[-1, 0] + 1e-3:
                    box = _between(boxes, frame.seconds)
                    yield frame.picture, box
                    sides = (coverage.width, coverage.height) * 2
                    x, y, width, height = map(round, np.multiply(box, sides))
                    draw_box(picture, Box(frame.index, x, y, width, height, 0.0), coverage)
                if encoder is None:
                    encoder = opened.enter_context(closing(Encoder(path, size, rate, crf=25)))
                    first_s = frame.seconds
                encoder.add(picture, frame.seconds - first_s)

    def _is_there(self, clip: ScannedClip) -> bool:
        """A recorder may have written other footage under the same name."""
        return content_of(clip.source) == clip.content if clip.content else not clip.gone


def _between(boxes: Array, seconds: float) -> tuple[float, ...]:
    """It moves evenly to the next box in the last second before that, and otherwise rests."""
    row = min(max(0, int(boxes[:, 0].searchsorted(seconds, "right")) - 1), len(boxes) - 2)
    (began, *here), (ends, *there) = boxes[row : row + 2].tolist()
    share = float(np.interp(seconds, [max(began, ends - 1), ends], [0, 1]))
    return tuple(old + share * (new - old) for old, new in zip(here, there, strict=True))
