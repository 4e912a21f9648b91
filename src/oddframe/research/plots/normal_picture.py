"""A picture of what a model takes for normal at each place, and of what it ignores."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from oddframe.arrays import Array
from oddframe.model.trained import Trained
from oddframe.predictors.motion import HEADINGS


def normal_picture(model: Trained, folder: Path) -> None:
    """Drawn over the scene's edges, which is all of the scene that a model keeps."""
    predictors = model.predictors
    motion = next((part.arrays for part in predictors.fitted if "top_speed" in part.arrays), None)
    width, height = predictors.geometry.width, predictors.geometry.height
    panels = 1 if motion is None else 3
    figure = Figure(figsize=(5.5 * panels, 5.5 * height / width + 0.9), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    extent = (0, width, height, 0)
    for panel in axes:
        panel.imshow(predictors.view.references[0], "gray", vmin=-3, vmax=2, extent=extent)
        panel.set_axis_off()
    ignored = ~predictors.view.watched
    axes[0].set_title("Ignored areas, in red" if ignored.any() else "The scene; nothing is ignored")
    axes[0].imshow(ignored[..., None] * np.array([1, 0, 0, 0.5]), extent=extent)
    if motion is not None:
        visited = 0.7 * (1 - motion["unvisited"])
        traffic = motion["headings"].sum(axis=2)
        axes[1].set_title("Where things move, and which way")
        axes[1].imshow(np.sqrt(traffic), "viridis", alpha=visited, extent=extent)
        _arrows(axes[1], motion["headings"], width, height)
        axes[2].set_title("Usual top speed, against the picture's median")
        relative = motion["top_speed"] / np.median(motion["top_speed"])
        figure.colorbar(
            axes[2].imshow(relative, "plasma", alpha=visited, extent=extent), shrink=0.7
        )
    figure.savefig(folder / "normal.png", dpi=110)


def _arrows(panel: Axes, headings: Array, width: int, height: int) -> None:
    """One for each heading that has a good share of a place's traffic."""
    rows, columns = headings.shape[:2]
    common = (headings > 0.25 * headings.sum(axis=2, keepdims=True)) & (
        headings > 0.05 * headings.max()
    )
    row, column, heading = np.nonzero(common[1::3, 1::3])
    angle = heading * 2 * np.pi / HEADINGS
    x, y = (3 * column + 1.5) * width / columns, (3 * row + 1.5) * height / rows
    panel.quiver(x, y, np.cos(angle), -np.sin(angle), color="white", scale=30, width=0.003)
