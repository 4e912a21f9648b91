"""Finished pieces on disk, so that memory stays level and an interrupted scan can go on."""

import json
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from oddframe.footage.coverage import Coverage
from oddframe.results.bundles import DAMAGE, ROWS_IN_A_BUNDLE, Bundle, BundleName, Rows, bundled
from oddframe.results.folder import to_json
from oddframe.scanning.jobs import Share
from oddframe.scanning.pieces import Piece


@dataclass(frozen=True)
class Kept:
    """A piece whose readings are on disk."""

    share: Share
    coverage: Coverage
    rows: Sequence[Rows]
    took_s: float = 0.0


@dataclass(frozen=True)
class _Entry:
    share: Share
    coverage: Coverage
    bundle: BundleName
    maps: list[str]
    first_row: int
    stop_row: int
    took_s: float


_ENTRIES = TypeAdapter(list[_Entry])


class Spool:
    """Opening it takes over what an earlier attempt left in the folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._kept: dict[str, list[Kept]] = {}
        self._waiting: list[Piece] = []
        self._rows = 0
        self._opened = self._written = time.monotonic()
        folder.mkdir(parents=True, exist_ok=True)
        for path in folder.glob("*.pieces.json"):
            with suppress(*DAMAGE):  # as after a power cut; that work is done again
                self._take_over(_ENTRIES.validate_python(json.loads(path.read_bytes())))

    def kept(self, key: str) -> list[Kept]:
        """In order, and each moment once."""
        pieces: list[Kept] = []
        for piece in sorted(self._kept.get(key, ()), key=lambda piece: piece.share):
            if not pieces or piece.share.start >= pieces[-1].share.end:
                pieces.append(piece)
        return pieces

    def missing(self, wanted: Share) -> list[Share]:
        shares, reached = [], wanted.start
        for piece in self.kept(wanted.key):
            if reached < piece.share.start:
                shares.append(Share(wanted.key, reached, piece.share.start))
            reached = piece.share.end
        return [*shares, wanted._replace(start=reached)] if reached < wanted.end else shares

    def add(self, piece: Piece) -> None:
        self._waiting.append(piece)
        self._rows += len(piece.readings)
        # A kill loses five seconds of finished work, or a fiftieth of a long scan's. Each write
        # leaves a bundle, which every later scan must open.
        now = time.monotonic()
        overdue = now - self._written > max(5.0, (now - self._opened) / 50)
        if overdue or piece.maps or self._rows >= ROWS_IN_A_BUNDLE:
            self.flush()

    def flush(self) -> None:
        pieces, self._waiting, self._rows = self._waiting, [], 0
        self._written = time.monotonic()
        entries = []
        placed = bundled(self.folder, [(piece.readings, piece.maps) for piece in pieces])
        for piece, rows in zip(pieces, placed, strict=True):
            self._keep(Kept(piece.share, piece.coverage, [rows], piece.took_s))
            if not may_mend(piece.coverage):
                place = rows.bundle.name, rows.bundle.map_names, rows.start, rows.stop
                entries.append(asdict(_Entry(piece.share, piece.coverage, *place, piece.took_s)))
        if entries:
            (self.folder / f"{uuid.uuid4().hex}.pieces.json").write_text(
                to_json(entries), encoding="utf-8"
            )

    def _keep(self, piece: Kept) -> None:
        self._kept.setdefault(piece.share.key, []).append(piece)

    def _take_over(self, entries: list[_Entry]) -> None:
        bundles = {e.bundle: Bundle(self.folder, e.bundle, e.maps) for e in entries}
        if not all(bundle.is_sound() for bundle in bundles.values()):
            return
        for entry in entries:
            rows = Rows(bundles[entry.bundle], entry.first_row, entry.stop_row)
            self._keep(Kept(entry.share, entry.coverage, [rows], entry.took_s))


def may_mend(coverage: Coverage) -> bool:
    """Whether reading broke off, as when a share is away, rather than passed over damage."""
    return any(problem.passing or problem.end is None for problem in coverage.problems)


def together(pieces: Sequence[Kept]) -> tuple[Coverage, list[Rows]]:
    """Of one file, from its pieces in order."""
    coverages = [piece.coverage for piece in pieces]
    furthest = max(coverages, key=lambda coverage: (coverage.ended, coverage.seconds))
    # Two jobs can meet the same damage, and only the earlier one knows where it began.
    problems = {p.end or p.message: p for c in reversed(coverages) for p in c.problems}
    whole = replace(
        furthest,
        problems=sorted(problems.values(), key=lambda problem: problem.start or 0.0),
        notes=list(dict.fromkeys(note for coverage in coverages for note in coverage.notes)),
        gaps=sorted({gap for coverage in coverages for gap in coverage.gaps}),
        undecoded=_joined([span for coverage in coverages for span in coverage.undecoded]),
    )
    return whole, [rows for piece in pieces for rows in piece.rows if len(rows)]


def _joined(spans: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """As they were before the pieces cut them."""
    joined: list[tuple[float, float]] = []
    for start, end in spans:
        joined.append((joined.pop()[0] if joined and joined[-1][1] >= start else start, end))
    return joined
