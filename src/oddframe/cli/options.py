"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from oddframe.devices import Device

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
FootagePaths = Annotated[
    list[Path],
    typer.Argument(
        metavar="FOOTAGE...", help="Video files, folders of frames, or trees of either."
    ),
]
Fps = Annotated[
    float | None,
    typer.Option(help="Frame rate of footage without timestamps. Frame folders default to 10."),
]
Camera = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this camera of a recorder's archive.")
]
Since = Annotated[
    str | None,
    typer.Option(metavar="TIME", help='Only from then on: 2026-11-01, "yesterday 22:00".'),
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Only up to then.")]
Timezone = Annotated[
    str | None,
    typer.Option(metavar="ZONE", help="The cameras' zone, such as Europe/Berlin; else this one."),
]
ClockOffset = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help="Add this to the recorder's times: 90s, -1h."),
]
Pattern = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="How paths give the time: {camera}/%d-%m-%Y_%H-%M-%S."),
]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS|local", help="Scan on this Ray cluster, or on one started here."),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the results and report.")]
ReplaceEarlier = Annotated[
    bool, typer.Option("--replace", help="Discard the folder's earlier result; else it is kept.")
]
NoMedia = Annotated[
    bool, typer.Option("--no-media", help="Leave out the report's clips and pictures.")
]
DetectorOption = Annotated[
    str | None,
    typer.Option(
        "--detector",
        metavar="detr|NAME|FILE|none",
        help="What names things. By default DETR, once this option has downloaded it.",
    ),
]
Objects = Annotated[
    str | None,
    typer.Option(metavar="detr|FILE|mask-rcnn|errors", help="What finds the boxes of objects."),
]
Boxes = Annotated[
    Path | None,
    typer.Option(metavar="FILE|DIR", help="Objects' boxes: a MOT file, or one for each clip."),
]
ScanFolder = Annotated[Path, typer.Argument(help="A folder that `scan` wrote.")]
DeviceOption = Annotated[
    Device,
    typer.Option(
        "--device", help="Where networks run. auto takes a GPU for large ones, if one works."
    ),
]
Quick = Annotated[
    bool | None,
    typer.Option(
        "--quick/--full",
        help="Skip still spans, as is the default for large pictures, or decode every frame.",
        show_default=False,
    ),
]
