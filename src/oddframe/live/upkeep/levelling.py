"""The alarm levels that a refitted model may have, from what the model before it has seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from oddframe.detection.budget import BlockMaxima, seconds_to_support, supported_rate
from oddframe.footage.clock import DAY_S
from oddframe.live.upkeep.experience import touching, without_its_worst_part
from oddframe.model.trained import Trained

ROUND_THE_CLOCK_S = 0.8 * DAY_S
EASED = 4  # times the budget, for a model that does not pass the checks at the budget itself
MUCH_HIGHER = 1.5  # times the alarming value of a channel in the model before


class Candidate(NamedTuple):
    model: Trained
    provisional: bool  # Its own first days will say better where its alarm belongs.


def quietest_first(
    learned: Trained,
    present: Trained,
    watched: BlockMaxima,
    not_normal: Sequence[tuple[float, float]],
) -> Iterator[Candidate]:
    """A sample's few hours cannot support a budget of a few events a day; a week of watching can.

    `watched` is the experience of `present`, and `not_normal` has spans of Unix time.
    """
    budget, supported = learned.summary["budget"], learned.summary["false_events_a_day"]
    maxima = watched.only(~touching(watched, not_normal))
    whole_day = maxima.seconds > 0 and np.ptp(maxima.starts) >= ROUND_THE_CLOCK_S
    maxima = without_its_worst_part(maxima, learned.calibration)
    if present.maxima and not (whole_day and maxima.seconds >= seconds_to_support(budget)):
        inherited = present.maxima.only(~touching(present.maxima, not_normal))
        maxima = BlockMaxima.joined([maxima, inherited])
    rates = {supported_rate(n * budget, maxima.seconds) for n in (1, EASED) if maxima.seconds}
    quieter = sorted(rate for rate in rates if rate < supported or rate == budget)
    for rate in quieter:
        model = learned.held_to(rate, maxima)
        yield Candidate(model, rate != quieter[0] or not whole_day or _has_risen(present, model))
    yield Candidate(learned, provisional=bool(quieter))


def _has_risen(old: Trained, new: Trained) -> bool:
    """Perhaps only because the old model was out of date, as after a fall of snow."""
    before, after = old.calibration.alarming, new.calibration.alarming
    return any(after[name] > MUCH_HIGHER * before[name] for name in before.keys() & after)
