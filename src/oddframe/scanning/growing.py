"""Files that the recorder is still writing. They are left for the next scan."""

import time
from collections.abc import Sequence
from contextlib import suppress

from oddframe.footage.clips import Clip
from oddframe.footage.decoding.container import lacks_its_end
from oddframe.results.scan import ScannedClip
from oddframe.scanning.cache_keys import state

FRESH_S = 120.0  # since it was last written to
LAG_S = 900.0  # A recorder writes a frame sooner than this after filming it.
SETTLED_S = 1.0  # A recorder writes more often than this.


class Watch:
    """Looks at each camera's newest file before the scan and after it."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        newest = {clip.camera: clip for clip in clips if clip.start and not clip.unfinished}
        self._fresh: dict[str, tuple[Clip, str, float]] = {}
        for clip in newest.values():
            with suppress(OSError):
                written = clip.path.stat().st_mtime
                if abs(time.time() - written) < FRESH_S:
                    self._fresh[clip.name] = clip, state(clip), written

    def still_written(self, scanned: ScannedClip) -> bool:
        if scanned.name not in self._fresh:
            return False
        clip, before, written = self._fresh[scanned.name]
        time.sleep(min(max(0.0, written + SETTLED_S - time.time()), SETTLED_S))
        broken = bool(scanned.coverage.problems) and lacks_its_end(clip.path)
        # A copy of an old file that was cut off will never get its end, so what it has counts now.
        filmed = scanned.clock(scanned.coverage.seconds)
        copied = scanned.rows and filmed and written - filmed.timestamp() > LAG_S
        return clip.path.exists() and ((broken and not copied) or state(clip) != before)
