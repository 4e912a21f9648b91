"""Times and counts as the page says them."""

from datetime import date, datetime, tzinfo

from oddframe.footage.coverage import Problem
from oddframe.results.scan import Scan


def headline(scan: Scan) -> str:
    """It never gives the all-clear for footage that was not read."""
    covered_s = sum(clip.coverage.covered_seconds for clip in scan.clips)
    if not covered_s and not scan.events:
        return "No footage could be read"
    events = counted(len(scan.events), "event") if scan.events else "No events"
    if scan.all_read:
        return f"{events} in {duration(covered_s)} of footage"
    return f"{events} in the {duration(covered_s)} that could be read"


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
