"""report.html and its media: a page that opens from disk and asks nothing of any network."""

from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from jinja2 import PackageLoader

from oddframe.detection.findings import Event
from oddframe.progress import SILENT, Progress
from oddframe.report import overview, reel, wording
from oddframe.report.days import by_the_clock
from oddframe.report.excerpts import Cut
from oddframe.report.media import (
    MEDIA,
    REEL,
    EarlierMedia,
    Explain,
    Media,
    stored_media,
    write_media,
    write_reel_of,
)
from oddframe.report.pictures import Explanation, display_size
from oddframe.report.recorded import not_recorded
from oddframe.report.templates import templates
from oddframe.report.timeline import timelines
from oddframe.results.scan import Scan

__all__ = ["Explain", "Explanation", "write_report"]

MOST_WITH_MEDIA = 200


@dataclass(frozen=True)
class _Card:
    event: Event
    size: tuple[int, int]
    media: Media | None  # None where none was wanted
    time_from: str
    peak_at: str
    parts: list[str]  # what its clip shows, if not the whole event


def write_report(
    scan: Scan,
    folder: Path,
    explain: Explain | None,
    *,
    media: bool,
    fps: float | None = None,
    progress: Progress = SILENT,
    earlier: EarlierMedia | None = None,
) -> None:
    """Write report.html and, with `media`, clips and stills of the worst events in media/.

    `fps` is the one that the scan was given. `explain` is called only with `media`, in the order
    of the footage; where that has vanished it may return None or raise FootageError, and the event
    is added to the scan's `missing_media`. Events keep their `earlier` media, with `media` or not.
    """
    worst_first = sorted(scan.events, key=lambda event: -event.peak)
    folder.mkdir(parents=True, exist_ok=True)
    at_hand = [event for event in worst_first if _is_at_hand(scan, event)]
    wanted = at_hand[: MOST_WITH_MEDIA if media else 0]
    scan.missing_media = write_media(scan, wanted, folder / MEDIA, earlier, explain, fps, progress)
    tried, cards = {event.id for event in wanted}, []
    for event in worst_first:
        own = stored_media(folder, event)
        shown = own.files or own.stills or event.id in tried
        cards.append(_card(scan, event, own if shown else None))
    with_clips = [card.event for card in cards if card.media and card.media.files]
    page = _render(scan, cards, *write_reel_of(with_clips[:MOST_WITH_MEDIA], folder / MEDIA))
    (folder / "report.html").write_bytes(page.encode(errors="backslashreplace"))


def _is_at_hand(scan: Scan, event: Event) -> bool:
    """Whether this scan was given its footage, and has the model that judged it."""
    clips = scan.clips_of(event)
    whole = len({clip.recording for clip in clips}) == 1
    return whole and not all(c.carried for c in clips) and not scan.clip(event.peak_clip).outdated


def _card(scan: Scan, event: Event, media: Media | None) -> _Card:
    clip, cut = scan.clip(event.clip), Cut.of(scan, event)

    def at(seconds: float) -> str:
        moment = scan.recording_of(clip.name).clock(seconds)
        return f"{moment:%H:%M:%S}" if moment else wording.timecode(seconds - clip.offset)

    parts = [f"{at(start)} to {at(end)}" for start, end in cut.parts if cut.shortened]
    size = display_size(scan.clip(event.peak_clip).coverage)
    return _Card(event, size, media, clip.start_from, at(cut.peak), parts)


def _render(scan: Scan, cards: list[_Card], in_reel: int, reel_s: float) -> str:
    environment = templates(PackageLoader("oddframe.report", "assets"))
    environment.filters.update(
        clock=partial(wording.clock, zone=scan.zone),
        clock_span=partial(wording.clock_span, zone=scan.zone),
        lost_span=wording.lost_span,
        timecode=wording.timecode,
    )
    assets = files("oddframe.report") / "assets"
    days, clips = by_the_clock(scan), timelines(scan)
    lines = [*clips, *(line for own in days.values() for line in own)]
    return environment.get_template("report.html.j2").render(
        scan=scan,
        overview=overview,
        headline=wording.headline(scan),
        cameras=sorted({clip.camera for clip in scan.clips} - {""}),
        ranked=wording.is_ranking(scan),
        not_recorded=not_recorded(scan),
        days=days,
        timelines=clips,
        drawn={band.kind for line in lines for band in line.bands},
        cards=cards,
        most_with_media=MOST_WITH_MEDIA,
        with_media=sum(card.media is not None for card in cards),
        reel={"name": REEL, "events": in_reel, "seconds": reel_s, "size": reel.SIZE},
        style=(assets / "report.css").read_text("utf-8"),
        script="\n".join((assets / name).read_text("utf-8") for name in ("grid.js", "report.js")),
    )
