"""STem-GAN's studies of its score, its losses and transfer."""

from functools import partial

from oddframe.predictors.stemgan import Losses, StemGanSettings
from oddframe.research import protocols
from oddframe.research.plots.curves import plot_lines
from oddframe.research.protocols import Row
from oddframe.research.rows import about_learning, discriminator_weight_of
from oddframe.research.runs import Run
from oddframe.research.studies.base import Bench, changed, loss_curve, part_of

_WEIGHTS = (0, 0.1, 0.3, 0.5, 1)
_LOSSES = (
    ("intensity",),
    ("intensity", "gradient"),
    ("intensity", "adversarial"),
    ("intensity", "gradient", "adversarial"),
)
_PSNR_ALONE = "The paper rows score by PSNR alone, since two variants train no discriminator."
_FINAL_LOSS = "The loss is the intensity loss on the training batches; the goal is the first row's."


def discriminator_weight(bench: Bench) -> None:
    """Equation 11's weight, on the plain run's scan."""
    run = bench.plain
    for weight in _WEIGHTS if discriminator_weight_of(run) else _WEIGHTS[:1]:
        row = protocols.stemgan_paper(run.clips, weight)
        bench.add(f"weight {weight:g}", row | about_learning([run]))


def losses(bench: Bench) -> None:
    """Figure 5.2."""
    own = part_of(bench.method.preset, StemGanSettings)
    # A loss that the preset has off is tried at its usual weight.
    weights = {name: weight or Losses.model_fields[name].default for name, weight in own.losses}
    variants, curves = {}, {}
    for names in _LOSSES:
        switches = {name: weight if name in names else 0 for name, weight in weights.items()}
        variants[" + ".join(names)] = changed(own, losses=changed(own.losses, **switches))
    if own.hurried:  # The one part of training that the thesis does not have.
        variants["all, no pseudo-anomalies"] = changed(own, hurried=0)
    for variant, settings in variants.items():
        run = bench.runs.of(bench.scene, bench.shortened(settings))
        for row in protocols.live(run.clips), protocols.stemgan_paper(run.clips, 0):
            bench.add(variant, row | about_learning([run]), bench.steps_note, _PSNR_ALONE)
        curves[variant] = loss_curve(run, "intensity")
    bench.plot(partial(plot_lines, curves, across="Step", up="Intensity loss"))


def transfer(bench: Bench) -> None:
    """Table 5.4, and the training that transfer saves."""
    recipe = bench.shortened(part_of(bench.method.preset, StemGanSettings))
    scratch = bench.runs.of(bench.scene, recipe)
    runs = {"from scratch": scratch}
    for source in bench.sources:
        if bench.runs.digest(source) != scratch.digest:
            lender = bench.runs.of(source, recipe)
            runs[f"from {source.name}"] = bench.runs.of(bench.scene, recipe, lender)
    curves = {variant: loss_curve(run, "intensity") for variant, run in runs.items()}
    goal = curves["from scratch"][-1][1]
    for variant, run in runs.items():
        reached = steps_to_reach(curves[variant], goal)
        saving = {
            "final_loss": curves[variant][-1][1],
            "steps_to_final_loss": reached,
            "verdict": None if reached else "never reached",
        }
        for row in _rows(run):
            bench.add(variant, row | saving, bench.steps_note, _FINAL_LOSS)
    bench.plot(partial(plot_lines, curves, across="Step", up="Intensity loss"))


def steps_to_reach(curve: list[tuple[float, float]], loss: float) -> float | None:
    return next((step for step, value in curve if value <= loss), None)


def _rows(run: Run) -> list[Row]:
    paper = protocols.stemgan_paper(run.clips, discriminator_weight_of(run))
    return [row | about_learning([run]) for row in (protocols.live(run.clips), paper)]
