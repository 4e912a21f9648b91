"""The API's cameras: their state, settings and models, and where their alerts go."""

import math
import threading
import time
from datetime import datetime
from typing import Annotated, Self

import yaml
from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from oddframe.errors import UsageError
from oddframe.events.zones import MOST_ZONES, Zone, ZoneName
from oddframe.live.alerts.home_assistant import LONGEST_SNOOZE_MINUTES, snoozed_for
from oddframe.live.alerts.messages import NoticeJson, moment
from oddframe.live.areas import all_ignored, zones_of
from oddframe.live.cameras.status import CameraStatus, State
from oddframe.live.store.records import Area
from oddframe.live.web.sensitivity import Replay, replay
from oddframe.live.web.site import Day, Here, Site
from oddframe.predictors.base import Settings

router = APIRouter(prefix="/api")

OVERDUE_S = 120.0  # A destination can hang without ever failing.

Sensitivity = Annotated[float, Field(gt=0, le=100)]

_changing = threading.Lock()


class LearningJson(BaseModel):
    state: str
    fraction: float | None
    message: str


class CameraJson(BaseModel):
    name: str
    state: State
    problem: str | None
    score: float | None
    event: str | None = Field(description="The id of the event that is going on")
    last_frame: datetime | None
    frames: int
    dropped: int
    learning: LearningJson | None
    alerts: bool
    snoozed_until: datetime | None
    sensitivity: float
    ignored: tuple[Area, ...]
    all_ignored: bool = Field(description="Whether the ignored areas leave nothing to watch")
    zones: dict[str, Zone] = Field(description="Those of the config, and those that were drawn")
    picture_url: str | None

    @classmethod
    def of(cls, status: CameraStatus, site: Site) -> Self:
        settings, zone = site.store.settings(status.name), site.config.timezone
        problem, score, seen_at = status.problem, status.score, status.seen_at
        scored = status.state == "watching" and score is not None and math.isfinite(score)
        snoozed = settings.snoozed_until > time.time()
        return cls(
            name=status.name,
            state=status.state,
            problem=problem and site.config.redacted(problem),
            score=round(score or 0.0, 3) if scored else None,
            event=status.any_event,
            last_frame=moment(seen_at, zone) if seen_at else None,
            frames=status.frames,
            dropped=status.dropped,
            learning=status.manager
            and LearningJson.model_validate(status.manager.progress, from_attributes=True),
            alerts=settings.alerts,
            snoozed_until=moment(settings.snoozed_until, zone) if snoozed else None,
            sensitivity=settings.sensitivity,
            ignored=settings.ignored,
            all_ignored=all_ignored(settings, status.manager and status.manager.model),
            zones=zones_of(site.config, status.name, settings),
            picture_url=f"/api/cameras/{status.name}/picture.jpg" if status.look else None,
        )


class CameraChange(Settings):
    alerts: bool | None = None
    snooze_minutes: float | None = Field(default=None, ge=0, le=LONGEST_SNOOZE_MINUTES)
    sensitivity: float | None = None
    ignored: tuple[Area, ...] | None = Field(default=None, description="In place of all there are")
    add_ignored: tuple[Area, ...] = ()
    remove_ignored: tuple[Area, ...] = ()
    zones: dict[ZoneName, Zone | None] = Field(
        default={}, max_length=2 * MOST_ZONES, description="Null removes one; the rest stay"
    )


class VersionJson(BaseModel):
    number: int
    created: datetime
    origin: str
    in_use: bool
    footage_s: float
    note: str


class DestinationJson(BaseModel):
    name: str
    waiting: int
    oldest: datetime | None = Field(description="When the first alert that waits was made")
    error: str | None = Field(description="Why it fails; null while it works")


@router.get("/cameras")
def list_cameras(site: Here) -> list[CameraJson]:
    return [CameraJson.of(status, site) for status in site.cameras.values()]


