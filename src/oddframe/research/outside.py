"""Judging another method's scores against a data set's labels, with every step stated."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oddframe.arrays import Array
from oddframe.errors import TableError, UsageError
from oddframe.metrics.evaluate import listed, merged
from oddframe.metrics.frames import curve_of, frame_figures, min_max
from oddframe.research.datasets.files import look_for
from oddframe.research.datasets.matching import PartFinder
from oddframe.research.datasets.scene import LabelledPart, Scene
from oddframe.research.intervals import auc_interval
from oddframe.research.results_folder import versions
from oddframe.results.tables import read_table

_WIDEST_SMOOTHING = 1001
_GAUSSIAN_REACH = 4  # standard deviations, as in SciPy
_WINDOWS_AT_ONCE = 1024


@dataclass(frozen=True)
class ScoreOptions:
    """Applied to each clip in this order: drop frames, smooth, rescale."""

    high_is: Literal["abnormal", "normal"] = "abnormal"
    drop_start: int = 0
    drop_end: int = 0
    smoothing: Literal["none", "mean", "median", "gaussian"] = "none"
    size: float = 0  # in frames: the window of a mean or median, or a Gaussian's sigma
    rescaling: Literal["none", "clip"] = "none"

    def __post_init__(self) -> None:
        for name, allowed in [
            ("high_is", ("abnormal", "normal")),
            ("smoothing", ("none", "mean", "median", "gaussian")),
            ("rescaling", ("none", "clip")),
        ]:
            if getattr(self, name) not in allowed:
                raise UsageError(
                    f"{name} is {getattr(self, name)!r}; choose among {', '.join(allowed)}."
                )
        if min(self.drop_start, self.drop_end) < 0:
            raise UsageError("The number of frames to drop is negative; give 0 or more.")
        if self.smoothing == "none":
            if self.size:
                raise UsageError("A size is given without smoothing; name the smoothing too.")
        elif not 0 < self.size <= _WIDEST_SMOOTHING:
            raise UsageError(
                f"The smoothing's size is {self.size:g}; give up to {_WIDEST_SMOOTHING} frames."
            )
        elif self.smoothing != "gaussian" and self.size % 2 != 1:
            raise UsageError(f"A window of {self.size:g} frames has no centre; give an odd size.")

    def __str__(self) -> str:
        smoothing = {
            "none": "no smoothing",
            "gaussian": f"Gaussian smoothing with a sigma of {self.size:g} frames",
        }.get(self.smoothing, f"centred {self.smoothing} of {self.size:g} frames")
        rescaling = "min-max rescaling of each clip" if self.rescaling == "clip" else "no rescaling"
        return (
            f"high is {self.high_is}; each clip's first {self.drop_start} and last "
            f"{self.drop_end} frames dropped; {smoothing}; {rescaling}"
        )


@dataclass(frozen=True)
class Outside:
    """Another method, known by its scores alone."""

    name: str
    path: Path
    options: ScoreOptions

    def row(self, scenes: Sequence[Scene], digest: Callable[[Scene], str]) -> dict[str, Any]:
        row = judge_scores(self.path, scenes, self.options)
        shared = {note for scene in scenes for note in scene.notes}
        return row | {
            "notes": [note if note in shared else f"{self.name}: {note}" for note in row["notes"]],
            "comparable": all(scene.complete for scene in scenes) and not row["clips_absent"],
            "versions": versions(),
            "data_hash": " ".join(map(digest, scenes)),
        }


def judge_scores(
    path: Path, scenes: Sequence[Scene], options: ScoreOptions | None = None
) -> dict[str, Any]:
    """One row for a `clip,frame,score` CSV or a folder of .npy files, with the scenes pooled."""
    options = options or ScoreOptions()
    finder = PartFinder(scenes)
    given, remarks = (
        _read_arrays(path, finder, options) if path.is_dir() else _read_csv(path, finder)
    )
    tests = [part for scene in scenes for part in scene.tests]
    if not given:
        raise TableError(
            f"{path} has no scores for the test clips; name them as the data set does: "
            f"{listed([part.clip.name for part in tests])}."
        )

    clips, dropped, absent = [], 0, 0
    for part in tests:
        flags = part.truth.flags
        scores = given.get(part, np.full(len(flags), np.nan))
        wanted = slice(options.drop_start, max(len(flags) - options.drop_end, 0))
        scores, present = scores[wanted], ~np.isnan(scores[wanted])
        dropped += len(flags) - len(scores)
        absent += int((~present).sum())
        values = _smoothed(scores, options) if present.any() else scores[present]
        values = min_max(values) if options.rescaling == "clip" else values
        clips.append((values if options.high_is == "abnormal" else -values, flags[wanted][present]))
    figures = frame_figures(clips)

    notes = list(dict.fromkeys(note for scene in scenes for note in scene.notes))
    if absent:
        notes.append(f"{absent:,} frames have no score and are left out.")
    if unscored := [part.clip.name for part in tests if part not in given]:
        notes.append(f"No scores at all for: {listed(unscored)}.")
    notes += remarks
    if figures.auc is not None and figures.auc < 50:
        opposite = "normal" if options.high_is == "abnormal" else "abnormal"
        notes.append(
            f"The AUC is below chance. If high scores mean {opposite}, say so: "
            f"it would be {100 - figures.auc:.2f}."
        )
    return {
        "protocol": "outside",
        "labels": " and ".join(dict.fromkeys(scene.labels for scene in scenes)),
        **merged(figures),
        **auc_interval(clips),
        "frames_dropped": dropped,
        "frames_absent": absent,
        "clips_absent": len(unscored),
        "options": asdict(options),
        "notes": notes,
        "curve": curve_of(clips),
    }


def _smoothed(scores: Array, options: ScoreOptions) -> Array:
    """A value for each frame that has one. Windows take in no absent frame and no padding."""
    present = np.flatnonzero(~np.isnan(scores))
    if options.smoothing == "none":
        return scores[present]
    gaussian = options.smoothing == "gaussian"
    reach = int(_GAUSSIAN_REACH * options.size + 0.5) if gaussian else int(options.size) // 2
    offsets = np.arange(-reach, reach + 1)
    weights = np.exp(-0.5 * (offsets / options.size) ** 2) if gaussian else np.ones(len(offsets))
    windows = sliding_window_view(np.pad(scores, reach, constant_values=np.nan), len(offsets))
    smoothed = []
    for frames in np.array_split(present, 1 + len(present) // _WINDOWS_AT_ONCE):
        if options.smoothing == "median":
            smoothed.append(np.nanmedian(windows[frames], axis=1))
        else:
            # As changes from the centre, so that rounding cannot break a flat segment's ties.
            changes = windows[frames] - scores[frames, None]
            mean = (np.nan_to_num(changes) @ weights) / (~np.isnan(changes) @ weights)
            smoothed.append(scores[frames] + mean)
    return np.concatenate(smoothed)


def _read_csv(path: Path, finder: PartFinder) -> tuple[dict[LabelledPart, Array], list[str]]:
    """Each test part's scores, NaN where absent, and notes on what was passed over."""
    meant: dict[str, list[LabelledPart]] = {}
    given: dict[LabelledPart, Array] = {}
    outside = 0
    for row in read_table(path, ("clip", "frame", "score")).rows:
        name, frame, score = row.text("clip"), row.whole_number("frame"), row.number("score")
        if name not in meant:
            meant[name] = finder.tests_meant_by(name)
        if not meant[name]:
            continue
        part = next((part for part in meant[name] if frame < part.truth.frames.stop), None)
        if part is None:
            raise row.error(
                f"frame {frame:,} is beyond the {meant[name][-1].truth.frames.stop:,} frames of "
                f"{name}; count frames from 0, and check that this is the right data set."
            )
        frames = part.truth.frames
        if frame < frames.start:
            outside += 1
            continue
        if part not in given:
            given[part] = np.full(len(frames), np.nan)
        if not np.isnan(given[part][frame - frames.start]):
            raise row.error(f"frame {frame:,} of {name} has a score already; keep one row.")
        given[part][frame - frames.start] = score
    notes = _passed_over([name for name, parts in meant.items() if not parts])
    if outside:
        notes.append(
            f"{outside:,} rows lie before a test segment; frames count from the file's start."
        )
    return given, notes


