"""`oddframe analyse`"""

from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.info import say_some
from oddframe.cli.options import AsJson, Boxes, FootagePaths, Fps, Objects, ReplaceEarlier
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, Bars, say, say_json
from oddframe.extras import require


def analyse(
    model: Annotated[Path, typer.Argument(help="A folder that `learn` wrote.")],
    footage: FootagePaths,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the pictures.")],
    objects: Objects = None,
    boxes: Boxes = None,
    features: Annotated[
        str,
        typer.Option(metavar="encoder|pretrained", help="The model's own encoder, or ResNet-18."),
    ] = "encoder",
    fps: Fps = None,
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Draw the objects in footage, and its frames' features with a colour for each path."""
    require("research", "matplotlib", "sklearn")
    from oddframe import api
    from oddframe.research import analysis
    from oddframe.scanning.localise import Localising

    localising = Localising(objects, boxes)
    with Bars() as progress:
        result = analysis.analyse(
            api.load(model),
            footage,
            out,
            localising=localising,
            features=features,
            fps=fps,
            keep_earlier=not replace,
            progress=progress,
        )
    pictures = [out / name for name in result["pictures"]]
    if as_json:
        say_json(result | {"pictures": pictures})
    else:
        say(f"Frames:   {', '.join(f'{n} of {name}' for name, n in result['groups'].items())}")
        say(f"Objects:  {len(result['objects']) or 'none found, so there is no gallery'}")
        say(f"Pictures: {', '.join(map(str, pictures))}")
        if result["problems"]:
            say("Could not be read:")
            say_some(result["problems"], "analysis.json lists them all")
    if result["problems"]:
        raise typer.Exit(SOME_FOOTAGE_UNREAD)
