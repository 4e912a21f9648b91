"""The digest of a scan's folder, sent at once to the destinations of a config."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from oddframe import folders
from oddframe.errors import OddframeError, TableError
from oddframe.live.alerts.apprise import AppriseService
from oddframe.live.alerts.destination import Destination, Undelivered
from oddframe.live.alerts.digest import BLIND, NOT_RECORDED, digest_of, sheet_of, summed
from oddframe.live.alerts.messages import DigestEvent, DigestTrouble, Message, moment
from oddframe.live.alerts.mqtt import Publisher
from oddframe.live.alerts.sender import destinations
from oddframe.live.alerts.webhook import Webhook
from oddframe.live.config import Config
from oddframe.report.media import stored_media
from oddframe.results.scan import Scan

PAUSES_S = 1.0, 5.0  # between the tries


class _Told(BaseModel):
    """What one destination has had."""

    made: float | None = None
    events: list[str]
    reached: dict[str, float] = {}  # up to when it spoke for each camera


_BY_DESTINATION = TypeAdapter(dict[str, _Told])


class ScanDigest:
    """Made before the scan, so that a fault in the config shows before the long job."""

    def __init__(self, config: Config, out: Path, link: str | None = None) -> None:
        self._config, self._out, alerts = config, out, config.alerts
        self._link = link or (out / "report.html").absolute().as_uri()
        opened: list[Destination] = [
            *(Webhook(hook, f"alerts.webhook.{n}") for n, hook in enumerate(alerts.webhook)),
            *([Publisher(alerts.mqtt)] if alerts.mqtt else []),
            *(AppriseService(u, f"alerts.apprise.{n}", True) for n, u in enumerate(alerts.apprise)),
        ]
        if not opened:
            raise TableError(
                "The config has nowhere to send a digest; add `apprise`, `webhook` or `mqtt` "
                "under `alerts`."
            )
        self._destinations = dict(zip(destinations(config), opened, strict=False))

    def send(self, scan: Scan) -> None:
        """Raises OddframeError if a destination did not take it. Its next one has the same news."""
        path, now, by_name = folders.own_file(self._out, "digests.json"), time.time(), {}
        with suppress(FileNotFoundError, ValueError):  # Without it, the scan knows what is new.
            by_name = _BY_DESTINATION.validate_json(path.read_bytes())
        first = _Told(events=[event.id for event in scan.events if not event.new])
        by_name = {name: by_name.get(name, first) for name in self._destinations}
        told = _Told(made=now, events=[event.id for event in scan.events], reached=_reached(scan))
        problems = {}
        for name, before in by_name.items():
            _write(path, by_name)  # first of all, in case this one never comes back
            problems[name] = self._deliver(name, before, scan, now)
            by_name[name] = before if problems[name] else told
        _write(path, by_name)
        if failed := [f"{name} ({problem})" for name, problem in problems.items() if problem]:
            raise OddframeError(
                f"The digest did not reach {', '.join(failed)}. The next will include its news."
            )

    @contextmanager
    def telling_of_failure(self) -> Iterator[None]:
        """A recorder that has died must not be known only by a digest that fails to come."""
        try:
            yield
        except (OddframeError, OSError) as error:
            cause, now = self._config.redacted(str(error)), time.time()
            trouble = DigestTrouble(camera="", trouble=cause.rstrip("."))
            body = digest_of(_id_at(now), None, [], [trouble], self._link)
            body.title, body.text = "oddframe: the scan failed", cause
            for destination in self._destinations.values():
                _try_to_deliver(destination, Message(body))
            raise

    def _deliver(self, name: str, told: _Told, scan: Scan, now: float) -> str | None:
        """Gives why it failed, if it did."""
        known, zone = set(told.events), scan.zone or self._config.timezone
        new = {event.id: event for event in scan.events if event.id not in known}
        events = [
            DigestEvent(
                id=e.id, camera=e.camera, start=e.start_time, clip=e.clip, peak=round(e.peak, 3),
                duration_s=round(e.seconds, 3), reason=e.reason, url=f"{self._link}#event-{e.id}",
            )
            for e in new.values()
        ]  # fmt: skip
        since = None if told.made is None else moment(told.made, zone)
        body = digest_of(_id_at(now), since, events, [*_troubles(scan, told)], self._link)
        assert body.digest

        def picture_of(event_id: str) -> Path | None:
            media = stored_media(self._out, new[event_id])
            return media.files.poster if media.files else media.stills.get("seen")

        with tempfile.TemporaryDirectory() as folder:
            path, sheet = Path(folder, "digest.jpg"), sheet_of(body.digest.worst, picture_of)
            path.write_bytes(sheet)
            return _try_to_deliver(self._destinations[name], Message(body, path if sheet else None))


def _try_to_deliver(destination: Destination, message: Message) -> str | None:
    for pause_s in 0.0, *PAUSES_S:
        time.sleep(pause_s)
        try:
            destination.deliver(message)
            return None
        except Undelivered as error:
            problem = str(error)
    return problem


def _id_at(now: float) -> str:
    return f"{datetime.fromtimestamp(now, UTC):%Y%m%d-%H%M%S-%f}-digest"


def _write(path: Path, by_name: dict[str, _Told]) -> None:
    unfinished = path.with_suffix(".part")
    unfinished.write_bytes(_BY_DESTINATION.dump_json(by_name))
    unfinished.replace(path)


def _reached(scan: Scan) -> dict[str, float]:
    """Where each camera's footage ends. A gap after that is told again until it is over."""
    ends = ((clip.camera, clip.clock(clip.coverage.seconds)) for clip in scan.clips)
    return dict(sorted((camera, end.timestamp()) for camera, end in ends if end))


def _troubles(scan: Scan, told: _Told) -> Iterator[DigestTrouble]:
    periods = [(p.camera, NOT_RECORDED, p.start, p.end) for p in scan.unrecorded]
    periods += [
        (p.camera, "unreadable", p.start, p.end)
        for p in scan.unwatched
        if "damaged" in p.why or "not be read" in p.why
    ]
    periods += [
        (n.camera, BLIND[n.kind], n.start_time, n.end_time)
        for n in scan.notices
        if n.kind in BLIND and n.start_time and n.end_time
    ]
    spans = [
        (
            camera,
            what,
            end.timestamp() - max(start.timestamp(), told.reached.get(camera, -math.inf)),
        )
        for camera, what, start, end in periods
    ]
    spans += [
        (n.camera, BLIND[n.kind], n.end - n.start)
        for n in scan.notices
        if n.kind in BLIND and not n.start_time and not scan.clip(n.clip).carried
    ]
    yield from summed(spans)
    yield from (DigestTrouble(camera=n.camera, trouble=n.kind) for n in scan.notices if not n.clip)
