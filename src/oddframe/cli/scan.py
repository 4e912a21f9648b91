"""`oddframe scan`"""

import dataclasses
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oddframe.cli.info import say_some
from oddframe.cli.options import (
    AsJson,
    Boxes,
    Camera,
    ClockOffset,
    DetectorOption,
    DeviceOption,
    FootagePaths,
    Fps,
    NoMedia,
    Objects,
    Out,
    Pattern,
    Quick,
    Ray,
    Since,
    Timezone,
    Until,
)
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, Bars, say, say_json, say_table, tell
from oddframe.errors import UsageError
from oddframe.extras import require

if TYPE_CHECKING:
    from oddframe.detection.findings import Event, Notice
    from oddframe.live.alerts.scan_digest import ScanDigest
    from oddframe.results.scan import Scan

LISTED = 20
_CLOCK = "%Y-%m-%d %H:%M:%S"

Replace = Annotated[
    bool, typer.Option("--replace", help="Discard the results and clips that --out already holds.")
]


def scan(
    footage: FootagePaths,
    model: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="A folder that `learn` wrote: one model, or one for each camera."
        ),
    ],
    out: Out,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    pattern: Pattern = None,
    keep: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Keep the results of this many days, and drop the rest."),
    ] = None,
    replace: Replace = False,
    quick: Quick = None,
    no_media: NoMedia = False,
    maps: Annotated[bool, typer.Option("--maps", help="Keep every frame's error maps.")] = False,
    sensitivity: Annotated[
        float, typer.Option(help="Multiplies the scores: above 1 gives more events.")
    ] = 1.0,
    zones: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Also raise the events of the zones in this YAML file."),
    ] = None,
    detector: DetectorOption = None,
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
    ray: Ray = None,
    device: DeviceOption = "auto",
    fps: Fps = None,
    digest: Annotated[
        Path | None,
        typer.Option(metavar="CONFIG", help="Send what is new to this config's `alerts`."),
    ] = None,
    link: Annotated[
        str | None, typer.Option(metavar="URL", help="The report's address, for the digest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find what was unusual in footage, and write a report."""
    from oddframe import api
    from oddframe.model.cameras import model_folders
    from oddframe.scanning.localise import Localising

    localising = Localising(objects, boxes, objects_every, keep_objects, max_psnr)
    digests = _digests(digest, out, link)
    with digests.telling_of_failure() if digests else nullcontext(), Bars() as progress:
        loaded = (api.load_cameras if model_folders(model) else api.load)(model, device=device)
        result = loaded.scan(
            footage,
            out,
            sensitivity=sensitivity,
            zones=zones,
            media=not no_media,
            maps=maps,
            localising=None if localising == Localising() else localising,
            quick=quick,
            detector=detector,
            keep_days=keep,
            replace=replace,
            ray=ray,
            fps=fps,
            camera=camera,
            since=since,
            until=until,
            timezone=timezone,
            clock_offset=clock_offset,
            pattern=pattern,
            progress=progress,
        )
    try:
        finish(result, out, as_json)
    finally:  # also after a scan that could not read everything
        if digests:
            digests.send(result)
            tell("The digest is sent.")


def _digests(config: Path | None, out: Path, link: str | None) -> "ScanDigest | None":
    if config is None:
        if link:
            raise UsageError("--link is for a digest; add --digest CONFIG.")
        return None
    require("live")
    from oddframe.live.alerts.scan_digest import ScanDigest
    from oddframe.live.config import read_config

    return ScanDigest(read_config(config, only_alerts=True), out, link)


def finish(result: "Scan", out: Path, as_json: bool) -> None:
    """Print a scan, and exit with a status that says whether all of it could be read."""
    from oddframe.report.wording import counted
    from oddframe.results.folder import summary

    for note in list(dict.fromkeys(n for clip in result.clips for n in clip.coverage.notes))[:5]:
        tell(note)
    if count := len(result.waiting):
        tell(
            f"Left for the next scan, as still being written: {result.waiting[0]}"
            + (f" and {count - 1} more." if count > 1 else ".")
        )
    if as_json:
        say_json(summary(result) | {"report": out / "report.html"})
    else:
        _say_scan(result, out)
    if count := len(result.missing_media):
        tell(
            f"The report is incomplete: the footage of {counted(count, 'event')} vanished before "
            "the clips and pictures were made. Scan again once it is back."
        )
    # Trouble with footage that only earlier scans were given is no fault of this one.
    own = dataclasses.replace(result, clips=[c for c in result.clips if not c.carried], events=[])
    if not own.all_read:
        tell("Some footage could not be read or found; the report names each part.")
    if not own.complete:
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


def _say_scan(result: "Scan", out: Path) -> None:
    from oddframe.report.wording import duration, headline

    say(f"{headline(result)}.")
    if worst := sorted(result.events, key=lambda event: -event.peak)[:LISTED]:
        _say_events(worst)
    if len(result.events) > LISTED:
        say(f"These are the {LISTED} worst.")
    if not all(event.new for event in result.events):
        numbers = [str(event.number) for event in result.events if event.new]
        more = f" and {len(numbers) - LISTED} more" if numbers[LISTED:] else ""
        say(f"New since the last scan: {', '.join(numbers[:LISTED]) or 'none'}{more}.")
    if result.undecoded_seconds:
        say(f"{duration(result.undecoded_seconds)} was still, and did not need decoding.")
    lists = {
        # Those about a camera as a whole matter most.
        "Camera notices": [*map(_notice, sorted(result.notices, key=lambda n: bool(n.clip)))],
        "Not recorded": [
            f"{gap.camera} {gap.start:{_CLOCK}}, for {duration(gap.seconds)}".strip()
            for gap in sorted(result.unrecorded, key=lambda gap: -gap.seconds)
        ],
        "Could not be read": [
            f"{clip.name}: {problem.message}"
            for clip in result.clips
            for problem in clip.coverage.problems
        ],
    }
    for heading, lines in lists.items():
        if lines:
            say(f"{heading}:")
            say_some(lines, "the report lists them all")
    say(f"Report: {out / 'report.html'}")


def _say_events(events: "list[Event]") -> None:
    from oddframe.report.wording import duration, timecode

    if all(event.start_time for event in events):
        headings = ["camera", "time", "length", "clip"]
        places: list[tuple[str, ...]] = [
            (e.camera, f"{e.start_time:{_CLOCK}}", duration(e.seconds), e.clip) for e in events
        ]
    else:
        headings = ["clip", "start", "end"]
        places = [(e.clip, timecode(e.start), timecode(e.start + e.seconds)) for e in events]
    say_table(
        ["event", "id", *headings, "peak", "reason"],
        [
            (e.number, e.id, *place, f"{e.peak:.2f}", e.reason)
            for e, place in zip(events, places, strict=True)
        ],
    )


def _notice(notice: "Notice") -> str:
    from oddframe.report.wording import timecode

    if not notice.clip:
        return f"{notice.camera or 'The footage'}: {notice.message}"
    if notice.start_time:
        return f"{notice.camera} {notice.start_time:{_CLOCK}}: {notice.message}".strip()
    return f"{notice.clip} {timecode(notice.start)}: {notice.message}"
