"""A page of what a search found, which opens from disk and asks nothing of any network."""

import math
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from jinja2 import PackageLoader

from oddframe import folders
from oddframe.detection.findings import Track
from oddframe.errors import UsageError
from oddframe.progress import Progress
from oddframe.report import wording
from oddframe.report.templates import templates
from oddframe.searching.cards import ChangeCard, TrackCard, in_words
from oddframe.searching.clips import Cutter
from oddframe.searching.query import Query
from oddframe.searching.scan_changes import Change
from oddframe.searching.scans import Matches, Searchable

PAGE = "search.html"
MOST_SHOWN, MOST_WITH_CLIPS = 500, 50
_MEDIA = "media"


def write_page(
    source: Searchable,
    query: Query,
    found: Matches | Sequence[Change],
    out: Path,
    progress: Progress,
    like: int | None = None,
) -> None:
    """A folder that holds an earlier search is replaced."""
    if scans := [folder for folder in out.resolve().parents if (folder / "scan.json").exists()]:
        raise UsageError(
            f"{out} is inside the scan {scans[0]}, which could then not be added to; "
            "name a folder outside it."
        )
    with folders.claim(out, "search") as claimed, claimed.replace() as stage:
        (stage / _MEDIA).mkdir()
        writer = _Writer(source, query, stage, progress)
        progress.start("Cutting clips", min(len(found), MOST_WITH_CLIPS))
        tracks, changes = list[TrackCard](), list[ChangeCard]()
        if isinstance(found, Matches):
            tracks = writer.track_cards(list(found[:MOST_SHOWN]), with_clips=MOST_WITH_CLIPS)
        else:
            changes = writer.change_cards(found[:MOST_SHOWN])
        page = templates(PackageLoader("oddframe.searching", "assets")).get_template(
            "search.html.j2"
        )
        assets = files("oddframe.searching") / "assets"
        styles = files("oddframe.report") / "assets" / "report.css", assets / "search.css"
        text = page.render(
            total=found.total if isinstance(found, Matches) else len(found),
            noun="track" if isinstance(found, Matches) else "change",
            asked=in_words(query, source.scan.zone, like),
            tracks=tracks,
            changes=changes,
            most_with_clips=MOST_WITH_CLIPS,
            lacks_footage=writer.lacks_footage,
            style="".join(style.read_text("utf-8") for style in styles),
            script=(assets / "clips.js").read_text("utf-8"),
        )
        (stage / PAGE).write_bytes(text.encode(errors="backslashreplace"))


class _Writer:
    def __init__(self, source: Searchable, query: Query, folder: Path, progress: Progress) -> None:
        self._source, self._query, self._folder = source, query, folder
        self._cutter, self._progress = Cutter(source.scan), progress
        self.lacks_footage = False

    def track_cards(self, tracks: Sequence[Track], with_clips: int = 0) -> list[TrackCard]:
        kept, cards = self._source.thumbnails([track.number for track in tracks]), []
        for position, track in enumerate(tracks):
            name, sharp = f"{_MEDIA}/track-{track.number}", b""
            if position < with_clips:
                sharp = self._cutter.of_track(track, self._query.area, self._folder / f"{name}.mp4")
                self._count(bool(sharp))
            thumbnail = self._picture(f"{name}.jpg", sharp or kept.get(track.number, b""))
            title = f"{track.kind.capitalize() or 'Track'} {track.number}"
            where = track.camera if track.start_time else track.clip
            when = self._when(track)
            cards.append(
                TrackCard(title, when, where, track.seconds, thumbnail, f"{name}.mp4" * bool(sharp))
            )
        return cards

    def change_cards(self, changes: Sequence[Change]) -> list[ChangeCard]:
        cards = []
        for number, change in enumerate(changes, 1):
            name, cut = f"{_MEDIA}/change-{number}", False
            if number <= MOST_WITH_CLIPS:
                self._count(cut := self._cutter.of_change(change, self._folder / f"{name}.mp4"))
            when = f"{wording.timecode(change.start)} to {wording.timecode(math.ceil(change.end))}"
            where, zone = change.clip, self._source.scan.zone
            if change.start_time and change.end_time:
                when = wording.clock_span(change.start_time, change.end_time, zone)
                where = change.camera
            cards.append(
                ChangeCard(
                    change.what, when, where, change.box, change.confirmed,
                    self._picture(f"{name}-before.jpg", change.before),
                    self._picture(f"{name}-after.jpg", change.after),
                    self.track_cards(change.tracks[: ChangeCard.MOST_TRACKS]), f"{name}.mp4" * cut,
                )
            )  # fmt: skip
        return cards

    def _when(self, track: Track) -> str:
        if track.start_time:
            return wording.clock(track.start_time, self._source.scan.zone)
        return wording.timecode(track.start)

    def _count(self, cut: bool) -> None:
        self.lacks_footage |= not cut
        self._progress.advance(1)

    def _picture(self, name: str, jpeg: bytes) -> str:
        if jpeg:
            (self._folder / name).write_bytes(jpeg)
        return name * bool(jpeg)
