"""Which part of a recorder's archive is wanted, and how to read its clock."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from typing import Self

from oddframe.errors import UsageError
from oddframe.footage.clock import parse_length, parse_moment, parse_zone
from oddframe.footage.recorders.patterns import compiled


@dataclass(frozen=True)
class Selection:
    camera: str | None = None
    since: datetime | None = None  # aware; in corrected time, as is `until`
    until: datetime | None = None  # exclusive
    zone: tzinfo = field(default_factory=lambda: parse_zone(None))  # where the cameras are
    clock_offset: timedelta = timedelta()  # added to the recorder's times
    pattern: str = ""  # how paths give the camera and the time, where no layout is known

    @classmethod
    def parse(
        cls,
        camera: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        timezone: str | tzinfo | None = None,
        clock_offset: str | timedelta | None = None,
        pattern: str | None = None,
        *,
        now: datetime | None = None,
    ) -> Self:
        """From the options as typed. Raises UsageError."""
        zone = parse_zone(timezone)
        now = now.astimezone(zone) if now else datetime.now(zone)
        start = None if since is None else parse_moment(str(since), "--since", now)
        end = None
        if until is not None:
            end = parse_moment(str(until), "--until", now, ending=True, after=start)
        if isinstance(clock_offset, str):
            clock_offset = parse_length(clock_offset, "--clock-offset")
        if start and end and end <= start:
            raise UsageError(
                f"--until {until} is not after --since {since}; a day stands for its first "
                "moment, so give --until the day after the last one that you want."
            )
        if pattern := (pattern or "").strip():
            compiled(pattern)
        camera = (camera or "").strip() or None
        return cls(camera, start, end, zone, clock_offset or timedelta(), pattern or "")

    @property
    def has_span(self) -> bool:
        return self.since is not None or self.until is not None

    def span_in_words(self) -> str:
        """Such as "since 2026-11-01 22:00 until 2026-11-02 06:00 (Europe/Berlin)"."""
        ends = [
            f"{word} {moment.astimezone(self.zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
            for word, moment in (("since", self.since), ("until", self.until))
            if moment
        ]
        return f"{' '.join(ends)} ({self.zone})"
