"""`oddframe teach`"""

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
    from oddframe.model.folder import fingerprint
    from oddframe.results.folder import read_scan

    loaded = api.load(model)
    earlier = loaded.trained
    with Bars() as progress:
        lesson = loaded.teach(read_scan(scan), labels, progress=progress)
    if lesson["taught"]:
        with folders.claim(model, "model", keep_earlier=not replace, progress=Notes()) as folder:
            if fingerprint(api.load(model).trained) != fingerprint(earlier):
                raise ModelError(f"The model in {model} changed meanwhile; scan and teach again.")
            loaded.write(folder)
    if as_json:
        say_json({"model": model} | lesson)
        return
    say(f"Held out: {lesson['held_out']}.")
    stages = [stage for stage in ("before", "after") if lesson[stage]]
    say_table(
        ["", *stages],
        [[name, *(filled(cell, lesson[s]) for s in stages)] for name, cell in _FIGURES.items()],
    )
    if not lesson["taught"]:
        say(f"The model is unchanged: {lesson['reason']}.")
        return
    replaced = " This replaces its earlier teaching." if earlier.teaching else ""
    say(f"Taught {model}: {lesson['reason']}.{replaced}")
