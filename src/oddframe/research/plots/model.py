"""Pictures of a model. Each function draws into a folder what it has to show, if anything."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from oddframe.model.trained import Trained
from oddframe.research.plots.curves import plot_errors, plot_losses
from oddframe.research.plots.normal_picture import normal_picture


def plot_model(model: Trained, folder: Path) -> None:
    for draw in _PICTURES:
        draw(model, folder)


def loss_curves(model: Trained, folder: Path) -> None:
    for settings, fitted in zip(
        model.predictors.preset.predictors, model.predictors.fitted, strict=True
    ):
        if fitted.record.get("losses"):
            plot_losses(fitted.record["losses"], folder / f"losses-{settings.kind}.png")


def error_curve(model: Trained, folder: Path) -> None:
    """Of a model that was learned with its outliers removed."""
    if curve := model.summary.get("error_curve"):
        errors, path = np.array(curve["errors"], float), folder / "error-curve.png"
        plot_errors(errors, curve["removed"], path, curve["limit"], curve["frames_per_point"])


_PICTURES: tuple[Callable[[Trained, Path], None], ...] = (normal_picture, loss_curves, error_curve)
