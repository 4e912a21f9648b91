"""Events, notices, marks, settings and scores, for the cameras, the sender and the pages."""

import json
import logging
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from filelock import FileLock, Timeout

from oddframe.arrays import Array
from oddframe.events.notices import VIEW_TROUBLES
from oddframe.live.store.database import RESERVE_BYTES, Database, StoreError
from oddframe.live.store.limits import COOL_DOWN, STILL_LEARNING, Summary, limit_on, reminder_is_due
from oddframe.live.store.outbox import Outbox
from oddframe.live.store.photos import PhotoFiles
from oddframe.live.store.records import CameraSettings, Mark, StoredEvent, StoredNotice, TimedBox
from oddframe.live.store.tracks import TrackTable
from oddframe.predictors.kinds import Kind

NOTICE_COOLDOWN_S = 3600.0  # for each camera and kind, so that a flapping link is one alert
# Lights are switched every day; the page lists it, and nobody needs to be woken.
_QUIET_NOTICES = {"lighting"}
OLD_FOOTAGE = "old footage"
_RUNNING_AT = "running at"
_PUT = "INSERT OR REPLACE INTO facts VALUES (?, ?)"
_PLAIN_REASON = "iif(cause = '', reason, cause)"  # without a name or a number
_LISTED = (
    "id, camera, start, end, ongoing, peak, peak_time, reason, suppressed, mark, "
    "picture_bytes, clip_bytes, clip_start, kind, label, cause, zone"
)

Change = Literal["event", "notice", "mark", "settings"]

log = logging.getLogger(__name__)


