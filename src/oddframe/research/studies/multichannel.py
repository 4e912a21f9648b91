"""The studies of the multi-channel method. Only the search trains anything."""

from functools import partial
from typing import get_args

import numpy as np

from oddframe.predictors.multichannel import MultiChannelSettings
from oddframe.research.plots.curves import plot_lines
from oddframe.research.protocols import Measure
from oddframe.research.rows import about_learning, streams_in, svm_by_clip, svm_paper
from oddframe.research.runs import Recipe, Run
from oddframe.research.studies.base import Bench, changed, loss_curve, part_of

_TABLE_3 = ((1,), (2,), (3,), (4,), (1, 2), (3, 4), (1, 4), (1, 2, 3), (1, 2, 4))
_REFERENCE_STREAM = 2
_ACTIVATIONS = get_args(MultiChannelSettings.model_fields["activation"].annotation)
_CHOICE = "Chosen by the mean squared error on held-out normal footage; no test label is used."


def streams(bench: Bench) -> None:
    """Table 3."""
    pool = [bench.plain]
    for chosen in _combinations(bench, _TABLE_3):
        for row in svm_paper(pool, chosen), svm_by_clip(pool, chosen):
            bench.add(_named(chosen), row | about_learning(pool))


def psnr_against_mse(bench: Bench) -> None:
    """Table 2."""
    pool = [bench.plain]
    for chosen in _combinations(bench, _TABLE_3[:4]):
        for measure in get_args(Measure):
            row = svm_paper(pool, chosen, measure)
            bench.add(f"{_named(chosen)}, {measure.upper()}", row | about_learning(pool))


def label_share(bench: Bench) -> None:
    """Figure 6."""
    pool, points = [bench.plain], []
    for percent in range(10, 90, 10):
        row = svm_paper(pool, streams_in(pool), share=percent / 100)
        bench.add(f"{percent}%", row | about_learning(pool))
        points += [] if row["auc"] is None else [(percent, row["auc"])]
    across = "Test frames that the SVM learns from, %"
    bench.plot(partial(plot_lines, {bench.scene.name: points}, across=across, up="AUC"))


def search(bench: Bench) -> None:
    """Section 4.2 and figure 4: one factor at a time, on CGAN-2 alone. Nothing is scanned."""
    runs = {name: bench.runs.of(bench.scene, recipe) for name, recipe in _grid(bench).items()}
    losses = {
        name: run.remembered("loss", partial(_held_out_loss, run)) for name, run in runs.items()
    }
    for name, run in runs.items():
        row = {
            "protocol": "none",
            "auc": None,
            "held_back_loss": losses[name],
            "epochs": run.index["training"][0]["epochs"],
            "verdict": "chosen" if name == min(losses, key=losses.__getitem__) else None,
        }
        bench.add(name, row | about_learning([run]), bench.steps_note, _CHOICE)
    curves = {name: loss_curve(run, f"cgan{_REFERENCE_STREAM}.l1") for name, run in runs.items()}
    bench.plot(partial(plot_lines, curves, across="Step", up="L1 loss of CGAN-2"))


def _grid(bench: Bench) -> dict[str, Recipe]:
    own = changed(part_of(bench.method.preset, MultiChannelSettings), streams=(_REFERENCE_STREAM,))
    batch, steps = own.training.batch, bench.steps
    grid = {f"{own.activation}, batch {batch}": bench.shortened(own)}
    for activation in _ACTIVATIONS:
        if activation != own.activation:
            grid[activation] = bench.shortened(changed(own, activation=activation))
    for other in sorted({max(1, batch // 2), min(2 * batch, 1024)} - {batch}):
        resized = changed(own, training=changed(own.training, batch=other))
        # For as many epochs as the rest.
        grid[f"batch {other}"] = bench.shortened(resized, max(1, round(steps * batch / other)))
    # As the text's 20 and 40 epochs are to its 30.
    for thirds in 2, 4:
        grid[f"{thirds}/3 of the epochs"] = bench.shortened(own, max(1, round(steps * thirds / 3)))
    return grid


def _held_out_loss(run: Run) -> float:
    psnrs = run.model().held_out.psnrs
    return float(np.nanmean([10 ** (-psnrs[name] / 10) for name in psnrs.dtype.names or ()]))


def _combinations(bench: Bench, wanted: tuple[tuple[int, ...], ...]) -> list[tuple[int, ...]]:
    """Those that the preset's streams allow, and then all of its streams."""
    every = tuple(streams_in([bench.plain]))
    return [*(chosen for chosen in wanted if set(chosen) < set(every)), every]


def _named(chosen: tuple[int, ...]) -> str:
    return f"CGAN-{'+'.join(map(str, chosen))}"
