"""Which segments of the sample are normal footage, and which of those are kept for the checks."""

from collections.abc import Collection, Mapping, Sequence

from oddframe.footage.clock import DAY_S
from oddframe.live.upkeep.episodes import Episode
from oddframe.live.upkeep.sample import StoredSegment

MOST_CHECKED = 12  # segments
NEW_VIEW_AFTER_S = 2 * DAY_S
_SAME_TIME_S = 2 * 3600.0


def touches(start: float, end: float, episode: Episode) -> bool:
    first, last = episode.with_margins
    return start < last and end > first


def apart_from_unusual(
    pieces: Sequence[StoredSegment], marked: Sequence[Episode]
) -> list[StoredSegment]:
    unusual = [episode for episode in marked if episode.mark == "unusual"]
    return [p for p in pieces if not any(touches(p.start, p.end, one) for one in unusual)]


def irregular(
    pieces: Sequence[StoredSegment], trouble: Mapping[StoredSegment, Collection[str]]
) -> list[StoredSegment]:
    """The segments with camera trouble, less those whose look comes and goes with the time of day.

    To a model that has only seen the day, the night is a covered lens or another view.
    """
    spells: dict[StoredSegment, int] = {}
    spell = 0
    for piece in pieces:
        if trouble.get(piece):
            spells[piece] = spell
        else:
            spell += 1

    def recurs(piece: StoredSegment) -> bool:
        gaps = (
            abs(other.start - piece.start) for other in spells if spells[other] != spells[piece]
        )
        return any(
            gap > DAY_S / 2 and (gap + _SAME_TIME_S) % DAY_S < 2 * _SAME_TIME_S for gap in gaps
        )

    return [piece for piece in spells if not recurs(piece)]


def unbroken_trouble(
    pieces: Sequence[StoredSegment], trouble: Mapping[StoredSegment, Collection[str]]
) -> list[StoredSegment]:
    """The segments since the camera last showed what its model knows."""
    known = [number for number, piece in enumerate(pieces) if not trouble.get(piece)]
    return list(pieces[max(known, default=-1) + 1 :])


def is_new_view(
    pieces: Sequence[StoredSegment], trouble: Mapping[StoredSegment, Collection[str]]
) -> bool:
    """Whether such segments are of a camera that was turned for good, or of lasting snow."""
    blind = sum(bool({"covered", "frozen"} & set(trouble[piece])) for piece in pieces)
    lasting = bool(pieces) and pieces[-1].start - pieces[0].start >= NEW_VIEW_AFTER_S
    return lasting and blind < 0.75 * len(pieces)


def divide(pieces: Sequence[StoredSegment]) -> tuple[list[StoredSegment], list[StoredSegment]]:
    """To learn from, and to check on: every other one of the latest, so that both have today."""
    count = min(MOST_CHECKED, max(1, len(pieces) // 6))
    checked = list(pieces[::-2][:count])[::-1]
    return [piece for piece in pieces if piece not in checked], checked