def _read_arrays(
    folder: Path, finder: PartFinder, options: ScoreOptions
) -> tuple[dict[LabelledPart, Array], list[str]]:
    given: dict[LabelledPart, Array] = {}
    strangers = []
    for path in look_for(folder, "*.npy"):
        name = path.relative_to(folder).with_suffix("").as_posix()
        parts = finder.tests_meant_by(name)
        if not parts:
            strangers.append(name)
        elif len(parts) > 1:
            names = listed([f"{part.clip.name}.npy" for part in parts])
            raise TableError(f"{path} is for several clips; give a file for each: {names}.")
        elif parts[0] in given:
            raise TableError(f"{path} is a second file for {parts[0].clip.name}; keep one.")
        else:
            given[parts[0]] = _aligned(path, len(parts[0].truth.flags), options)
    return given, _passed_over(strangers)


def _passed_over(names: list[str]) -> list[str]:
    return [f"Not among the test clips, so passed over: {listed(names)}."] if names else []


def _aligned(path: Path, frames: int, options: ScoreOptions) -> Array:
    """A short array cannot say which frames it lacks, so the options must."""
    try:
        scores = np.atleast_1d(np.squeeze(np.load(path, mmap_mode="r")))
    except (OSError, ValueError, EOFError) as error:
        raise TableError(f"{path} is not a plain array; write it with numpy.save.") from error
    if scores.ndim != 1 or scores.dtype.kind not in "buif" or np.isinf(scores).any():
        raise TableError(
            f"{path} holds {scores.dtype} values of shape {scores.shape}; "
            "save one finite number for each frame."
        )
    if len(scores) == frames:
        return scores.astype(float)
    if len(scores) != frames - options.drop_start - options.drop_end:
        way_out = (
            f"say how many of the other {frames - len(scores):,} are dropped at its start and end"
            if len(scores) < frames
            else "check that this is the right data set"
        )
        raise TableError(
            f"{path} has {len(scores):,} scores but its clip has {frames:,} frames; {way_out}."
        )
    ends = (options.drop_start, options.drop_end)
    return np.pad(scores.astype(float), ends, constant_values=np.nan)
