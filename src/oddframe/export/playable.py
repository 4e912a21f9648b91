"""A copy that plays anywhere, H.264 and AAC in MP4, and a still."""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from oddframe.arrays import Picture
from oddframe.errors import FootageError
from oddframe.export import captions
from oddframe.export.packets import open_sound
from oddframe.export.passage import FileSpan, Passage
from oddframe.export.scan_clips import ScanClip
from oddframe.export.shots import Shot, Shots, geometry_for, instant, why_missing
from oddframe.footage.coverage import Coverage
from oddframe.footage.reader import Reader, probe
from oddframe.progress import Progress
from oddframe.report.pictures import resized, write_jpeg
from oddframe.report.video import Encoder
from oddframe.report.wording import duration
from oddframe.results.scan import ScannedClip

_LARGEST = (1920, 1080)  # Older phones and televisions play no more.
_NARROWEST = 320
_CARD_S = 3.0
_STAND_IN = "The scan's clip; the recording is gone"


@dataclass
class Run:
    """Frames that follow each other, from one file. Its seconds are those of `clip`."""

    clip: ScannedClip
    start: float
    end: float
    frames: range
    plays_at: float
    stand_in: ScanClip | None


@dataclass(frozen=True)
class Gap:
    before: Run
    after: Run
    seconds: float
    why: str
    plays_at: float  # where its card begins


@dataclass
class Played:
    seconds: float = 0.0
    runs: list[Run] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    strangest: Shot | None = None  # the nearest that there is to the passage's still
    problems: list[str] = field(default_factory=list)


def write_playable(
    passage: Passage, path: Path, fps: float | None, clock: bool, progress: Progress
) -> Played:
    """Exactly the passage, with a card in place of each gap."""
    pieces = passage.pieces
    coverage = next((p.clip.coverage for p in pieces if p.end), pieces[0].clip.coverage)
    room = captions.TALLEST_LINE if clock else 0
    size = _size(coverage, (_LARGEST[0] - room, _LARGEST[1] - room))
    shots = Shots(passage, size, fps)
    sounded = {piece.clip.name for piece in pieces if _has_sound(piece)} - passage.changed
    with closing(_Player(passage, path, size, shots.rate(), clock, bool(sounded))) as player:
        for piece in pieces:
            with ExitStack() as stack:
                sound = (
                    stack.enter_context(open_sound(piece)) if piece.clip.name in sounded else None
                )
                for shot in stack.enter_context(closing(shots.of(piece))):
                    place_s = player.show(shot) - shot.seconds
                    if sound and not shot.stand_in:
                        for heard in sound.between(player.played.runs[-1].start, shot.end):
                            player.encoder.add_sound(heard.packet, heard.offset_to(place_s))
            progress.advance(piece.end - piece.start)
    player.played.problems = list(dict.fromkeys(shots.problems))
    return player.played


def write_still(shot: Shot, path: Path, fps: float | None) -> None:
    """At the source's full size."""
    picture = shot.frame.picture
    if shot.stand_in:
        picture = resized(picture, _size(shot.clip.coverage, (max(picture.shape),) * 2))
        write_jpeg(path, captions.label(picture, _STAND_IN), quality=95)
        return
    source, size = shot.clip.source, _size(shot.clip.coverage, (16384, 16384))
    reader = Reader(source, geometry_for(probe(source, fps), size), fps=fps, start_s=shot.seconds)
    with closing(iter(reader)) as frames:
        write_jpeg(path, resized(next(frames, shot.frame).picture, size), quality=95)


class _Player:
    """Puts shots one after the other, and notes what plays where."""

    def __init__(
        self,
        passage: Passage,
        path: Path,
        size: tuple[int, int],
        rate: float,
        clock: bool,
        sound: bool,
    ) -> None:
        self.played = Played()
        self._passage, self._size, self._rate, self._clock = passage, size, rate, clock
        height = size[1] + (captions.line_height(size[0]) if clock else 0)
        self.encoder = Encoder(path, (size[0], height), rate, crf=20, sound=sound)
        self._latest: Shot | None = None

    def show(self, shot: Shot) -> float:
        """Gives the second at which it plays."""
        played, latest = self.played, self._latest
        if latest and shot.follows_gap(latest):
            self._show_gap(latest, shot)
        elif latest and latest.clip is shot.clip and latest.stand_in is shot.stand_in:
            played.seconds += shot.seconds_after(latest)
        else:
            self._begin_run(shot)
        plays_at, run = played.seconds, played.runs[-1]
        run.end, run.frames = shot.end, range(run.frames.start, shot.frame.index + 1)
        picture = resized(shot.frame.picture, self._size)
        if shot.stand_in:
            picture = captions.label(picture, _STAND_IN)
        self._add(picture, captions.moment_in_words(shot.clip, shot.seconds), shot.lasts_s)
        played.strangest = min(played.strangest or shot, shot, key=self._from_still)
        self._latest = shot
        return plays_at

    def close(self) -> None:
        self.encoder.close()

    def _from_still(self, shot: Shot) -> float:
        return abs(instant(shot.clip, shot.seconds) - instant(*self._passage.still))

    def _begin_run(self, shot: Shot) -> None:
        frames = range(shot.frame.index, shot.frame.index)
        run = Run(shot.clip, shot.seconds, shot.end, frames, self.played.seconds, shot.stand_in)
        self.played.runs.append(run)

    def _show_gap(self, before: Shot, after: Shot) -> None:
        seconds, plays_at = after.seconds_after(before), self.played.seconds
        why = why_missing(self._passage.pieces, before, after)
        lines = [
            f"GAP OF {duration(seconds)}",
            f"from {captions.moment_in_words(before.clip, before.end)}",
            f"to {captions.moment_in_words(after.clip, after.seconds)}",
            why,
        ]
        card = captions.card(self._size, lines)
        for _ in range(max(1, round(min(seconds, _CARD_S) * self._rate))):
            self._add(card, "", 1 / self._rate)
        self._begin_run(after)
        runs = self.played.runs
        self.played.gaps.append(Gap(runs[-2], runs[-1], seconds, why, plays_at))

    def _add(self, picture: Picture, time: str, lasts_s: float) -> None:
        shown = captions.with_line_below(picture, time) if self._clock else picture
        self.encoder.add(shown, self.played.seconds)
        self.played.seconds += lasts_s


def _has_sound(piece: FileSpan) -> bool:
    with suppress(FootageError), open_sound(piece) as sound:
        return sound.stream is not None
    return False


def _size(coverage: Coverage, largest: tuple[int, int]) -> tuple[int, int]:
    """With square pixels and even sides. A tiny picture is enlarged by a whole factor."""
    width, height = max(1, coverage.width) * coverage.pixel_aspect, max(1, coverage.height)
    sides = sorted((width, height), reverse=True)
    scale = min(-(-_NARROWEST // sides[0]), largest[0] / sides[0], largest[1] / sides[1])
    return 2 * max(1, round(width * scale / 2)), 2 * max(1, round(height * scale / 2))
