"""A digest: one message about all that is new since the last, from `serve` or from a scan."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.export.captions import with_line_below
from oddframe.live.alerts.messages import AlertJson, DigestEvent, DigestJson, DigestTrouble
from oddframe.report.wording import clock, counted, day, duration

WORST = 6
LEAST_TROUBLE_S = 60.0  # in all, of one kind on one camera
MOST_TROUBLE_LINES = 12  # Chat services cut a long message off.
NOT_RECORDED = "not recorded"
BLIND = {
    "covered": "covered or in the dark",
    "frozen": "frozen",
    "blurred": "blurred",
    "moved": "off its view",
    "other camera": "off its view",
}
_TILE, _COLUMNS = (384, 216), 3


def worst_of(events: Sequence[DigestEvent]) -> list[DigestEvent]:
    """Each camera's worst comes first, so that a noisy one cannot hide the others."""
    seen, ranked = Counter[str](), list[tuple[bool, float, int, DigestEvent]]()
    for event in sorted(events, key=lambda event: -event.peak):
        ranked.append((seen[event.camera] > 0, -event.peak, len(ranked), event))
        seen[event.camera] += 1
    return sorted((row[-1] for row in sorted(ranked)[:WORST]), key=lambda event: -event.peak)


def summed(spans: Iterable[tuple[str, str, float]]) -> list[DigestTrouble]:
    """From a camera, what it was, and for how many seconds."""
    totals = defaultdict[tuple[str, str], float](float)
    for camera, what, seconds in spans:
        totals[camera, what] += max(0.0, seconds)
    return [
        DigestTrouble(camera=camera, trouble=what, seconds=round(seconds))
        for (camera, what), seconds in totals.items()
        if seconds >= LEAST_TROUBLE_S
    ]


def digest_of(
    name: str,
    since: datetime | None,
    events: Sequence[DigestEvent],
    troubles: Sequence[DigestTrouble],
    url: str,
) -> AlertJson:
    """`since` is when the last one was made."""
    by_camera = dict(Counter(event.camera for event in events).most_common())
    troubles = sorted(troubles, key=lambda one: -(one.seconds or math.inf))
    digest = DigestJson(
        since=since,
        events=len(events),
        by_camera=by_camera,
        worst=worst_of(events),
        troubles=troubles,
        url=url,
    )
    news = counted(len(events), "new event") if events else "no new events"
    troubled = {one.camera for one in troubles}
    title = f"oddframe: {news}"
    if troubled:
        which = counted(len(troubled), "camera") if all(troubled) else "the footage"
        title += f", trouble with {which}"
    counts = ", ".join(f"{camera} {count}" for camera, count in by_camera.items() if camera)
    when = f" since {day(since)}, {since:%H:%M}" if since else ""
    lines = [f"{news.capitalize()}{when}{counts and ': '}{counts}."]
    lines += [f"{n}. {_place(e)}: {e.reason}, {e.peak:.1f}" for n, e in enumerate(digest.worst, 1)]
    lines += map(_in_words, troubles[:MOST_TROUBLE_LINES])
    if (more := len(troubles) - MOST_TROUBLE_LINES) > 0:
        lines.append(f"And {more} more.")
    text = "\n".join(lines)
    return AlertJson(id=name, type="digest", camera="", title=title, text=text, digest=digest)


def sheet_of(worst: Sequence[DigestEvent], picture_of: Callable[[str], Path | None]) -> bytes:
    """A JPEG of their pictures, numbered as in the text. Empty if none has one."""
    tiles = [
        with_line_below(_fitted(picture), f"{number}. {_place(event)}")
        for number, event in enumerate(worst, 1)
        if (picture := _read(picture_of(event.id))) is not None
    ]
    if not tiles:
        return b""
    columns = 2 if len(tiles) == 4 else min(len(tiles), _COLUMNS)
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    tiles = [np.pad(tile, [(2, 2), (2, 2), (0, 0)]) for tile in tiles]
    sheet = np.vstack([np.hstack(tiles[n : n + columns]) for n in range(0, len(tiles), columns)])
    return cv2.imencode(".jpg", sheet, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()


def _place(event: DigestEvent) -> str:
    return ", ".join(
        filter(None, [event.camera, clock(event.start) if event.start else event.clip])
    )


def _in_words(one: DigestTrouble) -> str:
    lasting = f" for {duration(one.seconds)}" if one.seconds else ""
    return f"{one.camera or 'The footage'}: {one.trouble}{lasting}."


def _read(path: Path | None) -> Picture | None:
    try:
        data = path.read_bytes() if path else b""
    except OSError:  # Retention has just removed it.
        return None
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR) if data else None


def _fitted(picture: Picture) -> Picture:
    """In the middle of a tile, in its own shape."""
    (width, height), tile = _TILE, np.zeros((_TILE[1], _TILE[0], 3), np.uint8)
    scale = min(width / picture.shape[1], height / picture.shape[0])
    wide, high = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    left, top = (width - wide) // 2, (height - high) // 2
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    tile[top : top + high, left : left + wide] = cv2.resize(
        picture, (wide, high), interpolation=how
    )
    return tile
