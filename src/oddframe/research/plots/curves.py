"""Plots of an evaluation and of training. A path's extension chooses PNG, SVG or PDF."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from oddframe.arrays import Array, Flags, runs
from oddframe.metrics.frames import concatenated
from oddframe.metrics.roc import Roc, roc
from oddframe.metrics.truth import LabelledClip

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_BLUE, _RED, _GREY = "#0072b2", "#d55e00", "#666666"
_CLIPS_A_PAGE = 12


def plot_evaluation(clips: Sequence[LabelledClip], folder: Path) -> list[Path]:
    """Write the ROC curve, the scores of twelve clips to a picture, and the streams' PSNRs."""
    written = []
    if curve := roc(*concatenated((clip.scores, clip.truth.flags) for clip in clips)):
        written.append(folder / "roc.png")
        plot_roc({"live": curve}, written[-1])
    for page, first in enumerate(range(0, len(clips), _CLIPS_A_PAGE), 1):
        written.append(folder / f"scores-{page}.png")
        plot_scores(clips[first : first + _CLIPS_A_PAGE], written[-1])
    names = dict.fromkeys(name for clip in clips for name in clip.clip.readings.values)
    if psnrs := {name: _held(clips, name) for name in names if name.startswith("psnr.")}:
        written.append(folder / "psnr-spread.png")
        plot_spread(psnrs, np.concatenate([clip.truth.flags for clip in clips]), written[-1])
    return written


def _held(clips: Sequence[LabelledClip], name: str) -> Array:
    """A whole-frame value for each labelled frame. A very short clip may lack it."""
    columns = [(clip, clip.clip.readings.values.get(name)) for clip in clips]
    return np.concatenate(
        [np.full(len(c.rows), np.nan) if held is None else held[c.rows] for c, held in columns]
    )


def plot_roc(curves: Mapping[str, Roc], path: Path) -> None:
    """Named curves, each with a dot where its errors are equal."""
    with _panels(path, 1, size=(5.5, 5.2)) as (axes,):
        axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.8, linestyle=":")
        for name, curve in curves.items():
            label = f"{name}: AUC {curve.auc:.1f}, EER {curve.eer:.1f}"
            (line,) = axes.plot(curve.false_rate, curve.true_rate, label=label)
            axes.plot(curve.eer / 100, 1 - curve.eer / 100, "o", color=line.get_color())
        axes.set(xlabel="False positive rate", ylabel="True positive rate", aspect="equal")


def plot_intervals(bars: Mapping[str, tuple[float, float, float]], path: Path) -> None:
    """Named AUCs, each between the two ends of its interval."""
    with _panels(path, 1, size=(7.5, 0.6 + 0.35 * len(bars))) as (axes,):
        low, auc, high = np.transpose(list(bars.values()))
        places = np.arange(len(bars))
        axes.hlines(places, low, high, color=_BLUE)
        axes.plot(auc, places, "o", color=_BLUE)
        axes.set_yticks(places, list(bars), parse_math=False)
        axes.set(xlabel="AUC, and its 95% interval", ylim=(len(bars) - 0.5, -0.5))


def plot_scores(clips: Sequence[LabelledClip], path: Path) -> None:
    """A panel for each clip, all on one scale, with the truth shaded and the events marked."""
    size = (4.0, 2.0) if len(clips) > 1 else (11.0, 3.2)
    top = 1.15 * max([1.0, *(float(clip.scores.max()) for clip in clips)])
    bottom = min([0.0, *(float(clip.scores.min()) for clip in clips)])
    with _panels(path, len(clips), size) as panels:
        for axes, clip in zip(panels, clips, strict=True):
            frames, seconds = clip.truth.frames, clip.seconds
            edges = np.append(seconds, seconds[-1] + 1 / (clip.clip.coverage.fps or np.inf))
            axes.plot(
                edges,
                np.append(clip.scores, clip.scores[-1]),
                drawstyle="steps-post",
                color=_BLUE,
                linewidth=1,
                label="score",
            )
            axes.axhline(1, color=_GREY, linewidth=0.8, linestyle="--", label="alarm level")
            for first, last in runs(clip.truth.flags):
                _shade(axes, edges[first], edges[last + 1], "labelled abnormal")
            for event in clip.events:
                span = np.array([event.first_frame, event.last_frame + 1]) - frames.start
                start, end = edges[np.clip(span, 0, len(frames))]
                axes.axvspan(start, end, 0.96, 1, color="black", lw=0, label="reported event")
            axes.set(title=clip.clip.name, xlabel="Seconds", ylim=(bottom, top))
            axes.margins(x=0)


