"""A new camera's alarm, which rises above whatever keeps happening until refits have caught up."""

from collections.abc import Sequence
from dataclasses import replace

from oddframe.detection.budget import BlockMaxima
from oddframe.footage.clock import DAY_S
from oddframe.live.upkeep.experience import Experience, touching
from oddframe.live.upkeep.registry import ModelRegistry, Version
from oddframe.model.trained import Trained

YOUNG_S = 2 * DAY_S  # Then a whole day of experience sets the alarm.
HEADROOM = 1.25


def tightened(
    learned: Trained,
    version: Version,
    registry: ModelRegistry,
    not_normal: Sequence[tuple[float, float]],
) -> Trained:
    """By what it has met, and the model before it, whose peaks are all that it can start from."""
    state = registry.state
    if state.began is None or learned.maxima or version.origin == "given":
        return learned
    if version.created - state.began >= YOUNG_S:
        return learned
    since, until = max(state.began, state.areas_changed), state.began + YOUNG_S
    lately = [one for one in registry.versions() if one.number <= version.number][:2]
    watched = BlockMaxima.joined(
        [
            Experience(registry.folder(one) / "experience", learned).maxima(since, until)
            for one in reversed(lately)
        ]
    )
    watched = watched.only(~touching(watched, not_normal))
    calibration = watched.above_what_recurs(learned.calibration, HEADROOM)
    if (calibration.rare == learned.calibration.rare).all():
        return learned
    return replace(learned, calibration=calibration, maxima=watched)
