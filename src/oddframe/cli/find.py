"""`oddframe find`"""

from typing import Annotated

import typer

from oddframe.cli.options import (
    AsJson,
    Camera,
    ClockOffset,
    DetectorOption,
    FootagePaths,
    Fps,
    NoMedia,
    Out,
    Pattern,
    Since,
    Timezone,
    Until,
)
from oddframe.cli.scan import Replace, finish
from oddframe.cli.terminal import Bars


def find(
    footage: FootagePaths,
    out: Out,
    top: Annotated[int, typer.Option(help="How many moments to report.")] = 10,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    pattern: Pattern = None,
    replace: Replace = False,
    detector: DetectorOption = None,
    no_media: NoMedia = False,
    fps: Fps = None,
    as_json: AsJson = False,
) -> None:
    """With no model: judge each part of the footage by the rest, and report the strangest."""
    from oddframe import api

    with Bars() as progress:
        result = api.find(
            footage,
            out,
            top=top,
            detector=detector,
            media=not no_media,
            replace=replace,
            fps=fps,
            progress=progress,
            camera=camera,
            since=since,
            until=until,
            timezone=timezone,
            clock_offset=clock_offset,
            pattern=pattern,
        )
    finish(result, out, as_json)
