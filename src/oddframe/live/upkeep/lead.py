"""A camera's latest frames as coded video, so that an event's file can begin before the event."""

import io
from collections import deque
from typing import Any, NamedTuple

import av

from oddframe.arrays import Picture
from oddframe.learning.accept import CRF, LEAD_S
from oddframe.report.video import H264

KEY_EVERY_S = 2.0


class Coded(NamedTuple):
    at: float  # Unix seconds
    packet: "av.Packet[Any]"


class Lead:
    """Each frame is coded once, however many events it belongs to, and is then only copied."""

    def __init__(self, size: tuple[int, int], rate: float, began: float) -> None:
        self.size, self.began = size, began
        # Without delay, so that each picture gives its own packet.
        options = {"preset": "ultrafast", "tune": "zerolatency", "threads": "1", "crf": str(CRF)}
        self._holder = av.open(io.BytesIO(), "w", "null")
        self.video = H264(self._holder, size, rate, options)
        self._holder.start_encoding()
        self._groups: deque[list[Coded]] = deque()  # each from a key frame

    @property
    def frames(self) -> list[Coded]:
        """Of the last LEAD_S, from the key frame before."""
        return [coded for group in self._groups for coded in group]

    @property
    def latest(self) -> Coded:
        return self._groups[-1][-1]

    def add(self, picture: Picture, at: float) -> None:
        groups = self._groups
        key = not groups or at >= groups[-1][0].at + KEY_EVERY_S
        (packet,) = self.video.encode(picture, at - self.began, key=key)
        if key:
            groups.append([])
        groups[-1].append(Coded(at, packet))
        while groups[0][-1].at < at - LEAD_S:
            groups.popleft()
