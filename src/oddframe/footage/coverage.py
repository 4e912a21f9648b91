"""What reading a clip came to."""

from dataclasses import dataclass, field

GAPLESS = "repaired timestamps"  # what `timed_by` says where they leapt ahead


@dataclass(frozen=True)
class Problem:
    """Footage that could not be read. The span is in seconds, where it is known."""

    message: str
    start: float | None = None
    end: float | None = None
    passing: bool = False  # The disk or the network failed, and the file may be sound.


@dataclass
class Coverage:
    """Sizes are those of the upright source picture; `pixel_aspect` stretches its width."""

    width: int = 0
    height: int = 0
    pixel_aspect: float = 1.0
    frames: int = 0  # source frames, counting damaged ones and those between analysed frames
    seconds: float = 0.0  # where the last frame ends
    timed_by: str = "timestamps"  # or GAPLESS, "names", "coded rate", "given rate", "assumed rate"
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # worth telling, but nothing was lost
    ended: bool = False  # Reading reached the clip's end.
    gaps: list[tuple[float, float]] = field(default_factory=list)  # nothing was recorded
    undecoded: list[tuple[float, float]] = field(default_factory=list)  # still, and so skipped
    pattern: str = ""  # the user's, if it gave a folder's pictures their times

    @property
    def fps(self) -> float:
        return self.frames / self.seconds if self.seconds else 0.0

    @property
    def covered_seconds(self) -> float:
        """What was recorded and could be read."""
        lost = [(p.start, p.end) for p in self.problems if p.start is not None and p.end]
        covered = reached = 0.0
        for start, end in sorted([*lost, *self.gaps, (self.seconds, self.seconds)]):
            covered += max(0.0, min(start, self.seconds) - reached)
            reached = max(reached, end)
        return covered
