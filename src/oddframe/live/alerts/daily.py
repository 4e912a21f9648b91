"""The digests of `serve`: when one is due, and what the store has for it."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import pairwise

from pydantic import BaseModel

from oddframe.footage.clock import DAY_S
from oddframe.live.alerts.digest import BLIND, NOT_RECORDED, digest_of, sheet_of, summed
from oddframe.live.alerts.messages import (
    DIGEST,
    DigestEvent,
    DigestTrouble,
    moment,
    sheet_path,
    site_of,
)
from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Config
from oddframe.live.store import Store, StoreError
from oddframe.live.store.ledger import LEAST_GAP_S, Ledger
from oddframe.live.store.retention import SCORES_S
from oddframe.report.wording import clock

EVERY_S = 1.0
LONGEST_WAIT_S = 3600.0  # for cameras that are catching up
SCORES_LAG_S = 120.0  # before a live camera's are all in the store
OVERDUE_S = 2 * 3600.0  # A recorder's latest file can be as old as its files are long.
_STATE = "digests"
_SLOTS_KEPT = 100

log = logging.getLogger(__name__)


class _State(BaseModel):
    """What is new goes by ids, and what is due by the clock's face, so the clock may change."""

    slots: list[str] = []  # that are dealt with, the latest last
    made: float
    told: list[str]  # the events that the store had then
    reached: dict[str, float] = {}  # up to when it spoke for each camera


