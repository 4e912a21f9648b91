"""Someone who goes down and stays down, told from a track's own history.

It was upright and moving. Then its top dropped by much of its height, and it became about as long
as it had been tall. Or it dropped suddenly, as from a chair or towards the camera. A bag is no
fall, since the track goes on with the one who walks away.
"""

import math
import statistics
from collections.abc import Iterable
from itertools import takewhile

from oddframe.events.linking import UPRIGHT, Thing
from oddframe.events.looks import Look, Seen, centre, moves, same_colour, size
from oddframe.events.stays import UNSEEN_S, Stay
from oddframe.predictors.sightings import Edges, area, grown, iou, overlap

DOWN_AFTER_S = 5.0  # Someone who picks a thing up is not down for this long.
GOES_DOWN_WITHIN_S = 30.0
LOWEST_STANDING = 0.75  # of the person's height
_GETS_UP_WITHIN_S = 10.0
_LEAST_UPRIGHT = 6  # sightings
_LEAST_IN_THE_OPEN = 4
_WALKED_WITHIN_S = 30.0
_SUDDEN_S = 4.0
_LEAST_TO_DROP = 0.25  # of the picture's height. Smaller things jump about by being seen in part.
_TOO_TALL_TO_WALK = 0.4  # of the picture, for its own height to be asked of a walker


