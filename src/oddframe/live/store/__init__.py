"""The event store: one SQLite file, and a picture and a clip for each event."""

from oddframe.live.store.database import StoreError
from oddframe.live.store.records import (
    Alert,
    CameraSettings,
    Mark,
    StoredEvent,
    StoredNotice,
    StoredTrack,
    TimedBox,
)
from oddframe.live.store.store import Store, new_id

__all__ = [
    "Alert",
    "CameraSettings",
    "Mark",
    "Store",
    "StoreError",
    "StoredEvent",
    "StoredNotice",
    "StoredTrack",
    "TimedBox",
    "new_id",
]
