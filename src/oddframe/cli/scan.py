"""`oddframe scan`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oddframe.cli.info import say_some
from oddframe.cli.terminal import (
    SOME_FOOTAGE_UNREAD,
    AsJson,
    Bars,
    FootagePaths,
    Fps,
    say,
    say_json,
    say_table,
    tell,
)

if TYPE_CHECKING:
    from oddframe.results.scan import Scan

LISTED = 20

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results and report.")]
NoMedia = Annotated[
    bool, typer.Option("--no-media", help="Leave out the report's clips and pictures.")
]
Objects = Annotated[
    str | None,
    typer.Option(metavar="detr|mask-rcnn|errors", help="What finds the boxes of objects."),
]
Boxes = Annotated[
    Path | None,
    typer.Option(metavar="FILE|DIR", help="Objects' boxes: a MOT file, or one for each clip."),
]


def scan(
    footage: FootagePaths,
    model: Annotated[Path, typer.Option(metavar="DIR", help="A folder that `learn` wrote.")],
    out: Out,
    no_media: NoMedia = False,
    maps: Annotated[bool, typer.Option("--maps", help="Keep every frame's error maps.")] = False,
    sensitivity: Annotated[
        float, typer.Option(help="Multiplies the scores: above 1 gives more events.")
    ] = 1.0,
    objects: Objects = None,
    boxes: Boxes = None,
    objects_every: Annotated[
        int, typer.Option(metavar="N", help="Run the detector on every Nth analysed frame.")
    ] = 1,
    keep_objects: Annotated[
        int | None, typer.Option(metavar="N", help="Box the N worst predicted objects; usually 2.")
    ] = None,
    max_psnr: Annotated[
        float | None, typer.Option(metavar="DB", help="Box the objects whose PSNR is this or less.")
    ] = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Find what was unusual in footage, and write a report."""
    from oddframe import api
    from oddframe.scanning.localise import Localising

    localising = Localising(objects, boxes, objects_every, keep_objects, max_psnr)
    loaded = api.load(model)
    with Bars() as progress:
        result = loaded.scan(
            footage,
            out,
            sensitivity=sensitivity,
            media=not no_media,
            maps=maps,
            localising=None if localising == Localising() else localising,
            fps=fps,
            progress=progress,
        )
    finish(result, out, as_json)


def finish(result: "Scan", out: Path, as_json: bool) -> None:
    """Print a scan, and exit with a status that says whether all of it could be read."""
    from oddframe.results.folder import summary

    for note in list(dict.fromkeys(n for clip in result.clips for n in clip.coverage.notes))[:5]:
        tell(note)
    if as_json:
        say_json(summary(result) | {"report": out / "report.html"})
    else:
        _say_scan(result, out)
    if not result.complete:
        tell("Some footage could not be read; the report names each part.")
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


def _say_scan(result: "Scan", out: Path) -> None:
    from oddframe.report.wording import headline, timecode

    count = len(result.events)
    say(f"{headline(result)}.")
    worst = sorted(result.events, key=lambda event: -event.peak)[:LISTED]
    if worst:
        say_table(
            ["event", "clip", "start", "end", "peak", "reason"],
            [
                (e.number, e.clip, timecode(e.start), timecode(e.end), f"{e.peak:.2f}", e.reason)
                for e in worst
            ],
        )
    if count > LISTED:
        say(f"These are the {LISTED} worst.")
    notices = [f"{n.clip} {timecode(n.start)}: {n.message}" for n in result.notices]
    problems = [f"{c.name}: {p.message}" for c in result.clips for p in c.coverage.problems]
    for heading, lines in ("Camera notices", notices), ("Could not be read", problems):
        if lines:
            say(f"{heading}:")
            say_some(lines, "the report lists them all")
    say(f"Report: {out / 'report.html'}")
