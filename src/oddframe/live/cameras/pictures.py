"""The picture that an event is stored and alerted with."""

from collections.abc import Callable, Iterable

import cv2

from oddframe.arrays import Picture
from oddframe.detection.readings import Region
from oddframe.predictors.imaging import to_jpeg

_BOX_COLOUR = (255, 226, 40)

Look = Callable[[], Picture]  # Nothing is scaled until it is asked for.


def with_boxes(picture: Picture, boxes: Iterable[Region]) -> bytes:
    """A JPEG."""
    picture = picture.copy()
    height, width = picture.shape[:2]
    for box in boxes:
        first = round(box.x * width), round(box.y * height)
        last = round((box.x + box.width) * width) - 1, round((box.y + box.height) * height) - 1
        cv2.rectangle(picture, first, last, (30, 10, 10), 3 + width // 640)
        cv2.rectangle(picture, first, last, _BOX_COLOUR, 2 + width // 1280)
    return to_jpeg(picture)
