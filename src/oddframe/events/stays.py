"""Whether something that came to rest is still there, hours after it joined the background.

A reading knows only the last two minutes. But a place cannot change without a sighting, and every
few seconds a survey lists what differs from the learned background. A stay needs both: no sign
that it has gone, and a recent sign that it is there.
"""

import math

from oddframe.events.looks import Look, Seen, covered, moves
from oddframe.predictors.sightings import SURVEY_EVERY_S, area, iou, overlap

UNSEEN_S = 2.5
UNSURVEYED_S = 3.5 * SURVEY_EVERY_S
# Where the learned background is wrong all around, a survey would find anything still there.
VAGUE_S = 3600.0


class Stay:
    def __init__(self, seen: Seen, seconds: float) -> None:
        self.box, self.mass = seen.box, seen.mass
        self.seen_s = self._clearly_s = seconds
        self.touched_s = seconds  # when something last moved over it
        self._settled_area, self._in_doubt = 0.0, False
        self._ended_s = math.inf

    @property
    def settled(self) -> bool:
        """Whether it is in the recent background, and so no longer among the things seen."""
        return self._settled_area >= 0.3 * area(self.box)

    @property
    def until_s(self) -> float:
        """When it is over, unless it is seen before then."""
        unseen_s = UNSURVEYED_S if self.settled or self._in_doubt else UNSEEN_S
        return min(self.seen_s + unseen_s, self._ended_s)

    def end(self, seconds: float) -> None:
        self._ended_s = seconds

    def is_vacated(self, look: Look) -> bool:
        """Whether the place plainly looks as it was learned again."""
        if not (look.gone and self.settled):
            return False
        gone = sum(one.mass * overlap(self.box, one.box) / area(one.box) for one in look.gone)
        return gone >= 0.5 * self.mass

    def looks_different(self, look: Look) -> bool:
        """Whether something of its own size and shape has changed there."""
        changed = [one for one in look.things + look.gone if not moves(one)]
        return self.settled and any(iou(self.box, one.box) >= 0.4 for one in changed)

    def update(self, look: Look) -> None:
        box, now = self.box, look.seconds
        # It may have gone unseen meanwhile, so from now on only a clear sign counts.
        self._in_doubt |= look.unsure
        if look.settled:
            self._settled_area += covered(box, look.settled)
        over = [one for one in look.things if overlap(box, one.box)]
        if any(map(moves, over)):
            self.touched_s = now
        if not self.settled:
            if over and covered(box, over) >= 0.6 * area(box):
                self.seen_s, self._clearly_s, self._in_doubt = now, now, look.unsure
            return
        over += [one for one in look.standing if overlap(box, one.box)]
        if not over or covered(box, over) < 0.3 * area(box):
            return
        if any(iou(box, one.box) >= 0.25 for one in over if not moves(one)):
            self.seen_s, self._clearly_s, self._in_doubt = now, now, look.unsure
        elif not self._in_doubt and now - self._clearly_s < VAGUE_S:
            self.seen_s = now
