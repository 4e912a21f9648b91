"""Events and notices as other programs get them, in alerts and from the API."""

import socket
import time
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from oddframe.live.config import Config
from oddframe.live.store import Alert, Mark, Store, StoredEvent, StoredNotice
from oddframe.predictors.kinds import Kind
from oddframe.report.wording import duration

DIGEST = "digest/"  # with its id, the fact that holds one
_NOT_NOW_S = 120.0  # as from a recorder's file, or after a destination was away


class EventJson(BaseModel):
    id: str
    camera: str
    start: datetime
    end: datetime = Field(description="So far, while the event is ongoing")
    duration_s: float
    ongoing: bool
    peak: float = Field(description="The highest score; 1.0 is the alarm level")
    peak_time: datetime
    reason: str
    cause: str = Field(description="The reason as it would be without a name")
    kind: Kind = Field(description="Empty where no detector has looked")
    label: str = Field(description="The detector's own")
    zone: str | None = Field(description="The zone that raised it; null if the score did")
    mark: Mark | None
    suppressed: str | None = Field(description="Why no alert was made of it")
    url: str
    picture_url: str | None
    clip_url: str | None

    @classmethod
    def of(cls, event: StoredEvent, zone: tzinfo, site: str = "") -> Self:
        media = f"{site}/api/events/{event.id}"
        return cls(
            id=event.id,
            camera=event.camera,
            start=moment(event.start, zone),
            end=moment(event.end, zone),
            duration_s=round(event.end - event.start, 3),
            ongoing=event.ongoing,
            peak=round(event.peak, 3),
            peak_time=moment(event.peak_time, zone),
            reason=event.reason,
            cause=event.cause or event.reason,
            kind=event.kind,
            label=event.label,
            zone=event.zone or None,
            mark=event.mark,
            suppressed=event.suppressed,
            url=f"{site}/events/{event.id}",
            picture_url=f"{media}/picture.jpg" if event.picture else None,
            clip_url=f"{media}/clip.mp4" if event.clip else None,
        )


class NoticeJson(BaseModel):
    id: str
    camera: str = Field(description="Empty where it is about the store")
    kind: str
    start: datetime
    end: datetime | None = Field(description="Null while it lasts")
    message: str
    suppressed: str | None

    @classmethod
    def of(cls, notice: StoredNotice, zone: tzinfo) -> Self:
        end = None if notice.end is None else moment(notice.end, zone)
        return cls.model_validate(vars(notice) | {"start": moment(notice.start, zone), "end": end})


class DigestEvent(BaseModel):
    id: str
    camera: str
    start: datetime | None  # None in footage that has no clock
    duration_s: float
    peak: float
    reason: str
    url: str
    clip: str | None = None  # of a scan


class DigestTrouble(BaseModel):
    camera: str
    trouble: str
    seconds: int | None = None


class DigestJson(BaseModel):
    since: datetime | None  # when the last one was made
    events: int
    by_camera: dict[str, int]
    worst: list[DigestEvent]
    troubles: list[DigestTrouble]
    url: str
    sheet: str | None = None  # a JPEG in base64, for a webhook, which gets no files


class AlertJson(BaseModel):
    id: str  # the same for every attempt and destination
    type: Literal["new", "update", "reminder", "end", "notice", "digest"]
    camera: str
    title: str
    text: str
    event: EventJson | None = None
    notice: NoticeJson | None = None
    digest: DigestJson | None = None


@dataclass(frozen=True)
class Message:
    body: AlertJson
    picture: Path | None = None  # a JPEG


def message_of(alert: Alert, store: Store, config: Config) -> Message | None:
    """None once its event or notice has left the store."""
    name, zone = f"{alert.subject}-{alert.kind}", config.timezone
    name += f"-{alert.number}" if alert.number > 1 else ""
    if alert.kind == "digest":
        body, sheet = store.get(DIGEST + alert.subject), sheet_path(store, alert.subject)
        return body and Message(AlertJson.model_validate(body), sheet if sheet.exists() else None)
    if alert.kind == "notice":
        if (stored := store.notice(alert.subject)) is None:
            return None
        notice = NoticeJson.of(stored, zone)
        notice.message = config.redacted(notice.message)
        title = f"{alert.camera or 'oddframe'}: {notice.kind}"
        text = f"{notice.message} ({_spoken(notice.start)})"
        return Message(
            AlertJson(
                id=name, type="notice", camera=alert.camera, title=title, text=text, notice=notice
            )
        )
    if (found := store.event(alert.subject)) is None:
        return None
    event = EventJson.of(found, zone, site_of(config))
    title = f"{alert.camera}: {event.reason}"
    score = "" if event.zone else f", with a score of {event.peak:.1f}"
    text = f"At {_spoken(event.start)}{score}."
    if alert.kind == "new" and (age_s := time.time() - found.start) >= _NOT_NOW_S:
        text = f"{duration(60 * (age_s // 60))} ago. {text}"
    if alert.kind == "reminder":
        minutes = int(event.duration_s // 60)
        lasted = f"{minutes} min" if minutes else f"{event.duration_s:.0f} s"
        text = f"Still down after {lasted}; it began at {_spoken(event.start)}."
    return Message(
        AlertJson(
            id=name, type=alert.kind, camera=alert.camera, title=title, text=text, event=event
        ),
        found.picture,
    )


def sheet_path(store: Store, digest_id: str) -> Path:
    return store.folder / "digests" / f"{digest_id}.jpg"


def moment(seconds: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(round(seconds, 3), zone)


def site_of(config: Config) -> str:
    """Where links lead."""
    host = socket.gethostname() if config.host in ("0.0.0.0", "::") else config.host
    return config.url or f"http://{f'[{host}]' if ':' in host else host}:{config.port}"


def _spoken(when: datetime) -> str:
    return f"{when:%H:%M:%S} on {when.day} {when:%B}"
