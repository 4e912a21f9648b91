"""The small pictures that are kept with the readings, so that a search needs no footage."""

import zlib
from typing import NamedTuple

# An appearance is signed bytes, scaled so that plain distance compares two of them.
COLOUR_BYTES, FEATURE_BYTES = 14, 32
APPEARANCE_BYTES = COLOUR_BYTES + FEATURE_BYTES


class Photo(NamedTuple):
    """Of a thing, with a margin around its box, or else of the whole scene.

    The box is in fractions of the picture.
    """

    x: float
    y: float
    width: float
    height: float
    jpeg: bytes
    appearance: bytes = b""  # Only a thing has one.
    # Of a scene: when each cell changed since the scene before. Empty after a gap.
    steps: bytes = b""


def key_of(jpeg: bytes) -> int:
    """By which a track names its thumbnail among the photos of its clips. 0 stands for none."""
    return zlib.crc32(jpeg)
