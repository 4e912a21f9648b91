"""report.html and its media: a page that opens from disk and asks nothing of any network."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddframe.detection.findings import Event
from oddframe.errors import FootageError
from oddframe.progress import SILENT, Progress
from oddframe.report import wording
from oddframe.report.excerpts import Excerpt, write_excerpts
from oddframe.report.pictures import Explanation, display_size, write_stills
from oddframe.report.timeline import timelines
from oddframe.results.scan import Scan

__all__ = ["Explain", "Explanation", "write_report"]

Explain = Callable[[Event], Explanation | None]

MOST_WITH_MEDIA = 200


@dataclass
class _Card:
    event: Event
    size: tuple[int, int]
    media_wanted: bool
    excerpt: Excerpt | None = None
    stills: dict[str, Path] = field(default_factory=dict)


def write_report(
    scan: Scan,
    folder: Path,
    explain: Explain | None,
    *,
    media: bool,
    fps: float | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write report.html and, with `media`, clips and stills of the worst events in media/.

    `fps` is the one that the scan was given. `explain` is called only with `media`, in the order
    of the footage; where that is gone it may return None or raise FootageError.
    """
    sizes = {clip.name: display_size(clip.coverage) for clip in scan.clips}
    worst_first = sorted(scan.events, key=lambda event: -event.peak)
    cards = [
        _Card(event, sizes[event.clip], media and rank < MOST_WITH_MEDIA)
        for rank, event in enumerate(worst_first)
    ]
    folder.mkdir(parents=True, exist_ok=True)
    if wanted := [card for card in cards if card.media_wanted]:
        _add_media(scan, wanted, folder / "media", explain, fps, progress)
    page = _render(scan, cards, len(wanted))
    (folder / "report.html").write_bytes(page.encode(errors="backslashreplace"))


def _add_media(
    scan: Scan,
    cards: list[_Card],
    folder: Path,
    explain: Explain | None,
    fps: float | None,
    progress: Progress,
) -> None:
    folder.mkdir()
    progress.start("Writing the report", len(cards) * (2 if explain else 1))
    by_clip: defaultdict[str, list[_Card]] = defaultdict(list)
    for card in sorted(cards, key=lambda card: card.event.start):
        by_clip[card.event.clip].append(card)
    for clip in scan.clips:
        if not (own := by_clip.get(clip.name)):
            continue
        excerpts = write_excerpts(clip, [card.event for card in own], folder, fps, progress)
        for card in own:
            card.excerpt = excerpts.get(card.event.number)
            if explain:
                card.stills = _stills(card, explain, folder)
                progress.advance(1)


def _stills(card: _Card, explain: Explain, folder: Path) -> dict[str, Path]:
    with suppress(FootageError):
        if explanation := explain(card.event):
            return write_stills(explanation, card.size, folder / f"event-{card.event.number}")
    return {}


def _render(scan: Scan, cards: list[_Card], with_media: int) -> str:
    environment = Environment(
        loader=PackageLoader("oddframe.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=wording.counted,
        duration=wording.duration,
        lost_span=wording.lost_span,
        timecode=wording.timecode,
        digest=_digest,
    )
    assets = files("oddframe.report") / "assets"
    return environment.get_template("report.html.j2").render(
        scan=scan,
        headline=wording.headline(scan),
        troubled=[clip for clip in scan.clips if clip.coverage.problems],
        timelines=timelines(scan),
        cards=cards,
        with_media=with_media,
        style=(assets / "report.css").read_text("utf-8"),
        script=(assets / "report.js").read_text("utf-8"),
    )


def _digest(text: str) -> str:
    """How a Content-Security-Policy names the one script or style that it allows."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
