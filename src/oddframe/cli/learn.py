"""`oddframe learn`"""

from pathlib import Path
from typing import Annotated

import typer

from oddframe.cli.info import say_model
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, AsJson, Bars, FootagePaths, Fps, say_json
from oddframe.errors import UsageError


def learn(
    footage: FootagePaths,
    model: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    preset: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE", help="default, stemgan, multichannel, ... or a YAML file."
        ),
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="Take about this long.")] = None,
    steps: Annotated[int | None, typer.Option(help="Train for exactly this many steps.")] = None,
    seed: Annotated[int, typer.Option(help="The same seed and steps give the same model.")] = 0,
    ignore: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y,W,H|MASK.png",
            help="An area to ignore, in fractions or white in a mask. Can be repeated.",
        ),
    ] = None,
    start_from: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Start from its networks.")
    ] = None,
    extend: Annotated[
        bool, typer.Option("--extend", help="Add the footage to the model (or to --from's).")
    ] = False,
    sample: Annotated[
        float | None, typer.Option(metavar="MINUTES", help="Learn from at most this much footage.")
    ] = None,
    remove_outliers: Annotated[
        bool,
        typer.Option("--remove-outliers", help="Learn again without the worst predicted moments."),
    ] = False,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """Learn what is normal from a camera's ordinary footage."""
    from oddframe import api, folders

    source = start_from or (model if extend else None)
    earlier = api.load(source) if source else None
    ignored = [_area(text) for text in ignore or []]
    with folders.claim(model, "model") as folder, Bars() as progress:
        learned = api.learn(
            footage,
            preset=preset,
            minutes=minutes,
            steps=steps,
            seed=seed,
            ignore=ignored,
            start_from=earlier,
            extend=extend,
            sample_minutes=sample,
            remove_outliers=remove_outliers,
            fps=fps,
            progress=progress,
        )
        learned.write(folder)
    if as_json:
        say_json({"model": model} | learned.info)
    else:
        say_model(learned)
    if learned.info["summary"]["problems"]:
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


def _area(text: str) -> tuple[float, float, float, float] | Path:
    if "," not in text or Path(text).exists():
        return Path(text)
    try:
        x, y, width, height = map(float, text.split(","))
    except ValueError:
        raise UsageError(
            f"--ignore {text} is neither a file nor four fractions, such as 0,0,0.5,0.1."
        ) from None
    return x, y, width, height
