"""`oddframe list`"""

from dataclasses import asdict
from typing import TYPE_CHECKING

from oddframe.cli.info import say_some
from oddframe.cli.options import (
    AsJson,
    Camera,
    ClockOffset,
    FootagePaths,
    Fps,
    Pattern,
    Since,
    Timezone,
    Until,
)
from oddframe.cli.terminal import Notes, say, say_table

if TYPE_CHECKING:
    from oddframe.footage.inventory import Filmed, Inventory

_CLOCK = "%Y-%m-%d %H:%M:%S"
_NAMELESS = "(no name)"


def list_footage(
    footage: FootagePaths,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    pattern: Pattern = None,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Show the cameras, times, gaps and skipped files of footage, without scanning it."""
    from oddframe.api.inputs import paths_of
    from oddframe.footage.inventory import take_inventory
    from oddframe.footage.selection import Selection
    from oddframe.results.folder import to_json

    selection = Selection.parse(camera, since, until, timezone, clock_offset, pattern)
    found = take_inventory(paths_of(footage), selection, fps, Notes())
    if as_json:
        say(to_json(asdict(found), indent=1))
        return
    say_table(["camera", "files", "footage", "from", "to", "gaps"], map(_row, found.cameras))
    for heading, lines in _lists(found, str(selection.zone)).items():
        if lines:
            say(f"{heading}:")
            say_some(lines, "--json lists them all")


def _row(filmed: "Filmed") -> tuple[object, ...]:
    from oddframe.report.wording import duration

    edges = ["no clock", ""]
    if filmed.spans:
        edges = [f"{filmed.spans[0].start:{_CLOCK}}", f"{filmed.spans[-1].end:{_CLOCK}}"]
    name = filmed.camera or _NAMELESS
    return name, f"{filmed.files:,}", duration(filmed.seconds), *edges, len(filmed.gaps)


def _lists(found: "Inventory", zone: str) -> dict[str, list[str]]:
    from oddframe.footage.clips import first_of
    from oddframe.report.wording import counted, duration

    gaps = [(gap, filmed.camera) for filmed in found.cameras for gap in filmed.gaps]
    return {
        f"Times are shown in {zone}, and come from": [
            f"{filmed.camera or _NAMELESS}: {source}, {counted(count, 'file')}"
            for filmed in found.cameras
            for source, count in filmed.start_from.items()
        ],
        "Not recorded": [
            f"{camera} {gap.start:{_CLOCK}}, for {duration(gap.seconds)}".strip()
            for gap, camera in sorted(gaps, key=lambda entry: -entry[0].seconds)
        ],
        "No clock time": [name for filmed in found.cameras for name in filmed.without_clock],
        "In doubt": [f"{first_of(names)}: {doubt}" for doubt, names in found.doubts.items()],
        "Cannot be read": found.unreadable,
        "Still being written": found.waiting,
        "Skipped": [f"{first_of(paths)} ({why})" for why, paths in found.skipped.items()],
    }
