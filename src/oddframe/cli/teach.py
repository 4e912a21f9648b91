"""`oddframe teach`"""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.figures import filled
from oddframe.cli.options import AsJson, ReplaceEarlier, ScanFolder
from oddframe.cli.terminal import Bars, Notes, say, say_json, say_table
from oddframe.errors import ModelError

_FIGURES = {
    "Frame AUC": "{auc:.2f}",
    "Events found": "{found_events} of {labelled_events}",
    "False events": "{false_events}",
    "Normal frames in events": "{normal_in_events_percent:.1f}%",
}


def teach(
    model: Annotated[Path, typer.Argument(help="The model that made the scan.")],
    scan: ScanFolder,
    labels: Annotated[
        Path, typer.Option(metavar="FILE", help="A CSV of what was unusual; the rest is normal.")
    ],
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Improve a model with your labels of a scan, if held-out footage shows a gain."""
    from oddframe import api, folders
    from oddframe.model.folder import fingerprint, read_model
    from oddframe.results.folder import read_scan

    loaded = api.load(model)
    earlier = loaded.trained
    with Bars() as progress:
        lesson = loaded.teach(read_scan(scan), labels, progress=progress)
    if lesson["taught"]:
        with folders.claim(model, "model", keep_earlier=not replace, progress=Notes()) as folder:
            if fingerprint(read_model(model)) != fingerprint(
                dataclasses.replace(earlier, marks=None)
            ):
                raise ModelError(f"The model in {model} changed meanwhile; scan and teach again.")
            loaded.write(folder)
    if as_json:
        say_json({"model": model} | lesson)
        return
    if stages := [stage for stage in ("before", "after") if lesson[stage]]:
        say(f"Held out: {lesson['held_out']}.")
        rows = [[n, *(filled(cell, lesson[s]) for s in stages)] for n, cell in _FIGURES.items()]
        say_table(["", *stages], rows)
    if not lesson["taught"]:
        say(f"The model is unchanged: {lesson['reason']}.")
        say("To quiet single false events, use `oddframe mark`.")
        return
    replaced = " This replaces its earlier teaching." if earlier.teaching and stages else ""
    say(f"Taught {model}: {lesson['reason']}.{replaced}")
    if marks := list(lesson["marked"].values()):
        say(f"Events marked: {marks.count('normal')} normal, {marks.count('unusual')} unusual.")
