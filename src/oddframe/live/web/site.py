"""What every route works with."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from pydantic import Field

from oddframe.live.cameras.status import CameraStatus
from oddframe.live.config import Config
from oddframe.live.store import Store, StoredEvent

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2999, 1, 1))]
ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Site:
    config: Config
    store: Store
    cameras: Mapping[str, CameraStatus]

    def camera(self, name: str) -> CameraStatus:
        if name not in self.cameras:
            raise HTTPException(404, f"There is no such camera, only {', '.join(self.cameras)}.")
        return self.cameras[name]

    def event(self, event_id: str) -> StoredEvent:
        if (event := self.store.event(event_id)) is None:
            raise HTTPException(404, "There is no such event; retention may have removed it.")
        return event

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.config.timezone)

    def today(self) -> date:
        return self.local(time.time()).date()

    def span(self, day: date) -> tuple[float, float]:
        """From midnight to midnight, which is not always 24 hours."""
        midnight = datetime(day.year, day.month, day.day, tzinfo=self.config.timezone)
        return midnight.timestamp(), (midnight + ONE_DAY).timestamp()


async def _site(request: Request) -> Site:
    return request.app.state.site


Here = Annotated[Site, Depends(_site)]
