"""What an export says of itself: its times, gaps and sources, and their checksums."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

from oddframe.export.captions import moment_in_words
from oddframe.export.passage import Passage
from oddframe.export.playable import Gap, Played, Run
from oddframe.export.shots import instant
from oddframe.footage.listing import frame_files
from oddframe.footage.recorders.seams import COARSE_S
from oddframe.report.wording import duration, timecode

_OF_AN_EVENT = "id", "number", "reason", "peak", "clip", "start", "start_time", "end_time"


def describe(passage: Passage, played: Played, clock: bool, problems: list[str]) -> dict[str, Any]:
    """All but the export's own `files` and `records`. Its times are those of what was read."""
    first, last, event = played.runs[0], played.runs[-1], passage.event
    recorded = [run for run in played.runs if not run.stand_in]
    stood_in = _from_scan_clips(played.runs)
    return {
        "written_by": f"oddframe {version('oddframe')}",
        "written_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "camera": first.clip.camera,
        "start_time": first.clip.clock(first.start),
        "end_time": last.clip.clock(last.end),
        "asked_for": passage.asked and {"since": passage.asked[0], "until": passage.asked[1]},
        "seconds": round(played.seconds, 3),
        "footage_seconds": round(sum(run.end - run.start for run in played.runs), 3),
        "clock_drawn": clock,
        "event": event and {name: getattr(event, name) for name in _OF_AN_EVENT},
        "gaps": [_gap(gap) for gap in played.gaps],
        "from_scan_clips": stood_in,
        "notes": [*_notes(passage, played)],
        "problems": played.problems + problems + [*map(_stood_in_words, stood_in)],
        "files": [],
        "records": [],
        "sources": [
            source
            for _, runs in groupby(recorded, lambda run: run.clip.name)
            for source in _sources(list(runs))
        ],
    }


def described(path: Path, name: str) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        return {"file": name, "bytes": file.tell(), "sha256": digest}


def checksums(files: Iterable[dict[str, Any]]) -> bytes:
    """As sha256sum writes and checks them."""
    lines = []
    for name, digest in {file["file"]: file["sha256"] for file in files}.items():
        escaped = name.replace("\\", "\\\\").replace("\n", "\\n")
        lines.append(("\\" if escaped != name else "") + f"{digest}  {escaped}\n")
    return "".join(lines).encode(errors="surrogateescape")


def _gap(gap: Gap) -> dict[str, Any]:
    return {
        "start_time": gap.before.clip.clock(gap.before.end),
        "end_time": gap.after.clip.clock(gap.after.start),
        "seconds": round(gap.seconds, 3),
        "why": gap.why,
        "plays_at": round(gap.plays_at, 3),
        "resumes_at": round(gap.after.plays_at, 3),
    }


def _notes(passage: Passage, played: Played) -> Iterator[str]:
    first, last = played.runs[0], played.runs[-1]
    since, until = passage.asked or (None, None)
    if since and (late_s := instant(first.clip, first.start) - since.timestamp()) >= COARSE_S:
        yield f"There is no footage of the first {duration(late_s)} that were asked for."
    for gap in played.gaps:
        yield (
            f"A gap of {duration(gap.seconds)} ({gap.why}) from "
            f"{moment_in_words(gap.before.clip, gap.before.end)}; "
            f"the video says so at {timecode(gap.plays_at)}."
        )
    if until and (early_s := until.timestamp() - instant(last.clip, last.end)) >= COARSE_S:
        yield f"There is no footage of the last {duration(early_s)} that were asked for."
    for name in passage.touched:
        yield f"{name} was written after the scan; check that the export shows what you want."


def _from_scan_clips(runs: list[Run]) -> list[dict[str, Any]]:
    spans = []
    for name, group in groupby(runs, lambda run: run.stand_in and run.stand_in.event.id):
        own = list(group)
        if name:
            spans.append(
                {
                    "event": name,
                    "start_time": own[0].clip.clock(own[0].start),
                    "end_time": own[-1].clip.clock(own[-1].end),
                    "seconds": round(sum(run.end - run.start for run in own), 3),
                    "plays_at": round(own[0].plays_at, 3),
                }
            )
    return spans


def _stood_in_words(span: dict[str, Any]) -> str:
    return (
        f"As the footage is gone, the video shows the scan's own clip of event {span['event']} "
        f"for {duration(span['seconds'])} from {timecode(span['plays_at'])}. That clip is small "
        "and silent, and has boxes drawn in."
    )


def _sources(runs: list[Run]) -> Iterator[dict[str, Any]]:
    """Named below the folder that was scanned, which gives away nothing else of this machine."""
    first, last, clip = runs[0], runs[-1], runs[0].clip
    if clip.path.is_dir():
        for path in frame_files(clip.path)[first.frames.start : last.frames.stop]:
            yield described(path, f"{clip.name}/{path.name}")
        return
    folder = clip.name[: clip.name.rfind("/") + 1]
    if clip.init:
        yield described(clip.init, folder + clip.init.name)
    yield described(clip.path, folder + clip.path.name) | {
        "file_start_time": clip.clock(0),
        "time_from": clip.start_from,
        "start": round(first.start, 3),
        "end": round(last.end, 3),
        "plays_at": round(first.plays_at, 3),
    }
