"""What other sensitivities would have made of a camera's recorded scores."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from pydantic import BaseModel, Field

from oddframe.arrays import Array
from oddframe.events.spans import CALM_S, SpanFinder
from oddframe.live.store import StoredEvent
from oddframe.live.web.site import ONE_DAY, Site

STEPS = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.4, 1.6, 2.0, 2.5)


class Outcome(BaseModel):
    sensitivity: float
    events: int
    marked_normal: int = Field(description="How many of the events so marked it would raise")
    marked_unusual: int


class Replay(BaseModel):
    day: date
    watched_s: float = Field(description="How much of the day has scores")
    marked_normal: int
    marked_unusual: int
    outcomes: list[Outcome]


def replay(site: Site, camera: str, day: date | None, sensitivities: Sequence[float]) -> Replay:
    """Without a `day`, yesterday; or today, for a camera that was not watched yesterday."""
    for tried in [day] if day else [site.today() - ONE_DAY, site.today()]:
        times, scores = site.store.scores(camera, *site.span(tried))
        if len(times):
            break
    stored = [event for event in site.store.events(camera, *site.span(tried)) if not event.zone]
    normal = [event for event in stored if event.mark == "normal"]
    unusual = [event for event in stored if event.mark == "unusual"]
    manager = site.camera(camera).manager
    debounce = bool(manager and manager.model and manager.model.debounce)
    outcomes = []
    for sensitivity in sorted(
        {*(sensitivities or (*STEPS, site.store.settings(camera).sensitivity))}
    ):
        rows = SpanFinder(debounce).push(times, scores * sensitivity)
        spans = times[np.array(rows, int).reshape(-1, 2)]
        outcomes.append(
            Outcome(
                sensitivity=sensitivity,
                events=len(spans) - _continued(stored, spans),
                marked_normal=_raised(normal, spans),
                marked_unusual=_raised(unusual, spans),
            )
        )
    steps = np.diff(times)
    return Replay(
        day=tried,
        watched_s=round(float(steps[steps <= CALM_S].sum()), 1),
        marked_normal=len(normal),
        marked_unusual=len(unusual),
        outcomes=outcomes,
    )


def _continued(events: Sequence[StoredEvent], spans: Array) -> int:
    """How many spans are further parts of one event, as a car that drove in and then stands."""
    ends, next_starts = spans[:-1, 1], spans[1:, 0]
    return sum(int(((e.start <= ends) & (next_starts <= e.end)).sum()) for e in events)


def _raised(events: Sequence[StoredEvent], spans: Array) -> int:
    starts, ends = spans.T
    return sum(bool(((starts <= event.end) & (ends >= event.start)).any()) for event in events)
