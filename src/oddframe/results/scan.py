"""A scan in memory: what the files, the report and the metrics are all made from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oddframe.arrays import Array
from oddframe.detection.findings import Event, Notice
from oddframe.detection.readings import Readings
from oddframe.footage.coverage import Coverage


@dataclass
class ScannedClip:
    name: str
    path: Path
    coverage: Coverage
    readings: Readings
    # With `--maps`: (analysed frames, rows, columns), by name. "strangeness" is on the score's
    # scale; "error" is the squared prediction error of pictures in [0, 1].
    maps: dict[str, Array] = field(default_factory=dict)


@dataclass
class Scan:
    clips: list[ScannedClip]
    events: list[Event]
    notices: list[Notice] = field(default_factory=list)
    model: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def scores(self) -> dict[str, Array]:
        """For each clip, the score of every source frame."""
        return {
            clip.name: clip.readings.held(clip.readings.scores, clip.coverage.frames)
            for clip in self.clips
        }

    @property
    def complete(self) -> bool:
        """Whether all the footage could be read."""
        return not any(clip.coverage.problems for clip in self.clips)