@router.get("/cameras/{name}")
def get_camera(site: Here, name: str) -> CameraJson:
    return CameraJson.of(site.camera(name), site)


@router.patch("/cameras/{name}")
def change_camera(site: Here, name: str, change: CameraChange) -> CameraJson:
    """What is left out stays as it is. A snooze of 0 minutes ends one."""
    status = site.camera(name)
    changes = change.model_dump(include={"alerts", "sensitivity"}, exclude_none=True)
    if change.snooze_minutes is not None:
        changes |= snoozed_for(change.snooze_minutes)
    for zone_name in change.zones:
        if zone_name in site.config.zones_of(name):
            raise UsageError(f"Zone {zone_name} is set in the config; change it there.")
    with _changing:
        settings = site.store.settings(name)
        before = settings.ignored if change.ignored is None else change.ignored
        kept = [area for area in before if area not in change.remove_ignored]
        ignored = list(dict.fromkeys([*kept, *change.add_ignored]))
        zones = {key: zone for key, zone in (settings.zones | change.zones).items() if zone}
        site.store.change_settings(name, **changes, ignored=ignored, zones=zones)
    return CameraJson.of(status, site)


@router.get("/cameras/{name}/zones.yaml", response_class=Response)
def get_zones(site: Here, name: str) -> Response:
    """As `scan --zones` takes them, and as the config has them."""
    zones = {
        key: zone.model_dump(mode="json", exclude_defaults=True) | {"area": str(zone.area)}
        for key, zone in get_camera(site, name).zones.items()
    }
    written = {"timezone": str(site.config.timezone), "cameras": {name: {"zones": zones}}}
    text = yaml.safe_dump(written, sort_keys=False, allow_unicode=True)
    return Response(text, media_type="application/yaml")


@router.get("/cameras/{name}/picture.jpg", response_class=Response)
def get_live_picture(site: Here, name: str) -> Response:
    if (picture := site.camera(name).jpeg()) is None:
        raise HTTPException(404, "This camera has sent no picture yet.")
    return Response(picture, media_type="image/jpeg")


@router.get("/cameras/{name}/replay")
def get_replay(
    site: Here,
    name: str,
    day: Day | None = None,
    sensitivity: Annotated[list[Sensitivity] | None, Query(max_length=30)] = None,
) -> Replay:
    """How many events each sensitivity would have raised yesterday."""
    return replay(site, site.camera(name).name, day, sensitivity or ())


@router.get("/cameras/{name}/models")
def list_models(site: Here, name: str) -> list[VersionJson]:
    """Newest first."""
    manager = site.camera(name).manager
    versions = [
        VersionJson.model_validate(version, from_attributes=True)
        for version in (manager.versions() if manager else [])
    ]
    for version in versions:
        version.created = version.created.astimezone(site.config.timezone)
    return versions


@router.post("/cameras/{name}/roll-back")
def roll_back(site: Here, name: str) -> list[VersionJson]:
    """Puts the model before the present one in use."""
    site.camera(name).manager.roll_back()
    return list_models(site, name)


@router.post("/cameras/{name}/test-alert")
def send_test_alert(site: Here, name: str) -> NoticeJson:
    """A notice that takes the way of any other, so the switch and the snooze hold for it."""
    now, words = time.time(), "This is a test; alerts get through."
    notice = site.store.notice(
        site.store.add_notice(site.camera(name).name, "test", words, now, now)
    )
    assert notice
    return NoticeJson.of(notice, site.config.timezone)


@router.get("/destinations")
def list_destinations(site: Here) -> list[DestinationJson]:
    found = []
    for name, waiting in site.store.outbox.waiting().items():
        first = next(iter(site.store.outbox.pending(name, 1)), None)
        oldest = moment(first.created, site.config.timezone) if first else None
        error = site.store.outbox.problem(name)
        if not error and first and time.time() - first.created > OVERDUE_S:
            error = "it is slow to take them"
        found.append(DestinationJson(name=name, waiting=waiting, oldest=oldest, error=error))
    return found