def plot_spread(values: Mapping[str, Array], flags: Flags, path: Path) -> None:
    """How each named value, such as a PSNR, is spread over normal and over abnormal frames."""
    with _panels(path, len(values), size=(3.6, 2.2)) as panels:
        for axes, (name, column) in zip(panels, values.items(), strict=True):
            known = np.isfinite(column)
            bins = np.histogram_bin_edges(column[known], 40)
            for label, chosen, colour in [("normal", ~flags, _BLUE), ("abnormal", flags, _RED)]:
                counts = np.histogram(column[known & chosen], bins)[0]
                shares = 100 * counts / max(counts.sum(), 1)
                axes.stairs(shares, bins, fill=True, alpha=0.55, color=colour, label=label)
            axes.set(title=name, ylabel="% of the class")


def plot_lines(
    lines: Mapping[str, Sequence[tuple[float, float]]], path: Path, across: str, up: str
) -> None:
    """Named lines through their points, on one pair of axes."""
    with _panels(path, 1, size=(6.5, 4.0 + 0.2 * len(lines))) as (axes,):
        for name, points in lines.items():
            axes.plot(*np.reshape(points, (-1, 2)).T, marker=".", linewidth=1, label=name)
        axes.set(xlabel=across, ylabel=up)


def plot_losses(log: Sequence[Mapping[str, object]], path: Path, along: str = "step") -> None:
    """A panel for each number in a training log. An entry without `along` takes its position."""
    curves: dict[str, list[tuple[float, float]]] = {}
    for position, entry in enumerate(log, 1):
        numbers = {name: value for name, value in entry.items() if isinstance(value, int | float)}
        at = numbers.pop(along, position)
        for name, value in numbers.items():
            curves.setdefault(name, []).append((at, value))
    with _panels(path, len(curves), size=(3.8, 2.4)) as panels:
        for axes, (name, points) in zip(panels, curves.items(), strict=True):
            marker = "." if len(points) < 30 else ""
            axes.plot(*np.transpose(points), color=_BLUE, linewidth=1, marker=marker)
            axes.set(title=name, xlabel=along.capitalize())


def plot_errors(
    errors: Array,
    removed: Sequence[tuple[int, int]],
    path: Path,
    limit: float | None = None,
    frames_per_point: int = 1,
) -> None:
    """The error along the normal footage, with the removed spans (inclusive indices) shaded."""
    with _panels(path, 1, size=(11.0, 3.2)) as (axes,):
        axes.plot(
            np.arange(len(errors)) * frames_per_point,
            errors,
            color=_BLUE,
            linewidth=0.8,
            label="error",
        )
        if limit is not None:
            axes.axhline(limit, color=_GREY, linewidth=0.8, linestyle="--", label="limit")
        for first, last in removed:
            _shade(
                axes, (first - 0.5) * frames_per_point, (last + 0.5) * frames_per_point, "removed"
            )
        axes.set(xlabel="Frame of the normal footage", ylabel="Prediction error")
        axes.margins(x=0)


def _shade(axes: "Axes", start: float, end: float, label: str) -> None:
    # The edge keeps a span of one frame visible among thousands.
    axes.axvspan(start, end, color=_RED, alpha=0.2, linewidth=0.6, label=label)


@contextmanager
def _panels(path: Path, count: int, size: tuple[float, float]) -> Iterator[list["Axes"]]:
    """Yield `count` panels of `size` inches, three to a row; then add one legend and save."""
    from matplotlib.figure import Figure

    columns = min(max(count, 1), 3)
    rows = max(-(-count // columns), 1)
    figure = Figure(figsize=(columns * size[0], rows * size[1] + 0.4), layout="constrained")
    panels = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    yield panels

    entries: dict[str, Artist] = {}
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set(parse_math=False, fontsize=10)  # a clip's name may hold dollar signs
        entries |= {str(drawn.get_label()): drawn for drawn in axes.get_legend_handles_labels()[0]}
    if entries:
        legend = figure.legend(
            handles=list(entries.values()),
            loc="outside lower center",
            ncols=len(entries) if columns * size[0] > 7 else 1,
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.savefig(path, dpi=110)
