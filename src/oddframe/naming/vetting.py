"""Asking the detector whether what fits a mark is also of the marked kind."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial

from oddframe.detection.marks import Identity
from oddframe.events.looks import size
from oddframe.events.names import answer_of, mounted
from oddframe.predictors.kinds import Detection, kind_of
from oddframe.predictors.sightings import Edges, grown, iou

_MOST_AT_ONCE = 4
_QUICK_LOOKS = 6  # at one thing, as fast as pictures come; after them the pause doubles
_CONTEXT = 0.25  # times a thing's size, since what is strange may be only a part of it
_LEAST_FIT = 0.15
_EDGE = 0.02  # heights of the picture

# From boxes in heights of the picture to the work of looking at them.
Looker = Callable[[list[Edges]], Callable[[], list[Detection]]]


class Vetter:
    """Its looks are outside the ration, since a mark hides a thing for as long as they wait."""

    def __init__(self, aspect: float, executor: Executor | None) -> None:
        self._aspect, self._executor = aspect, executor
        self._waiting: tuple[Future[list[Detection]], Callable[[list[Detection]], None]] | None
        self._waiting = None

    def vet(self, seconds: float, doubted: list[Identity], looker: Looker) -> None:
        if self._waiting and self._waiting[0].done():
            (answer, take), self._waiting = self._waiting, None
            if not answer.exception():
                take(answer.result())
        due = [one for one in doubted if seconds >= one.next_look_s][:_MOST_AT_ONCE]
        if self._waiting or not due:
            return
        for one in due:
            one.looks += 1
            if one.looks >= _QUICK_LOOKS:
                one.next_look_s = seconds + 2.0 ** min(one.looks - _QUICK_LOOKS, 8)
        boxes = [one.box for one in due]
        look = looker([grown(box, _CONTEXT * max(size(box))) for box in boxes])
        take = partial(self._take, due, boxes)
        if self._executor:
            self._waiting = self._executor.submit(look), take
        else:
            take(look())

    def _take(self, asked: list[Identity], boxes: list[Edges], found: list[Detection]) -> None:
        things = mounted(answer_of(found, 0.0, self._aspect).found)
        for identity, box in zip(asked, boxes, strict=True):
            # A rider is a person too, and so is a passer-by.
            fits = [
                (fit * (1 if kind == "person" else 2), kind, one.box)
                for one in things
                if (fit := iou(box, one.box)) >= _LEAST_FIT
                and (kind := kind_of(one.label)) != "other"
            ]
            if fits:
                _, kind, (left, top, right, bottom) = max(fits)
                identity.seen_as.append(kind)
                identity.seen_whole |= min(left, top, self._aspect - right, 1 - bottom) > _EDGE
