"""The limits on a camera's alerts. They hold back only repeats of what has just been alerted."""

import sqlite3
import time
from typing import NamedTuple

import numpy as np

from oddframe.events.following import DOWN
from oddframe.footage.clock import DAY_S

COOL_DOWN, STILL_LEARNING = "cool-down", "still learning"
# A model that has not seen a whole day finds much of its first one unusual.
FREE_WHILE_LEARNING, LEARNING_COOLDOWN_S = 10, 3600.0
WORSE_TIMES, WORSE_BY = 1.5, 2.0  # either makes a peak clearly worse
# An alert leaves before its event peaks. Growth beyond this is more than anyone was told of.
USUAL_GROWTH = 3.0
ELSEWHERE = 0.25  # of the picture, between the centres of boxes
REMIND_EVERY_S = 300.0


class Summary(NamedTuple):
    """What events are compared by. `boxes` are packed as in the store."""

    peak: float
    reason: str  # as it would be without a name
    boxes: bytes
    kind: str = ""

    def repeats(self, alerted: "Summary") -> bool:
        worse = self.peak >= min(WORSE_TIMES * alerted.peak, alerted.peak + WORSE_BY)
        one_kind = len({self.kind, alerted.kind} - {"", "other"}) < 2
        alike = self.reason == alerted.reason and one_kind
        return alike and not worse and not self._is_away_from(alerted)

    def _is_away_from(self, alerted: "Summary") -> bool:
        own, other = (np.frombuffer(s.boxes, "<f4").reshape(-1, 6) for s in (self, alerted))
        if not (len(own) and len(other)):
            return False
        strongest = own[own[:, 5].argmax()]
        apart = other[:, 1:3] + other[:, 3:5] / 2 - (strongest[1:3] + strongest[3:5] / 2)
        return bool(np.hypot(*apart.T).min() > ELSEWHERE)


def limit_on(
    connection: sqlite3.Connection, camera: str, event: Summary, cooldown_s: float, learning: bool
) -> str | None:
    """The name of the limit that holds this event's alert back, if one does."""
    if event.reason == DOWN.reason:
        return None
    now = time.time()

    def repeats_within(seconds: float) -> bool:
        alerted = connection.execute(
            "SELECT DISTINCT min(events.peak, ? * outbox.peak), outbox.reason, "
            "iif(cause = '', events.reason, cause), boxes, events.kind "
            "FROM outbox JOIN events ON events.id = subject "
            "WHERE outbox.camera = ? AND created > ? AND created <= ? AND outbox.peak NOTNULL",
            (USUAL_GROWTH, camera, now - seconds, now),
        )
        # A reason often settles only after the alert, so the first and the last both count.
        return any(
            event.repeats(Summary(peak, reason, boxes, kind))
            for peak, *reasons, boxes, kind in alerted.fetchall()
            for reason in reasons
        )

    if learning and repeats_within(LEARNING_COOLDOWN_S):
        sql = (
            "SELECT count(*) FROM events "
            "WHERE camera = ? AND start > ? AND suppressed ISNULL AND zone = ''"
        )
        if connection.execute(sql, (camera, now - DAY_S)).fetchone()[0] >= FREE_WHILE_LEARNING:
            return STILL_LEARNING
    return COOL_DOWN if repeats_within(cooldown_s) else None


def reminder_is_due(
    connection: sqlite3.Connection, event_id: str, reason: str, lasted_s: float
) -> bool:
    """Once when it turns out that someone is down, and then every REMIND_EVERY_S."""
    if reason != DOWN.reason:
        return False
    sql = "SELECT max(lasted_s) FROM outbox WHERE subject = ? AND reason = ?"
    (told_s,) = connection.execute(sql, (event_id, reason)).fetchone()
    return told_s is None or told_s // REMIND_EVERY_S < lasted_s // REMIND_EVERY_S
