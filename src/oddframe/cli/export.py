"""`oddframe export`"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.options import AsJson, ScanFolder
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, Bars, say, say_table, tell
from oddframe.errors import UsageError

_KINDS = {
    "playable": "plays anywhere",
    "original": "the recorder's own picture and sound",
    "scan clip": "the scan's own small clip, as the footage is gone",
    "still": "the strangest moment",
}
_RECORDS = {
    ".txt": "the source files' SHA-256",
    ".json": "times, gaps, sources and checksums",
    ".sha256": "check the files above with sha256sum -c",
}


def export(
    scan: ScanFolder,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write. Nothing in it is replaced.")
    ],
    event: Annotated[
        str | None, typer.Option(metavar="ID|N", help="The event's id, or its number.")
    ] = None,
    pad: Annotated[
        float, typer.Option(metavar="SECONDS", help="Footage to add on either side of the event.")
    ] = 5.0,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="In place of an event: a span's start.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="The span's end.")] = None,
    camera: Annotated[
        str | None, typer.Option(metavar="NAME", help="The span's camera, if the scan has several.")
    ] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of the span. The default is the scan's.")
    ] = None,
    clock: Annotated[
        bool, typer.Option("--clock", help="Draw the date and time below the playable copy.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write an event or a span of clock time as files to hand to someone else."""
    from oddframe.export.folder import write_export
    from oddframe.export.passage import of_event, of_span
    from oddframe.footage.selection import Selection
    from oddframe.report.wording import counted, duration
    from oddframe.results.folder import read_scan, to_json
    from oddframe.scanning.cache_keys import content_of

    if event is not None and (since or until):
        raise UsageError("Give either --event or a span with --since and --until, not both.")
    scanned = read_scan(scan, lazily=True)
    if event is None:
        passage = of_span(scanned, Selection.parse(camera, since, until, timezone or scanned.zone))
    else:
        passage = of_event(scanned, event, pad)
    passage = passage.checked(scanned, scan, content_of)
    with _tidying_when_stopped(), Bars() as progress:
        record = write_export(passage, out, scanned.settings.get("fps"), progress, clock=clock)
    if as_json:
        print(to_json({"folder": out} | record, indent=1))
    else:
        scan_clips = {span["event"] for span in record["from_scan_clips"]}
        amounts = (len(record["sources"]), "file"), (len(scan_clips), "scan clip")
        sources = " and ".join(counted(*amount) for amount in amounts if amount[0])
        gaps = f", with {counted(len(record['gaps']), 'gap')}," if record["gaps"] else ""
        say(f"Exported {duration(record['footage_seconds'])} from {sources}{gaps} to {out}:")
        rows = [(file["file"], _KINDS[file["kind"]]) for file in record["files"]]
        rows += [(name, _RECORDS[Path(name).suffix]) for name in record["records"]]
        say_table(["File", "What it is"], rows)
    for message in record["notes"] + record["problems"]:
        tell(message)
    if record["problems"]:
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


@contextmanager
def _tidying_when_stopped() -> Iterator[None]:
    """SIGTERM would otherwise end the process before it deletes its unfinished files."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
