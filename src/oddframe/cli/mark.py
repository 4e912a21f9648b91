"""`oddframe mark`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from oddframe.cli.options import AsJson, ScanFolder
from oddframe.cli.terminal import say, say_json, say_table
from oddframe.errors import ModelError, UsageError

if TYPE_CHECKING:
    from oddframe.results.scan import Scan


def mark(
    scan: ScanFolder,
    events: Annotated[
        list[str] | None,
        typer.Option(
            "--event",
            metavar="ID|N",
            help="An event's id, or its number. Can be repeated. With none, the marks are listed.",
        ),
    ] = None,
    unusual: Annotated[
        bool, typer.Option("--unusual", help="It must be found, whatever is marked normal.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take its mark back.")] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The model or models, if not those that made the scan."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say that an event of a scan was normal, so that later scans pass over its like."""
    from oddframe import api
    from oddframe.model.marks import Mark, drop_marks, read_marks
    from oddframe.results.folder import read_scan

    if (unusual and undo) or ((unusual or undo) and not events):
        raise UsageError("Give --event, and at most one of --unusual and --undo.")
    scanned = read_scan(scan, lazily=True)
    folders = _model_folders(scanned, model)
    told = say if not as_json else lambda _: None
    if undo:
        kept = [event for folder in set(folders.values()) for event in read_marks(folder)]
        # An event that is marked normal is in no later scan, so only its mark knows its id.
        ids = {event.id for event in kept}
        wanted = {name if name in ids else scanned.event(name).id for name in events or ()}
        if wanted - ids:
            raise UsageError(f"Event {min(wanted - ids)} has no mark.")
        for event in (event for event in kept if event.id in wanted):
            drop_marks([event])
            served = " `serve` will restore it unless you take it back where it was made."
            told(f"Took back the mark of {event.id}.{served * bool(event.record.kept_by)}")
    else:
        chosen = [scanned.event(name) for name in events or ()]
        if lacking := {event.camera for event in chosen} - folders.keys():
            raise ModelError(f"There is no model of {min(lacking)}; give its folder with --model.")
        models = {camera: api.load(folders[camera]) for camera in {e.camera for e in chosen}}
        for found in chosen:
            word: Mark = "unusual" if unusual else "normal"
            models[found.camera].mark(scanned, found.id, word)
            told(f"Marked {found.id} ({found.reason}) as {word} in {folders[found.camera]}.")
    rows = [
        {"id": event.id, "mark": event.record.mark, "reason": event.record.cause, "model": folder}
        for folder in sorted(set(folders.values()))
        for event in read_marks(folder)
    ]
    if as_json:
        say_json({"marks": rows})
    elif events:
        say("The next scan reads the footage again, with the marks as they are now.")
    elif rows:
        say_table(list(rows[0]), [list(map(str, row.values())) for row in rows])
    else:
        say("No event is marked. Give one with --event.")


def _model_folders(scan: "Scan", given: Path | None) -> dict[str, Path]:
    """By camera."""
    from oddframe.folders import kind_of
    from oddframe.model.cameras import model_folders

    if given and (several := model_folders(given)):
        return several
    folders = {}
    for camera in {clip.camera for clip in scan.clips}:
        path = given or scan.model.get("cameras", {}).get(camera, scan.model).get("path")
        if path and kind_of(Path(path)) == "model":
            folders[camera] = Path(path)
    if not folders:
        cause = f"{given} holds no model" if given else "The scan's model cannot be found"
        raise ModelError(f"{cause}; give the folder of that camera's model with --model.")
    return folders
