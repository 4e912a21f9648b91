"""`oddframe demo`"""

from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.options import AsJson, ReplaceEarlier
from oddframe.cli.scan import finish
from oddframe.cli.terminal import Bars


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to put the footage, the model and the scan.")
    ] = Path("oddframe-demo"),
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Render a walkway, learn it, and scan it for a few unusual moments. Needs no download."""
    from oddframe.demo.run import run_demo

    with Bars() as progress:
        result, folder = run_demo(out, progress, keep_earlier=not replace)
    finish(result, folder, as_json)