class Store:
    """One process holds it, and any of its threads may call it. Failures are StoreError."""

    def __init__(
        self, folder: Path, destinations: Sequence[str] = (), cooldown_s: float = 0.0
    ) -> None:
        self.folder, self.media = folder, folder / "media"
        self._cooldown_s = cooldown_s
        self._listeners: list[Callable[[Change, str], None]] = []
        self._settings: dict[str, CameraSettings] = {}
        self._behind: set[str] = set()
        self._changing_settings = threading.RLock()
        with ExitStack() as held:
            try:
                folder.mkdir(0o700, parents=True, exist_ok=True)
                held.enter_context(FileLock(folder / "lock", timeout=0, thread_local=False))
                self.database = Database(folder)
            except Timeout:
                raise StoreError(
                    f"Another oddframe is using the store {folder}; stop it, or set `store` to "
                    "another folder."
                ) from None
            except OSError as error:
                raise StoreError(
                    f"Cannot keep the store in {folder} ({error.strerror}); set `store` to a "
                    "folder that you may write to."
                ) from error
            held.callback(self.database.close)
            self.outbox = Outbox(self.database, destinations)
            self.photos = PhotoFiles(folder / "photos")
            self.tracks = TrackTable(self.database, self.photos)
            self.instance: str = self.get("instance") or secrets.token_hex(4)  # stays the same
            self.put("instance", self.instance)
            self._end_what_was_left_open()
            self._report_repair()
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._held.close()

    def repair(self) -> None:
        """For damage that shows while the store is open. Other threads wait meanwhile."""
        self.database.repair()
        self.put("instance", self.instance)
        self._report_repair()

    def _report_repair(self) -> None:
        if account := self.database.recovered:
            log.error("%s", account)
            self.add_notice("", "store", account, time.time(), time.time())

    def listen(self, listener: Callable[[Change, str], None]) -> None:
        """It is told the change and its camera, in the writer's thread, so it must be quick."""
        self._listeners.append(listener)

    def note_age(self, camera: str, old: bool) -> None:
        """Whether what is stored next comes from old footage, which is never alerted as news."""
        (self._behind.add if old else self._behind.discard)(camera)

    # Events

    def add_event(
        self,
        camera: str,
        start: float,
        end: float,
        peak: float,
        peak_time: float,
        reason: str,
        boxes: Sequence[TimedBox] = (),
        picture: bytes = b"",
        *,
        event_id: str | None = None,
        learning: bool = False,
        kind: Kind = "",
        label: str = "",
        cause: str = "",
        zone: str = "",
    ) -> StoredEvent:
        """An ongoing event and its alerts, in one transaction. `picture` is a JPEG."""
        name = event_id or new_id(start)
        picture_bytes = self._write_picture(name, picture)
        try:
            with self.database.transaction() as connection:
                seen = Summary(peak, cause or reason, _packed(boxes, start), kind)
                suppressed = self._why_no_alert(connection, camera, seen, learning)
                told = (end, peak, peak_time, reason, seen.boxes, kind, label, cause)
                connection.execute(
                    "INSERT INTO events (end, peak, peak_time, reason, boxes, kind, label, cause, "
                    "zone, id, camera, start, raised, suppressed, picture_bytes, ongoing) "
                    "VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,1)",
                    (*told, zone, name, camera, start, time.time(), suppressed, picture_bytes),
                )
                if not suppressed:
                    self.outbox.post(connection, "new", camera, name, peak, seen.reason)
        except StoreError:
            self.picture_path(name).unlink(missing_ok=True)
            raise
        self._tell("event", camera)
        path = self.picture_path(name) if picture_bytes else None
        return StoredEvent(
            name, camera, start, end, True, peak, peak_time, reason, suppressed, None, path,
            None, None, tuple(boxes), kind, label, cause, zone,
        )  # fmt: skip

    def update_event(
        self,
        event_id: str,
        end: float,
        peak: float,
        peak_time: float,
        reason: str,
        boxes: Sequence[TimedBox] = (),
        picture: bytes = b"",
        *,
        ongoing: bool = False,
        kind: Kind = "",
        label: str = "",
        cause: str = "",
    ) -> None:
        """Ends the event, unless it is `ongoing`. Without a `picture`, it keeps the one it has.

        One that a limit held back is alerted now, if it is no longer a repeat. While someone is
        down, reminders are sent. A name that comes after the alert is sent as an update.
        """
        picture_bytes = self._write_picture(event_id, picture) or None
        with self.database.transaction() as connection:
            sql = f"SELECT {_LISTED} FROM events WHERE id = ?"
            if (before := connection.execute(sql, [event_id]).fetchone()) is None:
                return
            camera, limit = before["camera"], before["suppressed"]
            seen = Summary(peak, cause or reason, _packed(boxes, before["start"]), kind)
            told = (end, peak, peak_time, reason, seen.boxes, kind, label, cause)
            connection.execute(
                "UPDATE events SET end = ?, peak = ?, peak_time = ?, reason = ?, boxes = ?, "
                "kind = ?, label = ?, cause = ?, ongoing = ?, "
                "picture_bytes = coalesce(?, picture_bytes) WHERE id = ?",
                (*told, ongoing, picture_bytes, event_id),
            )
            held_out = (
                limit in (COOL_DOWN, STILL_LEARNING, OLD_FOOTAGE) and before["mark"] != "normal"
            )
            learning, lasted_s = limit == STILL_LEARNING, end - before["start"]
            if freed := held_out and not self._why_no_alert(connection, camera, seen, learning):
                sql = "UPDATE events SET suppressed = NULL, raised = ? WHERE id = ?"
                connection.execute(sql, (time.time(), event_id))
                self.outbox.post(connection, "new", camera, event_id, peak, seen.reason, lasted_s)
            wanted = ongoing and before["mark"] != "normal" and not self._why_silent(camera)
            wanted &= camera not in self._behind
            if wanted and reminder_is_due(connection, event_id, seen.reason, lasted_s):
                connection.execute("UPDATE events SET suppressed = NULL WHERE id = ?", [event_id])
                sort = "new" if limit and not freed else "reminder"  # It began during a snooze.
                self.outbox.post(connection, sort, camera, event_id, peak, seen.reason, lasted_s)
            elif not freed and kind not in ("", "other", before["kind"]):
                self.outbox.post(connection, "update", camera, event_id)
            ended_so = not before["ongoing"] and (before["end"], before["peak"]) == (end, peak)
            if not ongoing and (freed or not ended_so):
                self.outbox.post(connection, "end", camera, event_id)
        self._tell("event", camera)
        if before["mark"] and not ongoing:  # The mark now stands for more than it did.
            self._tell("mark", camera)

    def begin_earlier(self, event_id: str, start: float, boxes: Sequence[TimedBox]) -> None:
        """When footage from before it comes late. `boxes` are those of that footage."""
        if event := self.event(event_id):
            whole = [*(box for box in boxes if box.time < event.start), *event.boxes]
            sql = "UPDATE events SET start = ?, boxes = ? WHERE id = ?"
            self.database.write(sql, start, _packed(whole, start), event_id)
            self._tell("event", event.camera)

    def add_clip(self, event_id: str, written: Path, start: float) -> None:
        """Moves a finished MP4 file, which must be on the store's disk, into its place."""
        path = self.clip_path(event_id)
        path.parent.mkdir(parents=True, exist_ok=True)
        if written.exists():  # It has been moved already if this is a second try.
            written.replace(path)
        sql = "UPDATE events SET clip_bytes = ?, clip_start = ? WHERE id = ?"
        if not self.database.write(sql, path.stat().st_size, start, event_id):
            path.unlink()

    def event(self, event_id: str) -> StoredEvent | None:
        rows = self.database.read(f"SELECT {_LISTED}, boxes FROM events WHERE id = ?", event_id)
        return self._event(rows[0]) if rows else None

    def events(
        self,
        camera: str | None = None,
        since: float | None = None,
        until: float | None = None,
        *,
        mark: Mark | Literal["any", "none"] | None = None,
        kind: str | None = None,
        reason: str | None = None,
        before: str | None = None,
        limit: int | None = None,
    ) -> list[StoredEvent]:
        """Newest first, with since <= start < until, and without boxes. `before` is an id."""
        conditions = _of_events(camera, since, until, mark, kind, reason) | {
            "(start, id) < (SELECT start, id FROM events WHERE id = ?)": before,
        }
        return [self._event(row) for row in self._newest(_LISTED, "events", conditions, limit)]

    def count_events(
        self, camera: str | None, since: float, until: float, **filters: str | None
    ) -> int:
        """The filters are those of `events`."""
        given = _of_events(camera, since, until, **filters)
        sql = f"SELECT count(*) FROM events WHERE {' AND '.join(given)}"
        return self.database.read(sql, *given.values())[0][0]

    def kinds_and_reasons(self, camera: str | None) -> tuple[set[str], set[str]]:
        """Those that the latest events can be filtered by."""
        rows = self._newest(f"kind, {_PLAIN_REASON}", "events", _of_events(camera), 5000)
        return {kind for kind, _ in rows}, {reason for _, reason in rows}

    def mark(self, event_id: str, mark: Mark | None) -> StoredEvent | None:
        """None takes a mark back. Gives the event, if there is one."""
        self.database.write("UPDATE events SET mark = ? WHERE id = ?", mark, event_id)
        if event := self.event(event_id):
            self._tell("mark", event.camera)
        return event

    def picture_path(self, event_id: str) -> Path:
        return self.media / event_id[:8] / f"{event_id}.jpg"

    def clip_path(self, event_id: str) -> Path:
        return self.picture_path(event_id).with_suffix(".mp4")

    # Notices

    def add_notice(
        self,
        camera: str,
        kind: str,
        message: str,
        start: float,
        end: float | None = None,
        *,
        notice_id: str | None = None,
    ) -> str:
        """Gives its id. Without an `end`, it lasts until `end_notice` or the service's end."""
        name = notice_id or new_id(start)
        with self.database.transaction() as connection:
            suppressed = self._why_no_notice(connection, camera, kind)
            connection.execute(
                "INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (name, camera, kind, start, end, message, time.time(), suppressed),
            )
            if not suppressed:
                self.outbox.post(connection, "notice", camera, name)
        self._tell("notice", camera)
        return name

    def end_notice(self, notice_id: str, end: float | None, message: str | None = None) -> None:
        """With None, it goes on after all."""
        sql = "UPDATE notices SET end = ?, message = coalesce(?, message) WHERE id = ?"
        self.database.write(sql, end, message, notice_id)
        if notice := self.notice(notice_id):
            self._tell("notice", notice.camera)

    def alert_lasting_notices(self) -> None:
        """A camera that fails for good during a cool-down or a snooze is reported afterwards."""
        held_out = self.database.read(
            "SELECT id, camera, kind FROM notices WHERE end ISNULL AND suppressed NOTNULL"
        )
        for name, camera, kind in held_out:
            with self.database.transaction() as connection:
                if self._why_no_notice(connection, camera, kind):
                    continue
                sql = "UPDATE notices SET suppressed = NULL, raised = ? WHERE id = ?"
                connection.execute(sql, (time.time(), name))
                self.outbox.post(connection, "notice", camera, name)
            self._tell("notice", camera)

    def notice(self, notice_id: str) -> StoredNotice | None:
        return next(iter(self._notices({"id = ?": notice_id}, 1)), None)

    def notices(
        self,
        camera: str | None = None,
        since: float | None = None,
        until: float | None = None,
        *,
        limit: int | None = None,
    ) -> list[StoredNotice]:
        """Newest first: those that lasted into the span."""
        span = {"ifnull(end, 1e18) >= ?": since, "start < ?": until}
        return self._notices({"camera = ?": camera} | span, limit)

    # Settings and other facts

    def settings(self, camera: str) -> CameraSettings:
        """From memory, so that it can be asked for each frame."""
        if camera not in self._settings:
            stored = CameraSettings.model_validate(self.get(f"settings/{camera}", {}))
            self._settings.setdefault(camera, stored)
        return self._settings[camera]

    def change_settings(self, camera: str, **changes: object) -> CameraSettings:
        """A bad value raises pydantic's ValidationError."""
        with self._changing_settings:
            changed = CameraSettings.model_validate(self.settings(camera).model_dump() | changes)
            self.put(f"settings/{camera}", changed.model_dump())
            self._settings[camera] = changed
        self._tell("settings", camera)
        return changed

    def get(self, key: str, default: Any = None) -> Any:
        rows = self.database.read("SELECT value FROM facts WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else default

    def put(self, key: str, value: Any) -> None:
        self.database.write(_PUT, key, json.dumps(value))

    def note_running(self, now: float) -> None:
        """The notices that a stop or a crash leaves open end at the last such time."""
        self.database.write(_PUT, _RUNNING_AT, json.dumps(now), back_up=False)

    # Scores

    def add_scores(self, camera: str, times: Array, scores: Array) -> None:
        """A short run of the scores that events are made from, at sensitivity 1."""
        if shutil.disk_usage(self.folder).free < RESERVE_BYTES:
            return  # They would use up the reserve, which is for events, within hours.
        start, end = float(times[0]), float(times[-1])
        packed = np.column_stack([times - start, scores]).astype("<f4").tobytes()
        sql = "INSERT INTO scores VALUES (?, ?, ?, ?)"
        self.database.write(sql, camera, start, end, packed, back_up=False)

    def scores(self, camera: str, since: float, until: float) -> tuple[Array, Array]:
        """Times in order, and their scores at sensitivity 1."""
        rows = self.database.read(
            "SELECT start, offsets_and_scores FROM scores "
            "WHERE camera = ? AND start < ? AND end >= ?",
            camera,
            until,
            since,
        )
        parts = [
            np.frombuffer(packed, "<f4").reshape(-1, 2) + np.array([start, 0.0])
            for start, packed in rows
        ]
        table = np.concatenate([np.empty((0, 2)), *parts])
        table = table[(table[:, 0] >= since) & (table[:, 0] < until)]
        times, scores = table[table[:, 0].argsort(kind="stable")].T
        return times, scores

    def _why_no_alert(
        self, connection: sqlite3.Connection, camera: str, event: Summary, learning: bool
    ) -> str | None:
        silent = OLD_FOOTAGE if camera in self._behind else self._why_silent(camera)
        return silent or limit_on(connection, camera, event, self._cooldown_s, learning)

    def _why_no_notice(self, connection: sqlite3.Connection, camera: str, kind: str) -> str | None:
        if kind in _QUIET_NOTICES:
            return "routine"
        if kind in VIEW_TROUBLES and camera in self._behind:
            return OLD_FOOTAGE
        now = time.time()
        repeats = connection.execute(
            "SELECT 1 FROM notices WHERE camera = ? AND kind = ? AND suppressed ISNULL "
            "AND raised > ? AND raised <= ?",
            (camera, kind, now - NOTICE_COOLDOWN_S, now),
        ).fetchall()
        return self._why_silent(camera) or (COOL_DOWN if repeats and kind != "test" else None)

    def _why_silent(self, camera: str) -> str | None:
        settings = self.settings(camera)
        reasons = {
            "no destination": not self.outbox.destinations,
            "switched off": not settings.alerts,
            "snoozed": time.time() < settings.snoozed_until,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _end_what_was_left_open(self) -> None:
        stopped = self.get(_RUNNING_AT, 0.0)
        self.outbox.drop_unknown_destinations()
        with self.database.transaction() as connection:
            for row in connection.execute("SELECT camera, id FROM events WHERE ongoing").fetchall():
                self.outbox.post(connection, "end", *row)
            connection.execute("UPDATE events SET ongoing = 0 WHERE ongoing")
            connection.execute(
                "UPDATE notices SET end = max(start, raised, ?) WHERE end ISNULL", [stopped]
            )

    def _write_picture(self, event_id: str, picture: bytes) -> int:
        """Its size, or 0. A full disk may cost the picture, but never the alert."""
        if not picture:
            return 0
        path = self.picture_path(event_id)
        unfinished = path.with_suffix(".part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished.write_bytes(picture)
            unfinished.replace(path)
        except OSError:
            with suppress(OSError):
                unfinished.unlink()
            return 0
        return len(picture)

    def _newest(
        self, columns: str, table: str, conditions: dict[str, Any], limit: int | None
    ) -> list[Any]:
        given = {sql: value for sql, value in conditions.items() if value is not None}
        return self.database.read(
            f"SELECT {columns} FROM {table} WHERE {' AND '.join(given) or 1} "
            "ORDER BY start DESC, id DESC LIMIT ?",
            *given.values(),
            -1 if limit is None else limit,
        )

    def _notices(self, conditions: dict[str, Any], limit: int | None) -> list[StoredNotice]:
        columns = "id, camera, kind, start, end, message, suppressed"
        return [StoredNotice(**row) for row in self._newest(columns, "notices", conditions, limit)]

    def _event(self, row: sqlite3.Row) -> StoredEvent:
        given = dict(row)
        boxes = np.frombuffer(given.pop("boxes", b""), "<f4").reshape(-1, 6).tolist()
        given["boxes"] = tuple(TimedBox(row["start"] + offset, *box) for offset, *box in boxes)
        given["picture"] = self.picture_path(row["id"]) if given.pop("picture_bytes") else None
        given["clip"] = self.clip_path(row["id"]) if given.pop("clip_bytes") else None
        given["ongoing"] = bool(row["ongoing"])
        return StoredEvent(**given)

    def _tell(self, change: Change, camera: str) -> None:
        for listener in self._listeners:
            listener(change, camera)


def _of_events(
    camera: str | None,
    since: float | None = None,
    until: float | None = None,
    mark: str | None = None,
    kind: str | None = None,
    reason: str | None = None,
) -> dict[str, Any]:
    conditions = {
        "camera = ?": camera,
        "start >= ?": since,
        "start < ?": until,
        "? IN (ifnull(mark, 'none'), iif(mark ISNULL, NULL, 'any'))": mark,
        "kind = ?": kind,
        f"{_PLAIN_REASON} = ?": reason,
    }
    return {sql: value for sql, value in conditions.items() if value is not None}


def new_id(start: float) -> str:
    """Random in part, so that a store restored from its backup never repeats one."""
    return time.strftime("%Y%m%d-%H%M%S-", time.gmtime(start)) + secrets.token_hex(4)


def _packed(boxes: Sequence[TimedBox], start: float) -> bytes:
    return np.array([(box.time - start, *box[1:]) for box in boxes], "<f4").tobytes()
