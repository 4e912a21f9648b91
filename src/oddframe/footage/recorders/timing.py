"""Each file's start: from its path, else its name, else its metadata, and saying which."""

import math
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise

from oddframe.footage.clock import later
from oddframe.footage.recorders.layouts import ZONEMINDER, Stamp, with_one_date_order
from oddframe.footage.recorders.periods import LONGEST_FILE_S, Period
from oddframe.footage.recorders.times import is_unset, seems_timed
from oddframe.footage.recorders.walking import Found, grouped
from oddframe.footage.selection import Selection

UNSET = "nowhere: the camera's clock was not set"

_COARSE_S = 30.0  # how far the time in a name may be from the truth
_NEAR_S = 600.0
_OVERLAPPING_FILES = 3


def settle_date_order(found: list[Found]) -> None:
    """Before cameras are named. A date that could still be either of two is not used."""
    stamps = {each: each.stamp for each in found if each.stamp and each.stamp.readings}
    for own in grouped(stamps, lambda each: stamps[each].home):
        for each, stamp in zip(own, with_one_date_order([*map(stamps.get, own)]), strict=True):
            each.stamp = None if stamp and stamp.guessed and not stamp.time else stamp


class Timing:
    """It opens only the files that their paths leave in doubt."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def set_starts(self, found: list[Found]) -> list[Found]:
        """Returns what is left once the plainly unwanted are left out."""
        found = [each for each in found if not self._far_off(each.stamp)]
        named = [each for each in found if each.stamp and each.stamp.time]
        for each in found:
            if each.stamp and each.stamp.time:
                self._from_stamp(each, each.stamp, each.stamp.time)
            elif not each.is_folder:
                self._from_file(each)
        for own in grouped(named, lambda each: each.camera):
            self._settle_repeated_hours(own)
        for each in named:
            if each.stamp and each.stamp.is_end:
                self._count_back(each)
        unnamed = [each for each in found if each.start and not (each.stamp and each.stamp.time)]
        for own in grouped(unnamed, lambda each: each.camera or each.path.parent):
            self._drop_copy_times(own)
        for own in grouped(named, lambda each: each.camera):
            self._drop_unset_clocks(own)
        clocked = {each.path.parent for each in named} if len(named) < len(found) else set()
        for each in found:
            each.doubts += _doubts(each, each.path.parent in clocked)
        return found

    def in_span(self, found: list[Found]) -> list[Found]:
        """Of those with a clock, the ones with footage in the span, by camera and then time."""
        since, until = self._selection.since, self._selection.until
        clocked = [
            each
            for each in found
            if each.start and (until is None or each.start_s < until.timestamp())
        ]
        kept = []
        for own in grouped(clocked, lambda each: each.camera):
            own.sort(key=lambda each: each.start_s)
            kept += self._from(own, since.timestamp()) if since else own
        return kept

    def _from(self, files: list[Found], since: float) -> list[Found]:
        inside = [each for each in files if each.start_s >= since]
        before = [each for each in files if since - _longest_s(each) < each.start_s < since]
        covered = bool(inside) and inside[0].start_s == since
        for each in reversed(before[-_OVERLAPPING_FILES:]):
            if (length_s := each.length_s) is None:
                # Unreadable, or still growing: it may hold the span's start.
                reaches = not covered and since - each.start_s < 3600
            else:
                reaches = each.start_s + length_s > since + (_COARSE_S if covered else 1e-3)
            if reaches:
                inside.insert(0, each)
            covered = True
        return inside

    def _far_off(self, stamp: Stamp | None) -> bool:
        """Saves opening the files of other days."""
        selection = self._selection
        if stamp is None or not selection.has_span:
            return False
        dated = datetime.combine(stamp.day, time()) if stamp.day else stamp.time
        if dated and is_unset(dated + selection.clock_offset):
            return False
        if stamp.day:
            midnight = datetime.combine(stamp.day, time())
            day = Period(midnight, midnight + timedelta(days=1))
            return day.ruled_out(selection, stamp, begun=True)
        if stamp.is_end and stamp.time:
            return Period(stamp.time, stamp.time).ruled_out(selection, stamp, begun=True)
        return False

    def _from_stamp(self, found: Found, stamp: Stamp, moment: datetime) -> None:
        found.start = self._corrected(moment)
        offset = moment.utcoffset()
        zone = "local time" if offset is None else "with its offset" if offset else "UTC"
        found.start_from = f"{stamp.source} ({', '.join(filter(None, [stamp.recorder, zone]))})"
        face = moment + self._selection.clock_offset
        if offset is None and found.start.replace(tzinfo=None) != face:
            found.start_from += "; summer time skips that hour, so it is taken as winter time"

    def _from_file(self, found: Found) -> None:
        header, stamp = found.header, found.stamp
        created = header.created
        choices = [(created, "metadata (creation_time)")]
        if stamp and stamp.day:
            as_local = created and created.replace(tzinfo=None)
            choices.append((as_local, "metadata (creation_time, taken as local time)"))
        # ZoneMinder's files stay where it wrote them. Any other may well be a copy.
        if stamp and stamp.recorder == ZONEMINDER:
            choices.append(
                (header.start_by_file_time, "metadata (the file's time less its length)")
            )
        for moment, words in choices:
            if moment is None:
                continue
            face = moment.astimezone(self._selection.zone) if moment.tzinfo else moment
            if not (stamp and stamp.day) or face.date() == stamp.day:
                found.start, found.start_from = self._corrected(moment), words
                return
        if stamp and stamp.day:
            found.start_from = "nowhere: the path has only the day, and no metadata falls on it"

    def _count_back(self, found: Found) -> None:
        if found.start and (length_s := found.length_s):
            found.start = later(found.start, -length_s)
            found.start_from += ", which gives the end, less the file's length"
        else:
            found.start_from += ", which gives the end; the file's length is not known"

    def _drop_copy_times(self, files: list[Found]) -> None:
        """One camera cannot record two files at once, but a converter writes them that fast."""
        pairs = list(pairwise(sorted(files, key=lambda each: each.start_s)))
        clashes = 0
        for first, second in pairs:
            length_s = first.length_s or 0.0
            clashes += second.start_s - first.start_s <= length_s / 2
        if 2 * clashes >= len(pairs) > 0:
            for each in files:
                each.start, each.start_from = None, "nowhere: its metadata has the time of a copy"

    def _drop_unset_clocks(self, files: list[Found]) -> None:
        """A clock that was never set still orders its own files, but cannot be put among others."""
        starts = {each: each.start.replace(tzinfo=None) for each in files if each.start}
        days = {datetime.combine(start, time()) for start in starts.values()}
        periods = [Period(day, day + timedelta(days=1)) for day in days]
        unset = {day.start.date() for day in periods if day.may_be_unset(periods, timedelta())}
        since, until = self._selection.since, self._selection.until
        asked_for = any(
            edge and edge.year in {day.year for day in unset} for edge in (since, until)
        )
        if (len(unset) == len(days) and not self._selection.has_span) or asked_for:
            for each in [each for each in files if starts[each].date() in unset]:
                each.start_from += "; the camera's clock seems not to have been set"
            return
        for each in files:
            if starts[each].date() in unset:
                each.start, each.start_from = None, UNSET

    def _settle_repeated_hours(self, files: list[Found]) -> None:
        """When summer time ends, a local name stands for either of two moments."""
        files = sorted(files, key=lambda each: each.start_s)
        ends = [-math.inf, -math.inf]  # of the last file in each pass, by the clock's face
        for position, each in enumerate(files):
            if not (each.start and each.stamp and each.stamp.time) or each.stamp.time.tzinfo:
                continue
            passes = [each.start.replace(fold=fold) for fold in (0, 1)]
            if passes[0].utcoffset() == passes[1].utcoffset():
                continue
            face = each.start_s
            if position and face - ends[0] > LONGEST_FILE_S:
                previous = files[position - 1]
                ends[0] = previous.start_s + (previous.length_s or 0.0)
            chosen, evidence = self._told_pass(each, each.stamp, passes)
            if chosen is None:
                following = files[position + 1].start_s if position + 1 < len(files) else math.inf
                chosen, evidence = _fitting_pass(face, each.length_s or 0.0, following, ends)
            ends[chosen] = face + (each.length_s or 0.0)
            each.start = passes[chosen]
            which = ("first", "second")[chosen]
            each.start_from += f"; the {which} pass of the repeated hour, {evidence}"

    def _told_pass(
        self, found: Found, stamp: Stamp, passes: list[datetime]
    ) -> tuple[int | None, str]:
        if stamp.summer is not None:
            return int(not stamp.summer), "as the name says"
        header = found.header
        signs = {
            "by the file's time": header.written if stamp.is_end else header.start_by_file_time,
            "by its metadata": header.created if header.created and header.created.tzinfo else None,
        }
        for words, sign in signs.items():
            for number, moment in enumerate(passes):
                if sign and abs(self._corrected(sign).timestamp() - moment.timestamp()) < _NEAR_S:
                    return number, words
        return None, ""

    def _corrected(self, moment: datetime) -> datetime:
        moment += self._selection.clock_offset
        zone = self._selection.zone
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).astimezone(zone)


def _longest_s(found: Found) -> float:
    return max(LONGEST_FILE_S, (found.stamp and found.stamp.length_s) or 0.0)


def _doubts(found: Found, beside_timed_files: bool) -> list[str]:
    """What of its path is about time and was not understood."""
    stamp = found.stamp
    if "not to have been set" in found.start_from:
        return ["The camera's clock seems not to have been set; correct it with --clock-offset."]
    if found.start_from == UNSET:
        return ["The camera's clock was not set, so the footage has no clock time."]
    if stamp and stamp.time:
        unread = f"{stamp.unread!r} in the name was not understood, so the time may be wrong"
        return [f"{unread}; give --pattern or --timezone."] if stamp.unread else []
    if found.unlisted or found.unfinished or (stamp and stamp.recorder == ZONEMINDER):
        return []
    if beside_timed_files or seems_timed("/".join(found.given_path[-4:])):
        return ["No date and time could be read from the path for certain; give --pattern."]
    return []


def _fitting_pass(
    start: float, length_s: float, following: float, ends: list[float]
) -> tuple[int, str]:
    """All by the clock's face: the next file's start, and where each pass has got to."""
    gaps = [abs(start - end) for end in ends]
    first_is_taken = ends[0] - start > min(_COARSE_S, length_s / 4)
    rival_fits_better = following < start + length_s / 2 and abs(following - ends[0]) < gaps[0]
    if first_is_taken or (min(gaps) <= _COARSE_S and (rival_fits_better or gaps[1] < gaps[0])):
        return 1, "to fit the files around it"
    return 0, "to fit the files around it" if gaps[0] <= _COARSE_S else "for want of any sign"
