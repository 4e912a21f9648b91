"""What the playable copy says in words: its clock, its gaps, and where the scan's clip plays."""

from collections.abc import Sequence

import cv2
import numpy as np

from oddframe.arrays import Picture
from oddframe.report.wording import timecode
from oddframe.results.scan import ScannedClip

TALLEST_LINE = 48

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_CARD_COLOUR = (20, 30, 90)  # Black could be taken for a dark scene.


def moment_in_words(clip: ScannedClip, seconds: float) -> str:
    """The clock, or without one the time in the file."""
    if moment := clip.clock(seconds):
        tenths, offset = moment.microsecond // 100_000, f"{moment:%z}"
        return f"{moment:%Y-%m-%d %H:%M:%S}.{tenths} {offset[:3]}:{offset[3:5]}"
    return f"{timecode(round(seconds, 1))}.{round(10 * seconds) % 10}"


def line_height(width: int) -> int:
    return 2 * round(min(max(width / 20, 24), TALLEST_LINE) / 2)


def with_line_below(picture: Picture, text: str) -> Picture:
    """Below it, so that nothing of the picture is hidden."""
    line = np.zeros((line_height(picture.shape[1]), picture.shape[1], 3), np.uint8)
    _write(line, text, centred=False)
    return np.vstack([picture, line])


def label(picture: Picture, text: str) -> Picture:
    labelled = picture.copy()
    line = labelled[: line_height(picture.shape[1])]
    line //= 3
    _write(line, text, centred=False)
    return labelled


def card(size: tuple[int, int], lines: Sequence[str]) -> Picture:
    width, height = size
    picture = np.full((height, width, 3), _CARD_COLOUR, np.uint8)
    each = max(1, min(height // (len(lines) + 1), width // 12))
    top = (height - each * len(lines)) // 2
    for number, text in enumerate(lines):
        _write(picture[top + number * each :][:each], text, centred=True)
    return picture


def _write(line: Picture, text: str, *, centred: bool) -> None:
    """As large as fits. The font has only ASCII."""
    if not text or not line.size:
        return
    height, width = line.shape[:2]
    (wide, high), _ = cv2.getTextSize(text, _FONT, 1, 1)
    scale = min(0.5 * height / high, 0.94 * width / wide)
    left = (width - scale * wide) / 2 if centred else 0.02 * width
    place = round(left), round((height + scale * high) / 2 - 1)
    thickness = max(1, round(1.5 * scale))
    cv2.putText(line, text, place, _FONT, scale, (255, 255, 255), thickness, cv2.LINE_AA)
