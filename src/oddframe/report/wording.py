"""Times and counts as the page says them."""

from collections import defaultdict
from datetime import date, datetime, tzinfo
from typing import TYPE_CHECKING

from oddframe.detection.findings import Notice
from oddframe.footage.coverage import Problem

if TYPE_CHECKING:  # It brings the decoders, which `search` would wait for.
    from oddframe.results.scan import Scan

_BLIND = {
    "covered": "covered or in the dark",
    "frozen": "frozen",
    "blurred": "blurred",
    "moved": "off its view",
    "other camera": "off its view",
}
_MUCH_SHARE, _MUCH_S = 0.1, 600.0  # of a recording, or in all


def headline(scan: "Scan") -> str:
    """It never gives the all-clear for footage that was not read, or in which little shows."""
    covered_s = sum(clip.coverage.covered_seconds for clip in scan.clips)
    if not covered_s and not scan.events:
        return "No footage could be read"
    footage = f"{duration(covered_s)} {'of footage' if scan.all_read else 'that could be read'}"
    events = counted(len(scan.events), "event") if scan.events else "No events"
    if is_ranking(scan) and scan.events:
        events = f"The {len(scan.events):,} strangest moments"
        events = events if len(scan.events) > 1 else "The strangest moment"
    found = f"{events} in {footage if scan.all_read else f'the {footage}'}"
    if not (blind := _much_blind(scan)):
        return found
    cameras = {notice.camera for notice in blind}
    who = f"{len(cameras)} cameras were" if len(cameras) > 1 else "the camera was"
    if len(cameras) == 1 and all(cameras) and any(c.camera not in cameras for c in scan.clips):
        who = f"camera {min(cameras)} was"
    states = " or ".join(dict.fromkeys(_BLIND[notice.kind] for notice in blind))
    blind_s = sum(map(_seconds, blind))
    lasting = "all" if blind_s > 0.99 * covered_s else duration(blind_s)
    if scan.events:
        return f"{found}; {who} {states} for {lasting} of it"
    rest = "" if lasting == "all" else "; nothing was found in the rest"
    return f"{who[0].upper()}{who[1:]} {states} for {lasting} of the {footage}{rest}"


def is_ranking(scan: "Scan") -> bool:
    """Whether `find` made it, which has no alarm level and lists even what is ordinary."""
    return scan.model.get("preset") == "find" and "fingerprint" not in scan.model


def _much_blind(scan: "Scan") -> list[Notice]:
    """The notices of a camera that could not see, unless that was only for moments."""
    blind = [notice for notice in scan.notices if notice.kind in _BLIND and notice.clip]
    lengths, lost = defaultdict[str, float](float), defaultdict[str, float](float)
    for clip in scan.clips:
        lengths[clip.recording] += clip.coverage.seconds
    for notice in blind:
        lost[scan.clip(notice.clip).recording] += _seconds(notice)
    much = any(seconds >= _MUCH_SHARE * lengths[name] for name, seconds in lost.items())
    return blind if much or sum(lost.values()) >= _MUCH_S else []


def _seconds(notice: Notice) -> float:
    if notice.start_time and notice.end_time:
        return (notice.end_time - notice.start_time).total_seconds()
    return notice.end - notice.start


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def timecode(seconds: float) -> str:
    """H:MM:SS, as a labels file takes it."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{second:02d}"


def day(moment: date, year: bool = False) -> str:
    return f"{moment:%a} {moment.day} {moment:%b}{f' {moment.year}' if year else ''}"


def clock(moment: datetime, zone: tzinfo | None = None, year: bool = False) -> str:
    """In the hour that summer time's end repeats, it names the pass."""
    return f"{day(moment, year)}, {_time_of_day(moment, zone)}"


def clock_span(
    start: datetime, end: datetime, zone: tzinfo | None = None, year: bool = False
) -> str:
    until = _time_of_day(end, zone) if end.date() == start.date() else clock(end, zone)
    return f"{clock(start, zone, year)} to {until}"


def _time_of_day(moment: datetime, zone: tzinfo | None) -> str:
    local = moment.astimezone(zone) if zone else moment
    repeated = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    return f"{local:%H:%M:%S %Z}" if repeated else f"{local:%H:%M:%S}"


def duration(seconds: float) -> str:
    if round(seconds, 1) < 10:
        return f"{seconds:.1f} s"
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    amounts = [(hours, "h"), (minute, "min")] if hours else [(minute, "min"), (second, "s")]
    return " ".join(f"{amount:,} {unit}" for amount, unit in amounts if amount)


def lost_span(problem: Problem) -> str:
    if problem.start is None:
        return ""
    if problem.end is None:
        return f"from {timecode(problem.start)} on"
    length = duration(problem.end - problem.start)
    return f"{timecode(problem.start)} to {timecode(problem.end)} ({length})"