class Fall:
    """One person, from going down until `stay.until_s` has passed."""

    def __init__(self, thing: Thing, height: float, look: Look) -> None:
        self.stay = Stay(thing.seen, look.seconds)
        self._began_s = self._updated_s = look.seconds
        self._key, self._height = thing.key, height
        self._spot, self._lying_s, self._usual_s = centre(thing.box), 0.0, 0.0
        # How the person lay at first, and when last seen at rest and alone.
        self._first = self._latest = thing.seen
        self._own = {thing.key: look.seconds}  # when each track was last seen as the one who lies
        self._passed_s = -math.inf  # when someone upright was last beside or over the place
        self._visited_s = -math.inf  # when anything else last moved there
        self._left_s = -math.inf  # when someone last came away from it
        self._remnant_s = 0.0  # how long something else has lain there since a visit

    @property
    def is_down(self) -> bool:
        """Never where people sit or sleep."""
        return self._lying_s >= DOWN_AFTER_S and self._usual_s < 0.4 * DOWN_AFTER_S

    def update(self, look: Look, things: list[Thing]) -> None:
        now, stay = look.seconds, self.stay
        step_s, self._updated_s = min(now - self._updated_s, 1.0), now
        around = grown(stay.box, 0.1 * self._height)
        near = [one for one in look.things if overlap(around, one.box)]
        lying = max(filter(self._could_be_lying, near), key=lambda one: one.mass, default=None)
        same = lying is not None and self._is_as_before(lying) and not stay.settled
        if any(self._is_tall(one.box) for one in near):
            self._passed_s = self._visited_s = now
        if any(moves(one) and one is not lying and one.mass > 0.2 * stay.mass for one in near):
            self._visited_s = now
        risen = [thing for thing in things if self._is_up(thing)]
        if any(map(self._comes_away, things)):
            self._left_s = now
        if stay.settled and any(self._lay_lately(t) and self._is_tall(t.box) for t in things):
            self._left_s = now
        if lying and (moves(lying) or not stay.settled):
            self._own = {key: at for key, at in self._own.items() if now - at < _GETS_UP_WITHIN_S}
            for thing in things:
                # Once the person is background, what is seen there may be a passer-by's legs.
                if thing.seen is lying and (not stay.settled or self._began_here(thing)):
                    self._own[thing.key] = now
        if same or not lying or stay.settled or not self._is_a_remnant(lying):
            self._remnant_s = 0.0
        elif self._remnant_s or now - self._visited_s <= UNSEEN_S:
            self._remnant_s += step_s
        left = now - self._left_s < 2 * UNSEEN_S or self._remnant_s > 1.5
        # What is still seen there is then what the person lay on, or dropped.
        if not same and (
            any(self._has_got_up(thing) for thing in risen)
            or (left and (self._looks_different(near) if stay.settled else lying))
        ):
            stay.end(now)
        elif not stay.is_vacated(look):
            if lying and not stay.settled and (same or now - self._passed_s > 1):
                self._follow(lying, now, step_s)
            stay.update(look)
        elif lying and now - self._passed_s > UNSEEN_S:  # rolled over, or crawled
            self.stay = Stay(lying, now)
        else:
            stay.end(now)

    def _follow(self, lying: Seen, now: float, step_s: float) -> None:
        steady = iou(lying.box, self.stay.box) >= 0.7  # unlike the pieces of a crowd
        self.stay.box, self.stay.mass, self.stay.seen_s = lying.box, lying.mass, now
        if not moves(lying) and now - self._visited_s > UNSEEN_S and not self._remnant_s:
            self._latest = lying
        if not self.is_down and math.dist(centre(lying.box), self._spot) > 0.5 * self._height:
            self._spot, self._lying_s, self._usual_s = centre(lying.box), 0.0, 0.0
        if steady and self._lying_s < DOWN_AFTER_S:
            self._first = self._latest = lying
            self._lying_s += step_s
            self._usual_s += step_s * lying.resting_place

    def _is_tall(self, box: Edges) -> bool:
        return size(box)[1] >= LOWEST_STANDING * self._height

    def _could_be_lying(self, one: Seen) -> bool:
        width, height = size(one.box)
        low = not self._is_tall(one.box) and height < UPRIGHT * width
        return low and width >= 0.4 * self._height and one.mass >= 0.4 * self._first.mass

    def _is_as_before(self, lying: Seen) -> bool:
        return any(
            iou(lying.box, before.box) >= 0.6
            and lying.mass >= 0.7 * before.mass
            and same_colour(lying, before)
            for before in (self._first, self._latest)
        )

    def _is_a_remnant(self, lying: Seen) -> bool:
        """Less than the person, or no more and of another colour, unlike a helper who kneels."""
        share = lying.mass / self._latest.mass
        return not moves(lying) and share < (0.6 if same_colour(lying, self._latest) else 1.1)

    def _looks_different(self, near: list[Seen]) -> bool:
        """Someone who only shifts has the colours that they had."""
        resting = (one for one in near if not moves(one) and iou(one.box, self.stay.box) >= 0.4)
        return any(not same_colour(one, self._latest) for one in resting)

    def _is_up(self, thing: Thing) -> bool:
        """Whether it moves upright in this very look, and is about as tall as the person."""
        moving = thing.upright and thing.upright[-1][0] == self._updated_s
        return bool(moving) and self._is_tall(thing.box)

    def _lay_lately(self, thing: Thing) -> bool:
        return self._updated_s - self._own.get(thing.key, -math.inf) < _GETS_UP_WITHIN_S

    def _has_got_up(self, thing: Thing) -> bool:
        if not self._lay_lately(thing):
            return False
        # In a blob with a passer-by, the one who lies would still cover the place.
        clear = overlap(thing.box, self._first.box) < 0.7 * area(self._first.box)
        return clear and sum(at > self._own[thing.key] for at, _ in thing.upright) >= 3

    def _began_here(self, thing: Thing) -> bool:
        new = thing.first_s > self._began_s and overlap(thing.origin, self.stay.box) > 0
        return new or thing.key == self._key

    def _comes_away(self, thing: Thing) -> bool:
        """Whether something of the person's size is leaving that did not come from elsewhere."""
        now, box = self._updated_s, self.stay.box
        if thing.matched_s < now or not moves(thing.seen) or overlap(thing.box, box):
            return False
        new = thing.first_s > max(self._began_s, now - _GETS_UP_WITHIN_S)
        from_here = new and overlap(thing.origin, grown(box, 0.25 * self._height)) > 0
        large = self._is_tall(thing.box) or (
            thing.travelled and thing.seen.mass > 0.4 * self._first.mass
        )
        return large and (from_here or self._lay_lately(thing))


