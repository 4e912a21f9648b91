"""The pages. Their scripts change things through the API, and ask for a page again to follow it."""

import time
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, model_validator

from oddframe.footage.clock import DAY_S
from oddframe.live.store import StoredEvent, StoredNotice
from oddframe.live.web.cameras_api import (
    get_camera,
    list_cameras,
    list_destinations,
    list_models,
)
from oddframe.live.web.rendering import page
from oddframe.live.web.site import ONE_DAY, Day, Here, Site
from oddframe.predictors.kinds import KINDS

router = APIRouter(include_in_schema=False)

EVENTS_ON_A_PAGE, EVENTS_AT_A_GLANCE = 40, 6
MOST_NOTICES = 50
MOST_IN_A_STRIP = 2000
CLIP_DUE_S = 120.0  # after an event's end; by then there will be none


class Choice(BaseModel):
    """Which events are listed."""

    camera: str | None = None
    day: Day | None = None
    mark: Literal["normal", "unusual", "none"] | None = None
    kind: str | None = None
    reason: str | None = None
    before: str | None = None
    # Events that the page has already, and wants to follow whether or not they are still listed.
    also: list[str] = Field(default=[], max_length=EVENTS_ON_A_PAGE)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, object]) -> dict[str, object]:
        return {key: value for key, value in given.items() if value}

    @property
    def filters(self) -> dict[str, Any]:
        """Those that the counts and the timeline follow too, apart from the camera."""
        return {"mark": self.mark, "kind": self.kind, "reason": self.reason}

    def link(self, **changes: object) -> str:
        chosen = dict(self) | {"before": None, "also": None} | changes
        return f"/events?{urlencode({k: v for k, v in chosen.items() if v})}".rstrip("?")


@dataclass(frozen=True)
class Card:
    event: StoredEvent
    clip_due: bool
    alerted: str

    @classmethod
    def of(cls, event: StoredEvent, site: Site) -> "Card":
        due = not event.clip and (event.ongoing or time.time() - event.end < CLIP_DUE_S)
        return cls(event, due, _alerted(event, site))


@dataclass(frozen=True)
class Strip:
    """One camera's day, from left to right."""

    camera: str
    since: float
    until: float
    events: list[StoredEvent]
    notices: list[StoredNotice]

    def at(self, seconds: float | None) -> float:
        """In percent. What still lasts reaches to now."""
        share = ((seconds or time.time()) - self.since) / (self.until - self.since)
        return round(100 * min(max(share, 0), 1), 2)


@router.get("/")
def cameras(site: Here) -> Response:
    today = site.span(site.today())
    return page(
        "cameras",
        site=site,
        cameras=list_cameras(site),
        counts={name: site.store.count_events(name, *today) for name in site.cameras},
        latest=site.store.events(limit=EVENTS_AT_A_GLANCE),
        **_warnings(site),
    )


@router.get("/cameras/{name}")
def camera(site: Here, name: str) -> Response:
    return page(
        "camera",
        site=site,
        camera=get_camera(site, name),
        count=site.store.count_events(name, *site.span(site.today())),
        versions=list_models(site, name),
        kinds=KINDS,
        **_warnings(site),
    )


@router.get("/events")
def events(site: Here, choice: Annotated[Choice, Query()]) -> Response:
    store, name, day = site.store, choice.camera, choice.day
    since, until = site.span(day) if day else (None, None)
    found = store.events(
        name, since, until, **choice.filters, before=choice.before, limit=EVENTS_ON_A_PAGE + 1
    )
    shown = found[:EVENTS_ON_A_PAGE]
    also = filter(None, map(store.event, set(choice.also) - {event.id for event in shown}))
    kinds, reasons = store.kinds_and_reasons(name)
    last = site.today() if day is None else min(site.today(), day + 3 * ONE_DAY)
    week = [last - back * ONE_DAY for back in range(6, -1, -1)]
    return page(
        "events",
        site=site,
        choice=choice,
        cards=[Card.of(event, site) for event in shown],
        also=[Card.of(event, site) for event in also],
        filters={
            "kind": sorted(filter(None, {*kinds, choice.kind})),
            "reason": sorted(filter(None, {*reasons, choice.reason})),
        },
        older=choice.link(before=shown[-1].id) if len(found) > len(shown) else None,
        week={each: store.count_events(name, *site.span(each), **choice.filters) for each in week},
        strips=_strips(site, choice, day) if day else [],
        hours=_hours(site, day) if day else {},
        notices=store.notices(name, since or time.time() - 24 * 3600, until, limit=MOST_NOTICES),
        **_warnings(site),
    )


@router.get("/events/{event_id}")
def event(site: Here, event_id: str) -> Response:
    found = site.event(event_id)
    its_day = Choice(camera=found.camera, day=site.local(found.start).date())
    return page("event", site=site, card=Card.of(found, site), choice=its_day, **_warnings(site))


def _warnings(site: Site) -> dict[str, Any]:
    """What every page shows. A camera that is offline says so itself."""
    now, notices = time.time(), site.store.notices
    return {
        "destinations": list_destinations(site),
        "troubles": [n for n in notices(since=now) if n.end is None and n.kind != "offline"],
        "repairs": [n for n in notices("", now - DAY_S) if n.kind == "store"],
    }


def _strips(site: Site, choice: Choice, day: date) -> list[Strip]:
    span, store = site.span(day), site.store
    return [
        Strip(
            name,
            *span,
            store.events(name, *span, **choice.filters, limit=MOST_IN_A_STRIP),
            store.notices(name, *span, limit=MOST_IN_A_STRIP),
        )
        for name in ([choice.camera] if choice.camera else site.cameras)
    ]


def _hours(site: Site, day: date) -> dict[int, float]:
    """When the clock shows them, which on two days a year is not where one would think."""
    midnight = site.local(site.span(day)[0])
    return {hour: midnight.replace(hour=hour).timestamp() for hour in range(3, 24, 3)}


def _alerted(event: StoredEvent, site: Site) -> str:
    if event.suppressed:
        return f"No alert: {event.suppressed}."
    alerts = [alert for alert in site.store.outbox.about(event.id) if alert.kind == "new"]
    sent = ", ".join(alert.destination for alert in alerts if alert.state == "sent")
    others = [
        f"{'Waiting for' if alert.state == 'pending' else 'Not sent to'} {alert.destination}"
        + (f": {alert.error}." if alert.error else ".")
        for alert in alerts
        if alert.state != "sent"
    ]
    return " ".join([f"Sent to {sent}."] * bool(sent) + others)
