"""`oddframe search`"""

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oddframe.cli.options import AsJson, ScanFolder, Since, Until
from oddframe.cli.terminal import Bars, Notes, say, say_table, tell
from oddframe.errors import UsageError

if TYPE_CHECKING:
    from oddframe.detection.findings import Track
    from oddframe.searching.scan_changes import Change
    from oddframe.searching.scans import Matches

LISTED = 50


def search(
    scan: ScanFolder,
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Only this camera.")] = None,
    since: Since = None,
    until: Until = None,
    hours: Annotated[
        str | None, typer.Option(metavar="FROM-TO", help="Only at these hours: 22:00-06:00.")
    ] = None,
    area: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="Only here, in fractions of the picture; or corners."),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind", metavar="KIND", help="person, bicycle, vehicle, animal, bag or other."
        ),
    ] = None,
    stayed: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Only what stayed this long: 60s, 5m.")
    ] = None,
    like: Annotated[
        int | None, typer.Option(metavar="TRACK", help="List those most like this track first.")
    ] = None,
    changes: Annotated[
        bool, typer.Option("--changes", help="List when the area changed for good, not tracks.")
    ] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only the first N.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of the times given; else the camera's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page of thumbnails with clips.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search everything that moved in a scan, by place, time, kind and look."""
    # Not through `api`, whose imports take longer than a search.
    from oddframe.searching import scans

    if changes and like is not None:
        raise UsageError("--like ranks tracks, and --changes lists none; leave one of them out.")
    source = scans.Searchable(scan, Notes())
    query = source.parse(
        camera=camera, since=since, until=until, hours=hours, area=area, kind=kinds or None,
        stayed=stayed, timezone=timezone,
    )  # fmt: skip
    found: Matches | list[Change]
    if changes:
        from oddframe.searching import scan_changes

        found = scan_changes.changes_in(source, query)[:limit]
        records = map(scan_changes.as_json, found)
    else:
        found = source.tracks(query, like, limit)
        records = map(scans.as_json, found)
    if out:
        from oddframe.searching.page import PAGE, write_page

        with Bars() as progress:
            write_page(source, query, found, out, progress, like)
    if as_json:
        _say_records(records)
    elif isinstance(found, list):
        _say_changes(found)
    else:
        _say_tracks(found, limit or LISTED)
    if out:
        (tell if as_json else say)(f"Page: {out / PAGE}")


def _say_records(records: Iterable[dict[str, Any]]) -> None:
    """A line for each, as there may be a million."""
    before, lines = "[", map(json.dumps, records)
    while some := list(islice(lines, 1000)):
        print(before, ",\n  ".join(some), end="")
        before = ",\n "
    print("[]" if before == "[" else " ]")


def _say_tracks(found: "Matches", most: int) -> None:
    from oddframe.report.wording import counted, duration

    say(f"{counted(found.total, 'track')}." if found.total else "No tracks match.")
    if shown := list(found[:most]):
        headings, places = _places(shown)
        say_table(
            ["track", "kind", *headings, "length"],
            [
                (track.number, track.kind, *place, duration(track.seconds))
                for track, place in zip(shown, places, strict=True)
            ],
        )
    if found.total > len(shown):
        say(f"These are the first {len(shown)}; --limit or --json gives more.")


def _say_changes(found: "list[Change]") -> None:
    from oddframe.report.wording import counted, duration

    say(f"{counted(len(found), 'change')}." if found else "The area did not change for good.")
    if found:
        headings, places = _places(found)
        say_table(
            ["change", *headings, "within", "tracks there"],
            [
                (
                    change.what + "?" * (not change.confirmed),
                    *place,
                    duration(change.seconds),
                    ", ".join(f"{track.number} {track.kind}".strip() for track in change.tracks),
                )
                for change, place in zip(found, places, strict=True)
            ],
        )
    if not all(change.confirmed for change in found):
        say("With a question mark, too little footage follows to tell whether it lasted.")


def _places(found: "Sequence[Track | Change]") -> tuple[list[str], list[tuple[str, ...]]]:
    from oddframe.report.wording import timecode

    if all(one.start_time for one in found):
        rows = [(one.camera, f"{one.start_time:%Y-%m-%d %H:%M:%S}") for one in found]
        return ["camera", "time"], list(rows)
    return ["clip", "start"], [(one.clip, timecode(one.start)) for one in found]