def fall_of(thing: Thing, look: Look, lost: Iterable[Thing], standing: list[Seen]) -> Fall | None:
    """If it has just been seen down.

    `lost` has the walkers who lately went missing in a crowd, and `standing` is the latest survey.
    """
    width, height = size(thing.box)
    if height > 1.1 * width or thing.matched_s < look.seconds:
        return None
    if len(thing.seated) >= _LEAST_UPRIGHT and not thing.seen.resting_place:
        at, sat = thing.seated[len(thing.seated) // 2]
        if thing.seen.mass >= sat.mass and _has_dropped(thing.seen, sat, look.seconds - at):
            return _fall(thing, size(sat.box)[1], look)
    walkers = [thing]
    if look.seconds - thing.first_s < 1 and width >= 1.8 * height:
        walkers += [other for other in lost if overlap(grown(other.box, height), thing.box)]
    if not (walkers := [walker for walker in walkers if walker.travelled]):
        return None
    # Of someone who has sat for long, only an arm is seen. It too is upright, and then flat.
    larger = (one.box for one in standing + look.things if one.mass > thing.seen.mass)
    in_the_open = not any(overlap(box, grown(thing.box, width)) for box in larger)
    least = _LEAST_IN_THE_OPEN if in_the_open else _LEAST_UPRIGHT
    for walker in walkers:
        upright = [one for one in walker.upright if look.seconds - one[0] <= GOES_DOWN_WITHIN_S]
        if len(upright) < least:
            continue
        # Some of these were cut short, or joined with someone else.
        heights = [
            size(stood.box)[1]
            for at, stood in upright
            if _has_collapsed(thing.seen, stood)
            or _has_dropped(thing.seen, stood, look.seconds - at)
        ]
        if len(heights) > len(upright) / 3:
            tall = statistics.median_high(heights)
            whole = in_the_open or _has_walked(walker, tall)
            if whole and (walker is thing or width >= 0.55 * tall):
                return _fall(thing, tall, look)
    return None


def _fall(thing: Thing, height_before: float, look: Look) -> Fall:
    """Whoever falls from a chair, or towards the camera, will stand taller than they were seen."""
    width, height = size(thing.box)
    return Fall(thing, max(height_before, 0.6 * width, 1.5 * height), look)


def _has_dropped(now: Seen, before: Seen, within_s: float) -> bool:
    """Suddenly and far, whatever its height is now."""
    (width, height), tall = size(now.box), size(before.box)[1]
    share = 0.55 if height > 0.7 * tall else 0.4
    return (
        within_s <= _SUDDEN_S
        and tall >= _LEAST_TO_DROP
        and now.box[1] - before.box[1] >= share * tall
        and now.box[3] >= before.box[3] - 0.1 * tall
        and now.mass >= 0.7 * before.mass
        and width <= 3 * tall
    )


def _has_walked(walker: Thing, height: float) -> bool:
    """An arm goes nowhere."""
    if height >= _TOO_TALL_TO_WALK:
        return True
    if walker.upright[-1][0] - walker.upright[-_LEAST_UPRIGHT][0] > _SUDDEN_S:
        return False
    since_s, here = walker.upright[-1][0] - _WALKED_WITHIN_S, centre(walker.box)
    lately = takewhile(lambda point: point[0] >= since_s, reversed(walker.path))
    return any(
        math.dist(centre(point[1:]), here) >= height and 0.6 < (point[4] - point[2]) / height < 1.5
        for point in lately
    )


def _has_collapsed(now: Seen, before: Seen) -> bool:
    box, stood = now.box, before.box
    (width, height), tall = size(box), size(stood)[1]
    return (
        height <= (0.8 if width >= 2 * height else 0.62) * tall
        and 0.45 * tall <= width <= 2.2 * tall
        and now.mass >= 0.45 * before.mass
        and box[1] - stood[1] >= 0.4 * tall
        # Whoever walks away from the camera, or behind something, gets lower from below.
        and box[3] - stood[3] >= -0.3 * tall
    )
