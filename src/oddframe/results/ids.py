"""The id that an event gets when it is first found. Later scans of its folder hand it on."""

import hashlib
import json
from collections.abc import Container
from itertools import count
from typing import TYPE_CHECKING

from oddframe.detection.findings import Event

if TYPE_CHECKING:
    from oddframe.results.scan import ScannedClip

# The letter keeps a spreadsheet, and `--event`, from taking it for a number.
ID_PATTERN = r"e[0-9a-f]{11}"


def new_id(event: Event, clip: "ScannedClip", taken: Container[str]) -> str:
    """It follows from the footage and not from where that is kept, unless there are two copies."""
    path = str(clip.path.absolute())
    start = clip.start and (clip.camera, clip.start.timestamp())
    facts = [clip.content or path, start, int(event.first_frame)]
    for attempt in count():
        salt = [path, attempt] if attempt else []
        name = "e" + hashlib.sha256(json.dumps(facts + salt).encode()).hexdigest()[:11]
        if name not in taken:
            break
    return name
