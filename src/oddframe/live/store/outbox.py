"""Alerts that wait to be sent, and what became of the others."""

import sqlite3
import time
from collections.abc import Sequence

from oddframe.live.store.database import Database
from oddframe.live.store.records import Alert

_GIVE_UP = "UPDATE outbox SET state = 'suppressed', settled = ?, error = ? WHERE state = 'pending'"


class Outbox:
    """An alert waits for its destination as long as its event or notice is kept."""

    def __init__(self, database: Database, destinations: Sequence[str]) -> None:
        self._database = database
        self.destinations = tuple(destinations)
        self._problems: dict[str, str | None] = {}

    def pending(self, destination: str, limit: int = -1) -> list[Alert]:
        """Oldest first."""
        where = "state = 'pending' AND destination = ? ORDER BY id LIMIT ?"
        return self._alerts(where, destination, limit)

    def about(self, subject: str) -> list[Alert]:
        """Every alert of one event or notice."""
        return self._alerts("subject = ? ORDER BY id", subject)

    def waiting(self) -> dict[str, int]:
        """How many are pending, by destination."""
        sql = "SELECT destination, count(*) FROM outbox WHERE state = 'pending' GROUP BY 1"
        return dict.fromkeys(self.destinations, 0) | dict(self._database.read(sql))

    def report(self, destination: str, problem: str | None) -> None:
        """How it went when it was last tried, with an alert or without. It must hold no secret."""
        self._problems[destination] = problem

    def problem(self, destination: str) -> str | None:
        """Why it fails now, or else why one of its alerts still waits."""
        where = "state = 'pending' AND destination = ? AND error NOTNULL ORDER BY id LIMIT 1"
        failed = self._alerts(where, destination)
        return self._problems.get(destination) or (failed[0].error if failed else None)

    def sent(self, alert: Alert) -> None:
        self._database.write(
            "UPDATE outbox SET state = 'sent', settled = ?, attempts = attempts + 1, error = NULL "
            "WHERE id = ?",
            time.time(),
            alert.id,
        )

    def failed(self, alert: Alert, error: str) -> None:
        """It stays pending. `error` must hold no secret."""
        sql = "UPDATE outbox SET attempts = attempts + 1, error = ? WHERE id = ? AND settled ISNULL"
        self._database.write(sql, error, alert.id)

    def suppress(self, alert: Alert, reason: str) -> None:
        self._database.write(f"{_GIVE_UP} AND id = ?", time.time(), reason, alert.id)

    def drop_unknown_destinations(self) -> None:
        marks = ", ".join("?" * len(self.destinations))
        sql = f"{_GIVE_UP} AND destination NOT IN ({marks})"
        self._database.write(sql, time.time(), "destination removed", *self.destinations)

    def post(
        self,
        connection: sqlite3.Connection,
        kind: str,
        camera: str,
        subject: str,
        peak: float | None = None,
        reason: str | None = None,
        lasted_s: float = 0.0,
    ) -> None:
        """Within the transaction that writes the subject."""
        sql = "SELECT ifnull(max(number), 0) + 1 FROM outbox WHERE subject = ? AND kind = ?"
        now, number = time.time(), connection.execute(sql, (subject, kind)).fetchone()[0]
        for destination in self.destinations:
            if kind not in ("end", "update") or _announced(connection, subject, destination):
                connection.execute(
                    "INSERT INTO outbox (destination, kind, camera, subject, created, number, "
                    "peak, reason, lasted_s) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (destination, kind, camera, subject, now, number, peak, reason, lasted_s),
                )

    def _alerts(self, where: str, *values: object) -> list[Alert]:
        rows = self._database.read(f"SELECT * FROM outbox WHERE {where}", *values)
        return [Alert(**row) for row in rows]


def _announced(connection: sqlite3.Connection, subject: str, destination: str) -> bool:
    sql = (
        "SELECT 1 FROM outbox "
        "WHERE subject = ? AND kind = 'new' AND destination = ? AND state != 'suppressed'"
    )
    return connection.execute(sql, (subject, destination)).fetchone() is not None
