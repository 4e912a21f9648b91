"""`oddframe info`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oddframe.cli.options import AsJson, ReplaceEarlier
from oddframe.cli.terminal import Notes, say, say_json
from oddframe.extras import require

if TYPE_CHECKING:
    from oddframe.api import Model

LISTED = 10


def info(
    model: Annotated[Path, typer.Argument(help="A folder that `learn` wrote.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write pictures of the model.")
    ] = None,
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Show what a model learned from, and what it takes for normal."""
    from oddframe import api, folders

    loaded = api.load(model)
    pictures = []
    if out:
        require("research", "matplotlib")
        from oddframe.research.plots.model import plot_model

        with (
            folders.claim(
                out, "set of plots", keep_earlier=not replace, progress=Notes()
            ) as folder,
            folder.replace() as stage,
        ):
            plot_model(loaded.trained, stage)
            pictures = [out / path.name for path in sorted(stage.iterdir())]
    if as_json:
        say_json({"model": model} | loaded.info | ({"pictures": pictures} if out else {}))
    else:
        say_model(loaded)
        if out:
            say(f"Pictures:     {', '.join(map(str, pictures)) or 'this model has none'}")


def say_model(model: "Model") -> None:
    from oddframe.learning.learn import Plan
    from oddframe.report.wording import counted, duration, timecode

    described = model.info
    summary, geometry = described["summary"], described["geometry"]
    say(f"Model:        {model.path} (preset {described['settings']['name']})")
    say("Sees:         {width} x {height}, {rate:.3g} frames a second".format(**geometry))
    say(
        f"Footage:      {duration(summary['seconds'])} in {counted(summary['clips'], 'clip')}; "
        f"learned from {duration(summary['learned_seconds'])}, "
        f"alarm level set on another {duration(summary['held_back_seconds'])}"
    )
    say(f"Channels:     {', '.join(described['calibration']['typical'])}")
    if described["taught"]:
        say("Taught:       yes, from labels")
    say(f"False events: {_false_events(summary)}")
    repeat = {
        "--steps": summary["steps"] or None,
        "--seed": summary["seed"],
        "--sample": summary["sample_minutes"],
        "--budget": None if summary["budget"] == Plan.budget else summary["budget"],
    }
    options = [f"{key} {value}" for key, value in repeat.items() if value is not None]
    options += ["--remove-outliers"] * ("error_curve" in summary)
    say(f"To repeat:    the same command with {' '.join(options)}")
    dropped = [
        f"{d['clip']} {timecode(d['start'])} to {timecode(d['end'])}: {d['why']}"
        for d in summary["dropped"]
    ]
    for heading, lines in (
        ("Left out as not normal", dropped),
        ("Could not be read", summary["problems"]),
    ):
        if lines:
            say(f"{heading}:")
            say_some(lines, "--json lists them all")
    if dropped:
        say("If one of those was harmless, scan its footage and give its event to `oddframe mark`.")


def _false_events(summary: dict[str, Any]) -> str:
    from oddframe.detection.budget import seconds_to_support
    from oddframe.learning.segments import HELD_OUT_EVERY
    from oddframe.report.wording import duration

    rate, budget = summary["false_events_a_day"], summary["budget"]
    if rate <= budget:
        return f"about {budget:g} a day, which is the budget"
    if summary["held_back_seconds"] >= seconds_to_support(budget):
        return f"about {rate:g} a day, as it failed a refit's checks at the budget of {budget:g}"
    needed_s = HELD_OUT_EVERY * seconds_to_support(budget)
    enough = summary["seconds"] >= needed_s
    remedy = (
        "a larger --minutes or --sample"
        if enough
        else f"about {duration(needed_s)} of normal footage"
    )
    return (
        f"up to about {round(rate, 1 if rate < 10 else None)} a day. Too little was held out "
        f"to support the budget of {budget:g}; that takes {remedy}"
    )


def say_some(lines: list[str], where: str) -> None:
    for line in lines[:LISTED]:
        say(f"  {line}")
    if len(lines) > LISTED:
        say(f"  and {len(lines) - LISTED} more; {where}")
