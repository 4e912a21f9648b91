"""What a file itself says of its time. Unlike its path, that takes opening it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import av

from oddframe.errors import FootageError
from oddframe.footage.decoding.container import open_video, stated_duration
from oddframe.footage.recorders.times import is_unset


@dataclass(frozen=True)
class Header:
    created: datetime | None = None  # naive where the file names no zone
    length_s: float | None = None
    written: datetime | None = None  # when the file was last changed

    @property
    def start_by_file_time(self) -> datetime | None:
        if self.written is None or self.length_s is None:
            return None
        return self.written - timedelta(seconds=self.length_s)


def read_header(path: Path, init: Path | None) -> Header:
    """Empty for a file that cannot be read; reading its footage will say why."""
    with (
        suppress(FootageError, av.FFmpegError, OSError),
        open_video(path, init) as (container, stream),
    ):
        tags = {key.lower(): text for key, text in (stream.metadata | container.metadata).items()}
        length_s = stated_duration(container, stream) or None
        written = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        return Header(_likely(tags.get("creation_time", "")), length_s, written)
    return Header()


def _likely(text: str) -> datetime | None:
    with suppress(ValueError):
        created = datetime.fromisoformat(text)
        latest = datetime.now(UTC) + timedelta(days=366)
        if not is_unset(created) and created.replace(tzinfo=UTC) < latest:
            return created
    return None