class Digests:
    """`posted` is called when one is in the outbox."""

    def __init__(
        self,
        config: Config,
        store: Store,
        cameras: Mapping[str, CameraStatus],
        posted: Callable[[], None],
    ) -> None:
        self._config, self._store, self._cameras, self._posted = config, store, cameras, posted
        self._waiting_since: float | None = None
        self._calm = False
        self._state: _State | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="digests", daemon=True)

    def start(self) -> None:
        if self._config.alerts.digest:
            with suppress(StoreError):  # Before any camera has found something.
                self.look(time.time())
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def look(self, now: float) -> None:
        """Posts a digest if one is due. One that was missed is made up for, but only the last."""
        slot = self._latest_slot(now)
        state = self._state = self._state or self._stored(now)
        if slot in state.slots:
            return
        # Slots far ahead are from when the clock was wrong, or it is wrong now.
        horizon = self._latest_slot(now + 2 * DAY_S)
        before = [other for other in state.slots if other <= horizon]
        passed = state.model_copy(update={"slots": [*state.slots[-_SLOTS_KEPT:], slot]})
        if not before or slot < max(before):
            self._store.put(_STATE, passed.model_dump())
            self._state = passed
        elif self._has_caught_up():
            self._post(slot, passed, now)

    def _work(self) -> None:
        pause_s = EVERY_S
        while not self._stopping.wait(pause_s):
            try:
                self.look(time.time())
                pause_s = EVERY_S
            except Exception as error:
                log.error("No digest yet: %s", error, exc_info=not isinstance(error, StoreError))
                pause_s = 60 * EVERY_S

    def _stored(self, now: float) -> _State:
        if stored := self._store.get(_STATE):
            return _State.model_validate(stored)
        reached = {name: self._frontier(name, now) for name in self._cameras}
        known = {name: at for name, at in reached.items() if at > -math.inf}
        return _State(made=now, told=[event.id for event in self._store.events()], reached=known)

    def _latest_slot(self, now: float) -> str:
        face = datetime.fromtimestamp(now, self._config.timezone).replace(tzinfo=None)
        days = face.date(), face.date() - timedelta(days=1)
        slots = (datetime.combine(day, at) for day in days for at in self._config.alerts.digest)
        return f"{max(slot for slot in slots if slot <= face):%Y%m%d-%H%M%S}"

    def _has_caught_up(self) -> bool:
        """Twice running, since a camera passes through other states on its way."""
        self._waiting_since = self._waiting_since or time.monotonic()
        calm = not any(one.state in ("connecting", "behind") for one in self._cameras.values())
        twice, self._calm = calm and self._calm, calm
        return twice or time.monotonic() > self._waiting_since + LONGEST_WAIT_S

    def _post(self, slot: str, state: _State, now: float) -> None:
        config, store, zone = self._config, self._store, self._config.timezone
        stored, told, site = store.events(), set(state.told), site_of(config)
        new = {e.id: e for e in stored if e.id not in told and e.mark != "normal"}
        events = [
            DigestEvent(
                id=e.id, camera=e.camera, start=moment(e.start, zone), peak=round(e.peak, 3),
                duration_s=round(e.end - e.start, 3), reason=e.reason, url=f"{site}/events/{e.id}",
            )
            for e in new.values()
        ]  # fmt: skip
        reached = {name: self._frontier(name, now) for name in self._cameras}
        troubles = [t for name, at in reached.items() for t in self._troubles(name, state, at, now)]
        troubles += [
            DigestTrouble(camera="", trouble=notice.message.rstrip("."))
            for notice in store.notices("", now)
            if notice.end is None
        ]
        for trouble in troubles:
            trouble.trouble = config.redacted(trouble.trouble)
        name = f"{slot}-digest"
        body = digest_of(name, moment(state.made, zone), events, troubles, f"{site}/events")
        assert body.digest
        if sheet := sheet_of(body.digest.worst, lambda event_id: new[event_id].picture):
            with suppress(OSError):  # A full disk may cost the sheet, but never the digest.
                sheet_path(store, name).parent.mkdir(exist_ok=True)
                sheet_path(store, name).write_bytes(sheet)
        known = {camera: at for camera, at in reached.items() if at > -math.inf}
        after = _State(slots=state.slots, made=now, told=[e.id for e in stored], reached=known)
        with store.database.transaction() as connection:
            facts = [(_STATE, after.model_dump_json()), (DIGEST + name, body.model_dump_json())]
            connection.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", facts)
            store.outbox.post(connection, "digest", "", name)
        self._state, self._waiting_since, self._calm = after, None, False
        log.info("%s", body.title)
        self._posted()
        self._remove_older(now - config.retention.days * DAY_S)

    def _is_recorded(self, camera: str) -> bool:
        own = self._config.cameras.get(camera)
        return own is None or own.folder is not None

    def _frontier(self, camera: str, now: float) -> float:
        """Up to when the store can speak for it."""
        if not self._is_recorded(camera):
            return now - SCORES_LAG_S
        return max((run.end for run in Ledger(self._store, camera).runs().runs), default=-math.inf)

    def _troubles(
        self, camera: str, state: _State, until: float, now: float
    ) -> list[DigestTrouble]:
        status, zone = self._cameras[camera], self._config.timezone
        spans = [(camera, *span) for span in self._blind(camera, state, until)]
        remark = ""
        if status.state == "learning":
            spans, remark = [], "still learning"
        elif status.state == "behind" and until > -math.inf:
            remark = f"still catching up, and now at {clock(moment(until, zone))}"
        elif until == -math.inf:
            remark = "no new footage"
        elif self._is_recorded(camera) and until < now - OVERDUE_S:
            remark = (
                f"{NOT_RECORDED} since {clock(moment(until, zone), year=until < now - 300 * DAY_S)}"
            )
        elif status.state == "offline":
            remark = "offline now"
        return summed(spans) + [DigestTrouble(camera=camera, trouble=remark)] * bool(remark)

    def _blind(self, camera: str, state: _State, until: float) -> Iterator[tuple[str, float]]:
        """What kept it from seeing since the last digest, each time with its seconds."""
        if self._is_recorded(camera):
            seen = [(run.first, run.end) for run in Ledger(self._store, camera).runs().runs]
            since = state.reached.get(camera, seen[0][0] if seen else until)
            what, least_s = NOT_RECORDED, LEAST_GAP_S
        else:
            since = max(state.reached.get(camera, state.made), until - SCORES_S + 3600)
            sql = "SELECT start, end FROM scores WHERE camera = ? AND start > ? ORDER BY start"
            seen = [tuple(row) for row in self._store.database.read(sql, camera, since - 600)]
            what, least_s = "not watched", 10.0
        for (_, end), (start, _) in pairwise([(since, since), *seen, (until, until)]):
            if (gap_s := min(start, until) - max(end, since)) >= least_s:
                yield what, gap_s
        for notice in self._store.notices(camera, since, until) if since < until else ():
            if notice.kind in BLIND:
                yield BLIND[notice.kind], min(notice.end or until, until) - max(notice.start, since)

    def _remove_older(self, oldest: float) -> None:
        sql = "SELECT DISTINCT subject FROM outbox WHERE kind = 'digest' AND created < ?"
        for (name,) in self._store.database.read(sql, oldest):
            sheet_path(self._store, name).unlink(missing_ok=True)
            with self._store.database.transaction() as connection:
                connection.execute("DELETE FROM facts WHERE key = ?", [DIGEST + name])
                connection.execute("DELETE FROM outbox WHERE subject = ?", [name])
