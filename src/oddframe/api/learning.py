"""`learn`, from files or from a camera."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Unpack

from oddframe.api.inputs import Chosen, Footage, Location, is_camera, of_one_camera
from oddframe.api.models import Model
from oddframe.detection.polygons import Shape
from oddframe.devices import Device
from oddframe.errors import UsageError
from oddframe.footage.clock import parse_length
from oddframe.footage.frame import Geometry
from oddframe.footage.reader import Probe
from oddframe.footage.selection import Selection
from oddframe.footage.streams.address import Address
from oddframe.footage.streams.capture import Capture, captured
from oddframe.footage.streams.certificates import parse_certificate
from oddframe.footage.streams.given_frames import Pictures, kept
from oddframe.learning import learn as learning
from oddframe.learning.segments import survey
from oddframe.learning.view import watched_area
from oddframe.model.preset import Preset, read_preset
from oddframe.model.trained import Trained
from oddframe.progress import SILENT, Progress


def learn(
    footage: Footage | Pictures,
    *,
    duration: float | str | None = None,
    certificate: Location | None = None,
    preset: Location | Preset | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    ignore: Iterable[Shape | Location] = (),
    start_from: Model | None = None,
    extend: bool = False,
    sample_minutes: float | None = None,
    remove_outliers: bool = False,
    budget: float | None = None,
    device: Device = "auto",
    checkpoints: Location | None = None,
    fps: float | None = None,
    quick: bool | None = None,
    progress: Progress = SILENT,
    **chosen: Unpack[Chosen],
) -> Model:
    """Learn a camera from normal footage, or from its URL by watching it for a `duration`,
    which is seconds or text such as "20m". `certificate` is the SHA-256 fingerprint or the file
    of a camera's self-signed certificate, to trust it.

    The footage may also be an iterable of uint8 RGB or grey pictures that come at `fps`, or of
    pairs of a picture and its seconds. A `duration` then ends one that would go on for ever.

    `start_from` lends its networks, and its preset unless one is given. With `extend` it is a
    model of the same camera, and the footage is added to what it knows. `budget` is the false
    events to allow each day: 2, or what the extended model had. Training that is interrupted goes
    on from the `checkpoints` folder. `quick` is as for `scan`.
    """
    if minutes is not None and steps is not None:
        raise UsageError("Give either minutes or steps, not both.")
    amounts = {"minutes": minutes, "steps": steps, "sample": sample_minutes, "budget": budget}
    for name, value in amounts.items():
        if value is not None and not 0 < value < math.inf:
            raise UsageError(f"The {name} cannot be {value:g}; give a number above 0.")
    if not 0 <= seed < 2**32:
        raise UsageError(f"The seed cannot be {seed}; give a number from 0 to {2**32 - 1}.")
    if extend and (start_from is None or preset is not None):
        raise UsageError("Extending needs an earlier model, and keeps that model's preset.")
    earlier = start_from.trained if start_from else None
    if preset is None:
        preset = earlier.predictors.preset if earlier else "default"
    known = earlier.summary if earlier and extend else {}
    plan = learning.Plan(
        preset if isinstance(preset, Preset) else read_preset(os.fspath(preset)),
        seed,
        minutes,
        steps,
        sample_minutes,
        [Path(area) if isinstance(area, str | os.PathLike) else area for area in ignore],
        fps,
        earlier,
        extend,
        remove_outliers=remove_outliers,
        budget=budget or known.get("budget", learning.Plan.budget),
        device=device,
        checkpoints=Path(checkpoints) if checkpoints else None,
        quick=quick,
    )
    extended = start_from if extend else None
    selection = Selection.parse(**chosen)
    if isinstance(duration, str):
        duration = parse_length(duration, "--duration").total_seconds()
    items: Iterator[Any] = iter([footage] if isinstance(footage, str | os.PathLike) else footage)
    first = list(islice(items, 1))
    if first and not isinstance(first[0], str | os.PathLike):
        if selection.camera or selection.has_span:
            raise UsageError("Pictures have no camera or clock; leave out camera, since and until.")
        sizing = partial(_geometry_for, plan)
        capturing = kept(chain(first, items), fps, duration, sizing, progress, plan.checkpoints)
        return _model(_learn_from_a_capture(capturing, selection, plan, progress), extended)
    given = [*first, *items]
    trusted = [] if certificate is None else [parse_certificate(os.fspath(certificate))]
    if trusted and not any(is_camera(g) and Address.parse(os.fspath(g)).tls_server for g in given):
        raise UsageError("A certificate protects only an rtsps://, https:// or rtmps:// URL.")
    if duration is None and not any(map(is_camera, given)):
        return _model(_learn_from_files(given, selection, plan, progress), extended)
    trained = _learn_from_a_camera(given, duration, trusted, selection, plan, progress)
    return _model(trained, extended)


def _model(trained: Trained, extended: Model | None) -> Model:
    model = Model(trained.taught_as(extended.trained) if extended else trained)
    if extended:
        model.take_marks(extended)
    return model


def _learn_from_files(
    footage: Footage, selection: Selection, plan: learning.Plan, progress: Progress
) -> Trained:
    clips = of_one_camera(footage, selection, progress, "learn a model for each with --each-camera")
    whole, probes, problems = survey(clips, plan.fps, since=selection.since, until=selection.until)
    if any(found.timed_by == "assumed rate" for found in probes):
        progress.note("Frame folders are taken as 10 frames a second; --fps gives another rate.")
    trained = learning.learn(whole, probes, plan, progress)
    problems += trained.summary["problems"]
    return replace(trained, summary=trained.summary | {"problems": problems})


def _learn_from_a_camera(
    given: list[Location],
    duration: float | None,
    trusted: list[str],
    selection: Selection,
    plan: learning.Plan,
    progress: Progress,
) -> Trained:
    if len(given) != 1 or not is_camera(given[0]) or selection.camera or selection.has_span:
        raise UsageError(
            "--duration goes with one camera's URL, and with no other footage, --camera, "
            "--since or --until; to add a camera to a model, use --extend."
        )
    if duration is None:
        raise UsageError("Say how long to watch the camera, such as --duration 20m, or 24h.")
    address, sizing = Address.parse(os.fspath(given[0])), partial(_geometry_for, plan)
    capturing = captured(
        address, duration, sizing, selection.zone, progress, plan.checkpoints, trusted
    )
    return _learn_from_a_capture(capturing, selection, plan, progress)


def _geometry_for(plan: learning.Plan, source: Probe) -> Geometry:
    extended = plan.earlier if plan.extend else None
    geometry = extended.predictors.geometry if extended else plan.preset.geometry(source)
    watched_area(geometry, plan.ignored)  # A bad area fails now, not after hours of watching.
    return geometry


def _learn_from_a_capture(
    capturing: AbstractContextManager[Capture],
    selection: Selection,
    plan: learning.Plan,
    progress: Progress,
) -> Trained:
    with capturing as capture:
        timed = replace(plan, fps=None)  # Its files have true times, at the model's rate.
        trained = _learn_from_files(capture.folder, Selection(zone=selection.zone), timed, progress)
    source = {key: getattr(capture.source, key) for key in ("width", "height", "fps")}
    return replace(trained, summary=trained.summary | {"source": source})
