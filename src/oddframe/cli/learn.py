"""`oddframe learn`"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from oddframe.cli.info import say_model
from oddframe.cli.options import (
    AsJson,
    Camera,
    ClockOffset,
    DeviceOption,
    Fps,
    Pattern,
    Quick,
    ReplaceEarlier,
    Since,
    Timezone,
    Until,
)
from oddframe.cli.terminal import SOME_FOOTAGE_UNREAD, Bars, say, say_json, tell
from oddframe.errors import FootageError, ModelError, UsageError

if TYPE_CHECKING:
    from oddframe.api import Model
    from oddframe.detection.polygons import Shape
    from oddframe.progress import Progress


def learn(
    footage: Annotated[
        list[str],  # As paths, URLs would lose a slash.
        typer.Argument(
            metavar="FOOTAGE...",
            help="Video files, folders of frames, trees of either, or a camera's URL.",
        ),
    ],
    model: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the model.")],
    duration: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="How long to watch a camera's URL: 20m, 24h."),
    ] = None,
    certificate: Annotated[
        str | None,
        typer.Option(metavar="FINGERPRINT|FILE", help="Trust the camera's own TLS certificate."),
    ] = None,
    camera: Camera = None,
    since: Since = None,
    until: Until = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    pattern: Pattern = None,
    each_camera: Annotated[
        bool, typer.Option("--each-camera", help="Write a model for each camera, in DIR/CAMERA.")
    ] = False,
    budget: Annotated[
        float | None, typer.Option(metavar="N", help="False events to allow each day; usually 2.")
    ] = None,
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
            metavar="AREA|MASK.png",
            help="Ignore X,Y,W,H, corners 'X,Y X,Y X,Y', or a mask's white. Can be repeated.",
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
    device: DeviceOption = "auto",
    fps: Fps = None,
    quick: Quick = None,
    replace: ReplaceEarlier = False,
    as_json: AsJson = False,
) -> None:
    """Learn what is normal from a camera's ordinary footage."""
    from oddframe import api, folders

    ignored = [_area(text) for text in ignore or []]
    span = api.Chosen(
        since=since, until=until, timezone=timezone, clock_offset=clock_offset, pattern=pattern
    )

    def learn_one(name: str | None, path: Path) -> "Model":
        # A camera that is new to a folder of models has nothing to extend.
        extending = extend and (path.exists() or not each_camera)
        source = start_from or (path if extending else None)
        earlier = api.load(source) if source else None
        with (
            Bars() as progress,
            folders.claim(path, "model", keep_earlier=not replace, progress=progress) as folder,
        ):
            learned = api.learn(
                footage,
                duration=duration,
                certificate=certificate,
                preset=preset,
                minutes=minutes,
                steps=steps,
                seed=seed,
                ignore=ignored,
                start_from=earlier,
                extend=extending,
                sample_minutes=sample,
                remove_outliers=remove_outliers,
                budget=budget,
                device=device,
                checkpoints=folder.scratch,
                fps=fps,
                quick=quick,
                progress=progress,
                **span | {"camera": name},
            )
            if not (extending or replace):
                _keep_teaching(learned, path, progress)
            learned.write(folder)
        return learned

    if each_camera:
        if ignored or (extend and start_from):
            option = "--ignore" if ignored else "--extend with --from"
            raise UsageError(f"{option} is for one camera; learn that with --camera by itself.")
        cameras = api.cameras_in(footage, **span | {"camera": camera})
        whole = _learn_each(cameras, model, learn_one, as_json)
    else:
        learned = learn_one(camera, model)
        if as_json:
            say_json({"model": model} | learned.info)
        else:
            say_model(learned)
        whole = not learned.info["summary"]["problems"]
    if not whole:
        raise typer.Exit(SOME_FOOTAGE_UNREAD)


def _keep_teaching(learned: "Model", path: Path, progress: "Progress") -> None:
    """Like the marks, it outlasts learning into the same folder."""
    from oddframe.model.folder import TEACHING, read_model

    if (path / TEACHING).exists():
        with suppress(ModelError):
            earlier = read_model(path)
            if learned.trained.shares_its_view(earlier):
                learned.trained = learned.trained.taught_as(earlier)
        if not learned.trained.teaching:
            progress.note("What `teach` added does not fit the new model; scan and teach it again.")


def _learn_each(
    cameras: list[str], root: Path, learn_one: Callable[[str, Path], "Model"], as_json: bool
) -> bool:
    """One camera's bad footage does not hold up the rest. Gives whether there was none."""
    from oddframe.model.cameras import model_folder

    if not cameras:
        raise UsageError("The footage's paths name no camera; leave out --each-camera.")
    learned: dict[str, dict[str, Any]] = {}
    failed = {}
    for number, camera in enumerate(cameras, 1):
        tell(f"Camera {number} of {len(cameras)}: {camera}")
        try:
            model = learn_one(camera, model_folder(root, camera))
        except FootageError as error:
            failed[camera] = str(error)
            tell(f"{camera} was not learned. {error}")
            continue
        learned[camera] = {"model": model.path} | model.info
        if not as_json:
            say(f"{camera}:")
            say_model(model)
    if not learned:
        raise FootageError("No camera could be learned; see above for why.")
    if as_json:
        say_json({"cameras": learned, "failed": failed})
    return not failed and not any(info["summary"]["problems"] for info in learned.values())


def _area(text: str) -> "Shape | Path":
    from oddframe.detection.polygons import Polygon

    if "," not in text or Path(text).exists():
        return Path(text)
    return Polygon.parse(text, f"--ignore {text}").corners
